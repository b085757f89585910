package file

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// sealAs encrypts under a vault ID, whose password is the ID and "-password".
func sealAs(id, text string) string {
	return strings.Replace(seal(id+"-password", text), "1.1;AES256", "1.2;AES256;"+id, 1)
}

func inlineAs(id, text string) string {
	return "!vault " + string(secret.NewValue(sealAs(id, text)).JSON())
}

func withPasswordsOf(ids ...string) *Store {
	passwords := map[string]secret.Value{}
	for _, id := range ids {
		passwords[id] = secret.NewValue(id + "-password")
	}
	return NewAnsibleVault(AnsibleConfig{Passwords: passwords, Timeout: time.Minute})
}

func TestAValueUnderAnotherIDIsWithheldAlone(t *testing.T) {
	dev, prod := inlineAs("dev", "d"), inlineAs("prod", content)
	path := write(t, "a.yml", fmt.Sprintf("a: %s\nb: &b %s\nc: {x: %[1]s, y: *b}\nd: [1, *b]\ne: [{x: 1, y: *b}]\nf: 1", dev, prod))
	wantRead(t, withPasswordsOf("dev"), path, `{"a":"d","f":1}`)

	s, _ := withPasswordsOf("dev").Read(t.Context(), secret.Ref{Path: path})
	for key, withheld := range map[string]bool{"a": false, "b": true, "c": true, "d": true, "e": true, "f": false} {
		_, err := s.Select(secret.Ref{Key: key})
		// An absent key would fall back to a block's default.
		if (err != nil) != withheld || withheld && (secret.IsAbsent(err) || !strings.Contains(err.Error(), `needs vault ID "prod"`)) {
			t.Errorf("key %s: %v", key, err)
		}
	}
	if err := s.Value.Incomplete(); err == nil || !strings.Contains(err.Error(), `"b", "c", "d", "e"`) {
		t.Errorf("got %v", err)
	}

	s, err := withPasswordsOf("dev", "prod").Read(t.Context(), secret.Ref{Path: path})
	if b, _ := s.Value.Field("b"); err != nil || s.Value.Incomplete() != nil || b.Text() != content {
		t.Errorf("with both passwords: %v, %v", err, s.Value.Incomplete())
	}
	for _, id := range []string{"dev", "prod"} {
		wantError(t, withPasswordsOf("test"), path, secret.Denied, `needs vault ID "`+id+`"`)
	}
}

func TestAPasswordThatAppearsLaterInTheRunIsUsed(t *testing.T) {
	later := filepath.Join(t.TempDir(), "prod")
	store := NewAnsibleVault(AnsibleConfig{IdentityList: []string{write(t, "dev", "dev-password"), "prod@" + later}, Timeout: time.Minute})
	path := write(t, "a.yml", "a: "+inlineAs("dev", "d")+"\nb: "+inlineAs("prod", "p"))
	wantRead(t, store, path, `{"a":"d"}`)
	write(t, later, "prod-password")
	wantRead(t, store, path, `{"a":"d","b":"p"}`)
}

// Each case gives the same variables to ansible-vault and to the store.
func TestAccVaultIDsWorkAsInAnsible(t *testing.T) {
	ansible := acctest.Tool(t, "ansible-vault")
	dev, prod := write(t, "dev", "dev-password\n"), write(t, "prod", "prod-password\n")
	client := writeScript(t, "keys-client.sh", "#!/bin/sh\n[ \"$*\" = '--vault-id prod' ] || exit 2\necho prod-password")
	encrypted := write(t, "encrypted", sealAs("dev", "prod-password\n"))
	path := write(t, "token", ansibleEncrypt(t, "prod-password", content, "encrypt"))
	for name, c := range map[string]struct{ list, file, id, match, refusal string }{
		"several":                    {list: "dev@" + dev + ", 'prod@" + prod + "'", match: "true"},
		"the ID is a hint":           {list: "gone@/absent," + dev + ",other@" + prod},
		"the ID must match":          {list: "other@" + prod, match: "true", refusal: "vault_id_match forbids"},
		"another ID's password":      {list: "dev@" + dev, refusal: `Give the password for vault ID "prod"`},
		"a list and a file":          {list: "dev@" + dev, file: prod},
		"a client script":            {list: "dev@" + client + ",prod@" + client},
		"a client with no such ID":   {file: client, refusal: `no password for vault ID "default"`},
		"a client and a default ID":  {file: client, id: "prod"},
		"an encrypted password file": {list: "dev@" + dev + ",prod@" + encrypted},
		"a variable in the path":     {list: "prod@$KEYS/prod"},
	} {
		t.Run(name, func(t *testing.T) {
			cmd := exec.CommandContext(t.Context(), ansible, "decrypt", "--output", "-", path)
			cmd.Env = append(acctest.CleanEnv(t.TempDir()).List(), "LC_ALL=C.UTF-8")
			for variable, value := range map[string]string{
				identityListVariable: c.list, passwordFileVariable: c.file, identityVariable: c.id, idMatchVariable: c.match,
				"KEYS": filepath.Dir(prod),
			} {
				if t.Setenv(variable, value); value != "" {
					cmd.Env = append(cmd.Env, variable+"="+value)
				}
			}
			if out, err := cmd.Output(); (string(out) == content) != (c.refusal == "") {
				t.Errorf("ansible-vault printed %q: %v", out, err)
			}
			s, err := withPasswordFile("").Read(t.Context(), secret.Ref{Path: path})
			if c.refusal == "" && s.Value.Text() != content || c.refusal != "" && !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("got %q, %v", s.Value.Text(), err)
			}
		})
	}
}

func TestOnlyTheArgumentBindsThePasswordThatHasNoID(t *testing.T) {
	t.Setenv(idMatchVariable, "true")
	path := write(t, "a", sealAs("prod", "x"))
	wantRead(t, ansibleWith("prod-password"), path, `"x"`)
	strict := NewAnsibleVault(AnsibleConfig{Password: secret.NewValue("prod-password"), IDMatch: new(true), Timeout: time.Minute})
	wantError(t, strict, path, secret.Unconfigured, `needs vault ID "prod"`)
}

func TestABadIdentityIsNamedByItsPlace(t *testing.T) {
	for entry, want := range map[string]string{
		"prod@prompt":             "cannot prompt",
		vaultKey + "@" + vaultKey: "entry 1 of vault_identity_list",
	} {
		store := NewAnsibleVault(AnsibleConfig{IdentityList: []string{entry}, Timeout: time.Minute})
		wantError(t, store, fixtures[0], secret.Unconfigured, want)
	}
}

func TestAnsibleGivesTheTextOfAFileEncryptedAsAWhole(t *testing.T) {
	const plain = "# note\r\nb: 1\r\na: [\r\n"
	wantText(t, ansibleWith(vaultKey), write(t, "a.yml", seal(vaultKey, plain)), plain)
	if _, err := ansibleWith(vaultKey).ReadText(t.Context(), secret.Ref{Path: fixtures[2]}); !secret.Is(err, secret.Unsupported) {
		t.Errorf("got %v for a file of !vault values", err)
	}
}
