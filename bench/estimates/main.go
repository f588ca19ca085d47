// Command estimates sets the cost model's row estimates for the joins of the
// shop's and TPC-H's queries against the real counts, and prints the q-error:
// the factor by which an estimate is too high or too low.
package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/planwright/planwright/bench/tpch"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/dbserver"
)

// suite is a workload, which lives in the database of its name.
type suite struct {
	name    string
	queries []workload.Query
	load    func(context.Context, *sql.DB) error
}

func main() {
	release := flag.String("server", "mysql-8.4", "the server to start")
	addr := flag.String("addr", "", "use this running server (root, no password), which has the databases shop and tpch loaded")
	names := flag.String("suites", "shop,tpch", "the workloads to run")
	tpchDir := flag.String("tpch", "bin/tpch", "the folder that bench/tpch/generate wrote")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	suites, err := chooseSuites(*names, *tpchDir)
	if err == nil {
		err = run(ctx, dbserver.Release(*release), *addr, suites)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "estimates:", err)
		os.Exit(1)
	}
}

func chooseSuites(names, tpchDir string) ([]suite, error) {
	quiet := func(string) {}
	var suites []suite
	for name := range strings.SplitSeq(names, ",") {
		switch name {
		case "shop":
			load := func(ctx context.Context, db *sql.DB) error { return workload.LoadShop(ctx, db, 1, quiet) }
			suites = append(suites, suite{name, workload.Queries(), load})
		case "tpch":
			queries, err := tpch.Queries(tpchDir)
			if err != nil {
				return nil, err
			}
			load := func(ctx context.Context, db *sql.DB) error { return tpch.Load(ctx, db, tpchDir, quiet) }
			suites = append(suites, suite{name, queries, load})
		default:
			return nil, fmt.Errorf("unknown suite %q: use shop or tpch", name)
		}
	}
	return suites, nil
}

func run(ctx context.Context, release dbserver.Release, addr string, suites []suite) error {
	if addr == "" {
		install, err := dbserver.Find(ctx, release)
		if err != nil {
			return err
		}
		server, err := install.Start(ctx, "--innodb-buffer-pool-size=1G")
		if err != nil {
			return err
		}
		defer server.Close()
		addr = server.Addr
		for _, s := range suites {
			if err := s.loadInto(ctx, addr); err != nil {
				return err
			}
		}
	}
	for _, s := range suites {
		if err := s.judge(ctx, addr); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func (s suite) loadInto(ctx context.Context, addr string) error {
	fmt.Println("Loading", s.name)
	db, err := dbserver.CreateDatabase(ctx, addr, s.name)
	if err != nil {
		return err
	}
	defer db.Close()
	return s.load(ctx, db)
}
