// Package difftest sends generated queries to a real server twice, directly
// and through the relay with every rewrite forced, and compares the answers.
package difftest

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/proxy"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
	"github.com/planwright/planwright/test/difftest/answer"
	"github.com/planwright/planwright/test/difftest/gen"
)

const createSummary = "CREATE TABLE " + gen.SummaryTable + " AS " + gen.SummaryQuery

// Round is one world, loaded into an empty database, with a relay before it.
type Round struct {
	database        string
	world           *gen.World
	random          *rand.Rand
	settings        optimizer.Settings
	catalog         *catalog
	planner         *planner
	direct, proxied *answer.Client
	// overtaken says that the queries run in a transaction, and direct is proxied.
	overtaken bool
	// sharded says that the server is vtgate, and the world has neither views nor a summary.
	sharded bool
	closers []func()
	// plannedColumns holds the server's own columns for the call that each decision was made for.
	plannedColumns map[*optimizer.Decision][]session.Column
}

// NewRound loads the world of a seed. Its queries follow from the seed too.
func NewRound(ctx context.Context, login dbserver.Login, mariaDB bool, seed uint64) (_ *Round, err error) {
	r := &Round{world: gen.NewWorld(seed, mariaDB), random: rand.New(rand.NewPCG(seed, 1))}
	r.plannedColumns = map[*optimizer.Decision][]session.Column{}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	if err := r.load(ctx, login); err != nil {
		return nil, err
	}
	return r, r.connect(ctx, login)
}

func (r *Round) connect(ctx context.Context, login dbserver.Login) error {
	r.database = login.Database
	relay, err := r.startRelay(ctx, login)
	if err != nil {
		return err
	}
	if r.direct, err = r.dial(ctx, login); err != nil {
		return err
	}
	r.proxied, err = r.dial(ctx, login.Via(relay))
	return err
}

// Script returns the statements that make the round's world. After a crash there is no server to shrink them on.
func (r *Round) Script() string {
	var statements []string
	for _, table := range r.world.Tables {
		statements = append(statements, table.Load()...)
	}
	for _, view := range r.world.Views {
		statements = append(statements, view.Create)
	}
	return strings.Join(append(statements, r.world.Session...), ";\n") + ";"
}

// Close ends the round's connections.
func (r *Round) Close() {
	for _, closer := range slices.Backward(r.closers) {
		closer()
	}
}

func (r *Round) load(ctx context.Context, login dbserver.Login) error {
	const views, attempts = 4, 20
	client, err := answer.Dial(ctx, login)
	if err != nil {
		return err
	}
	defer client.Close()
	statements := []string{gen.LoadMode}
	for _, table := range r.world.Tables {
		statements = append(statements, table.Load()...)
	}
	if err := client.Exec(append(statements, createSummary, "SET sql_mode = DEFAULT")...); err != nil {
		return err
	}
	for try := 0; try < attempts && len(r.world.Views) < views; try++ {
		if view := r.world.NewView(); client.Exec(view.Create) == nil {
			r.world.Views = append(r.world.Views, view)
		}
	}
	return nil
}

