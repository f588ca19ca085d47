package proxy

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/eventloop"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

const (
	// clientRestingBytes takes most statements in one read.
	clientRestingBytes = 4 << 10
	// longCommandBytes takes some 200 µs to lex and to fill in.
	longCommandBytes = 16 << 10
	// partingTime bounds the wait for a peer's last words.
	partingTime = time.Second
)

var (
	errQuit         = errors.New("the client has quit")
	errUnfollowable = errors.New("the conversation cannot be followed")
)

// connection is one client and its own backend connection.
type connection struct {
	server          *Server
	target          *target
	client, backend leg
	greeting        wire.Greeting
	capabilities    wire.Capabilities
	// nonce is the server's latest challenge.
	nonce []byte

	// busy is held except while a command is awaited, when another
	// connection may take it to close this one's twins.
	busy sync.Mutex
	// stopCheck is mayStop, bound once.
	stopCheck func() bool
	// task is set while the connection is on an event loop.
	task *eventloop.Task

	session    clientSession
	statements statementTable

	adviser   Adviser
	statement Statement
	outcome   Outcome
	// results counts the answers to the current command.
	results int
	// sawColumns says that one of them was a result set.
	sawColumns bool
	scratch    []byte
}

func newConnection(s *Server, client net.Conn) (*connection, error) {
	c := &connection{server: s, target: s.target.Load()}
	c.session.connection, c.stopCheck = c, c.mayStop
	c.busy.Lock()
	return c, c.client.open(client, clientRestingBytes)
}

func (c *connection) refuse() {
	defer c.client.socket.Close()
	c.client.socket.limit(partingTime)
	_ = c.client.writeError(&session.ServerError{
		Code:    mysql.ER_CON_COUNT_ERROR,
		Message: "Too many connections (Planwright's max_connections)",
	})
}

func (c *connection) run() {
	defer c.server.survivePanic("the relay")
	defer c.client.socket.Close()
	defer context.AfterFunc(c.server.stopped, func() { _ = c.client.socket.Close() })()
	if !c.dial() {
		return
	}
	defer c.backend.socket.Close()
	defer context.AfterFunc(c.server.stopped, func() { _ = c.backend.socket.Close() })()
	if !c.login() {
		return
	}
	err := errUnfollowable
	if c.capabilities.Followable() {
		err = c.follow()
	} else {
		c.server.complain("a client uses compression or optional metadata: its statements are relayed unread")
	}
	switch {
	case errors.Is(err, errUnfollowable):
		c.server.counts.uninspected.Add(1)
		c.copyBlindly()
	case errors.Is(err, errPeerSpoke):
		// A server speaks unasked only to say why it is closing.
		c.copyBlindly()
	case errors.Is(err, errDraining):
		_ = c.backend.command([]byte{mysql.COM_QUIT})
	case c.backend.socket.broken:
		c.passLastWords()
	}
}

// passLastWords lets the client see the error, such as a packet that is too
// large, with which the server closed while it was still being written to.
func (c *connection) passLastWords() {
	c.backend.socket.watch = watchNothing
	c.backend.socket.limit(partingTime)
	c.client.socket.limit(partingTime)
	_ = c.backend.Copy()
}

func (c *connection) follow() error {
	c.openAdviser()
	defer c.closeAdviser()
	defer c.forgetStatements()
	return c.onLoop(c.serveCommands)
}

func (c *connection) serveCommands() error {
	for {
		packet, err := c.awaitCommand()
		if err == nil {
			err = c.dispatch(packet)
		}
		if err == nil {
			err = c.backend.Flush()
		}
		if err == nil && c.statements.twins > 0 && c.server.twins.paused() {
			err = c.evictTwins()
		}
		if err != nil {
			return err
		}
	}
}

func (c *connection) awaitCommand() (wire.Packet, error) {
	c.client.Release()
	c.backend.Release()
	c.statement, c.scratch = Statement{}, reusable(c.scratch)
	if len(c.backend.Buffered()) > 0 {
		return wire.Packet{}, errPeerSpoke
	}
	if c.mayStop() {
		return wire.Packet{}, errDraining
	}
	if c.task != nil {
		c.task.Rejoin()
	}
	socket := c.client.socket
	socket.watch, socket.mayStop = watchSpeech, c.stopCheck
	c.busy.Unlock()
	packet, err := c.client.Peek()
	c.busy.Lock()
	socket.watch, socket.mayStop = watchHangup, nil
	return packet, err
}

