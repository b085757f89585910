package stored

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/generate"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

var passwordKind = generatedKind{
	resourceType: "secrets_password",
	noun:         "password",
	defaultKey:   "password",
	clock:        ledger.PlanTime,
	vocabulary:   generate.Vocabulary{Names: []string{"password"}},
	fieldValues: func(stored secret.Value) (map[string]secret.Value, error) {
		return map[string]secret.Value{"password": stored}, nil
	},
}

var passwordDefinition = block.Define(passwordKind.resourceType, func() schema.Schema {
	attributes := block.PasswordRecipeAttributes()
	maps.Copy(attributes, map[string]schema.Attribute{
		"password_wo": schema.StringAttribute{
			Optional: true, Sensitive: true, WriteOnly: true,
			MarkdownDescription: "A password to store, which is never recorded. " +
				"Give it an ephemeral value: a literal stays in the configuration and in plan files. Defaults to generating one.",
		},
		"password_wo_version": block.VersionAttribute("password_wo"),
		"on_mismatch":         block.OnMismatchAttribute("password_wo"),
		"moved_password": schema.StringAttribute{
			Computed: true, Sensitive: true,
			MarkdownDescription: "Normally null. After a `moved` block from hashicorp/random, this holds the only copy of the value " +
				"until an apply has stored it. A `random_password`'s `bcrypt_hash` follows on a second line.",
		},
	})
	return schema.Schema{
		MarkdownDescription: "One password, or random bytes, in a secret store. The provider generates the value, or stores one that " +
			"you give, and it never enters state. Pass `ref` and `wo_version` to the resources that use the password, " +
			"and they are updated whenever it changes.",
		Attributes: passwordKind.attributes(attributes),
	}
})

type passwordModel struct {
	generatedModel
	block.PasswordRecipe
	PasswordWO        types.String `tfsdk:"password_wo"`
	PasswordWOVersion types.Int64  `tfsdk:"password_wo_version"`
	OnMismatch        types.String `tfsdk:"on_mismatch"`
	MovedPassword     types.String `tfsdk:"moved_password"`
}

func decodePassword(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) passwordModel {
	return block.Decode[passwordModel](ctx, passwordDefinition, raw, diags)
}

// encode leaves the moved password out, since only a move may put one in state.
func (m passwordModel) encode(ctx context.Context, diags *diag.Diagnostics) tftypes.Value {
	m.MovedPassword = types.StringNull()
	return block.Encode(ctx, passwordDefinition, m, diags)
}

func (m passwordModel) given() block.WriteOnly {
	return block.PasswordWriteOnly(m.PasswordWO, m.PasswordWOVersion, m.OnMismatch)
}

type passwordResource struct {
	block.Managed
	block.Definition
}

func newPasswordResource() block.Resource { return &passwordResource{Definition: passwordDefinition} }

func (r *passwordResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags := &resp.Diagnostics
	config := decodePassword(ctx, req.Config.Raw, diags)
	passwordKind.validate(config.generatedModel, config.given(), diags)
	config.ValidateRecipe(diags)
	config.ValidateBcryptFields(config.Fields, passwordKind.vocabulary, diags)

	forGenerating := config.ArgumentsSet()
	if block.IsSet(config.Keepers) {
		forGenerating = append(forGenerating, "keepers")
	}
	if config.RotateAfter.ValueString() != "" {
		forGenerating = append(forGenerating, "rotate_after")
	}
	if block.IsSet(config.InitialValueFrom) {
		forGenerating = append(forGenerating, "initial_value_from")
	}
	if config.given().SurelyInUse() && len(forGenerating) > 0 {
		diags.AddAttributeError(path.Root(forGenerating[0]), "Password is both given and generated", fmt.Sprintf(
			`With password_wo, password_wo_version or on_mismatch = "update", you supply the password, `+
				"so the provider does not generate or rotate it. Either remove those arguments to have the password generated, "+
				"or remove %s.", strings.Join(forGenerating, ", ")))
	}
}

