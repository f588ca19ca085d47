package rewrite_test

import (
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

var contextShare = flag.Float64("contexts", 0.005, "the share of all the queries that TestAMovedValueReadsTheSame can make to try")

// contexts are expressions that read a value $.
var contexts = []string{
	"$", "$ IS NULL", "NOT $", "$ <=> NULL", "$ < '2024-03-01'", "$ = '2024-02-29 12:00:00'", "$ = '12:00'", "$ = 'a'", "$ = '2'", "$ < 20240301", "$ = 2", "$ > 1.9995", "$ = 2.25e0",
	"$ < NOW()", "$ >= DATE '2024-02-29'", "$ < CURDATE() - INTERVAL 1 DAY", "$ BETWEEN 1 AND 24", "$ NOT BETWEEN '2001-01-01' AND '2024-02-29'",
	"$ IN (2, 24)", "$ NOT IN ('2024-02-29', '2024-03-01')", "$ IN ('12:00', 'a', '02')", "($, 1) = ('12:00', 1)", "($, 1) < ('2024-03-01', 1)", "$ LIKE '2%'",
	"COALESCE($, 0)", "COALESCE($, 'none')", "COALESCE($, DATE '2000-01-01')", "IFNULL($, '2000-01-01') < '2001-01-01'", "IF($ > 0, $, NULL)", "NULLIF($, '12:00')", "NULLIF($, DATE '2024-03-01')",
	"CASE $ WHEN '12:00' THEN 1 WHEN '2024-02-29' THEN 2 WHEN '2' THEN 3 END", "GREATEST($, DATE '2000-01-01')", "LEAST($, '12:00')", "LEAST($, 3)",
	"DATE($)", "TIME($)", "MONTH($)", "HOUR($)", "DATE_FORMAT($, '%Y-%m')", "DATEDIFF('2024-03-01', $)", "TIMESTAMPDIFF(DAY, $, '2024-03-01')", "TO_DAYS($)", "UNIX_TIMESTAMP($)",
	"$ + INTERVAL 1 DAY", "LAST_DAY($)", "WEEKDAY($)", "TIME_TO_SEC($)",
	"CONCAT($)", "CONCAT($) = '2'", "LENGTH($)", "HEX($)", "LOWER($) = 'a'", "$ + 0", "$ * 1.5", "$ / 3", "-$", "ROUND($, 1)", "$ & 3",
	"CAST($ AS CHAR)", "CAST($ AS DATE)", "CAST($ AS SIGNED)", "CAST($ AS DECIMAL(20,3))", "JSON_ARRAY($)",
}

const latestOfChild = "(SELECT MAX(k.#) FROM child k WHERE k.parent = p.id)"

// moves are queries in which some rule changes how a column # reaches a context {}: through a subquery, an aggregate or a temporary table.
// Each MAX stands for SUM and AVG too.
var moves = []struct{ value, sql string }{
	{latestOfChild, "SELECT p.id, {} FROM parent p"},
	{latestOfChild, "SELECT p.id FROM parent p WHERE {}"},
	{"MAX(k.#)", "SELECT p.id, (SELECT {} FROM child k WHERE k.parent = p.id) FROM parent p"},
	{"x", "SELECT p.id, " + latestOfChild + " x FROM parent p HAVING {}"},
	{"x", "SELECT id, {} FROM (SELECT p.id, " + latestOfChild + " x FROM parent p) z"},
	{"x", "SELECT id, {} FROM (SELECT p.id, " + latestOfChild + " x FROM parent p) z ORDER BY id LIMIT 99"},
	{"x", "SELECT z.id, {} FROM (SELECT p.id, " + latestOfChild + " x FROM parent p) z LEFT JOIN child j ON j.parent = z.id ORDER BY z.id LIMIT 99"},
	{"x", "SELECT z.id, {} FROM (SELECT p.id, " + latestOfChild + " x FROM parent p) z JOIN child j ON j.parent = z.id WHERE z.id < 9 OR j.id > 5"},
	{"x", "SELECT id, {} FROM (SELECT id, MAX(#) x FROM child GROUP BY id) z"},
	{"x", "SELECT id, {} FROM (SELECT DISTINCT id, # x FROM child) z"},
	{"x", "SELECT p.id, " + latestOfChild + " x FROM parent p ORDER BY {}, p.id LIMIT 9"},
	{"(SELECT MAX(#) FROM child WHERE parent = 0)", "SELECT {}, (SELECT COUNT(*) FROM child WHERE parent = 2)"},
	{"MAX(k.#)", "SELECT p.id, {}, COUNT(DISTINCT j.id) FROM parent p LEFT JOIN child k ON k.parent = p.id LEFT JOIN child j ON j.parent = p.id GROUP BY p.id"},
	{"MAX(k.#)", "SELECT p.kind, {} FROM parent p JOIN child k ON k.parent = p.kind GROUP BY p.kind"},
	{"MAX(#)", "SELECT id, {} FROM child GROUP BY id"},
	{"MAX(#)", "SELECT id FROM child GROUP BY id HAVING {}"},
	{"MAX(#)", "SELECT parent, {}, COUNT(DISTINCT id) FROM child GROUP BY parent + 0, parent ORDER BY 3, 1"},
	{"MAX(#)", "SELECT parent, COUNT(DISTINCT id) FROM child GROUP BY parent + 0, parent HAVING {} ORDER BY 2, 1"},
	{"MAX(#)", "SELECT parent, x FROM (SELECT parent, {} x, COUNT(*) OVER () n FROM child GROUP BY parent) z"},
	{"MAX(#)", "SELECT COUNT(*), x FROM (SELECT parent, {} x FROM child GROUP BY parent ORDER BY COUNT(*)) z GROUP BY parent, x"},
	{"x", "SELECT parent FROM (SELECT parent, MAX(#) x FROM child GROUP BY parent) z WHERE {}"},
	{"MAX(#)", "SELECT parent, {} FROM (SELECT parent, # FROM child UNION ALL SELECT parent, # FROM child) u GROUP BY parent"},
	{"x", "SELECT parent, x FROM (SELECT parent, MAX(#) x FROM child GROUP BY parent) z HAVING {}"},
	{"#", "SELECT id FROM (SELECT id, # FROM child UNION ALL SELECT id, # FROM child) u WHERE {}"},
	{"#", "SELECT id, # FROM (SELECT id, # FROM child UNION ALL SELECT id, # FROM child) u HAVING {}"},
	{"#", "SELECT parent, COUNT(*) FROM child GROUP BY parent, # HAVING {}"},
	{"k.#", "SELECT k.id, {} FROM child k LEFT JOIN parent p ON p.kind = k.parent ORDER BY k.id LIMIT 99"},
	{"k.#", "SELECT k.id, {} FROM child k JOIN parent p ON p.id = k.parent WHERE k.id < 9 OR p.kind > 5"},
	{"#", "SELECT (SELECT COUNT(*) FROM child WHERE {}), (SELECT COUNT(*) FROM child WHERE parent = 2)"},
	{"k.#", "SELECT id FROM child WHERE id NOT IN (SELECT k.id FROM child k WHERE {})"},
	{"#", "SELECT id FROM indexed WHERE {}"},
	{"k.#", "SELECT p.id FROM parent p LEFT JOIN child k ON k.parent = p.id WHERE {}"},
}

// The servers read some values otherwise from a column than from an aggregate or a subquery: a zero date, say, or a time beside a string.
func TestAMovedValueReadsTheSame(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadChildren(t, db)
		login := account.Config{Address: db.Addr, User: db.User, Password: db.Password}
		loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
		if err != nil {
			t.Fatal(err)
		}
		defer loader.Close()
		settings := optimizer.DefaultSettings()
		settings.Force = true
		planner := optimizer.New(loader, settings, slog.New(slog.DiscardHandler))
		random := rand.New(rand.NewPCG(1, 1)) //nolint:gosec // The sample must be the same in every run.
		for _, mode := range []string{"''", "'TRADITIONAL'"} {
			conn := dial(t, db, login)
			if err := conn.Exec("SET sql_mode = " + mode); err != nil {
				t.Fatal(err)
			}
			state, err := conn.State()
			if err != nil {
				t.Fatal(err)
			}
			tried, rewritten := 0, 0
			eachMove(func(name, sql string) {
				if random.Float64() >= *contextShare {
					return
				}
				tried++
				if explanation := planner.Explain([]byte(sql), state, conn); explanation.Chosen() != nil {
					rewritten++
					if difference := compareRows(conn, sql, explanation.SQL); difference != "" {
						t.Errorf("%s | %s | %s\n%s", name, mode, explanation.SQL, difference)
					}
				}
			})
			if rewritten*3 < tried {
				t.Errorf("only %d of %d queries were rewritten", rewritten, tried)
			}
		}
	})
}

