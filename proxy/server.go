// Package proxy relays MySQL clients to a server. Each client has a backend
// connection of its own, the server's greeting and authentication pass
// through, and a Planner may put another statement in place of a client's.
package proxy

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/netip"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/planwright/planwright/internal/eventloop"
)

// Server accepts clients and relays them.
type Server struct {
	// OwnLogin logs in and out with the proxy's own account. Set it before
	// Serve, or leave it nil if there is no account.
	OwnLogin func(context.Context) error
	// AskPlugins, if set, runs session.PluginQuery as the proxy's account, and reports whether it found a row.
	AskPlugins func() (installed bool, err error)
	// InFleet, if set, reports whether other proxies ask the same server.
	InFleet func() bool

	config      Config
	planner     Planner
	log         *slog.Logger
	listener    net.Listener
	target      atomic.Pointer[target]
	passwordKey func() (*rsa.PrivateKey, error)
	twins       twinBudget
	plugins     pluginWatch
	counts      counts
	complaints  complaints
	draining    atomic.Bool
	// borrowers are the networks of lend_address_to.
	borrowers []netip.Prefix
	health    health
	// breakingLogin is held from a broken handshake to the login that makes up for it.
	breakingLogin sync.Mutex
	// loops is nil if each connection waits for itself.
	loops     *eventloop.Group
	stopLoops sync.Once

	// stopped ends when the connections that remain are to be cut.
	stopped context.Context
	stop    context.CancelFunc

	// planning maps a threadID to its *planningStatement.
	planning sync.Map

	mutex       sync.Mutex
	connections map[*connection]struct{}
	running     sync.WaitGroup
}

// Stats counts connections. All but Open and Twins are totals since the start.
type Stats struct {
	Open     int64
	Accepted int64
	// Refused is the clients turned away at max_connections.
	Refused int64
	// BackendFailures is the clients for which the server could not be reached.
	BackendFailures int64
	// Abandoned is the clients that left, or timed out, before logging in.
	Abandoned int64
	// Uninspected is the connections copied blindly, such as compressed ones.
	Uninspected int64
	// Panics is the panics recovered, in the Planner or in the relay.
	Panics int64
	// Twins is the rewritten prepared statements now held on the server.
	Twins int64
}

type counts struct {
	open, accepted, refused, backendFailures, abandoned, uninspected, panics atomic.Int64
}

// New returns a Server that is not listening yet. With a nil planner, every
// statement is forwarded as it is.
func New(config Config, planner Planner, log *slog.Logger) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	s := &Server{
		config:      config,
		planner:     planner,
		log:         log,
		passwordKey: sync.OnceValues(newPasswordKey),
		connections: map[*connection]struct{}{},
	}
	s.borrowers, _ = parseNetworks(config.LendAddressTo) // Validate has checked them.
	s.twins.limit = int64(config.MaxTwins)
	if err := s.Reload(config.Backend); err != nil {
		return nil, err
	}
	s.stopped, s.stop = context.WithCancel(context.Background())
	if config.LendIdentity {
		log.Warn("lend_identity is on: any client can log in to accounts that trust the proxy's address, OS user or certificate")
	}
	return s, nil
}

// Reload reads the TLS files again and takes the backend's address, for
// connections made from now on. After an error nothing has changed.
func (s *Server) Reload(backend string) error {
	config := s.config
	config.Backend = backend
	if err := config.Validate(); err != nil {
		return err
	}
	loaded, err := loadCertificates(config)
	if err == nil {
		s.target.Store(&target{address: backend, certificates: loaded})
	}
	return err
}

// target is where new connections go, and the certificates that suit that address.
type target struct {
	address string
	*certificates
}

// Backend returns the address that new connections go to.
func (s *Server) Backend() string { return s.target.Load().address }

// Listen opens the listening socket.
func (s *Server) Listen() error {
	network, address := networkOf(s.config.Listen), s.config.Listen
	if network == "unix" {
		removeStaleSocket(address)
	}
	listener, err := new(net.ListenConfig).Listen(s.stopped, network, address)
	if err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	s.listener = listener
	if ip, isTCP := ipOf(listener.Addr()); isTCP && !ip.IsLoopback() && !s.config.LendIdentity && !s.config.ProxyProtocol && len(s.borrowers) == 0 {
		s.log.Warn("clients on other hosts will be refused, since the server would take them for this one: list their networks in lend_address_to, or set proxy_protocol")
	}
	s.startLoops()
	return nil
}

