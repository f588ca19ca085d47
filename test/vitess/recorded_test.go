package vitess_test

import (
	"encoding/json"
	"errors"
	"flag"
	"log/slog"
	"math"
	"os"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/vtgate"
	"github.com/planwright/planwright/stats"
)

var update = flag.Bool("update", false, "record the answers anew from the cluster, and the catalog if its file is missing")

const catalogFile, answersFile = "testdata/catalog.json", "testdata/answers.json"

var state = &session.State{Database: "shop", ClientCharset: "utf8mb4", Collation: "utf8mb4_0900_ai_ci", DivPrecision: 4, SelectLimit: math.MaxUint64}

// recording is the shop's catalog and vtgate's answers, as a cluster gave them.
type recording struct {
	*stats.Snapshot
	answers map[string][][]string
	// live, if set, is asked for the answers.
	live *stats.Loader
}

func load(t *testing.T) *stats.Loader {
	t.Helper()
	login := through(t, shop)
	loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), account.Config{Address: login.Addr, User: login.User})
	must(t, err)
	t.Cleanup(loader.Close)
	return loader
}

func recorded(t *testing.T) *recording {
	t.Helper()
	r := &recording{answers: map[string][][]string{}}
	data, err := os.ReadFile(answersFile)
	must(t, errors.Join(err, json.Unmarshal(data, &r.answers)))
	if *update {
		r.record(t)
	}
	r.Snapshot, err = stats.ReadFile(catalogFile)
	must(t, err)
	return r
}

func (r *recording) record(t *testing.T) {
	r.live = load(t)
	t.Cleanup(func() {
		data, err := json.MarshalIndent(r.answers, "", " ")
		must(t, errors.Join(err, os.WriteFile(answersFile, data, 0o600)))
	})
	if _, err := os.Stat(catalogFile); err == nil {
		return
	}
	var tables []*stats.Table
	for _, name := range []string{"customer", "lineitem", "nation", "orders"} {
		table := r.live.Snapshot().Table("shop", name)
		table.Stats.Sample = nil
		for _, column := range table.Stats.Columns {
			column.Common, column.Histogram = column.Common[:min(len(column.Common), 5)], nil
		}
		tables = append(tables, table)
	}
	must(t, stats.NewSnapshot(r.live.Snapshot().Server(), tables...).WriteFile(catalogFile))
}

func (r *recording) Ask(queries []string) (answers []session.Answer, err error) {
	if r.live != nil {
		answers, err = r.live.Ask(queries)
		for i, answer := range answers {
			r.answers[queries[i]] = answer.Rows
		}
		return answers, err
	}
	for _, query := range queries {
		answers = append(answers, session.Answer{Rows: r.answers[query]})
	}
	return answers, nil
}

func (*recording) Refresh(...schema.Name) bool { return true }

func TestTheCatalogCoversAllShards(t *testing.T) {
	loader := load(t)
	for name, rows := range map[string]float64{"nation": 25, "orders": 15000, "web_sales": 30000, "lineitem": 60000} {
		if table := loader.Snapshot().Table("shop", name); table == nil || table.Stats == nil || math.Abs(table.Stats.Rows/rows-1) > 0.15 {
			t.Errorf("%s does not have about %g rows: %v", name, rows, loader.Err())
		}
	}
}

func TestRulesAndOrdersFollowTheVSchema(t *testing.T) {
	planner := optimizer.New(stats.Fixed(recorded(t).Snapshot), optimizer.DefaultSettings(), slog.Default())
	for _, c := range []struct{ why, sql, want string }{
		{"the primary key holds the sharding key", "SELECT DISTINCT id, tier FROM customer", "SELECT customer.id"},
		{"each shard can hold the same email", "SELECT DISTINCT email, tier FROM customer", "SELECT DISTINCT"},
		{"a reference table is whole in each shard", "SELECT DISTINCT name, region_id FROM nation", "SELECT nation.name"},
		{"few rows should send the queries", joinAcrossShards, "FROM customer c STRAIGHT_JOIN orders o"},
		{"it has the best order", "SELECT c.name FROM orders o JOIN customer c ON c.id = o.customer_id WHERE o.id = 5", "FROM orders o JOIN customer c"},
		{"the shards join these themselves", "SELECT l.price FROM orders o JOIN lineitem l ON l.order_id = o.id", "FROM orders o JOIN lineitem l"},
	} {
		if got := planner.Explain([]byte(c.sql), state, nil).SQL; !strings.Contains(got, c.want) {
			t.Errorf("%s, but it became %s", c.why, got)
		}
	}
}

