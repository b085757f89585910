package ownership

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/store/retry"
)

// The changes that wait for one secret are joined into one write. A store keeps only
// a few versions, ten in Vault, and a resource needs the version that it wrote to
// tell later whether its keys have changed.

// operation is one resource's put or Destroy.
type operation interface {
	// prepare returns the edit that the resource wants. It is called again, with the
	// secret as it then stands, each time that the write loses to another writer.
	prepare(ctx context.Context, at attempt) (edit, error)
	// finish records that the resource's edit, which may be empty, is in the given version.
	finish(lock *secretLock, own edit, after snapshot)
}

// attempt is one try at writing a batch.
type attempt struct {
	lock   *secretLock
	traits secret.Traits
	now    snapshot
	// afterLostWrite is true if exactly one version has appeared since a write of this
	// batch went unanswered, so that it is almost surely that write.
	afterLostWrite bool
}

// request is an operation that waits for its turn.
type request struct {
	operation
	// prior is what the resource knew of the secret before the operation.
	prior ManagedKeys
	// keys are all that the operation may touch.
	keys    []string
	options secret.WriteOptions
	// alone is true if the operation needs the whole secret to itself.
	alone bool

	// done is closed when err is final.
	done chan struct{}
	err  error
}

// submit returns when the operation is done, by this call or in another's batch.
func (mgr Manager) submit(ctx context.Context, ref secret.Ref, r *request) error {
	traits, err := mgr.Store.Traits(ctx, ref)
	if err != nil {
		return err
	}
	name, err := mgr.name(ctx, ref)
	if err != nil {
		return err
	}
	lock := lockOf(mgr.Ledger, name)
	r.done, r.alone = make(chan struct{}), r.alone || slices.Contains(r.keys, WholeSecret)
	lock.enqueue(r)
	select {
	case <-r.done:
		return r.err
	case <-ctx.Done():
		if lock.dequeue(r) {
			return ctx.Err()
		}
	case lock.Take() <- struct{}{}:
		defer lock.Unlock()
		if lock.dequeue(r) {
			if traits.History && !r.alone {
				time.Sleep(gatherTime(lock.writes))
			}
			mgr.commit(ctx, ref, lock, traits, lock.takeBatch(r))
		}
	}
	<-r.done
	return r.err
}

// gatherTime is how long a write waits for others to join it. A secret's first write
// in a run does not wait, since most secrets have one resource. After ten writes the
// history that waiting would save is gone.
func gatherTime(writes int) time.Duration {
	if writes == 0 || writes >= 10 {
		return 0
	}
	return min(25*time.Millisecond<<writes, 400*time.Millisecond)
}

func (l *secretLock) enqueue(r *request) {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	l.queue = append(l.queue, r)
}

// dequeue returns false if another's batch has taken the request.
func (l *secretLock) dequeue(r *request) bool {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	waiting := len(l.queue)
	l.queue = slices.DeleteFunc(l.queue, func(other *request) bool { return other == r })
	return len(l.queue) < waiting
}

// takeBatch adds to first the waiting requests that one write can serve too. They
// touch different keys, so each can prepare its edit without knowing of the others.
func (l *secretLock) takeBatch(first *request) []*request {
	l.queueMu.Lock()
	defer l.queueMu.Unlock()
	batch, keys := []*request{first}, first.keys
	l.queue = slices.DeleteFunc(l.queue, func(r *request) bool {
		joins := !first.alone && !r.alone && shareAWrite(r.options, first.options) && !slices.ContainsFunc(r.keys, among(keys))
		if joins {
			batch, keys = append(batch, r), slices.Concat(keys, r.keys)
		}
		return joins
	})
	return batch
}

// batchWrite is the joined edits of a batch.
type batchWrite struct {
	edit
	parts map[*request]edit
}

// commit carries out a batch, and tries again for as long as it loses to writers from
// outside this run. The caller holds the lock.
func (mgr Manager) commit(ctx context.Context, ref secret.Ref, lock *secretLock, traits secret.Traits, batch []*request) {
	var unanswered *batchWrite
	var err error
	deadline := time.Now().Add(mgr.Timeout)
	stopped := retry.Until(ctx, func() bool {
		batch, unanswered, err = mgr.try(ctx, ref, attempt{lock: lock, traits: traits}, batch, unanswered)
		return !secret.Is(err, secret.Conflict) || time.Now().After(deadline)
	})
	if stopped == nil && secret.Is(err, secret.Conflict) {
		err = secret.Errorf(secret.Conflict, "Someone else kept changing %s for %s, so the provider gave up rather than overwrite "+
			"their changes. Apply again when they have finished, or raise the provider's timeout.", ref.Whole(), mgr.Timeout)
	}
	if err = cmp.Or(stopped, err); unanswered != nil && err != nil {
		err = secret.Uncertain(err)
	}
	// One resource's value must not fail the others.
	oneMayBeAtFault := len(batch) > 1 && unanswered == nil && secret.Is(err, secret.Invalid, secret.Unsupported, secret.TooLarge)
	for _, r := range batch {
		if oneMayBeAtFault {
			mgr.commit(ctx, ref, lock, traits, []*request{r})
		} else {
			r.end(err)
		}
	}
}

