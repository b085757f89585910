package generate

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/acctest"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// shell runs a script in a folder of its own, with the input also in the file "in".
func shell(t *testing.T, script, input string) string {
	t.Helper()
	return acctest.Shell(t, `echo "$INPUT" | base64 -d >in; (`+script+") <in", acctest.Env{"INPUT": secret.Bytes(input).Base64()})
}

func TestKeysAndCertificatesAreReadAsPeopleSaveThem(t *testing.T) {
	key := someKey(t, ECDSA)
	texts := []string{sure(key.pem()), sure(key.openSSH()), selfSigned(key, caTerms, "", time.Now()).Certificate, sure(Names{}.Request(key))}
	lineEnd := func(end string) func(string) string { return strings.NewReplacer("\n", end).Replace }
	for name, save := range map[string]func(string) string{
		"CRLF": lineEnd("\r\n"), "CR": lineEnd("\r"), "indented": lineEnd("\n\t  "), "on one line": lineEnd(" "), "joined": lineEnd(""),
		"escaped": lineEnd(`\r\n`), "with empty lines": lineEnd(" \n\n"),
		"with a mark": func(text string) string { return "\ufeff" + text },
		"in quotes":   func(text string) string { return `KEY="` + text + `"` },
		"in UTF-16": func(text string) string {
			return sure(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text))
		},
	} {
		for _, text := range texts[:2] {
			if got, err := ParseKey(secret.NewValue(secret.Bytes(save(text)))); err != nil || !got.hasPublic(key.public()) {
				t.Errorf("a key %s: %v", name, err)
			}
		}
		if !key.IsKeyOf(save(texts[2])) || !key.IsKeyOf(save(texts[3])) {
			t.Errorf("a certificate or a request %s was not read", name)
		}
	}
}

func TestAccKeysAndCertificatesAreReadAsOpenSSLWritesThem(t *testing.T) {
	acctest.Require(t)
	for _, curve := range []string{"P224", "P256", "P384", "P521"} {
		key := sure(ParseKey(sure(KeyRecipe{Algorithm: ECDSA, Curve: &curve}.Generate(t.Context()))))
		for _, script := range []string{
			"openssl ec -param_enc explicit", "openssl ec -param_enc explicit -conv_form compressed -no_public",
			"openssl ec -param_enc explicit | openssl pkcs8 -topk8 -nocrypt",
		} {
			if got, err := ParseKey(secret.NewValue(shell(t, script, sure(key.pem())))); err != nil || !got.hasPublic(key.public()) {
				t.Errorf("%s from %s: %v", curve, script, err)
			}
		}
	}
	ca := selfSigned(someKey(t, ECDSA), caTerms, "", time.Now())
	for _, script := range []string{"openssl x509 -text", "openssl x509 -trustout -addtrust serverAuth"} {
		if !ca.Key.IsKeyOf(shell(t, script, ca.Certificate)) {
			t.Errorf("the certificate from %s was not read", script)
		}
	}
}

