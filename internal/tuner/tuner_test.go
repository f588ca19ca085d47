package tuner

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

type rig struct {
	*Tuner
	t      *testing.T
	shapes *registry.Registry
	worker *shadow.Worker
	state  *session.State
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newRig has a planner that makes no change that could lose, so that every gain is the search's.
func newRig(t *testing.T, db *testdb.DB) *rig {
	t.Helper()
	db.Analyze(t)
	own := db.NewAccount(t, "SELECT, SHOW VIEW")
	login := account.Config{Address: db.Addr, User: own.User, Password: own.Password}
	loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
	must(t, err)
	t.Cleanup(loader.Close)
	conn, err := account.Dial(t.Context(), login, db.Database)
	must(t, err)
	defer conn.Quit()
	r := &rig{t: t, worker: shadow.NewWorker(login)}
	t.Cleanup(r.worker.Close)
	r.state, err = conn.State()
	must(t, err)
	settings := optimizer.DefaultSettings()
	settings.Cost.Margin = 1e9
	r.Tuner = New(optimizer.New(loader, settings, slog.Default()), Config{Timeout: time.Minute, MinSpeedup: 1.2, Patience: 5})
	r.shapes = registry.New(registry.Options{
		Config: registry.DefaultConfig(), Switches: registry.Switches{Mode: registry.Auto},
		Policy: registry.Policy{Samples: 1, MinSpeedup: 1.2, Recheck: time.Hour},
	})
	t.Cleanup(func() { must(t, r.shapes.Close()) })
	return r
}

func (r *rig) call(sql string) Call {
	return Call{Statement: shadow.Statement{SQL: []byte(sql)}, State: r.state}
}

func (r *rig) lab(ctx context.Context, worker *shadow.Worker, call Call) optimizer.Lab {
	return r.optimizer.Lab(call.request(), worker.StandIn(ctx, call.State))
}

func (r *rig) tune(ctx context.Context, report func(Progress), calls ...string) (*Result, *registry.Shape) {
	r.t.Helper()
	request := r.call(calls[0]).request()
	shape, batch := r.shapes.Open(registry.Identity{Digest: request.Digest(r.state.Database), Text: request.Redacted()}), r.NewBatch(r.worker)
	for _, sql := range calls {
		batch.Add(shape, "", r.call(sql))
	}
	results, err := batch.Run(ctx, time.Now().Add(5*time.Minute), report)
	must(r.t, err)
	return results[0], shape
}

// perRow takes a scan of b for each row of a, as the servers run it.
const perRow = "SELECT a.id FROM a WHERE a.v > (SELECT MIN(b.v) FROM b WHERE b.k = a.k) AND a.v <> %d ORDER BY a.id"

func loadPerRow(t *testing.T, db *testdb.DB) {
	t.Helper()
	rows := make([]string, 600)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d,%d,%d)", id, id/2, id*7%101)
	}
	db.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY, k INT NOT NULL, v INT NOT NULL)", "INSERT INTO a VALUES "+strings.Join(rows, ","),
		"CREATE TABLE b LIKE a", "INSERT INTO b SELECT * FROM a")
}

