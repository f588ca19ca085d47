package tuner

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// leastSaving is below what a proof takes for a gain.
const leastSaving = time.Millisecond

// beats asks for a lead that noise seldom gives, since each win makes the recipe longer.
func beats(took, other time.Duration) bool { return took < toBeat(other) && other-took >= leastSaving }

func toBeat(other time.Duration) time.Duration { return other * 88 / 100 }

// How words a recipe for people.
func How(shown *recipe.Description) string {
	return strings.Join(slices.Compact(slices.Concat(shown.Rules, shown.Hints)), ", ")
}

func (s *Search) trialOf(call Call, made *optimizer.Made) *shadow.Trial {
	trial, sql := s.tuner.trial(s.subject, call), made.SQL
	if s.tuner.tamper != nil {
		sql = s.tuner.tamper(sql)
	}
	trial.Candidates = []shadow.Statement{shadow.Rewritten(sql, made.Params, call.Statement.Prepared)}
	return trial
}

// measure runs a candidate against the recorded answer, and again if it leads narrowly.
func (s *Search) measure(ctx context.Context, worker *shadow.Worker, m *move, made *optimizer.Made) error {
	best, trial := s.best().time, s.trialOf(s.calls[0], made)
	trial.Recorded, trial.Usual, trial.Best, trial.Rounds = s.baseline.Answer, s.baseline.Time, toBeat(best), 2
	trial.Enough = func(report *shadow.Report) bool {
		took := report.Results[0].Time()
		return !beats(took, best) || 2*took < best
	}
	report, err := worker.Compare(ctx, trial)
	if err != nil {
		return err
	}
	result, n := report.Results[0], &node{recipe: m.recipe, shown: made.Description, statement: trial.Candidates[0], cost: made.Cost}
	if best, err = s.retime(ctx, worker, result); err != nil {
		return err
	}
	isEqual := !result.Differed
	attempt := registry.Attempt{Recipe: m.recipe.ID(), How: How(n.shown), Seconds: result.Time().Seconds()}
	switch {
	case result.ErrorCode != 0:
		attempt.Outcome = registry.Failed
	case result.Stopped != shadow.NotStopped:
		attempt.Outcome = registry.Stopped
	case !beats(slices.Max(result.Rewritten), best) || result.LosesCache:
		attempt.Outcome, n.time = registry.NoFaster, result.Time()
	default:
		attempt.Outcome, n.time = registry.Faster, result.Time()
	}
	if result.Differed && (attempt.Outcome == registry.Faster || attempt.Outcome == registry.NoFaster && !s.drifts) {
		// The data may have changed since the recording, and only one snapshot can tell.
		if result, err = s.sideBySide(ctx, worker, s.calls[0], n, made); err != nil {
			return err
		}
		if s.drifts = true; result.Differed || attempt.Outcome == registry.Faster && result.Verdict != shadow.Match {
			attempt.Outcome = registry.Different
		}
	}
	s.log.Add(attempt)
	if s.phase != searching {
		return nil
	}
	s.learn(m, n, attempt.Outcome)
	if attempt.Outcome == registry.NoFaster && isEqual && !result.LosesCache && s.leadsNarrowly(n) {
		s.push(&move{action: rematch, base: s.best(), rival: n, prior: 0.3})
	}
	return nil
}

// retime runs the best candidate again before it loses its place, and returns
// its time. The server may have been busier when it last ran.
func (s *Search) retime(ctx context.Context, worker *shadow.Worker, rival shadow.Result) (time.Duration, error) {
	best := s.best()
	if len(s.winners) == 1 || len(rival.Rewritten) == 0 || !beats(rival.Time(), best.time) {
		return best.time, nil
	}
	trial := s.tuner.trial(s.subject, s.calls[0])
	trial.Candidates, trial.TimeOnly, trial.Best = []shadow.Statement{best.statement}, true, 2*rival.Time()
	report, err := worker.Compare(ctx, trial)
	if err == nil && len(report.Results[0].Rewritten) > 0 {
		best.time = min(best.time, report.Results[0].Time())
	}
	return best.time, err
}

// sideBySide compares a recipe with the original in one snapshot. A mismatch
// ends the search: a rule is wrong for this shape, or the server is under some plan.
func (s *Search) sideBySide(ctx context.Context, worker *shadow.Worker, call Call, n *node, made *optimizer.Made) (shadow.Result, error) {
	report, err := worker.Compare(ctx, s.trialOf(call, made))
	if err != nil {
		return shadow.Result{}, err
	}
	result := report.Results[0]
	if result.Verdict == shadow.Mismatch {
		s.shape.Refute(n.recipe, n.shown, result.Reason)
		s.refuted = true
		s.end("a candidate's answer differed, by " + result.Reason)
	}
	return result, nil
}

// crown makes a candidate the best one, and the base of the next.
func (s *Search) crown(n *node) {
	s.winners, s.idle = append(s.winners, n), 0
	s.open(n, 2)
}

func (s *Search) learn(m *move, n *node, outcome registry.AttemptOutcome) {
	won := outcome == registry.Faster
	if m.base != nil {
		s.tuner.experience.note(m.kind, s.tables, won)
		if won || n.time > 0 && beats(n.time, m.base.time) {
			s.outcomes[m.key] = helpedBefore
		} else if _, tried := s.outcomes[m.key]; !tried {
			s.outcomes[m.key] = lostBefore
		}
	}
	isNewText := m.base == nil || !slices.Equal(n.recipe.Steps, m.base.recipe.Steps)
	switch {
	case won:
		if s.crown(n); m.base == nil {
			s.offered = n
		}
		return
	// Another text that loses under the server's own plan may win under another.
	case isNewText && (outcome == registry.NoFaster || outcome == registry.Stopped):
		s.open(n, min(m.prior, 1)/2)
	}
	s.idle++
}
