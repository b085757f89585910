package ownership

import (
	"cmp"
	"context"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// ManagedKeys is what one resource knows about its keys in a secret. It is kept in
// state, so nothing in it is derived from a value.
type ManagedKeys struct {
	// Ref has no version and no rev. It has a key if the exported ref does.
	Ref secret.Ref
	// Keys are the keys that the resource manages, in order, or just WholeSecret.
	Keys []string
	// Derived are those of the keys that follow from the others. See Derivation.
	Derived []string
	// Owned are the keys whose current value the resource wrote, as far as is known.
	Owned []string
	// Changed is the write at which the value last changed, or may have.
	Changed secret.Revision
	// ChangedAt is when the value is last known to have changed.
	ChangedAt time.Time
	// Past is nil if state does not have it: an earlier release wrote the state, or the CLI has dropped private state.
	Past *Past
	// WOVersion is zero until the resource has been created.
	WOVersion int64
	Seen      LastSeen
	// StoreID is the store's own name for the secret, once that has been seen.
	StoreID string
	// Settings are the labels, description and tier that the secret has from the resource.
	// A replacement inherits them, and so knows which to take away.
	Settings secret.WriteOptions

	// Restored is true if the refresh of this run found that the store has undone the last change of the value.
	Restored bool

	// rev is Changed as the exported ref has it. It is kept as text, so that the ref changes only with the value.
	rev string
}

// LastSeen is what the latest read of the secret showed. It is kept in private
// state, so its JSON names are a released format.
type LastSeen struct {
	// Revision is the latest live version that was seen.
	secret.Revision
	// MissingKeys are the resource's keys that this version does not have.
	MissingKeys []string `json:"lacks,omitempty"`
	// HasOtherKeys is true if this version has keys of others too, or may have.
	HasOtherKeys bool `json:"shared,omitempty"`
	// Unread is true if this version could not be read, so the next refresh must try.
	Unread bool `json:"unread,omitempty"`
	// Deleted is true if the secret has been deleted since this version.
	Deleted bool `json:"absent,omitempty"`
	// Writes has the keys by the ID of their secret.KeyWrite, in a store that gives those. The other
	// way round, audit and other scanners would take "password": ID for a password.
	Writes map[string][]string `json:"writes,omitempty"`
	// RotationStart is the time from which rotate_after counts.
	RotationStart time.Time `json:"since"`
	// Unproven is set while the secret has a newer version that could not be read.
	Unproven *Unproven `json:"unproven,omitempty"`
	// TookOver is true once the resource has taken on a value that was there already. Owning
	// the value of the secret's first version then does not show that the provider created the secret.
	TookOver bool `json:"took_over,omitempty"`
}

// Unproven are keys that the resource owned as of a version. A plan with a token that
// reads only metadata cannot tell whether it still does, so that waits for a run that can.
type Unproven struct {
	secret.Revision
	Keys []string `json:"keys"`
}

// Export returns the ref that consumers read through.
func (m ManagedKeys) Export() secret.Ref {
	ref := m.Ref
	ref.Rev = m.rev
	return ref
}

// FromExport rebuilds as much as the exported ref holds. Its LastSeen is a cautious
// guess, for when private state is lost, as it is when a tainted resource is replaced.
func FromExport(export secret.Ref) ManagedKeys {
	changed, _ := export.Revision()
	m := ManagedKeys{
		Ref:     export,
		Changed: changed,
		Seen:    LastSeen{Revision: changed, HasOtherKeys: true, Unread: true, RotationStart: changed.At, TookOver: true},
		rev:     export.Rev,
	}
	m.Ref.Version, m.Ref.Rev = "", ""
	return m
}

// PossiblyOwned returns the keys that are owned, or may prove to be once the secret can be read.
func (m ManagedKeys) PossiblyOwned() []string {
	if m.Seen.Unproven == nil {
		return m.Owned
	}
	return Union(m.Owned, m.Seen.Unproven.Keys)
}

// RemovedBy returns those of the keys that letting go of them would take out of the store.
func (m ManagedKeys) RemovedBy(policy secret.OnDestroy, keys []string) []string {
	switch policy {
	case secret.Keep:
		return nil
	case secret.RemoveOwn:
		if m.Seen.Version == "" {
			return nil // a store with no versions cannot show who wrote a value
		}
		return filter(keys, among(m.PossiblyOwned()))
	}
	return keys
}

func (m ManagedKeys) describe() string {
	if len(m.Keys) == 0 {
		return m.Ref.Whole().String()
	}
	return Describe(m.Ref, m.Keys)
}

// Incomplete reports whether the store has lost any of the resource's keys that is not derived.
func (m ManagedKeys) Incomplete() bool {
	return m.Seen.Deleted || len(m.sourceKeys(m.Seen.MissingKeys)) > 0
}

// markChanged tells consumers that the value changed in this version, or may have.
func (m *ManagedKeys) markChanged(version secret.Meta) {
	m.pointAt(version.Revision())
	m.WOVersion = max(secret.WOVersion(m.Ref, version), m.WOVersion+1)
}

// pointAt has the exported ref name a write.
func (m *ManagedKeys) pointAt(write secret.Revision) { m.Changed, m.rev = write, write.String() }

// NoteEdited records that someone else has changed a key, for a resource that can tell
// where Refresh cannot: in a store that keeps no versions.
func (m *ManagedKeys) NoteEdited(key string) {
	now := time.Now()
	m.markChanged(secret.Meta{WrittenAt: now})
	m.Owned = Without(m.Owned, []string{key})
	m.markEdited(now, []string{key}, nil)
}

// markAdopted starts the resource at a version that someone else wrote.
// Its time is that of the value, unless the store keeps none or the write may have been for another key.
func (m *ManagedKeys) markAdopted(version secret.Meta, values []string, hasOtherKeys bool) {
	past := *cmp.Or(m.Past, &Past{})
	if version.WrittenAt.IsZero() || version.Serial != 1 && (hasOtherKeys || len(values) > 1) {
		past.Older = values
	}
	m.Past = &past
	version = withTime(version)
	m.markChanged(version)
	m.ChangedAt, m.Seen.RotationStart, m.Seen.TookOver = version.WrittenAt, time.Now(), true
}

// markSeen records the version that is current.
func (m *ManagedKeys) markSeen(now snapshot) {
	m.StoreID = cmp.Or(now.ID, m.StoreID)
	m.Seen = LastSeen{
		Revision: now.Revision(), Unread: now.unread, HasOtherKeys: now.unread,
		RotationStart: m.Seen.RotationStart, Unproven: m.Seen.Unproven, TookOver: m.Seen.TookOver,
	}
	if now.unread {
		return
	}
	m.Seen.MissingKeys = filter(m.Keys, func(key string) bool { return !now.has(key) })
	m.Seen.Writes = keysByWrite(now, m.Keys)
	m.Owned = Without(m.Owned, m.Seen.MissingKeys)
	m.Seen.HasOtherKeys = len(now.fields) > len(m.Keys)-len(m.Seen.MissingKeys)
}

// withTime uses our own clock for a store that records no times.
func withTime(version secret.Meta) secret.Meta {
	if version.WrittenAt.IsZero() {
		version.WrittenAt = time.Now()
	}
	return version
}

// wouldBuryOthers reports whether the secret is soft-deleted with other people's
// keys in it, which a new version would hide for good. A deleted version cannot be
// read, so one that the resource never saw is presumed to have such keys.
func (m ManagedKeys) wouldBuryOthers(current secret.Meta) bool {
	return current.Status == secret.StatusDeleted && len(m.Keys) > 0 && !isWhole(m.Keys) &&
		(m.Seen.HasOtherKeys || !current.Revision().Equal(m.Seen.Revision))
}

// PredictWriteError returns the error that put would meet on a soft-deleted secret,
// so that a plan can warn of it.
func (mgr Manager) PredictWriteError(ctx context.Context, m ManagedKeys) error {
	if current, err := mgr.Store.Describe(ctx, m.Ref.Whole()); err == nil && m.wouldBuryOthers(current) {
		return errWouldBury(m.Ref.Whole(), current)
	}
	return nil
}

func errWouldBury(ref secret.Ref, deleted secret.Meta) error {
	return secret.Errorf(secret.Deleted,
		"%s was soft-deleted, and may have held keys that this resource does not manage. "+
			"A new version would not have those keys, so nothing is written. Restore the secret with `%s`. "+
			"If the deletion was intended, delete the secret permanently and apply again.", ref, deleted.Undelete)
}

func wroteOverDeleted(ref secret.Ref, deleted secret.Meta) secret.Warning {
	pinned, first := ref, ""
	pinned.Version = deleted.Version
	if !deleted.WriteUndeletes {
		first = " First restore that version, which does not make it the current one:\n\n  " + deleted.Undelete
	}
	return secret.Warningf("", "Wrote over a deleted secret", "The latest version of %s was soft-deleted, so the new one has only "+
		"this resource's keys. If the deleted version had other keys that you need, an ephemeral secrets_value reads them with "+
		"ref = %q.%s", ref, pinned.String(), first)
}
