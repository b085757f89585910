package vault_test

import (
	"bytes"
	"context"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

// credsFixture is a real database engine behind a proxy.
type credsFixture struct {
	t      *testing.T
	server *acctest.Vault
	db     *acctest.Database
	path   string
	proxy  *acctest.Proxy
	leases *lease.Keeper
}

func newCreds(t *testing.T, protocol acctest.Protocol, role acctest.DatabaseRole) credsFixture {
	t.Helper()
	server := acctest.SharedVault(t)
	db := server.Database(t, acctest.SharedPostgres(t))
	return credsFixture{t, server, db, db.Role(t, "app", role), acctest.NewProxy(t, server.Addr, protocol), &lease.Keeper{}}
}

// reader is a client whose token has the default policy, read on the path, and these stanzas.
func (f credsFixture) reader(stanzas ...string) *vault.Client {
	token := f.server.Token(f.t, "%s\n%s", grant(f.path, "read"), strings.Join(stanzas, "\n"))
	return connect(f.t, vault.Config{Leases: f.leases}, f.proxy.Env(), withToken(token))
}

func (f credsFixture) issue(client *vault.Client) (secret.Lease, error) {
	_, held, err := client.Issue(f.t.Context(), at(f.path), secret.IssueRequest{})
	return held, err
}

func sweep(t *testing.T, leases *lease.Keeper) {
	t.Helper()
	if troubles := leases.Sweep(time.Minute); troubles != nil {
		t.Errorf("the sweep reported %q", troubles)
	}
}

func TestAccMintIsSentOnceWhereVaultMayHaveActed(t *testing.T) {
	t.Parallel()
	eachProtocol(t, func(t *testing.T, protocol acctest.Protocol) {
		f := newCreds(t, protocol, acctest.DatabaseRole{})
		client := f.reader()
		for name, fault := range map[string]acctest.Fault{
			"reset": acctest.Reset,
			"abort": acctest.Abort,
			"504":   acctest.Respond(504, "<html>Gateway Timeout</html>"),
			"502":   acctest.Respond(502, ""),
			"500":   acctest.Refuse(500, "internal error"),
		} {
			// net/http replays only on a connection that it has used before.
			concurrently(8, 8, func(int) {
				_, _ = client.Do(t.Context(), vault.Request{Class: vault.Repeatable, Path: "auth/token/lookup-self"})
			})
			before := len(f.db.Issued(t))
			f.proxy.Inject("GET /v1/"+f.path, 1, acctest.AfterActing(fault))
			_, err := f.issue(client)
			if err == nil || !secret.AsError(err).Uncertain || !strings.Contains(err.Error(), "was not repeated") {
				t.Errorf("after a %s: %v", name, err)
			}
			wantEqual(t, "credentials made despite a "+name, len(f.db.Issued(t))-before, 1)
		}
		wantEqual(t, "the protocol", f.proxy.Requests(f.path)[0].Proto, string(protocol))
	})
}

func TestAccMintIsRepeatedWhereVaultSurelyDidNotAct(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	for _, fault := range []acctest.Fault{
		acctest.Refuse(429, "rate limit quota exceeded"),
		acctest.Refuse(412, "required index state not present"),
		acctest.Refuse(503, "Vault is sealed"),
		acctest.Refuse(500, "local node not active but active cluster node not found"),
		acctest.Redirect("http://127.0.0.1:1"), // a leader that has gone
		acctest.Redirect(f.server.Addr),
	} {
		f.proxy.Inject("GET /v1/"+f.path, 1, fault)
	}
	_, err := f.issue(f.reader())
	must(t, err)
	wantEqual(t, "credentials made", len(f.db.Issued(t)), 1)
}

func TestAccLeaseIsEndedByWhateverThePolicyAllows(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	for stanza, renewals := range map[string]int{
		"":                                   2,
		grant("sys/leases/revoke", "update"): 0,
		grant("sys/leases/revoke/"+f.path+"/*", "update"): 0,
	} {
		client, before := f.reader(stanza), f.proxy.Count("sys/leases/renew")
		for range 2 {
			held, err := f.issue(client)
			must(t, err)
			must(t, held.End(t.Context()))
		}
		wantEqual(t, "renewals with "+stanza, f.proxy.Count("sys/leases/renew")-before, renewals)
		f.server.AwaitLeases(t, f.db.Mount, 0)
	}
}

func TestAccLeaseThatCannotBeEndedIsReportedWithTheStanza(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	held, err := f.issue(f.reader(grant("sys/leases/renew", "deny")))
	must(t, err)
	err = held.End(t.Context())
	wantError(t, err, secret.Failed, grant("sys/leases/revoke/"+f.path+"/*", "update"), "vault lease revoke "+held.ID())
	acctest.Shell(t, acctest.CommandIn(t, err.Error(), "vault lease revoke"), f.server.Env())
	f.server.AwaitLeases(t, f.db.Mount, 0)
}

func TestAccLeaseThatSomeoneElseRevokedEndsQuietly(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	held, err := f.issue(f.reader())
	must(t, err)
	must(t, f.server.Client.Sys().Revoke(held.ID()))
	must(t, held.End(t.Context()))
}

func TestAccLeaseThatArrivesAfterAnInterruptIsEnded(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	ctx, cancel := context.WithCancel(t.Context())
	returned := make(chan struct{})
	f.proxy.Inject("GET /v1/"+f.path, 1, acctest.EditReply(func(body []byte) []byte {
		cancel()
		<-returned
		return body
	}))
	_, _, err := f.reader().Issue(ctx, at(f.path), secret.IssueRequest{})
	close(returned)
	wantError(t, err, secret.Interrupted)
	wantEqual(t, "credentials made", len(f.db.Issued(t)), 1)
	f.server.AwaitLeases(t, f.db.Mount, 0)
}

func TestAccLeaseInAnUnusableReplyIsEnded(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	client := f.reader()
	for _, data := range []string{`null}`, `{"cut`, `{"a":` + strings.Repeat("[", 20_000), `"text"}`} {
		f.proxy.Inject("GET /v1/"+f.path, 1, acctest.EditReply(func(body []byte) []byte {
			head, _, _ := bytes.Cut(body, []byte(`"data":`))
			return append(head, `"data":`+data...)
		}))
		if _, err := f.issue(client); !secret.Is(err, secret.BadReply, secret.TooLarge) {
			t.Errorf("with the data %.10s: %v", data, err)
		}
	}
	wantEqual(t, "credentials made", len(f.db.Issued(t)), 4)
	f.server.AwaitLeases(t, f.db.Mount, 0)
}

func TestAccEndingALeaseKeepsToTheCallersDeadline(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	held, err := f.issue(f.reader())
	must(t, err)
	f.proxy.Inject("", acctest.Always, acctest.Hang)
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	defer cancel()
	wantError(t, held.End(ctx), secret.Failed, held.ID(), "did not answer in time")

	f.proxy.Heal()
	f.leases.Sweep(time.Minute)
	f.server.AwaitLeases(t, f.db.Mount, 0)
}

func TestAccSuppliedTokenIsRenewedForItsLeasesAndNeverRevoked(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{TTL: 8 * time.Second})
	policy := f.server.Policy(t, "%s", grant(f.path, "read"))
	token := f.server.Write(t, "auth/token/create", map[string]any{"policies": []string{policy}, "ttl": "8s"}).Auth.ClientToken
	held, err := f.issue(connect(t, vault.Config{Leases: f.leases}, f.proxy.Env(), withToken(token)))
	must(t, err)

	acctest.Eventually(t, "renewals past the first TTL", func() bool {
		return f.proxy.Count("renew-self") >= 3 && f.proxy.Count("sys/leases/renew") >= 3
	})
	login := f.db.Issued(t)[0]
	must(t, acctest.SharedPostgres(t).Login(login.Username, login.Password))
	must(t, held.End(t.Context()))
	sweep(t, f.leases)
	wantEqual(t, "revocations of the token", f.proxy.Count("auth/token/revoke"), 0)
}

