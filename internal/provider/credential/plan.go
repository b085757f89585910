package credential

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/stored"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/rotation"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

const (
	movesWarning = "The apply publishes the current credential at the new path. It then treats the keys at %s as on_destroy says, " +
		"which by default removes them. The move does not rotate or end a credential. Point every application at the new path."
	copiesWarning = "The apply copies the credential from %[1]s to path, and leaves %[1]s as it is. " +
		"Rotations do not update %[1]s, so have every application read the new secret before the first one."
	bothManageWarning = "Another resource in this configuration also manages %s. An account has room for only two credentials, so " +
		"each resource would end the other's. Keep one resource, and have every application read its secret."
	oldKeyWarning = "This resource publishes the password in the key %q. The key %q keeps today's password, which stops working " +
		`after the first rotation. If applications read that key, add it to fields as "{{%[1]s}}", and set if_exists = "overwrite".`
)

var replacementWarning = secret.Warning{
	Summary: "A replacement rotates nothing",
	Detail: "Replacing a secrets_credential does not rotate it: the new resource keeps the published credential. To rotate, change " +
		"keepers. To end every credential at once, change revoke_trigger.",
}

// credentialPlan is the plan of one secrets_credential.
type credentialPlan struct {
	run     *block.Run
	diags   *diag.Diagnostics
	planned credentialBlock
	prior   credentialState
}

func (p credentialPlan) warnf(argument, summary, format string, args ...any) {
	p.diags.AddAttributeWarning(path.Root(argument), summary, fmt.Sprintf(format, args...))
}

// ModifyPlan goes by the configuration and private state alone, except for its warnings,
// because the CLI repeats it at apply and refuses an answer that has changed.
func (r *credentialResource) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, note *ledger.Note,
) {
	diags := &resp.Diagnostics
	p := credentialPlan{run: r.Run, diags: diags, prior: r.load(ctx, req.State.Raw, req.Private, diags)}
	if req.Plan.Raw.IsNull() {
		if p.prior.DestroyPolicy() != secret.Keep {
			p.useAccount(p.prior.credentialBlock, ledger.Removes)
		}
		stored.PlanDestroy(ctx, r.Run, credentialType, p.prior.stored, diags)
		return
	}
	// The plan has the defaults, and the configuration has the blocks without what the last apply filled in.
	p.planned = r.locate(ctx, req.Config.Raw, diags)
	p.planned.credentialModel = block.Decode[credentialModel](ctx, r, req.Plan.Raw, diags)
	if diags.HasError() || p.planned.kind == nil {
		return
	}
	var steps rotation.Steps
	// foreseen is true if the refresh was about this account, and all that decides the steps is known.
	foreseen := p.prior.kind != nil && p.planned.name() == p.prior.name() && p.planned.kind == p.prior.kind && p.planned.decided()
	settled := false
	if foreseen {
		steps, settled = p.planSteps(ctx, resp.Private)
	} else {
		p.prior.stored.SetPlanTime(ctx, ledger.PlanTime, true, resp.Private, diags)
	}
	c := r.change(ctx, &p.planned, p.prior, diags)
	c.Wanted.Rewrite = max(c.Wanted.Rewrite, steps.Rewrites(p.prior.Record, p.prior.Findings, settled))
	found := c.Plan(ctx, note, resp)
	if !note.SecondHalf {
		p.planPlace(ctx, c, note)
	}
	if foreseen {
		p.planned.explainer(p.prior, diags).Plan(steps, p.prior.Record, p.prior.Findings, found.WriteFails)
	} else if !note.SecondHalf && !r.Run.Ledger.Applying() {
		r.preview(ctx, p)
	}
	p.planResults(steps, settled, c.Writes != ownership.No)
	if found.MustUpdate {
		p.planned.RetireAt = types.StringUnknown()
	}
	// A state that has no holder_id gets one with its next change.
	p.planned.HolderID = p.prior.HolderID
	if resp.Plan.Raw = block.Encode(ctx, r, p.planned, diags); p.prior.HolderID.IsNull() && !resp.Plan.Raw.Equal(req.State.Raw) {
		p.planned.HolderID = types.StringUnknown()
		resp.Plan.Raw = block.Encode(ctx, r, p.planned, diags)
	}
}

// planSteps returns the steps that are due, and whether the apply will surely find the same ones due.
func (p *credentialPlan) planSteps(ctx context.Context, private block.PrivateState) (steps rotation.Steps, settled bool) {
	s := &p.prior.stored
	stepsAt := func(t time.Time) rotation.Steps {
		req := p.planned.request(p.prior)
		req.Now = t
		return rotation.PlanSteps(req, p.prior.Record, p.prior.Findings)
	}
	changes := p.planned.Edited() || !p.prior.Record.Known() || stepsAt(s.Private.AsOf).Any()
	if !changes && stepsAt(time.Now()).Any() {
		// Only the clock makes this a change, so its repeat asks the clock again, and may find a second step due.
		changes, s.Private.AsOf = true, time.Time{}
	}
	s.SetPlanTime(ctx, ledger.PlanTime, changes, private, p.diags)
	steps = stepsAt(s.Private.AsOf)
	return steps, steps == stepsAt(s.Latest)
}

// decided reports whether every argument that bears on the steps is known.
func (m credentialModel) decided() bool {
	deciding := slices.AppendSeq([]attr.Value{m.Overlap, m.RotateAfter, m.RevokeTrigger, m.Keepers}, maps.Values(m.Keepers.Elements()))
	return m.PasswordRecipe.Known() && !slices.ContainsFunc(deciding, attr.Value.IsUnknown)
}

