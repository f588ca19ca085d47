package rewrite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

// The search for the servers' faults panics once it has used up a statement's budget of steps.
func TestTheSearchForFaultsStaysWithinTheBudget(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT, KEY (a))")
		rig := newReplayRig(t, db)
		doubling := "SELECT id, a FROM t"
		for range 18 {
			doubling = "SELECT DISTINCT id, IF(a > 1, a, 0) AS a FROM (" + doubling + ") x"
		}
		if rig.bind("SELECT t.id FROM ("+doubling+") z JOIN t ON t.id = z.id WHERE z.a > 1") == nil {
			t.Error("a filter that doubles in each table that it moves into is left alone")
		}
		var bounds []string
		for i := range 2000 {
			bounds = append(bounds, fmt.Sprintf("a >= %d AND a <= %d", i, i+9000))
		}
		statement := rig.bind("SELECT id FROM t WHERE " + strings.Join(bounds, " AND ") + " ORDER BY a DESC, id DESC")
		if leftAlone, want := statement == nil, db.Flavor == testdb.MySQL; leftAlone != want {
			t.Errorf("more bounds than are compared in pairs: got left alone %v, want %v", leftAlone, want)
		}
	})
}