func TestAccStaticOperationsNeverMint(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	client := f.reader()
	dynamic, err := client.Dynamic(t.Context(), at(f.path))
	must(t, err)
	wantEqual(t, "dynamic", dynamic, true)
	_, describeErr := client.Describe(t.Context(), at(f.path))
	_, traitsErr := client.Traits(t.Context(), at(f.path))
	for _, err := range []error{describeErr, traitsErr, readError(t, client, f.path), writeError(t, client, f.path, "v")} {
		wantError(t, err, secret.Unsupported, "database engine")
	}
	wantEqual(t, "credentials made", len(f.db.Issued(t)), 0)
}

func TestAccIssueSendsParametersAsABodyOrAQuery(t *testing.T) {
	t.Parallel()
	f := newKV(t, 2)
	leases := &lease.Keeper{}
	client := connect(t, vault.Config{Leases: leases}, f.server.Env())
	issue := func(path, method, parameters string) (secret.Value, secret.Lease, error) {
		value, err := secret.DecodeJSON([]byte(parameters))
		must(t, err)
		s, held, err := client.Issue(t.Context(), at(path), secret.IssueRequest{Method: method, Parameters: value})
		return s.Value, held, err
	}

	value, held, err := issue("sys/tools/random", "", `{"bytes":4,"format":"hex"}`)
	must(t, err)
	random, _ := value.Field("random_bytes")
	wantEqual(t, "hex digits", len(random.Text()), 8)
	wantEqual(t, "the lease", held, nil)

	f.server.Write(t, "sys/policies/password/"+f.Mount, map[string]any{"policy": "length = 8\nrule \"charset\" { charset = \"ab\" }"})
	value, _, err = issue("sys/policies/password", "GET", `{"list":true}`)
	must(t, err)
	wantEqual(t, "listed through the query", strings.Contains(value.Text(), f.Mount), true)

	value, _, err = issue("auth/token/create", "POST", `{"policies":["default"]}`)
	must(t, err)
	token, _ := value.Field("client_token")
	wantEqual(t, "the new token works", tokenWorks(t, f.server, token.Text()), true)
	sweep(t, leases)
	wantEqual(t, "the swept token works", tokenWorks(t, f.server, token.Text()), false)

	_, _, err = issue("sys/tools/random", "GET", `{"a":{"b":1}}`)
	wantError(t, err, secret.Invalid, "nested")
	_, _, err = issue(f.Path("a"), "POST", `{"data":{"k":"v"}}`)
	wantError(t, err, secret.Unsupported, "KV")
}

func tokenWorks(t *testing.T, server *acctest.Vault, token string) bool {
	t.Helper()
	client, err := server.NewClient(token)
	must(t, err)
	_, err = client.Auth().Token().LookupSelf()
	return err == nil
}