// change is what the configuration asks of the store. The plan has the defaults, and the configuration has password_wo.
func (r *passwordResource) change(
	ctx context.Context, config passwordModel, plan *passwordModel, prior passwordModel, s State, diags *diag.Diagnostics,
) *Change {
	kind, given := passwordKind, config.given()
	moved, movedHash := cutBcryptHash(prior.MovedPassword.ValueString())
	kind.vocabulary.BcryptHash = movedHash
	recode := func() (secret.Value, error) { return config.recodeMoved(prior, moved) }
	c := kind.newChange(ctx, r.Run, &plan.generatedModel, prior.generatedModel, s, recode, diags)
	c.wantGiven(given, prior.PasswordWOVersion)
	// Dropping password_wo keeps the value, although a recipe then appears.
	if !given.SurelyInUse() && !prior.given().InUse() {
		c.wantRecipe(config.ChangedFrom(prior.PasswordRecipe), config.Keepers, prior.Keepers)
	}
	c.Values.Value = func() (secret.Value, error) {
		if given.InUse() {
			password, err := given.Required()
			return atKey(c.Wanted.Ref.Key, password), err
		}
		generated, _, err := config.Generate(ctx, r.Run, c.Wanted.Ref.Namespace)
		return atKey(c.Wanted.Ref.Key, generated), err
	}
	return c
}

func (r *passwordResource) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, note *ledger.Note,
) {
	diags := &resp.Diagnostics
	prior := decodePassword(ctx, req.State.Raw, diags)
	s := prior.load(ctx, prior.MovedPassword, req.Private, diags)
	if req.Plan.Raw.IsNull() {
		PlanDestroy(ctx, r.Run, passwordKind.resourceType, s, diags)
		return
	}
	config, plan := decodePassword(ctx, req.Config.Raw, diags), decodePassword(ctx, req.Plan.Raw, diags)
	plan.Key = passwordKind.keyOrDefault(config.generatedModel)
	passwordKind.setPlanTime(ctx, &s, plan.generatedModel, req, resp)
	c := r.change(ctx, config, &plan, prior, s, diags)
	passwordKind.plan(ctx, c, &plan.generatedModel, note, resp)
	if c.Source == ownership.FromState && config.PasswordRecipe.Known() {
		_, err := c.Values.InitialValue()
		passwordKind.warnIfRefused(err, "The moved value", "", diags)
	}
	resp.Plan.Raw = plan.encode(ctx, diags)
}

func (r *passwordResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *passwordResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

// apply finds the prior state in state, and leaves it there if the write fails.
func (r *passwordResource) apply(
	ctx context.Context, config tfsdk.Config, planned tfsdk.Plan, state *tfsdk.State, private block.PrivateState, diags *diag.Diagnostics,
) {
	plan, prior := decodePassword(ctx, planned.Raw, diags), decodePassword(ctx, state.Raw, diags)
	s := prior.load(ctx, prior.MovedPassword, private, diags)
	c := r.change(ctx, decodePassword(ctx, config.Raw, diags), &plan, prior, s, diags)
	if c.Apply(ctx, state, private) {
		plan.setResults(c.Result.ManagedKeys)
		state.Raw = plan.encode(ctx, diags)
	}
}

func (r *passwordResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decodePassword(ctx, req.State.Raw, diags)
	s := state.load(ctx, state.MovedPassword, req.Private, diags)
	fields := passwordKind.fields(ctx, state.generatedModel, s.Ref.Key)
	if diags.HasError() || !s.HasPlace() || !state.Refresh(ctx, r.Run, &s, state.given(), fields, diags) {
		return
	}
	s.warnIfRestored("change keepers, or raise password_wo_version", diags)
	s.Save(ctx, resp.Private, diags)
	state.setResults(s.ManagedKeys)
	resp.State.Raw = state.encode(ctx, diags)
}

func (r *passwordResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, note ledger.Note) {
	diags := &resp.Diagnostics
	state := decodePassword(ctx, req.State.Raw, diags)
	Destroy(ctx, r.Run, state.load(ctx, state.MovedPassword, req.Private, diags), note, diags)
}

func (r *passwordResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	imported, _ := passwordKind.importState(ctx, r.Run, req.ID, resp)
	if !resp.Diagnostics.HasError() {
		// With the defaults in state, a plain configuration plans no change.
		state := passwordModel{generatedModel: imported, OnMismatch: types.StringValue(block.MismatchWarn)}
		resp.State.Raw = state.encode(ctx, &resp.Diagnostics)
	}
}
