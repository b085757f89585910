package stored

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The fields argument: more keys for the same secret, rendered from the resource's own values.

// FieldsAttribute is the argument fields, whose templates may use the vocabulary.
func FieldsAttribute(vocabulary generate.Vocabulary) schema.Attribute {
	code := func(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }
	return schema.MapAttribute{
		Optional: true, ElementType: types.StringType,
		MarkdownDescription: fmt.Sprintf("More keys to write to the same secret, such as a connection URL. They are written in the "+
			"same version as the value that they are made from. Each is a template, in which `{{name}}` or `{{name | filter}}` inserts a "+
			"value. A name can be %s. The filters are %s, and can be chained. `urlencode` is safe in any part of a URL, and `json` adds "+
			"the quotes. Write `{{{{` for a literal `{{`. The templates are kept in state, so put no secret in them. What they render is "+
			"never in state. Defaults to none.",
			code(vocabulary.Names), code(vocabulary.FilterNames())),
	}
}

// fieldKeys returns the names of the fields, even of those whose template is unknown. A null is no field.
func fieldKeys(fields types.Map) []string {
	elements := fields.Elements()
	return slices.DeleteFunc(slices.Sorted(maps.Keys(elements)), func(key string) bool { return elements[key].IsNull() })
}

// ValidateFields checks the fields of a resource that has the given keys of its own.
func ValidateFields(fields types.Map, vocabulary generate.Vocabulary, ownKeys []string, diags *diag.Diagnostics) {
	templates := block.MapStrings(fields)
	for _, key := range fieldKeys(fields) {
		var err error
		switch {
		case slices.Contains(ownKeys, ownership.WholeSecret):
			err = secret.Errorf(secret.Invalid, "Without key, this store keeps the secret as plain text, which has no room for fields. "+
				`Set key, as in key = "password", to store a JSON object.`)
		case key == "":
			err = secret.Errorf(secret.Invalid, "A field has an empty name. Give it one.")
		case slices.Contains(ownKeys, key):
			err = secret.Errorf(secret.Invalid, "The resource keeps its own value in the key %q. Give the field another name.", key)
		default:
			if _, err = generate.ParseTemplate(templates[key], vocabulary); err != nil {
				err = secret.Errorf(secret.Invalid, "The field %q cannot be rendered. %s", key, err)
			}
		}
		block.ReportAt(diags, path.Root("fields").AtMapKey(key), "accept the field", err)
	}
}

// ValidateFieldNames refuses the names of fields that the store would refuse as keys.
func (m Model) ValidateFieldNames(fields types.Map, diags *diag.Diagnostics) {
	notYetRendered := map[string]any{}
	for _, key := range fieldKeys(fields) {
		notYetRendered[key] = nil
	}
	if len(notYetRendered) > 0 {
		m.validateWrite(path.Root("fields"), secret.NewValue(notYetRendered), diags)
	}
}

// DeriveFields renders known fields. valuesOf picks the resource's own values, by the
// vocabulary's names, out of the whole secret.
func DeriveFields(
	ctx context.Context, fields types.Map, vocabulary generate.Vocabulary, valuesOf func(whole secret.Value) (map[string]secret.Value, error),
) ownership.Derivation {
	templates := block.MapStrings(fields)
	return ownership.Derivation{Keys: fieldKeys(fields), Value: func(key string, whole secret.Value) (secret.Value, error) {
		template, err := generate.ParseTemplate(templates[key], vocabulary)
		if err != nil {
			return secret.Value{}, err
		}
		values, err := valuesOf(whole)
		if err != nil {
			return secret.Value{}, err
		}
		current, _ := whole.Field(key)
		return template.Render(ctx, values, current)
	}}
}

// LoadFields adds the fields in state to the resource's own keys, which must be loaded already.
func (s *State) LoadFields(fields types.Map) {
	s.Derived = fieldKeys(fields)
	owned := s.Private.OwnedFields
	if s.Private.Seen == nil && len(s.Owned) > 0 {
		owned = s.Derived // a tainted resource has no private state
	}
	s.Keys, s.Owned = ownership.Union(s.Keys, s.Derived), ownership.Union(s.Owned, owned)
}

// WantFields adds the planned fields to a change. prior are those in state.
func (c *Change) WantFields(fields, prior types.Map, derived ownership.Derivation) {
	c.Wanted.Fields, c.Values.Derived = derived.Keys, derived
	if fields.IsUnknown() {
		c.Wanted.Fields = c.Prior.Derived
	}
	c.Wanted.Rewrite = max(c.Wanted.Rewrite, block.MapChanged(fields, prior), ownership.AnswerOf(c.Prior.Private.FieldsOutOfDate))
}

func (c *Change) warnOfStaleFields() {
	if c.Kind == ownership.Stay && c.Prior.Private.FieldsOutOfDate && !c.Prior.Incomplete() {
		block.Warn(c.diags, secret.Warningf("fields", "Fields will be rendered again",
			"Something else has written to %s. Its fields no longer match their templates, or could not be read. The apply renders the "+
				"fields again, which does not cause a rotation.", c.From.Ref.Whole()))
	}
}
