package proxy

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

const (
	// placeholderDelay spares the server the placeholder of a statement that is quickly planned.
	placeholderDelay = 10 * time.Millisecond
	// placeholderQuery gives 1 if it is killed.
	placeholderQuery = "SELECT SLEEP(%.3f) AS planwright_is_planning LIMIT 1"
	// The relay cannot end a sleep early, and a kill can fall between two. So they
	// grow with the time already spent, and soon add no more than an eighth to it.
	shortestSleep, longestSleep, sleepShare = 2 * time.Millisecond, 50 * time.Millisecond, 16
)

// placeholder keeps the server connection running a query while the client's
// statement is planned, so that a KILL QUERY from anywhere has something to hit.
// It has the connection to itself, on a goroutine of its own, until it is stopped.
type placeholder struct {
	timer    *time.Timer
	stopping atomic.Bool
	// ended brings the kill, or the loss of either side, that ended it.
	ended chan error
}

// startPlaceholder does nothing unless a statement is being planned.
func (s *clientSession) startPlaceholder() {
	if s.planning == nil || s.pooled || s.placeholder != nil || s.failure != nil || s.state != nil && s.state.Guard != "" {
		return
	}
	p := &placeholder{ended: make(chan error, 1)}
	p.timer = time.AfterFunc(placeholderDelay, func() { p.ended <- p.run(s.connection) })
	s.placeholder = p
}

// stopPlaceholder comes before any other use of the server connection.
func (s *clientSession) stopPlaceholder() {
	p := s.placeholder
	if p == nil {
		return
	}
	s.placeholder = nil
	if p.stopping.Store(true); p.timer.Stop() {
		return
	}
	if err := <-p.ended; err != nil {
		s.failure = err
		s.finalError, _ = errors.AsType[*session.ServerError](err)
	}
}

func (p *placeholder) run(c *connection) (ending error) {
	socket := c.backend.socket
	defer func(usual watch) { socket.guest, socket.watch = false, usual }(socket.watch)
	socket.guest, socket.watch = true, watchNothing
	begun := time.Now().Add(-placeholderDelay)
	var giveUp time.Time
	// The next query waits in the socket, so that the server is not idle for a round trip.
	for pending := 0; ; pending-- {
		for ; pending < 2 && ending == nil && !p.stopping.Load(); pending++ {
			sleep := min(max(time.Since(begun)/sleepShare, shortestSleep), longestSleep)
			query := fmt.Appendf(nil, placeholderQuery, sleep.Seconds())
			if err := c.backend.command(wire.AppendQuery(nil, query, c.capabilities)); err != nil {
				return err
			}
		}
		if pending == 0 {
			return ending
		}
		refusal, err := c.takeSleep()
		switch {
		case err != nil:
			return err
		case refusal != nil && engine.IsInterruption(refusal.Code):
			ending = refusal
		case refusal != nil:
			p.stopping.Store(true)
		}
		// A client may close its side and still read the answer, so a hangup counts only after a while.
		if giveUp.IsZero() && c.client.socket.hasHungUp() {
			giveUp = time.Now().Add(patience)
		}
		if hasPassed(giveUp) {
			socket.closeWrite() // The server rolls back without waiting for the plan.
			return errPeerClosed
		}
	}
}

// takeSleep reads the answer to one placeholderQuery.
func (c *connection) takeSleep() (refusal *session.ServerError, err error) {
	held, err := c.holdResult(nil, false)
	for packet := held.next; err == nil; packet, err = c.nextHeld() {
		failed, last := packet.IsError(), packet.IsEnd() || len(held.definitions) == 0
		var payload []byte
		switch payload, err = c.backend.Take(mostDefinitionBytes); {
		case err != nil:
			return nil, err
		case failed:
			return wire.ParseError(payload), nil
		case last:
			return refusal, nil
		}
		if row, _ := wire.ParseRow(payload, 1); strings.Contains(row[0], "1") {
			refusal = errKilled
		}
	}
	return nil, err
}
