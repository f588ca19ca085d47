package registry

import (
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// maxQuarantined is how many of a shape's recipes may be wrong before all are taken to be.
const maxQuarantined = 3

// Trial is the runs of one comparison, on one call's literals.
type Trial struct {
	Offer    *recipe.Offer
	Literals uint64
	Runs     []Run
}

// Compared takes in a comparison. A change of state holds at once, and is
// stored by the time that it returns, if the store allows.
func (s *Shape) Compared(trial Trial) {
	if s.compared(trial) {
		s.spreadMismatches(trial)
		s.registry.flushUnlessDown()
	}
}

func (s *Shape) compared(trial Trial) (changed bool) {
	s = s.lock()
	defer s.mu.Unlock()
	band := s.enter(trial.Offer)
	s.touch()
	defer s.yieldFirstPlace(band)
	if s.quarantine(band, trial.Runs) {
		return true
	}
	best := slices.MinFunc(trial.Runs, fasterRun)
	s.account(best)
	for _, run := range trial.Runs {
		p := band.proof(run.Recipe)
		before, wasSuspended, wasSent := p.State, p.suspended(), s.provenSpeedup(p) > 0 || p.suspect
		p.Compared, p.Conditions, p.adopted = time.Now(), trial.Offer.Conditions, false
		p.flattered = p.flattered || len(trial.Runs) > 1 || run.Recorded
		if p.Checks++; !slices.Contains(p.literals, trial.Literals) {
			p.literals = keepLast(p.literals, trial.Literals, keptTimes)
		}
		s.noteAnswer(p, run, trial.Literals)
		if s.judge(band, p, run, best, trial.Literals, wasSent); p.State != before || p.suspended() != wasSuspended {
			s.changed(change{to: p.State, band: band.Name, recipe: p.Recipe, why: p.Why})
			changed = true
		}
	}
	s.closeRace(band)
	s.reopenOutrun(band)
	s.noteMeasured(band, trial.Runs)
	return changed
}

// fasterRun puts the runs that ended before those that were stopped or not timed.
func fasterRun(a, b Run) int {
	if ended := !a.Stopped && a.Rewritten > 0; ended != (!b.Stopped && b.Rewritten > 0) {
		if ended {
			return -1
		}
		return 1
	}
	return int(min(max(a.Rewritten-b.Rewritten, -1), 1))
}

func (s *Shape) judge(band *Band, p *Proof, run, best Run, literals uint64, wasSent bool) {
	policy := s.registry.options.Policy
	bestGains := !best.Stopped && best.timed() && policy.gains(best.Original, best.Rewritten)
	if run.Stopped && run.Rewritten < run.Original {
		// All that is known is that it takes longer than that.
		winner := s.winner(band)
		if beaten := bestGains || winner != nil && winner.Rewritten.median() < run.Rewritten; beaten && p.State == Proving && !p.suspect {
			p.outrun()
			return
		}
		run.Rewritten = 0
	}
	if p.State == Rejected || p.State == Demoted {
		// Rewrite mode also sends a recipe that only failed to gain.
		if p.suspect {
			p.review(run, literals)
			return
		}
		if run.Verdict != shadow.Match || run.Stopped || !run.timed() || !policy.gains(run.Original, run.Rewritten) {
			return
		}
		slower := p.Slower
		p.restart()
		p.Slower, p.Why, p.Compared = slower, "a later comparison showed a gain", time.Now()
	}
	p.add(run)
	if p.State == Promoted || wasSent {
		p.review(run, literals)
	}
	if p.State == Proving {
		p.settle(s.record.entry(p.Recipe), band, policy)
	}
}

// yieldFirstPlace ends an operator's priority once nothing is left to prove.
func (s *Shape) yieldFirstPlace(band *Band) {
	unsettled := func(p *Proof) bool { return p.State == Proving && s.inPlay(p) && !s.lacksOnlyRows(p) }
	s.record.First = s.record.First && slices.ContainsFunc(band.Proofs, unsettled)
}

// closeRace spares the server the proof of recipes that were slower than a promoted one.
func (s *Shape) closeRace(band *Band) {
	winner := s.winner(band)
	if winner == nil {
		return
	}
	for _, p := range band.Proofs {
		if p.State == Proving && len(p.Original) > 0 && p.speedup() <= winner.speedup() {
			p.outrun()
			s.changed(change{to: p.State, band: band.Name, recipe: p.Recipe, why: p.Why})
		}
	}
}

func (p *Proof) outrun() {
	p.State, p.Outrun, p.Why, p.Checks, p.watch = Rejected, true, "another recipe is faster", 0, watch{}
}

// reopenOutrun gives the runners-up another chance once no recipe leads them.
func (s *Shape) reopenOutrun(band *Band) {
	leads := func(p *Proof) bool { return (p.State == Promoted || p.State == Proving) && s.inPlay(p) }
	if slices.ContainsFunc(band.Proofs, leads) {
		return
	}
	for _, p := range band.Proofs {
		if p.Outrun {
			p.restart()
		}
	}
}

// quarantine deals with the runs that gave another answer, and reports whether there were any.
func (s *Shape) quarantine(band *Band, runs []Run) (found bool) {
	r := &s.record
	for _, run := range runs {
		if run.Verdict != shadow.Mismatch {
			continue
		}
		found = true
		s.account(run)
		e := r.entry(run.Recipe)
		e.Quarantine = "the answers differed: " + run.Reason
		s.restart(func(p *Proof) bool { return p.Recipe == e.ID || !e.isProposal() })
		if r.Epoch++; !e.isProposal() {
			r.Elsewhere = nil
		}
		if len(slices.DeleteFunc(slices.Clone(r.Recipes), func(e *Entry) bool { return !e.blamesRules() })) >= maxQuarantined {
			r.Quarantine = e.Quarantine
		}
		s.changed(change{to: Quarantined, band: band.Name, recipe: e.ID, why: e.Quarantine})
	}
	return found
}

// account enters the run that speaks for a comparison in the shape's counts and history.
func (s *Shape) account(run Run) {
	switch verdicts := &s.record.Verdicts; run.Verdict {
	case shadow.Match:
		verdicts.Match++
	case shadow.Mismatch:
		verdicts.Mismatch++
	case shadow.Inconclusive:
		verdicts.Inconclusive++
	default:
		return
	}
	s.comparisons = keepLast(s.comparisons, ComparisonRecord{
		Time: time.Now(), Verdict: run.Verdict, Reason: run.Reason,
		OriginalSeconds: run.Original.Seconds(), RewrittenSeconds: run.Rewritten.Seconds(),
	}, keptComparisons)
}
