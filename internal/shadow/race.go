package shadow

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// race runs a trial's statements in turn, and fills in its report.
type race struct {
	snapshot *snapshot
	trial    *Trial
	report   *Report
	judge    judge
	// usual is the original's last time, or 0 while it is unknown.
	usual time.Duration
	// unjudged holds each candidate's first run until the original's answer is there.
	unjudged []*firstRun
	// out marks the candidates that are not to run again.
	out []bool
}

// firstRun is an answer, or the error that came in its place.
type firstRun struct {
	answer  *answer
	refusal *session.ServerError
}

// theOriginal stands among the candidates' positions.
const theOriginal = -1

func newRace(s *snapshot, report *Report) *race {
	trial, count := s.trial, len(s.trial.Candidates)
	report.Results = slices.Repeat([]Result{{Verdict: Inconclusive, Reason: ReasonTimeout}}, count)
	r := &race{
		snapshot: s, trial: trial, report: report, usual: trial.Usual,
		judge:    judge{snapshot: s, trial: trial, traits: readTraits(trial)},
		unjudged: make([]*firstRun, count), out: make([]bool, count),
	}
	s.countsRows = r.judge.traits.countsRows
	if trial.Recorded != nil {
		r.describe(&trial.Recorded.summary)
	}
	return r
}

func (r *race) describe(original *summary) {
	r.report.Rows = original.rows
	r.report.Trivial = original.rows == 0 || original.rows == 1 && original.blank && r.judge.traits.aggregates
}

func (r *race) run() error {
	for round := range max(r.trial.Rounds, 1) {
		for _, i := range r.order(r.trial.Turn + uint64(round)) {
			if err := r.runOne(i); err != nil || r.report.OriginalTimedOut {
				return err
			}
			if err := r.judgeWaiting(); err != nil {
				return err
			}
		}
		if !slices.Contains(r.out, false) || r.trial.Enough != nil && r.trial.Enough(r.report) {
			break
		}
	}
	return nil
}

// LongOriginal is the time from which an original runs last. Sparing a run of it
// is then worth more than taking turns with it.
const LongOriginal = 250 * time.Millisecond

func (r *race) order(turn uint64) []int {
	var order []int
	for i, out := range r.out {
		if !out {
			order = append(order, i)
		}
	}
	switch {
	case !r.trial.runsOriginal():
		return rotate(order, turn)
	case r.usual == 0:
		return slices.Insert(order, 0, theOriginal)
	case r.usual >= LongOriginal:
		return append(rotate(order, turn), theOriginal)
	}
	return rotate(slices.Insert(order, 0, theOriginal), turn)
}

func rotate(order []int, turn uint64) []int {
	first := turn % uint64(max(len(order), 1))
	return slices.Concat(order[first:], order[:first])
}

func (r *race) runOne(i int) error {
	if i != theOriginal {
		return r.runCandidate(i)
	}
	isRunning := func(result Result) bool { return result.Stopped == NotStopped }
	if r.trial.StopLosers && len(r.out) > 0 && !slices.ContainsFunc(r.report.Results, isRunning) {
		return nil
	}
	return r.runOriginal()
}

func (r *race) runOriginal() error {
	a, err := r.snapshot.measure(r.trial.Original, r.trial.Timeout)
	if r.report.OriginalTimedOut = errors.Is(err, account.ErrTimeLimit); r.report.OriginalTimedOut {
		r.usual, err = r.trial.Timeout, nil
	} else if err == nil {
		r.usual = a.elapsed
	}
	for i := range r.report.Results {
		result := &r.report.Results[i]
		if result.Stopped == SlowerThanOriginal && result.Allowed <= r.usual {
			if result.Stopped, result.Allowed = NotStopped, 0; len(result.Rewritten) == 0 {
				result.Reason = ReasonStoppedEarly
			}
		}
		if err == nil && !r.report.OriginalTimedOut {
			result.Original = append(result.Original, a.elapsed)
		}
	}
	if err == nil && !r.report.OriginalTimedOut && r.judge.original == nil {
		r.judge.original = a
		r.describe(&a.summary)
	}
	return err
}

