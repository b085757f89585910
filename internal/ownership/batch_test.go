package ownership

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// createTogether creates one resource for each value, all in one run and at once.
func createTogether(t *testing.T, mgr Manager, values []string) ([]ManagedKeys, []error) {
	created, errs := make([]ManagedKeys, len(values)), make([]error, len(values))
	var wg sync.WaitGroup
	for i, value := range values {
		wg.Go(func() {
			created[i], _, errs[i] = mgr.Put(t.Context(), ManagedKeys{Ref: testRef}, giving(fields{fmt.Sprint("k", i): value}, Change{}))
		})
	}
	wg.Wait()
	return created, errs
}

func TestWritesThatWaitForOneSecretAreJoined(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memStore{}
		created, errs := createTogether(t, newRun(store), make([]string, 30))
		if len(store.live()) != 30 || store.writes > 2 {
			t.Fatalf("%d keys in %d writes, %v", len(store.live()), store.writes, errs)
		}
		for _, m := range created {
			if after := refreshed(t, store, m); after.WOVersion != m.WOVersion || len(after.Owned) != 1 {
				t.Errorf("%q did not settle", m.Keys)
			}
		}
	})
}

func TestJoinedWriteWhoseReplyIsLostCountsForAll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memStore{}
		mgr := newRun(store)
		if _, _, err := mgr.Put(t.Context(), ManagedKeys{Ref: testRef}, giving(fields{"first": "1"}, Change{})); err != nil {
			t.Fatal(err)
		}
		store.fault = loseReply(secret.Conflict)
		created, errs := createTogether(t, mgr, make([]string, 5))
		for i, m := range created {
			if errs[i] != nil || len(m.Owned) != 1 || store.writes != 2 {
				t.Errorf("resource %d owns %q after %d writes, %v", i, m.Owned, store.writes, errs[i])
			}
		}
	})
}

// picky refuses one value, as a store does one that is too large.
type picky struct{ *memStore }

func (p picky) Write(ctx context.Context, ref secret.Ref, v secret.Value, base secret.Meta, o secret.WriteOptions) (secret.Meta, error) {
	for _, text := range v.Strings() {
		if text == "huge" {
			return secret.Meta{}, secret.Errorf(secret.TooLarge, "too large")
		}
	}
	return p.memStore.Write(ctx, ref, v, base, o)
}

func TestValueThatIsRefusedDoesNotFailThoseJoinedToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memStore{}
		mgr := newRun(store)
		mgr.Store = picky{store}
		_, errs := createTogether(t, mgr, []string{"1", "2", "huge", "4", "5"})
		for i, err := range errs {
			if (err != nil) != (i == 2) {
				t.Errorf("resource %d: %v", i, err)
			}
		}
		wantLive(t, "after the run", store, fields{"k0": "1", "k1": "2", "k3": "4", "k4": "5"})
	})
}

func TestEqualValueIsWrittenOnlyForAReplacementOrNewOptions(t *testing.T) {
	bumped := Intent{Given: true, Changed: true}
	for name, row := range map[string]struct {
		change   Change
		replaced bool
		writes   int
	}{
		"a new _wo_version": {change: Change{Intent: bumped}},
		"a new kms_key_id":  {change: Change{Intent: bumped, NewOptions: true}, writes: 1},
		"a replacement":     {replaced: true, writes: 1},
	} {
		store := &memStore{}
		store.put(fields{"k": "same"})
		m := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"k": "same"}, Change{Intent: Intent{IfExists: secret.Adopt}}))
		mgr := newRun(store)
		var err error
		if row.replaced {
			if err := mgr.HandOver(t.Context(), m, 0); err != nil {
				t.Fatal(err)
			}
			m, err = create(t, mgr, fields{"k": "same"})
		} else {
			m, _, err = mgr.Put(t.Context(), m, giving(fields{"k": "same"}, row.change))
		}
		if err != nil || store.writes != row.writes || len(m.Owned) != 1 {
			t.Errorf("%s: %d writes, owns %q, %v", name, store.writes, m.Owned, err)
		}
	}
}

// raced lets another writer add a key just before the first step of a deletion.
type raced struct {
	*memStore
	race func()
}

