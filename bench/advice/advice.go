// Package advice measures index advice: against the field's reference indexes,
// on workloads with primary keys only, and on a large log that needs no index.
package advice

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/planwright/planwright/bench/field"
	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/testkit/dbserver"
)

type options struct {
	harness.Workloads
	proxy, parts string
	limit        time.Duration
	megabytes    int
	// digested is the part of the log, in megabytes, that pt-query-digest reads.
	digested int
}

// Command is `bench advice`.
func Command(flags *flag.FlagSet) harness.Run {
	var o options
	o.AddFlags(flags, "tpch,tpcds")
	flags.StringVar(&o.Servers, "servers", "mysql-8.4,mariadb", "the servers to start")
	flags.StringVar(&o.proxy, "proxy", "bin/proxy", "the proxy's binary")
	flags.StringVar(&o.parts, "parts", "field,log,suites", "what to measure")
	flags.DurationVar(&o.limit, "limit", 2*time.Second, "when a query is stopped; it counts as having taken so long")
	flags.IntVar(&o.megabytes, "log-mb", 1024, "the size of the slow log")
	flags.IntVar(&o.digested, "digest-mb", 16, "how much of it pt-query-digest reads")
	return func(ctx context.Context, _ *harness.Site) (err error) {
		if o.Addr != "" {
			return errors.New("-addr is refused, since this benchmark builds and drops indexes")
		}
		if strings.Contains(o.parts, "field") || strings.Contains(o.parts, "log") {
			err = harness.EachServer(ctx, o.Servers, "", func(site *harness.Site, release dbserver.Release) error {
				if err := site.Open(ctx, "", release, harness.LargeBufferPool); err != nil {
					return err
				}
				return errors.Join(o.field(ctx, site), o.log(ctx, site))
			})
		}
		if strings.Contains(o.parts, "suites") {
			err = errors.Join(err, o.Each(ctx, func(addr string, suite harness.Suite) error { return o.suite(ctx, addr, suite) }))
		}
		return err
	}
}

// usage is what a program took.
type usage struct {
	wall, cpu time.Duration
	megabytes int64
}

// output runs a program on an input.
func output(command *exec.Cmd, input io.Reader) ([]byte, usage, error) {
	var problems bytes.Buffer
	command.Stdin, command.Stderr = input, &problems
	start := time.Now()
	printed, err := command.Output()
	if err != nil {
		return nil, usage{}, fmt.Errorf("%s: %w: %s", command.Path, err, &problems)
	}
	used := usage{wall: time.Since(start), cpu: command.ProcessState.UserTime() + command.ProcessState.SystemTime()}
	if system, ok := command.ProcessState.SysUsage().(*syscall.Rusage); ok {
		used.megabytes = system.Maxrss >> 10
	}
	return printed, used, nil
}

// advise runs the command on a slow log.
func (o *options) advise(ctx context.Context, login dbserver.Login, log io.Reader) (report advice.Report, used usage, err error) {
	command := exec.CommandContext(ctx, o.proxy, "advise", "--backend", login.Addr, "--user", login.User, "--database", login.Database, "--indexes", "10", "--json", "-")
	command.Env = append(os.Environ(), "PLANWRIGHT_PASSWORD="+login.Password)
	printed, used, err := output(command, log)
	if err == nil {
		err = json.Unmarshal(printed, &report)
	}
	return report, used, err
}

func entry(sql string, took time.Duration) string {
	return fmt.Sprintf("# Time: 2026-01-01T10:00:00.000000Z\n# User@Host: app[app] @ localhost []  Id:     8\n"+
		"# Query_time: %.6f  Lock_time: 0.000001 Rows_sent: 1  Rows_examined: 1\nSET timestamp=1767261600;\n%s;\n", took.Seconds(), strings.TrimRight(sql, "; \n"))
}

// timer times statements on one connection, and stops them from another.
type timer struct {
	pool, root *sql.DB
	limit      time.Duration
}

// least returns the best of some runs, each in a transaction that is rolled back. It starts none after half a second.
func (t timer) least(ctx context.Context, statement string, runs int) (time.Duration, error) {
	least := t.limit
	for start := time.Now(); runs > 0 && time.Since(start) < time.Second/2; runs-- {
		took, err := t.once(ctx, statement)
		if err != nil {
			return 0, err
		}
		least = min(least, took)
	}
	return least, nil
}

func (t timer) once(ctx context.Context, statement string) (time.Duration, error) {
	tx, err := t.pool.BeginTx(ctx, nil)
	if err != nil {
		return 0, err
	}
	defer func() { _ = tx.Rollback() }()
	var id int
	if err := tx.QueryRowContext(ctx, "SELECT CONNECTION_ID()").Scan(&id); err != nil {
		return 0, err
	}
	start := time.Now()
	defer time.AfterFunc(t.limit, func() { _, _ = t.root.ExecContext(ctx, fmt.Sprint("KILL QUERY ", id)) }).Stop()
	_, err = tx.ExecContext(ctx, statement)
	if took := time.Since(start); err == nil || took >= t.limit {
		return took, nil
	}
	return 0, err
}

// gain adds a millisecond to both times, so that the noise of the quickest counts for little.
func gain(before, after time.Duration) float64 {
	return float64(before+time.Millisecond) / float64(after+time.Millisecond)
}

func (o *options) field(ctx context.Context, site *harness.Site) error {
	if !strings.Contains(o.parts, "field") {
		return nil
	}
	pool, err := site.Connect(site.Login, 1)
	if err != nil {
		return err
	}
	fmt.Printf("\n%s\n%-28s %9s %10s %9s  first index\n", site.Version, "case", "before", "reference", "advised")
	product, cases := 1.0, field.IndexCases()
	for _, c := range cases {
		if err := field.Load(ctx, pool, []workload.Query{c.Query}); err != nil {
			return err
		}
		ratio, err := o.fieldCase(ctx, site, timer{pool, site.Root, o.limit}, c)
		if err != nil {
			return fmt.Errorf("%s: %w", c.Name, err)
		}
		product *= ratio
	}
	fmt.Printf("The first advised index gives %.0f%% of the reference's gain, in the geometric mean.\n", 100*math.Pow(product, 1/float64(len(cases))))
	return nil
}

func (o *options) fieldCase(ctx context.Context, site *harness.Site, t timer, c field.IndexCase) (float64, error) {
	const runs = 7
	with := func(create, drop string) (time.Duration, error) {
		if err := harness.Exec(ctx, t.pool, create); err != nil {
			return 0, err
		}
		took, err := t.least(ctx, c.SQL, runs)
		return took, errors.Join(err, harness.Exec(ctx, t.pool, drop))
	}
	before, err := t.least(ctx, c.SQL, runs)
	if err != nil {
		return 0, err
	}
	report, _, err := o.advise(ctx, site.Login, strings.NewReader(entry(c.SQL, before)))
	if err != nil {
		return 0, err
	}
	reference, err := with(c.Create, c.Drop)
	advised, columns := before, "none"
	if err == nil && len(report.Indexes) > 0 {
		x := report.Indexes[0]
		columns = strings.Join(x.Columns, ", ")
		advised, err = with(x.Create, x.Drop)
	}
	fmt.Printf("%-28s %9v %9.1fx %8.1fx  %s\n", c.Name, before.Round(time.Millisecond), gain(before, reference), gain(before, advised), columns)
	return gain(reference, advised), err
}
