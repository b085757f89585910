package stored

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/booldefault"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const valueResourceType = "secrets_value"

type valueResource struct {
	block.Managed
	block.Definition
}

func newValueResource() block.Resource { return &valueResource{Definition: valueDefinition} }

var valueDefinition = block.Define(valueResourceType, func() schema.Schema {
	attributes := Attributes()
	attributes["data_wo_version"] = block.VersionAttribute("data_wo")
	attributes["on_mismatch"] = block.OnMismatchAttribute("data_wo")
	attributes["data_wo"] = schema.DynamicAttribute{
		// Not Required, which would refuse a value that is null until apply.
		Optional: true, Sensitive: true, WriteOnly: true,
		MarkdownDescription: "An object of the keys to store, with values of any JSON type. The values are never recorded. " +
			"In `kubernetes`, a key can be binary: give it `{ bytes_base64 = filebase64(...) }`. " +
			"With `exclusive = true` in the AWS, Google and Azure stores, it can be a string, which is stored as plain text. " +
			"If you remove a key here, the next write removes it from the secret. No default. " +
			"It may be null in a run that has nothing to write.",
	}
	attributes["exclusive"] = schema.BoolAttribute{
		Optional: true, Computed: true, Default: booldefault.StaticBool(false),
		MarkdownDescription: "Whether this resource manages the whole secret. If `true`, each write erases the keys that are not in " +
			"`data_wo`, and the provider needs no permission to read the secret. Defaults to `false`, which leaves other keys alone.",
	}
	attributes["keys"] = schema.SetAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "The names of the keys that this resource manages. Plain text counts as one key with an empty name.",
	}
	attributes["owned_keys"] = schema.SetAttribute{
		Computed: true, ElementType: types.StringType,
		MarkdownDescription: "The keys whose current value this resource is known to have written. " +
			"Destroy removes only these keys, unless you set `on_destroy`.",
	}
	return schema.Schema{
		MarkdownDescription: "Keys of a secret, written from a write-only argument so that their values never enter state. " +
			"Any other keys of the same secret are left alone.",
		Attributes: attributes,
	}
})

func (r *valueResource) ValidateConfig(ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	diags := &resp.Diagnostics
	config := block.Decode[valueModel](ctx, r, req.Config.Raw, diags)
	config.Validate("", diags)
	data := config.writeOnly(ctx, diags)
	data.Validate(diags)
	config.validateWrite(data.At(), data.Value, diags)
}

// change is what the configuration asks of the store. The plan has the defaults, and the configuration has data_wo.
func (r *valueResource) change(
	ctx context.Context, config valueModel, plan *valueModel, prior valueModel, s State, diags *diag.Diagnostics,
) *Change {
	data := config.writeOnly(ctx, diags)
	c := NewChange(ctx, r.Run, valueResourceType, s, &plan.Model, types.StringNull(), diags)
	c.wantGiven(data, prior.DataWOVersion)
	c.Wanted.Keys, c.Wanted.Source, c.Wanted.Noun, c.Values.Value = config.keysToManage(), ownership.Given, "value", data.Required
	if s.Origin == ownership.MovedKeys && c.PlaceKnown() {
		c.cedeMovedKeys(ctx)
	}
	switch {
	case s.Origin == ownership.MovedKeys && prior.DataWOVersion.IsNull():
		c.Wanted.Rotate = ownership.No // a first data_wo_version is no change, as after an import
	case c.Wanted.SamePlace && len(s.Keys) == 0:
		c.Wanted.Rewrite = ownership.AnswerOf(data.InUse()) // a generated configuration has no data_wo yet
	case c.Wanted.SamePlace && plan.Exclusive.IsUnknown():
		c.Wanted.Rewrite = ownership.Maybe
	case c.Wanted.SamePlace:
		plan.followExclusive(&c.Prior, prior)
	}
	return c
}

func (r *valueResource) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, note *ledger.Note,
) {
	diags := &resp.Diagnostics
	prior := block.Decode[valueModel](ctx, r, req.State.Raw, diags)
	s := prior.load(ctx, req.Private, diags)
	if req.Plan.Raw.IsNull() {
		PlanDestroy(ctx, r.Run, valueResourceType, s, diags)
		return
	}
	plan := block.Decode[valueModel](ctx, r, req.Plan.Raw, diags)
	c := r.change(ctx, block.Decode[valueModel](ctx, r, req.Config.Raw, diags), &plan, prior, s, diags)
	if diags.HasError() {
		return
	}
	planned := c.Plan(ctx, note, resp)
	if s.Origin == ownership.MovedKeys && planned.Looked && !r.Run.Ledger.Applying() {
		takeover{c, prior}.warn(ctx)
	}
	if s.Origin == ownership.MovedKeys && !prior.StoreID.IsNull() {
		plan.StoreID = prior.StoreID // so that the move replaces no task definition that has the ARN
	}
	if c.Kind == ownership.Stay && len(s.Keys) > 0 && !plan.Exclusive.Equal(prior.Exclusive) {
		note.Successor = ledger.Successor{} // a whole secret and some of its keys cannot take each other's place
	}
	if c.Kind == ownership.Stay && plan.Exclusive.ValueBool() && !prior.Exclusive.ValueBool() && s.Seen.HasOtherKeys && !s.Private.Imported {
		block.Warn(diags, secret.Warningf("exclusive", "Other keys will be erased",
			"%s may have keys that this resource does not manage. With exclusive = true, the resource's next write erases them.", s.Ref))
	}
	plan.Keys, plan.OwnedKeys = types.SetUnknown(types.StringType), types.SetUnknown(types.StringType)
	if c.Writes == ownership.No {
		plan.Keys = prior.Keys
		plan.setResults(c.From)
	}
	if planned.MustUpdate {
		plan.OwnedKeys = types.SetUnknown(types.StringType)
	}
	r.checkStorable(ctx, plan, c.given, diags)
	resp.Plan.Raw = block.Encode(ctx, r, plan, diags)
}

