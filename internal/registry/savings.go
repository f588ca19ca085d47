package registry

import (
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// Basis says what a shape's speedup or savings rest on.
type Basis string

// The bases, from firmest to weakest. A figure with none has the empty Basis.
const (
	// Shadowed: both texts were timed side by side on the same values.
	Shadowed Basis = "shadow"
	// Live: clients' calls were timed in both forms, at different moments.
	Live Basis = "live"
	// Estimated: only the cost model speaks.
	Estimated Basis = "estimate"
)

// liveCalls is how many calls of each form make a live measurement.
const liveCalls = 3

// credited is the rewritten calls whose saving is settled, so that no later
// comparison, demotion or reset revises it.
type credited struct {
	Calls uint64        `json:"calls"`
	Saved time.Duration `json:"saved"`
}

// credit sets a rewritten call against the original's measured time for its band, if there is one.
func (s *Shape) credit(p *Proof, took time.Duration) {
	if p != nil && len(p.Original) > 0 {
		s.credited = credited{s.credited.Calls + 1, s.credited.Saved + p.Original.median() - took}
	}
}

// uncredited returns the rewritten calls that had no measurement of their own.
func (s *Shape) uncredited() uint64 {
	return max(s.rewritten.calls.Load(), s.credited.Calls) - s.credited.Calls
}

// creditRest settles those too, before the timings that price them are forgotten.
func (s *Shape) creditRest() {
	if before, after, basis := s.meanSeconds(nil); basis == Shadowed {
		calls := s.uncredited()
		s.credited.Calls += calls
		s.credited.Saved += time.Duration(float64(calls) * (before - after) * float64(time.Second))
	}
}

// addSavings fills in the speedup, and what it saved and would have saved.
func (s *Shape) addSavings(out *Summary, plan *recipe.Description) {
	if s.credited.Calls > 0 {
		out.SavedSeconds, out.SavedBasis = s.credited.Saved.Seconds(), Shadowed
	}
	before, after, basis := s.meanSeconds(plan)
	if basis == "" || before <= 0 || after <= 0 {
		return
	}
	out.Basis, out.Speedup = basis, before/after
	// A weaker figure is never added to a firmer one.
	if calls := s.uncredited(); calls > 0 && (out.SavedBasis == "" || basis == Shadowed) {
		out.SavedSeconds, out.SavedBasis = out.SavedSeconds+float64(calls)*(before-after), basis
	}
	if calls, seconds := s.original.read(); calls > 0 && !slices.Contains([]State{Quarantined, Demoted, Rejected}, out.State) {
		// A share of the time that those calls really took, so never more than that.
		out.PotentialSeconds = seconds * min(float64(s.held.Load())/float64(calls), 1) * max(1-after/before, 0)
	}
}

// meanSeconds returns the time of one call in each form, on the firmest basis.
func (s *Shape) meanSeconds(plan *recipe.Description) (before, after float64, basis Basis) {
	if e, p := s.leader(); p != nil {
		if len(p.Original) == 0 && s.provenSpeedup(p) > borrowedSpeedup {
			p = s.promotedAnywhere(e.ID)
		}
		// The medians of a demoted recipe are those of its better days.
		if last := len(p.Original) - 1; last >= 0 && p.State == Demoted {
			return p.Original[last].Seconds(), p.Rewritten[last].Seconds(), Shadowed
		} else if last >= 0 {
			return p.Original.median().Seconds(), p.Rewritten.median().Seconds(), Shadowed
		}
	}
	originalCalls, before := s.original.read()
	rewrittenCalls, after := s.rewritten.read()
	before /= float64(max(originalCalls, 1))
	after /= float64(max(rewrittenCalls, 1))
	if min(originalCalls, rewrittenCalls) >= liveCalls {
		return before, after, Live
	}
	if plan == nil || !(plan.EstimatedSpeedup > 0) || math.IsInf(plan.EstimatedSpeedup, 0) {
		return 0, 0, ""
	}
	if rewrittenCalls > 0 {
		return after * plan.EstimatedSpeedup, after, Estimated
	}
	return before, before / plan.EstimatedSpeedup, Estimated
}
