package vitess_test

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/vtcluster"
	"github.com/planwright/planwright/internal/vtgate"
	"github.com/planwright/planwright/stats"
)

func TestAJoinIsHashedOnlyWhereVtgateGetsItRight(t *testing.T) {
	const joined = " FROM orders o JOIN customer c ON c.id = o.customer_id"
	settings := optimizer.DefaultSettings()
	// Only vtgate's plan would show that this rule's text cannot be sent.
	settings.Rules.Disabled = []string{"push_aggregate_below_join"}
	planner := optimizer.New(stats.Fixed(recorded(t).Snapshot), settings, slog.Default())
	for _, c := range []struct {
		why, sql string
		hashed   bool
	}{
		{"every order would send a query", "SELECT o.id, c.name" + joined, true},
		{"there is a sum", "SELECT c.segment, SUM(o.total)" + joined + " GROUP BY c.segment", true},
		{"the kept side is read once too", "SELECT c.id, o.id FROM customer c LEFT JOIN orders o ON o.customer_id = c.id", true},
		{"one order sends one query", "SELECT c.name" + joined + " WHERE o.id = 5", false},
		{"vtgate would group by the wrong column", "SELECT c.nation_id, MAX(o.total)" + joined + " GROUP BY c.nation_id", false},
		{"vtgate may make groups of a DISTINCT", "SELECT DISTINCT c.nation_id, o.clerk_id" + joined, false},
		{"vtgate would send the whole status", "SELECT LEFT(o.status, 1) AS s" + joined, false},
		{"the shards would get the LIMIT", "SELECT o.id, c.name" + joined + " ORDER BY o.total, o.id LIMIT 5", false},
		{"vtgate hashes on one equality", "SELECT o.id" + joined + " AND c.nation_id = o.clerk_id", false},
		{"the keys are no integers", "SELECT o.id FROM orders o JOIN customer c ON c.phone = o.coupon", false},
		{"a tablet sends at most 10,000 rows", "SELECT l.price FROM customer c JOIN lineitem l ON l.product_id = c.id", false},
		{"the ON reads the kept side", "SELECT c.id, o.id FROM customer c LEFT JOIN orders o ON o.customer_id = c.id AND c.nation_id > 1", false},
		{"vtgate tells 'a' from 'a '", "SELECT o.status, COUNT(*) FROM customer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY o.status", false},
		{"vtgate refuses a zero date", "SELECT o.created_at, COUNT(*) FROM customer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY o.created_at", false},
		{"a filter could fail on rows that nothing looks up", "SELECT c.id, o.id FROM customer c LEFT JOIN orders o ON o.customer_id = c.id AND o.note REGEXP o.coupon", false},
	} {
		if got := planner.Explain([]byte(c.sql), state, nil).SQL; strings.Contains(got, "LIMIT 9223372036854775807") != c.hashed {
			t.Errorf("%s, but it became %s", c.why, got)
		}
	}
}

func TestAnExistsAcrossShardsRunsOnce(t *testing.T) {
	const sql = "SELECT c.id FROM customer c WHERE EXISTS (SELECT 1 FROM orders o WHERE o.customer_id = c.id AND o.total > 100)"
	planner := optimizer.New(stats.Fixed(recorded(t).Snapshot), optimizer.DefaultSettings(), slog.Default())
	if got := planner.Explain([]byte(sql), state, nil).SQL; !strings.Contains(got, "c.id IN (SELECT") {
		t.Errorf("it became %s", got)
	}
}

func TestAutoModeProvesAHashedJoin(t *testing.T) {
	const sql = "SELECT c.segment, SUM(o.total) AS amount FROM orders o JOIN customer c ON c.id = o.customer_id GROUP BY c.segment"
	if shape := startProxy(t, shop).callUntilRewritten(sql); shape.Mismatch > 0 || !strings.Contains(fmt.Sprint(shape.Hints), "HASH_JOIN") {
		t.Errorf("the shape is %+v", shape)
	}
}

func TestTextThatDiffersInTrailingSpacesIsGroupedWhereItWas(t *testing.T) {
	r := startProxy(t, shop, "--mode", "rewrite", "--force")
	shard := dial(t, dbserver.Login{Addr: *shards, User: "root"})
	must(t, shard.Exec("UPDATE "+shop.Database(0)+".orders SET priority = CONCAT(priority, ' ') WHERE id % 4 = 0 AND id < 200"))
	defer func() {
		must(t, shard.Exec("UPDATE "+shop.Database(0)+".orders SET priority = TRIM(priority) WHERE id < 200"))
	}()
	r.callUntilRewritten("SELECT DISTINCT b.customer_id, b.priority FROM orders a JOIN orders b ON a.customer_id = b.customer_id WHERE a.id < 200 AND b.id < 200")
}

