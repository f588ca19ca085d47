package difftest

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/vtcluster"
	"github.com/planwright/planwright/internal/vtgate"
	"github.com/planwright/planwright/test/difftest/answer"
	"github.com/planwright/planwright/test/difftest/gen"
)

// ErrGatewayPanicked ends a round in which vtgate drops the connection or hangs over an original, with or without the proxy.
var ErrGatewayPanicked = errors.New("vtgate dropped the connection")

// Keyspace holds one world at a time. Three of its tables meet in a shard when
// they are joined by id, one is sharded by a column that is no key, and one is in both shards.
var Keyspace = vtcluster.Keyspace{Name: "worlds", ShardBy: map[string]string{"t0": "id", "t1": "id", "t2": "p", "t3": "", "t4": "id"}}

// NewShardedRound is NewRound for a cluster that serves Keyspace. Each shard
// enforces the unique indexes for itself, so many of their values are in both.
func NewShardedRound(ctx context.Context, shards dbserver.Login, gateway string, seed uint64) (_ *Round, err error) {
	r := &Round{world: gen.NewWorld(seed, false), random: rand.New(rand.NewPCG(seed, 1)), sharded: true}
	r.plannedColumns = map[*optimizer.Decision][]session.Column{}
	defer func() {
		if err != nil {
			r.Close()
		}
	}()
	r.world.Session, r.world.Sharded = withoutClock(r.world.Session), true
	login := dbserver.Login{Addr: gateway, User: shards.User, Database: Keyspace.Name}
	if err := r.fillShards(ctx, shards); err != nil {
		return nil, err
	}
	if err := vtcluster.Announce(ctx, login); err != nil {
		return nil, err
	}
	return r, r.connect(ctx, login)
}

// withoutClock leaves out the one setting that vtgate refuses.
func withoutClock(settings []string) (kept []string) {
	for _, setting := range settings {
		if !strings.HasPrefix(setting, "SET timestamp") {
			kept = append(kept, setting)
		}
	}
	return kept
}

func (r *Round) fillShards(ctx context.Context, shards dbserver.Login) error {
	client, err := answer.Dial(ctx, shards)
	if err != nil {
		return err
	}
	defer client.Close()
	statements := []string{gen.LoadMode, "SET foreign_key_checks = 0"}
	for shard := range Keyspace.Shards() {
		statements = append(statements, "USE "+Keyspace.Database(shard))
		for _, table := range r.world.Tables {
			statements = append(statements, "DROP TABLE IF EXISTS "+table.Name)
		}
		for _, table := range r.world.Tables {
			part := *table
			part.Rows = rowsOfShard(table, shard)
			statements = append(statements, part.Load()...)
		}
	}
	return client.Exec(statements...)
}

// rowsOfShard leaves out the rows whose sharding key is NULL, as vtgate would.
func rowsOfShard(table *gen.Relation, shard int) (rows []string) {
	key := Keyspace.ShardBy[table.Name]
	for _, row := range table.Rows {
		values := strings.SplitN(row[1:], ",", 3)
		value, err := strconv.Atoi(values[map[string]int{"id": 0, "p": 1}[key]])
		if key == "" || err == nil && value%2 == shard {
			rows = append(rows, row)
		}
	}
	return rows
}

// outline returns the steps of vtgate's plan for a text.
func (r *Round) outline(sql string) string {
	got, _ := r.direct.Query(vtgate.Explain + sql)
	plan, err := vtgate.ReadPlan(got.Rows)
	if err != nil {
		return "no plan"
	}
	return plan.String()
}

// comesUnmerged reports whether all shards run a text whole, and vtgate does not put their rows in order.
func (r *Round) comesUnmerged(sql string) bool {
	got, _ := r.direct.Query(vtgate.Explain + sql)
	plan, err := vtgate.ReadPlan(got.Rows)
	return err == nil && plan.IsWhole() && plan.Variant == vtgate.Scatter
}

// someShardAnswersLikeProxy asks each shard for the original's columns, since their plans can differ.
func (r *Round) someShardAnswersLikeProxy(f *Failure) bool {
	defer r.direct.Exec("USE " + Keyspace.Name) //nolint:errcheck // The next command meets a lost connection itself.
	for range 4 {
		if r.answersLikeProxy(f) {
			return true
		}
	}
	return slices.ContainsFunc(Keyspace.Shards(), func(shard string) bool {
		if r.direct.Exec("USE `"+Keyspace.Name+":"+shard+"`") != nil {
			return false
		}
		own, err := r.direct.Query(f.query.Text)
		difference := answer.Check{}.Compare(answer.Answer{Columns: own.Columns}, answer.Answer{Columns: f.got.Columns})
		return err == nil && difference == nil
	})
}

// mayStallGateway is true for a query that the proxy leaves alone for its form,
// before it asks vtgate anything. On some of those, vtgate's planner never ends.
func (r *Round) mayStallGateway(q gen.Query, statement *query.Statement) bool {
	return statement == nil || facts.GatewayFault(statement, nil) != "" || r.mayCrashGateway(q)
}

// mayCrashGateway asks on the planner's connection, which is opened anew if vtgate drops it.
func (r *Round) mayCrashGateway(q gen.Query) bool {
	if !strings.Contains(q.Text, "UNION") {
		return false
	}
	state, err := r.planner.conn.State()
	if err != nil {
		return false
	}
	rows, err := r.planner.worker.StandIn(context.Background(), state).Query([]byte(vtgate.Explain + q.Text))
	if err != nil {
		return false
	}
	plan, err := vtgate.ReadPlan(rows.Values)
	return err == nil && plan.FiltersInBranch()
}
