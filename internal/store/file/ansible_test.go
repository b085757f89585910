package file

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The files in testdata were made by ansible-vault 2.20, and each holds this.
const fixtureSecret = `{"password":"` + content + `","port":5432}`

var fixtures = []string{"testdata/whole-1.1.yml", "testdata/whole-1.2.yml", "testdata/inline.yml"}

func TestAnsibleFilesAsPeopleKeepThemGiveTheSameSecret(t *testing.T) {
	for _, fixture := range fixtures {
		for form, text := range savedAs(strings.ReplaceAll(load(t, fixture), "\r", "")) {
			t.Run(fixture+" "+form, func(t *testing.T) {
				wantRead(t, ansibleWith(vaultKey), write(t, "vault", text), fixtureSecret)
			})
		}
	}
}

func TestPathsMayBeRelativeAndOdd(t *testing.T) {
	text, dir := load(t, fixtures[0]), t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("USERPROFILE", dir)
	for _, name := range []string{"a b.yml", "-rf", "пароли.yml"} {
		write(t, filepath.Join(dir, name), text)
		for _, path := range []string{name, "./" + name, "~/" + name} {
			wantRead(t, ansibleWith(vaultKey), path, fixtureSecret)
		}
	}
	wantError(t, ansibleWith(vaultKey), "absent.yml", secret.Missing, "A relative path starts at")
	wantError(t, ansibleWith(vaultKey), ".", secret.Invalid, "a folder")
}

func TestWhatWasEncryptedDecidesTheKindOfSecret(t *testing.T) {
	for _, c := range []struct{ name, plain, want string }{
		{"a.yml", "\ufeffa: b\r\n", `{"a":"b"}`},
		{"a.json", `{"a": "\ud83d\udd11", "n": 123456789012345678901234567890}`, `{"a":"🔑","n":123456789012345678901234567890}`},
		{"db.example.com", "a: b", `{"a":"b"}`},
		{"a.yml", "- a", `["a"]`},
		{"notes", "- a", `"- a"`},
		{"key.pem", "-----BEGIN X-----\r\nAAAA\r\n", `"-----BEGIN X-----\r\nAAAA\r\n"`},
		{"password", "*a: [b\n", `"*a: [b\n"`},
		{"pin", "0123", `"0123"`},
		{"empty", "", `""`},
		{"blob", "\xff\x00\x01", `"/wAB"`},
		{"a.yml", "a: 0123\nb: 1e5\nc: 2020-01-01\nd: 1.50\ne: yes\nf: 'yes'\ng:\nh: !unsafe '{{ x }}'\n1: !!str 2",
			`{"1":"2","a":"0123","b":"1e5","c":"2020-01-01","d":1.50,"e":true,"f":"yes","g":null,"h":"{{ x }}"}`},
		{"a.yml", "a: &a {x: 1, y: 1}\nb: {y: 2, <<: *a}\n---\n", `{"a":{"x":1,"y":1},"b":{"x":1,"y":2}}`},
	} {
		t.Run(c.plain, func(t *testing.T) {
			wantRead(t, ansibleWith(vaultKey), write(t, c.name, seal(vaultKey, c.plain)), c.want)
		})
	}
}

func TestInlineValuesAreTextWhereverTheyStand(t *testing.T) {
	sealed := secret.NewValue(seal(vaultKey, "12\n")).JSON()
	store := ansibleWith(vaultKey)
	wantRead(t, store, write(t, "a.yml", fmt.Sprintf("a: [{b: &p !vault %s}]\nc: *p", sealed)), `{"a":[{"b":"12\n"}],"c":"12\n"}`)
	wantRead(t, store, write(t, "a.json", fmt.Sprintf(`{"a": {"__ansible_vault": %s}}`, sealed)), `{"a":"12\n"}`)
	wantRead(t, store, write(t, "a", fmt.Sprintf("!vault %s", sealed)), `"12\n"`)
}

