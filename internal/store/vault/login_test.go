package vault_test

import (
	"context"
	"maps"
	"os"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/vault"
)

const (
	annPassword = "ann's \"pass\" word"
	loginCall   = "/login"
)

// loginFixture is an auth method of a real Vault, whose tokens may read one secret.
type loginFixture struct {
	t      *testing.T
	server *acctest.Vault
	method string
	mount  string
	secret string
	policy string
}

func newLogin(t *testing.T, server *acctest.Vault, method string) loginFixture {
	t.Helper()
	kv := server.KV(t, 1)
	kv.Put("a", anyData)
	policy := server.Policy(t, "%s\n%s", grant(kv.Path("a"), "read"), grant("+/creds/app", "read"))
	return loginFixture{t, server, method, server.Auth(t, method), kv.Path("a"), policy}
}

// set writes below the auth mount, granting the fixture's policy where the path takes one.
func (f loginFixture) set(path string, data map[string]any) {
	f.t.Helper()
	all := map[string]any{"token_policies": f.policy}
	maps.Copy(all, data)
	f.server.Write(f.t, "auth/"+f.mount+"/"+path, all)
}

func (f loginFixture) client(login vault.Login, leases *lease.Keeper, envs ...acctest.Env) *vault.Client {
	login.Method, login.Mount = f.method, f.mount
	// The variable is there to show that a login beats it.
	envs = append([]acctest.Env{f.server.Env(), withToken("not-this-token")}, envs...)
	return connect(f.t, vault.Config{Login: &login, Leases: leases}, envs...)
}

// read logs in and reads. If that works, it checks that exit leaves no token.
func (f loginFixture) read(login vault.Login, envs ...acctest.Env) error {
	f.t.Helper()
	leases := &lease.Keeper{}
	if err := readError(f.t, f.client(login, leases, envs...), f.secret); err != nil {
		return err
	}
	wantEqual(f.t, "tokens in use", f.tokens(), 1)
	sweep(f.t, leases)
	f.server.AwaitLeases(f.t, "auth/"+f.mount, 0)
	return nil
}

func (f loginFixture) tokens() int { return f.server.Leases(f.t, "auth/"+f.mount) }

func ann(password string) vault.Login {
	return vault.Login{Username: "ann", Password: secret.NewValue(password)}
}

// newUser is a userpass mount with the user ann, behind a proxy.
func newUser(t *testing.T, settings map[string]any) (loginFixture, *acctest.Proxy) {
	f := newLogin(t, acctest.SharedVault(t), "userpass")
	user := map[string]any{"password": annPassword}
	maps.Copy(user, settings)
	f.set("users/ann", user)
	return f, acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
}

func newJWTLogin(t *testing.T, role map[string]any) loginFixture {
	f := newLogin(t, acctest.SharedVault(t), "jwt")
	f.set("config", map[string]any{"jwt_validation_pubkeys": signingKeyPEM(t)})
	all := map[string]any{"role_type": "jwt", "user_claim": "sub", "bound_audiences": "https://vault/?a&b"}
	maps.Copy(all, role)
	f.set("role/ci", all)
	return f
}

func TestAccAppRoleLogin(t *testing.T) {
	t.Parallel()
	f := newLogin(t, acctest.SharedVault(t), "approle")
	f.set("role/ci", map[string]any{"role_id": "ci-role"})
	secretID := f.server.Write(t, "auth/"+f.mount+"/role/ci/secret-id", nil).Data["secret_id"].(string)
	roleID := secret.NewValue("ci-role")

	must(t, f.read(vault.Login{RoleID: roleID, SecretID: secret.NewValue(secretID)}))
	must(t, f.read(vault.Login{RoleID: roleID, SecretIDFile: tempFile(t, secretID+"\n")}))
	wantError(t, f.read(vault.Login{RoleID: roleID, SecretID: secret.NewValue("wrong-id")}), secret.BadLogin, "invalid role or secret ID")
	wantHidden(t, wantError(t, f.read(vault.Login{RoleID: roleID, SecretIDFile: secretID}), secret.Unconfigured,
		"secret_id_file", "no such file"), secretID)
	wantError(t, f.read(vault.Login{RoleID: roleID, SecretIDFile: tempFile(t, "\n")}), secret.Unconfigured, "is empty")

	f.method = "unheard-of"
	must(t, f.read(vault.Login{Parameters: secret.NewValue(map[string]any{"role_id": "ci-role", "secret_id": secretID})}))
	must(t, f.read(vault.Login{Parameters: object("role_id", "ci-role"), Proof: func(context.Context) (map[string]any, error) {
		return map[string]any{"secret_id": secretID}, nil
	}}))
	f.mount = "nowhere"
	wantError(t, f.read(vault.Login{Parameters: object("role_id", "ci-role")}), secret.BadLogin, "auth/nowhere/login", "mount")
}

