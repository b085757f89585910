package vault

import (
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// A Vault Agent or Proxy with a cache keeps each reply that holds a renewable lease or token.
// It gives that reply to whoever sends the same request, and renews the credential until its
// maximum TTL. This file keeps the run's credentials out of that cache. Both programs are
// called the agent here.

const (
	// nonceHeader makes a request unlike any other, since the cache's key covers the headers.
	nonceHeader = "X-Secrets-Nonce"
	// cacheHeader is HIT or MISS in every successful reply that an agent passes on.
	cacheHeader = "X-Cache"
	// agentRenewalDelay allows for the renewal that an agent sends as soon as it caches a reply.
	agentRenewalDelay = 300 * time.Millisecond
)

// viaAgent reports whether the reply may be in an agent's cache.
func (r *Reply) viaAgent() bool { return r.cache == "HIT" || r.cache == "MISS" }

// refuseShared fails for a credential that a cache gave in spite of the nonce. Someone else
// got the same one, so it is not ours to use or to end.
func (r *Reply) refuseShared() error {
	if r.cache != "HIT" || r.LeaseID == "" && r.Auth == nil {
		return nil
	}
	return secret.Errorf(secret.BadReply, "The credential from %s came out of a cache, so someone else holds it too. "+
		"Make sure that no gateway removes the header %s before it reaches Vault Agent or Proxy, "+
		"or connect directly to Vault.", r.path, nonceHeader)
}

// evictionPaths are where a Proxy and an Agent take evictions. Each passes the other's path on
// to Vault, which answers with a 404 or with the page of its UI.
var evictionPaths = [...]string{"/proxy/v1/cache-clear", "/agent/v1/cache-clear"}

// evict has the agent forget a reply, which stops it from renewing the credential in it. That
// must be one that this run made. A failure is ignored: the run still ends the credential.
func (c *Client) evict(ctx context.Context, reply *Reply) {
	var entry map[string]any
	switch {
	case !reply.viaAgent():
		return
	case reply.LeaseID != "" && reply.Renewable:
		entry = map[string]any{"type": "lease", "value": reply.LeaseID}
	case reply.Auth != nil && reply.Auth.Renewable:
		entry = map[string]any{"type": "token_accessor", "value": reply.Auth.Accessor}
	default:
		return
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	x := &exchange{Client: c, req: Request{Class: Repeatable, Method: http.MethodPost, Body: entry}}
	for i, path := range evictionPaths {
		if c.lacksEvictionPath[i].Load() {
			continue
		}
		target := *c.address
		target.Path, target.RawPath = strings.TrimRight(target.Path, "/")+path, ""
		resp, err := c.transport.RoundTrip(x.httpRequest(ctx, &target))
		if err != nil {
			return
		}
		if body, _ := readBody(resp); resp.StatusCode == http.StatusOK && len(body) == 0 {
			return
		}
		c.lacksEvictionPath[i].Store(!passes(resp.StatusCode))
	}
}

// cutShortViaAgent renews the lease for one last second, and returns the TTL that it then has.
//
// The agent would cache the reply to a plain renewal, and at once renew the lease to its full
// TTL again. It cannot see into a wrapped reply. Nor do we, so a lookup tells the result, and
// shows whether a renewal of the agent's came after ours.
func (l *leased) cutShortViaAgent(ctx context.Context) (ttl time.Duration, reply *Reply, err error) {
	for range 3 {
		_ = retry.Sleep(ctx, time.Until(l.lastCached.Load().Add(agentRenewalDelay))) // the renewal notices if ctx has ended
		renewal := l.renewal(time.Second)
		renewal.WrapTTL = time.Second
		if reply, err = l.Do(ctx, renewal); err != nil {
			return 0, reply, err
		}
		if reply, err = l.Do(ctx, l.request("sys/leases/lookup", map[string]any{"lease_id": l.id})); err != nil {
			return 0, reply, err
		}
		var found struct{ TTL int64 }
		if err = reply.Decode(&found); err != nil {
			return 0, reply, err
		}
		if ttl = fromSeconds(found.TTL); ttl <= shortEnough {
			break
		}
	}
	return ttl, reply, nil
}
