package provider_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

// readmeExample is the README's first block of HCL that has this text.
func readmeExample(t *testing.T, text string) string {
	for _, part := range strings.Split(rig.ProjectFile(t, "README.md"), "```hcl\n")[1:] {
		if example, _, _ := strings.Cut(part, "```"); strings.Contains(example, text) {
			return example
		}
	}
	t.Fatalf("no example in README.md has %s", text)
	return ""
}

// The release's tests apply that example with hashicorp/aws.
func TestReadmeShowsTheRDSExample(t *testing.T) {
	const file = "examples/consumers/rds/main.tf"
	if !strings.HasSuffix(readmeExample(t, "aws_db_instance"), rig.ProjectFile(t, file)) {
		t.Errorf("README.md's example differs from %s", file)
	}
}

func TestAccReadmeExampleLogsIn(t *testing.T) {
	t.Parallel()
	s, pg, role := rig.NewStored(t, 2), acctest.SharedPostgres(t), acctest.Unique("shop")
	s.KV.Put("postgres/admin", map[string]any{"username": pg.User, "password": pg.Password})
	pg.SQL(t, "CREATE ROLE %s", role)
	acctest.NotSecret(t, role+"_a") // The published user name, which the resource exports.
	example := readmeExample(t, "secrets_credential")
	s.Setenv("PGHOST", pg.Host).Setenv("PGPORT", strconv.Itoa(pg.Port)).Setenv("PGSSLMODE", "disable")
	s.UseConfig(strings.NewReplacer(`"secret/`, `"KV/`, `= "shop"`, `= "`+role+`"`, "db.example.com", pg.Host).Replace(example)).Apply()
	if err := pg.Login(s.KV.String("shop/db", "username"), s.KV.String("shop/db", "password")); err != nil {
		t.Fatal(err)
	}
}

func TestAccGettingStartedFollowsAnEditUnderStateEncryption(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	s.UseConfig(strings.ReplaceAll(rig.ProjectFile(t, "examples/getting-started/main.tf"), `"secret/`, `"KV/`))
	// Terraform ignores a .tofu file, and runs the same steps with plain state.
	s.WriteFile("encryption.tofu", rig.ProjectFile(t, "examples/state-encryption/encryption.tofu"))
	s.Var("state_passphrase", acctest.NewSecret(t)).Apply()
	edited := s.Edit("hello/db", "password")
	s.Apply()
	s.WantSecret("hello/app", map[string]any{"url": "postgres://app:" + edited + "@db/app"})
	if encrypted := !strings.Contains(s.ReadFile("terraform.tfstate"), "hello/db"); encrypted != s.CLI.IsTofu() {
		t.Errorf("encrypted: %v", encrypted)
	}
	s.Destroy().Want("Value left in place")
	s.WantSecret("hello/app", nil)
}
