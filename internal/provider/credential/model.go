package credential

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// credentialModel is the attributes of secrets_credential.
type credentialModel struct {
	stored.Model
	block.PasswordRecipe
	Account          types.String `tfsdk:"account"`
	Fields           types.Map    `tfsdk:"fields"`
	Keepers          types.Map    `tfsdk:"keepers"`
	RotateAfter      types.String `tfsdk:"rotate_after"`
	Overlap          types.String `tfsdk:"overlap"`
	RevokeTrigger    types.String `tfsdk:"revoke_trigger"`
	Verify           types.Bool   `tfsdk:"verify"`
	InitialValueFrom types.String `tfsdk:"initial_value_from"`
	Username         types.String `tfsdk:"username"`
	HolderID         types.String `tfsdk:"holder_id"`
	RotateAt         types.String `tfsdk:"rotate_at"`
	RetireAt         types.String `tfsdk:"retire_at"`
	MovedSecret      types.String `tfsdk:"moved_secret"`
}

// credentialBlock is the configuration, plan or state of one secrets_credential.
type credentialBlock struct {
	credentialModel
	kindBlocks
	// kind is nil if no block is given, as in the state that an import or a move leaves.
	kind  *credentialKind
	block types.Object
	// server is what kind.locate gives as the place, once locate has been called.
	server string
}

func (r *credentialResource) decode(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) credentialBlock {
	b := block.Decode[credentialBlock](ctx, r, raw, diags)
	for _, kind := range credentialKinds {
		// A dynamic block that is unknown may yet be absent.
		if given := *kind.in(&b.kindBlocks); block.IsSet(given) || given.IsUnknown() && b.kind == nil {
			b.kind, b.block = kind, given
		}
	}
	return b
}

// locate is decode, with the kind's block filled in.
func (r *credentialResource) locate(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) credentialBlock {
	b := r.decode(ctx, raw, diags)
	if block.IsSet(b.block) {
		b.block, b.server = b.kind.locate(ctx, b.block, diags)
		*b.kind.in(&b.kindBlocks) = b.block
	}
	return b
}

// name is the account in messages and in locks. It is empty while unknown.
func (b credentialBlock) name() string {
	if b.server == "" || !block.IsSet(b.Account) {
		return ""
	}
	return fmt.Sprintf("the account %q %s", b.Account.ValueString(), b.server)
}

func (m credentialModel) verifies() bool { return !m.Verify.Equal(types.BoolValue(false)) }

func (m credentialModel) timing() rotation.Timing {
	return rotation.Timing{RotateAfter: block.DurationOf(m.RotateAfter), Overlap: block.DurationOf(m.Overlap)}
}

func (m *credentialModel) setTimes(record rotation.Record) {
	m.RotateAt = block.OptionalString(rotation.Shown(m.timing().RotateAt(record)))
	m.RetireAt = block.OptionalString(rotation.Shown(m.timing().RetireAt(record)))
}

// loginFormat is that of the kinds whose credential is a user name and a password.
var loginFormat = rotation.Format{IDKey: "username", SecretKey: "password"}

func (k credentialKind) username(id string) types.String {
	if k.Format != loginFormat {
		return types.StringNull()
	}
	return block.OptionalString(id)
}

// fields renders b's fields from the credential in the secret.
func (b credentialBlock) fields(ctx context.Context) ownership.Derivation {
	return stored.DeriveFields(ctx, b.Fields, vocabularyOf(b.kind), func(whole secret.Value) (map[string]secret.Value, error) {
		values := map[string]secret.Value{}
		for _, key := range b.kind.Keys() {
			values[key], _ = whole.Field(key)
		}
		return values, nil
	})
}

// credentialPrivate is what private state holds beside a storedPrivate. Its JSON names are a released format.
type credentialPrivate struct {
	Record   rotation.Record   `json:"record"`
	Findings rotation.Findings `json:"findings,omitzero"`
}

// credentialState is all that state and private state hold. It is zero before a creation.
type credentialState struct {
	credentialBlock
	credentialPrivate
	// stored has no Ref before a creation, and after a move from another provider.
	stored stored.State
	// takingOver is true from an import or a move until the first apply.
	takingOver bool
	// sourceKey is the key that the import ID, or the resource that was moved, named.
	sourceKey string
}

func (r *credentialResource) load(
	ctx context.Context, raw tftypes.Value, private block.PrivateState, diags *diag.Diagnostics,
) credentialState {
	state := credentialState{credentialBlock: r.locate(ctx, raw, diags)}
	state.takingOver = !raw.IsNull() && state.kind == nil
	if state.Ref.IsNull() {
		return state
	}
	// Damaged private state counts as lost state, which ends nothing.
	state.credentialPrivate = block.LoadPrivate[credentialPrivate](ctx, private, block.RotationKey)
	state.Record.Holder = state.HolderID.ValueString()
	s := state.Model.Load(ctx, private, diags)
	state.sourceKey, s.Ref.Key = s.Ref.Key, ""
	if state.takingOver {
		s.Origin = ownership.Imported
	} else {
		s.Keys = ownership.Union(state.kind.Keys(), nil)
		if state.Record.MadeCurrent() {
			s.Owned = s.Keys
		}
	}
	s.LoadFields(state.Fields)
	state.stored = s
	return state
}

func (state credentialState) hasPlace() bool { return !state.Ref.IsNull() }

func (state credentialState) arrival() rotation.Arrival {
	switch {
	case state.takingOver:
		return rotation.Imported
	case state.kind == nil:
		return rotation.Created
	}
	return rotation.InState
}

