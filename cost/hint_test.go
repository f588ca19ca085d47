package cost

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/session"
)

const (
	recall     = "SELECT c.name FROM customer c JOIN sale s ON s.customer = c.id JOIN product p ON p.id = s.product WHERE p.recalled = 1"
	badOrder   = "1 SIMPLE c ALL -; 1 SIMPLE s ref by_customer; 1 SIMPLE p eq_ref PRIMARY"
	goodOrder  = "1 SIMPLE p ALL -; 1 SIMPLE s ref by_product; 1 SIMPLE c eq_ref PRIMARY"
	lastSemi   = "; 1 SIMPLE <subquery2> eq_ref key; 2 MATERIALIZED t range PRIMARY"
	everySale  = "SELECT p.brand, SUM(amount) FROM product p JOIN sale s ON s.product = p.id GROUP BY p.brand"
	noIndex    = "SELECT COUNT(*) FROM product p JOIN customer c ON c.city = p.brand WHERE p.id < 500"
	byProduct  = "SELECT product, SUM(amount) FROM sale GROUP BY product"
	someSold   = "SELECT id FROM product p WHERE id < 20 AND EXISTS (SELECT 1 FROM sale s WHERE s.product = p.id AND amount > 5)"
	mostSold   = "SELECT id FROM product p WHERE EXISTS (SELECT 1 FROM sale s WHERE s.product = p.id AND amount > 5)"
	allAtOnce  = "1 PRIMARY p range PRIMARY; 1 PRIMARY <subquery2> eq_ref key; 2 MATERIALIZED s ALL -"
	oneByOne   = "1 PRIMARY p range PRIMARY; 1 PRIMARY s ref by_product FirstMatch(p)"
	oneDay     = "SELECT SUM(amount) FROM sale WHERE status = 'closed' AND day < '2020-03-01'"
	byStatus   = "1 SIMPLE sale ref by_status"
	byDay      = "1 SIMPLE sale range by_day"
	unfiltered = "SELECT SUM(amount) FROM product p JOIN sale s ON s.product = p.id WHERE p.brand = 5"
)

