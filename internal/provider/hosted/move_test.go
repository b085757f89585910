package hosted_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/hosted"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/status"
)

// remoteModule makes a git repository with a module, and returns its source.
func remoteModule(t *testing.T, config string) string {
	dir := t.TempDir()
	script := `printf %s "$1" >main.tf && git init -q && git add . && git -c user.name=test -c user.email=test@example.com commit -qm module`
	shell := exec.Command("sh", "-c", script, "sh", config)
	shell.Dir, shell.Env = dir, acctest.CleanEnv(dir).List()
	if out, err := shell.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return "git::file://" + filepath.ToSlash(dir)
}

func TestAccAMoveMakesNoChangeAndSurvivesAFailedApply(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	proxy, secret := acctest.NewProxy(t, acctest.SharedVault(t).Addr, acctest.HTTP1), acctest.NewSecret(t)
	s := newStack(t, vaultEntry+", local = {}", proxy.Env())
	source := remoteModule(t, fmt.Sprintf(`
		variable "secret" {}
		resource "vault_generic_secret" "inner" {
		  path      = %q
		  data_json = jsonencode({ password = var.secret })
		}`, s.kv.Path("inner")))
	client := acctest.Unique("client")
	s.Var("secret", secret).Config(`
		provider "vault" { skip_child_token = true }
		variable "secret" {}
		resource "vault_generic_secret" "counted" {
		  count     = 2
		  path      = "%[1]s/counted-${count.index}"
		  data_json = jsonencode({ password = var.secret })
		}
		resource "vault_identity_oidc_client" "each" {
		  for_each = toset(["a", "b"])
		  name     = "%[2]s-${each.key}"
		}
		resource "local_sensitive_file" "follower" {
		  filename = ".follower"
		  content  = vault_identity_oidc_client.each["a"].client_secret
		}
		module "remote" {
		  source = %[3]q
		  secret = var.secret
		}`, s.kv.Mount, client, source).Run("apply")
	acctest.Secret(t, s.ReadFile(".follower"))

	const after = `
		resource "secrets_resource" "counted" {
		  count        = 2
		  type         = "vault_generic_secret"
		  arguments    = { path = "%[1]s/counted-${count.index}" }
		  arguments_wo = { data_json = jsonencode({ password = var.secret }) }
		}
		resource "secrets_resource" "each" {
		  for_each      = toset(["a", "b"])
		  type          = "vault_identity_oidc_client"
		  arguments     = { name = "%[2]s-${each.key}" }
		  export_sealed = ["client_secret"]
		}
		ephemeral "secrets_unseal" "a" { sealed = secrets_resource.each["a"].sealed_results }
		resource "secrets_resource" "follower" {
		  type         = "local_sensitive_file"
		  arguments    = { filename = ".follower" }
		  arguments_wo = { content = ephemeral.secrets_unseal.a.results.client_secret }
		}
		resource "secrets_resource" "inner" {
		  type         = %[3]q
		  arguments    = { path = "%[1]s/inner" }
		  arguments_wo = { data_json = jsonencode({ password = var.secret }) }
		}`
	moves, want := "", actions{}
	for from, to := range map[string]string{
		"vault_generic_secret.counted": "counted", "vault_identity_oidc_client.each": "each",
		"local_sensitive_file.follower": "follower", "module.remote.vault_generic_secret.inner": "inner",
	} {
		moves += fmt.Sprintf("moved {\n from = %s\n to = secrets_resource.%s\n}\n", from, to)
	}
	for _, name := range []string{"counted[0]", "counted[1]", `each["a"]`, `each["b"]`, "follower", "inner"} {
		want["secrets_resource."+name] = "update"
	}
	writes := func() int {
		return len(proxy.Requests("")) - proxy.Count("GET ") - proxy.Count("POST /v1/"+s.kv.Mount+"/data/key")
	}
	before := writes()
	s.WriteFile("moves.tf", moves).SecretVar("secret", secret)
	s.Config(after, s.kv.Mount, client, "vault_kv_secret").Fail("plan").Want(`Set type = "vault_generic_secret"`)
	s.Config(after, s.kv.Mount, client, "vault_generic_secret")

	proxy.Inject("POST /v1/"+s.kv.Mount+"/data/key", acctest.Always, acctest.Refuse(http.StatusForbidden, "permission denied"))
	s.Fail("apply").Want("Permission denied")
	proxy.Heal()
	if len(s.findings()) == 0 {
		t.Error("audit does not find the state that is still readable")
	}
	s.apply(want).WantNo("Hosted ")
	if count := writes() - before; count != 0 {
		t.Errorf("the move made %d changing requests", count)
	}
	s.Run("apply", "-refresh-only", "-target=secrets_resource.inner") // The backup is the state from before the last command.
	s.WriteFile("terraform.tfstate.backup", "")
	s.TakeLeaks()
	s.WantEmptyPlan()
	if s.exposed() != len(want) || len(s.findings()) > 0 {
		t.Errorf("%d objects are marked as exposed, and audit finds %+v", s.exposed(), s.findings())
	}
	// A new secret for three, and a replacement for one.
	s.Var("secret", acctest.NewSecret(t)).Run("apply", `-replace=secrets_resource.each["b"]`)
	if s.exposed() != 2 {
		t.Errorf("%d objects are still marked as exposed, want 2", s.exposed())
	}
}

