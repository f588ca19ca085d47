package telemetry

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"
)

// Config holds the settings. One that is left at its default gives way to the
// standard OTEL_ variable of the same meaning.
type Config struct {
	Traces          string        `mapstructure:"traces" help:"Where spans go: otlp, stdout or none; empty follows OTEL_TRACES_EXPORTER, or is otlp once an endpoint is set."`
	Metrics         string        `mapstructure:"metrics" help:"Where metrics are pushed, besides /metrics: otlp, stdout or none; empty follows OTEL_METRICS_EXPORTER, or is otlp once an endpoint is set."`
	Endpoint        string        `mapstructure:"endpoint" help:"The OTLP collector's base URL, such as http://localhost:4318; empty follows OTEL_EXPORTER_OTLP_ENDPOINT."`
	Protocol        string        `mapstructure:"protocol" help:"The OTLP transport: grpc or http/protobuf; empty follows OTEL_EXPORTER_OTLP_PROTOCOL, or is http/protobuf."`
	Sample          float64       `mapstructure:"sample" help:"The share of statements without a parent span that are traced, 0 to 1; at 1, OTEL_TRACES_SAMPLER decides."`
	MetricsInterval time.Duration `mapstructure:"metrics_interval" help:"How often metrics are pushed; 0 follows OTEL_METRIC_EXPORT_INTERVAL, or is one minute."`
	DecisionLog     string        `mapstructure:"decision_log" help:"A file that gets one JSON line per rewritten statement; - is standard output, and empty is off."`
	Literals        bool          `mapstructure:"literals" help:"Put statements in spans and the decision log as the client sent them, literals and comments included."`
}

// DefaultConfig returns the default settings, which export nothing.
func DefaultConfig() Config { return Config{Sample: 1} }

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	return errors.Join(
		oneOf("traces", c.Traces, exporterOTLP, exporterStdout, exporterNone),
		oneOf("metrics", c.Metrics, exporterOTLP, exporterStdout, exporterNone),
		oneOf("protocol", c.Protocol, protocolGRPC, protocolHTTP),
		validEndpoint("endpoint", c.Endpoint),
		c.validNumbers(),
	)
}

const (
	exporterOTLP   = "otlp"
	exporterStdout = "stdout"
	exporterNone   = "none"
	protocolGRPC   = "grpc"
	protocolHTTP   = "http/protobuf"
)

func (c Config) validNumbers() error {
	if !(c.Sample >= 0 && c.Sample <= 1) {
		return fmt.Errorf("sample must be between 0 and 1, not %v", c.Sample)
	}
	if c.MetricsInterval < 0 {
		return fmt.Errorf("metrics_interval must not be negative, but is %v", c.MetricsInterval)
	}
	return nil
}

func oneOf(key, value string, allowed ...string) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s must be one of %s, not %q", key, strings.Join(allowed, ", "), value)
}

// validEndpoint does not quote the value, since a URL may hold a password.
func validEndpoint(key, endpoint string) error {
	if endpoint == "" {
		return nil
	}
	parsed, err := url.Parse(endpoint)
	if err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return fmt.Errorf("%s must be a URL that starts with http:// or https://", key)
	}
	return nil
}
