package dispatch

import (
	"cmp"
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/telemetry"
)

// job is a client's call, copied for a worker. It is the only place where
// literals are kept, and only until the call has been of all the use it can be.
type job struct {
	statement shadow.Statement
	state     *session.State
	literals  uint64
	// took is the client's time, and rewritten says that it was a rewrite's.
	took               time.Duration
	rewritten, hadRows bool
	// recording is the client's answer, if that can stand in for the original's.
	recording *shadow.Recording
	link      telemetry.Link

	shape *registry.Shape
	// offer is nil until the call has been planned.
	offer *recipe.Offer
	slot  uint64
	runs  int
	// What trials that were cut short showed the original and the candidates to take at least.
	leastOriginal, leastCandidate time.Duration
	// failures counts the attempts that came to nothing, and retryAt is the earliest for the next.
	failures int
	retryAt  time.Time
	rating   rating
	ratedAt  time.Time
}

// rating is a job's claim on a worker, as it stood when the queue last looked.
type rating struct {
	need registry.Need
	// worth is the time that the job is expected to save, and cost the time that it should take.
	worth, cost time.Duration
	// yield is worth over the cost of all that the proof still needs.
	yield float64
	// due is when the budget allows it, or zero for now.
	due time.Time
}

func (r rating) compare(other rating) int {
	return cmp.Or(cmp.Compare(r.need, other.need), cmp.Compare(r.worth, other.worth))
}

// queue holds jobs, and hands out the best that the budget allows. Adding never waits for a worker.
type queue struct {
	limit  int
	budget *budget
	// rate gives the need NoNeed for a job that is no longer of use.
	rate func(*job, credit) rating
	// backlog counts the jobs that wait or run, by slot. Shapes that share a
	// slot share an allowance, which does no harm.
	backlog [1 << 12]atomic.Int32

	mu   sync.Mutex
	jobs []*job
	// added is closed and replaced whenever a job is added.
	added chan struct{}
}

var slotSeed = maphash.MakeSeed()

func (q *queue) slotOf(digest, band string) uint64 {
	return maphash.Comparable(slotSeed, [2]string{digest, band}) % uint64(len(q.backlog))
}

func (q *queue) len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// add queues a job, and reports whether one had to go: the one that ranks lowest, which may be this one.
func (q *queue) add(j *job) (dropped bool) {
	q.backlog[j.slot].Add(1)
	q.mu.Lock()
	defer q.mu.Unlock()
	q.jobs = append(q.jobs, j)
	if dropped = len(q.jobs) > q.limit; dropped {
		least := slices.MinFunc(q.jobs, func(a, b *job) int { return a.rating.compare(b.rating) })
		q.remove(least)
		q.done(least.slot)
	}
	if q.added != nil {
		close(q.added)
		q.added = nil
	}
	return dropped
}

func (q *queue) remove(j *job) {
	q.jobs = slices.DeleteFunc(q.jobs, func(other *job) bool { return other == j })
}

// done is called for each job that next has handed out.
func (q *queue) done(slot uint64) { q.backlog[slot].Add(-1) }

// next waits for a job of at least the given need. It returns nil once ctx has ended.
func (q *queue) next(ctx context.Context, least registry.Need) *job {
	// A queue that cannot be served is not gone through for every call that joins it.
	const rest = 10 * time.Millisecond
	for ctx.Err() == nil {
		j, added, wait := q.take(least)
		if j != nil {
			return j
		}
		var timeout <-chan time.Time
		if wait > 0 {
			time.Sleep(rest)
			timeout = time.After(wait)
		}
		select {
		case <-ctx.Done():
		case <-added:
		case <-timeout:
		}
	}
	return nil
}

// take returns a job, or else how long to wait before looking again. That is 0 if only a new job can help.
func (q *queue) take(least registry.Need) (j *job, added <-chan struct{}, wait time.Duration) {
	c := q.budget.credit()
	q.mu.Lock()
	defer q.mu.Unlock()
	// A long queue that waits for credit, as with many tenants, would keep an idle proxy busy.
	const long, ratingLasts = 32, 5 * time.Second
	now, isLong := time.Now(), len(q.jobs) > long
	q.jobs = slices.DeleteFunc(q.jobs, func(j *job) bool {
		if isLong && j.rating.due.After(now) && now.Sub(j.ratedAt) < ratingLasts {
			return false
		}
		j.ratedAt = now
		if j.rating = q.rate(j, c); j.rating.need == registry.NoNeed {
			q.done(j.slot)
		}
		if time.Now().Before(j.retryAt) {
			j.rating.due = j.retryAt
		}
		return j.rating.need == registry.NoNeed
	})
	slices.SortStableFunc(q.jobs, func(a, b *job) int { return b.rating.compare(a.rating) })
	if j = pick(q.jobs, c); j != nil && j.rating.need >= least {
		q.remove(j)
		return j, nil, 0
	}
	if q.added == nil {
		q.added = make(chan struct{})
	}
	const shortWait, longWait = 200 * time.Millisecond, 2 * time.Second
	switch {
	case len(q.jobs) == 0:
	case isLong && !slices.ContainsFunc(q.jobs, func(j *job) bool { return !j.rating.due.IsZero() && j.rating.due.Sub(now) < longWait }):
		wait = longWait
	default:
		wait = shortWait
	}
	return nil, q.added, wait
}

// pick returns the first of the sorted jobs that is due. One may pass a better
// job that waits for credit only if it is short, or buys more for its cost.
func pick(jobs []*job, c credit) *job {
	var best *rating
	for _, j := range jobs {
		switch r := &j.rating; {
		case !r.due.IsZero():
			if best == nil && r.due != j.retryAt {
				best = r
			}
		case best == nil, r.cost <= c.whole/100, r.need == best.need && r.yield >= best.yield:
			return j
		}
	}
	return nil
}
