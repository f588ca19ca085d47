// Package admin serves HTTP: health checks, metrics, the API and the page.
package admin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"time"

	"github.com/planwright/planwright/internal/ledger"
	"github.com/planwright/planwright/internal/telemetry"
)

// Options are what the server shows and drives. Ledger and Telemetry are required.
type Options struct {
	Ledger    *ledger.Ledger
	Telemetry *telemetry.Telemetry
	Logger    *slog.Logger
	// Ready returns nil once the proxy is ready, and until then what it waits for.
	Ready    func() error
	Controls Controls
	// Explain plans a statement without running it.
	Explain func(ctx context.Context, database, sql string) (*ledger.Plan, error)
}

// Server is the HTTP listener.
type Server struct {
	options  Options
	listener net.Listener
	http     *http.Server
	scheme   string
	// explaining has a slot for each statement that is being explained.
	explaining chan struct{}
}

// Listen binds config.Listen, which must not be empty. Serve then answers on it.
func Listen(config Config, options Options) (*Server, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if options.Logger == nil {
		options.Logger = slog.New(slog.DiscardHandler)
	}
	token, err := config.ReadToken()
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, scheme: "http", explaining: make(chan struct{}, maxExplains)}
	if err := s.bind(config); err != nil {
		return nil, err
	}
	guard := newGuard(token, s.Addr().String())
	if token == "" && !guard.loopback {
		options.Logger.Warn("the admin listener is beyond loopback without admin.token: it serves health and metrics, but not the API or the page's data")
	}
	s.http = &http.Server{
		Handler:           s.routes(guard),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       time.Minute,
		WriteTimeout:      time.Minute,
		IdleTimeout:       2 * time.Minute,
		MaxHeaderBytes:    64 << 10,
		ErrorLog:          slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}
	return s, nil
}

func (s *Server) bind(config Config) error {
	var secure *tls.Config
	if config.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(config.TLSCert, config.TLSKey)
		if err != nil {
			return fmt.Errorf("tls_cert and tls_key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	}
	listener, err := new(net.ListenConfig).Listen(context.Background(), "tcp", config.Listen)
	if err != nil {
		return err
	}
	s.listener = listener
	if secure != nil {
		s.listener, s.scheme = tls.NewListener(listener, secure), "https"
	}
	return nil
}

// Addr returns the address that was bound.
func (s *Server) Addr() net.Addr { return s.listener.Addr() }

// URL returns the page's address.
func (s *Server) URL() string {
	address := s.Addr().String()
	if bound, err := netip.ParseAddrPort(address); err == nil && bound.Addr().IsUnspecified() {
		address = fmt.Sprintf("localhost:%d", bound.Port())
	}
	return s.scheme + "://" + address + "/"
}

// Serve answers requests until Shutdown, and then returns nil.
func (s *Server) Serve() error {
	if err := s.http.Serve(s.listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// Shutdown stops listening, and lets requests end for as long as ctx allows.
func (s *Server) Shutdown(ctx context.Context) error {
	err := s.http.Shutdown(ctx)
	_ = s.listener.Close() // in case Serve never ran
	if err != nil {
		return s.http.Close()
	}
	return nil
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, "ok\n")
}

func (s *Server) readiness(w http.ResponseWriter, _ *http.Request) {
	if err := s.ready(); err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	_, _ = io.WriteString(w, "ready\n")
}

func (s *Server) ready() error {
	if s.options.Ready == nil {
		return nil
	}
	return s.options.Ready()
}