func TestSearch(t *testing.T) {
	first, second := fmt.Sprintf(perRow, 424242), fmt.Sprintf(perRow, 7)
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadPerRow(t, db)
		t.Run("proves what the estimates declined, and keeps no literal", func(t *testing.T) {
			result, shape := newRig(t, db).tune(t.Context(), func(Progress) {}, first, second)
			if result.Verdict != Proven || shape.Summary().State != registry.Promoted || result.Calls != 2 || shape.WantsSearch() {
				t.Fatalf("got %+v", result)
			}
			if shown, _ := json.Marshal(shape.Detail()); strings.Contains(string(shown), "424242") || !strings.Contains(string(shown), `"outcome":"faster"`) {
				t.Errorf("got %s", shown)
			}
		})
		t.Run("keeps its find when it is interrupted", func(t *testing.T) {
			ctx, interrupt := context.WithCancel(t.Context())
			defer interrupt()
			result, shape := newRig(t, db).tune(ctx, func(p Progress) {
				if p.Result.Speedup > 3 {
					interrupt()
				}
			}, first)
			if result.Speedup == 0 || len(shape.Replayable()) != 1 || result.Search.Finished {
				t.Errorf("got %+v", result)
			}
		})
		t.Run("offers a winner before it ends", func(t *testing.T) {
			r := newRig(t, db)
			r.config.OffersEarly, r.config.Patience = true, 100
			shape := r.shapes.Open(registry.Identity{Digest: "early"})
			search := r.Begin(shape, r.call(first))
			search.AddCall(r.call(second))
			for !search.Done() && len(shape.Replayable()) == 0 {
				if search.phase == searching && search.hasGain() {
					// So small a query has too few other candidates to wait for, and may have become too quick to gain.
					search.idle, search.best().time = 50, max(search.best().time, 2*leastSaving)
				}
				must(t, search.Step(t.Context(), r.worker))
			}
			if search.phase != searching || len(search.frontier) == 0 || len(shape.Replayable()) != 1 {
				t.Errorf("got phase %d, with %+v", search.phase, search.Log())
			}
		})
		// The second call alone tells the last wrong text from a right one.
		for name, wrong := range map[string]func([]byte) []byte{
			"always": func([]byte) []byte { return []byte("SELECT a.id FROM a WHERE a.id = 1") },
			"for other literals": func(sql []byte) []byte {
				return []byte(strings.Replace(string(sql), "<> 7 ", "<> 7 AND a.id <> 1 AND a.id <> 3 ", 1))
			},
		} {
			t.Run("ends at a candidate that is wrong "+name, func(t *testing.T) {
				r := newRig(t, db)
				r.tamper = wrong
				result, shape := r.tune(t.Context(), func(Progress) {}, first, second)
				if result.Verdict != Mismatch || shape.Summary().State != registry.Quarantined || len(shape.Replayable()) > 0 {
					t.Errorf("got %+v", result)
				}
			})
		}
		t.Run("drops a candidate that is wrong and no faster", func(t *testing.T) {
			r := newRig(t, db)
			r.tamper = func([]byte) []byte { return []byte("SELECT a.id FROM a WHERE a.id = 1 AND SLEEP(0.003) = 0") }
			search := r.Begin(r.shapes.Open(registry.Identity{Digest: "wrong"}), r.call(first))
			for !search.Done() {
				if search.phase == searching {
					search.best().time = 2 * leastSaving
				}
				must(t, search.Step(t.Context(), r.worker))
			}
			if log := search.Log(); !search.refuted || log.Tried[len(log.Tried)-1].Outcome != registry.Different {
				t.Errorf("got %+v", log)
			}
		})
		t.Run("takes a time-out for a setback", func(t *testing.T) {
			r := newRig(t, db)
			r.config.Timeout = time.Millisecond
			for setbacks := 1; setbacks <= 2; setbacks++ {
				result, shape := r.tune(t.Context(), func(Progress) {}, "SELECT COUNT(*) FROM a, b, a c WHERE a.v + b.v = c.v")
				if result.Search.Finished || result.Search.Setbacks != setbacks || shape.WantsSearch() || !strings.Contains(result.Reason, "time-out") {
					t.Errorf("got %+v", result)
				}
			}
		})
		t.Run("says why a statement is not searched, and comes back to it", func(t *testing.T) {
			r := newRig(t, db)
			for sql, want := range map[string]string{
				"SELECT id FROM missing": "sees no table " + db.Database + ".missing", "SELECT missing FROM a": "sees no column missing",
				"SELECT SLEEP(1)": "reads no table", "SELECT id FROM a FOR UPDATE": "left alone (side_effect",
			} {
				if result, _ := r.tune(t.Context(), func(Progress) {}, sql); !strings.Contains(result.Reason, want) || result.Search.Finished {
					t.Errorf("%s: got %+v, want %s", sql, result, want)
				}
			}
			r.state.Database = ""
			if result, _ := r.tune(t.Context(), func(Progress) {}, first); !strings.Contains(result.Reason, "no database is chosen") {
				t.Errorf("without a database: got %+v", result)
			}
		})
		t.Run("runs nothing whose answer or effect is open", func(t *testing.T) {
			r := newRig(t, db)
			for _, sql := range []string{
				"SELECT GROUP_CONCAT(b.v) FROM a JOIN b ON b.k = a.k", "SELECT a.id FROM a WHERE SLEEP(1) = 0",
				"SELECT a.id FROM a STRAIGHT_JOIN b ON b.k = a.k", "SELECT a.id FROM a FOR UPDATE",
			} {
				if result, _ := r.tune(t.Context(), func(Progress) {}, sql); result.Verdict != Unchanged || result.BeforeSeconds > 0 || result.Reason == "" {
					t.Errorf("%s: got %+v", sql, result)
				}
			}
		})
	})
}

