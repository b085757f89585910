package ownership

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Change is what a resource wants of its keys.
type Change struct {
	Intent
	// Keys are the keys to manage from now on, or just WholeSecret.
	Keys []string
	// Value gives an object with those keys, or for WholeSecret the secret itself.
	// It is called only if something may have to be written, and at most once, so
	// that a retry never makes another password.
	Value func() (secret.Value, error)
	// Renew stands in for a nil Value where the new value depends on the old one at the ref's key, which may be null.
	Renew func(old secret.Value) (secret.Value, error)
	// InitialValue takes the place of Value for the action Copy.
	InitialValue func() (secret.Value, error)
	// Brought, if set, describes the value to write. InitialValue may fill it in.
	Brought *Brought
	// Accept, if set, is shown the value that each of Keys will have, be it written, kept or
	// adopted. Its error stops the change before anything is written. After a retry, its last call counts.
	Accept func(value secret.Value) error
	// Derived are more keys to manage, which are not in Keys.
	Derived Derivation
	// OnDestroy applies to the keys that the resource stops managing.
	OnDestroy secret.OnDestroy
	Options   secret.WriteOptions
	// NewOptions is true if Options only take effect with a new version, which is then
	// written although the value is the same.
	NewOptions bool
}

// putOperation is one put, across its attempts.
type putOperation struct {
	Manager
	Change
	managed  ManagedKeys
	creating bool
	// newKeys are the keys that the resource did not manage before.
	newKeys []string

	// The rest is from the latest attempt.
	now     snapshot
	actions map[string]Action
	// holdsValue is true if IfSame is set, and the keys had the very value to be written.
	holdsValue bool
	// alreadyRight are the keys that were to be written, and hold the value already.
	alreadyRight []string
	versioned    bool
	warnings     []secret.Warning
}

const (
	// AdoptAdvice ends the error of a put whose write may have landed.
	AdoptAdvice   = `If the next apply finds that the value already exists, set if_exists = "adopt".`
	mayHaveLanded = " The write was sent and may have taken effect. " + AdoptAdvice
	alreadyExists = "There is already a value at %s, and it was left as it is. " +
		"If another state or workspace manages it, choose another path or key. " +
		`Otherwise set if_exists = "adopt" to keep it, or "overwrite" to replace it.` +
		"\n\nIf Terraform was replacing this resource, under create_before_destroy or after a taint, the value was NOT rotated. " +
		`To rotate it, change keepers or the _wo_version argument instead, or set if_exists = "overwrite".`
	fieldExists = `There is already a value at %s, and it was left as it is. Give the field another name, or set if_exists = "adopt". ` +
		"The field then replaces the stored value if the two differ."
)

// put creates or changes a resource's keys. For a creation, m has only its Ref.
//
// After an error the operation's keys are m's, with one difference: in a store
// that keeps no versions, wo_version has moved if the write may have landed. No later
// refresh could find that out.
func (mgr Manager) put(ctx context.Context, m ManagedKeys, change Change) (op *putOperation, _ error) {
	if change.Value == nil && change.Renew != nil {
		change.Value = func() (secret.Value, error) { return change.Renew(op.now.value(m.Ref.Key)) }
	}
	change.Value, change.Keys = sync.OnceValues(change.Value), Union(change.Keys, change.Derived.Keys)
	if change.InitialValue != nil {
		change.InitialValue = sync.OnceValues(change.InitialValue)
	}
	op = &putOperation{
		Manager: mgr, Change: change, managed: m, creating: m.WOVersion == 0 || change.Replacing, newKeys: Without(change.Keys, m.Keys),
	}
	err := mgr.submit(ctx, m.Ref, &request{operation: op, prior: m, keys: Union(change.Keys, m.Keys), options: change.Options})
	if err == nil {
		return op, nil
	}
	explained := *secret.AsError(err)
	switch {
	case explained.Uncertain:
		explained.Detail += mayHaveLanded
		if !op.creating && !op.versioned {
			m.markChanged(secret.Meta{WrittenAt: time.Now()})
		}
		if op.Replacing {
			explained.Detail += ` The old value may still be live, so to be sure of a rotation, set if_exists = "overwrite" instead.`
		}
	case op.Replacing && !op.managed.Incomplete():
		explained.Detail += "\n\n" + fmt.Sprintf(oldValueStillLive, op.managed.describe())
	}
	op.managed, op.warnings = m, nil
	return op, &explained
}

