// Package telemetry turns what the proxy did into spans, metrics, the decision
// log and the shapes' accounts. A statement that is not traced costs a few
// atomic additions: no allocation, no clock reading and no shared lock. Spans
// and log lines are made by workers behind bounded queues that drop and count.
package telemetry

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/registry"
)

// Options are what a Telemetry works with. All may be left out.
type Options struct {
	// Totals sums up the shapes.
	Totals func() registry.Totals
	Logger *slog.Logger
	// Stdout takes the place of the process's standard output.
	Stdout io.Writer
	// Version is the proxy's.
	Version string
	// Backend returns the server's host:port or socket.
	Backend func() string
	// Readings is called whenever metrics are collected.
	Readings func() Readings
}

// Readings are the figures that other packages keep.
type Readings struct {
	Mode string
	// Flavor is mysql or mariadb, or empty while unknown.
	Flavor, ServerVersion string
	// Problem says why the proxy can only relay, or is empty if it can optimize.
	Problem string
	// StoreProblem says why the store cannot be read or written.
	StoreProblem string
	FleetSize    int
	CacheEntries int
	ShadowQueue  int
	// StatisticsTime is when the statistics were last refreshed, or zero.
	StatisticsTime time.Time
	Relay          RelayStats
}

// RelayStats has the fields of proxy.Stats, which converts to it.
type RelayStats struct {
	Open, Accepted                      int64
	Refused, BackendFailures, Abandoned int64
	Uninspected, Panics, Twins          int64
}

// flushLimit bounds how long a dead collector can hold up Shutdown.
const flushLimit = 5 * time.Second

// Telemetry is the process's recorder. Its methods are safe for concurrent use.
type Telemetry struct {
	options  Options
	started  time.Time
	counters *counters
	traffic  traffic

	meter     *meter
	tracer    *tracer      // nil while tracing is off
	decisions *decisionLog // nil while the log is off

	// abandoned ends when Shutdown gives up on what is still being exported.
	abandoned context.Context
	abandon   context.CancelFunc
	ticking   sync.WaitGroup
	stopOnce  sync.Once
}

// New starts the exporters that config and the OTEL_ variables ask for.
func New(ctx context.Context, config Config, options Options) (*Telemetry, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	t := &Telemetry{options: options.withDefaults(), started: time.Now(), counters: newCounters()}
	t.abandoned, t.abandon = context.WithCancel(context.WithoutCancel(ctx))
	if err := t.start(ctx, config); err != nil {
		return nil, errors.Join(err, t.Shutdown(ctx))
	}
	t.traffic.note(t.started, Counts{})
	t.ticking.Go(t.tick)
	return t, nil
}

func (o Options) withDefaults() Options {
	if o.Backend == nil {
		o.Backend = func() string { return "" }
	}
	if o.Totals == nil {
		o.Totals = func() registry.Totals { return registry.Totals{} }
	}
	if o.Logger == nil {
		o.Logger = slog.New(slog.DiscardHandler)
	}
	if o.Stdout == nil {
		o.Stdout = os.Stdout
	}
	o.Stdout = &lockedWriter{to: o.Stdout}
	if o.Readings == nil {
		o.Readings = func() Readings { return Readings{} }
	}
	return o
}

func (t *Telemetry) start(ctx context.Context, config Config) (err error) {
	setup := setup{Config: config, logger: t.options.Logger, stdout: t.options.Stdout}
	identity := setup.resource(ctx, t.options.Version)
	if t.decisions, err = openDecisionLog(t, config); err != nil {
		return err
	}
	if t.tracer, err = newTracer(ctx, t, setup, identity); err != nil {
		return err
	}
	t.meter, err = newMeter(ctx, t, setup, identity)
	return err
}

func (t *Telemetry) tick() {
	ticker := time.NewTicker(trafficInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			t.traffic.note(time.Now(), t.counters.counts())
		case <-t.abandoned.Done():
			return
		}
	}
}

// Handler serves the metrics as Prometheus text.
func (t *Telemetry) Handler() http.Handler { return t.meter.handler }

// Shutdown flushes what is queued, for as long as ctx and flushLimit allow.
// What is recorded afterwards is counted but not exported.
func (t *Telemetry) Shutdown(ctx context.Context) (err error) {
	t.stopOnce.Do(func() { err = t.shutdown(ctx) })
	return err
}

func (t *Telemetry) shutdown(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, flushLimit)
	defer cancel()
	defer context.AfterFunc(ctx, t.abandon)()
	var (
		flushing                   sync.WaitGroup
		traces, metrics, decisions error
	)
	if t.tracer != nil {
		flushing.Go(func() { traces = t.tracer.shutdown(ctx) })
	}
	if t.meter != nil {
		flushing.Go(func() { metrics = t.meter.provider.Shutdown(ctx) })
	}
	if t.decisions != nil {
		flushing.Go(func() { decisions = t.decisions.shutdown(ctx) })
	}
	flushing.Wait()
	t.abandon()
	t.ticking.Wait()
	return errors.Join(traces, metrics, decisions)
}

// Status is the process's state and counts at a moment.
type Status struct {
	Readings
	Version, Backend string
	Started          time.Time
	Tracing          bool
	Connections      uint64
	Counts           Counts
	CacheHits        uint64
	CacheMisses      uint64
	ShadowDrops      uint64
	// Firings counts rewritten statements by rule.
	Firings map[string]uint64
}

// Status returns the present state and counts.
func (t *Telemetry) Status() Status {
	status := Status{
		Readings: t.options.Readings(),
		Version:  t.options.Version, Backend: t.options.Backend(), Started: t.started,
		Tracing:     t.tracer != nil,
		Connections: t.counters.connections(),
		Counts:      t.counters.counts(),
		CacheHits:   t.counters.planning(CacheHit).count,
		CacheMisses: t.counters.planning(CacheMiss).count,
		Firings:     t.counters.firings(),
	}
	for _, count := range t.counters.shadowDrops.addTo(map[string]uint64{}) {
		status.ShadowDrops += count
	}
	return status
}

// lockedWriter keeps the lines of the exporters that share a stream apart.
type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
