package cost

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// withNumbers runs statements that may read n, from 0 to 99,999, from the view numbers.
func withNumbers(t *testing.T, db *testdb.DB, statements ...string) *liveServer {
	t.Helper()
	db.Exec(t, "CREATE TABLE digits (d INT PRIMARY KEY)", "INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"CREATE VIEW numbers AS SELECT a.d + 10 * b.d + 100 * c.d + 1000 * d.d + 10000 * e.d AS n FROM digits a, digits b, digits c, digits d, digits e")
	db.Exec(t, statements...)
	db.Analyze(t)
	return connect(t, db)
}

// hints returns the hints that rewrite mode would send.
func (s *liveServer) hints(sql string) (string, Report) {
	s.t.Helper()
	report, err := New(s.snapshot, DefaultConfig()).Hint(bindTo(s.t, s.snapshot, s.state, sql), s.explain, false)
	if err != nil || report.Missing != "" {
		s.t.Fatalf("%s: %v, lacking %q", sql, err, report.Missing)
	}
	return strings.Join(report.Hints, " "), report
}

// Each filter passes almost no customer, though a simple comparison of bytes
// says that it passes all. Walking the orders by time would read every one.
func TestNoOrderRestsOnTextThatWasMisread(t *testing.T) {
	const join = "SELECT o.id, c.city FROM c JOIN o ON o.customer = c.id WHERE %s ORDER BY o.ts DESC LIMIT 10"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		s := withNumbers(t, db,
			`CREATE TABLE c (id INT PRIMARY KEY, city VARCHAR(20), town VARCHAR(20) COLLATE utf8mb4_unicode_520_ci, code VARCHAR(20) COLLATE utf8mb4_bin,
				bio TEXT) CHARSET utf8mb4 COLLATE utf8mb4_general_ci`,
			`INSERT INTO c SELECT n, IF(n = 0, 'Praha', IF(n % 2, 'Plzeň', 'Brno')), IF(n = 0, '1', 'Łódź'), IF(n = 0, 'x', 'A_B'),
				CONCAT(REPEAT(LEFT(SHA2(n, 256), 32), 9), IF(n = 0, '', ' consent')) FROM numbers WHERE n < 1000`,
			"CREATE TABLE o (id INT PRIMARY KEY, customer INT, ts INT, total INT, KEY (customer), KEY (ts))",
			"INSERT INTO o SELECT n, IF(n < 5, 0, 1 + n % 999), n, n FROM numbers WHERE n < 20000")
		for _, filter := range []string{
			"c.city NOT IN ('Plzen', 'Brno')",
			"c.city NOT LIKE '%en' AND c.city <> 'Brno'",
			"c.town <> 'Lodz'",
			"c.town <> 0",
			"c.bio NOT LIKE '%consent%'",
			"LOWER(c.code) <> 'a_b'",
			"c.code COLLATE utf8mb4_general_ci <> 'a_b'",
			"c.code <> _utf8mb4'a_b' COLLATE utf8mb4_general_ci",
			"c.code NOT LIKE 'A!_B' ESCAPE '!'",
		} {
			if hints, report := s.hints(strings.Replace(join, "%s", filter, 1)); strings.Contains(hints, "(o, c)") {
				t.Errorf("%s gets %s: %+v", filter, hints, report.Estimate)
			}
		}
		// MySQL finds this order by itself.
		hints, _ := s.hints(strings.Replace(join, "%s", "c.city NOT IN ('Olomouc', 'Brno')", 1))
		if s.snapshot.Server().Flavor == engine.MariaDB && hints != "STRAIGHT_JOIN(o, c)" {
			t.Errorf("a filter that does pass many gets %q", hints)
		}
	})
}

// The server's plan is quick. It looks slow unless the model sees that the OR
// makes narrow ranges, and that the derived table is filled by both key parts.
func TestTheServersOwnPlanIsNotOverpriced(t *testing.T) {
	const sql = `SELECT e.id FROM event e JOIN (SELECT tool, item, MIN(turn) AS turn FROM event GROUP BY tool, item) f
		ON f.tool = e.tool AND f.item = e.item AND f.turn = e.turn
		WHERE e.shown = 1 AND (e.team = 0 AND e.class = 0 AND e.learner = 50 OR e.team IN (7, 12) OR e.team = 0 AND e.class IN (11, 13))`
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		s := withNumbers(t, db,
			`CREATE TABLE event (id INT PRIMARY KEY, team INT, class INT, shown INT, learner INT, tool INT, item INT, turn INT,
				KEY (tool, item), KEY (team, class, shown, learner))`,
			`INSERT INTO event SELECT n, IF(n % 10 = 2, n % 3000, 0), IF(n % 2, n % 3000, 0), 1, n % 3000, n % 3, n DIV 6, n FROM numbers WHERE n < 30000`)
		hints, report := s.hints(sql)
		if step := report.Blocks[0].Server.Steps[0]; step.Table != "e" || step.Cost > 500 {
			t.Errorf("reading about 50 rows is priced as %+v", step)
		}
		if s.snapshot.Server().Flavor == engine.MariaDB && (hints != "" || report.Cost > 2000) {
			t.Errorf("got %q for a plan priced at %.0f", hints, report.Cost)
		}
	})
}

