package optimizer_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// countingConn is a real connection that counts what is asked of it.
type countingConn struct {
	*account.Conn
	states, prepares int
	panics           bool
}

func (c *countingConn) State() (*session.State, error) {
	c.states++
	return c.Conn.State()
}

func (c *countingConn) Describe(sql []byte) ([]session.Column, error) {
	if c.prepares++; c.panics {
		panic("a fault that quotes 'secret'")
	}
	return c.Conn.Describe(sql)
}

type rig struct {
	*optimizer.Optimizer
	login   account.Config
	conn    *countingConn
	request optimizer.Request
	log     bytes.Buffer
}

func newRig(tb testing.TB, db *testdb.DB, settings optimizer.Settings, tables ...string) *rig {
	tb.Helper()
	r := &rig{login: account.Config{Address: db.Addr, User: db.User, Password: db.Password}}
	loader, err := stats.NewLoader(tb.Context(), stats.DefaultConfig(), r.login)
	if err != nil {
		tb.Fatal(err)
	}
	defer loader.Close()
	var loaded []*stats.Table
	for _, name := range tables {
		loaded = append(loaded, loader.Snapshot().Table(db.Database, name))
	}
	snapshot := stats.NewSnapshot(loader.Snapshot().Server(), loaded...)
	r.Optimizer = optimizer.New(stats.Fixed(snapshot), settings, slog.New(slog.NewTextHandler(&r.log, nil)))
	r.conn = r.dial(tb, db)
	return r
}

func (r *rig) dial(tb testing.TB, db *testdb.DB) *countingConn {
	tb.Helper()
	conn, err := account.Dial(tb.Context(), r.login, db.Database)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = conn.Close() })
	return &countingConn{Conn: conn}
}

// send returns the text that would be sent, or the reason for sending the original.
func (r *rig) send(sql string) (text string, decision *optimizer.Decision, hit bool) {
	r.request.Reset([]byte(sql), sqltext.Dialect{}, nil)
	decision, hit = r.Decide(&r.request, r.conn)
	if decision.Chosen() == nil {
		return decision.Reason, decision, hit
	}
	rewrite, reason := decision.Chosen().Admit(&r.request, r.conn, !hit)
	return string(rewrite.SQL) + reason, decision, hit
}

func eachRig(t *testing.T, settings optimizer.Settings, body func(*testing.T, *testdb.DB, *rig)) {
	t.Helper()
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, a INT, s VARCHAR(20)) CHARSET utf8mb4", "CREATE TABLE u (id INT PRIMARY KEY, a INT)")
		body(t, db, newRig(t, db, settings, "t", "u"))
	})
}

