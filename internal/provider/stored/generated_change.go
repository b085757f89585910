package stored

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/account"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// setPlanTime fixes the time by which a plan decides whether rotate_after has passed.
func (k generatedKind) setPlanTime(
	ctx context.Context, s *State, plan generatedModel, req resource.ModifyPlanRequest, resp *resource.ModifyPlanResponse,
) {
	if plan.RotateAfter.IsNull() {
		return
	}
	s.SetPlanTime(ctx, k.clock, plan.Edited(), resp.Private, &resp.Diagnostics)
	// An unknown argument may turn out unchanged. The repeat then sees no change, and goes by the clock.
	if now := time.Now(); s.Latest.Before(now) && !req.Config.Raw.IsFullyKnown() {
		s.Latest = now
	}
}

// newChange fills in what the shared arguments ask for. The resource adds Rotate, and Values.Value.
// moved gives the value that a moved block has left in state.
func (k generatedKind) newChange(
	ctx context.Context, r *block.Run, plan *generatedModel, prior generatedModel, s State,
	moved func() (secret.Value, error), diags *diag.Diagnostics,
) *Change {
	c := NewChange(ctx, r, k.resourceType, s, &plan.Model, plan.Key, diags)
	to := c.Wanted.Ref
	c.Wanted.Keys, c.Wanted.Noun, c.Wanted.HasInitialValue = []string{to.Key}, k.noun, !plan.InitialValueFrom.IsNull()
	c.WantFields(plan.Fields, prior.Fields, k.fields(ctx, *plan, to.Key))
	switch after := block.DurationOf(plan.RotateAfter); {
	case !s.HasPlace():
	case plan.RotateAfter.IsUnknown():
		c.Wanted.Due = ownership.Maybe
	case after > 0:
		c.Wanted.Due = s.Reached(s.Seen.RotationStart.Add(after))
		c.Wanted.RotateAfter, c.Wanted.DueAt = plan.RotateAfter.ValueString(), plan.shownDueAt(s.ManagedKeys)
	}
	brought := new(ownership.Brought)
	c.Values.Brought = brought
	c.Values.InitialValue = func() (_ secret.Value, err error) {
		var found secret.Secret
		switch c.Source {
		case ownership.FromState:
			found.Value, err = moved()
			*brought = ownership.OutOfState(to.Key, time.Time{})
		case ownership.FromOldPlace:
			found, _, err = k.readValue(ctx, r, c.Prior.Export(), to)
			*brought = c.Prior.TakenAlong(c.Prior.Ref.Key, to.Key)
		default:
			source, _ := store.ParseRef(plan.InitialValueFrom.ValueString())
			found, _, err = k.readValue(ctx, r, source, to)
			*brought, err = ownership.CopyOf(to.Key, found.WrittenAt), account.Blame("initial_value_from", err)
		}
		return atKey(to.Key, found.Value), err
	}
	return c
}

// wantRecipe adds what keepers and the generator's arguments ask for. recipeChanged is Maybe while one of those is unknown.
func (c *Change) wantRecipe(recipeChanged ownership.Answer, keepers, priorKeepers types.Map) {
	if c.Prior.HasPlace() {
		c.Wanted.Rotate = max(c.Wanted.Rotate, recipeChanged, block.MapChanged(keepers, priorKeepers))
	}
}

// plan is Change.Plan, and fills in the results of a generatedModel. If a creation is to copy
// what initial_value_from names, it also returns that value.
func (k generatedKind) plan(
	ctx context.Context, c *Change, plan *generatedModel, note *ledger.Note, resp *resource.ModifyPlanResponse,
) (planned Planned, copied secret.Value) {
	edited := plan.Edited()
	planned = c.Plan(ctx, note, resp)
	if c.Kind == ownership.Replace {
		resp.RequiresReplace.Append(path.Root("key"))
	}
	switch {
	case c.Writes == ownership.No && !edited: // the results are those in state
	case c.Writes == ownership.No:
		plan.setResults(c.From)
	case c.Owns:
		plan.Owned, plan.RotateAt = types.BoolValue(true), types.StringUnknown()
	default:
		plan.Owned, plan.RotateAt = types.BoolUnknown(), types.StringUnknown()
	}
	if plan.RotateAfter.IsNull() {
		plan.RotateAt = types.StringNull()
	}
	if planned.MustUpdate && c.Writes == ownership.No {
		plan.Owned = types.BoolUnknown()
	}
	if c.Source == ownership.FromState && !c.run.Ledger.Applying() {
		block.Warn(c.diags, secret.Warningf("", moveKeepsValue, "The apply stores the %s that the moved resource has, and generates none. "+
			"What the plan shows as known after apply only says where it is stored.", k.noun))
	}
	source, err := store.ParseRef(plan.InitialValueFrom.ValueString())
	if err != nil || c.Source != ownership.FromInitial || note.SecondHalf {
		return planned, copied
	}
	note.Successor.CopiesFrom = source.String()
	if planned.Empty && !c.run.Ledger.Applying() {
		copied = k.planCopy(ctx, c, source)
	}
	return planned, copied
}

// planCopy warns if a first creation will find nothing to copy.
func (k generatedKind) planCopy(ctx context.Context, c *Change, source secret.Ref) secret.Value {
	found, key, err := k.readValue(ctx, c.run, source, c.Wanted.Ref)
	c.Use(ctx, source.Whole(), ledger.Copies, []string{key})
	if secret.IsAbsent(err) || secret.Is(err, secret.Invalid) {
		block.Warn(c.diags, secret.Warningf("initial_value_from", "Nothing to copy",
			"initial_value_from names a value that is missing or cannot be used. "+
				"The apply will fail, unless another resource writes that value first. %s", err))
	}
	return found.Value
}

// readValue returns the value to copy to a place, and the key that has it. A ref
// with no key means the same key as at that place, or all of a secret that is plain text.
func (k generatedKind) readValue(ctx context.Context, r *block.Run, source, to secret.Ref) (_ secret.Secret, key string, _ error) {
	key = cmp.Or(source.Key, to.Key, k.defaultKey)
	stored, err := r.ReadStatic(ctx, "initial_value_from", source)
	if err != nil {
		return secret.Secret{}, key, err
	}
	if _, isObject := stored.Value.Fields(); isObject {
		source.Key = key
	}
	value, err := stored.Select(source)
	if text, _ := value.Reveal().(string); err == nil && text == "" {
		return secret.Secret{}, source.Key, secret.Errorf(secret.Invalid,
			"%s is empty or is not a string, so it cannot be a %s. Name another key after the #.",
			ownership.Describe(source, []string{source.Key}), k.noun)
	}
	return secret.Secret{Meta: stored.Meta, Value: value}, source.Key, err
}
