package dispatch

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/telemetry"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
	"github.com/planwright/planwright/proxy"
	"github.com/planwright/planwright/stats"
)

const (
	// filter is always rewritten, to an IN list.
	filter = "(a.g = 1 OR a.g = 2 OR a.g = 3)"
	cheap  = "SELECT a.id, a.g FROM t a WHERE " + filter + " ORDER BY a.id"
	// costly takes tens of milliseconds, and shortcut gives its answer in as
	// long as the table tells it to.
	costly   = "SELECT COUNT(*) n FROM t a, t b WHERE " + filter + " AND b.id < 300 AND (a.id + b.id) % 7 = 1"
	shortcut = "SELECT CAST(SUM(n) AS SIGNED) n FROM answer WHERE SLEEP(delay) = 0"
)

// patience allows for a million rows on a busy machine.
const patience = 5 * time.Minute

func loadTables(t *testing.T, db *testdb.DB) {
	t.Helper()
	rows := make([]string, 1000)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d,%d)", id, 1+id%3)
	}
	db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, g INT NOT NULL)", "INSERT INTO t VALUES "+strings.Join(rows, ","),
		"CREATE TABLE answer (n BIGINT NOT NULL, delay DOUBLE NOT NULL)", "INSERT INTO answer SELECT d.n, 0 FROM ("+costly+") d")
	db.Analyze(t)
}

// rig is a whole proxy in this process.
type rig struct {
	*Dispatcher
	t      *testing.T
	db     *testdb.DB
	addr   string
	client *sql.DB
	log    lockedText
	stop   func()
	// wrongRule, if set, is sent in place of every rewrite.
	wrongRule atomic.Pointer[string]
	finished  atomic.Int64
	asked     int64
}

type lockedText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *lockedText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

func eager(mode string) Config {
	config := DefaultConfig()
	config.Mode, config.Shadow.Sample, config.Shadow.Budget, config.Shadow.Candidates = mode, 1, 1, 1
	config.Shadow.StopFactor, config.Shadow.Timeout = 1e9, patience // A busy machine must not stop a rewrite.
	return config
}