func TestCachedPlanServesOnlyTheLiteralsThatItHoldsFor(t *testing.T) {
	eachRig(t, optimizer.DefaultSettings(), func(t *testing.T, _ *testdb.DB, r *rig) {
		const union = "SELECT id, a FROM t UNION ALL SELECT id, a FROM u "
		for _, c := range []struct {
			sql, want string
			hit       bool
		}{
			{union + "ORDER BY 1 LIMIT 5, 2", "ORDER BY u.id LIMIT 7) ORDER BY 1 LIMIT 2 OFFSET 5", false},
			{union + "ORDER BY 1 LIMIT 6, 2", "ORDER BY u.id LIMIT 8) ORDER BY 1 LIMIT 2 OFFSET 6", true},
			{union + "ORDER BY 2 LIMIT 6, 2", "ORDER BY u.a LIMIT 8) ORDER BY 2", false},
			{union + "ORDER BY 3 LIMIT 6, 2", "unknown_column", false},
			{union + "ORDER BY 1 LIMIT 5, 2", "ORDER BY u.id LIMIT 7)", true},
			{"SELECT DISTINCT id, a+1 FROM t", "t.a + 1 AS `a+1`", false},
			{"SELECT DISTINCT id, a+2 FROM t", "t.a + 2 AS `a+2`", false},
			{"SELECT id FROM t WHERE a+1 = 1 OR a+1 = 2 OR a+1 = 3", "t.a + 1 IN (1, 2, 3)", false},
			{"SELECT id FROM t WHERE a+5 = 7 OR a+5 = 8 OR a+5 = 9", "t.a + 5 IN (7, 8, 9)", true},
			{"SELECT id FROM t WHERE a+5 = 7 OR a+6 = 8 OR a+5 = 9", optimizer.NoRewrite, false},
			{"SELECT DISTINCT id, ROUND(a / 3, 2) r FROM t", "ROUND(t.a / 3, 2)", false},
			{"SELECT DISTINCT id, ROUND(a / 3, 1) r FROM t", "ROUND(t.a / 3, 1)", false},
			{"SELECT DISTINCT id FROM t WHERE a = ?", optimizer.OriginalFails, false},
			{"/* one */ SELECT DISTINCT id FROM t -- two\nWHERE s = 'x'", "/* one */ SELECT t.id FROM t WHERE t.s = 'x' -- two\n", false},
			{"/* 1 */ SELECT DISTINCT id FROM t # 2\nWHERE s = '\\' OR ''1'", "/* 1 */ SELECT t.id FROM t WHERE t.s = '\\' OR ''1' # 2\n", true},
		} {
			if got, _, hit := r.send(c.sql); !strings.Contains(got, c.want) || hit != c.hit {
				t.Errorf("%s\ngot %q, hit %v; want %q, hit %v", c.sql, got, hit, c.want, c.hit)
			}
		}
	})
}

func TestTheConnectionIsAskedOnlyWhatIsNeeded(t *testing.T) {
	settings := optimizer.DefaultSettings()
	settings.Force = true
	const excluded = "SELECT id FROM (SELECT 1 k, id FROM t WHERE s > 'a' UNION ALL SELECT 2, id FROM t WHERE s > 'b') x WHERE k = 1"
	eachRig(t, settings, func(t *testing.T, _ *testdb.DB, r *rig) {
		for _, c := range []struct {
			sql              string
			states, prepares int
		}{
			{"SELECT FOUND_ROWS() FROM t", 0, 0},
			{"SELECT 1", 0, 0},
			{"SELECT a FROM t WHERE id = 1", 1, 0},
			{"SELECT a FROM t WHERE id = 2", 0, 0},
			{"SELECT DISTINCT id FROM t", 1, 2},
			{"SELECT DISTINCT id FROM t", 1, 0},
			{excluded, 1, 2},
			{excluded, 1, 1}, // The server could refuse a string of the dropped branch.
			{"SELECT t.id FROM t LEFT JOIN u ON u.id = t.a", 1, 2},
			{"SELECT t.id FROM t LEFT JOIN u ON u.id = t.a", 1, 1}, // The rewrite no longer needs the grant on u.
		} {
			r.conn.states, r.conn.prepares = 0, 0
			if r.send(c.sql); r.conn.states != c.states || r.conn.prepares != c.prepares {
				t.Errorf("%s: %d states and %d prepares, want %d and %d", c.sql, r.conn.states, r.conn.prepares, c.states, c.prepares)
			}
		}
	})
}

func TestPlanningRunsNoCostlyPartOfTheStatement(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.LoadShop(t)
		r := newRig(t, db, optimizer.DefaultSettings(), "lineitem", "orders")
		rowsRead := func() string {
			rows, err := r.conn.Query([]byte("SHOW SESSION STATUS LIKE 'Handler_read_rnd_next'"))
			if err != nil {
				t.Fatal(err)
			}
			return rows.Values[0][1]
		}
		before, _ := strconv.Atoi(rowsRead())
		r.send("SELECT o.total FROM orders o JOIN lineitem l ON l.order_id = o.id WHERE l.price > (SELECT AVG(price) FROM lineitem) AND o.priority = 'urgent'")
		if after, _ := strconv.Atoi(rowsRead()); after-before > 2000 {
			t.Errorf("planning read %d rows", after-before)
		}
	})
}

