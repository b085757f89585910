package migrate

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A resource becomes a secrets_resource. A data source becomes a secrets_data_source: an ephemeral one for its
// secrets, and an ordinary one for the rest.

// hostedConversion takes the arguments that a moving secret reaches.
func (m *migration) hostedConversion(b *block, reached map[string]bool) *conversion {
	c := &conversion{block: b, Successor: tfdata.Successors[b.typ()], instances: m.state.of(b)}
	hidden := maps.Clone(reached)
	maps.Copy(hidden, m.found[blockID{b.module, b.address}])
	for name, attribute := range m.schemas[b.typ()] {
		hidden[name] = hidden[name] || mayHoldSecret(attribute) || c.isSource() && isConverted(c.Successor) && c.isSecretAttribute(name)
	}
	c.Successor, c.hidden = tfdata.Successor{Role: tfdata.Hosted, NewType: "secrets_resource"}, hidden
	if b.Type == "data" {
		c.NewType = "secrets_data_source"
	}
	takesSecret := slices.ContainsFunc(b.sites, func(s *site) bool { return hidden[s.path[0]] })
	var echoes []string
	for _, name := range c.attributesRead() {
		// A data source may make anything of its arguments, and the ordinary one would record them.
		if b.Type == "data" && takesSecret || !c.sets(name) && c.any(func(i instance) bool { return c.echoesSecret(i, name) }) {
			echoes = append(echoes, name)
		}
	}
	for _, name := range echoes {
		hidden[name] = true
	}
	c.onlyEphemeral = b.Type == "data" && takesSecret
	return c
}

func mayHoldSecret(a *tfdata.Attribute) bool {
	return a.Sensitive || a.WriteOnly || slices.ContainsFunc(slices.Collect(maps.Values(a.Nested)), mayHoldSecret)
}

func (b *block) sets(name string) bool { return b.argument(name) != nil || b.hasBlock(name) }

// echoesSecret foresees the check by which secrets_resource refuses to export an attribute.
func (c *conversion) echoesSecret(i instance, name string) bool {
	var secrets host.Secrets
	for other, value := range host.Attributes(fromJSON(i.Attributes.Raw())) {
		if c.hidden[other] {
			secrets.Remember(host.Texts(value))
		} else if c.sets(other) || host.NamesPlace(other) {
			secrets.Disclose(value)
		}
	}
	return secrets.Detector()(fromJSON(i.Attributes.Get(name).Raw()))
}

// attributesRead names, in order, what the configuration reads from the block.
func (c *conversion) attributesRead() []string {
	var names []string
	for _, r := range c.module.references[c.address] {
		for _, p := range r.attributes {
			if !r.site.onlyOrders() && !r.dropped {
				names = append(names, p.name)
			}
		}
	}
	return distinct(names)
}

// checkHosted refuses what would not mean the same in a hosted block.
func (m *migration) checkHosted(c *conversion) {
	c.refuseFor(m.hostObstacle(c))
	c.refuseFor(notAnObject(c.Block))
	lifecycle := nestedBlock(c.Block, "lifecycle")
	switch {
	case c.Type == "data" && (lifecycle != nil || c.module.waits || c.argument("depends_on") != nil):
		c.refuse(c.place(), "It has a lifecycle block or waits for depends_on, which an ephemeral block would not do alike. %s", byHand)
	case lifecycle == nil:
	case nestedBlock(lifecycle, "action_trigger") != nil:
		c.refuse(placeOf(lifecycle.TypeRange), "The move updates it, which could trigger its action. "+
			"Take action_trigger out until the move is applied.")
	case lifecycle.Body.Attributes["enabled"] != nil:
		c.refuse(placeOf(lifecycle.TypeRange), "Its lifecycle has enabled, which migrate cannot carry over. %s", byHand)
	}
	for _, r := range c.module.references[c.address] {
		if r.site.block == c.block && slices.ContainsFunc(r.attributes, func(p *attributeRead) bool { return c.hidden[p.name] }) {
			c.refuse(placeOf(r.head), "It reads its own secret in %s, which is sealed once it is hosted. "+
				"Read the secret's source there, or move that part to another resource.", r.site)
		}
	}
}

// rewriteHostedReference sends a reference to the results, or to the ephemeral block that has the secret ones.
func (c *conversion) rewriteHostedReference(r *reference) {
	head := c.newAddress()
	for _, p := range r.attributes {
		if r.site.onlyOrders() {
			r.edits = append(r.edits, replacing(p.at, ""))
			continue
		}
		if r.edits = append(r.edits, replacing(p.at, ".results"+stepTo(p.name))); c.hidden[p.name] {
			head = c.readerAddress()
		}
	}
	if f := r.site.block.file; f.source(r.head) != "self" {
		r.edits = append(r.edits, replacing(r.head, head))
	}
	r.site.block.file.edits = append(r.site.block.file.edits, r.edits...)
}

