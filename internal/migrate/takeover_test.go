package migrate_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/fakeazure"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/fakegcp"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

func wantValues(t *testing.T, when string, got, want map[string]string) {
	t.Helper()
	if !maps.Equal(got, want) {
		t.Fatalf("%s, the stores hold\n%v, want\n%v", when, got, want)
	}
}

// unversionedSecret has the older name of the type, beside the stack's kubernetes_secret_v1.
const unversionedSecret = `resource "kubernetes_secret" "worker" {
  metadata {
    name      = "worker"
    namespace = %q
  }
  data = { token = random_password.token.result, host = var.host }
}
`

func TestAccSecretsAreTakenOverWhereTheyAre(t *testing.T) {
	t.Parallel()
	acctest.RequireAWSProvider(t)
	acctest.RequireHelmProviders(t)
	vault, moto, cluster, name := acctest.SharedVault(t), acctest.NewMoto(t), acctest.NewKubernetes(t), acctest.Unique("shop")
	kv := vault.KV(t, 2)
	s := newStack(t, "stored", strings.NewReplacer("UNIQUE", name, "NAMESPACE", cluster.Namespace),
		vault.Env(), moto.Env(), cluster.Env(), acctest.SharedPostgres(t).Env(),
		acctest.Env{"KUBE_CONFIG_PATH": cluster.Env()["KUBECONFIG"]})
	acctest.NotSecret(t, "db1.example.com", "db2.example.com", "5432")
	s.WriteFile("unversioned.tf", fmt.Sprintf(unversionedSecret, cluster.Namespace)).Setenv("TF_LOG", "").Run("apply")
	metadata := func(secret string) map[string]any { return cluster.Object(secret)["metadata"].(map[string]any) }
	live := func() map[string]string {
		return map[string]string{
			"Secret": fmt.Sprint(cluster.Get("app"), metadata("app")["labels"], metadata("app")["uid"]), "db": moto.Secret(name + "/db"),
			"unversioned": fmt.Sprint(cluster.Get("worker"), metadata("worker")["uid"]),
			"url":         moto.Parameter("/" + name + "/url"), "token": moto.Parameter("/" + name + "/token"),
		}
	}
	writes := func() int { return len(moto.Requests("PutParameter")) + len(moto.Requests("PutSecretValue")) }
	before, written, uid, workerUID := live(), writes(), metadata("app")["uid"], metadata("worker")["uid"]
	old := []string{s.Attr("random_password.db", "result"), s.Attr("random_password.token", "result")}
	acctest.Secret(t, old...)

	s.migrate(0, "--prefix", kv.Path("shop"), "--write")
	s.applyInPlace()
	wantValues(t, "after the move", live(), before)
	if writes() != written || kv.Get("shop/db") != nil || kv.Get("shop/token") != nil {
		t.Fatal("the move wrote to a secret, or made a copy")
	}
	s.command(0, "audit", "terraform.tfstate")

	s.Var("host", "db2.example.com").Var("rotation", "2").Apply()
	password, token := cluster.Get("app")["password"].(string), moto.Parameter("/"+name+"/token")
	if acctest.Secret(t, password, token); password == old[0] || token == old[1] || len(token) != 32 {
		t.Error("a password was not rotated")
	}
	wantValues(t, "after an edit and a rotation", live(), map[string]string{
		"Secret": fmt.Sprint(map[string]any{"password": password, "host": "db2.example.com", "port": "5432"},
			map[string]any{"round": "2"}, uid),
		"unversioned": fmt.Sprint(map[string]any{"token": token, "host": "db2.example.com"}, workerUID),
		"db":          `{"host":"db2.example.com","password":"` + password + `","port":5432}`,
		"url":         "postgres://shop:" + password + "@db2.example.com", "token": token,
	})

	s.Destroy()
	for _, parameter := range []string{"url", "token"} {
		if _, err := moto.Try("ssm", "GetParameter", map[string]any{"Name": "/" + name + "/" + parameter}); err == nil {
			t.Errorf("the destroy left the parameter %s", parameter)
		}
	}
	for _, secret := range []string{"app", "worker"} {
		if cluster.Try("GET", cluster.SecretURL(secret), nil) == nil {
			t.Errorf("the destroy left the Secret %s", secret)
		}
	}
	s.Apply() // as in a new workspace
}

