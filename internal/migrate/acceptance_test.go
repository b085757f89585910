package migrate_test

import (
	"errors"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"golang.org/x/crypto/bcrypt"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// stack is a workspace that holds one of testdata/stacks.
type stack struct {
	*acctest.Workspace
	t *testing.T
}

func newStack(t *testing.T, name string, names *strings.Replacer, envs ...acctest.Env) stack {
	acctest.RequireCLI(t, acctest.WriteOnly)
	s := stack{acctest.NewWorkspace(t, envs...), t}
	for _, f := range must(txtar.ParseFile("testdata/stacks/" + name + ".txtar")).Files {
		s.WriteFile(f.Name, names.Replace(string(f.Data)))
	}
	return s
}

// command runs the real binary in the workspace, and gives what it printed, on one line.
func (s stack) command(wantExit int, args ...string) string {
	s.t.Helper()
	command := exec.CommandContext(s.t.Context(), must(acctest.ProviderBinary()), args...)
	command.Dir, command.Env = s.Dir, s.Environ()
	output, _ := command.CombinedOutput()
	if exit := command.ProcessState.ExitCode(); exit != wantExit {
		s.t.Fatalf("%s exited with %d, want %d:\n%s", args[0], exit, wantExit, output)
	}
	s.t.Logf("%s", output)
	return strings.Join(strings.Fields(string(output)), " ")
}

func (s stack) migrate(wantExit int, flags ...string) string {
	s.t.Helper()
	return s.command(wantExit, append([]string{"migrate", "--cli", s.CLI.Path}, flags...)...)
}

// initialize runs init, and then puts back the lock file with no checksums, which each command would verify.
func (s stack) initialize() {
	s.t.Helper()
	lock := s.ReadFile(".terraform.lock.hcl")
	s.Run("init")
	s.WriteFile(".terraform.lock.hcl", lock)
}

// forgotten is what the CLIs say of a removed block.
var forgotten = regexp.MustCompile(`Warning: (Some objects will no longer be managed|Resource going to be removed from the state)`)

// applyInPlace applies a plan that only updates and forgets.
// It starts the leak check afresh: the plan and the backup hold the old state.
func (s stack) applyInPlace() {
	s.t.Helper()
	plan := s.Plan()
	for address, action := range plan.Actions {
		if action != "update" && action != "forget" {
			s.t.Fatalf("the plan would %s %s:\n%s", action, address, plan.Output())
		}
	}
	const kept = "Warning: The move keeps the value"
	plan.Want(kept)
	for _, text := range []string{plan.Text(), s.Run("apply", plan.File).Text()} {
		if strings.Count(text, "Warning:") != strings.Count(text, kept)+len(forgotten.FindAllString(text, -1)) {
			s.t.Fatalf("there is another warning than that the values are kept:\n%s", text)
		}
	}
	if err := errors.Join(os.Remove(filepath.Join(s.Dir, plan.File)), os.Remove(filepath.Join(s.Dir, "terraform.tfstate.backup"))); err != nil {
		s.t.Fatal(err)
	}
	s.TakeLeaks()
	s.WantEmptyPlan()
}

func wantTexts(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("the output lacks %q:\n%s", text, output)
		}
	}
}

