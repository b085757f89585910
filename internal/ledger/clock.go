package ledger

import "time"

// never is later than anything falls due.
var never = time.Date(9999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Clock is PlanTime or PlanTimeThatWaits.
type Clock func(now, refreshedAt time.Time, changes bool) (at, latest time.Time)

// PlanTime returns the time by which a plan decides what is due. The CLI repeats the plan
// of a change at apply, with nothing to tell the two apart, and refuses a result that has
// changed. So a plan cannot simply ask the clock.
//
// refreshedAt is the time of the last refresh, or zero if the resource was changed since.
// changes is true if the resource has a change whatever the clock says.
//
// The repeat may go by a time as late as latest. A plan must leave unknown whatever a
// step that falls due in between would change.
func PlanTime(now, refreshedAt time.Time, changes bool) (at, latest time.Time) {
	if changes && refreshedAt.IsZero() {
		// Any nearer limit would move with the clock, and could pass a due time between a plan and its repeat.
		return now, never
	}
	return PlanTimeThatWaits(now, refreshedAt, changes)
}

// PlanTimeThatWaits is PlanTime for a resource whose dependants may be replaced if its results are unknown.
// If it has a change and no refresh, nothing is due. That waits for the next plan, which has no other change.
func PlanTimeThatWaits(now, refreshedAt time.Time, changes bool) (at, latest time.Time) {
	if !changes {
		// If nothing is due, there is no change, and so no repeat.
		return now, now
	}
	// This may be the repeat of a plan that was saved at that refresh.
	return refreshedAt, refreshedAt
}
