package gain

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
)

// These modes are like tunedMode, but start from what another proxy has learned
// under traffic, with the shadow budget lifted or at its default.
const liveMode, budgetedMode = "live", "budgeted"

// learn sends the queries through a proxy that tunes in the background, and fails if that exceeds its budget.
func (r *rig) learn(ctx context.Context, mode, stateDir string, queries []workload.Query) error {
	const defaultBudget, window = 0.05, 10 * time.Minute
	var env []string
	if mode == liveMode {
		env = []string{"PLANWRIGHT_SHADOW_BUDGET=1"}
	}
	process, err := r.StartProxy(ctx, r.proxy, r.own, append([]string{"--state-dir", stateDir}, r.proxyFlags...), env)
	if err != nil {
		return err
	}
	defer process.Stop()
	start := time.Now()
	if err := r.sendTraffic(ctx, process, queries); err != nil {
		return err
	}
	busy, err := process.Metric(ctx, "planwright_shadow_busy_seconds_total")
	if err != nil {
		return err
	}
	searches, err := searchesOf(ctx, process)
	if err != nil {
		return err
	}
	runs, searching := 0, 0.0
	for _, search := range searches {
		runs, searching = runs+search.Runs, searching+search.Seconds
		fmt.Printf("%5.1f s %3d runs  %s\n", search.Seconds, search.Runs, cmp.Or(search.Result, "not ended"))
	}
	fmt.Printf("%s: in %s the proxy worked for %.1f s, of which it searched for %.1f s: %d candidates of %d shapes\n",
		mode, time.Since(start).Round(time.Second), busy, searching, runs, len(searches))
	if allowed := defaultBudget * window.Seconds() * math.Ceil(float64(r.tuneTime)/float64(window)); mode == budgetedMode && busy > allowed {
		return fmt.Errorf("the default budget allows only %.0f s", allowed)
	}
	return nil
}

// sendTraffic has one client without a pause, which gives each query the same share of its time.
func (r *rig) sendTraffic(ctx context.Context, process *proxyproc.Process, queries []workload.Query) error {
	pool, err := r.Connect(r.client.Via(process.Addr), 1)
	if err != nil {
		return err
	}
	defer pool.Close()
	spent := make([]time.Duration, len(queries))
	for start := time.Now(); time.Since(start) < r.tuneTime; {
		at := slices.Index(spent, slices.Min(spent))
		l := &lane{pool: pool, Query: queries[at]}
		if err := r.timed(ctx, l, func(ctx context.Context) error { return harness.Exec(ctx, pool, l.statements()...) }); err != nil {
			return fmt.Errorf("%s: %w", l.Name, err)
		}
		spent[at] += l.times[0]
	}
	return nil
}

func searchesOf(ctx context.Context, process *proxyproc.Process) (searches []*registry.Search, err error) {
	shapes, err := process.Shapes(ctx)
	if err != nil {
		return nil, err
	}
	for _, shape := range shapes {
		body, err := process.Get(ctx, "/api/queries/"+shape.Digest)
		if err != nil {
			return nil, err
		}
		var detail registry.Detail
		if err := json.Unmarshal(body, &detail); err != nil {
			return nil, err
		}
		if detail.Search != nil {
			searches = append(searches, detail.Search)
		}
	}
	return searches, nil
}
