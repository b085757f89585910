package ownership

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Refresh brings m up to date, and returns the secret's metadata too. It reads
// values only when the version has moved, and does without them if that is denied.
func (mgr Manager) Refresh(ctx context.Context, m ManagedKeys) (ManagedKeys, secret.Meta, error) {
	traits, err := mgr.Store.Traits(ctx, m.Ref)
	if err != nil {
		return m, secret.Meta{}, err
	}
	meta := secret.Meta{Status: secret.StatusLive}
	if traits.Versioned {
		if meta, err = mgr.Store.Describe(ctx, m.Ref.Whole()); err != nil {
			return m, meta, err
		}
		if name, err := mgr.name(ctx, m.Ref); err == nil {
			lockOf(mgr.Ledger, name).refreshed.Store(new(meta))
		}
		if meta.Status != secret.StatusLive || meta.Revision().Equal(m.Seen.Revision) && !m.Seen.Unread {
			m.Seen.Deleted = meta.Status != secret.StatusLive
			return m, meta, nil
		}
	}
	now := snapshot{Meta: meta, unread: true}
	switch s, err := mgr.Store.Read(ctx, m.Ref.Whole()); {
	case err == nil:
		now = snapshotOf(s, isWhole(m.Keys))
		now.CreatedAt, now.RolledBackAt = meta.CreatedAt, meta.RolledBackAt
	case secret.IsAbsent(err):
		now = snapshot{}
	case !secret.Is(err, secret.Denied):
		return m, meta, err
	}
	before := m
	m, err = mgr.catchUp(ctx, m, attempt{now: now, traits: traits})
	m.Restored = m.WOVersion != before.WOVersion && mgr.wentBack(ctx, before, now)
	if m.Restored {
		// The value is older than the one that it takes the place of, and may be due at once. But where the store
		// shows that someone chose to go back, rotate_after counts from then, or the next apply would undo that.
		m.ChangedAt, m.Seen.RotationStart, m.Past = now.WrittenAt, now.CurrentSince(), nil
	}
	return m, meta, err
}

// wentBack reports whether the store has lost the write that last changed m's value, although
// the secret was not made anew. A restore from a backup does that.
func (mgr Manager) wentBack(ctx context.Context, m ManagedKeys, now snapshot) bool {
	serial, _ := strconv.ParseInt(m.Changed.Version, 10, 64)
	switch {
	case now.Version == "" || now.WrittenAt.IsZero() || now.CreatedAt.After(m.Changed.At):
		return false
	case now.Revision().At.Before(m.Changed.At):
		return true
	case now.Serial == 0 || now.CreatedAt.IsZero():
		return false
	}
	// Writes since the restore may have used that write's number again.
	other, found, _ := mgr.readPinned(ctx, m.Ref, m.Changed)
	return now.Serial < serial || !found && !other.WrittenAt.IsZero()
}

// catchUp works out what happened to m's keys between the version last seen and now.
func (mgr Manager) catchUp(ctx context.Context, m ManagedKeys, at attempt) (ManagedKeys, error) {
	now := at.now
	if now.Status != secret.StatusLive {
		m.Seen.Deleted = true
		return m, nil
	}
	switch {
	case len(m.Keys) == 0:
	case now.Version == "":
		// With no versions to compare, the only edit that shows is a key that went and came back.
		gone := m.Seen.MissingKeys
		if m.Seen.Deleted {
			gone = m.Keys
		}
		if !now.unread && slices.ContainsFunc(gone, now.has) {
			m.Owned = Without(m.Owned, gone)
			m.markChanged(secret.Meta{WrittenAt: time.Now()})
			m.markMaybeEdited(m.valueKeys(now, gone))
		}
	case !now.Revision().Equal(m.Seen.Revision):
		if err := mgr.compareWithLastSeen(ctx, &m, at); err != nil {
			return m, err
		}
	}
	if err := mgr.proveOwnership(ctx, &m, at); err != nil {
		return m, err
	}
	m.markSeen(now)
	return m, nil
}

// compareWithLastSeen tells a change of m's keys from a change of other keys. State
// has no value and no hash, so it reads the version last seen from the store's
// history, or else goes by the store's record of who wrote each key. With neither, it
// assumes a change: consumers are sent the value again, and destroy leaves it.
func (mgr Manager) compareWithLastSeen(ctx context.Context, m *ManagedKeys, at attempt) error {
	now := at.now
	before, err := mgr.readVersion(ctx, *m, m.Seen.Revision, at)
	if err != nil {
		return err
	}
	if before == nil && now.KeyWrites != nil {
		m.compareKeyWrites(now)
		return nil
	}
	if before == nil {
		if now.unread && len(m.Owned) > 0 {
			m.Seen.Unproven = &Unproven{Revision: m.Seen.Revision, Keys: m.Owned}
		}
		m.Owned = nil
		m.markChanged(now.Meta)
		m.markMaybeEdited(m.valueKeys(now, m.Keys))
		return nil
	}
	edited := filter(m.Keys, func(key string) bool { return now.has(key) && !before.holds(key, now.value(key)) })
	if len(edited) > 0 {
		m.Owned = Without(m.Owned, edited)
		m.markChanged(now.Meta)
		if len(m.sourceKeys(edited)) > 0 {
			values := m.valueKeys(now, m.Keys)
			m.markEdited(now.WrittenAt, values, now.unchanged(*before, values))
		}
	} else if now.Revision().At.Before(m.Changed.At) {
		// The store was rolled back. A read through the ref would wait for the newer version in vain.
		m.pointAt(now.Revision())
	}
	return nil
}

