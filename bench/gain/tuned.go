package gain

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
)

// tunedMode is a proxy with default settings that starts from what `proxy tune` has stored.
const tunedMode = "tuned"

// tune runs the search on the queries, and returns the folder that holds its recipes.
func (r *rig) tune(ctx context.Context, queries []workload.Query) (stateDir string, err error) {
	if stateDir, err = os.MkdirTemp("", "planwright-tuned"); err != nil {
		return "", err
	}
	r.OnClose(func() error { return os.RemoveAll(stateDir) })
	var script strings.Builder
	for _, query := range queries {
		script.WriteString(query.SQL + ";\n")
	}
	own := r.own
	command := exec.CommandContext(ctx, r.proxy, "tune", "--backend", own.Addr, "--user", own.User, "--database", own.Database,
		"--time", r.tuneTime.String(), "--state-dir", stateDir, "-")
	command.Env = append(os.Environ(), "PLANWRIGHT_PASSWORD="+own.Password)
	command.Stdin, command.Stdout, command.Stderr = strings.NewReader(script.String()), os.Stdout, os.Stderr
	return stateDir, command.Run()
}

// keepQuick leaves out the queries that the server refuses, or does not answer within the limit.
func (r *rig) keepQuick(ctx context.Context, queries []workload.Query, limit time.Duration) (kept []workload.Query, err error) {
	defer r.reconnect()
	for _, query := range queries {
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
		switch {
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
	return kept, nil
}
