package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// Task is what the next comparison of a call should do.
type Task struct {
	Need Need
	// Contenders are the positions of the candidates to run, the most promising first.
	Contenders []int
	// Original is the original's usual time, and Expected the first contender's. Each is 0 if unknown.
	Original, Expected time.Duration
	// Best is the time of the promoted recipe that the contenders have to beat, if there is one.
	Best time.Duration
	// Confirm says that the first contender has a clear gain, and lacks only another timing.
	Confirm bool
	// OriginalFor, if set, says that a client has had the first contender on loan,
	// and that the original need only be seen to run for so long.
	OriginalFor time.Duration
	// Turn counts its comparisons so far, and Rounds those that it should still need.
	Turn   uint64
	Rounds int
	// Young says that it is promoted, and has hardly been checked since.
	Young bool
	// Borrowed says that clients get it on loan, which the database's own times have borne out.
	Borrowed bool
	// Slow is the time of the call that made a recipe suspect.
	Slow   time.Duration
	Pinned bool
	// Worth is the time that the shape's calls so far would have saved.
	Worth time.Duration
}

// closeRival is how much slower than another a recipe may have been, and still race it.
const closeRival = 1.3

// Task returns the work that a call is wanted for. hadRows says that its answer was not empty.
func (s *Shape) Task(offer *recipe.Offer, literals uint64, hadRows bool) Task {
	s = s.lock()
	defer s.mu.Unlock()
	band := s.record.bandFor(offer)
	if band == nil || slices.ContainsFunc(offer.Candidates, func(c recipe.Candidate) bool { return band.proof(c.ID) == nil }) {
		band = s.enter(offer)
	}
	task := Task{Original: band.Original.median(), Pinned: s.record.Control == Pinned}
	if task.Need, task.Contenders = s.contenders(band, offer, literals, hadRows); task.Need == NoNeed {
		return task
	}
	proofAt := func(position int) *Proof { return band.proof(offer.Candidates[position].ID) }
	// An added recipe has won a search or is the operator's choice, which says more than an estimate does.
	rank := func(position int) int {
		if e := s.record.entry(offer.Candidates[position].ID); e != nil && e.Added {
			return 2
		} else if offer.Candidates[position].Chosen {
			return 1
		}
		return 0
	}
	if task.Need == Unproven || task.Need == First {
		// A borrowed recipe's rivals wait until it is known whether the loan stands.
		if at := slices.IndexFunc(task.Contenders, func(position int) bool { return s.trialLimit(proofAt(position)) > 0 }); at >= 0 {
			task.Contenders = task.Contenders[at : at+1]
		}
		// Those that are yet to be timed come last, and the others wait while a far faster one may be promoted.
		slices.SortStableFunc(task.Contenders, func(a, b int) int {
			return cmp.Or(cmp.Compare(proofAt(b).speedup(), proofAt(a).speedup()), rank(b)-rank(a))
		})
		best := proofAt(task.Contenders[0]).speedup()
		task.Contenders = slices.DeleteFunc(task.Contenders, func(position int) bool {
			return len(proofAt(position).Original) > 0 && proofAt(position).speedup()*closeRival < best
		})
		if winner := s.winner(band); winner != nil && winner != proofAt(task.Contenders[0]) {
			task.Best = winner.Rewritten.median()
		} else if task.Original >= shadow.LongOriginal && rank(task.Contenders[0]) > 0 {
			// A race of long statements is costly, so the favourite helps first and its rivals come later.
			task.Contenders = task.Contenders[:1]
		}
	}
	for _, position := range task.Contenders {
		task.Slow = max(task.Slow, proofAt(position).slow)
	}
	first := offer.Candidates[task.Contenders[0]]
	p, speedup := band.proof(first.ID), first.Description.EstimatedSpeedup
	if len(p.Original) > 0 {
		speedup, task.Original = p.speedup(), cmp.Or(task.Original, p.Original.median())
		task.Confirm = p.State == Proving && speedup >= ClearGain && p.hasAnswers(s.record.entry(first.ID), s.registry.options.Policy)
	}
	if elsewhere := s.promotedAnywhere(first.ID); task.Original == 0 && elsewhere != nil {
		task.Original = elsewhere.Original.median()
	}
	heard := s.testimonyOn(p)
	if task.Need == Unproven {
		task.OriginalFor = s.trialLimit(p)
	}
	task.Borrowed = task.Need == Recheck && s.borrows(p)
	task.Original, task.Young = cmp.Or(task.Original, heard.original), p.State == Promoted && p.Checks < 2 && heard.witnesses == 0
	task.Expected, task.Turn, task.Rounds = p.Rewritten.median(), uint64(p.Runs), max(timingsFor(speedup)-len(p.Original), 1)
	task.Worth = time.Duration(likelyGain(speedup) * float64(s.original.time.Load()+int64(s.rewritten.calls.Load())*int64(task.Original)))
	if task.Need == Unproven {
		task.Worth *= time.Duration(s.familyWeight())
	}
	if task.Best > 0 {
		lead := float64(task.Best) / float64(cmp.Or(task.Expected, task.Best))
		task.Worth = time.Duration(likelyGain(lead) * float64(task.Best) * float64(s.original.calls.Load()+s.rewritten.calls.Load()))
	}
	return task
}

// winner returns the promoted proof that leads a band, or nil.
func (s *Shape) winner(band *Band) *Proof {
	if leader, _ := s.choose(band, Auto); leader != nil && leader.State == Promoted {
		return leader
	}
	return nil
}

// contenders returns the greatest need among the candidates, and those that have it.
func (s *Shape) contenders(band *Band, offer *recipe.Offer, literals uint64, hadRows bool) (most Need, positions []int) {
	if s.blocked() {
		return NoNeed, nil
	}
	leader, _ := s.choose(band, Auto)
	for i, c := range offer.Candidates {
		p := band.proof(c.ID)
		need := s.needOf(p, offer, literals)
		if hadRows && s.awaitsRows(p, literals) {
			need = max(need, s.needOfUnproven(p))
		}
		switch {
		case need == NoNeed, need == Settled && p != leader, need < most:
		case need > most:
			most, positions = need, []int{i}
		default:
			positions = append(positions, i)
		}
	}
	return most, positions
}

// likelyGain is the share of its time that a call is expected to lose. Estimates
// err both ways, so no candidate counts for nothing.
func likelyGain(speedup float64) float64 {
	const least = 0.2
	if !(speedup > 1) {
		return least
	}
	return max(1-1/speedup, least)
}