func TestAccOneCommandAndOneApplyCleanTheState(t *testing.T) {
	t.Parallel()
	acctest.RequireCLI(t, acctest.BuiltOutputs)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role := vault.KV(t, 2), acctest.Unique("shop")
	kv.Put("admin", map[string]any{"password": postgres.Password, "unset": nil})
	s := newStack(t, "shop", strings.NewReplacer("KV", kv.Mount, "ROLE", role), vault.Env(), postgres.Env())
	// Both settings must come from the configuration.
	s.Setenv("PGPASSWORD", "").Setenv("VAULT_ADDR", "").Var("vault_address", vault.Addr)
	s.Setenv("TF_LOG", "").Run("apply")

	live := func() map[string]map[string]any {
		acctest.NotSecret(t, kv.String("live/tls", "cert"))
		secrets := map[string]map[string]any{}
		for _, name := range []string{"all", "pay", "mail", "tls"} {
			secrets[name] = kv.Get("live/" + name)
		}
		return secrets
	}
	wantConsumersToAgree := func() {
		t.Helper()
		for name, path := range map[string]string{"pay": "service/pay/db", "mail": "service/mail/db", "reader": "reader_random_password/ca978112ca1bbdca"} {
			if err := postgres.Login(role+"_"+name, kv.String("shop/"+path, "password")); err != nil {
				t.Errorf("%s cannot log in with the stored password: %v", name, err)
			}
		}
		password, hash := kv.String("shop/service/pay/db", "password"), strings.TrimPrefix(kv.String("live/pay", "htpasswd"), "admin:")
		if kv.String("live/pay", "password") != password || bcrypt.CompareHashAndPassword([]byte(hash), []byte(password)) != nil {
			t.Error("the copy of the password, or its hash, is not that of the stored one")
		}
		token := kv.String("shop/tokens/0/token/0", "password")
		if s.ReadFile("token.txt") != token || kv.String("live/all", "tokens") != token+","+kv.String("shop/tokens/0/token/1", "password") {
			t.Error("the provisioner or the list has another token than the stored one")
		}
	}
	before := live()

	output := s.migrate(0, "--prefix", kv.Path("shop"), "--write", "--drop-outputs")
	for name, value := range maps.All(before["pay"]) {
		if strings.Contains(output, strings.Join(strings.Fields(value.(string)), " ")) {
			t.Errorf("migrate printed the value of %s", name)
		}
	}
	s.Setenv("TF_LOG", "trace")
	s.initialize()
	s.applyInPlace()
	if after := live(); !reflect.DeepEqual(after, before) {
		t.Errorf("the live values changed from %v to %v", before, after)
	}
	wantConsumersToAgree()
	s.command(0, "audit", "terraform.tfstate")
	wantTexts(t, s.migrate(0, "--prefix", kv.Path("shop"), "--write"), "There is nothing to change. No secret will remain")

	s.Var("round", "2").Apply()
	wantConsumersToAgree()
	after := live()
	for name, shape := range map[string]string{
		"password": `^[\w!@#$%&*()=+[\]{}<>:?-]{20}$`, "cookie": `^[0-9a-f]{32}$`, "jwt": `^[A-Za-z0-9+/]{43}=$`, "token": `^[A-Za-z0-9]{24}$`,
	} {
		if value := after["pay"][name].(string); value == before["pay"][name] || !regexp.MustCompile(shape).MatchString(value) {
			t.Errorf("%s rotated from %q to %q", name, before["pay"][name], value)
		}
	}
	if after["tls"]["cert"] == before["tls"]["cert"] || after["tls"]["key"] != before["tls"]["key"] {
		t.Error("the renewed certificate did not reach its consumer, or the key changed")
	}
	for _, name := range []string{"urls", "readers"} {
		for key, value := range after["all"][name].(map[string]any) {
			if value == before["all"][name].(map[string]any)[key] {
				t.Errorf("the rotation did not reach %s[%q]", name, key)
			}
		}
	}
}