func TestAccJWTLoginTakesEverySource(t *testing.T) {
	t.Parallel()
	const audience, bearer = "https://vault/?a&b", "job-bearer-token"
	f := newJWTLogin(t, nil)
	github := acctest.NewProxy(t, startGitHub(t, bearer), acctest.HTTP1)
	github.Inject("", 1, acctest.Respond(503, ""))
	actions := acctest.Env{"ACTIONS_ID_TOKEN_REQUEST_URL": github.Addr + "/token?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN": bearer}

	must(t, f.read(vault.Login{Role: "ci", JWT: secret.NewValue(signJWT(audience))}, actions))
	must(t, f.read(vault.Login{Role: "ci", JWTFile: tempFile(t, signJWT(audience)+"\n")}, actions))
	wantEqual(t, "requests to GitHub beside an argument", github.Count(""), 0)
	must(t, f.read(vault.Login{Role: "ci", Audience: audience}, actions))
	must(t, f.read(vault.Login{Role: "ci"}, acctest.Env{"TFC_WORKLOAD_IDENTITY_TOKEN": signJWT(audience)}))

	wantError(t, f.read(vault.Login{Role: "ci"}), secret.Unconfigured, "id-token: write", "TFC_WORKLOAD_IDENTITY_AUDIENCE")
	wantError(t, f.read(vault.Login{Role: "ci", Audience: "other"}, actions), secret.BadLogin, "audience")
	err := f.read(vault.Login{Role: "ci"}, actions, acctest.Env{"ACTIONS_ID_TOKEN_REQUEST_TOKEN": "stale-bearer"})
	wantHidden(t, wantError(t, err, secret.Failed, "GitHub Actions", "401"), "stale-bearer")
}

func TestAccKubernetesLogin(t *testing.T) {
	t.Parallel()
	f, jwt := newLogin(t, acctest.SharedVault(t), "kubernetes"), signJWT("vault")
	host, ca := startTokenReview(t, jwt)
	f.set("config", map[string]any{"kubernetes_host": host, "kubernetes_ca_cert": ca, "disable_local_ca_jwt": true})
	f.set("role/ci", map[string]any{"bound_service_account_names": "runner", "bound_service_account_namespaces": "ci", "audience": "vault"})
	must(t, f.read(vault.Login{Role: "ci", JWTFile: tempFile(t, jwt)}))

	wantEqual(t, "the pod's token", *vault.ServiceAccountFile, "/var/run/secrets/kubernetes.io/serviceaccount/token")
	defer func(file string) { *vault.ServiceAccountFile = file }(*vault.ServiceAccountFile)
	*vault.ServiceAccountFile = tempFile(t, jwt)
	must(t, f.read(vault.Login{Role: "ci"}))
	must(t, os.Remove(*vault.ServiceAccountFile))
	wantError(t, f.read(vault.Login{Role: "ci"}), secret.Unconfigured, "no service account token")

	wantError(t, f.read(vault.Login{Role: "ci", JWT: secret.NewValue(signJWT("vault"))}), secret.BadLogin)
}

func TestAccLDAPLogin(t *testing.T) {
	t.Parallel()
	f := newLogin(t, acctest.SharedVault(t), "ldap")
	f.set("config", map[string]any{
		"url": startLDAP(t, "uid=ann,dc=test", annPassword), "userdn": "dc=test", "userattr": "uid", "username_as_alias": true,
	})
	must(t, f.read(ann(annPassword)))
	wantError(t, f.read(ann("wrong-password")), secret.BadLogin)
}

