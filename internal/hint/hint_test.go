package hint_test

import (
	"encoding/json"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

var (
	mysql84 = engine.Server{Flavor: engine.MySQL, Version: 80402}
	mysql57 = engine.Server{Flavor: engine.MySQL, Version: 50720}
	mariaDB = engine.Server{Flavor: engine.MariaDB, Version: 101119}
)

// catalog gives every name a table (id, parent, n) with an index on parent, and no statistics.
type catalog struct {
	server engine.Server
	alter  func(*schema.Table)
}

func (c catalog) Server() engine.Server { return c.server }

func (c catalog) Definition(database, name string) *schema.Table {
	table := &schema.Table{
		Schema: database, Name: name, Engine: "InnoDB",
		Columns: []*schema.Column{{Name: "id", Type: "int"}, {Name: "parent", Type: "int"}, {Name: "n", Type: "int"}},
		Indexes: []*schema.Index{
			{Name: "PRIMARY", Unique: true, Parts: []schema.IndexPart{{Column: 0}}},
			{Name: "by_parent", Parts: []schema.IndexPart{{Column: 1}}},
		},
	}
	if c.alter != nil {
		c.alter(table)
	}
	return table
}

func (c catalog) bind(t *testing.T, sql string) *query.Statement {
	t.Helper()
	state := &session.State{
		Database: "d", ClientCharset: "utf8mb4", ResultsCharset: "utf8mb4", Collation: "utf8mb4_general_ci",
		SelectLimit: math.MaxUint64, DivPrecision: 4,
	}
	var shape sqltext.Lexed
	shape.Read([]byte(sql), state.Dialect(), nil)
	statement, declined := bind.Bind(&shape, state, c)
	if declined != nil {
		t.Fatalf("%s: %v", sql, declined)
	}
	return statement
}

// apply takes a set in its stored form.
func apply(t *testing.T, statement *query.Statement, stored string) (string, error) {
	t.Helper()
	var set hint.Set
	if err := json.Unmarshal([]byte("["+stored+"]"), &set); err != nil {
		t.Fatal(err)
	}
	_, refusal := hint.Apply(statement, set)
	text, err := statement.Text()
	if err != nil {
		t.Fatal(err)
	}
	return text, refusal
}

const (
	join     = "SELECT a.id FROM a JOIN b ON b.parent = a.id WHERE a.n IN (1, 2)"
	nested   = "SELECT a.id FROM a JOIN b ON b.parent = a.id AND b.n IN (SELECT n FROM x) WHERE a.n IN (1, 2) AND EXISTS (SELECT 1 FROM y WHERE y.parent = a.id)"
	order    = `{"kind": "join_order", "tables": [{"alias": "b"}, {"alias": "a"}]}`
	force    = `{"kind": "force_index", "tables": [{"alias": "b"}], "indexes": ["by_parent"]}`
	hashJoin = `{"kind": "hash_join", "tables": [{"alias": "b"}], "buffer_bytes": 1048576, "memory_bytes": 4194304}`
)

func TestSetOutlivesLiteralsAndAddedColumns(t *testing.T) {
	grow := func(table *schema.Table) {
		table.Columns = slices.Insert(table.Columns, 1, &schema.Column{Name: "added", Type: "int"})
		table.Indexes[1].Parts[0].Column = 2
		table.Indexes = slices.Insert(table.Indexes, 1, &schema.Index{Name: "by_added", Parts: []schema.IndexPart{{Column: 1}}})
	}
	for name, c := range map[string]struct {
		server         engine.Server
		sql, set, want string
	}{
		"MySQL":     {mysql84, join, order + "," + force, "SELECT /*+ JOIN_ORDER(b, a) INDEX(b by_parent) */ a.id FROM a JOIN b"},
		"MySQL 5.7": {mysql57, join, order + "," + force, "SELECT STRAIGHT_JOIN a.id FROM b FORCE INDEX (by_parent) JOIN a ON"},
		"hash join": {mariaDB, join, hashJoin, "SET STATEMENT join_cache_level=6, join_buffer_size=1048576, join_buffer_space_limit=4194304,"},
		"subquery":  {mysql84, nested, `{"kind": "first_match", "block": "/2"}`, "EXISTS (SELECT /*+ SEMIJOIN(FIRSTMATCH) */ 1"},
		"subquery after a new order": {
			mariaDB, nested, order + `, {"kind": "ignore_index", "tables": [{"block": "/2", "alias": "y"}], "indexes": ["by_parent"]}`,
			"FROM y IGNORE INDEX (by_parent) WHERE",
		},
		"outer joins that WHERE makes inner": {
			mariaDB, "SELECT a.id FROM a LEFT JOIN b ON b.parent = a.id LEFT JOIN c ON c.parent = b.id LEFT JOIN e ON e.id = a.n WHERE c.n IN (1, 2)", order,
			"FROM b JOIN a ON b.parent = a.id JOIN c ON c.parent = b.id LEFT JOIN e ON",
		},
		"unlike types within one table": {mysql84, join + " AND a.n = CONCAT(a.id, a.parent)", order, "JOIN_ORDER(b, a)"},
		"merged table": {
			mysql84, "SELECT 1 FROM (" + join + ") t JOIN c ON c.id = t.id",
			`{"kind": "join_order", "tables": [{"block": "/1", "alias": "b"}, {"alias": "c"}, {"block": "/1", "alias": "a"}]}`,
			"JOIN_ORDER(b@merged1, c, a@merged1) */ 1 FROM (SELECT /*+ QB_NAME(merged1) */",
		},
	} {
		t.Run(name, func(t *testing.T) {
			first, err := apply(t, catalog{server: c.server}.bind(t, c.sql), c.set)
			if err != nil || !strings.Contains(first, c.want) {
				t.Fatalf("got %s, %v\nwant %s", first, err, c.want)
			}
			other := strings.NewReplacer("(1, 2)", "(7, 8, 9, 10)").Replace
			if later, err := apply(t, catalog{c.server, grow}.bind(t, other(c.sql)), c.set); err != nil || later != other(first) {
				t.Errorf("got %s, %v\nwant %s", later, err, other(first))
			}
		})
	}
}

func TestRefusalSaysWhyAndChangesNothing(t *testing.T) {
	for want, c := range map[string]struct {
		catalog  catalog
		sql, set string
	}{
		"no table b":                 {catalog{server: mysql84}, "SELECT 1 FROM a JOIN b z", order},
		`no block "/1"`:              {catalog{server: mysql84}, join, order + `, {"kind": "first_match", "block": "/1"}`},
		"no visible index by_parent": {catalog{mariaDB, func(t *schema.Table) { t.Indexes = t.Indexes[:1] }}, join, order + "," + force},
		"d.b has no visible index":   {catalog{mysql84, func(t *schema.Table) { t.Indexes[1].Invisible = true }}, join, force},
		"needs one base table":       {catalog{server: mysql84}, "SELECT 1 FROM (SELECT id FROM a) b", force},
		"hash_join hint: the server": {catalog{server: mysql57}, join, order + "," + hashJoin},
		"no_split hint: the server":  {catalog{server: mysql84}, join, `{"kind": "no_split"}`},
		"does not know it":           {catalog{server: mysql84}, join, `{"kind": "merge_join"}`},
		"buffer_bytes must":          {catalog{server: mysql84}, join, `{"kind": "hash_join"}`},
		"names no table":             {catalog{server: mariaDB}, join, `{"kind": "join_order"}`},
		"given twice":                {catalog{server: mariaDB}, join, order + "," + order},
		"no FROM clause has":         {catalog{server: mariaDB}, strings.Replace(join, "JOIN", "LEFT JOIN", 1), order},
		"has this order":             {catalog{server: mariaDB}, strings.Replace(join, "JOIN", "LEFT JOIN", 1) + " AND (b.n = 1 OR b.n IS NULL)", order},
		"compares different":         {catalog{server: mysql84}, "SELECT 1 FROM (SELECT x.n, y.id FROM x, y) a, b WHERE a.n = CONCAT(a.id)", order},
		"end the comment":            {catalog{server: mysql84}, "SELECT 1 FROM a `*/`", `{"kind": "join_order", "tables": [{"alias": "*/"}]}`},
		"hints of its own":           {catalog{server: mysql84}, strings.Replace(join, "JOIN", "STRAIGHT_JOIN", 1), order},
		"order in which rows":        {catalog{server: mysql84}, strings.Replace(join, "a.id", "GROUP_CONCAT(a.id)", 1), order},
		"different types":            {catalog{mysql84, func(t *schema.Table) { t.Columns[1].Type = "varbinary" }}, join, order},
		"do not hash alike":          {catalog{mariaDB, func(t *schema.Table) { t.Columns[1].Unsigned = true }}, join, hashJoin},
	} {
		t.Run(want, func(t *testing.T) {
			statement := c.catalog.bind(t, c.sql)
			before, _ := statement.Text()
			if after, err := apply(t, statement, c.set); err == nil || !strings.Contains(err.Error(), want) || after != before {
				t.Errorf("got %v, and %s", err, after)
			}
		})
	}
}
