package advice

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

var tables = []string{
	"CREATE TABLE digits (d INT PRIMARY KEY)",
	"INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
	"CREATE TABLE people (id INT PRIMARY KEY, name VARCHAR(40), code VARCHAR(20) CHARSET utf8mb4, KEY (name))",
	"INSERT INTO people SELECT n, CONCAT('p', n), n FROM (SELECT a.d + 10*b.d + 100*c.d + 1000*e.d n FROM digits a, digits b, digits c, digits e WHERE e.d < 2) x",
	"CREATE TABLE `order` (id INT PRIMARY KEY, person INT, seller INT, `group` INT, `a``b` INT, state INT, placed INT, code VARCHAR(20) CHARSET latin1, " +
		"url TEXT, path VARCHAR(300), KEY (code), KEY (path(4)), FOREIGN KEY (person) REFERENCES people (id)) CHARSET utf8mb4",
	"INSERT INTO `order` SELECT n, CRC32(n) % 4, CRC32(-n) % 2000, CRC32(n + 1) % 3000, n, CRC32(n + 2) % 5, CRC32(n + 3) % 100000, n, LEFT(SHA2(n, 256), 32), CONCAT('/home/', LEFT(SHA2(n, 256), 32)) " +
		"FROM (SELECT p.id * 10 + d n FROM people p, digits) x",
	"CREATE TABLE notes (id INT PRIMARY KEY, k INT, c CHAR(64), pad CHAR(32), KEY (k)) SELECT id, CRC32(id) % 60 k, SHA2(id, 256) c, LEFT(SHA2(id, 256), 32) pad FROM `order`",
}

type rig struct {
	*testdb.DB
	login account.Config
	Advisor
	state *session.State
}

func newRig(t *testing.T, db *testdb.DB) *rig {
	db.Exec(t, tables...)
	db.Analyze(t)
	r := &rig{DB: db, login: account.Config{Address: db.Addr, User: db.User, Password: db.Password}}
	loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), r.login)
	must(t, err)
	t.Cleanup(loader.Close)
	conn, err := account.Dial(t.Context(), r.login, db.Database)
	must(t, err)
	t.Cleanup(conn.Quit)
	r.state, err = conn.State()
	must(t, err)
	r.Advisor = Advisor{
		Provider: loader, Settings: optimizer.DefaultSettings(), MostShapes: 100, MostIndexes: 10,
		Connect: func(*session.State) session.Conn { return conn },
	}
	return r
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (r *rig) advise(statements ...string) *Report {
	var workload Workload
	for _, sql := range statements {
		workload.Add(r.state, []byte(sql), 0)
	}
	return r.Advise(context.Background(), &workload)
}

func (r *rig) indexesOfOrder(t *testing.T) string {
	return fmt.Sprint(testdb.Rows(t, r.SQL, "SELECT INDEX_NAME, COLUMN_NAME FROM information_schema.STATISTICS "+
		"WHERE TABLE_SCHEMA = DATABASE() AND TABLE_NAME = 'order' ORDER BY 1, SEQ_IN_INDEX"))
}

