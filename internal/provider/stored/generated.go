package stored

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/hashicorp/terraform-plugin-framework-validators/stringvalidator"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/schema/validator"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// What secrets_password and secrets_private_key share: one generated value, in one key of a secret.

// generatedKind has the names that set one such resource apart from the other.
type generatedKind struct {
	resourceType string
	noun         string // what is generated, for messages
	defaultKey   string
	clock        ledger.Clock
	// vocabulary is what the resource's fields may use, and fieldValues gives each of its
	// names a value, from the one that is stored.
	vocabulary  generate.Vocabulary
	fieldValues func(stored secret.Value) (map[string]secret.Value, error)
}

// generatedModel is the attributes that every generated secret has.
type generatedModel struct {
	Model
	Key              types.String `tfsdk:"key"`
	Fields           types.Map    `tfsdk:"fields"`
	InitialValueFrom types.String `tfsdk:"initial_value_from"`
	Keepers          types.Map    `tfsdk:"keepers"`
	RotateAfter      types.String `tfsdk:"rotate_after"`
	RotateAt         types.String `tfsdk:"rotate_at"`
	Owned            types.Bool   `tfsdk:"owned"`
}

const (
	keyDescription = "The key that holds the %s. The secret's other keys are left alone. Defaults to `%s`. " +
		"In a store that can hold plain text, such as the AWS stores, there is no default: without a key, " +
		"the value is the whole secret. A change replaces the resource."
	keepersDescription = "Arbitrary values. Changing any of them rotates the generated %s. " +
		"They are kept in state, so put no secret here. Defaults to none."
	rotateAfterDescription = "How old the %s may get, in `s`, `m`, `h` or `d`, such as `30d`. " +
		"The first plan and apply after that time rotates it. The age counts from its last change, " +
		"or from when it was adopted or imported. Defaults to never."
	initialValueDescription = "A stored value to copy instead of generating a %s, such as `secret/old/shop#%s`. " +
		"It is copied when the resource is first created, unless the destination has a value already. " +
		"While it is set, a change of `path`, `key`, `store` or `namespace` moves the current %[1]s, and replaces nothing. " +
		"Defaults to none."
	rotateAtDescription = "When the %s is due for rotation, in RFC 3339. Null without `rotate_after`."
	ownedDescription    = "`true` if the provider knows that this resource wrote the current %s. " +
		"`false` if it was adopted or imported, or someone else may have changed it. " +
		"Destroy then leaves it in the store, unless you set `on_destroy`."
)

// attributes adds a generatedModel's attributes to a resource's own.
func (k generatedKind) attributes(own map[string]schema.Attribute) map[string]schema.Attribute {
	attributes := Attributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"key": schema.StringAttribute{
			Optional: true, Computed: true, Validators: []validator.String{stringvalidator.LengthAtLeast(1)},
			MarkdownDescription: fmt.Sprintf(keyDescription, k.noun, k.defaultKey),
		},
		"fields": FieldsAttribute(k.vocabulary),
		"initial_value_from": schema.StringAttribute{
			Optional: true, Validators: []validator.String{block.ValidRef()},
			MarkdownDescription: fmt.Sprintf(initialValueDescription, k.noun, k.defaultKey),
		},
		"keepers": schema.MapAttribute{
			Optional: true, ElementType: types.StringType, MarkdownDescription: fmt.Sprintf(keepersDescription, k.noun),
		},
		"rotate_after": schema.StringAttribute{
			Optional: true, Validators: []validator.String{block.PositiveDuration()},
			MarkdownDescription: fmt.Sprintf(rotateAfterDescription, k.noun),
		},
		"rotate_at": schema.StringAttribute{Computed: true, MarkdownDescription: fmt.Sprintf(rotateAtDescription, k.noun)},
		"owned":     schema.BoolAttribute{Computed: true, MarkdownDescription: fmt.Sprintf(ownedDescription, k.noun)},
	})
	maps.Copy(attributes, own)
	return attributes
}

// keyOrDefault is null where the secret is plain text, as it is by default on AWS.
func (k generatedKind) keyOrDefault(m generatedModel) types.String {
	switch driver, _ := store.Find(m.StoreName()); {
	case !m.Key.IsNull() || driver.PlainText:
		return m.Key
	case m.Store.IsUnknown():
		return types.StringUnknown()
	}
	return types.StringValue(k.defaultKey)
}

// atKey puts a value in the form that ownership.Change takes.
func atKey(key string, value secret.Value) secret.Value {
	if key == ownership.WholeSecret {
		return value
	}
	return secret.NewValue(map[string]any{key: value.Reveal()})
}

