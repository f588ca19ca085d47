package main

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	traceservice "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/planwright/planwright/internal/dbserver"
	"github.com/planwright/planwright/internal/proxyproc"
)

// contender is one proxy and its clients.
type contender struct {
	name  string
	env   []string
	proxy *proxyproc.Process
	pool  *sql.DB
	sent  int64
	// rates holds the statements per second of each turn.
	rates []float64
}

func (c *contender) start(ctx context.Context, opts options, login dbserver.Login) (err error) {
	env := append([]string{"PLANWRIGHT_TELEMETRY_TRACES=none", "PLANWRIGHT_TELEMETRY_METRICS=none"}, c.env...)
	if c.proxy, err = proxyproc.Start(ctx, opts.binary, login, nil, env); err != nil {
		return err
	}
	if c.pool, err = login.Via(c.proxy.Addr).Open(); err != nil {
		return err
	}
	c.pool.SetMaxIdleConns(opts.clients)
	err = c.takeTurn(ctx, opts) // connects, and fills the cache
	c.rates = nil
	return err
}

func (c *contender) close() {
	if c.pool != nil {
		_ = c.pool.Close()
	}
	if c.proxy != nil {
		_ = c.proxy.Close()
	}
}

func (c *contender) takeTurn(ctx context.Context, opts options) error {
	var (
		sent    atomic.Int64
		clients sync.WaitGroup
	)
	errs, start := make([]error, opts.clients), time.Now()
	for i := range errs {
		clients.Go(func() {
			var name string
			for errs[i] == nil && time.Since(start) < opts.turn {
				id := strconv.FormatInt(sent.Add(1)%tableRows, 10)
				// Without a context, since the driver's watching of one would dilute what is measured.
				errs[i] = c.pool.QueryRow("SELECT name FROM items WHERE id = " + id).Scan(&name)
			}
		})
	}
	clients.Wait()
	c.sent += sent.Load()
	c.rates = append(c.rates, float64(sent.Load())/time.Since(start).Seconds())
	return errors.Join(errors.Join(errs...), ctx.Err())
}

// collector receives OTLP over HTTP, and counts the statements' spans.
type collector struct {
	*httptest.Server
	statements atomic.Int64
}

func newCollector() *collector {
	c := &collector{}
	c.Server = httptest.NewServer(http.HandlerFunc(c.receive))
	return c
}

// environment exports often, so that the cost falls in the traced proxy's own turn.
func (c *collector) environment(sample float64) []string {
	return []string{
		"PLANWRIGHT_TELEMETRY_TRACES=otlp", "PLANWRIGHT_TELEMETRY_PROTOCOL=http/protobuf", "PLANWRIGHT_TELEMETRY_ENDPOINT=" + c.URL,
		fmt.Sprint("PLANWRIGHT_TELEMETRY_SAMPLE=", sample), "OTEL_BSP_SCHEDULE_DELAY=100",
	}
}

func (c *collector) receive(w http.ResponseWriter, r *http.Request) {
	var request traceservice.ExportTraceServiceRequest
	body, err := io.ReadAll(r.Body)
	if err != nil || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not OTLP", http.StatusBadRequest)
		return
	}
	for _, resource := range request.ResourceSpans {
		for _, scope := range resource.ScopeSpans {
			for _, span := range scope.Spans {
				if span.Kind == tracepb.Span_SPAN_KIND_SERVER {
					c.statements.Add(1)
				}
			}
		}
	}
}
