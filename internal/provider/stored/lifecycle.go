package stored

import (
	"cmp"
	"context"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ownership"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/provider/block"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store"
)

// The refresh, destroy and import that every resource with keys in a secret store shares.

// Refresh brings s and the model's settings up to date, and reports whether it could. A value that
// is gone stays in state, and is planned as an update: dropping the resource would forget which keys
// were ours, and whether others were deleted with them.
func (m *Model) Refresh(
	ctx context.Context, r *block.Run, s *State, given block.WriteOnly, fields ownership.Derivation, diags *diag.Diagnostics,
) bool {
	var meta secret.Meta
	seenBefore := s.Seen.Revision
	manager, err := KeyManager(ctx, r, s.Ref)
	if err == nil {
		s.ManagedKeys, meta, err = manager.Refresh(ctx, s.ManagedKeys)
		s.StoreID = cmp.Or(meta.ID, s.StoreID)
	}
	switch {
	case secret.IsMetadataOnly(err): // the store tells nothing without the value, so nothing is taken to have changed
	case secret.Is(err, secret.NotYetKnown):
		block.Warn(diags, secret.Warningf("", "Secret not refreshed",
			"The refresh could not read %s, so the plan assumes that nothing has changed since the last apply. %s", s.Ref, err))
		return false
	case secret.Is(err, secret.NoMount):
		// An error would block destroy, and the very apply that brings the mount back.
		block.Warn(diags, secret.Warningf("path", "Mount is gone", "The provider treats %s as deleted. %s", s.Ref.Whole(), err))
		s.Seen.Deleted = true
	case block.ReportAt(diags, path.Root("path"), "refresh the secret", err):
		return false
	}
	s.Private.AsOf = time.Now()
	s.Private.ReadDenied = given.Updates() && manager.ReadDenied(ctx, s.Ref)
	s.Private.Marked = r.Ledger.NoteRefreshed(objectOf(ctx, r, *s))
	unchanged := s.Seen.Version != "" && s.Seen.Revision.Equal(seenBefore) && !s.Private.FieldsOutOfDate
	unchanged = unchanged || r.MetadataOnly && s.Seen.Version == ""
	if len(fields.Keys) > 0 && !unchanged && !s.Incomplete() {
		s.Private.FieldsOutOfDate = manager.DerivedOutOfDate(ctx, s.Ref, fields)
	}
	m.StoreID = block.OptionalString(s.StoreID)
	if !secret.IsMetadataOnly(err) {
		m.refreshLabels(meta)
	}
	return true
}

// warnIfRestored follows Refresh. howToRenew completes "To get a new value,".
func (s State) warnIfRestored(howToRenew string, diags *diag.Diagnostics) {
	if s.Restored {
		block.Warn(diags, secret.Warningf("path", "The store has gone back to an older value",
			"%s has gone back to before the write that last changed this resource's value, as after a rollback or a restore. "+
				"If that write was a rotation, the value from before it is live again, and the apply sends it to every consumer. "+
				"To get a new value, %s.",
			s.Ref.Whole(), howToRenew))
	}
}

// Destroy ends a resource as the note says.
func Destroy(ctx context.Context, r *block.Run, s State, note ledger.Note, diags *diag.Diagnostics) {
	if !s.HasPlace() || diags.HasError() {
		return
	}
	handedOver, err := handOver(ctx, r, s, note)
	if block.ReportAt(diags, path.Empty(), "replace the secret", err) || handedOver {
		return
	}
	if note.Cause == ledger.Tainted && inAnotherSecret(ctx, r, s, note.Successor) {
		note.Cause = ledger.Replaced // nothing here is in the successor's way, or of use to it
	}
	var warnings []secret.Warning
	var leftOthers bool
	manager, err := KeyManager(ctx, r, s.Ref)
	if err == nil {
		leftOthers, warnings, err = manager.Destroy(ctx, s.ManagedKeys, ownership.Removal{
			Policy: s.OnDestroy, Options: s.Settings, Cause: note.Cause, Promised: note.Successor.WOVersion,
			Survived: note.Cause == ledger.Deposed && r.Ledger.Survived(objectOf(ctx, r, s)),
		})
	}
	block.Warn(diags, warnings...)
	switch {
	case secret.Is(err, secret.NoMount):
		block.Warn(diags, secret.Warningf("", "Mount is gone", "Nothing was removed, and %s is no longer managed. %s", s.Ref.Whole(), err))
	case block.ReportAt(diags, path.Empty(), "remove the secret", err):
	case leftOthers: // A deleted secret keeps its labels, in case it is brought back.
		block.ReportAt(diags, path.Root("custom_metadata"), "change the custom metadata", manager.Relabel(ctx, s.ManagedKeys, nil))
	}
}

