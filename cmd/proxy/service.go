package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/admin"
	"github.com/planwright/planwright/internal/dispatch"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/settings"
	"github.com/planwright/planwright/internal/telemetry"
	"github.com/planwright/planwright/proxy"
	"github.com/planwright/planwright/stats"
)

const adminGrace = 2 * time.Second

// service is the running proxy: the packages, wired together.
type service struct {
	// config is what the proxy started with.
	config   settings.Settings
	log      *slog.Logger
	logLevel *slog.LevelVar
	// login is the proxy's own, and follows the backend.
	login account.Config

	registry  *registry.Registry
	telemetry *telemetry.Telemetry
	// catalog is nil if the proxy has no account.
	catalog    *stats.Catalog
	dispatcher *dispatch.Dispatcher
	relay      *proxy.Server

	// failed gets the error of a listener that has stopped serving.
	failed            chan error
	started, stopping atomic.Bool
	stops             []func()
}

func newService(config settings.Settings) *service {
	s := &service{config: config, failed: make(chan error, 2)}
	s.login = config.Login()
	s.login.Route = account.NewRoute(s.login.Address)
	s.log, s.logLevel = config.Log.Logger(os.Stderr)
	return s
}

func (s *service) start() error {
	for _, start := range []func() error{s.startRegistry, s.startTelemetry, s.startCatalog, s.startDispatcher, s.openRelay, s.startAdmin} {
		if err := start(); err != nil {
			return err
		}
	}
	s.started.Store(true)
	s.run(s.relay.Serve)
	s.registry.Join(s.profile)
	s.log.Info("listening", "address", s.relay.Addr().String(), "backend", s.config.Relay.Backend,
		"mode", s.dispatcher.Mode(), "version", version())
	return nil
}

// stop drains the clients first, while health checks still answer and what the
// last statements do is still recorded. The rest stops in reverse order.
func (s *service) stop() {
	s.stopping.Store(true)
	if s.relay != nil {
		s.warn("not every client had finished", s.relay.Shutdown(context.Background()))
	}
	for _, stop := range slices.Backward(s.stops) {
		stop()
	}
}

func (s *service) startRegistry() error {
	s.registry = s.config.Dispatch.NewRegistry(s.config.Ledger, s.config.Optimization(), s.log)
	s.stops = append(s.stops, func() { s.warn("not every verdict was saved", s.registry.Close()) })
	return nil
}

func (s *service) startTelemetry() (err error) {
	s.telemetry, err = telemetry.New(context.Background(), s.config.Telemetry, telemetry.Options{
		Totals: s.registry.Totals, Logger: s.log, Version: version(), Backend: s.login.Route.Address, Readings: s.readings,
	})
	if err != nil {
		return fmt.Errorf("telemetry: %w", err)
	}
	s.stops = append(s.stops, func() { s.warn("not all telemetry was sent", s.telemetry.Shutdown(context.Background())) })
	return nil
}

// readings can be asked for before the parts that give them exist.
func (s *service) readings() telemetry.Readings {
	if !s.started.Load() {
		return telemetry.Readings{Mode: s.config.Dispatch.Mode}
	}
	readings := s.dispatcher.Readings()
	readings.Relay = telemetry.RelayStats(s.relay.Stats())
	return readings
}

func (s *service) startCatalog() error {
	if s.config.User == "" {
		s.log.Warn("no --user to read the catalog with: relaying every statement unchanged")
		return nil
	}
	s.catalog = stats.NewCatalog(s.config.Stats, s.login, s.log)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { s.catalog.Run(ctx) })
	s.stops = append(s.stops, func() {
		cancel()
		running.Wait()
	})
	return nil
}

func (s *service) startDispatcher() error {
	if s.config.Force {
		s.log.Warn("force is on: rewrites are taken even where they are slower")
	}
	s.dispatcher = dispatch.New(s.config.Dispatch.Shadow, dispatch.Options{
		Catalog: s.catalog, Login: s.login, Optimizer: s.config.Optimization(),
		Registry: s.registry, Telemetry: s.telemetry, Logger: s.log, AdviceFile: s.config.Dispatch.AdviceFile(),
	})
	s.stops = append(s.stops, s.dispatcher.Close)
	return nil
}

func (s *service) openRelay() (err error) {
	if s.relay, err = proxy.New(s.config.Relay, s.dispatcher, s.log); err != nil {
		return err
	}
	if s.config.User != "" {
		s.relay.OwnLogin, s.relay.AskPlugins = s.logInAndOut, s.askPlugins
		s.relay.InFleet = func() bool { return s.registry.FleetSize() > 1 }
	}
	return s.relay.Listen()
}

func (s *service) askPlugins() (installed bool, err error) {
	answers, err := s.catalog.Ask([]string{session.PluginQuery})
	if err != nil {
		return false, err
	}
	if refusal := answers[0].Refusal; refusal != nil {
		return false, refusal
	}
	return len(answers[0].Rows) > 0, nil
}

func (s *service) logInAndOut(ctx context.Context) error {
	conn, err := account.Dial(ctx, s.login, "")
	if err == nil {
		conn.Quit()
	}
	return err
}

func (s *service) startAdmin() error {
	if s.config.Admin.Listen == "" {
		return nil
	}
	options := admin.Options{Registry: s.registry, Telemetry: s.telemetry, Logger: s.log, Ready: s.ready, StateDir: s.config.Dispatch.StateDir}
	options.Reachable = s.reachable
	if s.catalog != nil {
		options.Controls, options.Explain, options.Advice = s.dispatcher, s.dispatcher.Explain, s.dispatcher.Advice
	}
	server, err := admin.Listen(s.config.Admin, options)
	if err != nil {
		return fmt.Errorf("admin: %w", err)
	}
	s.stops = append(s.stops, func() {
		ctx, cancel := context.WithTimeout(context.Background(), adminGrace)
		defer cancel()
		s.warn("closing the admin listener", server.Shutdown(ctx))
	})
	s.run(server.Serve)
	s.log.Info("serving the page and the API", "url", server.URL())
	if link := server.Link(); link != "" && onTerminal() {
		fmt.Fprintf(os.Stderr, "\nOpen the page at %s\n\n", link)
	}
	return nil
}

// onTerminal reports whether a person reads standard error, and no collector of
// logs. A container's first process is logged even when it has a terminal.
func onTerminal() bool {
	info, err := os.Stderr.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0 && os.Getpid() != 1
}

func (s *service) ready() error {
	switch {
	case s.stopping.Load():
		return errors.New("shutting down")
	case !s.started.Load():
		return errors.New("starting")
	case s.catalog != nil:
		if err := s.catalog.Ready(); err != nil {
			return err
		}
	}
	return s.relay.CheckBackend()
}

func (s *service) reachable() error {
	if !s.started.Load() {
		return nil
	}
	return s.relay.CheckBackend()
}

func (s *service) run(serve func() error) {
	go func() {
		if err := serve(); err != nil {
			s.failed <- err
		}
	}()
}

func (s *service) warn(message string, err error) {
	if err != nil {
		s.log.Warn(message, "error", err)
	}
}
