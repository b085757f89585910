package stored_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/compare"
	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/statecheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest/rig"
)

const everyType = `n = 0.1, on = true, list = [1, "a", null], empty = {}, none = null`

// withEveryType adds the keys of everyType to a secret, as Vault gives them back.
func withEveryType(secret map[string]any) map[string]any {
	maps.Copy(secret, map[string]any{
		"n": json.Number("0.1"), "on": true, "list": []any{json.Number("1"), "a", nil}, "empty": map[string]any{}, "none": nil,
	})
	return secret
}

func TestAccValueResource(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	const address = "secrets_value.app"
	foreign, token := s.Edit("app", "foreign"), acctest.NewSecret(t)
	s.Var("token", token)
	config := func(version int, moreKeys, labels string) string {
		return fmt.Sprintf(`
			variable "token" { ephemeral = true }
			resource "secrets_value" "app" {
			  path            = %q
			  data_wo         = { token = var.token, %s }
			  data_wo_version = %d
			  custom_metadata = { %s }
			}`, s.KV.Path("app"), moreKeys, version, labels)
	}
	label := func(labels map[string]any) {
		s.Vault.Write(t, s.KV.Mount+"/metadata/app", map[string]any{"custom_metadata": labels})
	}
	wantStored := func(secret map[string]any, labels string) {
		t.Helper()
		s.WantSecret("app", secret)
		if got := string(rig.Must(json.Marshal(s.KV.Metadata("app")["custom_metadata"]))); got != labels {
			t.Fatalf("custom metadata is %s, want %s", got, labels)
		}
	}
	both := map[string]any{"foreign": foreign, "token": token}
	newVersion := statecheck.CompareValue(compare.ValuesDiffer())

	resource.Test(t, resource.TestCase{
		ExternalProviders: acctest.Providers,
		WorkingDir:        s.WorkingDir(acctest.WriteOnly),
		CheckDestroy: func(*terraform.State) error {
			wantStored(map[string]any{"foreign": foreign}, `{"theirs":"x"}`)
			return nil
		},
		Steps: []resource.TestStep{{
			// The value joins a secret that has someone else's key and label.
			PreConfig:        func() { label(map[string]any{"theirs": "x"}) },
			Config:           config(1, everyType, `team = "a", old = "b"`),
			ConfigPlanChecks: rig.PreApply(s.Workspace, plancheck.ExpectResourceAction(address, plancheck.ResourceActionCreate)),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(address, tfjsonpath.New("data_wo"), knownvalue.Null()),
				statecheck.ExpectKnownValue(address, tfjsonpath.New("keys"), rig.StringSet("token", "n", "on", "list", "empty", "none")),
				newVersion.AddStateValue(address, tfjsonpath.New("wo_version")),
				s.ExpectNoLeaks(),
			},
			PostApplyFunc: func() { wantStored(withEveryType(maps.Clone(both)), `{"old":"b","team":"a","theirs":"x"}`) },
		}, {
			// Labels are repaired and removed without a new version of the secret.
			PreConfig:         func() { label(map[string]any{"theirs": "x", "team": "edited", "old": "b"}) },
			Config:            config(1, everyType, `team = "a"`),
			ConfigPlanChecks:  rig.PreApply(s.Workspace, plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate)),
			ConfigStateChecks: []statecheck.StateCheck{s.ExpectNoLeaks()},
			PostApplyFunc: func() {
				wantStored(withEveryType(maps.Clone(both)), `{"team":"a","theirs":"x"}`)
				s.WantVersion("app", "2")
			},
		}, {
			// A new version drops the keys that have left data_wo.
			Config:           config(2, "", `team = "a"`),
			ConfigPlanChecks: rig.PreApply(s.Workspace, plancheck.ExpectResourceAction(address, plancheck.ResourceActionUpdate)),
			ConfigStateChecks: []statecheck.StateCheck{
				statecheck.ExpectKnownValue(address, tfjsonpath.New("owned_keys"), rig.StringSet("token")),
				newVersion.AddStateValue(address, tfjsonpath.New("wo_version")),
				s.ExpectNoLeaks(),
			},
			PostApplyFunc: func() { s.WantSecret("app", both) },
		}, {
			ResourceName:                         address,
			ImportState:                          true,
			ImportStateId:                        s.KV.Path("app"),
			ImportStateVerify:                    true,
			ImportStateVerifyIdentifierAttribute: "path",
			// An import manages no key or label until an apply has given it data_wo. Nor can it know the
			// wo_version that the plan of an earlier write chose.
			ImportStateVerifyIgnore: []string{"keys", "owned_keys", "custom_metadata", "data_wo_version", "ref", "wo_version"},
		}, {
			// A key that was deleted by hand comes back.
			PreConfig:         func() { s.KV.Put("app", map[string]any{"foreign": foreign}) },
			Config:            config(2, "", `team = "a"`),
			ConfigPlanChecks:  rig.PreApply(s.Workspace, s.ExpectWarning("Value was deleted outside Terraform")),
			ConfigStateChecks: []statecheck.StateCheck{s.ExpectNoLeaks()},
			PostApplyFunc:     func() { s.WantSecret("app", both) },
		}},
	})
}

