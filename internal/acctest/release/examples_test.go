package release

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
)

var examples = os.DirFS(filepath.Join(acctest.ModuleRoot(), "examples"))

// testedElsewhere has the examples that need more than this file sets up, with the test of each.
// Every other folder with a .tf file is applied here.
var testedElsewhere = map[string]string{
	"aws-rollback":                  "TestAccGuideRollsBackAPasswordInSecretsManager",
	"aws-two-roles":                 "TestAccGuidePlansWithOneAWSRoleAndAppliesWithAnother",
	"consumers/ecs":                 "TestAccAWSConsumersFollowARotation",
	"consumers/helm":                "TestAccHelmKeepsAWriteOnlyValueOnlyWithReuseValues",
	"consumers/kubernetes":          "TestAccKubernetesConsumersFollowARotation",
	"consumers/kubernetes-provider": "TestAccKubernetesConsumersFollowARotation",
	"consumers/rds":                 "TestAccAWSConsumersFollowARotation",
	"consumers/secrets-manager":     "TestAccRotationReachesASecretsManagerVersion",
	"consumers/vm":                  "TestAccAWSConsumersFollowARotation",
	"credentials/administrator":     "TestAccGuideRotatesTheAdministrator",
	"credentials/aws-iam":           "TestAccMySQLAndIAMExamplesPublishWhatLogsIn",
	"credentials/move/from":         "TestAccGuideMovesACredentialToAnotherState",
	"credentials/move/to":           "TestAccGuideMovesACredentialToAnotherState",
	"credentials/mysql":             "TestAccMySQLAndIAMExamplesPublishWhatLogsIn",
	"credentials/staging":           "TestAccGuideStartsAStagingCopyFromASnapshot",
	"demo":                          "TestAccDemoRunsToItsEnd",
	"demo/conventional":             "TestAccDemoRunsToItsEnd",
	"encrypted-files":               "TestAccEncryptedFilesExampleFollowsItsFiles",
	"existing-login/after":          "TestAccGuideRotatesALoginThatIsInUse",
	"existing-login/before":         "TestAccGuideRotatesALoginThatIsInUse",
	"hosting":                       "TestAccTheHostingExampleHandsAnAccessKeyToATask",
	"leak":                          "TestAccGuidesRotateRollBackAndRespondToALeak",
	"migrating/after":               "TestAccTheGuidesExampleMigrates",
	"migrating/before":              "TestAccTheGuidesExampleMigrates",
	"modules/stored-password":       "TestAccEphemeralValueGoesWhereverTheLanguageAllows",
	"read-only-plan":                "TestAccGuidePlansWithATokenThatReadsNoSecret",
	"rotation":                      "TestAccGuidesRotateRollBackAndRespondToALeak",
	"stores/aws-locked-down":        "TestAccLockedDownExampleTagsItsSecretAsItIsCreated",
	"stores/aws-ssm-write-only":     "TestAccExamplesWithTheAWSProvider",
	"stores/azure":                  "TestAccAzureExampleLivesThroughRotationDestroyAndPurge",
	"stores/copy":                   "TestAccCopyExampleFollowsItsSource",
	"stores/from-aws-provider":      "TestAccExamplesWithTheAWSProvider",
	"stores/gcp":                    "TestAccGoogleExampleLivesThroughRotationDestroyAndPurge",
	"stores/kubernetes":             "TestAccKubernetesExampleKeepsAPasswordAndATLSPair",
	"stores/lockbox-mdb":            "TestAccLockboxExampleLogsInWithAServiceAccountKey",
	"stores/vault-aws-sts":          "TestAccSTSCredentialsComeFromVaultsAWSEngine",
	"testing/mocked":                "TestAccGuideTestsAModule",
	"testing/with-vault":            "TestAccGuideTestsAModule",
	"three-ways":                    "TestAccGuideHandsOneSecretOnInThreeWays",
}

// stopsShort has the examples that would reach a host of the reader's, with the last command that
// does not. A plan still opens the ephemeral blocks.
var stopsShort = map[string]string{
	"provider":         "validate",
	"consumers/vm-ssh": "plan",
	"ephemeral-resources/secrets_ssh_certificate": "plan",
}

