package generate

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"

	"golang.org/x/crypto/ssh"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The algorithms, spelled as in hashicorp/tls.
const (
	RSA     = "RSA"
	ECDSA   = "ECDSA"
	ED25519 = "ED25519"
)

// Key is a private key. Like a secret.Value, it does not print.
type Key struct {
	signer func() crypto.Signer
}

func newKey(signer crypto.Signer) Key { return Key{func() crypto.Signer { return signer }} }

func (k Key) public() crypto.PublicKey { return k.signer().Public() }

// hasPublic reports whether the key is the private half of public.
func (k Key) hasPublic(public crypto.PublicKey) bool { return samePublicKey(k.public(), public) }

func samePublicKey(a, b crypto.PublicKey) bool {
	key, ok := a.(interface{ Equal(crypto.PublicKey) bool })
	return ok && key.Equal(b)
}

// Recipe returns what would generate another key of this sort.
func (k Key) Recipe() KeyRecipe {
	switch key := k.public().(type) {
	case *rsa.PublicKey:
		return KeyRecipe{Algorithm: RSA, RSABits: new(int64(key.N.BitLen()))}
	case *ecdsa.PublicKey:
		return KeyRecipe{Algorithm: ECDSA, Curve: new(fmt.Sprint("P", key.Params().BitSize))}
	}
	return KeyRecipe{Algorithm: ED25519}
}

// pem is the form of hashicorp/tls's private_key_pem: PKCS#1 for RSA, SEC 1 for ECDSA, and otherwise PKCS#8.
func (k Key) pem() (string, error) {
	switch key := k.signer().(type) {
	case *rsa.PrivateKey:
		return encodePEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(key)), nil
	case *ecdsa.PrivateKey:
		der, err := x509.MarshalECPrivateKey(key)
		return encodePEM("EC PRIVATE KEY", der), err
	}
	return k.pkcs8()
}

func (k Key) pkcs8() (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(k.signer())
	return encodePEM("PRIVATE KEY", der), err
}

func (k Key) openSSH() (string, error) {
	block, err := ssh.MarshalPrivateKey(k.signer(), "")
	if err != nil {
		return "", err
	}
	return string(pem.EncodeToMemory(block)), nil
}

// keyForm is a way to write a private key.
type keyForm int

const (
	usualForm keyForm = iota // that of Key.pem
	pkcs8Form
	openSSHForm
)

// formOf tells how a stored key is written. Anything that is not a key counts as usual.
func formOf(value secret.Value) keyForm {
	key, err := ParseKey(value)
	if err != nil {
		return usualForm
	}
	switch blockType := firstPEM(keyText(value), "PRIVATE KEY").Type; {
	case blockType == "OPENSSH PRIVATE KEY":
		return openSSHForm
	case blockType == "PRIVATE KEY" && key.Recipe().Algorithm != ED25519:
		return pkcs8Form
	}
	return usualForm
}

// text writes the key in a form. OpenSSH has none for the curve P224, so such a key gets the usual one.
func (k Key) text(form keyForm) (string, error) {
	switch form {
	case pkcs8Form:
		return k.pkcs8()
	case openSSHForm:
		if text, err := k.openSSH(); err == nil {
			return text, nil
		}
	}
	return k.pem()
}

// PublicKey is what follows from a private key, and may be kept in state.
type PublicKey struct {
	Recipe KeyRecipe
	PEM    string
	// OpenSSH has no form for the curve P224. These are then empty, as in hashicorp/tls.
	OpenSSH, FingerprintMD5, FingerprintSHA256 string
}

func (k Key) publicKey() (PublicKey, error) {
	der, err := x509.MarshalPKIXPublicKey(k.public())
	found := PublicKey{Recipe: k.Recipe(), PEM: encodePEM("PUBLIC KEY", der)}
	if public, err := ssh.NewPublicKey(k.public()); err == nil {
		found.OpenSSH = string(ssh.MarshalAuthorizedKey(public))
		found.FingerprintMD5, found.FingerprintSHA256 = ssh.FingerprintLegacyMD5(public), ssh.FingerprintSHA256(public)
	}
	return found, err
}