func TestHints(t *testing.T) {
	for name, c := range map[string]struct {
		server  engine.Server
		sql     string
		explain Explain
		change  func(*Config)
		force   bool
		// want is part of the text, or empty if that must not change.
		want string
	}{
		"order":          {server: mysql84, sql: recall, explain: explains(badOrder, goodOrder), want: "/*+ JOIN_ORDER(p, s, c) */"},
		"order, MariaDB": {server: mariaDB, sql: recall, explain: explains(badOrder, goodOrder), want: "STRAIGHT_JOIN c.name FROM product p JOIN sale s ON"},
		"order, 5.7":     {server: mysql57, sql: recall, explain: explains(badOrder, goodOrder), want: "SELECT STRAIGHT_JOIN"},
		"order in a merged table": {
			server: mysql84, sql: "SELECT COUNT(*) FROM (" + recall + ") t", explain: explains(badOrder, goodOrder), want: "JOIN_ORDER(p@merged1,",
		},
		"order in a merged table, MariaDB": {
			server: mariaDB, sql: "SELECT COUNT(*) FROM (" + recall + ") t", explain: explains(badOrder, goodOrder), want: "p STRAIGHT_JOIN sale",
		},
		"order in one branch": {
			server: mysql84, sql: recall + " UNION ALL " + recall, want: "UNION ALL SELECT /*+ JOIN_ORDER",
			explain: explains(goodOrder+";"+strings.ReplaceAll(badOrder, "1 SIMPLE", "2 UNION"), goodOrder+";"+strings.ReplaceAll(goodOrder, "1 SIMPLE", "2 UNION")),
		},
		"order before a semijoin": {
			server: mysql84, sql: recall + " AND c.city IN (SELECT amount FROM sale t WHERE t.id < 9000)", want: "JOIN_PREFIX(p, s, c)",
			explain: explains(badOrder+lastSemi, badOrder+lastSemi, goodOrder+lastSemi),
		},
		"order that MySQL may not keep": {server: mysql84, sql: recall + " ORDER BY c.name", explain: explains(goodOrder), want: "JOIN_ORDER(p, s, c)"},
		"server is right":               {server: mysql84, sql: recall, explain: explains(goodOrder)},
		"forced":                        {server: mysql84, sql: recall, explain: explains(goodOrder), force: true, want: "JOIN_ORDER"},
		"hint has no effect":            {server: mariaDB, sql: recall, explain: explains(badOrder)},
		"order switched off":            {server: mysql84, sql: recall, explain: explains(badOrder, goodOrder), change: func(c *Config) { c.JoinOrder = false }},
		"wide margin":                   {server: mysql84, sql: recall, explain: explains(badOrder, goodOrder), change: func(c *Config) { c.Margin = 1000 }},
		"user's hint":                   {server: mysql84, sql: strings.Replace(recall, "sale s", "sale s USE INDEX (by_customer)", 1), force: true},
		"number joined to string":       {server: mysql84, sql: strings.Replace(recall, "= c.id", "= c.code", 1), force: true},
		"order-sensitive":               {server: mysql84, sql: strings.Replace(recall, "c.name", "GROUP_CONCAT(c.name)", 1), force: true},
		"outer join":                    {server: mysql84, sql: "SELECT 1 FROM sale s LEFT JOIN product p ON p.id = s.product AND recalled = 1", force: true, want: "JOIN_ORDER(s, p)"},
		"shared CTE":                    {server: mariaDB, sql: "WITH r AS (" + recall + ") SELECT * FROM r UNION ALL SELECT * FROM r", force: true},

		"hash":                {server: mysql84, sql: everySale, want: "JOIN_ORDER(p, s) NO_JOIN_INDEX(s by_product)"},
		"hash, MariaDB":       {server: mariaDB, sql: everySale, want: "IGNORE INDEX FOR JOIN (by_product)"},
		"hash, 5.7":           {server: mysql57, sql: everySale},
		"hash switched off":   {server: mysql84, sql: everySale, change: func(c *Config) { c.HashJoin = false }},
		"hash of a few rows":  {server: mysql84, sql: unfiltered},
		"hash without index":  {server: mariaDB, sql: noIndex, want: "SET STATEMENT join_cache_level=6"},
		"MySQL hashes itself": {server: mysql84, sql: noIndex},
		"hash within the cap": {server: mariaDB, sql: "SELECT COUNT(*) FROM sale a JOIN sale b ON a.amount = b.amount AND a.id < b.id", want: "join_buffer_size=4194304"},
		"hash beyond the cap": {
			server: mariaDB, sql: "SELECT COUNT(*) FROM sale a JOIN sale b ON a.amount = b.amount AND a.id < b.id", change: func(c *Config) { c.HashMemory = 1 << 20 },
		},

		"group index":          {server: mysql84, sql: byProduct, want: "NO_INDEX(sale by_product)"},
		"group index, MariaDB": {server: mariaDB, sql: byProduct, want: "IGNORE INDEX (by_product)"},
		"group index, 8.0.19":  {server: engine.Server{Flavor: engine.MySQL, Version: 80019}, sql: byProduct, want: "IGNORE INDEX (by_product)"},
		"covering index":       {server: mysql84, sql: "SELECT product, COUNT(*) FROM sale GROUP BY product"},
		"group index, limited": {server: mysql84, sql: byProduct + " ORDER BY product LIMIT 5"},
		"common value":         {server: mysql84, sql: "SELECT SUM(amount) FROM sale WHERE status = 'closed'", want: "NO_INDEX(sale by_status)"},
		"rare value":           {server: mysql84, sql: "SELECT SUM(amount) FROM sale WHERE status = 'open'"},
		"index switched off":   {server: mysql84, sql: byProduct, change: func(c *Config) { c.IgnoreIndex = false }},

		"index passed over":          {server: mysql84, sql: oneDay, explain: explains(byStatus, byDay), want: "/*+ INDEX(sale by_day) */"},
		"index passed over, MariaDB": {server: mariaDB, sql: oneDay, explain: explains(byStatus, byDay), want: "sale FORCE INDEX (by_day)"},
		"forcing switched off":       {server: mysql84, sql: oneDay, explain: explains(byStatus, byDay), change: func(c *Config) { c.IgnoreIndex = false }},
		"indexes to merge": {
			server: mysql84, sql: "SELECT * FROM sale WHERE day = '2020-05-05' OR product = 7", want: "INDEX(sale by_day, by_product)",
			explain: explains("1 SIMPLE sale ALL -", "1 SIMPLE sale index_merge by_day,by_product"),
		},
		"several tempting indexes": {
			server: mariaDB, sql: "SELECT SUM(amount) FROM sale WHERE status = 'closed' AND product > 5", want: "IGNORE INDEX (by_product, by_status)",
			explain: explains("1 SIMPLE sale ref by_status", "1 SIMPLE sale ALL -"),
		},

		"first match":                    {server: mysql84, sql: someSold, explain: explains(allAtOnce, oneByOne), change: func(c *Config) { c.IgnoreIndex = false }, want: "(SELECT /*+ SEMIJOIN(FIRSTMATCH) */"},
		"first match, MariaDB":           {server: mariaDB, sql: someSold, explain: explains(allAtOnce, oneByOne), want: "optimizer_switch='materialization=off"},
		"first match as it is":           {server: mysql84, sql: someSold, explain: explains(oneByOne)},
		"first match that fetches ahead": {server: mysql84, sql: mostSold, explain: explains(allAtOnce, oneByOne)},
		"first match that does not":      {server: mariaDB, sql: mostSold, explain: explains(allAtOnce, oneByOne), want: "materialization=off"},
		"first match that scans": {
			server: mariaDB, sql: someSold + " AND id > 0", explain: explains(allAtOnce, "1 PRIMARY p ALL -; 2 SUBQUERY s index by_day"),
		},
		"first match under LIMIT": {
			server: mariaDB, sql: strings.Replace(someSold, "id < 20 AND", "", 1) + " ORDER BY id LIMIT 5", want: "materialization=off",
			explain: explains(strings.Replace(allAtOnce, "range", "index", 1), strings.Replace(oneByOne, "range", "index", 1)),
		},
		"first match off": {server: mysql84, sql: someSold, explain: explains(allAtOnce, oneByOne), change: func(c *Config) { c.FirstMatch, c.IgnoreIndex = false, false }},
	} {
		t.Run(name, func(t *testing.T) {
			config := DefaultConfig()
			if c.change != nil {
				c.change(&config)
			}
			statement := bindTest(t, c.server, c.sql)
			before, _ := statement.Text()
			report, err := New(testCatalog(c.server), config).Hint(statement, c.explain, c.force)
			after, printErr := statement.Text()
			if err != nil || printErr != nil {
				t.Fatal(err, printErr)
			}
			if c.want == "" && (after != before || len(report.Hints) > 0) || !strings.Contains(after, c.want) {
				t.Errorf("got %s\nwant %q\n%+v", after, c.want, report.Blocks)
			}
			checkReplay(t, bindTest(t, c.server, c.sql), report, after)
		})
	}
}

