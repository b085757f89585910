package migrate

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A flowNode is a part of the graph that values travel along: a source, a local, one
// attribute of a local object, a variable or an output.
type flowNode struct {
	module *module
	block  *block
	name   string
	values []value              // one, but a variable has one for each call that sets it
	parts  map[string]*flowNode // of a local that is written as an object
	source *conversion

	inputs, outputs []*flowNode
	// sinks holds, by kind, a few of the sinks that the value reaches. With all of them, the work would not grow in line.
	sinks [sinkKinds][]*sink

	reached   bool // by any source
	carries   bool // a source that moves
	heldBack  bool // with all that feeds it, by a twin that it does not reach alone
	ephemeral bool // after the migration, whether or not it was before
	stays     bool // a source that is left reaches it
	version   *version

	// identifies is set if it reaches an argument that takes an ID or a name, and hasOtherUse if it reaches any other.
	identifies, hasOtherUse bool
}

// A value is an argument, or a part of one.
type value struct {
	site *site
	expr hclsyntax.Expression
}

func (v value) references() []*reference { return v.site.within(v.expr.Range()) }

const sinksKept = 5

// follow builds the graph, and tells each source what it reaches.
func (m *migration) follow() {
	for _, module := range m.config.modules {
		m.addNodes(module)
	}
	for s := range m.sites {
		m.resolveReferences(s)
		if variable := s.variableSet(); variable != nil {
			variable.values = append(variable.values, s.value())
		}
	}
	for s := range m.sites {
		for _, r := range s.references {
			r.resolveReadBack()
		}
	}
	for _, n := range m.nodes {
		for _, v := range n.values {
			for _, r := range v.references() {
				for _, from := range r.from {
					n.inputs, from.outputs = append(n.inputs, from), append(from.outputs, n)
				}
			}
		}
	}
	for _, c := range m.conversions {
		if c.isSource() {
			c.node.spread(func(n *flowNode) bool { return turnOn(&n.reached) })
		}
	}
	m.findAwaited()
	m.findSinks()
}

// sites yields every argument of the configuration.
func (m *migration) sites(yield func(*site) bool) {
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			for _, s := range b.sites {
				if !yield(s) {
					return
				}
			}
		}
	}
}

func (m *migration) addNodes(module *module) {
	add := func(b *block, name string, values ...value) *flowNode {
		n := &flowNode{module: module, block: b, name: name, values: values}
		m.nodes = append(m.nodes, n)
		return n
	}
	for _, b := range module.blocks {
		switch {
		case b.conversion != nil && b.conversion.isSource():
			n := add(b, b.name())
			module.nodes[b.address], n.source, b.conversion.node = n, b.conversion, n
		case b.Type == "variable":
			module.nodes[b.address] = add(b, b.name())
		case b.Type == "output" && b.argument("value") != nil:
			module.nodes[b.address] = add(b, b.name(), value{b.site("value"), b.argument("value").Expr})
		case b.Type == "locals":
			for _, s := range b.sites {
				n := add(b, s.Name, s.value())
				module.nodes["local."+s.Name] = n
				// The CLIs mark each attribute of an object by itself, so the others stay usable anywhere.
				for _, item := range namedItems(s.Expr) {
					if n.parts == nil {
						n.parts = map[string]*flowNode{}
					}
					n.parts[itemName(item)] = add(b, s.Name+"_"+itemName(item), value{s, item.ValueExpr})
				}
			}
		}
	}
}

// namedItems gives the items of an object whose every key is written out as a name.
func namedItems(expr hclsyntax.Expression) []hclsyntax.ObjectConsItem {
	object, ok := expr.(*hclsyntax.ObjectConsExpr)
	unnamed := func(item hclsyntax.ObjectConsItem) bool { return !hclsyntax.ValidIdentifier(itemName(item)) }
	if !ok || slices.ContainsFunc(object.Items, unnamed) {
		return nil
	}
	return object.Items
}