// validate checks what needs no server. given is the write-only argument that takes the generator's place, if any.
func (k generatedKind) validate(m generatedModel, given block.WriteOnly, diags *diag.Diagnostics) {
	m.Validate(m.Key.ValueString(), diags)
	given.Validate(diags)
	var ownKeys []string
	if key := k.keyOrDefault(m); !key.IsUnknown() {
		ownKeys = []string{key.ValueString()}
		m.validateWrite(path.Root(cmp.Or(given.Name, "path")), atKey(key.ValueString(), given.Value), diags)
	}
	ValidateFields(m.Fields, k.vocabulary, ownKeys, diags)
	m.ValidateFieldNames(m.Fields, diags)
}

// load rebuilds from state what the resource knows about its keys. moved is its attribute for a value from a moved block.
func (m generatedModel) load(ctx context.Context, moved types.String, private block.PrivateState, diags *diag.Diagnostics) State {
	if !moved.IsNull() {
		return State{Prior: ownership.Prior{Origin: ownership.MovedValue}}
	}
	s := m.Load(ctx, private, diags)
	if !s.HasPlace() {
		return s
	}
	s.Keys = []string{s.Ref.Key}
	if m.Owned.ValueBool() {
		s.Owned = s.Keys
	}
	s.LoadFields(m.Fields)
	return s
}

// setResults is the reverse of load.
func (m *generatedModel) setResults(keys ownership.ManagedKeys) {
	m.SetExports(keys)
	m.Owned, m.RotateAt = types.BoolValue(slices.Contains(keys.Owned, keys.Ref.Key)), block.Timestamp(m.shownDueAt(keys))
}

// shownDueAt is zero without rotate_after. It is rounded up, so that a plan made at the time shown does rotate.
func (m generatedModel) shownDueAt(keys ownership.ManagedKeys) time.Time {
	after := block.DurationOf(m.RotateAfter)
	if after == 0 {
		return time.Time{}
	}
	return keys.Seen.RotationStart.Add(after).Add(time.Second - time.Nanosecond)
}

// fields renders m's fields from the value at a key.
func (k generatedKind) fields(ctx context.Context, m generatedModel, key string) ownership.Derivation {
	return DeriveFields(ctx, m.Fields, k.vocabulary, func(whole secret.Value) (map[string]secret.Value, error) {
		stored, _ := whole.Field(key)
		return k.fieldValues(stored)
	})
}

// importState starts to manage the value that the import ID names, and returns its place.
func (k generatedKind) importState(
	ctx context.Context, r *block.Run, id string, resp *resource.ImportStateResponse,
) (m generatedModel, ref secret.Ref) {
	ref, err := ParseImportRef(id)
	if block.ReportAt(&resp.Diagnostics, path.Empty(), "read the import ID", err) {
		return m, ref
	}
	m.Model, m.Key = ImportedModel(ref), block.OptionalString(ref.Key)
	m.Key = k.keyOrDefault(m)
	ref.Key = m.Key.ValueString()
	keys, err := Import(ctx, r, ref, []string{ref.Key}, resp)
	block.ReportAt(&resp.Diagnostics, path.Empty(), "import the "+k.noun, err)
	m.setResults(keys)
	return m, ref
}

// movedValue returns the value in the state that a moved block starts from, and all of that state's attributes.
// During a move the provider is not configured and the path is not known, so the value stays in state until
// the update that follows has stored it.
func (k generatedKind) movedValue(
	req resource.MoveStateRequest, resp *resource.MoveStateResponse, sources []block.MovedSource,
) (value string, attributes map[string]any) {
	source, accepted := block.AcceptMove(req, resp, k.resourceType, sources, fmt.Sprintf("Remove the moved block, and the apply generates "+
		`a new %s. To keep the old value instead, first put it in the store, and then import it or set if_exists = "adopt".`, k.noun))
	if !accepted {
		return "", nil
	}
	attributes = block.MovedAttributes(req)
	value, _ = attributes[source.Attribute].(string)
	if value == "" {
		resp.Diagnostics.AddError("No "+k.noun+" to move", fmt.Sprintf(
			"The %s has no %s in state. Remove the moved block, and %s generates a new %s.",
			source.ResourceType, source.Attribute, k.resourceType, k.noun))
	}
	return value, attributes
}

// warnIfRefused tells of an error that says that a value is of the wrong sort. what starts a sentence.
func (k generatedKind) warnIfRefused(err error, what, advice string, diags *diag.Diagnostics) {
	if secret.Is(err, secret.Invalid) {
		diags.AddWarning("The apply will refuse this "+k.noun, strings.TrimSpace(fmt.Sprintf("%s cannot be used. %s\n\n%s", what, err, advice)))
	}
}
