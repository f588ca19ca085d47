package advice

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/go-sql-driver/mysql"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// suite times a workload through the proxy with primary keys only, and again with the ten best indexes.
func (o *options) suite(ctx context.Context, addr string, suite harness.Suite) error {
	var scope harness.Scope
	defer scope.Close()
	login := dbserver.Login{Addr: addr, User: "root", Database: suite.Name}
	root, err := scope.Connect(login, 2)
	if err != nil {
		return err
	}
	if err := keepPrimaryKeys(ctx, root); err != nil {
		return err
	}
	log, err := o.logDirectly(ctx, root, &suite)
	if err != nil {
		return err
	}
	start := time.Now()
	report, _, err := o.advise(ctx, login, strings.NewReader(log))
	if err != nil {
		return err
	}
	fmt.Printf("\n%s: advice took %v\n", suite.Name, time.Since(start).Round(time.Second/10))
	before, err := o.throughProxy(ctx, login, root, suite, nil)
	if err != nil {
		return err
	}
	for _, x := range report.Indexes {
		fmt.Printf("%s (%s)\n", x.Table, strings.Join(x.Columns, ", "))
		if err := harness.Exec(ctx, root, x.Create); err != nil {
			return err
		}
	}
	after, err := o.throughProxy(ctx, login, root, suite, before)
	if err != nil {
		return err
	}
	return o.printGains(suite, report, before, after)
}

// logDirectly returns a slow log of one run of each query, and takes out of the suite those that the server refuses.
func (o *options) logDirectly(ctx context.Context, root *sql.DB, suite *harness.Suite) (string, error) {
	var log strings.Builder
	var accepted []workload.Query
	for _, query := range suite.Queries {
		took, err := timer{root, root, o.limit}.least(ctx, query.SQL, 1)
		if refusal, refused := errors.AsType[*mysql.MySQLError](err); refused {
			fmt.Printf("%s is left out: the server gives error %d\n", query.Name, refusal.Number)
			continue
		} else if err != nil {
			return "", fmt.Errorf("%s: %w", query.Name, err)
		}
		log.WriteString(entry(query.SQL, took))
		accepted = append(accepted, query)
	}
	suite.Queries = accepted
	return log.String(), nil
}

func keepPrimaryKeys(ctx context.Context, root *sql.DB) error {
	for _, listing := range []string{
		"SELECT CONCAT('ALTER TABLE ', TABLE_NAME, ' DROP FOREIGN KEY ', CONSTRAINT_NAME) FROM information_schema.REFERENTIAL_CONSTRAINTS WHERE CONSTRAINT_SCHEMA = DATABASE() LIMIT 1",
		"SELECT CONCAT('DROP INDEX ', INDEX_NAME, ' ON ', TABLE_NAME) FROM information_schema.STATISTICS WHERE TABLE_SCHEMA = DATABASE() AND INDEX_NAME <> 'PRIMARY' LIMIT 1",
	} {
		for {
			var drop sql.NullString
			if err := root.QueryRowContext(ctx, "SELECT ("+listing+")").Scan(&drop); err != nil {
				return err
			} else if !drop.Valid {
				break
			}
			if err := harness.Exec(ctx, root, drop.String); err != nil {
				return err
			}
		}
	}
	return nil
}

// mostLoss is how many times slower the indexes may make a query.
const mostLoss = 2

// throughProxy times each query in rewrite mode, which takes the plans that advice counts on without waiting for proofs.
// A query that seems to have lost against its earlier time is timed again, and may run long enough to show the loss.
func (o *options) throughProxy(ctx context.Context, login dbserver.Login, root *sql.DB, suite harness.Suite, earlier []time.Duration) (times []time.Duration, err error) {
	const runs = 3
	var scope harness.Scope
	defer scope.Close()
	pool, err := o.startProxy(ctx, &scope, login, root, suite)
	if err != nil {
		return nil, err
	}
	for i, query := range suite.Queries {
		t, tries := timer{pool, root, o.limit}, 1
		if earlier != nil && earlier[i] < o.limit {
			t.limit, tries = max(o.limit, (mostLoss+1)*earlier[i]), 3
		}
		least := t.limit
		for try := 0; try == 0 || try < tries && gain(least, earlier[i]) > mostLoss; try++ {
			took, err := t.least(ctx, query.SQL, runs)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", query.Name, err)
			}
			least = min(least, took)
		}
		times = append(times, least)
	}
	return times, nil
}

// startProxy returns a connection through a proxy that has sampled the suite's tables.
func (o *options) startProxy(ctx context.Context, scope *harness.Scope, login dbserver.Login, root *sql.DB, suite harness.Suite) (*sql.DB, error) {
	own, err := scope.CreateAccount(ctx, root, login, "SELECT, SHOW VIEW")
	if err != nil {
		return nil, err
	}
	process, err := scope.StartProxy(ctx, o.proxy, own.Login, []string{"--mode", "rewrite"}, []string{"PLANWRIGHT_STATS_DUTY=1"})
	if err != nil {
		return nil, err
	}
	pool, err := scope.Connect(login.Via(process.Addr), 1)
	if err != nil {
		return nil, err
	}
	for _, query := range suite.Queries {
		// Planning a query has its tables sampled. It need not finish.
		_, _ = timer{pool, root, 20 * time.Millisecond}.least(ctx, query.SQL, 1)
	}
	for lastBusy := time.Now(); time.Since(lastBusy) < 2*time.Second && harness.Pause(ctx, 10*time.Millisecond); {
		if busy, err := own.Busy(ctx); err != nil {
			return nil, err
		} else if busy {
			lastBusy = time.Now()
		}
	}
	return pool, ctx.Err()
}

// printGains leaves out of the means the queries that were stopped without the indexes, whose gain is not known.
func (o *options) printGains(suite harness.Suite, report advice.Report, before, after []time.Duration) error {
	fmt.Printf("%-10s %9s %9s %10s %9s\n", "query", "before", "after", "predicted", "measured")
	var predictedLog, measuredLog, ended float64
	var stopped, stillStopped int
	worst := math.Inf(1)
	for i, query := range suite.Queries {
		digest, estimate := sqltext.Digest(suite.Name, []byte(query.SQL), sqltext.Dialect{}), 1.0
		if at := slices.IndexFunc(report.Statements, func(s *advice.Statement) bool { return s.Digest == digest && s.Speedup > 0 }); at >= 0 {
			estimate = report.Statements[at].Speedup
		}
		predicted, measured, remark := gain(before[i], time.Duration(float64(before[i])/estimate)), gain(before[i], after[i]), ""
		if before[i] < o.limit {
			predictedLog, measuredLog, ended, worst = predictedLog+math.Log(predicted), measuredLog+math.Log(measured), ended+1, min(worst, measured)
		} else if stopped, remark = stopped+1, "  stopped"; after[i] >= o.limit {
			stillStopped++
		}
		fmt.Printf("%-10s %9v %9v %9.2fx %8.2fx%s\n", query.Name, before[i].Round(time.Millisecond), after[i].Round(time.Millisecond), predicted, measured, remark)
	}
	fmt.Printf("Geometric mean of %.0f queries: predicted %.2fx, measured %.2fx. The worst: %.2fx. Stopped: %d before, of which %d after.\n",
		ended, math.Exp(predictedLog/ended), math.Exp(measuredLog/ended), worst, stopped, stillStopped)
	if worst*mostLoss < 1 {
		return fmt.Errorf("%s: a query is over %d times as slow with the indexes", suite.Name, mostLoss)
	}
	return nil
}