func (op *putOperation) prepare(ctx context.Context, at attempt) (e edit, err error) {
	if len(op.newKeys) > 0 && at.lock.Claimed(op.newKeys...) {
		return e, secret.Errorf(secret.Duplicate, "Another resource in this run already manages %s, or part of it. "+
			"Give each resource its own key, or remove one resource and use the ref of the other in its place.",
			Describe(op.managed.Ref, op.newKeys))
	}
	op.now, op.versioned = at.now, at.traits.Versioned
	if op.managed, err = op.catchUp(ctx, op.managed, at); err != nil {
		return e, err
	}
	if err := op.decideEach(at); err != nil {
		return e, err
	}
	if e, err = op.buildEdit(ctx, at); err != nil || e.empty() {
		return e, err
	}
	if op.WritesNothing {
		return e, MovedKeysDiffer(Describe(op.managed.Ref, slices.Sorted(maps.Keys(e.set))))
	}
	return e, op.checkWriteOverAbsent(at)
}

// decideEach picks the action for each key, and fails if any is refused.
func (op *putOperation) decideEach(at attempt) error {
	now := at.now
	if now.plainText && op.IfExists != secret.Overwrite {
		return secret.Errorf(secret.Exists, "%s holds plain text, which adding a key would erase. "+
			`Use another path, leave the key out, or set if_exists = "overwrite".`, op.managed.Ref.Whole())
	}
	// Where our own lost write cannot be read, writing the same value again makes sure.
	writeAgain := at.afterLostWrite && now.unread
	isNew, isDerived := among(op.newKeys), among(op.Derived.Keys)
	asked := op.Intent
	op.holdsValue = op.IfSame != "" && op.isStored(now)
	if op.holdsValue && op.IfExists == secret.Fail {
		asked.IfExists = op.IfSame
	}
	op.actions = make(map[string]Action, len(op.Keys))
	for _, key := range op.Keys {
		hasValue := now.has(key) && !(isNew(key) && writeAgain)
		intent := asked
		if isDerived(key) {
			intent = intent.forDerivedKeys()
		}
		op.actions[key] = Decide(intent, KeyState{HasValue: hasValue, Managed: !isNew(key), Unreadable: now.unread})
	}
	switch refused := op.keysTo(Refuse); {
	case len(Without(refused, op.Derived.Keys)) > 0:
		return secret.Errorf(secret.Exists, alreadyExists, Describe(op.managed.Ref, refused))
	case len(refused) > 0:
		return secret.Errorf(secret.Exists, fieldExists, Describe(op.managed.Ref, refused))
	}
	return nil
}

// isStored reports whether the keys that are not derived hold the value that would be written.
func (op *putOperation) isStored(now snapshot) bool {
	value, err := op.Value()
	return err == nil && !slices.ContainsFunc(Without(op.Keys, op.Derived.Keys), func(key string) bool {
		wanted := value
		if key != WholeSecret {
			wanted, _ = value.Field(key)
		}
		return !wanted.Matches(now.value(key)) || now.unread
	})
}

func (op *putOperation) keysTo(action Action) []string {
	return filter(op.Keys, func(key string) bool { return op.actions[key] == action })
}

// buildEdit works out what to write. It leaves out a value that is there already, since
// a version that changes nothing would still make other resources' consumers update.
func (op *putOperation) buildEdit(ctx context.Context, at attempt) (edit, error) {
	ref, now := op.managed.Ref, at.now
	e := edit{base: now, whole: isWhole(op.Keys), set: map[string]any{}}
	op.alreadyRight = nil
	for _, key := range slices.Concat(Without(op.Keys, op.Derived.Keys), op.Derived.Keys) {
		action := op.actions[key]
		if action == Keep || action == Adopt {
			if err := op.acceptStored(key, now); err != nil {
				return e, err
			}
			continue
		}
		value, given, err := op.valueFor(key, e)
		if err == nil {
			err = op.accept(key, value)
		}
		same := now.holds(key, value)
		switch {
		case err != nil:
			return e, err
		case !given || same && action == WriteIfDifferent:
		case same && !op.Replacing && !op.NewOptions:
			op.alreadyRight = append(op.alreadyRight, key)
		case value.Erases(now.value(key)):
			return e, secret.Errorf(secret.Invalid, "The new value of %s is or holds a null, which would erase what is stored there. "+
				"Nothing was written. Give it a value, or leave it out to remove it.", Describe(ref, []string{key}))
		default:
			e.set[key] = value.Reveal()
		}
	}
	dropped := filter(Without(op.managed.Keys, op.Keys), now.has)
	e.remove, op.warnings = removableKeys(at, op.managed, dropped, false, op.OnDestroy)
	if warning, foreign := op.managed.ForeignValueWarning(); foreign && op.Replacing {
		op.warnings = append(op.warnings, warning)
	}
	if adopted := op.keysTo(Adopt); len(adopted) > 0 && op.AfterTaint {
		op.warnings = append(op.warnings, notRotated(ref, adopted, "After a taint the provider treats a replacement as a first creation"))
	}
	return e, op.CheckNumbers(ctx, ref, valueOf(e.set, e.whole))
}

