package vault_test

import (
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

func eachAgent(t *testing.T, test func(t *testing.T, command string)) {
	for _, command := range []string{"proxy", "agent"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			test(t, command)
		})
	}
}

// noToken keeps a client from finding one in the developer's home.
func noToken() acctest.Env { return withToken(" ") }

func TestAccForcedTokenOfAnAgentIsNeverRevoked(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, command string) {
		f, _ := newUser(t, nil)
		grants := grant(f.secret, "read") + "\n" + grant("auth/token/create", "update")
		policy := f.server.Policy(t, "%s", grants)
		own := f.server.Write(t, "auth/token/create", map[string]any{"policies": []string{policy}, "ttl": "1h"}).Auth.ClientToken
		agent := f.server.Agent(t, acctest.AgentOptions{Command: command, Token: own, Force: true, Cache: command == "proxy"})
		borrow := func() (made string, troubles []string) {
			leases := &lease.Keeper{}
			client := f.client(ann(annPassword), leases, agent.Env())
			must(t, readError(t, client, f.secret))
			token, _, err := client.CreateToken(t.Context(), vault.TokenRequest{})
			must(t, err)
			return token.Value.Text(), leases.Sweep(time.Minute)
		}

		_, troubles := borrow()
		wantEqual(t, "the agent's token works", tokenWorks(t, f.server, own), true)
		said := strings.Join(troubles, "\n")
		for _, text := range []string{`"force"`, "remove the login block", grant("auth/token/revoke-accessor", "update")} {
			wantEqual(t, "the warning has "+text, strings.Contains(said, text), true)
		}

		must(t, f.server.Client.Sys().PutPolicy(policy, grants+"\n"+grant("auth/token/revoke-accessor", "update")))
		made, troubles := borrow()
		wantEqual(t, "troubles with the right to revoke", strings.Join(troubles, "\n"), "")
		wantEqual(t, "the made token works", tokenWorks(t, f.server, made), false)
		wantEqual(t, "the agent's token works", tokenWorks(t, f.server, own), true)
		f.server.AwaitLeases(t, "auth/"+f.mount, 1) // the first run's
	})
}

func TestAccCachingAgentSharesNoCredentialAndKeepsNoneAlive(t *testing.T) {
	t.Parallel()
	eachAgent(t, func(t *testing.T, command string) {
		f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
		own := f.server.Token(t, "%s", grant(f.path, "read"))
		agent := f.server.Agent(t, acctest.AgentOptions{Command: command, Token: own, Cache: true})
		client := connect(t, vault.Config{Leases: f.leases}, agent.Env(), noToken())
		first, err := f.issue(client)
		must(t, err)
		second, err := f.issue(client)
		must(t, err)
		wantEqual(t, "credentials made", len(f.db.Issued(t)), 2)

		must(t, first.End(t.Context()))
		f.server.AwaitLeases(t, f.db.Mount, 1)
		login := f.db.Issued(t)[1]
		must(t, acctest.SharedPostgres(t).Login(login.Username, login.Password))
		must(t, second.End(t.Context()))
		f.server.AwaitLeases(t, f.db.Mount, 0)

		// The agent would renew this one for a day.
		f.path = f.db.Role(t, "app", acctest.DatabaseRole{TTL: 6 * time.Second})
		kept, err := f.issue(client)
		must(t, err)
		firstExpiry := kept.Expiry()
		acctest.Eventually(t, "a renewal", func() bool { return kept.Expiry().After(firstExpiry) })
		kept.Keep()
		sweep(t, f.leases)
		wantEqual(t, "credentials made", len(f.db.Issued(t)), 3)
		f.server.AwaitLeases(t, f.db.Mount, 0)

		// Two runs that log in at once each get a token, and end only that one.
		user, _ := newUser(t, nil)
		other := user.client(ann(annPassword), nil, agent.Env())
		must(t, readError(t, other, user.secret))
		leases := &lease.Keeper{}
		must(t, readError(t, user.client(ann(annPassword), leases, agent.Env()), user.secret))
		wantEqual(t, "login tokens", user.tokens(), 2)
		sweep(t, leases)
		f.server.AwaitLeases(t, "auth/"+user.mount, 1)
	})
}

func TestAccAgentsOwnTokenIsLeftForItToRenew(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	own := f.server.Token(t, "%s", grant(f.path, "read"))
	agent := f.server.Agent(t, acctest.AgentOptions{Token: own})
	f.path = f.db.Role(t, "app", acctest.DatabaseRole{TTL: 3 * time.Hour})
	// The token is the agent's own, as when it is read from the agent's sink file.
	held, err := f.issue(connect(t, vault.Config{Leases: f.leases}, agent.Env(), withToken(own)))
	must(t, err)
	wantEqual(t, "the lease outlasts the token's present TTL", time.Until(held.Expiry()) > 2*time.Hour, true)
	sweep(t, f.leases)
	f.server.AwaitLeases(t, f.db.Mount, 0)
}

func TestAccCredentialFromACacheIsNeitherUsedNorEnded(t *testing.T) {
	t.Parallel()
	f := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	cached := `{"lease_id":"` + f.path + `/x","lease_duration":60,"renewable":true,"data":{"username":"u"}}`
	f.proxy.Inject("GET /v1/"+f.path, 1, acctest.Respond(200, cached, "X-Cache", "HIT"))
	_, err := f.issue(f.reader())
	wantError(t, err, secret.BadReply, "came out of a cache")
	sweep(t, f.leases)
	wantEqual(t, "requests about the lease", f.proxy.Count("sys/leases"), 0)
}

func TestAccTokenThatMayOnlyRevokeItselfIsRevoked(t *testing.T) {
	t.Parallel()
	f, _ := newUser(t, nil)
	policy := f.server.Policy(t, "%s", grant("auth/token/revoke-self", "update"))
	f.set("users/ann", map[string]any{"token_no_default_policy": true, "token_policies": []string{f.policy, policy}})
	must(t, f.read(ann(annPassword)))
}

func TestAccTokenInTheReplyToARenewalIsNotRevoked(t *testing.T) {
	t.Parallel()
	server, leases := acctest.SharedVault(t), &lease.Keeper{}
	token := server.Token(t, "%s", grant("auth/token/create", "update"))
	client := connect(t, vault.Config{Leases: leases}, server.Env(), withToken(token))
	_, _, err := client.Issue(t.Context(), at("auth/token/renew-self"), secret.IssueRequest{Method: "POST"})
	must(t, err)
	sweep(t, leases)
	wantEqual(t, "the supplied token works", tokenWorks(t, server, token), true)
}