func TestAccAStackOf84ResourcesMigratesWithNoHandEdit(t *testing.T) {
	t.Parallel()
	acctest.RequireCLI(t, acctest.BuiltOutputs)
	acctest.RequireFull(t)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role := vault.KV(t, 2), acctest.Unique("legacy")
	kv.Put("postgres/admin", map[string]any{"password": postgres.Password})
	s := newStack(t, "legacy", strings.NewReplacer("KV", kv.Mount, "ROLE", role, "ADMIN", postgres.User), vault.Env(), postgres.Env())
	s.Setenv("PGPASSWORD", "").Setenv("TF_LOG", "").Run("apply").Want("84 added")

	// live gives what the applications read, by path, and checks that each can log in with it.
	live := func() map[string]map[string]any {
		t.Helper()
		secrets := map[string]map[string]any{}
		for _, env := range []string{"dev", "prod"} {
			for _, service := range []string{"shop", "pay", "mail"} {
				folder, user := env+"/"+service+"/", role+"_"+service+"_"+env
				acctest.NotSecret(t, user, kv.String(folder+"tls", "cert"))
				for _, name := range []string{"db", "tls", "keys"} {
					secrets[folder+name] = kv.Get(folder + name)
				}
				if err := postgres.Login(user, kv.String(folder+"db", "password")); err != nil {
					t.Errorf("%s cannot log in: %v", user, err)
				}
			}
		}
		return secrets
	}
	before := live()
	s.command(1, "audit", "terraform.tfstate")

	flags := []string{"--prefix", kv.Path("generated"), "--write", "--drop-outputs"}
	s.migrate(0, flags...)
	s.initialize()
	s.applyInPlace()
	if after := live(); !reflect.DeepEqual(after, before) {
		t.Errorf("the live values changed from %v to %v", before, after)
	}
	s.command(0, "audit", "terraform.tfstate")

	const service = "modules/service/main.tf"
	files := func() string { return s.ReadFile("main.tf") + s.ReadFile(service) + s.ReadFile("modules/pw/main.tf") }
	written := files()
	wantTexts(t, s.migrate(0, flags...), "There is nothing to change. No secret will remain")
	if files() != written {
		t.Errorf("a second run changed the configuration to:\n%s", files())
	}

	// The host is a key of its own, and is beside the password in the URL.
	acctest.NotSecret(t, "db2.example.com")
	moveHost := strings.NewReplacer("db.example.com", "db2.example.com").Replace
	s.WriteFile(service, moveHost(s.ReadFile(service))).Run("apply")
	for path, secret := range before {
		if strings.HasSuffix(path, "/db") {
			secret["host"], secret["url"] = "db2.example.com", moveHost(secret["url"].(string))
		}
	}
	if after := live(); !reflect.DeepEqual(after, before) {
		t.Errorf("after an edit of the host, the live values are %v, want %v", after, before)
	}

	s.WriteFile(service, strings.Replace(s.ReadFile(service), `gen = "1"`, `gen = "2"`, 1)).Apply()
	for path, secret := range live() {
		for key, value := range secret {
			hasPassword := key == "password" || key == "url" || key == "htpasswd"
			if changed := value != before[path][key]; changed != hasPassword {
				t.Errorf("after the passwords rotated, %s of %s has changed: %v", key, path, changed)
			}
		}
	}
}

func TestAccAPersonsEditSurvivesTheMoveAndLaterEditsArrive(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role := vault.KV(t, 2), acctest.Unique("seeded")
	s := newStack(t, "seeded", strings.NewReplacer("KV", kv.Mount, "ROLE", role), vault.Env(), postgres.Env())
	s.Setenv("TF_LOG", "").Run("apply")
	password, edited := s.Attr("random_password.db", "result"), kv.Get("live")
	edited["api_key"], edited["added"] = acctest.NewSecret(t), acctest.NewSecret(t)
	kv.Put("live", edited)
	byHand := acctest.NewSecret(t)
	postgres.SQL(t, "ALTER ROLE %s PASSWORD '%s'", role, byHand)
	s.Run("workspace", "new", "other")
	s.Run("workspace", "select", "default")

	wantTexts(t, s.migrate(0, "--prefix", kv.Path("shop"), "--write"), "at "+kv.Path("shop/default/db"))
	s.Fail("apply", "-json").WantError("secrets_value.live", "the takeover writes nothing", `key "api_key"`)
	if now := kv.Get("live"); !reflect.DeepEqual(now, edited) {
		t.Fatalf("the secret changed from %v to %v", edited, now)
	}
	if err := postgres.Login(role, byHand); err != nil {
		t.Fatalf("the role was sent the old password although the takeover failed: %v", err)
	}

	s.WriteFile("main.tf", regexp.MustCompile(`(?m)^ *api_key = .*\n`).ReplaceAllString(s.ReadFile("main.tf"), ""))
	s.Run("apply").Want("Keys will no longer be managed", "0 added, 2 changed, 0 destroyed")
	if err := os.Remove(filepath.Join(s.Dir, "terraform.tfstate.backup")); err != nil {
		t.Fatal(err)
	}
	s.TakeLeaks() // of the state from before the move
	s.Var("host", "new.example.com").Var("connections", "7").Apply()
	edited["url"] = "postgres://shop:" + password + "@new.example.com"
	if now := kv.Get("live"); !reflect.DeepEqual(now, edited) {
		t.Errorf("after an edit of the host, the secret is %v, want %v", now, edited)
	}
	if err := postgres.Login(role, password); err != nil || kv.String("shop/default/db", "password") != password {
		t.Errorf("after an edit of the role, the old password is not stored, or does not log in: %v", err)
	}
}

