package telemetry

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"sync"
	"testing"

	metricsservice "go.opentelemetry.io/proto/otlp/collector/metrics/v1"
	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	metricspb "go.opentelemetry.io/proto/otlp/metrics/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Collector is a real OTLP receiver. It is exported for the live tests.
type Collector struct {
	URL string

	mu       sync.Mutex
	received strings.Builder
	spans    []*tracepb.Span
	metrics  map[string]*metricspb.Metric
	resource map[string]string
}

// EachTransport runs body with a collector of each OTLP protocol.
func EachTransport(t *testing.T, body func(t *testing.T, protocol string, collector *Collector)) {
	for _, protocol := range []string{protocolGRPC, protocolHTTP} {
		t.Run(strings.TrimSuffix(protocol, "/protobuf"), func(t *testing.T) { body(t, protocol, NewCollector(t, protocol)) })
	}
}

func NewCollector(tb testing.TB, protocol string) *Collector {
	c := &Collector{metrics: map[string]*metricspb.Metric{}}
	if protocol == protocolHTTP {
		mux := http.NewServeMux()
		mux.Handle("POST /v1/traces", overHTTP(traceReceiver{c: c}.Export))
		mux.Handle("POST /v1/metrics", overHTTP(metricReceiver{c: c}.Export))
		server := httptest.NewServer(mux)
		tb.Cleanup(server.Close)
		c.URL = server.URL
		return c
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		tb.Fatal(err)
	}
	server := grpc.NewServer()
	traceservice.RegisterTraceServiceServer(server, traceReceiver{c: c})
	metricsservice.RegisterMetricsServiceServer(server, metricReceiver{c: c})
	go func() { _ = server.Serve(listener) }()
	tb.Cleanup(server.Stop)
	c.URL = "http://" + listener.Addr().String()
	return c
}

func overHTTP[Request, Response proto.Message](export func(context.Context, Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var request Request
		request = request.ProtoReflect().New().Interface().(Request)
		body, err := io.ReadAll(r.Body)
		if err != nil || proto.Unmarshal(body, request) != nil {
			http.Error(w, "not OTLP", http.StatusBadRequest)
			return
		}
		_, _ = export(r.Context(), request)
	}
}

type traceReceiver struct {
	traceservice.UnimplementedTraceServiceServer
	c *Collector
}

func (r traceReceiver) Export(_ context.Context, request *traceservice.ExportTraceServiceRequest) (*traceservice.ExportTraceServiceResponse, error) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	r.c.received.WriteString(request.String())
	for _, resource := range request.ResourceSpans {
		r.c.resource = Attributes(resource.Resource.Attributes)
		for _, scope := range resource.ScopeSpans {
			r.c.spans = append(r.c.spans, scope.Spans...)
		}
	}
	return &traceservice.ExportTraceServiceResponse{}, nil
}

type metricReceiver struct {
	metricsservice.UnimplementedMetricsServiceServer
	c *Collector
}

func (r metricReceiver) Export(_ context.Context, request *metricsservice.ExportMetricsServiceRequest) (*metricsservice.ExportMetricsServiceResponse, error) {
	r.c.mu.Lock()
	defer r.c.mu.Unlock()
	r.c.received.WriteString(request.String())
	for _, resource := range request.ResourceMetrics {
		for _, scope := range resource.ScopeMetrics {
			for _, metric := range scope.Metrics {
				r.c.metrics[metric.Name] = metric
			}
		}
	}
	return &metricsservice.ExportMetricsServiceResponse{}, nil
}

// Received returns all that has arrived, as text.
func (c *Collector) Received() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.received.String()
}

// Spans returns the spans that keep accepts.
func (c *Collector) Spans(keep func(*tracepb.Span) bool) (kept []*tracepb.Span) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		if keep(span) {
			kept = append(kept, span)
		}
	}
	return kept
}

// Child returns the one span of the given name under a parent.
func (c *Collector) Child(t *testing.T, parent *tracepb.Span, name string) *tracepb.Span {
	t.Helper()
	found := c.Spans(func(span *tracepb.Span) bool {
		return span.Name == name && string(span.ParentSpanId) == string(parent.SpanId) && string(span.TraceId) == string(parent.TraceId)
	})
	if len(found) != 1 {
		t.Fatalf("%s has %d children named %s", parent.Name, len(found), name)
	}
	if child := found[0]; child.StartTimeUnixNano < parent.StartTimeUnixNano || child.EndTimeUnixNano > parent.EndTimeUnixNano {
		t.Errorf("%s is not within its parent's time", name)
	}
	return found[0]
}

// Sum returns the last value of a counter, over the points with the given label.
func (c *Collector) Sum(name, key, value string) (sum float64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, point := range c.metrics[name].GetSum().GetDataPoints() {
		if Attributes(point.Attributes)[key] == value {
			sum += point.GetAsDouble()
		}
	}
	return sum
}

func IsStatement(span *tracepb.Span) bool  { return span.Kind == tracepb.Span_SPAN_KIND_SERVER }
func IsComparison(span *tracepb.Span) bool { return span.Name == "shadow comparison" }

// Attributes gives each value as text, a list with commas.
func Attributes(pairs []*common.KeyValue) map[string]string {
	texts := map[string]string{}
	for _, pair := range pairs {
		texts[pair.Key] = valueText(pair.Value)
	}
	return texts
}

func valueText(value *common.AnyValue) string {
	switch v := value.Value.(type) {
	case *common.AnyValue_IntValue:
		return strconv.FormatInt(v.IntValue, 10)
	case *common.AnyValue_DoubleValue:
		return strconv.FormatFloat(v.DoubleValue, 'g', -1, 64)
	case *common.AnyValue_BoolValue:
		return strconv.FormatBool(v.BoolValue)
	case *common.AnyValue_ArrayValue:
		var items []string
		for _, item := range v.ArrayValue.Values {
			items = append(items, valueText(item))
		}
		return strings.Join(items, ",")
	}
	return value.GetStringValue()
}

func ExpectAttributes(t *testing.T, pairs []*common.KeyValue, want map[string]string) {
	t.Helper()
	got := Attributes(pairs)
	for key, value := range want {
		if got[key] != value {
			t.Errorf("%s = %q, want %q", key, got[key], value)
		}
	}
}
