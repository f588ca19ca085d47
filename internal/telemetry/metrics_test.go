package telemetry

import (
	"encoding/json"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
)

// exercised returns the metrics after one of everything.
func exercised(t *testing.T) string {
	telemetry := start(t, DefaultConfig(), Options{Version: "1.2.3", Totals: func() registry.Totals {
		return registry.Totals{States: map[registry.State]int{registry.Active: 1}, MeasuredSavedSeconds: 4}
	}})
	statement := rewritten(t, "")
	telemetry.Open().Record(statement)
	conn := telemetry.Open()
	conn.Record(statement)
	conn.Record(&Statement{Outcome: registry.LeftAlone, Reason: "no_gain", Cache: CacheMiss, Planning: time.Millisecond, ErrorCode: 1146})
	conn.Record(&Statement{Outcome: registry.FellBack, Reason: "error"})
	conn.Close()
	telemetry.Compared(Comparison{
		Run:   registry.Run{Verdict: shadow.Match, Original: 3 * time.Second, Rewritten: time.Second},
		Shape: statement.Shape, Elapsed: 4 * time.Second,
	})
	telemetry.ShadowBusy(4 * time.Second)
	telemetry.ShadowDropped("queue_full")
	return scrape(telemetry)
}

func TestMetrics(t *testing.T) {
	text := exercised(t)
	for want := range strings.Lines(`planwright_info{mode="auto",version="1.2.3"} 1
planwright_optimizer_up 1
planwright_store_up 1
planwright_fleet_members 1
planwright_connections_open 3
planwright_connections_followed 1
planwright_connections_failed_total{reason="backend"} 4
planwright_statements_total{outcome="rewritten"} 2
planwright_statements_total{outcome="relayed"} 0
planwright_statement_errors_total 1
planwright_declines_total{outcome="left_alone",reason="no_gain"} 1
planwright_rule_firings_total{rule="remove_distinct"} 2
planwright_backend_duration_seconds_bucket{outcome="rewritten",le="0.001"} 0
planwright_backend_duration_seconds_bucket{outcome="rewritten",le="0.0025"} 2
planwright_backend_duration_seconds_sum{outcome="rewritten"} 0.004
planwright_planning_duration_seconds_bucket{cache="miss",le="0.001"} 1
planwright_cache_lookups_total{result="hit"} 2
planwright_shadow_verdicts_total{verdict="match"} 1
planwright_shadow_verdicts_total{verdict="mismatch"} 0
planwright_shadow_drops_total{reason="queue_full"} 1
planwright_shadow_busy_seconds_total 4
planwright_shapes{state="rewritten"} 1
planwright_saved_seconds{basis="measured"} 4
`) {
		if !strings.Contains(text, "\n"+want) {
			t.Errorf("missing: %s", want)
		}
	}
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, "#") && !strings.HasPrefix(line, "planwright_") {
			t.Errorf("outside the prefix: %s", line)
		}
	}
}

func TestLabelsAreBounded(t *testing.T) {
	telemetry := start(t, DefaultConfig(), Options{})
	conn := telemetry.Open()
	for i := range 1000 {
		conn.Record(&Statement{Reason: strconv.Itoa(i)})
	}
	text := scrape(telemetry)
	if series := strings.Count(text, "\nplanwright_declines_total{"); series != maxLabels+1 || !strings.Contains(text, `reason="other"} 872`) {
		t.Errorf("%d series in %s", series, text)
	}
}

func read(t *testing.T, path string) string {
	content, err := os.ReadFile("../../" + path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestDashboardAlertsAndManualUseRealMetrics(t *testing.T) {
	text := exercised(t)
	if !json.Valid([]byte(read(t, "configs/grafana-dashboard.json"))) {
		t.Error("the dashboard is not JSON")
	}
	selector := regexp.MustCompile(`(planwright_[a-z_]*[a-z])\b(?:\{([^}]*)\})?`)
	exactLabel := regexp.MustCompile(`\w+="\w+"`)
	for _, path := range []string{"configs/grafana-dashboard.json", "configs/prometheus-alerts.yaml", "docs/observability.md"} {
		uses := selector.FindAllStringSubmatch(strings.ReplaceAll(read(t, path), `\"`, `"`), -1)
		if len(uses) == 0 {
			t.Errorf("%s names no metric", path)
		}
		for _, use := range uses {
			if !regexp.MustCompile(`(?m)^(# TYPE )?` + use[1] + `[ {]`).MatchString(text) {
				t.Errorf("%s: there is no metric %s", path, use[1])
			}
			for _, label := range exactLabel.FindAllString(use[2], -1) {
				if !regexp.MustCompile(`(?m)^` + use[1] + `\{.*` + label).MatchString(text) {
					t.Errorf("%s: %s has no series with %s", path, use[1], label)
				}
			}
		}
	}
	manual := read(t, "docs/observability.md")
	for _, metric := range regexp.MustCompile(`# TYPE (\w+)`).FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(metric[1], "planwright_process_") && !strings.Contains(manual, "`"+metric[1]+"`") {
			t.Errorf("the manual does not list %s", metric[1])
		}
	}
}
