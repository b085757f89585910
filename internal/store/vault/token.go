package vault

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// TokenRequest describes a token. A zero field leaves the choice to Vault.
type TokenRequest struct {
	Namespace, Role string
	Policies        []string
	NoDefaultPolicy bool
	TTL, MaxTTL     time.Duration
	Orphan          bool
	DisplayName     string
	Metadata        map[string]string
}

// CreateToken makes a token, which is renewed until it is revoked.
func (c *Client) CreateToken(ctx context.Context, ask TokenRequest) (*Token, Grant, error) {
	path := "auth/token/create"
	if ask.Role != "" {
		path += "/" + ask.Role
	} else if ask.Orphan {
		path += "-orphan"
	}
	reply, grant, err := c.mint(ctx, Request{Path: path, Namespace: ask.Namespace, Body: map[string]any{
		"policies": ask.Policies, "no_default_policy": ask.NoDefaultPolicy,
		"ttl": ask.TTL, "explicit_max_ttl": ask.MaxTTL,
		"display_name": ask.DisplayName, "meta": ask.Metadata,
	}}, func(reply *Reply) *lease.Terms { return c.tokenTerms(reply.Auth, ask.Namespace, false) })
	if err == nil && reply.Auth == nil {
		err = reply.Lacks("a token")
	}
	if err != nil {
		return nil, grant, err
	}
	return reply.Auth, grant, nil
}

// errTokenReplaced is for a Vault Agent or Proxy that sends its own token with every request.
// A request that our token makes about itself would then reach the proxy's token.
var errTokenReplaced = secret.Errorf(secret.Denied, `A proxy replaces every token with its own, as Vault Agent and Proxy do `+
	`with use_auto_auth_token = "force".`)

// madeToken is a token that this run made. It renews and revokes itself, as the default policy
// allows. Where it cannot, the provider's token acts on its accessor: the new token may lack
// that policy, be bound to other addresses, or be replaced on its way to Vault.
type madeToken struct {
	*Client
	accessor  string
	namespace string
	self      *session
	login     bool // it is the provider's token, so there is no other to act for it
}

// tokenTerms are the terms of a token that Vault made in the given namespace, or nil for no token.
func (c *Client) tokenTerms(token *Token, namespace string, login bool) *lease.Terms {
	if token == nil {
		return nil
	}
	t := madeToken{c, token.Accessor, namespace, &session{token: token.Value, source: "this run"}, login}
	terms := &lease.Terms{Kind: "token", ID: token.Accessor, TTL: token.TTL, Login: login, Standalone: token.Orphan && !login}
	if token.Renewable {
		terms.Renew = t.renew
	}
	// A batch token has no accessor, and can only expire.
	if token.Accessor != "" {
		terms.Kind, terms.End = "token with accessor", t.end
		terms.Remedy = c.cli("token revoke -accessor", namespace, token.Accessor)
	}
	if login {
		terms.Kind = "login " + terms.Kind
	}
	return terms
}

func (c *Client) postAs(ctx context.Context, as *session, namespace, path string, body map[string]any) (*Reply, error) {
	return c.Do(ctx, Request{Class: Repeatable, Method: http.MethodPost, Path: path, Namespace: namespace, Body: body, as: as})
}

func (c *Client) renewSelf(ctx context.Context, as *session, namespace string) (*Reply, error) {
	reply, err := c.postAs(ctx, as, namespace, "auth/token/renew-self", nil)
	if err == nil && reply.authTTL == nil {
		err = reply.Lacks("the token's new TTL")
	}
	return reply, err
}

func (t madeToken) renew(ctx context.Context) (time.Duration, error) {
	reply, err := t.renewSelf(ctx, t.self, t.namespace)
	if err == nil && (reply.Auth == nil || reply.Auth.Accessor != t.accessor) {
		err = errTokenReplaced
	}
	if t.needsAccessor(reply, err) {
		if reply, err = t.byAccessor(ctx, "auth/token/renew-accessor", err); err == nil && reply.authTTL == nil {
			err = reply.Lacks("the token's new TTL")
		}
	}
	if err != nil {
		return 0, err
	}
	t.evict(ctx, reply)
	return *reply.authTTL, nil
}

func (t madeToken) end(ctx context.Context) error {
	reply, err := t.proveSelf(ctx)
	if err == nil {
		reply, err = t.postAs(ctx, t.self, t.namespace, "auth/token/revoke-self", nil)
	}
	if t.needsAccessor(reply, err) {
		refusal := err
		// With the provider's token gone too, nothing is left to act with. That is no trouble
		// only if this token seemed dead as well.
		if reply, err = t.byAccessor(ctx, "auth/token/revoke-accessor", refusal); !secret.Is(refusal, secret.BadLogin) &&
			secret.Is(err, secret.BadLogin) {
			return err
		}
	}
	if secret.Is(err, secret.BadLogin) || reply.Says("invalid accessor") {
		return nil // it is gone already
	}
	return err
}

// proveSelf fails unless a request with this token reaches Vault as this token. Without that
// proof, revoke-self could revoke a proxy's token, and the leases of every application behind it.
func (t madeToken) proveSelf(ctx context.Context) (*Reply, error) {
	seen, reply, err := t.lookUpSelf(ctx, t.self, t.namespace)
	switch {
	case err == nil && seen.Accessor != t.accessor:
		return reply, errTokenReplaced
	case secret.Is(err, secret.Denied):
		// A policy may allow revoke-self alone. If Vault tells a made-up token from this one,
		// then tokens reach it as they are sent.
		toStranger, strangerErr := t.askAsStranger(ctx, t.namespace)
		if (secret.Is(strangerErr, secret.BadLogin) || toStranger.refusesToken()) && toStranger.errors != reply.errors {
			return reply, nil
		}
	}
	return reply, err
}

// needsAccessor reports whether the token failed to act for itself, though it may be alive.
func (t madeToken) needsAccessor(reply *Reply, err error) bool {
	if t.login {
		return errors.Is(err, errTokenReplaced)
	}
	// OpenBao refuses a token that is bound to other addresses just as it does a dead one.
	return secret.Is(err, secret.Denied) || secret.Is(err, secret.BadLogin) && reply.refusesToken()
}

func (t madeToken) byAccessor(ctx context.Context, path string, refusal error) (*Reply, error) {
	var as *session // the provider's
	if t.login {
		as = t.self // which the proxy replaces, with no need for another login
	}
	reply, err := t.postAs(ctx, as, t.namespace, path, map[string]any{"accessor": t.accessor})
	if secret.Is(err, secret.Denied) && errors.Is(refusal, errTokenReplaced) {
		remedy := "Use Vault's own address, or give the proxy's token the stanza below."
		if t.login {
			remedy = "So the login has no effect: remove the login block, or use Vault's own address."
		}
		err = secret.Errorf(secret.Denied, "%s %s %s", errTokenReplaced, remedy, err)
	}
	return reply, err
}
