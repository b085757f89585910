package migrate

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A resource that writes a secret to one of our stores becomes a secrets_value of that very secret.

// checkTakeovers refuses the resources whose state shows that the takeover would fail.
func (m *migration) checkTakeovers() {
	isCurrent := func(stage tfdata.Value) bool { return stage.Text() == "AWSCURRENT" }
	isOld := func(i instance) bool {
		stages := i.Attributes.Get("version_stages")
		return stages.Exists() && !slices.ContainsFunc(stages.Elements(), isCurrent)
	}
	versions := map[string]int{} // Google's have no stage, but their names tell their secrets apart in every project.
	for _, c := range m.conversions {
		for _, i := range c.instances {
			if c.Role == tfdata.Stores && c.Store == "gcp_secretmanager" {
				versions[tfdata.StoredAt(i.Type.Name, i.Attributes)]++
			}
		}
	}
	isEmpty := func(data tfdata.Value) bool { return data.Exists() && (isUnset(data) || data.Raw() == "{}") }
	isOneOfMany := func(i instance) bool { return versions[tfdata.StoredAt(i.Type.Name, i.Attributes)] > 1 }
	isRotated := m.rotatedByStore()
	for _, c := range m.conversions {
		switch {
		case c.Role != tfdata.Stores:
		case isRotated(c):
			c.refuse(c.place(), "Its secret has a rotation schedule, and %s would undo each rotation. "+
				"If the store has rotated it, give this resource a removed block with destroy = false.", c.NewType)
		case c.any(isOld), c.any(isOneOfMany):
			c.refuse(c.place(), "Something else writes versions of its secret too. %s", byHand)
		case c.any(func(i instance) bool { return isEmpty(i.Attributes.Get(c.DataArgument())) }):
			c.refuse(c.place(), "Its value is empty in some instance, and %s stores no empty value.", c.NewType)
		}
	}
}

// rotatedByStore gives a test of whether the stack has a version's secret rotated. The resource of a version
// pays no heed to later ones, but a secrets_value that follows edits would write over them.
func (m *migration) rotatedByStore() func(*conversion) bool {
	written, recorded := map[blockID]bool{}, map[string]bool{}
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			switch {
			case b.Type != "resource":
			case b.Labels[0] == "google_secret_manager_secret" && b.hasBlock("rotation"):
				written[blockID{module, b.address}] = true
			case b.Labels[0] == "aws_secretsmanager_secret_rotation" && b.site("secret_id") != nil:
				written[b.site("secret_id").secretNamed()] = true
				for _, i := range m.state.of(b) {
					recorded[i.text("secret_id")] = true
				}
			}
		}
	}
	return func(c *conversion) bool {
		secret := cmp.Or(c.site("secret_id"), c.site("secret"))
		return secret != nil && (written[secret.secretNamed()] ||
			c.any(func(i instance) bool { return recorded[i.text("secret_id")] || recorded[i.text("arn")] }))
	}
}

// secretNamed is the same for two arguments that read one resource, or that are written alike.
func (s *site) secretNamed() blockID {
	module := s.block.module
	for _, r := range s.references {
		if b := module.byAddress[r.target]; b != nil && b.Type == "resource" {
			return blockID{module, b.address}
		}
	}
	return blockID{module, s.block.file.source(s.Expr.Range())}
}

// data is the argument that becomes data_wo.
func (c *conversion) data() *site { return c.site(c.DataArgument()) }

// setting writes an argument as our block takes it. It is empty for the data, the two parts of a location, and what is dropped.
func (c *conversion) setting(s *site) string {
	name := renamed(c.Arguments, strings.Join(s.path, "."))
	if name == "" || name == "data_wo" || c.drops(s.Attribute) || c.Location != nil && s.is(c.Location.Folder, c.Location.Name) {
		return ""
	}
	return name + " = " + s.edited(s.Expr)
}

// rewriteTakeover gives the arguments to add. Those of a nested block come out of it.
func (c *conversion) rewriteTakeover() []string {
	lines := storeArgument(c.Store)
	if len(c.residents) > 0 {
		lines = append(lines, c.leaveToResidents())
	}
	for _, s := range c.sites {
		if line := c.setting(s); line != "" && len(s.path) > 1 && len(c.residents) == 0 {
			lines = append(lines, line)
		}
	}
	if nested := nestedBlock(c.Block, "custom_metadata"); nested != nil {
		c.file.removeBlock(nested)
	}
	lines = append(append(lines, c.rewriteData()...), `on_mismatch = "update"`)
	if c.OnDestroy != "" && len(c.residents) == 0 {
		lines = append(lines, "on_destroy = "+quote(c.OnDestroy))
	}
	return lines
}

// writtenObject gives the data as an object, if that is spelled out.
func (c *conversion) writtenObject() *hclsyntax.ObjectConsExpr {
	data := c.data().Expr
	if call := callOf(data, "jsonencode"); call != nil && len(call.Args) == 1 && call.Range() == data.Range() {
		data = call.Args[0]
	}
	object, _ := data.(*hclsyntax.ObjectConsExpr)
	return object
}