// onlyInState has the resources that keep nothing on a server, and so have nothing to import.
var onlyInState = map[string]bool{"secrets_certificate_request": true, "secrets_x509_certificate": true}

// noIdentity is the resource that may not record its ID, which can be a secret.
const noIdentity = "secrets_resource"

func TestEveryBlockHasAnExample(t *testing.T) {
	layout := map[string]string{
		"provider":  "provider/provider.tf",
		"resource":  "resources/TYPE/resource.tf",
		"ephemeral": "ephemeral-resources/TYPE/ephemeral-resource.tf",
		"data":      "data-sources/TYPE/data-source.tf",
	}
	for block := range blocks(t) {
		kind, name, _ := strings.Cut(block, ".")
		file := strings.Replace(layout[kind], "TYPE", name, 1)
		if !strings.Contains(exampleFile(file), fmt.Sprintf("%s %q", kind, name)) {
			t.Errorf("examples/%s should show %s %q", file, kind, name)
		}
		ways := []string{"import.sh", "import-by-identity.tf"}
		if name == noIdentity {
			ways = ways[:1]
		}
		for _, way := range ways {
			if shown := path.Join(path.Dir(file), way); kind == "resource" && !onlyInState[name] && exampleFile(shown) == "" {
				t.Errorf("examples/%s should show how to import it", shown)
			}
		}
	}
}

// testSources is the text of the tests in the two levels of packages below internal.
func testSources(t *testing.T) string {
	var sources strings.Builder
	for _, pattern := range []string{"../../*/*_test.go", "../../*/*/*_test.go"} {
		for _, file := range glob(t, pattern) {
			sources.Write(read(t, file))
		}
	}
	return sources.String()
}

func TestEveryBlockHasATestCase(t *testing.T) {
	sources := testSources(t)
	suffixes := map[string]string{"resource": "Resource", "data": "DataSource", "ephemeral": "EphemeralResource"}
	for block := range blocks(t) {
		kind, name, ok := strings.Cut(block, ".secrets_")
		test := "TestAcc" + strings.ReplaceAll(name, "_", "") + suffixes[kind]
		// Up to the end of the function, every line is indented or empty.
		if ok && !regexp.MustCompile(`(?i)func `+test+`\(.*\n(\t.*\n|\n)*\tresource\.(Parallel)?Test\(`).MatchString(sources) {
			t.Errorf("%s needs a resource.Test in a function named like %s: CONTRIBUTING.md shows one", block, test)
		}
	}
}

func TestExamplesTestedElsewhereStillHaveTheirTests(t *testing.T) {
	sources := testSources(t)
	for example, test := range testedElsewhere {
		if !strings.Contains(sources, "func "+test+"(") {
			t.Errorf("examples/%s was tested by %s, which is gone", example, test)
		}
	}
}

func TestAccExamplesApply(t *testing.T) {
	t.Parallel()
	acctest.Require(t)
	configs := map[string]string{}
	check(t, fs.WalkDir(examples, ".", func(file string, _ fs.DirEntry, err error) error {
		dir := path.Dir(file)
		if path.Ext(file) == ".tf" && !strings.HasPrefix(path.Base(file), "import") && testedElsewhere[dir] == "" {
			configs[dir] += exampleFile(file)
		}
		return err
	}))
	for dir, config := range configs {
		t.Run(dir, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, config)
			if command := stopsShort[dir]; command != "" {
				w.Run(command).WantNo("Warning:")
				return
			}
			w.Apply().WantNo("Warning:")
			w.importAgain(dir)
		})
	}
}

var importCommand = regexp.MustCompile(`(?m)^terraform import (\S+)[\s\\]+'?([^'\s]+)`)

