package stored

import (
	"context"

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

// DefaultKeyName is the key of a secret that holds a private key, unless another is named.
const DefaultKeyName = "private_key"

var privateKeyKind = generatedKind{
	resourceType: "secrets_private_key",
	noun:         "private key",
	defaultKey:   DefaultKeyName,
	clock:        ledger.PlanTimeThatWaits,
	vocabulary:   generate.KeyVocabulary(),
	fieldValues:  generate.KeyFieldValues,
}

var privateKeyDefinition = block.Define(privateKeyKind.resourceType, func() schema.Schema {
	const emptyForP224 = " Empty for the curve `P224`, which OpenSSH does not support."
	return schema.Schema{
		MarkdownDescription: "A private key that is generated into a secret store, as PEM, and never enters state. " +
			"The public key is in state, so you can use it in any argument. " +
			"Pass `ref` and `wo_version` to the resources that use the private key. " +
			"If you adopt a key in PKCS#8 or OpenSSH form, its rotations keep that form.",
		Attributes: privateKeyKind.attributes(map[string]schema.Attribute{
			"algorithm": schema.StringAttribute{
				Required: true, MarkdownDescription: "`RSA`, `ECDSA` or `ED25519`. A change rotates the key.",
			},
			"rsa_bits": schema.Int64Attribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The size of an `RSA` key, from 2048 to 16384. A change rotates the key. " +
					"Defaults to 2048 for a new key. An existing key keeps its size, also when it is rotated.",
			},
			"ecdsa_curve": schema.StringAttribute{
				Optional: true, Computed: true,
				MarkdownDescription: "The curve of an `ECDSA` key: `P224`, `P256`, `P384` or `P521`. A change rotates the key. " +
					"Defaults to `P256` for a new key. An existing key keeps its curve, also when it is rotated.",
			},
			"public_key_pem":                block.PublicResult("The public key in PEM, which ends in a line break."),
			"public_key_openssh":            block.PublicResult("The public key as a line of `authorized_keys`, with a line break." + emptyForP224),
			"public_key_fingerprint_md5":    block.PublicResult("OpenSSH's MD5 fingerprint of the key, as in `aa:bb:cc:...`." + emptyForP224),
			"public_key_fingerprint_sha256": block.PublicResult("OpenSSH's SHA-256 fingerprint of the key, as in `SHA256:...`." + emptyForP224),
			"moved_private_key": schema.StringAttribute{
				Computed: true, Sensitive: true,
				MarkdownDescription: "Normally null. After a `moved` block from `tls_private_key`, " +
					"this holds the only copy of the key until an apply has stored it.",
			},
		}),
	}
})

type privateKeyModel struct {
	generatedModel
	publicKey
	MovedPrivateKey types.String `tfsdk:"moved_private_key"`
}

func decodePrivateKey(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) privateKeyModel {
	return block.Decode[privateKeyModel](ctx, privateKeyDefinition, raw, diags)
}

// encode leaves the moved key out, since only a move may put one in state.
func (m privateKeyModel) encode(ctx context.Context, diags *diag.Diagnostics) tftypes.Value {
	m.MovedPrivateKey = types.StringNull()
	return block.Encode(ctx, privateKeyDefinition, m, diags)
}

const keyRefusalAdvice = "If you are adopting, importing, copying or moving the key, make algorithm, rsa_bits and ecdsa_curve match " +
	"it, or use another key. If someone replaced the key in the store, put a matching key there, or change keepers to generate a new one."

type privateKeyResource struct {
	block.Managed
	block.Definition
}

func newPrivateKeyResource() block.Resource {
	return &privateKeyResource{Definition: privateKeyDefinition}
}

func (r *privateKeyResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	diags := &resp.Diagnostics
	config := decodePrivateKey(ctx, req.Config.Raw, diags)
	privateKeyKind.validate(config.generatedModel, block.WriteOnly{}, diags)
	if config.recipeKnown() {
		block.Report(diags, path.Empty(), "accept the key's arguments", config.recipe().Check())
	}
}

