package retry

import (
	"context"
	"sync"
	"time"
)

// WithTimeout is context.WithTimeout for a store that has a Quota: the clock stands still
// while a request waits for its turn. A long queue is the run's own doing, and says
// nothing about the server. The context has no Deadline of its own, since that may move.
func WithTimeout(parent context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	t := &timeout{Context: parent, left: limit, since: time.Now()}
	t.ended, t.end = context.WithCancelCause(context.Background())
	t.timer = time.AfterFunc(limit, func() { t.end(context.DeadlineExceeded) })
	detach := context.AfterFunc(parent, func() { t.end(parent.Err()) })
	if err := parent.Err(); err != nil {
		t.end(err) // AfterFunc would get there a moment later
	}
	return t, func() {
		detach()
		t.timer.Stop()
		t.end(context.Canceled)
	}
}

// timeout has its own Done and Err. If it wrapped context.WithCancel, the contexts made
// from it would report a timeout as an interruption.
type timeout struct {
	context.Context // the parent
	ended           context.Context
	end             context.CancelCauseFunc
	timer           *time.Timer

	mu      sync.Mutex
	left    time.Duration
	since   time.Time // when the clock last started
	waiting int       // how many requests hold the clock
}

type timeoutKey struct{}

func (t *timeout) Done() <-chan struct{} { return t.ended.Done() }

func (t *timeout) Err() error {
	if err := t.Context.Err(); err != nil {
		t.end(err)
	}
	return context.Cause(t.ended)
}

func (t *timeout) Value(key any) any {
	if key == (timeoutKey{}) {
		return t
	}
	return t.Context.Value(key)
}

func (t *timeout) stop() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting++; t.waiting == 1 {
		t.timer.Stop()
		t.left -= time.Since(t.since)
	}
}

func (t *timeout) start() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.waiting--; t.waiting == 0 && t.ended.Err() == nil {
		t.since = time.Now()
		t.timer.Reset(t.left)
	}
}

// stopClocks holds every timeout around ctx: the request's, and its operation's.
func stopClocks(ctx context.Context) (restart func()) {
	t, ok := ctx.Value(timeoutKey{}).(*timeout)
	if !ok {
		return func() {}
	}
	t.stop()
	restartOuter := stopClocks(t.Context)
	return func() {
		restartOuter()
		t.start()
	}
}
