package migrate

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A generated value that the stack writes to a store needs no second copy below the prefix. Its home is that very secret:
// all of it, or one key, beside a secrets_value for the others. Those could not be fields, which would put their
// values in state, make text of numbers, and write over a person's edit in the move.
//
// A home is the only copy, so an edit that renames or replaces it generates a new value. That is a rotation for a password
// that a twin sets on its server, and a loss for a key that data is encrypted with. So only such a password has a home.
//
// The first resident of a home gets its path and settings. Each later one, and then the secrets_value, reads the path
// from the one before. So the path stands once, and a destroy comes to the first resident last.

// A residence is where a generator keeps its value.
type residence struct {
	home *conversion
	item *hclsyntax.ObjectConsItem // nil for all of the secret
}

// findHomes follows the decision of what moves.
func (m *migration) findHomes() {
	for _, home := range m.conversions {
		isUnfit := func(s *site) bool {
			return s != home.data() && (s.hasHeredoc() || home.isPlacedBy(s) && s.value().readsDataSource())
		}
		if !home.moves || !home.History || home.hasBlock("lifecycle") || slices.ContainsFunc(home.sites, isUnfit) ||
			!m.reachesSameStore(home) {
			continue
		}
		object, isUnnamed := home.writtenObject(), func(item hclsyntax.ObjectConsItem) bool { return itemName(item) == "" }
		if object == nil && home.Text {
			home.admit(nil, nil)
		} else if object != nil && !slices.ContainsFunc(object.Items, isUnnamed) {
			for i := range object.Items {
				home.admit(&object.Items[i], object.Items)
			}
		}
	}
}

// reachesSameStore is false if the user has configured our provider for the store. It may then reach another account or
// region. The move of a secrets_value would fail there, but a generator would just store its value.
func (m *migration) reachesSameStore(home *conversion) bool {
	name, ours := providerName{name: "secrets"}, m.config.root.byAddress["provider.secrets"]
	return m.config.inRoot(home.module, name, map[providerIn]providerName{}) == name && (ours == nil || !ours.hasBlock(blockOf(home.Store)))
}

// setsLogin is true of a twin that gives a password to a server, and not to a store.
func setsLogin(twin *sink) bool {
	return tfdata.Successors[twin.site.block.typ()].Role != tfdata.Stores
}

func (c *conversion) isPlacedBy(s *site) bool {
	return renamed(c.Arguments, s.Name) == "path" || c.Location != nil && s.is(c.Location.Folder, c.Location.Name)
}

// readsDataSource is true of a value that a later plan may not know, although it stays the same. As a generator's
// path, that would plan a replacement, and so a new value.
func (v value) readsDataSource() bool {
	reads := func(v value) bool {
		return slices.ContainsFunc(v.references(), func(r *reference) bool { return strings.HasPrefix(r.target, "data.") })
	}
	return reads(v) || slices.ContainsFunc(v.upstream(func(*flowNode) bool { return true }), func(n *flowNode) bool {
		return slices.ContainsFunc(n.values, reads)
	})
}

// admit makes a resident of the generator that gives one of the items, or all of the text, if that is safe.
func (c *conversion) admit(item *hclsyntax.ObjectConsItem, items []hclsyntax.ObjectConsItem) {
	data := c.data()
	given := data.Expr
	if item != nil {
		given = item.ValueExpr
	}
	r := value{data, withoutParentheses(given)}.soleReference()
	if r == nil || r.given != nil || r.from[0].source == nil {
		return
	}
	generator, before := r.from[0].source, c.block
	if len(c.residents) > 0 {
		before = c.residents[len(c.residents)-1].block
	}
	isMadeFromIt := func(other hclsyntax.ObjectConsItem) bool {
		return other.ValueExpr != given && slices.Contains(value{data, other.ValueExpr}.sources(carries), generator.node)
	}
	readsID := func(r *reference) bool {
		return slices.ContainsFunc(r.attributes, func(p *attributeRead) bool { return renamed(c.Public, p.name) == "store_id" })
	}
	uses, isLast := c.module.references[c.address], len(c.residents)+1 >= len(items)
	switch {
	case generator.Role != tfdata.Generates, generator.residence != nil, !c.repeatsWith(generator, r):
	case !slices.ContainsFunc(generator.node.sinks[versioned], setsLogin):
	case len(generator.fields) > 0: // They would be new keys in the secret.
	case slices.ContainsFunc(items, isMadeFromIt): // A rotation would publish the new password beside the old URL.
	case isLast && slices.ContainsFunc(uses, readsID): // Only the move to a secrets_value knows the store_id at plan.
	case before.mayDependOn(generator.block, map[*site]bool{data: true}):
	default:
		generator.residence, generator.awaits = &residence{c, item}, append(generator.awaits, before)
		c.residents, c.dissolves = append(c.residents, generator), isLast
		if !slices.ContainsFunc(uses, func(r *reference) bool { return r.given != nil }) {
			r.from = nil // so that it gets no ephemeral block for this alone
		}
	}
}

