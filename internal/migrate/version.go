package migrate

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// versionModulus keeps a sum of versions within the 32 bits that some providers allow.
const versionModulus = 2147483647

// A version is an expression that changes whenever a moved secret in some value does.
// It is never ephemeral. Where there is no such secret it is 1, since providers take 0 for unset.
type version struct {
	text     string
	compound bool // whether the text needs parentheses inside another expression
	// nullable is set if it is null when the value is: providers refuse a version with no value.
	nullable bool
}

func (v version) operand() string {
	if v.compound {
		return "(" + v.text + ")"
	}
	return v.text
}

// term writes the version as a part of a sum.
func (v version) term() string {
	if v.nullable {
		return "coalesce(" + v.text + ", 1)"
	}
	return v.operand()
}

// versionOf gives the version of a value, and adds to the nodes on the way what carries it.
func (m *migration) versionOf(v value) version {
	v.expr = withoutParentheses(v.expr)
	if !v.readsAny(carries) {
		return constantVersion(v)
	}
	if r := v.soleReference(); r != nil {
		return m.referenceVersion(r, r.from[0], v)
	}
	if choice, ok := m.choiceVersion(v); ok {
		return choice
	}
	var sum version
	var terms []string
	var last version
	seen := map[string]bool{}
	for _, r := range v.references() {
		for _, n := range r.from {
			if !carries(n) {
				continue
			}
			part := m.referenceVersion(r, n, v)
			if !seen[part.text] {
				seen[part.text], terms = true, append(terms, part.term())
				last = part
			}
		}
	}
	switch {
	case len(terms) > 2:
		sum.text, sum.compound = fmt.Sprintf("sum([\n%s,\n]) %% %d", strings.Join(terms, ",\n"), versionModulus), true
	case len(terms) == 2:
		sum.text, sum.compound = fmt.Sprintf("(%s) %% %d", strings.Join(terms, " + "), versionModulus), true
	case last.nullable:
		sum.text = last.term()
	default:
		sum.text, sum.compound = last.text, last.compound
	}
	return sum
}

// constantVersion is that of a value with no secret in it, which is null or empty.
func constantVersion(v value) version {
	if written := literalValue(v.expr); written.IsKnown() && written.IsNull() {
		return version{text: "null", nullable: true}
	}
	return version{text: "1"}
}

// copy gives the text of a value for use in a version, unless it is ephemeral.
func (v value) copy() (text string, ok bool) {
	if v.readsAny(func(n *flowNode) bool { return n.ephemeral }) || slices.ContainsFunc(v.references(), namesEphemeral) {
		return "", false
	}
	text = v.site.edited(v.expr)
	if _, isChoice := v.expr.(*hclsyntax.ConditionalExpr); isChoice || strings.Contains(text, "\n") {
		text = "(" + text + ")"
	}
	return text, !strings.Contains(text, "<<")
}

// soleReference gives the reference that is all of a value, if there is one.
func (v value) soleReference() *reference { return v.soleReferenceTo(carries) }

func (v value) soleReferenceTo(isSecret func(*flowNode) bool) *reference {
	references := v.references()
	if len(references) == 0 {
		return nil
	}
	r := references[0]
	end := r.head
	if len(r.attributes) == 1 && r.attributes[0].direct {
		end = r.attributes[0].at
	}
	whole := v.expr.Range()
	if r.head.Start != whole.Start || end.End != whole.End || len(r.from) != 1 || !isSecret(r.from[0]) {
		return nil
	}
	if slices.ContainsFunc(references[1:], func(inIndex *reference) bool { return inIndex.readsAny(isSecret) }) {
		return nil
	}
	return r
}

// choiceVersion makes the same choice that a conditional, try or one makes, so as to be null when that is.
func (m *migration) choiceVersion(v value) (version, bool) {
	part := func(expr hclsyntax.Expression) value { return value{v.site, withoutParentheses(expr)} }
	if e, ok := v.expr.(*hclsyntax.ConditionalExpr); ok {
		condition, ok := part(e.Condition).copy()
		if !ok {
			return version{}, false
		}
		yes, no := m.versionOf(part(e.TrueResult)), m.versionOf(part(e.FalseResult))
		return version{
			text:     condition + " ? " + yes.operand() + " : " + no.operand(),
			compound: true, nullable: yes.nullable || no.nullable,
		}, true
	}
	if call := v.triesInstance(carries); call != nil {
		first, second := m.versionOf(part(call.Args[0])), m.versionOf(part(call.Args[1]))
		return version{text: "try(" + first.text + ", " + second.text + ")", nullable: first.nullable || second.nullable}, true
	}
	if r := v.oneOfInstances(); r != nil {
		base, each := m.versionAt(r, r.from[0])
		return version{text: "one(" + base + "[*]" + each.text + ")", nullable: true}, true
	}
	return version{}, false
}

// triesInstance finds try(name[key].attribute, other). The version of an instance fails exactly when the instance does.
func (v value) triesInstance(isSecret func(*flowNode) bool) *hclsyntax.FunctionCallExpr {
	if call := callOf(v.expr, "try"); call != nil && len(call.Args) == 2 {
		if r := (value{v.site, withoutParentheses(call.Args[0])}).soleReferenceTo(isSecret); r != nil && r.index != nil && r.indexIsPlain() {
			return call
		}
	}
	return nil
}

