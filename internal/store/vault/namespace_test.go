package vault_test

import (
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

func TestSpellingsOfANamespaceAreOneSecret(t *testing.T) {
	t.Parallel()
	type spelling struct{ namespace, path string }
	for provider, secrets := range map[string][][]spelling{
		"": {{{"", "kv/a"}, {"/", "kv/a"}}, {{"org", "kv/a"}, {"", "org/kv/a"}}},
		"/org": {
			{{"", "kv/a"}, {"org", "kv/a"}, {"/", "org/kv/a"}},
			{{"", "team/kv/a"}, {"org/team", "kv/a"}},
			{{"/", "kv/a"}},
			{{"organ", "kv/a"}},
		},
	} {
		client := connect(t, vault.Config{Address: "http://127.0.0.1:1", Namespace: provider})
		numbers := map[secret.Ref]int{}
		for number, spellings := range secrets {
			for _, s := range spellings {
				ref, err := client.Identify(t.Context(), secret.Ref{Store: secret.Vault, Namespace: s.namespace, Path: s.path})
				must(t, err)
				numbers[ref] = number
			}
			wantEqual(t, "secrets so far under the namespace "+provider, len(numbers), number+1)
		}
	}
}

// adviceIn returns the first stanza that an error prints.
func adviceIn(t *testing.T, err error) string {
	t.Helper()
	_, stanza, found := strings.Cut(err.Error(), "\n\n  path ")
	if !found {
		t.Fatalf("no stanza in: %s", err)
	}
	stanza, _, _ = strings.Cut(stanza, "}")
	return "path " + stanza + "}\n"
}

func TestAccStanzasForAChildNamespaceWorkAsPrinted(t *testing.T) {
	t.Parallel()
	acctest.RequireOpenBao(t, "namespaces")
	root := acctest.SharedVault(t)
	org := root.Child(t)
	team := org.Child(t)
	kv, db := team.KV(t, 2), team.Database(t, acctest.SharedPostgres(t))
	kv.Put("a", anyData)
	creds := db.Role(t, "app", acctest.DatabaseRole{})

	for _, home := range []*acctest.Vault{root, org, team} {
		rules := "# No grant yet.\n"
		policy := home.Policy(t, "%s", rules)
		token := home.Write(t, "auth/token/create", map[string]any{"policies": []string{policy}, "ttl": "1h"}).Auth.ClientToken
		prefix := strings.TrimPrefix(strings.TrimPrefix(team.Namespace+"/", home.Namespace), "/")
		follow := func(err error, kind secret.Kind, path string) {
			t.Helper()
			wantError(t, err, kind, `path "`+prefix+path+`"`)
			rules += adviceIn(t, err)
			must(t, home.Client.Sys().PutPolicy(policy, rules))
		}
		client := func() *vault.Client { return connect(t, vault.Config{}, team.Env(), withToken(token)) }
		issue := func() (secret.Lease, error) {
			_, held, err := client().Issue(t.Context(), at(creds), secret.IssueRequest{})
			return held, err
		}

		follow(readError(t, client(), kv.Path("a")), secret.Denied, kv.Path("data/a"))
		must(t, readError(t, client(), kv.Path("a")))
		name := acctest.Unique("new")
		follow(writeError(t, client(), kv.Path(name), "v"), secret.Denied, kv.Path("data/"+name))
		must(t, writeError(t, client(), kv.Path(name), "v"))

		_, err := issue()
		follow(err, secret.Denied, creds)
		held, err := issue()
		must(t, err)
		if home != team { // The default policy reaches only the token's own namespace.
			follow(held.End(t.Context()), secret.Failed, "sys/leases/revoke/"+creds+"/*")
			must(t, team.Client.Sys().Revoke(held.ID()))
			held, err = issue()
			must(t, err)
		}
		must(t, held.End(t.Context()))
		team.AwaitLeases(t, db.Mount, 0)
	}
}

func TestAccNamespacesKeepSecretsApart(t *testing.T) {
	t.Parallel()
	acctest.RequireOpenBao(t, "namespaces")
	root := acctest.SharedVault(t)
	org := root.Child(t)
	team := org.Child(t)
	kv := team.KV(t, 2)
	kv.Put("a", anyData)

	client := connect(t, vault.Config{}, org.Env())
	wantError(t, readError(t, client, kv.Path("a")), secret.NoMount, "in the namespace "+org.Namespace)
	for _, ref := range []secret.Ref{
		{Namespace: team.Namespace, Path: kv.Path("a")},
		{Path: strings.TrimPrefix(team.Namespace, org.Namespace+"/") + "/" + kv.Path("a")},
		{Namespace: vault.RootNamespace, Path: team.Namespace + "/" + kv.Path("a")},
	} {
		_, err := client.Read(t.Context(), ref)
		must(t, err)
	}
	// Destroy would forget the secret if a mistyped namespace counted as a mount that is gone.
	_, err := client.Read(t.Context(), secret.Ref{Namespace: "mistyped", Path: kv.Path("a")})
	if err == nil || secret.IsAbsent(err) || secret.Is(err, secret.NoMount) || !strings.Contains(err.Error(), "namespace") {
		t.Errorf("in a namespace that does not exist: %v", err)
	}

	teams := team.Token(t, "%s", grant(kv.Path("*"), "read"))
	forgetful := connect(t, vault.Config{}, root.Env(), withToken(teams))
	wantError(t, readError(t, forgetful, kv.Path("a")), secret.Denied, "The token belongs to the namespace "+team.Namespace)
}

func TestAccLeaseOfANamespaceSpelledInThePathIsEndedThere(t *testing.T) {
	t.Parallel()
	acctest.RequireOpenBao(t, "namespaces")
	root := acctest.SharedVault(t)
	team := root.Child(t)
	db := team.Database(t, acctest.SharedPostgres(t))
	path := team.Namespace + "/" + db.Role(t, "app", acctest.DatabaseRole{})
	token := root.Token(t, "%s\n%s", grant(path, "read"), grant(team.Namespace+"/sys/leases/renew", "update"))
	leases := &lease.Keeper{}
	_, _, err := connect(t, vault.Config{Leases: leases}, root.Env(), withToken(token)).Issue(t.Context(), at(path), secret.IssueRequest{})
	must(t, err)
	sweep(t, leases)
	team.AwaitLeases(t, db.Mount, 0)

	bare := connect(t, vault.Config{}, root.Env(), withToken(root.Token(t, "%s", grant(path, "read"))))
	_, held, err := bare.Issue(t.Context(), at(path), secret.IssueRequest{})
	must(t, err)
	wantError(t, held.End(t.Context()), secret.Failed, `path "`+team.Namespace+"/sys/leases/revoke/", "-namespace="+team.Namespace)
}
