package tuner

import (
	"context"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// narrowLead is the share of the best time below which a candidate is worth a
// rematch. In a statement of many blocks, no one block's gain may be more than that.
const narrowLead = 0.95

const rematchRounds = 4

func (s *Search) leadsNarrowly(n *node) bool {
	best := s.best().time
	return float64(n.time) < narrowLead*float64(best) && best-n.time >= leastSaving
}

// rematchTime is how long a rematch should take.
func (s *Search) rematchTime() time.Duration { return 2 * rematchRounds * s.best().time }

// rematch settles a lead that one run cannot tell from noise. The rival, whose
// answer was equal, takes turns with the best candidate, and has to win every round.
func (s *Search) rematch(ctx context.Context, worker *shadow.Worker, rival *node) error {
	const stopFactor = 3
	// Another may have taken the lead since. A rematch is one step, which a budget could never cover if it outlasted the time-out.
	if !s.leadsNarrowly(rival) || s.rematchTime() > s.tuner.config.Timeout {
		return nil
	}
	best, trial := s.best(), s.tuner.trial(s.subject, s.calls[0])
	trial.Candidates, trial.TimeOnly, trial.Rounds = []shadow.Statement{rival.statement, best.statement}, true, rematchRounds
	trial.StopLosers, trial.Usual, trial.StopFactor = false, best.time, stopFactor
	trial.Enough = func(report *shadow.Report) bool { return roundsWon(report) < len(report.Results[1].Rewritten) }
	report, err := worker.Compare(ctx, trial)
	if err != nil || roundsWon(&report) < rematchRounds {
		return err
	}
	// The server may be busier or quieter than when the other times were taken.
	rival.time = time.Duration(float64(best.time) * float64(report.Results[0].Time()) / float64(report.Results[1].Time()))
	if s.leadsNarrowly(rival) {
		s.log.Add(registry.Attempt{Recipe: rival.recipe.ID(), How: How(rival.shown), Outcome: registry.Faster, Seconds: rival.time.Seconds()})
		s.crown(rival)
	}
	return nil
}

// roundsWon counts those in which the first candidate was faster than the second.
func roundsWon(report *shadow.Report) (won int) {
	own, other := report.Results[0].Rewritten, report.Results[1].Rewritten
	for i := range min(len(own), len(other)) {
		if own[i] < other[i] {
			won++
		}
	}
	return won
}
