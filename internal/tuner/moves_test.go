package tuner

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// madeOf returns the texts of the moves of one kind, which the server must take without a warning.
func (r *rig) madeOf(sql, kind string, moves []*move) (texts []string) {
	r.t.Helper()
	for _, m := range moves {
		if m.kind != kind {
			continue
		}
		made, err := r.lab(r.t.Context(), r.worker, r.call(sql)).Make(m.recipe)
		if must(r.t, err); made.Warnings > 0 {
			r.t.Errorf("the server warns of %s", made.SQL)
		}
		texts = append(texts, string(made.SQL))
	}
	if len(texts) == 0 {
		r.t.Fatalf("there is no move of the kind %s for %s", kind, sql)
	}
	return texts
}

func (r *rig) movesOf(sql string) (moves []*move) {
	base := &node{recipe: &recipe.Recipe{}}
	must(r.t, r.lab(r.t.Context(), r.worker, r.call(sql)).Survey(base.recipe, func(s optimizer.Survey) { moves = hintMoves(base, s) }))
	return moves
}

func TestMoves(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("the server has no CTEs, and no hints for a join's buffer")
		}
		rows := make([]string, 3000)
		for id := range rows {
			rows[id] = fmt.Sprintf("(%d,%d,%d)", id, id*7%len(rows), id%100)
		}
		db.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY, k INT NOT NULL, v INT NOT NULL, KEY (k))", "INSERT INTO a VALUES "+strings.Join(rows, ","),
			"CREATE TABLE b LIKE a", "INSERT INTO b SELECT * FROM a", "CREATE TABLE c LIKE a", "INSERT INTO c SELECT * FROM a")
		r := newRig(t, db)
		t.Run("hint a shared CTE by estimate, and keep it one", func(t *testing.T) {
			const sql = "WITH w AS (SELECT a.v, COUNT(*) n FROM a JOIN b ON b.k = a.id GROUP BY a.v) SELECT x.n, y.n FROM w x JOIN w y ON x.v = y.v + 1"
			texts := r.madeOf(sql, "estimated plan", r.movesOf(sql))
			isHinted := func(text string) bool {
				body, _, _ := strings.Cut(text, "GROUP BY")
				return strings.Contains(body, "JOIN_ORDER") || strings.Contains(body, "STRAIGHT_JOIN")
			}
			if !slices.ContainsFunc(texts, isHinted) || slices.ContainsFunc(texts, func(text string) bool { return strings.Count(text, "GROUP BY") != 1 }) {
				t.Errorf("got %q", texts)
			}
		})
		t.Run("change all branches at once", func(t *testing.T) {
			const sql = "SELECT a.v FROM a JOIN b ON b.k = a.id WHERE b.v < 50 UNION ALL SELECT a.v FROM a JOIN c ON c.k = a.id WHERE c.v < 50"
			ordersBoth := func(m *move) bool {
				return len(slices.DeleteFunc(slices.Clone(m.recipe.Hints), func(h hint.Hint) bool { return h.Kind != hint.JoinOrder })) == 2
			}
			r.madeOf(sql, "estimated plan", slices.DeleteFunc(r.movesOf(sql), func(m *move) bool { return !ordersBoth(m) }))
		})
		t.Run("give buffers a size that the server takes as it is", func(t *testing.T) {
			text := []byte("SELECT a.id FROM a")
			for i := range 9 {
				text = fmt.Appendf(text, " JOIN b b%[1]d ON b%[1]d.id = a.id", i)
			}
			sql := string(text)
			r.madeOf(sql, string(hint.LargeJoinBuffer), r.movesOf(sql))
		})
		t.Run("follow real rows where an estimate is wrong", func(t *testing.T) {
			// No statistic covers these filters. The one that looks narrow passes every row, and the other three rows.
			const join = "SELECT SUM(a.v + b.v + c.v) FROM a JOIN b ON b.k = a.id JOIN c ON c.k = b.id WHERE "
			recount := func(sql string, allowance time.Duration) (moves []*move, counts optimizer.Counts) {
				counts = optimizer.Counts{}
				must(t, r.lab(t.Context(), r.worker, r.call(sql)).Recount(nil, counts, allowance, func(s optimizer.Survey) {
					moves = countedMoves(&node{recipe: &recipe.Recipe{}}, s)
				}))
				return moves, counts
			}
			const wrong = join + "a.id < 1500 AND SIGN(a.v + 1) = 1 AND SIGN(a.k + 1) = 1 AND (c.id + c.v) DIV 6 <= 0"
			moves, _ := recount(wrong, time.Minute)
			r.madeOf(wrong, "counted plan", moves)
			if first := moves[0].recipe.Hints[0]; first.Kind != hint.JoinOrder || first.Tables[0].Alias != "c" {
				t.Errorf("got %+v first, want an order that starts with c", first)
			}
			if moves, counts := recount(join+"c.v = 3", time.Minute); len(moves) > 0 || len(counts) == 0 {
				t.Errorf("right estimates: got %d moves from %d counts", len(moves), len(counts))
			}
			if moves, counts := recount(wrong, 0); len(moves)+len(counts) > 0 {
				t.Errorf("without time: got %d moves from %d counts", len(moves), len(counts))
			}
		})
	})
}
