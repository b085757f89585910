package migrate

import (
	"cmp"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

// The CLI reads a data source only in the apply if a resource that it waits for has a change, and the move is one.
// The plan then replaces whatever takes the unknown result in an argument that cannot change. No schema says
// which arguments those are, so a resource that such a data source waits for is left alone.

// makesPolicy is true of the data sources whose result goes to arguments that are updated in place.
func makesPolicy(t tfdata.Type) bool {
	return t.Name == "aws_iam_policy_document" || t.Name == "google_iam_policy"
}

// findAwaited fills in m.awaited, and refuses the conversions of those resources.
func (m *migration) findAwaited() {
	const message = "The move would make a change that %s waits for, through %s. The plan would not know its results, " +
		"and might replace the resources that take them. %s, and run migrate again."
	m.awaited = map[blockID]*remark{}
	readers, seen := m.readersAtRisk(), map[blockID]bool{}
	for s := range m.sites {
		b, reader, advice := s.block, s.block.address, "Take that depends_on out until the move is applied"
		switch {
		case !readers[b], b.Type == "module" && !s.onlyOrders():
			continue
		case b.Type == "module":
			reader = "a data source in " + reader
		case s.onlyOrders():
		case m.host && slices.ContainsFunc(b.sites, func(s *site) bool { return s.value().readsAny(isReached) }):
			continue // It is to be hosted, and its results will go to write-only arguments.
		default:
			advice = "Pass the value through a local, which a data source does not wait for"
		}
		for _, r := range s.references {
			id, why := blockID{b.module, r.target}, remarkAt(s.place(), message, reader, r.target, advice)
			m.awaited[id] = cmp.Or(m.awaited[id], why)
			if call := b.module.byAddress[r.target]; call != nil && call.Type == "module" && s.onlyOrders() {
				m.awaitAllBehind(id, why, seen)
			}
		}
	}
	for _, c := range m.conversions {
		if c.Type == "resource" { // A certificate moves if its key does.
			cmp.Or(c.signer, c).refuseFor(m.awaited[blockID{c.module, c.address}])
		}
	}
}

// awaitAllBehind is for a wait for a module, which takes in all that is in it and all that it needs.
func (m *migration) awaitAllBehind(id blockID, why *remark, seen map[blockID]bool) {
	if seen[id] {
		return
	}
	seen[id], m.awaited[id] = true, cmp.Or(m.awaited[id], why)
	var sites []*site
	if b := id.module.byAddress[id.address]; b != nil {
		sites = b.sites
		if b.Type == "module" && id.module.children[b.name()] != nil {
			for _, inner := range id.module.children[b.name()].blocks {
				m.awaitAllBehind(blockID{inner.module, inner.address}, why, seen)
			}
		}
	} else if local := id.module.nodes[id.address]; local != nil {
		sites = []*site{local.values[0].site}
	}
	for _, s := range sites {
		for _, r := range s.references {
			m.awaitAllBehind(blockID{id.module, r.target}, why, seen)
		}
	}
}

// readersAtRisk gives the data sources in state whose results may reach a resource, and the calls on the way to them.
func (m *migration) readersAtRisk() map[*block]bool {
	readers, feeding := map[*block]bool{}, map[blockID]bool{}
	for _, module := range m.config.modules {
		for _, b := range module.blocks {
			id := blockID{module, b.address}
			isRead := b.Type == "data" && b.conversion == nil && !makesPolicy(b.typ()) && len(m.state.of(b)) > 0
			if m.state.remoteReaders[id] || isRead && m.mayFeedResource(id, feeding) {
				b.markWithCallers(readers)
			}
		}
	}
	return readers
}

func (b *block) markWithCallers(marked map[*block]bool) {
	if !marked[b] {
		marked[b] = true
		for _, call := range b.module.callers {
			call.markWithCallers(marked)
		}
	}
}

// mayFeedResource takes a value that leaves its module to reach one. known has the answers so far.
func (m *migration) mayFeedResource(id blockID, known map[blockID]bool) bool {
	if _, seen := known[id]; !seen {
		known[id] = false // for a cycle
		known[id] = slices.ContainsFunc(id.module.references[id.address], func(r *reference) bool {
			switch b := r.site.block; {
			case r.site.onlyOrders():
				return false
			case b.Type == "locals":
				return m.mayFeedResource(blockID{id.module, "local." + r.site.Name}, known)
			case b.Type == "data":
				return !makesPolicy(b.typ()) && m.mayFeedResource(blockID{id.module, b.address}, known)
			default:
				return b.Type == "resource" || b.Type == "module" || b.Type == "output" && id.module != m.config.root
			}
		})
	}
	return known[id]
}

// noteDeferredReads tells of the other data sources that the CLI will read only in the apply.
func (m *migration) noteDeferredReads() {
	updated := map[*block]bool{} // the resources that the apply updates, and the calls on the way to them
	for _, s := range m.sinks {
		if s.kind == versioned && s.site.value().readsAny(carries) {
			s.site.block.markWithCallers(updated)
		}
	}
	for _, c := range m.conversions {
		if c.moves && c.Type == "resource" {
			c.markWithCallers(updated)
		}
	}
	isRead := func(b *block) bool {
		c := b.conversion
		return b.Type == "data" && (c == nil || !c.moves || len(c.node.sinks[providerUse]) > 0 || c.isHosted() && !c.onlyEphemeral)
	}
	for s := range m.sites {
		reader := s.block.address
		if s.block.Type == "module" && s.onlyOrders() && s.block.mayHold(isRead) {
			reader = "A data source in " + reader
		} else if !isRead(s.block) {
			continue
		}
		for _, r := range s.references {
			if b := s.block.module.byAddress[r.target]; updated[b] && (b.Type == "resource" || s.onlyOrders()) {
				m.note(s.block.place(), "%s depends on %s, which the apply updates, so the plan will not know its results. "+
					"If the plan fails or replaces something for that reason, first apply that alone, with -target.", reader, b.address)
			}
		}
	}
}

// mayHold reports whether a call leads to a block that passes the test, or to a module that is not local.
func (b *block) mayHold(test func(*block) bool) (found bool) {
	child, seen := b.module.children[b.name()], map[*module]bool{}
	if child == nil {
		return true
	}
	child.spread(func(in *module) bool {
		found = found || slices.ContainsFunc(in.blocks, func(b *block) bool {
			return test(b) || b.Type == "module" && in.children[b.name()] == nil
		})
		isNews := !seen[in]
		seen[in] = true
		return isNews && !found
	})
	return found
}
