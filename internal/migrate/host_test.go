package migrate_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

func TestAccAliasesAndDataSourcesAreHosted(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role, file := vault.KV(t, 2), acctest.Unique("alias"), filepath.Join(t.TempDir(), "pepper")
	newPepper := func() string {
		pepper := acctest.NewSecret(t)
		if err := os.WriteFile(file, []byte(pepper), 0o600); err != nil {
			t.Fatal(err)
		}
		return pepper
	}
	pepper := newPepper()
	postgres.SQL(t, "CREATE ROLE %s_owner LOGIN SUPERUSER PASSWORD '%s'", role, postgres.Password)
	s := newStack(t, "aliases", strings.NewReplacer("ROLE", role, "PEPPER", file), vault.Env(), postgres.Env())
	s.Setenv("PGPASSWORD", "").Setenv("TF_LOG", "").Var("admin", postgres.Password).Run("apply")
	first := s.Attr("random_password.db", "result")
	wantLogins := func(password string) {
		t.Helper()
		for _, name := range []string{"root", "given", "inherits"} {
			if err := postgres.Login(role+"_"+name, password+"-"+pepper); err != nil {
				t.Fatalf("%s cannot log in: %v", name, err)
			}
		}
	}

	wantTexts(t, s.migrate(0, "--prefix", kv.Path("shop"), "--host", "--write"),
		"data.secrets_data_source.pepper and ephemeral.secrets_data_source.pepper")
	s.initialize()
	s.applyInPlace()
	wantLogins(first)
	s.command(0, "audit", "terraform.tfstate")

	s.Var("connections", "7").Apply().Want("0 added, 5 changed, 0 destroyed")
	wantLogins(first)

	pepper = newPepper()
	s.Var("round", "2").Apply()
	if rotated := kv.String("shop/db", "password"); rotated == first {
		t.Error("the password did not rotate")
	} else {
		wantLogins(rotated)
	}

	// Each block still logs in as it did: only those of the alias notice that its role is locked out.
	postgres.SQL(t, "ALTER ROLE %s_owner NOLOGIN", role)
	s.Run("plan", "-target=module.inherits")
	for _, address := range []string{"secrets_resource.root", "module.given.module.inner.secrets_resource.given"} {
		s.Fail("plan", "-target="+address).Want("not permitted to log in")
	}
	postgres.SQL(t, "ALTER ROLE %s_owner LOGIN", role)
	s.Destroy()
}

func TestAccTheRecipeForASourceInARemoteModuleKeepsItsValue(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, postgres, remote := acctest.SharedVault(t), acctest.SharedPostgres(t), t.TempDir()
	kv, role := vault.KV(t, 2), acctest.Unique("far")
	// The CLIs install a module at an absolute path as they do one from afar.
	s := newStack(t, "remote", strings.NewReplacer("KV", kv.Mount, "ROLE", role, "REMOTE", remote), vault.Env(), postgres.Env())
	if err := os.Rename(filepath.Join(s.Dir, "remote", "main.tf"), filepath.Join(remote, "main.tf")); err != nil {
		t.Fatal(err)
	}
	s.Setenv("TF_LOG", "").Run("apply")

	report := s.migrate(1, "--prefix", kv.Path("shop"))
	wantTexts(t, report, "declare a secrets_password for it in the root module")
	config, before := s.ReadFile("after.txt"), map[string]string{}
	for _, match := range regexp.MustCompile(`module\.db\["(\w+)"\]\.random_password\.[^ ,.]+`).FindAllStringSubmatch(report, -1) {
		config += fmt.Sprintf("moved {\n  from = %s\n  to   = secrets_password.db[%q]\n}\n", match[0], match[1])
		before[match[1]] = s.Attr(match[0], "result")
	}
	wantStored := func(same bool) {
		t.Helper()
		for _, name := range []string{"pay", "mail"} {
			stored := kv.String("db/"+name, "password")
			if err := postgres.Login(role+"_"+name, stored); err != nil || (stored == before[name]) != same {
				t.Errorf("%s has its first password: %v, want %v. The login gives: %v", name, !same, same, err)
			}
		}
	}
	s.WriteFile("main.tf", config)
	s.applyInPlace()
	wantStored(true)
	s.command(0, "audit", "terraform.tfstate")

	s.Var("round", "2").Apply()
	wantStored(false)
}
