// Command gain times the shop's and TPC-H's queries directly, through the
// proxy's binary and as their best reference texts, and checks the answers.
// docs/benchmarks.md gives the method. It fails if an answer differs.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"
	"time"

	"github.com/planwright/planwright/internal/dbserver"
)

type options struct {
	servers, suites, modes []string
	addr, proxy, tpchDir   string
	only                   *regexp.Regexp
	scale                  float64
	budget                 time.Duration
	optIns, histograms     bool
	proxyFlags             []string
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	opts, err := parseOptions()
	if err == nil {
		err = run(ctx, opts)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "gain:", err)
		os.Exit(1)
	}
}

func parseOptions() (options, error) {
	var opts options
	servers := flag.String("servers", "mysql-8.4,mariadb", "the servers to start, one after the other")
	suites := flag.String("suites", "shop,tpch", "the workloads to run")
	modes := flag.String("modes", "rewrite,auto", "the proxy's modes; auto is timed after it has learned")
	only := flag.String("only", ".*", "run the queries whose whole name or family matches this `regexp`")
	flag.StringVar(&opts.addr, "addr", "", "use this running server (root, no password), which has the databases shop and tpch loaded")
	flag.StringVar(&opts.proxy, "proxy", "bin/proxy", "the proxy's binary; arguments after -- go to its serve command")
	flag.StringVar(&opts.tpchDir, "tpch", "bin/tpch", "the folder that bench/tpch/generate wrote")
	flag.Float64Var(&opts.scale, "scale", 1, "the shop's scale, 0.02 to 3")
	flag.DurationVar(&opts.budget, "budget", 600*time.Millisecond, "about how long to go on repeating each query")
	flag.BoolVar(&opts.optIns, "opt-ins", false, "trust foreign keys, declare the summary table, and count the queries that need them")
	flag.BoolVar(&opts.histograms, "histograms", false, "also time the queries directly once the server has histograms on every column")
	flag.Parse()
	opts.servers, opts.suites, opts.modes = commaList(*servers), commaList(*suites), commaList(*modes)
	opts.proxyFlags = flag.Args()

	var err error
	if opts.only, err = regexp.Compile("^(" + *only + ")$"); err != nil {
		return opts, fmt.Errorf("-only: %w", err)
	}
	if opts.addr != "" && opts.histograms {
		return opts, errors.New("-histograms changes the server's statistics, so it cannot be used with -addr")
	}
	return opts, nil
}

func commaList(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func run(ctx context.Context, opts options) error {
	suites, err := chooseSuites(opts)
	if err != nil {
		return err
	}
	if opts.addr != "" {
		return runSuites(ctx, opts, opts.addr, suites)
	}
	var failures []error
	for _, release := range opts.servers {
		if ctx.Err() == nil {
			failures = append(failures, runOnPrivateServer(ctx, opts, dbserver.Release(release), suites))
		}
	}
	return errors.Join(failures...)
}

func runOnPrivateServer(ctx context.Context, opts options, release dbserver.Release, suites []suite) error {
	install, err := dbserver.Find(ctx, release)
	if err != nil {
		return err
	}
	server, err := install.Start(ctx, "--innodb-buffer-pool-size=1G")
	if err != nil {
		return err
	}
	defer server.Close()
	for _, suite := range suites {
		fmt.Printf("Loading %s into %s:", suite.name, release)
		if err := suite.loadInto(ctx, server.Addr); err != nil {
			return err
		}
		fmt.Println()
	}
	return runSuites(ctx, opts, server.Addr, suites)
}

func runSuites(ctx context.Context, opts options, addr string, suites []suite) error {
	var failures []error
	for _, suite := range suites {
		if ctx.Err() == nil {
			failures = append(failures, runSuite(ctx, opts, addr, suite))
		}
	}
	return errors.Join(failures...)
}

func runSuite(ctx context.Context, opts options, addr string, suite suite) error {
	rig := &rig{options: opts}
	defer rig.close()
	if err := rig.open(ctx, addr, suite); err != nil {
		return err
	}
	report := &report{out: os.Stdout, modes: opts.modes, optIns: opts.optIns}
	report.begin(suite.name + " on " + rig.version)
	for _, query := range suite.queries {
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
	return report.end()
}
