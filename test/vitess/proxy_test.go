package vitess_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/testkit/vtcluster"
	"github.com/planwright/planwright/test/difftest/answer"
)

// rig is a proxy before a keyspace, with one connection through it and one past it.
type rig struct {
	*proxyproc.Process
	t               *testing.T
	direct, proxied *answer.Client
}

func dial(t *testing.T, login dbserver.Login) *answer.Client {
	t.Helper()
	client, err := answer.Dial(t.Context(), login)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

func startProxy(t *testing.T, keyspace vtcluster.Keyspace, flags ...string) *rig {
	t.Helper()
	return startProxyBefore(t, through(t, keyspace), flags...)
}

func startProxyBefore(t *testing.T, login dbserver.Login, flags ...string) *rig {
	t.Helper()
	env := []string{"PLANWRIGHT_SHADOW_BUDGET=1", "PLANWRIGHT_SHADOW_TUNE=false", "PLANWRIGHT_STATS_DUTY=1"}
	process, err := proxyproc.Start(t.Context(), *binary, login, flags, env)
	must(t, err)
	t.Cleanup(func() { must(t, process.Close()) })
	return &rig{Process: process, t: t, direct: dial(t, login), proxied: dial(t, login.Via(process.Addr))}
}

// call expects vtgate's own answer through the proxy, and returns the shape's account.
func (r *rig) call(sql string) registry.Summary {
	r.t.Helper()
	want, err := r.direct.Query(sql)
	must(r.t, err)
	shape, err := r.ShapeOf(r.t.Context(), func() error {
		got, err := r.proxied.Query(sql)
		if difference := (answer.Check{}).Compare(want, got); err == nil && difference != nil {
			r.t.Fatalf("%s\n%s", sql, difference)
		}
		return err
	})
	must(r.t, err)
	return shape
}

// callUntilRewritten returns once a call has had a rewritten text's answer.
func (r *rig) callUntilRewritten(sql string) (shape registry.Summary) {
	r.t.Helper()
	before := r.call(sql).RewrittenCalls
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if shape = r.call(sql); shape.RewrittenCalls > before {
			return shape
		}
	}
	r.t.Fatalf("%s is not rewritten: %+v\n%s", sql, shape, r.Log())
	return shape
}

func TestTheBasicRulesReachTheQueryLog(t *testing.T) {
	r := startProxy(t, shop, "--mode", "rewrite")
	for _, c := range []struct{ rule, sql, logged string }{
		{"convert_or_to_in", "SELECT id AS first_rule FROM orders WHERE id = 1 OR id = 2 OR id = 7", `as first_rule from orders where orders.id in ::`},
		{"remove_distinct", "SELECT DISTINCT id AS second_rule, status FROM orders WHERE id < 50", `"select orders.id as second_rule`},
		{
			"push_predicate_into_union",
			"SELECT id AS third_rule FROM (SELECT id, customer_id FROM web_sales UNION ALL SELECT id, customer_id FROM store_sales) u WHERE customer_id = 77",
			`as third_rule from \(select [^"]* from web_sales where web_sales.customer_id = [^"]* union all`,
		},
		{
			"push_limit", "SELECT id AS fourth_rule FROM web_sales UNION ALL SELECT id FROM store_sales ORDER BY fourth_rule LIMIT 6",
			`as fourth_rule from web_sales order by [^"]* limit [^"]* union all`,
		},
	} {
		if shape := r.callUntilRewritten(c.sql); !strings.Contains(fmt.Sprint(shape.Rules), c.rule) {
			t.Errorf("%s was rewritten by %v", c.sql, shape.Rules)
		}
		executed := regexp.MustCompile(`"Method": "Execute".*"StmtType": "SELECT".*`)
		var log []byte
		logged := func() bool {
			log, _ = os.ReadFile(*queryLog)
			return regexp.MustCompile(c.logged).MatchString(strings.Join(executed.FindAllString(string(log[max(len(log)-1<<20, 0):]), -1), "\n"))
		}
		for deadline := time.Now().Add(5 * time.Second); !logged(); time.Sleep(100 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatalf("the log does not show %s, but ends with\n%s", c.rule, log[max(len(log)-1500, 0):])
			}
		}
	}
}

// Its LIMIT rules out a hash join, which leaves the order to choose.
const joinAcrossShards = "SELECT o.id, c.name FROM orders o JOIN customer c ON c.id = o.customer_id WHERE c.tier = 'platinum' AND o.id < 400 LIMIT 100"

func TestAutoModeProvesAnOrderAndKeepsOutOfTransactions(t *testing.T) {
	r := startProxy(t, shop)
	proven := r.callUntilRewritten(joinAcrossShards)
	if proven.Match == 0 || proven.Mismatch > 0 || fmt.Sprint(proven.Hints) != "[STRAIGHT_JOIN(c, o)]" {
		t.Errorf("the shape is %+v", proven)
	}
	for _, session := range [][2]string{{"BEGIN", "COMMIT"}, {"SET autocommit = 0", "SET autocommit = 1"}, {"SET workload = 'olap'", "SET workload = 'oltp'"}} {
		must(t, r.proxied.Exec(session[0]))
		must(t, r.direct.Exec(session[0]))
		if shape := r.call(joinAcrossShards); shape.RewrittenCalls != proven.RewrittenCalls {
			t.Errorf("it was rewritten after %s", session[0])
		}
		must(t, r.proxied.Exec(session[1]))
		must(t, r.direct.Exec(session[1]))
	}
	r.callUntilRewritten(joinAcrossShards)
}