// change is what the configuration asks of the store.
func (r *privateKeyResource) change(
	ctx context.Context, config privateKeyModel, plan *privateKeyModel, prior privateKeyModel, s State, diags *diag.Diagnostics,
) *Change {
	moved := func() (secret.Value, error) { return secret.NewValue(prior.MovedPrivateKey.ValueString()), nil }
	c := privateKeyKind.newChange(ctx, r.Run, &plan.generatedModel, prior.generatedModel, s, moved, diags)
	recipeChanged := config.recipeChangedFrom(prior.publicKey)
	c.wantRecipe(recipeChanged, config.Keepers, prior.Keepers)
	// The apply reads a key that the refresh could not, or that an import may not match, to get the public attributes.
	if s.Private.Uninspected {
		c.Wanted.Rewrite = ownership.Yes
	} else if s.Origin == ownership.Imported && recipeChanged != ownership.No {
		c.Wanted.Rewrite = max(c.Wanted.Rewrite, ownership.Maybe)
	}
	c.Values.Renew = func(old secret.Value) (secret.Value, error) {
		recipe := config.recipe()
		if recipeChanged == ownership.No {
			recipe = prior.recipe() // a size that is left out stays, so that a rotation never makes an adopted key weaker
		}
		// An application may read only one form of a key, so a rotation keeps that too.
		generated, err := recipe.InFormOf(old).Generate(ctx)
		return atKey(c.Wanted.Ref.Key, generated), err
	}
	return c
}

func (r *privateKeyResource) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, note *ledger.Note,
) {
	diags := &resp.Diagnostics
	prior := decodePrivateKey(ctx, req.State.Raw, diags)
	s := prior.load(ctx, prior.MovedPrivateKey, req.Private, diags)
	if req.Plan.Raw.IsNull() {
		PlanDestroy(ctx, r.Run, privateKeyKind.resourceType, s, diags)
		return
	}
	config, plan := decodePrivateKey(ctx, req.Config.Raw, diags), decodePrivateKey(ctx, req.Plan.Raw, diags)
	plan.Key = privateKeyKind.keyOrDefault(config.generatedModel)
	privateKeyKind.setPlanTime(ctx, &s, plan.generatedModel, req, resp)
	c := r.change(ctx, config, &plan, prior, s, diags)
	planned, copied := privateKeyKind.plan(ctx, c, &plan.generatedModel, note, resp)

	// The public attributes stay known if the key stays the same, since a consumer may be replaced when they are unknown.
	inDoubt := s.Private.Uninspected || s.Origin == ownership.Imported && config.recipeChangedFrom(prior.publicKey) != ownership.No
	plan.publicKey = config.orElse(unknownPublicKey())
	if c.NewValue == ownership.No && !inDoubt {
		plan.publicKey = config.orElse(prior.publicKey)
	}

	// The plan warns of an existing key that the apply would refuse.
	check := func(key secret.Value, what string) {
		_, err := config.inspect(key)
		privateKeyKind.warnIfRefused(err, what, keyRefusalAdvice, diags)
	}
	adopts := c.Kind == ownership.Create && c.Wanted.IfExists == secret.Adopt && planned.Looked && !planned.Empty
	switch ref := c.Wanted.Ref; {
	case !config.recipeKnown():
	case c.Source == ownership.FromState:
		check(secret.NewValue(prior.MovedPrivateKey.ValueString()), "The moved value")
	case !copied.IsNull():
		check(copied, "The value that initial_value_from names")
	case adopts, c.Kind == ownership.Stay && c.NewValue == ownership.No && inDoubt:
		if key, err := r.readKey(ctx, ref); err == nil {
			check(key, "The value at "+ref.String())
		} else if !adopts && !secret.IsMetadataOnly(err) {
			block.Warn(diags, secret.Warningf("path", "The private key may have changed",
				"%s has a new version, which the plan could not read. The apply reads that version to update the public attributes, "+
					"and rotates nothing. %s", ref.Whole(), err))
		}
	}
	resp.Plan.Raw = plan.encode(ctx, diags)
}

func (r *privateKeyResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *privateKeyResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.apply(ctx, req.Config, req.Plan, &resp.State, resp.Private, &resp.Diagnostics)
}

// apply finds the prior state in state, and leaves it there if the write fails.
func (r *privateKeyResource) apply(
	ctx context.Context, configured tfsdk.Config, planned tfsdk.Plan, state *tfsdk.State, private block.PrivateState, diags *diag.Diagnostics,
) {
	config, plan := decodePrivateKey(ctx, configured.Raw, diags), decodePrivateKey(ctx, planned.Raw, diags)
	prior := decodePrivateKey(ctx, state.Raw, diags)
	c := r.change(ctx, config, &plan, prior, prior.load(ctx, prior.MovedPrivateKey, private, diags), diags)
	promised := plan.publicKey
	c.Values.Accept = func(key secret.Value) (err error) {
		plan.publicKey, err = config.inspect(key)
		switch {
		case err != nil:
			return secret.Errorf(secret.Invalid, "The value for %s is refused, and nothing was changed. %s\n\n%s",
				c.Wanted.Ref, err, keyRefusalAdvice)
		case !promised.PublicKeyPEM.IsUnknown() && !promised.PublicKeyPEM.Equal(plan.PublicKeyPEM):
			return secret.Errorf(secret.Conflict,
				"The private key has changed in the store since the plan was made. Nothing was written. Plan and apply again.")
		}
		plan.publicKey = config.orElse(plan.publicKey)
		return nil
	}
	if c.Apply(ctx, state, private) {
		plan.setResults(c.Result.ManagedKeys)
		state.Raw = plan.encode(ctx, diags)
	}
}

