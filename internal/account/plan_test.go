package account

import (
	"testing"

	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/ledger"
	"github.com/terraformprovidersecrets/terraform-provider-secrets/internal/secret"
)

// plannedResource goes from one account to another. An empty name stands for none.
type plannedResource struct {
	from, to                     string
	adopted, imported            bool
	tainted, keeps, movesServers bool
}

// plan makes the calls that the CLI's refresh and plan lead to.
func (p plannedResource) plan(t *testing.T, run *Run) (outcome string) {
	prior := Account{Run: run, Driver: comparison{}, Name: p.from, Owned: !p.adopted && !p.imported}
	prior.Warn = func(secret.Warning) { outcome += "warning" }
	next, private := prior, PrivateState{Imported: p.imported}
	if next.Name = p.to; p.movesServers {
		next.Server = "other"
	}
	if p.keeps {
		prior.OnDestroy = secret.Keep
	}
	if p.from != "" {
		prior.Refresh(t.Context(), &private)
	}
	var race Race
	switch {
	case p.to == "":
		race = prior.NoteDestroyPlan()
	case p.tainted, p.from == "":
		race = next.NotePlan(Account{}, PrivateState{})
	default:
		// A replacement notes only its first half, which has the prior state.
		race = next.NotePlan(prior, private)
	}
	return outcome + string(race)
}

func TestWhichPlansOfTwoResourcesClash(t *testing.T) {
	type r = plannedResource
	for name, c := range map[string]struct {
		one, other r
		want       string
	}{
		"a resource renamed with no moved block": {r{from: "a"}, r{to: "a"}, "a"},
		"a list that is shortened":               {r{from: "a", to: "b"}, r{from: "b"}, "b"},
		"a list that is lengthened":              {r{from: "a", to: "b"}, r{to: "a"}, "a"},
		"a chain of replacements":                {r{from: "a", to: "b"}, r{from: "b", to: "c"}, "b"},
		"an import of what is destroyed":         {r{from: "a"}, r{from: "a", to: "a", imported: true}, "a"},
		"a destroy that keeps":                   {r{from: "a", keeps: true}, r{to: "a"}, ""},
		"a destroy of what was adopted":          {r{from: "a", adopted: true}, r{to: "a"}, ""},
		"an account left on its old server":      {r{from: "a", to: "b", movesServers: true}, r{to: "a"}, ""},
		"a deposed object and its successor":     {r{from: "a"}, r{from: "a", to: "a"}, ""},
		"and one that is tainted":                {r{from: "a"}, r{from: "a", to: "a", tainted: true}, ""},
		"two creations":                          {r{to: "a"}, r{to: "a"}, "warning"},
		"two that are in state":                  {r{from: "a", to: "a"}, r{from: "a", to: "a", adopted: true}, "warning"},
		"two accounts":                           {r{from: "a"}, r{to: "b"}, ""},
	} {
		for _, order := range [][2]r{{c.one, c.other}, {c.other, c.one}} {
			run := NewRun(new(ledger.Ledger), comparison{})
			if got := order[0].plan(t, run) + order[1].plan(t, run); got != c.want {
				t.Errorf("%s, with %+v first: got %q, want %q", name, order[0], got, c.want)
			}
		}
	}
}
