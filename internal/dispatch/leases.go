package dispatch

import (
	"maps"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// A dead proxy's trial holds up the fleet's budget, so its lease is short. A
// search lasts long and holds up only its shape, so its lease is renewed seldom.
const trialTerm, searchTerm = 10 * time.Second, 2 * time.Minute

// trialOf is the work of running a shape's texts on the server. What clients or an operator wait for is outside the budget.
func (d *Dispatcher) trialOf(shape *registry.Shape, need registry.Need) registry.Work {
	work := registry.Work{Name: "trial/" + shape.Digest(), Term: trialTerm}
	if need < registry.First && !d.comparisons.budget.lifted() {
		work.Among = d.config.Workers
	}
	return work
}

// searchOf is the work of tuning a shape, whose state is in one proxy's memory.
func searchOf(shape *registry.Shape) registry.Work {
	return registry.Work{Name: "search/" + shape.Digest(), Term: searchTerm}
}

// lease takes the right to do a job, and returns what books its time and ends
// that. It returns nil if the job has to wait, and has then queued it again.
func (d *Dispatcher) lease(q *queue, j *job) (end func(took time.Duration)) {
	// Each proxy has to plan for itself, so that counts only against its own view of the budget.
	if q == d.plans {
		return func(took time.Duration) {
			if d.comparisons.budget.spend(took); q.budget != d.comparisons.budget {
				q.budget.spend(took)
			}
		}
	}
	work := d.trialOf(j.shape, j.rating.need)
	isDue := func() bool {
		r := d.rateComparison(j, q.budget.credit())
		return r.need != registry.NoNeed && r.due.IsZero()
	}
	if !d.registry.Lease(work, isDue) {
		j.retryAt = time.Now().Add(registry.SyncInterval)
		d.enqueue(q, j)
		return nil
	}
	return func(took time.Duration) { d.endTrial(work, took) }
}

func (d *Dispatcher) endTrial(work registry.Work, took time.Duration) {
	if b := d.comparisons.budget; !b.lifted() {
		d.registry.Spend(took, b.lasts(took))
	}
	d.registry.Release(work)
}

// rateInFleet has a job wait while another proxy is in its way.
func (d *Dispatcher) rateInFleet(j *job, c credit) rating {
	r := d.rateComparison(j, c)
	if soon := time.Now().Add(registry.SyncInterval / 4); j.retryAt.Before(soon) && !d.registry.MayLease(d.trialOf(j.shape, r.need)) {
		j.retryAt = soon
	}
	return r
}

// fleetWorth scales a saving on this proxy's calls to those of the fleet. Among many proxies, one
// soon gets two calls by chance, but for each further one the others will have had one too.
func (d *Dispatcher) fleetWorth(shape *registry.Shape, worth time.Duration) time.Duration {
	calls := float64(max(shape.Calls(), 1))
	byChance := min(calls, 2)
	return time.Duration(float64(worth) * (byChance + (calls-byChance)*float64(d.registry.FleetSize())) / calls)
}

// leaseStep takes the right to a search, unless it has that, and to one step of it.
func (d *Dispatcher) leaseStep(h *heldShape) (end func(took time.Duration)) {
	t := &d.tuning
	if !t.leased[h] {
		if !d.registry.Lease(searchOf(h.shape), h.shape.WantsSearch) {
			return nil
		}
		t.leased[h] = true
	}
	work := d.trialOf(h.shape, registry.Settled)
	if !d.registry.MayLease(work) || !d.registry.Lease(work, func() bool { return h.fits(d.comparisons.budget.credit()) }) {
		return nil
	}
	return func(took time.Duration) { d.endTrial(work, took) }
}

// releaseSearches ends the leases of the shapes that are no longer held.
func (d *Dispatcher) releaseSearches() {
	t := &d.tuning
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.leased, func(h *heldShape, _ bool) bool {
		gone := !slices.Contains(t.held, h)
		if gone {
			d.registry.Release(searchOf(h.shape))
		}
		return gone
	})
}
