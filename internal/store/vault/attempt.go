package vault

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

const (
	wrapHeader   = "X-Vault-Wrap-Ttl"
	maxRedirects = 4
)

var errNoConnection = errors.New("the connection timed out (a longer timeout in the provider allows more time)")

// exchange is one attempt at a request, with the redirects that it follows.
type exchange struct {
	*Client
	req Request
	as  *session
	// since is when the first attempt began.
	since time.Time
	// connected is set while the request may be on its way to a server.
	connected atomic.Bool
}

// run sends the request. It gives up when wire ends. It also gives up when caller ends, but
// only if nothing has been sent, so that a reply with a credential is not lost.
func (x *exchange) run(caller, wire context.Context) (*Reply, *retry.Failure) {
	ctx, cancel := context.WithCancelCause(wire)
	defer cancel(nil)
	defer context.AfterFunc(caller, func() {
		if !x.connected.Load() {
			cancel(caller.Err())
		}
	})()
	if wait, limited := x.reachability.connectWait(x.timeout); limited {
		timer := time.AfterFunc(wait, func() {
			if _, limited := x.reachability.connectWait(x.timeout); limited && !x.connected.Load() {
				cancel(errNoConnection)
			}
		})
		defer timer.Stop()
	}

	target := x.url()
	for range maxRedirects + 1 {
		x.connected.Store(false)
		resp, err := x.transport.RoundTrip(x.httpRequest(x.traced(ctx, cancel), target))
		if err != nil {
			if errors.Is(context.Cause(ctx), errNotReplayed) {
				err = errNotReplayed
			}
			return nil, x.unanswered(target, err)
		}
		body, err := readBody(resp)
		if resp.StatusCode/100 != 3 {
			return x.answered(resp, body, err)
		}
		next, refusal := x.redirect(target, resp)
		if refusal != nil {
			return nil, &retry.Failure{Err: refusal}
		}
		target = next
	}
	return nil, retry.Fail(x.briefly(), secret.BadReply,
		"Vault at %s redirects in a loop. Check that each node's api_addr names that node and not the load balancer, "+
			"or use the active node's address.", x.shown)
}

// briefly is for a failure that passes soon or never, as while a cluster elects its leader.
func (x *exchange) briefly() retry.Again {
	if time.Since(x.since) > briefWait {
		return retry.Never
	}
	return retry.UntilTimeout
}

// traced watches one round trip for the connections that it gets.
func (x *exchange) traced(ctx context.Context, cancel context.CancelCauseFunc) context.Context {
	guard := &replayGuard{resets: &x.protocolResets}
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(got httptrace.GotConnInfo) {
		x.connected.Store(true)
		if x.req.Class == Mints && !guard.allows(got.Conn) {
			cancel(errNotReplayed)
		}
	}})
}

func (x *exchange) url() *url.URL {
	u := *x.address
	u.Path, u.RawPath = strings.TrimRight(u.Path, "/")+"/v1/"+x.req.Path, ""
	query := x.req.Query
	if x.req.Method == MethodList {
		// Proxies know GET, and not all of them pass LIST.
		query = merged(query, url.Values{"list": {"true"}})
	}
	u.RawQuery = query.Encode()
	return &u
}

func (x *exchange) httpRequest(ctx context.Context, target *url.URL) *http.Request {
	r := (&http.Request{Method: x.req.method(), URL: target, Header: x.headers.Clone()}).WithContext(ctx)
	if r.Method == MethodList {
		r.Method = http.MethodGet
	}
	if target.Host == x.address.Host {
		r.Host = r.Header.Get("Host")
		if user := x.address.User; user != nil {
			password, _ := user.Password()
			r.SetBasicAuth(user.Username(), password)
		}
	}
	if token := x.as.text(); token != "" {
		r.Header.Set(api.AuthHeaderName, token)
	}
	if namespace := x.namespaceFor(x.req.Namespace); namespace != "" {
		r.Header.Set(api.NamespaceHeaderName, namespace)
	}
	if x.req.WrapTTL > 0 {
		r.Header.Set(wrapHeader, Seconds(x.req.WrapTTL))
	}
	if x.req.Class == Mints {
		r.Header.Set(nonceHeader, rand.Text())
	}
	if x.req.Body != nil {
		body := secret.NewValue(x.req.Body).JSON()
		r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Header.Set("Content-Type", "application/json")
		if r.Method == http.MethodPatch {
			r.Header.Set("Content-Type", "application/merge-patch+json")
		}
	}
	return r
}

// Seconds writes a duration as Vault reads one, rounded up to whole seconds.
func Seconds(d time.Duration) string {
	return strconv.FormatInt(int64((d+time.Second-1)/time.Second), 10) + "s"
}

var errOversize = errors.New("oversize reply")

// readBody returns what it could read, also with an error.
func readBody(resp *http.Response) ([]byte, error) {
	defer resp.Body.Close()
	body, err := io.ReadAll(io.LimitReader(resp.Body, secret.MaxReplyBytes+1))
	if len(body) > secret.MaxReplyBytes {
		return body[:64<<10], errOversize // enough to name a lease
	}
	return body, err
}

// redirect follows a standby to the active node. The token goes along, so
// nothing else is followed, such as a gateway's sign-in page.
func (x *exchange) redirect(from *url.URL, resp *http.Response) (*url.URL, *secret.Error) {
	next, err := from.Parse(resp.Header.Get("Location"))
	if err != nil || resp.Header.Get("Location") == "" || next.Scheme != "http" && next.Scheme != "https" {
		return nil, secret.Errorf(secret.BadReply,
			"%s answered with status %d and no usable location. Check that this is Vault's address.", x.shown, resp.StatusCode)
	}
	origin := x.scrub(next.Scheme + "://" + next.Host)
	switch {
	case from.Scheme == "https" && next.Scheme != "https":
		return nil, secret.Errorf(secret.BadReply, "Vault at %s redirects to %s, where the token would travel unencrypted, "+
			"so the provider did not follow the redirect. Give each node an https api_addr.", x.shown, origin)
	case resp.StatusCode == http.StatusSeeOther || !strings.HasSuffix(strings.TrimSuffix(next.Path, "/"), "/v1/"+x.req.Path):
		return nil, secret.Errorf(secret.BadReply, "%s redirects to a page of %s that is not Vault's API, "+
			"perhaps to sign in. Check the address, or give the gateway's credentials in headers.", x.shown, origin)
	case x.noRedirects:
		return nil, secret.Errorf(secret.BadReply, "Vault at %s redirects to %s, and VAULT_DISABLE_REDIRECTS is set. "+
			"Unset it, or use the active node's address.", x.shown, origin)
	}
	// A redirect that dropped the query would read another version than was asked for.
	next.RawQuery = from.RawQuery
	return next, nil
}

func (x *exchange) scrub(text string) string {
	secrets := append([]secret.Value{secret.NewValue(x.as.text())}, x.req.Secrets...)
	return secret.Scrub(text, append(secrets, x.hidden...)...)
}
