package migrate

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	goversion "github.com/hashicorp/go-version"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// consumerSink judges an argument of a resource.
func (m *migration) consumerSink(s *site) *sink {
	b, c := s.block, s.block.conversion
	if why := cmp.Or(b.module.readOnly.obstacle(b.address), m.awaited[blockID{b.module, b.address}]); why != nil {
		return &sink{site: s, remark: why}
	}
	schema := m.schemas[b.typ()]
	if argument := schema.Attribute(s.path...); argument != nil && argument.WriteOnly {
		return m.writeOnlySink(s)
	}
	twin, hasTwin := schema.Twin(s.path...)
	proof := tfdata.ProofOf(b.Labels[0], twin)
	switch isStored := c != nil && c.Role == tfdata.Stores && s == c.data(); {
	case isStored && len(c.problems) == 0:
		return &sink{kind: kvData, site: s}
	case isStored && !proof.Proven():
		return &sink{site: s, remark: c.problems[0].after("It reaches %s, which cannot become a secrets_value.", b.address)}
	case c != nil && c.Role == tfdata.Signs && s.Attribute == c.keyArgument() && len(c.problems) > 0:
		return &sink{site: s, remark: c.problems[0].after("It is the key of %s, which cannot move.", b.address)}
	case !hasTwin:
		return sinkAt(s, refuses, "which has no write-only twin in this version of its provider. "+noTwinAdvice)
	case !proof.Proven():
		return sinkAt(s, refuses, "whose twin "+twin.Name+" is not proven. Some twins lose the secret in the switch, "+
			"a rotation or another edit. The migrating guide says what is known, and how to switch by hand.")
	case m.isBefore(proof.Provider, proof.Oldest):
		return sinkAt(s, refuses, "whose twin "+twin.Name+" is proven only from version "+proof.Oldest+" of its provider. "+
			"Upgrade the provider, and run migrate again.")
	case s.parent.Body.Attributes[twin.Name] != nil || s.parent.Body.Attributes[twin.Version] != nil:
		return sinkAt(s, refuses, "and "+twin.Name+" or its version is set too. Keep only one of the two ways, and run migrate again.")
	case ignoresChanges(b, s.path[0]):
		return sinkAt(s, refuses, "which is under ignore_changes, so the live value may be another, and the twin would overwrite it. "+
			"Take it out of ignore_changes, check the plan, and run migrate again.")
	case m.isUnsetSomewhere(s) && !s.value().showsWhenNull(map[*flowNode]bool{}):
		return sinkAt(s, refuses, "which is empty in some instance, where the twin's version has to be null too. "+
			"Write it as a conditional with null in one branch and the secret's own attribute in the other, and run migrate again.")
	}
	readBack, why := m.readersOf(s, proof)
	if why != nil {
		return &sink{site: s, remark: why}
	}
	return &sink{kind: versioned, site: s, twin: twin, readBack: readBack}
}

// isBefore reports whether the provider is known to be older than a release.
func (m *migration) isBefore(provider, release string) bool {
	return m.providers[provider] != nil && m.providers[provider].LessThan(goversion.Must(goversion.NewVersion(release)))
}

// isAfter reports whether the provider is known to be newer than a release.
func (m *migration) isAfter(provider, release string) bool {
	return m.providers[provider] != nil && m.providers[provider].GreaterThan(goversion.Must(goversion.NewVersion(release)))
}

// writeOnlySink judges an argument that is write-only already, such as one that an earlier run switched. A new version
// sends the value again, so only that of a proven twin is changed.
func (m *migration) writeOnlySink(s *site) *sink {
	for _, name := range []string{s.Name + "_version", s.Name + "_revision"} {
		version := s.parent.Body.Attributes[name]
		if version == nil {
			continue
		}
		twin := tfdata.Twin{Name: s.Name, Version: name}
		proof := tfdata.ProofOf(s.block.Labels[0], twin)
		if !proof.Proven() || proof.Changes != nil || m.isBefore(proof.Provider, proof.Oldest) {
			return &sink{kind: accepts, site: s, twin: twin}
		}
		values := m.recorded(s.block, append(slices.Clone(s.path[:len(s.path)-1]), name))
		if literal(version).Type() != cty.Number && (len(values) == 0 || slices.ContainsFunc(values, isNoNumber)) {
			return sinkAt(s, refuses, "and state does not show that "+name+" is a number that another can be added to. "+
				"Make it one, apply, and run migrate again.")
		}
		return &sink{kind: versioned, site: s, twin: twin}
	}
	return &sink{kind: accepts, site: s}
}

func isNoNumber(v tfdata.Value) bool {
	_, err := strconv.ParseUint(v.Text(), 10, 63)
	return err != nil && !v.IsNumber()
}

// recorded gives the values that state has for an argument.
func (m *migration) recorded(b *block, path []string) []tfdata.Value {
	var values []tfdata.Value
	for _, i := range m.state.of(b) {
		values = append(values, valuesAt(i.Attributes, path)...)
	}
	return values
}

func (m *migration) isUnsetSomewhere(s *site) bool {
	// Of several nested blocks, state does not tell which is this one.
	return len(s.path) == 1 && slices.ContainsFunc(m.recorded(s.block, s.path), isUnset)
}

func isUnset(v tfdata.Value) bool { return v.IsNull() || v.Raw() == `""` }

func ignoresChanges(b *block, argument string) bool {
	lifecycle := nestedBlock(b.Block, "lifecycle")
	if lifecycle == nil || lifecycle.Body.Attributes["ignore_changes"] == nil {
		return false
	}
	// The names may be in quotes, as Terraform 0.11 had them.
	words := strings.FieldsFunc(b.file.source(lifecycle.Body.Attributes["ignore_changes"].Expr.Range()), func(r rune) bool {
		return strings.ContainsRune("[],.\" \t\r\n", r)
	})
	return slices.Contains(words, "all") || slices.Contains(words, argument)
}

// readersOf finds the references to a consumer that would notice the switch. A root output can be dropped, and any other is in the way.
func (m *migration) readersOf(s *site, proof tfdata.Proof) (outputs []*sink, obstacle *remark) {
	for _, r := range s.block.module.references[s.block.address] {
		readsIt := slices.ContainsFunc(r.attributes, func(p *attributeRead) bool { return p.name == s.path[0] })
		changed := slices.IndexFunc(r.attributes, func(p *attributeRead) bool { return slices.Contains(proof.Changes, p.name) })
		switch {
		case r.site.onlyOrders(), r.given != nil:
		case r.site.triggersReplacement() && (r.whole || len(r.attributes) == 0):
			return nil, remarkAt(placeOf(r.head), "It reaches %s, whose update would replace %s. "+
				"Take it out of replace_triggered_by until the move is applied.", s, r.site.block.address)
		case changed >= 0:
			return nil, remarkAt(placeOf(r.head), "It reaches %s, where the switch would change the %s that %s reads. "+
				"Read an attribute that has no version in it, and run migrate again.", s, r.attributes[changed].name, r.site)
		case readsIt && m.isRootOutput(r.site):
			outputs = append(outputs, m.sinkOf(r.site))
		case r.whole || readsIt:
			return nil, remarkAt(placeOf(r.head), "It reaches %s, which would be null afterwards, and which %s may read. "+
				"Read the source there, or name the other attributes that are needed.", s, r.site)
		}
	}
	return outputs, nil
}
