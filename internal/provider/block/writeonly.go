package block

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The settings of on_mismatch.
const (
	MismatchWarn   = "warn"
	MismatchUpdate = "update"
	MismatchIgnore = "ignore"
)

// WriteOnly is how a value gets into a managed resource: a write-only argument,
// its version, and on_mismatch. Build it from the configuration, since the plan
// and the state never hold the value.
type WriteOnly struct {
	Name    string       // of the argument; its version is name + "_version"
	Value   secret.Value // null if unset or unknown
	Unknown bool
	// KnownPart is an unknown value with null in the place of each unknown part.
	KnownPart secret.Value
	// Keyed is true if the value is an object whose keys are compared one by one.
	Keyed      bool
	Version    types.Int64
	OnMismatch types.String // null means warn
}

// PasswordWriteOnly gathers password_wo and the arguments that go with it.
func PasswordWriteOnly(password types.String, version types.Int64, onMismatch types.String) WriteOnly {
	w := WriteOnly{Name: "password_wo", Unknown: password.IsUnknown(), Version: version, OnMismatch: onMismatch}
	if IsSet(password) {
		w.Value = secret.NewValue(password.ValueString())
	}
	return w
}

// At is the argument's path.
func (w WriteOnly) At() path.Path { return path.Root(w.Name) }

// Updates reports whether on_mismatch is "update".
func (w WriteOnly) Updates() bool { return w.OnMismatch.ValueString() == MismatchUpdate }

// KeepsInStep reports whether a value that differs is written although its version is unchanged.
func (w WriteOnly) KeepsInStep() bool { return w.Updates() && !w.Value.IsNull() }

// InUse reports whether the configuration gives the value. The value alone cannot
// tell: it may be null at plan, and is always null in state.
func (w WriteOnly) InUse() bool {
	return w.Unknown || w.Version.IsUnknown() || w.SurelyInUse()
}

// SurelyInUse is InUse, less what is unknown and may yet turn out null.
func (w WriteOnly) SurelyInUse() bool {
	return !w.Value.IsNull() || IsSet(w.Version) || w.Updates()
}

// Validate checks what needs no server.
func (w WriteOnly) Validate(diags *diag.Diagnostics) {
	// During validation, a variable is unknown even if it will be null.
	if w.Value.IsNull() {
		return
	}
	if w.Version.IsNull() && !w.Updates() && !w.OnMismatch.IsUnknown() {
		diags.AddAttributeError(w.At(), "Missing version", fmt.Sprintf(
			"%[1]s is write-only, so Terraform cannot see when it changes, and needs %[1]s_version too. "+
				"Set %[1]s_version = 1, and raise it to write a new value.", w.Name))
	}
	Report(diags, w.At(), "accept the value", w.checkNotEmpty())
}

func (w WriteOnly) checkNotEmpty() error {
	fields, isObject := w.Value.Fields()
	if w.Value.Reveal() == "" || isObject && len(fields) == 0 {
		return secret.Errorf(secret.Invalid, "%s is empty, and an empty value is never written. "+
			"Check the variable or block that it comes from.", w.Name)
	}
	return nil
}

// Required returns the value at apply, when it has to be written.
func (w WriteOnly) Required() (secret.Value, error) {
	if w.Value.IsNull() {
		return secret.Value{}, secret.Errorf(secret.Invalid,
			"%[1]s is null, and it has to be written now. Nothing was changed. "+
				"Give %[1]s a value: an ephemeral variable must be set again to apply a saved plan, "+
				"and an ephemeral block must be enabled during the apply.", w.Name).On(w.Name)
	}
	return w.Value, w.checkNotEmpty()
}

// Bumped reports whether the version asks for a write. Dropping it does not.
func (w WriteOnly) Bumped(prior types.Int64) bool {
	return !w.Version.IsNull() && !w.Version.Equal(prior)
}

// WriteOnlyPlan is what a resource knows when it plans a write-only value.
type WriteOnlyPlan struct {
	// Target names what is written, for messages. It is empty while unknown.
	Target string
	// Due is true if a write is planned anyway: a creation or a bumped version.
	Due bool
	// Edited is true if another argument changes.
	Edited bool
	// Compare names what differs from a value, leaving out the given keys, and returns ""
	// if nothing does. It is nil where nothing can be compared, and fails if it cannot decide.
	Compare func(value secret.Value, skipKeys []string) (string, error)
	// CannotCompare is true if the refresh found that compare will fail, as it does
	// under a token that may not read the value.
	CannotCompare bool
}