// Each case has the columns of its indexes, or the kind of its note.
var cases = []struct{ sql, want string }{
	{"SELECT * FROM `order` WHERE `group` = 7331", "`group`"},
	{"SELECT * FROM `order` WHERE `a``b` = 7331", "`a``b`"},
	{"SELECT * FROM `order` WHERE state = 1 AND placed BETWEEN 7331 AND 12000", "state,placed"},
	{"SELECT * FROM `order` WHERE person = 1 AND `group` = 7331", "`group`,person"},
	{"SELECT * FROM `order` WHERE person = 1 ORDER BY placed DESC LIMIT 100", "person,placed"},
	{"SELECT * FROM `order` WHERE seller = 7331 OR `group` = 12", "`group` seller"},
	{"SELECT seller, MAX(placed) FROM `order` GROUP BY seller", "seller,placed"},
	{"SELECT o.* FROM people p JOIN `order` o ON o.seller = p.id WHERE p.name = 'p7331'", "seller"},
	{"SELECT id, (SELECT SUM(LENGTH(url)) FROM `order` o WHERE o.seller = p.id) FROM people p WHERE id < 9", "seller"},
	{"SELECT * FROM `order` WHERE url = '7331'", "url(64)"},
	{"SELECT * FROM `order` WHERE path = '/home/7331'", "path(64)"},
	{"SELECT * FROM `order` WHERE seller = 7331 FOR UPDATE", "seller"},
	{"SELECT /*!40001 SQL_NO_CACHE */ * FROM `order` WHERE seller = 7331 LOCK IN SHARE MODE", "seller"},
	{"SELECT * FROM `order` WHERE seller = @wanted && url <> '7331' OFFSET 1 ROWS FETCH FIRST 50 ROWS ONLY", "seller"},
	{"SELECT /*+ SET_VAR(sort_buffer_size = 733100) */ @n := @n + 1 FROM `order` WHERE seller = 7331", "seller"},
	{"SET STATEMENT max_statement_time = 7331 FOR SELECT * FROM `order` WHERE seller = 7331", "seller"},
	{"SELECT url, UUID(), shop.`price of`(id, 7331) FROM `order` WHERE seller = 7331 ORDER BY RAND() LIMIT 3", "seller"},
	{"SELECT * FROM `order` WHERE seller = FLOOR(RAND() * 7331)", ""},
	{"WITH RECURSIVE r AS (SELECT id, url FROM `order` WHERE id = 7331 UNION ALL SELECT o.id, o.url FROM `order` o JOIN r ON o.seller = r.id) SELECT * FROM r", "seller"},
	{"SELECT * FROM `order` USE INDEX (code) WHERE seller = 7331", ""},
	{"UPDATE `order` o SET o.state = 7331 WHERE seller = 3", "seller"},
	{"UPDATE `order` o JOIN people p ON p.id = o.seller SET state = 7331 WHERE p.id = 3", "seller"},
	{"DELETE FROM `order` WHERE placed < 73 LIMIT 7331", "placed"},
	{"DELETE FROM `order` WHERE placed < UNIX_TIMESTAMP() - UNIX_TIMESTAMP(NOW() - INTERVAL 73 SECOND) LIMIT 7331", "placed"},
	{"DELETE FROM `order` WHERE placed < UNIX_TIMESTAMP() - 7331", ""},
	{"INSERT INTO digits SELECT LENGTH(url) FROM `order` WHERE seller = 7331 ON DUPLICATE KEY UPDATE d = d", "seller"},
	{"SELECT * FROM `order` WHERE code = 7331", "string_as_number"},
	{"SELECT o.* FROM people p JOIN `order` o ON o.code = p.id WHERE p.name = 'p73'", "string_as_number"},
	{"SELECT o.* FROM people p JOIN `order` o ON o.code = p.code WHERE p.name = 'p73'", "mixed_collations"},
	{"SELECT * FROM `order` WHERE REVERSE(code) = '7331'", "function_on_column"},
	{"SELECT * FROM `order` WHERE code LIKE '%7331'", "leading_wildcard"},
	{"SELECT id FROM `order` ORDER BY id LIMIT 17331, 5", "deep_offset"},
	{"SELECT * FROM `order` WHERE id < 20 AND code LIKE '%7331' AND REVERSE(code) <> 'x' ORDER BY id LIMIT 2, 5", ""},
	{"SELECT * FROM `order` WHERE code = '7331'", ""},
	{"SELECT DISTINCT url FROM `order` WHERE id BETWEEN 7331 AND 7430 ORDER BY url", ""},
	{"SELECT DISTINCT c FROM notes WHERE id BETWEEN 7331 AND 8000 ORDER BY c", ""},
	{"SELECT * FROM notes WHERE k IN (1, 3, 5, 7331)", ""},
	{"UPDATE `order` SET state = state + 1 WHERE id = 7331", ""},
	{"SELECT * FROM people WHERE name = 'it's 7331 secret'", ""},
}

