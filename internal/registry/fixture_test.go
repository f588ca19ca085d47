package registry

import (
	"slices"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/rewrite"
)

const ms = time.Millisecond

func newRegistry(t *testing.T, edit ...func(*Options)) *Registry {
	t.Helper()
	options := Options{
		Config: DefaultConfig(), MaxStored: 100, Switches: Switches{Mode: Auto},
		Policy: Policy{Samples: 1, MinSpeedup: 1.2, Recheck: 5 * time.Minute},
	}
	for _, edit := range edit {
		edit(&options)
	}
	r := New(options)
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func open(r *Registry, digest string) *Shape { return r.Open(Identity{digest, "shop", "SELECT ?"}) }

// offerOf has a candidate for each name, which is also its one rule. The name "hint" has none.
func offerOf(band string, names ...string) *recipe.Offer {
	offer := &recipe.Offer{Band: band, Facts: recipe.Facts{"t.a": "int"}, Definitions: 1, Conditions: 1}
	for i, name := range names {
		c := recipe.Candidate{ID: name, Recipe: &recipe.Recipe{}, Chosen: i == 0, Description: &recipe.Description{Rewritten: name}}
		if name != "hint" {
			c.Recipe.Steps, c.Description.Rules = []rewrite.Step{{Rule: name}}, []string{name}
		}
		offer.Candidates = append(offer.Candidates, c)
	}
	return offer
}

func timed(id string, rewritten time.Duration) Run {
	return Run{Recipe: id, Verdict: shadow.Match, Original: 100 * ms, Rewritten: rewritten}
}

// play feeds a shape one event for each letter. Capitals are comparisons of
// the first candidate, and small letters are clients' calls.
func play(shape *Shape, offer *recipe.Offer, events string) *Shape {
	id := offer.Candidates[0].ID
	runs := map[rune]Run{
		'H': timed(id, ms), 'F': timed(id, 25*ms), 'N': timed(id, 75*ms), 'E': timed(id, 105*ms), 'S': timed(id, 300*ms),
		'0': {Recipe: id, Verdict: shadow.Match, Empty: true, Original: 100 * ms, Rewritten: ms},
		'D': {Recipe: id, Verdict: shadow.Inconclusive, Differed: true, Reason: "ties", Original: 100 * ms, Rewritten: ms},
		'I': {Recipe: id, Verdict: shadow.Inconclusive, Reason: "no rights"},
		'K': {Recipe: id, Verdict: shadow.Inconclusive, Stopped: true, Original: 100 * ms, Rewritten: 150 * ms},
		'X': {Recipe: id, Verdict: shadow.Mismatch, Reason: "other values"},
	}
	calls := map[rune]time.Duration{'f': ms, 'm': 20 * ms, 's': 200 * ms, 'l': 2 * time.Second}
	for _, event := range events {
		if took, isCall := calls[event]; !isCall {
			shape.Compared(Trial{Offer: offer, Runs: []Run{runs[event]}})
		} else if choice := shape.Choose(offer, 0); choice.Reason == "" {
			if choice.OnTrust {
				shape.NoteBorrowed(offer, choice.Position)
			}
			shape.Timed(offer, choice.Position, 0, took)
		} else {
			shape.Timed(offer, -1, 0, took)
		}
	}
	return shape
}

// sent returns the recipe that a call gets, or the reason why it gets none. It
// also checks that what people are shown agrees.
func sent(t *testing.T, shape *Shape, offer *recipe.Offer) string {
	t.Helper()
	choice, shown := shape.Choose(offer, 0), shape.Detail()
	inUse := slices.Contains([]State{Promoted, Pinned, Active}, shown.State)
	if shape.registry.Mode() == Auto && inUse != (choice.Reason == "") {
		t.Errorf("the state is %s, and the reason %q", shown.State, choice.Reason)
	}
	if choice.Reason != "" {
		return choice.Reason
	}
	if id := offer.Candidates[choice.Position].ID; shown.Plan.Rewritten != id {
		t.Errorf("%s is sent, and %s shown", id, shown.Plan.Rewritten)
	}
	return offer.Candidates[choice.Position].ID
}
