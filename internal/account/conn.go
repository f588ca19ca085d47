package account

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
)

// Conn is one of the proxy's own connections. Only Close may be called while
// another method runs. After any error but a *session.ServerError, the
// connection is closed.
type Conn struct {
	client   *client.Conn
	socket   net.Conn
	release  func() bool
	timeout  time.Duration
	database string
	state    *session.State
	packet   []byte

	config Config
	// lifetime is the context in which the connection was made.
	lifetime context.Context
	// stay ends when its route moves on, and guarding is held during Guard.
	stay     context.Context
	guarding sync.Mutex
	// adopted is the client's state that the connection has taken on, until the next Exec.
	adopted *session.State
	// guard is set during Guard, and monitor from its first call on.
	guard   *guard
	monitor atomic.Pointer[monitor]
	closed  atomic.Bool
}

// Client returns the library's connection, for work that Conn does not offer.
// Results end in EOF packets, queries take no attributes, and no deadline is
// set between Conn's own calls.
func (c *Conn) Client() *client.Conn { return c.client }

// ID returns the server's number for this connection, as KILL takes it.
func (c *Conn) ID() uint32 { return c.client.GetConnectionID() }

// SetTimeout sets how long each later call may take; 0 means no limit.
func (c *Conn) SetTimeout(timeout time.Duration) { c.timeout = timeout }

// Close drops the connection, and so ends a call that is waiting on it.
func (c *Conn) Close() error {
	c.release()
	c.closed.Store(true)
	if m := c.monitor.Load(); m != nil {
		m.close()
	}
	return c.socket.Close()
}

// Closed reports whether the connection was closed on this side.
func (c *Conn) Closed() bool { return c.closed.Load() }

// Quit says goodbye first, which keeps the server from logging an aborted
// connection. Unlike Close, it must not overlap another call.
func (c *Conn) Quit() {
	if m := c.monitor.Load(); m != nil {
		if conn := m.conn.Swap(nil); conn != nil {
			conn.Quit()
		}
	}
	c.timeout = time.Second
	_ = c.exchange(func() error { return c.send(mysql.COM_QUIT, "") }) // It is closed either way.
	c.Close()
}

// exchange runs one command under the timeout. Guarded work with a later deadline gets that
// time, since it is then stopped on the server, where a dropped connection would leave it running.
func (c *Conn) exchange(command func() error) error {
	if c.guard == nil {
		return c.exchangeWithin(c.timeout, command)
	}
	timeout := c.timeout
	if deadline, ok := c.guard.ctx.Deadline(); ok && timeout > 0 {
		timeout = max(timeout, time.Until(deadline)+2*killGrace)
	}
	return c.stoppable(c.guard.ctx, timeout, command)
}

func (c *Conn) exchangeWithin(timeout time.Duration, command func() error) (err error) {
	defer func() {
		if recover() != nil { // The library indexes packets without checking their length.
			err = mysql.ErrMalformPacket
		}
		err = serverError(err)
		if _, answered := errors.AsType[*session.ServerError](err); err != nil && !answered {
			c.Close()
		}
	}()
	if timeout > 0 {
		if err := c.socket.SetDeadline(time.Now().Add(timeout)); err != nil {
			return err
		}
		defer c.socket.SetDeadline(time.Time{}) //nolint:errcheck // The next call meets a closed socket itself.
	}
	return command()
}

func (c *Conn) send(command byte, argument string) error {
	c.client.ResetSequence()
	return c.client.WritePacket(append([]byte{0, 0, 0, 0, command}, argument...))
}

// command sends a command, and receives the first packet of its answer.
func (c *Conn) command(command byte, argument string) error {
	if err := c.send(command, argument); err != nil {
		return err
	}
	return c.receive()
}

func (c *Conn) receive() (err error) {
	if c.packet, err = c.client.ReadPacketReuseMem(c.packet[:0]); err != nil {
		return err
	}
	if c.packet[0] == mysql.ERR_HEADER {
		return c.client.HandleErrorPacket(c.packet)
	}
	return nil
}

func (c *Conn) atEOF() bool { return c.packet[0] == mysql.EOF_HEADER && len(c.packet) < 9 }

// Exec runs a statement that may change the session, and drops any rows.
func (c *Conn) Exec(sql string) error {
	c.state, c.adopted = nil, nil
	return c.Each(sql, func([][]byte) {})
}

// Each runs a query and passes on each row as the server's text. NULL is nil.
// The row is valid only during the call.
func (c *Conn) Each(sql string, visit func(row [][]byte)) error {
	return c.query(sql, func(*mysql.Field) {}, visit)
}

// Value returns the first cell of a query's last row. It is empty for NULL, and if there is no row.
func (c *Conn) Value(sql string) (value string, err error) {
	err = c.Each(sql, func(row [][]byte) { value = string(row[0]) })
	return value, err
}

func (c *Conn) query(sql string, column func(*mysql.Field), visit func(row [][]byte)) error {
	c.note(sql)
	return c.exchange(func() error {
		if err := c.command(mysql.COM_QUERY, sql); err != nil || c.packet[0] == mysql.OK_HEADER {
			return err
		}
		var row [][]byte
		err := c.untilEOF(func() error {
			field, err := mysql.FieldData(c.packet).Parse()
			if err == nil {
				row = append(row, nil)
				column(field)
			}
			return err
		})
		if err != nil {
			return err
		}
		return c.untilEOF(func() error {
			err := splitRow(c.packet, row)
			if err == nil {
				visit(row)
			}
			return err
		})
	})
}

func (c *Conn) untilEOF(handle func() error) error {
	for {
		if err := c.receive(); err != nil || c.atEOF() {
			return err
		}
		if err := handle(); err != nil {
			return err
		}
	}
}

func splitRow(packet []byte, row [][]byte) error {
	for i := range row {
		value, null, size, err := mysql.LengthEncodedString(packet)
		switch {
		case err != nil:
			return fmt.Errorf("read a row: %w", err)
		case null:
			row[i] = nil
		case len(value) == 0:
			row[i] = []byte{}
		default:
			row[i] = value
		}
		packet = packet[size:]
	}
	return nil
}

// QuoteName returns an identifier in backticks.
func QuoteName(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }
