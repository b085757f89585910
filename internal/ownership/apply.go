package ownership

import (
	"context"
	"sync"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const movedValueDiffers = "%s already holds a value that differs from the moved %s. " +
	"Nothing was written, and the moved value stays in state for now. " +
	"If another state or workspace uses the same path, give each a path of its own, as with ${terraform.workspace}. " +
	"To keep the stored value and give up the moved one, remove this resource from state, and import it. " +
	`Only if nothing uses the stored value, set if_exists = "overwrite" to replace it.`

// MovedKeysDiffer is the error of a takeover that would have to write. what is as Describe gives it.
func MovedKeysDiffer(what string) error {
	return secret.Errorf(secret.Exists, "data_wo differs from what %s holds, or the provider may not read that to compare. "+
		"Someone may have edited the secret, so the takeover writes nothing. To keep what is stored, give data_wo the stored values, "+
		`or take those keys out of it, or set on_mismatch = "ignore" with a data_wo_version. `+
		`To replace what is stored, set if_exists = "overwrite".`, what)
}

// Applied is what has come of a Transition at the wanted place.
type Applied struct {
	ManagedKeys
	// Left is what the resource may now let go of at the place that it has left.
	Left     Prior
	Warnings []secret.Warning
}

// Apply carries out a transition at the wanted place. Of the change, it fills in Intent and
// Keys, and takes InitialValue for the value of any Source that copies one.
// After an error, the result has the keys that put gives.
func (mgr Manager) Apply(ctx context.Context, prior Prior, t Transition, change Change) (Applied, error) {
	change.Intent, change.Keys = t.Intent, t.Keys
	if t.Source == FromOldPlace || t.Source == FromState {
		change.Value = sync.OnceValues(change.InitialValue)
		if _, err := change.Value(); err != nil {
			return Applied{ManagedKeys: t.From}, err
		}
	}
	if t.Kind == Move {
		mgr.Ledger.NoteDestroyed(prior.WOVersion)
	}
	op, err := mgr.put(ctx, t.From, change)
	applied := Applied{ManagedKeys: op.managed, Left: t.Left, Warnings: op.warnings}
	if secret.Is(err, secret.Exists) && t.Source == FromState {
		err = secret.Errorf(secret.Exists, movedValueDiffers, t.From.Ref, t.noun)
	}
	switch {
	case err != nil:
	case prior.Origin == AfterDestroy && t.Source == Given && len(prior.Past.MaybeExposed()) > 0:
		// The same value may have been given for the new place, and the old place is gone.
		applied.Past = &Past{Older: prior.Past.MaybeExposed(), Doubtful: prior.Past.MaybeExposed(), OnceExposed: prior.Past.OnceExposed}
	case prior.Origin == AfterDestroy && t.Source == Given && prior.Past == nil,
		prior.Origin == AfterTaint && (t.Source == Given || len(op.keysTo(Adopt)) > 0):
		applied.Past = nil // the value may be the same as before, and nothing is known of that one
	case prior.Origin == MovedKeys:
		applied.Owned = Union(applied.Owned, t.From.Keys) // the old resource's destroy would have removed them
	case t.Source == FromOldPlace && len(op.keysTo(Adopt)) == 0:
		applied.Seen.RotationStart = prior.Seen.RotationStart
		// A store with no versions cannot show who wrote the old value, but the new place has that very value.
		if left := &applied.Left; left.Seen.Version == "" && left.OnDestroy == secret.RemoveOwn {
			left.OnDestroy, left.Keys = secret.Remove, filter(left.Keys, among(left.Owned))
		}
	case t.Source == FromOldPlace && !op.holdsValue:
		applied.Left = Prior{}
		applied.Warnings = append(applied.Warnings, secret.Warningf("if_exists", "Old value left in place",
			"The resource has adopted another value at its new location, so the old one at %s was not removed. "+
				"That value is no longer managed. Delete it by hand if it is not needed.", prior.Ref))
	}
	return applied, err
}
