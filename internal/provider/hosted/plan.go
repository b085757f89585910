package hosted

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"github.com/zclconf/go-cty/cty"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// plannedChange is the hosted provider's plan. It holds secrets, so it stays in memory: the CLI plans
// each creation and update again just before it applies it, in the same process.
type plannedChange struct {
	host.Change
	before instance
	// holds is true if arguments_wo does not take effect, since its version is the same.
	holds bool
	// presumes is true if an unknown secret was taken to stay the same. The apply must plan again, with its value.
	presumes bool
}

// plan is the answer to the CLI.
type plan struct {
	state      model
	replaceFor []*tftypes.AttributePath
	// change is nil unless an apply may follow from this very plan.
	change *plannedChange
}

func (s *server) PlanResourceChange(
	ctx context.Context, req *tfprotov6.PlanResourceChangeRequest,
) (*tfprotov6.PlanResourceChangeResponse, error) {
	if req.TypeName != resourceName {
		return s.ProviderServer.PlanResourceChange(ctx, req)
	}
	op := s.begin()
	prior, config := op.decode(resourceBlock(), req.PriorState), op.decode(resourceBlock(), req.Config)
	notes := decodePrivate(req.PriorPrivate)
	if prior == nil {
		op.noteReplacement(notes.PriorResults)
	}
	notes = notes.lasting()
	notes.PriorResults = prior.text("sealed_results")
	var p plan
	var err error
	switch {
	case op.diags.HasError():
	case config != nil:
		p, err = op.plan(ctx, prior, config)
	case prior != nil:
		notes.Destroy, err = true, op.planDestroy(ctx, prior)
	}
	if secret.Is(err, secret.NotYetKnown) {
		op.diags.AddWarning(block.SummaryOf(secret.NotYetKnown), err.Error()+" Until then, this plan cannot show what will change.")
	} else {
		op.fail("plan the hosted resource", err)
	}
	if p.change != nil {
		notes.Change = rand.Text()
		op.planned.Store(notes.Change, p.change)
	}
	planned := op.encode(resourceBlock(), p.state)
	return &tfprotov6.PlanResourceChangeResponse{
		PlannedState: planned, PlannedPrivate: notes.encode(), RequiresReplace: p.replaceFor, Diagnostics: op.diagnostics(),
	}, nil
}

func (op *operation) planDestroy(ctx context.Context, prior model) error {
	typ, inst, err := op.load(ctx, prior)
	if err == nil && inst.object.Exists() {
		_, err = typ.PlanDestroy(ctx, inst.object)
	}
	return err
}

// undecided is the plan of a configuration whose every result is unknown.
func undecided(config model) model {
	planned := maps.Clone(config)
	planned["arguments_wo"], planned["sealed_state"] = cty.NullVal(cty.DynamicPseudoType), cty.UnknownVal(cty.String)
	if !config["export"].IsNull() {
		planned["results"] = cty.DynamicVal
	}
	if !config["export_sealed"].IsNull() {
		planned["sealed_results"], planned["wo_version"] = cty.UnknownVal(cty.String), cty.UnknownVal(cty.Number)
	}
	return planned
}