func (r raced) Remove(ctx context.Context, ref secret.Ref, base secret.Meta, _ secret.WriteOptions) error {
	r.race()
	return r.memStore.Remove(ctx, ref, base, secret.WriteOptions{})
}

func (r raced) Purge(ctx context.Context, ref secret.Ref) error {
	r.race()
	return r.memStore.Purge(ctx, ref)
}

func TestPurgeSparesAKeyWrittenAfterItsCheck(t *testing.T) {
	store := &memStore{}
	m := mustPut(t, store, ManagedKeys{Ref: testRef}, giving(fields{"ours": "1"}, Change{}))
	mgr := newRun(store)
	mgr.Store = raced{store, sync.OnceFunc(func() { store.edit("theirs", "2") })}
	if _, _, err := mgr.Destroy(t.Context(), m, Removal{Policy: secret.Purge}); !secret.Is(err, secret.Exists) {
		t.Errorf("got %v", err)
	}
	wantLive(t, "after the purge", store, fields{"ours": "1", "theirs": "2"})
}

// readOnly denies every write.
type readOnly struct{ *memStore }

func (readOnly) Write(context.Context, secret.Ref, secret.Value, secret.Meta, secret.WriteOptions) (secret.Meta, error) {
	return secret.Meta{}, secret.Errorf(secret.Denied, "denied")
}

func TestDeniedWriteDoesNotFailAnAdoptionJoinedToIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store := &memStore{}
		mgr := newRun(store)
		if _, _, err := mgr.Put(t.Context(), ManagedKeys{Ref: testRef}, giving(fields{"first": "1"}, Change{})); err != nil {
			t.Fatal(err)
		}
		store.edit("old", "theirs")
		mgr.Store = readOnly{store}
		var wg sync.WaitGroup
		for _, key := range []string{"old", "new"} {
			wg.Go(func() {
				adopting := giving(fields{key: "1"}, Change{Intent: Intent{IfExists: secret.Adopt}})
				if _, _, err := mgr.Put(t.Context(), ManagedKeys{Ref: testRef}, adopting); (err != nil) != (key == "new") {
					t.Errorf("%s: %v", key, err)
				}
			})
		}
		wg.Wait()
	})
}

func TestOnlyAValueThatTheResourceBroughtShowsWhoCreatedTheSecret(t *testing.T) {
	for name, row := range map[string]struct {
		there    fields
		ifExists secret.IfExists
		proves   bool
	}{
		"created":                         {proves: true},
		"overwritten with the same value": {there: fields{"k": "1"}, ifExists: secret.Overwrite},
		"adopted, and then given again":   {there: fields{"k": "1"}, ifExists: secret.Adopt},
	} {
		store := &memStore{}
		if row.there != nil {
			store.put(row.there)
		}
		change := giving(fields{"k": "1"}, Change{Intent: Intent{Changed: true, IfExists: row.ifExists}})
		m := mustPut(t, store, mustPut(t, store, ManagedKeys{Ref: testRef}, change), change)
		m = refreshed(t, store, m)
		if proof := optionsOf([]*request{{prior: m}}).OwnWrite; len(m.Owned) == 0 || (proof.Version == "1") != row.proves {
			t.Errorf("%s: owns %v, and claims the write %v", name, m.Owned, proof)
		}
	}
}

func TestSecretThatAppearsAfterTheRepeatedPlanIsNotWrittenOver(t *testing.T) {
	for theirKey, refused := range map[string]bool{"ours": true, "theirs": false} {
		synctest.Test(t, func(t *testing.T) {
			store := &memStore{}
			mgr := newRun(store)
			mgr.Ledger.BeginApply()
			if found, err := mgr.Occupancy(t.Context(), testRef, []string{"ours"}); err != nil || len(found.Taken) > 0 {
				t.Fatal(found, err)
			}
			store.edit(theirKey, "kept")
			change := giving(fields{"ours": "new"}, Change{Intent: Intent{IfExists: secret.Fail}})
			_, _, err := mgr.Put(t.Context(), ManagedKeys{Ref: testRef}, change)
			if secret.Is(err, secret.Exists) != refused || store.live()[theirKey] != "kept" || !refused && store.live()["ours"] != "new" {
				t.Errorf("beside the key %s, the secret has %v after %v", theirKey, store.live(), err)
			}
		})
	}
}
