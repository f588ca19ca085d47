package registry

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// call books one call as the dispatcher does, with the time of whichever text it gets.
func call(shape *Shape, offer *recipe.Offer, original, rewritten time.Duration) {
	if choice := shape.Choose(offer, 0); choice.Reason == "" {
		shape.Timed(offer, choice.Position, 0, rewritten)
		shape.Count(Call{Outcome: Rewritten, Backend: rewritten})
	} else {
		shape.Timed(offer, -1, 0, original)
		shape.Count(Call{Outcome: Held, Reason: choice.Reason, Backend: original})
	}
}

func TestASavingIsSettledWhenItIsMade(t *testing.T) {
	r := newRegistry(t)
	shape, offer, other := open(r, "d"), offerOf("a", "rule"), offerOf("b", "rule")
	for range 3 {
		call(shape, offer, time.Second, 0) // with a cold cache
	}
	play(shape, offer, "H")
	for range 10 {
		call(shape, offer, 0, ms)
	}
	for _, event := range []func(){
		func() {
			shape.Compared(Trial{Offer: other, Runs: []Run{{Recipe: "rule", Verdict: "match", Original: time.Minute, Rewritten: ms}}})
		},
		func() { _ = r.Reset("d") },
		func() { play(shape, offer, "X") },
	} {
		event()
		if s := shape.Summary(); !near(s.SavedSeconds, 0.99) || s.SavedBasis != Shadowed || !near(r.Totals().MeasuredSavedSeconds, 0.99) {
			t.Errorf("saved %g on the basis %q, want 10 times 99 ms", s.SavedSeconds, s.SavedBasis)
		}
	}
}

func TestNoPossibleSavingExceedsTheTimeSpent(t *testing.T) {
	r := newRegistry(t, func(o *Options) { o.Switches.Mode = Shadow })
	var rows float64
	for _, digest := range []string{"a", "b"} {
		shape, offer := open(r, digest), offerOf("", "rule")
		play(shape, offer, "H")
		for range 10 {
			call(shape, offer, 10*ms, 0) // far below the comparison's 100 ms
		}
		s := shape.Summary()
		if rows += s.PotentialSeconds; s.PotentialSeconds <= 0 || s.PotentialSeconds > s.Seconds || s.InUse || s.Obstacle != ReasonShadowMode {
			t.Errorf("got %+v", s)
		}
	}
	if total := r.Totals().PotentialSeconds; !near(total, rows) {
		t.Errorf("the total is %g, and the rows have %g", total, rows)
	}
}

func TestADemotedRewriteClaimsNoGain(t *testing.T) {
	shape, offer := open(newRegistry(t), "d"), offerOf("", "rule")
	call(play(shape, offer, "HHHS"), offer, 100*ms, 0)
	if s := shape.Summary(); s.State != Demoted || s.Speedup >= 1 || s.PotentialSeconds != 0 {
		t.Errorf("got %+v", s)
	}
}

func TestTheEvidenceOfARaceIsTheWinners(t *testing.T) {
	shape, offer := open(newRegistry(t), "d"), offerOf("", "slow", "fast")
	shape.Compared(Trial{Offer: offer, Runs: []Run{timed("slow", 60*ms), timed("fast", ms)}})
	shape.Compared(Trial{Offer: offer, Runs: []Run{timed("fast", ms)}})
	shown := shape.Detail()
	if shown.State != Promoted || !near(shown.Speedup, 100) || len(shown.Comparisons) != 2 || !near(shown.Comparisons[0].RewrittenSeconds, 0.001) {
		t.Errorf("got %+v", shown)
	}
}

func TestASummarySaysWhatTheNextCallGets(t *testing.T) {
	const rule = "convert_or_to_in"
	for want, change := range map[string]func(*Registry) error{
		"":            func(*Registry) error { return nil },
		"rule_off":    func(r *Registry) error { return r.SetRule(rule, false) },
		"blocked":     func(r *Registry) error { return r.Block("d") },
		"proving":     func(r *Registry) error { return r.Reset("d") },
		"passthrough": func(r *Registry) error { return r.SetMode(Passthrough) },
		"shadow_mode": func(r *Registry) error { return r.SetMode(Shadow) },
	} {
		r := newRegistry(t)
		shape, offer := open(r, "d"), offerOf("", rule)
		call(play(shape, offer, "H"), offer, 0, ms)
		if err := change(r); err != nil {
			t.Fatal(err)
		}
		if s := shape.Summary(); s.Obstacle != want || s.InUse != (want == "") || s.InUse != (r.Totals().InUse == 1) {
			t.Errorf("want %q, got %+v", want, s)
		}
	}
}

func TestTotalsOutlastARestart(t *testing.T) {
	file := filepath.Join(t.TempDir(), "accounts.json")
	start := func() *Registry {
		return newRegistry(t, newMemoryStore().use, func(o *Options) { o.Accounts = file })
	}
	r := start()
	shape, offer := open(r, "d"), offerOf("", "rule")
	call(play(shape, offer, "H"), offer, 0, ms)
	for i := range keptAccounts + 50 {
		open(r, string(rune('A'+100+i))).Count(Call{Reason: ReasonWrite, Backend: time.Second})
	}
	before := r.Totals()
	for range 2 {
		_ = r.Close()
		r = start()
		after := r.Totals()
		if !near(after.Seconds, before.Seconds) || !near(after.MeasuredSavedSeconds, 0.099) || after.Shapes+int(after.Dropped) != before.Shapes {
			t.Errorf("got %+v, want %+v", after, before)
		}
	}
	if s := r.Find("d").Summary(); s.RewrittenCalls != 1 || !near(s.SavedSeconds, 0.099) {
		t.Errorf("got %+v", s)
	}
	_ = r.Close()
	if err := os.WriteFile(file, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if r = start(); !r.Loaded() || r.Totals().Seconds != 0 {
		t.Error("a damaged file of totals did more than lose them")
	}
}