func (r *request) end(err error) {
	r.err = err
	close(r.done)
}

// try makes one attempt. It ends the requests that fail by themselves and returns the
// others, with the last write that may have landed without an answer.
func (mgr Manager) try(
	ctx context.Context, ref secret.Ref, at attempt, batch []*request, unanswered *batchWrite,
) (_ []*request, _ *batchWrite, err error) {
	whole := isWhole(batch[0].keys)
	if at.now, err = mgr.readForAttempt(ctx, ref, whole, at); err != nil {
		return batch, unanswered, err
	}
	if whole {
		at.now = at.now.seenBy(batch[0].prior)
	}
	at.lock.remember(at.now, whole)
	if unanswered != nil && unanswered.landedIn(at.now) {
		unanswered.finish(at.lock, at.now)
		return batch, nil, nil
	}
	at.afterLostWrite = unanswered != nil && at.now.Serial == unanswered.base.Serial+1

	w := &batchWrite{edit: edit{base: at.now, whole: whole, set: map[string]any{}}, parts: map[*request]edit{}}
	batch = slices.DeleteFunc(batch, func(r *request) bool {
		part, err := r.prepare(ctx, at)
		if err != nil && unanswered != nil {
			err = secret.Uncertain(err)
		}
		if err != nil {
			r.end(err)
			return true
		}
		w.parts[r] = part
		maps.Copy(w.set, part.set)
		w.remove, w.purge = append(w.remove, part.remove...), part.purge
		return false
	})
	if len(batch) == 0 {
		return nil, nil, nil
	}
	after, err := mgr.send(ctx, ref, at, w.edit, optionsOf(batch))
	switch {
	case err == nil:
		w.finish(at.lock, after)
	case secret.AsError(err).Uncertain:
		unanswered = w
	case unanswered == nil && !secret.Is(err, secret.Conflict):
		batch = slices.DeleteFunc(batch, func(r *request) bool { return w.excuse(r, at) })
	}
	return batch, unanswered, err
}

// optionsOf adds the earliest version that a resource of the batch is known to have written.
func optionsOf(batch []*request) secret.WriteOptions {
	options := batch[0].options
	for _, r := range batch {
		wrote := len(r.prior.Owned) > 0 && !r.prior.Seen.TookOver
		if wrote && (options.OwnWrite.At.IsZero() || r.prior.Changed.At.Before(options.OwnWrite.At)) {
			options.OwnWrite = r.prior.Changed
		}
	}
	return options
}

// excuse ends a request that needed nothing of a write that was refused.
func (w *batchWrite) excuse(r *request, at attempt) bool {
	part := w.parts[r]
	if !part.empty() || part.purge {
		return false
	}
	r.finish(at.lock, part, at.now)
	r.end(nil)
	return true
}

func (w *batchWrite) finish(lock *secretLock, after snapshot) {
	if !w.empty() && after.Status == secret.StatusLive {
		lock.writes++
		lock.deletedByThisRun, lock.deletedWithOthersKeys = false, false
		lock.remember(after, w.whole)
	}
	for r, part := range w.parts {
		r.finish(lock, part, after)
	}
}

// send makes the store show the edit, and returns the secret as it then is.
func (mgr Manager) send(ctx context.Context, ref secret.Ref, at attempt, e edit, options secret.WriteOptions) (snapshot, error) {
	fields := e.result()
	switch {
	case e.empty() && e.purge:
		return snapshot{}, mgr.Store.Purge(ctx, ref.Whole())
	case e.empty():
		return at.now, nil
	case len(fields) == 0:
		// Someone else's secret stays, and is written with no keys.
		if err := mgr.removeSecret(ctx, ref.Whole(), at, e.purge, options); !secret.Is(err, secret.Foreign) {
			return snapshot{}, err
		}
	}
	written, err := mgr.write(ctx, ref, e, at.traits, options)
	written.Status = secret.StatusLive
	return snapshot{Meta: written, fields: fields}, err
}

// removeSecret deletes a secret whose last key has gone.
//
// No store purges on a condition. So a purge first deletes the version that was
// checked, which in most stores shuts other writers out, and goes on only if no newer
// version has appeared.
func (mgr Manager) removeSecret(ctx context.Context, ref secret.Ref, at attempt, purge bool, options secret.WriteOptions) error {
	options.AnyCreator = purge
	// The right to purge does not include the right to soft-delete.
	if err := mgr.Store.Remove(ctx, ref, at.now.Meta, options); err != nil && !(purge && secret.Is(err, secret.Denied)) {
		return err
	} else if err == nil && !at.traits.Versioned {
		return nil // with no history, that was for good
	}
	at.lock.deletedByThisRun = true
	meta, err := mgr.Store.Describe(ctx, ref)
	switch {
	case err != nil:
		return err
	case meta.Status == secret.StatusLive && !meta.Revision().Equal(at.now.Revision()):
		return secret.Errorf(secret.Conflict, "%s was written by someone else while it was being deleted. "+
			"Check the secret, and run again.", ref)
	case purge && meta.Status != secret.StatusMissing:
		return mgr.Store.Purge(ctx, ref)
	}
	return nil
}
