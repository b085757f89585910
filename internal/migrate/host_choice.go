package migrate

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// A hosted block takes any secret, and is a source itself: what is read back from it is ephemeral, and may need
// other blocks hosted. So with --host the configuration is analyzed in rounds, until one asks for nothing more.

// hostChoices is what one round tells the next.
type hostChoices struct {
	// wanted has the blocks to host, each with those of its arguments that a moving secret reaches.
	wanted map[blockKey]map[string]bool
	// refused has the blocks that turned out not to be fit for hosting.
	refused map[blockKey][]*remark
}

// A blockKey names a block in every round.
type blockKey struct{ dir, address string }

func (b *block) key() blockKey { return blockKey{b.module.dir, b.address} }

func (b *block) isHosted() bool { return b.conversion != nil && b.conversion.Role == tfdata.Hosted }

// isMeta is true of an argument that the CLI reads, and the block's provider does not.
func (s *site) isMeta() bool { return isMetaName(s.path[0]) }

func isMetaName(name string) bool {
	return slices.Contains([]string{"count", "for_each", "depends_on", "provider", "lifecycle", "provisioner", "connection"}, name)
}

// typePrefix is the name of the provider that a resource or a data source has by default.
func (b *block) typePrefix() string {
	prefix, _, _ := strings.Cut(b.Labels[0], "_")
	return prefix
}

// mayHost reports whether hosting a block is worth a round. Its own successor comes first. hashicorp/aws plans an update
// of a secret's version whose new value is unknown, and then wants a replacement, so a rotation would fail half way.
func (m *migration) mayHost(b *block) bool {
	return m.host && (b.Type == "resource" || b.Type == "data") && m.schemas[b.typ()] != nil &&
		b.typePrefix() != "terraform" && b.typePrefix() != "secrets" && !strings.HasPrefix(b.address, secretVersionPrefix) &&
		m.hosts.refused[b.key()] == nil && (b.conversion == nil || len(b.conversion.problems) > 0)
}

// orHosted gives a sink that refuses a secret the chance of being hosted.
func (m *migration) orHosted(end *sink) *sink {
	if end == nil || end.kind != refuses || end.site.isMeta() {
		return end
	}
	b := end.site.block
	if problems := m.hosts.refused[b.key()]; problems != nil {
		end.remark = problems[0].after("It reaches %s, which cannot be hosted.", b.address)
	} else if m.mayHost(b) {
		end.kind = needsHost
	}
	return end
}

// reviseHosts reports whether another round is needed.
func (m *migration) reviseHosts() (again bool) {
	for _, c := range m.conversions {
		if c.Role == tfdata.Hosted && !c.moves {
			m.hosts.refused[c.key()], again = c.problems, true
		}
	}
	if again { // A secret that reaches such a block stays, and nothing need be hosted for its sake.
		clear(m.hosts.wanted)
		return true
	}
	want := func(b *block) map[string]bool {
		if m.hosts.wanted[b.key()] == nil {
			m.hosts.wanted[b.key()], again = map[string]bool{}, true
		}
		return m.hosts.wanted[b.key()]
	}
	for _, end := range m.sinks {
		s := end.site
		if (end.kind == needsHost || s.block.isHosted() && !s.isMeta()) && s.value().readsAny(carries) && !want(s.block)[s.path[0]] {
			want(s.block)[s.path[0]], again = true, true
		}
	}
	for _, c := range m.conversions {
		if c.isSource() && !c.moves && m.mayHost(c.block) {
			want(c.block)
		}
	}
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			if m.mayHost(b) && mayNeedHost(tfdata.Successors[b.typ()]) && m.hasOwnSecret(b) {
				want(b)
			}
		}
	}
	return again
}

// mayNeedHost is true of a type with no successor, and of one that only some of its blocks can have.
func mayNeedHost(next tfdata.Successor) bool {
	return !isConverted(next) || next.Role == tfdata.Stores && next.Store != "vault"
}

// hasOwnSecret reports whether a block records a secret that no source gives it, such as one that its API generates.
func (m *migration) hasOwnSecret(b *block) bool {
	for name := range m.found[blockID{b.module, b.address}] {
		if !slices.ContainsFunc(b.sites, func(s *site) bool { return s.path[0] == name && s.value().readsAny(isReached) }) {
			return true
		}
	}
	isSensitiveResult := func(a *tfdata.Attribute) bool { return a.Sensitive && a.IsResult() }
	return len(m.state.of(b)) == 0 && slices.ContainsFunc(slices.Collect(maps.Values(m.schemas[b.typ()])), isSensitiveResult)
}

// secretsMoved counts the blocks that move, and that a secret comes from.
func (m *migration) secretsMoved() (count int) {
	for _, c := range m.conversions {
		if c.moves && c.isSource() && (c.Role != tfdata.Hosted || m.hasOwnSecret(c.block)) {
			count++
		}
	}
	return count
}
