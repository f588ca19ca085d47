package optimizer_test

import (
	"slices"
	"testing"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestARaceHasARivalOrderAndNoSkewSplit(t *testing.T) {
	// Either table may lead at the same cost, and the value 0 is hot in k.
	const even = "SELECT a.k, b.v FROM pairs a JOIN pairs b ON b.id = a.id JOIN hot h ON h.id = a.k WHERE a.v < 50 AND b.v < 50"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE hot (id INT PRIMARY KEY)", "INSERT INTO hot VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
			"CREATE TABLE pairs (id INT PRIMARY KEY, k INT, v INT)",
			"INSERT INTO pairs SELECT n, IF(n % 2, n % 97, 0), n % 100 FROM (SELECT a.id * 100 + b.id * 10 + c.id AS n FROM hot a, hot b, hot c) numbers",
			"ANALYZE TABLE hot, pairs")
		settings := optimizer.DefaultSettings()
		settings.Cost.MinGain, settings.Cost.Margin = 0, 1000
		r := newRig(t, db, settings, "pairs", "hot")
		if _, decision, _ := r.send(even); len(decision.Plans) > 0 {
			t.Fatalf("without a race there are %d plans", len(decision.Plans))
		}
		settings.Race = 4
		r.Configure(settings)
		_, decision, _ := r.send(even)
		if decision.Chosen() != nil || !slices.ContainsFunc(decision.Plans, func(p *optimizer.Plan) bool { return len(p.Costs.Hints) > 0 }) {
			t.Errorf("want a hinted plan that is only raced, got %+v", decision.Plans)
		}
		for _, plan := range decision.Plans {
			if slices.Contains(plan.Description.Rules, "split_skewed_join") {
				t.Errorf("a skew split that is estimated to lose is raced: %+v", plan.Costs.Estimate)
			}
		}
	})
}

func TestAJoinWhoseFilterCanFailOnOtherRowsKeepsItsOrder(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE n (id INT PRIMARY KEY, parent INT, plain INT, size INT UNSIGNED)", "INSERT INTO n VALUES (1, 1, 1, 1), (2, 1, 2, 2)", "ANALYZE TABLE n")
		settings := optimizer.DefaultSettings()
		settings.Force = true
		r := newRig(t, db, settings, "n")
		for filter, hinted := range map[string]bool{"a.plain - b.plain = 1": true, "a.size - a.id = 0": false, "a.size - b.size = 1": false} {
			if text, decision, _ := r.send("SELECT a.id FROM n a JOIN n b ON b.id = a.parent WHERE " + filter); (decision.Chosen() != nil) != hinted {
				t.Errorf("%s: got %s", filter, text)
			}
		}
	})
}
