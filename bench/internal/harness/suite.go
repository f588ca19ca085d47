package harness

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/planwright/planwright/bench/field"
	"github.com/planwright/planwright/bench/tpcds"
	"github.com/planwright/planwright/bench/tpch"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// Suite is a workload, which lives in the database of its name.
type Suite struct {
	Name    string
	Queries []workload.Query

	load func(ctx context.Context, db *sql.DB, chosen []workload.Query) error
}

// Workloads are the suites of a run, and the servers that they run on.
type Workloads struct {
	Servers, Addr string
	ShopScale     float64
	// Keep, if set, chooses among the queries.
	Keep func(workload.Query) bool

	suites, tpchDir, tpcdsDir string
}

// AddFlags defines -addr, -tpch, -tpcds and -suites.
func (w *Workloads) AddFlags(flags *flag.FlagSet, suites string) {
	flags.StringVar(&w.Addr, "addr", "", "use this running server (root, no password), which has each suite loaded in the database of its name")
	flags.StringVar(&w.suites, "suites", suites, "the workloads to run")
	flags.StringVar(&w.tpchDir, "tpch", "bin/tpch", "the folder that bench/tpch/generate wrote")
	flags.StringVar(&w.tpcdsDir, "tpcds", "bin/tpcds", "the folder that bench/tpch/generate wrote with -tpcds")
}

// Each runs every suite on every server, and goes on after a failure.
func (w *Workloads) Each(ctx context.Context, run func(addr string, suite Suite) error) error {
	var suites []Suite
	for _, name := range List(w.suites) {
		suite, err := w.suite(name)
		if err != nil {
			return err
		}
		suite.Queries = slices.DeleteFunc(suite.Queries, func(query workload.Query) bool { return w.Keep != nil && !w.Keep(query) })
		if len(suite.Queries) > 0 {
			suites = append(suites, suite)
		}
	}
	if suites == nil {
		return errors.New("no query is chosen")
	}
	return EachServer(ctx, w.Servers, w.Addr, func(site *Site, release dbserver.Release) (err error) {
		addr := w.Addr
		if addr == "" {
			if addr, err = site.startLoaded(ctx, release, suites); err != nil {
				return err
			}
		}
		for i := 0; i < len(suites) && ctx.Err() == nil; i++ {
			err = errors.Join(err, run(addr, suites[i]))
		}
		return err
	})
}

func (w *Workloads) suite(name string) (Suite, error) {
	progress := func(table string) { fmt.Print(" ", table) }
	switch name {
	case "shop":
		return Suite{name, workload.Queries(), func(ctx context.Context, db *sql.DB, _ []workload.Query) error {
			return workload.LoadShop(ctx, db, w.ShopScale, progress)
		}}, nil
	case "field":
		return Suite{name, field.Queries(), field.Load}, nil
	case "tpch":
		queries, err := tpch.Queries(w.tpchDir)
		return Suite{name, queries, func(ctx context.Context, db *sql.DB, _ []workload.Query) error {
			return tpch.Load(ctx, db, w.tpchDir, progress)
		}}, err
	case "tpcds":
		queries, err := tpcds.Queries(w.tpcdsDir)
		return Suite{name, queries, func(ctx context.Context, db *sql.DB, _ []workload.Query) error {
			return tpcds.Load(ctx, db, w.tpcdsDir, progress)
		}}, err
	}
	return Suite{}, fmt.Errorf("unknown suite %q: use shop, field, tpch or tpcds", name)
}

// startLoaded starts a private server that holds the suites, and returns its address.
func (s *Scope) startLoaded(ctx context.Context, release dbserver.Release, suites []Suite) (string, error) {
	if release == sharded || release == unsharded {
		return s.startVitess(ctx, release, suites)
	}
	server, err := s.StartServer(ctx, release, LargeBufferPool)
	if err != nil {
		return "", err
	}
	for _, suite := range suites {
		fmt.Printf("Loading %s into %s:", suite.Name, release)
		if err := suite.loadInto(ctx, server.Addr); err != nil {
			return "", err
		}
		fmt.Println()
	}
	return server.Addr, nil
}

func (s Suite) loadInto(ctx context.Context, addr string) error {
	db, err := dbserver.CreateDatabase(ctx, addr, s.Name)
	if err != nil {
		return err
	}
	defer db.Close()
	return s.load(ctx, db, s.Queries)
}