func TestAnsibleErrorsNameTheCauseAndQuoteNothing(t *testing.T) {
	whole := seal(vaultKey, "a: "+content)
	other := string(secret.NewValue(seal("another", content)).JSON())
	bomb := "a0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%[2]d, *a%[2]d]\n", i+1, i)
	}
	for name, c := range map[string]struct {
		text string
		kind secret.Kind
		want string
	}{
		"wrong password":   {seal("another", content), secret.Denied, "the password is wrong"},
		"changed":          {whole[:len(whole)-9] + "30303030\n", secret.Denied, "was changed"},
		"cut":              {whole[:len(whole)-5], secret.Invalid, "cut short"},
		"only a header":    {vaultMagic, secret.Invalid, "cut short"},
		"format 1.0":       {strings.Replace(whole, "1.1;AES256", "1.0;AES", 1), secret.Unsupported, "1.1 and 1.2"},
		"one inline value": {"a: b\nc: !vault " + other, secret.Denied, "value on line 2"},
		"no !vault tag":    {"a: " + other, secret.Invalid, "no !vault value"},
		"not encrypted":    {"a: " + content, secret.Invalid, "not encrypted"},
		"--- before it":    {"---\n" + whole, secret.Invalid, "text before its $ANSIBLE_VAULT line"},
		"SOPS":             {"a: ENC[AES256_GCM,data:x]", secret.Invalid, "sops store"},
		"bad YAML":         {seal(vaultKey, "a: b\nc: d: "+content), secret.Invalid, "near line 2"},
		"unknown anchor":   {seal(vaultKey, "a: *"+content), secret.Invalid, "starts with *"},
		"unknown tag":      {seal(vaultKey, "a: !"+content), secret.Invalid, "starts with !"},
		"two documents":    {seal(vaultKey, "a: b\n---\nc: "+content), secret.Invalid, "several documents"},
		"endless alias":    {seal(vaultKey, "a: &a [*a]"), secret.TooLarge, "aliases"},
		"alias bomb":       {seal(vaultKey, bomb), secret.TooLarge, "aliases"},
	} {
		t.Run(name, func(t *testing.T) { wantError(t, ansibleWith(vaultKey), write(t, "a.yml", c.text), c.kind, c.want) })
	}

	huge := write(t, "huge", "")
	if err := os.Truncate(huge, secret.MaxReplyBytes+1); err != nil {
		t.Fatal(err)
	}
	wantError(t, ansibleWith(vaultKey), huge, secret.TooLarge, "32 MiB")
}

func withPasswordFile(path string) *Store {
	return NewAnsibleVault(AnsibleConfig{PasswordFile: path, Timeout: time.Minute})
}

func TestPasswordFilesAsPeopleKeepThemWork(t *testing.T) {
	for form, text := range savedAs(vaultKey + "\n") {
		t.Run(form, func(t *testing.T) { wantRead(t, withPasswordFile(write(t, "pw", text)), fixtures[0], fixtureSecret) })
	}
	// Ansible encrypts with the mark, if the file has one.
	marked := "\ufeff" + vaultKey
	wantRead(t, withPasswordFile(write(t, "pw", marked+"\n")), write(t, "a", seal(marked, "x")), `"x"`)
	wantRead(t, ansibleWith(vaultKey+"\n"), fixtures[0], fixtureSecret)
}

func TestExecutablePasswordFileIsRun(t *testing.T) {
	wantRead(t, withPasswordFile(writeScript(t, "pw", "#!/bin/sh\necho "+vaultKey)), fixtures[0], fixtureSecret)
	wantRead(t, withPasswordFile(writeScript(t, "a-client.sh", "#!/bin/sh\n[ $1 = --vault-id ] && echo "+vaultKey)),
		fixtures[0], fixtureSecret)
	wantRead(t, withPasswordFile(writeScript(t, "no program", vaultKey+"\n")), fixtures[0], fixtureSecret)
	wantError(t, withPasswordFile(writeScript(t, "pw", "#!/bin/sh\necho "+content+" >&2; exit 3")), fixtures[0],
		secret.Unconfigured, "exit status 3")
}

// Missing would let a block's default stand in for the secret.
func TestAnAbsentPasswordIsNoAbsentSecret(t *testing.T) {
	t.Setenv(passwordFileVariable, "")
	wantError(t, withPasswordFile(""), fixtures[0], secret.Unconfigured, "There is no ansible-vault password")
	wantError(t, withPasswordFile(vaultKey), fixtures[0], secret.Unconfigured, "password_file names cannot be read")
	wantError(t, withPasswordFile(write(t, "pw", "\n")), fixtures[0], secret.Unconfigured, "is empty")
}

func TestArgumentsBeatThePasswordVariable(t *testing.T) {
	t.Setenv(passwordFileVariable, write(t, "pw", vaultKey))
	wantRead(t, withPasswordFile(""), fixtures[0], fixtureSecret)
	wantError(t, withPasswordFile(write(t, "pw", "wrong")), fixtures[0], secret.Denied, "(password_file)")
	wantError(t, ansibleWith(""), fixtures[0], secret.Unconfigured, "is empty")
}