// oneOfInstances finds one(name[*].attribute).
func (v value) oneOfInstances() *reference {
	if call := callOf(v.expr, "one"); call != nil && len(v.references()) == 1 && len(v.references()[0].from) == 1 {
		r := v.references()[0]
		if splat, ok := call.Args[0].(*hclsyntax.SplatExpr); ok && splat.Source.Range() == r.head && r.repetition() == "count" {
			return r
		}
	}
	return nil
}

// showsWhenNull reports whether the version that versionOf will give is sure to be null whenever the value is.
func (v value) showsWhenNull(seen map[*flowNode]bool) bool {
	all := func(parts ...hclsyntax.Expression) bool {
		return !slices.ContainsFunc(parts, func(part hclsyntax.Expression) bool { return !value{v.site, part}.showsWhenNull(seen) })
	}
	v.expr = withoutParentheses(v.expr)
	switch e := v.expr.(type) {
	case *hclsyntax.LiteralValueExpr, *hclsyntax.TemplateExpr:
		return true
	case *hclsyntax.ConditionalExpr:
		return all(e.TrueResult, e.FalseResult)
	}
	if call := v.triesInstance(isReached); call != nil {
		return all(call.Args...)
	}
	r := cmp.Or(v.soleReferenceTo(isReached), v.oneOfInstances())
	if r == nil || seen[r.from[0]] {
		return r != nil
	}
	seen[r.from[0]] = true
	return !slices.ContainsFunc(r.from[0].values, func(given value) bool { return !given.showsWhenNull(seen) })
}

func (r *reference) repetition() string {
	if b := r.site.block.module.byAddress[r.target]; b != nil && b.Type != "variable" {
		return b.repetition()
	}
	return ""
}

func (r *reference) indexIsPlain() bool {
	if r.indexBy == nil {
		return true
	}
	_, ok := value{r.site, r.indexBy}.copy()
	return ok
}

// versionAt gives what to write for the reference's head, and the attribute of it that has the version.
func (m *migration) versionAt(r *reference, n *flowNode) (base string, attribute version) {
	if n.source != nil {
		return n.source.newAddress(), version{text: ".wo_version"}
	}
	switch n.block.Type {
	case "locals":
		base = "local"
	case "variable":
		base = "var"
	default:
		base = r.target
	}
	return base, m.nodeVersion(n)
}

// referenceVersion gives the version of what a reference inside a value reads from a node.
func (m *migration) referenceVersion(r *reference, n *flowNode, in value) version {
	base, v := m.versionAt(r, n)
	switch repetition := r.repetition(); {
	case repetition == "":
		v.text = base + v.text
	case r.index != nil && r.indexIsPlain():
		index := r.site.block.file.source(*r.index)
		if r.indexBy != nil {
			index = "[" + r.site.edited(r.indexBy) + "]"
		}
		v.text = base + strings.ReplaceAll(index, "\r\n", "\n") + v.text
		if whole := in.expr.Range(); r.guard != nil && r.guard.Start.Byte >= whole.Start.Byte && r.guard.End.Byte <= whole.End.Byte {
			v.text = "try(" + v.text + ", 1)"
		}
	default: // Which instances are read is not known, so all of them count.
		all := base + "[*]" + v.text
		if v.text = "instance" + v.text; v.nullable || repetition == "for_each" {
			all = "[for instance in " + base + " : " + v.term() + "]"
		}
		v = version{text: fmt.Sprintf("sum(concat([1], %s)) %% %d", all, versionModulus), compound: true}
	}
	return v
}

// nodeVersion adds a local, a variable or an output for a node's version, and gives its name after a dot.
func (m *migration) nodeVersion(n *flowNode) version {
	if n.version != nil {
		return *n.version
	}
	b := n.block
	prefix := map[string]string{"locals": "local.", "variable": "var.", "output": "output."}[b.Type]
	name := n.module.newName(prefix, n.name+"_wo_version")
	// If one call of a module feeds another, the search comes back here, and has to assume the worst.
	n.version = &version{text: "." + name, nullable: true}

	own := version{text: n.version.text}
	for _, v := range n.values {
		given := m.versionOf(v)
		own.nullable = own.nullable || given.nullable
		if s := v.site; b.Type == "output" {
			b.file.addBlock(b.Block, "output "+quote(name), "value = "+given.text)
		} else {
			s.block.file.addAfter(s.parent, s.Attribute, name+" = "+given.text)
		}
	}
	if b.Type == "variable" {
		lines := []string{"description = " + quote("Changes whenever "+n.name+" does."), "type = number"}
		if fallback := b.site("default"); fallback != nil {
			// With nullable = false, a null that is passed in stands for the default.
			isNull := constantVersion(fallback.value()).text == "null"
			lines = append(lines, "default = "+map[bool]string{true: "null", false: "1"}[isNull])
			if nullable := b.argument("nullable"); nullable != nil {
				lines = append(lines, "nullable = "+b.file.source(nullable.Expr.Range()))
			}
			own.nullable = own.nullable || isNull
		}
		b.file.addBlock(b.Block, "variable "+quote(name), lines...)
	}
	n.version = &own
	return own
}
