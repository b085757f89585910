package audit

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/tfdata"
)

func TestExitCodeTellsCleanFromFindingsFromErrors(t *testing.T) {
	writeFiles(t, map[string]string{"clean": stateOf(`"resources": []`), "-dirty": passwordState})
	run(t, nil, "", "clean").want(t, 0, "No secrets found in 1 file.")
	run(t, nil, passwordState, "clean", "-").want(t, 1,
		"(standard input): db.x\n  password is named like a secret.\n  Fix: ", "1 finding in 2 files")
	run(t, nil, "", "--", "-dirty", "absent").want(t, 2, "-dirty: db.x", "Error: absent: it cannot be read", "incomplete")
	run(t, nil, "", "--help").want(t, 0, "Usage:")
	run(t, nil, "").want(t, 2, "name a file", "Usage:")
	run(t, nil, "", "clean", "--format", "xml").want(t, 2, "text, json or sarif")
	run(t, nil, "", "--nope", "clean").want(t, 2, "-nope")
}

func TestRandomPasswordGetsAMovedBlock(t *testing.T) {
	run(t, nil, instanceState("random_password", `"index_key": 0, "attributes": {"result": "`+password+`"}`), "-").want(t, 1,
		"    moved {\n      from = random_password.x\n      to   = secrets_password.x\n    }", "its own path")
	run(t, nil, attributeState("aws_db_instance", `{"password": "x"}`), "-").want(t, 1, "Replace password with password_wo")
}

func TestIgnoreTakesAddressPatterns(t *testing.T) {
	state := stateOf(`"resources": [{"module": "module.m", "type": "t", "name": "db", "instances": [
		{"index_key": "a", "attributes": {"password": "x"}}]}]`)
	for _, pattern := range []string{`module.m.t.db["a"]`, "module.m.t.db", "module.m", "*.t.*", "*.password", "module.m.t.db[*]"} {
		run(t, nil, state, "-", "--ignore", pattern).want(t, 0, "(1 ignored)")
	}
	for _, pattern := range []string{"module.m.t.d", "t.db", `module.m.t.db["b"]`, "module.m.t.d[b]"} {
		run(t, nil, state, "-", "--ignore", pattern).want(t, 1, "matched no finding")
	}
	run(t, nil, encryptedState, "-", "--ignore", "*").want(t, 2, "encrypted")
}

func TestJSONAndSARIFCarryFindingsAndErrors(t *testing.T) {
	writeFiles(t, map[string]string{"my state": passwordState})
	var report Report
	if err := json.Unmarshal([]byte(run(t, nil, "", "--format=json", "my state", "absent").stdout), &report); err != nil {
		t.Fatal(err)
	}
	f := report.Findings[0]
	if f.File != "my state" || f.Address != "db.x" || f.Attribute != "password" || f.Remedy == "" ||
		report.Errors[0].File != "absent" {
		t.Errorf("got %+v", report)
	}

	out := run(t, nil, "", "--format", "sarif", "my state", "absent")
	out.want(t, 2, `"version": "2.1.0"`, `"ruleId": "secret-name"`, `"uri": "my%20state"`, `"startLine": 6`,
		`"fullyQualifiedName": "db.x.password"`, `"executionSuccessful": false`)
	if !json.Valid([]byte(out.stdout)) {
		t.Error("the SARIF is not JSON")
	}
}

func TestSARIFFingerprintsDoNotDependOnTheSecret(t *testing.T) {
	report := func(state string) string { return run(t, nil, state, "--format", "sarif", "-").stdout }
	first := report(passwordState)
	if !strings.Contains(first, `"primaryLocationLineHash": "`) || first != report(strings.Replace(passwordState, password, "other", 1)) {
		t.Errorf("the line's hash is missing, or changes with the secret:\n%s", first)
	}
}

func TestNamesCannotControlTheTerminal(t *testing.T) {
	const name = `a\u001b[2J\u009b\u202e\r\n::error::\u007f`
	state := stateOf(`"outputs": {"` + name + `": {"value": "x", "sensitive": true}}, "resources": [
		{"module": "module.` + name + `", "type": "random_password", "name": "` + name + `", "instances": [
			{"index_key": "` + name + `", "deposed": "` + name + `", "attributes": {"result": "x", "` + name + `": {"password": "x"}}}]}]`)
	for _, format := range []string{"text", "json", "sarif"} {
		out := run(t, nil, state, "--format", format, "-", "absent\x1b[2J\xff")
		out.want(t, 2, "random_password", "output.a")
		all := out.stdout + out.stderr
		if strings.ContainsAny(all, "\x1b\u009b\u202e\r\x7f") || !utf8.ValidString(all) || strings.Contains(all, "\n::") {
			t.Errorf("%s: %q", format, all)
		}
	}
}

func TestFolderIsSearchedByContent(t *testing.T) {
	writeFiles(t, map[string]string{
		"a/terraform.tfstate.backup":     passwordState,
		"a/.terraform/terraform.tfstate": legacyState,
		"a/b/anything":                   savedPlan(planMessage),
		"a/out.txt":                      toUTF16(binary.LittleEndian, "\ufeff"+strings.Repeat("log\n", 5000)+shownPlan),
		"a/state.gz":                     gzipped(passwordState),
		"elsewhere/s":                    passwordState,

		"a/terraform.tfstate":                      "",
		"a/.terraform.tfstate.lock.info":           `{"ID": "1"}`,
		"a/.terraform/modules/m/terraform.tfstate": passwordState,
		"a/README.md":                              passwordState[:70] + "...",
		"a/package.json":                           `{"version": 1, "name": "x"}`,
		"a/validate.json":                          `{"format_version": "1.0", "valid": true}`,
		"a/lambda.zip":                             zipped("index.js", ""),
		"a/binary":                                 "\x7fELF\x00\x00",
	})
	want := []string{"a/.terraform/terraform.tfstate", "a/b/anything", "a/out.txt", "a/state.gz", "a/terraform.tfstate.backup"}
	// Windows may refuse to make links.
	if os.Symlink("../elsewhere", "a/z") == nil && os.Symlink("..", "a/b/loop") == nil {
		want = append(want, "a/z/s")
	}
	r := Audit([]string{"a"}, Options{})
	if got := filepath.ToSlash(strings.Join(r.Files, " ")); got != strings.Join(want, " ") || len(r.Errors) > 0 {
		t.Errorf("read %s, want %s; errors: %v", got, want, r.Errors)
	}
}

func TestFolderReportsWhatItCouldNotRead(t *testing.T) {
	for name, c := range map[string]struct{ content, want string }{
		"main.tf":   {"", "no state or plan file"},
		"a.tfstate": {"garbage", "unknown format"},
		"cut.json":  {shownPlan[:200], "truncated"},
		"cut.plan":  {savedPlan(planMessage)[:100], "truncated"},
		"enc":       {encryptedState, "encrypted"},
		"enc.plan": {`{"meta": {"k": "` + strings.Repeat("A", 500) +
			`"}, "encrypted_data": "AAAA", "encryption_version": "v0"}`, "encrypted"},
		"headless": {instanceState("t", `"schema_version": 0, "attributes": {"password": "x"}`)[30:], "unknown format"},
		"ci.log":   {strings.ReplaceAll(passwordState, "\n", "\n12:00 "), "unknown format"},
		"wrapped":  {`{"plan": ` + strings.Replace(shownPlan, "format_version", "f", 1) + "}", "unknown format"},
		"all.zip":  {zipped("x/terraform.tfstate", passwordState), "Unpack it"},
	} {
		t.Run(name, func(t *testing.T) {
			writeFiles(t, map[string]string{name: c.content})
			wantError(t, Audit([]string{"."}, Options{}), c.want)
		})
	}
}

// memoryStore holds secrets by path. An error in place of one is its answer.
type memoryStore map[string]any

// unencrypted is text that a memoryStore lists as such.
type unencrypted string

func (m memoryStore) Read(_ context.Context, ref secret.Ref) (secret.Secret, error) {
	switch v := m[ref.Path].(type) {
	case nil:
		return secret.Secret{}, secret.Errorf(secret.Missing, "%s does not exist.", ref.Path)
	case error:
		return secret.Secret{}, v
	case unencrypted:
		return secret.Secret{Value: secret.NewValue(string(v))}, nil
	default:
		return secret.Secret{Value: secret.NewValue(v)}, nil
	}
}

func (m memoryStore) List(_ context.Context, prefix secret.Ref, _ int) ([]secret.Entry, error) {
	if err, ok := m["list "+prefix.Path].(error); ok {
		return nil, err
	}
	var entries []secret.Entry
	for _, path := range slices.Sorted(maps.Keys(m)) {
		if name, ok := strings.CutPrefix(path, prefix.Path+"/"); ok {
			_, plain := m[path].(unencrypted)
			entries = append(entries, secret.Entry{Name: name, Ref: secret.Ref{Store: prefix.Store, Path: path}, Unencrypted: plain})
		}
	}
	return entries, nil
}

func TestMatchReadsASecretOrAPrefix(t *testing.T) {
	denied := secret.Errorf(secret.Denied, "Denied.")
	store := memoryStore{
		"kv/shop/db":      object{"username": "shop_user", "password": password},
		"kv/shop/old":     secret.Errorf(secret.Deleted, "Deleted."),
		"list kv/shop/db": denied,
		"kv/other":        object{"a": "something else"},
		"kv/part/a":       object{"a": "something else"},
		"kv/part/b":       denied,
		"kv/closed":       denied,
		"list kv/hidden":  denied,
		"kv/blank":        object{"a": ""},
	}
	state := attributeState("t", `{"a": "`+b64("x"+password)+`", "owner": "shop_user"}`)
	match := func(ref string) outcome { return run(t, store, state, "--match", ref, "-") }

	for _, ref := range []string{"kv/shop/db", "kv/shop", "kv/shop/", "kv/shop#password"} {
		match(ref).want(t, 1, "a holds the value of kv/shop/db#password", "1 finding")
	}
	match("kv/shop/db").want(t, 1, `left out the keys "username"`)
	match("kv/shop/db#username").want(t, 1, "owner holds the value of kv/shop/db#username")
	match("kv/other").want(t, 0)

	match("kv/absent").want(t, 2, "does not exist")
	match(password).want(t, 2, "not the secret itself")
	match("kv/other#b").want(t, 2, "has no key")
	match("kv/blank").want(t, 2, "no value to search for")
	for _, ref := range []string{"kv/part", "kv/closed", "kv/hidden"} {
		match(ref).want(t, 2, "Denied.", "incomplete")
	}
}