// mayStop reports whether a shutdown can close the connection without losing work.
func (c *connection) mayStop() bool {
	return c.server.draining.Load() && !c.session.status.Has(wire.InTransaction) && !c.session.locked
}

func (c *connection) dispatch(packet wire.Packet) error {
	if packet.Length == 0 || packet.Sequence != 0 {
		return errUnfollowable
	}
	if packet.Length > longCommandBytes {
		c.stepAside()
	}
	payload, err := c.client.Hold(c.server.config.MaxStatementBytes)
	if err != nil {
		return err
	}
	c.client.Pin()
	c.outcome, c.results, c.sawColumns = Outcome{}, 0, false
	whole := len(payload) == packet.Length
	switch payload[0] {
	case mysql.COM_QUERY:
		return c.query(payload, whole)
	case mysql.COM_STMT_PREPARE:
		return c.prepare(payload, whole)
	case mysql.COM_STMT_EXECUTE, mysql.COM_STMT_SEND_LONG_DATA, mysql.COM_STMT_FETCH,
		mysql.COM_STMT_RESET, mysql.COM_STMT_CLOSE, comBulkExecute:
		return c.statementCommand(payload, whole)
	case mysql.COM_CHANGE_USER:
		c.stepAside()
		return c.changeUser(payload)
	default:
		return c.otherCommand(payload)
	}
}

func (c *connection) otherCommand(payload []byte) error {
	switch payload[0] {
	case mysql.COM_QUIT:
		return errors.Join(errQuit, c.forward())
	case mysql.COM_PING, mysql.COM_SET_OPTION, mysql.COM_PROCESS_INFO, mysql.COM_PROCESS_KILL,
		mysql.COM_REFRESH, mysql.COM_DEBUG, mysql.COM_SHUTDOWN:
		return c.exchange()
	case mysql.COM_INIT_DB:
		err := c.exchange()
		c.session.apply(&sqltext.Summary{
			Effect:   sqltext.ChangesSettings | sqltext.ChangesParsing | sqltext.ChangesDatabase,
			Database: string(payload[1:]),
		}, c.outcome.ErrorCode == 0)
		return err
	case mysql.COM_RESET_CONNECTION:
		err := c.exchange()
		if c.outcome.ErrorCode == 0 {
			c.forgetStatements()
			c.session.reset(c.session.database, c.session.knowsDatabase)
		}
		return err
	case mysql.COM_FIELD_LIST:
		return c.exchangeList()
	case mysql.COM_STATISTICS:
		if err := c.forward(); err != nil {
			return err
		}
		return c.passPacket()
	default: // Replication, and whatever is newer than this relay.
		return errUnfollowable
	}
}

// forward sends the client's command as it came.
func (c *connection) forward() error {
	if err := c.client.Pass(); err != nil {
		return err
	}
	return c.client.Flush()
}

// exchange forwards a command that is answered as a query is.
func (c *connection) exchange() error {
	if err := c.forward(); err != nil {
		return err
	}
	return c.passResponse(expectation{})
}

// exchangeList forwards a command that is answered with bare rows or columns.
func (c *connection) exchangeList() error {
	if err := c.forward(); err != nil {
		return err
	}
	_, err := c.passRows()
	return err
}

// copyBlindly relays bytes both ways until either side ends. A shutdown waits
// for it, since it cannot tell whether a transaction is open.
func (c *connection) copyBlindly() {
	var copies sync.WaitGroup
	// Each direction gives the other a moment to deliver what is under way.
	copyUntilEnd := func(from, to *leg) {
		_ = from.Copy()
		to.socket.closeWrite()
		time.AfterFunc(partingTime, func() { _, _ = to.socket.Close(), from.socket.Close() })
	}
	c.client.socket.watch, c.backend.socket.watch = watchNothing, watchNothing
	copies.Go(func() { copyUntilEnd(&c.client, &c.backend) })
	copyUntilEnd(&c.backend, &c.client)
	copies.Wait()
}
