package migrate

import (
	"fmt"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// rewrite makes the edits for all that moves. References come first, since other edits copy their text.
func (m *migration) rewrite() {
	moving := slices.DeleteFunc(slices.Clone(m.conversions), func(c *conversion) bool { return !c.moves || c.Role == tfdata.Input })
	m.findHomes()
	for _, c := range moving {
		m.chooseNames(c)
	}
	for _, c := range moving {
		for _, r := range c.module.references[c.address] {
			switch r.dropped = r.readsAny(carries) && m.isRootOutput(r.site); {
			case r.dropped, r.given != nil:
			case c.isHosted():
				c.rewriteHostedReference(r)
			default:
				c.rewriteReference(r)
			}
		}
	}
	m.rewriteReadBacks()
	for _, c := range moving {
		if c.module.needsProvider = true; c.isHosted() {
			m.rewriteHosted(c)
		} else if c.dissolves {
			m.dissolve(c)
		} else {
			m.rewriteBlock(c)
		}
	}
	for _, n := range m.nodes {
		if n.carries {
			m.makeEphemeral(n)
		}
	}
	for _, s := range m.sinks {
		if s.site.value().readsAny(carries) {
			m.rewriteSink(s)
		}
	}
	m.awaitTakeovers()
	m.declareProvider(moving)
}

func (m *migration) chooseNames(c *conversion) {
	// Blocks of two types often share a name, and may become one type.
	wanted := []string{c.name(), c.name() + "_" + c.Labels[0]}
	switch {
	case c.isHosted():
		m.chooseHostedNames(c, wanted)
		return
	case c.Role != tfdata.Reads:
		c.newName = c.module.newName(c.NewType+".", wanted...)
	case len(c.node.sinks[versioned]) > 0, c.waitsForApply():
		c.newName = c.module.newName("data.secrets_metadata.", wanted...)
	}
	if c.Role == tfdata.Reads || m.isSecretRead(c) {
		c.reader = c.module.newName(c.readerType()+".", wanted...)
	}
}

func (m *migration) isSecretRead(c *conversion) bool {
	isRead := func(r *reference) bool { return r.readsAny(carries) && !m.isRootOutput(r.site) }
	return slices.ContainsFunc(c.module.references[c.address], isRead)
}

// waitsForApply reports whether the CLI reads a data source only after the resources that it depends on have changed.
// Terraform opens an ephemeral block at plan all the same, when the secret may not exist yet, unless its ref is unknown.
func (c *conversion) waitsForApply() bool {
	readsResource := func(r *reference) bool {
		b := c.module.byAddress[r.target]
		return b != nil && b.Type == "resource"
	}
	return c.module.waits || c.argument("depends_on") != nil ||
		slices.ContainsFunc(c.sites, func(s *site) bool { return slices.ContainsFunc(s.references, readsResource) })
}

// readerType is as the address starts of the ephemeral block that gives the secret.
func (c *conversion) readerType() string {
	switch {
	case !c.isHosted():
		return "ephemeral.secrets_value"
	case c.Type == "data":
		return "ephemeral.secrets_data_source"
	}
	return "ephemeral.secrets_unseal"
}

func (c *conversion) readerAddress() string { return c.readerType() + "." + c.reader }

// newAddress names what the block itself becomes.
func (c *conversion) newAddress() string {
	switch {
	case c.onlyEphemeral:
	case c.dissolves:
		return c.residents[len(c.residents)-1].newAddress()
	case c.isHosted():
		return c.hostedType() + "." + c.newName
	case c.Role != tfdata.Reads:
		return c.NewType + "." + c.newName
	case c.newName != "":
		return "data.secrets_metadata." + c.newName
	}
	return c.readerAddress()
}

func (c *conversion) rewriteReference(r *reference) {
	head := c.newAddress()
	for _, p := range r.attributes {
		part, isPart := c.partOfPath(r, p)
		switch name := renamed(c.Public, p.name); {
		case isPart:
			head, r.edits = `split("/", `+head, append(r.edits, part)
		case p.signs != nil:
			r.edits = append(r.edits, replacing(p.at, ".ref"))
		case name != "" && name != p.name:
			r.edits = append(r.edits, replacing(p.at, "."+name))
		case name == "":
			reading, _ := c.reading(p)
			head = reading.before + c.readerAddress()
			r.edits = append(r.edits, replacing(p.at, reading.after))
			if reading.decoded {
				r.edits = append(r.edits, unwrapped(p.decodedBy)...)
			}
		}
	}
	r.edits = append(r.edits, replacing(r.head, head))
	f := r.site.block.file
	f.edits = append(f.edits, r.edits...)
}

func (m *migration) rewriteBlock(c *conversion) {
	f := c.file
	header := strings.Split(c.newAddress(), ".")
	if c.Role == tfdata.Reads {
		f.replace(c.TypeRange, header[0])
		header = header[1:]
	}
	f.replace(c.LabelRanges[0], quote(header[0]))
	f.replace(c.LabelRanges[1], quote(header[1]))
	if len(c.residents) == 0 {
		c.rewriteArguments()
	}

	if c.Role != tfdata.Reads {
		f.addBlock(c.Block, "moved", "from = "+c.address, "to = "+c.newAddress())
	}
	if c.reader != "" && c.newName != "" {
		f.addBlock(c.Block, fmt.Sprintf(`ephemeral "secrets_value" %q`, c.reader), c.readerArguments()...)
	}
	switch c.Role {
	case tfdata.Generates:
		f.add(c.Block, m.generatorArguments(c)...)
	case tfdata.Reads:
		f.add(c.Block, storeArgument(c.Store)...)
	case tfdata.Stores:
		f.add(c.Block, c.rewriteTakeover()...)
	}
}

func (c *conversion) rewriteArguments() {
	for _, argument := range tfdata.ArgumentsInOrder(c.Body) {
		switch name := renamed(c.Arguments, argument.Name); {
		case c.drops(argument), argument.Name == "number" && c.argument("numeric") != nil:
			c.file.remove(argument.SrcRange)
		case name != "" && name != argument.Name:
			c.file.rename(c.Block, argument, name)
		}
	}
	if c.Location != nil {
		c.rewriteLocation()
	}
}

func storeArgument(store string) []string {
	if store == "vault" {
		return nil
	}
	return []string{"store = " + quote(store)}
}

func (m *migration) generatorArguments(c *conversion) []string {
	lines := m.placeArguments(c)
	if c.encoding != "" {
		lines = append(lines, "encoding = "+quote(c.encoding))
	}
	// Our other defaults give passwords that hashicorp/random could have given, but our symbols do not.
	if renamed(c.Arguments, "special") != "" && !literal(c.argument("special")).RawEquals(cty.False) {
		switch symbols := c.argument("override_special"); {
		case symbols == nil:
			lines = append(lines, "override_special = "+quote(randomSymbols))
		case literalString(symbols) == "" && !c.all(func(i instance) bool { return i.text("override_special") != "" }):
			c.file.wrap(symbols.Expr, "coalesce(", ", "+quote(randomSymbols)+")")
		}
	}
	for _, name := range c.fields { // No source has two.
		if m.store != "vault" {
			lines = append(lines, "key = "+quote(strings.TrimPrefix(c.NewType, "secrets_")))
		}
		lines = append(lines, fmt.Sprintf("fields = { %s = %s }", name, quote(fieldTemplates[name])))
	}
	return lines
}

// readerArguments gives the ephemeral block one instance for each that the converted block has.
func (c *conversion) readerArguments() []string {
	var lines []string
	instance := c.newAddress()
	switch c.repetition() {
	case "count":
		lines, instance = []string{"count = length(" + instance + ")"}, instance+"[count.index]"
	case "for_each":
		lines, instance = []string{"for_each = " + instance}, "each.value"
	}
	if c.isHosted() {
		return append(lines, "sealed = "+instance+".sealed_results")
	}
	if len(c.node.sinks[providerUse]) > 0 { // A ref is unknown while a change is planned, and a provider cannot wait.
		return append(append(lines, storeArgument(c.Store)...), "path = "+instance+".path")
	}
	return append(lines, "ref = "+instance+".ref")
}

// makeEphemeral lets a variable or a child module's output take the value. A local needs no telling.
func (m *migration) makeEphemeral(n *flowNode) {
	b := n.block
	if b.Type != "variable" && b.Type != "output" || n.module == m.config.root && n.source == nil {
		return
	}
	if m.config.tofu && b.Type == "output" && literal(b.argument("sensitive")).RawEquals(cty.True) {
		markSensitive(n.values[0])
	}
	if flag := b.argument("ephemeral"); flag == nil {
		b.file.add(b.Block, "ephemeral = true")
	} else if !literal(flag).RawEquals(cty.True) {
		b.file.replace(flag.Expr.Range(), "true")
	}
}

// markSensitive is for an output. If one is ephemeral, OpenTofu 1.11 heeds its sensitive = true at apply and not at plan.
// A consumer then has a change in every plan, unless the value is sensitive itself, as a source's own is.
func markSensitive(v value) {
	if r := v.soleReference(); (r == nil || r.from[0].source == nil) && callOf(v.expr, "sensitive") == nil {
		v.site.block.file.wrap(v.expr, "sensitive(", ")")
	}
}

func (m *migration) rewriteSink(end *sink) {
	s := end.site
	f := s.block.file
	switch {
	case end.kind == rootOutput:
		f.removeBlock(s.block.Block)
		m.note(s.block.place(), "%s is removed. What reads it must read the store instead.", s.block.address)
	case end.kind == versioned:
		m.rewriteConsumer(end)
		for _, output := range end.readBack {
			m.rewriteSink(output)
		}
	case end.kind == accepts && end.twin.Version != "":
		m.note(s.place(), "%s of %s is left as it is, so a rotation reaches the resource only if you change it, as before.",
			end.twin.Version, s.block.address)
	case end.kind == accepts && s.block.Type == "module":
		m.note(s.place(), "%s gets the secret in an ephemeral input, so a rotation reaches it only as that module provides, as before. "+
			"If it takes a version, give it the secret's wo_version.", s.block.address)
	case end.kind == accepts && s.path[0] == "provisioner":
		m.note(s.place(), "Terraform hides the output of a provisioner that is given an ephemeral value, as this one is.")
	}
}

func (m *migration) rewriteConsumer(end *sink) {
	s := end.site
	f, v := s.block.file, m.versionOf(s.value())
	if earlier := s.parent.Body.Attributes[end.twin.Version]; earlier != nil {
		f.wrap(earlier.Expr, "((", fmt.Sprintf(") + %s) %% %d", v.term(), versionModulus))
	} else {
		f.rename(s.parent, s.Attribute, end.twin.Name)
		f.addAfter(s.parent, s.Attribute, end.twin.Version+" = "+v.text)
	}
	m.note(place{}, "The apply sends each write-only argument its secret once more. If someone has changed such a password by hand, "+
		"that change is undone.")
	if proof := tfdata.ProofOf(s.block.Labels[0], end.twin); m.isAfter(proof.Provider, proof.Newest) {
		m.note(place{}, "%s of %s is proven up to version %s of its provider, and yours is newer. Check the login after the apply.",
			end.twin.Name, s.block.Labels[0], proof.Newest)
	}
}

// randomSymbols is hashicorp/random's default for override_special.
const randomSymbols = "!@#$%&*()-_=+[]{}<>:?"
