package vault_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

func TestAccLaggingStandbyIsNotTakenForAMissingMount(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	f.Put("a", anyData)
	token := f.server.Token(t, "%s", grant(f.Path("data/*"), "read"))
	refusals := []string{"permission denied", "permission denied; invalid token", "preflight capability check returned 403"}
	concurrently(len(refusals), len(refusals), func(i int) {
		proxy := acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
		client := func() *vault.Client { return connect(t, vault.Config{}, proxy.Env(), withToken(token)) }
		proxy.Inject("ui/mounts", 2, acctest.Refuse(403, refusals[i]))
		proxy.Inject("/data/a", 1, acctest.Refuse(404, "no handler for route"))
		wantEqual(t, "the error after "+refusals[i], readError(t, client(), f.Path("a")), nil)

		proxy.Inject("ui/mounts", acctest.Always, acctest.Refuse(403, refusals[i]))
		wantError(t, readError(t, client(), f.Path("a")), secret.Unreachable, "A standby may be lagging")
	})
}

func TestAccLookingForAMountMintsNothing(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	f.proxy.Inject("ui/mounts", 2, acctest.Refuse(403, "preflight capability check returned 403"))
	_, err := f.reader().Dynamic(t.Context(), at(f.path))
	must(t, err)
	wantEqual(t, "requests for help", f.proxy.Count("GET /v1/"+f.path), 2)
	wantEqual(t, "credentials made", len(f.db.Issued(t)), 0)
}

func TestWrappingTokenThatWasNotAskedForIsNoSuccess(t *testing.T) {
	t.Parallel()
	client, proxy := warm(t, acctest.HTTP1, vault.Config{})
	const held = `{"request_id":"1","warnings":[],"wrap_info":{"token":"hvs.hush-hush","accessor":"a","ttl":86400}}`
	proxy.Inject("lookup-self", acctest.Always, acctest.Respond(200, `{"data":{"id":"x"}}`))
	proxy.Inject("", acctest.Always, acctest.Respond(200, held))
	_, rawErr := client.Do(t.Context(), vault.Request{Class: vault.Repeatable, Method: http.MethodPost, Path: "auth/userpass/users/ann"})
	_, _, secretIDErr := client.CreateSecretID(t.Context(), vault.SecretIDRequest{
		Role: vault.Role{Mount: "approle", Name: "ci"}, WrapTTL: time.Minute,
	})
	for _, err := range []error{
		rawErr, secretIDErr, readError(t, client, "kv/a"), writeError(t, client, "kv/a", "v"),
		client.Remove(t.Context(), at("kv/a"), secret.Meta{Status: secret.StatusLive, Serial: 1}, secret.WriteOptions{}),
		client.Purge(t.Context(), at("kv/a")),
		client.Label(t.Context(), at("kv/a"), map[string]string{"a": "b"}, nil),
	} {
		wantHidden(t, wantError(t, err, secret.BadReply, "control group"), "hush-hush")
	}
}

func TestAccListingIsWholeUnderAPaginationLimit(t *testing.T) {
	t.Parallel()
	acctest.RequireOpenBao(t, "pagination_limit")
	names := []string{"a", "a-b", "a/x", "a/y", "a/z", "a0", "b", "c/d/e", "z"}
	for _, version := range []int{1, 2} {
		f := newKV(t, version)
		for _, name := range names {
			f.Put(name, anyData)
		}
		for limit := 1; limit <= 3; limit++ {
			client := f.allowed(fmt.Sprintf("path %q {\ncapabilities = [\"list\", \"read\"]\npagination_limit = %d\n}", f.Path("*"), limit))
			entries, err := client.List(t.Context(), at(f.Mount), 100)
			must(t, err)
			var listed []string
			for _, entry := range entries {
				listed = append(listed, entry.Name)
			}
			wantEqual(t, fmt.Sprintf("KV v%d in pages of %d", version, limit), strings.Join(listed, " "), strings.Join(names, " "))
			meta, err := client.Describe(t.Context(), at(f.Path("z")))
			must(t, err)
			wantEqual(t, "the last secret's status", meta.Status, secret.StatusLive)
		}
	}
}

func TestListingIsPagedOnlyWhereTheServerPages(t *testing.T) {
	t.Parallel()
	for pages, requests := range map[bool]int{true: 8, false: 3} {
		client, proxy := warm(t, acctest.HTTP1, vault.Config{})
		proxy.Inject("metadata", acctest.Always, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
			keys := `"a","b","c"`
			if pages {
				keys = map[string]string{"": `"a"`, "a": `"b"`, "b": `"c"`}[r.URL.Query().Get("after")]
			}
			acctest.Respond(200, `{"data":{"keys":[`+keys+`]}}`)(w, r, forward)
		})
		for range 2 {
			entries, err := client.List(t.Context(), at("kv"), 10)
			must(t, err)
			wantEqual(t, "secrets", len(entries), 3)
		}
		wantEqual(t, "requests", proxy.Count("metadata"), requests)
	}
}

func TestAccWrappedSecretIDIsUnwrappedOnceOrNamedAsTheCause(t *testing.T) {
	t.Parallel()
	f := newLogin(t, acctest.SharedVault(t), "approle")
	f.set("role/ci", map[string]any{"role_id": "ci-role"})
	wrapping, err := f.server.NewClient(f.server.RootToken)
	must(t, err)
	wrapping.SetWrappingLookupFunc(func(_, _ string) string { return "1h" })
	wrap := func(path string) string {
		reply, err := wrapping.Logical().Write(path, map[string]any{"secret_id": "forged"})
		must(t, err)
		return reply.WrapInfo.Token
	}
	wrapper := wrap("auth/" + f.mount + "/role/ci/secret-id")
	login := vault.Login{RoleID: secret.NewValue("ci-role"), SecretIDFile: tempFile(t, wrapper+"\n")}
	wantHidden(t, wantError(t, f.read(login), secret.BadLogin, "secret_id_wrapped = true"), wrapper)

	login.SecretIDWrapped = true
	leases := &lease.Keeper{}
	client := f.client(login, leases)
	must(t, readError(t, client, f.secret))
	must(t, f.server.Client.Sys().RevokePrefix("auth/"+f.mount))
	f.server.AwaitLeases(t, "auth/"+f.mount, 0)
	must(t, readError(t, client, f.secret)) // after a second login
	sweep(t, leases)

	wantHidden(t, wantError(t, f.read(login), secret.BadLogin, "It can be unwrapped only once"), wrapper)
	login.SecretIDFile = tempFile(t, wrap("sys/wrapping/wrap"))
	wantError(t, f.read(login), secret.BadLogin, "was made at sys/wrapping/wrap")
}

func TestMintThatOpenBaoRolledBackIsRepeatedOnlyInAnAuthMethod(t *testing.T) {
	t.Parallel()
	client, proxy := warm(t, acctest.HTTP1, vault.Config{})
	for path, attempts := range map[string]int{"auth/approle/role/ci/secret-id": 2, "database/creds/app": 1} {
		proxy.Inject(path, 1, acctest.Refuse(500, "transaction commit failed"))
		_, err := client.Do(t.Context(), vault.Request{Class: vault.Mints, Method: http.MethodPost, Path: path})
		wantEqual(t, "success at "+path, err == nil, attempts == 2)
		wantEqual(t, "attempts at "+path, proxy.Count(path), attempts)
	}
}
