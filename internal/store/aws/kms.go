package aws

import (
	"context"
	"encoding/base64"
	"maps"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/kms"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const maxCiphertextBytes = 6144

// DecryptRequest is ciphertexts that one KMS key and context encrypted.
type DecryptRequest struct {
	Ciphertexts map[string]string // in base64, by name
	// Key is optional, since a ciphertext names its own. KMS refuses any other.
	Key     string
	Context map[string]string
}

// CheckCiphertext refuses text that cannot be what `aws kms encrypt` printed.
func CheckCiphertext(name, text string) error {
	_, err := decodeCiphertext(name, text)
	return err
}

func decodeCiphertext(name, text string) ([]byte, error) {
	blob, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err != nil || len(blob) == 0 || len(blob) > maxCiphertextBytes {
		return nil, secret.Errorf(secret.Invalid, "The ciphertext %q is not base64 of 1 to %d bytes. "+
			"Give the CiphertextBlob that `aws kms encrypt` printed, or filebase64() of a binary file.",
			name, maxCiphertextBytes).On("ciphertexts")
	}
	return blob, nil
}

// Decrypt returns each plaintext as a string of its bytes, by name.
func (c *Client) Decrypt(ctx context.Context, req DecryptRequest) (map[string]secret.Value, error) {
	plaintexts := map[string]secret.Value{}
	for _, name := range slices.Sorted(maps.Keys(req.Ciphertexts)) {
		blob, err := decodeCiphertext(name, req.Ciphertexts[name])
		if err != nil {
			return nil, err
		}
		in := &kms.DecryptInput{CiphertextBlob: blob, KeyId: optional(req.Key)}
		if len(req.Context) > 0 {
			in.EncryptionContext = req.Context
		}
		decrypt := serviceFor(c, &c.keyServices, req.Key, func(config aws.Config) operation[kms.DecryptInput, kms.DecryptOutput, kms.Options] {
			return kms.NewFromConfig(config).Decrypt
		})
		out, err := send(ctx, c, Call{Action: "kms:Decrypt", Name: req.Key}, decrypt, in)
		switch {
		case secret.CodeOf(err) == "InvalidCiphertextException":
			return nil, secret.Errorf(secret.Invalid, "KMS could not decrypt the ciphertext %q. "+
				"It is damaged, or was encrypted with another encryption_context, which must match exactly.",
				name).On("ciphertexts")
		case secret.CodeOf(err) == "IncorrectKeyException":
			return nil, secret.Errorf(secret.Invalid,
				"The ciphertext %q was not encrypted with %s. Correct key, or leave it out.", name, req.Key).On("key")
		case err != nil:
			return nil, err
		case len(out.Plaintext) == 0:
			return nil, errReplyLacks("KMS", "plaintext")
		}
		plaintexts[name] = secret.NewValue(string(out.Plaintext))
	}
	return plaintexts, nil
}