func (r *privateKeyResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := decodePrivateKey(ctx, req.State.Raw, diags)
	s := state.load(ctx, state.MovedPrivateKey, req.Private, diags)
	fields := privateKeyKind.fields(ctx, state.generatedModel, s.Ref.Key)
	if diags.HasError() || !s.HasPlace() || !state.Refresh(ctx, r.Run, &s, block.WriteOnly{}, fields, diags) {
		return
	}
	s.warnIfRestored("change keepers", diags)
	r.refreshPublicKey(ctx, &state, &s)
	s.Save(ctx, resp.Private, diags)
	state.setResults(s.ManagedKeys)
	resp.State.Raw = state.encode(ctx, diags)
}

// refreshPublicKey never fails, since that would block destroy. A value that cannot be read,
// or is of another sort, is left to the plan and the apply.
func (r *privateKeyResource) refreshPublicKey(ctx context.Context, state *privateKeyModel, s *State) {
	changed, unversioned := s.WOVersion != state.WOVersion.ValueInt64(), s.Seen.Version == ""
	if s.Incomplete() || !changed && !unversioned && !s.Private.Uninspected {
		return
	}
	found, err := r.inspectStored(ctx, state.publicKey, s.Ref)
	replaced := err == nil && !found.PublicKeyPEM.Equal(state.PublicKeyPEM) || secret.Is(err, secret.Invalid) && !s.Private.Uninspected
	if unversioned && !changed && replaced {
		s.NoteEdited(s.Ref.Key)
		changed = true
	}
	s.Private.Uninspected = err != nil && (changed || s.Private.Uninspected)
	if err == nil {
		state.publicKey = found.orElse(state.publicKey)
	}
}

func (r *privateKeyResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, note ledger.Note) {
	diags := &resp.Diagnostics
	state := decodePrivateKey(ctx, req.State.Raw, diags)
	Destroy(ctx, r.Run, state.load(ctx, state.MovedPrivateKey, req.Private, diags), note, diags)
}

func (r *privateKeyResource) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags := &resp.Diagnostics
	imported, ref := privateKeyKind.importState(ctx, r.Run, req.ID, resp)
	if diags.HasError() {
		return
	}
	found, err := r.inspectStored(ctx, publicKey{}, ref)
	if !block.ReportAt(diags, path.Empty(), "import the private key", err) {
		resp.State.Raw = privateKeyModel{generatedModel: imported, publicKey: found}.encode(ctx, diags)
	}
}

// Move takes over a tls_private_key. It gives the public attributes at once, so that the plan shows their consumers no change.
func (r *privateKeyResource) Move(ctx context.Context, req resource.MoveStateRequest, resp *resource.MoveStateResponse) {
	diags := &resp.Diagnostics
	key, _ := privateKeyKind.movedValue(req, resp, []block.MovedSource{
		{Provider: "tls", ResourceType: "tls_private_key", Attribute: "private_key_pem"},
	})
	if diags.HasError() {
		return
	}
	found, err := publicKey{}.inspect(secret.NewValue(key))
	if err != nil {
		diags.AddError("Cannot move this private key", err.Error()+" Remove the moved block, and secrets_private_key generates a new key.")
	}
	state := privateKeyModel{publicKey: found, MovedPrivateKey: types.StringValue(key)}
	resp.TargetState.Raw = block.Encode(ctx, privateKeyDefinition, state, diags)
}

func (r *privateKeyResource) readKey(ctx context.Context, ref secret.Ref) (secret.Value, error) {
	reader, err := r.Run.Stores().Reader(ctx, ref.Store)
	if err != nil {
		return secret.Value{}, err
	}
	stored, err := reader.Read(ctx, ref.Whole())
	if err != nil {
		return secret.Value{}, err
	}
	return stored.Select(ref)
}

func (r *privateKeyResource) inspectStored(ctx context.Context, wanted publicKey, ref secret.Ref) (publicKey, error) {
	key, err := r.readKey(ctx, ref)
	if err != nil {
		return publicKey{}, err
	}
	return wanted.inspect(key)
}
