package ledger

import (
	"maps"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// A consumer gets a secret as bare text, or as unknown. What follows lets it find out where that text has come from.

// Outlook is what a plan does to the value of one key in a store.
type Outlook struct {
	// Stays is true if the value surely stays the same.
	Stays bool
	// Edited is true if the resource that manages the key has a change all the same.
	Edited bool
	// Given is what the plan knows of the keys that the resource will write. What it writes again as it is stays too.
	Given secret.Value
}

// NoteOutlook records the outlook of some keys of a secret. The last one counts, since for a
// replacement the CLI first asks for an ordinary plan.
func (l *Ledger) NoteOutlook(ref secret.Ref, keys []string, outlook Outlook) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.outlooks == nil {
		l.outlooks = map[secret.Ref]Outlook{}
	}
	for _, ref.Key = range keys {
		l.outlooks[ref] = outlook
	}
}

// Outlooks returns what has been noted so far, by the ref of each key.
func (l *Ledger) Outlooks() map[secret.Ref]Outlook {
	l.mu.Lock()
	defer l.mu.Unlock()
	return maps.Clone(l.outlooks)
}

// NoteOpened records a value that an ephemeral block has given to the CLI.
func (l *Ledger) NoteOpened(value secret.Value) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.opened = append(l.opened, value)
}

// Opened returns those values.
func (l *Ledger) Opened() []secret.Value {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.opened)
}
