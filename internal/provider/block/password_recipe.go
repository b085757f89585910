package block

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// PasswordRecipe is the arguments that shape a password. Models embed it. The zero
// value has them all null.
type PasswordRecipe struct {
	Length          types.Int64  `tfsdk:"length"`
	Lower           types.Bool   `tfsdk:"lower"`
	Upper           types.Bool   `tfsdk:"upper"`
	Numeric         types.Bool   `tfsdk:"numeric"`
	Special         types.Bool   `tfsdk:"special"`
	MinLower        types.Int64  `tfsdk:"min_lower"`
	MinUpper        types.Int64  `tfsdk:"min_upper"`
	MinNumeric      types.Int64  `tfsdk:"min_numeric"`
	MinSpecial      types.Int64  `tfsdk:"min_special"`
	OverrideSpecial types.String `tfsdk:"override_special"`
	Exclude         types.String `tfsdk:"exclude"`
	StartWithLetter types.Bool   `tfsdk:"start_with_letter"`
	Words           types.Int64  `tfsdk:"words"`
	Separator       types.String `tfsdk:"separator"`
	Bytes           types.Int64  `tfsdk:"bytes"`
	Encoding        types.String `tfsdk:"encoding"`
	Policy          types.String `tfsdk:"policy"`
}

type recipeArgument struct {
	name        string
	value       attr.Value
	description string
}

func (p PasswordRecipe) arguments() []recipeArgument {
	least := func(what, class string) string {
		return "The minimum number of " + what + ". While `" + class + "` is true, this defaults to 1, and 0 also means 1."
	}
	return []recipeArgument{
		{"length", p.Length, "The number of characters, up to 4096. Defaults to 32."},
		{"lower", p.Lower, "Whether to use lower-case letters. Defaults to `true`."},
		{"upper", p.Upper, "Whether to use upper-case letters. Defaults to `true`."},
		{"numeric", p.Numeric, "Whether to use digits. Defaults to `true`."},
		{"special", p.Special, "Whether to use symbols. Defaults to `true`."},
		{"min_lower", p.MinLower, least("lower-case letters", "lower")},
		{"min_upper", p.MinUpper, least("upper-case letters", "upper")},
		{"min_numeric", p.MinNumeric, least("digits", "numeric")},
		{"min_special", p.MinSpecial, least("symbols", "special")},
		{"override_special", p.OverrideSpecial, "The symbols to use while `special` is true. " +
			"Defaults to `-_.~`, which are safe in URLs, shells and YAML."},
		{"exclude", p.Exclude, "Characters never to use, such as `0O1lI`. Defaults to none."},
		{"start_with_letter", p.StartWithLetter, "Whether the first character is a letter. Defaults to `true` where letters are enabled."},
		{"words", p.Words, "Makes a passphrase of this many words from the EFF's long list, at 12.9 bits each. " +
			"Of the other generator arguments, only `separator` can be used with it. Defaults to a password of characters."},
		{"separator", p.Separator, "The text between the `words` of a passphrase. Defaults to `-`."},
		{"bytes", p.Bytes, "Makes this many random bytes, up to 2048, for a signing or encryption key. " +
			"Of the other generator arguments, only `encoding` can be used with it. Defaults to a password of characters."},
		{"encoding", p.Encoding, "How the `bytes` are written: `hex`, `base64`, or `base64url`, which has no padding. Defaults to `base64`."},
		{"policy", p.Policy, "The name of a Vault password policy that generates the password, in place of the other generator arguments. " +
			"Defaults to generating it in the provider."},
	}
}

// PasswordRecipeAttributes is the schema of a PasswordRecipe.
func PasswordRecipeAttributes() map[string]schema.Attribute {
	attributes := map[string]schema.Attribute{}
	for _, a := range (PasswordRecipe{}).arguments() {
		switch a.value.(type) {
		case types.Int64:
			attributes[a.name] = NumberArgument(a.description)
		case types.Bool:
			attributes[a.name] = BoolArgument(a.description)
		default:
			attributes[a.name] = TextArgument(a.description)
		}
	}
	return attributes
}

