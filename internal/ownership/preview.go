package ownership

import (
	"context"
	"strconv"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Occupancy is what a secret holds before a resource takes keys in it.
type Occupancy struct {
	// Taken are those of the resource's keys that have a value.
	Taken []string
	// Others are the secret's other keys.
	Others []string
	// Revision is the version that this run first found.
	Revision secret.Revision
}

// Occupancy fails if it cannot tell. A token that reads only metadata can still tell
// that there is no secret.
func (mgr Manager) Occupancy(ctx context.Context, ref secret.Ref, keys []string) (Occupancy, error) {
	name, nameErr := mgr.name(ctx, ref)
	lock := lockOf(mgr.Ledger, name)
	if traits, _ := mgr.Store.Traits(ctx, ref); traits.ChecksAndSets && mgr.Ledger.Applying() {
		// The write that follows can be based on this answer, and needs no request of its own first.
		if meta, err := mgr.Store.Describe(ctx, ref.Whole()); err == nil && meta.Status == secret.StatusMissing {
			lock.foundMissing.Store(&meta)
			return Occupancy{}, nil
		}
	}
	s, err := mgr.Store.Read(ctx, ref.Whole())
	if secret.Is(err, secret.Denied) {
		if meta, describeErr := mgr.Store.Describe(ctx, ref.Whole()); describeErr == nil && meta.Status != secret.StatusLive {
			return Occupancy{}, nil
		}
	}
	if secret.Is(err, secret.NoMount) {
		return Occupancy{}, nil
	} else if err != nil && !secret.IsAbsent(err) {
		return Occupancy{}, err
	}
	if lock.foundAbsent.Store(err != nil); err != nil {
		return Occupancy{}, nil
	}
	found := Occupancy{Taken: filter(keys, snapshotOf(s, isWhole(keys)).has), Others: Without(s.Value.Keys(), keys), Revision: s.Revision()}
	if first := lock.firstSeen.Load(); first != nil {
		found.Revision = *first
	}
	return found, nameErr
}

// Preview is what the store shows a plan about the keys that a transition takes.
type Preview struct {
	// Empty is true if the resource's own keys are known to have no value, and InTheWay if one
	// has a value that will make the apply fail.
	Empty, InTheWay bool
	// TakenAs and FieldsAs are the uses of the transition's Taken and TakenFields.
	TakenAs, FieldsAs ledger.Use
	// WOVersion is the number to plan for a creation that is InTheWay, or zero. See woVersionAfter.
	WOVersion int64
	Warnings  []secret.Warning
}

// Preview warns if what the store holds will not give the result that the configuration seems to
// expect. It fails for nothing, since an error at plan would also block destroy, and an apply that mends
// the cause. The change is as for Apply, and importAdvice ends the warning about a value in the way.
func (mgr Manager) Preview(ctx context.Context, t Transition, change Change, importAdvice string) Preview {
	fieldsIntent := t.Intent.forDerivedKeys()
	p := Preview{TakenAs: t.Intent.use(), FieldsAs: fieldsIntent.use()}
	switch {
	case t.Source == Published:
		p.TakenAs, p.FieldsAs = ledger.Takes, ledger.Takes
	case t.Source == FromState, t.Source == FromOldPlace && mgr.holdsCopy(ctx, t, change):
		p.TakenAs, p.FieldsAs = ledger.Overwrites, ledger.Overwrites // the key ends up with that very value, or the apply fails
		return p
	case len(t.Taken) > 0:
		mgr.previewOwnKeys(ctx, t, importAdvice, &p)
	}
	if len(t.TakenFields) > 0 && !mgr.Ledger.Applying() && (t.Source != Published || t.Kind == Stay) {
		change.Derived.Keys = t.TakenFields
		p.Warnings = append(p.Warnings, mgr.previewFields(ctx, t.From.Ref, change.Derived, fieldsIntent.IfExists)...)
	}
	return p
}

// holdsCopy reports whether the new place of a move is known to have the value of the old one.
func (mgr Manager) holdsCopy(ctx context.Context, t Transition, change Change) bool {
	if len(t.Taken) == 0 || mgr.Ledger.Applying() {
		return false
	}
	value, err := change.InitialValue()
	if err != nil {
		return false
	}
	difference, err := mgr.Difference(ctx, ManagedKeys{Ref: t.From.Ref}, value, nil)
	return err == nil && difference == ""
}

func (mgr Manager) previewOwnKeys(ctx context.Context, t Transition, importAdvice string, p *Preview) {
	ref, ifExists := t.From.Ref, t.Intent.IfExists
	mayGenerate := ifExists == secret.Adopt && t.Source == Generated && t.Kind == Create
	promises := ifExists == secret.Fail && t.Kind == Create && t.WOVersion == 0
	warns := ifExists == secret.Fail || mayGenerate || t.Source == FromInitial || t.Source == FromOldPlace
	if !promises && (!warns || mgr.Ledger.Applying()) {
		return
	}
	found, err := mgr.Occupancy(ctx, ref, t.Taken)
	p.Empty, p.InTheWay = err == nil && len(found.Taken) == 0, ifExists == secret.Fail && len(found.Taken) > 0
	if p.InTheWay && promises {
		p.WOVersion = mgr.woVersionIfTainted(ctx, ref, t.Taken, found.Revision)
	}
	// With no number to repeat, the CLI stops a replacement under create_before_destroy here, and does not say why.
	mayStopHere := p.InTheWay && p.WOVersion == 0
	var warning secret.Warning
	switch what := Describe(ref, t.Taken); {
	case mgr.Ledger.Applying() && !mayStopHere, secret.IsMetadataOnly(err):
		return
	case p.InTheWay:
		warning = valueExistsWarning(ref, found.Taken, importAdvice)
	case mayGenerate && err != nil:
		warning = secret.Warningf("if_exists", "Not known whether there is a value to adopt",
			"The plan could not read %s. If there is no value, the apply generates a new %s. %s", what, t.noun, err)
	case mayGenerate && p.Empty:
		warning = secret.Warningf("if_exists", "Nothing to adopt",
			`if_exists is "adopt", but there is no value at %s, so the apply will generate a new %s. The keys that the secret has: %s. `+
				"If you meant to keep an existing %[2]s, correct path or key.", what, t.noun, secret.QuoteKeys(found.Others))
	case t.Source == FromOldPlace && ifExists == secret.Adopt && !p.Empty:
		warning = secret.Warningf("if_exists", "The "+t.noun+" may not be moved",
			`The new location, %s, has a different value or could not be read. if_exists is "adopt", so the apply keeps the value `+
				`that is there, and leaves the %s at %s unmanaged. To move the %[2]s anyway, set if_exists = "overwrite".`, ref, t.noun, t.Left.Ref)
	default:
		return
	}
	p.Warnings = append(p.Warnings, warning)
}

func (mgr Manager) previewFields(ctx context.Context, ref secret.Ref, fields Derivation, ifExists secret.IfExists) []secret.Warning {
	switch ifExists {
	case secret.Fail:
		if found, _ := mgr.Occupancy(ctx, ref, fields.Keys); len(found.Taken) > 0 {
			return []secret.Warning{valueExistsWarning(ref, found.Taken, "")}
		}
	case secret.Adopt: // which keeps every value but a field's
		if keys := mgr.derivedConflicts(ctx, ref, fields); len(keys) > 0 {
			return []secret.Warning{secret.Warningf("fields", "A field will replace a stored value",
				"There is already a value at %s, and it is not what the field gives now. The apply writes the field over it. "+
					"To keep the stored value, correct the template or remove the field.", Describe(ref, keys))}
		}
	}
	return nil
}

func valueExistsWarning(ref secret.Ref, keys []string, advice string) secret.Warning {
	return secret.Warningf("path", "A value already exists",
		`There is already a value at %s, so the apply will fail. Set if_exists to "adopt" or "overwrite", `+
			"or choose another path or key. The exception is a tainted resource, whose apply succeeds "+
			"if it removes the old value first.%s", Describe(ref, keys), advice)
}

// woVersionIfTainted is woVersionAfter, raised above the number of the resource that has the keys now. That
// can be ahead of the store's, after an update that had nothing to write or a restore from a backup.
func (mgr Manager) woVersionIfTainted(ctx context.Context, ref secret.Ref, keys []string, current secret.Revision) int64 {
	name, err := mgr.name(ctx, ref)
	if err != nil || current.Version == "" {
		return 0
	}
	return max(woVersionAfter(ref, current), mgr.Ledger.HighestRefreshed(name, keys)+1)
}

// woVersionAfter is the number that a replacement promises its consumers, or zero in a store with no versions.
//
// The CLI hides the old resource from the plan after a taint, and from the apply under
// create_before_destroy. Both look like a creation that finds its key taken. The number
// comes from the store, so that all of these plans give the same one.
func woVersionAfter(ref secret.Ref, current secret.Revision) int64 {
	if current.Version == "" {
		return 0
	}
	meta := secret.Meta{WrittenAt: current.At}
	if serial, err := strconv.ParseInt(current.Version, 10, 16); err == nil {
		meta.Serial = serial
	}
	return secret.WOVersion(ref, meta) + 1
}
