package rewrite_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

var reverseScans = flag.Int("reverse-scans", 3000, "how many conditions to try under a descending primary key")

// sortedColumn has literals that lie close together: on its values, between them and at its type's limits.
type sortedColumn struct {
	name, declared, filled string
	literals               []string
}

var sortedColumns = []sortedColumn{
	{"a", "INT", "NULLIF(id % 5, 4)", strings.Fields("0 1 2 3 -1 1.6 2.4 '2' '2.4' 'Inf' 2e0 1+1 b w.e NULL")},
	{"u", "TINYINT UNSIGNED NOT NULL", "ELT(1 + id % 4, 0, 1, 254, 255)", strings.Fields("-1 0 0.4 1 254 254.6 255 300 '0' '255'")},
	{"i", "TINYINT", "ELT(1 + id % 4, -128, 0, 1, 127)", strings.Fields("-300 -128 -127.6 0 1 126 127 300")},
	{"p", "DECIMAL(4,2)", "ELT(1 + id % 4, 0, 0.02, 0.03, 99.99)", strings.Fields("0 1 0.016 0.02 0.024 0.03 '0.02' 0.02e0 99.99 100")},
	{"f", "FLOAT", "ELT(1 + id % 3, 0, 0.5, 16777216)", strings.Fields("0 0.5 0.500000001 1 16777216 16777217")},
	{"s", "VARCHAR(2)", "ELT(1 + id % 3, 'k', 'k2', 'k3')", strings.Fields("'k' 'k2' 'K2' 'k2x' 'k2%' '%2' 'k3' 'k_' LOWER('K2')")},
	{"d", "DATE", "'2024-02-01' + INTERVAL id % 3 DAY", []string{"'2024-02-01'", "'2024-02-02'", "'2024-02-03'", "'2024-02-01 12:00:00'", "'2024-02-02 12:00:00'", "20240202", "DATE('2024-02-02')"}},
	{"dt", "DATETIME", "'2024-02-01' + INTERVAL id % 3 SECOND", []string{"'2024-02-01'", "'2024-02-01 00:00:00.6'", "'2024-02-01 00:00:01'", "'2024-02-01 00:00:01.4'", "'2024-02-01 00:00:02'"}},
	{"y", "YEAR", "2023 + id % 3", strings.Fields("2023 2024 24 '2024' 2024.4 2025")},
	{"n", "ENUM('x','y','z')", "1 + id % 3", strings.Fields("'x' 'y' 'z' 1 2")},
	{"g", "INT", "id % 4", strings.Fields("0 1 2 3")},
	{"h", "INT", "id % 3", strings.Fields("0 1 2")},
}

func (c sortedColumn) condition(random *rand.Rand, depth int) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	if depth > 0 && random.IntN(3) > 0 {
		return fmt.Sprintf(pick("(%s AND %s)", "(%s AND %s)", "(%s AND %s)", "(%s OR %s)", "(%s OR %s)", "NOT (%s OR %s)", "(!(%s AND %s))", "(%s OR %s) IS TRUE"),
			c.condition(random, depth-1), c.condition(random, depth-1))
	}
	test := pick("(@ < # OR @ = # AND t.id < 200)", "@ = ?", "@ <> ?", "@ <=> ?", "@ < ?", "@ <= ?", "@ > ?", "@ >= ?", "? >= @", "? <= @", "@ IN (?, ?)", "@ NOT IN (?, ?)", "@ BETWEEN ? AND ?",
		"@ NOT BETWEEN ? AND ?", "@ LIKE ?", "@ IS NULL", "@ IS NOT NULL", "@", "NOT @", "(@, b) IN ((?, 2), (?, 2))", "(@, b) = (?, 2)",
		pick("b = 2", "1 = 0", "t.id < 200", "t.id < '200'", "t.id > 9", "t.id < 2147483648", "t.id <= 2147483647"))
	test = strings.ReplaceAll(test, "#", pick(c.literals...))
	for strings.Contains(test, "?") {
		test = strings.Replace(test, "?", pick(c.literals...), 1)
	}
	return strings.ReplaceAll(test, "@", c.name)
}

// A hint or a rule may make the server sort by an index, or pass it over.
func TestAnOrderThatAnIndexGetsWrongIsLeftAlone(t *testing.T) {
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	db.Exec(t, "CREATE TABLE w (id INT PRIMARY KEY, e INT)", "INSERT INTO w VALUES (1, 2)", "CREATE TABLE t (id INT PRIMARY KEY, b INT)",
		"INSERT INTO t SELECT id, 2 FROM "+numbers(1, 240))
	single, g, h := sortedColumns[:len(sortedColumns)-2], sortedColumns[len(sortedColumns)-2], sortedColumns[len(sortedColumns)-1]
	for _, c := range sortedColumns {
		db.Exec(t, "ALTER TABLE t ADD "+c.name+" "+c.declared, "UPDATE t SET "+c.name+" = "+c.filled)
	}
	for _, c := range single {
		db.Exec(t, "ALTER TABLE t ADD KEY ("+c.name+")")
	}
	db.Exec(t, "ALTER TABLE t ADD KEY g (g, h)")
	db.Analyze(t)

	rig, random, tried := newReplayRig(t, db), rand.New(rand.NewPCG(1, 1)), 0
	for range *reverseScans {
		c := sortedColumns[random.IntN(len(sortedColumns)-1)]
		condition, order := c.condition(random, 2), c.name+" DESC, "
		if c.name == g.name {
			condition += []string{" AND ", " AND ", " OR "}[random.IntN(3)] + h.condition(random, 1)
			order = []string{"g DESC, h DESC, ", "g DESC, ", "h DESC, ", ""}[random.IntN(4)]
		}
		text := "SELECT t.id FROM t %s JOIN w ON w.id = 1 WHERE %s ORDER BY " + order + "t.id DESC"
		if rig.bind(fmt.Sprintf(text, "", condition)) == nil {
			continue
		}
		tried++
		found := func(way, limit string) []string {
			return slices.Concat(testdb.Rows(t, db.SQL, fmt.Sprintf(text, way+" INDEX ("+c.name+")", condition)+limit)...)
		}
		// The fault needs a LIMIT, which a rule can bring.
		if all := found("FORCE", ""); !slices.Equal(found("FORCE", " LIMIT 5"), all[:min(len(all), 5)]) || !slices.Equal(found("USE", " LIMIT 5"), found("IGNORE", " LIMIT 5")) {
			t.Errorf("an index gives another order: "+text, "", condition)
		}
	}
	if tried < *reverseScans/4 {
		t.Errorf("got %d of %d conditions that are not left alone, want a quarter", tried, *reverseScans)
	}
}