func stepTo(name string) string {
	if hclsyntax.ValidIdentifier(name) {
		return "." + name
	}
	return "[" + quote(name) + "]"
}

// rewriteHosted writes the block anew, from its text with the references in it as they will be.
func (m *migration) rewriteHosted(c *conversion) {
	f, ignored := c.file, c.takeIgnoreChanges()
	var first, public, secret, last []string
	for _, member := range f.members(c.Block, isMetaName) {
		switch name := member.name; {
		case name == "provider":
		case name == "count", name == "for_each":
			first = append(first, member.text)
		case name == "lifecycle" && ignored != nil && isOnlyIgnoreChanges(nestedBlock(c.Block, name)):
		case isMetaName(name), name == "":
			last = append(last, "", strings.TrimSpace(member.text))
		case c.hidden[name] && c.Type == "resource":
			secret = append(secret, member.text)
		default:
			public = append(public, member.text)
		}
	}
	if alias := m.hostFor(c).alias; alias != "" {
		first = append(first, "provider = secrets."+alias)
	}
	if len(first) > 0 {
		first = append(first, "")
	}
	first = slices.Concat(first, []string{"type = " + quote(c.Labels[0])},
		objectArgument("arguments", public), objectArgument("arguments_wo", secret), listArgument("ignore_changes", ignored))
	read := c.attributesRead()
	exported := slices.DeleteFunc(slices.Clone(read), func(name string) bool { return c.hidden[name] })
	sealed := slices.DeleteFunc(read, func(name string) bool { return !c.hidden[name] })
	text := func(keyword, name string, exports ...[]string) string {
		return blockText(fmt.Sprintf("%s %q %q", keyword, c.NewType, name), slices.Concat(first, slices.Concat(exports...), last)...)
	}

	var blocks []string
	if c.Type == "resource" {
		blocks = append(blocks, text("resource", c.newName, listArgument("export", exported), listArgument("export_sealed", sealed)),
			blockText("moved", "from = "+c.address, "to = "+c.newAddress()))
	} else if c.newName != "" {
		blocks = append(blocks, text("data", c.newName, []string{"export = " + quoteAll(exported)}))
	}
	if c.reader != "" && c.Type == "data" {
		blocks = append(blocks, text("ephemeral", c.reader))
	} else if c.reader != "" {
		blocks = append(blocks, blockText(fmt.Sprintf(`ephemeral "secrets_unseal" %q`, c.reader), c.readerArguments()...))
	}
	f.replace(c.Range(), string(hclwrite.Format([]byte(strings.Join(blocks, "\n\n")))))
}

func (m *migration) chooseHostedNames(c *conversion, wanted []string) {
	if !c.onlyEphemeral {
		c.newName = c.module.newName(c.hostedType()+".", wanted...)
	}
	if c.onlyEphemeral || m.isSecretRead(c) {
		c.reader = c.module.newName(c.readerType()+".", wanted...)
	}
}

// takeIgnoreChanges removes that argument from lifecycle, and gives its paths.
func (c *conversion) takeIgnoreChanges() []string {
	lifecycle := nestedBlock(c.Block, "lifecycle")
	if lifecycle == nil || lifecycle.Body.Attributes["ignore_changes"] == nil {
		return nil
	}
	argument, paths := lifecycle.Body.Attributes["ignore_changes"], []string{}
	c.file.remove(argument.SrcRange)
	list, diags := hcl.ExprList(argument.Expr)
	if diags.HasErrors() {
		return []string{"all"}
	}
	for _, expr := range list {
		if quoted, ok := expr.(*hclsyntax.TemplateExpr); ok { // as Terraform 0.11 had them
			paths = append(paths, stringIn(literalValue(quoted)))
		} else {
			paths = append(paths, c.file.source(expr.Range()))
		}
	}
	return paths
}

func isOnlyIgnoreChanges(lifecycle *hclsyntax.Block) bool {
	return len(lifecycle.Body.Attributes)+len(lifecycle.Body.Blocks) == 1
}

func objectArgument(name string, members []string) []string {
	if len(members) == 0 {
		return nil
	}
	return []string{name + " = " + objectText(members)}
}

func listArgument(name string, texts []string) []string {
	if len(texts) == 0 {
		return nil
	}
	return []string{name + " = " + quoteAll(texts)}
}

func quoteAll(texts []string) string {
	var quoted []string
	for _, text := range texts {
		quoted = append(quoted, quote(text))
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// hostedType is as the address of the hosting block starts.
func (c *conversion) hostedType() string {
	if c.Type == "data" {
		return "data." + c.NewType
	}
	return c.NewType
}