func TestAccTheGuidesExampleMigrates(t *testing.T) {
	t.Parallel()
	acctest.EitherCLI(t)
	acctest.RequireCLI(t, acctest.WriteOnly)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role := vault.KV(t, 2), acctest.Unique("shop")
	example := func(name string) string {
		text := must(os.ReadFile(filepath.Join(acctest.ModuleRoot(), "examples", "migrating", name, "main.tf")))
		return strings.NewReplacer(`= "shop"`, `= "`+role+`"`, `"secret/`, `"`+kv.Mount+"/").Replace(string(text))
	}
	s := stack{acctest.NewWorkspace(t, vault.Env(), postgres.Env()), t}
	s.WriteFile("main.tf", example("before")).Setenv("TF_LOG", "").Run("apply")
	password := s.Attr("random_password.db", "result")

	s.migrate(0, "--prefix", kv.Path("shop"), "--write")
	s.Run("fmt")
	if got := s.ReadFile("main.tf"); got != example("after") {
		t.Fatalf("the guide shows another result than this:\n%s", got)
	}
	s.applyInPlace()
	if err := postgres.Login(role, password); err != nil || kv.String("shop/db", "password") != password {
		t.Errorf("the old password is not stored, or does not log in: %v", err)
	}
}

func TestAccAPasswordThatAProviderLogsInWithMovesInTwoApplies(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, postgres := acctest.SharedVault(t), acctest.SharedPostgres(t)
	kv, role := vault.KV(t, 2), acctest.Unique("admin")
	s := newStack(t, "login", strings.NewReplacer("KV", kv.Mount, "ROLE", role), vault.Env(), postgres.Env())
	s.Setenv("TF_LOG", "").Run("apply")
	password := s.Attr("random_password.admin", "result")
	wantTexts(t, s.migrate(1, "--prefix", kv.Path("shop"), "--write"), "so this takes two applies", "There is nothing to change")

	s.WriteFile("copy.tf", s.ReadFile("copy.txt")).Run("apply")
	s.WriteFile("provider.tf", s.ReadFile("provider.txt"))
	s.migrate(0, "--prefix", kv.Path("shop"), "--write")
	s.applyInPlace()
	if err := postgres.Login(role, password); err != nil || kv.String("shop/admin", "password") != password {
		t.Errorf("the old password is not stored, or does not log in: %v", err)
	}
	s.command(0, "audit", "terraform.tfstate")
}

