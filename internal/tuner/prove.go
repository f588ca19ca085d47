package tuner

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// prove gives the registry fresh comparisons of the winner on each call, until
// it has settled the call's band. It returns the proof for the first call.
func (s *Search) prove(ctx context.Context, worker *shadow.Worker) (first registry.ProofStatus, err error) {
	for i, call := range s.calls {
		status, err := s.proveOn(ctx, worker, call)
		if i == 0 {
			first = status
		}
		if err != nil && objection(err) == "" {
			return first, err
		}
	}
	if !s.shape.MaySearch() {
		first = registry.ProofStatus{State: registry.Quarantined, Why: s.shape.Summary().Proof}
	}
	return first, nil
}

func (s *Search) proveOn(ctx context.Context, worker *shadow.Worker, call Call) (registry.ProofStatus, error) {
	const mostRuns = 12
	id, status := s.found.recipe.ID(), registry.ProofStatus{State: registry.Proving}
	decision, request, err := s.tuner.decide(ctx, worker, s.shape, call)
	if err != nil {
		return status, err
	}
	at := slices.IndexFunc(decision.Plans, func(plan *optimizer.Plan) bool { return plan.ID == id })
	if at < 0 {
		status.Why = decision.Lapsed[id]
		return status, nil
	}
	sql, params := decision.Plans[at].Render(request)
	trial := s.trialOf(call, &optimizer.Made{SQL: sql, Params: params})
	trial.Overhead = decision.Plans[at].Overhead()
	for ; ; trial.Turn++ {
		if status = s.shape.ProofOf(&decision.Offer, id); status.State != registry.Proving || trial.Turn == mostRuns {
			return status, nil
		}
		report, err := worker.Compare(ctx, trial)
		if err != nil || report.OriginalTimedOut {
			return status, err
		}
		result := report.Results[0]
		if len(result.Original) > 0 {
			trial.Usual = result.Original[0]
		}
		s.shape.Compared(registry.Trial{Offer: &decision.Offer, Literals: request.Literals(), Runs: []registry.Run{{
			Recipe: id, Verdict: result.Verdict, Reason: result.Reason, Differed: result.Differed, Empty: report.Trivial,
			Original: trial.Usual, Rewritten: result.Time(), Stopped: result.Stopped != shadow.NotStopped,
		}}})
		if report.Trivial && len(s.found.recipe.Steps) > 0 { // More empty answers would prove no more.
			return s.shape.ProofOf(&decision.Offer, id), nil
		}
	}
}

// proofCost is how long it should take to confirm and prove the best candidate so far.
func (s *Search) proofCost() time.Duration {
	if !s.hasGain() {
		return 0
	}
	runs := 5
	if !s.hintsOnly && s.baseline.Time >= registry.ClearGain*s.best().time {
		runs = 2
	}
	return time.Duration(runs+2*(len(s.calls)-1)) * (s.baseline.Time + s.best().time)
}

// proofYield is what the proof would add to the geometric mean of the gains, for each second that it takes.
func (s *Search) proofYield() float64 {
	if !s.hasGain() {
		return math.Inf(1)
	}
	return math.Log(float64(s.baseline.Time)/float64(s.best().time)) / s.proofCost().Seconds()
}
