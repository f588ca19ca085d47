package rewrite_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

// flatCosts gives every text one high cost, so that the search returns all that it tries.
type flatCosts struct{}

func (flatCosts) Cost(*query.Statement) float64  { return 1e9 }
func (flatCosts) Negligible(float64) bool        { return false }
func (flatCosts) HotKeys(*query.Column) []string { return nil }

// migrated is a catalog in which every table has gained a first column, and an index on it.
type migrated struct {
	bind.Catalog
	tables map[*schema.Table]*schema.Table
}

func (m migrated) Definition(database, name string) *schema.Table {
	old := m.Catalog.Definition(database, name)
	if old == nil || old.View != nil {
		return old
	}
	if m.tables[old] == nil {
		table := *old
		table.Columns = slices.Concat([]*schema.Column{{Name: "added_to_" + name, Type: "int", Nullable: true}}, old.Columns)
		table.Indexes, table.ForeignKeys = []*schema.Index{{Name: "added", Kind: "BTREE", Parts: []schema.IndexPart{{Column: 0}}}}, nil
		for _, index := range old.Indexes {
			moved := *index
			moved.Parts = slices.Clone(index.Parts)
			for i := range moved.Parts {
				moved.Parts[i].Column++
			}
			table.Indexes = append(table.Indexes, &moved)
		}
		for _, key := range old.ForeignKeys {
			key.Columns = slices.Clone(key.Columns)
			for i := range key.Columns {
				key.Columns[i]++
			}
			table.ForeignKeys = append(table.ForeignKeys, key)
		}
		m.tables[old] = &table
	}
	return m.tables[old]
}

type replayRig struct {
	catalog bind.Catalog
	state   *session.State
}

func newReplayRig(t *testing.T, db *testdb.DB) replayRig {
	t.Helper()
	login := account.Config{Address: db.Addr, User: db.User, Password: db.Password}
	loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { loader.Close() })
	state, err := dial(t, db, login).State()
	if err != nil {
		t.Fatal(err)
	}
	return replayRig{catalog: loader.Snapshot(), state: state}
}

// bind returns nil for a statement that no rule may touch.
func (r replayRig) bind(sql string) *query.Statement {
	var shape sqltext.Lexed
	shape.Read([]byte(sql), r.state.Dialect(), nil)
	statement, declined := bind.Bind(&shape, r.state, r.catalog)
	if declined != nil || facts.ServerFault(statement) != "" {
		return nil
	}
	return statement
}

var (
	listOfLiterals = regexp.MustCompile(`(?i)\bIN \((\d+|'[^']*'), `)
	longNumber     = regexp.MustCompile(`([=<>] )(\d{3,8})\b`)
)

// sameShape returns other texts of a statement's shape.
func sameShape(sql string) map[string]string {
	return map[string]string{
		"other spacing":   strings.NewReplacer(" + ", "  +  ", "COUNT(*)", "COUNT( * )", " FROM ", "\nFROM ").Replace(sql),
		"longer IN lists": listOfLiterals.ReplaceAllString(sql, "$0$1, "),
		"other literals": longNumber.ReplaceAllStringFunc(sql, func(match string) string {
			n, _ := strconv.Atoi(match[2:])
			return match[:2] + strconv.Itoa(n+1)
		}),
	}
}

// check replays every variant that the search finds, and returns the rules that took part.
func (r replayRig) check(t *testing.T, sql string, options rewrite.Options) (rules []string) {
	t.Helper()
	statement := r.bind(sql)
	if statement == nil {
		return nil
	}
	searching := options
	searching.Estimator = flatCosts{}
	result := rewrite.Run(statement, searching)
	for _, found := range append(result.Alternatives, result.Plain) {
		if facts.ServerFault(found.Statement) != "" {
			continue
		}
		var steps []rewrite.Step
		if stored, err := json.Marshal(found.Steps); err != nil || json.Unmarshal(stored, &steps) != nil {
			t.Fatalf("%v cannot be stored", found.Steps)
		}
		replayed, err := rewrite.Replay(r.bind(sql), steps, options)
		if err != nil {
			t.Fatalf("%s\n%v", sql, err)
		}
		want, _ := found.Statement.Text()
		if got, _ := replayed.Statement.Text(); got != want || replayed.Risks != found.Risks {
			t.Errorf("%v\nreplays as %s\nand was   %s", steps, got, want)
		}
		others := map[string]*query.Statement{"an added column": replayRig{migrated{r.catalog, map[*schema.Table]*schema.Table{}}, r.state}.bind(sql)}
		for difference, text := range sameShape(sql) {
			others[difference] = r.bind(text)
		}
		for difference, other := range others {
			if other == nil {
				continue
			}
			if _, err := rewrite.Replay(other, steps, options); err != nil {
				t.Errorf("%s\nwith %s: %v", sql, difference, err)
			}
		}
		rules = append(rules, found.Rules()...)
	}
	return rules
}

