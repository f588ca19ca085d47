package ledger

import (
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"
)

func open(l *Ledger, text string) *Shape { return l.Shape(Digest("db", text), "db", text) }

func repeat(s *Shape, times int, call Call) {
	for range times {
		s.Record(call)
	}
}

func near(a, b float64) bool { return math.Abs(a-b) < 1e-6 }

func TestSavingsRestOnTheFirmestBasis(t *testing.T) {
	shape := open(New(DefaultConfig()), "SELECT ?")
	expect := func(basis Basis, speedup, saved, potential float64) {
		t.Helper()
		got := shape.Summary()
		if got.Basis != basis || !near(got.Speedup, speedup) || !near(got.SavedSeconds, saved) || !near(got.PotentialSeconds, potential) {
			t.Fatalf("got %+v, want %q, speedup %v, saved %v, potential %v", got, basis, speedup, saved, potential)
		}
	}
	repeat(shape, 10, Call{Outcome: Rewritten, Backend: time.Second})
	expect("", 0, 0, 0)
	shape.SetPlan(&Plan{EstimatedSpeedup: 3})
	expect(Estimated, 3, 20, 0)
	repeat(shape, 4, Call{Outcome: Held, Backend: 5 * time.Second})
	expect(Live, 5, 40, 16)
	repeat(shape, 4, Call{Outcome: Held, Backend: time.Hour, Failed: true})
	expect(Live, 5, 40, 16)
	shape.Compared(Comparison{Verdict: Match, Original: time.Second, Rewritten: 2 * time.Second})
	expect(Shadowed, 0.5, -10, 0)
	shape.Compared(Comparison{Verdict: Mismatch, Original: time.Hour, Rewritten: time.Second})
	expect(Shadowed, 0.5, -10, 0)
}

func TestTotalsKeepEstimatesApart(t *testing.T) {
	l := New(DefaultConfig())
	open(l, "a").Record(Call{Outcome: Rewritten, Backend: time.Second, Plan: &Plan{EstimatedSpeedup: 8}})
	open(l, "b").Record(Call{Outcome: Rewritten, Backend: time.Second})
	open(l, "b").Compared(Comparison{Verdict: Match, Original: 3 * time.Second, Rewritten: time.Second})
	if got := l.Totals(); !near(got.EstimatedSavedSeconds, 7) || !near(got.MeasuredSavedSeconds, 2) || got.Match != 1 || got.States[Active] != 2 || got.InUse != 2 {
		t.Errorf("totals = %+v", got)
	}
}

func TestStateFollowsCallsUntilItIsSet(t *testing.T) {
	shape := open(New(DefaultConfig()), "SELECT ?")
	for outcome, want := range map[Outcome]State{LeftAlone: Untouched, Held: Proving, Rewritten: Active} {
		if shape.Record(Call{Outcome: outcome}); shape.Summary().State != want {
			t.Errorf("after %v the state is %s, want %s", outcome, shape.Summary().State, want)
		}
	}
	shape.SetState(Blocked, "by the operator")
	shape.SetState(Blocked, "again")
	shape.Record(Call{Outcome: Rewritten})
	if got := shape.Detail(); got.State != Blocked || len(got.Changes) != 1 || got.Changes[0].Evidence != "by the operator" {
		t.Errorf("detail = %+v", got)
	}
	if shape.SetState("", ""); shape.Summary().State != Active {
		t.Errorf("after a reset the state is %s", shape.Summary().State)
	}
}

func TestAFloodOfShapesSparesThoseThatMatter(t *testing.T) {
	l := New(Config{MaxShapes: 50})
	open(l, "costly").Record(Call{Outcome: LeftAlone, Backend: time.Minute})
	open(l, "rewritten").Record(Call{Outcome: Rewritten})
	open(l, "wrong").SetState(Quarantined, "")
	for i := range 5000 {
		open(l, strconv.Itoa(i)).Record(Call{Outcome: LeftAlone, Backend: time.Millisecond})
	}
	for _, text := range []string{"costly", "rewritten", "wrong"} {
		if l.Find(Digest("db", text)) == nil {
			t.Errorf("%s was dropped", text)
		}
	}
	if got := l.Totals(); got.Shapes != 50 || got.Dropped != 4953 || !near(got.Seconds, 65) {
		t.Errorf("totals = %+v", got)
	}
}

