package dispatch

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/telemetry"
)

// comparison is one trial of a job.
type comparison struct {
	job    *job
	task   registry.Task
	method method
	trial  shadow.Trial
}

// compare runs one trial of a job, and queues the job again, since the proof may need more.
func (d *Dispatcher) compare(ctx context.Context, worker *shadow.Worker, j *job) {
	var request optimizer.Request
	decision := d.decide(ctx, worker, j, &request)
	if !d.canCompare(j.shape, decision, j.statement.Params) {
		return
	}
	c := &comparison{job: j, task: d.taskOf(j)}
	if c.task.Need == registry.NoNeed {
		return
	}
	if c.method, _ = d.methodFor(j, c.task); c.method == impossible {
		return
	}
	if credit := d.comparisons.budget.credit(); c.method == sideBySide && c.task.Need < registry.First && !credit.lifted {
		// Each contender may take as long as the original. Those left out get a later trial.
		covered := int(credit.left/max(j.usual(c.task), 1)) - 1
		c.task.Contenders = c.task.Contenders[:min(max(covered, 1), len(c.task.Contenders))]
	}
	if d.prepare(c, decision, &request); c.method == outlasting {
		d.outlast(ctx, worker, c)
		return
	}
	start := time.Now()
	report, err := worker.Compare(ctx, &c.trial)
	if err != nil {
		d.failed(ctx, c, err)
		return
	}
	j.shape.NoteStuck("")
	if d.conclude(c, &report, time.Since(start)) {
		j.runs++
		d.enqueue(d.comparisons, j)
	}
}

// outlast times the original of a borrowed call. If that is no slower, the job goes on to a whole comparison.
func (d *Dispatcher) outlast(ctx context.Context, worker *shadow.Worker, c *comparison) {
	j := c.job
	baseline, err := worker.Record(ctx, &c.trial)
	if errors.Is(err, account.ErrTimeLimit) {
		baseline.Time = c.trial.Timeout
	} else if err != nil {
		d.failed(ctx, c, err)
		return
	}
	j.shape.NoteStuck("")
	j.shape.NoteOriginalRan(j.offer, c.task.Contenders[0], baseline.Time)
	j.runs++
	d.enqueue(d.comparisons, j)
}

func (d *Dispatcher) prepare(c *comparison, decision *optimizer.Decision, request *optimizer.Request) {
	// A pinned recipe is sent however slow it is, so its answer has to be waited for.
	const pinnedStopFactor = 4
	j := c.job
	c.trial = shadow.Trial{
		Original: j.statement, State: j.state, Server: decision.Server(), Tables: decision.Tables, Determinism: decision.Determinism,
		Usual: j.usual(c.task), Timeout: min(d.config.Timeout, d.timeLimit(c)), StopFactor: d.config.StopFactor, Best: c.task.Best,
	}
	if c.trial.StopFactor == 0 && c.task.Pinned {
		c.trial.StopFactor = pinnedStopFactor
	}
	c.trial.StopLosers = c.trial.StopFactor == 0
	switch {
	case c.task.Need == registry.Urgent:
		c.trial.Usual = 0 // The original goes first.
	case c.method == recorded:
		c.trial.Recorded = j.recording
	case c.method == confirming:
		c.trial.Usual = max(c.trial.Usual, shadow.LongOriginal) // The original goes last.
	case c.trial.Usual < shadow.LongOriginal:
		c.trial.Turn = c.task.Turn % 2
	}
	for _, position := range c.task.Contenders {
		c.trial.Overhead = max(c.trial.Overhead, decision.Plans[position].Overhead())
		sql, params := decision.Plans[position].Render(request)
		if d.options.tamper != nil {
			sql = d.options.tamper(sql)
		}
		c.trial.Candidates = append(c.trial.Candidates, shadow.Rewritten(sql, params, j.statement.Prepared))
	}
}