// request is what the configuration b asks, given the state. Anything unknown counts as a change.
func (b credentialBlock) request(state credentialState) rotation.Request {
	to, _ := b.TidyRef("")
	req := rotation.Request{
		Timing: b.timing(), Now: state.stored.Private.AsOf, IfExists: b.IfExistsPolicy(),
		Place: rotation.PlaceName(to.String()), PriorPlace: rotation.PlaceName(state.stored.Ref.String()),
	}
	if !b.RevokeTrigger.IsNull() {
		req.Trigger, req.Revoke = rotation.TriggerID(b.RevokeTrigger.ValueString()), !b.RevokeTrigger.Equal(state.RevokeTrigger)
	}
	// Before the first apply, state has no arguments, so all of them would seem to have changed.
	if req.Arrival = state.arrival(); req.Arrival == rotation.InState {
		req.Rotate = max(b.ChangedFrom(state.PasswordRecipe), block.MapChanged(b.Keepers, state.Keepers)) != ownership.No
	}
	return req
}

// sameServer reports whether the configuration b surely names the server in state.
func (b credentialBlock) sameServer(state credentialState) bool {
	if b.kind != state.kind || b.server == "" {
		return false
	}
	differs := func(name string) bool { return !b.block.Attributes()[name].Equal(state.block.Attributes()[name]) }
	return b.server == state.server || b.kind.serverArguments != nil && !slices.ContainsFunc(b.kind.serverArguments, differs)
}

// record returns the record in state, as it applies to the server that b names.
func (b credentialBlock) record(state credentialState) rotation.Record {
	if state.Record.Known() && !b.sameServer(state) {
		return state.Record.ForAnotherServer()
	}
	return state.Record
}

// rotation is for a block whose account, server and place are known. c is its change from prior.
func (r *credentialResource) rotation(
	ctx context.Context, c *stored.Change, b credentialBlock, prior credentialState, diags *diag.Diagnostics,
) rotation.Rotation {
	return rotation.Rotation{
		Name: b.name(), Verify: b.verifies(), Clock: time.Now,
		Rotator: b.kind.rotator(ctx, r.Run, b, b.record(prior).Account, diags), Publisher: r.publisher(ctx, c, b, prior),
		Generate: func(ctx context.Context) (secret.Value, error) {
			if b.kind.serverMakesSecret {
				return secret.Value{}, nil
			}
			place, _ := b.TidyRef("")
			password, _, err := b.Generate(ctx, r.Run, place.Namespace)
			return password, err
		},
	}
}

func (b credentialBlock) explainer(prior credentialState, diags *diag.Diagnostics) rotation.Explainer {
	return rotation.Explainer{
		Name: b.name(), PriorName: prior.name(), Account: b.Account.ValueString(), Place: prior.stored.Ref, Advice: b.kind.Advice,
		Timing: b.timing(), RotateAfterText: b.RotateAfter.ValueString(), OverlapText: b.Overlap.ValueString(),
		Warn: func(warning secret.Warning) { block.Warn(diags, warning) },
	}
}

// change is what the block b asks of the store. prior is the state before. The change fills in b's results.
func (r *credentialResource) change(
	ctx context.Context, b *credentialBlock, prior credentialState, diags *diag.Diagnostics,
) *stored.Change {
	c := stored.NewChange(ctx, r.Run, credentialType, prior.stored, &b.Model, types.StringNull(), diags)
	c.Wanted.Keys, c.Wanted.Source = b.kind.Keys(), ownership.Published
	c.WantFields(b.Fields, prior.Fields, b.fields(ctx))
	return c
}

// publisher is the configured place, for a change whose place is known.
func (r *credentialResource) publisher(
	ctx context.Context, c *stored.Change, b credentialBlock, prior credentialState,
) rotation.Publisher {
	_ = c.Begin(ctx) // it fails only in looking for a predecessor, which a credential finds by itself
	source := r.source(b, prior)
	source.Stays = c.Wanted.SamePlace
	format := b.kind.Format
	if format == loginFormat {
		format.OwnID = b.Account.ValueString()
	}
	return &rotation.StorePublisher{
		Format: format, Place: c.From, Fields: c.Values.Derived, IfExists: c.Wanted.IfExists, Source: source, Put: c.Publish,
		Manager: func(ctx context.Context, ref secret.Ref) (ownership.Manager, error) {
			return stored.KeyManager(ctx, r.Run, ref)
		},
	}
}

// rotationOf is that of the account and the place in state.
func (r *credentialResource) rotationOf(ctx context.Context, state credentialState, diags *diag.Diagnostics) rotation.Rotation {
	return r.rotation(ctx, r.change(ctx, &state.credentialBlock, state, diags), state.credentialBlock, state, diags)
}

func (r *credentialResource) source(b credentialBlock, prior credentialState) rotation.Source {
	source := rotation.Source{Keys: prior.stored.ManagedKeys, Imported: prior.takingOver, SecretKey: prior.sourceKey}
	if !prior.MovedSecret.IsNull() {
		source.Moved = rotation.Credential{ID: prior.Username.ValueString(), Secret: secret.NewValue(prior.MovedSecret.ValueString())}
		source.MovedMadeAt, _ = time.Parse(time.RFC3339, prior.ChangedAt.ValueString())
	}
	if block.IsSet(b.InitialValueFrom) {
		source.Initial = func(ctx context.Context) (secret.Secret, secret.Ref, error) {
			ref, err := store.ParseRef(b.InitialValueFrom.ValueString())
			if err != nil {
				return secret.Secret{}, ref, err
			}
			initial, err := r.Run.ReadStatic(ctx, "initial_value_from", ref)
			return initial, ref, err
		}
	}
	return source
}