func TestAccAMoveIntoAnEditedSecretFailsAndWritesNothing(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, postgres, role := acctest.SharedVault(t), acctest.SharedPostgres(t), acctest.Unique("shop")
	kv := vault.KV(t, 2)
	s := newStack(t, "home", strings.NewReplacer("KV", kv.Mount, "ROLE", role), vault.Env(), postgres.Env())
	acctest.NotSecret(t, "db1.example.com", "db2.example.com")
	s.Setenv("TF_LOG", "").Run("apply")
	seeded, edited := kv.Get("db"), kv.Get("db")
	edited["password"] = acctest.NewSecret(t)
	kv.Put("db", edited)

	s.migrate(0, "--prefix", kv.Path("shop"), "--write")
	s.Fail("apply", "-json").WantError("secrets_password.db", "differs from the moved password")
	if now := kv.Get("db"); !maps.Equal(now, edited) {
		t.Fatalf("the secret changed from %v to %v", edited, now)
	}
	kv.Put("db", seeded)
	s.applyInPlace()

	s.Var("host", "db2.example.com").Apply()
	if seeded["host"] = "db2.example.com"; !maps.Equal(kv.Get("db"), seeded) {
		t.Errorf("after an edit of the host, the secret is %v, want %v", kv.Get("db"), seeded)
	}
	s.Var("rotation", "2").Apply()
	if now := kv.Get("db"); now["password"] == seeded["password"] || now["cookie"] == seeded["cookie"] || now["host"] != seeded["host"] {
		t.Errorf("after a rotation, the secret is %v", now)
	}
	rig.WantStatus(t, s.Workspace, map[string]string{
		"secrets_password.db": "new", "secrets_password.cookie": "new", "secrets_value.db": "new, at least, exposed",
		"secrets_password.encryption": "new, at least, exposed",
	})

	s.Var("name", "renamed").Apply()
	if kv.String("renamed", "encryption") != seeded["encryption"] {
		t.Error("the key did not follow the secret to its new name")
	}
	if err := postgres.Login(role+"_db", kv.String("renamed", "password")); err != nil {
		t.Errorf("the renamed secret's password does not log in: %v", err)
	}
}

// Neither hashicorp/google nor hashicorp/azurerm runs against the stand-ins, so the state is written out in the shape of
// their schemas. The CLI wants some program installed for each, and asks it for nothing that a move needs.
func TestAccGooglesAndAzuresSecretsAreTakenOver(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	google, azure := fakegcp.New(t), fakeazure.New(t, fakeazure.Options{Hurried: true})
	first, second := acctest.NewSecret(t), acctest.NewSecret(t)
	s := newStack(t, "clouds", strings.NewReplacer("FIRST", first), google.Env(), azure.Env())
	if s.CLI.IsTofu() {
		s.WriteFile("terraform.tfstate", strings.ReplaceAll(s.ReadFile("terraform.tfstate"), "terraform.io", "opentofu.org"))
	}
	s.Install("hashicorp/google", must(acctest.ProviderBinary())).Install("hashicorp/azurerm", must(acctest.ProviderBinary()))
	google.PutText("db", first)
	azure.Put("db", `{"password":"`+first+`"}`)
	live := func() map[string]string {
		return map[string]string{"Google": strings.Join(google.Versions("db"), " "), "Azure": azure.Get("db")}
	}
	before := live()

	s.Setenv("TF_LOG", "").Var("password", first)
	s.migrate(0, "--prefix", "secret/shop", "--write")
	s.applyInPlace()
	wantValues(t, "after the move", live(), before)
	if url := s.Output("url"); url != "https://shop-vault.vault.azure.net/secrets/db" {
		t.Errorf("the secret's URL has become %s", url)
	}
	s.Var("password", second).Apply()
	wantValues(t, "after an edit", live(), map[string]string{"Google": first + " " + second, "Azure": `{"password":"` + second + `"}`})
}
