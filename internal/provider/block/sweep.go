package block

import (
	"sync"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/lease"
)

// LeaseWarningSummary heads every warning about a lease, in a diagnostic or after the sweep.
const LeaseWarningSummary = "Credential not renewed or not revoked"

// Holdings are the leases and connections that a process must end before it exits, whichever of its runs opened them.
type Holdings struct {
	leases lease.Keeper

	mu      sync.Mutex
	closers []func()
}

// Sweep ends what is still held, and returns the problems with leases that no diagnostic
// has reported. It gives up on a server that makes no progress for as long as patience.
func (h *Holdings) Sweep(patience time.Duration) []string {
	h.mu.Lock()
	closers := h.closers
	h.closers = nil
	h.mu.Unlock()
	// Connections close first, so that none outlives the leased login that opened it.
	for _, closer := range closers {
		closer()
	}
	return h.leases.Sweep(patience)
}

// CloseAtExit has the sweep call closer, before it ends any lease.
func (r *Run) CloseAtExit(closer func()) {
	r.holdings.mu.Lock()
	defer r.holdings.mu.Unlock()
	r.holdings.closers = append(r.holdings.closers, closer)
}