func TestTheFormsThatVtgateGetsWrongAreFound(t *testing.T) {
	const filterInBranch = "SELECT id FROM shop.customer UNION ALL SELECT n FROM (SELECT MAX(id) AS n FROM shop.orders) t WHERE n > 5"
	const derivedInNest = "SELECT c.id FROM shop.customer c LEFT JOIN ((SELECT id FROM shop.orders) d JOIN shop.orders o ON o.id = d.id) ON d.id = c.id"
	const limitUnderHashJoin = "SELECT c.name, o.n FROM shop.customer c STRAIGHT_JOIN " +
		"(SELECT clerk_id, SUM(id) AS n FROM shop.orders GROUP BY clerk_id) o ON o.clerk_id = c.nation_id ORDER BY c.name LIMIT 5"
	const subqueryInDerived = "SELECT d.id FROM (SELECT id FROM shop.orders WHERE clerk_id IN (SELECT nation_id FROM shop.customer)) d"
	const absentRow = "SELECT o.id FROM shop.orders o WHERE NOT EXISTS (SELECT 1 FROM shop.orders p WHERE p.id = o.id AND p.id = 1)"
	const unlikeValues = "SELECT id FROM shop.orders WHERE IFNULL(id, 1) = 1 OR (clerk_id = 2 OR clerk_id = '3')"
	r := recorded(t)
	for sql, want := range map[string]engine.Fault{
		"SELECT o.id, c.name FROM shop.orders o JOIN shop.customer c ON c.id = o.customer_id":                         {},
		"SELECT status, COUNT(*) FROM shop.orders GROUP BY status":                                                    {},
		"SELECT COUNT(product_id) FROM (SELECT DISTINCT product_id FROM shop.lineitem) t":                             engine.RegroupsDerived,
		"SELECT id FROM shop.customer UNION ALL SELECT id FROM shop.orders ORDER BY 1":                                engine.DropsUnionOrder,
		"SELECT id FROM shop.customer UNION ALL SELECT id FROM shop.orders ORDER BY id":                               {},
		"SELECT a.v, b.v FROM (SELECT COUNT(*) AS v FROM shop.orders) a, (SELECT COUNT(*) AS v FROM shop.customer) b": engine.NestsDerived,
		"SELECT id FROM shop.orders WHERE (NOT clerk_id = 1) = 0":                                                     engine.MisreadsNestedTest,
		"SELECT SUM(id + 1) FROM shop.orders":                                                                         engine.NamesAfterBindVariable,
		"SELECT SUM(id = ?) FROM shop.nation":                                                                         engine.NamesAfterParameter,
		limitUnderHashJoin:                                                                                            engine.LimitsEarly,
		"SELECT id FROM (SELECT id FROM shop.nation WHERE id IN (SELECT id FROM shop.nation) LIMIT 3) t":              engine.DropsDerivedLimit,
		"SELECT status FROM (SELECT DISTINCT status FROM shop.orders) t":                                              engine.KeepsDuplicates,
		absentRow:         engine.RoutesByAbsentRow,
		unlikeValues:      engine.ListsUnlikeValues,
		subqueryInDerived: engine.SplitsSubquery,
		filterInBranch:    engine.FiltersInBranch,
		derivedInNest:     engine.LosesKeptRows,
		"SELECT status FROM shop.orders WHERE id = '02'":                                                      engine.RoutesByOtherType,
		"SELECT GROUP_CONCAT(status) FROM shop.orders":                                                        engine.SplitsRareConstruct,
		"SELECT x FROM (SELECT id + clerk_id AS x FROM shop.orders) t":                                        engine.NestsDerived,
		"SELECT id FROM shop.nation UNION ALL SELECT id FROM shop.orders":                                     engine.RepeatsReferenceRows,
		"SELECT id FROM shop.customer WHERE id NOT IN (SELECT customer_id FROM shop.orders)":                  engine.SplitsSubquery,
		"SELECT c.id FROM shop.customer c JOIN shop.orders o ON o.coupon = c.id":                              engine.RoutesByOtherType,
		"SELECT c.id FROM shop.customer c JOIN shop.orders o ON o.total < c.balance":                          engine.JoinsOtherTypes,
		"SELECT COALESCE(o.total, o.id) FROM shop.customer c LEFT JOIN shop.orders o ON o.customer_id = c.id": engine.ComputesNullExtended,
		"SELECT status FROM shop.orders UNION SELECT id FROM shop.customer":                                   engine.OrdersInGateway,
		"SELECT SUM(total) / COUNT(*) AS mean FROM shop.orders":                                               engine.ComputesInGateway,
	} {
		var lexed sqltext.Lexed
		lexed.Read([]byte(sql), state.Dialect(), nil)
		statement, declined := bind.Bind(&lexed, state, r.Snapshot)
		if declined != nil {
			t.Fatalf("%s: %v", sql, declined)
		}
		answers, err := r.Ask([]string{vtgate.Explain + sql})
		must(t, err)
		plan, err := vtgate.ReadPlan(answers[0].Rows)
		if err != nil {
			t.Errorf("%s: %v", sql, err)
		} else if got := facts.GatewayFault(statement, plan); got != want.Form {
			t.Errorf("%s has %q, not %q", sql, got, want.Form)
		}
	}
}
