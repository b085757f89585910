package ownership

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// snapshot is one version of a secret, by key.
type snapshot struct {
	secret.Meta
	fields map[string]any
	// plainText is true if keys were asked for and the secret is not an object.
	plainText bool
	// unread is true if the secret is live and reading it was denied.
	unread bool
}

// tombstoneKey is the only key of what takes the place of plain text in a secret that cannot be
// deleted. An application may take that text for its password, so the key has a random value.
const tombstoneKey = "removed_by_terraform"

// snapshotOf puts all of the secret under the key WholeSecret if whole is set. A tombstone or an object
// with no keys is no value: it waits to be filled, or is what a destroy left of someone else's secret.
func snapshotOf(s secret.Secret, whole bool) snapshot {
	s.Status = secret.StatusLive
	fields, isObject := s.Value.Fields()
	if _, removed := fields[tombstoneKey]; removed && len(fields) == 1 {
		fields = map[string]any{}
	}
	if whole && (!isObject || len(fields) > 0) {
		return snapshot{Meta: s.Meta, fields: map[string]any{WholeSecret: s.Value.Reveal()}}
	}
	return snapshot{Meta: s.Meta, fields: fields, plainText: !isObject}
}

// seenBy makes the exception for a resource whose whole value is an object with no keys.
func (s snapshot) seenBy(m ManagedKeys) snapshot {
	hasThisVersion := s.Status == secret.StatusLive && s.Revision().Equal(m.Seen.Revision) && !m.Incomplete()
	if isWhole(m.Keys) && hasThisVersion && !s.has(WholeSecret) {
		s.fields = map[string]any{WholeSecret: map[string]any{}}
	}
	return s
}

// has presumes that a secret which cannot be read has every key.
func (s snapshot) has(key string) bool {
	_, ok := s.fields[key]
	return ok || s.unread
}

func (s snapshot) value(key string) secret.Value { return secret.NewValue(s.fields[key]) }

// holds reports whether the key is known to have this value.
func (s snapshot) holds(key string, value secret.Value) bool {
	_, ok := s.fields[key]
	return ok && s.value(key).Equal(value)
}

// readForAttempt does not repeat the read of a secret that was absent a moment ago.
func (mgr Manager) readForAttempt(ctx context.Context, ref secret.Ref, whole bool, at attempt) (snapshot, error) {
	if meta := at.lock.foundMissing.Swap(nil); meta != nil && at.lock.firstSeen.Load() == nil {
		return snapshot{Meta: *meta}, nil
	}
	if at.lock.foundAbsent.Swap(false) && at.traits.Versioned {
		if meta, err := mgr.Store.Describe(ctx, ref.Whole()); err == nil && meta.Status != secret.StatusLive {
			return snapshot{Meta: meta}, nil
		}
	}
	return mgr.readForChange(ctx, ref, whole, at.traits)
}

// readForChange reads the version that a write will be based on. A resource that
// replaces the whole secret needs no right to read it.
func (mgr Manager) readForChange(ctx context.Context, ref secret.Ref, whole bool, traits secret.Traits) (snapshot, error) {
	s, err := mgr.Store.Read(ctx, ref.Whole())
	switch {
	case err == nil:
		return snapshotOf(s, whole), nil
	case secret.IsAbsent(err) && !traits.Versioned:
		return snapshot{}, nil
	case !secret.IsAbsent(err) && (!whole || !secret.Is(err, secret.Denied)):
		return snapshot{}, err
	}
	meta, describeErr := mgr.Store.Describe(ctx, ref.Whole())
	if describeErr == nil && meta.Status == secret.StatusLive && secret.IsAbsent(err) {
		return snapshot{}, secret.Errorf(secret.Conflict, "%s was written by someone else while it was being read. "+
			"Run again.", ref.Whole())
	}
	return snapshot{Meta: meta, unread: meta.Status == secret.StatusLive}, describeErr
}

// edit is a check-and-set write: a change to the secret as it was last read.
type edit struct {
	base   snapshot
	whole  bool
	set    map[string]any
	remove []string
	// purge is true if the secret and its history are to go too.
	purge bool
}

func (e edit) empty() bool { return len(e.set)+len(e.remove) == 0 }

// result returns every key that the secret has after the edit.
func (e edit) result() map[string]any {
	fields := map[string]any{}
	maps.Copy(fields, e.base.fields)
	maps.Copy(fields, e.set)
	for _, key := range e.remove {
		delete(fields, key)
	}
	return fields
}

// value is what the store is sent.
func (e edit) value() secret.Value {
	fields := e.result()
	if _, wasObject := e.base.value(WholeSecret).Fields(); e.whole && !wasObject && len(fields) == 0 {
		fields[tombstoneKey] = rand.Text()
	}
	return valueOf(fields, e.whole)
}

// landedIn reports whether a later version of the secret shows the edit.
func (e edit) landedIn(now snapshot) bool {
	if now.Status != secret.StatusLive || now.unread {
		return false
	}
	for key, value := range e.set {
		if !now.holds(key, secret.NewValue(value)) {
			return false
		}
	}
	return !slices.ContainsFunc(e.remove, now.has)
}

// write sends an edit. If the reply is lost it reads the secret, and an edit that
// landed counts as done. After a Conflict it leaves that to the caller's next attempt. A write
// that buried someone else's has landed too, and is no success.
func (mgr Manager) write(ctx context.Context, ref secret.Ref, e edit, traits secret.Traits, opts secret.WriteOptions) (secret.Meta, error) {
	written, err := mgr.Store.Write(ctx, ref.Whole(), e.value(), e.base.Meta, opts)
	if err != nil && secret.AsError(err).Uncertain && !secret.Is(err, secret.Conflict, secret.Buried, secret.Interrupted) {
		if now, readErr := mgr.readForChange(ctx, ref, e.whole, traits); readErr == nil && e.landedIn(now) {
			return now.Meta, nil
		}
	}
	return written, err
}

func valueOf(fields map[string]any, whole bool) secret.Value {
	if value, filled := fields[WholeSecret]; whole && filled {
		return secret.NewValue(value)
	}
	return secret.NewValue(fields)
}
