package tuner

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestARematchGoesByFreshTimes(t *testing.T) {
	const quick, slow = "SELECT 0", "SELECT SLEEP(0.4)"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY)")
		r := newRig(t, db)
		for _, c := range []struct {
			name, rival, best string
			first, timeout    time.Duration
			wins              bool
		}{
			{"a real lead", quick, slow, 900 * time.Millisecond, time.Minute, true},
			{"a lucky run", slow, quick, 900 * time.Millisecond, time.Minute, false},
			{"a lead that is gone", quick, slow, time.Second, time.Minute, false},
			{"more turns than the time-out covers", quick, slow, 900 * time.Millisecond, 5 * time.Second, false},
		} {
			r.config.Timeout = c.timeout
			nodeOf := func(sql string, took time.Duration) *node {
				return &node{recipe: &recipe.Recipe{}, shown: &recipe.Description{}, statement: r.call(sql).Statement, time: took}
			}
			search, rival := r.Begin(r.shapes.Open(registry.Identity{Digest: c.name}), r.call("SELECT id FROM a")), nodeOf(c.rival, c.first)
			var err error
			search.subject, err = r.lab(t.Context(), r.worker, search.calls[0]).Subject()
			must(t, err)
			search.phase, search.winners = searching, []*node{nodeOf(c.best, time.Second)}
			search.push(&move{action: rematch, rival: rival, prior: 1})
			must(t, search.Step(t.Context(), r.worker))
			if won := search.best() == rival; won != c.wins || won != (len(search.frontier) > 0) || won != (search.Log().Runs == 1) {
				t.Errorf("%s: won is %v, with %d moves and %+v", c.name, won, len(search.frontier), search.Log())
			}
		}
	})
}