func (r *race) runCandidate(i int) error {
	result := &r.report.Results[i]
	isFirst := len(result.Rewritten) == 0
	limit, cause := r.allowance(i)
	candidate := r.trial.Candidates[i]
	// The relay then prepares a twin for each execution, which the original is spared.
	candidate.TimesPreparing = r.trial.Server.Has(engine.SpoilsPreparedStatements) || sqltext.MayHaveCTE(candidate.SQL)
	a, err := r.snapshot.measure(candidate, limit)
	refusal, refused := errors.AsType[*session.ServerError](err)
	switch r.out[i] = err != nil; {
	case errors.Is(err, account.ErrTimeLimit):
		if result.Stopped, result.Allowed = cause, limit; isFirst {
			result.Reason = ReasonStopped
			if r.trial.StopLosers && cause != TimedOut {
				result.Reason = ReasonLost
			}
		}
	case refused && !errors.Is(err, account.ErrGaveWay):
		result.ErrorCode, result.Verdict = refusal.Code, Inconclusive
		result.Reason = fmt.Sprintf("the rewrite met error %d", refusal.Code)
		r.unjudged[i] = &firstRun{refusal: refusal}
	case err != nil:
		return err
	default:
		if result.Rewritten = append(result.Rewritten, a.elapsed+r.trial.Overhead); isFirst {
			r.unjudged[i] = &firstRun{answer: a}
		}
	}
	return nil
}

// allowance returns how long a candidate may run, and what sets that limit. The
// floors keep a hiccup of the server from ending a short statement.
func (r *race) allowance(i int) (time.Duration, Stop) {
	const factorFloor, marginFloor = 500 * time.Millisecond, 50 * time.Millisecond
	limit, cause := r.trial.Timeout, TimedOut
	lower := func(to time.Duration, why Stop) {
		if to < limit {
			limit, cause = to, why
		}
	}
	if !r.trial.StopLosers {
		if r.usual > 0 {
			lower(max(time.Duration(min(float64(r.usual)*r.trial.StopFactor, float64(limit))), factorFloor), SlowerThanOriginal)
		}
		return limit, cause
	}
	beyond := func(bar time.Duration, why Stop) {
		if bar > 0 {
			lower(bar+max(bar/10, marginFloor), why)
		}
	}
	beyond(r.usual, SlowerThanOriginal)
	beyond(r.trial.Best, SlowerThanBest)
	for other, result := range r.report.Results {
		if other != i && !r.out[other] && !result.Differed && !r.snapshot.missesCache(r.trial.Candidates[other]) {
			beyond(Median(result.Rewritten), SlowerThanBest)
		}
	}
	return limit, cause
}

// judgeWaiting judges the first runs that have something to be compared with.
func (r *race) judgeWaiting() error {
	if r.trial.runsOriginal() && r.judge.original == nil {
		return nil
	}
	for i, run := range r.unjudged {
		if run == nil {
			continue
		}
		r.unjudged[i] = nil
		result := &r.report.Results[i]
		if err := r.conclude(result, run); err != nil {
			return err
		}
		r.out[i] = r.out[i] || result.Verdict == Mismatch
	}
	return nil
}

func (r *race) conclude(result *Result, run *firstRun) (err error) {
	switch {
	case run.refusal != nil:
		// A name can be unknown because DDL came between the planning and the trial.
		code := run.refusal.Code
		result.Differed = !r.trial.TimeOnly && !engine.IsTransient(code) && !engine.IsDenial(code) && !engine.IsUnknownName(code)
		if result.Differed && r.trial.runsOriginal() {
			result.Verdict = Mismatch
		}
		return nil
	case r.trial.TimeOnly:
		result.Reason = ReasonTimeOnly
		return nil
	case r.trial.Recorded != nil:
		result.Verdict, result.Reason, err = r.judge.compareRecorded(run.answer)
	default:
		result.Verdict, result.Reason, err = r.judge.compare(run.answer)
	}
	result.Differed = result.Verdict != Match && result.Reason != ReasonNoFoundRows
	if errors.Is(err, account.ErrTimeLimit) { // Of a second reading.
		result.Verdict, result.Reason, err = Inconclusive, ReasonTimeout, nil
	}
	return err
}
