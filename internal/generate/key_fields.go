package generate

import (
	"context"
	"crypto/x509"
	"encoding/pem"
	"strings"

	"golang.org/x/crypto/ssh"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// KeyVocabulary is what the fields of a private key may use.
func KeyVocabulary() Vocabulary {
	return Vocabulary{
		Names: []string{"private_key", "public_key"},
		Filters: map[string]Filter{
			"pkcs8":   {Apply: pkcs8Filter, Takes: []string{"private_key"}},
			"openssh": {Apply: openSSHFilter},
		},
	}
}

// KeyFieldValues gives the values of KeyVocabulary's names, both in PEM.
func KeyFieldValues(stored secret.Value) (map[string]secret.Value, error) {
	public, err := KeyRecipe{}.Inspect(stored)
	return map[string]secret.Value{"private_key": secret.NewValue(keyText(stored)), "public_key": secret.NewValue(public.PEM)}, err
}

func pkcs8Filter(_ context.Context, input, _ string) (string, error) {
	key, err := ParseKey(secret.NewValue(input))
	if err != nil {
		return "", err
	}
	return key.pkcs8()
}

func errNoOpenSSHForm() error {
	return invalid("fields", "OpenSSH has no form for a key on the curve P224. Use another ecdsa_curve, or take the openssh filter out.")
}

// openSSHFilter turns a public key into a line of authorized_keys, and a private one into OpenSSH's own form.
func openSSHFilter(_ context.Context, input, held string) (string, error) {
	if block, _ := pem.Decode([]byte(input)); block != nil && block.Type == "PUBLIC KEY" {
		return authorizedKey(block.Bytes)
	}
	key, err := ParseKey(secret.NewValue(input))
	if err != nil {
		return "", err
	}
	// The form has a random number in it, so one that is there already has to be kept.
	const begin, end = "-----BEGIN OPENSSH PRIVATE KEY-----\n", "-----END OPENSSH PRIVATE KEY-----\n"
	if body, _, whole := strings.Cut(held, end); whole && strings.HasPrefix(body, begin) {
		if stored, err := ParseKey(secret.NewValue(body + end)); err == nil && key.hasPublic(stored.public()) {
			return body + end, nil
		}
	}
	text, err := key.openSSH()
	if err != nil {
		return "", errNoOpenSSHForm()
	}
	return text, nil
}

func authorizedKey(der []byte) (string, error) {
	parsed, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		return "", err
	}
	public, err := ssh.NewPublicKey(parsed)
	if err != nil {
		return "", errNoOpenSSHForm()
	}
	return string(ssh.MarshalAuthorizedKey(public)), nil
}
