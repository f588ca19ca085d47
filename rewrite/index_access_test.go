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

var (
	indexAccesses = flag.Int("index-accesses", 3000, "how many statements to try with indexes and without")
	indexSeed     = flag.Uint64("index-seed", 4, "the seed of those statements")
)

// accessDrawer writes statements on a table whose columns all hold numbers from 0 to 5.
type accessDrawer struct{ *rand.Rand }

func (d accessDrawer) pick(choices ...string) string { return choices[d.IntN(len(choices))] }

// fill puts a column in the place of each @, and a value in that of each ?.
func (d accessDrawer) fill(text string) string {
	for strings.ContainsAny(text, "@?") {
		text = strings.Replace(text, "@", d.pick("a", "a", "b", "b", "b", "c", "c", "id"), 1)
		text = strings.Replace(text, "?", fmt.Sprint(d.IntN(6)), 1)
	}
	return text
}

func (d accessDrawer) condition(depth int) string {
	if depth > 0 && d.IntN(3) > 0 {
		return "(" + d.condition(depth-1) + d.pick(" AND ", " AND ", " OR ") + d.condition(depth-1) + ")"
	}
	return d.fill(d.pick("@ = ?", "@ = ?", "@ = ?", "@ IN (?, ?)", "@ IN (?, ?, ?)", "@ <> ?", "@ < ?", "@ <= ?", "@ > ?", "@ >= ?", "@ BETWEEN ? AND ?", "@ NOT IN (?, ?)",
		"@ IS NULL", "@ IS NOT NULL", "@ <=> NULL", "@ + 0 = ?", "@ = @", "@ < @", "(@, @) IN ((?, ?), (?, ?))", "@ = (SELECT ?)", "@ NOT BETWEEN ? AND ?"))
}

// statement leaves a place for the table. Its rows have a total order if it has a LIMIT.
func (d accessDrawer) statement() string {
	keys := d.pick("a", "a", "a", "a, b", "b", "a, b, c", "b, a", "a, c")
	from := " FROM %s WHERE " + d.pick(d.condition(2), d.condition(3), d.condition(0)+" AND "+d.condition(1), d.condition(0)+" AND "+d.condition(0)+" AND "+d.condition(0))
	direction := d.pick("", " DESC")
	order := " ORDER BY " + strings.ReplaceAll(keys, ",", d.pick(direction, direction, "")+",") + direction
	limit := d.pick("", order, order+" LIMIT 3", order+" LIMIT 2, 1")
	extremes := d.fill(d.pick("MIN(@)", "MAX(@)", "MIN(b), MAX(b)", "MIN(c), MAX(c)", "COUNT(DISTINCT @)", "COUNT(DISTINCT a, b)", "SUM(DISTINCT @)", "COUNT(*)"))
	if d.IntN(2) == 0 {
		return d.joined(extremes)
	}
	return d.pick("SELECT DISTINCT "+keys+from+limit, "SELECT "+keys+from+" GROUP BY "+keys+limit, "SELECT "+keys+", "+extremes+from+" GROUP BY "+keys+limit,
		"SELECT "+extremes+from, "SELECT id, "+keys+from+order+", id"+d.pick("", " DESC")+" LIMIT 4", "SELECT id"+from+" ORDER BY id"+direction+" LIMIT 4", "SELECT "+keys+from)
}

