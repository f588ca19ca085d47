package dispatch

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/tuner"
	"github.com/planwright/planwright/proxy"
	"github.com/planwright/planwright/stats"
)

// A shape is searched once it has had so many calls, of such a time each and in all.
// With the budget lifted, there is time for cheaper and rarer shapes too.
const (
	leastCalls, leastCallsIfLifted = 3, 1
	leastMeanTime, leastTotal      = 10 * time.Millisecond, 5 * time.Second
	leastTotalIfLifted             = time.Second
)

// mostSearches bounds the shapes whose literals are held.
const mostSearches = 64

// tuning is the background search. It has a worker of its own, starts work only in the
// first third of the budget, and is cut short whenever a proof needs the server.
type tuning struct {
	mu   sync.Mutex
	held []*heldShape
	// proofs counts the comparisons that are running and must not be disturbed.
	proofs    int
	interrupt context.CancelFunc
	// leased, which belongs to the worker, holds the shapes that no other proxy may search.
	leased map[*heldShape]bool
}

// heldShape is a shape with some of its calls, which stay in memory until its search has ended.
type heldShape struct {
	shape    *registry.Shape
	calls    []tuner.Call
	literals []uint64
	tables   []*schema.Table
	heldAt   time.Time
	// The rest belongs to the worker. counted is the shape's calls, which last rose at countedAt.
	search    *tuner.Search
	spent     time.Duration
	counted   uint64
	countedAt time.Time
}

// searchTimeout keeps any one statement of a search within its part of the budget.
func (d *Dispatcher) searchTimeout() time.Duration {
	if b := d.comparisons.budget; !b.lifted() {
		return min(d.config.Timeout, b.whole()/3)
	}
	return d.config.Timeout
}

func (d *Dispatcher) tunes() bool {
	return d.config.Tune && d.config.Sample != 0 && d.registry.Mode() == registry.Auto
}

// considerTuning keeps the session's state if the call is wanted for a search.
// For a shape that takes little time it reads only counters.
func (a *adviser) considerTuning(s *proxy.Statement, decision *optimizer.Decision) {
	shape, least, fewest := a.report.Shape, leastTotal, uint64(leastCalls)
	if a.comparisons.budget.lifted() {
		least, fewest = leastTotalIfLifted, leastCallsIfLifted
	}
	if shape == nil || shape.ServerTime() < least || decision.Declined || len(decision.Tables) == 0 {
		return
	}
	calls := shape.Calls()
	if mean := shape.ServerTime() / time.Duration(max(calls, 1)); calls < fewest || mean < leastMeanTime || mean > a.searchTimeout() {
		return
	}
	// The worker would read the table that a client's temporary one hides.
	if a.tunes() && !a.conn.MayHide() && shadow.CanReplay(s.Params) && shape.WantsSearch() && a.tuning.wants(shape, a.request.Literals()) {
		a.tuningState, _ = a.conn.State() // Without it the call is not held.
		a.tuningTables = decision.Tables
	}
}

// offerForTuning holds a call that considerTuning has chosen, if it succeeded.
func (a *adviser) offerForTuning(s *proxy.Statement, outcome *proxy.Outcome) {
	state, tables := a.tuningState, a.tuningTables
	if a.tuningState, a.tuningTables = nil, nil; state != nil && outcome.ErrorCode == 0 {
		statement := shadow.Statement{SQL: bytes.Clone(s.SQL), Params: s.Params.Clone(), Prepared: s.Prepared}
		a.tuning.hold(a.report.Shape, tables, a.request.Literals(), tuner.Call{Statement: statement, State: state})
	}
}

// placeFor returns where a call would be held: with its shape, at the end, or in
// place of a far cheaper shape. It returns -1 if it is not wanted.
func (t *tuning) placeFor(shape *registry.Shape, literals uint64) int {
	if at := slices.IndexFunc(t.held, func(h *heldShape) bool { return h.shape == shape }); at >= 0 {
		if h := t.held[at]; len(h.calls) == tuner.MostCalls || slices.Contains(h.literals, literals) {
			return -1
		}
		return at
	}
	if len(t.held) < mostSearches {
		return len(t.held)
	}
	return slices.IndexFunc(t.held, func(h *heldShape) bool { return 4*h.shape.ServerTime() < shape.ServerTime() })
}

func (t *tuning) wants(shape *registry.Shape, literals uint64) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.placeFor(shape, literals) >= 0
}

func (t *tuning) hold(shape *registry.Shape, tables []*schema.Table, literals uint64, call tuner.Call) {
	t.mu.Lock()
	defer t.mu.Unlock()
	switch at := t.placeFor(shape, literals); {
	case at < 0:
	case at < len(t.held) && t.held[at].shape == shape:
		h := t.held[at]
		h.calls, h.literals = append(h.calls, call), append(h.literals, literals)
	default:
		h := &heldShape{shape: shape, calls: []tuner.Call{call}, literals: []uint64{literals}, tables: tables, heldAt: time.Now()}
		t.held = slices.Replace(t.held, at, min(at+1, len(t.held)), h)
	}
}

