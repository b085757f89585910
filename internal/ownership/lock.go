package ownership

import (
	"context"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// secretLock is the ledger's lock on one secret, with what this run has done to that secret.
type secretLock struct {
	*ledger.Lock
	// adopted has the claimed keys whose value was kept.
	adopted map[string]bool
	// deletedByThisRun is true if the secret is soft-deleted because its last key went.
	deletedByThisRun bool
	// deletedWithOthersKeys is true if someone soft-deleted it while it was shared.
	deletedWithOthersKeys bool
	// writes counts the versions that this run has written.
	writes int
	// versions has those that this run has read or written, by revision. The run's own
	// writes may push them out of the store's history while a resource still needs one.
	versions map[string]secret.Secret
	// latest is the version that this run read or wrote last.
	latest secret.Revision

	// The rest is used without holding the lock.

	// firstSeen is the version that this run's first change found.
	firstSeen atomic.Pointer[secret.Revision]
	// foundAbsent is true if the plan just before a creation found no secret to read.
	foundAbsent atomic.Bool
	// foundMissing is set in its place where the store has said that there is no such secret, and would refuse a write if there were.
	foundMissing atomic.Pointer[secret.Meta]
	// refreshed is what this run's latest refresh was told of the secret.
	refreshed atomic.Pointer[secret.Meta]
	queueMu   sync.Mutex
	queue     []*request
}

func lockOf(l *ledger.Ledger, name string) *secretLock {
	return ledger.Extend(l, name, func(lock *ledger.Lock) *secretLock {
		return &secretLock{Lock: lock, adopted: map[string]bool{}, versions: map[string]secret.Secret{}}
	})
}

// lock waits until no other resource has the secret. The caller must Unlock it.
func (mgr Manager) lock(ctx context.Context, ref secret.Ref) (*secretLock, error) {
	name, err := mgr.name(ctx, ref)
	if err != nil {
		return nil, err
	}
	lock := lockOf(mgr.Ledger, name)
	return lock, lock.Wait(ctx)
}

func (l *secretLock) remember(s snapshot, whole bool) {
	l.firstSeen.CompareAndSwap(nil, new(s.Revision()))
	l.latest = s.Revision()
	if s.Status == secret.StatusLive && s.Version != "" && !s.unread && !s.plainText {
		l.versions[s.Revision().String()] = secret.Secret{Meta: s.Meta, Value: valueOf(s.fields, whole)}
	}
}

// VersionsSeen returns the versions of the named secret that this run has written or replaced.
func VersionsSeen(ctx context.Context, l *ledger.Ledger, name string) []secret.Secret {
	lock := lockOf(l, name)
	if lock.Wait(ctx) != nil {
		return nil
	}
	defer lock.Unlock()
	return slices.Collect(maps.Values(lock.versions))
}

// LatestSeen returns the version of the named secret that this run's last change wrote or found, if there was one.
func LatestSeen(ctx context.Context, l *ledger.Ledger, name string) (secret.Secret, bool) {
	lock := lockOf(l, name)
	if lock.Wait(ctx) != nil {
		return secret.Secret{}, false
	}
	defer lock.Unlock()
	latest, seen := lock.versions[lock.latest.String()]
	return latest, seen
}

// Refreshed returns the metadata that a refresh in this run has fetched for the named secret, if there was one.
func Refreshed(l *ledger.Ledger, name string) (secret.Meta, bool) {
	if meta := lockOf(l, name).refreshed.Load(); meta != nil {
		return *meta, true
	}
	return secret.Meta{}, false
}