func TestAccCertLogin(t *testing.T) {
	t.Parallel()
	f := newLogin(t, acctest.NewVault(t, acctest.VaultOptions{TLS: true}), "cert")
	certFile, keyFile, err := acctest.WriteCertificate(t.TempDir())
	must(t, err)
	cert, err := os.ReadFile(certFile)
	must(t, err)
	f.set("certs/ci", map[string]any{"certificate": string(cert)})
	env := acctest.Env{"VAULT_CLIENT_CERT": certFile, "VAULT_CLIENT_KEY": keyFile}

	must(t, f.read(vault.Login{}, env))
	must(t, f.read(vault.Login{Role: "ci"}, env))
	wantError(t, f.read(vault.Login{Role: "other"}, env), secret.BadLogin)
	wantError(t, f.read(vault.Login{}), secret.BadLogin, "certificate")
}

func TestAccOneLoginServesEveryRequest(t *testing.T) {
	t.Parallel()
	f, proxy := newUser(t, nil)
	client := f.client(ann(annPassword), nil, proxy.Env())
	concurrently(30, 10, func(int) { wantEqual(t, "the error", readError(t, client, f.secret), nil) })
	wantEqual(t, "logins", proxy.Count(loginCall), 1)
	wantEqual(t, "requests", proxy.Count(""), 32)
	wantEqual(t, "the token sent with the login", proxy.Requests(loginCall)[0].Header.Get("X-Vault-Token"), "")
}

func TestAccFailedLoginIsTriedOnce(t *testing.T) {
	t.Parallel()
	f, proxy := newUser(t, nil)
	for i, c := range []struct {
		fault acctest.Fault
		kind  secret.Kind
		says  string
	}{
		{acctest.Pass, secret.BadLogin, "invalid username or password"},
		{acctest.Refuse(500, "cannot bind with wrong-password"), secret.Failed, "cannot bind with (secret)"},
		{acctest.DropReply, secret.Unreachable, "was not repeated"},
		{acctest.Respond(200, `{"auth":{"mfa_requirement":{}}}`), secret.BadLogin, "second factor"},
	} {
		proxy.Inject(loginCall, 1, c.fault)
		client := f.client(ann("wrong-password"), nil, proxy.Env())
		concurrently(30, 10, func(int) {
			// Nothing was written, whatever became of the login.
			wantEqual(t, "uncertain", wantError(t, writeError(t, client, f.secret, "v"), c.kind, c.says).Uncertain, false)
		})
		wantEqual(t, "requests", proxy.Count(""), i+1)
	}
}

func TestAccLoginMayBeInAnotherNamespace(t *testing.T) {
	t.Parallel()
	admin := acctest.SharedVault(t).Child(t)
	shop := admin.Child(t)
	kv := shop.KV(t, 1)
	kv.Put("a", anyData)
	f := loginFixture{t, admin, "userpass", admin.Auth(t, "userpass"), kv.Path("a"), ""}
	// The first stanza is for a server that ignores the namespace.
	f.policy = admin.Policy(t, "%s\n%s", grant(f.secret, "read"), grant("+/"+f.secret, "read"))
	f.set("users/ann", map[string]any{"password": annPassword})
	proxy := acctest.NewProxy(t, admin.Addr, acctest.HTTP1)
	login := ann(annPassword)
	login.Namespace = admin.Namespace
	must(t, f.read(login, shop.Env(), proxy.Env()))
	for pattern, want := range map[string]string{loginCall: admin.Namespace, "revoke-self": admin.Namespace, f.secret: shop.Namespace} {
		wantEqual(t, "the namespace of "+pattern, proxy.Requests(pattern)[0].Header.Get("X-Vault-Namespace"), want)
	}
}

func TestAccLoginTokenIsRenewedThenReplacedFromAFreshFile(t *testing.T) {
	t.Parallel()
	f := newJWTLogin(t, map[string]any{"token_ttl": "8s", "token_max_ttl": "14s"})
	proxy := acctest.NewProxy(t, f.server.Addr, acctest.HTTP1)
	f.set("role/ci", map[string]any{"role_type": "jwt", "bound_audiences": "first"})
	file := tempFile(t, signJWT("first"))
	client := f.client(vault.Login{Role: "ci", JWTFile: file}, nil, proxy.Env())
	must(t, readError(t, client, f.secret))

	f.set("role/ci", map[string]any{"role_type": "jwt", "bound_audiences": "second"})
	must(t, os.WriteFile(file, []byte(signJWT("second")), 0o600))
	acctest.Eventually(t, "a renewal in the background", func() bool { return proxy.Count("renew-self") > 0 })
	first := proxy.Requests(f.secret)[0].Header.Get("X-Vault-Token")
	acctest.Eventually(t, "the first token's end", func() bool {
		time.Sleep(200 * time.Millisecond)
		must(t, readError(t, client, f.secret))
		return !tokenWorks(t, f.server, first)
	})
	must(t, readError(t, client, f.secret))
	wantEqual(t, "logins", proxy.Count(loginCall), 2)
}