// joined reads the table from each row of another, whose columns are n, x and y.
func (d accessDrawer) joined(aggregate string) string {
	aggregate, _, _ = strings.Cut(aggregate, "), ")
	aggregate = strings.TrimSuffix(aggregate, ")") + ")"
	filter, join, not := d.pick("TRUE", d.condition(0), d.condition(1), d.condition(2)), d.pick(" JOIN ", " LEFT JOIN "), d.pick("", "", "NOT ")
	match := d.pick("@ = x", "a = x", "a = x AND b = y", "@ = x AND @ > y", "@ < x", "@ <=> x", "(@ = x OR @ = y)") + " AND " + filter
	outer := " WHERE " + d.pick("TRUE", "n < ?", "n = ?", "x IN (?, ?)", "x > ?")
	return d.fill(d.pick(
		"SELECT n FROM o"+outer+" AND x "+not+"IN (SELECT @ FROM %s WHERE "+d.pick(filter, match)+")",
		"SELECT n FROM o"+outer+" AND (x, y) "+not+"IN (SELECT @, @ FROM %s WHERE "+filter+")",
		"SELECT n FROM o"+outer+" AND "+not+"EXISTS (SELECT 1 FROM %s WHERE "+match+")",
		"SELECT n, (SELECT "+aggregate+" FROM %s WHERE "+match+") FROM o"+outer,
		"SELECT n, (SELECT id FROM %s WHERE "+match+" ORDER BY @"+d.pick("", " DESC")+", id"+d.pick("", " DESC")+" LIMIT 1) FROM o"+outer,
		"SELECT n, v FROM o"+join+"(SELECT a, "+aggregate+" v FROM %s WHERE "+filter+" GROUP BY "+d.pick("a", "a, b")+") g ON a = x"+outer,
		"SELECT n, "+aggregate+" FROM o"+join+"%s ON "+match+outer+" GROUP BY n",
		"SELECT DISTINCT a, "+d.pick("b", "x")+" FROM o"+join+"%s ON "+match+outer,
		"SELECT id FROM %s WHERE "+filter+" AND @ "+not+"IN (SELECT x FROM o"+outer+") ORDER BY @"+d.pick("", " DESC")+", id"+d.pick("", " DESC")+" LIMIT 4"))
}

// accessIndexes has the indexes of each table. One with a descending part stands alone, so that it does not get the others left alone.
var accessIndexes = [][]string{
	{"a", "b"}, {"a, b", "b, c"}, {"a, b, c"}, {"a, b", "a, b, c"}, {"a, b DESC"}, {"a DESC, b"}, {"a, b DESC, c"}, {"a, b, c DESC"}, {"a DESC, b DESC, c DESC"},
}

// Ranges, skip scans, loose scans and merges of indexes are what a hint chooses between.
func TestAnAnswerThatDependsOnTheIndexIsLeftAlone(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE plain (id INT PRIMARY KEY, a INT, b INT, c INT)",
			"INSERT INTO plain SELECT id, NULLIF(id % 6, 4), NULLIF(CRC32(id) % 6, 5), NULLIF(id DIV 7 % 6, 0) FROM "+numbers(0, 900)+
				" WHERE (id % 6 + CRC32(id) % 6) % 5 > 0")
		db.Exec(t, "CREATE TABLE o (PRIMARY KEY (n), KEY (x)) SELECT id n, b x, c y FROM plain WHERE id < 20")
		for i, indexes := range accessIndexes {
			db.Exec(t, fmt.Sprintf("CREATE TABLE t%d (PRIMARY KEY (id), KEY k0 (%s)) SELECT * FROM plain", i, strings.Join(indexes, "), KEY k1 (")))
		}
		db.Analyze(t)
		rig, drawer, tried := newReplayRig(t, db), accessDrawer{rand.New(rand.NewPCG(*indexSeed, 1))}, 0
		for range *indexAccesses {
			text, i := drawer.statement(), drawer.IntN(len(accessIndexes))
			if table := fmt.Sprint("t", i); rig.bind(fmt.Sprintf(text, table)) != nil {
				tried++
				want, forced := answerFrom(t, db, text, "plain"), table+" FORCE INDEX (k0)"
				if !slices.Equal(answerFrom(t, db, text, table), want) || !slices.Equal(answerFrom(t, db, text, forced), want) {
					t.Errorf("an index gives another answer: "+text+" with %q", table, accessIndexes[i])
				}
			}
		}
		if tried < *indexAccesses/2 {
			t.Errorf("got %d of %d statements that are not left alone, want half", tried, *indexAccesses)
		}
	})
}

func answerFrom(t *testing.T, db *testdb.DB, text, table string) (rows []string) {
	t.Helper()
	for _, row := range testdb.Rows(t, db.SQL, fmt.Sprintf(text, table)) {
		rows = append(rows, strings.Join(row, " "))
	}
	if !strings.Contains(text, "ORDER BY") || strings.HasPrefix(text, "SELECT n") {
		slices.Sort(rows)
	}
	return rows
}

// numbers returns a derived table with the column id. MySQL 5.7 has no recursive CTE.
func numbers(first, last int) string {
	var rows []string
	for id := first; id <= last; id++ {
		rows = append(rows, fmt.Sprintf("SELECT %d AS id", id))
	}
	return "(" + strings.Join(rows, " UNION ALL ") + ") n"
}
