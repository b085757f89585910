// Package retry decides when a request is sent. It repeats one that failed for a passing
// reason, paces many to a quota, and waits for a server to show a change. A context bounds all three.
package retry

import (
	"context"
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Request is what Do needs to know about the request that it repeats.
type Request struct {
	// Changes is true if the request has an effect. Its error is then Uncertain if
	// any attempt may have been acted on.
	Changes bool
	// NotIdempotent is true if the effect would happen twice. The request is then
	// sent again only if the server surely did not act on it.
	NotIdempotent bool
	// Quota, if set, is waited for before each attempt.
	Quota *Quota
	// TimedOut, if set, words the error for a request that ran out of time. It is given
	// the last failure that was not CutShort, or nil.
	TimedOut func(last *secret.Error) *secret.Error
}

// Failure is an attempt that failed.
type Failure struct {
	Err   *secret.Error
	Again Again
	// After is the least pause that the server asked for.
	After time.Duration
	// MayHaveActed is true unless the request never left, or was refused.
	MayHaveActed bool
	// CutShort is true if the context ended the attempt. What the server said to an
	// earlier attempt then explains more.
	CutShort bool
}

// Fail words the failure of an attempt on which the server did not act.
func Fail(again Again, kind secret.Kind, format string, args ...any) *Failure {
	return &Failure{Again: again, Err: secret.Errorf(kind, format, args...)}
}

// Unsure words the failure of an attempt on which the server may have acted.
func Unsure(again Again, kind secret.Kind, format string, args ...any) *Failure {
	return &Failure{Again: again, Err: secret.Errorf(kind, format, args...), MayHaveActed: true}
}

// After reads the pause that an HTTP reply asks for.
func After(header http.Header) time.Duration {
	seconds, _ := strconv.Atoi(header.Get("Retry-After"))
	return time.Duration(seconds) * time.Second
}

// Again says for how long a failure is worth trying again.
type Again int

const (
	// Never is for a refusal, which would only be repeated.
	Never Again = iota
	// AFewTimes is for a connection that fails, since a wrong address does not get better.
	AFewTimes
	// UntilTimeout is for throttling and outages.
	UntilTimeout
)

// few is how many failures of the kind AFewTimes end a request.
const few = 4

// Do calls attempt until it returns nil, fails for good, or ctx ends. Its error is
// a *secret.Error.
func Do(ctx context.Context, req Request, attempt func() *Failure) error {
	var (
		failed       *Failure
		last         *secret.Error // of the last attempt that was not cut short
		uncertain    bool
		failedOfAFew int
	)
	stopped := Until(ctx, func() bool {
		if failed = req.Quota.send(ctx, attempt); failed == nil {
			return true
		}
		uncertain = uncertain || req.Changes && failed.MayHaveActed
		if failed.CutShort && ctx.Err() != nil {
			return false
		}
		last = failed.Err
		if failed.Again == AFewTimes {
			failedOfAFew++
		}
		if failed.Again == Never || failedOfAFew == few || req.NotIdempotent && failed.MayHaveActed {
			return true
		}
		_ = Sleep(ctx, failed.After) // Until notices if ctx has ended
		return false
	})
	switch {
	case failed == nil:
		return nil
	case errors.Is(stopped, context.Canceled):
		last = secret.AsError(stopped)
	case stopped != nil && req.TimedOut != nil:
		last = req.TimedOut(last)
	case last == nil:
		last = failed.Err
	}
	err := *last
	err.Uncertain = uncertain
	return &err
}

// Until calls done until it returns true, and returns ctx's error if that ends
// first. It pauses for about 50 ms, and twice as long each time, up to about 2 s.
func Until(ctx context.Context, done func() bool) error {
	for pause := 50 * time.Millisecond; !done(); pause = min(2*pause, 2*time.Second) {
		// The jitter keeps the retries of parallel resources apart.
		if err := Sleep(ctx, pause/2+rand.N(pause)); err != nil {
			return err
		}
	}
	return nil
}

// Await waits for a server to show a change that it has accepted. An error from shown ends the wait.
// If ctx ends it, the error is Uncertain.
func Await(ctx context.Context, shown func() (bool, error)) (err error) {
	stopped := Until(ctx, func() (ok bool) {
		ok, err = shown()
		return ok || err != nil
	})
	if stopped != nil {
		return secret.Uncertain(stopped)
	}
	return err
}

// While repeats a call for as long as it fails with the given kind. If ctx ends first, the last failure is the error.
func While(ctx context.Context, kind secret.Kind, call func() error) (err error) {
	_ = Until(ctx, func() bool {
		err = call()
		return !secret.Is(err, kind)
	})
	return err
}

// Sleep pauses, and returns ctx's error if that has ended.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err()
}
