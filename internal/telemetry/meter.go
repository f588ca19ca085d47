package telemetry

import (
	"context"
	"fmt"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	otelprometheus "go.opentelemetry.io/otel/exporters/prometheus"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.opentelemetry.io/otel/sdk/resource"
)

// meter offers one producer's metrics to Prometheus and to a pushing exporter.
type meter struct {
	provider *sdkmetric.MeterProvider
	handler  http.Handler
}

func newMeter(ctx context.Context, t *Telemetry, setup setup, identity *resource.Resource) (*meter, error) {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "planwright"}))
	scraped, err := otelprometheus.New(
		otelprometheus.WithRegisterer(registry), otelprometheus.WithProducer(producer{t}),
		otelprometheus.WithoutTargetInfo(), otelprometheus.WithoutScopeInfo())
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	options := []sdkmetric.Option{sdkmetric.WithResource(identity), sdkmetric.WithReader(scraped)}
	exporter, err := setup.metricExporter(ctx)
	if err != nil {
		return nil, fmt.Errorf("metrics: %w", err)
	}
	if exporter != nil {
		exporter = complainingExporter{exporter, &complaint{logger: setup.logger, message: "metrics cannot be exported"}}
		// An interval of 0 leaves the SDK's own choice in place.
		options = append(options, sdkmetric.WithReader(sdkmetric.NewPeriodicReader(exporter,
			sdkmetric.WithProducer(producer{t}), sdkmetric.WithInterval(setup.MetricsInterval))))
	}
	return &meter{
		provider: sdkmetric.NewMeterProvider(options...),
		handler:  promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
	}, nil
}

// complainingExporter sends faults to the proxy's log, not the SDK's global one.
type complainingExporter struct {
	sdkmetric.Exporter
	complaint *complaint
}

func (e complainingExporter) Export(ctx context.Context, metrics *metricdata.ResourceMetrics) error {
	if err := e.Exporter.Export(ctx, metrics); err != nil {
		e.complaint.about(err)
	}
	return nil
}
