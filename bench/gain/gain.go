// Package gain times the workloads' queries directly, through the
// proxy's binary and as their best reference texts, and checks the answers.
// docs/benchmarks.md gives the method. It fails if an answer differs.
package gain

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/bench/workload"
)

type options struct {
	modes, proxyFlags       []string
	proxy, pin              string
	budget, tuneTime, under time.Duration
	optIns, histograms      bool
	// leftOut holds the queries that -under has dropped on Vitess, so that a later server's gain can be set against its own.
	leftOut map[string]bool
}

// Command is `bench gain`.
func Command(flags *flag.FlagSet) harness.Run {
	var (
		opts      options
		workloads harness.Workloads
	)
	workloads.AddFlags(flags, "shop,field,tpch")
	flags.StringVar(&workloads.Servers, "servers", "mysql-8.4,mariadb", "the servers to start, one after the other; vitess has two shards, and vitess-unsharded one")
	flags.Float64Var(&workloads.ShopScale, "scale", 1, "the shop's scale, 0.02 to 3")
	modes := flags.String("modes", "rewrite,auto", "the proxy's modes; auto is timed after it has learned, tuned after proxy tune, and live and budgeted after tuning under traffic")
	only := harness.Only(flags, "queries whose whole name or family")
	flags.StringVar(&opts.proxy, "proxy", "bin/proxy", "the proxy's binary; arguments after -- go to its serve command")
	flags.StringVar(&opts.pin, "pin", "", "keep the private server on these `processors`, such as 1; needs Linux's taskset")
	flags.DurationVar(&opts.budget, "budget", 600*time.Millisecond, "about how long to go on repeating each query")
	flags.DurationVar(&opts.tuneTime, "tune-time", 10*time.Minute, "the --time of proxy tune, and how long the traffic of live and budgeted lasts")
	flags.DurationVar(&opts.under, "under", 0, "leave out the queries that the server or an earlier Vitess refuses, or takes longer than this for")
	flags.BoolVar(&opts.optIns, "opt-ins", false, "trust foreign keys, declare the summary table, and count the queries that need them")
	flags.BoolVar(&opts.histograms, "histograms", false, "also time the queries directly once the server has histograms on every column")
	return func(ctx context.Context, _ *harness.Site) error {
		if workloads.Addr != "" && (opts.histograms || opts.pin != "") {
			return errors.New("-histograms and -pin change the server, so they cannot be used with -addr")
		}
		opts.modes, opts.proxyFlags, opts.leftOut = harness.List(*modes), flags.Args(), map[string]bool{}
		whole, err := regexp.Compile("^(" + cmp.Or(only.String(), ".*") + ")$")
		if err != nil {
			return fmt.Errorf("-only: %w", err)
		}
		workloads.Keep = func(query workload.Query) bool {
			return whole.MatchString(query.Name) || whole.MatchString(query.Family)
		}
		return workloads.Each(ctx, func(addr string, suite harness.Suite) error { return runSuite(ctx, opts, addr, suite) })
	}
}

func runSuite(ctx context.Context, opts options, addr string, suite harness.Suite) error {
	rig := &rig{options: opts}
	defer rig.Close()
	if err := rig.open(ctx, addr, &suite); err != nil {
		return err
	}
	report := &report{out: os.Stdout, modes: opts.modes, optIns: opts.optIns}
	report.begin(suite.Name + " on " + rig.version)
	for _, query := range suite.Queries {
		result, err := rig.measure(ctx, query)
		if err != nil {
			return fmt.Errorf("%s: %w", query.Name, err)
		}
		report.add(result)
	}
	if opts.histograms {
		if err := rig.measureWithHistograms(ctx, report.results); err != nil {
			return err
		}
	}
	report.printCurve(rig.searched, opts.tuneTime)
	return report.end()
}