// removeStaleSocket removes a socket file that a killed process left behind.
func removeStaleSocket(path string) {
	if info, err := os.Lstat(path); err != nil || info.Mode()&os.ModeSocket == 0 {
		return
	}
	conn, err := new(net.Dialer).Dial("unix", path)
	if err == nil {
		_ = conn.Close()
	} else if errors.Is(err, syscall.ECONNREFUSED) {
		_ = os.Remove(path)
	}
}

// Addr returns the address that Listen opened.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// Serve accepts clients until Shutdown. Listen must have succeeded.
func (s *Server) Serve() error {
	if s.listener == nil {
		return errors.New("proxy: Serve was called before Listen")
	}
	for {
		client, err := s.listener.Accept()
		switch {
		case err == nil:
			s.admit(client)
		case errors.Is(err, net.ErrClosed):
			return nil
		default:
			// Running out of descriptors passes as connections end.
			s.complain("cannot accept a connection", "error", err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (s *Server) admit(client net.Conn) {
	c, err := newConnection(s, client)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	switch {
	case err != nil || s.draining.Load():
		_ = client.Close()
	case len(s.connections) >= s.config.MaxConnections:
		s.counts.refused.Add(1)
		s.complain("refusing clients: max_connections is reached", "max_connections", s.config.MaxConnections)
		s.running.Go(c.refuse)
	default:
		s.counts.accepted.Add(1)
		s.counts.open.Add(1)
		s.connections[c] = struct{}{}
		s.running.Go(func() {
			defer s.forget(c)
			c.run()
		})
	}
}

func (s *Server) forget(c *connection) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	delete(s.connections, c)
	s.counts.open.Add(-1)
}

func (s *Server) openConnections() []*connection {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Collect(maps.Keys(s.connections))
}

// Shutdown stops accepting clients, and closes each connection as soon as it
// is idle outside a transaction. When ctx or the drain timeout ends it cuts
// the rest, which the server rolls back, and returns an error that counts them.
func (s *Server) Shutdown(ctx context.Context) error {
	defer s.stop()
	s.mutex.Lock()
	s.draining.Store(true)
	s.mutex.Unlock()
	if s.listener != nil {
		_ = s.listener.Close()
	}
	for _, c := range s.openConnections() {
		c.client.socket.wake()
	}
	drained := make(chan struct{})
	go func() {
		s.running.Wait()
		if s.loops != nil {
			s.stopLoops.Do(s.loops.Close)
		}
		close(drained)
	}()
	ctx, cancel := context.WithTimeout(ctx, s.config.DrainTimeout)
	defer cancel()
	select {
	case <-drained:
		return nil
	case <-ctx.Done():
	}
	left := s.counts.open.Load()
	s.stop()
	<-drained
	if left == 0 {
		return nil
	}
	return fmt.Errorf("cut %d connections that were still busy: %w", left, ctx.Err())
}

// Stats returns the current counts.
func (s *Server) Stats() Stats {
	return Stats{
		Open:            s.counts.open.Load(),
		Accepted:        s.counts.accepted.Load(),
		Refused:         s.counts.refused.Load(),
		BackendFailures: s.counts.backendFailures.Load(),
		Abandoned:       s.counts.abandoned.Load(),
		Uninspected:     s.counts.uninspected.Load(),
		Panics:          s.counts.panics.Load(),
		Twins:           s.twins.held.Load(),
	}
}

// complaints remembers when each warning was last logged.
type complaints struct {
	mutex sync.Mutex
	last  map[string]time.Time
}

// complain logs a warning at most once a minute, since what goes wrong for
// one connection tends to go wrong for all.
func (s *Server) complain(message string, attributes ...any) {
	s.complaints.mutex.Lock()
	last, seen := s.complaints.last[message]
	due := !seen || time.Since(last) >= time.Minute
	if due {
		if s.complaints.last == nil {
			s.complaints.last = map[string]time.Time{}
		}
		s.complaints.last[message] = time.Now()
	}
	s.complaints.mutex.Unlock()
	if due {
		s.log.Warn(message, attributes...)
	}
}
