package rewrite_test

import (
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

var (
	lookupTypes = []string{
		"TINYINT", "INT", "INT UNSIGNED", "BIGINT", "BIGINT UNSIGNED", "DECIMAL(5,0)", "DECIMAL(8,2)", "DECIMAL(30,4)", "FLOAT", "DOUBLE",
		"DATE", "DATETIME", "DATETIME(6)", "TIMESTAMP NULL", "TIME", "TIME(2)", "YEAR", "BIT(8)",
		"CHAR(3)", "VARCHAR(30)", "VARCHAR(30) COLLATE utf8mb4_bin", "VARCHAR(30) CHARSET latin1", "BINARY(3)", "VARBINARY(30)", "ENUM('z','a','2')", "SET('z','a')",
	}
	// codedType matches those whose MIN is a fault of its own.
	codedType = regexp.MustCompile(`^(YEAR|BIT|ENUM|SET)`)
	// lookupValues are each stored in every type as best it can, so many come to differ by a rounding or a cut.
	lookupValues = strings.Fields(`0 1 2 2.25 1.999 -1 24 127 300 2024 99999 4294967295 16777217 9007199254740992 9007199254740993 18446744073709551615 20240229
		'a' 'A' 'z' 'abc' 'abcd' 'é' '' '2' '02' '2024-02-29' '2024-02-29T12:00:00' '2024-02-29T12:00:00.4' '2024-02-29T23:59:59.9' '2024-03-01' '12:00:00' '12:00:00.4'`)
)

// lookups are the ways to find a value v among the keys k. Each table has one column for each type, and only indexed has indexes.
var lookups = map[string]string{
	"a join to an index":         "SELECT DISTINCT v.id FROM plain v STRAIGHT_JOIN indexed k ON k.{k} = v.{v}",
	"a join to groups":           "SELECT DISTINCT v.id FROM plain v STRAIGHT_JOIN (SELECT id, MIN({k}) AS m FROM plain GROUP BY id) k ON k.m = v.{v}",
	"a join to a stored table":   "SELECT DISTINCT v.id FROM plain v STRAIGHT_JOIN (SELECT {k} FROM plain LIMIT 99) k ON k.{k} = v.{v}",
	"a join without an index":    "SELECT DISTINCT v.id FROM plain v JOIN plain k ON k.{k} = v.{v}",
	"IN":                         "SELECT v.id FROM plain v WHERE v.{v} IN (SELECT k.{k} FROM plain k)",
	"IN under OR":                "SELECT v.id FROM plain v WHERE v.{v} IN (SELECT k.{k} FROM plain k) OR v.id < 0",
	"IN an index under OR":       "SELECT v.id FROM plain v WHERE v.{v} IN (SELECT k.{k} FROM indexed k) OR v.id < 0",
	"IN a stored table under OR": "SELECT v.id FROM plain v WHERE v.{v} IN (SELECT k.{k} FROM (SELECT {k} FROM plain LIMIT 99) k) OR v.id < 0",
	"IN groups under OR":         "SELECT v.id FROM plain v WHERE v.{v} IN (SELECT k.m FROM (SELECT id, MIN({k}) AS m FROM plain GROUP BY id) k) OR v.id < 0",
	"EXISTS":                     "SELECT v.id FROM plain v WHERE EXISTS (SELECT 1 FROM plain k WHERE k.{k} = v.{v})",
	"EXISTS in an index":         "SELECT v.id FROM plain v WHERE EXISTS (SELECT 1 FROM indexed k WHERE k.{k} = v.{v}) OR v.id < 0",
}

func loadLookups(t *testing.T, db *testdb.DB) {
	t.Helper()
	if !db.AtLeast(t, 8, 0) {
		t.Skip("MySQL 5.7 has more such faults than are listed: see docs/testing.md")
	}
	var columns, indexes, rows []string
	for i, declared := range lookupTypes {
		columns, indexes = append(columns, fmt.Sprintf("c%d %s", i, declared)), append(indexes, fmt.Sprintf("ADD KEY (c%d)", i))
	}
	for id, value := range lookupValues {
		rows = append(rows, fmt.Sprintf("(%d%s)", id, strings.Repeat(", "+value, len(lookupTypes))))
	}
	db.Exec(t, "CREATE TABLE plain (id INT PRIMARY KEY, "+strings.Join(columns, ", ")+") CHARSET utf8mb4", "INSERT IGNORE INTO plain VALUES "+strings.Join(rows, ", "),
		"CREATE TABLE indexed LIKE plain", "ALTER TABLE indexed "+strings.Join(indexes, ", "), "INSERT IGNORE INTO indexed SELECT * FROM plain")
	db.Analyze(t)
}

// A rewrite or a hint may turn any of these into any other.
func TestALookupThatDiffersFromAComparisonIsLeftAlone(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadLookups(t, db)
		rig := newReplayRig(t, db)
		db.SQL.SetMaxOpenConns(1)
		for _, switches := range []string{"default", "materialization=off,semijoin=off"} {
			db.Exec(t, "SET optimizer_switch = '"+switches+"'")
			for key := range lookupTypes {
				for value := range lookupTypes {
					checkLookups(t, db, rig, key, value)
				}
			}
		}
	})
}

func checkLookups(t *testing.T, db *testdb.DB, rig replayRig, key, value int) {
	t.Helper()
	fill := strings.NewReplacer("{k}", fmt.Sprint("c", key), "{v}", fmt.Sprint("c", value)).Replace
	found := func(text string) []string {
		return slices.Sorted(slices.Values(slices.Concat(testdb.Rows(t, db.SQL, fill(text))...)))
	}
	want := found("SELECT DISTINCT v.id FROM plain v JOIN plain k ON IF(k.{k} = v.{v}, 1, 0) > 0")
	for name, text := range lookups {
		if rig.bind(fill(text)) == nil {
			if key == value && (!strings.Contains(text, "MIN(") || !codedType.MatchString(lookupTypes[key])) {
				t.Errorf("%s is left alone for %s alone", name, lookupTypes[key])
			}
		} else if got := found(text); !slices.Equal(got, want) {
			t.Errorf("%s, of %s among %s: got %v, want %v", name, lookupTypes[value], lookupTypes[key], got, want)
		}
	}
}

// A hint or a rule may make the server use an index, or pass it over.
func TestALiteralThatAnIndexReadsOtherwiseIsLeftAlone(t *testing.T) {
	literals := append(strings.Fields("1e0 2.25e0 120000 '2.25' '-1' '9007199254740993' '18446744073709551615' '2024/2/29' b'10'"), lookupValues...)
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadLookups(t, db)
		rig := newReplayRig(t, db)
		// Some literals are errors, which count as no rows.
		found := func(way string, key int, condition string) (ids sql.NullString) {
			_ = db.SQL.QueryRow(fmt.Sprintf("SELECT GROUP_CONCAT(id ORDER BY id) FROM indexed %s INDEX (c%d) WHERE %s", way, key, condition)).Scan(&ids)
			return ids
		}
		for key, declared := range lookupTypes {
			for _, literal := range literals {
				for _, test := range []string{"= ?", "<=> ?", "<> ?", "< ?", ">= ?", "IN (?, ?)", "BETWEEN ? AND ?"} {
					condition := fmt.Sprint("c", key, " ", strings.ReplaceAll(test, "?", literal))
					if rig.bind("SELECT id FROM indexed WHERE "+condition) != nil && found("FORCE", key, condition) != found("IGNORE", key, condition) {
						t.Errorf("an index, of %s among %s: got other rows", condition, declared)
					}
				}
			}
		}
	})
}
