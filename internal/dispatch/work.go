package dispatch

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqltext"
)

func (d *Dispatcher) startWorkers(ctx context.Context) {
	login := d.options.Login
	comparer := func() *shadow.Worker {
		if d.config.Backend == "" {
			return shadow.NewWorker(login)
		}
		return shadow.NewReplicaWorker(login, login.At(d.config.Backend))
	}
	d.workers.Go(func() { d.followBackend(ctx) })
	d.workers.Go(func() { d.keepAdvice(ctx) })
	d.workers.Go(func() { d.optimizer.WatchSummaries(ctx, login) })
	d.workers.Go(func() { d.work(ctx, d.plans, registry.Settled, shadow.NewWorker(login), d.plan) })
	for range d.config.Workers {
		d.workers.Go(func() { d.work(ctx, d.comparisons, registry.Settled, comparer(), d.compare) })
	}
	d.workers.Go(func() { d.tune(ctx, comparer()) })
	// One more is kept free, so that an urgent check never waits for a long comparison.
	d.workers.Go(func() { d.work(ctx, d.comparisons, registry.First, comparer(), d.compare) })
}

func (d *Dispatcher) work(ctx context.Context, q *queue, least registry.Need, worker *shadow.Worker, do func(context.Context, *shadow.Worker, *job)) {
	defer worker.Close()
	for j := q.next(ctx, least); j != nil; j = q.next(ctx, least) {
		slot := j.slot
		end := d.lease(q, j)
		if end == nil {
			q.done(slot)
			continue
		}
		start := time.Now()
		d.survive(worker, func() {
			if q == d.comparisons {
				defer d.tuning.yield(j.rating.need)()
			}
			do(d.active.Load().ctx, worker, j)
		})
		took := time.Since(start)
		d.options.Telemetry.ShadowBusy(took)
		end(took)
		q.done(slot)
	}
}

func (d *Dispatcher) survive(worker *shadow.Worker, do func()) {
	defer func() {
		if cause := recover(); cause != nil {
			// A panic's own text could quote a literal.
			d.options.Logger.Error("a shadow job failed", "panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			d.options.Telemetry.ShadowDropped(dropError)
			worker.Close()
		}
	}()
	do()
}

// decide returns a job's decision as it stands now, and plans it if need be.
func (d *Dispatcher) decide(ctx context.Context, worker *shadow.Worker, j *job, request *optimizer.Request) *optimizer.Decision {
	request.Borrowed = true
	request.Reset(j.statement.SQL, j.state.Dialect(), j.statement.Params)
	if j.recording != nil {
		request.Sent = j.recording.Columns()
	}
	conn := worker.StandIn(ctx, j.state)
	decision, _ := d.decideFor(j.shape, request, conn)
	if conn.Err() != nil && ctx.Err() == nil {
		d.warn("a statement could not be planned on the proxy's own connection", conn.Err())
	}
	j.offer = &decision.Offer
	return decision
}

// plan handles a call that missed the cache.
func (d *Dispatcher) plan(ctx context.Context, worker *shadow.Worker, j *job) {
	decision := d.decide(ctx, worker, j, new(optimizer.Request))
	if decision.AwaitsStatistics && j.failures < mostWaits && j.took >= worthRecording {
		// A costly query may not be called again for hours, and its tables are being sampled now.
		j.failures, j.retryAt = j.failures+1, time.Now().Add(samplingWait<<min(j.failures, 5))
		d.enqueue(d.plans, j)
		return
	}
	if !d.canCompare(j.shape, decision, j.statement.Params) {
		return
	}
	j.shape.Timed(j.offer, -1, j.literals, j.took)
	j.failures, j.retryAt, j.slot = 0, time.Time{}, d.comparisons.slotOf(j.shape.Digest(), j.offer.Band)
	task := j.shape.Task(j.offer, j.literals, j.hadRows)
	if d.samples(task.Need) && d.hasRoom(d.comparisons, j.slot, task.Need) {
		j.rating = rating{need: task.Need, worth: task.Worth}
		d.enqueue(d.comparisons, j)
	}
}

// A job waits for statistics for about half a minute in all.
const samplingWait, mostWaits = 100 * time.Millisecond, 12

// canCompare reports whether a decision has rewrites that a worker may run, and tells the shape if it may not.
func (d *Dispatcher) canCompare(shape *registry.Shape, decision *optimizer.Decision, params sqltext.Values) bool {
	var stuck string
	switch {
	case len(decision.Plans) == 0:
		return false
	case !shadow.CanReplay(params):
		stuck = "it has a BLOB, TIME or long-data parameter"
	case d.config.Sample == 0:
		stuck = "shadow.sample is 0"
	default:
		return true
	}
	shape.NoteStuck(stuck)
	return false
}