func (op *operation) plan(ctx context.Context, prior, config model) (p plan, err error) {
	p.state = undecided(config)
	op.noteSecrets(config)
	if err := op.checkKey(ctx); err != nil {
		return p, err
	}
	var before instance
	if prior != nil {
		if _, before, err = op.load(ctx, prior); err != nil {
			return p, err
		}
		if !before.object.Exists() {
			return p, secret.Errorf(secret.Failed, "The %s that was moved or imported no longer exists. Plan again, with a refresh.", before.Type)
		}
		op.noteEnding(prior, before.object)
		if config.text("type") != before.Type {
			p.replaceFor = append(p.replaceFor, pathTo("type"))
			return p, checkNewType(before)
		}
	}
	if !config["type"].IsKnown() || !config["arguments"].IsKnown() || !config["arguments_wo"].IsKnown() ||
		!config["ignore_changes"].IsWhollyKnown() {
		return p, nil // Not even the names are known. If the apply then needs a replacement, the CLI stops it.
	}
	if err := checkSecretsRemain(before, config); err != nil {
		return p, err
	}
	typ, err := op.providers.Resource(ctx, config.text("type"), &op.report)
	if err != nil {
		return p, err
	}
	change, err := op.planChange(ctx, typ, before, prior, config, op.sealedOutlook())
	if err == nil && !config["arguments_wo"].IsWhollyKnown() && (len(change.ReplacedFor) > 0 || change.presumes && before.Applied) {
		// It is worth some reads to avoid a needless replacement, or to foresee a needed one.
		change, err = op.planChange(ctx, typ, before, prior, config, op.fullOutlook(ctx))
	}
	if err != nil {
		return p, err
	}
	if err := checkMovedSecretsRemain(typ, change, config); err != nil {
		return p, err
	}
	if prior != nil && !change.IsEmpty() {
		p.replaceFor = op.explain(change, prior, config)
	}
	if len(change.ReplacedFor) > 0 {
		return p, nil // The CLI goes on to plan the creation.
	}
	if p.state["results"], err = op.results(typ, config, change.Planned.State, config.hidden(), sealInstead); err != nil {
		return p, err
	}
	if err := op.planSealedResults(ctx, prior, p.state, change.Planned.State); err != nil {
		return p, err
	}
	if before.Applied && change.IsEmpty() && !change.presumes && op.isCurrent(prior, p.state) {
		return plan{state: prior}, nil
	}
	op.noteEdit(prior)
	p.change = change
	return p, nil
}

func (op *operation) noteSecrets(config model) {
	op.report.Secrets.Remember(host.Texts(config["arguments_wo"]))
	op.report.Secrets.Disclose(config["arguments"])
}

// checkKey only warns of a key that cannot be read, since the same apply may yet create its mount or its policy.
func (op *operation) checkKey(ctx context.Context) error {
	_, err := op.currentKey(ctx, op.keys.Find)
	if op.sealingKey.IsNull() || secret.IsMetadataOnly(err) {
		return err
	}
	if err != nil && !secret.Is(err, secret.Missing, secret.NotYetKnown) {
		op.diags.AddWarning("Sealing key not usable", err.Error()+" Unless that changes, the apply will fail before it changes this resource.")
	}
	return nil
}

// checkNewType keeps a slip in a moved block or an import from destroying the object.
func checkNewType(before instance) error {
	if before.Applied {
		return nil
	}
	return block.InvalidArgument("type", "The object that was moved or imported is of the type %q, and another type would replace it. "+
		"Set type = %[1]q, and apply. After that, the type can be changed.", before.Type)
}

// checkSecretsRemain keeps lifecycle's ignore_changes from erasing the object's secrets. For an argument that it ignores, the CLI
// sends the value in state, and that of arguments_wo is null.
func checkSecretsRemain(before instance, config model) error {
	isPublicNow := func(name string) bool { return slices.Contains(host.Names(config["arguments"]), name) }
	if !config["arguments_wo"].IsNull() || len(before.Secrets) == 0 || slices.ContainsFunc(before.Hidden, isPublicNow) {
		return nil
	}
	return errWouldErase(before.Type)
}

// checkMovedSecretsRemain does so for an object that is being taken over, of whose secrets only the schema tells.
func checkMovedSecretsRemain(typ *host.Type, change *plannedChange, config model) error {
	if change.before.Applied || !config["arguments_wo"].IsNull() {
		return nil
	}
	for name := range host.Attributes(change.before.object.State) {
		hadSecret := len(typ.SensitiveTexts(change.before.object.State, name)) > 0
		if hadSecret && change.Planned.State.GetAttr(name).IsWhollyKnown() && len(typ.SensitiveTexts(change.Planned.State, name)) == 0 {
			return errWouldErase(typ.Name)
		}
	}
	return nil
}

func errWouldErase(typeName string) error {
	return block.InvalidArgument("arguments_wo", "arguments_wo is absent, or is ignored by lifecycle's ignore_changes. That would erase "+
		"the secrets that the %s has. To ignore them, name them in this resource's own ignore_changes argument, or set that "+
		"to [\"all\"], and not in lifecycle. To erase them, set arguments_wo = {}.", typeName)
}

func (op *operation) planChange(
	ctx context.Context, typ *host.Type, before instance, prior, config model, outlook outlook,
) (change *plannedChange, err error) {
	version, secrets := config["arguments_wo_version"], host.Attributes(config["arguments_wo"])
	change = &plannedChange{before: before}
	// Taking an object over changes nothing, whatever the version.
	change.holds = prior != nil && !version.IsNull() && (!before.Applied || host.Same(version, prior["arguments_wo_version"]))
	// A secret may be unknown, though it stays the same: in a run that takes objects over or changes the key, and while its block is
	// unopened. That must replace nothing. If it turns out to differ, the apply updates the object, or fails before any change.
	probablyStays := func(name string) bool {
		hasUnopened, hasEnding := outlook.of(before.argument(name))
		return !hasEnding && (hasUnopened || !before.Applied || !op.hasCurrentKey(prior.text("sealed_state")))
	}
	var held []string
	for name, v := range secrets {
		switch {
		case prior == nil:
		case change.holds:
			held = append(held, name)
		case !version.IsKnown():
			secrets[name] = cty.DynamicVal
		case !v.IsWhollyKnown() && version.IsNull() && probablyStays(name):
			held, change.presumes = append(held, name), true
		}
	}
	config = maps.Clone(config)
	config["arguments_wo"] = cty.ObjectVal(secrets)
	hosted, err := checkArguments(typ, config, "arguments_wo", sealInstead)
	if err != nil {
		return nil, err
	}
	change.Change, err = typ.Plan(ctx, before.object, host.Desired{
		Config: hosted, IgnoreChanges: config.list("ignore_changes"), Given: before.Given,
		Held: held, OnlyUnknown: change.presumes && before.Applied,
	})
	return change, err
}

// isCurrent reports whether state needs no update, given that the hosted object needs none.
func (op *operation) isCurrent(prior, planned model) bool {
	for name, v := range planned {
		if name != "sealed_state" && name != "arguments" && !host.Same(v, prior[name]) {
			return false
		}
	}
	if !op.hasCurrentKey(prior.text("sealed_state")) {
		return false
	}
	if host.Same(prior["arguments"], planned["arguments"]) {
		return true
	}
	// An edit that is ignored, or that means the same to the hosted provider, plans nothing. But an argument that has left, perhaps
	// as a secret, must leave state. And the plan that the CLI repeats in an apply must agree with the first, which had the edit.
	_, isFirstPlan := op.refreshed.Load(prior.text("sealed_state"))
	now := host.Names(planned["arguments"])
	return isFirstPlan && !prior["arguments"].IsNull() && !planned["arguments"].IsNull() &&
		!slices.ContainsFunc(host.Names(prior["arguments"]), func(name string) bool { return !slices.Contains(now, name) })
}

// explain shows a reviewer what the hosted provider will do, and returns the paths that force a replacement. The CLI shows
// an edit in arguments by itself, though not whether that forces a replacement. A warning names the rest.
func (op *operation) explain(change *plannedChange, prior, config model) (replaceFor []*tftypes.AttributePath) {
	before, after := host.Attributes(prior["arguments"]), host.Attributes(config["arguments"])
	isShown := func(name string) bool {
		if before[name].IsNull() || after[name].IsNull() {
			return change.before.Applied && before[name].IsNull() != after[name].IsNull()
		}
		return !host.Same(before[name], after[name])
	}
	var unshown []string
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(change.Changed(), change.ReplacedFor...)))) {
		switch {
		case slices.Contains(change.ReplacedFor, name):
			unshown = append(unshown, name+" (forces replacement)")
			if isShown(name) { // for the plan's JSON
				replaceFor = append(replaceFor, pathTo("arguments").WithAttributeName(name))
			}
		case !isShown(name) && (len(change.ReplacedFor) == 0 || !after[name].IsNull() || slices.Contains(config.hidden(), name)):
			unshown = append(unshown, name)
		}
	}
	if len(change.ReplacedFor) > 0 {
		replaceFor = append(replaceFor, pathTo("sealed_state"))
	}
	if len(unshown) > 0 {
		// The CLI shows only one of several warnings with the same summary, so the names are in it.
		op.diags.AddWarning(fmt.Sprintf("Hosted %s changes: %s", change.before.Type, strings.Join(unshown, ", ")),
			"The resource's state is sealed, so the plan's diff cannot show this. "+
				"Each of these attributes has a new value in the configuration, has changed outside, or is not known until the apply.")
	}
	return replaceFor
}
