package migrate

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
)

// A hostedProvider is one configuration of another provider, which ours is to run.
type hostedProvider struct {
	name, source string
	// settings is its block in the root module, if it has one.
	settings *block
	// alias is that of the block of ours that hosts it. It has one if it is an alias or a variant itself, or if its
	// settings read anything that could come to depend on our default block.
	alias string
}

// hostFor gives a zero hostedProvider if migrate cannot tell which configuration a block uses.
func (m *migration) hostFor(c *conversion) hostedProvider {
	root, theirs := m.config.root, m.config.inRoot(c.module, c.providerName(), map[providerIn]providerName{})
	p := hostedProvider{name: theirs.name, source: c.module.sourceOf(c.providerName().name)}
	p.settings = root.providerBlock(theirs.name, theirs.alias)
	isDerived := func(s *site) bool { return !root.readsOnlyVariables(s, map[string]bool{}) }
	// Our provider finds a type's entry in hosted by its name, or else by that of a variant such as google-beta.
	switch family, _, isVariant := strings.Cut(p.name, "-"); {
	case family != c.typePrefix(), theirs.alias != "" && p.settings == nil, p.settings != nil && root.sourceOf(p.name) != p.source:
		return hostedProvider{}
	case theirs.alias != "":
		p.alias = p.name + "_" + theirs.alias
	case isVariant, p.settings != nil && slices.ContainsFunc(p.settings.sites, isDerived):
		p.alias = p.name
	}
	return p
}

func (m *module) providerBlock(name, alias string) *block {
	if alias == "" {
		return m.byAddress["provider."+name]
	}
	for _, b := range m.blocks {
		if b.address == "provider."+name && literalString(b.argument("alias")) == alias {
			return b
		}
	}
	return nil
}

// hostObstacle says why our provider cannot be given the very settings that a block's own provider has.
func (m *migration) hostObstacle(c *conversion) *remark {
	const advice = "Host it by hand, with an alias of the secrets provider, as the hosting guide shows."
	p, root := m.hostFor(c), m.config.root
	if p.name == "" {
		return cmp.Or(root.readOnly.declared["provider."+c.providerName().name], c.module.readOnly.caller,
			remarkAt(c.place(), "migrate cannot trace its provider to one configuration in the root module. %s", advice))
	}
	for _, in := range c.module.wayFromRoot() {
		if p.alias != "" && in != root && (in.cannotRequireProvider() != nil || in.readOnly.requiresProvider) {
			return cmp.Or(in.cannotRequireProvider(), in.readOnly.declared[requiredProviders])
		}
	}
	if ours := root.providerBlock("secrets", p.alias); ours != nil && ours.argument("hosted") != nil {
		_, isObject := ours.argument("hosted").Expr.(*hclsyntax.ObjectConsExpr)
		if !isObject || p.alias != "" && !ours.hosts(p.name) {
			return remarkAt(ours.place(), "migrate cannot add %s to the hosted setting of this block. %s", p.name, advice)
		}
	}
	why := cmp.Or(root.readOnly.declared["provider.secrets"], root.cannotRequireProvider())
	if why == nil && p.settings != nil {
		return notAnObject(p.settings.Block)
	}
	return why
}

// hosts reports whether a block of our provider has an entry for another.
func (b *block) hosts(name string) bool {
	if b == nil || b.argument("hosted") == nil {
		return false
	}
	object, _ := b.argument("hosted").Expr.(*hclsyntax.ObjectConsExpr)
	return object != nil && slices.ContainsFunc(object.Items, func(item hclsyntax.ObjectConsItem) bool {
		return path.Base(itemName(item)) == name
	})
}

// hostedSettings gives the entries of hosted that are missing, by the alias of our provider.
func (m *migration) hostedSettings(moving []*conversion) map[string][]string {
	root, entries, seen := m.config.root, map[string][]string{}, map[hostedProvider]bool{}
	for _, c := range moving {
		if !c.isHosted() {
			continue
		}
		p := m.hostFor(c)
		c.module.hosted = append(c.module.hosted, c.providerName().name)
		for _, in := range c.module.wayFromRoot() {
			if p.alias != "" && in != root {
				in.aliases, in.needsProvider = append(in.aliases, "secrets."+p.alias), true
			}
		}
		if seen[p] || root.providerBlock("secrets", p.alias).hosts(p.name) {
			continue
		}
		settings := "{}"
		if p.settings != nil {
			p.settings.shareSettings(cmp.Or(p.alias, p.name), func(s *site) bool { return !s.is("alias", "version") })
			settings = p.settings.file.objectOf(p.settings.Block, "alias", "version")
		}
		key := p.name
		if p.source != "hashicorp/"+p.name { // A module that declares no source brings in another provider of that name.
			key = quote(p.source)
		}
		seen[p], entries[p.alias] = true, append(entries[p.alias], key+" = "+settings)
	}
	return entries
}

// configureHosts adds the entries to the user's own block of our provider, and writes the blocks that are missing.
// stores has the nested blocks by which a new one reaches the stores.
func (m *migration) configureHosts(entries map[string][]string, stores []string, after *block) {
	root, key := m.config.root, "sealing_key = "+m.sealingKey()
	ours := root.byAddress["provider.secrets"]
	if ours != nil {
		after = ours
		for _, member := range ours.file.members(ours.Block, func(string) bool { return true }) {
			if member.name == "sealing_key" {
				key = member.text
			} else if member.name != "hosted" && member.name != "version" {
				stores = append(stores, member.text)
			}
		}
	}
	if after == nil {
		last := root.blocks[0].file.body.Blocks
		after = &block{Block: last[len(last)-1], file: root.blocks[0].file}
	}
	if ours == nil && len(entries[""]) == 0 && len(stores) > 0 {
		after.file.addBlock(after.Block, `provider "secrets"`, stores...)
	}
	for _, alias := range slices.Sorted(maps.Keys(entries)) {
		hosted := objectArgument("hosted", entries[alias])
		switch b := root.providerBlock("secrets", alias); {
		case b == nil && alias == "":
			after.file.addBlock(after.Block, `provider "secrets"`, slices.Concat([]string{key}, hosted, stores)...)
		case b == nil:
			after.file.addBlock(after.Block, `provider "secrets"`, slices.Concat([]string{"alias = " + quote(alias), key}, hosted, stores)...)
		case b.argument("hosted") == nil:
			b.file.add(b.Block, hosted...)
		default:
			b.file.prepend(b.argument("hosted").Expr, entries[alias]...)
		}
	}
}

// giveSealingKey adds the setting to those of the user's own blocks that are to host a resource, and have none.
func (m *migration) giveSealingKey(moving []*conversion) {
	given := map[*block]bool{nil: true}
	for _, c := range moving {
		if !c.isHosted() {
			continue
		}
		if b := m.config.root.providerBlock("secrets", m.hostFor(c).alias); !given[b] && b.argument("sealing_key") == nil {
			given[b] = true
			b.file.add(b.Block, "sealing_key = "+m.sealingKey())
		}
	}
}

const sealingKeyName = "sealing-key"

func (m *migration) sealingKey() string {
	if m.store == "vault" {
		return `"` + m.paths.startTemplate + sealingKeyName + `"`
	}
	return `"` + m.store + ":" + m.paths.startTemplate + sealingKeyName + `"`
}