func TestAccAStateFromAnOlderSchemaIsUpgradedAsItIsNatively(t *testing.T) {
	t.Parallel()
	s := newStack(t, "random = {}")
	const stays = `resource "random_password" "stays" { length = 20 }` + "\n"
	s.Config(stays + `resource "random_password" "moves" { length = 20 }`).Run("apply")
	password := s.Attr("random_password.moves", "result")
	acctest.Secret(t, password)
	// Version 1 had no numeric.
	old := regexp.MustCompile(`"numeric": ?true,`).ReplaceAllString(s.ReadFile("terraform.tfstate"), "")
	old = regexp.MustCompile(`"schema_version": ?3`).ReplaceAllString(old, `"schema_version": 1`)
	if strings.Count(old, `"schema_version": 1`) != 2 || strings.Contains(old, `"numeric"`) {
		t.Fatal("the state is not of the expected version")
	}
	s.WriteFile("terraform.tfstate", old).Config(stays + `
		resource "secrets_resource" "it" {
		  type      = "random_password"
		  arguments = { length = 20 }
		}
		moved {
		  from = random_password.moves
		  to   = secrets_resource.it
		}`)
	s.apply(actions{"secrets_resource.it": "update"}).WantNo("Hosted ")
	if now := s.opened("secrets_resource.it"); now["result"] != password || now["numeric"] != true ||
		s.Attr("random_password.stays", "numeric") != "true" {
		t.Error("the two were not upgraded alike")
	}
	s.WriteFile("terraform.tfstate.backup", "").TakeLeaks()
	s.WantEmptyPlan()
}

func TestAccAMoveUnderLifecyclesIgnoreChangesErasesNoSecret(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	s.NoSecrets()
	s.Config(`
		provider "recorder" { log = %q }
		resource "recorder_thing" "it" {
		  name  = "it"
		  token = "readable"
		}`, filepath.Join(s.logs, "native")).Run("apply")
	s.Config(`
		resource "secrets_resource" "it" {
		  type         = "recorder_thing"
		  arguments    = { name = "it" }
		  arguments_wo = { token = "readable" }
		  lifecycle { ignore_changes = [arguments_wo] }
		}
		moved {
		  from = recorder_thing.it
		  to   = secrets_resource.it
		}`).Fail("plan", "-json").WantError("secrets_resource.it", "own ignore_changes")
}

func TestAccImportAndTheWayOut(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s, secret := newStack(t, vaultEntry+", random = {}"), acctest.NewSecret(t)
	s.kv.Put("imported", map[string]any{"password": secret})
	path := s.kv.Path("imported")
	id, hosted := "vault_generic_secret:"+path, fmt.Sprintf(`
		resource "secrets_resource" "it" {
		  type         = "vault_generic_secret"
		  arguments    = { path = %q }
		  arguments_wo = { data_json = jsonencode({ password = var.secret }) }
		}`, path)

	// There is no key yet.
	s.SecretVar("secret", secret).Config(hosted)
	s.Fail("import", "secrets_resource.it", path).Want("must be the type, a colon")
	s.Fail("import", "secrets_resource.it", "random_password:Typed-By-Hand-7").Want("The import ID holds a secret")
	s.Config(hosted+"\nimport {\n to = secrets_resource.it\n id = %q\n}", id)
	s.Plan().WantActions(actions{"secrets_resource.it": "update"}).Apply()

	s.Config(hosted).Run("state", "rm", "secrets_resource.it")
	s.Import("secrets_resource.it", id)
	if !strings.Contains(fmt.Sprint(s.opened("secrets_resource.it")["data"]), secret) || s.exposed() != 0 {
		t.Error("the import did not seal the object")
	}
	if leaks := s.TakeLeaks(); len(leaks) > 0 {
		t.Errorf("the imports leaked: %v", leaks)
	}

	acctest.NotSecret(t, secret)
	s.Config(`
		provider "vault" { skip_child_token = true }
		removed {
		  from = secrets_resource.it
		  lifecycle { destroy = false }
		}
		import {
		  to = vault_generic_secret.it
		  id = %[1]q
		}
		resource "vault_generic_secret" "it" {
		  path      = %[1]q
		  data_json = jsonencode({ password = %[2]q })
		}`, path, secret).Apply().Want("1 imported, 0 added", "0 destroyed")
	if s.kv.String("imported", "password") != secret {
		t.Error("the object is gone")
	}
}

