package status

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/audit"
)

type object = map[string]any

var now = time.Date(2030, 6, 1, 0, 0, 0, 0, time.UTC)

const password = "k7Qv2Lx9Zp4Rm8Tw"

func day(n int) string { return now.AddDate(0, 0, n).Format(time.RFC3339) }

func toJSON(v any) []byte {
	text, _ := json.Marshal(v)
	return text
}

// resource has one instance. An empty past leaves it out of private state.
func resource(address string, attributes object, past string) object {
	typ, name, _ := strings.Cut(address, ".")
	instance := object{"attributes": attributes}
	if past != "" {
		instance["private"] = toJSON(object{"stored": []byte(`{"past": ` + past + `}`)})
	}
	return object{"mode": "managed", "type": typ, "name": name, "instances": []object{instance}}
}

func with(resource object, key string, value any) object {
	resource["instances"].([]object)[0][key] = value
	return resource
}

func stateOf(resources ...object) string {
	return `{"version": 4, "terraform_version": "1.15.5", "serial": 1, "lineage": "l", "resources": ` + string(toJSON(resources)) + "}"
}

func stored(name string, age int, past string) object {
	return resource("secrets_password."+name, object{"ref": "secret/" + name + "?rev=abc-1#password", "changed_at": day(-age)}, past)
}

type outcome struct {
	code           int
	stdout, stderr string
}

func run(t testing.TB, stdin string, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	code := Command{Stdin: strings.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, Now: now}.Run(args)
	if strings.Contains(stdout.String()+stderr.String(), password) {
		t.Errorf("the output holds a secret:\n%s%s", &stdout, &stderr)
	}
	return outcome{code, stdout.String(), stderr.String()}
}

func (o outcome) want(t *testing.T, code int, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if o.code != code || !strings.Contains(o.stdout+o.stderr, text) {
			t.Errorf("want exit code %d and %q, got %d and:\n%s%s", code, text, o.code, o.stdout, o.stderr)
		}
	}
}

