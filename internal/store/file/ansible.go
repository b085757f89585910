package file

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
)

// AnsibleConfig is the provider's ansible_vault block. If it gives no password in any
// form, Ansible's variables do.
type AnsibleConfig struct {
	Password     secret.Value // null if unset
	PasswordFile string
	Passwords    map[string]secret.Value // by vault ID
	IdentityList []string                `setting:"vault_identity_list"` // each is [ID@]file
	IDMatch      *bool                   `setting:"vault_id_match"`      // nil if unset
	Timeout      time.Duration
}

// NewAnsibleVault reads files that ansible-vault encrypted, as a whole or value by value. It needs
// no Ansible, and looks for each password when it first needs that one.
func NewAnsibleVault(config AnsibleConfig) *Store {
	a := ansibleVault{config.identities()}
	return &Store{timeout: config.Timeout, parse: a.decrypt, asText: a.decryptText}
}

type ansibleVault struct{ identities []*identity }

func (a ansibleVault) decryptText(ctx context.Context, path string, text []byte) (secret.Value, error) {
	if isEnvelope(text) {
		plain, err := newKeyring(a.identities).open(ctx, path, string(text))
		return secret.NewValue(secret.TextOrBytes(plain)), err
	}
	if _, err := a.decrypt(ctx, path, text); err != nil {
		return secret.Value{}, err
	}
	return secret.Value{}, secret.Errorf(secret.Unsupported, "%s is encrypted value by value, so it has no decrypted text. "+
		"Remove as_text, and use yamlencode() or jsonencode() on data.", path).On("as_text")
}

func (a ansibleVault) decrypt(ctx context.Context, path string, text []byte) (secret.Value, error) {
	keys := newKeyring(a.identities)
	variables := variablesReader{path: path, encrypted: isEnvelope(text), open: func(text string, line int) ([]byte, error) {
		return keys.open(ctx, fmt.Sprintf("The !vault value on line %d of %s", line, path), text)
	}}
	if !variables.encrypted {
		if bytes.Contains(text, []byte("ENC[AES256_GCM,")) && !bytes.Contains(text, []byte(vaultMagic)) {
			return secret.Value{}, secret.Errorf(secret.Invalid, "%s was encrypted by SOPS. Use the sops store.", path)
		}
		// Advice to encrypt such a file would have it encrypted twice.
		if bytes.Contains(text, []byte("\n"+vaultMagic+";")) {
			return secret.Value{}, secret.Errorf(secret.Invalid, "%s has text before its %s line, such as a --- that a formatter added. "+
				"Remove that text or, for a !vault value, indent its lines.", path, vaultMagic)
		}
		var v any
		var err error
		if bytes.Contains(text, []byte(vaultMagic)) {
			v, err = variables.read(text)
		}
		if err == nil && len(variables.opened)+len(variables.locked) == 0 {
			err = secret.Errorf(secret.Invalid, "%s is not encrypted by ansible-vault, and has no !vault value. "+
				"Encrypt it with `ansible-vault encrypt`, or check the path.", path)
		}
		if err != nil {
			return secret.Value{}, err
		}
		return variables.secretOf(v)
	}

	plain, err := keys.open(ctx, path, string(text))
	if err != nil {
		return secret.Value{}, err
	}
	// People encrypt keys and certificates as well as variables. Only the file's name can tell
	// such text from variables that have a mistake in them.
	v, err := variables.read(driver.WithoutMark(plain))
	_, isMapping := v.(map[string]any)
	_, isList := v.([]any)
	named := hasExtension(path, ".yml", ".yaml", ".json")
	switch {
	case err != nil && (named || !variables.malformed):
		return secret.Value{}, err
	case err == nil && (isMapping || isList && named):
		return variables.secretOf(v)
	}
	return secret.NewValue(secret.TextOrBytes(plain)), nil
}
