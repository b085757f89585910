package lease

import (
	"context"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// A renewal is the schedule on which a lease is renewed. It runs on a timer of our own, because Terraform
// stops calling Renew after an interrupt or a warning, and no CLI calls Renew for a login token.
type renewal struct {
	state renewalState
	due   time.Time
	timer *time.Timer
}

// extend records a TTL counted from the given time. It schedules the next renewal for halfway, which leaves
// the other half for retries.
func (l *Lease) extend(from time.Time, ttl time.Duration) {
	l.ttl, l.expiry = ttl, from.Add(ttl)
	if l.terms.Renew != nil {
		l.scheduleRenewal(from.Add(ttl / 2))
	}
}

func (l *Lease) scheduleRenewal(due time.Time) {
	l.renewal.state, l.renewal.due = renewalScheduled, due
	l.resetTimer()
}

func (l *Lease) stopRenewing() {
	l.renewal.state = renewalOff
	l.resetTimer()
}

// resetTimer stops the timer, and starts it again if a renewal is scheduled.
func (l *Lease) resetTimer() {
	r := &l.renewal
	if r.timer != nil {
		r.timer.Stop()
	}
	if r.state == renewalScheduled {
		r.timer = time.AfterFunc(time.Until(r.due), func() { l.renewIfDue(context.Background()) })
	}
}

// Renew implements secret.Lease.
func (l *Lease) Renew(ctx context.Context) error {
	l.renewIfDue(ctx)
	l.keeper.mu.Lock()
	defer l.keeper.mu.Unlock()
	if warning := l.expiryWarning(); warning != "" {
		return secret.Errorf(secret.Failed, "%s", warning)
	}
	return nil
}

func (l *Lease) renewIfDue(ctx context.Context) {
	k := l.keeper
	k.mu.Lock()
	start, expiry := time.Now(), l.expiry
	unneeded := l.terms.OnDemand && l.dependents == 0
	if l.renewal.state != renewalScheduled || start.Before(l.renewal.due) || unneeded {
		k.mu.Unlock()
		return
	}
	l.renewal.state = renewalRunning
	k.mu.Unlock()

	// An attempt that hangs must leave time for another.
	ctx, cancel := context.WithTimeout(ctx, max(time.Until(expiry)/2, 2*time.Second))
	defer cancel()
	ttl, err := l.terms.Renew(ctx)

	k.mu.Lock()
	defer k.mu.Unlock()
	if l.renewal.state == renewalOff {
		return // The lease started ending during the request.
	}
	l.problems.renewErr = err
	left := time.Until(expiry)
	switch {
	case err == nil:
		// A server shortens the TTL as the lease nears its maximum. Once a renewal gains less than a second,
		// which is the unit that servers count in, the maximum is reached and another would be refused.
		atMaximum := ttl <= 0 || ttl < l.ttl && start.Add(ttl).Sub(expiry) < time.Second
		l.extend(start, ttl)
		if atMaximum {
			l.stopRenewing()
		}
	case left > 0 && secret.Is(err, secret.Unreachable, secret.Sealed, secret.BadReply, secret.Failed, secret.Interrupted):
		l.scheduleRenewal(time.Now().Add(min(max(left/4, 250*time.Millisecond), 30*time.Second)))
	default:
		l.stopRenewing()
	}
}
