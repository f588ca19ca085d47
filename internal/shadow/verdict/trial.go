package verdict

import (
	"fmt"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/ledger"
)

const (
	// leastSaving is the gain below which a ratio of times is mostly noise.
	leastSaving = 50 * time.Microsecond
	// patience is how many times Policy.Samples an unclear plan is given.
	patience = 3
	// strikesToLose is how many losses in a row end a plan's run.
	strikesToLose = 2
	// liveWindow is how many slow calls in a row cast doubt on a promoted plan.
	liveWindow = 3
)

// Policy is the evidence that a promotion takes.
type Policy struct {
	Samples    int
	MinSpeedup float64
}

// timing is one pair of run times, in nanoseconds.
type timing struct {
	Original  time.Duration `json:"original"`
	Rewritten time.Duration `json:"rewritten"`
}

func (t timing) speedup() float64 { return float64(t.Original) / float64(max(t.Rewritten, 1)) }

func (t timing) gains(p Policy) bool {
	return t.speedup() >= p.MinSpeedup && t.Original-t.Rewritten >= leastSaving
}

// trial is the standing of one candidate plan in one selectivity band.
//
//	proving  -> promoted  enough equal answers, nearly all of them clearly faster
//	proving  -> rejected  stopped twice, no gain, or still unclear after its time
//	promoted -> demoted   two comparisons in a row without gain, or live calls
//	                      far slower than the original used to be
//	rejected, demoted -> proving  a later comparison shows a clear gain
//	any      -> proving   the tables' definitions have changed
type trial struct {
	Band   string       `json:"band"`
	Plan   string       `json:"plan"`
	Schema uint64       `json:"schema"`
	State  ledger.State `json:"state"`
	// Slower says that the plan lost to the original, and did not just fail to win.
	Slower  bool `json:"slower,omitempty"`
	Runs    int  `json:"runs"`
	Matches int  `json:"matches"`
	// Timings are the latest, oldest first.
	Timings  []timing  `json:"timings"`
	Compared time.Time `json:"compared"`

	usual   timing // the medians of Timings
	strikes int
	// slowCalls and lostCalls count live calls in a row that were slower than
	// proven, and slower than the original by far.
	slowCalls, lostCalls int
	// doubted asks for a comparison soon, and excused is the live time that
	// such a comparison has already found to be no fault of the plan. The
	// excuse lasts until the next routine comparison.
	doubted  bool
	excused  time.Duration
	lastLive time.Duration
}

func (t *trial) restart() {
	*t = trial{Band: t.Band, Plan: t.Plan, Schema: t.Schema, State: ledger.Proving, Compared: t.Compared, Slower: t.Slower}
}

func (t *trial) summarize() {
	median := func(of func(timing) time.Duration) time.Duration {
		times := make([]time.Duration, len(t.Timings))
		for i, pair := range t.Timings {
			times[i] = of(pair)
		}
		return Median(times)
	}
	t.usual = timing{
		Original:  median(func(t timing) time.Duration { return t.Original }),
		Rewritten: median(func(t timing) time.Duration { return t.Rewritten }),
	}
}

// Median returns the middle of the times, which it sorts, or 0 for none.
func Median(times []time.Duration) time.Duration {
	if len(times) == 0 {
		return 0
	}
	slices.Sort(times)
	return (times[(len(times)-1)/2] + times[len(times)/2]) / 2
}

func (t *trial) describe() string {
	return fmt.Sprintf("%d of %d answers equal; median %s against the original's %s (%.2fx)",
		t.Matches, t.Runs, round(t.usual.Rewritten), round(t.usual.Original), t.usual.speedup())
}

func round(d time.Duration) time.Duration { return d.Round(time.Microsecond) }

// record takes in a comparison that was no mismatch. If the state changes, it says why.
func (t *trial) record(run Run, p Policy) string {
	pair := timing{run.Original, run.Rewritten}
	timed := run.Original > 0 && run.Rewritten > 0
	why := ""
	if (t.State == ledger.Rejected || t.State == ledger.Demoted) && run.Verdict == ledger.Match && pair.gains(p) {
		t.restart()
		why = fmt.Sprintf("a later comparison gained %.2fx", pair.speedup())
	}
	t.Runs++
	if run.Verdict == ledger.Match {
		t.Matches++
	}
	if timed {
		t.Timings = append(t.Timings, pair)
		t.Timings = t.Timings[max(len(t.Timings)-p.Samples, 0):]
		t.summarize()
	}
	switch {
	case t.State == ledger.Promoted && timed:
		return t.review(pair)
	case t.State == ledger.Proving:
		if settled := t.settle(run, p); settled != "" {
			return settled
		}
	}
	return why
}

func (t *trial) settle(run Run, p Policy) string {
	if t.strikes++; !run.Stopped {
		t.strikes = 0
	}
	wins := 0
	for _, pair := range t.Timings {
		if pair.gains(p) {
			wins++
		}
	}
	measured := len(t.Timings) >= p.Samples
	var why string
	switch {
	case t.strikes >= strikesToLose:
		why = run.Reason
	case measured && t.Matches >= p.Samples && 2*t.Matches > t.Runs && 5*wins >= 4*len(t.Timings):
		t.State, t.Slower, t.strikes = ledger.Promoted, false, 0
		return t.describe()
	case measured && 5*wins <= len(t.Timings):
		why = "no clear gain"
	case t.Runs >= patience*p.Samples && (t.Matches < p.Samples || 2*t.Matches <= t.Runs):
		why = "too few conclusive comparisons"
	case t.Runs >= patience*p.Samples:
		why = "no steady gain"
	default:
		return ""
	}
	t.State, t.strikes = ledger.Rejected, 0
	t.Slower = t.usual.Rewritten-t.usual.Original > max(leastSaving, t.usual.Original/10)
	return why + ": " + t.describe()
}

func (t *trial) review(pair timing) string {
	if pair.Rewritten < pair.Original {
		if t.excused = 0; t.doubted {
			t.excused = t.lastLive
		}
		t.strikes, t.doubted = 0, false
		return ""
	}
	t.doubted = true
	if t.strikes++; t.strikes < strikesToLose {
		return ""
	}
	t.demote()
	return fmt.Sprintf("slower in %d comparisons in a row, last %s against the original's %s",
		strikesToLose, round(pair.Rewritten), round(pair.Original))
}

func (t *trial) demote() { t.State, t.Slower, t.doubted, t.strikes = ledger.Demoted, true, false, 0 }

// watch takes in a live call of a promoted plan. A busy server slows both
// texts, and going back to the original would then add to the load, so a
// slowdown first asks for a comparison. Only a plan that takes several times
// what the original took is demoted without one.
func (t *trial) watch(took time.Duration) string {
	const margin = 2 * time.Millisecond // for the network and the client
	count := func(streak *int, limit time.Duration) bool {
		if *streak++; took <= max(limit, 2*t.excused)+margin {
			*streak = 0
		}
		return *streak >= liveWindow
	}
	t.lastLive = took
	if count(&t.slowCalls, min(2*t.usual.Rewritten, t.usual.Original)) {
		t.doubted = true
	}
	if count(&t.lostCalls, 3*t.usual.Original) && t.lostCalls >= 2*liveWindow {
		t.demote()
		return fmt.Sprintf("%d live calls in a row were slow, last %s against the original's measured %s",
			t.lostCalls, round(took), round(t.usual.Original))
	}
	return ""
}
