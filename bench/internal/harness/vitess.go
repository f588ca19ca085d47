package harness

import (
	"context"
	"fmt"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/vtcluster"
)

// The servers that are Vitess: with two shards, and with one.
const sharded, unsharded dbserver.Release = "vitess", "vitess-unsharded"

// startVitess is startLoaded for a cluster. It returns vtgate's address.
func (s *Scope) startVitess(ctx context.Context, release dbserver.Release, suites []Suite) (string, error) {
	cluster, err := vtcluster.New(ctx, LargeBufferPool)
	if err != nil {
		return "", err
	}
	s.OnClose(cluster.Close)
	var keyspaces []vtcluster.Keyspace
	for _, suite := range suites {
		keyspace := vtcluster.Keyspace{Name: suite.Name}
		if release == sharded {
			if suite.Name != "shop" {
				return "", fmt.Errorf("only the shop can be sharded, not %s", suite.Name)
			}
			keyspace.ShardBy = workload.ShopSharding()
		}
		keyspaces = append(keyspaces, keyspace)
	}
	if err := cluster.Serve(ctx, keyspaces...); err != nil {
		return "", err
	}
	for i, suite := range suites {
		fmt.Printf("Loading %s into %s:", suite.Name, release)
		if err := suite.loadInto(ctx, cluster.MySQL.Addr); err != nil {
			return "", err
		}
		if err := cluster.Deal(ctx, suite.Name, keyspaces[i]); err != nil {
			return "", err
		}
		fmt.Println()
	}
	return cluster.Addr, nil
}