// vtgate reports that under the code of a KILL, after which the original is not tried.
func TestAResultBeyondATabletsLimitFallsBack(t *testing.T) {
	const sql = "SELECT a.id, b.v FROM a JOIN b ON b.id = a.k"
	through(t, shop)
	cluster, err := vtcluster.New(t.Context())
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Close()) })
	cluster.MostRows = 10000
	keyspace := vtcluster.Keyspace{Name: "limited", ShardBy: map[string]string{"a": "id", "b": "id"}}
	must(t, cluster.Serve(t.Context(), keyspace))
	server := dial(t, dbserver.Login{Addr: cluster.MySQL.Addr, User: "root"})
	must(t, server.Exec("CREATE DATABASE source", "USE source", "CREATE TABLE a (id INT PRIMARY KEY, k INT NOT NULL)", "CREATE TABLE b (id INT PRIMARY KEY, v INT)",
		"INSERT INTO a WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 200) SELECT i, i % 50 FROM n", "INSERT INTO b SELECT * FROM a"))
	must(t, cluster.Deal(t.Context(), "source", keyspace))

	r := startProxyBefore(t, cluster.Login(keyspace.Name), "--mode", "rewrite")
	before := r.callUntilRewritten(sql)
	must(t, server.Exec("INSERT INTO "+keyspace.Database(0)+".b SELECT 2 * (x.id * 200 + y.id), 0 FROM a x, a y WHERE x.id <= 60"))
	if after := r.call(sql); after.Fallbacks == before.Fallbacks {
		t.Errorf("the shape is %+v", after)
	}
}

// The plans are outlines of vtgate's, most of them from one without schema tracking.
func TestFormsUnderOutlinedPlansAreFound(t *testing.T) {
	const distinct, join = `{"OperatorType": "Distinct", "Collations": ["(0:2)", "(1:3)"]}`, `{"OperatorType": "Join", "Variant": "HashJoin", "ComparisonType": "-1"}`
	const joined = " FROM orders o JOIN customer c ON "
	catalog := recorded(t).Snapshot
	nation := catalog.Table("shop", "nation")
	nation.Indexes = append(nation.Indexes, &schema.Index{Name: "words", Kind: "FULLTEXT", Parts: []schema.IndexPart{{Column: 1}}})
	for _, c := range []struct {
		plan, sql string
		want      engine.Fault
	}{
		{distinct, "SELECT DISTINCT email, nation_id FROM customer", engine.HashesUntyped},
		{distinct, "SELECT DISTINCT email, id FROM customer", engine.Fault{}},
		{join, "SELECT o.status, COUNT(*) AS n" + joined + "c.id = o.customer_id GROUP BY o.status", engine.HashesUntyped},
		{join, "SELECT o.id" + joined + "c.phone = o.coupon", engine.HashesUntyped},
		{join, "SELECT o.id" + joined + "c.id = o.customer_id", engine.Fault{}},
		{join, "SELECT -o.id AS n" + joined + "c.id = o.customer_id", engine.ComputesInGateway},
		{`{"OperatorType": "Route", "Variant": "Reference"}`, "SELECT id, 0 AS k FROM nation ORDER BY 1, 2", engine.SortsByLiteral},
		{`{"OperatorType": "Route", "Variant": "None"}`, "SELECT o.id FROM orders o LEFT JOIN customer c ON c.id = o.customer_id AND c.nation_id > NULL", engine.RoutesNowhere},
		{`{"OperatorType": "Route", "Variant": "Reference"}`, "SELECT id FROM nation WHERE EXISTS (SELECT 1 FROM nation a WHERE a.id IN (SELECT id FROM nation))", engine.SplitsSubquery},
		{`{"OperatorType": "Route", "Variant": "Reference"}`, "SELECT id FROM nation WHERE EXISTS (SELECT 1 FROM (SELECT * FROM nation) d WHERE d.id = nation.id)", engine.SplitsSubquery},
		{`{"OperatorType": "Filter"}`, "SELECT o.id" + joined + "c.id = o.customer_id WHERE o.id IN (SELECT clerk_id FROM orders)", engine.SplitsSubquery},
		{`{"OperatorType": "Route", "Variant": "Unsharded"}`, "SELECT MATCH (name) AGAINST ('a') AS score FROM nation", engine.ScoresSearchAnew},
	} {
		var lexed sqltext.Lexed
		lexed.Read([]byte(c.sql), state.Dialect(), nil)
		statement, declined := bind.Bind(&lexed, state, catalog)
		plan, err := vtgate.ReadPlan([][]string{{c.plan}})
		if must(t, err); declined != nil || facts.GatewayFault(statement, plan) != c.want.Form {
			t.Errorf("%s does not have %q: %v", c.sql, c.want.Form, declined)
		}
	}
}