func (op *putOperation) accept(key string, value secret.Value) error {
	if op.Accept == nil || slices.Contains(op.Derived.Keys, key) {
		return nil
	}
	return op.Accept(value)
}

func (op *putOperation) acceptStored(key string, now snapshot) error {
	if op.Accept != nil && now.unread {
		return secret.Errorf(secret.Denied, "The provider has to check the existing value at %s, and has no permission to read it. "+
			"Apply with credentials that may read the secret.", op.managed.Ref)
	}
	return op.accept(key, now.value(key))
}

func (op *putOperation) valueFor(key string, soFar edit) (_ secret.Value, given bool, _ error) {
	if slices.Contains(op.Derived.Keys, key) {
		value, err := op.Derived.Value(key, secret.NewValue(soFar.result()))
		return value, true, err
	}
	source := op.Value
	if op.actions[key] == Copy {
		source = op.InitialValue
	}
	value, err := source()
	if key == WholeSecret {
		return value, true, err
	}
	value, given = value.Field(key)
	return value, given, err
}

// checkWriteOverAbsent guards a write to a secret that is missing or soft-deleted.
func (op *putOperation) checkWriteOverAbsent(at attempt) error {
	ref, now := op.managed.Ref.Whole(), at.now
	switch {
	case now.Status == secret.StatusMissing && at.traits.Caution != "":
		op.warnings = append(op.warnings, secret.Warning{Summary: "Is this the right path?", Detail: at.traits.Caution})
	case now.Status != secret.StatusDeleted || at.lock.deletedByThisRun || isWhole(op.Keys):
	case at.lock.deletedWithOthersKeys || op.managed.wouldBuryOthers(now.Meta):
		return errWouldBury(ref, now.Meta)
	case len(op.managed.Keys) == 0:
		// This is no error, because our own destroy leaves a secret that looks the same.
		op.warnings = append(op.warnings, wroteOverDeleted(ref, now.Meta))
	}
	return nil
}

func (op *putOperation) finish(lock *secretLock, own edit, after snapshot) {
	m, version := &op.managed, withTime(after.Meta)
	wrote := slices.Concat(slices.Collect(maps.Keys(own.set)), op.alreadyRight)
	differs := func(key string) bool { return !own.base.holds(key, after.value(key)) }
	removedSource := len(m.sourceKeys(own.remove)) > 0
	m.Derived = op.Derived.Keys
	wroteSource := m.sourceKeys(wrote)

	if op.creating {
		m.WOVersion = max(m.WOVersion, op.Ledger.HighestDestroyed())
	}
	switch {
	case removedSource || slices.ContainsFunc(wroteSource, differs) || op.creating && len(wroteSource) > 0:
		m.markChanged(version)
		op.noteNewValues(own, after)
	case op.creating:
		m.markAdopted(after.Meta, m.valueKeys(after, op.Keys), len(after.fields) > len(op.Keys))
	case len(own.remove) > 0 || slices.ContainsFunc(wrote, differs):
		m.markChanged(version) // only derived keys have changed
	case len(m.Keys) > 0 && len(op.newKeys) > 0:
		m.markChanged(version) // an adopted key is new to consumers
	case len(wrote) > 0 && !op.versioned:
		// The value may be there from an apply that failed, and with no versions no refresh has seen it come.
		m.markChanged(version)
	}
	if op.Brought != nil && (op.holdsValue || len(op.keysTo(Adopt)) == 0) {
		m.markBrought(*op.Brought)
	}
	if len(wroteSource) > 0 {
		m.Seen.RotationStart, m.Seen.Unproven = time.Now(), nil
	}
	if gained := Without(wrote, m.Owned); len(filter(gained, differs)) < len(gained) {
		m.Seen.TookOver = true
	}
	m.Keys = filter(op.Keys, after.has)
	m.Owned = filter(Union(m.Owned, wrote), among(m.Keys))
	m.markSeen(after)
	if !own.empty() {
		m.markSettingsWritten(op.Options, after.Meta)
	}
	op.claim(lock)
}

// claim tells the run's other resources which keys this one has taken on.
func (op *putOperation) claim(lock *secretLock) {
	claimed := op.newKeys
	if op.creating {
		claimed = op.Keys
	}
	if len(claimed) > 0 {
		lock.Claim(claimed...)
	}
	for _, key := range op.keysTo(Adopt) {
		lock.adopted[key] = true
	}
}
