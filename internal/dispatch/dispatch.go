// Package dispatch joins the relay, the optimizer and the registry. It sends
// what the registry chooses among the optimizer's plans, and spends the budget
// for background work where it saves most time. It keeps no state of a shape.
package dispatch

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/telemetry"
	"github.com/planwright/planwright/proxy"
	"github.com/planwright/planwright/stats"
)

// Options are the parts that a Dispatcher joins.
type Options struct {
	// Catalog is nil if the proxy has no account, and then it only relays.
	Catalog   *stats.Catalog
	Login     account.Config
	Optimizer optimizer.Settings
	Registry  *registry.Registry
	Telemetry *telemetry.Telemetry
	Logger    *slog.Logger
	// AdviceFile, if set, keeps the advised indexes and their gains across restarts.
	AdviceFile string

	// tamper lets tests spoil each rewritten text, as a wrong rule would.
	tamper func(sql []byte) []byte
}

// Dispatcher is the relay's Planner and the API's Controls.
type Dispatcher struct {
	options   Options
	config    ShadowConfig
	provider  stats.Provider
	optimizer *optimizer.Optimizer
	registry  *registry.Registry
	digests   digests

	// Planning has a worker of its own, or a new shape would wait for the last long comparison.
	plans, comparisons *queue
	advice             advice.Live
	tuning             tuning
	// strays is poked for a client on another server than the catalog's.
	strays chan struct{}

	configuring sync.Mutex
	active      atomic.Pointer[activity]
	lastWarning atomic.Int64
	ctx         context.Context
	stop        context.CancelFunc
	workers     sync.WaitGroup
}

var _ proxy.Planner = (*Dispatcher)(nil)

// New starts a dispatcher, which must be closed.
func New(config ShadowConfig, options Options) *Dispatcher {
	d := &Dispatcher{options: options, config: config, provider: stats.Fixed(nil), registry: options.Registry}
	if d.strays = make(chan struct{}, 1); options.Catalog != nil {
		d.provider = options.Catalog
	}
	d.optimizer = optimizer.New(d.provider, options.Optimizer, options.Logger)
	d.comparisons = &queue{limit: config.Queue, budget: &budget{share: config.Budget, trials: d.registry.Spent}, rate: d.rateInFleet}
	d.plans = &queue{limit: config.Queue, budget: &budget{share: config.Budget * planningPart, within: d.comparisons.budget}, rate: d.ratePlanning}
	if d.comparisons.budget.lifted() {
		d.plans.budget = d.comparisons.budget
	}
	d.ctx, d.stop = context.WithCancel(context.Background())
	var first activity
	first.ctx, first.cancel = context.WithCancel(d.ctx)
	d.active.Store(&first)
	d.follow()
	d.startWorkers(d.ctx)
	return d
}

// Close stops the comparisons, on the server too.
func (d *Dispatcher) Close() {
	d.stop()
	d.workers.Wait()
}

// Open implements proxy.Planner.
func (d *Dispatcher) Open(conn session.Client) proxy.Adviser {
	return &adviser{Dispatcher: d, conn: conn, recorder: d.options.Telemetry.Open()}
}

// Readings returns what the metrics and the page show of the dispatcher and its catalog.
func (d *Dispatcher) Readings() telemetry.Readings {
	readings := telemetry.Readings{Mode: d.Mode(), ShadowQueue: d.plans.len() + d.comparisons.len(), StoreProblem: d.registry.Problem()}
	readings.FleetSize = d.registry.FleetSize()
	readings.CacheEntries, _ = d.optimizer.CacheSize()
	if snapshot := d.provider.Snapshot(); snapshot != nil {
		readings.Flavor = snapshot.Server().Name()
	}
	if d.options.Catalog == nil {
		readings.Problem = "the proxy has no account of its own; set user"
		return readings
	}
	status := d.options.Catalog.Status()
	readings.ServerVersion, readings.Problem, readings.StatisticsTime = status.Product, status.Problem, status.SampledAt
	if !d.registry.Loaded() {
		readings.Problem = readings.StoreProblem
	}
	return readings
}

// warn logs at most once a minute, since what fails once fails for each job.
func (d *Dispatcher) warn(message string, err error) {
	now, last := time.Now().UnixNano(), d.lastWarning.Load()
	if now-last > int64(time.Minute) && d.lastWarning.CompareAndSwap(last, now) {
		d.options.Logger.Warn(message, "error", shadow.Describe(err))
	}
}