func writeFiles(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, content := range files {
		if err := errors.Join(os.MkdirAll(filepath.Dir(name), 0o700), os.WriteFile(name, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTablePutsWhatIsOverdueFirst(t *testing.T) {
	credential := object{"ref": "aws_ssm:/ci?rev=abc-1", "changed_at": day(-9), "retire_at": day(-8), "rotate_at": day(21)}
	certificate := object{"validity_start_time": day(-80), "validity_end_time": day(10), "early_renewal_hours": 720}
	out := run(t, stateOf(
		resource("secrets_private_key.k", object{"ref": "secret/k#private_key", "changed_at": day(-3), "rotate_at": day(27)}, "{}"),
		stored("moved", 40, `{"older": ["password"], "exposed": ["password"]}`),
		resource("secrets_password.late", object{"ref": "secret/late#password", "changed_at": day(-31), "rotate_at": day(-1)}, "{}"),
		resource("secrets_credential.ci", credential, `{"older": ["username"], "exposed": ["access_key_id"], "once_exposed": true}`),
		resource("secrets_x509_certificate.web", certificate, ""),
		resource("secrets_userpass_user.given", object{"mount": "userpass", "name": "ann", "password_changed_at": day(-5)}, ""),
		resource("secrets_postgresql_role.follows", object{"password_from": "secret/late", "password_changed_at": day(-5)}, ""),
		resource("secrets_certificate_request.web", object{}, ""),
		resource("random_password.other", object{"result": password}, ""),
		with(stored("deposed", 900, "{}"), "deposed", "00ab"),
	), "-")
	const want = `SECRET                            AGE              DUE                   EXPOSED
secrets_x509_certificate.web      80d              OVERDUE: renewal      no
  (in state)
secrets_credential.ci             9d               OVERDUE: overlap      no
  aws_ssm:/ci
secrets_password.late             31d              OVERDUE: rotation     no
  secret/late#password
secrets_password.moved            at least 40d     never                 YES
  secret/moved#password
secrets_private_key.k             3d               rotation in 27d       no
  secret/k#private_key
secrets_userpass_user.given       at least 5d      never                 no
  auth/userpass/users/ann

6 secrets in 1 state: 3 overdue, 1 exposed.
`
	if out != (outcome{1, want, ""}) {
		t.Errorf("exit code %d, and:\n%s%s", out.code, out.stdout, out.stderr)
	}
}

func TestJSONHasEachField(t *testing.T) {
	out := run(t, stateOf(stored("a", 91, `{"exposed": ["password"]}`), stored("b", 89, "")), "-", "--format=json", "--max-age=90d")
	const want = `{"secrets":[` +
		`{"file":"(standardinput)","address":"secrets_password.a","location":"secret/a#password","changed_at":"2030-03-02T00:00:00Z",` +
		`"age_known":true,"rotate_at":null,"retire_at":null,"overdue":true,"exposed":true},` +
		`{"file":"(standardinput)","address":"secrets_password.b","location":"secret/b#password","changed_at":"2030-03-04T00:00:00Z",` +
		`"age_known":false,"rotate_at":null,"retire_at":null,"overdue":false,"exposed":null}]}`
	if got := strings.Join(strings.Fields(out.stdout), ""); got != want || out.code != 1 {
		t.Errorf("exit code %d, and %s", out.code, got)
	}
	run(t, stateOf(stored("b", 89, "")), "-", "--max-age=90d").want(t, 0, "max-age in 24h")
	run(t, stateOf(), "--format=json", "-").want(t, 0, `"secrets": []`)
}

func TestKeyIsExposedWhateverItsName(t *testing.T) {
	attributes := object{"ref": "secret/urls", "changed_at": day(-1)}
	run(t, stateOf(resource("secrets_value.urls", attributes, `{"exposed": ["orders_database"]}`)), "-").want(t, 0, "1 exposed")
	run(t, stateOf(resource("secrets_value.urls", attributes, `{"doubtful": ["orders_database"]}`)), "-").want(t, 0, "1 unknown")
}

func TestTableFitsATerminal(t *testing.T) {
	long := strings.Repeat("é-long-name", 20)
	attributes := object{"ref": "secret/" + long, "changed_at": day(-40000), "rotate_at": day(40000)}
	state := stateOf(resource("secrets_value."+long, attributes, ""))
	writeFiles(t, map[string]string{long[:200] + ".tfstate": state, "b.tfstate": state})
	out := run(t, "", ".")
	for line := range strings.Lines(out.stdout) {
		if utf8.RuneCountInString(line) > width+1 {
			t.Errorf("too wide: %s", line)
		}
	}
	if joined := strings.Join(strings.Fields(out.stdout), ""); strings.Count(joined, long) != 4 {
		t.Errorf("a name was cut short:\n%s", out.stdout)
	}
}

func TestALongARNBreaksBetweenItsParts(t *testing.T) {
	const start, end = "aws_secretsmanager:arn:aws:secretsmanager:us-east-1:123456789012:secret:", "shop-default/db-AbCdEf"
	run(t, stateOf(resource("secrets_value.db", object{"ref": start + end}, "")), "-").want(t, 0, "  "+start+"\n  "+end+"\n")
}

func TestTheEndOfAnOverlapIsCalledThat(t *testing.T) {
	for left, want := range map[time.Duration]string{40 * time.Second: "<1m", 90 * time.Minute: "90m", 72 * time.Hour: "3d"} {
		attributes := object{"ref": "secret/db", "retire_at": now.Add(left).Format(time.RFC3339)}
		run(t, stateOf(resource("secrets_credential.db", attributes, "")), "-").want(t, 0, "overlap ends in "+want+" ")
	}
}

func TestManyStatesAreReadAtOnce(t *testing.T) {
	shown := `{"format_version": "1.0", "values": {"root_module": {"resources": [{"address": "secrets_value.shown", "mode": "managed",
		"type": "secrets_value", "name": "shown", "values": {"ref": "secret/shown", "changed_at": "` + day(-2) + `"}}]}}}`
	const backend = `{"version": 3, "serial": 1, "lineage": "l", "backend": {"type": "s3"}}`
	const plan = `{"format_version": "1.2", "planned_values": {}}`
	writeFiles(t, map[string]string{
		"one":                                 stateOf(stored("one", 1, "{}")),
		"envs/a/terraform.tfstate":            stateOf(stored("a", 1, "{}")),
		"envs/a/terraform.tfstate.backup":     stateOf(stored("a", 999, "{}")),
		"envs/a/tfplan.json":                  plan,
		"envs/b/shown.json":                   shown,
		"remote/.terraform/terraform.tfstate": backend,
	})
	run(t, stateOf(stored("x", 1, "{}"))+stateOf(stored("y", 1, "{}")), "one", "envs", "-", "--max-age", "90d").
		want(t, 0, "5 secrets in 5 states: 0 overdue, 0 exposed, 1 unknown.", "  from envs/a/terraform.tfstate\n", "at least 2d")
	run(t, "", "envs/a/terraform.tfstate.backup", "--max-age", "90d").want(t, 1, "OVERDUE: max-age")
	run(t, "", "envs/a/tfplan.json").want(t, 2, "not a state")
	run(t, "", "remote").want(t, 2, "no state was read")
}

func TestNoValueIsPrinted(t *testing.T) {
	token := "ghp_" + strings.Repeat("aB3", 12)
	out := run(t, stateOf(
		resource("secrets_password.moving", object{"moved_password": password}, ""),
		resource("secrets_credential.moving", object{"moved_secret": password, "changed_at": day(-1000)}, ""),
		with(stored("keyed", 1, "{}"), "index_key", token),
		resource("secrets_value.a\x1b[2J", object{"ref": "secret/" + token, "keepers": object{"a": password}}, "{}"),
	), "-")
	out.want(t, 0, `secrets_password.keyed["(hidden)"]`, "secret/(hidden)", `\x1b`, "1000d", "2 exposed")
	if strings.Contains(out.stdout, token) || strings.Contains(out.stdout, "\x1b") {
		t.Error(out.stdout)
	}
	run(t, stateOf(resource("secrets_value.a", object{"changed_at": password}, "")), "-").
		want(t, 2, "changed_at of a secrets_value is not a time")
}

func TestBadInputGetsTheErrorOfAudit(t *testing.T) {
	good := stateOf(stored("a", 99, "{}"))
	writeFiles(t, map[string]string{
		"good": good, "empty": "", "cut": good[:len(good)/2], "other": `{"a": 1}`, "newer": strings.Replace(good, "4", "5", 1),
		"encrypted": `{"meta": {}, "encrypted_data": "a"}`, "folder/notes": "a",
		"shape": `{"version": 4, "lineage": "l", "resources": [1]}`,
		"deep":  `{"version": 4, "lineage": "l", "a": ` + strings.Repeat("[", 300), "huge": "",
	})
	if err := os.Truncate("huge", 1<<30+1); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"empty", "cut", "other", "newer", "encrypted", "folder", "shape", "deep", "huge", "absent"} {
		want := "Error: " + audit.Audit([]string{name}, audit.Options{}).Errors[0].String()
		run(t, "", name, "good", "--max-age=1d").want(t, 2, want, "OVERDUE", "The list is incomplete")
	}
	run(t, "").want(t, 2, "name a file")
	run(t, "", good).want(t, 2, "Pipe the JSON into `status -`")
	run(t, "", "--max-age", "90", "good").want(t, 2, "such as 90d")
	run(t, "", "--format", "sarif", "good").want(t, 2, "text or json")
	run(t, "", "--help").want(t, 0, "Usage:")
}

func TestEarlierReleasesDoNotKnowAgeOrExposure(t *testing.T) {
	const states = "../acctest/release/testdata/states/"
	run(t, "", states+"0.1.0").want(t, 0, "3 secrets in 4 states: 0 overdue, 0 exposed, 2 unknown.", "at least 1253d", "0.1.0 or 0.2.0")
	run(t, "", states+"0.2.0/secrets_credential.tfstate").want(t, 0, "at least 1253d   never                 unknown\n  secret/recorded\n")
	run(t, "", states+"0.2.0", "--max-age=1000d").want(t, 1, "secrets_x509_certificate.c", "secrets_private_key.k", "secrets_value.a")
}

func TestHostedResourceIsListedByItsType(t *testing.T) {
	run(t, "", "../acctest/release/testdata/states/0.3.0/secrets_resource.tfstate").want(t, 0, " no\n  (sealed) ", "0 exposed.")
	run(t, stateOf(resource("secrets_resource.a", object{"type": "t", "sealed_state": "unsealed:" + password}, "")), "-").
		want(t, 0, "unknown\n  (sealed) t\n")
}

// BenchmarkStatusAndAudit reads states that hold nothing but this provider's passwords, the worst case for status.
func BenchmarkStatusAndAudit(b *testing.B) {
	var recorded struct{ Resources []json.RawMessage }
	text, err := os.ReadFile("../acctest/release/testdata/states/0.2.0/secrets_password.tfstate")
	if err = errors.Join(err, json.Unmarshal(text, &recorded)); err != nil {
		b.Fatal(err)
	}
	for _, megabytes := range []int{1, 10, 100} {
		one := string(recorded.Resources[0])
		resources := make([]string, megabytes*1e6/len(one))
		for i := range resources {
			resources[i] = strings.ReplaceAll(one, "secret/password", fmt.Sprint("secret/shop/", i))
		}
		path := filepath.Join(b.TempDir(), "terraform.tfstate")
		state := strings.Replace(stateOf(), "null", "["+strings.Join(resources, ",")+"]", 1)
		if err := os.WriteFile(path, []byte(state), 0o600); err != nil {
			b.Fatal(err)
		}
		b.Run(fmt.Sprintf("%dMB/status", megabytes), func(b *testing.B) {
			for b.Loop() {
				if out := run(b, "", path); !strings.Contains(out.stdout, fmt.Sprint("\n", len(resources), " secrets")) {
					b.Fatal(out.stderr)
				}
			}
		})
		b.Run(fmt.Sprintf("%dMB/audit", megabytes), func(b *testing.B) {
			for b.Loop() {
				if r := audit.Audit([]string{path}, audit.Options{}); len(r.Files) != 1 {
					b.Fatal(r.Errors)
				}
			}
		})
	}
}
