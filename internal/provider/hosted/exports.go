package hosted

import (
	"bytes"
	"context"
	"time"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/host"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/seal"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// The remedies for an export that is refused.
const (
	sealInstead = "Move it to export_sealed, and read it with the ephemeral block secrets_unseal."
	openInstead = "Read it with the ephemeral block secrets_data_source, which records nothing."
)

func refuseExport(name, why, remedy string) error {
	return block.InvalidArgument("export", "The attribute %q %s, so it is not recorded. %s", name, why, remedy)
}

// checkArguments makes the hosted configuration, and refuses what the schema shows to be wrong with a block that is recorded.
func checkArguments(typ *host.Type, m model, secretsGoTo, exportRemedy string) (cty.Value, error) {
	config, err := typ.Config(m["arguments"], m["arguments_wo"])
	if err != nil {
		return config, err
	}
	if found := typ.SecretArguments(config, host.Names(m["arguments"])); len(found) > 0 {
		return config, block.InvalidArgument("arguments", "arguments is recorded in state, and these arguments of %s are sensitive "+
			"or hold something that is: %s. Give them in %s.", typ.Name, secret.QuoteKeys(found), secretsGoTo)
	}
	for _, list := range []string{"export", "export_sealed"} {
		for _, name := range m.list(list) {
			if err := typ.CheckAttribute(name); err != nil {
				return config, secret.AsError(err).On(list)
			}
			if list == "export" && typ.IsSensitive(name) {
				return config, refuseExport(name, "is sensitive, or has a part that is", exportRemedy)
			}
		}
	}
	return config, nil
}

// pick returns an object with the named attributes of a state. One that an upgrade of the provider has removed is null.
func pick(state cty.Value, names []string) model {
	picked := model{}
	for _, name := range names {
		picked[name] = cty.NullVal(cty.DynamicPseudoType)
		if state.Type().HasAttribute(name) {
			picked[name] = state.GetAttr(name)
		}
	}
	return picked
}

// results returns what export names, of a state or a plan. An attribute that holds a secret is null, and is named in the error.
func (op *operation) results(typ *host.Type, m model, state cty.Value, hidden []string, remedy string) (results cty.Value, err error) {
	switch {
	case !m["export"].IsWhollyKnown():
		return cty.DynamicVal, nil
	case m["export"].IsNull():
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	op.hide(state, hidden)
	op.report.Secrets.DisclosePlace(typ, state, hidden)
	holdsSecret := op.report.Secrets.Detector()
	picked := pick(state, m.list("export"))
	for _, name := range m.list("export") {
		if typ.IsSensitive(name) || holdsSecret(picked[name]) {
			picked[name] = cty.NullVal(picked[name].Type())
			err = refuseExport(name, "holds a secret, or the hash of one", remedy)
		}
	}
	return cty.ObjectVal(picked), err
}

// hide keeps the values of these attributes out of results and diagnostics.
func (op *operation) hide(state cty.Value, hidden []string) {
	if !state.IsNull() {
		op.report.Secrets.Remember(host.Texts(cty.ObjectVal(pick(state, hidden))))
	}
}

// handOver is what export_sealed names, as it is now.
type handOver struct {
	// content is JSON with its type, or nil if a part of it is unknown.
	content []byte
	// unchanged is true if the prior sealed_results have that content.
	unchanged bool
}

func (op *operation) handOver(ctx context.Context, prior, m model, state cty.Value) (h handOver, err error) {
	picked := cty.ObjectVal(pick(state, m.list("export_sealed")))
	if !picked.IsWhollyKnown() || !m["export_sealed"].IsWhollyKnown() {
		return h, nil
	}
	if h.content, err = ctyjson.Marshal(picked, cty.DynamicPseudoType); err != nil {
		return h, errUnreadable()
	}
	if sealed := prior.text("sealed_results"); sealed != "" {
		// If they cannot be opened, they are made anew from the state, which could be.
		before, _, _ := op.keys.Open(ctx, sealed)
		h.unchanged = bytes.Equal(before, h.content)
	}
	return h, nil
}

// planSealedResults leaves sealed_results and wo_version as they are, unless their content changes or may change.
// A change of key changes only sealed_results.
func (op *operation) planSealedResults(ctx context.Context, prior, planned model, state cty.Value) error {
	if planned["export_sealed"].IsNull() {
		return nil
	}
	h, err := op.handOver(ctx, prior, planned, state)
	if h.unchanged {
		op.noteSteady(prior)
	}
	switch {
	case h.unchanged && op.hasCurrentKey(prior.text("sealed_results")):
		planned["sealed_results"], planned["wo_version"] = prior["sealed_results"], prior["wo_version"]
	case h.unchanged:
		planned["wo_version"] = prior["wo_version"]
	case h.content != nil && !prior["wo_version"].IsNull():
		planned["wo_version"] = prior["wo_version"].Add(cty.NumberIntVal(1))
	}
	return err
}

// sealResults sets sealed_results and wo_version in next, which is a copy of prior or a plan.
func (op *operation) sealResults(ctx context.Context, prior, next model, state cty.Value, key seal.Key) error {
	if next["export_sealed"].IsNull() {
		return nil
	}
	h, err := op.handOver(ctx, prior, next, state)
	if err != nil {
		return err
	}
	switch promised := next["wo_version"]; {
	case prior["wo_version"].IsNull():
		next["wo_version"] = op.firstVersion()
	case h.unchanged && (!promised.IsKnown() || host.Same(promised, prior["wo_version"])):
		next["wo_version"] = prior["wo_version"]
	default:
		next["wo_version"] = prior["wo_version"].Add(cty.NumberIntVal(1))
	}
	sealed := prior.text("sealed_results")
	if !h.unchanged || !seal.IsUnder(sealed, key.Ref) {
		sealed, err = key.Seal(h.content)
	}
	next["sealed_results"] = cty.StringVal(sealed)
	return err
}

// A creation is not told the wo_version of the object that it replaces, and must have another. So versions count the seconds since
// versionEpoch, which fits an Int32 until 2088: no apply ends while one of its versions lies ahead, and none reuses its first second.
const versionEpoch = 1577836800

func (r *run) firstVersion() cty.Value {
	return cty.NumberIntVal(max(time.Now().Unix(), r.startedAt.Unix()+1) - versionEpoch)
}

func awaitVersion(version cty.Value) {
	const longest = time.Second // More than that is another machine's clock.
	if !version.IsNull() && version.IsKnown() {
		seconds, _ := version.AsBigFloat().Int64()
		time.Sleep(min(time.Until(time.Unix(seconds+versionEpoch, 0)), longest))
	}
}
