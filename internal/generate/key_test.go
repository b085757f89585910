package generate

import (
	"crypto/ecdh"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func sure[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func someKey(t *testing.T, algorithm string) Key {
	return sure(ParseKey(sure(KeyRecipe{Algorithm: algorithm}.Generate(t.Context()))))
}

func wantRefusal(t *testing.T, err error, says string) {
	t.Helper()
	if !secret.Is(err, secret.Invalid) || !strings.Contains(err.Error(), says) {
		t.Errorf("got %v, want a refusal that says %q", err, says)
	}
}

func TestAKeyIsTheSameInEveryForm(t *testing.T) {
	for header, recipe := range map[string]KeyRecipe{
		"RSA PRIVATE KEY": {Algorithm: RSA}, "EC PRIVATE KEY": {Algorithm: ECDSA, Curve: new("P521")}, "PRIVATE KEY": {Algorithm: ED25519},
	} {
		made := sure(recipe.Generate(t.Context()))
		if !strings.HasPrefix(made.Text(), "-----BEGIN "+header+"-----\n") {
			t.Errorf("%s is not stored as %s", recipe, header)
		}
		key, public := sure(ParseKey(made)), sure(recipe.Inspect(made))
		if printed := fmt.Sprintf("%v %+v %#v", key, key, key); len(printed) > 150 {
			t.Errorf("a key prints: %s", printed)
		}
		for _, text := range []string{made.Text(), sure(key.pkcs8()), sure(openSSHFilter(t.Context(), made.Text(), ""))} {
			for _, form := range []any{
				text, strings.ReplaceAll(text, "\n", "\r\n"), " " + strings.TrimSpace(text), secret.Bytes(text),
				encodePEM("EC PARAMETERS", []byte("curve")) + text,
			} {
				if found, err := recipe.Inspect(secret.NewValue(form)); err != nil || !reflect.DeepEqual(found, public) {
					t.Errorf("%s: got %v, %v, want %v", recipe, found, err, public)
				}
			}
		}
	}
}

func TestARotationKeepsTheFormOfTheOldKey(t *testing.T) {
	ec, ed := someKey(t, ECDSA), someKey(t, ED25519)
	for _, c := range []struct {
		old    any
		recipe KeyRecipe
		header string
	}{
		{sure(ec.pem()), KeyRecipe{Algorithm: ECDSA}, "EC PRIVATE KEY"},
		{sure(ec.pkcs8()), KeyRecipe{Algorithm: ECDSA}, "PRIVATE KEY"},
		{secret.Bytes(sure(ec.pkcs8())), KeyRecipe{Algorithm: RSA}, "PRIVATE KEY"},
		{sure(ed.openSSH()), KeyRecipe{Algorithm: ED25519}, "OPENSSH PRIVATE KEY"},
		{sure(ed.openSSH()), KeyRecipe{Algorithm: ECDSA, Curve: new("P224")}, "EC PRIVATE KEY"},
		{sure(ed.pem()), KeyRecipe{Algorithm: ECDSA}, "EC PRIVATE KEY"}, // PKCS#8 was only the usual form of ED25519
		{"not a key", KeyRecipe{Algorithm: ECDSA}, "EC PRIVATE KEY"},
		{nil, KeyRecipe{Algorithm: ECDSA}, "EC PRIVATE KEY"},
	} {
		made := sure(c.recipe.InFormOf(secret.NewValue(c.old)).Generate(t.Context()))
		if got := firstPEM(made.Text(), "PRIVATE KEY").Type; got != c.header {
			t.Errorf("%s is stored as %s, want %s", c.recipe, got, c.header)
		}
	}
}

func TestARotationKeepsASizeThatIsLeftOut(t *testing.T) {
	large := sure(KeyRecipe{Algorithm: ECDSA, Curve: new("P384")}.Generate(t.Context()))
	weak := secret.NewValue(sure(newKey(sure(rsa.GenerateKey(rand.Reader, 1024))).pem()))
	for _, c := range []struct {
		old    secret.Value
		recipe KeyRecipe
		want   string
	}{
		{large, KeyRecipe{Algorithm: ECDSA}, "P384"},
		{large, KeyRecipe{Algorithm: ECDSA, Curve: new("P256")}, "P256"},
		{large, KeyRecipe{Algorithm: ED25519}, "ED25519"},
		{weak, KeyRecipe{Algorithm: RSA}, "2048"},
	} {
		made := sure(c.recipe.InFormOf(c.old).Generate(t.Context()))
		if got := sure(ParseKey(made)).Recipe().String(); !strings.Contains(got, c.want) {
			t.Errorf("%s gave %s, want %s", c.recipe, got, c.want)
		}
	}
}

func TestAWrongKeyIsRefusedAndNeverQuoted(t *testing.T) {
	ec, weak := someKey(t, ECDSA), newKey(sure(rsa.GenerateKey(rand.Reader, 1024)))
	text := sure(ec.pem())
	block, _ := pem.Decode([]byte(text))
	block.Headers = map[string]string{"Proc-Type": "4,ENCRYPTED", "DEK-Info": "AES-128-CBC,00"}
	for _, c := range []struct {
		recipe     KeyRecipe
		text, says string
	}{
		{KeyRecipe{}, "hunter2-is-not-a-key", "not a private key"},
		{KeyRecipe{}, text[:len(text)/2], "not a private key"},
		{KeyRecipe{}, encodePEM("EC PRIVATE KEY", block.Bytes[1:]), "not a private key"},
		{KeyRecipe{}, sure(ec.publicKey()).PEM, "not a private key"},
		{KeyRecipe{}, string(pem.EncodeToMemory(block)), "is encrypted"},
		{KeyRecipe{}, encodePEM("ENCRYPTED PRIVATE KEY", block.Bytes), "is encrypted"},
		{KeyRecipe{}, string(pem.EncodeToMemory(sure(ssh.MarshalPrivateKeyWithPassphrase(ec.signer(), "", []byte("x"))))), "is encrypted"},
		{KeyRecipe{}, encodePEM("PRIVATE KEY", sure(x509.MarshalPKCS8PrivateKey(sure(ecdh.X25519().GenerateKey(rand.Reader))))), "not an RSA"},
		{KeyRecipe{}, sure(weak.pem()), "1024 bits, which is too weak"},
		{KeyRecipe{Algorithm: RSA}, text, `has algorithm = "ECDSA" and ecdsa_curve = "P256", but the resource asks for algorithm = "RSA"`},
		{KeyRecipe{Algorithm: ECDSA, Curve: new("P384")}, text, `asks for algorithm = "ECDSA" and ecdsa_curve = "P384"`},
	} {
		_, err := c.recipe.Inspect(secret.NewValue(c.text))
		wantRefusal(t, err, c.says)
		for line := range strings.Lines(c.text) {
			if line = strings.TrimSpace(line); len(line) > 8 && strings.Contains(fmt.Sprint(err), line) {
				t.Errorf("the error quotes the value: %v", err)
			}
		}
	}
}

func TestKeyRecipeCheck(t *testing.T) {
	wantRefusal(t, KeyRecipe{Algorithm: "rsa"}.Check(), `It must be "RSA"`)
	wantRefusal(t, KeyRecipe{Algorithm: RSA, RSABits: new(int64(2047))}.Check(), "too weak")
	wantRefusal(t, KeyRecipe{Algorithm: RSA, RSABits: new(int64(16385))}.Check(), "at most 16384")
	wantRefusal(t, KeyRecipe{Algorithm: ECDSA, Curve: new("P-256")}.Check(), `It must be "P224"`)
	if err := (KeyRecipe{Algorithm: ED25519, RSABits: new(int64(0)), Curve: new("")}).Check(); err != nil {
		t.Errorf("the size of another algorithm counts: %v", err)
	}
}

func TestKeyFieldsAreStableUntilTheKeyChanges(t *testing.T) {
	render := func(text string, key Key, held secret.Value) (secret.Value, error) {
		values := sure(KeyFieldValues(secret.NewValue(sure(key.pem()))))
		return sure(ParseTemplate(text, KeyVocabulary())).Render(t.Context(), values, held)
	}
	key, next := someKey(t, ED25519), someKey(t, ECDSA)
	for _, text := range []string{
		"{{private_key | openssh}}", "key: {{private_key | openssh | json}}", "{{private_key | openssh | base64}}",
		"{{private_key | pkcs8}}", "{{public_key}}", "{{public_key | openssh}}",
	} {
		first := sure(render(text, key, secret.Value{}))
		if !sure(render(text, key, first)).Equal(first) || sure(render(text, next, first)).Equal(first) {
			t.Errorf("%s does not follow its key", text)
		}
	}
	if got := sure(render("{{public_key | openssh}}", key, secret.Value{})).Text(); got != sure(key.publicKey()).OpenSSH {
		t.Errorf("the public key is %q", got)
	}
	p224 := sure(ParseKey(sure(KeyRecipe{Algorithm: ECDSA, Curve: new("P224")}.Generate(t.Context()))))
	for _, text := range []string{"{{private_key | openssh}}", "{{public_key | openssh}}"} {
		_, err := render(text, p224, secret.Value{})
		wantRefusal(t, err, "P224")
	}
}
