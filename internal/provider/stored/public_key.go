package stored

import (
	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// publicKey is the attributes that follow from a private key. The first three are arguments too,
// and are filled in where the configuration leaves them out.
type publicKey struct {
	Algorithm         types.String `tfsdk:"algorithm"`
	RSABits           types.Int64  `tfsdk:"rsa_bits"`
	ECDSACurve        types.String `tfsdk:"ecdsa_curve"`
	PublicKeyPEM      types.String `tfsdk:"public_key_pem"`
	PublicKeyOpenSSH  types.String `tfsdk:"public_key_openssh"`
	FingerprintMD5    types.String `tfsdk:"public_key_fingerprint_md5"`
	FingerprintSHA256 types.String `tfsdk:"public_key_fingerprint_sha256"`
}

func unknownPublicKey() publicKey {
	unknown := types.StringUnknown()
	return publicKey{unknown, types.Int64Unknown(), unknown, unknown, unknown, unknown, unknown}
}

// orElse fills in from other the attributes that are null.
func (k publicKey) orElse(other publicKey) publicKey {
	text := func(value, other types.String) types.String { return block.OrElse(attr.Value.IsNull, value, other) }
	return publicKey{
		Algorithm:         text(k.Algorithm, other.Algorithm),
		RSABits:           block.OrElse(attr.Value.IsNull, k.RSABits, other.RSABits),
		ECDSACurve:        text(k.ECDSACurve, other.ECDSACurve),
		PublicKeyPEM:      text(k.PublicKeyPEM, other.PublicKeyPEM),
		PublicKeyOpenSSH:  text(k.PublicKeyOpenSSH, other.PublicKeyOpenSSH),
		FingerprintMD5:    text(k.FingerprintMD5, other.FingerprintMD5),
		FingerprintSHA256: text(k.FingerprintSHA256, other.FingerprintSHA256),
	}
}

func (k publicKey) recipeKnown() bool {
	return !k.Algorithm.IsUnknown() && !k.RSABits.IsUnknown() && !k.ECDSACurve.IsUnknown()
}

func (k publicKey) recipe() generate.KeyRecipe {
	return generate.KeyRecipe{
		Algorithm: k.Algorithm.ValueString(), RSABits: k.RSABits.ValueInt64Pointer(), Curve: k.ECDSACurve.ValueStringPointer(),
	}
}

// recipeChangedFrom takes a size that k leaves out for the one that prior has.
func (k publicKey) recipeChangedFrom(prior publicKey) ownership.Answer {
	if !k.recipeKnown() {
		return ownership.Maybe
	}
	return ownership.AnswerOf(!k.recipe().Allows(prior.recipe()))
}

// inspect returns the attributes of a private key. It fails with Invalid unless that is of the sort that k asks for.
func (k publicKey) inspect(privateKey secret.Value) (publicKey, error) {
	found, err := k.recipe().Inspect(privateKey)
	if err != nil {
		return publicKey{}, err
	}
	return publicKey{
		Algorithm:         types.StringValue(found.Recipe.Algorithm),
		RSABits:           types.Int64PointerValue(found.Recipe.RSABits),
		ECDSACurve:        types.StringPointerValue(found.Recipe.Curve),
		PublicKeyPEM:      types.StringValue(found.PEM),
		PublicKeyOpenSSH:  types.StringValue(found.OpenSSH),
		FingerprintMD5:    types.StringValue(found.FingerprintMD5),
		FingerprintSHA256: types.StringValue(found.FingerprintSHA256),
	}, nil
}