func (r *Round) startRelay(ctx context.Context, login dbserver.Login) (addr string, err error) {
	own := account.Config{Address: login.Addr, User: login.User, Password: login.Password, TLS: account.TLS{Disabled: true}}
	loader, err := stats.NewLoader(ctx, stats.DefaultConfig(), own)
	if err != nil {
		return "", err
	}
	r.closers = append(r.closers, loader.Close)
	r.catalog = newCatalog(loader, login.Database, slices.Concat(r.world.Tables, r.world.Views, []*gen.Relation{{Name: gen.SummaryTable}}))
	r.settings = optimizer.DefaultSettings()
	r.settings.Force = true
	r.settings.Limits.CacheBytes = 4 << 20
	r.settings.Rules.SummaryTables = []rewrite.SummaryTable{
		{Table: login.Database + "." + gen.SummaryTable, Query: gen.SummaryQuery, MaxStaleness: 24 * time.Hour, RefreshedAt: "SELECT NOW()"},
	}
	if r.sharded {
		r.settings.Rules.SummaryTables = nil
	}
	warnings := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	r.planner = &planner{optimizer: optimizer.New(r.catalog, r.settings, warnings), worker: shadow.NewWorker(own)}
	r.closers = append(r.closers, r.planner.worker.Close)
	r.planner.optimizer.CheckSummaries(ctx, own)

	config := proxy.DefaultConfig()
	config.Backend, config.TLS.Mode = login.Addr, "off"
	if config.Listen, err = dbserver.FreeAddr(); err != nil {
		return "", err
	}
	relay, err := proxy.New(config, r.planner, slog.New(slog.DiscardHandler))
	if err == nil {
		err = relay.Listen()
	}
	if err != nil {
		return "", err
	}
	go relay.Serve() //nolint:errcheck // A relay that has stopped fails the next query.
	r.closers = append(r.closers, func() {
		patient, cancel := context.WithTimeout(ctx, 10*time.Second)
		defer cancel()
		_ = relay.Shutdown(patient)
	})
	return config.Listen, nil
}

func (r *Round) dial(ctx context.Context, login dbserver.Login) (*answer.Client, error) {
	client, err := answer.Dial(ctx, login)
	if err != nil {
		return nil, err
	}
	r.closers = append(r.closers, client.Close)
	timeLimit := "SET max_execution_time = 5000"
	if r.world.MariaDB {
		timeLimit = "SET max_statement_time = 5"
	}
	if r.sharded {
		timeLimit = "SET query_timeout = 700"
	}
	return client, client.Exec(append([]string{timeLimit}, r.world.Session...)...)
}

// Run tries new shapes until tally has grown by the given number of compared
// queries. It shrinks the first mostFailures failures, and returns them.
func (r *Round) Run(queries, mostFailures int, tally *Tally) ([]*Failure, error) {
	const shapesPerSetting, shapesPerCheck = 25, 10
	var failures []*Failure
	for goal, shape := tally.Compared+queries, 0; tally.Compared < goal; shape++ {
		if shape > 200*queries {
			return failures, errors.New("hardly any query is rewritten")
		}
		if shape%shapesPerSetting == 0 {
			r.shuffleRules()
		}
		r.planner.checksDefinitions.Store(shape%shapesPerCheck == shapesPerCheck-1)
		t := trial{choices: r.world.Draw(r.random), variants: 1 + r.random.IntN(6), prepared: r.random.IntN(5) == 0}
		failure, err := r.try(t, tally)
		if err == nil && failure != nil && len(failures) < mostFailures {
			failure, err = r.shrink(failure)
			failures = append(failures, failure)
		}
		if err != nil {
			return failures, err
		}
	}
	return failures, nil
}

// shuffleRules switches some rules off, so that an early one does not always mask a later.
func (r *Round) shuffleRules() {
	share := []float64{0, 0, 0.2, 0.6}[r.random.IntN(4)]
	// A rule that is forced leaves few joins across shards for the hints.
	if r.sharded && r.random.IntN(4) == 0 {
		share = 0.9
	}
	r.settings.Rules.Disabled = slices.DeleteFunc(rewrite.Names(), func(string) bool { return r.random.Float64() >= share })
	if r.overtaken { // Nothing keeps the summary up with the writes.
		r.settings.Rules.Disabled = append(r.settings.Rules.Disabled, "read_summary_table")
	}
	r.settings.Rules.TrustForeignKeys = r.random.IntN(2) == 0
	// Without statistics there are no hints, and across shards those change a text as much as any rule.
	r.catalog.withStatistics.Store(r.random.IntN(4) == 0 || r.sharded && r.random.IntN(2) == 0)
	r.setHints(true)
}

func (r *Round) setHints(on bool) {
	cost := &r.settings.Cost
	cost.JoinOrder, cost.HashJoin, cost.IgnoreIndex, cost.FirstMatch = on, on, on, on
	r.planner.optimizer.Configure(r.settings)
	clear(r.plannedColumns)
}
