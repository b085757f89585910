package migrate

import (
	"slices"
	"sort"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A site is one argument of the configuration.
type site struct {
	*hclsyntax.Attribute
	block  *block
	parent *hclsyntax.Block // the innermost block around it
	// path has the names of the nested blocks around it, and then its own. A dynamic block
	// counts as the block that it makes.
	path       []string
	references []*reference // in the order of the text
	// shared is true once its value has moved to a local.
	shared bool
}

// findReferences lists the arguments of every module, and what each reads.
func (c *config) findReferences() {
	for _, module := range c.modules {
		for _, b := range module.blocks {
			// A moved block may go on naming an old address: ours continues the chain.
			if b.Type != "moved" && b.Type != "removed" {
				module.addSites(b, b.Block, nil)
			}
		}
	}
}

func (m *module) addSites(b *block, parent *hclsyntax.Block, path []string) {
	for _, argument := range tfdata.ArgumentsInOrder(parent.Body) {
		s := &site{Attribute: argument, block: b, parent: parent, path: append(slices.Clone(path), argument.Name)}
		if s.namesNoValue() {
			continue
		}
		b.sites = append(b.sites, s)
		s.findReferences()
		for _, r := range s.references {
			m.references[r.target] = append(m.references[r.target], r)
		}
	}
	for _, nested := range parent.Body.Blocks {
		inner := append(slices.Clone(path), tfdata.NestedName(nested))
		if nested.Type == "content" && parent.Type == "dynamic" {
			inner = path
		}
		m.addSites(b, nested, inner)
	}
}

// is reports whether the site's path is one of these, such as lifecycle.ignore_changes.
func (s *site) is(paths ...string) bool { return slices.Contains(paths, strings.Join(s.path, ".")) }

// namesNoValue is true of the arguments whose words look like references and are not.
func (s *site) namesNoValue() bool {
	switch s.block.Type {
	case "resource", "data", "ephemeral":
		return s.is("provider", "lifecycle.ignore_changes")
	case "module":
		return s.is("providers")
	case "import":
		return s.is("to", "provider")
	}
	return false
}

func (s *site) onlyOrders() bool { return s.block.Type != "locals" && s.is("depends_on") }

func (s *site) triggersReplacement() bool { return s.is("lifecycle.replace_triggered_by") }

func (s *site) value() value { return value{s, s.Expr} }

func (s *site) place() place { return placeOf(s.NameRange) }

// String names the site for the report.
func (s *site) String() string {
	if s.block.Type == "locals" {
		return "local." + s.Name
	}
	owner := s.block.address
	if owner == "" {
		owner = "the " + s.block.Type + " block"
	}
	return strings.Join(s.path, ".") + " of " + owner
}

// within gives the references that start in a part of the argument.
func (s *site) within(part hcl.Range) []*reference {
	from := func(offset int) int {
		return sort.Search(len(s.references), func(i int) bool { return s.references[i].head.Start.Byte >= offset })
	}
	start := from(part.Start.Byte)
	return s.references[start:max(start, from(part.End.Byte))]
}

// edited gives the text of a part of the argument, with the references in it as they will be.
func (s *site) edited(part hclsyntax.Expression) string {
	var edits []edit
	references := s.within(part.Range())
	if each := s.block.site("for_each"); each != nil && each != s { // Its references have the edits of each.value.
		references = slices.Concat(references, each.references)
	}
	for _, r := range references {
		edits = append(edits, r.edits...)
	}
	text := string(applyEdits(s.block.file.text, part.Range().Start.Byte, part.Range().End.Byte, edits))
	return strings.ReplaceAll(text, "\r\n", "\n")
}

// site gives the block's own argument of that name, or nil.
func (b *block) site(name string) *site {
	for _, s := range b.sites {
		if s.is(name) {
			return s
		}
	}
	return nil
}