// checkReplay stores a report's hints, and puts them on a fresh binding.
func checkReplay(t *testing.T, fresh *query.Statement, report Report, want string) {
	t.Helper()
	var set hint.Set
	stored, err := json.Marshal(report.Set)
	if err = errors.Join(err, json.Unmarshal(stored, &set)); err != nil {
		t.Fatal(err)
	}
	shown, err := hint.Apply(fresh, set)
	if got, _ := fresh.Text(); err != nil || got != want || !slices.Equal(shown, report.Hints) {
		t.Errorf("%s gives %s, %q, %v\nwant %s, %q", stored, got, shown, err, want, report.Hints)
	}
}

func TestReport(t *testing.T) {
	report, err := New(testCatalog(mysql84), DefaultConfig()).Thorough().Hint(bindTest(t, mysql84, recall), explains(badOrder, goodOrder), false)
	if err != nil || len(report.Blocks) != 1 || !report.Explained || report.Hinted*10 > report.Cost {
		t.Fatalf("got %+v, %v", report, err)
	}
	block := report.Blocks[0]
	if block.Server.Steps[0].Table != "c" || block.Chosen.Steps[0].Table != "p" || block.Chosen.Steps[0].Rows != 4 || !block.Applied {
		t.Errorf("got %+v", block)
	}
	if len(block.RunnersUp) != 2 || block.RunnersUp[0].Cost < block.Chosen.Cost || block.RunnersUp[1].Cost < block.RunnersUp[0].Cost {
		t.Errorf("runners-up: %+v", block.RunnersUp)
	}
	if got := block.Chosen.Steps[0].CountSQL; !strings.HasSuffix(got, "FROM product p WHERE p.recalled = 1") {
		t.Errorf("the first step is counted by %s", got)
	}
}

func TestPriceFollowsTheServerAndAddsNothing(t *testing.T) {
	model, statement := New(testCatalog(mysql84), DefaultConfig()), bindTest(t, mysql84, recall)
	bad, badErr := model.Price(statement, explains(badOrder))
	good, goodErr := model.Price(statement, explains(goodOrder))
	if text, _ := statement.Text(); badErr != nil || goodErr != nil || bad.Hinted != bad.Cost || !model.Beats(good, bad) || strings.Contains(text, "/*+") {
		t.Errorf("got %+v, %v and %+v, %v for %s", bad, badErr, good, goodErr, text)
	}
}

func TestFailedExplainAddsNoHint(t *testing.T) {
	denied := errors.New("denied")
	for want, ask := range map[error]Explain{
		denied:            func(*query.Statement) (*session.Rows, error) { return nil, denied },
		explain.ErrFormat: func(*query.Statement) (*session.Rows, error) { return &session.Rows{Names: []string{"EXPLAIN"}}, nil },
	} {
		statement := bindTest(t, mysql84, everySale)
		_, err := New(testCatalog(mysql84), DefaultConfig()).Hint(statement, ask, false)
		if text, _ := statement.Text(); !errors.Is(err, want) || strings.Contains(text, "/*+") {
			t.Errorf("got %v and %s, want %v", err, text, want)
		}
	}
}

func TestConfigNamesTheBadKey(t *testing.T) {
	if err := DefaultConfig().Validate(); err != nil {
		t.Fatal(err)
	}
	for key, spoil := range map[string]func(*Config){
		"margin":          func(c *Config) { c.Margin = 0.5 },
		"min_gain":        func(c *Config) { c.MinGain = -1 },
		"hash_memory":     func(c *Config) { c.HashMemory = 1 },
		"temp_table_size": func(c *Config) { c.TempTableSize = 0 },
		"exact_tables":    func(c *Config) { c.ExactTables = 40 },
	} {
		config := DefaultConfig()
		spoil(&config)
		if err := config.Validate(); err == nil || !strings.HasPrefix(err.Error(), key) {
			t.Errorf("%s: %v", key, err)
		}
	}
}