// planPlace tells the run's other resources of the account and of a source to copy from, and the user of a new place.
func (p *credentialPlan) planPlace(ctx context.Context, c *stored.Change, note *ledger.Note) {
	if p.planned.name() == p.prior.name() {
		p.useAccount(p.planned, ledger.Keeps)
	} else {
		p.useAccount(p.planned, ledger.Takes)
	}
	if p.prior.hasPlace() {
		note.Successor = ledger.Successor{Warning: replacementWarning}
	}
	if source, copies := p.takeoverSource(ctx, c); copies {
		c.Use(ctx, source.Whole(), ledger.Copies, []string{cmp.Or(source.Key, p.planned.kind.SecretKey)})
	}
	switch {
	case c.Kind != ownership.Move:
	case p.prior.takingOver:
		p.warnf("path", "The credential is copied to a new location", copiesWarning, p.prior.stored.Ref)
	default:
		p.warnf("path", "The credential moves to a new location", movesWarning, p.prior.stored.Ref)
	}
}

// takeoverSource returns the secret that the apply reads a live credential from, after an
// import or a move, or because of initial_value_from. No other resource may remove it first.
func (p *credentialPlan) takeoverSource(ctx context.Context, c *stored.Change) (source secret.Ref, copies bool) {
	if p.prior.hasPlace() {
		source = p.prior.stored.Ref
		source.Key = p.prior.sourceKey
		return source, p.prior.takingOver
	}
	source, err := store.ParseRef(p.planned.InitialValueFrom.ValueString())
	if err != nil || !c.PlaceKnown() || p.prior.takingOver {
		return source, false
	}
	return source, p.isEmpty(ctx, c.Wanted.Ref, []string{p.planned.kind.SecretKey})
}

// isEmpty reports whether the keys are known to have no value.
func (p *credentialPlan) isEmpty(ctx context.Context, ref secret.Ref, keys []string) bool {
	manager, err := stored.KeyManager(ctx, p.run, ref)
	if err != nil {
		return false
	}
	found, err := manager.Occupancy(ctx, ref, keys)
	return err == nil && len(found.Taken) == 0
}

// useAccount records what the plan does with an account's credentials, and reports a clash with another resource's plan.
func (p credentialPlan) useAccount(b credentialBlock, use ledger.Use) {
	if b.name() == "" {
		return
	}
	switch clash, _ := p.run.Ledger.NotePlanned(rotation.LedgerName(b.name()), use); clash {
	case ledger.Race:
		block.ReportAt(p.diags, path.Empty(), "plan the change", ledger.RaceError(rotation.LedgerName(b.name()), credentialType))
	case ledger.BothManage:
		p.warnf("account", "Two resources manage the same account", bothManageWarning, rotation.LedgerName(b.name()))
	}
}

// planResults fills in the computed attributes.
func (p *credentialPlan) planResults(steps rotation.Steps, settled, writes bool) {
	planned, record := &p.planned, p.prior.Record
	retires := steps.EndSecond && p.prior.Findings.Second == rotation.Previous
	if record.PutOff = steps.Owes(); retires {
		record.ReplacedAt = time.Time{}
	}
	planned.setTimes(record)
	planned.Username, planned.MovedSecret = p.prior.Username, types.StringNull()
	if writes {
		planned.Username = planned.nextUsername()
	}
	// A repair changes no attribute, and an unknown one is how a provider asks for an update.
	if writes || steps.Any() && !retires {
		planned.RetireAt = types.StringUnknown()
	}
	if writes || steps.StartOverlap {
		planned.RotateAt = types.StringUnknown()
		if planned.RotateAfter.IsNull() && (settled && steps.PutOff == rotation.NoReason || p.prior.kind == nil) {
			planned.RotateAt = types.StringNull()
		}
	}
}

// nextUsername is username after an apply that may publish a credential.
func (b credentialBlock) nextUsername() types.String {
	switch {
	case b.block.IsUnknown():
	case b.kind.Format != loginFormat:
		return types.StringNull()
	case b.kind.idIsAccount:
		return b.Account
	}
	return types.StringUnknown()
}

// preview warns of what the apply will do to an account that no refresh has looked at.
func (r *credentialResource) preview(ctx context.Context, p credentialPlan) {
	planned, prior, explain := p.planned, p.prior, p.planned.explainer(p.prior, p.diags)
	switch {
	case prior.kind != nil && planned.name() != "" && planned.name() != prior.name():
		explain.NewAccount()
	case prior.kind != nil:
		return // an argument is unknown
	case prior.takingOver:
		explain.AdviseOnTakeover()
		if key := prior.sourceKey; key != "" && key != planned.kind.SecretKey && planned.Fields.Elements()[key] == nil {
			p.warnf("fields", "The old key will not be updated", oldKeyWarning, planned.kind.SecretKey, key)
		}
	}
	server, _ := planned.block.ToTerraformValue(ctx)
	if !planned.Location.Known() || planned.name() == "" ||
		!server.IsFullyKnown() || planned.InitialValueFrom.IsUnknown() || planned.Verify.IsUnknown() {
		return
	}
	from := prior
	if prior.arrival() == rotation.Created {
		from = takePredecessor(r.Run, planned, refreshed)
		from.Record = rotation.Record{Holder: from.Record.Holder} // which is all that the apply gets of a tainted resource's
	}
	change := r.change(ctx, &planned, from, p.diags)
	explain.Preview(ctx, r.rotation(ctx, change, planned, from, p.diags), planned.request(from), planned.record(from),
		prior.arrival(), block.IsSet(planned.InitialValueFrom))
}