// Every move from the original is run, also those that a search would find unpromising.
func TestEveryMoveKeepsTheAnswer(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		random := rand.New(rand.NewPCG(1, 2))
		pick := func(values ...string) string { return values[random.IntN(len(values))] }
		for _, table := range []string{"a", "b", "c"} {
			rows := make([]string, 60)
			for id := range rows {
				rows[id] = fmt.Sprintf("(%d,%s,%s,%s)", id, pick("NULL", "1", "2", "3", fmt.Sprint(id)), pick("NULL", "0", "5", "9"), pick("NULL", "'x'", "'X'", "'x '", "'é'", "'e'"))
			}
			db.Exec(t, "CREATE TABLE "+table+" (id INT PRIMARY KEY, k INT, v INT, s VARCHAR(8), KEY by_k (k))", "INSERT INTO "+table+" VALUES "+strings.Join(rows, ","))
		}
		r, kinds := newRig(t, db), map[string]bool{}
		queries := []string{
			"SELECT a.id, b.id, c.id FROM a JOIN b ON b.k = a.k JOIN c ON c.s = b.s WHERE a.v = 5",
			"SELECT a.id, b.id FROM a LEFT JOIN b ON b.s = a.s AND b.v = 9 WHERE a.k IN (SELECT c.k FROM c WHERE c.v > 0)",
			"SELECT a.id FROM a WHERE a.v = 0 OR EXISTS (SELECT 1 FROM b WHERE b.s = a.s AND b.v = 5) OR a.k IN (SELECT c.k FROM c WHERE c.v = 9)",
			"SELECT a.id FROM a WHERE NOT EXISTS (SELECT 1 FROM b JOIN c ON c.id = b.k WHERE b.k = a.id AND c.v = 5)",
			"SELECT a.id FROM a WHERE a.v NOT IN (SELECT b.k FROM b WHERE b.id < a.id) ORDER BY a.k, a.id LIMIT 7",
		}
		if db.AtLeast(t, 8, 0) {
			queries = append(queries, "WITH w AS (SELECT a.v, COUNT(*) n FROM a JOIN b ON b.k = a.k GROUP BY a.v) SELECT x.n, y.n FROM w x JOIN w y ON x.n < y.n")
		}
		for _, sql := range queries {
			r.checkMoves(sql, kinds)
		}
		for _, kind := range []string{"connected order", "estimated plan", "force_index", "ignore_index"} {
			if !kinds[kind] {
				t.Errorf("no move of the kind %s was run, only %v", kind, kinds)
			}
		}
		const derived = "SELECT d.v FROM (SELECT DISTINCT v FROM a) d"
		lab := r.lab(t.Context(), r.worker, r.call(derived))
		plain, err := lab.Make(&recipe.Recipe{})
		must(t, err)
		if idle, err := lab.Make(&recipe.Recipe{Hints: hint.Set{{Kind: hint.NoIndexMerge}}}); err == nil && idle.Plan != plain.Plan {
			t.Error("a setting that changes nothing counts as another plan")
		}
		subject, _ := r.lab(t.Context(), r.worker, r.call(queries[0])).Subject()
		for kind := range subject.Server.Strategies() {
			if !kinds[kind] {
				t.Errorf("the strategy %s was never run", kind)
			}
		}
	})
}

func (r *rig) checkMoves(sql string, kinds map[string]bool) {
	t, call, base := r.t, r.call(sql), &node{recipe: &recipe.Recipe{}}
	lab := r.lab(t.Context(), r.worker, call)
	subject, err := lab.Subject()
	must(t, err)
	chains, err := lab.Chains(nil)
	must(t, err)
	moves := slices.DeleteFunc(chainMoves(base, chains), func(m *move) bool { return m.action != run })
	must(t, lab.Survey(base.recipe, func(survey optimizer.Survey) { moves = append(moves, hintMoves(base, survey)...) }))
	trial := r.trial(subject, call)
	for _, m := range moves {
		made, err := lab.Make(m.recipe)
		if objection(err) != "" {
			continue
		}
		if must(t, err); made.Warnings == 0 {
			kinds[m.kind] = true
			trial.Candidates = append(trial.Candidates, shadow.Rewritten(made.SQL, nil, false))
		}
	}
	trial.StopLosers, trial.StopFactor = false, 1e9
	report, err := r.worker.Compare(t.Context(), trial)
	must(t, err)
	for i, result := range report.Results {
		if result.Verdict != shadow.Match {
			t.Errorf("%s: %s\n%s", result.Verdict, result.Reason, trial.Candidates[i].SQL)
		}
	}
}