// importAgain forgets what the example's import.sh names, and takes it back in each way shown.
func (w *world) importAgain(dir string) {
	script := exampleFile(dir + "/import.sh")
	if script == "" {
		return
	}
	command := importCommand.FindStringSubmatch(w.local(script))
	if command == nil {
		w.t.Fatal("import.sh has no import command")
	}
	w.Run("state", "rm", command[1])
	if w.CLI.Has(acctest.Identity) && path.Base(dir) != noIdentity {
		w.WriteFile("import.tf", w.local(exampleFile(dir+"/import-by-identity.tf"))).Run("plan").Want("1 to import, 0 to add")
		w.WriteFile("import.tf", "")
	}
	if block := exampleFile(dir + "/import-by-string-id.tf"); block != "" {
		w.WriteFile("import.tf", w.local(block)).Run("plan").Want("1 to import, 0 to add")
	}
	w.Import(command[1], command[2])
}

func exampleFile(name string) string {
	text, _ := fs.ReadFile(examples, name)
	return string(text)
}

// world is a Vault of an example's own, with whatever the example expects to find.
type world struct {
	*acctest.Workspace
	t     *testing.T
	vault *acctest.Vault
	kv    *acctest.KV
	moto  *acctest.Moto
	pg    *acctest.Postgres
	swaps []string // Pairs of what an example says and what stands for it here.
}

type object = map[string]any

func newWorld(t *testing.T, config string) *world {
	// Writing it first skips an example that the CLI is too old for, before any server starts.
	w := &world{Workspace: acctest.NewWorkspace(t).WriteFile("main.tf", config), t: t}
	w.vault = acctest.NewVault(t, acctest.VaultOptions{})
	w.kv = w.vault.KVAt(t, "secret", 2)
	w.setenv(w.vault.Env())
	for text, provide := range expectations {
		if strings.Contains(config, text) {
			provide(w)
		}
	}
	w.WriteFile("main.tf", w.local(config))
	return w
}

func (w *world) local(text string) string { return strings.NewReplacer(w.swaps...).Replace(text) }

func (w *world) setenv(env acctest.Env) {
	for name, value := range env {
		w.Setenv(name, value)
	}
}

func (w *world) write(path string, data object) object {
	w.t.Helper()
	if reply := w.vault.Write(w.t, path, data); reply != nil {
		return reply.Data
	}
	return nil
}

func (w *world) aws() *acctest.Moto {
	if w.moto == nil {
		w.moto = acctest.NewMoto(w.t)
		w.setenv(w.moto.Env())
	}
	return w.moto
}

func (w *world) shopSecrets() {
	w.kv.Put("shop/db", object{"password": acctest.NewSecret(w.t)})
	w.kv.Put("shop/payments", object{"api_key": acctest.NewSecret(w.t)})
}

func (w *world) pki() {
	w.write("sys/mounts/pki", object{"type": "pki", "config": object{"max_lease_ttl": "8760h"}})
	w.write("pki/root/generate/internal", object{"common_name": "Example", "key_type": "ec", "ttl": "8760h"})
	for _, role := range []string{"client", "web"} {
		w.write("pki/roles/"+role, object{"allow_any_name": true, "key_type": "ec"})
	}
}