func itemName(item hclsyntax.ObjectConsItem) string {
	key, ok := item.KeyExpr.(*hclsyntax.ObjectConsKeyExpr)
	if !ok || key.ForceNonLiteral {
		return ""
	}
	if name, ok := key.Wrapped.(*hclsyntax.ScopeTraversalExpr); ok && len(name.Traversal) == 1 {
		return name.Traversal.RootName()
	}
	return stringIn(literalValue(key.Wrapped))
}

// resolveReferences finds the nodes that an argument reads.
func (m *migration) resolveReferences(s *site) {
	if s.onlyOrders() {
		return
	}
	module := s.block.module
	for _, r := range s.references {
		call, isCall := strings.CutPrefix(r.target, "module.")
		switch n := module.nodes[r.target]; {
		case isCall && module.children[call] != nil:
			r.from = module.children[call].outputsRead(r)
		case n == nil || n.block.Type == "output":
		case n.source != nil:
			readsSecret, problem := n.source.checkReference(r)
			if readsSecret {
				r.from = []*flowNode{n}
			}
			// A root output that holds the secret is dropped, or else is reported as that.
			if problem != nil && !(m.isRootOutput(s) && n.source.isReadBy(s)) {
				n.source.refuseFor(problem)
			}
		case len(r.attributes) == 1 && n.parts[r.attributes[0].name] != nil:
			r.from = []*flowNode{n.parts[r.attributes[0].name]}
		default:
			r.from = []*flowNode{n}
		}
	}
}

func (m *module) outputsRead(r *reference) []*flowNode {
	var outputs []*flowNode
	if r.whole {
		for _, address := range slices.Sorted(maps.Keys(m.nodes)) {
			if strings.HasPrefix(address, "output.") {
				outputs = append(outputs, m.nodes[address])
			}
		}
		return outputs
	}
	for _, p := range r.attributes {
		if n := m.nodes["output."+p.name]; n != nil && !slices.Contains(outputs, n) {
			outputs = append(outputs, n)
		}
	}
	return outputs
}

// variableSet gives the variable of a local module that an argument of its call sets.
func (s *site) variableSet() *flowNode {
	if s.block.Type != "module" || len(s.path) > 1 || s.block.module.children[s.block.name()] == nil {
		return nil
	}
	return s.block.module.children[s.block.name()].nodes["var."+s.Name]
}

func (m *migration) isRootOutput(s *site) bool {
	return s.block.module == m.config.root && s.block.Type == "output" && s.is("value")
}

// spread visits the node and what it feeds, going on only where visit reports news.
func (n *flowNode) spread(visit func(*flowNode) bool) {
	if visit(n) {
		for _, output := range n.outputs {
			output.spread(visit)
		}
	}
}

// turnOn sets a flag, and reports whether that is news.
func turnOn(flag *bool) bool {
	was := *flag
	*flag = true
	return !was
}

// reaches records that the node, and so all that feeds it, reaches a sink.
func (n *flowNode) reaches(s *sink) {
	use := &n.hasOtherUse
	if s.takesIdentifier() {
		use = &n.identifies
	}
	news := turnOn(use)
	if sinks := n.sinks[s.kind]; len(sinks) < sinksKept && !slices.Contains(sinks, s) {
		n.sinks[s.kind], news = append(sinks, s), true
	}
	if news {
		for _, input := range n.inputs {
			input.reaches(s)
		}
	}
}

// readsAny reports whether the reference reads a node that passes the test.
func (r *reference) readsAny(test func(*flowNode) bool) bool {
	return slices.ContainsFunc(r.from, test)
}

func (v value) readsAny(test func(*flowNode) bool) bool {
	return slices.ContainsFunc(v.references(), func(r *reference) bool { return r.readsAny(test) })
}

func isReached(n *flowNode) bool { return n.reached }

func carries(n *flowNode) bool { return n.carries }