func TestAccTokenIsUsedToItsEndIfASecondLoginIsRefused(t *testing.T) {
	t.Parallel()
	f, proxy := newUser(t, map[string]any{"token_ttl": "12s", "token_max_ttl": "12s"})
	proxy.Inject(loginCall, 1, acctest.Pass)
	proxy.Inject(loginCall, acctest.Always, acctest.Refuse(400, "invalid secret id"))
	client := f.client(ann(annPassword), nil, proxy.Env())
	acctest.Eventually(t, "a second login", func() bool {
		time.Sleep(200 * time.Millisecond)
		must(t, readError(t, client, f.secret))
		return proxy.Count(loginCall) == 2
	})
	acctest.Eventually(t, "the token's end", func() bool { return readError(t, client, f.secret) != nil })
	wantError(t, readError(t, client, f.secret), secret.BadLogin, "invalid secret id")
	wantEqual(t, "logins", proxy.Count(loginCall), 2)
}

func TestAccRevokedLoginTokenIsReplaced(t *testing.T) {
	t.Parallel()
	f, proxy := newUser(t, nil)
	leases := &lease.Keeper{}
	client := f.client(ann(annPassword), leases, proxy.Env())
	must(t, readError(t, client, f.secret))
	must(t, f.server.Client.Auth().Token().RevokeTree(proxy.Requests(f.secret)[0].Header.Get("X-Vault-Token")))
	concurrently(10, 10, func(int) { wantEqual(t, "the error", readError(t, client, f.secret), nil) })
	wantEqual(t, "logins", proxy.Count(loginCall), 2)
	sweep(t, leases)
}

func TestAccKeptLeaseKeepsItsLoginToken(t *testing.T) {
	t.Parallel()
	f, _ := newUser(t, nil)
	creds := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	client := f.client(ann(annPassword), creds.leases)
	kept, err := creds.issue(client)
	must(t, err)
	_, err = creds.issue(client)
	must(t, err)
	kept.Keep()
	sweep(t, creds.leases)
	f.server.AwaitLeases(t, creds.db.Mount, 1)
	wantEqual(t, "tokens", f.tokens(), 1)
}

func TestAccBatchLoginTokenIsLeftToExpire(t *testing.T) {
	t.Parallel()
	f, proxy := newUser(t, map[string]any{"token_type": "batch"})
	creds := newCreds(t, acctest.HTTP1, acctest.DatabaseRole{})
	_, err := creds.issue(f.client(ann(annPassword), creds.leases, proxy.Env()))
	must(t, err)
	sweep(t, creds.leases)
	f.server.AwaitLeases(t, creds.db.Mount, 0)
	wantEqual(t, "revocations of the token", proxy.Count("revoke-self"), 0)
}

func TestLoginArgumentsMustSuitTheMethod(t *testing.T) {
	for _, c := range []struct {
		method         string
		given, unknown []string
		says, argument string
	}{
		{method: "jwt"},
		{method: "userpass", given: []string{"username"}, unknown: []string{"password", "jwt"}},
		{method: "okta", given: []string{"username", "password", "parameters"}},
		{says: "needs a method"},
		{method: "token", says: "needs no login", argument: "method"},
		{method: "aprole", given: []string{"role_id"}, says: `"approle"`, argument: "method"},
		{method: "approle", given: []string{"secret_id"}, says: "needs role_id"},
		{method: "kubernetes", says: "needs role"},
		{method: "cert", given: []string{"password"}, says: "takes no password", argument: "password"},
		{method: "jwt", given: []string{"jwt", "jwt_file"}, says: "both jwt and jwt_file", argument: "jwt_file"},
		{method: "jwt", given: []string{"audience", "jwt"}, says: "both jwt and audience", argument: "audience"},
	} {
		err := vault.CheckLogin(c.method, c.given, c.unknown)
		if (err == nil) != (c.says == "") {
			t.Errorf("%+v: %v", c, err)
		} else if err != nil {
			wantEqual(t, "the argument", wantError(t, err, secret.Unconfigured, c.says).Argument, c.argument)
		}
	}
}