const promiseTooLow = "Without a refresh, the plan could not give the successor of the tainted resource at %s a higher wo_version, " +
	"so consumers might keep the old value. Nothing was changed. Plan and apply again without -refresh=false."

// handOver tells the successor of a replacement what it starts from, and reports whether it is left the keys too.
func handOver(ctx context.Context, r *block.Run, s State, note ledger.Note) (bool, error) {
	successor := note.Successor
	if successor.InPlace {
		manager, err := KeyManager(ctx, r, s.Ref)
		if err != nil {
			return false, err
		}
		return true, manager.HandOver(ctx, s.ManagedKeys, successor.WOVersion)
	}
	to, err := store.ParseRef(successor.Place)
	switch {
	case err != nil:
		return false, nil
	case note.Cause == ledger.Replaced:
		destroyed := ownership.Prior{Origin: ownership.AfterDestroy, ManagedKeys: ownership.ManagedKeys{Past: s.Past}}
		return false, expectSuccessor(ctx, r, to, destroyed)
	case copiesFrom(ctx, r, s, successor, to):
		// The CLI planned the successor of a tainted resource as a first creation, which is to copy
		// this very value. So it goes on as a move would, and removes the old keys after its write.
		return true, expectSuccessor(ctx, r, to, s.Prior)
	case successor.WOVersion != 0 && successor.WOVersion <= s.WOVersion && !inAnotherSecret(ctx, r, s, successor):
		return false, secret.Errorf(secret.Invalid, promiseTooLow, s.Ref)
	}
	return false, nil
}

func expectSuccessor(ctx context.Context, r *block.Run, at secret.Ref, prior ownership.Prior) error {
	manager, err := KeyManager(ctx, r, at)
	if err != nil {
		return err
	}
	// With no key, any resource that has none in its ref is the successor.
	return manager.ExpectSuccessor(ctx, at, ownership.Without([]string{at.Key}, []string{""}), prior)
}

// inAnotherSecret reports whether a successor is known to be in another secret than s.
func inAnotherSecret(ctx context.Context, r *block.Run, s State, successor ledger.Successor) bool {
	to, err := store.ParseRef(successor.Place)
	return err == nil && NameOf(ctx, r, to.Whole()) != NameOf(ctx, r, s.Ref.Whole())
}

// copiesFrom reports whether a successor at another place is to copy the value of s.
func copiesFrom(ctx context.Context, r *block.Run, s State, successor ledger.Successor, to secret.Ref) bool {
	named, err := store.ParseRef(successor.CopiesFrom)
	if err != nil {
		return false
	}
	source := named.Whole()
	source.Key = cmp.Or(named.Key, s.Ref.Key)
	fromHere, _ := samePlace(ctx, r, source, s.Ref)
	staysHere, err := samePlace(ctx, r, to, s.Ref)
	return fromHere && !staysHere && err == nil
}

// ParseImportRef reads an import ID. An exported ref will do.
func ParseImportRef(id string) (secret.Ref, error) {
	ref, err := store.ParseRef(id)
	if err == nil && ref.Version != "" {
		err = secret.Errorf(secret.Invalid, "A resource manages the current version. Remove the version from the import ID.")
	}
	ref.Rev = ""
	return ref, err
}

// Import starts to manage keys that exist, and saves private state.
func Import(
	ctx context.Context, r *block.Run, ref secret.Ref, keys []string, resp *resource.ImportStateResponse,
) (ownership.ManagedKeys, error) {
	s := State{Private: Private{Imported: true}}
	manager, err := KeyManager(ctx, r, ref)
	if err == nil {
		s.ManagedKeys, err = manager.Import(ctx, ref, keys)
	}
	s.Save(ctx, resp.Private, &resp.Diagnostics)
	return s.ManagedKeys, err
}
