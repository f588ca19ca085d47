package telemetry

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetricgrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlpmetric/otlpmetrichttp"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracehttp"
	"go.opentelemetry.io/otel/exporters/stdout/stdoutmetric"
	"go.opentelemetry.io/otel/exporters/stdout/stdouttrace"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/resource"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
)

const scopeName = "github.com/planwright/planwright"

// setup merges the settings with the OTEL_ variables that choose exporters.
// The exporters read the others (headers, certificates, time-outs) themselves.
// These variables are often set for a whole host, so a value that is not
// understood gets a warning and does not stop the proxy.
type setup struct {
	Config
	logger *slog.Logger
	stdout io.Writer
}

func variable(name string) string { return strings.ToLower(strings.TrimSpace(os.Getenv(name))) }

func (s setup) ignore(name string) {
	s.logger.Warn("ignoring a value that is not supported", "variable", name, "value", os.Getenv(name))
}

// exporter returns where a signal, TRACES or METRICS, is to go.
func (s setup) exporter(configured, signal string) string {
	if configured != "" {
		return configured
	}
	if variable("OTEL_SDK_DISABLED") == "true" {
		return exporterNone
	}
	name := "OTEL_" + signal + "_EXPORTER"
	if variable(name) == "" {
		if cmp.Or(s.Endpoint, variable("OTEL_EXPORTER_OTLP_ENDPOINT"), variable("OTEL_EXPORTER_OTLP_"+signal+"_ENDPOINT")) != "" {
			return exporterOTLP
		}
		return exporterNone
	}
	for choice := range strings.SplitSeq(variable(name), ",") {
		switch strings.TrimSpace(choice) {
		case exporterOTLP:
			return exporterOTLP
		case exporterStdout, "console":
			return exporterStdout
		case exporterNone, "prometheus":
		default:
			s.ignore(name)
		}
	}
	return exporterNone
}

func (s setup) overGRPC(signal string) bool {
	return cmp.Or(s.Protocol, variable("OTEL_EXPORTER_OTLP_"+signal+"_PROTOCOL"), variable("OTEL_EXPORTER_OTLP_PROTOCOL")) == protocolGRPC
}

// endpointOption returns the option that points an exporter at the configured
// endpoint, or none, which leaves the matter to the variables.
func endpointOption[Option any](s setup, path string, with func(string) Option) []Option {
	if s.Endpoint == "" {
		return nil
	}
	return []Option{with(strings.TrimSuffix(s.Endpoint, "/") + path)}
}

// spanExporter returns nil if spans go nowhere.
func (s setup) spanExporter(ctx context.Context) (sdktrace.SpanExporter, error) {
	switch s.exporter(s.Traces, "TRACES") {
	case exporterStdout:
		return stdouttrace.New(stdouttrace.WithWriter(s.stdout))
	case exporterOTLP:
		if s.overGRPC("TRACES") {
			return otlptracegrpc.New(ctx, endpointOption(s, "", otlptracegrpc.WithEndpointURL)...)
		}
		return otlptracehttp.New(ctx, endpointOption(s, "/v1/traces", otlptracehttp.WithEndpointURL)...)
	}
	return nil, nil
}

// metricExporter returns nil if metrics are pushed nowhere.
func (s setup) metricExporter(ctx context.Context) (sdkmetric.Exporter, error) {
	switch s.exporter(s.Metrics, "METRICS") {
	case exporterStdout:
		return stdoutmetric.New(stdoutmetric.WithWriter(s.stdout))
	case exporterOTLP:
		if s.overGRPC("METRICS") {
			return otlpmetricgrpc.New(ctx, endpointOption(s, "", otlpmetricgrpc.WithEndpointURL)...)
		}
		return otlpmetrichttp.New(ctx, endpointOption(s, "/v1/metrics", otlpmetrichttp.WithEndpointURL)...)
	}
	return nil, nil
}

func (s setup) sampler() sampler {
	const name = "OTEL_TRACES_SAMPLER"
	if s.Sample < 1 || variable(name) == "" {
		return sampler{ratio: s.Sample}
	}
	root, parentBased := strings.CutPrefix(variable(name), "parentbased_")
	switch root {
	case "always_on":
		return sampler{ratio: 1, ignoreParent: !parentBased}
	case "always_off":
		return sampler{ratio: 0, ignoreParent: !parentBased}
	case "traceidratio":
		return sampler{ratio: s.samplerRatio(), ignoreParent: !parentBased}
	}
	s.ignore(name)
	return sampler{ratio: 1}
}

func (s setup) samplerRatio() float64 {
	const name = "OTEL_TRACES_SAMPLER_ARG"
	ratio, err := strconv.ParseFloat(cmp.Or(variable(name), "1"), 64)
	if err != nil || !(ratio >= 0 && ratio <= 1) {
		s.ignore(name)
		return 1
	}
	return ratio
}

// resource describes the process. It leaves out the command line, which the
// SDK's process detector would add, and which may hold SQL.
func (s setup) resource(ctx context.Context, version string) *resource.Resource {
	identity, err := resource.New(ctx,
		resource.WithAttributes(
			attribute.String("service.name", "planwright"),
			attribute.String("service.version", version),
			attribute.String("service.instance.id", newTraceID().String()),
		),
		resource.WithHost(), resource.WithTelemetrySDK(), resource.WithFromEnv())
	if err != nil {
		s.logger.Warn("the telemetry resource is incomplete", "error", err)
	}
	return identity
}
