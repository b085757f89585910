package vault

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// session is one token. The nil session sends none.
type session struct {
	token  secret.Value
	source string // completes "the token from …"
	// held is the token's own lease, the parent of the leases that the token makes. For a
	// supplied token it is nil until the first of those, and identity.turn guards it.
	held *lease.Lease
	// namespace is the one that the token belongs to, once that is known.
	namespace atomic.Pointer[string]

	ours bool          // from the provider's own login
	ttl  time.Duration // at that login
}

func (s *session) text() string {
	if s == nil {
		return ""
	}
	return driver.TextOf(s.token)
}

// lasts reports whether the token is good for at least that much longer.
func (s *session) lasts(d time.Duration) bool {
	if !s.ours {
		return true // there is no other to be had
	}
	expiry := s.held.Expiry()
	return expiry.IsZero() || time.Until(expiry) > d
}

// fresh reports whether the token has over a third of its TTL left. A token is renewed at half
// of its TTL, so only one that has reached its maximum, or cannot be renewed, stops being
// fresh.
func (s *session) fresh() bool { return s != nil && s.lasts(s.ttl/3) }

// rejected is the error for a token that Vault does not know.
func (s *session) rejected(address string) *secret.Error {
	switch {
	case s.text() == "":
		return secret.Errorf(secret.BadLogin, "No token was found for Vault at %s. "+
			"Run `vault login`, set VAULT_TOKEN, or give token or a login block in the provider's vault block.", address)
	case s.ours:
		return secret.Errorf(secret.BadLogin, "Vault at %s no longer accepts the token from %s: "+
			"it has expired, was revoked or is used up. "+
			"Check the role's token_ttl, token_max_ttl, token_num_uses and token_bound_cidrs.",
			address, s.source)
	}
	return secret.Errorf(secret.BadLogin, "Vault at %s does not accept the token from %s: the token is mistyped, expired or revoked, "+
		"is bound to other IP addresses, or belongs to another server. "+
		"Get a new token, for example with `vault login`.", address, s.source)
}

// identity is who the provider is to Vault.
type identity struct {
	login    *Login // nil with a supplied token
	supplied func() (*session, error)
	getenv   func(string) string

	current   atomic.Pointer[session]
	turn      gate      // for getting a token, or looking it up
	refusal   error     // of a login that must not be tried again; guarded by turn
	unwrapped unwrapped // guarded by turn
}

// withSession calls send, within the provider's timeout, with the token for req.
func (c *Client) withSession(ctx context.Context, req Request, send func(context.Context, *session) (*Reply, error)) (*Reply, error) {
	ctx, cancel := c.Bound(ctx)
	defer cancel()
	switch {
	case req.as != nil:
		return send(ctx, req.as)
	case !req.Token.IsNull():
		return send(ctx, &session{token: req.Token, source: "this block"})
	}
	for second := false; ; second = true {
		as, err := c.currentSession(ctx)
		if err != nil {
			return nil, err
		}
		reply, err := send(ctx, as)
		if second || !as.ours || !secret.Is(err, secret.BadLogin) || secret.AsError(err).Uncertain {
			return reply, err
		}
		// Someone revoked the login's token, and Vault did not act on the request.
		c.identity.current.CompareAndSwap(as, nil)
	}
}

func (c *Client) currentSession(ctx context.Context) (*session, error) {
	id := &c.identity
	if as := id.current.Load(); as.fresh() {
		return as, nil
	}
	if err := c.enter(ctx, id.turn); err != nil {
		return nil, err
	}
	defer id.turn.leave()
	old := id.current.Load()
	if old.fresh() {
		return old, nil
	}
	get := c.logIn
	if id.login == nil {
		get = c.awaitSupplied
	}
	as, err := get(ctx, old)
	switch {
	case err == nil:
		// The old token stays held, for the leases that depend on it.
		id.current.Store(as)
	case old != nil && old.lasts(0):
		return old, nil // a single-use secret ID, say, allows no second login
	}
	return as, err
}

// awaitSupplied does not let a token helper that hangs hold up an interrupt.
func (c *Client) awaitSupplied(ctx context.Context, _ *session) (*session, error) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, _ = c.identity.supplied()
	}()
	select {
	case <-done:
		return c.identity.supplied()
	case <-ctx.Done():
		if err := secret.AsError(ctx.Err()); err.Kind == secret.Interrupted {
			return nil, err
		}
		return nil, secret.Errorf(secret.Unconfigured, "Vault's token helper did not finish in time. Fix the helper, or set VAULT_TOKEN.")
	}
}