// Each row saves a key or its certificate in a form that is refused. Where the error has a command, the test runs it.
func TestAccARefusedFormIsNamedAndItsCommandMendsIt(t *testing.T) {
	acctest.Require(t)
	key := someKey(t, ECDSA)
	both := sure(key.pem()) + selfSigned(key, caTerms, "", time.Now()).Certificate
	asKey := func(text string) error {
		_, err := ParseKey(secret.NewValue(secret.Bytes(text)))
		return err
	}
	const explicit = "openssl ec -param_enc explicit >key; openssl req -key key -subj /CN=CA -new"
	for _, c := range []struct {
		save  string
		check func(string) error
		says  string
		// mend is a script with %s for the error's command, and after the # how that command starts.
		// After KEY, the script gets the key that the refused text was made with.
		mend string
	}{
		{"openssl pkey -outform DER", asKey, "It is binary", "%s # openssl pkey"},
		{"openssl x509 -outform DER | base64", CheckAuthority, "no BEGIN line", "base64 -d | %s # openssl x509"},
		{"openssl req -new -key in -subj /CN=a -outform DER | base64", CheckRequest, "no BEGIN line", "base64 -d | %s # openssl req -"},
		{"openssl pkcs12 -export -in in -passout pass:x", asKey, "It is binary", "%s -passin pass:x # openssl pkcs12"},
		{"openssl crl2pkcs7 -nocrl -certfile in", CheckAuthority, "PKCS#7", "%s # openssl pkcs7"},
		{"openssl pkey -aes128 -passout pass:x", asKey, "is encrypted", "%s -passin pass:x # openssl pkey"},
		{"openssl ec -aes128 -passout pass:x", asKey, "is encrypted", "%s -passin pass:x # openssl pkey"},
		{"ssh-keygen -q -a 1 -N sesame -f k; cat k", asKey, "is encrypted", "chmod 600 in; %s -q -P sesame -N '' -f in; cat in # ssh-keygen"},
		{explicit, CheckRequest, "name a NIST curve", "KEY %s >k; openssl req -key k -subj /CN=CA -new # openssl pkey"},
		{explicit + " -x509", CheckAuthority, "name a NIST curve", "KEY %s >k; openssl req -key k -subj /CN=CA -x509 # openssl pkey"},
		{"base64", asKey, "base64decode()", ""},
		{"openssl pkey -pubout", asKey, "It is a public key", ""},
		{"openssl x509", asKey, "has the type CERTIFICATE", ""},
		{"head -n 3", asKey, "cut short", ""},
		{"echo PuTTY-User-Key-File-3: ssh-ed25519", asKey, "PuTTYgen", ""},
		{`echo '{"kty": "EC"}'`, asKey, "JSON Web Key", ""},
		{"openssl ecparam -genkey -name secp256k1", asKey, "on P224, P256", ""},
		{"openssl ecparam -genkey -name brainpoolP256r1 -param_enc explicit", asKey, "on P224, P256", ""},
		{"openssl genpkey -algorithm ed448", asKey, "on P224, P256", ""},
		{"openssl genpkey -algorithm rsa-pss -pkeyopt rsa_keygen_bits:1024", asKey, "limited to PSS", ""},
	} {
		saved := shell(t, c.save, both)
		err := c.check(saved)
		wantRefusal(t, err, c.says)
		script, start, hasCommand := strings.Cut(c.mend, " # ")
		if !hasCommand {
			continue
		}
		command := acctest.CommandIn(t, fmt.Sprint(err), start)
		if rest, remade := strings.CutPrefix(script, "KEY "); remade {
			script, saved = rest, shell(t, "openssl ec -param_enc explicit", both)
		}
		if err := c.check(shell(t, fmt.Sprintf(script, command), saved)); err != nil {
			t.Errorf("after %s, %q left: %v", c.save, command, err)
		}
	}
}

func TestAccOpenSSLVerifiesACertificateWithTheSubjectOfItsCA(t *testing.T) {
	acctest.Require(t)
	key := someKey(t, ECDSA)
	withNoID := shell(t, "openssl req -x509 -key in -subj /CN=CA -addext subjectKeyIdentifier=none "+
		"-addext authorityKeyIdentifier=none -addext basicConstraints=critical,CA:true -config /dev/null", sure(key.pem()))
	for _, ca := range []Issuer{selfSigned(key, caTerms, "", time.Now()), {key, withNoID}} {
		for _, name := range []string{"CA", "ca"} {
			request := sure(Names{Subject: Subject{CommonName: name}}.Request(someKey(t, ECDSA)))
			issued := sure(ca.Issue(request, Terms{ValidityHours: 1}, "", time.Now()))
			shell(t, "echo "+base64.StdEncoding.EncodeToString([]byte(ca.Certificate))+" | base64 -d >ca; openssl verify -CAfile ca", issued.PEM)
		}
	}
}