func TestADroppedShapeReopensWithItsState(t *testing.T) {
	l := New(Config{MaxShapes: 1})
	kept := open(l, "kept")
	for _, state := range []State{Promoted, Demoted} {
		kept.SetState(state, "")
		open(l, "other")
		kept.Record(Call{Outcome: Held})
		if got := l.Summaries(); len(got) != 1 || got[0].Text != "kept" || got[0].Calls != 1 || got[0].State != state {
			t.Fatalf("summaries = %+v", got)
		}
	}
}

func TestAnAccountIsBounded(t *testing.T) {
	shape := open(New(DefaultConfig()), "x"+strings.Repeat("é", maxText))
	for i := 1; i <= 100; i++ {
		shape.Record(Call{Outcome: LeftAlone, Backend: time.Duration(i) * time.Second})
		shape.Compared(Comparison{Verdict: Match})
		shape.SetState(States()[i%2], "")
	}
	got := shape.Detail()
	if len(got.Text) > maxText+len("…") || !utf8.ValidString(got.Text) {
		t.Errorf("the text has %d bytes", len(got.Text))
	}
	if len(got.OriginalSeconds) != keptLatencies || !slices.IsSorted(got.OriginalSeconds) || got.OriginalSeconds[keptLatencies-1] < 99.9 {
		t.Errorf("latencies = %v", got.OriginalSeconds)
	}
	if len(got.Comparisons) != keptComparisons || got.Match != 100 || len(got.Changes) != keptChanges {
		t.Errorf("%d comparisons, %d matches, %d changes", len(got.Comparisons), got.Match, len(got.Changes))
	}
}

func TestASyntaxErrorHidesTheText(t *testing.T) {
	shape := open(New(DefaultConfig()), "SELECT ?s secret?")
	shape.Record(Call{Outcome: LeftAlone, Failed: true, Malformed: true})
	if got := shape.Summary().Text; got != MalformedText || shape.Text() != MalformedText {
		t.Errorf("text = %q", got)
	}
}

func TestNoCallIsLostUnderContention(t *testing.T) {
	l := New(DefaultConfig())
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() { repeat(open(l, "hot"), 2000, Call{Outcome: Rewritten, Backend: time.Millisecond}) })
		group.Go(func() { l.Totals() })
	}
	group.Wait()
	if got := open(l, "hot").Summary(); got.Calls != 16000 || !near(got.Seconds, 16) {
		t.Errorf("summary = %+v", got)
	}
}

func TestAnUnboundedEstimateStillEncodes(t *testing.T) {
	plan := &Plan{EstimatedSpeedup: math.Inf(1), Joins: []Join{{ServerCost: math.NaN(), Chosen: []JoinTable{{Rows: math.Inf(1)}}}}}
	shape := open(New(DefaultConfig()), "SELECT ?")
	shape.Record(Call{Outcome: Rewritten, Backend: time.Second, Plan: plan})
	encoded, err := json.Marshal(shape.Detail())
	if err != nil || strings.Contains(string(encoded), "null") {
		t.Errorf("encoded as %s, %v", encoded, err)
	}
	if !math.IsInf(plan.Joins[0].Chosen[0].Rows, 1) {
		t.Error("the shared plan was changed")
	}
}

func TestTrafficKeepsTenMinutesAndADay(t *testing.T) {
	l := New(DefaultConfig())
	now := time.Now()
	for _, step := range []time.Duration{coarseInterval, TrafficInterval} {
		for range 2 * keptPoints {
			now = now.Add(step)
			l.Tick(now, Counts{})
		}
	}
	span := func(points []Point) time.Duration { return points[len(points)-1].Time.Sub(points[0].Time) }
	if got := l.Traffic(); span(got.Recent) != 10*time.Minute || span(got.Day) != 24*time.Hour {
		t.Errorf("the points span %v and %v", span(got.Recent), span(got.Day))
	}
}
