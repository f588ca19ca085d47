package proxy

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

// endless gives some 15 GB.
const endless = "SELECT REPEAT('x', 1000000) FROM items a, items b, items c, items d, items e, items f"

func (r *relay) awaitOpen(t *testing.T, count int64) {
	t.Helper()
	eventually(t, fmt.Sprint(count, " connections are open"), func() bool { return r.Stats().Open == count })
}

func awaitGone(t *testing.T, db *testdb.DB, id uint32) {
	t.Helper()
	eventually(t, "the server has closed the session", func() bool {
		return len(testdb.Rows(t, db.Root, fmt.Sprintf("SELECT 1 FROM information_schema.processlist WHERE id = %d", id))) == 0
	})
}

// The harness knows this test by its name. Systems other than Linux always run so.
func TestWithoutEventLoops(t *testing.T) {
	for name, test := range map[string]func(*testing.T){
		"client dies":          TestAClientThatDiesIsRolledBack,
		"client dies silently": TestAClientThatDiesDuringASilentStatementIsNoticed,
		"client half-closes":   TestAClientThatHalfClosesGetsItsAnswer,
		"backend dies":         TestABackendThatDiesClosesTheClient,
		"parting error":        TestTheServersPartingErrorArrives,
		"slow reader":          TestASlowReaderHoldsTheServerBack,
		"slow reader's time":   TestWaitingForASlowReaderIsNotTheServersTime,
		"kill in planning":     TestAKillDuringPlanningIsNotLost,
		"leaves in planning":   TestAClientThatLeavesDuringPlanningIsRolledBackAtOnce,
		"shutdown":             TestShutdownDrainsTransactions,
	} {
		t.Run(name, test)
	}
}

func TestAClientThatDiesIsRolledBack(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		for name, last := range map[string]func(c *client){
			"idle":       func(*client) {},
			"mid-result": func(c *client) { c.start(endless); c.read() },
			"mid-packet": func(c *client) { _, _ = c.conn.Write([]byte{100, 0, 0, 0, mysql.COM_QUERY}) },
		} {
			c := connect(t, db.Via(r.address), 0)
			c.run("BEGIN", "UPDATE items SET name = 'lost' WHERE id = 1")
			last(c)
			must(t, c.conn.Close())
			r.awaitOpen(t, 0)
			awaitGone(t, db, c.id)
			expect(t, name, testdb.Rows(t, db.SQL, "SELECT name FROM items WHERE id = 1 FOR UPDATE")[0][0], "anvil")
		}
	})
}

func TestAClientThatDiesDuringASilentStatementIsNoticed(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		c := connect(t, db.Via(r.address), 0)
		c.start("SELECT SLEEP(600)")
		awaitRunning(t, db, c.id, "SLEEP")
		c.send(mysql.COM_QUIT)
		must(t, c.conn.Close())
		r.awaitOpen(t, 0)
		expect(t, "outcome", r.finished[0].ErrorCode, serverLost)
	})
}

func TestAClientThatHalfClosesGetsItsAnswer(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		// On a busy machine, one try may outlast the relay's patience.
		eventually(t, "the answer arrives", func() bool {
			c := connect(t, db.Via(r.address), 0)
			c.start("SELECT SLEEP(0.02), name FROM items WHERE id = 1")
			half, ok := c.conn.(*net.TCPConn)
			expect(t, "the connection is plain TCP", ok, true)
			must(t, half.CloseWrite())
			return bytes.Contains(c.awaitClose(), []byte("anvil"))
		})
	})
}

func TestABackendThatDiesClosesTheClient(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		idle, reading := connect(t, db.Via(r.address), 0), connect(t, db.Via(r.address), 0)
		reading.start(endless)
		reading.read()
		testdb.Exec(t, db.Root, fmt.Sprint("KILL ", idle.id), fmt.Sprint("KILL ", reading.id))
		idle.awaitClose()
		reading.awaitClose()
		r.awaitOpen(t, 0)
	})
}

func TestTheServersPartingErrorArrives(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		direct, relayed := connect(t, db.Login, 0), connect(t, db.Via(startRelay(t, db.Addr, nil).address), 0)
		direct.run("SET wait_timeout = 1")
		relayed.run("SET wait_timeout = 1")
		expect(t, "last words", string(relayed.awaitClose()), string(direct.awaitClose()))
	})
}

func TestASlowReaderHoldsTheServerBack(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		c := connect(t, db.Via(startRelay(t, db.Addr, nil).address), 0)
		c.run("SET net_write_timeout = 1")
		c.start(endless)
		// Only a server that cannot write gives up on rows that never end.
		awaitGone(t, db, c.id)
		if held := len(c.awaitClose()); held > 64<<20 {
			t.Errorf("%d bytes were on their way, which is more than sockets hold", held)
		}
	})
}

