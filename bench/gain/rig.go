package gain

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/tuner"
)

const optInSettings = "bench/workload/opt-ins.yaml"

// rig is a server, a proxy for each mode, and one client connection to each.
type rig struct {
	options
	harness.Scope
	version, flavor string
	root, direct    *sql.DB
	accounts
	proxies []*proxyUnderTest
	// searched is what proxy tune has reported.
	searched []*tuner.Result
}

type proxyUnderTest struct {
	*proxyproc.Process
	mode string
	pool *sql.DB
}

func (r *rig) open(ctx context.Context, addr string, suite *harness.Suite) (err error) {
	place := dbserver.Login{Addr: addr, User: "root", Database: suite.Name}
	if r.root, err = r.Connect(place, 1); err != nil {
		return err
	}
	if err := r.root.QueryRowContext(ctx, "SELECT VERSION()").Scan(&r.version); err != nil {
		return err
	}
	r.flavor = "mysql"
	if strings.Contains(r.version, "MariaDB") {
		r.flavor = "mariadb"
	}
	if _, err := dbserver.Ask(ctx, r.root, "SHOW VITESS_SHARDS"); err == nil {
		r.version = "Vitess over MySQL " + r.version
		// The references were written for MySQL, and vtgate refuses some and answers others wrongly.
		r.flavor, r.accounts = "vitess", gatewayAccounts(ctx, r.root, place)
	} else if r.accounts, err = r.createAccounts(ctx, place); err != nil {
		return err
	}
	if r.direct, err = r.Connect(r.client, 1); err != nil {
		return err
	}
	if r.under > 0 {
		if suite.Queries, err = r.keepQuick(ctx, suite.Queries, r.under); err != nil {
			return err
		}
	}
	for _, mode := range r.modes {
		if err := r.startProxy(ctx, mode, suite); err != nil {
			return err
		}
	}
	// Not earlier, since a search under traffic needs a processor beside the client's.
	if err := r.pinServer(ctx); err != nil {
		return err
	}
	return r.awaitQuiet(ctx)
}

func (r *rig) startProxy(ctx context.Context, mode string, suite *harness.Suite) error {
	flags := []string{"--mode", mode}
	// A search in the background would share the server with what is timed.
	env := []string{"PLANWRIGHT_SHADOW_TUNE=false"}
	if isTrained(mode) {
		stateDir, err := r.train(ctx, mode, suite.Queries)
		if err != nil {
			return err
		}
		flags = []string{"--state-dir", stateDir}
	}
	if mode == "auto" {
		flags = append(flags, "--shadow-sample", "1")
		env = append(env, "PLANWRIGHT_SHADOW_BUDGET=1")
	}
	if r.optIns {
		flags = append(flags, "--config", optInSettings)
	}
	process, err := r.StartProxy(ctx, r.proxy, r.own, append(flags, r.proxyFlags...), env)
	if err != nil {
		return err
	}
	pool, err := r.Connect(r.client.Via(process.Addr), 1)
	r.proxies = append(r.proxies, &proxyUnderTest{Process: process, mode: mode, pool: pool})
	return err
}

// reconnect leaves behind what a query has set in its sessions.
func (r *rig) reconnect() {
	pools := []*sql.DB{r.direct}
	for _, proxy := range r.proxies {
		pools = append(pools, proxy.pool)
	}
	for _, pool := range pools {
		pool.SetMaxIdleConns(0)
		pool.SetMaxIdleConns(1)
	}
}

// awaitQuiet waits until the proxies' own connections have been idle for a few
// looks in a row, so that sampling and shadowing do not share the server with
// what is timed.
func (r *rig) awaitQuiet(ctx context.Context) error {
	for idle := 0; idle < 4; idle++ {
		time.Sleep(5 * time.Millisecond)
		busy, err := r.busy(ctx)
		if err != nil {
			return err
		}
		if busy {
			idle = -1
			time.Sleep(10 * time.Millisecond)
		}
	}
	return nil
}

// buildHistograms gives the server its own statistics on every column.
func (r *rig) buildHistograms(ctx context.Context) error {
	tables, err := dbserver.Ask(ctx, r.root, `
		SELECT table_name, GROUP_CONCAT(column_name) FROM information_schema.columns
		JOIN information_schema.tables USING (table_schema, table_name)
		WHERE table_schema = DATABASE() AND table_type = 'BASE TABLE' GROUP BY table_name`)
	if err != nil {
		return err
	}
	for _, table := range tables.Rows {
		clause := "PERSISTENT FOR ALL"
		if r.flavor == "mysql" {
			clause = "UPDATE HISTOGRAM ON " + table[1].String + " WITH 254 BUCKETS"
		}
		if _, err := r.root.ExecContext(ctx, "ANALYZE TABLE "+table[0].String+" "+clause); err != nil {
			return err
		}
	}
	return nil
}