func TestAccValueOnKVv1NeedsOnlyItsOwnPath(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := rig.NewStored(t, 1)
	foreign, token := s.Edit("app", "foreign"), acctest.NewSecret(t)
	s.UseToken(`path "KV/app" { capabilities = ["create", "read", "update", "delete"] }`) // As the guide to policies has it.
	const config = `resource "secrets_value" "v" {
		path            = "KV/app"
		data_wo         = { token = var.token, %s }
		data_wo_version = %d
		on_destroy      = "remove"
	}`
	s.SecretVar("token", token).UseConfig(fmt.Sprintf(config, everyType, 1)).Apply()
	s.WantSecret("app", withEveryType(map[string]any{"foreign": foreign, "token": token}))
	before := s.Attr("secrets_value.v", "wo_version")

	s.UseConfig(fmt.Sprintf(config, ``, 2)).Apply()
	s.WantSecret("app", map[string]any{"foreign": foreign, "token": token})
	if s.Attr("secrets_value.v", "wo_version") == before {
		t.Error("wo_version did not move")
	}

	s.KV.Put("app", map[string]any{"foreign": foreign})
	s.Apply().Want("Value was deleted outside Terraform")
	s.WantSecret("app", map[string]any{"foreign": foreign, "token": token})
	s.Destroy()
	s.WantSecret("app", map[string]any{"foreign": foreign})
}

func TestAccExclusiveValueNeedsNoRightToRead(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	s := rig.NewStored(t, 2)
	token := acctest.NewSecret(t)
	s.UseToken(`
		path "KV/data/*" { capabilities = ["create", "update"] }
		path "KV/metadata/*" { capabilities = ["read"] }
		path "KV/delete/*" { capabilities = ["update"] }`)
	s.SecretVar("token", token).Var("n", "1").UseConfig(`
		variable "n" {}
		resource "secrets_value" "v" {
			path            = "KV/app"
			exclusive       = true
			data_wo         = { token = var.token }
			data_wo_version = var.n
		}`).Apply()
	s.Edit("app", "stray")
	s.Var("n", "2").Apply()
	s.WantSecret("app", map[string]any{"token": token})
	s.Destroy().WantNo("Warning")
	s.WantSecret("app", nil)
}

func TestAccBadInputIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	s.SecretVar("token", acctest.NewSecret(t))
	value := func(kv *acctest.KV, arguments, says string) rig.BadBlock {
		arguments = fmt.Sprintf("path = %q; data_wo_version = 1; %s", kv.Path(acctest.Unique("v")), arguments)
		return rig.BadBlock{`resource "secrets_value"`, arguments, says}
	}
	password := func(arguments, says string) rig.BadBlock {
		return rig.BadBlock{`resource "secrets_password"`, fmt.Sprintf("path = %q; %s", s.KV.Path(acctest.Unique("p")), arguments), says}
	}
	rig.WantEachRefused(t, s.Workspace, "validate", []rig.BadBlock{
		password(`password_wo = var.token; password_wo_version = 1; length = 9`, "Password is both given and generated"),
		password(`password_wo = ""; password_wo_version = 1`, "password_wo is empty"),
		password(`rotate_after = "1 month"`, `"1 month" is not a duration`),
		password(`key = "a\nb"`, "The key holds a control character"),
		password(`kms_key_id = "k"`, "store does not take kms_key_id"),
		value(s.KV, `data_wo = {}`, "data_wo is empty"),
		value(s.KV, `data_wo = ["a"]`, "data_wo must be an object"),
		value(s.KV, `data_wo = "a"; exclusive = true`, "a store that holds plain text"),
		value(s.KV, `data_wo = "a"; store = "aws_ssm"`, "A string needs exclusive = true"),
		value(s.KV, `data_wo = { a = 1 }; custom_metadata = { team = "" }`, `Vault refuses the custom metadata "team"`),
	}).WantError("secrets_password.case_0", "remove length")

	rig.WantEachRefused(t, s.Workspace, "plan", []rig.BadBlock{
		value(s.KV, `data_wo = { id = 12345678901234567890 }`, `would round one in key "id"`),
		value(s.Vault.KV(t, 1), `data_wo = { a = var.token }; custom_metadata = { a = 1 }`, "cannot have custom metadata"),
		password(`password_wo = var.token`, "Set password_wo_version = 1"),
	}).WantError("secrets_value.case_0", "in quotes")

	blocks := []rig.BadBlock{value(s.KV, `data_wo = null`, "data_wo is null"), password(`password_wo_version = 1`, "password_wo is null")}
	// Vault 1.19 and OpenBao have no such limit on a string, and store this one.
	if status := rig.Must(s.Vault.Client.Sys().SealStatus()); !acctest.IsOpenBao() && !strings.HasPrefix(status.Version, "1.19.") {
		blocks = append(blocks, value(s.KV, `data_wo = { a = format("%01100000d", 1) }`, "Limit exceeded"))
	}
	rig.WantEachRefused(t, s.Workspace, "apply", blocks)
	if keys, err := s.Vault.List(s.KV.Mount + "/metadata"); err != nil || len(keys) > 0 {
		t.Fatalf("written: %v, %v", keys, err)
	}
}

func TestAccRemovedAndAdoptTakesOverFromTheVaultProvider(t *testing.T) {
	t.Parallel()
	s := rig.NewStored(t, 2)
	password := acctest.NewSecret(t)
	s.Var("password", password).UseConfig(`
		variable "password" { sensitive = true }
		resource "vault_kv_secret_v2" "db" {
			mount     = trimsuffix("KV/", "/")
			name      = "db"
			data_json = jsonencode({ username = "shop", password = var.password })
		}`).Run("apply")
	s.UseConfig(`
		removed {
			from = vault_kv_secret_v2.db
			lifecycle { destroy = false }
		}
		resource "secrets_password" "db" {
			path      = "KV/db"
			if_exists = "adopt"
		}`).Run("apply")
	s.WantSecret("db", map[string]any{"username": "shop", "password": password})
	s.WantVersion("db", "1")
	s.WantMigrated(password)
}
