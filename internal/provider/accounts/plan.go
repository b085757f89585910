package accounts

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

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
	if change.Renames && a.RenameReplaces {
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
