package rotation

import (
	"cmp"
	"slices"
	"time"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Record is what the last apply knew of an account's credentials. It is kept in private
// state, so its JSON names are a released format, and nothing in it comes from a secret.
// It is zero before the first apply, and has only its Holder after a taint.
type Record struct {
	// Holder is the ID in the resource's Claim. It is an attribute, since the CLI drops a tainted resource's private state.
	Holder string `json:"-"`
	// Account is that of the Inventory.
	Account string `json:"account,omitempty"`
	// Current is the ID of the published credential, and Revision a version of the secret that held it.
	Current  string          `json:"current,omitempty"`
	Revision secret.Revision `json:"revision,omitzero"`
	// Key is the Entry.Key of that credential, unless it is the same as Current.
	Key string `json:"key,omitempty"`
	// Held are the keys of the credentials that the resource made or took over, and Made those of the former.
	Held []string `json:"ids,omitempty"`
	Made []string `json:"made,omitempty"`
	// PublishedAt is the time from which rotate_after counts.
	PublishedAt time.Time `json:"published_at,omitzero"`
	// ReplacedAt is the time from which overlap counts. It is zero if there is no previous credential.
	ReplacedAt time.Time `json:"replaced_at,omitzero"`
	// PutOff is true if a rotation was asked for during an overlap, and has not been made.
	PutOff bool `json:"put_off,omitempty"`

	// Only 0.2.0 wrote these two. Its Held and Made have IDs in place of keys, and Inherited
	// says that the older of two credentials with one ID was not made.
	Stamp     string `json:"stamp,omitempty"`
	Inherited bool   `json:"inherited,omitempty"`
}

// Known reports whether an apply has filled in the record.
func (r Record) Known() bool { return r.Account != "" }

// MadeCurrent reports whether the resource made the published credential.
func (r Record) MadeCurrent() bool { return slices.Contains(r.Made, r.currentKey()) }

func (r Record) currentKey() string { return cmp.Or(r.Key, r.Current) }

// ForAnotherServer returns the record to go on with when the resource is pointed at another
// server, where an account may happen to have the same number.
func (r Record) ForAnotherServer() Record {
	r.Account = "on another server"
	return r
}

// withKeys translates a record of 0.2.0. An ID that credentials share or reuse counts only if none has been added since.
func (r Record) withKeys(entries []Entry, stamp string) Record {
	if r.Stamp == "" {
		return r
	}
	old := r
	r.Held, r.Made, r.Stamp, r.Inherited = nil, nil, "", false
	for i, e := range entries {
		if stamp != old.Stamp && e.Key != e.ID || e.ID != old.Current && !slices.Contains(old.Held, e.ID) {
			continue
		}
		r.Held = append(r.Held, e.Key)
		if slices.Contains(old.Made, e.ID) && !(old.Inherited && i == 0) {
			r.Made = append(r.Made, e.Key)
		}
		if e.ID == old.Current {
			r.Key = e.Key
		}
	}
	if r.Key == "" && old.MadeCurrent() {
		r.Made = append(r.Made, r.Current)
	}
	return r
}

// Assumed returns the findings if nothing has happened since the record was made.
func (r Record) Assumed() Findings {
	if r.ReplacedAt.IsZero() {
		return Findings{}
	}
	return Findings{Second: Previous}
}

// Timing is the arguments that say when.
type Timing struct {
	// RotateAfter is zero for never.
	RotateAfter, Overlap time.Duration
}

// RetireAt is zero if there is no previous credential.
func (t Timing) RetireAt(r Record) time.Time {
	if r.ReplacedAt.IsZero() {
		return time.Time{}
	}
	return r.ReplacedAt.Add(t.Overlap)
}

// RotateAt is zero if no rotation is foreseen. It is never before RetireAt.
func (t Timing) RotateAt(r Record) time.Time {
	due := r.PublishedAt
	switch {
	case r.PutOff:
	case t.RotateAfter == 0 || !r.Known():
		return time.Time{}
	default:
		due = due.Add(t.RotateAfter)
	}
	if retireAt := t.RetireAt(r); retireAt.After(due) {
		return retireAt
	}
	return due
}

// Shown is a time as a user sees it. It rounds up, so that a plan made at a time that is shown does act.
func Shown(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Add(time.Second - time.Nanosecond).UTC().Format(time.RFC3339)
}
