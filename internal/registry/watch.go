package registry

import (
	"cmp"
	"fmt"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// watch follows the calls that a recipe answers.
//
// A recipe that turns slow is suspended first and investigated afterwards. But
// a busy server slows both texts, and going back to a far slower original would
// add to its load. So a recipe that still beats the original by far is only
// compared, and a suspension ends as soon as the original proves no better.
type watch struct {
	// live holds the latest times that were not slow.
	live Times
	// streak counts the slow calls in a row, and excess sums what they lost.
	streak int
	excess time.Duration
	// suspect asks for a comparison at once. slow is the time that led to it, and
	// slowLiterals a hash of that call's values: others could not clear the recipe.
	suspect      bool
	slow         time.Duration
	slowLiterals uint64
	// until ends a suspension, once diverted says that the original has had a call.
	until    time.Time
	diverted bool
	// excused is a time that proved to be no fault of the recipe.
	excused time.Duration
}

const (
	// slowFactor times the usual time, and margin more, make a call slow.
	slowFactor = 4
	margin     = 2 * time.Millisecond
	// A hiccup loses less than these: in two calls or more, and in one.
	streakLoss, singleLoss = 20 * time.Millisecond, 500 * time.Millisecond
)

func (w *watch) suspended() bool { return !w.until.IsZero() }

// divert reports whether a call is to get the original in place of the recipe.
func (w *watch) divert(now time.Time) bool {
	if w.suspended() && w.diverted && now.After(w.until) {
		w.until = time.Time{}
	}
	w.diverted = w.suspended()
	return w.diverted
}

// clear ends a suspicion, and tolerates the time that raised it until the next routine comparison.
func (w *watch) clear() { *w = watch{live: w.live, excused: w.slow} }

// Timed takes in a client's call that succeeded. sent is the position of the
// candidate that answered it, or -1 for the original. It reports whether a
// comparison is needed at once, on this call's literals.
func (s *Shape) Timed(offer *recipe.Offer, sent int, literals uint64, took time.Duration) (urgent bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	band := s.record.bandFor(offer)
	if band == nil {
		return false
	}
	if sent < 0 {
		band.Original.add(took)
		s.weighOriginal(band, took)
		return false
	}
	p := band.proof(offer.Candidates[sent].ID)
	if s.credit(p, took); p == nil || s.record.Control == Pinned || s.registry.options.Policy.Force && s.registry.Mode() == Rewrite {
		return false
	}
	p.loan.noteCall(took)
	return s.watchRewritten(band, p, literals, took)
}

func (s *Shape) watchRewritten(band *Band, p *Proof, literals uint64, took time.Duration) (urgent bool) {
	usual, before := s.expectations(band, p)
	limit := slowFactor * usual
	if before > 0 {
		limit = min(limit, max(before, usual)*5/4)
	}
	if limit = max(limit, 2*p.excused) + margin; usual == 0 || took <= limit {
		p.streak, p.excess = 0, 0
		p.live.add(took)
		return false
	}
	p.streak++
	p.excess += took - limit
	if p.suspended() || p.excess < singleLoss && (p.streak < 2 || p.excess < streakLoss) {
		return false
	}
	p.streak, p.excess = 0, 0
	suspend := before < slowFactor*took
	// The runners-up would be sent next, and have likely turned slow for the same reason.
	for _, other := range band.Proofs {
		if other == p || other.State == Promoted {
			if other.suspect, other.slow, other.slowLiterals = true, took, literals; suspend {
				other.until, other.diverted = time.Now().Add(2*took+singleLoss), false
			}
		}
	}
	if suspend {
		why := fmt.Sprintf("suspended: a call took %s where %s is usual", round(took), round(usual))
		s.changed(change{to: Proving, band: band.Name, recipe: p.Recipe, why: why})
	}
	return true
}

// expectations returns a recipe's usual time, and what clients waited before
// they got it. Each is 0 if unknown.
func (s *Shape) expectations(band *Band, p *Proof) (usual, before time.Duration) {
	measured := p
	if len(p.Rewritten) == 0 {
		if measured = s.promotedAnywhere(p.Recipe); measured == nil {
			if heard := s.testimonyOn(p); heard.witnesses > 0 {
				return heard.rewritten, cmp.Or(band.Original.median(), heard.original)
			}
			return p.live.median(), band.Original.median()
		}
	}
	if before = band.Original.median(); before == 0 {
		before = measured.Original.median()
	}
	return measured.Rewritten.median(), before
}

// weighOriginal lets a call that was diverted settle a suspension.
func (s *Shape) weighOriginal(band *Band, took time.Duration) {
	for _, p := range band.Proofs {
		switch {
		case !p.suspended() || !p.diverted:
		case took > p.slow, 2*took > p.slow && s.queue.stuck != "":
			s.excuse(band, p)
		// The lead may lie in the literals, so it decides only where no comparison can.
		case s.queue.stuck != "":
			p.demote(fmt.Sprintf("a call took %s, and the next %s with the original", round(p.slow), round(took)))
			s.changed(change{to: Demoted, band: band.Name, recipe: p.Recipe, why: p.Why})
			s.reopenOutrun(band)
		default:
			p.until = time.Now().Add(2*p.slow + singleLoss)
		}
	}
}

// Excuse clears the suspect recipes of a band, since the original has proved slower still.
func (s *Shape) Excuse(offer *recipe.Offer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if band := s.record.bandFor(offer); band != nil {
		for _, p := range band.Proofs {
			if p.suspect {
				s.excuse(band, p)
			}
		}
	}
}

func (s *Shape) excuse(band *Band, p *Proof) {
	wasSuspended := p.suspended()
	if p.clear(); wasSuspended {
		s.changed(change{to: p.State, band: band.Name, recipe: p.Recipe, why: "the original is slower still"})
	}
}
