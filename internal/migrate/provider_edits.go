package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// declareProvider configures our provider, and requires it in each module that names it.
func (m *migration) declareProvider(moving []*conversion) {
	m.configureProvider(moving)
	passed := map[*module]bool{}
	for _, module := range m.config.modules {
		if module.needsProvider {
			module.passProvider(passed)
		}
	}
	for _, module := range m.config.modules {
		if module.needsProvider {
			module.requireProvider()
		}
	}
}

func (m *migration) configureProvider(moving []*conversion) {
	root := m.config.root
	entries := m.hostedSettings(moving)
	m.giveSealingKey(moving)
	var last *block
	var blocks []string
	for _, p := range storeProviders {
		b := root.byAddress["provider."+p.name]
		uses := func(c *conversion) bool {
			return c.Role != tfdata.Signs && blockOf(cmp.Or(c.Store, m.store)) == p.block
		}
		if b == nil || root.declares("provider.secrets") || !slices.ContainsFunc(moving, uses) {
			continue
		}
		if lines := m.copySettings(p, b); len(lines) > 0 {
			last, blocks = b, append(blocks, blockText(p.block, lines...))
		}
	}
	if last != nil || len(entries) > 0 {
		m.configureHosts(entries, blocks, last)
		root.needsProvider = true
	}
}

// copySettings gives what our provider takes from a store provider's block.
func (m *migration) copySettings(p storeProvider, b *block) (lines []string) {
	copied := slices.DeleteFunc(slices.Clone(b.Body.Blocks), func(nested *hclsyntax.Block) bool { return !p.copies(b, nested, m.check) })
	b.shareSettings(p.name, func(s *site) bool {
		return renamed(p.shared, s.path[0]) != "" ||
			slices.ContainsFunc(copied, func(nested *hclsyntax.Block) bool { return nested.Range().Overlaps(s.SrcRange) })
	})
	for _, s := range b.sites {
		if name := renamed(p.shared, s.path[0]); name != "" {
			lines = append(lines, name+" "+b.file.textOf(hcl.RangeBetween(s.EqualsRange, s.SrcRange)))
		}
	}
	for _, nested := range copied {
		lines = append(lines, b.file.textOf(nested.Range()))
	}
	return lines
}

// shareSettings moves the copied values of a provider's block to locals, so that an edit reaches both copies of it.
func (b *block) shareSettings(prefix string, isCopied func(*site) bool) {
	var locals []string
	var share func(in *hclsyntax.Block, prefix string)
	share = func(in *hclsyntax.Block, prefix string) {
		for _, s := range b.sites {
			if _, isName := s.Expr.(*hclsyntax.ScopeTraversalExpr); s.parent == in && !isName && !s.shared && isCopied(s) {
				name, value := b.module.newName("local.", prefix+"_"+s.Name), hcl.RangeBetween(s.EqualsRange, s.SrcRange)
				locals = append(locals, name+" "+b.file.textOf(value))
				b.file.replace(value, "= local."+name)
				s.shared = true
			}
		}
		for _, nested := range in.Body.Blocks {
			if nested.Type != "dynamic" { // Its content reads the iterator.
				share(nested, prefix+"_"+nested.Type)
			}
		}
	}
	if share(b.Block, prefix); len(locals) > 0 {
		b.file.addBlock(b.Block, "locals", locals...)
	}
}

// passProvider adds ours to the calls on the way to a module that list their providers, or that have to give an alias.
func (m *module) passProvider(passed map[*module]bool) {
	if passed[m] {
		return
	}
	passed[m] = true
	for _, call := range m.callers {
		call.module.passProvider(passed)
		given := providersGiven(call)
		if len(given)+len(m.aliases) == 0 || cmp.Or(m.cannotRequireProvider(), call.module.cannotRequireProvider()) != nil {
			continue
		}
		var items []string
		for _, name := range distinct(append(m.aliases, "secrets")) {
			if !slices.ContainsFunc(given, func(item hclsyntax.ObjectConsItem) bool { return call.file.source(item.KeyExpr.Range()) == name }) {
				items = append(items, name+" = "+name)
			}
		}
		if argument := call.argument("providers"); argument == nil {
			call.file.add(call.Block, objectArgument("providers", items)...)
		} else {
			call.file.prepend(argument.Expr, items...)
		}
		m.needsProvider, call.module.needsProvider = true, true
	}
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// requireAliases adds those that are missing to the entry that a module has for our provider.
func (m *module) requireAliases(f *file, entry hclsyntax.Expression) {
	missing := distinct(m.aliases)
	for _, item := range namedItems(entry) {
		if itemName(item) == "configuration_aliases" {
			listed, _ := hcl.ExprList(item.ValueExpr)
			f.prepend(item.ValueExpr, slices.DeleteFunc(missing, func(name string) bool {
				return slices.ContainsFunc(listed, func(expr hcl.Expression) bool { return f.source(expr.Range()) == name })
			})...)
			return
		}
	}
	f.prepend(entry, m.aliasesArgument()...)
}

func (m *module) aliasesArgument() []string {
	if len(m.aliases) == 0 {
		return nil
	}
	return []string{"configuration_aliases = [" + strings.Join(distinct(m.aliases), ", ") + "]"}
}

func (m *module) requireProvider() {
	terraform, required := m.requirements()
	var entries []string
	for _, name := range append(distinct(m.hosted), "secrets") {
		switch {
		case required != nil && required.Body.Attributes[name] != nil:
			if name == "secrets" {
				m.requireAliases(terraform.file, required.Body.Attributes[name].Expr)
			}
		case name == "secrets":
			items := append([]string{"source = " + quote(providerSource)}, m.aliasesArgument()...)
			entries = append(entries, "secrets = { "+strings.Join(items, ", ")+" }")
		default: // as the CLI took it to be
			entries = append(entries, name+" = { source = "+quote("hashicorp/"+name)+" }")
		}
	}
	switch {
	case m.readOnly.requiresProvider || m.cannotRequireProvider() != nil:
	case required != nil:
		terraform.file.add(required, entries...)
	case terraform != nil:
		terraform.file.add(terraform.Block, blockText(requiredProviders, entries...))
	default:
		// At the end, so that it does not come between a comment and the block that it is about.
		last := m.blocks[0].file.body.Blocks
		m.blocks[0].file.addBlock(last[len(last)-1], "terraform", blockText(requiredProviders, entries...))
	}
}
