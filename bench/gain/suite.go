package main

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/planwright/planwright/bench/tpch"
	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/dbserver"
)

// suite is a workload, which lives in the database of its name.
type suite struct {
	name    string
	queries []workload.Query
	load    func(ctx context.Context, db *sql.DB) error
}

// chooseSuites leaves out the queries that the filter rejects, and then the empty suites.
func chooseSuites(opts options) ([]suite, error) {
	var suites []suite
	for _, name := range opts.suites {
		chosen, err := newSuite(opts, name)
		if err != nil {
			return nil, err
		}
		chosen.queries = slices.DeleteFunc(chosen.queries, func(query workload.Query) bool {
			return !opts.only.MatchString(query.Name) && !opts.only.MatchString(query.Family)
		})
		if len(chosen.queries) > 0 {
			suites = append(suites, chosen)
		}
	}
	if suites == nil {
		return nil, fmt.Errorf("no query's name or family matches %s", opts.only)
	}
	return suites, nil
}

func newSuite(opts options, name string) (suite, error) {
	progress := func(table string) { fmt.Print(" ", table) }
	switch name {
	case "shop":
		return suite{name, workload.Queries(), func(ctx context.Context, db *sql.DB) error {
			return workload.LoadShop(ctx, db, opts.scale, progress)
		}}, nil
	case "tpch":
		queries, err := tpch.Queries(opts.tpchDir)
		return suite{name, queries, func(ctx context.Context, db *sql.DB) error {
			return tpch.Load(ctx, db, opts.tpchDir, progress)
		}}, err
	}
	return suite{}, fmt.Errorf("unknown suite %q: use shop or tpch", name)
}

func (s suite) loadInto(ctx context.Context, addr string) error {
	db, err := dbserver.CreateDatabase(ctx, addr, s.name)
	if err != nil {
		return err
	}
	defer db.Close()
	return s.load(ctx, db)
}
