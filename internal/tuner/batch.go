package tuner

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// Batch tunes the shapes of a workload at full speed, until a deadline.
type Batch struct {
	tuner    *Tuner
	worker   *shadow.Worker
	jobs     []*job
	byDigest map[string]*job
	began    time.Time
	// recording is the time that has gone into running originals for the first time.
	recording time.Duration
}

type job struct {
	*Search
	result *Result
	closed bool
	// promise is the search's, as of its last step.
	promise float64
}

// Result is what came of one shape. Its texts hold no literals.
type Result struct {
	// Place is where the first call is in the input.
	Place    string `json:"place"`
	Digest   string `json:"digest"`
	Database string `json:"database"`
	Text     string `json:"text"`
	Calls    uint64 `json:"calls"`
	// Verdict is one of the constants, and Reason says more.
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	// The times are for one call. If it is proven they are medians of fresh runs, and else the search's own.
	BeforeSeconds float64         `json:"before_seconds"`
	AfterSeconds  float64         `json:"after_seconds"`
	Speedup       float64         `json:"speedup"`
	Rewritten     string          `json:"rewritten"`
	Rules         []string        `json:"rules"`
	Hints         []string        `json:"hints"`
	Search        registry.Search `json:"search"`
	// Gains shows whether more time would pay.
	Gains []Gain `json:"gains"`
}

// Gain is a candidate that took the lead: how long after the batch began, and its time in the search.
type Gain struct {
	AtSeconds float64 `json:"at_seconds"`
	Seconds   float64 `json:"seconds"`
}

// Verdict is how a shape's tuning ended.
type Verdict string

// The verdicts.
const (
	Proven Verdict = "proven"
	// Candidate is for a winner that a running proxy has yet to prove.
	Candidate Verdict = "candidate"
	Unchanged Verdict = "unchanged"
	Mismatch  Verdict = "mismatch"
)

// NewBatch returns an empty batch, which uses the worker and does not close it.
func (t *Tuner) NewBatch(worker *shadow.Worker) *Batch {
	return &Batch{tuner: t, worker: worker, byDigest: map[string]*job{}, began: time.Now()}
}

// Add takes in one call.
func (b *Batch) Add(shape *registry.Shape, place string, call Call) {
	j := b.byDigest[shape.Digest()]
	if j == nil {
		j = &job{Search: b.tuner.Begin(shape, call), result: &Result{
			Place: place, Digest: shape.Digest(), Database: shape.Database(), Text: shape.Text(),
			Verdict: Unchanged, Rules: []string{}, Hints: []string{}, Gains: []Gain{},
		}}
		j.promise, b.byDigest[shape.Digest()], b.jobs = j.Promise(), j, append(b.jobs, j)
	}
	j.AddCall(call)
	j.result.Calls++
}

// Progress is where a batch stands. Result is the shape that it has just worked on.
type Progress struct {
	Closed, Shapes, Runs int
	Result               *Result
	// Gained says that the step found a faster candidate, and Ended that it closed the shape.
	Gained, Ended bool
}

// grace is how long the proofs may take after an interruption, or beyond the deadline.
const grace = 10 * time.Second

// Run searches and proves until the deadline, or until ctx ends. It returns a result for each shape, those that save most first, even with an error.
func (b *Batch) Run(ctx context.Context, deadline time.Time, report func(Progress)) ([]*Result, error) {
	proving, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline.Add(grace))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	searching, stop := context.WithDeadline(ctx, deadline)
	defer stop()
	var err error
	for err == nil && searching.Err() == nil {
		j := b.next(deadline)
		if j == nil {
			break
		}
		err = b.step(searching, proving, j, report)
	}
	open := slices.DeleteFunc(slices.Clone(b.jobs), func(j *job) bool { return j.closed })
	slices.SortStableFunc(open, byProofYield)
	for _, j := range open {
		for j.Stop(); !j.closed && err == nil && proving.Err() == nil; {
			err = b.step(proving, proving, j, report)
		}
		if !j.Done() {
			j.conclude()
			j.shape.NoteSearch(j.log)
		}
		if !j.closed {
			j.describe()
		}
	}
	results := make([]*Result, len(b.jobs))
	for i, j := range b.jobs {
		results[i] = j.result
	}
	slices.SortStableFunc(results, func(a, b *Result) int { return cmp.Compare(b.saved(), a.saved()) })
	return results, err
}

