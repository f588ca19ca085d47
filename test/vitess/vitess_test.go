// Package vitess_test tests the proxy before a real Vitess cluster, which `make test-vitess`
// starts. Without one, only the tests on recorded answers run.
package vitess_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"testing"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/vtcluster"
	"github.com/planwright/planwright/test/difftest"
)

var (
	starts   = flag.Bool("cluster", false, "start a cluster")
	queries  = flag.Int("queries", 2000, "how many generated queries to send")
	seed     = flag.Uint64("seed", 1, "the seed of the first round; each later round takes the next")
	shrunk   = flag.Int("shrunk", 2, "how many failures of a round to shrink and show")
	examples = flag.Bool("examples", false, "show the shortest query of each cause in the report")

	binary = flag.String("proxy", "../../bin/proxy", "the proxy's binary")

	// A cluster that already runs has the shop in the keyspaces shop and whole.
	gateway  = flag.String("vtgate", "", "use the cluster at this `address`, in place of -cluster")
	shards   = flag.String("shards", "", "the `address` of that cluster's MySQL")
	queryLog = flag.String("query-log", "", "that cluster's query log")
)

var (
	shop  = vtcluster.Keyspace{Name: "shop", ShardBy: workload.ShopSharding()}
	whole = vtcluster.Keyspace{Name: "whole"}
)

func TestMain(m *testing.M) {
	flag.Parse()
	status, err := withCluster(m)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	os.Exit(status)
}

func withCluster(m *testing.M) (status int, err error) {
	if !*starts {
		return m.Run(), nil
	}
	ctx := context.Background()
	cluster, err := vtcluster.New(ctx)
	if err != nil {
		return 1, err
	}
	defer cluster.Close()
	if err := fill(ctx, cluster); err != nil {
		return 1, err
	}
	*gateway, *shards, *queryLog = cluster.Addr, cluster.MySQL.Addr, cluster.QueryLog()
	return m.Run(), nil
}

func fill(ctx context.Context, cluster *vtcluster.Cluster) error {
	if err := cluster.Serve(ctx, shop, whole, difftest.Keyspace); err != nil {
		return err
	}
	source, err := dbserver.CreateDatabase(ctx, cluster.MySQL.Addr, "shop")
	if err != nil {
		return err
	}
	defer source.Close()
	if err := workload.LoadShop(ctx, source, 0.1, nil); err != nil {
		return err
	}
	if err := cluster.Deal(ctx, "shop", shop); err != nil {
		return err
	}
	return cluster.Deal(ctx, "shop", whole)
}

// through returns the way to a keyspace.
func through(t *testing.T, keyspace vtcluster.Keyspace) dbserver.Login {
	t.Helper()
	if *gateway == "" {
		t.Skip("run make test-vitess")
	}
	return dbserver.Login{Addr: *gateway, User: "root", Database: keyspace.Name}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestGeneratedQueriesAnswerAlike(t *testing.T) {
	const perRound = 100
	login, tally := through(t, difftest.Keyspace), difftest.NewTally()
	debug.SetGCPercent(800)
	for next := *seed; tally.Sent < *queries; next++ {
		round, err := difftest.NewShardedRound(t.Context(), dbserver.Login{Addr: *shards, User: "root"}, login.Addr, next)
		must(t, err)
		failures, err := round.Run(perRound, *shrunk, tally)
		round.Close()
		for _, failure := range failures {
			t.Errorf("seed %d:\n%s", next, failure)
		}
		if errors.Is(err, difftest.ErrGatewayPanicked) {
			t.Log(err)
		} else {
			must(t, err)
		}
		t.Logf("seed %d: %d sent, %d compared", next, tally.Sent, tally.Compared)
	}
	t.Logf("%s%d joins were hashed in vtgate", tally.Report(*examples), tally.Hashed)
}
