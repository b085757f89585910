// Package lease holds, renews and ends everything that a run borrowed. To borrow is to ask a server for a
// credential that the run must give back, such as a token or a database login.
package lease

import (
	"context"
	"errors"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Terms describe a credential, and say how to renew and end it.
type Terms struct {
	// Kind is a noun for messages, such as "lease" or "token".
	Kind string
	// ID is shown to the user: a lease ID, an accessor or a serial, never a token.
	ID string
	// TTL is how long the credential lasts from now, or zero for ever.
	TTL time.Duration
	// Renew extends the credential and returns its new TTL. It is nil if the credential is not renewable.
	// It is tried again after an Unreachable, Sealed, BadReply, Failed or Interrupted error.
	Renew func(ctx context.Context) (time.Duration, error)
	// End revokes the credential, and succeeds if that is gone already. It is nil for a credential that can
	// only expire, and for one that is not ours to end, such as the user's token.
	End func(ctx context.Context) error
	// Remedy is a command with which the user can end the credential by hand.
	Remedy string

	// Login marks a token that the provider itself works with. The sweep ends it last, and its expiry is
	// reported only through the leases that depend on it.
	Login bool
	// OnDemand renews the credential only while other leases depend on it.
	OnDemand bool
	// Standalone marks a credential that does not die with its parent, such as a certificate. The parent is
	// still renewed for its sake, since End needs a token.
	Standalone bool
}

// Lease is one credential that a Keeper holds.
type Lease struct {
	keeper *Keeper
	terms  Terms
	// parent is the lease that this one dies with: Vault revokes a token's leases along with the token.
	parent *Lease
	// dependsOn must not be ended before this lease. It is the parent, or the token that Terms.End will use.
	dependsOn *Lease

	// The rest is guarded by keeper.mu. An unexported method locks it only if the method takes a context.

	state       state
	endReturned chan struct{} // closed when the lease leaves the state ending
	dependents  int           // leases that depend on this one, and pending requests that will
	kept        bool          // the credential is to outlive the run, so it is never revoked
	ttl         time.Duration // as last granted
	expiry      time.Time     // zero if there is none
	renewal     renewal
	problems    problems
}

var _ secret.Lease = (*Lease)(nil)

// ID implements secret.Lease.
func (l *Lease) ID() string { return l.terms.ID }

// Expiry implements secret.Lease. A lease dies with its parent, whatever TTL it was given.
func (l *Lease) Expiry() time.Time {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	return l.firstToExpire().expiry
}

// firstToExpire returns whichever of l and its ancestors expires first.
func (l *Lease) firstToExpire() *Lease {
	first := l
	for p := l.parent; p != nil; p = p.parent {
		if !p.expiry.IsZero() && (first.expiry.IsZero() || p.expiry.Before(first.expiry)) {
			first = p
		}
	}
	return first
}

func (l *Lease) expired() bool {
	expiry := l.firstToExpire().expiry
	return !expiry.IsZero() && !time.Now().Before(expiry)
}

// Keep implements secret.Lease. The lease's ancestors are kept too, since it would die with them. The lease
// is still renewed until End.
func (l *Lease) Keep() {
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	for p := l; p != nil; p = p.parent {
		p.kept = true
	}
}

// oursToRevoke reports whether ending the lease means calling Terms.End.
func (l *Lease) oursToRevoke() bool { return !l.kept && l.terms.End != nil }

// End implements secret.Lease. If other leases depend on this one, End returns at once, and the lease ends
// after the last of them. If revoking fails, the sweep tries again.
func (l *Lease) End(ctx context.Context) error {
	l.release(ctx)
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	if errors.Is(ctx.Err(), context.Canceled) {
		return nil // The run was interrupted. The sweep will end the lease, and report any problem.
	}
	if l.state != ended && l.dependents == 0 && l.problems.endErr == nil {
		l.problems.endErr = ctx.Err() // Another goroutine is ending the lease, and ctx ran out waiting for it.
	}
	err := l.problem()
	// A lease that waits for its dependents may yet fail to end, and then the sweep must report it.
	l.problems.reported = err != nil && (l.state == ended || l.problems.endErr != nil)
	return err
}

// release marks the lease as released, and ends it unless others depend on it. Problems are recorded, for End
// or the sweep to report.
func (l *Lease) release(ctx context.Context) {
	l.keeper.mu.Lock()
	l.markReleased()
	ready := l.dependents == 0
	l.keeper.mu.Unlock()
	if ready {
		l.endNow(ctx)
	}
}

// markReleased also records whether the credential lasted until now. If it expires later, no harm is done.
func (l *Lease) markReleased() {
	if l.state == inUse {
		l.state, l.problems.whileInUse = released, l.expiryWarning()
	}
}

// endNow ends a released lease, even if others depend on it. If another goroutine is ending the lease, endNow
// waits for it, and tries again if that attempt failed.
func (l *Lease) endNow(ctx context.Context) {
	k := l.keeper
	k.mu.Lock()
	for l.state == ending {
		returned := l.endReturned
		k.mu.Unlock()
		select {
		case <-returned:
		case <-ctx.Done():
			return
		}
		k.mu.Lock()
	}
	if l.state == ended {
		k.mu.Unlock()
		return
	}
	l.state, l.endReturned = ending, make(chan struct{})
	l.stopRenewing()
	revoke := l.oursToRevoke()
	k.mu.Unlock()

	var err error
	if revoke {
		err = l.terms.End(context.WithValue(ctx, endingKey{}, true))
	}

	k.mu.Lock()
	l.leaveEnding(err)
	done := l.state == ended
	if done && revoke {
		k.lastProgress = time.Now()
	}
	k.mu.Unlock()
	if done {
		l.dependsOn.removeDependent(ctx)
	}
}

// leaveEnding moves the lease on by the result of Terms.End.
func (l *Lease) leaveEnding(err error) {
	close(l.endReturned)
	if err != nil && !l.expired() {
		l.state = released
		// An earlier attempt's error tells the user more than "interrupted" does.
		if l.problems.endErr == nil || !secret.Is(err, secret.Interrupted) {
			l.problems.endErr = err
		}
		return
	}
	l.state, l.problems.endErr = ended, nil
	// The keeper keeps an ended lease only so that the sweep can report its problem.
	if l.problems.whileInUse == "" || l.problems.reported {
		delete(l.keeper.leases, l)
	}
}

// addDependent does nothing on a nil lease.
func (l *Lease) addDependent() {
	if l == nil {
		return
	}
	l.dependents++
	if l.dependents == 1 && l.terms.OnDemand {
		l.resetTimer() // The timer may have fired while there was no reason to renew.
	}
}

// removeDependent ends the lease if it was waiting only for this dependent. It does nothing on a nil lease.
func (l *Lease) removeDependent(ctx context.Context) {
	if l == nil {
		return
	}
	l.keeper.mu.Lock()
	l.dependents--
	ready := l.dependents == 0 && l.state != inUse
	l.keeper.mu.Unlock()
	if ready {
		l.endNow(ctx)
	}
}
