// Package vault is the store for HashiCorp Vault and OpenBao. Everything in it
// reaches the server through Client.Do.
//
// vault/api supplies the TLS set-up and the token helper, but not the requests:
// its client reads the environment whatever it is given, repeats requests that
// mint credentials, and buffers replies of any size.
package vault

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// Client is one Vault, as one identity. It is safe for concurrent use, and
// remembers mounts but never a secret.
type Client struct {
	address     *url.URL
	shown       string // the address as messages give it
	namespace   string
	headers     http.Header
	hidden      []secret.Value // header values, which may be a gateway's credentials
	timeout     time.Duration
	noRedirects bool
	transport   *http.Transport
	leases      *lease.Keeper

	protocolResets protocolResets
	reachability   reachability
	identity       identity
	// mountGroups holds a *mountGroup for each namespace and first segment.
	mountGroups sync.Map
	// lacksEvictionPath remembers which of evictionPaths do not exist.
	lacksEvictionPath [len(evictionPaths)]atomic.Bool
	// unrevokable holds the ways to revoke a lease that a token was denied.
	unrevokable sync.Map
	// listsWhole holds the mounts that are known to list a folder in one reply.
	listsWhole sync.Map
}

// New returns a client for cfg, with the environment filling what cfg leaves
// out. It makes no request.
func New(cfg Config) (*Client, error) {
	cfg, err := cfg.withEnvironment()
	if err != nil {
		return nil, err
	}
	c := &Client{timeout: cfg.Timeout, noRedirects: cfg.noRedirects, leases: cmp.Or(cfg.Leases, &lease.Keeper{})}
	if c.transport, c.address, err = cfg.connection(&c.protocolResets); err != nil {
		return nil, err
	}
	shown, _ := url.Parse(cfg.Address)
	shown.User = nil
	c.shown = shown.String()
	if c.namespace, err = driver.TidySegments("namespace", cfg.Namespace); err != nil || !fitsHeader(c.namespace) {
		return nil, secret.Errorf(secret.Unconfigured, "The Vault namespace has a control character, or a . or .. segment. "+
			"Correct namespace in the provider's vault block, or VAULT_NAMESPACE.")
	}
	if c.headers, c.hidden, err = cfg.headers(); err != nil {
		return nil, err
	}
	if cfg.Login != nil {
		if err := cfg.Login.check(); err != nil {
			return nil, err
		}
	}
	c.identity = identity{login: cfg.Login, supplied: sync.OnceValues(cfg.suppliedToken), getenv: cfg.Getenv, turn: newGate()}
	return c, nil
}

// Bound limits an operation of several requests to the provider's timeout. A
// single Do bounds itself.
func (c *Client) Bound(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, c.timeout)
}

// gate is a mutex that a context can stop waiting for.
type gate chan struct{}

func newGate() gate { return make(gate, 1) }

func (c *Client) enter(ctx context.Context, g gate) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return c.stopped(ctx, nil)
	}
}

func (g gate) leave() { <-g }