func TestShutdownDrainsTransactions(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil, func(c *Config) { c.DrainTimeout = testPatience })
		idle, working, stubborn := connect(t, db.Via(r.address), 0), connect(t, db.Via(r.address), 0), connect(t, db.Via(r.address), 0)
		silent := dial(t, r.address)
		silent.readGreeting(0)
		working.run("BEGIN", "UPDATE items SET name = 'kept' WHERE id = 1")
		stubborn.run("BEGIN", "UPDATE items SET name = 'lost' WHERE id = 2")
		ctx, cut := context.WithCancel(context.Background())
		defer cut()
		ended := make(chan error)
		go func() { ended <- r.Shutdown(ctx) }()

		idle.awaitClose()
		silent.awaitClose()
		working.run("SELECT SLEEP(0.3)", "COMMIT")
		working.awaitClose()
		r.awaitOpen(t, 1)
		cut()
		if err := <-ended; err == nil || !strings.Contains(err.Error(), "cut 1 ") {
			t.Errorf("Shutdown returned %v", err)
		}
		stubborn.awaitClose()
		expect(t, "names", fmt.Sprint(testdb.Rows(t, db.SQL, "SELECT name FROM items WHERE id < 3 FOR UPDATE")), "[[kept] [bolt]]")
	})
}

func TestLimitsOnConnectionsAndHandshakes(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil, func(c *Config) { c.MaxConnections = 1 })
		for name, garbage := range map[string][]byte{
			"HTTP":     []byte("GET /healthz HTTP/1.1\r\nHost: proxy\r\n\r\n"),
			"too long": append([]byte{0, 0, 3, 1}, make([]byte, 100)...),
			"empty":    {0, 0, 0, 1},
		} {
			c := dial(t, r.address)
			c.readGreeting(0)
			expect(t, "a second client", bytes.Contains(dial(t, r.address).awaitClose(), []byte("Too many connections")), true)
			_, err := c.conn.Write(garbage)
			must(t, err)
			expect(t, name, bytes.Contains(c.awaitClose(), []byte("Bad handshake")), true)
			r.awaitOpen(t, 0)
		}
		connect(t, db.Via(r.address), 0).run("DO 1")
		expect(t, "counts", r.Stats(), Stats{Open: 1, Accepted: 4, Refused: 3, Abandoned: 3})

		hasty := startRelay(t, db.Addr, nil, func(c *Config) { c.HandshakeTimeout = 300 * time.Millisecond })
		dial(t, hasty.address).awaitClose()
		hasty.awaitOpen(t, 0)
		expect(t, "abandoned logins", hasty.Stats().Abandoned, 1)
	})
}

// disguise relays to a real server, and changes the version in its greeting.
func disguise(t *testing.T, backend, version string) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	server := dial(t, backend)
	_, rest, _ := bytes.Cut(server.read(), []byte{0})
	greeting := append([]byte("\x0a"+version+"\x00"), rest...)
	go func() {
		front, err := listener.Accept()
		if err != nil {
			return
		}
		defer front.Close()
		_, _ = front.Write(append([]byte{byte(len(greeting)), 0, 0, 0}, greeting...))
		go func() {
			_, _ = io.Copy(server.conn, front)
			_ = server.conn.Close()
		}()
		_, _ = io.Copy(front, server.conn)
	}()
	return listener.Addr().String()
}

func TestAnUnknownServerIsOnlyRelayed(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		for _, version := range []string{"8.0.11-TiDB-v8.5.0", "5.7.9-Vitess", "5.1.0"} {
			r := startRelay(t, disguise(t, db.Addr, version), unvetted("SELECT 1", "SELECT 2"))
			c := connect(t, db.Via(r.address), 0)
			expect(t, "answer", c.value("SELECT 1"), "1")
			expect(t, "outcome", story(r.outcomes(c, "SELECT")), "ineligible:unknown_server")
			expect(t, "the log names it", strings.Contains(r.logged.String(), version), true)
		}
	})
}

func TestABackendThatNeverGreets(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer listener.Close()
	r := startRelay(t, listener.Addr().String(), nil, func(c *Config) { c.ConnectTimeout = 50 * time.Millisecond })
	expect(t, "the client is told", bytes.Contains(dial(t, r.address).awaitClose(), []byte("cannot reach")), true)
}

func TestWaitingForASlowReaderIsNotTheServersTime(t *testing.T) {
	const sql, pause = "SELECT REPEAT('x', 1000000) FROM items a, items b", 500 * time.Millisecond
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		c := connect(t, db.Via(r.address), 0)
		begun := time.Now()
		c.start(sql)
		_, err := c.in.Peek(1)
		must(t, err)
		time.Sleep(pause)
		c.readResults(nil)
		outcome := r.outcomes(c, sql)[0]
		if total := time.Since(begun); outcome.ClientWait < pause/5 || outcome.Backend <= 0 || outcome.Backend+outcome.ClientWait > total {
			t.Errorf("of %v, the server took %v and the client %v", total, outcome.Backend, outcome.ClientWait)
		}
	})
}