// yield stops the search for as long as a comparison runs that clients wait for. It returns what ends that.
func (t *tuning) yield(need registry.Need) (resume func()) {
	if need < registry.Unproven {
		return func() {}
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.proofs++; t.interrupt != nil {
		t.interrupt()
	}
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.proofs--
	}
}

func (q *queue) holds(least registry.Need) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return slices.ContainsFunc(q.jobs, func(j *job) bool { return j.rating.need >= least })
}

func (d *Dispatcher) tune(ctx context.Context, worker *shadow.Worker) {
	const rest, patience = 250 * time.Millisecond, 40
	defer worker.Close()
	searcher := tuner.New(d.optimizer, tuner.Config{Timeout: d.searchTimeout(), MinSpeedup: d.config.MinSpeedup, Patience: patience, OffersEarly: true})
	for d.tuning.leased = map[*heldShape]bool{}; ctx.Err() == nil; d.releaseSearches() {
		step, cancel := context.WithCancel(d.active.Load().ctx)
		h := d.nextSearch(searcher, cancel)
		worked := h != nil && d.takeStep(step, worker, h)
		if cancel(); worked {
			continue
		}
		select {
		case <-ctx.Done():
		case <-time.After(rest):
		}
	}
}

// nextSearch returns the shape to work on now, if any, and lets a proof interrupt the work.
func (d *Dispatcher) nextSearch(searcher *tuner.Tuner, interrupt context.CancelFunc) (next *heldShape) {
	held := d.tuning.review(searcher, d.tunes(), interrupt)
	if len(held) == 0 || d.comparisons.holds(registry.Unproven) {
		return nil
	}
	c, snapshot, most := d.comparisons.budget.credit(), d.provider.Snapshot(), 0.0
	for _, h := range held {
		if !h.fits(c) || h.awaitsStatistics(snapshot) || !d.tuning.leased[h] && !d.registry.MayLease(searchOf(h.shape)) {
			continue
		}
		if worth := h.search.Promise() * tuner.Weight(h.shape.Calls()); next == nil || worth > most {
			next, most = h, worth
		}
	}
	return next
}

// fits reports whether the budget allows a step. A search starts none once it has cost the server as much as the shape's own calls.
func (h *heldShape) fits(c credit) bool {
	return c.lifted || h.spent < h.shape.ServerTime() && c.left >= min(c.whole*2/3+h.search.Cost(), c.whole*19/20)
}

// awaitsStatistics holds a search back while its tables are being sampled, or it would
// never try the plans that are estimated best. Some tables cannot be sampled, so the wait ends.
func (h *heldShape) awaitsStatistics(snapshot *stats.Snapshot) bool {
	const longestWait = 5 * time.Minute
	isUnsampled := func(table *schema.Table) bool {
		known := snapshot.Table(table.Schema, table.Name)
		return known != nil && known.View == nil && known.Stats == nil
	}
	return time.Since(h.heldAt) < longestWait && (snapshot == nil || slices.ContainsFunc(h.tables, isUnsampled))
}

// review lets go of the calls that are of no more use, and hands the new ones to
// their searches. It returns the shapes that are held, or none during a proof.
func (t *tuning) review(searcher *tuner.Tuner, tunes bool, interrupt context.CancelFunc) []*heldShape {
	const longestIdle = time.Hour
	t.mu.Lock()
	defer t.mu.Unlock()
	t.held = slices.DeleteFunc(t.held, func(h *heldShape) bool {
		if calls := h.shape.Calls(); calls != h.counted {
			h.counted, h.countedAt = calls, time.Now()
		}
		// A call may have been on its way while the last search ended, here or on another proxy.
		isLate := h.spent == 0 && !h.shape.WantsSearch()
		return !tunes || isLate || !h.shape.MaySearch() || time.Since(h.countedAt) > longestIdle
	})
	for _, h := range t.held {
		if h.search == nil {
			h.search = searcher.Begin(h.shape, h.calls[0])
		}
		for _, call := range h.calls {
			h.search.AddCall(call)
		}
	}
	if t.interrupt = interrupt; t.proofs > 0 {
		return nil
	}
	return slices.Clone(t.held)
}

// takeStep reports whether the next one may follow at once.
func (d *Dispatcher) takeStep(ctx context.Context, worker *shadow.Worker, h *heldShape) (worked bool) {
	end := d.leaseStep(h)
	if end == nil {
		return false
	}
	if c := d.comparisons.budget.credit(); !c.lifted { // A step's cost is only estimated.
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.left)
		defer cancel()
	}
	start, panicked := time.Now(), true
	d.survive(worker, func() {
		worked = h.search.Step(ctx, worker) == nil
		panicked = false
	})
	took := time.Since(start)
	h.spent += took
	d.options.Telemetry.ShadowBusy(took)
	defer end(took)
	if panicked {
		h.shape.NoteSearch(registry.Search{Time: time.Now(), Finished: true, Result: "the search failed"})
	}
	if panicked || h.search.Done() {
		d.tuning.mu.Lock()
		defer d.tuning.mu.Unlock()
		d.tuning.held = slices.DeleteFunc(d.tuning.held, func(other *heldShape) bool { return other == h })
	}
	return worked
}