func TestAdvice(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		r := newRig(t, db)
		for _, c := range cases {
			report := r.advise(c.sql)
			var got []string
			for _, x := range report.Indexes {
				got = append(got, strings.Join(x.Columns, ","))
			}
			for _, note := range report.Notes {
				got = append(got, note.Kind)
			}
			if slices.Sort(got); strings.Join(got, " ") != c.want {
				t.Errorf("%s\ngot %q (%s), want %q", c.sql, got, report.Statements[0].Reason, c.want)
			}
			encoded, err := json.Marshal(report.Statements[0].Text + report.Statements[0].Reason + fmt.Sprint(report.Notes))
			if must(t, err); strings.Contains(string(encoded), "7331") {
				t.Errorf("a literal is in %s", encoded)
			}
		}
		t.Run("one index serves several statements, and knows its writes", r.sharesIndexes)
		t.Run("an index covers the statements that it draws in", r.widens)
		t.Run("verification builds, measures and drops", r.verifies)
		t.Run("verification times the statements that an index may harm", r.findsLosses)
		t.Run("a statement without a database", r.lacksDatabase)
		t.Run("a write's subquery", r.joinsWrites)
	})
}

func (r *rig) sharesIndexes(t *testing.T) {
	report := r.advise("SELECT * FROM `order` WHERE seller = 3", "SELECT * FROM `order` WHERE seller = 3 AND state = 1",
		"INSERT INTO `order` (id) VALUES (-1)", "UPDATE `order` SET seller = 1 WHERE id = 1", "UPDATE `order` SET url = '' WHERE id = 1")
	if len(report.Indexes) != 1 {
		t.Fatalf("got %d indexes", len(report.Indexes))
	}
	x, shares := report.Indexes[0], report.Shares
	if len(x.Digests) != 2 || x.SlowedWriteCalls != 2 || x.SavedSeconds > report.Seconds || x.Bytes == 0 || shares.Advised < 0.9 {
		t.Errorf("got %+v and %+v", x, shares)
	}
}

func (r *rig) widens(t *testing.T) {
	var workload Workload
	workload.Add(r.state, []byte("SELECT * FROM `order` WHERE seller = 3"), time.Hour)
	// This one takes too little of the time to get an index of its own.
	workload.Add(r.state, []byte("SELECT SUM(state) FROM people p JOIN `order` o ON o.seller = p.id WHERE p.id < 400"), time.Second)
	report := r.Advise(t.Context(), &workload)
	if len(report.Indexes) != 1 || strings.Join(report.Indexes[0].Columns, ",") != "seller,state" {
		t.Errorf("got %+v", report.Indexes)
	}
}

func (r *rig) verifies(t *testing.T) {
	// The first starts with a foreign key, whose own index the server would drop for it.
	report := r.advise("SELECT * FROM `order` WHERE person = 1 ORDER BY placed DESC LIMIT 100", "DELETE FROM `order` WHERE `a``b` = 1")
	before := r.indexesOfOrder(t)
	must(t, report.Verify(t.Context(), r.login, time.Minute, func(string) {}))
	if len(report.Indexes) != 2 || report.Indexes[0].MeasuredSpeedup == 0 || report.Indexes[1].MeasuredSpeedup == 0 {
		t.Errorf("got %+v", report.Indexes)
	}
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	err := report.Verify(ctx, r.login, time.Minute, func(step string) {
		if strings.Contains(step, report.Indexes[1].Create) {
			interrupt()
		}
	})
	if err == nil || strings.Contains(err.Error(), "yourself") {
		t.Errorf("an interrupted run gave %v", err)
	}
	if after := r.indexesOfOrder(t); after != before {
		t.Errorf("the indexes were %s, and are %s", before, after)
	}
	if rows := testdb.Rows(t, r.SQL, "SELECT COUNT(*) FROM `order`"); rows[0][0] != "20000" {
		t.Errorf("%s rows are left", rows[0][0])
	}
}