func TestAnOrderIndexWhoseMatchesLieAtItsFarEnd(t *testing.T) {
	const first = "SELECT note FROM trail WHERE thing = %d ORDER BY at %s LIMIT 1"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		// Thing 900 has as many rows as thing 0, all among the latest.
		s := withNumbers(t, db, "CREATE TABLE trail (id INT PRIMARY KEY, thing INT, at INT, note INT, KEY by_thing (thing), KEY by_time (at))",
			"INSERT INTO trail SELECT n, CASE WHEN n % 25 = 0 THEN 0 WHEN n >= 25000 AND n % 4 = 1 THEN 900 ELSE 1 + n % 99 END, n, n FROM numbers WHERE n < 30000")
		for _, quick := range []string{fmt.Sprintf(first, 0, "ASC"), fmt.Sprintf(first, 900, "DESC")} {
			if hints, _ := s.hints(quick); strings.Contains(hints, "by_thing") {
				t.Errorf("%s gets %s", quick, hints)
			}
		}
		late := bindTo(t, s.snapshot, s.state, fmt.Sprintf(first, 900, "ASC"))
		report, err := New(s.snapshot, DefaultConfig()).Hint(late, s.explain, false)
		if err != nil || len(report.Set) != 1 || report.Set[0].Kind != hint.ForceIndex || report.Set[0].Indexes[0] != "by_thing" {
			t.Fatalf("got %+v, %v", report, err)
		}
		for thing, want := range map[int]bool{900: true, 0: false} {
			program := late.Literals.Program()
			if _, serves := program.Run(shapeOf(fmt.Sprintf(first, thing, "ASC")).Values, new(query.BandMemo)); serves != want {
				t.Errorf("the plan serves thing %d = %v", thing, serves)
			}
		}
		if pool := s.snapshot.Table(db.Database, "trail").Stats.BufferPool; pool < 5<<20 {
			t.Errorf("the buffer pool has %v bytes", pool)
		}
	})
}

func TestASmallBufferPoolMakesLookUpsDear(t *testing.T) {
	const (
		sql       = "SELECT SUM(amount) FROM product p JOIN sale s ON s.product = p.id WHERE p.brand < 5"
		scanFirst = "1 SIMPLE s ALL -; 1 SIMPLE p eq_ref PRIMARY"
		lookUps   = "1 SIMPLE p ALL -; 1 SIMPLE s ref by_product"
	)
	hints := func(pool float64, plans ...string) string {
		// sale takes 8 MB.
		tables := slices.Clone(testTables())
		sale, sized := *tables[2], *tables[2].Stats
		sized.RowSize, sized.BufferPool = 400, pool
		sale.Stats, tables[2] = &sized, &sale
		config, catalog := DefaultConfig(), stats.NewSnapshot(mariaDB, tables...)
		config.HashJoin = false
		report, err := New(catalog, config).Hint(bindTo(t, catalog, testState, sql), explains(plans...), false)
		if err != nil {
			t.Fatal(err)
		}
		return strings.Join(report.Hints, " ")
	}
	if got := hints(128<<20, scanFirst, lookUps); got != "STRAIGHT_JOIN(p, s)" {
		t.Errorf("with the table in memory: got %q", got)
	}
	if got := hints(2<<20, scanFirst, lookUps); got != "" {
		t.Errorf("with a quarter of it, a scan is traded for look-ups: %q", got)
	}
	if got := hints(2<<20, lookUps, scanFirst); got != "" {
		t.Errorf("look-ups whose pages may well be cached are traded for a scan: %q", got)
	}
}

func TestDuplicatesCountUntilTheyAreWeededOut(t *testing.T) {
	const sql = "SELECT s.id FROM sale s WHERE s.product IN (SELECT brand FROM product p)"
	price := func(plan string) float64 {
		estimate, err := New(testCatalog(mysql84), DefaultConfig()).Price(bindTest(t, mysql84, sql), explains(plan))
		if err != nil {
			t.Fatal(err)
		}
		return estimate.Cost
	}
	once := price("1 SIMPLE <subquery2> ALL -; 1 SIMPLE s ref by_product; 2 MATERIALIZED p ALL -")
	if weeded := price("1 SIMPLE p ALL - Start temporary; 1 SIMPLE s ref by_product End temporary"); weeded < 3*once {
		t.Errorf("ten products a brand cost %.0f, and one %.0f", weeded, once)
	}
}

func TestAConstantTableDoesNotMoveItsSemijoin(t *testing.T) {
	const sql = "SELECT id FROM sale WHERE id IN (SELECT s.id FROM sale s JOIN customer c ON c.id = s.customer WHERE c.name = 'b0001') ORDER BY day LIMIT 5"
	plan := explains("1 SIMPLE c const by_name; 1 SIMPLE sale index by_day; 1 SIMPLE s eq_ref PRIMARY FirstMatch(sale)")
	if estimate, err := New(testCatalog(mysql84), DefaultConfig()).Price(bindTest(t, mysql84, sql), plan); err != nil || estimate.Cost > 1000 {
		t.Errorf("a walk of about 25 rows costs %.0f, %v", estimate.Cost, err)
	}
}