func TestLimits(t *testing.T) {
	settings := optimizer.DefaultSettings()
	settings.Limits.CacheBytes = 1 << 20
	eachRig(t, settings, func(t *testing.T, _ *testdb.DB, r *rig) {
		if got, _, _ := r.send("SELECT id FROM t WHERE a = 0" + strings.Repeat(" OR a = 1", 5000)); !strings.Contains(got, " IN (0, 1, 1") {
			t.Errorf("a 5,000-term OR gave %.60s", got)
		}
		if got, _, _ := r.send("SELECT DISTINCT id FROM t" + strings.Repeat(" ", settings.Limits.MaxLength)); got != optimizer.TooLong {
			t.Errorf("a long statement gave %.60s", got)
		}
		if got, _, _ := r.send("SELECT " + strings.Repeat("~", 100_000) + "1 FROM t"); got != "too_complex" {
			t.Errorf("a deep statement gave %.60s", got)
		}
		doubling := "SELECT id, a FROM t"
		for range 40 {
			doubling = "SELECT id, a + a AS a FROM (" + doubling + ") x"
		}
		if got, _, _ := r.send(doubling + " LIMIT 10"); got != "too_complex" {
			t.Errorf("an expression that doubles 40 times gave %.60s", got)
		}
		if got, _, _ := r.send(strings.ReplaceAll(doubling, "a + a", "IF(id, a, a)")); got != "too_complex" {
			t.Errorf("a choice that doubles 40 times gave %.60s", got)
		}
		if got, _, _ := r.send("SELECT NULLIF() FROM t"); got == "internal_error" {
			t.Error("a call without arguments broke the planning")
		}
		for i := range 3000 {
			r.send(fmt.Sprintf("SELECT 1 AS c%d", i))
		}
		if shapes, size := r.CacheSize(); shapes < 100 || size > settings.Limits.CacheBytes {
			t.Errorf("%d shapes take %d bytes", shapes, size)
		}
	})
}

func TestAPanicLeavesTheStatementAloneAndLogsNoLiteral(t *testing.T) {
	eachRig(t, optimizer.DefaultSettings(), func(t *testing.T, _ *testdb.DB, r *rig) {
		r.conn.panics = true
		if got, _, _ := r.send("SELECT DISTINCT id FROM t WHERE s = 'secret'"); got != optimizer.InternalError {
			t.Errorf("got %s", got)
		}
		if log := r.log.String(); !strings.Contains(log, "planning failed") || strings.Contains(log, "secret") {
			t.Errorf("log: %s", log)
		}
	})
}

func TestADecisionShowsNoLiteralEvenAsAName(t *testing.T) {
	eachRig(t, optimizer.DefaultSettings(), func(t *testing.T, _ *testdb.DB, r *rig) {
		_, decision, _ := r.send("SELECT x.*, id AS 'secret' FROM (SELECT id, 'secret1', CONCAT(s, 'secret') FROM t) x WHERE id = 1 OR id = 2 OR id = 3")
		plan := decision.Chosen()
		if plan == nil {
			t.Fatal(decision.Detail)
		}
		if shown := fmt.Sprint(decision.Text, decision.Columns, plan.Description.Rewritten, plan.Description.Steps, plan.Costs); strings.Contains(shown, "secret") {
			t.Error(shown)
		}
	})
}

func TestConcurrentCallsGetTheirOwnLiterals(t *testing.T) {
	eachRig(t, optimizer.DefaultSettings(), func(t *testing.T, db *testdb.DB, shared *rig) {
		var wait sync.WaitGroup
		for worker := range 4 {
			r := &rig{Optimizer: shared.Optimizer, conn: shared.dial(t, db)}
			wait.Go(func() {
				for i := range 100 {
					got, _, _ := r.send(fmt.Sprintf("SELECT DISTINCT id AS c%d FROM t WHERE a = %d", i%10, worker*1000+i))
					if want := fmt.Sprintf("SELECT t.id AS c%d FROM t WHERE t.a = %d", i%10, worker*1000+i); got != want {
						t.Errorf("got %s, want %s", got, want)
					}
				}
			})
		}
		wait.Wait()
	})
}