// Plan applies on_mismatch, and says whether the apply will write the value. After Maybe, the
// apply must look at the value, and write it if p.Due or if it differs. Call it on every plan but a destroy.
//
// The CLI repeats the plan of a change at apply. The answer there may turn to No, which drops
// the write unless the plan has promised a wo_version. The CLI refuses a turn from No.
func (w WriteOnly) Plan(r *Run, p WriteOnlyPlan, diags *diag.Diagnostics) ownership.Answer {
	generated, skipKeys := w.checkGenerated(r, p.Target, diags)
	switch {
	case p.Due:
		return ownership.Maybe
	case diags.HasError() || p.Compare == nil || w.OnMismatch.ValueString() == MismatchIgnore || generated && !w.Keyed:
		return ownership.No
	case w.OnMismatch.IsUnknown(), w.Updates() && (w.Unknown || p.Edited):
		// After an edit, the value or the store may have changed by the time of the apply.
		return ownership.Maybe
	case w.Value.IsNull():
		return ownership.No
	}
	difference, err := p.Compare(w.Value, skipKeys)
	switch {
	case secret.IsMetadataOnly(err):
	case w.Updates() && secret.Is(err, secret.NotYetKnown):
		return ownership.Maybe
	case w.Updates() && err != nil && p.CannotCompare:
		diags.AddAttributeWarning(w.At(), "Value not compared", fmt.Sprintf(
			`on_mismatch is "update", but %s could not be compared with %s, so a change to it may go unapplied. `+
				"To write the value anyway, change %s_version.\n\n%s", w.Name, p.Target, w.Name, err))
	case w.Updates():
		return ownership.AnswerOf(p.Differs(difference, err))
	case err == nil && difference != "":
		diags.AddAttributeWarning(w.At(), "Value differs but will not be written", fmt.Sprintf(
			"%[1]s differs from what %[2]s holds, and %[1]s_version has not changed. Raise %[1]s_version to write it. "+
				`Or set on_mismatch = "update" to write it whenever it differs, or on_mismatch = "ignore" to stop comparing.`,
			w.Name, difference))
	}
	return ownership.No
}

// Differs interprets the results of Compare. A comparison that fails unexpectedly may be the repeat of one that found a difference.
func (p WriteOnlyPlan) Differs(difference string, err error) bool {
	return difference != "" || err != nil && !p.CannotCompare && !secret.Is(err, secret.NotYetKnown)
}

// checkGenerated looks for values that our generator made in this run, and
// returns the keys that hold one.
func (w WriteOnly) checkGenerated(r *Run, target string, diags *diag.Diagnostics) (generated bool, keys []string) {
	generated, other := r.Generated.reaches(target, w.Value)
	if !generated {
		return false, nil
	}
	if w.Updates() {
		diags.AddAttributeError(w.At(), "Generated value would be rewritten on every apply", fmt.Sprintf(
			`%[1]s comes from an ephemeral secrets_password, which is new in every run, so with on_mismatch = "update" every plan `+
				"would show a change. Remove on_mismatch and set %[1]s_version, or let a secrets_password resource generate the "+
				"value.", w.Name))
	}
	if other != "" {
		diags.AddAttributeWarning(w.At(), "One generated password goes to two resources", fmt.Sprintf(
			"The same ephemeral secrets_password reaches %s and %s. It is new in every run, so if an apply fails between the two, "+
				`the retry gives them different passwords. Store the password once, and pass its ref to both:

  resource "secrets_password" "db" {
    path = "secret/shop/db"
  }

  # In a secrets_postgresql_role or secrets_userpass_user:
  password_from = secrets_password.db.ref

  # For any other write-only argument, with secrets_password.db.wo_version as its version:
  ephemeral "secrets_value" "db" {
    ref = secrets_password.db.ref
  }`, other, target))
	}
	for _, key := range w.Value.Keys() {
		field, _ := w.Value.Field(key)
		if holds, _ := r.Generated.reaches(target, field); holds {
			keys = append(keys, key)
		}
	}
	return true, keys
}

// VersionAttribute is the version of the named write-only argument.
func VersionAttribute(name string) schema.Attribute {
	return schema.Int64Attribute{
		Optional: true,
		MarkdownDescription: fmt.Sprintf("Change this number to write `%s` again. Required if that argument is set, "+
			"unless `on_mismatch` is `update`. No default.", name),
	}
}

// OnMismatchAttribute is on_mismatch for the named write-only argument.
func OnMismatchAttribute(name string) schema.Attribute {
	return ChoiceAttribute(fmt.Sprintf(
		"What to do when `%s` differs from the stored value, but `%[1]s_version` has not changed. "+
			"`warn` shows a warning, `update` writes the value, and `ignore` does not compare the two. Defaults to `warn`.", name),
		MismatchWarn, MismatchUpdate, MismatchIgnore)
}

// IfExistsAttribute is if_exists. The arguments complete its description: when it applies, and what overwrite does.
func IfExistsAttribute(situation, overwrite string) schema.Attribute {
	return ChoiceAttribute(fmt.Sprintf(
		"What to do if %s. `fail` stops with an error, `adopt` keeps it and manages it from then on, and `overwrite` %s. "+
			"Defaults to `fail`.", situation, overwrite),
		string(secret.Fail), string(secret.Adopt), string(secret.Overwrite))
}
