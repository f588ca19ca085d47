package gain

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/tuner"
)

// tunedMode is a proxy with default settings that starts from what `proxy tune` has stored.
const tunedMode = "tuned"

// train fills a new state folder as the mode says.
func (r *rig) train(ctx context.Context, mode string, queries []workload.Query) (stateDir string, err error) {
	if stateDir, err = os.MkdirTemp("", "planwright-tuned"); err != nil {
		return "", err
	}
	r.OnClose(func() error { return os.RemoveAll(stateDir) })
	if mode == tunedMode {
		return stateDir, r.tune(ctx, stateDir, queries)
	}
	return stateDir, r.learn(ctx, mode, stateDir, queries)
}

func isTrained(mode string) bool {
	return mode == tunedMode || mode == liveMode || mode == budgetedMode
}

func (r *rig) tune(ctx context.Context, stateDir string, queries []workload.Query) error {
	var script strings.Builder
	for _, query := range queries {
		script.WriteString(query.SQL + ";\n")
	}
	own := r.own
	command := exec.CommandContext(ctx, r.proxy, "tune", "--backend", own.Addr, "--user", own.User, "--database", own.Database,
		"--time", r.tuneTime.String(), "--state-dir", stateDir, "--json", "-")
	command.Env = append(os.Environ(), "PLANWRIGHT_PASSWORD="+own.Password)
	command.Stdin, command.Stderr = strings.NewReader(script.String()), os.Stderr
	printed, err := command.Output()
	var report struct{ Shapes []*tuner.Result }
	err = errors.Join(err, json.Unmarshal(printed, &report))
	r.searched = report.Shapes
	for _, s := range r.searched {
		fmt.Printf("%-6s %-9s %3d runs  %s; %s\n", s.Place, s.Verdict, s.Search.Runs, s.Reason, tuner.How(&recipe.Description{Rules: s.Rules, Hints: s.Hints}))
	}
	return err
}

// keepQuick leaves out the queries that the server refuses, or does not answer within the limit.
func (r *rig) keepQuick(ctx context.Context, queries []workload.Query, limit time.Duration) (kept []workload.Query, err error) {
	defer r.reconnect()
	for _, query := range queries {
		if r.leftOut[query.Name] {
			continue
		}
		// vtgate goes on with a statement whose client has left.
		if r.flavor == "vitess" {
			if err := harness.Exec(ctx, r.direct, fmt.Sprint("SET query_timeout = ", limit.Milliseconds())); err != nil {
				return nil, err
			}
		}
		limited, cancel := context.WithTimeout(ctx, limit)
		l := &lane{pool: r.direct, Query: query}
		err := r.timed(limited, l, func(ctx context.Context) error { return harness.Exec(ctx, l.pool, l.statements()...) })
		cancel()
		switch r.leftOut[query.Name] = err != nil && r.flavor == "vitess"; {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case errors.Is(err, context.DeadlineExceeded):
			fmt.Printf("%s is left out: it takes over %s\n", query.Name, limit)
		case err != nil:
			fmt.Printf("%s is left out: %v\n", query.Name, err)
		default:
			kept = append(kept, query)
		}
	}
	names := make([]string, len(kept))
	for i, query := range kept {
		names[i] = query.Name
	}
	fmt.Printf("For the same queries without this pass: -under 0 -only '%s'\n", strings.Join(names, "|"))
	return kept, nil
}