// loadChildren gives each parent one child at most, so that no aggregate has a choice.
func loadChildren(t *testing.T, db *testdb.DB) {
	t.Helper()
	loadLookups(t, db)
	db.Exec(t, "CREATE TABLE child LIKE plain", "INSERT IGNORE INTO child SELECT * FROM plain", "INSERT INTO child (id) VALUES (50)",
		"ALTER TABLE child ADD parent INT, ADD KEY (parent)", "UPDATE IGNORE child SET parent = id",
		"CREATE TABLE parent (id INT PRIMARY KEY, kind INT)", "INSERT INTO parent SELECT id, id FROM child UNION ALL SELECT 51, 51")
	// A date without a month or a day is an exception in docs/promises.md.
	for column, declared := range lookupTypes {
		if strings.HasPrefix(declared, "DATE") {
			db.Exec(t, fmt.Sprintf("UPDATE IGNORE child SET c%d = NULL WHERE CONCAT(c%[1]d) LIKE '2%%-00%%'", column))
		}
	}
	db.Analyze(t)
}

func eachMove(visit func(name, sql string)) {
	for m, move := range moves {
		for _, aggregate := range []string{"MAX", "SUM", "AVG"} {
			if aggregate != "MAX" && !strings.Contains(move.value+move.sql, "MAX(") {
				continue
			}
			for _, context := range contexts {
				sql := strings.ReplaceAll(move.sql, "{}", strings.ReplaceAll(context, "$", move.value))
				for column, declared := range lookupTypes {
					visit(fmt.Sprintf("move %d | %s | %s of %s", m, context, aggregate, declared),
						strings.NewReplacer("#", fmt.Sprint("c", column), "MAX(", aggregate+"(").Replace(sql))
				}
			}
		}
	}
}

// compareRows returns the rows that only one text gives. Errors are left to the generated queries.
func compareRows(conn *account.Conn, original, rewritten string) (difference string) {
	var answers [2][]string
	for i, sql := range []string{original, rewritten} {
		result, err := conn.Client().Execute(sql)
		if err != nil {
			return ""
		}
		for _, row := range result.RowDatas {
			answers[i] = append(answers[i], string(row))
		}
		result.Close()
		slices.Sort(answers[i])
	}
	if slices.Equal(answers[0], answers[1]) {
		return ""
	}
	only := func(a, b []string) string {
		return fmt.Sprintf("%q", slices.DeleteFunc(slices.Clone(a), func(row string) bool { return slices.Contains(b, row) }))
	}
	return fmt.Sprintf("got %.150s, want %.150s", only(answers[1], answers[0]), only(answers[0], answers[1]))
}