// rewriteData gives data_wo the values that the store got before, and returns what else that needs.
func (c *conversion) rewriteData() (lines []string) {
	data, object := c.data(), c.writtenObject()
	isUnsure := func(item hclsyntax.ObjectConsItem) bool { return !value{data, item.ValueExpr}.isText() }
	switch call := callOf(data.Expr, "jsonencode"); {
	case c.Store == "kubernetes" && object != nil && !slices.ContainsFunc(object.Items, isUnsure):
	case c.Store == "kubernetes": // hashicorp/kubernetes makes text of each value, and drops a null.
		c.file.wrap(data.Expr, "{ for k, v in ", " : k => tostring(v) if v != null }")
	case object != nil && call != nil && len(unwrapped(call)) > 1:
		c.file.edits = append(c.file.edits, unwrapped(call)...)
	case object == nil && c.Text:
		if !data.value().isText() {
			c.file.wrap(data.Expr, "tostring(", ")")
		}
		return []string{"exclusive = true"}
	default:
		c.file.wrap(data.Expr, "jsondecode(", ")")
	}
	return nil
}

// isText is true of some values that are surely strings.
func (v value) isText() bool {
	_, isTemplate := v.expr.(*hclsyntax.TemplateExpr)
	r := v.soleReference()
	return isTemplate || callOf(v.expr, "jsonencode") != nil ||
		r != nil && r.from[0].source != nil && r.from[0].source.Role == tfdata.Generates
}

var metadataPart = regexp.MustCompile(`^(?:\[0\]|\.0)\.(name|namespace)\b`)

// partOfPath finds metadata[0].name or its namespace, and gives the edit that ends a split of the path in its place.
func (c *conversion) partOfPath(r *reference, p *attributeRead) (_ edit, found bool) {
	if c.Role != tfdata.Stores || c.Store != "kubernetes" || p.name != "metadata" || !p.direct {
		return edit{}, false
	}
	match := metadataPart.FindSubmatch(r.site.block.file.text[p.at.End.Byte:])
	if match == nil {
		return edit{}, false
	}
	at := hcl.Range{Start: p.at.Start, End: hcl.Pos{Byte: p.at.End.Byte + len(match[0])}}
	return replacing(at, fmt.Sprintf(".path)[%d]", slices.Index([]string{"namespace", "name"}, string(match[1])))), true
}

// awaitTakeovers has a consumer wait for the takeovers in its module that store the same secret. One fails if a person
// has changed the stored password, and the consumer must then not be sent the old one.
func (m *migration) awaitTakeovers() {
	stores := map[*flowNode][]*conversion{}
	for _, s := range m.sinks {
		if c := s.site.block.conversion; s.kind == kvData && c.moves && !c.dissolves {
			for _, source := range s.site.value().sources(carries) {
				stores[source] = append(stores[source], c)
			}
		}
	}
	for _, s := range m.sinks {
		b := s.site.block
		if s.kind != versioned || len(stores) == 0 || len(b.awaits) > 0 {
			continue
		}
		var awaited []string
		for _, source := range s.site.value().sources(carries) {
			for _, c := range stores[source] {
				if c.module == b.module && !slices.Contains(awaited, c.newAddress()) && !c.block.mayDependOn(b, map[*site]bool{}) {
					awaited, b.awaits = append(awaited, c.newAddress()), append(b.awaits, c.block)
				}
			}
		}
		if len(awaited) > 0 {
			b.addDependencies(awaited)
		}
	}
}

// upstream gives the nodes that a value comes from, by way of those that pass a test.
func (v value) upstream(passes func(*flowNode) bool) (found []*flowNode) {
	seen := map[*flowNode]bool{}
	var visit func(nodes []*flowNode)
	visit = func(nodes []*flowNode) {
		for _, n := range nodes {
			if passes(n) && !seen[n] {
				seen[n], found = true, append(found, n)
				visit(n.inputs)
			}
		}
	}
	for _, r := range v.references() {
		visit(r.from)
	}
	return found
}

// sources gives the sources among those.
func (v value) sources(passes func(*flowNode) bool) []*flowNode {
	return slices.DeleteFunc(v.upstream(passes), func(n *flowNode) bool { return n.source == nil })
}

// mayDependOn follows references within the module. A path through a caller, which feeds the module's
// outputs back to it, is taken to exist if the other block reaches an output.
func (b *block) mayDependOn(other *block, seen map[*site]bool) bool {
	var reaches func(s *site) bool
	from := func(b *block) bool {
		return b == other || slices.ContainsFunc(b.sites, reaches) ||
			slices.ContainsFunc(b.awaits, func(awaited *block) bool { return awaited.mayDependOn(other, seen) })
	}
	reaches = func(s *site) bool {
		if seen[s] {
			return false
		}
		seen[s] = true
		return slices.ContainsFunc(s.references, func(r *reference) bool {
			switch next, local := b.module.byAddress[r.target], b.module.nodes[r.target]; {
			case b.module.readOnly.declared[r.target] != nil:
				return true
			case next != nil && next.Type == "variable":
				return len(b.module.callers) > 0 && slices.ContainsFunc(b.module.blocks, func(o *block) bool { return o.Type == "output" && from(o) })
			case next != nil:
				return from(next)
			default:
				return local != nil && reaches(local.values[0].site)
			}
		})
	}
	return from(b)
}

func (b *block) addDependencies(addresses []string) {
	text := strings.Join(addresses, ", ")
	if argument := b.argument("depends_on"); argument == nil {
		b.file.add(b.Block, "depends_on = ["+text+"]")
	} else if list, ok := argument.Expr.(*hclsyntax.TupleConsExpr); ok {
		b.file.insert(list.OpenRange.End.Byte, text+", ")
	}
}
