package hosted

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// outcome is what to record after an apply, whether that failed or not.
type outcome struct {
	state model
	notes private
	// inexact lets the state differ from the plan.
	inexact bool
}

func (s *server) ApplyResourceChange(
	ctx context.Context, req *tfprotov6.ApplyResourceChangeRequest,
) (*tfprotov6.ApplyResourceChangeResponse, error) {
	if req.TypeName != resourceName {
		return s.ProviderServer.ApplyResourceChange(ctx, req)
	}
	op := s.begin()
	op.Ledger.BeginApply()
	prior, planned := op.decode(resourceBlock(), req.PriorState), op.decode(resourceBlock(), req.PlannedState)
	config, notes := op.decode(resourceBlock(), req.Config), decodePrivate(req.PlannedPrivate)
	out := outcome{state: prior, notes: notes.lasting()}
	switch {
	case op.diags.HasError():
	case planned == nil:
		op.fail("destroy the hosted resource", op.destroy(ctx, prior, notes.Destroy, &out))
	default:
		op.fail("apply the hosted resource", op.apply(ctx, notes.Change, planned, config, &out))
	}
	state := op.encode(resourceBlock(), out.state)
	return &tfprotov6.ApplyResourceChangeResponse{
		NewState: state, Private: out.notes.encode(), Diagnostics: op.diagnostics(),
		UnsafeToUseLegacyTypeSystem: out.inexact, // It is for results that come from the old SDK.
	}, nil
}

func (op *operation) apply(ctx context.Context, token string, planned, config model, out *outcome) error {
	stored, _ := op.planned.LoadAndDelete(token)
	change, isPlanned := stored.(*plannedChange)
	if !isPlanned {
		return secret.Errorf(secret.Failed, "The hosted provider has no plan for this change, so nothing was changed. Plan and apply again.")
	}
	prior, inst := out.state, change.before
	op.noteSecrets(config)
	op.report.Secrets.Remember(inst.Secrets)
	op.hide(inst.object.State, inst.Hidden)
	key, err := op.currentKey(ctx, op.keys.Ensure)
	if err != nil {
		return err
	}
	typ, err := op.providers.Resource(ctx, planned.text("type"), &op.report)
	if err != nil {
		return err
	}
	applied := host.Applied{Object: inst.object}
	if !change.IsEmpty() {
		applied, err = typ.Apply(ctx, change.Change)
	}
	op.hide(applied.State, config.hidden())
	if !applied.Exists() {
		return err
	}

	// From here on the object must be recorded, whatever has failed, and also after Ctrl-C.
	ctx, failed := context.WithoutCancel(ctx), op.fail("apply the hosted resource", err)
	next, writeOnly, given := planned, config["arguments_wo"], host.Texts(config["arguments_wo"])
	inst.Type, inst.Hidden, inst.object = typ.Name, config.hidden(), applied.Object
	switch {
	case failed && prior != nil: // The next plan must find the same edit, and the same new version.
		next, inst.Secrets = maps.Clone(prior), slices.Compact(slices.Sorted(slices.Values(slices.Concat(inst.Secrets, given))))
	case change.holds && inst.Applied:
		writeOnly = cty.NilVal
	default:
		inst.Applied, inst.Secrets = true, given
	}
	if !failed || prior == nil {
		out.notes = op.trackSecrets(typ, &inst, change.before.object, writeOnly, out.notes)
		inst.Given = typ.Given(change.Change, applied.Object, host.Names(config["arguments_wo"]))
	}
	results, refusal := op.results(typ, next, applied.State, inst.Hidden, sealInstead+keepAdvice(prior))
	if err := inst.save(typ, prior, next, key); err != nil {
		return err
	}
	err = op.sealResults(ctx, prior, next, applied.State, key)
	next["results"] = results
	for name, v := range next { // After an error, some may be unknown still.
		next[name] = cty.UnknownAsNull(v)
	}
	out.state, out.inexact = next, applied.Inexact
	awaitVersion(next["wo_version"])
	return cmp.Or(err, refusal)
}

// keepAdvice follows an error that only the creation could bring to light.
func keepAdvice(prior model) string {
	if prior != nil {
		return ""
	}
	return " The object was created, and is in state. The CLI marks it as tainted, so run untaint if you do not want it replaced."
}

// destroy deletes the object for good, or as the first half of a replacement.
func (op *operation) destroy(ctx context.Context, prior model, forGood bool, out *outcome) error {
	typ, inst, err := op.load(ctx, prior)
	if err != nil {
		return err
	}
	if !inst.object.Exists() {
		out.state = nil
		return nil
	}
	change := typ.Destruction(inst.object)
	if forGood {
		change, err = typ.PlanDestroy(ctx, inst.object)
	} else {
		op.replaced.Store(prior.text("sealed_state"), predecessor{past{inst.tracked, out.notes}, typ.Name, inst.object.State})
		_, err = op.currentKey(ctx, op.keys.Ensure) // Without a key, no successor could be created.
	}
	if err != nil {
		return err
	}
	applied, err := typ.Apply(ctx, change)
	switch {
	case !applied.Exists():
		out.state = nil
	case inst.key != nil:
		inst.object, out.state = applied.Object, maps.Clone(prior)
		op.fail("record the hosted resource", inst.save(typ, prior, out.state, *inst.key))
	}
	return err
}
