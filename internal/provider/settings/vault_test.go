package settings_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

// vaultSecret puts a secret in a new mount, and returns its path.
func vaultSecret(t *testing.T, vault *acctest.Vault) string {
	kv := vault.KV(t, 2)
	kv.Put("db", map[string]any{"password": acctest.NewSecret(t)})
	return kv.Path("db")
}

// readThrough reads a path through a provider of its own with the given vault block.
func readThrough(alias, block, path string) string {
	return fmt.Sprintf(`
		provider "secrets" {
			alias = %[1]q
			vault {
				%[2]s
			}
		}
		ephemeral "secrets_value" %[1]q {
			provider = secrets.%[1]s
			path     = %[3]q
		}
	`, alias, block, path)
}

func TestAccVaultArgumentsBeatTheEnvironment(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	vault := acctest.SharedVault(t).Child(t)
	proxy, decoy := acctest.NewProxy(t, vault.Addr, acctest.HTTP2), acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	gatewayKey := acctest.NewSecret(t)
	ws := acctest.NewWorkspace(t, acctest.Env{
		"VAULT_ADDR": decoy.Addr, "VAULT_AGENT_ADDR": decoy.Addr, "VAULT_TOKEN": "wrong", "VAULT_NAMESPACE": "wrong",
		"VAULT_CACERT": "absent.pem", "VAULT_WRAP_TTL": "1m",
	}).SecretVar("token", vault.RootToken).SecretVar("key", gatewayKey)
	ws.Config(readThrough("given", fmt.Sprintf(`
		address         = %q
		ca_cert_pem     = file(%q)
		tls_server_name = "example.com"
		namespace       = %q
		token           = var.token
		headers         = { X-Gateway = var.key, X-Unset = null }`,
		proxy.Addr, proxy.CACertFile, vault.Namespace), vaultSecret(t, vault)))
	ws.Run("plan", "-out=saved.tfplan")

	rig.WantRequests(t, decoy, "", 0)
	rig.WantRequests(t, proxy, "", 2)
	for _, r := range proxy.Requests("") {
		if r.Header.Get("X-Vault-Namespace") != vault.Namespace || r.Header.Get("X-Gateway") != gatewayKey ||
			!strings.HasPrefix(r.UserAgent(), "terraform-provider-secrets/") {
			t.Errorf("%s has the headers %v", r.URL, r.Header)
		}
	}
}

func TestAccVaultNeedsNoBlockWhereItsCLIWorks(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	vault := acctest.SharedVault(t)
	ws := acctest.NewWorkspace(t, acctest.Env{"BAO_ADDR": vault.Addr})
	ws.Setenv("HOME", ws.Dir).Config(`ephemeral "secrets_value" "db" { path = %q }`, vaultSecret(t, vault))
	ws.Fail("plan").Want("Authentication failed", "No token was found")
	ws.WriteFile(".vault-token", vault.RootToken+"\n").Run("plan")
}

func TestAccVaultSettingsThatCannotWorkEachHaveTheirError(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	vault := acctest.SharedVault(t)
	path, secure := vaultSecret(t, vault), acctest.NewProxy(t, vault.Addr, acctest.HTTP2)
	ws := acctest.NewWorkspace(t).SecretVar("token", acctest.NewSecret(t))
	ws.Config(readThrough("none", "", path) +
		readThrough("stranger", fmt.Sprintf("address = %q\ntoken = var.token", vault.Addr), path) +
		readThrough("untrusted", fmt.Sprintf("address = %q", secure.Addr), path))
	ws.Fail("plan", "-json").
		WantError("ephemeral.secrets_value.none", "Invalid provider configuration", "No Vault address is set").
		WantError("ephemeral.secrets_value.stranger",
			"Authentication failed", "does not accept the token from the provider's token argument").
		WantError("ephemeral.secrets_value.untrusted", "is not trusted", "ca_cert_file")
}

