package stored

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// Planned is what Plan has learnt beside the transition.
type Planned struct {
	// Looked is true if the plan looked at the place, and Empty if it knows that the resource's new keys have no value.
	Looked, Empty bool
	// MustUpdate is true if the plan must be an update although nothing changes. The resource
	// asks for that by leaving a result unknown that no consumer is wired to.
	MustUpdate bool
	// WriteFails is true if the plan has warned that the secret is deleted, and that a write will be refused.
	WriteFails bool
}

// Edited reports whether any argument changes, for a model that is as the framework planned it.
// The framework leaves every result unknown if so, and none otherwise.
func (m Model) Edited() bool { return m.Ref.IsUnknown() }

// Plan works out the transition, tells the user and the run's other resources of it, and fills
// in the model's results. What it expects to fail is only a warning, because an error would also
// block destroy, and an apply that mends the cause.
func (c *Change) Plan(ctx context.Context, note *ledger.Note, resp *resource.ModifyPlanResponse) (planned Planned) {
	// The first half of a replacement, which had the prior state, has said all that there is to say.
	planned.Looked = !note.SecondHalf && c.PlaceKnown()
	if c.Prior.Origin == ownership.New {
		predecessor, _ := c.predecessor(ctx, false)
		c.Prior.Promised = cmp.Or(predecessor.Promised, note.Successor.WOVersion)
		planned.Looked = planned.Looked && predecessor.Origin == ownership.New
	}
	c.Transition = ownership.Plan(c.Prior.Prior, c.Wanted)
	c.compareGiven(ctx)
	if planned.Looked {
		c.preview(ctx, &planned)
	}
	block.Warn(c.diags, c.Warnings...)
	c.warnOfStaleFields()
	if !note.SecondHalf {
		note.Successor = c.successor()
	}
	var err error
	switch c.Kind {
	case ownership.Stay:
		planned.MustUpdate, err = c.run.Ledger.NoteKept(ctx, objectOf(ctx, c.run, c.Prior))
		planned.MustUpdate = planned.MustUpdate || c.Prior.Private.SettingsPending
	case ownership.Move, ownership.Replace:
		err = c.run.Ledger.NoteLeft(objectOf(ctx, c.run, c.Prior), false)
	}
	block.ReportAt(c.diags, path.Empty(), "plan the change", err)
	if c.Kind == ownership.Replace {
		// The CLI ignores those of these that do not change.
		resp.RequiresReplace.Append(path.Root("path"), path.Root("store"), path.Root("namespace"))
	}
	c.noteOutlook()
	c.checkSettings(ctx)
	c.planResults()
	return planned
}

// noteOutlook tells consumers, whose ephemeral block may stay unopened in this plan, whether the values that they have will stay.
func (c *Change) noteOutlook() {
	l, unchanged := &c.run.Ledger, c.Writes == ownership.No
	given := c.given.Value
	if c.given.Unknown {
		given = c.given.KnownPart
	}
	if !c.given.Keyed {
		given = atKey(c.Wanted.Ref.Key, given)
	}
	if !c.Prior.HasPlace() { // it may be the second half of a replacement
		if c.PlaceKnown() {
			l.NoteOutlook(c.Wanted.Ref, ownership.Union(c.Wanted.Keys, c.Wanted.Fields), ledger.Outlook{Edited: true, Given: given})
		}
		return
	}
	edited := c.model.Edited() || !unchanged
	l.NoteOutlook(c.Prior.Ref, c.Prior.Keys, ledger.Outlook{Stays: unchanged, Edited: edited, Given: given})
	if generated := c.Wanted.Source == ownership.Generated; generated && c.NewValue == ownership.No { // only its fields or its place change
		l.NoteOutlook(c.Prior.Ref, []string{c.Prior.Ref.Key}, ledger.Outlook{Stays: true, Edited: edited})
	}
}

// compareGiven applies on_mismatch, which may add a write to the transition.
func (c *Change) compareGiven(ctx context.Context) {
	write := block.WriteOnlyPlan{Due: c.Writes != ownership.No, Edited: c.model.Edited(), CannotCompare: c.Prior.Private.ReadDenied}
	if c.PlaceKnown() {
		write.Target = c.Wanted.Ref.String()
	}
	if c.PlaceKnown() && c.given.Keyed && !c.given.Value.IsNull() {
		write.Target += " (" + secret.QuoteKeys(c.given.Value.Keys()) + ")" // other resources may share the path
	}
	if c.Kind == ownership.Stay {
		write.Compare = func(value secret.Value, skipKeys []string) (string, error) {
			keys := ownership.ManagedKeys{Ref: c.From.Ref, Keys: c.From.Keys}
			if !c.given.Keyed {
				keys.Keys, value = nil, atKey(keys.Ref.Key, value)
			}
			if c.given.KeepsInStep() {
				// This may be the repeat of a plan that found a difference in that version, and promised a new wo_version.
				keys.Seen = c.From.Seen
			}
			return c.difference(ctx, keys, value, skipKeys)
		}
	}
	writes := c.given.Plan(c.run, write, c.diags)
	if writes == ownership.No || c.Writes == ownership.Yes {
		return
	}
	// Only a write that is sure gets a wo_version in the plan.
	if writes == ownership.Maybe && c.given.KeepsInStep() && write.Differs(write.Compare(c.given.Value, nil)) {
		writes = ownership.Yes
	}
	c.Wanted.Rewrite = max(c.Wanted.Rewrite, writes)
	c.Transition = ownership.Plan(c.Prior.Prior, c.Wanted)
}

