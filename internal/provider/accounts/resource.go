package accounts

import (
	"context"
	"errors"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const accountExistsAdvice = "An interrupted apply may have created the account without recording it in state. " +
	`To manage the account as it is, set if_exists = "adopt". To also set its password and remove it on destroy, ` +
	`set if_exists = "overwrite". Or import it with this block, where NAME is the resource's name:`

// accountResource is the resource for every kind of account. M is the kind's model, and P is *M.
type accountResource[M any, P accountHooks[M]] struct {
	block.Managed
	accountKind
}

func (r *accountResource[M, P]) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	diags := &resp.Diagnostics
	config := r.decode(ctx, req.Config.Raw, diags)
	config.Validate(diags)
	w := r.passwordWO(config)
	if config.Common().PasswordFrom.ValueString() != "" && (block.IsSet(w.Version) || !w.Value.IsNull()) {
		diags.AddAttributeError(path.Root("password_from"), "Conflicting arguments", "password_from and password_wo both give the password. "+
			"Keep one: password_from needs no version, and password_wo goes with password_wo_version.")
		return
	}
	if w.Validate(diags); !w.Value.IsNull() {
		block.Report(diags, w.At(), "accept the password", config.Driver(ctx, r.Run, config, config, diags).CheckPassword(w.Value))
	}
}

func (r *accountResource[M, P]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	config := r.decode(ctx, req.Config.Raw, &resp.Diagnostics)
	plan := r.decode(ctx, req.Plan.Raw, &resp.Diagnostics)
	r.create(ctx, config, plan, &resp.State, resp.Private, &resp.Diagnostics)
}

func (r *accountResource[M, P]) create(
	ctx context.Context, config, plan P, state *tfsdk.State, to block.PrivateState, diags *diag.Diagnostics,
) {
	a := r.account(ctx, config, plan, new(M), diags)
	if diags.HasError() {
		return
	}
	created, err := a.Create(ctx)
	if secret.Is(err, secret.Exists) {
		importBlock := block.ImportBlock(r.TypeName, plan.ImportID(ctx, diags))
		err = secret.Errorf(secret.Exists, "%s %s\n\n%s", err, accountExistsAdvice, importBlock).On("name")
	}
	if block.Report(diags, path.Empty(), "create the "+r.noun, err) {
		return
	}
	plan.Complete(created.Live)
	plan.Common().Owned = types.BoolValue(created.Owned)
	plan.Common().PasswordChangedAt = passwordChangedAt(created.PasswordSet, types.StringNull())
	r.save(ctx, plan, created.Private, state, to, diags)
}

func (r *accountResource[M, P]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	diags, private := &resp.Diagnostics, loadAccountState(ctx, req.Private)
	state := r.decode(ctx, req.State.Raw, diags)
	if diags.HasError() {
		return
	}
	switch found := r.account(ctx, state, state, state, diags).Refresh(ctx, &private); {
	case found.Gone:
		resp.State.RemoveResource(ctx)
	case found.Live != nil:
		state.Refresh(found.Live)
		state.Common().Owned = types.BoolValue(found.Owned)
		r.save(ctx, state, private, &resp.State, resp.Private, diags)
	default:
		block.SavePrivate(ctx, resp.Private, block.AccountKey, private, diags)
	}
}

// Update leaves the prior state after a failure, so that the next apply retries.
func (r *accountResource[M, P]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	diags, private := &resp.Diagnostics, loadAccountState(ctx, req.Private)
	config := r.decode(ctx, req.Config.Raw, diags)
	plan := r.decode(ctx, req.Plan.Raw, diags)
	prior := r.decode(ctx, req.State.Raw, diags)
	if diags.HasError() {
		return
	}
	change := r.change(config, plan, prior)
	if change.Creates {
		r.create(ctx, config, plan, &resp.State, resp.Private, diags)
		return
	}
	passwordSet, err := r.account(ctx, config, plan, prior, diags).Update(ctx, change, plan.Common().PasswordChangedAt.IsUnknown(), &private)
	if errors.Is(err, account.ErrGone) && r.loginBlock != "" {
		// The planned login reaches the server, so let the next refresh use it.
		var login types.Object
		diags.Append(req.Plan.GetAttribute(ctx, path.Root(r.loginBlock), &login)...)
		diags.Append(resp.State.SetAttribute(ctx, path.Root(r.loginBlock), login)...)
	}
	if !block.Report(diags, path.Empty(), "change the "+r.noun, err) {
		plan.Common().Owned = prior.Common().Owned
		plan.Common().PasswordChangedAt = passwordChangedAt(passwordSet, prior.Common().PasswordChangedAt)
		r.save(ctx, plan, private, &resp.State, resp.Private, diags)
	}
}

