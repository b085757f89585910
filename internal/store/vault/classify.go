package vault

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// unanswered classifies a failure to get any reply.
func (x *exchange) unanswered(target *url.URL, err error) *retry.Failure {
	where, cause := x.shown, x.scrub(err.Error())
	if target.Host != x.address.Host {
		where = fmt.Sprintf("%s, to which %s redirects,", x.scrub(target.Host), x.shown)
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	op, _ := errors.AsType[*net.OpError](err)
	switch {
	case untrusted:
		return retry.Fail(retry.Never, secret.Unconfigured,
			"The certificate of Vault at %s is not trusted: %s. Set ca_cert_file or VAULT_CACERT to the certificate of its CA. "+
				"If the certificate is for another host name, set tls_server_name to that name.",
			where, cause)
	case notTLS:
		return retry.Fail(retry.Never, secret.Unconfigured,
			"The server at %s does not speak TLS. Check the port, or use http:// if this Vault runs without TLS.", where)
	case op != nil && op.Op == "remote error" && strings.Contains(err.Error(), "certificate"):
		return retry.Fail(retry.Never, secret.Unconfigured,
			"Vault at %s refused the TLS handshake: %s. Check client_cert_file and client_key_file.", where, cause)
	case strings.Contains(err.Error(), "malformed HTTP"):
		return retry.Unsure(retry.Never, secret.BadReply,
			"The server at %s does not speak HTTP. Check the address and its port.", where)
	case !x.connected.Load():
		return retry.Fail(retry.UntilTimeout, secret.Unreachable,
			"Vault at %s cannot be reached: %s. Check the address, the network and that Vault is running.", where, cause)
	}
	// With either of these errors, an HTTP/2 server promises that it did not process the
	// request.
	refused := strings.Contains(err.Error(), "REFUSED_STREAM") || strings.Contains(err.Error(), "graceful shutdown GOAWAY")
	return &retry.Failure{Again: retry.UntilTimeout, MayHaveActed: !refused, Err: secret.Errorf(secret.Unreachable,
		"The connection to Vault at %s broke before the reply was complete: %s.", where, cause)}
}

// answered classifies a reply, of which readErr may have cut the body short.
func (x *exchange) answered(resp *http.Response, body []byte, readErr error) (*Reply, *retry.Failure) {
	status := resp.StatusCode
	e, parseErr := parseEnvelope(body)
	reply := x.replyFrom(status, e)
	reply.date, reply.cache = resp.Header.Get("Date"), resp.Header.Get(cacheHeader)
	succeeded := status/100 == 2
	isVaults := parseErr == nil && e.isVaults() || status == http.StatusNoContent ||
		// Unlike its other 404s, the one that Vault gives to a PATCH has no body.
		status == http.StatusNotFound && x.req.Method == http.MethodPatch && len(body) == 0
	if isVaults && status != http.StatusServiceUnavailable && status != http.StatusBadGateway && status != http.StatusGatewayTimeout {
		x.reachability.answered()
	}
	var failed *retry.Failure
	switch {
	case errors.Is(readErr, errOversize):
		failed = retry.Unsure(retry.Never, secret.TooLarge,
			"The reply from %s is over %d MiB, which is the provider's limit. Split the secret.",
			x.req.shown(), secret.MaxReplyBytes>>20)
	case readErr != nil:
		failed = x.unanswered(x.address, readErr)
	case secret.Is(parseErr, secret.TooLarge):
		failed = &retry.Failure{MayHaveActed: true, Err: secret.AsError(parseErr)}
	case !isVaults:
		failed = x.foreign(resp, body)
	case !succeeded:
		failed = x.refused(reply)
	case e.WrapInfo != nil && x.req.WrapTTL == 0:
		failed = &retry.Failure{MayHaveActed: true, Err: reply.withheld()}
	case e.Errors != nil && !e.hasResult(), !x.req.changes() && !e.hasResult():
		failed = &retry.Failure{MayHaveActed: true, Err: reply.Lacks("any data")}
	}
	if seconds, err := strconv.ParseInt(resp.Header.Get("Retry-After"), 10, 64); err == nil && failed != nil {
		// Capped, so that one generous header does not use up the whole timeout.
		failed.After = min(fromSeconds(seconds), x.timeout/4, 15*time.Second)
	}
	// An unusable success may still name a lease, which has to be ended.
	if isVaults || succeeded {
		return reply, failed
	}
	return nil, failed
}

// foreign classifies a reply that is not Vault's. Its body is not quoted: it may
// be anything, a secret included.
func (x *exchange) foreign(resp *http.Response, body []byte) *retry.Failure {
	status := resp.StatusCode
	said := strings.TrimSpace(strconv.Itoa(status) + " " + http.StatusText(status))
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return retry.Fail(retry.Never, secret.TooLarge, "A proxy in front of Vault at %s refused the request as too "+
			"large. Split the secret, or raise the proxy's limit.", x.shown)
	case passes(status):
		return &retry.Failure{Again: retry.UntilTimeout, MayHaveActed: status >= 500, Err: secret.Errorf(secret.Unreachable,
			"%s answered %s, probably from a proxy or load balancer. Check that Vault is running and unsealed behind it.",
			x.shown, said)}
	case status == http.StatusBadRequest && strings.Contains(string(body), "HTTP request to an HTTPS server"):
		return retry.Fail(retry.Never, secret.Unconfigured, "Vault at %s expects TLS. Begin the address with https://.", x.shown)
	}
	what := "something that is not Vault's JSON"
	if text := strings.TrimSpace(string(body)); strings.HasPrefix(text, "<") {
		what = "an HTML page"
	} else if text == "" || text == "{}" || text == "null" {
		what = "no data"
	}
	return &retry.Failure{MayHaveActed: status/100 != 4, Err: secret.Errorf(secret.BadReply,
		"%s answered %s with %s, for %s. Check that this is Vault's address, "+
			"and that no proxy or sign-in page answers in its place.", x.shown, said, what, x.req.shown())}
}

