package credential

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

func (r *credentialResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	plan := r.locate(ctx, req.Plan.Raw, &resp.Diagnostics)
	r.apply(ctx, plan, takePredecessor(r.Run, plan, replaced), resp.Private, &resp.State, &resp.Diagnostics)
}

func (r *credentialResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags := &resp.Diagnostics
	r.apply(ctx, r.locate(ctx, req.Plan.Raw, diags), r.load(ctx, req.State.Raw, req.Private, diags), resp.Private, &resp.State, diags)
}

// apply leaves state as it was if a step fails. The next apply then finds what was done,
// and a change to keepers or revoke_trigger is planned again.
func (r *credentialResource) apply(
	ctx context.Context, plan credentialBlock, prior credentialState, private block.PrivateState, state *tfsdk.State, diags *diag.Diagnostics,
) {
	if diags.HasError() {
		return
	}
	c := r.change(ctx, &plan, prior, diags)
	applied, err := r.rotation(ctx, c, plan, prior, diags).
		Update(ctx, &r.Run.Ledger, plan.request(prior), plan.record(prior), prior.Findings, plan.Ref.IsUnknown())
	if rotation.IsMissingAccount(err) {
		diags.AddAttributeError(path.Root("account"), "Account not found", err.Error())
		return
	}
	action := "update the credential"
	if prior.kind == nil {
		action = "set up the credential"
	}
	if block.Report(diags, path.Empty(), action, err) {
		return
	}
	tflog.Debug(ctx, "Credential is up to date", map[string]any{"account": plan.name(), "steps": fmt.Sprintf("%+v", applied.Steps)})
	plan.explainer(prior, diags).Applied(applied)

	record, results := applied.Record, plan.credentialModel
	results.setTimes(record)
	// What the plan has promised stays. If that is out of date, the next refresh corrects it.
	plan.RotateAt = block.OrElse(attr.Value.IsUnknown, plan.RotateAt, results.RotateAt)
	plan.RetireAt = block.OrElse(attr.Value.IsUnknown, plan.RetireAt, results.RetireAt)
	plan.Username = block.OrElse(attr.Value.IsUnknown, plan.Username, plan.kind.username(record.Current))
	plan.HolderID = block.OrElse(attr.Value.IsUnknown, plan.HolderID, block.OptionalString(record.Holder))
	plan.MovedSecret = types.StringNull()
	c.Finish(ctx, state, private)
	block.SavePrivate(ctx, private, block.RotationKey, credentialPrivate{Record: record, Findings: record.Assumed()}, diags)
	state.Raw = block.Encode(ctx, r, plan, diags)
}

func (r *credentialResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags := &resp.Diagnostics
	state := r.load(ctx, req.State.Raw, req.Private, diags)
	if diags.HasError() || state.takingOver {
		return // only the configuration names the account
	}
	if !state.Refresh(ctx, r.Run, &state.stored, block.WriteOnly{}, state.fields(ctx), diags) {
		return
	}
	state.stored.Save(ctx, resp.Private, diags)

	var err error
	state.Record, state.Findings, err = r.rotationOf(ctx, state, diags).Refresh(ctx, state.request(state), state.Record)
	// An error would block the apply that corrects the settings, and destroy.
	if err != nil {
		state.Findings = state.Record.Assumed()
	}
	if err != nil && !secret.IsMetadataOnly(err) {
		diags.AddWarning("Credential not checked", fmt.Sprintf(
			"The refresh could not check the credentials of %s, so the plan assumes that nothing has changed since the last apply. %s",
			state.name(), err))
	}
	block.SavePrivate(ctx, resp.Private, block.RotationKey, state.credentialPrivate, diags)
	state.SetExports(state.stored.ManagedKeys)
	state.setTimes(state.Record)
	resp.State.Raw = block.Encode(ctx, r, state.credentialBlock, diags)
	r.Run.Ledger.HandOver(predecessor{state, refreshed})
}

func (r *credentialResource) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, note ledger.Note) {
	diags := &resp.Diagnostics
	state := r.load(ctx, req.State.Raw, req.Private, diags)
	switch {
	case diags.HasError(), !state.hasPlace():
	case note.Cause == ledger.Replaced, note.Cause == ledger.Tainted:
		r.Run.Ledger.HandOver(predecessor{state, replaced})
	case note.Cause == ledger.Deposed:
		// create_before_destroy has replaced it, and its successor has the account.
	case state.takingOver:
		state.stored.Owned = nil
		stored.Destroy(ctx, r.Run, state.stored, note, diags)
	case state.DestroyPolicy() != secret.Keep:
		r.destroy(ctx, state, diags)
	}
}

func (r *credentialResource) destroy(ctx context.Context, state credentialState, diags *diag.Diagnostics) {
	errKeysStay := secret.Errorf(secret.Failed, "No credential was ended, because the current one could not be removed from the "+
		"secret. Fix the other error, and destroy again.")
	unpublish := func(fate rotation.Fate) error {
		s := state.stored
		if s.Owned = nil; fate != rotation.Stays {
			s.Owned = s.Keys
		}
		// A store with no versions cannot show who wrote the keys, but the server has.
		if fate == rotation.Ends && s.OnDestroy == secret.RemoveOwn {
			s.OnDestroy = secret.Remove
		}
		if stored.Destroy(ctx, r.Run, s, ledger.Note{Cause: ledger.Destroyed}, diags); diags.HasError() {
			return errKeysStay
		}
		return nil
	}
	left, err := r.rotationOf(ctx, state, diags).
		Destroy(ctx, state.request(state), state.Record, state.DestroyPolicy() != secret.RemoveOwn, unpublish)
	if secret.Is(err, secret.Unreachable) {
		err = secret.Errorf(secret.Unreachable, `%s If the server is gone for good, apply on_destroy = "keep" first.`, err)
	}
	if !block.Report(diags, path.Empty(), "end the credentials", err) {
		block.Warn(diags, left...)
	}
}

// predecessor is a state that a creation may be the replacement of. The CLI tells the creation nothing of it.
type predecessor struct {
	credentialState
	stage stage
}

type stage int

const (
	// refreshed is for a plan, since the CLI plans a tainted resource as a creation.
	refreshed stage = iota
	// replaced is for the apply. The creation goes on from the same state, so a replacement does only what an update would.
	replaced
)

// takePredecessor returns the state of the resource that has the plan's account, or else its place. It is zero if there is none.
func takePredecessor(r *block.Run, plan credentialBlock, at stage) credentialState {
	found, ok := ledger.TakeOver(&r.Ledger, func(p predecessor) bool { return p.stage == at && p.name() == plan.name() })
	if to, err := plan.TidyRef(""); !ok && err == nil {
		found, _ = ledger.TakeOver(&r.Ledger, func(p predecessor) bool { return p.stage == at && p.stored.Ref == to })
	}
	return found.credentialState
}