// expectations sets up what an example needs, by a text that it contains.
var expectations = map[string]func(*world){
	`"vault_identity_oidc_client_creds"`: func(w *world) {
		w.write("identity/oidc/client/shop", object{"id_token_ttl": 60})
		acctest.Secret(w.t, fmt.Sprint(w.vault.Read(w.t, "identity/oidc/client/shop")["client_secret"]))
	},
	`data "secrets_metadata"`:    (*world).shopSecrets,
	`ephemeral "secrets_values"`: (*world).shopSecrets,
	`ephemeral "secrets_value" "api_key"`: func(w *world) {
		w.kv.Put("shop/payments", object{"api_key": acctest.NewSecret(w.t)})
	},
	`"shop-read"`: func(w *world) {
		w.shopSecrets()
		w.write("sys/policies/acl/shop-read", object{"policy": `path "secret/data/shop/*" { capabilities = ["read"] }`})
	},
	`policy = "oracle"`: func(w *world) {
		w.write("sys/policies/password/oracle", object{"policy": "length = 20\n" + `rule "charset" { charset = "abcdef123" }`})
	},
	`"database/creds/admin"`: func(w *world) {
		pg := acctest.NewPostgres(w.t, acctest.PostgresOptions{TLS: true})
		pg.SQL(w.t, "CREATE ROLE provisioner CREATEROLE; CREATE ROLE readers ADMIN provisioner")
		w.vault.DatabaseAt(w.t, "database", pg).Role(w.t, "admin", acctest.DatabaseRole{Options: "IN ROLE provisioner"})
		w.setenv(pg.Env())
		w.Var("reports_password", acctest.NewSecret(w.t))
		w.swaps = append(w.swaps, "db.example.com:5432", fmt.Sprint(pg.Host, ":", pg.Port), "db.example.com", pg.Host)
	},
	`"secret/postgres/admin"`: func(w *world) {
		pg, password := acctest.NewPostgres(w.t, acctest.PostgresOptions{}), acctest.NewSecret(w.t)
		pg.SQL(w.t, "CREATE ROLE admin LOGIN CREATEROLE PASSWORD '%s'", password)
		w.kv.Put("postgres/admin", object{"username": "admin", "password": password})
		w.setenv(pg.Env())
		w.pg, w.swaps = pg, append(w.swaps, "db.example.com", pg.Host)
	},
	`"database/creds/migration"`: func(w *world) {
		pg := acctest.SharedPostgres(w.t)
		w.vault.DatabaseAt(w.t, "database", pg).Role(w.t, "migration", acctest.DatabaseRole{})
		w.setenv(pg.Env())
		w.swaps = append(w.swaps, "db.example.com", pg.Host)
	},
	`variable "payments_api_key"`: func(w *world) { w.Var("payments_api_key", acctest.NewSecret(w.t)) },
	`"secrets_userpass_user"`: func(w *world) {
		w.write("sys/auth/userpass", object{"type": "userpass"})
	},
	`"secrets_approle_secret_id"`: func(w *world) {
		w.write("sys/auth/approle", object{"type": "approle"})
		w.write("auth/approle/role/shop", object{"bind_secret_id": true})
		w.swaps = append(w.swaps, `"./enrol.sh"`, `"test -n \"$ROLE_ID\" && vault unwrap \"$WRAPPING_TOKEN\" >/dev/null"`)
	},
	`"secrets_certificate"`:           (*world).pki,
	`"vault_pki_secret_backend_sign"`: (*world).pki,
	`"secrets_ssh_certificate"`: func(w *world) {
		w.write("sys/mounts/ssh", object{"type": "ssh"})
		w.write("ssh/config/ca", object{"key_type": "ed25519"})
		w.write("ssh/roles/deploy", object{
			"key_type": "ca", "allow_user_certificates": true, "allowed_users": "deploy", "allowed_extensions": "permit-pty",
		})
	},
	`"vault:v1:`: func(w *world) {
		w.write("sys/mounts/transit", object{"type": "transit"})
		encrypted := w.write("transit/encrypt/shop", object{"plaintext": []byte(acctest.NewSecret(w.t))})
		shown := regexp.MustCompile(`vault:v1:[^"]+`).FindString(w.ReadFile("main.tf"))
		w.swaps = append(w.swaps, shown, fmt.Sprint(encrypted["ciphertext"]))
	},
	`"kms_ciphertext"`: func(w *world) {
		key, _ := w.aws().Call("kms", "CreateKey", object{})["KeyMetadata"].(object)
		encrypted := w.aws().Call("kms", "Encrypt", object{
			"KeyId": key["Arn"], "Plaintext": []byte(acctest.NewSecret(w.t)), "EncryptionContext": object{"app": "shop"},
		})
		w.Var("kms_ciphertext", fmt.Sprint(encrypted["CiphertextBlob"]))
	},
	`"aws/sts/deployer"`: func(w *world) {
		acctest.RequireVaultPlugin(w.t, "AWS secrets engine")
		w.write("sys/mounts/aws", object{"type": "aws"})
		w.write("aws/config/root", object{
			"access_key": "dummy", "secret_key": "dummy", "region": "us-east-1",
			"iam_endpoint": w.aws().URL, "sts_endpoint": w.aws().URL, "sts_region": "us-east-1",
		})
		w.write("aws/roles/deployer", object{"credential_type": "assumed_role", "role_arns": "arn:aws:iam::123456789012:role/deployer"})
	},
}
