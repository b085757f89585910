package hosted_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

func (s *stack) applies() (count int) {
	for _, line := range s.takeLog("hosted") {
		if strings.HasPrefix(line, "apply ") || strings.HasPrefix(line, "delete ") {
			count++
		}
	}
	return count
}

func TestAccAPlanShowsWhatChangesAndAppliesInAnotherCheckout(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		resource "secrets_resource" "edited" {
		  type         = "recorder_thing"
		  arguments    = { name = "edited", plain = "round %[1]d" }
		  arguments_wo = { token = var.secret }
		  export       = ["plain", "made"]
		}
		resource "secrets_resource" "replaced" {
		  type      = "recorder_thing"
		  arguments = { name = "replaced", fixed = "round %[1]d" }
		}
		resource "secrets_resource" "replaced_by_secret" {
		  type         = "recorder_thing"
		  arguments    = { name = "replaced_by_secret" }
		  arguments_wo = { fixed = var.secret, plain = var.secret }
		}
		resource "secrets_resource" "ignored" {
		  type           = "recorder_thing"
		  arguments      = { name = "ignored", labels = { x = %[1]d } }
		  ignore_changes = ["labels[\"x\"]"]
		}
		output "plain" { value = secrets_resource.edited.results.plain }`
	s.SecretVar("secret", acctest.NewSecret(t)).Config(config, 1).Run("apply")
	second := acctest.NewSecret(t)
	plan := s.Var("secret", second).Config(config, 2).Plan().WantActions(actions{
		"secrets_resource.edited": "update", "secrets_resource.replaced": "replace", "secrets_resource.replaced_by_secret": "replace",
	})
	plan.Want(`~ fixed = "round 1" -> "round 2"`, `~ plain = "round 1" -> "round 2"`,
		"Hosted recorder_thing changes: token", "Hosted recorder_thing changes: fixed (forces replacement)",
		"Hosted recorder_thing changes: fixed (forces replacement), plain")
	if planned := plan.JSON.OutputChanges["plain"].After; planned != "round 2" {
		t.Errorf("the plan has the result %v", planned)
	}

	other := acctest.NewWorkspace(t, s.vault.Env()).Var("secret", second)
	self, _ := os.Executable()
	other.Install("hashicorp/recorder", self)
	for _, name := range []string{"main.tf", "provider.tf", "variable_secret.tf", "terraform.tfstate", plan.File} {
		other.WriteFile(name, s.ReadFile(name))
	}
	other.Apply(plan.File)
}

func TestAccAVersionDecidesWhenANewValueTakesEffect(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		ephemeral "secrets_password" "new" {}
		resource "secrets_resource" "it" {
		  type                 = "recorder_thing"
		  arguments            = { name = "it", plain = %q, fault = %s }
		  arguments_wo         = { token = ephemeral.secrets_password.new.result }
		  arguments_wo_version = %d
		  export_sealed        = ["token"]
		}`
	current := func() string {
		token := s.opened("secrets_resource.it")["token"].(string)
		acctest.Secret(t, token)
		return token + " " + s.Attr("secrets_resource.it", "wo_version")
	}
	update := actions{"secrets_resource.it": "update"}
	s.Config(config, "a", "null", 1).Apply()
	first := strings.Fields(current())
	s.Config(config, "b", "null", 1)
	if s.apply(update); current() != strings.Join(first, " ") {
		t.Error("an edit changed the secret or its version")
	}
	s.Config(config, "b", `"fail"`, 2).Fail("apply")
	current()
	if version := s.Attr("secrets_resource.it", "arguments_wo_version"); version != "1" {
		t.Errorf("a failed apply recorded version %s", version)
	}
	s.Config(config, "b", "null", 2)
	s.apply(update)
	if now := strings.Fields(current()); now[0] == first[0] || now[1] == first[1] {
		t.Error("a new version left the secret, or wo_version")
	}
}

