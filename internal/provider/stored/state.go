package stored

import (
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// State is all that state and private state hold about a stored secret. It is zero before a creation.
type State struct {
	ownership.Prior
	Private Private
	// Latest is, during a plan, the latest time that its repeat may go by. See ledger.PlanTime.
	Latest time.Time
}

// Private is a stored secret's private state. Its JSON names are a released
// format. Destroy must work without it, because the CLI drops private state when it
// replaces a tainted resource.
type Private struct {
	Seen *ownership.LastSeen `json:"seen"`
	Past *ownership.Past     `json:"past,omitempty"`
	// AsOf is the time by which a plan and its apply decide what is due. A refresh sets it, and an apply clears it.
	AsOf time.Time `json:"checked_at,omitzero"`
	// Imported is true from an import until the first apply.
	Imported bool `json:"imported,omitempty"`
	// OwnedFields are the fields whose current value the resource wrote.
	OwnedFields []string `json:"owned_fields,omitempty"`
	// FieldsOutOfDate is true if a field may not match the value that it is rendered from.
	FieldsOutOfDate bool `json:"fields_out_of_date,omitempty"`
	// SettingsPending is true if the creation could not give the secret the settings that state shows.
	SettingsPending bool `json:"settings_pending,omitempty"`
	// Marked is the ledger.Object's mark: the refresh met another object with these keys.
	Marked bool `json:"marked,omitempty"`
	// Uninspected is true if a key's public attributes in state may not be those of the stored value.
	Uninspected bool `json:"uninspected,omitempty"`
	// ReadDenied is true if on_mismatch is "update" and the refresh was not allowed to read the value.
	ReadDenied bool `json:"read_denied,omitempty"`
	// KMSKeyID is the kms_key_id of the last version that the resource wrote.
	KMSKeyID string `json:"kms_key_id,omitempty"`
}

// Load rebuilds the state, except for the names of the keys.
func (m Model) Load(ctx context.Context, private block.PrivateState, diags *diag.Diagnostics) (s State) {
	if m.Ref.IsNull() {
		return s
	}
	export, err := store.ParseRef(m.Ref.ValueString())
	if err != nil {
		diags.AddError("Damaged state", "The ref in this resource's state is not one that the provider wrote. "+
			"Remove the resource from state, and import it again.")
	}
	s.Prior = ownership.Prior{ManagedKeys: ownership.FromExport(export), Origin: ownership.InState, OnDestroy: m.DestroyPolicy()}
	s.WOVersion, s.StoreID, s.Settings = m.WOVersion.ValueInt64(), m.StoreID.ValueString(), m.writeOptions()
	s.ChangedAt, _ = time.Parse(time.RFC3339, m.ChangedAt.ValueString())

	s.Private = block.LoadPrivate[Private](ctx, private, block.StoredKey)
	s.Past = s.Private.Past
	if s.Private.Seen != nil {
		s.Seen = *s.Private.Seen
	}
	if s.Private.Imported {
		s.Origin = ownership.Imported
	}
	return s
}

// HasPlace reports whether the resource has keys in a store.
func (s State) HasPlace() bool {
	return s.Origin == ownership.InState || s.Origin == ownership.Imported
}

// Save writes the private state.
func (s State) Save(ctx context.Context, private block.PrivateState, diags *diag.Diagnostics) {
	s.Private.Seen, s.Private.Past = &s.Seen, s.Past
	s.Private.OwnedFields = ownership.Without(s.Derived, ownership.Without(s.Derived, s.Owned))
	block.SavePrivate(ctx, private, block.StoredKey, s.Private, diags)
}

// SetPlanTime fixes the time by which a plan decides what is due, and saves it for the apply.
// changes is true if the resource's own arguments, or what the refresh found, make the plan a change.
func (s *State) SetPlanTime(ctx context.Context, clock ledger.Clock, changes bool, private block.PrivateState, diags *diag.Diagnostics) {
	if !s.HasPlace() {
		return
	}
	changes = changes || s.Incomplete() || s.Private.FieldsOutOfDate || s.Private.SettingsPending || s.Private.Uninspected
	s.Private.AsOf, s.Latest = clock(time.Now(), s.Private.AsOf, changes)
	s.Save(ctx, private, diags)
}

// Reached says whether a time has come, for the plan and its apply.
func (s State) Reached(t time.Time) ownership.Answer {
	switch {
	case !s.Private.AsOf.Before(t):
		return ownership.Yes
	case !s.Latest.Before(t):
		return ownership.Maybe
	}
	return ownership.No
}
