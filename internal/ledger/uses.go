package ledger

import (
	"context"
	"slices"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// Use is what a plan has one resource do with keys of a secret, or with an account.
type Use int

// The uses.
const (
	// Keeps is for what the resource manages already and goes on managing.
	Keeps Use = iota
	// Takes is for a creation, an import or a rename, whose result depends on what is there.
	Takes
	// Overwrites is for a creation whose result is the same whatever is there.
	Overwrites
	// Copies is for the source of initial_value_from.
	Copies
	// Removes is for what a destroy, a rename or a change of place takes away.
	Removes
)

// Clash is what is wrong with two resources' uses of one key or account.
type Clash int

// The clashes, from the mildest.
const (
	NoClash Clash = iota
	// BothManage means that two resources will manage the same thing.
	BothManage
	// Race means that the result depends on which of the two the CLI runs first.
	Race
)

// clashOf does not depend on the order of its arguments.
func clashOf(a, b Use) Clash {
	a, b = min(a, b), max(a, b)
	switch {
	case b == Removes && (a == Takes || a == Copies):
		return Race
	case b == Removes || b == Copies:
		return NoClash
	}
	return BothManage
}

// plannedUses holds the uses of each key of one secret.
type plannedUses map[string][]Use

// NotePlanned records a resource's use of the named secret or account, and returns its
// worst clash with a use recorded earlier, and the keys that have it. With no keys, the
// use is of the whole.
//
// The CLI repeats plans during the apply, among them that of a resource which
// create_before_destroy has just replaced. Nothing clashes once the apply has begun.
func (l *Ledger) NotePlanned(name string, use Use, keys ...string) (Clash, []string) {
	if l.Applying() {
		return NoClash, nil
	}
	if len(keys) == 0 {
		keys = []string{Whole}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.planned == nil {
		l.planned = map[string]plannedUses{}
	}
	if l.planned[name] == nil {
		l.planned[name] = plannedUses{}
	}
	uses, worst, clashing := l.planned[name], NoClash, map[Clash][]string{}
	for _, key := range keys {
		clash := NoClash
		for _, earlier := range uses.overlapping(key) {
			clash = max(clash, clashOf(earlier, use))
		}
		if clash == Race && l.tallies[name][key].twiceInState() {
			clash = NoClash
		}
		worst, clashing[clash] = max(worst, clash), append(clashing[clash], key)
	}
	for _, key := range keys {
		if !slices.Contains(uses[key], use) {
			uses[key] = append(uses[key], use)
		}
	}
	return worst, clashing[worst]
}

// Planned reports whether a resource that was planned earlier in this run has a use for the named secret.
func (l *Ledger) Planned(name string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.planned[name]) > 0
}

// Taken reports whether an earlier resource of this run has a key of the named secret: it has planned to, or has claimed it.
func (l *Ledger) Taken(ctx context.Context, name, key string) bool {
	lock, err := l.Lock(ctx, name)
	if err != nil {
		return false
	}
	defer lock.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	return lock.Claimed(key) || slices.Contains(l.planned[name][key], Overwrites)
}

func (p plannedUses) overlapping(key string) []Use {
	if key != Whole {
		return slices.Concat(p[key], p[Whole])
	}
	var all []Use
	for _, uses := range p {
		all = append(all, uses...)
	}
	return all
}

// RaceError explains a Race over something, such as `the role "shop"`, to the user of
// the given type of resource. The CLI does not tell a provider its resources' addresses.
func RaceError(what, resourceType string) error {
	return secret.Errorf(secret.Duplicate, `This plan takes %s away from one resource, and gives it to another. `+
		`Terraform may do the two steps in either order, and if the removal comes last, it is lost. `+
		`If you renamed the resource or changed its for_each key, add a moved block with the old and the new address:

  moved {
    from = %[2]s.OLD
    to   = %[2]s.NEW
  }

If the resource uses count and its list has shifted, change to for_each, and move each index to its key. `+
		`Otherwise apply the removal first, and add the new resource afterwards.`, what, resourceType)
}
