package account

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// A waiter is noticed within probeInterval + 2*probeLimit.
const (
	probeInterval = 80 * time.Millisecond
	probeLimit    = 80 * time.Millisecond
)

// ErrGaveWay says that work was stopped because somebody waited for its locks.
// It has the form of a lock wait time-out, since it calls for the same: the
// connection is usable, and the work may be tried again later.
var ErrGaveWay error = &session.ServerError{
	Code: mysql.ER_LOCK_WAIT_TIMEOUT, State: "HY000", Message: "gave way to a statement that waits for a table",
}

// guard follows the work of one call of Guard.
//
// An account with only SELECT cannot see who waits for a lock. But the servers
// queue new readers behind a waiting ALTER, LOCK TABLES or FLUSH, which is how
// one long read comes to stall everybody. So a second connection plays such a
// reader on each table that the work has named. If it has to wait, so do clients.
type guard struct {
	ctx     context.Context
	cancel  context.CancelCauseFunc
	monitor *monitor
	// database and settings say how the server reads the names in the statements.
	database string
	settings *session.State

	mutex sync.Mutex
	// unread holds the statements since the last probe. Most work is over
	// before the first, and so is never searched for names.
	unread []string

	// tables holds each name that was met.
	tables map[string]probeKind
}

type probeKind uint8

const (
	// readNothing takes all of a reader's locks, on a table or on a view and all below it.
	readNothing probeKind = iota
	// openOnly fails on purpose once the tables are open. It is for the views
	// that MySQL computes even under LIMIT 0, and misses MyISAM's table locks.
	openOnly
	// noTable is a name that only stood where a table could, such as a CTE's.
	noTable
)

// Guard runs work, which uses the connection, so that it holds up nobody. When
// somebody waits for its locks, or ctx ends, the running statement is stopped on
// the server. That call and all later ones then fail with ErrGaveWay, or with
// ctx's cause. A transaction must be ended right after Guard returns.
//
// Guard keeps a second connection, and does not start work without one.
func (c *Conn) Guard(ctx context.Context, work func() error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.lifetime, func() { cancel(nil) })()
	defer context.AfterFunc(c.stay, func() { cancel(errMoved) })()
	c.guarding.Lock()
	defer c.guarding.Unlock()
	m, err := c.readyMonitor(ctx)
	if err != nil {
		return err
	}
	g := &guard{ctx: ctx, cancel: cancel, monitor: m, database: c.database, settings: c.adopted, tables: map[string]probeKind{}}
	watched := make(chan struct{})
	timer := time.AfterFunc(probeInterval, func() {
		defer close(watched)
		g.watch()
	})
	c.guard = g
	defer func() {
		c.guard = nil
		if g.cancel(nil); !timer.Stop() {
			<-watched
		}
	}()
	return work()
}

// note tells the guard, if there is one, of a statement that is about to be sent.
func (c *Conn) note(sql string) {
	if c.guard != nil {
		c.guard.note(sql)
	}
}

func (g *guard) note(sql string) {
	g.mutex.Lock()
	defer g.mutex.Unlock()
	g.unread = append(g.unread, sql)
}

func (g *guard) watch() {
	for g.ctx.Err() == nil {
		if err := g.probeAll(); err != nil {
			g.cancel(err)
		}
		select {
		case <-g.ctx.Done():
		case <-time.After(probeInterval):
		}
	}
}

func (g *guard) probeAll() error {
	g.readNames()
	for table, kind := range g.tables {
		if kind == noTable || g.ctx.Err() != nil {
			continue
		}
		var waits bool
		err := g.monitor.use(g.ctx, func(conn *Conn) (err error) {
			if err := conn.follow(g.database, g.settings); err != nil {
				return &monitorError{err}
			}
			waits, err = g.readersWait(conn, table)
			return err
		})
		if err != nil {
			return err
		}
		if waits {
			return ErrGaveWay
		}
	}
	return nil
}

// readersWait takes two slow probes for an answer. One can be a busy processor,
// or a lock that was held for a moment.
func (g *guard) readersWait(conn *Conn, table string) (bool, error) {
	if slow, err := g.probe(conn, table, g.tables[table]); !slow {
		return false, err
	}
	if conn.server().Has(engine.GatewayPlans) { // It would refuse the other kind itself.
		return g.probe(conn, table, readNothing)
	}
	if slow, err := g.probe(conn, table, openOnly); slow || err != nil || g.tables[table] != readNothing {
		return slow, err
	}
	// The time went into waiting for a table lock, or into computing a view.
	err := conn.Each("SHOW CREATE VIEW "+table, func(row [][]byte) { g.note(string(row[1])) })
	switch {
	case codeOf(err) == mysql.ER_WRONG_OBJECT:
		return g.probe(conn, table, readNothing)
	case err != nil && codeOf(err) == 0:
		return false, err
	}
	g.tables[table] = openOnly
	return false, nil
}

// probe reports whether a reader of the table runs out of time. Its error is never the server's.
func (g *guard) probe(conn *Conn, table string, kind probeKind) (slow bool, err error) {
	item := " CONNECTION_ID()" // It keeps the statement out of the query cache.
	if kind == openOnly {
		item += ", `planwright probe`"
	}
	err = conn.run(conn.server().SelectWithin(probeLimit) + item + " FROM " + table + " LIMIT 0")
	switch codeOf(err) {
	case 0:
		return false, err
	case mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_DB_ERROR, mysql.ER_NO_DB_ERROR, mysql.ER_PARSE_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR:
		g.tables[table] = noTable
	}
	return engine.IsInterruption(codeOf(err)), nil
}

func (g *guard) readNames() {
	g.mutex.Lock()
	unread := g.unread
	g.unread = nil
	g.mutex.Unlock()
	var dialect sqltext.Dialect
	if g.settings != nil {
		dialect = g.settings.Dialect()
	}
	for _, sql := range slices.Compact(unread) {
		for _, table := range tableNames([]byte(sql), dialect) {
			if _, met := g.tables[table]; !met {
				g.tables[table] = readNothing
			}
		}
	}
}

// follow makes the connection read names as one with the given settings does.
func (c *Conn) follow(database string, settings *session.State) error {
	if settings != nil {
		if c.adopted != nil && *c.adopted == *settings {
			return nil
		}
		return c.Adopt(settings)
	}
	if c.adopted != nil {
		if err := c.Exec("SET NAMES utf8mb4"); err != nil {
			return err
		}
	}
	if database != c.database && database != "" {
		return c.Use(database)
	}
	return nil
}

// stoppable runs a command, and stops it on the server when ctx ends.
func (c *Conn) stoppable(ctx context.Context, timeout time.Duration, command func() error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	m := c.guard.monitor
	ended, killed := make(chan struct{}), make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(killed)
		if !m.kill(ended) {
			c.Close()
		}
	})
	err := c.exchangeWithin(timeout, command)
	close(ended)
	if spare() {
		return err
	}
	<-killed
	// A kill that came late hits this, and not the next statement.
	_ = c.exchangeWithin(killGrace, func() error { return c.command(mysql.COM_QUERY, "DO SLEEP(0)") })
	return context.Cause(ctx)
}
