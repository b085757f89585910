package retry

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Quota paces the requests that a service counts together, so that a large run stays
// within their limit. Other clients may use the same quota, so throttling must still be
// retried. A nil Quota has no limit.
type Quota struct {
	limiter *rate.Limiter
	period  time.Duration
	// counted has an entry for each request that the service may still count.
	counted chan struct{}
}

// NewQuota lets at most limit requests through in any period. A tenth of them may go at
// once, so a small run never waits, and the rest are spread evenly.
func NewQuota(limit int, period time.Duration) *Quota {
	burst := max(limit/10, 1)
	spread := max(limit-burst, 1)
	return &Quota{rate.NewLimiter(rate.Limit(float64(spread)/period.Seconds()), burst), period, make(chan struct{}, limit)}
}

// Wait returns when it is the caller's turn, or when ctx ends. The wait does not count
// against a timeout that WithTimeout set.
func (q *Quota) Wait(ctx context.Context) error {
	if q == nil {
		return nil
	}
	turn := q.limiter.Reserve()
	if turn.Delay() == 0 {
		return nil
	}
	defer stopClocks(ctx)()
	if err := Sleep(ctx, turn.Delay()); err != nil {
		turn.Cancel()
		return secret.AsError(err)
	}
	return nil
}

// send makes an attempt in its turn. Requests that are delayed on their way reach the service
// closer together than they left, so each one counts until a period after its answer.
func (q *Quota) send(ctx context.Context, attempt func() *Failure) *Failure {
	if q == nil {
		return attempt()
	}
	err := q.Wait(ctx)
	if err == nil {
		err = q.count(ctx)
	}
	if err != nil {
		return &Failure{Err: secret.AsError(err), CutShort: true}
	}
	defer time.AfterFunc(q.period, func() { <-q.counted })
	return attempt()
}

// count waits until the service has room for one more request.
func (q *Quota) count(ctx context.Context) error {
	select {
	case q.counted <- struct{}{}:
		return nil
	default:
	}
	defer stopClocks(ctx)()
	select {
	case q.counted <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