func TestReplayMakesTheTextThatTheSearchMade(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadSchema(t, db)
		db.LoadShop(t)
		rig := newReplayRig(t, db)
		config := rewrite.DefaultConfig()
		config.TrustForeignKeys = true
		var texts, replayed []string
		for _, rule := range rewrite.Names() {
			_, fixtures := readFixtures(t, rule)
			for _, f := range fixtures {
				texts = append(texts, f.sql)
			}
		}
		for _, q := range workload.Queries() {
			texts = append(texts, q.SQL)
		}
		for _, sql := range texts {
			replayed = append(replayed, rig.check(t, sql, rewrite.Options{Config: config})...)
			replayed = append(replayed, rig.check(t, sql, rewrite.Options{Config: config, Force: true})...)
		}
		// These two need more than a catalog. TestRules replays them, as it traces each step.
		replayed = append(replayed, "read_summary_table", "split_skewed_join")
		for _, rule := range rewrite.Names() {
			if !slices.Contains(replayed, rule) {
				t.Errorf("no step of %s was replayed", rule)
			}
		}
		t.Run("refusals", func(t *testing.T) { testRefusals(t, rig) })
		t.Run("no literals", func(t *testing.T) { testStepsHoldNoLiteral(t, rig) })
		t.Run("few steps left", func(t *testing.T) { testSearchLeavesSteps(t, rig) })
	})
}

func testSearchLeavesSteps(t *testing.T, rig replayRig) {
	const sql = "SELECT c.segment, SUM(o.total) FROM orders o JOIN customer c ON c.id = o.customer_id WHERE o.clerk_id IN (1, 2) GROUP BY c.segment"
	options, tired := rewrite.Options{Config: rewrite.DefaultConfig(), Estimator: flatCosts{}}, rig.bind(sql)
	for !tired.HalfSpent() {
		tired.Spend(1000)
	}
	if whole, short := rewrite.Run(rig.bind(sql), options), rewrite.Run(tired, options); len(short.Alternatives) >= len(whole.Alternatives) {
		t.Errorf("it found %d alternatives, and %d with all its steps", len(short.Alternatives), len(whole.Alternatives))
	}
}

func testRefusals(t *testing.T, rig replayRig) {
	distinct := rewrite.Step{Rule: "remove_distinct", Change: "DISTINCT"}
	const idle = "SELECT DISTINCT id, a FROM t"
	for _, c := range []struct {
		sql      string
		steps    []rewrite.Step
		disabled []string
		want     string
	}{
		{sql: "SELECT DISTINCT a, b FROM keyless", steps: []rewrite.Step{distinct}, want: "step 1, remove_distinct (DISTINCT): the rule's conditions do not hold"},
		{sql: idle, steps: []rewrite.Step{distinct, distinct}, want: "step 2"},
		{sql: idle, steps: []rewrite.Step{distinct}, disabled: []string{"remove_distinct"}, want: "switched off"},
		{sql: idle, steps: []rewrite.Step{{Rule: "remove_everything"}}, want: "no such rule"},
		{sql: idle, steps: []rewrite.Step{{Rule: "remove_distinct", Place: "from x", Change: "DISTINCT"}}, want: "no such place"},
		{sql: "SELECT DISTINCT id, (SELECT GROUP_CONCAT(c) FROM u) FROM t", steps: []rewrite.Step{distinct}, want: "order in which rows are read"},
		{sql: "SELECT id FROM t USE INDEX (a) WHERE DATE(dt) = '2024-01-01'", steps: []rewrite.Step{{Rule: "add_index_range"}}, want: "client's own hints"},
		{sql: "SELECT id FROM t WHERE DATE(dt) = 'soon'", steps: []rewrite.Step{{Rule: "add_index_range"}}, want: "conditions do not hold"},
		{
			sql: "SELECT id FROM both_sides WHERE a = 1", steps: []rewrite.Step{{Rule: "push_predicate_into_union", Change: "condition 1"}},
			disabled: []string{"expand_view"}, want: "conditions do not hold",
		},
	} {
		config := rewrite.DefaultConfig()
		config.Disabled = c.disabled
		if _, err := rewrite.Replay(rig.bind(c.sql), c.steps, rewrite.Options{Config: config}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s with %v gives %v, want %q", c.sql, c.steps, err, c.want)
		}
	}
}

func testStepsHoldNoLiteral(t *testing.T, rig replayRig) {
	statement := rig.bind("SELECT x.* FROM (SELECT 'secret', a FROM t UNION ALL SELECT 'secret', a FROM u) x")
	options := rewrite.Options{Config: rewrite.DefaultConfig(), Force: true}
	variant := rewrite.Run(statement, options).Alternatives[0]
	if !slices.Contains(variant.Rules(), "pull_up_constants") {
		t.Fatalf("the rules were %v", variant.Rules())
	}
	for i, firing := range variant.Trace(statement, options) {
		if text := variant.Steps[i].String() + ": " + firing.Detail; strings.Contains(text, "secret") {
			t.Error(text)
		}
	}
}
