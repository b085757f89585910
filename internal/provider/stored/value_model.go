package stored

import (
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/driver"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/kubernetes"
)

// valueModel is the managed secrets_value.
type valueModel struct {
	Model
	DataWO        types.Dynamic `tfsdk:"data_wo"`
	DataWOVersion types.Int64   `tfsdk:"data_wo_version"`
	OnMismatch    types.String  `tfsdk:"on_mismatch"`
	Exclusive     types.Bool    `tfsdk:"exclusive"`
	Keys          types.Set     `tfsdk:"keys"`
	OwnedKeys     types.Set     `tfsdk:"owned_keys"`
}

// importedValueModel is importedModel with the defaults of a secrets_value.
func importedValueModel(ref secret.Ref) valueModel {
	return valueModel{Model: ImportedModel(ref), OnMismatch: types.StringValue(block.MismatchWarn), Exclusive: types.BoolValue(false)}
}

// takesBytes reports whether a store's keys can be binary.
func takesBytes(store string) bool { return store == kubernetes.Name }

// takesText reports whether data_wo may be a string, as far as the configuration is known.
func (m valueModel) takesText() bool {
	found, _ := store.Find(m.StoreName())
	return (found.PlainText || m.Store.IsUnknown()) && (m.Exclusive.ValueBool() || m.Exclusive.IsUnknown())
}

func (m valueModel) writeOnly(ctx context.Context, diags *diag.Diagnostics) block.WriteOnly {
	value, known, err := block.FromDynamic(ctx, m.DataWO)
	if err == nil {
		value, err = block.UnmarkBytes(value, takesBytes(m.StoreName()))
	}
	text, isText := value.Reveal().(string)
	if isText = isText && m.takesText(); isText && err == nil {
		value, err = driver.DecodeText(text) // as the store will read it back
	}
	_, isObject := value.Fields()
	if err == nil && !isObject && !isText && !value.IsNull() {
		err = secret.Errorf(secret.Invalid, "data_wo must be an object of keys and values, such as { password = var.password }. "+
			"If you have JSON text, pass it through jsondecode(). A string needs exclusive = true, and a store that holds plain text.")
	}
	if slices.Contains(value.Keys(), "") {
		err = secret.Errorf(secret.Invalid, "data_wo has a key with an empty name, which no ref could name. Give it one.")
	}
	w := block.WriteOnly{Name: "data_wo", Keyed: isObject || !isText, Unknown: !known, Version: m.DataWOVersion, OnMismatch: m.OnMismatch}
	if !block.Report(diags, w.At(), "accept the value", err) {
		w.Value = value
	}
	if !known {
		w.KnownPart = block.KnownPart(ctx, m.DataWO)
	}
	return w
}

// load rebuilds from state what the resource knows about its keys.
func (m valueModel) load(ctx context.Context, private block.PrivateState, diags *diag.Diagnostics) State {
	s := m.Load(ctx, private, diags)
	// Between a moved block and the apply that follows it, state has a path and no ref.
	if !s.HasPlace() && !m.Path.IsNull() {
		s.Origin, s.Past = ownership.MovedKeys, block.LoadPrivate[Private](ctx, private, block.StoredKey).Past
	}
	s.Keys, s.Owned = block.SetStrings(m.Keys), block.SetStrings(m.OwnedKeys)
	if m.Exclusive.ValueBool() {
		s.manageWholeSecret(len(s.Owned) > 0)
	}
	return s
}

func (s *State) manageWholeSecret(owned bool) {
	s.Keys, s.Owned = []string{ownership.WholeSecret}, nil
	if owned {
		s.Owned = s.Keys
	}
}

// followExclusive fits prior's state to m's setting of exclusive. A change of that
// setting writes nothing.
func (m valueModel) followExclusive(s *State, prior valueModel) {
	switch {
	case m.Exclusive.ValueBool() == prior.Exclusive.ValueBool() || len(s.Keys) == 0:
	case m.Exclusive.ValueBool():
		s.manageWholeSecret(!s.Seen.HasOtherKeys && len(s.Owned) == len(s.Keys))
	default:
		s.Keys, s.Owned = block.SetStrings(prior.Keys), block.SetStrings(prior.OwnedKeys)
		s.Seen.HasOtherKeys, s.Seen.Unread = true, true
	}
}

// setResults is the reverse of load. For an exclusive resource m.Keys must be set
// already, since the whole secret is then managed as one.
func (m *valueModel) setResults(keys ownership.ManagedKeys) {
	m.SetExports(keys)
	switch {
	case !slices.Contains(keys.Keys, ownership.WholeSecret):
		m.Keys, m.OwnedKeys = block.StringSet(keys.Keys), block.StringSet(keys.Owned)
	case len(keys.Owned) > 0:
		m.OwnedKeys = m.Keys
	default:
		m.OwnedKeys = block.StringSet(nil)
	}
}

// keysToManage returns the keys that the configuration m names, even if their values
// are unknown. It returns none while data_wo itself is unknown or null.
func (m valueModel) keysToManage() []string {
	if m.Exclusive.ValueBool() {
		return []string{ownership.WholeSecret}
	}
	switch data := m.DataWO.UnderlyingValue().(type) {
	case types.Object:
		return slices.Sorted(maps.Keys(data.Attributes()))
	case types.Map:
		return slices.Sorted(maps.Keys(data.Elements()))
	}
	return nil
}
