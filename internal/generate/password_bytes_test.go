package generate

import (
	"regexp"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func TestBytesHaveTheirLengthAndEncoding(t *testing.T) {
	for _, c := range []struct {
		encoding        *string
		pattern, recode string
	}{
		{nil, `^[A-Za-z0-9+/]{6}==$`, "+/+//g=="},
		{new("hex"), `^[0-9a-f]{8}$`, "fbffbffe"},
		{new("base64url"), `^[A-Za-z0-9_-]{6}$`, "-_-__g"},
	} {
		recipe := sure(PasswordSettings{Bytes: new(int64(4)), Encoding: c.encoding}.Recipe())
		made, entropyBits := recipe.Generate()
		again, _ := recipe.Generate()
		if text := made.Text(); !regexp.MustCompile(c.pattern).MatchString(text) || len(text) != recipe.MaxBytes() {
			t.Errorf("%q does not match %s", text, c.pattern)
		}
		if made.Equal(again) || entropyBits != 32 {
			t.Errorf("two draws are the same, or the entropy is not 32 bits: %d", entropyBits)
		}
		if got := sure(recipe.Recode(secret.NewValue("+/+//g=="))).Text(); got != c.recode {
			t.Errorf("the moved bytes are %q, want %q", got, c.recode)
		}
		_, err := recipe.Recode(secret.NewValue("AAAA"))
		wantRefusal(t, err, "Set bytes = 3")
	}
}

func TestBytesRefuseWhatContradicts(t *testing.T) {
	for says, settings := range map[string]PasswordSettings{
		"remove length, words": {Bytes: new(int64(8)), Length: new(int64(8)), Words: new(int64(2))},
		"bytes is 0":           {Bytes: new(int64(0))},
		"from 1 to 2048":       {Bytes: new(int64(2049))},
		`encoding is "base32"`: {Bytes: new(int64(8)), Encoding: new("base32")},
		"bytes is not set":     {Encoding: new("hex")},
	} {
		_, err := settings.Recipe()
		wantRefusal(t, err, says)
	}
}