func (r *rig) findsLosses(t *testing.T) {
	report := r.advise("SELECT * FROM `order` WHERE seller = 3", "SELECT MAX(url) FROM `order` WHERE seller > 3", "SELECT * FROM notes WHERE id = 1")
	if len(report.Indexes) != 1 || len(report.Indexes[0].helped) != 1 || len(report.Indexes[0].exposed) != 1 {
		t.Fatalf("got %+v", report.Indexes)
	}
	must(t, report.Verify(t.Context(), r.login, time.Minute, func(string) {}))
	quick, slow := report.Indexes[0].helped[0], report.Indexes[0].exposed[0]
	losses := lossesOf([]*example{quick, slow, slow},
		map[*example]time.Duration{quick: time.Millisecond, slow: time.Second}, map[*example]time.Duration{quick: 3 * time.Millisecond, slow: 3 * time.Second})
	if !slices.Equal(losses, []Loss{{slow.shape.digest, 1, 3}}) {
		t.Errorf("got %+v", losses)
	}
}

func (r *rig) lacksDatabase(t *testing.T) {
	conn, err := account.Dial(t.Context(), r.login, "")
	must(t, err)
	defer conn.Quit()
	nowhere := *r
	nowhere.Connect = func(*session.State) session.Conn { return conn }
	nowhere.state, err = conn.State()
	must(t, err)
	if reason := nowhere.advise("SELECT * FROM people WHERE code = 'x'").Statements[0].Reason; !strings.Contains(reason, "--database") {
		t.Errorf("got %q", reason)
	}
}

func (r *rig) joinsWrites(t *testing.T) {
	for _, write := range []string{"DELETE FROM `order`", "UPDATE `order` SET state = NULL"} {
		report := r.advise(write + " WHERE id IN (SELECT id FROM people WHERE name = 'p7')")
		if r.Provider.Snapshot().Server().Has(engine.SemijoinsInWrites) {
			if len(report.Notes) > 0 {
				t.Errorf("got %+v", report.Notes)
			}
			continue
		}
		if len(report.Notes) != 1 || len(report.Indexes) > 0 {
			t.Fatalf("got %+v", report)
		}
		plan := fmt.Sprint(testdb.Rows(t, r.SQL, "EXPLAIN "+strings.Replace(report.Notes[0].SQL, "?", "'p7'", 1)))
		if !strings.Contains(plan, "eq_ref") || strings.Contains(plan, "DEPENDENT") {
			t.Errorf("%s is planned as %s", report.Notes[0].SQL, plan)
		}
	}
}

func TestAWorkloadKeepsItsCostliestShapesInBoundedMemory(t *testing.T) {
	var workload Workload
	state, padding := &session.State{}, strings.Repeat("x", 100<<10)
	workload.Add(state, []byte("SELECT costly"), time.Hour)
	for i := range 300 {
		workload.Add(state, fmt.Appendf(nil, "SELECT c%d, '%s'", i, padding), time.Second)
	}
	kept, total := workload.ranked(), workload.forgotten
	for _, s := range kept {
		total += s.took
	}
	if workload.bytes > mostBytes || len(kept) > 150 || kept[0].text != "SELECT costly" || total != time.Hour+300*time.Second {
		t.Errorf("%d shapes in %d bytes, with %v in all", len(kept), workload.bytes, total)
	}
}

func TestEveryStartOfAStatementCanBeRead(t *testing.T) {
	for _, c := range cases {
		for end := range len(c.sql) {
			if got := read([]byte(c.sql[:end]), &session.State{}); got.asWritten && !strings.HasPrefix(c.sql, "SELECT") && !strings.HasPrefix(c.sql, "WITH") {
				t.Errorf("%q passes for a query", c.sql[:end])
			}
		}
	}
}
