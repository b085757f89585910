package lease

import (
	"context"
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Keeper holds the leases of one process. The zero value is ready.
type Keeper struct {
	mu      sync.Mutex
	leases  map[*Lease]struct{}
	pending map[*request]struct{}
	swept   bool
	// lastProgress is when the sweep began or a credential was last revoked. The sweep's patience counts from it.
	lastProgress time.Time
}

// A request is a call of Borrow whose credential may still arrive.
type request struct {
	what string
	done chan struct{} // closed once the credential is with the caller or released, or there is none
}

// endingKey marks the context of Terms.End. Revoking may need a new login, so Borrow accepts such a context
// even after the sweep has begun.
type endingKey struct{}

// Hold takes charge of something that exists already, such as the user's token.
// The parent may be nil.
func (k *Keeper) Hold(parent *Lease, terms Terms) *Lease {
	k.mu.Lock()
	defer k.mu.Unlock()
	l := &Lease{keeper: k, terms: terms}
	if !terms.Standalone {
		l.parent = parent
	}
	if !terms.Standalone || terms.End != nil {
		l.dependsOn = parent
		parent.addDependent()
	}
	if terms.TTL > 0 {
		l.extend(time.Now(), terms.TTL)
	}
	if k.leases == nil {
		k.leases = map[*Lease]struct{}{}
	}
	k.leases[l] = struct{}{}
	return l
}

// Borrow asks a server for a credential that the run must give back. It calls issue, and holds the credential
// as a dependent of parent, which may be nil. The lease is nil if issue fails or returns nil terms. The argument
// what names the request in messages, and is usually its path.
//
// Borrow returns as soon as ctx ends, but the context that issue gets does not end with it: only the server's
// reply tells how to revoke the credential. So issue needs a deadline of its own, and should start no new attempt
// once ctx has ended. A credential that arrives after that, or along with an error, is ended at once.
func Borrow[T any](
	ctx context.Context, k *Keeper, parent *Lease, what string, issue func(context.Context) (T, *Terms, error),
) (T, *Lease, error) {
	var none T
	req, err := k.beginRequest(ctx, parent, what)
	if err != nil {
		return none, nil, err
	}
	type outcome struct {
		value T
		lease *Lease
		err   error
	}
	handOver := make(chan outcome)
	go func() {
		defer k.finishRequest(req)
		detached := context.WithoutCancel(ctx)
		value, terms, err := issue(detached)
		var l *Lease
		if terms != nil {
			l = k.Hold(parent, *terms)
		}
		parent.removeDependent(detached)
		result := outcome{value, l, nil}
		if err != nil {
			result = outcome{err: err}
		}
		select {
		case handOver <- result:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		if l != nil {
			l.release(detached)
		}
	}()
	select {
	case result := <-handOver:
		return result.value, result.lease, result.err
	case <-ctx.Done():
		return none, nil, secret.AsError(ctx.Err())
	}
}

// beginRequest registers a request, so that the sweep waits for it and parent is not ended under it.
func (k *Keeper) beginRequest(ctx context.Context, parent *Lease, what string) (*request, error) {
	if err := ctx.Err(); err != nil {
		return nil, secret.AsError(err)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.swept && ctx.Value(endingKey{}) == nil {
		return nil, secret.Errorf(secret.Interrupted, "The provider is shutting down, and requests no more credentials.")
	}
	req := &request{what: what, done: make(chan struct{})}
	if k.pending == nil {
		k.pending = map[*request]struct{}{}
	}
	k.pending[req] = struct{}{}
	parent.addDependent()
	return req, nil
}

func (k *Keeper) finishRequest(req *request) {
	k.mu.Lock()
	defer k.mu.Unlock()
	delete(k.pending, req)
	close(req.done)
}
