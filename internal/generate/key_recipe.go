package generate

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"fmt"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	defaultRSABits = 2048
	minRSABits     = 2048
	// maxRSABits is the most that OpenSSH takes.
	maxRSABits   = 16384
	defaultCurve = "P256"
)

var curves = map[string]func() elliptic.Curve{
	"P224": elliptic.P224, "P256": elliptic.P256, "P384": elliptic.P384, "P521": elliptic.P521,
}

// KeyRecipe is a sort of private key. What it leaves out may be anything in an existing
// key, and takes its default in a new one. The size of another algorithm is ignored, as
// hashicorp/tls ignores it, so that a module can pass both.
type KeyRecipe struct {
	Algorithm string
	RSABits   *int64
	Curve     *string

	form keyForm
}

// InFormOf returns a recipe that writes its keys as old is written, since an application may read only
// one form. It also keeps a size that the recipe leaves out, so that a replacement, which has no state
// to go by, never makes an adopted key weaker. old may be any value.
func (r KeyRecipe) InFormOf(old secret.Value) KeyRecipe {
	if key, err := ParseKey(old); err == nil && r.Allows(key.Recipe()) && key.Recipe().Check() == nil {
		r = key.Recipe()
	}
	r.form = formOf(old)
	return r
}

// Check refuses a key that cannot be generated, or would be weak.
func (r KeyRecipe) Check() error {
	switch bits := or(r.RSABits, defaultRSABits); {
	case r.Algorithm != RSA && r.Algorithm != ECDSA && r.Algorithm != ED25519:
		return invalid("algorithm", `algorithm is %q. It must be "RSA", "ECDSA" or "ED25519".`, r.Algorithm)
	case r.Algorithm == RSA && bits < minRSABits:
		return invalid("rsa_bits", "rsa_bits is %d, which is too weak. Set it to %d or more.", bits, minRSABits)
	case r.Algorithm == RSA && bits > maxRSABits:
		return invalid("rsa_bits", "rsa_bits is %d. It must be at most %d.", bits, maxRSABits)
	case r.Algorithm == ECDSA && curves[or(r.Curve, defaultCurve)] == nil:
		return invalid("ecdsa_curve", `ecdsa_curve is %q. It must be "P224", "P256", "P384" or "P521".`, *r.Curve)
	}
	return nil
}

// Allows reports whether a key of the other sort will do.
func (r KeyRecipe) Allows(other KeyRecipe) bool {
	switch {
	case r.Algorithm == "":
		return true
	case r.Algorithm != other.Algorithm:
		return false
	case r.Algorithm == RSA && r.RSABits != nil:
		return *r.RSABits == or(other.RSABits, 0)
	case r.Algorithm == ECDSA && r.Curve != nil:
		return *r.Curve == or(other.Curve, "")
	}
	return true
}

// String spells the recipe as its arguments.
func (r KeyRecipe) String() string {
	text := fmt.Sprintf("algorithm = %q", r.Algorithm)
	switch {
	case r.Algorithm == RSA && r.RSABits != nil:
		text += fmt.Sprintf(" and rsa_bits = %d", *r.RSABits)
	case r.Algorithm == ECDSA && r.Curve != nil:
		text += fmt.Sprintf(" and ecdsa_curve = %q", *r.Curve)
	}
	return text
}

// Generate makes a private key. A large RSA key can take minutes, so it gives up as soon as ctx ends.
func (r KeyRecipe) Generate(ctx context.Context) (secret.Value, error) {
	if err := r.Check(); err != nil {
		return secret.Value{}, err
	}
	signer, err := untilDone(ctx, r.newSigner)
	if err != nil {
		return secret.Value{}, err
	}
	text, err := newKey(signer).text(r.form)
	return secret.NewValue(text), err
}

func (r KeyRecipe) newSigner() (crypto.Signer, error) {
	switch r.Algorithm {
	case RSA:
		return rsa.GenerateKey(rand.Reader, int(or(r.RSABits, defaultRSABits)))
	case ECDSA:
		return ecdsa.GenerateKey(curves[or(r.Curve, defaultCurve)](), rand.Reader)
	}
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return key, err
}

// Inspect works out the public attributes of an existing key. It fails, without quoting the key, unless the recipe allows it.
func (r KeyRecipe) Inspect(value secret.Value) (PublicKey, error) {
	key, err := ParseKey(value)
	if err != nil {
		return PublicKey{}, err
	}
	switch found := key.Recipe(); {
	case or(found.RSABits, minRSABits) < minRSABits:
		return PublicKey{}, secret.Errorf(secret.Invalid,
			"The RSA key has %d bits, which is too weak. Use a new key, of %d bits or more.", *found.RSABits, minRSABits)
	case !r.Allows(found):
		return PublicKey{}, secret.Errorf(secret.Invalid, "The key has %s, but the resource asks for %s.", found, r)
	}
	return key.publicKey()
}
