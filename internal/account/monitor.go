package account

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
)

// killGrace is how long a killed statement has to end before its connection is dropped.
const killGrace = 2 * time.Second

var errOtherServer = errors.New("it keeps reaching another server; give the address of one server, not of a balancer")

// monitorError is a failure of the second connection. It hides a server's error
// from errors.As, since that must not pass for an answer to the guarded work.
type monitorError struct{ cause error }

func (e *monitorError) Error() string {
	return "the second connection, which watches for locks, failed: " + e.cause.Error()
}

// monitor is a second connection to the server of a first, from which that can
// be watched and its statements killed. An account may kill its own without any
// privilege.
//
// Behind a balanced address, a new connection may reach another server, where
// the first one's number is somebody else's. So the first takes a user lock with
// a random name, and the monitor asks its own server who holds that.
type monitor struct {
	config Config
	// identify is a query that gives the first connection's number on its own
	// server, and NULL on any other.
	identify string

	mutex  sync.Mutex
	conn   atomic.Pointer[Conn]
	used   time.Time
	closed atomic.Bool
}

func (c *Conn) readyMonitor(ctx context.Context) (*monitor, error) {
	m := c.monitor.Load()
	if m == nil {
		identify, err := c.mark()
		if err != nil {
			return nil, err
		}
		m = &monitor{config: c.config, identify: identify}
		c.monitor.Store(m)
	}
	const trustedIdle = time.Second
	if m.conn.Load() != nil && time.Since(m.used) < trustedIdle {
		return m, nil
	}
	err := m.use(ctx, func(conn *Conn) error {
		return conn.exchange(func() error { return conn.command(mysql.COM_PING, "") })
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return m, err
}

// mark returns the query by which another connection can identify this one.
func (c *Conn) mark() (identify string, err error) {
	if c.server().Has(engine.PooledSessions) {
		return c.markByGateway()
	}
	name := Text("planwright " + rand.Text())
	taken, err := c.Value("SELECT GET_LOCK(" + name + ", 0) LIMIT 1")
	if taken == "1" {
		return "SELECT IS_USED_LOCK(" + name + ") LIMIT 1", nil
	}
	if !isLastingRefusal(err) {
		return "", &monitorError{errors.Join(errors.New("no user lock was given"), err)}
	}
	return c.markByNode()
}

// markByNode is for Galera clusters, which may refuse user locks. Their nodes differ in host or port.
func (c *Conn) markByNode() (identify string, err error) {
	const node = "CRC32(CONCAT_WS(' ', @@hostname, @@port, @@server_id, @@datadir))"
	hash, err := c.Value("SELECT " + node + " LIMIT 1")
	return fmt.Sprintf("SELECT IF(%s = %s, %d, NULL) LIMIT 1", node, Text(hash), c.ID()), err
}

// run is Exec for a statement that leaves the session as it is.
func (c *Conn) run(sql string) error { return c.Each(sql, func([][]byte) {}) }

// use calls do with the connection, and once more with a new one if it was lost.
func (m *monitor) use(ctx context.Context, do func(*Conn) error) error {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	var err error
	for range 2 {
		if m.conn.Load() == nil {
			if err = m.connect(ctx); err != nil {
				break
			}
		}
		conn := m.conn.Load()
		if err = do(conn); err == nil || codeOf(err) != 0 {
			m.used = time.Now()
			return err
		}
		conn.Close()
		m.conn.Store(nil)
	}
	return &monitorError{err}
}

func (m *monitor) connect(ctx context.Context) error {
	const attempts = 12
	for attempt := range attempts {
		conn, err := DialLasting(ctx, m.config)
		if err != nil {
			return err
		}
		id, err := conn.Value(m.identify)
		// Any vtgate of a cluster can watch the shards, though it cannot kill on another.
		if id != "" || err == nil && attempt == attempts-1 && conn.server().Has(engine.PooledSessions) {
			conn.SetTimeout(killGrace)
			// The first connection may have been closed meanwhile.
			if m.conn.Store(conn); m.closed.Load() {
				conn.Close()
			}
			return nil
		}
		if conn.Quit(); err != nil {
			return err
		}
	}
	return errOtherServer
}

// kill stops the first connection's statement, and reports whether that has ended.
func (m *monitor) kill(ended <-chan struct{}) bool {
	ctx, cancel := context.WithTimeout(context.Background(), killGrace)
	defer cancel()
	// A kill is lost if it comes between a prepare and its execution.
	const again = 50 * time.Millisecond
	for {
		err := m.use(ctx, func(conn *Conn) error {
			id, err := conn.Value(m.identify)
			if id == "" {
				return err
			}
			return conn.run("KILL QUERY " + id)
		})
		// vtgate denies it unless it was started with --allow-kill-statement.
		if err != nil && (codeOf(err) == 0 || codeOf(err) == mysql.ER_KILL_DENIED_ERROR) {
			return false
		}
		select {
		case <-ended:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(again):
		}
	}
}

// close may overlap any other call.
func (m *monitor) close() {
	m.closed.Store(true)
	if conn := m.conn.Load(); conn != nil {
		conn.Close()
	}
}

// DialLasting is Dial for a connection that outlives ctx, so that its statements
// can still be stopped in order when ctx has ended.
func DialLasting(ctx context.Context, config Config) (*Conn, error) {
	dialing, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, cancel)()
	return Dial(dialing, config, "")
}