// passes reports whether a status may go away by itself.
func passes(status int) bool {
	switch status {
	case http.StatusTooManyRequests, http.StatusPreconditionFailed, http.StatusRequestTimeout:
		return true
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return false
	}
	return status >= 500
}

// refused classifies an error of Vault's own.
func (x *exchange) refused(r *Reply) *retry.Failure {
	path, said := x.req.shown(), x.quote(r)
	switch {
	case r.Status == http.StatusServiceUnavailable && r.Says("is sealed"):
		return retry.Fail(retry.UntilTimeout, secret.Sealed,
			"Vault at %s is sealed. Unseal it with `vault operator unseal`, and run again.", x.shown)
	case r.Status >= 500 && r.Says("local node not active", "no active vault instance", "vault is in standby mode"),
		r.Status == http.StatusBadRequest && r.Says("upgrading from non-versioned", "waiting for the primary to upgrade"),
		r.Status == http.StatusPreconditionFailed:
		return retry.Fail(retry.UntilTimeout, secret.Unreachable,
			"Vault at %s is not ready to serve %s: %s. Check the cluster with `vault status`.", x.shown, path, said)
	case r.Status == http.StatusTooManyRequests:
		return retry.Fail(retry.UntilTimeout, secret.Unreachable,
			"Vault at %s is limiting requests: %s. Lower -parallelism, or have the quota raised.", x.shown, said)
	case r.Status == http.StatusRequestEntityTooLarge, r.Says(tooLarge...):
		// Vault gives most of these as a 500.
		return retry.Fail(retry.Never, secret.TooLarge, "The request to %s exceeds one of Vault's size limits: %s. "+
			"Make the value smaller, or split it over several secrets.", path, said)
	case r.Says("transaction commit failed") && strings.HasPrefix(x.req.Path, "auth/"):
		// OpenBao rolled the request back, as it does to one of two that make a secret ID at once.
		// An auth method makes nothing outside its storage, so no credential is left.
		return retry.Fail(retry.UntilTimeout, secret.Failed,
			"Vault rolled back the request to %s, because others changed the same data. Lower -parallelism.", path)
	case passes(r.Status) && r.Status != http.StatusInternalServerError:
		return retry.Unsure(retry.UntilTimeout, secret.Unreachable,
			"Vault at %s could not serve %s: %s. Check the cluster with `vault status`.", x.shown, path, said)
	case r.Status == http.StatusInternalServerError && !r.Says(noSuchAccessor):
		return retry.Unsure(retry.UntilTimeout, secret.Failed,
			"Vault failed on %s: %s. Its log may say more.", path, said)
	case r.Status == http.StatusNotFound && r.Says("no handler for route"):
		failed := &retry.Failure{Err: x.noMount(path, x.req.Namespace)}
		if x.mountGroupOf(x.req.Namespace, x.req.Path).mayStillAppear() {
			failed.Again = x.briefly()
		}
		return failed
	case r.Status == http.StatusNotFound && strings.Contains(strings.Join(r.Warnings, " "), "Invalid path for a versioned"):
		return retry.Fail(retry.Never, secret.Failed, "%s is in a KV v2 mount, which has no such path. Check the mount. "+
			"If it was upgraded to KV v2 during this run, run again.", path)
	case r.Status == http.StatusNotFound && r.errors == "":
		return retry.Fail(retry.Never, secret.Missing, "Vault has nothing at %s.", x.place(path, x.req.Namespace))
	case r.Status == http.StatusNotFound && r.Says("unsupported path"), r.Status == http.StatusMethodNotAllowed:
		return retry.Fail(retry.Never, secret.Unsupported, "Vault has no %s operation at %s: %s. "+
			"`vault path-help %[2]s` shows what the path takes.", x.req.method(), path, said)
	case x.req.anonymous:
		// Without a token, a wrong mount is a plain "permission denied" too.
		return retry.Fail(retry.Never, secret.BadLogin, "Vault refused the login at %s: %s. "+
			"Check the credentials, role and mount in the provider's login block. "+
			"The login is not tried again, since that could lock the account.", x.place(path, x.req.Namespace), said)
	case r.Says("invalid token", "missing client token"), x.as.text() == "" && r.errors == "permission denied":
		// This is a missing or bad token. Where an agent added a token of its own, Vault words
		// a denial differently.
		return &retry.Failure{Err: x.as.rejected(x.shown)}
	case r.Status == http.StatusForbidden:
		return &retry.Failure{Err: x.denied(r)}
	case r.Says("check-and-set parameter did not match"):
		return &retry.Failure{Err: changed(path)}
	}
	return retry.Fail(retry.Never, secret.Failed, "Vault refused the request to %s: %s.", x.place(path, x.req.Namespace), said)
}

var tooLarge = []string{
	"exceeds allowed", "exceeds maximum", "request body too large", "value being too large", "value is too large",
	"password length exceeds",
}

// quote gives Vault's errors on one line, without the list that it wraps them in.
func (x *exchange) quote(r *Reply) string {
	text := x.scrub(r.errors)
	text = regexp.MustCompile(`\d+ errors? occurred:\s+\* `).ReplaceAllString(text, "")
	text = regexp.MustCompile(`\s{2,}\* `).ReplaceAllString(text, "; ")
	return cmp.Or(strings.TrimRight(text, ". "), "status "+strconv.Itoa(r.Status))
}

// denied leaves the remedy to Client.send, which may have to ask Vault for it.
func (x *exchange) denied(r *Reply) *secret.Error {
	path, reason := x.req.shown(), ""
	if x.req.Method == MethodList {
		path += "/"
	}
	if said := x.quote(r); said != "permission denied" {
		reason = " (" + said + ")"
	}
	return secret.Errorf(secret.Denied, "Vault denied the request to %s%s.", x.place(path, x.req.Namespace), reason)
}
