package migrate

import (
	"slices"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A provider sends a twin only when its version changes, and the version follows only the secrets that move. An edit
// of anything else in the value, such as the host in a URL, would never arrive. So a twin must take a secret alone.

// keepTwinsWhole holds back the sources that reach a twin together with anything else. One that is held back
// is itself something else, for any other twin that it reaches.
func (m *migration) keepTwinsWhole() {
	for again := true; again; {
		again = false
		known := aloneness{}
		for _, s := range m.sinks {
			if s.kind != versioned || known.value(s.site.value(), true) {
				continue
			}
			if m.mayHost(s.site.block) {
				s.kind = needsHost
				continue
			}
			why := sinkAt(s.site, refuses, "together with something that does not move. A twin would not send an edit of that. "+
				"Give the argument the secret alone, or switch to the twin by hand, with a version that you raise at each edit.")
			for _, r := range s.site.references {
				for _, n := range r.from {
					again = n.holdBack(why.remark) || again
				}
			}
		}
	}
}

// holdBack keeps the sources that feed a node from moving, and reports whether any would have.
func (n *flowNode) holdBack(why *remark) (news bool) {
	if !turnOn(&n.heldBack) {
		return false
	}
	if c := n.source; c != nil && c.moves {
		c.problems, c.moves, news = append(c.problems, why), false, true
	}
	for _, input := range n.inputs {
		news = input.holdBack(why) || news
	}
	return news
}

// aloneness tells whether a value is nothing but secrets that move, or is empty. It remembers the answer for each node.
type aloneness map[*flowNode]bool

func (known aloneness) node(n *flowNode) bool {
	if n.source != nil {
		return n.source.moves && n.source.hasVersions()
	}
	if _, seen := known[n]; !seen {
		known[n] = true // One call of a module may feed another.
		values := slices.Clone(n.values)
		if n.block.Type == "variable" && len(values) < len(n.module.callers) && n.block.site("default") != nil {
			values = append(values, n.block.site("default").value())
		}
		known[n] = (n.reached || n.block.Type != "variable") && !slices.ContainsFunc(values, func(v value) bool { return !known.value(v, true) })
	}
	return known[n]
}

// value takes whether the expression is the whole value, or a branch of it. Only there does the version make the same choice.
func (known aloneness) value(v value, whole bool) bool {
	part := func(expr hclsyntax.Expression) value { return value{v.site, expr} }
	all := func(parts ...hclsyntax.Expression) bool {
		return !slices.ContainsFunc(parts, func(expr hclsyntax.Expression) bool { return !known.value(part(expr), false) })
	}
	switch e := withoutParentheses(v.expr).(type) {
	case *hclsyntax.LiteralValueExpr:
		return e.Val.IsNull()
	case *hclsyntax.TemplateExpr:
		return len(e.Parts) == 0 || e.IsStringLiteral() && stringIn(literalValue(e)) == ""
	case *hclsyntax.ScopeTraversalExpr:
		references := part(e).references()
		return len(references) == 1 && len(references[0].from) > 0 &&
			!references[0].readsAny(func(n *flowNode) bool { return !known.node(n) })
	case *hclsyntax.RelativeTraversalExpr:
		return all(e.Source)
	case *hclsyntax.SplatExpr:
		return all(e.Source) && part(e.Each).isFixedKey()
	case *hclsyntax.IndexExpr:
		picksInstance := func(r *reference) bool { return r.indexBy == e.Key && part(e.Key).isPublic() }
		return all(e.Collection) && (part(e.Key).isFixedKey() || slices.ContainsFunc(part(e).references(), picksInstance))
	case *hclsyntax.TupleConsExpr:
		return all(e.Exprs...)
	case *hclsyntax.ObjectConsExpr:
		return !slices.ContainsFunc(e.Items, func(item hclsyntax.ObjectConsItem) bool {
			return !all(item.ValueExpr) || !part(item.KeyExpr).isFixedKey()
		})
	case *hclsyntax.ForExpr:
		if e.CondExpr != nil || e.KeyExpr != nil && nameIn(e.KeyExpr) == "" {
			return false
		}
		if each, ok := e.ValExpr.(*hclsyntax.ScopeTraversalExpr); ok && each.Traversal.RootName() == e.ValVar {
			return all(e.CollExpr) && (e.KeyExpr == nil || nameIn(e.KeyExpr) == e.KeyVar)
		}
		return all(e.ValExpr) && v.keepsItsPicks(e)
	case *hclsyntax.ConditionalExpr:
		yes, no := part(e.TrueResult), part(e.FalseResult)
		return whole && part(e.Condition).isPublic() && known.value(yes, true) && known.value(no, true) && !yes.sharesVersionWith(no)
	case *hclsyntax.FunctionCallExpr:
		switch e.Name {
		case "element", "lookup":
			return len(e.Args) > 1 && all(e.Args[0]) && part(e.Args[1]).isFixedKey() && all(e.Args[2:]...)
		case "base64decode", "base64encode", "chomp", "coalesce", "concat", "join", "jsondecode", "one", "sensitive",
			"tolist", "tomap", "tostring", "trimspace", "try", "values":
			return all(e.Args...)
		}
	}
	return false
}

// keepsItsPicks is true of a for expression that no edit of its collection can make give another secret in some place.
// Each key of the result picks its own secret, or the collection comes from what is picked from.
func (v value) keepsItsPicks(e *hclsyntax.ForExpr) bool {
	picksByOther := func(u use) bool {
		name := u.Traversal.RootName()
		return (name == e.KeyVar || name == e.ValVar) && name != nameIn(e.KeyExpr)
	}
	isElsewhere := func(r *reference) bool {
		return !slices.ContainsFunc(value{v.site, e.ValExpr}.references(), func(picked *reference) bool { return picked.target == r.target })
	}
	return e.KeyExpr != nil && !slices.ContainsFunc(usesIn(e.ValExpr), picksByOther) ||
		!slices.ContainsFunc(value{v.site, e.CollExpr}.references(), isElsewhere)
}

// nameIn gives the name that is all of an expression.
func nameIn(expr hclsyntax.Expression) string {
	if name, ok := expr.(*hclsyntax.ScopeTraversalExpr); ok && len(name.Traversal) == 1 {
		return name.Traversal.RootName()
	}
	return ""
}

// isFixedKey is true of a key that no edit elsewhere can change for an instance.
func (v value) isFixedKey() bool {
	return !slices.ContainsFunc(v.references(), func(r *reference) bool { return r.target != "each.key" && r.target != "count.index" })
}

// isPublic is true of an expression that a version can repeat.
func (v value) isPublic() bool {
	_, ok := v.copy()
	return ok && !v.readsAny(isReached)
}

// sharesVersionWith is true of two keys of one secret, say. A change from one to the other would keep the version.
func (v value) sharesVersionWith(other value) bool {
	theirs := other.sources(isReached)
	return slices.ContainsFunc(v.sources(isReached), func(n *flowNode) bool { return slices.Contains(theirs, n) })
}
