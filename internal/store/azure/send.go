package azure

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azsecrets"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// permission is what a request needs, by its name in an access policy.
type permission string

const (
	mayGet     permission = "Get"
	mayList    permission = "List"
	maySet     permission = "Set"
	mayDelete  permission = "Delete"
	mayRecover permission = "Recover"
	mayPurge   permission = "Purge"
)

// role is the least built-in role that has the permission.
func (p permission) role() string {
	if p == mayGet || p == mayList {
		return "Key Vault Secrets User"
	}
	return "Key Vault Secrets Officer"
}

// request is what send needs to know about a call to the SDK.
type request struct {
	vault *vault
	about secret.Ref
	needs permission
	// carries is the value in a request that adds a version.
	carries []secret.Value
}

func (it item) request(needs permission) request {
	return request{vault: it.vault, about: it.ref, needs: needs}
}

// send makes a call in its turn, and repeats it where that is safe.
func send[Reply any](ctx context.Context, r request, call func(context.Context) (Reply, error)) (reply Reply, err error) {
	ctx, cancel := retry.WithTimeout(ctx, r.vault.timeout)
	defer cancel()
	how := retry.Request{Changes: r.needs != mayGet && r.needs != mayList, Quota: r.vault.otherQuota}
	if r.carries != nil {
		how.NotIdempotent, how.Quota = true, r.vault.writeQuota
	}
	err = retry.Do(ctx, how, func() *retry.Failure {
		if err := ctx.Err(); err != nil {
			return &retry.Failure{Err: secret.AsError(err), CutShort: true}
		}
		var err error
		if reply, err = call(ctx); err != nil {
			return r.classify(ctx, err)
		}
		return nil
	})
	return reply, err
}

// sendAbout is send for the calls that take only the secret's name.
func sendAbout[Options, Reply any](
	ctx context.Context, it item, needs permission, call func(context.Context, string, *Options) (Reply, error),
) (Reply, error) {
	return send(ctx, it.request(needs), func(ctx context.Context) (Reply, error) { return call(ctx, it.name, nil) })
}

// pagesOf sends the requests of the SDK's pager. The function read takes a reply apart.
func pagesOf[Reply any](
	ctx context.Context, r request, pager *runtime.Pager[Reply], read func(Reply) (_ []*azsecrets.SecretProperties, next *string),
) driver.Page[*azsecrets.SecretProperties] {
	followed := map[string]bool{}
	return func(string) ([]*azsecrets.SecretProperties, string, error) {
		reply, err := send(ctx, r, func(ctx context.Context) (Reply, error) {
			// A pager that has failed only repeats its error, so each attempt works on a copy.
			attempt := *pager
			reply, err := attempt.NextPage(ctx)
			if err == nil {
				*pager = attempt
			}
			return reply, err
		})
		entries, next := read(reply)
		if err == nil && followed[valueOf(next)] {
			err = r.vault.badReply()
		}
		followed[valueOf(next)] = true
		return entries, valueOf(next), err
	}
}

func (v *vault) badReply() *secret.Error {
	return secret.Errorf(secret.BadReply, "%s does not answer as Key Vault. Check the endpoint and any proxy.", v.url.Host)
}