func TestAccAVersionHoldsASecretOfWhichTheProviderKeepsAHash(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		ephemeral "secrets_password" "new" {}
		resource "secrets_resource" "it" {
		  type                 = "recorder_thing"
		  arguments            = { name = "hashing", plain = %q }
		  arguments_wo         = { token = ephemeral.secrets_password.new.result, fixed = ephemeral.secrets_password.new.result }
		  arguments_wo_version = 1
		}`
	s.Config(config, "a").Run("apply")
	first := s.opened("secrets_resource.it")["token"]
	s.Config(config, "b")
	s.apply(actions{"secrets_resource.it": "update"}).WantNo("Hosted ")
	s.WantEmptyPlan()
	if s.opened("secrets_resource.it")["token"] != first {
		t.Error("an edit changed the secret")
	}
	// The provider has the secret itself in every call, and never its hash in its place.
	for _, line := range s.takeLog("hosted") {
		if fields := strings.Fields(line); fields[0] == "plan" && strings.Contains(fields[4], fmt.Sprintf("%x", first)) {
			t.Fatal("the hash was given as the secret")
		}
	}
}

func TestAccLifecyclesIgnoreChangesErasesNoSecret(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		resource "secrets_resource" "it" {
		  type         = "recorder_thing"
		  arguments    = { name = "it" }
		  arguments_wo = %s
		  lifecycle { ignore_changes = %s }
		}`
	const token = "{ token = var.secret }"
	s.SecretVar("secret", acctest.NewSecret(t)).Config(config, token, "all").Run("apply")
	for _, ignored := range []string{"all", "[arguments_wo]"} {
		s.Config(config, token, ignored).Fail("plan", "-json").WantError("secrets_resource.it", "own ignore_changes", "arguments_wo = {}")
	}
	s.Config(config, "{}", "[]").Run("apply")
	if s.opened("secrets_resource.it")["token"] != nil {
		t.Error("the secret could not be erased on purpose")
	}
}