// proveOwnership gives back the unproven keys that still have the value that they had.
func (mgr Manager) proveOwnership(ctx context.Context, m *ManagedKeys, at attempt) error {
	unproven := m.Seen.Unproven
	if unproven == nil || at.now.unread {
		return nil
	}
	before, err := mgr.readVersion(ctx, *m, unproven.Revision, at)
	if err != nil {
		return err
	}
	if m.Seen.Unproven = nil; before != nil {
		managed := among(m.Keys)
		m.Owned = Union(m.Owned, filter(unproven.Keys, func(key string) bool {
			return managed(key) && at.now.has(key) && before.holds(key, at.now.value(key))
		}))
	}
	return nil
}

// readVersion returns an earlier version of the secret, or nil if it is gone or may not be read.
func (mgr Manager) readVersion(ctx context.Context, m ManagedKeys, version secret.Revision, at attempt) (*snapshot, error) {
	now := at.now
	serial, _ := strconv.ParseInt(version.Version, 10, 64)
	recreated := now.Serial > 0 && now.Serial <= serial || now.CreatedAt.After(version.At.Add(time.Second))
	if recreated || now.unread || version.Version == "" {
		return nil, nil
	}
	if at.lock != nil {
		if old, remembered := at.lock.versions[version.String()]; remembered {
			return new(snapshotOf(old, isWhole(m.Keys))), nil
		}
	}
	if !at.traits.History {
		return nil, nil
	}
	old, found, err := mgr.readPinned(ctx, m.Ref, version)
	if !found {
		return nil, err
	}
	return new(snapshotOf(old, isWhole(m.Keys))), nil
}

// ReadRevision returns an earlier version of a secret, or false if the store does not show it.
func (mgr Manager) ReadRevision(ctx context.Context, ref secret.Ref, version secret.Revision) (secret.Secret, bool, error) {
	traits, err := mgr.Store.Traits(ctx, ref)
	if secret.Is(err, secret.NoMount) {
		err = nil
	}
	if err != nil || !traits.History || version.Version == "" {
		return secret.Secret{}, false, err
	}
	return mgr.readPinned(ctx, ref, version)
}

func (mgr Manager) readPinned(ctx context.Context, ref secret.Ref, version secret.Revision) (secret.Secret, bool, error) {
	pinned := ref.Whole()
	pinned.Version = version.Version
	old, err := mgr.Store.Read(ctx, pinned)
	if secret.IsAbsent(err) || secret.Is(err, secret.Denied) {
		return secret.Secret{}, false, nil
	}
	// A secret that was made again has the same numbers, at other times.
	return old, err == nil && old.Revision().Equal(version), err
}

// Import starts to manage keys that exist, without writing. With no keys, it only
// checks that the secret exists.
func (mgr Manager) Import(ctx context.Context, ref secret.Ref, keys []string) (ManagedKeys, error) {
	m, meta, err := mgr.Refresh(ctx, ManagedKeys{Ref: ref, Seen: LastSeen{Unread: true}})
	if err != nil {
		return m, err
	}
	m.Keys, m.Seen.Unread = keys, true
	if m, _, err = mgr.Refresh(ctx, m); err != nil {
		return m, err
	}
	if m.Incomplete() {
		return m, secret.Errorf(secret.Missing,
			"There is nothing to import: %s does not exist, or is deleted. Check the ID, or let the resource create it.", ref)
	}
	if len(keys) == 0 {
		keys = []string{WholeSecret}
	}
	m.markAdopted(meta, keys, m.Seen.HasOtherKeys)
	return m, nil
}

// ReadDenied reports whether the store refuses to give the secret's value.
func (mgr Manager) ReadDenied(ctx context.Context, ref secret.Ref) bool {
	_, err := mgr.Store.Read(ctx, ref.Whole())
	return secret.Is(err, secret.Denied)
}

// Difference names, for a message, the keys that writing the given value would
// change, and is empty if there are none. A null is not compared, nor is any key in skip.
// If m has a version last seen, and the store still shows it, a difference from that counts too.
func (mgr Manager) Difference(ctx context.Context, m ManagedKeys, given secret.Value, skip []string) (string, error) {
	now, err := mgr.Store.Read(ctx, m.Ref.Whole())
	if err != nil {
		return "", err
	}
	differing := differingKeys(now, m.Keys, given, skip)
	if len(differing) == 0 && m.Seen.Version != "" && !now.Revision().Equal(m.Seen.Revision) {
		if seen, found, _ := mgr.ReadRevision(ctx, m.Ref, m.Seen.Revision); found {
			differing = differingKeys(seen, m.Keys, given, skip)
		}
	}
	if len(differing) == 0 {
		return "", nil
	}
	return Describe(m.Ref, differing), nil
}

func differingKeys(s secret.Secret, managed []string, given secret.Value, skip []string) []string {
	if _, isObject := given.Fields(); !isObject {
		if given.Matches(s.Value) {
			return nil
		}
		return []string{WholeSecret}
	}
	if isWhole(managed) {
		managed = s.Value.Keys()
	}
	stored, skipped := snapshotOf(s, false), among(skip)
	return filter(Union(managed, given.Keys()), func(key string) bool {
		value, wanted := given.Field(key)
		return wanted != stored.has(key) || !skipped(key) && !value.Matches(stored.value(key))
	})
}