// checkStorable refuses at plan what this mount cannot keep, before a replacement
// has removed its predecessor or a write has gone half way.
func (r *valueResource) checkStorable(ctx context.Context, plan valueModel, data block.WriteOnly, diags *diag.Diagnostics) {
	ref, err := plan.TidyRef("")
	if !plan.Known() || err != nil {
		return
	}
	manager, err := KeyManager(ctx, r.Run, ref)
	if err == nil && plan.Ref.IsUnknown() {
		err = manager.CheckNumbers(ctx, ref, data.Value)
	}
	// Any other failure can wait: the mount may be made by this very apply.
	if secret.Is(err, secret.Invalid, secret.Unsupported) {
		block.Report(diags, data.At(), "store the value", err)
	}
}

func (r *valueResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *valueResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

// apply finds the prior state in state, and leaves it there if the write fails.
func (r *valueResource) apply(
	ctx context.Context, config tfsdk.Config, planned tfsdk.Plan, state *tfsdk.State, private block.PrivateState, diags *diag.Diagnostics,
) {
	decode := func(raw tftypes.Value) valueModel { return block.Decode[valueModel](ctx, r, raw, diags) }
	plan, prior := decode(planned.Raw), decode(state.Raw)
	c := r.change(ctx, decode(config.Raw), &plan, prior, prior.load(ctx, private, diags), diags)
	if plan.Ref.IsUnknown() && !diags.HasError() {
		block.Report(diags, path.Root("path"), "store the value", checkData(ctx, c, prior))
		switch {
		case c.given.Value.IsNull():
			plan.Keys = block.StringSet(block.SetStrings(prior.Keys))
		case c.given.Keyed:
			plan.Keys = block.StringSet(c.given.Value.Keys())
		default:
			plan.Keys = block.StringSet([]string{ownership.WholeSecret})
		}
	}
	if c.Apply(ctx, state, private) {
		plan.setResults(c.Result.ManagedKeys)
		state.Raw = block.Encode(ctx, r, plan, diags)
	}
}

// checkData fails if a write needs data_wo to name its keys, and that is null. A repair may do without it.
func checkData(ctx context.Context, c *Change, prior valueModel) error {
	_, err := c.given.Required()
	switch {
	case c.Prior.Origin == ownership.MovedKeys:
		return cmp.Or(err, takeover{c, prior}.check(ctx))
	case len(c.Wanted.Keys) == 0 && (len(c.Prior.Keys) == 0 || c.Wanted.Rotate != ownership.No):
		return err
	case takesBytes(c.Wanted.Ref.Store):
		return c.run.ShownBytes.CheckCopy(c.given.Value)
	}
	return nil
}

func (r *valueResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := block.Decode[valueModel](ctx, r, req.State.Raw, diags)
	s := state.load(ctx, req.Private, diags)
	if diags.HasError() || !s.HasPlace() || !state.Refresh(ctx, r.Run, &s, state.writeOnly(ctx, diags), ownership.Derivation{}, diags) {
		return
	}
	s.warnIfRestored("raise data_wo_version", diags)
	s.Save(ctx, resp.Private, diags)
	state.setResults(s.ManagedKeys)
	resp.State.Raw = block.Encode(ctx, r, state, diags)
}

func (r *valueResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, note ledger.Note) {
	diags := &resp.Diagnostics
	state := block.Decode[valueModel](ctx, r, req.State.Raw, diags)
	s := state.load(ctx, req.Private, diags)
	if s.Origin == ownership.MovedKeys {
		block.Warn(diags, secret.Warningf("", "Moved secret left in place",
			"This resource was destroyed before any apply had completed its moved block, so %s was not removed. "+
				"If you no longer need the secret, delete it by hand.", state.Path.ValueString()))
	}
	Destroy(ctx, r.Run, s, note, diags)
}

func (r *valueResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	ref, err := ParseImportRef(req.ID)
	if err == nil && ref.Key != "" {
		err = secret.Errorf(secret.Invalid,
			"The import ID of a secrets_value must not name a key, because the resource imports the keys that data_wo has. "+
				"Remove the # and what follows it.")
	}
	if block.ReportAt(diags, path.Empty(), "read the import ID", err) {
		return
	}
	keys, err := Import(ctx, r.Run, ref, nil, resp)
	if !block.ReportAt(diags, path.Empty(), "import the secret", err) {
		state := importedValueModel(ref)
		state.setResults(keys)
		resp.State.Raw = block.Encode(ctx, r, state, diags)
	}
}
