package dispatch

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func TestTheBackgroundSearchWaitsItsTurnAndFindsWhatThePlannerMissed(t *testing.T) {
	const perRow = "SELECT a.id FROM t a WHERE a.g > (SELECT MIN(b.g) FROM u b WHERE b.k = a.id) AND a.g <> ? ORDER BY a.id"
	each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE u (id INT PRIMARY KEY, k INT NOT NULL, g INT NOT NULL)", "INSERT INTO u SELECT id, id DIV 2, g FROM t WHERE id < 200")
		db.Analyze(t)
		config := inMode("auto")
		config.Shadow.Budget = 0.9 // On a busy machine the search takes more than a third of the default.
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
		for range 1000 {
			shape.Count(registry.Call{Outcome: registry.LeftAlone, Backend: time.Second})
		}
		resume := r.tuning.yield(registry.Unproven)
		testproxy.Eventually(t, "a call to be held", func() bool { r.ask(perRow, 7); return held() == 1 })
		expectIdle := func(why string) {
			t.Helper()
			if time.Sleep(400 * time.Millisecond); shape.Detail().Search != nil {
				t.Fatalf("the search began %s", why)
			}
		}
		expectIdle("during a proof")
		budget := r.comparisons.budget
		budget.spend(budget.whole() / 3)
		resume()
		expectIdle("with a third of the budget spent")
		budget.mu.Lock()
		budget.spending = nil
		budget.mu.Unlock()
		testproxy.Eventually(t, "the search to end", func() bool { return held() == 0 })
		if got := shape.Summary(); got.RewrittenCalls > 0 || !shape.Detail().Search.Finished {
			t.Fatalf("got %+v after %+v", got, shape.Detail().Search)
		}
		r.askUntil(registry.Promoted, perRow, 7)
		if held() > 0 {
			t.Error("literals are still held")
		}
	})
}