func (r *accountResource[M, P]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse, note ledger.Note) {
	diags := &resp.Diagnostics
	if state := r.decode(ctx, req.State.Raw, diags); !diags.HasError() {
		err := r.account(ctx, state, state, state, diags).Delete(ctx, loadAccountState(ctx, req.Private), note)
		block.Report(diags, path.Empty(), r.removeVerb+" the "+r.noun, err)
	}
}

// ImportState reads the account itself, because a refresh that fails only warns.
func (r *accountResource[M, P]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	diags, state := &resp.Diagnostics, P(new(M))
	// With the defaults in state, a plain configuration plans no change.
	state.Common().IfExists, state.Common().Owned = types.StringValue(string(secret.Fail)), types.BoolValue(false)
	if state.ParseImportID(ctx, req.ID, diags); diags.HasError() {
		return
	}
	if r.Run.MetadataOnly { // whose refresh would leave the account's settings out
		block.ReportAt(diags, path.Empty(), "import the "+r.noun, secret.ErrMetadataOnly)
		return
	}
	_, err := state.Driver(ctx, r.Run, state, state, diags).Read(ctx)
	if !block.ReportAt(diags, path.Empty(), "import the "+r.noun, state.ImportFailure(err)) {
		r.save(ctx, state, account.PrivateState{Imported: true}, &resp.State, resp.Private, diags)
	}
}

// account turns the models into plain Go. Where there is only state, all three are that.
func (r *accountResource[M, P]) account(ctx context.Context, config, plan, prior P, diags *diag.Diagnostics) account.Account {
	a := account.Account{
		Run:          Run(r.Run),
		Driver:       plan.Driver(ctx, r.Run, config, prior, diags),
		PasswordFrom: config.Common().PasswordFrom.ValueString(),
		LoginFrom:    block.OrElse(attr.Value.IsUnknown, plan.LoginFrom(), prior.LoginFrom()).ValueString(),
		OnMismatch:   account.OnMismatch(plan.MismatchPolicy().ValueString()),
		IfExists:     secret.IfExists(plan.Common().IfExists.ValueString()),
		OnDestroy:    secret.OnDestroy(plan.Common().OnDestroy.ValueString()),
		Owned:        prior.Common().Owned.ValueBool(),
		Warn:         func(warning secret.Warning) { block.Warn(diags, warning) },
	}
	a.Name, a.Server = plan.Locate()
	// An unknown password_from may yet turn out null.
	if w := r.passwordWO(config); a.PasswordFrom == "" && w.InUse() {
		a.PasswordWO = w.Required
	}
	return a
}

func (r *accountResource[M, P]) change(config, plan, prior P) account.Change {
	if prior.Common().absent() {
		return account.Change{Creates: true}
	}
	change := plan.ChangeFrom(prior)
	name, _ := plan.Locate()
	priorName, _ := prior.Locate()
	change.Renames = !change.Creates && name != priorName
	if from, priorFrom := config.Common().PasswordFrom, prior.Common().PasswordFrom; block.IsSet(from) {
		change.PasswordFromAdded, change.SourceEdited = priorFrom.IsNull(), !from.Equal(priorFrom)
	} else {
		change.SourceEdited = r.passwordWO(config).Bumped(prior.Common().PasswordWOVersion)
	}
	w := r.passwordWO(config)
	change.PasswordPending = config.Common().PasswordFrom.IsUnknown() || w.Unknown && w.Updates()
	return change
}

func (*accountResource[M, P]) passwordWO(config P) block.WriteOnly {
	return block.PasswordWriteOnly(config.Common().PasswordWO, config.Common().PasswordWOVersion, config.MismatchPolicy())
}

func (r *accountResource[M, P]) decode(ctx context.Context, raw tftypes.Value, diags *diag.Diagnostics) P {
	return new(block.Decode[M](ctx, r, raw, diags))
}

func (r *accountResource[M, P]) save(
	ctx context.Context, model P, private account.PrivateState, state *tfsdk.State, to block.PrivateState, diags *diag.Diagnostics,
) {
	block.SavePrivate(ctx, to, block.AccountKey, private, diags)
	state.Raw = block.Encode(ctx, r, *model, diags)
}