func TestAccVaultAddressUnknownAtPlanNeverFallsBack(t *testing.T) {
	t.Parallel()
	vault := acctest.SharedVault(t)
	later, decoy := acctest.NewProxy(t, vault.Addr, acctest.HTTP1), acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	ws := acctest.NewWorkspace(t, vault.Env(), decoy.Env())
	ws.Config(fmt.Sprintf(`resource "terraform_data" "vault" { input = %q }`, later.Addr) +
		readThrough("later", "address = terraform_data.vault.output", vaultSecret(t, vault)))
	// Terraform takes unknown results and OpenTofu does not, but both tell why.
	ws.Try("plan").Want("not known until apply")
	rig.WantRequests(t, later, "", 0)
	ws.Run("apply", "-target=terraform_data.vault")
	ws.Run("plan")
	rig.WantRequests(t, later, "/data/db", 1)
	rig.WantRequests(t, decoy, "", 0)
}

func TestAccVaultBlockIsCheckedAtValidation(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	cases := map[string]struct{ block, says string }{
		"address":  {`address = "vault:8200"`, "not an http, https or unix URL"},
		"two_cas":  {"ca_cert_file = \"a\"\nca_cert_pem = \"b\"", "ca_cert_pem"},
		"no_key":   {`client_cert_file = "a"`, "client_key_file"},
		"method":   {"login {}", "needs a method"},
		"missing":  {`login { method = "approle" }`, "approle login needs role_id"},
		"surplus":  {"login {\nmethod = \"jwt\"\nusername = \"ann\"\n}", "jwt login takes no username"},
		"two_ways": {"token = \"t\"\nlogin { method = \"cert\" }", "both token and a login block"},
	}
	ws := acctest.NewWorkspace(t).NoSecrets()
	for alias, c := range cases {
		ws.WriteFile(alias+".tf", readThrough(alias, c.block, "secret/a"))
	}
	outcome := ws.Fail("validate", "-json")
	for alias, c := range cases {
		outcome.WantError(fmt.Sprintf(`provider["%s/%s"].%s`, ws.CLI.Registry(), acctest.ProviderSource, alias), c.says)
	}
}

func TestAccOneLoginServesAPlanAndIsRevokedAtExit(t *testing.T) {
	t.Parallel()
	vault := acctest.SharedVault(t)
	mount, path, password := vault.Auth(t, "userpass"), vaultSecret(t, vault), acctest.NewSecret(t)
	policy := vault.Policy(t, `path "+/data/db" { capabilities = ["read"] }`)
	vault.Write(t, "auth/"+mount+"/users/ann", map[string]any{"password": password, "token_policies": policy})
	proxy := acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	acctest.GatherSecrets(t, func() any {
		var tokens []string
		for _, r := range proxy.Requests("revoke-self") {
			tokens = append(tokens, r.Header.Get("X-Vault-Token"))
		}
		return tokens
	})
	ws := acctest.NewWorkspace(t, proxy.Env()).SecretVar("password", password)
	ws.Config(`
		provider "secrets" {
			vault {
				login {
					method   = "userpass"
					mount    = %q
					username = "ann"
					password = var.password
				}
			}
		}
		ephemeral "secrets_value" "db" {
			count = 20
			path  = %q
		}`, mount, path)
	ws.Run("plan", "-out=saved.tfplan")
	rig.WantRequests(t, proxy, "/login/ann", 1)
	vault.AwaitLeases(t, "auth/"+mount, 0)

	ws.SecretVar("password", acctest.NewSecret(t)).Fail("plan").Want("Authentication failed", "invalid username or password")
	rig.WantRequests(t, proxy, "/login/ann", 2)
}

func TestAccSealedVaultFailsAPlanAfterOneShortWait(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	vault := acctest.NewVault(t, acctest.VaultOptions{})
	vault.Write(t, "sys/seal", nil)
	proxy := acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	ws := acctest.NewWorkspace(t, vault.Env(), proxy.Env())
	ws.Config(`
		provider "secrets" { timeout = "1h" }
		ephemeral "secrets_value" "db" {
			count   = 30
			path    = "secret/${count.index}"
			default = "must not stand in"
		}`)
	ws.Fail("plan").Want("Vault is sealed", "vault operator unseal")
	if n := proxy.Count(""); n >= 30 {
		t.Errorf("%d requests, want one round of retries for all 30 reads", n)
	}
	_, banner, _ := strings.Cut(vault.Log(), "Unseal Key: ")
	key, _, _ := strings.Cut(banner, "\n")
	acctest.Shell(t, `vault operator unseal "$KEY"; vault status`, vault.Env(), acctest.Env{"KEY": key})
}