// timeLimit is the longest that one of a trial's statements needs, or that the budget allows.
func (d *Dispatcher) timeLimit(c *comparison) time.Duration {
	j, credit := c.job, d.comparisons.budget.credit()
	switch {
	case c.task.Need == registry.Urgent:
		return 2*c.task.Slow + time.Second
	case c.method == outlasting:
		return c.task.OriginalFor
	case c.method == confirming:
		return confirmingLimit(c.task)
	case c.task.Need == registry.First || credit.lifted:
		return d.config.Timeout
	case c.method == sideBySide:
		return max(credit.left/time.Duration(len(c.task.Contenders)+1), max(j.usual(c.task), j.leastOriginal)*5/4, worthRecording)
	}
	return max(credit.left/time.Duration(len(c.task.Contenders)+1), j.leastCandidate, worthRecording)
}

// failed deals with a trial that gave no report.
func (d *Dispatcher) failed(ctx context.Context, c *comparison, err error) {
	// Without a pause, each call would have a server that is down dialled again.
	const pause = time.Second
	switch {
	case ctx.Err() != nil:
		return
	case errors.Is(err, account.ErrGaveWay):
		d.options.Telemetry.ShadowDropped(dropSchemaChange)
	default:
		d.warn("a comparison failed", err)
		c.job.shape.NoteStuck("for the proxy's account, " + shadow.Describe(err))
		if _, refused := errors.AsType[*session.ServerError](err); refused && !errors.Is(err, shadow.ErrNoSession) {
			report := &shadow.Report{Results: make([]shadow.Result, len(c.task.Contenders))}
			for i := range report.Results {
				report.Results[i] = shadow.Result{Verdict: shadow.Inconclusive, Reason: "for the proxy's account, " + shadow.Describe(err)}
			}
			d.conclude(c, report, 0)
			return
		}
		d.options.Telemetry.ShadowDropped(dropError)
	}
	c.job.retryAt = time.Now().Add(pause << min(c.job.failures, 6))
	if c.job.failures++; c.job.failures <= mostFailures {
		d.enqueue(d.comparisons, c.job)
	}
}

// mostFailures is how often a job is tried again after a trial that could not be made.
const mostFailures = 5

// conclude hands a report to the registry, and says whether the job may be of further use.
func (d *Dispatcher) conclude(c *comparison, report *shadow.Report, elapsed time.Duration) (useful bool) {
	j := c.job
	switch {
	case report.OriginalTimedOut && c.task.Need == registry.Urgent:
		if c.trial.Timeout >= c.task.Slow {
			j.shape.Excuse(j.offer)
		} else {
			j.shape.NoteStuck("both texts outlast shadow.timeout")
		}
		return false
	case report.OriginalTimedOut && c.method == sideBySide:
		j.leastOriginal = 2 * c.trial.Timeout
	}
	trial := registry.Trial{Offer: j.offer, Literals: j.literals}
	for i, result := range report.Results {
		candidate := j.offer.Candidates[c.task.Contenders[i]]
		run := c.runOf(result, report)
		run.Recipe = candidate.ID
		trial.Runs = append(trial.Runs, run)
		if c.method == recorded && result.Verdict != shadow.Match && result.Stopped == shadow.NotStopped {
			j.recording = nil
		}
		if result.Stopped == shadow.TimedOut && result.Allowed < d.config.Timeout && c.method != confirming {
			j.leastCandidate = 2 * result.Allowed
		}
		d.options.Telemetry.Compared(telemetry.Comparison{
			Run: run, Shape: j.shape, Plan: candidate.Description, Link: j.link, Elapsed: elapsed / time.Duration(len(report.Results)),
		})
	}
	j.shape.Compared(trial)
	return true
}

func (c *comparison) runOf(result shadow.Result, report *shadow.Report) registry.Run {
	run := registry.Run{
		Verdict: result.Verdict, Reason: result.Reason, Differed: result.Differed, Empty: report.Trivial,
		Original: shadow.Median(result.Original), Rewritten: result.Time(), Stopped: result.Stopped != shadow.NotStopped,
		Recorded: c.method == recorded,
	}
	if result.ErrorCode == 0 && (report.OriginalTimedOut || c.method == confirming && run.Original == 0) {
		run.Verdict, run.Reason = "", ""
	}
	switch j := c.job; {
	case run.Original == 0:
		run.Original = min(j.usual(c.task), cmp.Or(c.task.Original, j.usual(c.task)))
	// A client that waited far less for the same literals knows better than the worker.
	case !j.rewritten && 2*j.took < run.Original:
		run.Original = j.took
	}
	return run
}