func TestMatchSkipsACertificateUnlessItIsNamedOrHasAKeyWithIt(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\nMIIBszCCAVmgAwIBAgIUQx7c\n-----END CERTIFICATE-----\n"
	store := memoryStore{"kv/tls": object{"tls.crt": certificate + certificate, "bundle": certificate + privateKey}}
	match := func(ref, recorded string) outcome {
		return run(t, store, attributeState("t", toJSON(object{"a": recorded})), "--match", ref, "-")
	}
	match("kv/tls", certificate+certificate).want(t, 0, `left out the keys "tls.crt", which`)
	match("kv/tls#tls.crt", certificate+certificate).want(t, 1, "holds the value of kv/tls#tls.crt")
	match("kv/tls", certificate+privateKey).want(t, 1, "holds the value of kv/tls#bundle")
}

func TestMatchSkipsASettingBelowAPrefixUnlessItIsNamed(t *testing.T) {
	const arn = "arn:aws:lambda:us-east-1:123456789012:function:shop-auth"
	for _, c := range []struct {
		name   string
		stored any
		found  int
	}{
		{"auth", unencrypted(arn), 0},
		{"auth", arn, 0},
		{"auth", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIJ", 0},
		{"region", unencrypted("eu-west-1"), 0},
		{"subnets", unencrypted("subnet-0a1b2c3d4e5f60718,subnet-0f1e2d3c4b5a69788"), 0},
		{"db", unencrypted(password), 1},
		{"db-password", unencrypted("letmeinplease"), 1},
		{"db", "letmeinplease", 1},
		{"auth", arn + " " + password, 1},
	} {
		store := memoryStore{"kv/shop/" + c.name: c.stored, "kv/shop/other": "something else"}
		state := attributeState("t", toJSON(object{"a": c.stored}))
		says := []string{`left out "kv/shop/` + c.name, "holds the value of kv/shop/" + c.name}
		run(t, store, state, "--match", "kv/shop", "-").want(t, c.found, says[c.found])
		run(t, store, state, "--match", "kv/shop/"+c.name, "-").want(t, 1, says[1])
	}
	store := memoryStore{"kv/shop/db": object{"auth": arn, "password": password}}
	run(t, store, attributeState("t", toJSON(object{"a": arn})), "--match", "kv/shop", "-").want(t, 0, `left out the keys "auth"`)
}

func TestMatchEnvNeedsASetVariable(t *testing.T) {
	state := attributeState("t", `{"a": "`+password+`"}`)
	run(t, nil, state, "--match-env", "PW", "-").want(t, 1, "a holds the value of $PW")
	run(t, nil, state, "--match-env", "DB_PW", "-").want(t, 2, "DB_PW: the variable is unset")
	run(t, nil, state, "--match-env", password, "-").want(t, 2, "number 1: the variable is unset")
}

func TestASecretInPlaceOfAFileNameIsNotRepeated(t *testing.T) {
	writeFiles(t, map[string]string{"d/" + password + ".tfstate": passwordState})
	run(t, nil, "", "--match-env", "PW", "d").want(t, 1, tfdata.Hidden+": db.x")
	run(t, nil, "", "https://ci:"+password+"@example.com/state").want(t, 2, "cannot be read")
	run(t, nil, "", "https://example.com/state?X-Amz-Signature="+password).want(t, 2, "cannot be read")
	run(t, nil, "", passwordState).want(t, 2, "Pipe the JSON")
	run(t, nil, "", strings.Fields(passwordState)...).want(t, 2, "Pipe the JSON")
}

func TestFolderNotesASkippedFileThatIsNamedLikeAPlan(t *testing.T) {
	writeFiles(t, map[string]string{
		"terraform.tfstate": stateOf(`"resources": []`), "plan.json": "", "states.tar": "a\x00b",
		"statement.json": "{}", "plan.sh": "", "state.pyc": "",
	})
	r := Audit([]string{"."}, Options{})
	if len(r.Errors) > 0 || len(r.Notes) != 2 || r.Notes[0].File != "plan.json" || r.Notes[1].File != "states.tar" {
		t.Errorf("notes: %v, errors: %v", r.Notes, r.Errors)
	}
}

func TestSARIFMessagesHoldNoPlaceholderOrLink(t *testing.T) {
	state := instanceState("random_password", `"index_key": "{0}[a](b)", "attributes": {"result": "x"}`)
	run(t, nil, state, "--format", "sarif", "-").want(t, 1, `"text": "random_password.x[\"{{0}}[a] (b)\"]: `, "moved {{")
}
