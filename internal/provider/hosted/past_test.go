package hosted

import (
	"testing"
	"time"
)

func TestOnlyANewSecretMovesTheAge(t *testing.T) {
	then := now().Add(-time.Hour)
	both := []string{"first-secret", "second-secret"}
	before := past{tracked{Live: both, Exposed: both}, private{Exposed: true, ChangedAt: then, AgeKnown: true}}
	for script, want := range map[string]struct{ moved, ageKnown, exposed bool }{
		"run first-secret second-secret --verbose": {false, true, true},
		"run first-secret a-new-one":               {true, false, true},
		"run one-new another-new":                  {true, true, false},
	} {
		got := before.next(nil, []string{script}).notes
		if got.ChangedAt.After(then) != want.moved || got.AgeKnown != want.ageKnown || got.Exposed != want.exposed {
			t.Errorf("%s: got %+v, want %+v", script, got, want)
		}
	}
}