func TestAccAReplacementThatThePlanDidNotShowIsNotMade(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		resource "secrets_resource" "it" {
		  type         = "recorder_thing"
		  arguments    = { name = "it", plain = %q }
		  arguments_wo = { fixed = var.secret }
		}`
	s.SecretVar("secret", acctest.NewSecret(t)).Config(config, "a").Run("apply")
	s.Config(config, "b").Run("plan", "-out=tfplan").Want("1 to change, 0 to destroy")
	s.applies()
	s.Var("secret", acctest.NewSecret(t)).Fail("apply", "tfplan").Want("inconsistent final plan")
	if count := s.applies(); count > 0 {
		t.Errorf("%d changes were made", count)
	}
}

func TestAccMistakesAreNamedWithTheirRemedies(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER, absent = {}, tls = { proxi = {} }")
	s.SecretVar("secret", acctest.NewSecret(t))
	const thing = `type = "recorder_thing", `
	// The CLI makes no plan after an error in validation.
	for _, cases := range []map[string]string{{
		thing + `arguments = { name = "a" }, arguments_wo = { name = var.secret }`: `"name" is in both arguments and arguments_wo`,
		thing + `arguments = ["a"]`:                                       "arguments must be an object",
		thing + `arguments_wo = { name = var.secret }, export = ["name"]`: `"name" comes from arguments_wo`,
	}, {
		`type = "random_id"`:                                            `the provider "random", which is not in hosted`,
		`type = "absent_thing"`:                                         `"absent" is not installed`,
		`type = "tls_private_key"`:                                      `there is no argument "proxi". Did you mean "proxy"?`,
		`type = "recorder_thinq"`:                                       `no resource type "recorder_thinq". Did you mean "recorder_thing"?`,
		thing + `arguments = { nam = "a" }`:                             `no argument "nam". Did you mean "name"?`,
		thing + `arguments_wo = { name = [var.secret] }`:                "name has the wrong type",
		thing + `arguments = { name = "a", token = "b" }`:               `"token". Give them in arguments_wo`,
		thing + `arguments = { name = "a" }, export = ["token"]`:        `"token" is sensitive`,
		thing + `arguments = { name = "a" }, export_sealed = ["tokn"]`:  `Did you mean "token"?`,
		thing + `arguments = { name = "a" }, ignore_changes = ["plan"]`: `Did you mean "plain"?`,
	}} {
		config, wants := "", map[string]string{}
		for arguments, want := range cases {
			name := fmt.Sprint("case", len(wants))
			for _, top := range []string{"arguments", "export", "ignore_changes"} {
				arguments = strings.ReplaceAll(arguments, ", "+top, "\n"+top)
			}
			config += fmt.Sprintf("resource \"secrets_resource\" %q {\n%s\n}\n", name, arguments)
			wants["secrets_resource."+name] = want
		}
		outcome := s.WriteFile("main.tf", config).Fail("plan", "-json")
		for address, want := range wants {
			outcome.WantError(address, want)
		}
	}
	if processes, _ := filepath.Glob(filepath.Join(s.logs, "*.pid")); len(processes) != 1 {
		t.Errorf("the hosted provider started %d times in one plan", len(processes))
	}
}

func TestAccAPlanThatMayReadNoValueIsRefused(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	outcome := s.Setenv("SECRETS_METADATA_ONLY", "true").Config(`
		resource "secrets_resource" "it" { type = "recorder_thing" }
		ephemeral "secrets_data_source" "it" { type = "recorder_thing" }`).Fail("plan", "-json")
	outcome.WantError("secrets_resource.it", "may read none").WantError("ephemeral.secrets_data_source.it", "may read none")
}

// OpenTofu leaves the ephemeral block unopened for a change in any instance, and Terraform does while the ref is unknown.
func TestAccASecretThatIsUnknownButStaysReplacesNothing(t *testing.T) {
	t.Parallel()
	s := newStack(t, "RECORDER")
	const config = `
		resource "secrets_password" "all" {
		  for_each = toset(["agent", "db"])
		  path     = "%s/${each.key}"
		  keepers  = { round = each.key == "db" ? %d : %d }
		  fields   = { line = "%s {{password}}" }
		}
		ephemeral "secrets_value" "all" {
		  for_each = secrets_password.all
		  ref      = each.value.ref
		}
		resource "secrets_resource" "server" {
		  type         = "recorder_thing"
		  arguments    = { name = "server" }
		  arguments_wo = { fixed = "enrol --token ${ephemeral.secrets_value.all["agent"].value}" }
		}`
	apply := func(db, agent int, field string, replaced bool, flags ...string) {
		t.Helper()
		s.applies()
		outcome := s.Config(config, s.kv.Mount, db, agent, field).Run(append([]string{"apply", "-json"}, flags...)...)
		if planned := applied(t, outcome)["secrets_resource.server"]; (planned == "replace") != replaced || (s.applies() > 0) != replaced {
			t.Errorf("want the server replaced: %t, but the plan had %q:\n%s", replaced, planned, outcome.Output())
		}
	}
	s.Config(config, s.kv.Mount, 1, 1, "a").Run("apply")
	apply(2, 1, "a", false)
	apply(2, 1, "b", false)
	apply(2, 2, "b", true)
	apply(2, 2, "b", true, `-replace=secrets_password.all["agent"]`)
	if !strings.HasSuffix(s.opened("secrets_resource.server")["fixed"].(string), s.kv.String("agent", "password")) {
		t.Error("the server does not have the stored password")
	}
	s.WantEmptyPlan()
}

func TestAccAKeyThatIsWrittenAgainBesideOneThatChangesReplacesNothing(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := newStack(t, "random = {}")
	const config = `
		resource "secrets_password" "db" {
		  path    = "%[1]s/db"
		  keepers = { round = %[2]d }
		}
		ephemeral "secrets_value" "db" { ref = secrets_password.db.ref }
		resource "secrets_value" "app" {
		  path            = "%[1]s/app"
		  data_wo         = { licence = var.licence, previous = var.previous, db = ephemeral.secrets_value.db.value }
		  data_wo_version = %[3]d
		}
		ephemeral "secrets_value" "app" { ref = secrets_value.app.ref }
		resource "secrets_resource" "server" {
		  type         = "random_pet"
		  arguments_wo = { keepers = { licence = ephemeral.secrets_value.app.data.licence } }
		}`
	oldest, first, second := acctest.NewSecret(t), acctest.NewSecret(t), acctest.NewSecret(t)
	apply := func(round, version int, licence, previous string, replaced bool) {
		t.Helper()
		outcome := s.SecretVar("licence", licence).SecretVar("previous", previous).
			Config(config, s.kv.Mount, round, version).Run("apply", "-json")
		if planned := applied(t, outcome)["secrets_resource.server"]; (planned == "replace") != replaced {
			t.Errorf("at version %d, want the server replaced: %t, but the plan had %q", version, replaced, planned)
		}
		if s.kv.String("app", "db") != s.kv.String("db", "password") || s.kv.String("app", "licence") != licence {
			t.Errorf("version %d was not written", version)
		}
	}
	apply(1, 1, first, oldest, false)
	apply(2, 2, first, oldest, false) // The other key is unknown at plan.
	apply(2, 3, first, oldest, false)
	apply(2, 4, second, first, true) // The server's text is still in the secret, but under another key.
	s.WantEmptyPlan()
}

func TestAccOnlyTheUnknownPartOfAnArgumentIsTakenToStay(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := newStack(t, "random = {}")
	const config = `
		resource "secrets_password" "db" {
		  path   = "%s/db"
		  fields = { url = "postgres://shop:{{password}}@%s/shop" }
		}
		ephemeral "secrets_value" "db" { ref = secrets_password.db.ref }
		resource "secrets_resource" "server" {
		  type         = "random_pet"
		  arguments_wo = { keepers = { password = ephemeral.secrets_value.db.value, image = "%s" } }
		}`
	apply := func(server, image string, replaced bool) {
		t.Helper()
		outcome := s.Config(config, s.kv.Mount, server, image).Run("apply", "-json")
		if planned := applied(t, outcome)["secrets_resource.server"]; (planned == "replace") != replaced {
			t.Errorf("with %s and %s, want the server replaced: %t, but the plan had %q", server, image, replaced, planned)
		}
	}
	s.Config(config, s.kv.Mount, "db1", "one").Run("apply")
	apply("db2", "one", false) // The URL ends, but not the password in it.
	apply("db3", "two", true)
	s.WantEmptyPlan()
}

func TestAccAStoredSecretRotatesBesideASealedOneThatStays(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	s := newStack(t, "random = {}")
	const config = `
		resource "secrets_password" "db" {
		  path    = "%s/db"
		  keepers = { round = %d }
		}
		ephemeral "secrets_value" "db" { ref = secrets_password.db.ref }
		resource "secrets_resource" "salt" {
		  type          = "random_bytes"
		  arguments     = { length = 16 }
		  export        = [%s]
		  export_sealed = ["hex"]
		}
		ephemeral "secrets_unseal" "salt" { sealed = secrets_resource.salt.sealed_results }
		resource "secrets_resource" "server" {
		  type         = "random_pet"
		  arguments_wo = { keepers = { both = "${ephemeral.secrets_value.db.value} ${ephemeral.secrets_unseal.salt.results.hex}" } }
		}`
	s.Config(config, s.kv.Mount, 1, "").Run("apply")
	outcome := s.Config(config, s.kv.Mount, 2, `"length"`).Run("apply", "-json")
	if planned := applied(t, outcome)["secrets_resource.server"]; planned != "replace" {
		t.Errorf("the plan had %q for the server, want it replaced", planned)
	}
}