func TestAMovedAccessKeyKeepsItsAge(t *testing.T) {
	for typ, want := range map[string]string{"aws_iam_access_key": "1000d", "aws_iam_user": "at least 0m"} {
		made := time.Now().Add(-1000*24*time.Hour - time.Minute).Format(time.RFC3339)
		moved, err := hosted.Serve(nil, nil).MoveResourceState(t.Context(), &tfprotov6.MoveResourceStateRequest{
			SourceTypeName: typ, TargetTypeName: "secrets_resource",
			SourceState: &tfprotov6.RawState{JSON: fmt.Appendf(nil, `{"create_date": %q}`, made)},
		})
		check(t, err)
		state := fmt.Sprintf(`{"version": 4, "resources": [{"mode": "managed", "type": "secrets_resource", "name": "a",
			"instances": [{"attributes": {"type": %q}, "private": %q}]}]}`, typ, base64.StdEncoding.EncodeToString(moved.TargetPrivate))
		var out strings.Builder
		status.Command{Stdin: strings.NewReader(state), Stdout: &out, Stderr: &out, Now: time.Now()}.Run([]string{"-"})
		want = "secrets_resource.a " + want + " never YES (sealed) " + typ
		if !strings.Contains(strings.Join(strings.Fields(out.String()), " "), want) {
			t.Errorf("want %q in:\n%s", want, &out)
		}
	}
}

func TestAccAnObjectIsExposedUntilEachOfItsSecretsHasChanged(t *testing.T) {
	t.Parallel()
	s := newStack(t, "local = {}")
	// This one has no name or form that gives it away. It is known for a secret because an ephemeral block reads it.
	stored, token := "al!ow-"+acctest.NewSecret(t)[:9], acctest.NewSecret(t)
	s.kv.Put("agent", map[string]any{"value": stored})
	s.Var("stored", stored).Var("token", token).Config(`
		variable "stored" { sensitive = true }
		variable "token" { sensitive = true }
		resource "local_sensitive_file" "script" {
		  filename = ".script"
		  content  = "enrol ${var.stored} --level info\nTOKEN=${var.token}"
		}`).Run("apply")
	const hosted = `
		variable "stored" { default = null }
		variable "token" { ephemeral = true }
		ephemeral "secrets_value" "agent" { path = "%s/agent" }
		resource "secrets_resource" "script" {
		  type         = "local_sensitive_file"
		  arguments    = { filename = ".script" }
		  arguments_wo = { content = "enrol ${ephemeral.secrets_value.agent.data.value} --level %s\nTOKEN=${var.token}" }
		}
		moved {
		  from = local_sensitive_file.script
		  to   = secrets_resource.script
		}`
	want := func(level string, exposed int) {
		t.Helper()
		if s.Config(hosted, s.kv.Mount, level).Run("apply"); s.exposed() != exposed {
			t.Errorf("with the level %s, %d objects are marked as exposed, want %d", level, s.exposed(), exposed)
		}
	}
	want("info", 1)
	want("debug", 1) // Each edit replaces the file.
	s.WriteFile("terraform.tfstate.backup", "")
	s.TakeLeaks()
	s.Var("token", acctest.NewSecret(t))
	want("warn", 1)
	s.kv.Put("agent", map[string]any{"value": acctest.NewSecret(t)})
	want("error", 0)
}

func TestAccAnObjectThatIsReplacedAsItMovesStaysExposed(t *testing.T) {
	t.Parallel()
	s := newStack(t, "local = {}")
	s.Var("token", acctest.NewSecret(t)).Config(`
		variable "token" { sensitive = true }
		resource "local_sensitive_file" "script" {
		  filename = ".script"
		  content  = "TOKEN=${var.token}"
		}`).Run("apply")
	s.Config(`
		variable "token" { ephemeral = true }
		resource "secrets_resource" "script" {
		  type         = "local_sensitive_file"
		  arguments    = { filename = ".renamed" }
		  arguments_wo = { content = "TOKEN=${var.token}" }
		}
		moved {
		  from = local_sensitive_file.script
		  to   = secrets_resource.script
		}`).Run("apply").Want("1 destroyed")
	s.WriteFile("terraform.tfstate.backup", "")
	s.TakeLeaks()
	if s.exposed() != 1 {
		t.Error("the new file has the old token, but is not marked as exposed")
	}
}
