package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A conversion is a block that has a successor, and whether it can become that.
type conversion struct {
	*block
	tfdata.Successor
	instances []instance
	problems  []*remark

	node     *flowNode   // of a source
	signer   *conversion // the key of a certificate or a request
	encoding string
	fields   []string
	// hidden has the attributes of a hosted block that may not be recorded in the clear.
	hidden        map[string]bool
	onlyEphemeral bool // whether it is a hosted data source that is given a secret

	moves   bool
	newName string // of the resource, or of a data source's secrets_metadata, if it needs one
	reader  string // the name of the ephemeral block, if it needs one
	segment string // its part of the path

	residence *residence    // of a generator that has a home
	residents []*conversion // of a home
	dissolves bool          // whether they have all of its secret
}

const byHand = "Move the block by hand, as the migrating guide shows."

// isConverted reports whether migrate changes a block that has this successor, or says how to.
func isConverted(s tfdata.Successor) bool { return s.Migrates() || s.ByHand != "" }

// oldType is as an address starts, such as random_id or data.vault_kv_secret.
func (c *conversion) oldType() string { return strings.TrimSuffix(c.address, "."+c.name()) }

func (c *conversion) isSource() bool {
	return slices.Contains([]tfdata.Role{tfdata.Generates, tfdata.Reads, tfdata.Hosted, tfdata.Input}, c.Role)
}

func (c *conversion) refuse(at place, format string, args ...any) {
	c.problems = append(c.problems, remarkAt(at, format, args...))
}

func (c *conversion) refuseFor(reason *remark) {
	if reason != nil {
		c.problems = append(c.problems, reason)
	}
}

// findConversions lists the blocks that have a successor, each with what keeps it from becoming that,
// apart from where its value goes.
func (m *migration) findConversions() {
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			if b.conversion = m.conversionOf(b); b.conversion != nil {
				m.conversions = append(m.conversions, b.conversion)
			}
		}
	}
	m.checkImports()
	m.checkTakeovers()
	providers := m.config.checkProviders(m.check)
	for _, c := range m.conversions {
		if c.ByHand != "" {
			c.refuse(c.place(), "%s", c.ByHand)
			continue
		}
		c.refuseFor(c.module.readOnly.obstacle(c.address))
		if c.Role == tfdata.Input {
			continue
		}
		c.refuseFor(providers.obstacle(c, m.store))
		if c.checkState(m.state); c.isHosted() {
			m.checkHosted(c)
			continue
		}
		c.checkArguments()
		if !c.isSource() { // A source's references are checked as its value is followed.
			for _, r := range c.module.references[c.address] {
				_, problem := c.checkReference(r)
				c.refuseFor(problem)
			}
		}
		if len(c.problems) == 0 {
			m.checkValidity(c)
		}
		if c.Role == tfdata.Signs && len(c.problems) == 0 {
			c.findKey()
		}
	}
}

// conversionOf is nil for a block that has no successor.
func (m *migration) conversionOf(b *block) *conversion {
	if reached := m.hosts.wanted[b.key()]; reached != nil {
		return m.hostedConversion(b, reached)
	}
	if b.Type == "variable" && b.module == m.config.root && b.argument("ephemeral") == nil &&
		literal(b.argument("sensitive")).RawEquals(cty.True) && len(b.module.references[b.address]) > 0 {
		return &conversion{block: b, Successor: tfdata.Successor{Role: tfdata.Input}}
	}
	if b.Type != "resource" && b.Type != "data" {
		return nil
	}
	c := &conversion{block: b, Successor: tfdata.Successors[b.typ()], instances: m.state.of(b)}
	isSecure := func(i instance) bool { return !tfdata.IsPlainParameter(b.typ(), i.Instance) }
	switch {
	case !isConverted(c.Successor), c.Role == tfdata.Stores && c.data() == nil:
		return nil
	case c.Store == "aws_ssm" && c.Role == tfdata.Reads && !c.any(isSecure),
		c.Store == "aws_ssm" && c.Role == tfdata.Stores && literalString(b.argument("type")) != "SecureString":
		return nil
	}
	return c
}

func (m *migration) checkImports() {
	for _, b := range m.config.root.blocks {
		id, _, local := resolve(m.config.root, b.addressIn("to"))
		if b.Type == "import" && local && id.module.byAddress[id.address] != nil {
			if c := id.module.byAddress[id.address].conversion; c != nil {
				c.refuse(b.place(), "An import block names it. Apply that, remove the import block, and run migrate again.")
			}
		}
	}
}

