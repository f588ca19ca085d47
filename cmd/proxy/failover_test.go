package main

import (
	"database/sql"
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

// spending reads all orders for each customer, unless it is rewritten.
const spending = "SELECT c.id, (SELECT SUM(o.total) FROM orders o WHERE o.customer_id = c.id) spent FROM customer c ORDER BY c.id"

// standby is one of two servers with the same definitions and accounts, and other rows.
type standby struct {
	addr string
	root *sql.DB
}

func newStandby(t *testing.T, total int) standby {
	t.Helper()
	db := testdb.Private(t, testdb.MariaDB).NewNamedDB(t, "app")
	db.Exec(t, "CREATE TABLE customer (id INT PRIMARY KEY) SELECT seq id FROM seq_1_to_100",
		fmt.Sprintf("CREATE TABLE orders (id INT PRIMARY KEY, customer_id INT NOT NULL, total INT NOT NULL) SELECT seq id, seq %% 100 customer_id, %d total FROM seq_1_to_2000", total))
	db.Analyze(t)
	for _, user := range []string{"own", "client"} {
		testdb.Exec(t, db.Root, "CREATE USER "+user+" IDENTIFIED BY 'secret'", "GRANT SELECT ON app.* TO "+user)
	}
	return standby{db.Addr, db.Root}
}

func (s standby) ownConnections(t *testing.T) int {
	t.Helper()
	return len(testdb.Rows(t, s.root, "SELECT id FROM information_schema.PROCESSLIST WHERE user = 'own'"))
}

func loginAt(addr, user string) dbserver.Login {
	return dbserver.Login{Addr: addr, User: user, Password: "secret", Database: "app"}
}

func oneConnection(t *testing.T, addr string) *sql.DB {
	t.Helper()
	pool := testdb.Open(t, loginAt(addr, "client"))
	pool.SetMaxOpenConns(1)
	return pool
}

// spend makes one call, checks that its answer is the given server's, and reports whether it was rewritten.
func spend(t *testing.T, process *proxyproc.Process, client *sql.DB, on standby) (shape registry.Summary, rewritten bool) {
	t.Helper()
	read := func() (shape registry.Summary) {
		shapes, err := process.Shapes(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		for _, s := range shapes {
			if strings.Contains(s.Text, "spent") {
				shape = s
			}
		}
		return shape
	}
	before := read()
	if got, want := testdb.Rows(t, client, spending), testdb.Rows(t, on.root, spending); !reflect.DeepEqual(got, want) {
		t.Fatalf("the answer is not that of the server at %s", on.addr)
	}
	// A call is counted before the next command is taken.
	if err := client.PingContext(t.Context()); err != nil {
		t.Fatal(err)
	}
	shape = read()
	return shape, shape.RewrittenCalls > before.RewrittenCalls
}

func spendUntilRewritten(t *testing.T, process *proxyproc.Process, client *sql.DB, on standby) {
	t.Helper()
	testproxy.Eventually(t, "a rewritten call", func() bool { _, rewritten := spend(t, process, client, on); return rewritten })
}

// checkFailover proves a rewrite on one server, and has move send new connections to the other.
func checkFailover(t *testing.T, process *proxyproc.Process, from, to standby, move func()) {
	t.Helper()
	old := oneConnection(t, process.Addr)
	spendUntilRewritten(t, process, old, from)
	move()
	fresh := oneConnection(t, process.Addr)
	testproxy.Eventually(t, "a rewritten call on the new server", func() bool {
		shape, rewritten := spend(t, process, fresh, to)
		if shape.Reason == string(registry.Proving) {
			t.Fatalf("the proof did not carry over: %+v", shape)
		}
		return rewritten
	})
	testproxy.Eventually(t, "the proxy's own connections to leave", func() bool { return from.ownConnections(t) == 0 })
	if to.ownConnections(t) == 0 {
		t.Error("the proxy has no connection of its own to the new server")
	}
	for range 3 {
		if _, rewritten := spend(t, process, old, from); rewritten {
			t.Fatal("a client of the former server got a rewrite")
		}
	}
	if left, err := process.Metric(t.Context(), `planwright_declines_total{outcome="left_alone",reason="other_server"`); err != nil || left < 3 {
		t.Errorf("%g calls were left alone for being on another server: %v", left, err)
	}
	spendUntilRewritten(t, process, fresh, to)
}

func TestFailover(t *testing.T) {
	t.Setenv("PLANWRIGHT_OPTIMIZER_PLANNING_TIME", "1m") // A busy machine must not cut the search short.
	first, second := newStandby(t, 1), newStandby(t, 2)

	t.Run("by SIGHUP", func(t *testing.T) {
		file := filepath.Join(t.TempDir(), "settings.yaml")
		writeSettings(t, file, "backend: "+first.addr)
		process := serveBinary(t, loginAt("", "own"), "--config", file)
		if logged := reloadWith(t, process, file, "backend: nowhere"); !strings.Contains(logged, "not reloaded") {
			t.Errorf("a bad address logged %s", logged)
		}
		checkFailover(t, process, first, second, func() {
			if logged := reloadWith(t, process, file, "backend: "+second.addr); strings.Contains(logged, "restart") {
				t.Errorf("the reload logged %s", logged)
			}
		})
		if status, err := process.Get(t.Context(), "/api/status"); err != nil || !strings.Contains(string(status), second.addr) {
			t.Errorf("the status does not name the new backend: %s, %v", status, err)
		}
	})

	t.Run("by a name", func(t *testing.T) {
		addr, move := nameFor(t, first.addr, second.addr)
		checkFailover(t, serveBinary(t, loginAt(addr, "own")), first, second, move)
	})

	t.Run("before HAProxy", func(t *testing.T) {
		balancer := startHAProxy(t, "server first "+first.addr, "server second "+second.addr+" backup")
		process := serveBinary(t, loginAt(balancer.addr, "own"))
		checkFailover(t, process, first, second, func() { balancer.tell("set server mysql/first state drain") })
	})

	t.Run("behind HAProxy", func(t *testing.T) {
		a, b := serveBinary(t, loginAt(first.addr, "own")), serveBinary(t, loginAt(second.addr, "own"))
		checked := func(name string, p *proxyproc.Process) string {
			return fmt.Sprintf("server %s %s check port %s inter 100ms fall 2 rise 1", name, p.Addr, p.URL[strings.LastIndex(p.URL, ":")+1:])
		}
		balancer := startHAProxy(t, "option httpchk GET /readyz", "timeout check 1m", checked("a", a), checked("b", b)+" backup")
		spendUntilRewritten(t, a, oneConnection(t, balancer.addr), first)
		balancer.tell("shutdown sessions server mysql/a")
		a.Stop()
		testproxy.Eventually(t, "HAProxy to notice", func() bool { return strings.Contains(balancer.tell("show stat"), ",DOWN,") })
		spendUntilRewritten(t, b, oneConnection(t, balancer.addr), second)
	})
}
