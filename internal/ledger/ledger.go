// Package ledger is what one run's resources tell each other. The CLI tells a resource
// nothing about its siblings or about the one that it replaces, so each records here
// what it plans for a secret or an account, and what it has done to it.
package ledger

import (
	"crypto/rand"
	"sync"
	"sync/atomic"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Whole takes the place of a key where a resource manages all of a secret, or an account.
const Whole = ""

// Ledger belongs to one plan or one apply. The zero value is ready.
type Ledger struct {
	applying atomic.Bool

	mu    sync.Mutex
	runID string
	// The maps are by the name of a secret or an account, and tallies then by key.
	locks   map[string]*Lock
	planned map[string]plannedUses
	tallies map[string]map[string]*tally

	outlooks     map[secret.Ref]Outlook
	opened       []secret.Value
	handOvers    []any
	exitWarnings []secret.Warning
	// highestDestroyed is the highest wo_version that this run has destroyed.
	highestDestroyed int64
}

// BeginApply records that the CLI has called a Create, an Update or a Delete.
func (l *Ledger) BeginApply() { l.applying.Store(true) }

// Applying reports whether the apply has begun. The CLI repeats a resource's plan just
// before its change, and nothing tells the first such plan from that of a run which only plans.
func (l *Ledger) Applying() bool { return l.applying.Load() }

// id tells this run from every other.
func (l *Ledger) id() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runID == "" {
		l.runID = rand.Text()
	}
	return l.runID
}