func (c *conversion) checkArguments() {
	for _, argument := range tfdata.ArgumentsInOrder(c.Body) {
		if renamed(c.Arguments+" count for_each depends_on", argument.Name) == "" && !c.drops(argument) {
			c.refuse(placeOf(argument.NameRange), "It sets %s, which migrate cannot carry over to %s. %s", argument.Name, c.NewType, byHand)
		}
	}
	if c.Location != nil {
		c.checkLocation()
	}
	if c.Role == tfdata.Signs && c.keyArgument() == nil {
		c.refuse(c.place(), "It has no private key.")
	}
	for _, nested := range c.Body.Blocks {
		if name := tfdata.NestedName(nested); name == "lifecycle" {
			c.checkLifecycle(nested)
		} else if renamed(c.Arguments, name) == "" {
			c.refuse(placeOf(nested.TypeRange), "It has a %s block, which migrate cannot carry over to %s. %s", name, c.NewType, byHand)
		}
	}
}

// checkLifecycle refuses what would act on the move itself. ignore_changes would keep the new arguments null.
func (c *conversion) checkLifecycle(lifecycle *hclsyntax.Block) {
	const message = "Its lifecycle has %s, which would not mean the same after the move. " +
		"Take that out, check that the plan is empty, and run migrate again."
	for _, argument := range tfdata.ArgumentsInOrder(lifecycle.Body) {
		if argument.Name != "prevent_destroy" && argument.Name != "create_before_destroy" {
			c.refuse(placeOf(argument.NameRange), message, argument.Name)
		}
	}
	if check := nestedBlock(lifecycle, "postcondition"); check != nil {
		c.refuse(placeOf(check.TypeRange), message, "a postcondition")
	}
}

func (c *conversion) checkState(known *state) {
	if c.any(instance.AwaitsReplacement) {
		c.refuse(c.place(), "An instance is tainted or deposed, so the next apply replaces it. Apply first, and run migrate again.")
	}
	isOutsideKV := func(path string) bool {
		path = strings.TrimLeft(path, "/")
		_, rest, _ := strings.Cut(path, "/")
		return known.isInOtherEngine(path) || strings.HasPrefix(rest, "data/")
	}
	if c.oldType() == "vault_generic_secret" && !c.isHosted() &&
		(isOutsideKV(literalString(c.argument("path"))) || c.any(func(i instance) bool { return isOutsideKV(i.text("path")) })) {
		c.refuse(c.place(), "Its path does not look like one that `vault kv put` takes. If it is, move it to a secrets_value by hand.")
	}
}

// checkReference says whether a reference reads the secret, and why it cannot be rewritten, if it cannot.
func (c *conversion) checkReference(r *reference) (readsSecret bool, problem *remark) {
	at := placeOf(r.head)
	switch {
	case r.site.onlyOrders(), r.readsBack() != nil:
		return false, nil
	case c.Role == tfdata.Input:
		return true, nil
	case r.site.triggersReplacement():
		return false, remarkAt(at, "The move updates it, so %s would be replaced. "+
			"Take it out of replace_triggered_by until the move is applied.", r.site.block.address)
	case r.whole, (c.Role == tfdata.Reads || c.onlyEphemeral) && len(r.attributes) == 0:
		return true, remarkAt(at, "It is used as a whole in %s, so migrate cannot tell what is read from it. "+
			"Name the attribute there.", r.site)
	}
	readsPublic := false
	for _, p := range r.attributes {
		if _, isPart := c.partOfPath(r, p); isPart || renamed(c.Public, p.name) != "" || p.signs != nil || c.isHosted() && !c.hidden[p.name] {
			readsPublic = true
			continue
		}
		if readsSecret = readsSecret || c.isHosted() || c.isSecretAttribute(p.name); c.isHosted() {
			continue
		}
		if _, why := c.reading(p); why != "" && problem == nil {
			problem = remarkAt(at, "Its %s is used in %s. %s", p.name, r.site, why)
		}
	}
	if readsSecret && readsPublic && problem == nil {
		problem = remarkAt(at, "One loop in %s reads both its secret and its other attributes. "+
			"Loop over its keys, and index it there.", r.site)
	}
	return readsSecret, problem
}

// isReadBy reports whether an argument reads the secret straight from the block.
func (c *conversion) isReadBy(s *site) bool {
	return slices.ContainsFunc(s.references, func(r *reference) bool {
		if r.target != c.address {
			return false
		}
		readsSecret, _ := c.checkReference(r)
		return readsSecret
	})
}

// renamed looks a name up in a list of "name" and "old>new". It is empty for one that is not there.
func renamed(list, name string) string {
	for item := range strings.FieldsSeq(list) {
		if before, after, _ := strings.Cut(item, ">"); before == name {
			return cmp.Or(after, name)
		}
	}
	return ""
}

// drops reports whether an argument, as it is written, says nothing that our block needs.
func (c *conversion) drops(argument *hclsyntax.Attribute) bool {
	written := argument.Name + "=" + c.file.source(argument.Expr.Range())
	return argument.Name == "provider" && c.Store == "" || slices.Contains(strings.Fields(c.Arguments), written)
}

// all reports whether state has instances of the block, and the test holds for each.
func (c *conversion) all(test func(instance) bool) bool {
	return len(c.instances) > 0 && !c.any(func(i instance) bool { return !test(i) })
}

func (c *conversion) any(test func(instance) bool) bool {
	return slices.ContainsFunc(c.instances, test)
}
