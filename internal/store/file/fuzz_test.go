package file

import (
	"strings"
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// addSeeds adds each seed whole, cut short, and with a byte changed, so that
// plain `go test` is a short fuzzing run.
func addSeeds(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
		for i := 0; i < len(seed); i += 1 + len(seed)/15 {
			f.Add(seed[:i])
			f.Add(seed[:i] + string([]byte{seed[i] ^ 1}) + seed[i+1:])
		}
	}
}

func FuzzAnsibleFile(f *testing.F) {
	for _, fixture := range fixtures {
		addSeeds(f, load(f, fixture))
	}
	store := ansibleWith(vaultKey)
	f.Fuzz(func(t *testing.T, text string) {
		v, err := store.parse(t.Context(), "a.yml", tidyText([]byte(text)))
		// Nothing decrypts unless it is authentic, and all that is has the one password.
		if err == nil && !strings.Contains(string(v.JSON()), content) {
			t.Errorf("decrypted to %s", v.JSON())
		}
		if err != nil && (secret.IsAbsent(err) || secret.Is(err, secret.Failed) || strings.Contains(err.Error(), content)) {
			t.Errorf("got %#v", err)
		}
	})
}

func FuzzAnsibleVariables(f *testing.F) {
	addSeeds(f, "a: &a {b: [1, -0.5, no, '"+content+"']}\nc: {<<: [*a], d: !vault "+content+"}\ne: *"+content)
	f.Fuzz(func(t *testing.T, text string) {
		reader := variablesReader{path: "a.yml", open: func(string, int) ([]byte, error) { return []byte("x"), nil }}
		v, err := reader.read([]byte(text))
		if err != nil && strings.Contains(err.Error(), content[:8]) {
			t.Errorf("the error quotes the text: %v", err)
		}
		if _, invalid := secret.DecodeJSON(secret.NewValue(v).JSON()); err == nil && secret.Is(invalid, secret.BadReply) {
			t.Errorf("%#v is no JSON value", v)
		}
	})
}
