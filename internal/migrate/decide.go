package migrate

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// decide picks what moves, and marks the nodes that will then carry an ephemeral value.
func (m *migration) decide() {
	m.conversions = slices.DeleteFunc(m.conversions, func(c *conversion) bool { return !c.isSecret() })
	for _, n := range m.nodes {
		if n.isEphemeralAlready() {
			n.spread(func(n *flowNode) bool { return turnOn(&n.ephemeral) })
		}
	}
	sources := slices.DeleteFunc(slices.Clone(m.conversions), func(c *conversion) bool { return !c.isSource() })
	for _, c := range sources {
		if c.ByHand != "" { // How it is used adds nothing to that.
			c.problems = c.problems[:1]
		} else {
			m.chooseForms(c)
			m.checkSinks(c)
		}
		c.moves = len(c.problems) == 0
	}
	m.keepTwinsWhole()
	for _, c := range sources {
		c.node.spread(func(n *flowNode) bool {
			if !c.moves {
				return c.Role != tfdata.Input && turnOn(&n.stays)
			}
			n.ephemeral = true
			return turnOn(&n.carries)
		})
	}
	for _, s := range m.sinks {
		if s.kind == kvData && s.site.value().readsAny(carries) {
			s.site.block.conversion.moves = true
		}
	}
	for _, c := range m.conversions {
		switch {
		case c.Role == tfdata.Signs:
			c.moves = c.signer != nil && c.signer.moves
		case c.Role == tfdata.Stores && len(c.problems) == 0 && !c.isFedBySource():
			c.moves = true
		}
	}
}

func (c *conversion) isFedBySource() bool {
	return c.data().value().readsAny(func(n *flowNode) bool { return n.carries || n.stays })
}

func (n *flowNode) isEphemeralAlready() bool {
	if n.block.Type != "locals" && n.block.argument("ephemeral") != nil && !literal(n.block.argument("ephemeral")).RawEquals(cty.False) {
		return true
	}
	return slices.ContainsFunc(n.values, func(v value) bool { return slices.ContainsFunc(v.references(), namesEphemeral) })
}

func namesEphemeral(r *reference) bool {
	return strings.HasPrefix(r.target, "ephemeral.") || r.target == "terraform.applying"
}

// isSecret is false of a random_string or a random_id that only makes a name unique, as most do.
func (c *conversion) isSecret() bool {
	argument, least := tfdata.KeySize(c.typ())
	if argument == "" || c.isHosted() {
		return !c.readsOnlyIdentifier()
	}
	isPassword := func(s *sink) bool { return audit.MayNameSecret(s.site.Name) }
	isLong := c.size(argument) >= least && !audit.NamesSuffix(c.name())
	return audit.MayNameSecret(c.name()) || isLong || slices.ContainsFunc(c.node.sinks[versioned], isPassword)
}

// readsOnlyIdentifier is true of a data source whose one value goes only to arguments such as zone_id.
func (c *conversion) readsOnlyIdentifier() bool {
	isDecoded := func(r *reference) bool {
		return slices.ContainsFunc(r.attributes, func(p *attributeRead) bool { return p.decodedBy != nil })
	}
	holdsMore := func(attribute string) bool { return c.Secret[attribute] != "value" || c.any(holdsObject(attribute)) }
	return c.Role == tfdata.Reads && c.node.identifies && !c.node.hasOtherUse && !audit.MayNameSecret(c.name()) &&
		!slices.ContainsFunc(slices.Collect(maps.Keys(c.Secret)), holdsMore) && !slices.ContainsFunc(c.module.references[c.address], isDecoded)
}

// size gives the most that the configuration or the state has for a number.
func (c *conversion) size(argument string) (size float64) {
	if written := literal(c.argument(argument)); written.Type() == cty.Number && !written.IsNull() {
		size, _ = written.AsBigFloat().Float64()
	}
	for _, i := range c.instances {
		size = max(size, i.number(argument))
	}
	return size
}

const bcryptLimit = 72

// chooseForms finds the encoding and the fields that give the forms in which the secret is used.
func (m *migration) chooseForms(c *conversion) {
	var inOutputs string
	for _, r := range c.module.references[c.address] {
		for _, p := range r.attributes {
			switch encoding := c.Encodings[p.name]; {
			case fieldTemplates[p.name] != "" && !slices.Contains(c.fields, p.name):
				c.fields = append(c.fields, p.name)
			case encoding == "":
			case m.isRootOutput(r.site):
				inOutputs = encoding
			case c.encoding != "" && c.encoding != encoding:
				c.refuse(placeOf(p.at), "It is used both as %s and as %s, and secrets_password stores one form. "+
					"Use one of them, and run migrate again.", c.encoding, encoding)
			default:
				c.encoding = encoding
			}
		}
	}
	c.encoding = cmp.Or(c.encoding, inOutputs)
	if slices.Contains(c.fields, "bcrypt_hash") && c.size("length") > bcryptLimit {
		c.refuse(c.place(), "Its bcrypt_hash covers only %d characters, and the bcrypt filter refuses a longer password. "+
			"Stop using the hash, or replace the password with a shorter one, and run migrate again.", bcryptLimit)
	}
}

// checkSinks adds the problems of the sinks that a source reaches.
func (m *migration) checkSinks(c *conversion) {
	sinks := &c.node.sinks
	blocking := slices.Clone(sinks[refuses])
	if c.Type == "resource" {
		blocking = append(blocking, sinks[providerUse]...)
	}
	if c.Role != tfdata.Input {
		blocking = append(blocking, sinks[ownSetting]...)
	}
	if !m.dropOutputs {
		blocking = append(blocking, sinks[rootOutput]...)
	}
	for _, s := range blocking {
		c.problems = append(c.problems, s.remark)
	}
	// Only a secrets_metadata makes the read wait. One that is given a secret makes its result of its arguments, and need not.
	if c.Type == "data" && !c.onlyEphemeral && c.waitsForApply() && (!c.hasVersions() || len(sinks[providerUse]) > 0) {
		c.refuse(c.place(), "It waits for a resource, and an ephemeral block would read at plan, before that resource has changed. "+
			"Read the secret from where that resource gets it, or take the dependency out if the secret exists without it.")
	}
	if len(sinks[versioned]) == 0 || c.hasVersions() || m.host { // With --host, keepTwinsWhole sees to it.
		return
	}
	if s := sinks[versioned][0].site; c.Role == tfdata.Input {
		c.refuse(s.place(), "It reaches %s, which needs a version, and a variable has none. "+
			"Switch it by hand, with a version that you raise yourself.", s)
	} else {
		c.refuse(s.place(), "It reaches %s, which needs a version, and state does not show that the secret has versions, "+
			"as it would in KV version 2. Move it by hand, with a version that you raise yourself.", s)
	}
}

func (c *conversion) hasVersions() bool {
	if c.isHosted() || c.Role == tfdata.Input { // A hosted resource's is unknown in a replacement, which some twins cannot plan.
		return false
	}
	if len(c.instances) == 0 {
		return tfdata.HasVersions(c.typ(), tfdata.Instance{})
	}
	return !c.any(func(i instance) bool { return !tfdata.HasVersions(c.typ(), i.Instance) })
}
