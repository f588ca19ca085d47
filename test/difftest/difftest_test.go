package difftest_test

import (
	"flag"
	"fmt"
	"runtime/debug"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/test/difftest"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of the first round; each later round takes the next")
	queries  = flag.Int("queries", 900, "how many rewritten queries to compare on each server")
	perRound = flag.Int("round", 300, "how many of them share one schema")
	percent  = flag.Int("transactions", 20, "how many percent of them run in transactions that another writer has overtaken")
	firings  = flag.Int("firings", 0, "how often every rule must fire")
	within   = flag.Duration("within", time.Hour, "start no round after this time")
	shrunk   = flag.Int("shrunk", 2, "how many failures of a round to shrink and show")
	examples = flag.Bool("examples", false, "show the shortest query of each cause in the report")
)

func TestGeneratedQueriesAnswerAlike(t *testing.T) {
	// The heap is small and short-lived, so the usual pace would collect it every few queries.
	debug.SetGCPercent(800)
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		t.Parallel()
		server, tally, start := testdb.Shared(t, flavor), difftest.NewTally(), time.Now()
		for round := range uint64((*queries + *perRound - 1) / *perRound) {
			if time.Since(start) < *within {
				t.Run(fmt.Sprint("seed ", *seed+round), func(t *testing.T) { runRound(t, server.NewDB(t), *seed+round, tally) })
			}
		}
		t.Log(tally.Report(*examples))
		for _, rule := range rewrite.Names() {
			if tally.Fired[rule] < *firings {
				t.Errorf("%s fired %d times, and must fire %d", rule, tally.Fired[rule], *firings)
			}
		}
	})
}

func runRound(t *testing.T, db *testdb.DB, seed uint64, tally *difftest.Tally) {
	round, err := difftest.NewRound(t.Context(), db.Login, db.Flavor == testdb.MariaDB, seed)
	if err != nil {
		t.Fatal(err)
	}
	defer round.Close()
	db.Analyze(t)
	overtaken := *perRound * *percent / 100
	failures, err := round.Run(*perRound-overtaken, *shrunk, tally)
	if err == nil {
		var more []*difftest.Failure
		more, err = round.RunTransactions(overtaken, *shrunk, tally)
		failures = append(failures, more...)
	}
	for _, failure := range failures {
		t.Errorf("\n%s", failure)
	}
	if err != nil {
		t.Fatalf("\n%s\n%v", round.Script(), err)
	}
}
