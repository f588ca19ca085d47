package registry

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

func tenant(r *Registry, n int) *Shape {
	return r.Open(Identity{Digest: fmt.Sprint("d", n), Database: fmt.Sprint("tenant", n), Text: "SELECT a FROM t WHERE b = ?"})
}

// sized is an offer of one recipe, for a table of so many rows.
func sized(rows float64) *recipe.Offer {
	offer := offerOf("", "rule")
	c := &offer.Candidates[0]
	c.ID, c.Footprint = c.Recipe.ID(), &recipe.Footprint{Plans: 1, Rows: []float64{rows}}
	c.Description.Rewritten = c.ID
	return offer
}

// witness plays the events in one database each, numbered from 100.
func witness(r *Registry, offer *recipe.Offer, events string) {
	for i, own := range strings.Fields(events) {
		play(tenant(r, 100+i), offer, own)
	}
}

func TestWhatADatabaseMayBorrow(t *testing.T) {
	otherPlan, unasked, doubtful := sized(1000), sized(1000), sized(1000)
	otherPlan.Candidates[0].Footprint.Plans, unasked.Candidates[0].Footprint, doubtful.Candidates[0].Doubtful = 2, nil, true
	for name, test := range map[string]struct {
		others, own string
		offer       *recipe.Offer
		borrows     bool
	}{
		"three witnesses":              {"H H H", "", sized(1000), true},
		"somewhat more rows":           {"H H H", "", sized(1900), true},
		"one tie in ten":               {"EE H H H H H H H H H", "", sized(1000), true},
		"one loss, and an own gain":    {"SS H H H H H H H H H", "F", sized(1000), true},
		"a faster call than the next":  {"H H H", "fs", sized(1000), true},
		"one loss in ten":              {"SS H H H H H H H H H", "", sized(1000), false},
		"one loss long ago":            {"SS" + strings.Repeat(" H", keptFindings+20), "", sized(1000), false},
		"a second call":                {"H H H", "f", sized(1000), false},
		"a slower call than the next":  {"H H H", "mm", sized(1000), false},
		"an own gain so far":           {"H H H", "F", sized(1000), true},
		"two witnesses":                {"H H", "", sized(1000), false},
		"narrow gains":                 {"NNNNN NNNNN NNNNN", "", sized(1000), false},
		"one loss in four":             {"SS H H H", "", sized(1000), false},
		"far more rows":                {"H H H", "", sized(2500), false},
		"far fewer rows":               {"H H H", "", sized(400), false},
		"another plan or definition":   {"H H H", "", otherPlan, false},
		"no word from the server":      {"H H H", "", unasked, false},
		"estimates that object":        {"H H H", "", doubtful, false},
		"one own timing without gain":  {"H H H", "E", sized(1000), false},
		"one own answer that differed": {"H H H", "D", sized(1000), false},
		"own calls that turned slow":   {"H H H", "l", sized(1000), false},
	} {
		r := newRegistry(t)
		witness(r, sized(1000), test.others)
		if got := sent(t, play(tenant(r, 0), test.offer, test.own), test.offer); (got == test.offer.Candidates[0].ID) != test.borrows {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func TestALoanGoesOnOnlyIfTheOriginalOutlastsItsFirstCall(t *testing.T) {
	for _, outlasts := range []bool{true, false} {
		r, offer := newRegistry(t), sized(1000)
		witness(r, offer, "H H H")
		s := play(tenant(r, 0), offer, "f")
		ran := s.Task(offer, 0, true).OriginalFor
		if ran <= ms || ran > 3*ms {
			t.Fatalf("after a call of 1 ms, the original is to run for %v", ran)
		}
		want := Choice{Need: Recheck}
		if !outlasts {
			ran, want = ms, Choice{Reason: string(Proving), Need: Unproven}
		}
		if s.NoteOriginalRan(offer, 0, ran); s.Choose(offer, 0) != want || s.Task(offer, 0, true).OriginalFor > 0 || s.Task(offer, 0, true).Borrowed != outlasts {
			t.Errorf("after %v: got %+v and %+v", ran, s.Choose(offer, 0), s.Task(offer, 0, true))
		}
	}
}

func TestWithoutTheOriginalsTimeOnlyAFewFastCallsGoOnTrust(t *testing.T) {
	for took, want := range map[time.Duration]int{ms: 8, 60 * ms: 1} {
		synctest.Test(t, func(t *testing.T) {
			r, offer := newRegistry(t), sized(1000)
			witness(r, offer, "FF FF FF")
			s, trusted := tenant(r, 0), 0
			for ; s.Choose(offer, 0).OnTrust && trusted < 100; trusted++ {
				s.NoteBorrowed(offer, 0)
				s.Timed(offer, 0, 0, took)
				if time.Sleep(time.Minute); s.Task(offer, 0, true).OriginalFor == 0 {
					t.Fatal("the original's timing is no longer asked for")
				}
			}
			if trusted != want {
				t.Errorf("%d calls of %v went on trust", trusted, took)
			}
		})
	}
}

func TestOneDatabaseIsOneWitness(t *testing.T) {
	r := newRegistry(t)
	tenant(r, 0)
	for _, band := range []string{"a", "b", "c"} {
		offer := sized(1000)
		offer.Band = band
		play(tenant(r, 1), offer, "H")
	}
	if got := sent(t, tenant(r, 0), sized(1000)); got != string(Proving) {
		t.Errorf("got %s", got)
	}
}

func TestFastClientsAndAWithdrawnProofEndALoan(t *testing.T) {
	r, offer := newRegistry(t), sized(1000)
	play(tenant(r, 0), offer, "f")
	witness(r, offer, "H H H")
	if got := sent(t, tenant(r, 0), offer); got != string(Proving) {
		t.Errorf("a database whose original takes 1 ms got %s", got)
	}
	if choice := tenant(r, 1).Choose(offer, 0); choice.Reason != "" || choice.Need != Unproven || !choice.OnTrust {
		t.Errorf("a borrower got %+v", choice)
	}
	if err := r.Reset("d100"); err != nil {
		t.Fatal(err)
	}
	if got := sent(t, tenant(r, 1), offer); got != string(Proving) {
		t.Errorf("after a witness was reset, got %s", got)
	}
}

func TestPlanningIsShared(t *testing.T) {
	r := newRegistry(t)
	witness(r, sized(1000), "H H H")
	plan := func(s *Shape, offer *recipe.Offer) (Where, bool) {
		where := s.WhereToPlan()
		lent, skip := s.WithLent(nil)
		if len(lent) != 1 {
			t.Errorf("%d recipes are lent", len(lent))
		}
		s.NotePlanned(Planned{Offer: offer, Took: ms, SkippedSearch: skip})
		return where, skip
	}
	for i, step := range []struct {
		tenant int
		rows   float64
		where  Where
		skip   bool
	}{{0, 1000, Foreground, true}, {0, 1000, Foreground, true}, {1, 5, Foreground, true}, {1, 5, Background, false}} {
		if where, skip := plan(tenant(r, step.tenant), sized(step.rows)); where != step.where || skip != step.skip {
			t.Errorf("step %d: planned at %d, and skipping the search is %t", i, where, skip)
		}
	}
}

func TestAShapeWithNothingToGainIsNotPlannedEverywhere(t *testing.T) {
	r, planned := newRegistry(t), 0
	for n := range 500 {
		if s := tenant(r, n); s.WhereToPlan() != Nowhere {
			planned++
			s.NotePlanned(Planned{Offer: new(recipe.Offer), Took: ms})
		}
	}
	if planned != 8 {
		t.Errorf("it was planned in %d databases", planned)
	}
	if tenant(r, 499).Count(Call{Backend: 200 * ms}); tenant(r, 499).WhereToPlan() != Background {
		t.Error("a database in which it is slow is not planned")
	}
}

func TestABlockCoversAllDatabases(t *testing.T) {
	r, offer := newRegistry(t), sized(1000)
	witness(r, offer, "H H H")
	unrelated := play(open(r, "other"), offer, "H")
	head, err := r.Head("d100")
	if err = errors.Join(err, r.Block(head), r.Reset("d102")); err != nil {
		t.Fatal(err)
	}
	for _, n := range []int{100, 102, 7} {
		if s := tenant(r, n); sent(t, s, offer) != string(Blocked) || s.Choose(offer, 1).Need != NoNeed || r.Pin(s.Digest()) == nil {
			t.Errorf("tenant %d is not blocked", n)
		}
	}
	if got := sent(t, unrelated, offer); got != offer.Candidates[0].ID {
		t.Errorf("another shape got %s", got)
	}
	if err := r.Reset(head); err != nil || sent(t, tenant(r, 100), offer) != offer.Candidates[0].ID {
		t.Errorf("the reset did not bring the proof back: %v", err)
	}
}

func TestAMismatchQuarantinesInAllDatabases(t *testing.T) {
	r, offer := newRegistry(t), sized(1000)
	witness(r, offer, "H H H X")
	for _, n := range []int{100, 103, 7} {
		if got := sent(t, tenant(r, n), offer); got != string(Quarantined) {
			t.Errorf("tenant %d got %s", n, got)
		}
	}
	if got := r.Totals().Mismatch; got != 1 {
		t.Errorf("%d mismatches are counted", got)
	}
}

func TestTenantsDoNotCountTowardsMaxShapes(t *testing.T) {
	r := newRegistry(t, func(o *Options) { o.MaxShapes = 10 })
	for n := range 200 {
		if tenant(r, n); r.Totals().Shapes != min(n+1, 50) {
			t.Fatalf("%d shapes are kept of %d", r.Totals().Shapes, n+1)
		}
	}
}