// ArgumentsSet names the arguments that are set and known. An unknown one may
// yet turn out null.
func (p PasswordRecipe) ArgumentsSet() []string {
	var names []string
	for _, a := range p.arguments() {
		if IsSet(a.value) {
			names = append(names, a.name)
		}
	}
	return names
}

// Known reports whether every argument is known.
func (p PasswordRecipe) Known() bool {
	return !slices.ContainsFunc(p.arguments(), func(a recipeArgument) bool { return a.value.IsUnknown() })
}

// ChangedFrom says whether p means something else than prior, defaults spelled out or not.
func (p PasswordRecipe) ChangedFrom(prior PasswordRecipe) ownership.Answer {
	if !p.Known() {
		return ownership.Maybe
	}
	a, errA := p.Recipe()
	b, errB := prior.Recipe()
	return ownership.AnswerOf(errA != nil || errB != nil || a != b || !p.Policy.Equal(prior.Policy))
}

// ValidateRecipe refuses settings that contradict, once they are all known.
func (p PasswordRecipe) ValidateRecipe(diags *diag.Diagnostics) {
	if p.Known() {
		_, err := p.Recipe()
		Report(diags, path.Empty(), "accept the generator's arguments", err)
	}
}

// ValidateBcryptFields refuses a field that hashes a password which may be too long for bcrypt.
func (p PasswordRecipe) ValidateBcryptFields(fields types.Map, vocabulary generate.Vocabulary, diags *diag.Diagnostics) {
	for key, text := range MapStrings(fields) {
		template, _ := generate.ParseTemplate(text, vocabulary) // stored.ValidateFields reports its error
		if recipe, err := p.Recipe(); err == nil && p.Known() && template.Uses("bcrypt") {
			ReportAt(diags, path.Root("fields").AtMapKey(key), "accept the field", generate.CheckBcryptFilter(recipe.MaxBytes()))
		}
	}
}

// Recipe is zero where a policy generates the password.
func (p PasswordRecipe) Recipe() (generate.PasswordRecipe, error) {
	settings := generate.PasswordSettings{
		Length: p.Length.ValueInt64Pointer(),
		Lower:  p.Lower.ValueBoolPointer(), MinLower: p.MinLower.ValueInt64Pointer(),
		Upper: p.Upper.ValueBoolPointer(), MinUpper: p.MinUpper.ValueInt64Pointer(),
		Numeric: p.Numeric.ValueBoolPointer(), MinNumeric: p.MinNumeric.ValueInt64Pointer(),
		Special: p.Special.ValueBoolPointer(), MinSpecial: p.MinSpecial.ValueInt64Pointer(),
		OverrideSpecial: p.OverrideSpecial.ValueStringPointer(),
		Exclude:         p.Exclude.ValueStringPointer(),
		StartWithLetter: p.StartWithLetter.ValueBoolPointer(),
		Words:           p.Words.ValueInt64Pointer(),
		Separator:       p.Separator.ValueStringPointer(),
		Bytes:           p.Bytes.ValueInt64Pointer(),
		Encoding:        p.Encoding.ValueStringPointer(),
	}
	if p.Policy.IsNull() {
		return settings.Recipe()
	}
	if others := settings.Given(); len(others) > 0 {
		return generate.PasswordRecipe{}, secret.Errorf(secret.Invalid,
			"With policy, Vault decides what the password looks like. Remove policy, or remove %s.", strings.Join(others, ", ")).On(others[0])
	}
	return generate.PasswordRecipe{}, CheckName("policy", p.Policy.ValueString())
}

// Generate takes known arguments. The namespace, tidied or empty, is the policy's.
// entropyBits is nil with a policy, whose rules are not visible to us.
func (p PasswordRecipe) Generate(ctx context.Context, r *Run, namespace string) (password secret.Value, entropyBits *int64, err error) {
	recipe, err := p.Recipe()
	if err != nil {
		return password, nil, err
	}
	if p.Policy.IsNull() {
		password, bits := recipe.Generate()
		return password, &bits, nil
	}
	vault, err := r.Vault(ctx)
	if err == nil {
		password, err = vault.GeneratePassword(ctx, namespace, p.Policy.ValueString())
	}
	return password, nil, err
}
