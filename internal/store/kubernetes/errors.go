package kubernetes

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"regexp"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// The server's messages can quote a Secret, and an admission webhook's can say anything. So no message
// is passed on. These find the names at the start of one, where only the server itself writes.
var (
	deniedUser = regexp.MustCompile(`^secrets (?:"[^"]*" )?is forbidden: User "([^"]+)" cannot \w+ resource "secrets"`)
	refuser    = regexp.MustCompile(`^(?:secrets "[^"]*" is forbidden: |Internal error occurred: failed calling )?` +
		`((?:admission )?webhook "[\w.-]+"|ValidatingAdmissionPolicy '[\w.-]+'|exceeded quota: [\w.-]+)`)
)

const withheld = "The server's message is withheld, since it may quote a secret."

// classifyRefusal takes an answer that is not a success.
func (s *Store) classifyRefusal(req request, answer reply) *retry.Failure {
	var status metav1.Status
	_ = json.Unmarshal(answer.body, &status) // a proxy, or the server's own limit on requests, answers in plain text
	after := retry.After(answer.header)
	switch code := answer.status; {
	case code == http.StatusTooManyRequests:
		return &retry.Failure{Again: retry.UntilTimeout, After: after, Err: secret.Errorf(secret.Unreachable,
			"Kubernetes at %s is throttling requests. Lower -parallelism, or raise the provider's timeout.", s.server)}
	case code >= 500:
		return &retry.Failure{Again: retry.UntilTimeout, After: after, MayHaveActed: true, Err: secret.Errorf(secret.Unreachable,
			"Kubernetes at %s failed with HTTP %d%s. %s", s.server, code, causeIn(status), withheld)}
	case refuser.MatchString(status.Message):
		// A webhook chooses its own status, so that 404 need not mean an absent Secret, nor 409 a newer one.
		return &retry.Failure{Err: errRefused(req, code, status)}
	case code == http.StatusRequestEntityTooLarge:
		return retry.Fail(retry.Never, secret.TooLarge,
			"%s is too large for the server, or for a proxy in front of it. Spread its values over several Secrets.", req.ref.Whole())
	case code == http.StatusUnauthorized:
		failure := retry.Fail(retry.Never, secret.BadLogin, "Kubernetes at %s refused the credentials from %s. "+
			"They may have expired, or be for another cluster. Renew them.", s.server, s.login)
		if s.plugin != "" || s.token.file != "" {
			failure.Again = retry.AFewTimes // the next attempt has new ones
		}
		return failure
	case status.Kind != "Status":
		return &retry.Failure{Err: s.errNotTheAPI(code)}
	}
	return &retry.Failure{Err: s.explainStatus(req, answer.status, status)}
}

func (s *Store) explainStatus(req request, code int, status metav1.Status) *secret.Error {
	ref, about := req.ref.Whole(), ""
	namespace, _ := req.place()
	if status.Details != nil {
		about = status.Details.Kind
	}
	user := deniedUser.FindStringSubmatch(status.Message)
	switch {
	case code == http.StatusConflict, code == http.StatusNotFound && about == "secrets" && req.verb == verbUpdate:
		return driver.Conflict(ref)
	case code == http.StatusNotFound && about == "secrets":
		return secret.Errorf(secret.Missing, "%s does not exist in the cluster at %s.", ref, s.server)
	case code == http.StatusNotFound && about == "namespaces":
		return secret.Errorf(secret.Failed, "The cluster at %s has no namespace %q. Create it first. "+
			"If this configuration creates it, build the path from that resource's name.", s.server, namespace)
	case code == http.StatusNotFound:
		// Taken for an absent Secret, this would have a new value generated.
		return s.errNotTheAPI(code)
	case code == http.StatusForbidden && user != nil:
		return s.errDenied(req, user[1])
	case code == http.StatusForbidden && strings.HasSuffix(status.Message, "because it is being terminated"):
		return secret.Errorf(secret.Failed, "The namespace %q is being deleted, and takes no new Secret. "+
			"Create it again when it has gone.", namespace)
	}
	return errRefused(req, code, status)
}

