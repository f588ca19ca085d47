package dispatch

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
	"github.com/planwright/planwright/stats"
)

// awaitLookForWork returns once the search's worker has reviewed its shapes again.
func (r *rig) awaitLookForWork() {
	r.t.Helper()
	r.tuning.mu.Lock()
	r.tuning.interrupt = nil
	r.tuning.mu.Unlock()
	testproxy.Eventually(r.t, "the search to look for work", func() bool {
		r.tuning.mu.Lock()
		defer r.tuning.mu.Unlock()
		return r.tuning.interrupt != nil
	})
}

func checkWaitForStatistics(t *testing.T, tables []*schema.Table) {
	t.Helper()
	if len(tables) != 2 {
		t.Fatalf("the shape is held with %d tables", len(tables))
	}
	waits := func(held time.Duration, second *stats.TableStats) bool {
		h := &heldShape{tables: tables, heldAt: time.Now().Add(-held)}
		// A snapshot takes its tables over, and these are the running catalog's.
		a, b := *tables[0], *tables[1]
		return h.awaitsStatistics(stats.NewSnapshot(engine.Server{}, &stats.Table{Table: &a, Stats: &stats.TableStats{}}, &stats.Table{Table: &b, Stats: second}))
	}
	if !waits(0, nil) || waits(0, &stats.TableStats{}) || waits(time.Hour, nil) {
		t.Error("a search should wait for a table that is not sampled, and not for ever")
	}
}

func TestTheBackgroundSearchWaitsItsTurnAndFindsWhatThePlannerMissed(t *testing.T) {
	const perRow = "SELECT a.id FROM t a WHERE a.g > (SELECT MIN(b.g) FROM u b WHERE b.k = a.id) AND a.g <> ? ORDER BY a.id"
	each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE u (id INT PRIMARY KEY, k INT NOT NULL, g INT NOT NULL)", "INSERT INTO u SELECT id, id DIV 2, g FROM t")
		db.Analyze(t)
		config := inMode("auto")
		config.Shadow.Budget = 0.9 // The default would cut a statement short after 10 seconds.
		r := newRig(t, db, config, unforced, func(s *optimizer.Settings) { s.Cost.MinGain = time.Hour })
		held := func() int {
			r.tuning.mu.Lock()
			defer r.tuning.mu.Unlock()
			return len(r.tuning.held)
		}
		r.ask(perRow, 7)
		r.ask(perRow, 8)
		shape := r.registry.Find(r.shape(perRow).Digest)
		if held() > 0 || shape.Summary().State != registry.Untouched {
			t.Fatalf("before the shape has taken real time: %d held, %+v", held(), shape.Summary())
		}
		for range 10000 {
			shape.Count(registry.Call{Outcome: registry.LeftAlone, Backend: time.Second})
		}
		resume := r.tuning.yield(registry.Unproven)
		testproxy.Eventually(t, "a call to be held", func() bool { r.ask(perRow, 7); return held() == 1 })
		r.tuning.mu.Lock()
		tables := r.tuning.held[0].tables
		r.tuning.mu.Unlock()
		checkWaitForStatistics(t, tables)
		expectIdle := func(why string) {
			t.Helper()
			// The second look begins only after whatever work the first one chose.
			r.awaitLookForWork()
			if r.awaitLookForWork(); shape.Detail().Search != nil {
				t.Fatalf("the search began %s", why)
			}
		}
		expectIdle("during a proof")
		budget := r.comparisons.budget
		budget.spend(budget.whole() / 3)
		resume()
		expectIdle("with a third of the budget spent")
		// Only a single step has a time limit, and the budget never runs out, so a slow machine just takes longer.
		for last := time.Now(); held() > 0; {
			budget.mu.Lock()
			budget.spending = nil
			budget.mu.Unlock()
			testproxy.Eventually(t, "a step of the search", func() bool {
				search := shape.Detail().Search
				if search == nil || !search.Time.After(last) {
					return held() == 0
				}
				last = search.Time
				return true
			})
		}
		if got := shape.Summary(); got.RewrittenCalls > 0 || !shape.Detail().Search.Finished {
			t.Fatalf("got %+v after %+v", got, shape.Detail().Search)
		}
		r.askUntil(registry.Promoted, perRow, 7)
		if held() > 0 {
			t.Error("literals are still held")
		}
	})
}
