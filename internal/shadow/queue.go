package shadow

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"
)

// Budget holds work to a share of wall time, by resting after it in proportion.
type Budget struct {
	share float64

	mu   sync.Mutex
	paid time.Time
}

// NewBudget returns a budget of the given share. A share of 1 lifts it.
func NewBudget(share float64) *Budget { return &Budget{share: share} }

// Spend books work that lasted from start to end.
func (b *Budget) Spend(start, end time.Time) {
	// Idle time is saved up for this long, so that a few short jobs need no rest.
	const saved = 2 * time.Second
	if b.share >= 1 {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if earliest := start.Add(-saved); b.paid.Before(earliest) {
		b.paid = earliest
	}
	b.paid = b.paid.Add(time.Duration(float64(end.Sub(start)) / b.share))
}

func (b *Budget) rest(now time.Time) time.Duration {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.paid.Sub(now)
}

// Rank orders jobs: by urgency, then by what the statement costs its client.
type Rank struct {
	Urgency int
	Cost    time.Duration
}

func (r Rank) compare(other Rank) int {
	return cmp.Or(cmp.Compare(r.Urgency, other.Urgency), cmp.Compare(r.Cost, other.Cost))
}

type ranked[T any] struct {
	rank Rank
	job  T
}

// Queue is a bounded queue that hands out its highest-ranking job whenever its
// budget allows. Adding never waits.
type Queue[T any] struct {
	limit  int
	budget *Budget
	wake   chan struct{}

	mu   sync.Mutex
	jobs []ranked[T] // the next one last
}

// NewQueue returns a queue of at most limit jobs.
func NewQueue[T any](limit int, budget *Budget) *Queue[T] {
	return &Queue[T]{limit: limit, budget: budget, wake: make(chan struct{}, 1)}
}

// Len returns the number of jobs that wait.
func (q *Queue[T]) Len() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.jobs)
}

// Add queues a job. If the queue was full, it returns the job that ranks
// lowest, which may be this one.
func (q *Queue[T]) Add(job T, rank Rank) (dropped T, full bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	at, _ := slices.BinarySearchFunc(q.jobs, rank, func(r ranked[T], rank Rank) int { return r.rank.compare(rank) })
	q.jobs = slices.Insert(q.jobs, at, ranked[T]{rank, job})
	if full = len(q.jobs) > q.limit; full {
		dropped = q.jobs[0].job
		q.jobs = slices.Delete(q.jobs, 0, 1)
	}
	q.signal()
	return dropped, full
}

func (q *Queue[T]) signal() {
	select {
	case q.wake <- struct{}{}:
	default:
	}
}

// Next waits for the budget and for a job. It returns false once ctx has ended.
func (q *Queue[T]) Next(ctx context.Context) (job T, ok bool) {
	for ctx.Err() == nil {
		if rest := q.budget.rest(time.Now()); rest > 0 {
			select {
			case <-ctx.Done():
			case <-time.After(rest):
			}
			continue
		}
		if job, ok = q.take(); ok {
			return job, true
		}
		select {
		case <-ctx.Done():
		case <-q.wake:
		}
	}
	return job, false
}

func (q *Queue[T]) take() (job T, ok bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	last := len(q.jobs) - 1
	if last < 0 {
		return job, false
	}
	job = q.jobs[last].job
	if q.jobs = slices.Delete(q.jobs, last, last+1); last > 0 {
		q.signal()
	}
	return job, true
}
