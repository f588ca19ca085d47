package gain

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/planwright/planwright/bench/internal/answers"
	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
)

const (
	maxRounds     = 21
	confirmRounds = 5
	// maxLessons bounds the calls that auto mode gets to settle a query.
	maxLessons = 20
	// A statement that runs this long is stopped, and counted at this time.
	timeLimit = 30 * time.Second
	// For so long a proxy may plan a large statement, and show nothing of it on the server.
	longestPlanning = 250 * time.Millisecond
)

// result is what was measured for one query. Times are medians.
type result struct {
	query                         workload.Query
	direct, reference, histograms time.Duration
	// proxied has an entry for each mode.
	proxied []proxiedResult
}

type proxiedResult struct {
	time   time.Duration
	slower bool
	// difference says how the answer differed, if it did.
	difference string
	shape      registry.Summary
}

// lane is one way to run a query.
type lane struct {
	pool *sql.DB
	workload.Query
	times []time.Duration
	// out marks a lane that failed or met the time limit, and is not run again.
	out bool
}

func (l *lane) statements() []string {
	if l.Then == "" {
		return []string{l.SQL}
	}
	return []string{l.SQL, l.Then}
}

// median takes the lower middle, so that of two runs the cold one is left out.
func (l *lane) median() time.Duration {
	return slices.Sorted(slices.Values(l.times))[(len(l.times)-1)/2]
}

func isSlower(direct, proxied time.Duration) bool { return proxied > direct*5/4+time.Millisecond }

func (r *rig) measure(ctx context.Context, query workload.Query) (result, error) {
	if query.Before != "" {
		defer r.reconnect()
	}
	direct := &lane{pool: r.direct, Query: query}
	want, err := r.answer(ctx, direct)
	if err != nil {
		return result{}, err
	}
	res := result{query: query, proxied: make([]proxiedResult, len(r.proxies))}
	var lanes []*lane
	for i, proxy := range r.proxies {
		lanes = append(lanes, &lane{pool: proxy.pool, Query: query})
		if res.proxied[i], err = r.firstCalls(ctx, proxy, lanes[i], want); err != nil {
			return result{}, err
		}
	}
	lanes = append(lanes, direct)
	reference := direct
	if best := query.Best(r.flavor); best.SQL != query.SQL {
		reference = &lane{pool: r.direct, Query: workload.Query{Before: query.Before, SQL: best.SQL, Then: best.Then}}
		lanes = append(lanes, reference)
		if _, err := r.answer(ctx, reference); err != nil {
			return result{}, err
		}
	}
	if err := r.takeTurns(ctx, lanes, r.rounds(lanes)); err != nil {
		return result{}, err
	}
	res.direct, res.reference = direct.median(), reference.median()
	for i := range res.proxied {
		res.proxied[i].time = lanes[i].median()
		if isSlower(res.direct, lanes[i].median()) {
			if res.proxied[i].slower, err = r.confirmSlower(ctx, lanes[i]); err != nil {
				return result{}, err
			}
		}
	}
	return res, nil
}

// firstCalls lets the proxy learn the query if it is in auto mode, and checks its answer.
func (r *rig) firstCalls(ctx context.Context, proxy *proxyUnderTest, l *lane, want []dbserver.Answer) (res proxiedResult, err error) {
	if proxy.mode == "auto" {
		if err := r.teach(ctx, proxy, l.Query); err != nil {
			return res, err
		}
	}
	var (
		got     []dbserver.Answer
		failure error
	)
	res.shape, err = proxy.ShapeOf(ctx, func() error {
		// The first call starts the proofs of the planner's own candidates, which must not run beside what is timed.
		if got, failure = r.answer(ctx, l); isTrained(proxy.mode) {
			time.Sleep(longestPlanning)
			return r.awaitQuiet(ctx)
		}
		return ctx.Err()
	})
	switch {
	case err != nil, errors.Is(failure, context.DeadlineExceeded):
	case failure != nil:
		res.difference = failure.Error()
	default:
		for i, statement := range l.statements() {
			if res.difference, err = answers.Difference(ctx, r.direct, statement, want[i], got[i]); res.difference != "" || err != nil {
				break
			}
		}
	}
	return res, err
}

