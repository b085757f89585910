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

// trackSecrets brings an instance and its notes up to date after an apply. writeOnly is the arguments_wo that took effect, if any.
func (op *operation) trackSecrets(typ *host.Type, inst *instance, before host.Object, writeOnly cty.Value, notes private) private {
	opened := op.openedTexts()
	// A provider's own write-only argument is in no state.
	texts := append(host.Texts(inst.object.State), inst.Secrets...)
	p := past{inst.tracked, notes}
	switch {
	case !before.Exists():
		p = op.inheritedPast(texts)
	case len(p.Live) == 0: // it has been moved or imported
		if p.Live = typ.LikelySecrets(before.State, cty.NilVal, inst.Hidden, opened); notes.Exposed {
			p.Exposed = p.Live
		}
	}
	p = p.next(typ.LikelySecrets(inst.object.State, writeOnly, inst.Hidden, opened), texts)
	inst.tracked = p.tracked
	return p.notes
}

// inheritedPast is that of an object which this run has destroyed, if a new one with these texts has a secret of it.
// The CLI does not tell a creation what it replaces.
func (r *run) inheritedPast(texts []string) (inherited past) {
	isHeld := host.Holding(texts)
	for _, value := range r.replaced.Range {
		if p := value.(past); slices.ContainsFunc(p.Exposed, isHeld) {
			return p
		} else if slices.ContainsFunc(p.Live, isHeld) {
			inherited = p
		}
	}
	return inherited
}