func TestAccWhatCannotMoveIsLeftWholeWhileTheRestMoves(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	vault, remote := acctest.SharedVault(t), t.TempDir()
	kv := vault.KV(t, 2)
	// The CLIs install a module at an absolute path as they do one from afar.
	s := newStack(t, "partial", strings.NewReplacer("KV", kv.Mount, "REMOTE", remote), vault.Env())
	if err := os.Rename(filepath.Join(s.Dir, "remote", "main.tf"), filepath.Join(remote, "main.tf")); err != nil {
		t.Fatal(err)
	}
	odd := "windows.tf"
	text := "\ufeff" + strings.ReplaceAll(s.ReadFile(odd), "\n", "\r\n")
	if s.CLI.IsTofu() {
		s.WriteFile(odd, "# OpenTofu reads windows.tofu in place of this.\n")
		odd = "windows.tofu"
	}
	s.WriteFile(odd, text).Setenv("TF_LOG", "").Run("apply")
	before, untouched := kv.Get("live/free"), s.ReadFile("main.tf")

	wantTexts(t, s.migrate(1, "--prefix", kv.Path("shop")), "With --write, this changes 2 files")
	if s.ReadFile(odd) != text {
		t.Fatal("a file changed without --write")
	}
	wantTexts(t, s.migrate(1, "--prefix", kv.Path("shop"), "--write"),
		"main.tf:5: It reaches input of terraform_data.server, which has no write-only twin",
		"main.tf:10: It reaches password of module.remote, and that module is not local",
		"main.tf:14: It reaches for_each of terraform_data.each",
		"main.tf:18: It reaches the root output.shown",
		"override.tf:1: random_password.overridden is declared in an override file",
		"generated.tf.json:1: random_password.in_json is used in a JSON file",
	)
	if !strings.HasPrefix(s.ReadFile("main.tf"), untouched) {
		t.Errorf("the blocks that are left have changed:\n%s", s.ReadFile("main.tf"))
	}
	if text := s.ReadFile(odd); !strings.HasPrefix(text, "\ufeff") || strings.Count(text, "\n") != strings.Count(text, "\r\n") {
		t.Errorf("%s lost its byte-order mark or its line ends: %q", odd, text)
	}
	s.initialize()
	s.applyInPlace()
	if after := kv.Get("live/free"); !reflect.DeepEqual(after, before) || kv.String("shop/free", "password") != before["free"] {
		t.Errorf("the live values changed from %v to %v", before, after)
	}
	if strings.Contains(s.command(1, "audit", "terraform.tfstate"), ".free") {
		t.Error("audit still finds the secret that moved")
	}
	acctest.NotSecret(t, before["boot"].(string)) // It is in state, as the report said.
}

func TestAccAMissingInitIsAClearError(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	acctest.RequireCLI(t, acctest.WriteOnly)
	s := stack{acctest.NewWorkspace(t).NoSecrets(), t}
	s.Config(`resource "random_password" "db" { length = 16 }`)
	if err := errors.Join(os.RemoveAll(filepath.Join(s.Dir, ".terraform")), os.Remove(filepath.Join(s.Dir, ".terraform.lock.hcl"))); err != nil {
		t.Fatal(err)
	}
	wantTexts(t, s.migrate(2, "--prefix", "secret/shop", "--write"), " init` in the root module first")
}

// A golden case proves little unless the CLI takes what it expects.
func TestAccEveryGoldenCaseValidates(t *testing.T) {
	t.Parallel()
	acctest.RequireFull(t)
	for _, path := range must(filepath.Glob("testdata/cases/*.txtar")) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			t.Parallel()
			archive := must(txtar.ParseFile(path))
			if strings.Contains(string(archive.Comment), "needs aws") {
				acctest.RequireAWSProvider(t)
			} else if strings.Contains(string(archive.Comment), "needs providers") {
				t.Skip("it needs providers that the tests do not install")
			}
			acctest.RequireCLI(t, acctest.WriteOnly)
			ws := acctest.NewWorkspace(t).NoSecrets().Setenv("TF_LOG", "")
			for _, f := range archive.Files { // What is wanted comes last, and so takes the place of what was given.
				// The comment keeps the workspace from adding what migrate has to.
				if name := strings.TrimPrefix(f.Name, "want/"); strings.HasSuffix(name, ".tf") {
					ws.WriteFile(name, string(f.Data)+"# required_providers\n")
				} else if strings.HasSuffix(name, ".tf.json") {
					ws.WriteFile(name, string(f.Data))
				}
			}
			ws.Run("validate")
		})
	}
}
