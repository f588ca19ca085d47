package telemetry

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
)

const (
	secret      = "s3cr3t-l1teral"
	traceID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	parentID    = "00f067aa0ba902b7"
	sampled     = "00-" + traceID + "-" + parentID + "-01"
	notSampled  = "00-" + traceID + "-" + parentID + "-00"
	originalSQL = "SELECT DISTINCT id FROM orders WHERE note = '" + secret + "'"
)

// TestMain keeps the tests from sending anything to a developer's own collector.
func TestMain(m *testing.M) {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "OTEL_") {
			_ = os.Unsetenv(name)
		}
	}
	os.Exit(m.Run())
}

var examplePlan = &recipe.Description{
	Rewritten: "SELECT id FROM orders WHERE note = ?",
	Rules:     []string{"remove_distinct"},
	Steps:     []recipe.Firing{{Rule: "remove_distinct", Detail: "id is a key", Before: "SELECT DISTINCT id", After: "SELECT id"}},
	Joins: []recipe.Join{{
		Chosen: []recipe.JoinTable{{Table: "a"}, {Table: "b"}}, ChosenCost: 10,
		Server: []recipe.JoinTable{{Table: "b"}, {Table: "a"}}, ServerCost: 90, Applied: true,
	}},
	Tables: []string{"shop.orders"}, Columns: []string{"orders.id", "orders.note"},
}

func start(tb testing.TB, config Config, options Options) *Telemetry {
	tb.Helper()
	options.Backend = func() string { return "db.example:3306" }
	options.Readings = func() Readings {
		return Readings{Mode: "auto", Flavor: "mariadb", StatisticsTime: time.Now(), Relay: RelayStats{Open: 3, BackendFailures: 4}}
	}
	telemetry, err := New(tb.Context(), config, options)
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = telemetry.Shutdown(context.Background()) })
	return telemetry
}

func flush(t *testing.T, telemetry *Telemetry) {
	t.Helper()
	if err := telemetry.Shutdown(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func rewritten(tb testing.TB, comment string) *Statement {
	shapes := registry.New(registry.Options{Config: registry.DefaultConfig()})
	tb.Cleanup(func() { _ = shapes.Close() })
	text := sqltext.Redact([]byte(originalSQL), sqltext.Dialect{})
	return &Statement{
		SQL: []byte(originalSQL + comment), Database: "shop",
		Shape: shapes.Open(registry.Identity{Digest: "d1", Database: "shop", Text: text}), Plan: examplePlan,
		Outcome: registry.Rewritten, Cache: CacheHit, Planning: time.Microsecond, Backend: 2 * time.Millisecond, Rows: 7,
	}
}

func scrape(telemetry *Telemetry) string {
	recorder := httptest.NewRecorder()
	telemetry.Handler().ServeHTTP(recorder, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return recorder.Body.String()
}