func TestWhatVtgateRefusesOrGetsWrongStaysSo(t *testing.T) {
	r := startProxy(t, shop, "--mode", "rewrite", "--force")
	for _, sql := range []string{
		"SELECT COUNT(product_id) FROM (SELECT DISTINCT product_id FROM web_sales WHERE site_id = 1 OR site_id = 2) t",
		"SELECT c.id, (SELECT COUNT(*) FROM orders o WHERE o.customer_id = c.id) AS n FROM customer c WHERE c.id < 5",
		"SELECT ID FROM (SELECT DISTINCT nation.id FROM nation) n",
		"SELECT /*vt+ QUERY_TIMEOUT_MS=5000 */ id FROM orders WHERE id = 1 OR id = 2",
	} {
		shape := r.call(sql)
		// A call that fails is never planned.
		for deadline := time.Now().Add(time.Minute); shape.Reason == optimizer.NotPlanned && shape.Errors == 0 && time.Now().Before(deadline); {
			time.Sleep(100 * time.Millisecond)
			shape = r.call(sql)
		}
		if shape = r.call(sql); shape.RewrittenCalls > 0 {
			t.Errorf("%s was rewritten", sql)
		}
	}
}

func TestASlowOriginalLendsItsOwnColumns(t *testing.T) {
	// It sends a query for each order, which takes longer than planning waits.
	const sql = "SELECT DISTINCT o.id, o.status, c.name FROM orders o JOIN customer c ON c.id = o.customer_id WHERE c.tier = 'platinum' AND o.id < 4000"
	startProxy(t, shop, "--mode", "rewrite").callUntilRewritten(sql)
}

func TestRowsThatVtgateGarblesAreNotRewritten(t *testing.T) {
	const sql = "SELECT o.id, c.nation_id, SUM(c.id) AS total FROM orders o JOIN customer c ON c.id = o.customer_id WHERE o.id < 20 GROUP BY o.id, c.nation_id"
	r := startProxy(t, shop, "--mode", "rewrite", "--force")
	before := r.callUntilRewritten(sql).RewrittenCalls
	statement, err := r.proxied.Prepare(sql)
	must(t, err)
	shape, err := r.ShapeOf(t.Context(), func() error {
		_, _ = statement.Execute() // vtgate's own rows may not even decode.
		return nil
	})
	if must(t, err); shape.RewrittenCalls > before {
		t.Error("the prepared statement was rewritten")
	}
}

func TestAKeyThatOneShardLosesIsNotTrusted(t *testing.T) {
	const sql, suppliers = "SELECT DISTINCT id, name FROM supplier", 100
	r := startProxy(t, shop, "--mode", "rewrite")
	r.callUntilRewritten(sql)
	shard, table := dial(t, dbserver.Login{Addr: *shards, User: "root"}), shop.Database(1)+".supplier"
	must(t, shard.Exec("ALTER TABLE "+table+" DROP PRIMARY KEY", "INSERT INTO "+table+" SELECT * FROM "+table+" WHERE id = 1"))
	defer func() {
		must(t, shard.Exec("DELETE FROM "+table+" WHERE id = 1 LIMIT 1", "ALTER TABLE "+table+" ADD PRIMARY KEY (id)"))
	}()
	// The key's flag now depends on the shard that answers first, so only the rows count.
	for range 5 {
		got, err := r.proxied.Query(sql)
		if must(t, err); len(got.Rows) != suppliers {
			t.Fatalf("%d rows, not %d: %v", len(got.Rows), suppliers, got.Err)
		}
	}
}

func TestAnUnshardedKeyspaceIsPlainMySQL(t *testing.T) {
	// Across shards, this index would be no key.
	const sql = "SELECT DISTINCT email, tier FROM customer"
	if shape := startProxy(t, whole, "--mode", "rewrite").callUntilRewritten(sql); fmt.Sprint(shape.Rules) != "[remove_distinct]" {
		t.Errorf("it was rewritten by %v", shape.Rules)
	}
}

func TestTheTunerRunsAnOrderThatOnlyVtgateTellsApart(t *testing.T) {
	// A shard's MySQL would start with c by itself.
	const sql = "SELECT o.id, c.name FROM orders o JOIN customer c ON c.id = o.customer_id WHERE c.email = 'user3@example.com' LIMIT 5000"
	login, file := through(t, shop), filepath.Join(t.TempDir(), "queries.sql")
	must(t, os.WriteFile(file, []byte(sql), 0o600))
	output, err := exec.Command(*binary, "tune", "--time", "30s", "--state-dir", t.TempDir(), file,
		"--backend", login.Addr, "--user", login.User, "--database", login.Database).CombinedOutput()
	if err != nil || !strings.Contains(string(output), "STRAIGHT_JOIN(c, o)") {
		t.Errorf("%v, and no order in\n%s", err, output)
	}
}

func TestTheCommands(t *testing.T) {
	login, file := through(t, shop), filepath.Join(t.TempDir(), "queries.sql")
	must(t, os.WriteFile(file, []byte(joinAcrossShards+";\nSELECT id FROM customer WHERE email = 'user3@example.com';\n"), 0o600))
	for _, c := range []struct {
		args []string
		want string
	}{
		{[]string{"explain", joinAcrossShards}, "customer c STRAIGHT_JOIN orders o"},
		{[]string{"compare", file}, "match"},
		{[]string{"tune", "--time", "20s", "--state-dir", t.TempDir(), file}, "STRAIGHT_JOIN(c, o)"},
		{[]string{"advise", file}, "lacks the sharding key customer.id"},
	} {
		output, err := exec.Command(*binary, append(c.args, "--backend", login.Addr, "--user", login.User, "--database", login.Database)...).CombinedOutput()
		if err != nil || !strings.Contains(string(output), c.want) {
			t.Errorf("%s: %v, and no %q in\n%s", c.args[0], err, c.want, output)
		}
	}
}
