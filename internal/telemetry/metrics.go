package telemetry

import (
	"context"
	"runtime"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/instrumentation"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// producer reads the counters when metrics are collected. OpenTelemetry has no
// observable histogram, so observable instruments would not do.
type producer struct{ *Telemetry }

func (p producer) Produce(context.Context) ([]metricdata.ScopeMetrics, error) {
	c := &collection{start: p.started, now: time.Now()}
	readings := p.options.Readings()
	p.process(c, readings)
	p.relay(c, readings.Relay)
	p.statements(c)
	p.planning(c, readings)
	p.shadowing(c, readings)
	p.accounts(c)
	scope := instrumentation.Scope{Name: scopeName, Version: p.options.Version}
	return []metricdata.ScopeMetrics{{Scope: scope, Metrics: c.metrics}}, nil
}

func (p producer) process(c *collection, readings Readings) {
	up := func(problem string) point {
		if problem != "" {
			return sample(0)
		}
		return sample(1)
	}
	c.gauge("info", "", "Always 1; the labels give the version and the mode.",
		sample(1, label("version", p.options.Version), label("mode", readings.Mode)))
	c.gauge("optimizer.up", "", "1 if the proxy can optimize, 0 while it can only relay.", up(readings.Problem))
	c.gauge("store.up", "", "0 while the store of verdicts and controls cannot be read or written.", up(readings.StoreProblem))
	c.gauge("fleet.members", "{proxy}", "Proxies that shared the store when this one last reported; 1 without a shared store.", sample(float64(max(readings.FleetSize, 1))))
	c.gauge("goroutines", "{goroutine}", "Goroutines that exist.", sample(float64(runtime.NumGoroutine())))
	c.counter("telemetry.drops", "{record}", "Traced statements and decision lines that were lost.",
		byLabel("signal", map[string]uint64{"traces": p.counters.lostSpans.Load(), "decisions": p.counters.lostDecisions.Load()})...)
}

func (p producer) relay(c *collection, relay RelayStats) {
	c.gauge("connections.open", "{connection}", "Client connections that are open.", sample(float64(relay.Open)))
	c.gauge("connections.followed", "{connection}", "Logged-in connections whose statements the proxy reads.", sample(float64(p.counters.connections())))
	c.counter("connections.accepted", "{connection}", "Client connections that were accepted.", sample(float64(relay.Accepted)))
	c.counter("connections.uninspected", "{connection}", "Connections that were copied blindly, such as compressed ones.", sample(float64(relay.Uninspected)))
	c.counter("connections.failed", "{connection}", "Client connections that did not get as far as logging in.",
		sample(float64(relay.Refused), label("reason", "limit")),
		sample(float64(relay.BackendFailures), label("reason", "backend")),
		sample(float64(relay.Abandoned), label("reason", "abandoned")))
	c.gauge("prepared.twins", "{statement}", "Rewritten prepared statements that are held on the server.", sample(float64(relay.Twins)))
	c.counter("panics", "{panic}", "Internal faults that the relay recovered from.", sample(float64(relay.Panics)))
}

func (p producer) statements(c *collection) {
	var (
		counts, declines []point
		times            []metricdata.HistogramDataPoint[float64]
	)
	for outcome := range registry.Outcomes {
		backend, name := p.counters.backend(outcome), label("outcome", outcome.String())
		counts = append(counts, sample(float64(backend.count), name))
		times = append(times, backend.point(name))
		declines = append(declines, byLabel("reason", p.counters.reasons(outcome), name)...)
	}
	c.counter("statements", "{statement}", "Statements, by what the proxy did with them.", counts...)
	c.counter("statement.errors", "{statement}", "Statements that the server answered with an error.", sample(float64(p.counters.errors())))
	c.counter("declines", "{statement}", "Statements that were not answered by a rewrite, by the reason.", declines...)
	c.counter("rule.firings", "{statement}", "Rewritten statements, by each rule that had a part.", byLabel("rule", p.counters.firings())...)
	c.histogram("backend.duration", "Time from sending a statement to its last packet.", times...)
}

func (p producer) planning(c *collection, readings Readings) {
	hits, misses := p.counters.planning(CacheHit), p.counters.planning(CacheMiss)
	c.histogram("planning.duration", "Time that a statement waited for its decision.",
		hits.point(label("cache", CacheHit.String())), misses.point(label("cache", CacheMiss.String())))
	c.counter("cache.lookups", "{lookup}", "Look-ups of a decision.",
		byLabel("result", map[string]uint64{CacheHit.String(): hits.count, CacheMiss.String(): misses.count})...)
	c.gauge("cache.entries", "{entry}", "Decisions in the cache.", sample(float64(readings.CacheEntries)))
	if !readings.StatisticsTime.IsZero() {
		c.gauge("statistics.age", "s", "Time since the statistics were refreshed.", sample(c.now.Sub(readings.StatisticsTime).Seconds()))
	}
}

func (p producer) shadowing(c *collection, readings Readings) {
	// A series that first appears at 1 shows no increase, and raises no alert.
	verdicts := map[string]uint64{string(shadow.Match): 0, string(shadow.Mismatch): 0, string(shadow.Inconclusive): 0}
	c.counter("shadow.verdicts", "{comparison}", "Shadow comparisons, by verdict.", byLabel("verdict", p.counters.verdicts.addTo(verdicts))...)
	c.counter("shadow.drops", "{comparison}", "Comparisons that were wanted and not run, by the reason.",
		byLabel("reason", p.counters.shadowDrops.addTo(map[string]uint64{}))...)
	c.counter("shadow.busy", "s", "Time spent on comparisons and other background work.", sample(time.Duration(p.counters.shadowTime.Load()).Seconds()))
	c.gauge("shadow.queue", "{comparison}", "Comparisons that are waiting.", sample(float64(readings.ShadowQueue)))
}

func (p producer) accounts(c *collection) {
	totals := p.options.Totals()
	var states []point
	for _, state := range registry.States() {
		states = append(states, sample(float64(totals.States[state]), label("state", string(state))))
	}
	c.gauge("shapes", "{shape}", "Shapes, by state.", states...)
	c.gauge("saved", "s", "Backend time saved since the start; it is revised as measurements come in.",
		sample(totals.MeasuredSavedSeconds, label("basis", "measured")),
		sample(totals.EstimatedSavedSeconds, label("basis", "estimated")))
}

type point = metricdata.DataPoint[float64]

func label(key, value string) attribute.KeyValue { return attribute.String(key, clip(value)) }

func sample(value float64, labels ...attribute.KeyValue) point {
	return point{Value: value, Attributes: attribute.NewSet(labels...)}
}

func byLabel(key string, counts map[string]uint64, more ...attribute.KeyValue) []point {
	points := make([]point, 0, len(counts))
	for value, count := range counts {
		points = append(points, sample(float64(count), append([]attribute.KeyValue{label(key, value)}, more...)...))
	}
	return points
}

func (d distribution) point(labels ...attribute.KeyValue) metricdata.HistogramDataPoint[float64] {
	seconds := make([]float64, len(bounds))
	for i, bound := range bounds {
		seconds[i] = bound.Seconds()
	}
	return metricdata.HistogramDataPoint[float64]{
		Attributes: attribute.NewSet(labels...), Count: d.count, Sum: d.seconds, Bounds: seconds, BucketCounts: d.buckets[:],
	}
}

// collection is the metrics of one moment.
type collection struct {
	start, now time.Time
	metrics    []metricdata.Metrics
}

func (c *collection) add(name, unit, help string, data metricdata.Aggregation) {
	c.metrics = append(c.metrics, metricdata.Metrics{Name: "planwright." + name, Unit: unit, Description: help, Data: data})
}

func (c *collection) stamped(points []point) []point {
	for i := range points {
		points[i].StartTime, points[i].Time = c.start, c.now
	}
	return points
}

func (c *collection) gauge(name, unit, help string, points ...point) {
	c.add(name, unit, help, metricdata.Gauge[float64]{DataPoints: c.stamped(points)})
}

func (c *collection) counter(name, unit, help string, points ...point) {
	if len(points) > 0 {
		c.add(name, unit, help, metricdata.Sum[float64]{
			DataPoints: c.stamped(points), Temporality: metricdata.CumulativeTemporality, IsMonotonic: true,
		})
	}
}

func (c *collection) histogram(name, help string, points ...metricdata.HistogramDataPoint[float64]) {
	for i := range points {
		points[i].StartTime, points[i].Time = c.start, c.now
	}
	c.add(name, "s", help, metricdata.Histogram[float64]{DataPoints: points, Temporality: metricdata.CumulativeTemporality})
}
