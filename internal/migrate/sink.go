package migrate

import (
	"cmp"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

type sinkKind int

const (
	refuses     sinkKind = iota // it cannot take an ephemeral value
	accepts                     // it takes one as it is, and needs no version
	versioned                   // a write-only argument that is sent when its version changes
	kvData                      // the data of a resource that becomes a secrets_value
	providerUse                 // a provider's setting, which is needed before any apply
	ownSetting                  // a setting of our provider, which can take a variable but nothing that it gives itself
	rootOutput
	needsHost // it takes an ephemeral value once its block is hosted
	sinkKinds
)

// A sink is where a value is used.
type sink struct {
	kind sinkKind
	site *site
	// remark tells the user why the sink keeps a source from moving, if it turns out to.
	remark *remark
	twin   tfdata.Twin
	// readBack has the root outputs that read the secret back from the consumer.
	readBack []*sink
}

const (
	noTwinAdvice = "Give it the secret's path instead, if it can read the secret itself."
	twoApplies   = "A provider has to log in at plan, before the value is in the store, so this takes two applies. " +
		`First copy the value to a resource "secrets_value" with data_wo and on_mismatch = "update", and apply. ` +
		`Then give the provider an ephemeral "secrets_value" that reads the copy by path and key, run migrate again, and apply.`
)

func sinkAt(s *site, kind sinkKind, why string) *sink {
	return &sink{kind: kind, site: s, remark: remarkAt(s.place(), "It reaches %s, %s", s, why)}
}

// takesIdentifier is true of an argument whose name says that it points to something, such as zone_id.
func (s *sink) takesIdentifier() bool {
	// An AppRole's secret_id is a secret, whatever its last word.
	if s.site == nil || audit.MayNameSecret(strings.TrimSuffix(s.site.Name, "_id")) && !strings.HasSuffix(s.site.Name, "key_id") {
		return false
	}
	last := s.site.Name[strings.LastIndexByte(s.site.Name, '_')+1:]
	return slices.Contains([]string{"id", "ids", "arn", "arns", "ami", "name", "region", "zone", "subnets", "bucket"}, last)
}

// findSinks judges each argument that a source reaches, and each node that cannot become ephemeral.
func (m *migration) findSinks() {
	for s := range m.sites {
		if !s.value().readsAny(isReached) {
			continue
		}
		end := m.orHosted(m.sinkOf(s))
		if end != nil {
			m.sinks = append(m.sinks, end)
		}
		for _, r := range s.references {
			end := cmp.Or(m.refusedUse(r), end)
			for _, from := range r.from {
				if end == nil || !from.reached {
					continue
				}
				from.reaches(end)
				for _, output := range end.readBack {
					from.reaches(output)
				}
			}
		}
	}
	for _, n := range m.nodes {
		if why := n.readOnly(); why != nil && n.reached {
			n.reaches(&sink{remark: why})
		}
	}
}

// refusedUse finds a reference whose result would change if what it reads became ephemeral.
func (m *migration) refusedUse(r *reference) *sink {
	if !r.readsAny(isReached) || m.isRootOutput(r.site) {
		return nil
	}
	if r.whole && strings.HasPrefix(r.target, "module.") {
		return sinkAt(r.site, refuses, "which takes all the outputs of "+r.target+" at once. Name each output there.")
	}
	if r.nulled {
		return sinkAt(r.site, refuses, "where ephemeralasnull would make it null. Take that call out.")
	}
	return nil
}

// readOnly says why a node cannot change, if a file that is never edited has a part in it.
func (n *flowNode) readOnly() *remark {
	ro := &n.module.readOnly
	switch n.block.Type {
	case "locals":
		return ro.obstacle("local." + n.values[0].site.Name)
	case "variable":
		return cmp.Or(ro.obstacle(n.block.address), ro.caller)
	case "output":
		why := cmp.Or(ro.declared[n.block.address], ro.caller)
		for _, call := range n.module.callers {
			why = cmp.Or(why, call.module.readOnly.mentioned[call.address])
		}
		return why
	}
	return nil
}

// sinkOf judges an argument. It gives nil for one that only hands its value to a node.
func (m *migration) sinkOf(s *site) *sink {
	b := s.block
	isCheck := slices.Contains([]string{"validation", "precondition", "postcondition"}, s.parent.Type)
	switch {
	case m.isRootOutput(s):
		return &sink{kind: rootOutput, site: s, remark: remarkAt(b.place(), "It reaches the root %s, which state records. "+
			"Have the output's readers read the store, and remove the output, as --drop-outputs does.", b.address)}
	case b.Type == "locals", b.Type == "output" && s.is("value"):
		return nil
	case (b.isHosted() || b.Type == "ephemeral") && !s.isMeta():
		return &sink{kind: accepts, site: s}
	case s.is("count", "for_each"), s.parent.Type == "dynamic":
		return sinkAt(s, refuses, "which cannot be ephemeral. Repeat over names that are no secret, and look the secret up by name.")
	case s.variableSet() != nil:
		return nil
	case b.Type == "module":
		return m.remoteSink(s)
	case isCheck && s.Name == "condition":
		return &sink{kind: accepts, site: s}
	case isCheck:
		return sinkAt(s, refuses, "which cannot show an ephemeral value. Take the secret out of the message.")
	case b.address == "provider.secrets":
		return sinkAt(s, ownSetting, "and this provider cannot be configured by its own blocks. Give it the secret in a variable.")
	case b.Type == "provider":
		return sinkAt(s, providerUse, "a provider's setting. "+twoApplies)
	case b.Type == "resource" && (s.path[0] == "provisioner" || s.path[0] == "connection") && len(s.path) > 1:
		return &sink{kind: accepts, site: s}
	case b.Type == "resource":
		return m.consumerSink(s)
	case b.Type == "data":
		return sinkAt(s, refuses, "and a data source records its arguments. Use an ephemeral block or a function in its place.")
	}
	return sinkAt(s, refuses, "which migrate does not understand. Move it by hand, as the migrating guide shows.")
}
