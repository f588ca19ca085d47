package tuner

import (
	"fmt"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestAWinnerOutlastsACallThatIsSlowToExplain(t *testing.T) {
	// MySQL runs the subquery for an EXPLAIN, which takes hours if its filter lets rows through.
	const sql = "SELECT a.id FROM a WHERE a.id = (SELECT COUNT(*) FROM a w, b x, a y, b z WHERE w.id < %d AND w.v + x.v = y.v + z.v)"
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	loadPerRow(t, db)
	r := newRig(t, db)
	r.config.Timeout = 300 * time.Millisecond
	search := r.Begin(r.shapes.Open(registry.Identity{Digest: "slow"}), r.call(fmt.Sprintf(sql, 0)))
	search.AddCall(r.call(fmt.Sprintf(sql, 600)))
	winner := &node{recipe: &recipe.Recipe{Source: recipe.FromSearch}, time: time.Millisecond}
	search.phase, search.baseline.Time, search.winners = confirming, time.Second, []*node{{time: time.Second}, winner}

	must(t, search.Step(t.Context(), r.worker))
	if search.confirmed != 1 || search.best() != winner {
		t.Errorf("after %d calls, the search is %+v", search.confirmed, search.Log())
	}
}
