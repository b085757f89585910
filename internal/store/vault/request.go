package vault

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// Class says what repeating a request would do.
type Class int

const (
	// Mints is a request that makes a credential. It is sent once, and again only
	// where Vault surely did not act on it. It is the zero value, so that a
	// forgotten class errs on the safe side.
	Mints Class = iota
	// Repeatable is a request that does no harm twice: a read, a check-and-set
	// write, a renewal, a revocation.
	Repeatable
)

// MethodList is the Method that lists the keys below a path.
const MethodList = "LIST"

// Request is one call to Vault's API.
type Request struct {
	Class  Class
	Method string // GET if empty
	// Path has no /v1/ and no escaping. A . or .. segment is refused.
	Path string
	// Namespace is as in a Ref: empty for the provider's, "/" for the root.
	Namespace string
	Query     url.Values
	Body      map[string]any
	// Secrets are hidden in whatever the server says. The token always is.
	Secrets []secret.Value
	// Capabilities are what a denial asks for. The default follows Method: read,
	// list, update, patch or delete.
	Capabilities []string
	// WrapTTL asks for a wrapping token in place of the reply.
	WrapTTL time.Duration
	// Token, if set, is sent in place of the provider's.
	Token secret.Value

	shownPath string   // what errors say in place of Path, if set
	anonymous bool     // a login, which carries no token
	as        *session // in place of the provider's current one
}

func (r Request) method() string { return cmp.Or(r.Method, http.MethodGet) }

// changes reports whether the request may have an effect.
func (r Request) changes() bool {
	return r.Class == Mints || r.method() != http.MethodGet && r.method() != MethodList
}

// Do sends a request, and repeats it as far as its class allows until the
// provider's timeout. Its error is a *secret.Error, which is Uncertain if the
// request may have taken effect; a 404 is Missing. If Vault's last answer was a
// refusal, the reply comes with the error, for its Status and Says.
//
// A request that makes something which must be ended goes through DoLeased.
func (c *Client) Do(ctx context.Context, req Request) (*Reply, error) {
	return c.withSession(ctx, req, func(ctx context.Context, as *session) (*Reply, error) {
		return c.send(ctx, ctx, req, as)
	})
}

// repeat starts attempts until ctx ends. An attempt that has been sent is awaited
// until wire ends, which may be later: a credential in its reply must not be lost.
func (c *Client) repeat(ctx, wire context.Context, req Request, as *session) (*Reply, error) {
	var err error
	if req.Path, err = driver.TidySegments("path", req.Path); err != nil {
		return nil, err
	}
	if err := c.reachability.begin(); err != nil {
		return nil, err
	}
	var reply *Reply
	start := time.Now()
	policy := retry.Request{Changes: req.changes(), NotIdempotent: req.Class == Mints, TimedOut: func(last *secret.Error) *secret.Error {
		cause := c.stopped(ctx, last)
		c.reachability.givesUp(cause)
		return cause
	}}
	err = retry.Do(ctx, policy, func() *retry.Failure {
		if ctx.Err() != nil {
			return &retry.Failure{Err: secret.AsError(ctx.Err()), CutShort: true}
		}
		answer, failed := (&exchange{Client: c, req: req, as: as, since: start}).run(ctx, wire)
		switch {
		case failed == nil:
			c.reachability.lastFailure.Store(nil)
		case ctx.Err() != nil && answer == nil:
			failed.CutShort = true
			return failed
		default:
			failed.Again = c.again(req, failed)
		}
		reply = answer
		return failed
	})
	if err != nil {
		return reply, explainUnrepeated(req, *secret.AsError(err))
	}
	return reply, nil
}

// again says whether a request is worth another attempt. If so, the failure is noted for the
// requests that wait behind this one.
func (c *Client) again(req Request, failed *retry.Failure) retry.Again {
	if failed.Again == retry.Never || req.Class == Mints && failed.MayHaveActed || c.reachability.givesUp(failed.Err) {
		return retry.Never
	}
	if !secret.Is(failed.Err, secret.Failed, secret.NoMount) { // which would be about this path alone
		c.reachability.lastFailure.Store(failed.Err)
	}
	return retry.UntilTimeout
}

// stopped explains why ctx ended the wait. With no failure of its own to tell of,
// a request gives the one that has been holding up the others.
func (c *Client) stopped(ctx context.Context, cause *secret.Error) *secret.Error {
	if errors.Is(ctx.Err(), context.Canceled) {
		return secret.AsError(ctx.Err())
	}
	if cause = cmp.Or(cause, c.reachability.lastFailure.Load()); cause != nil {
		return secret.Errorf(cause.Kind, "%s The provider kept trying until its timeout.", cause.Detail)
	}
	return secret.Errorf(secret.Unreachable, "Vault at %s did not answer in time. "+
		"Check the server, or raise the provider's timeout, which is %s.", c.shown, c.timeout)
}

// explainUnrepeated tells the user of a credential that may have been made.
func explainUnrepeated(req Request, e secret.Error) error {
	if e.Uncertain && req.Class == Mints && e.Kind != secret.Interrupted {
		e.Detail = strings.TrimRight(e.Detail, "\n") + " The request was not repeated, because Vault may have acted on it: " +
			"if Vault created a credential, that stays valid until its TTL ends. Run again to ask for a new one."
	}
	return &e
}

// shown is the path as errors name it.
func (r Request) shown() string { return cmp.Or(r.shownPath, r.Path) }
