package lease

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

const (
	// longestSweep bounds a sweep in which leases keep ending.
	longestSweep = 30 * time.Second
	// requestPatience is how long the sweep waits for a pending request. It is short, because a request that
	// hangs may be the reason why the user pressed Ctrl-C.
	requestPatience = 1500 * time.Millisecond

	unansweredRequest = "A request to %s had no answer yet when the provider had to exit. " +
		"If the server created a credential for it, that credential stays valid until its TTL ends."
)

// Sweep ends, in parallel, every lease that is still held and those that pending requests bring. It gives up when
// no lease has ended for as long as patience. It returns the problems that End has not reported, in whole
// sentences. Nothing can be borrowed afterwards.
func (k *Keeper) Sweep(patience time.Duration) []string {
	ctx, cancel := context.WithTimeout(context.Background(), longestSweep)
	defer cancel()
	k.mu.Lock()
	k.swept, k.lastProgress = true, time.Now()
	pending := slices.Collect(maps.Keys(k.pending))
	k.mu.Unlock()
	s := sweep{Keeper: k, ctx: ctx, attempted: map[*Lease]bool{}}

	// The first round leaves out the logins, which are needed to revoke the rest. It gets only part of the
	// patience: if a lease hangs, there must be time to revoke its parent, which ends that lease too.
	firstPatience := patience * 3 / 4
	firstRound := s.start(func(l *Lease) bool { return !l.terms.Login }, (*Lease).release)
	for _, req := range pending {
		s.wait(req.done, min(firstPatience, requestPatience))
	}
	lateArrivals := s.start(func(l *Lease) bool { return !l.terms.Login && l.state == inUse }, (*Lease).release)
	s.wait(lateArrivals, firstPatience)
	s.wait(firstRound, firstPatience)

	// The second round ends the logins, and the leases that still wait for a dependent. If the first round
	// stalled, progress in the second does not extend the sweep: the lease that hangs would use up that time too.
	k.mu.Lock()
	stalled, deadline := time.Since(k.lastProgress) >= firstPatience, k.lastProgress.Add(patience)
	k.mu.Unlock()
	secondRound := s.start(func(l *Lease) bool { return !s.attempted[l] }, (*Lease).endNow)
	if stalled {
		var stop context.CancelFunc
		s.ctx, stop = context.WithDeadline(ctx, deadline)
		defer stop()
	}
	s.wait(secondRound, patience)
	s.wait(firstRound, patience)
	return k.reportProblems()
}

// A sweep is one call of Keeper.Sweep.
type sweep struct {
	*Keeper
	ctx       context.Context
	attempted map[*Lease]bool // leases that had no dependent when they were picked, so ending began at once
}

// start calls end on each picked lease, in parallel. The channel is closed when all the calls have returned.
func (s *sweep) start(pick func(*Lease) bool, end func(*Lease, context.Context)) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	var wg sync.WaitGroup
	ctx := s.ctx
	for l := range s.leases {
		if pick(l) {
			l.markReleased()
			s.attempted[l] = l.dependents == 0
			wg.Go(func() { end(l, ctx) })
		}
	}
	done := make(chan struct{})
	go func() {
		wg.Wait()
		close(done)
	}()
	return done
}

// wait returns once done is closed, or no lease has ended for as long as patience.
func (s *sweep) wait(done <-chan struct{}, patience time.Duration) {
	for {
		s.mu.Lock()
		left := patience - time.Since(s.lastProgress)
		s.mu.Unlock()
		if left <= 0 {
			return
		}
		select {
		case <-done:
			return
		case <-s.ctx.Done():
			return
		case <-time.After(left):
		}
	}
}

// reportProblems returns the problems that have not been reported yet, and marks them as reported.
func (k *Keeper) reportProblems() []string {
	k.mu.Lock()
	defer k.mu.Unlock()
	var messages []string
	for l := range k.leases {
		p := &l.problems
		// Unless the server gave an error, all that matters is whether the credential may still be live.
		if p.endErr == nil || secret.Is(p.endErr, secret.Interrupted) {
			p.endErr = nil
			if l.state != ended && l.oursToRevoke() && !l.ancestorRevoked() {
				p.endErr = secret.Errorf(secret.Unreachable, "There was no answer before the provider had to exit.")
			}
		}
		if err := l.problem(); err != nil && !p.reported {
			messages = append(messages, err.Error())
		}
		p.reported = true
	}
	for req := range k.pending {
		messages = append(messages, fmt.Sprintf(unansweredRequest, req.what))
	}
	slices.Sort(messages)
	return messages
}

// ancestorRevoked reports whether a lease that this one dies with was revoked.
func (l *Lease) ancestorRevoked() bool {
	p := l.parent
	return p != nil && (p.state == ended && p.oursToRevoke() || p.ancestorRevoked())
}