// preview looks at what the store holds, and at what the run's other resources plan for the same keys.
func (c *Change) preview(ctx context.Context, planned *Planned) {
	to := c.Wanted.Ref
	found := ownership.Preview{TakenAs: ledger.Takes, FieldsAs: ledger.Takes}
	manager, err := KeyManager(ctx, c.run, to)
	if err == nil { // otherwise the refresh or the apply reports what is wrong
		found = manager.Preview(ctx, c.Transition, c.Values, c.importAdvice())
	}
	if err == nil && c.Kind == ownership.Stay && c.From.Seen.Deleted {
		if err := manager.PredictWriteError(ctx, c.From); err != nil {
			planned.WriteFails = true
			c.Warnings = []secret.Warning{secret.Warningf("path", "Shared secret is deleted, and the apply will fail", "%s", err)}
		}
	}
	c.Warnings, c.WOVersion, planned.Empty = append(c.Warnings, found.Warnings...), cmp.Or(c.WOVersion, found.WOVersion), found.Empty

	c.Use(ctx, c.Prior.Ref, ledger.Removes, c.Removed)
	c.Use(ctx, to, c.KeptAs, c.Kept)
	c.Use(ctx, to, found.TakenAs, c.Taken)
	c.Use(ctx, to, found.FieldsAs, c.TakenFields)
}

// Use records what the plan does with keys, and reports a clash with another resource's plan.
func (c *Change) Use(ctx context.Context, ref secret.Ref, use ledger.Use, keys []string) {
	noteUse(ctx, c.run, c.resourceType, ref, use, keys, c.diags)
}

func noteUse(
	ctx context.Context, r *block.Run, resourceType string, ref secret.Ref, use ledger.Use, keys []string, diags *diag.Diagnostics,
) {
	if len(keys) == 0 || r.Ledger.Applying() {
		return
	}
	switch clash, keys := r.Ledger.NotePlanned(NameOf(ctx, r, ref), use, keys...); clash {
	case ledger.Race:
		block.ReportAt(diags, path.Empty(), "plan the change", ledger.RaceError(ownership.Describe(ref, keys), resourceType))
	case ledger.BothManage:
		block.Warn(diags, secret.Warningf("path", "Two resources manage the same value",
			"Another resource in this configuration also manages %s. If both are new, the apply will fail. "+
				"Otherwise each can overwrite or remove the other's value. "+
				"Give each resource its own key, or remove one resource and use the ref of the other in its place.",
			ownership.Describe(ref, keys)))
	}
}

// successor describes the object that the CLI would create, should it make this plan a replacement.
func (c *Change) successor() (s ledger.Successor) {
	mayBeExposed := c.Prior.Past == nil || len(c.Prior.Past.MaybeExposed()) > 0
	handsOnPast := c.Source == ownership.Given && mayBeExposed && c.Kind == ownership.Replace
	if c.PlaceKnown() && (c.Kind == ownership.Create || c.Kind == ownership.Move || handsOnPast) {
		s.Place = c.Wanted.Ref.String()
	}
	switch {
	case c.Kind == ownership.Create:
		s.WOVersion = c.WOVersion
	case c.KeepsKeysOf(c.Prior.Prior, c.Wanted):
		s.InPlace = true
		s.Warning, _ = c.From.ForeignValueWarning()
		s.WOVersion = c.WOVersionIfReplaced(c.Wanted)
	}
	return s
}

// planResults maps the transition to what is known of the results.
func (c *Change) planResults() {
	m := c.model
	m.Exports, m.StoreID = block.ExportsOf(c.From), block.OptionalString(c.From.StoreID)
	if c.Writes == ownership.No {
		return
	}
	m.Exports = block.UnknownExports()
	if c.WOVersion != 0 {
		m.WOVersion = types.Int64Value(c.WOVersion)
	}
	// store_id stays known through a write to a secret that exists, so that a rotation changes no policy or task definition.
	if c.Kind != ownership.Stay || c.From.Seen.Deleted {
		m.StoreID = types.StringUnknown()
	}
}

// PlanDestroy plans the end of a resource.
func PlanDestroy(ctx context.Context, r *block.Run, resourceType string, s State, diags *diag.Diagnostics) {
	if !s.HasPlace() {
		return
	}
	removed := s.RemovedBy(s.OnDestroy, s.Keys)
	noteUse(ctx, r, resourceType, s.Ref, ledger.Removes, removed, diags)
	block.ReportAt(diags, path.Empty(), "plan the change", r.Ledger.NoteLeft(objectOf(ctx, r, s), len(removed) > 0))
}

// NameOf is the same for every spelling of a secret, as far as can be found out.
func NameOf(ctx context.Context, r *block.Run, ref secret.Ref) string {
	name, err := r.Stores().Identify(ctx, ref)
	if err != nil {
		return store.Identity(ref) // the refresh or the apply reports what is wrong
	}
	return name
}

func objectOf(ctx context.Context, r *block.Run, s State) ledger.Object {
	if len(s.Keys) == 0 {
		return ledger.Object{}
	}
	return ledger.Object{
		Name: NameOf(ctx, r, s.Ref), Keys: s.Keys, Marked: s.Private.Marked, Imported: s.Private.Imported, WOVersion: s.WOVersion,
	}
}