func TestAPrefixIndexCanSpareMariaDBTheTable(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		s := withNumbers(t, db, "CREATE TABLE meta (id INT PRIMARY KEY, name VARCHAR(255), value TEXT, KEY (name(191)))",
			"INSERT INTO meta SELECT n, CONCAT('key', n % 100), LEFT(SHA2(n, 256), 32) FROM numbers WHERE n < 5000")
		_, names := s.hints("SELECT MIN(LENGTH(name)) FROM meta WHERE name < 'key2'")
		_, values := s.hints("SELECT MIN(LENGTH(value)) FROM meta WHERE name < 'key2'")
		if spared := names.Cost < values.Cost/2; spared != s.snapshot.Server().AtLeast(engine.MariaDB, 101000) {
			t.Errorf("reading the key costs %.0f, and another column %.0f", names.Cost, values.Cost)
		}
	})
}

func TestAHintIsTakenBackIfTheServerCountsFarMoreRows(t *testing.T) {
	const sql = "SELECT SUM(amount) FROM sale WHERE day = '2020-05-05' OR product = 7"
	for counted, want := range map[string]bool{"40": true, "4000": false} {
		plans := explains("1 SIMPLE sale ALL - -", "1 SIMPLE sale index_merge by_day,by_product -")
		ask := func(st *query.Statement) (*session.Rows, error) {
			answer, err := plans(st)
			answer.Names, answer.Values[0] = append(answer.Names, "rows"), append(answer.Values[0], counted)
			return answer, err
		}
		report, err := New(testCatalog(mysql84), DefaultConfig()).Hint(bindTest(t, mysql84, sql), ask, false)
		if err != nil || (len(report.Hints) > 0) != want {
			t.Errorf("with %s rows: %+v, %v", counted, report, err)
		}
	}
}

// The sample reads about 30 neighbouring days in each 100, so it misses many a month.
func TestAMonthBetweenTheSamplesRunsIsNotTakenForEmpty(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		s := withNumbers(t, db, "CREATE TABLE day (id INT PRIMARY KEY, year INT, month INT)", "INSERT INTO day SELECT n, n DIV 360, n % 360 DIV 30 FROM numbers")
		for month := range 24 {
			sql := fmt.Sprintf("SELECT id FROM day WHERE year = %d AND month = %d", 100+month/12, month%12)
			if _, report := s.hints(sql); report.Rows < 10 {
				t.Errorf("%s: %.0f rows, want about 30", sql, report.Rows)
			}
		}
	})
}

// Denied the primary key, the servers would read the year's days again for each sale.
func TestAHashJoinIsKeptFromAnIndexOnAConstant(t *testing.T) {
	const sql = "SELECT SUM(d.name) FROM sale s LEFT JOIN day d ON d.id = s.day AND d.year = 1"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("this server has no hash join")
		}
		s := withNumbers(t, db, "CREATE TABLE day (id INT PRIMARY KEY, year INT, name INT, KEY by_year (year))",
			"INSERT INTO day SELECT n, n DIV 360, n FROM numbers WHERE n < 7200",
			"CREATE TABLE sale (id INT PRIMARY KEY, day INT)", "INSERT INTO sale SELECT n, n * 7 % 7200 FROM numbers WHERE n < 30000")
		if hints, report := s.hints(sql); !strings.Contains(hints, "by_year") {
			t.Errorf("got %q: %+v", hints, report.Blocks)
		}
	})
}

func TestASubqueryRunsForTheRowsThatALaterFilterDrops(t *testing.T) {
	const subquery = "(EXISTS (SELECT 1 FROM tag WHERE tag.a + tag.id = post.id) OR post.k < 0)"
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		s := withNumbers(t, db, "CREATE TABLE post (id INT PRIMARY KEY, k INT, x INT, KEY (x))", "INSERT INTO post SELECT n, n % 100, n % 100 FROM numbers WHERE n < 5000",
			"CREATE TABLE tag (id INT PRIMARY KEY, a INT)", "INSERT INTO tag SELECT n, n FROM numbers WHERE n < 100")
		// An index and an equality of numbers come first wherever they are written.
		for filter, want := range map[string]bool{"k BETWEEN 5 AND 6": true, "x BETWEEN 5 AND 6": false, "k = 5": false} {
			_, late := s.hints("SELECT COUNT(*) FROM post WHERE " + subquery + " AND " + filter)
			_, early := s.hints("SELECT COUNT(*) FROM post WHERE " + filter + " AND " + subquery)
			if got := late.Cost > 2*early.Cost; got != want {
				t.Errorf("%s costs %.0f after the subquery, and %.0f before it", filter, late.Cost, early.Cost)
			}
		}
	})
}