// teach calls the query until a call leads to no comparison. The shape's state
// would not tell, since each band of its literals is proved on its own.
func (r *rig) teach(ctx context.Context, proxy *proxyUnderTest, query workload.Query) error {
	lesson := &lane{pool: proxy.pool, Query: query}
	var previous registry.Summary
	for call := range maxLessons {
		shape, err := proxy.ShapeOf(ctx, func() error {
			_, _ = r.answer(ctx, lesson) // The call that is checked will meet the same fault.
			return r.awaitQuiet(ctx)
		})
		if err != nil || lesson.out {
			return err
		}
		if call > 0 && comparisons(shape) == comparisons(previous) && !undecided(shape) {
			break
		}
		previous = shape
	}
	return nil
}

func undecided(shape registry.Summary) bool {
	unplanned := shape.State == registry.Untouched && (shape.Reason == "" || shape.Reason == "not_planned_yet")
	return unplanned || shape.State == registry.Proving
}

func comparisons(shape registry.Summary) uint64 {
	return shape.Match + shape.Mismatch + shape.Inconclusive
}

// rounds spends the budget, going by the first round's times.
func (r *rig) rounds(lanes []*lane) int {
	var round time.Duration
	for _, l := range lanes {
		round += l.times[0]
	}
	return min(max(int(r.budget/round), 1), maxRounds)
}

// takeTurns starts each round with another lane, so that a drift in the machine's speed falls on all alike.
func (r *rig) takeTurns(ctx context.Context, lanes []*lane, rounds int) error {
	for round := range rounds {
		for turn := range lanes {
			l := lanes[(round+turn)%len(lanes)]
			if l.out {
				continue
			}
			// Exec reads the rows and drops them.
			err := r.timed(ctx, l, func(ctx context.Context) error { return harness.Exec(ctx, l.pool, l.statements()...) })
			if err != nil && !errors.Is(err, context.DeadlineExceeded) {
				return err
			}
		}
	}
	return nil
}

// confirmSlower repeats the race on fresh lanes. Their times stay out of the
// means, which a second chance for bad results alone would bias upward.
func (r *rig) confirmSlower(ctx context.Context, suspect *lane) (bool, error) {
	if suspect.out {
		return true, nil
	}
	direct, proxied := &lane{pool: r.direct, Query: suspect.Query}, &lane{pool: suspect.pool, Query: suspect.Query}
	if err := r.takeTurns(ctx, []*lane{direct, proxied}, confirmRounds); err != nil {
		return false, err
	}
	return isSlower(direct.median(), proxied.median()), nil
}

// answer returns one for each of the lane's statements.
func (r *rig) answer(ctx context.Context, l *lane) (all []dbserver.Answer, err error) {
	err = r.timed(ctx, l, func(ctx context.Context) error {
		for _, statement := range l.statements() {
			answer, err := dbserver.Ask(ctx, l.pool, statement)
			if err != nil {
				return err
			}
			all = append(all, answer)
		}
		return nil
	})
	return all, err
}

func (r *rig) timed(ctx context.Context, l *lane, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeLimit)
	defer cancel()
	if l.Before != "" {
		if err := harness.Exec(ctx, l.pool, l.Before); err != nil {
			return err
		}
	}
	start := time.Now()
	err := run(ctx)
	l.times, l.out = append(l.times, time.Since(start)), err != nil
	if ctx.Err() != nil {
		// The server would go on with the statement after its client has left.
		return errors.Join(ctx.Err(), r.disconnect())
	}
	return err
}

func (r *rig) measureWithHistograms(ctx context.Context, results []result) error {
	if err := r.buildHistograms(ctx); err != nil {
		return err
	}
	for i := range results {
		lanes := []*lane{{pool: r.direct, Query: results[i].query}}
		if err := r.takeTurns(ctx, lanes, 1); err != nil {
			return err
		}
		if err := r.takeTurns(ctx, lanes, r.rounds(lanes)); err != nil {
			return err
		}
		results[i].histograms = lanes[0].median()
		r.reconnect()
	}
	return nil
}