func must(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func inMode(mode string) Config {
	config := DefaultConfig()
	config.Mode = mode
	return config
}

// unforced leaves it to the estimates which rewrites there are.
func unforced(settings *optimizer.Settings) { settings.Force = false }

func newRig(t *testing.T, db *testdb.DB, config Config, edits ...func(*optimizer.Settings)) *rig {
	t.Helper()
	r := &rig{t: t, db: db}
	own := db.NewAccount(t, "SELECT, SHOW VIEW")
	options := Options{
		Login: account.Config{Address: db.Addr, User: own.User, Password: own.Password}, Optimizer: optimizer.DefaultSettings(),
		Logger: slog.New(slog.NewTextHandler(&r.log, nil)), AdviceFile: config.AdviceFile(),
		tamper: func(sql []byte) []byte {
			if wrong := r.wrongRule.Load(); wrong != nil {
				return []byte(*wrong)
			}
			return sql
		},
	}
	options.Optimizer.Force = true
	for _, edit := range edits {
		edit(&options.Optimizer)
	}
	must(t, config.Validate())
	options.Registry = config.NewRegistry(registry.DefaultConfig(), options.Optimizer, options.Logger)
	sampling := stats.DefaultConfig()
	sampling.RefreshInterval = time.Second
	options.Catalog = stats.NewCatalog(sampling, options.Login, options.Logger)
	ctx, cancel := context.WithCancel(context.Background())
	go options.Catalog.Run(ctx)
	var err error
	options.Telemetry, err = telemetry.New(ctx, telemetry.DefaultConfig(), telemetry.Options{})
	must(t, err)
	r.Dispatcher = New(config.Shadow, options)
	relayConfig := proxy.DefaultConfig()
	relayConfig.Listen, relayConfig.Backend = "127.0.0.1:0", db.Addr
	relay, err := proxy.New(relayConfig, r, options.Logger)
	must(t, err)
	must(t, relay.Listen())
	go func() { _ = relay.Serve() }()
	r.addr = relay.Addr().String()
	r.client = testdb.Open(t, db.Via(r.addr))
	r.client.SetMaxOpenConns(1)
	r.stop = sync.OnceFunc(func() {
		_ = r.client.Close()
		_ = relay.Shutdown(ctx)
		r.Close()
		must(t, r.registry.Close())
		_ = options.Telemetry.Shutdown(ctx)
		cancel()
		if t.Failed() {
			t.Log(r.log.String())
		}
	})
	t.Cleanup(r.stop)
	testproxy.Eventually(t, "the catalog", func() bool { return options.Catalog.Ready() == nil })
	return r
}

// Open lets the rig see when a call has been booked, which is after its answer.
func (r *rig) Open(conn session.Client) proxy.Adviser { return counting{r.Dispatcher.Open(conn), r} }

type counting struct {
	proxy.Adviser
	rig *rig
}

func (c counting) Finish(s *proxy.Statement, outcome *proxy.Outcome) {
	c.Adviser.Finish(s, outcome)
	if strings.HasPrefix(strings.TrimPrefix(string(s.SQL), "/* app */"), "SELECT") && !strings.HasPrefix(string(s.SQL), "SELECT @@") {
		c.rig.finished.Add(1)
	}
}

func (r *rig) rewriteTo(sql string) { r.wrongRule.Store(&sql) }

// send runs a query as a client, and returns a digest of the answer.
func (r *rig) send(query string, args ...any) string {
	r.t.Helper()
	answer, err := answerOf(r.client, query, args...)
	if r.asked++; err != nil {
		answer = "failed"
	}
	testproxy.Eventually(r.t, "the call to be booked", func() bool { return r.finished.Load() >= r.asked })
	return answer
}

// ask is send, and then waits for the workers.
func (r *rig) ask(query string, args ...any) string {
	r.t.Helper()
	answer := r.send(query, args...)
	// A job that moves to the next queue can slip past one count.
	for start := time.Now(); r.waiting()+r.waiting() > 0; time.Sleep(5 * time.Millisecond) {
		if time.Since(start) > patience {
			r.t.Fatal("gave up waiting for the workers")
		}
	}
	return answer
}

func (r *rig) waiting() (jobs int32) {
	for i := range r.plans.backlog {
		jobs += r.plans.backlog[i].Load() + r.comparisons.backlog[i].Load()
	}
	return jobs
}

// askUntil calls until the shape has the state, and returns how many calls that took.
func (r *rig) askUntil(state registry.State, query string, args ...any) (calls int) {
	r.t.Helper()
	want, err := answerOf(r.db.SQL, query, args...)
	must(r.t, err)
	testproxy.Eventually(r.t, "the state "+string(state), func() bool {
		if calls++; r.ask(query, args...) != want {
			r.t.Fatalf("call %d of %s got a wrong answer", calls, query)
		}
		return r.shape(query).State == state
	})
	return calls
}

func (r *rig) shape(query string) registry.Summary {
	r.t.Helper()
	shape := r.registry.Find(sqltext.Digest(r.db.Database, []byte(query), sqltext.Dialect{}))
	if shape == nil {
		return registry.Summary{}
	}
	return shape.Summary()
}

// rewrites reports whether one more call is answered by a rewrite.
func (r *rig) rewrites(query string) bool {
	r.t.Helper()
	before := r.shape(query).RewrittenCalls
	r.ask(query)
	return r.shape(query).RewrittenCalls > before
}

func answerOf(pool *sql.DB, query string, args ...any) (string, error) {
	rows, err := pool.Query(query, args...)
	if err != nil {
		return "", err
	}
	defer rows.Close()
	columns, err := rows.ColumnTypes()
	hash, cells := sha256.New(), make([]any, len(columns))
	for i, column := range columns {
		cells[i] = new(sql.RawBytes)
		fmt.Fprintln(hash, column.Name(), column.DatabaseTypeName())
	}
	for err == nil && rows.Next() {
		err = rows.Scan(cells...)
		for _, cell := range cells {
			_, _ = hash.Write(append(slices.Clip(*cell.(*sql.RawBytes)), 0))
		}
	}
	return string(hash.Sum(nil)), errors.Join(err, rows.Err())
}