// loadAccountState may find none, which at worst sets a password again.
func loadAccountState(ctx context.Context, from block.PrivateState) account.PrivateState {
	return block.LoadPrivate[account.PrivateState](ctx, from, block.AccountKey)
}

func passwordChangedAt(passwordSet bool, before types.String) types.String {
	if passwordSet {
		return block.Timestamp(time.Now())
	}
	return before
}

func (r *accountResource[M, P]) ModifyPlan(
	ctx context.Context, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse, note *ledger.Note,
) {
	diags, private := &resp.Diagnostics, loadAccountState(ctx, req.Private)
	prior := r.decode(ctx, req.State.Raw, diags)
	var priorAccount account.Account
	if !prior.Common().absent() {
		priorAccount = r.account(ctx, prior, prior, prior, diags)
	}
	if req.Plan.Raw.IsNull() {
		r.refuseRace(priorAccount.NoteDestroyPlan(), diags)
		_, err := priorAccount.NoteSuccessor(ctx, "", true, private)
		block.Report(diags, path.Empty(), "plan the "+r.noun, err)
		return
	}
	config := r.decode(ctx, req.Config.Raw, diags)
	plan := r.decode(ctx, req.Plan.Raw, diags)
	if plan.Plan(ctx, config, prior, diags); diags.HasError() {
		return
	}
	a, change := r.account(ctx, config, plan, prior, diags), r.change(config, plan, prior)
	if !note.SecondHalf {
		r.refuseRace(a.NotePlan(priorAccount, private), diags)
	}
	mustUpdate, err := priorAccount.NoteSuccessor(ctx, a.Name, false, private)
	block.Report(diags, path.Empty(), "plan the "+r.noun, err)
	if change.Renames && len(r.replacedBy) > 0 {
		// The CLI keeps those of these that change, and plans again with no prior state.
		resp.RequiresReplace = r.replacedBy
		return
	}
	if prior.Common().absent() {
		note.Successor.Place = a.Server
	}

	planned := plan.Common()
	planned.Owned, planned.PasswordChangedAt = prior.Common().Owned, prior.Common().PasswordChangedAt
	if change.Creates || mustUpdate {
		planned.Owned = types.BoolUnknown()
	}
	if config.Common().PasswordFrom.IsUnknown() {
		block.Report(diags, path.Empty(), "plan the "+r.noun, a.CheckPendingPassword(ctx, priorAccount.PasswordFrom))
	}
	action := a.Plan(ctx, change, private)
	maySet := action != account.Keep
	if a.PasswordWO != nil {
		write := passwordWOPlan(ctx, a, action, private, !req.Plan.Raw.Equal(req.State.Raw))
		maySet = r.passwordWO(config).Plan(r.Run, write, diags) != ownership.No
	}
	// The CLI plans again at apply, when these are known and it is too late to plan a write.
	undecided := config.Common().PasswordFrom.IsUnknown() || config.MismatchPolicy().IsUnknown()
	// The unknown value forces an update, and lets it set the password. A creation forgets
	// the old time, but one that is planned for an unknown server may not happen.
	if maySet || undecided || change.Creates && !planned.PasswordChangedAt.IsNull() {
		planned.PasswordChangedAt = types.StringUnknown()
	}
	resp.Plan.Raw = block.Encode(ctx, r, *plan, diags)
}

func (k accountKind) refuseRace(race account.Race, diags *diag.Diagnostics) {
	if race != "" {
		block.Report(diags, path.Empty(), "plan the "+k.noun, ledger.RaceError(string(race), k.TypeName))
	}
}

// passwordWOPlan has the plan compare password_wo, which a refresh never sees. edited is true if any argument changes.
func passwordWOPlan(
	ctx context.Context, a account.Account, action account.Action, private account.PrivateState, edited bool,
) block.WriteOnlyPlan {
	p := block.WriteOnlyPlan{Target: a.Name, Edited: edited, Due: action == account.Set, CannotCompare: private.CannotCompare()}
	// Account.Plan has warned of an imported password that is kept.
	if !a.Compares() || private.Imported && action == account.Keep {
		return p
	}
	p.Compare = func(password secret.Value, _ []string) (string, error) {
		if differs, err := a.Compare(ctx, password, private); !differs {
			return "", err
		}
		return a.Name, nil
	}
	return p
}