func TestAccInterruptEndsAWaitForVault(t *testing.T) {
	t.Parallel()
	vault := acctest.SharedVault(t)
	proxy := acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	proxy.Inject("/data/db", acctest.Always, acctest.Hang)
	ws := acctest.NewWorkspace(t, vault.Env(), proxy.Env())
	ws.Config(`
		provider "secrets" { timeout = "1h" }
		ephemeral "secrets_value" "db" { path = %q }`, vaultSecret(t, vault))
	plan := ws.Start("plan")
	acctest.Eventually(t, "the read", func() bool { return proxy.Count("/data/db") > 0 })
	plan.SignalGroup(syscall.SIGINT)
	plan.Wait().Want("Interrupt received")
}

func TestAccCloseReturnsWhenVaultFallsSilent(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault := acctest.SharedVault(t)
	db := vault.Database(t, acctest.SharedPostgres(t))
	path := db.Role(t, "app", acctest.DatabaseRole{})
	proxy := acctest.NewProxy(t, vault.Addr, acctest.HTTP1)
	proxy.Inject("sys/leases", acctest.Always, acctest.Hang)
	ws := acctest.NewWorkspace(t, vault.Env(), proxy.Env())
	// OpenTofu crashes if the Close of an instance takes 10 s.
	ws.Config(`
		provider "secrets" { timeout = "1h" }
		ephemeral "secrets_value" "db" {
			count = 1
			path  = %q
		}`, path)
	ws.Try("plan").Want("could not be revoked", "vault lease revoke "+path)
}

func TestAccApplyRidesOutFaultsAndMintsOnce(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	vault := acctest.SharedVault(t)
	kv, db := vault.KV(t, 2), vault.Database(t, acctest.SharedPostgres(t))
	proxy := acctest.NewProxy(t, vault.Addr, acctest.HTTP2)
	faults := []acctest.Fault{acctest.Reset, acctest.Refuse(429, "rate limit quota exceeded"), acctest.Respond(502, "<html>")}
	for _, pattern := range []string{"ui/mounts", "GET /v1/" + kv.Mount, "POST /v1/" + kv.Mount} {
		for _, fault := range faults {
			proxy.Inject(pattern, 1, fault)
		}
	}
	ws := acctest.NewWorkspace(t, vault.Env(), proxy.Env())
	ws.Config(`
		resource "secrets_password" "db" { path = %q }
		ephemeral "secrets_value" "db" { ref = secrets_password.db.ref }`, kv.Path("db")).Apply()
	if version := fmt.Sprint(kv.Metadata("db")["current_version"]); version != "1" {
		t.Errorf("the secret is at version %s, want 1", version)
	}

	proxy.Inject("GET /v1/"+db.Mount, 1, acctest.DropReply)
	ws.Config(`ephemeral "secrets_value" "admin" { path = %q }`, db.Role(t, "app", acctest.DatabaseRole{}))
	ws.Fail("plan").Want("Server unreachable", "was not repeated")
	if n := len(db.Issued(t)); n != 1 {
		t.Errorf("%d credentials were made, want 1", n)
	}
}

func TestAccLoginExamplesAreValid(t *testing.T) {
	t.Parallel()
	examples := []string{rig.ProjectFile(t, "examples/provider/provider.tf")}
	for _, part := range strings.Split(rig.ProjectFile(t, "templates/guides/store-vault.md.tmpl"), "```terraform\n")[1:] {
		example, _, _ := strings.Cut(part, "```")
		examples = append(examples, example)
	}
	ws := acctest.NewWorkspace(t).NoSecrets()
	for _, example := range examples {
		// The CLIs validate only a provider that some block uses.
		ws.Config(example + `ephemeral "secrets_value" "db" { path = "secret/db" }`).Run("validate")
	}
}