func (r *Result) saved() float64 {
	if r.Speedup == 0 {
		return 0
	}
	return float64(r.Calls) * (r.BeforeSeconds - r.AfterSeconds)
}

// byProofYield puts the proofs that bring most for their time first, since the time may run out.
func byProofYield(a, b *job) int { return cmp.Compare(b.proofYield(), a.proofYield()) }

// next returns the search whose next step promises most, or nil if all have
// ended. While the proofs need the remaining time, it stops one search for its
// proof. The others go on if that takes less than was reserved.
func (b *Batch) next(deadline time.Time) *job {
	// The originals of a long slow log could take all the time.
	mayRecord := b.recording < max(deadline.Sub(b.began)/8, time.Since(b.began)/3)
	var reserve time.Duration
	var next, toProve *job
	var most float64
	for _, j := range b.jobs {
		if j.closed {
			continue
		}
		if reserve += j.proofCost(); j.hasGain() && (toProve == nil || byProofYield(j, toProve) < 0) {
			toProve = j
		}
		promise := j.promise * Weight(j.result.Calls)
		if j.phase == recording && !mayRecord {
			promise = -1 / promise
		}
		if next == nil || promise > most {
			next, most = j, promise
		}
	}
	if toProve != nil && next.phase != confirming && time.Until(deadline) < reserve*11/10 {
		toProve.Stop()
		return toProve
	}
	return next
}

// step returns an error only if the server cannot be reached.
func (b *Batch) step(searching, proving context.Context, j *job, report func(Progress)) error {
	winners, records, start := len(j.winners), j.phase == recording, time.Now()
	err := j.Step(searching, b.worker)
	if records {
		b.recording += time.Since(start)
	}
	j.promise = j.Promise()
	j.describe()
	if j.closed = j.Done(); j.Found() {
		var status registry.ProofStatus
		status, err = j.prove(proving, b.worker)
		j.settle(status)
	}
	progress := Progress{Shapes: len(b.jobs), Result: j.result, Gained: len(j.winners) > max(winners, 1), Ended: j.closed}
	if progress.Gained {
		j.result.Gains = append(j.result.Gains, Gain{AtSeconds: time.Since(b.began).Seconds(), Seconds: j.best().time.Seconds()})
	}
	for _, other := range b.jobs {
		if progress.Runs += other.log.Runs; other.closed {
			progress.Closed++
		}
	}
	report(progress)
	if errors.Is(err, account.ErrGaveWay) {
		time.Sleep(time.Second) // Somebody waits to change a table.
	}
	if errors.Is(err, shadow.ErrNoSession) && searching.Err() == nil && proving.Err() == nil {
		return err
	}
	return nil
}

// describe brings the result up to date with the search.
func (j *job) describe() {
	r := j.result
	r.Search, r.Reason, r.BeforeSeconds = j.log, j.log.Result, j.log.OriginalSeconds
	r.Search.Tried = append([]registry.Attempt{}, j.log.Tried...)
	r.withdraw()
	if j.refuted {
		r.Verdict = Mismatch
	}
	if !j.hasGain() || j.Done() && !j.Found() {
		return
	}
	n := j.best()
	r.Verdict, r.Reason, r.AfterSeconds = Candidate, "there was no time to prove it", n.time.Seconds()
	r.Speedup, r.Rewritten = r.BeforeSeconds/r.AfterSeconds, n.shown.Rewritten
	r.Rules, r.Hints = append(r.Rules, n.shown.Rules...), append(r.Hints, n.shown.Hints...)
}

func (r *Result) withdraw() {
	r.Verdict, r.AfterSeconds, r.Speedup, r.Rewritten, r.Rules, r.Hints = Unchanged, 0, 0, "", []string{}, []string{}
}

func (j *job) settle(status registry.ProofStatus) {
	r := j.result
	switch r.Reason = cmp.Or(status.Why, "its proof is not complete"); status.State {
	case registry.Promoted:
		r.Verdict, r.BeforeSeconds, r.AfterSeconds = Proven, status.Original.Seconds(), status.Rewritten.Seconds()
		r.Speedup = r.BeforeSeconds / r.AfterSeconds
	case registry.Proving:
	default:
		if r.withdraw(); j.shape.Summary().Mismatch > 0 {
			r.Verdict = Mismatch
		}
	}
}
