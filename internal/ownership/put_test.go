package ownership

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

type fields = map[string]any

var testRef = secret.Ref{Store: secret.Vault, Path: "secret/x"}

// newRun is a Manager that knows nothing of earlier ones.
func newRun(store *memStore) Manager {
	return Manager{Store: store, Ledger: &ledger.Ledger{}, Timeout: time.Minute}
}

// giving is c, for the keys of data unless it has its own.
func giving(data fields, c Change) Change {
	if c.Keys == nil {
		c.Keys = secret.NewValue(data).Keys()
	}
	c.Value = func() (secret.Value, error) { return secret.NewValue(data), nil }
	return c
}

func mustPut(t *testing.T, store *memStore, h ManagedKeys, c Change) ManagedKeys {
	t.Helper()
	h, _, err := newRun(store).Put(t.Context(), h, c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func wantLive(t *testing.T, name string, store *memStore, want fields) {
	t.Helper()
	if got := store.live(); !secret.NewValue(got).Equal(secret.NewValue(want)) {
		t.Errorf("%s: the secret holds %v, want %v", name, got, want)
	}
}

func TestDroppedKeyGoesByTheRuleOfDestroy(t *testing.T) {
	for policy, want := range map[secret.OnDestroy]fields{
		secret.RemoveOwn: {"stays": "1", "edited": "theirs"},
		secret.Remove:    {"stays": "1"},
		secret.Keep:      {"stays": "1", "edited": "theirs", "own": "1"},
	} {
		store := &memStore{}
		h := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"stays": "1", "edited": "1", "own": "1"}, Change{}))
		store.edit("edited", "theirs")
		_, notes, err := newRun(store).Put(t.Context(), h, giving(fields{"stays": "1"}, Change{Intent: Intent{Changed: true}, OnDestroy: policy}))
		if err != nil || (len(notes) > 0) != (policy == secret.RemoveOwn) {
			t.Errorf("%q: got %v, %v", policy, notes, err)
		}
		wantLive(t, string(policy), store, want)
	}
}

func TestNullAtAnyDepthNeverReplacesAValue(t *testing.T) {
	stored := fields{"top": "1", "db": fields{"password": "2"}, "list": []any{"3"}, "none": nil}
	for _, keys := range [][]string{secret.NewValue(stored).Keys(), {WholeSecret}} {
		store := &memStore{}
		h := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(stored, Change{Keys: keys}))
		for name, given := range map[string]fields{
			"a key":     {"top": nil},
			"an object": {"db": fields{"password": nil}},
			"a list":    {"list": []any{nil}},
		} {
			_, _, err := newRun(store).Put(t.Context(), h, giving(given, Change{Keys: keys, Intent: Intent{Changed: true}}))
			if !secret.Is(err, secret.Invalid) {
				t.Errorf("a null in %s of %q: got %v", name, keys, err)
			}
			wantLive(t, name, store, stored)
		}
		harmless := fields{"top": "1", "db": fields{"password": "4", "new": nil}, "list": []any{"3", nil}, "none": nil}
		mustPut(t, store, h, giving(harmless, Change{Keys: keys, Intent: Intent{Changed: true}}))
		wantLive(t, "nulls that replace nothing", store, harmless)
	}
}

func TestAdoptionInSyncWritesOnlyWhatIsKnownToDiffer(t *testing.T) {
	store := &memStore{}
	store.put(fields{"same": "1", "other": "old"})
	adopt := Change{Intent: Intent{IfExists: secret.Adopt, KeepInStep: true, Changed: true}}

	h := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"same": "1"}, adopt))
	if store.writes != 0 || len(h.Owned) != 0 {
		t.Errorf("an equal value: %d writes, owns %q", store.writes, h.Owned)
	}
	h = mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"same": "1", "other": "new"}, adopt))
	if len(h.Owned) != 1 || h.Owned[0] != "other" {
		t.Errorf("owns %q, want only the key that differed", h.Owned)
	}
	store.denyRead, adopt.Keys = true, []string{WholeSecret}
	mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"unseen": "1"}, adopt))
	wantLive(t, "at the end", store, fields{"same": "1", "other": "new"})
}

func TestDeposedResourceLeavesTheValueOfItsSuccessor(t *testing.T) {
	for _, policy := range []secret.OnDestroy{secret.RemoveOwn, secret.Remove, secret.Purge} {
		store := &memStore{}
		old := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"k": "1"}, Change{}))
		_, warnings, err := newRun(store).Destroy(t.Context(), old, Removal{Policy: policy, Cause: ledger.Deposed, Survived: true})
		if err != nil || len(warnings) != 1 {
			t.Errorf("%q: got %v, %v", policy, warnings, err)
		}
		wantLive(t, string(policy), store, fields{"k": "1"})
	}
}

// 0.1.0 marked the rev of a value that it took over.
func TestReleasedRefKeepsItsMarkUntilTheValueChanges(t *testing.T) {
	store := &memStore{}
	created := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"k": "1"}, Change{}))
	released := created.Export()
	released.Rev = "a1x2y3." + released.Rev
	m := FromExport(released)
	m.Keys, m.WOVersion, m.Seen = created.Keys, created.WOVersion, created.Seen
	store.edit("other", "1")
	if m = refreshed(t, store, m); m.Export() != released {
		t.Errorf("the ref became %s", m.Export())
	}
	store.edit("k", "2")
	if rev := refreshed(t, store, m).Export().Rev; strings.Contains(rev, ".") {
		t.Errorf("the mark in %q outlived the value", rev)
	}
}