func errRefused(req request, code int, status metav1.Status) *secret.Error {
	return secret.Errorf(secret.Failed, "Kubernetes refused to %s %s, with HTTP %d%s. %s To see it, try the same with kubectl, "+
		"a made-up value and --dry-run=server.", req.verb.name, req.ref.Whole(), code, causeIn(status), withheld)
}

// causeIn names the webhook, the policy or the quota that a message starts with.
func causeIn(status metav1.Status) string {
	if found := refuser.FindStringSubmatch(status.Message); found != nil {
		return " (" + found[1] + ")"
	}
	return ""
}

func (s *Store) errDenied(req request, user string) *secret.Error {
	if user == "system:anonymous" {
		return secret.Errorf(secret.BadLogin, "Kubernetes at %s found no credentials in what came from %s. "+
			"Set token, exec, or client_cert_pem and client_key_pem.", s.server, s.login)
	}
	namespace, name := req.place()
	names := ""
	if req.verb.named {
		names = fmt.Sprintf("    resourceNames: [%q]\n", name)
	}
	return secret.Errorf(secret.Denied, "Kubernetes does not let %q %s %s. Bind that user to a Role in the namespace %q with this rule:\n\n"+
		"  - apiGroups: [\"\"]\n    resources: [\"secrets\"]\n%s    verbs: [%[2]q]", user, req.verb.name, req.ref.Whole(), namespace, names)
}

func (s *Store) errNotTheAPI(code int) *secret.Error {
	return secret.Errorf(secret.BadReply, "%s answered with HTTP %d, and not as a Kubernetes API server does. "+
		"Check the host, and any proxy in between.", s.server, code)
}

func (s *Store) errTimedOut(last *secret.Error) *secret.Error {
	if last != nil {
		return secret.Errorf(last.Kind, "%s It was tried for %s.", last.Detail, s.timeout)
	}
	silent := "Kubernetes at " + s.server.String()
	if s.plugin != "" {
		silent += fmt.Sprintf(", or the credential plugin %q,", s.plugin)
	}
	return secret.Errorf(secret.Unreachable, "%s did not answer within %s. Check that, or raise the provider's timeout.", silent, s.timeout)
}

// classifyNoAnswer quotes only the errors of the network. Others may quote what a server or a plugin sent.
func (s *Store) classifyNoAnswer(err error) *retry.Failure {
	if errors.Is(err, context.Canceled) {
		return &retry.Failure{Err: secret.AsError(err)}
	}
	if cause, ok := strings.CutPrefix(err.Error(), "getting credentials: "); ok {
		return &retry.Failure{Err: s.errPlugin(cause)}
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return retry.Fail(retry.Never, secret.Unreachable, "The certificate of %s is not trusted: %s. "+
			"Set ca_cert_pem, or certificate-authority in the kubeconfig, to the cluster's CA.", s.server, secret.Scrub(bad.Err.Error()))
	}
	cause := "the connection broke, or what answered is not an API server"
	if network, ok := errors.AsType[*net.OpError](err); ok {
		cause = network.Err.Error()
	}
	return &retry.Failure{Again: retry.AFewTimes, Err: secret.Errorf(secret.Unreachable,
		"Kubernetes at %s gave no answer: %s. That address is from %s. Check it, and the network.", s.server, cause, s.origin)}
}

var pluginExit = regexp.MustCompile(`^exec: executable .* (failed with exit code -?\d+)$`)

// errPlugin goes by client-go's text, which wraps no error.
func (s *Store) errPlugin(cause string) *secret.Error {
	what := "did not print an ExecCredential of its api_version with a token or a certificate. Run it by hand to see what it prints"
	switch exit := pluginExit.FindStringSubmatch(cause); {
	case exit != nil:
		what = exit[1] + ". Its login may have expired. Run it by hand to see why"
	case strings.HasPrefix(cause, "exec: "):
		what = "could not be started. Install it, or give its full path"
	case strings.HasPrefix(cause, "exec plugin cannot support interactive mode"):
		what = "wants a terminal, and a provider has none. Log in beforehand, and set its interactiveMode to IfAvailable"
	}
	return secret.Errorf(secret.BadLogin, "The credential plugin %q %s.", s.plugin, what)
}