func (r request) classify(ctx context.Context, err error) *retry.Failure {
	if ours, ok := errors.AsType[*secret.Error](err); ok {
		return &retry.Failure{Err: ours} // from the login or the transport, before anything was sent
	}
	if refusal, ok := errors.AsType[*azcore.ResponseError](err); ok {
		return r.refused(refusal.RawResponse)
	}
	if ctx.Err() != nil {
		return &retry.Failure{Err: secret.AsError(ctx.Err()), CutShort: true, MayHaveActed: true}
	}
	host := r.vault.url.Host
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound && lookup.Name == r.vault.url.Hostname() {
		return &retry.Failure{Again: retry.AFewTimes, Err: secret.Errorf(secret.Unreachable, "There is no host %s. Check that the "+
			"key vault %s exists in this Azure environment. If it has a private endpoint, check the private DNS zone.", host, r.vault.name)}
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	failed, isTransport := errors.AsType[*url.Error](err)
	if isTransport {
		err = failed.Err
	} else if !isNetwork && !errors.Is(err, io.ErrUnexpectedEOF) {
		// The SDK could not decode the reply, and its error may quote it.
		return &retry.Failure{Err: r.vault.badReply(), MayHaveActed: true}
	}
	return &retry.Failure{Again: retry.AFewTimes, MayHaveActed: !driver.NeverSent(err), Err: secret.Errorf(secret.Unreachable,
		"The connection to %s failed: %s. Check the network and any proxy.", host, r.vault.login.scrub(err.Error(), r.carries...))}
}

func (r request) refused(resp *http.Response) *retry.Failure {
	var reply struct {
		Error struct {
			Code, Message string
			InnerError    struct{ Code string }
		}
	}
	body, _ := runtime.Payload(resp)
	_ = json.Unmarshal(body, &reply) // a proxy's page leaves it empty
	status, code, cause := resp.StatusCode, reply.Error.Code, reply.Error.InnerError.Code
	said := "It answered with status " + strconv.Itoa(status) + "."
	if reply.Error.Message != "" {
		said = "It said: " + strings.TrimSuffix(r.vault.login.scrub(reply.Error.Message, r.carries...), ".") + "."
	}
	failure := func(again retry.Again, kind secret.Kind, format string, args ...any) *retry.Failure {
		f := &retry.Failure{Err: secret.Errorf(kind, format, args...), Again: again, MayHaveActed: status >= 500 || status < 300}
		if again != retry.Never {
			f.After = retry.After(resp.Header)
		}
		return f
	}
	switch {
	case status == http.StatusTooManyRequests:
		return failure(retry.UntilTimeout, secret.Unreachable, "The key vault %s kept throttling requests. Its quota is shared by "+
			"all its clients. Try again later, or raise the provider's timeout. %s", r.vault.name, said)
	case status >= 500 || status == http.StatusRequestTimeout:
		return failure(retry.UntilTimeout, secret.Unreachable, "The key vault %s failed. Try again later. %s", r.vault.name, said)
	case code == "":
		// In particular, a 404 that is not Key Vault's does not show that a secret is absent.
		return failure(retry.Never, secret.BadReply, "%s %s", r.vault.badReply(), said)
	case code == "SecretNotFound":
		return failure(retry.Never, secret.Missing, "%s does not exist.", r.about)
	case cause == "SecretDisabled":
		return failure(retry.Never, secret.Deleted, "%s is disabled.", r.about)
	case cause == "ObjectIsDeletedButRecoverable":
		return failure(retry.Never, secret.Conflict, "%s was deleted by someone else at the same time. Apply again.", r.about)
	case status == http.StatusConflict:
		return failure(retry.UntilTimeout, secret.Unreachable, "Key Vault was still deleting, recovering or purging %s. "+
			"Apply again in a minute, or raise the provider's timeout. %s", r.about, said)
	case status == http.StatusUnauthorized:
		return failure(retry.Never, secret.BadLogin, "The key vault %s refused the token from %s. "+
			"Check that the tenant ID is that of the vault. %s", r.vault.name, r.vault.login.source, said)
	case cause == "ForbiddenByFirewall" || cause == "ForbiddenByConnection":
		return failure(retry.Never, secret.Unreachable, "The network rules of the key vault %s keep this machine out. "+
			"Allow its address, or run where the vault's private endpoint is reachable. %s", r.vault.name, said)
	case cause == "ForbiddenByGovernancePolicy":
		return failure(retry.Never, secret.Denied, "An Azure Policy refuses the change to %s. If it demands an expiry date or a content "+
			"type, set them with the Azure CLI, and the provider's versions will have them too. Or ask for an exemption. %s", r.about, said)
	case status == http.StatusForbidden:
		return failure(retry.Never, secret.Denied, "The key vault denied the permission %s for %s. Assign the role %q, or add the "+
			"secret permission %[1]s to the vault's access policy. A new assignment can take minutes to work. %[4]s",
			r.needs, r.about, r.needs.role(), said)
	case status == http.StatusBadRequest:
		return failure(retry.Never, secret.Invalid, "Key Vault refused the request for %s. %s", r.about, said)
	}
	return failure(retry.Never, secret.Failed, "The request for %s failed. %s", r.about, said)
}

// valueOf reads a field that a reply may leave out.
func valueOf[T any](pointer *T) (value T) {
	if pointer != nil {
		value = *pointer
	}
	return value
}