// repeatsWith reports whether each instance of the block has its own instance of the generator that r reads, and the reverse.
func (c *conversion) repeatsWith(generator *conversion, r *reference) bool {
	repetition := c.repetition()
	if repetition == "" || repetition != generator.repetition() || r.index == nil {
		return repetition == "" && generator.repetition() == ""
	}
	over, index := c.argument(repetition).Expr, c.file.source(*r.index)
	return c.file.source(over.Range()) == generator.file.source(generator.argument(repetition).Expr.Range()) &&
		(index == c.ownIndex() || index == "[0]" && isAtMostOne(over))
}

func isAtMostOne(count hclsyntax.Expression) bool {
	if choice, ok := withoutParentheses(count).(*hclsyntax.ConditionalExpr); ok {
		return isAtMostOne(choice.TrueResult) && isAtMostOne(choice.FalseResult)
	}
	return literalValue(count).RawEquals(cty.Zero) || literalValue(count).RawEquals(cty.NumberIntVal(1))
}

// ownIndex picks, of another block that is repeated in the same way, the instance that goes with each of this one's.
func (b *block) ownIndex() string {
	return map[string]string{"count": "[count.index]", "for_each": "[each.key]"}[b.repetition()]
}

// pathArgument is for a block that shares a resident's secret.
func (c *conversion) pathArgument() string {
	return "path = " + c.newAddress() + c.ownIndex() + ".path"
}

// moveIn gives the arguments that put a resident in its home.
func (c *conversion) moveIn() []string {
	home := c.residence.home
	lines, onDestroy := storeArgument(home.Store), "remove" // By default, a destroy would leave a value that was adopted.
	if i := slices.Index(home.residents, c); i > 0 {
		lines = append(lines, home.residents[i-1].pathArgument())
	} else {
		lines, onDestroy = append(lines, home.placeAndSettings()...), cmp.Or(home.OnDestroy, onDestroy)
		if waits := home.site("depends_on"); waits != nil {
			if list, ok := waits.Expr.(*hclsyntax.TupleConsExpr); ok && len(list.Exprs) > 0 {
				var addresses []string
				for _, address := range list.Exprs {
					addresses = append(addresses, waits.edited(address))
				}
				c.addDependencies(addresses)
			}
		}
	}
	if item := c.residence.item; item != nil {
		lines = append(lines, "key = "+quote(itemName(*item)))
	}
	return append(lines, "on_destroy = "+quote(onDestroy))
}

func (c *conversion) placeAndSettings() (lines []string) {
	if c.Location != nil {
		lines = []string{"path = " + c.joinedLocation()}
	}
	for _, s := range c.sites {
		if line := c.setting(s); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

var comma = regexp.MustCompile(`^[ \t]*(?:/\*[^*]*\*/[ \t]*)*,[ \t]*`)

// leaveToResidents takes out of a home what its residents have now, and gives its new path argument.
func (c *conversion) leaveToResidents() string {
	for _, s := range c.sites {
		if len(s.path) == 1 && s != c.data() && !s.isMeta() {
			c.file.remove(s.SrcRange)
		}
	}
	c.file.rename(c.Block, c.data().Attribute, "data_wo")
	for _, resident := range c.residents {
		item := resident.residence.item
		at := item.KeyExpr.Range()
		at.End = item.ValueExpr.Range().End
		at.End.Byte += len(comma.Find(c.file.text[at.End.Byte:]))
		c.file.remove(at)
	}
	return c.residents[len(c.residents)-1].pathArgument()
}

// dissolve has state forget a home whose residents have all of its secret.
func (m *migration) dissolve(c *conversion) {
	text := blockText("removed", "from = "+c.address, "", blockText("lifecycle", "destroy = false"))
	c.file.replace(c.Range(), strings.TrimPrefix(indented(text, ""), "\n"))
	m.note(place{}, "The plan will say that some objects are no longer managed. Those are the resources that now have a removed block. "+
		"Their secrets stay where they are, and the passwords in them manage them from now on.")
}
