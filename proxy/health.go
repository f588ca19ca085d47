package proxy

import (
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

const (
	// probeLifetime bounds the logins that health checks cost the server.
	probeLifetime = time.Second
	probePatience = 2 * time.Second
	// ownLoginPause keeps a wrong password from being tried at every probe.
	ownLoginPause = time.Minute
)

// The errors name no address, since health checks need no token.
var (
	errBackendDown   = errors.New("the server cannot be reached, or turns connections away; the log has the cause")
	errBackendSilent = errors.New("the server does not answer")
)

// health is what is known of the server.
type health struct {
	mutex  sync.Mutex
	latest *probe
	// ownLoginRefused is when the proxy's account was last refused.
	ownLoginRefused atomic.Pointer[time.Time]
}

// probe is one attempt to connect. Its fields are set once done is closed.
type probe struct {
	done     chan struct{}
	overdue  time.Time
	finished time.Time
	err      error
}

// CheckBackend returns nil if the server takes new connections. Callers share
// one probe, which runs to its end even after they have stopped waiting: the
// server would count a probe that hangs up towards max_connect_errors.
func (s *Server) CheckBackend() error {
	p := s.currentProbe()
	select {
	case <-p.done:
		return p.err
	case <-time.After(time.Until(p.overdue)):
		if p.isDone() {
			return p.err
		}
		return errBackendSilent
	}
}

func (p *probe) isDone() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (s *Server) currentProbe() *probe {
	s.health.mutex.Lock()
	defer s.health.mutex.Unlock()
	if p := s.health.latest; p != nil && (!p.isDone() || time.Since(p.finished) < probeLifetime) {
		return p
	}
	p := &probe{done: make(chan struct{}), overdue: time.Now().Add(probePatience)}
	s.health.latest = p
	go func() {
		defer close(p.done)
		if err := s.probeBackend(); err != nil {
			s.complain("cannot reach the server", "backend", s.Backend(), "error", err)
			p.err = errBackendDown
		}
		p.finished = time.Now()
	}()
	return p
}

// probeBackend prefers the proxy's account, which leaves no refusal in the
// server's log. Clients can be relayed without it, so a greeting is enough.
func (s *Server) probeBackend() error {
	if s.tryOwnLogin() {
		return nil
	}
	conn, err := s.dial(net.Dialer{Timeout: s.config.ConnectTimeout}, s.Backend())
	if err != nil {
		return err
	}
	var backend leg
	if err := s.openBackend(&backend, conn, conn.LocalAddr(), conn.RemoteAddr()); err != nil {
		return err
	}
	defer backend.socket.Close()
	backend.socket.limit(s.config.ConnectTimeout)
	payload, err := backend.read()
	if err != nil {
		return fmt.Errorf("waiting for its greeting: %w", err)
	}
	if codeEnd := 3; len(payload) >= codeEnd && payload[0] == mysql.ERR_HEADER {
		return fmt.Errorf("it answers %q", payload[codeEnd:])
	}
	greeting, err := wire.ParseGreeting(payload)
	if err != nil {
		return fmt.Errorf("its greeting is not MySQL's: %w", err)
	}
	s.declineGreeting(&backend, greeting)
	return nil
}

func (s *Server) tryOwnLogin() bool {
	if refused := s.health.ownLoginRefused.Load(); s.OwnLogin == nil || refused != nil && time.Since(*refused) < ownLoginPause {
		return false
	}
	err := s.OwnLogin(s.stopped)
	if _, refused := errors.AsType[*session.ServerError](err); refused {
		s.health.ownLoginRefused.Store(new(time.Now()))
	}
	return err == nil
}
