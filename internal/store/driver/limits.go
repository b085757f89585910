package driver

import (
	"maps"
	"slices"
	"strings"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The characters that names are made of.
const (
	Digits       = "0123456789"
	LowerCase    = "abcdefghijklmnopqrstuvwxyz"
	Alphanumeric = Digits + LowerCase + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
)

// MadeOf reports whether text has no character but the given ones.
func MadeOf(text, characters string) bool { return strings.Trim(text, characters) == "" }

// InvalidPath is the error for a path that the store cannot have.
func InvalidPath(format string, args ...any) error {
	return secret.Errorf(secret.Invalid, format, args...).On("path")
}

// LabelRules are what a store takes as custom metadata.
type LabelRules struct {
	// Service names the store in a sentence, and Label and Labels are its words for one entry and for several.
	Service, Label, Labels string
	Most                   int
	// Fits tells whether it takes an entry, and Rule says the same to the user.
	Fits func(name, value string) bool
	Rule string
}

// Check serves Driver.CheckLabels. Labels are often set after the write, so the store's own refusal would come too late.
func (r LabelRules) Check(labels map[string]string) error {
	if len(labels) > r.Most {
		return secret.Errorf(secret.Invalid,
			"%s keeps at most %d %s, and this would have %d. Remove some.", r.Service, r.Most, r.Labels, len(labels))
	}
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		if !r.Fits(name, labels[name]) {
			return secret.Errorf(secret.Invalid, "%s refuses the %s %q. %s", r.Service, r.Label, name, r.Rule)
		}
	}
	return nil
}
