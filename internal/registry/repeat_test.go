package registry

import (
	"testing"
	"time"
)

func TestAChangeThatEachProxyNoticesInTurnIsNotComparedByEach(t *testing.T) {
	fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
		fleet := []*Registry{a, b}
		for len(fleet) < 20 {
			fleet = append(fleet, member(t, store))
		}
		act(a, "H")
		time.Sleep(2 * time.Minute)
		conditions, comparisons := make([]uint64, len(fleet)), 0
		for noticed := range len(fleet) + 1 {
			for i, r := range fleet {
				offer := offerOf("0", "a")
				if offer.Conditions += conditions[i]; open(r, "d").Choose(offer, 0).Need >= Recheck {
					play(open(r, "d"), offer, "H")
					comparisons++
					settle()
				}
			}
			conditions[noticed%len(fleet)] = uint64(1 + noticed)
			time.Sleep(6 * time.Second)
		}
		if comparisons < 1 || comparisons > 2 {
			t.Errorf("%d comparisons followed one change", comparisons)
		}
	})
}

func TestAnotherProxysRecentProofsAreWitnesses(t *testing.T) {
	for age, lends := range map[time.Duration]bool{time.Minute: true, 2 * time.Hour: false} {
		fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
			offer := sized(1000)
			witness(a, offer, "H H H")
			time.Sleep(age)
			for _, r := range []*Registry{b, member(t, store)} {
				witness(r, offer, "f f f")
				if choice := tenant(r, 0).Choose(offer, 0); choice.OnTrust != lends {
					t.Errorf("after %v, a new tenant got %+v", age, choice)
				}
			}
		})
	}
}

func TestAProxyOnlyReplaysWhatAnotherHasJustProven(t *testing.T) {
	for _, setback := range []string{"S", "X", "R"} {
		fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
			skips := func(r *Registry) bool {
				_, skips := open(r, "d").WithLent(nil)
				return skips
			}
			act(a, "F")
			if settle(); skips(b) {
				t.Error("there is no search, though nothing is proven")
			}
			act(a, "F")
			if settle(); skips(a) || !skips(b) || skips(member(t, store)) {
				t.Fatal("only a proxy that saw another's proof arrive is to skip the search")
			}
			shape, offer := open(b, "d"), offerOf("0", "a")
			shape.NotePlanned(Planned{Offer: offer, SkippedSearch: true})
			planned := shape.Revision()
			if expectSent(t, "a", offer, b); shape.Revision() != planned || skips(b) {
				t.Error("the replay is to stand, and any further planning to search")
			}
			act(a, setback)
			settle()
			if shape.Choose(offer, 0); shape.Revision() == planned {
				t.Errorf("after %s, the decision is kept though it has no other recipe", setback)
			}
		})
	}
}
