package hosted

import (
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
)

// What the status command tells of an object's secrets: their age, and whether they were once readable in state.

// tracked is the sealed part of that.
type tracked struct {
	// Live are the secrets as of the last apply, and Exposed those of them that a move took out of a readable state.
	Live    []string `json:"live_secrets,omitempty"`
	Exposed []string `json:"exposed_secrets,omitempty"`
}

// past is all that is known of an object's secrets.
type past struct {
	tracked
	notes private
}

// next is the past of an object that now has these secrets, among these texts.
func (p past) next(secrets, texts []string) past {
	isHeld := host.Holding(texts)
	hasEnded := func(text string) bool { return !isHeld(text) }
	kept := slices.DeleteFunc(slices.Clone(p.Live), hasEnded)
	if len(kept) < len(p.Live) || p.notes.ChangedAt.IsZero() {
		p.notes.ChangedAt, p.notes.AgeKnown = now(), len(kept) == 0
	}
	if len(p.Exposed) > 0 {
		p.Exposed = slices.DeleteFunc(slices.Clone(p.Exposed), hasEnded)
		p.notes.Exposed = len(p.Exposed) > 0
	}
	p.Live = slices.Compact(slices.Sorted(slices.Values(slices.Concat(kept, secrets))))
	return p
}

// predecessor is an object as it was before an update or a replacement.
type predecessor struct {
	past
	typeName string
	state    cty.Value
}

// trackSecrets brings an instance and its notes up to date after an apply. writeOnly is the arguments_wo that took effect, if any.
func (op *operation) trackSecrets(typ *host.Type, inst *instance, before host.Object, writeOnly cty.Value, notes private) private {
	opened := op.openedTexts()
	// An object that has been moved or imported has none on record, since only a configuration tells where to look.
	pastOf := func(p predecessor) past {
		if len(p.Live) == 0 && p.typeName == typ.Name {
			if p.Live = typ.LikelySecrets(p.state, cty.NilVal, inst.Hidden, opened); p.notes.Exposed {
				p.Exposed = p.Live
			}
		}
		return p.past
	}
	// A provider's own write-only argument is in no state.
	texts := append(host.Texts(inst.object.State), inst.Secrets...)
	var p past
	if before.Exists() {
		p = pastOf(predecessor{past{inst.tracked, notes}, typ.Name, before.State})
	} else {
		p = op.inheritedPast(texts, pastOf)
	}
	p = p.next(typ.LikelySecrets(inst.object.State, writeOnly, inst.Hidden, opened), texts)
	inst.tracked = p.tracked
	return p.notes
}

// inheritedPast is that of an object which this run has destroyed, if a new one with these texts has a secret of it.
// The CLI does not tell a creation what it replaces.
func (r *run) inheritedPast(texts []string, pastOf func(predecessor) past) (inherited past) {
	isHeld := host.Holding(texts)
	for _, value := range r.replaced.Range {
		if p := pastOf(value.(predecessor)); slices.ContainsFunc(p.Exposed, isHeld) {
			return p
		} else if slices.ContainsFunc(p.Live, isHeld) {
			inherited = p
		}
	}
	return inherited
}