// refreshed rebuilds h from its ref, as a later run does from state.
func refreshed(t *testing.T, store *memStore, h ManagedKeys) ManagedKeys {
	t.Helper()
	fromState := FromExport(h.Export())
	fromState.Keys, fromState.Owned, fromState.WOVersion, fromState.Seen = h.Keys, h.Owned, h.WOVersion, h.Seen
	h, _, err := newRun(store).Refresh(t.Context(), fromState)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func TestAcceptSeesTheValueThatStaysAndCanStopTheWrite(t *testing.T) {
	for ifExists, want := range map[secret.IfExists]string{secret.Adopt: "theirs", secret.Overwrite: "ours"} {
		store := &memStore{}
		store.put(fields{"key": "theirs"})
		var seen []string
		_, _, err := newRun(store).Put(t.Context(), ManagedKeys{Ref: testRef}, giving(fields{"key": "ours"}, Change{
			Intent: Intent{IfExists: ifExists},
			Derived: Derivation{Keys: []string{"field"}, Value: func(string, secret.Value) (secret.Value, error) {
				return secret.NewValue("rendered"), nil
			}},
			Accept: func(value secret.Value) error {
				seen = append(seen, value.Text())
				return secret.Errorf(secret.Invalid, "refused")
			},
		}))
		if !secret.Is(err, secret.Invalid) || len(seen) != 1 || seen[0] != want {
			t.Errorf("%s: Accept saw %q, and the error is %v", ifExists, seen, err)
		}
		wantLive(t, string(ifExists), store, fields{"key": "theirs"})
	}
}

func TestAdoptionIsNotSaidToKeepAValueThatAFieldWouldReplace(t *testing.T) {
	store := &memStore{}
	store.put(fields{"url": "theirs"})
	change := giving(fields{"k": "1"}, Change{Derived: Derivation{
		Keys: []string{"url"}, Value: func(string, secret.Value) (secret.Value, error) { return secret.NewValue("ours"), nil },
	}})
	_, _, err := newRun(store).Put(t.Context(), ManagedKeys{Ref: testRef}, change)
	if !secret.Is(err, secret.Exists) || !strings.Contains(err.Error(), "replaces the stored value") {
		t.Errorf("got %v", err)
	}
	change.IfExists = secret.Adopt
	mustPut(t, store, ManagedKeys{Ref: testRef}, change)
	wantLive(t, "after the adoption", store, fields{"k": "1", "url": "ours"})
}

func TestFailedReplacementDoesNotCallADeletedValueLive(t *testing.T) {
	store := &memStore{}
	store.put(fields{"theirs": "1"})
	m := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"k": "1"}, Change{}))
	store.setStatus(secret.StatusDeleted)
	mgr := newRun(store)
	if err := mgr.HandOver(t.Context(), refreshed(t, store, m), 0); err != nil || len(mgr.Ledger.ExitWarnings()) > 0 {
		t.Errorf("got %v, %v", mgr.Ledger.ExitWarnings(), err)
	}
	_, err := create(t, mgr, fields{"k": "2"})
	if !secret.Is(err, secret.Deleted) || strings.Contains(err.Error(), "still live") {
		t.Errorf("got %v", err)
	}
}

// create is the Create of a resource that gives its values, which may be the second half of a replacement.
func create(t *testing.T, mgr Manager, data fields) (ManagedKeys, error) {
	t.Helper()
	change := giving(data, Change{})
	prior, err := mgr.Predecessor(t.Context(), testRef, change.Keys, true)
	if err != nil {
		t.Fatal(err)
	}
	transition := Plan(prior, Wanted{Ref: testRef, Keys: change.Keys, Source: Given, IfExists: secret.Fail})
	applied, err := mgr.Apply(t.Context(), prior, transition, change)
	return applied.ManagedKeys, err
}

func TestRefreshNoticesARestoreThatUndoesTheLastChange(t *testing.T) {
	for name, row := range map[string]struct {
		happen   func(*memStore)
		restored bool
	}{
		"a restore": {func(s *memStore) { s.versions = s.versions[:1] }, true},
		"a restore, and another key since": {func(s *memStore) {
			s.versions = s.versions[:1]
			s.edit("other", "1")
			s.edit("other", "2")
		}, true},
		"an edit": {func(s *memStore) { s.edit("k", "theirs") }, false},
		"a secret that was made anew": {func(s *memStore) {
			s.versions, s.clock = nil, s.clock.Add(time.Minute)
			s.edit("k", "theirs")
		}, false},
		"a history that was pruned": {func(s *memStore) {
			for range keptVersions {
				s.edit("other", "1")
			}
		}, false},
	} {
		store := &memStore{}
		m := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"k": "first"}, Change{}))
		m = mustPut(t, store, m, giving(fields{"k": "second"}, Change{Intent: Intent{Changed: true}}))
		row.happen(store)
		after := refreshed(t, store, m)
		if after.Restored != row.restored || after.WOVersion <= m.WOVersion {
			t.Errorf("%s: Restored is %t, and wo_version went from %d to %d", name, after.Restored, m.WOVersion, after.WOVersion)
		}
		if row.restored && !after.Seen.RotationStart.Before(m.Seen.RotationStart) {
			t.Errorf("%s: the older value counts as fresh", name)
		}
	}
}

// Put is one write, without the transition that Apply starts from.
func (mgr Manager) Put(ctx context.Context, m ManagedKeys, change Change) (ManagedKeys, []secret.Warning, error) {
	op, err := mgr.put(ctx, m, change)
	return op.managed, op.warnings, err
}
