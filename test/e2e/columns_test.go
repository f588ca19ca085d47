package e2e_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/test/difftest/answer"
)

// In each query only one of the two texts passes its rows through a temporary
// table, or the server's plan decides whether they do.
func TestColumnsKeepTheirTypesAndFlags(t *testing.T) {
	queries := []string{
		"SELECT t.id, t.a FROM t LEFT JOIN u ON u.t_id = t.id WHERE t.id > %s ORDER BY t.s, t.id, u.id LIMIT 3",
		"SELECT t.id, NULLIF(t.a, t.id) AS n, -t.id AS m, t.s FROM t LEFT JOIN u ON u.t_id = t.id WHERE t.id > %s ORDER BY t.id, u.id LIMIT 4",
		"SELECT t.id, t.a > 1 AS big, REPEAT(t.s, 40) AS wide FROM t LEFT JOIN u ON u.t_id = t.id WHERE t.id > %s ORDER BY t.id, u.id LIMIT 4",
		"SELECT DISTINCT t.id, t.a FROM t LEFT JOIN u ON u.t_id = t.id WHERE t.id > %s",
		"SELECT t.id, COUNT(*), MAX(u.a) FROM t JOIN u ON u.t_id = t.id WHERE t.id > %s GROUP BY t.id ORDER BY 2, 1",
		"SELECT id, d FROM t WHERE a = 1 OR a = 2 OR a = %s",
		"SELECT t.id, x.tag FROM t LEFT JOIN (SELECT t_id, 'a' AS tag FROM u GROUP BY t_id) x ON x.t_id = t.id WHERE x.tag = 'a' AND t.id > %s AND (t.a = 1 OR t.a = 2 OR t.a = 3)",
	}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		for _, query := range queries {
			sql := fmt.Sprintf(query, "0")
			p.rewritten(sql)
			expectSameColumns(t, p, sql)
			execute := p.prepare(fmt.Sprintf(query, "?"))
			p.untilRewritten(func() { execute(answer.Int(0)) })
			execute(answer.Int(1))
		}
		// A parameter sizes these items, so no single execution tells their types.
		for _, item := range []string{"CONCAT(t.s, ?)", "IF(t.a, 1, ?)"} {
			execute := p.prepare("SELECT t.id, " + item + " AS x FROM t LEFT JOIN u ON u.t_id = t.id ORDER BY t.id, u.id LIMIT 4")
			execute(answer.Int(1))
			execute(answer.String("text"))
		}
	})
}

// The server sees for one text and not for the other that a condition is impossible, or that a branch only appends.
func TestColumnsKeepWhatAShortCutOfTheServerChanges(t *testing.T) {
	const years = "SELECT DISTINCT YEAR(t.d) AS y FROM (SELECT a + 3 AS k1, a + 3 AS k2, a + 3 AS k3 FROM u GROUP BY a + 3) q JOIN t ON q.k3 = t.a WHERE "
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Exec(t, "CREATE TABLE m (id INT PRIMARY KEY, c DECIMAL(8,2) NOT NULL)", "INSERT INTO m VALUES (1, 1), (2, 2)")
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		p.rewritten(distinctOnKey)
		p.rewritten("SELECT id FROM m WHERE c = 1 OR c = 2 OR c = 3")
		for _, sql := range []string{
			"SELECT c FROM m EXCEPT SELECT 0.00 FROM m GROUP BY id HAVING id = 1 UNION ALL SELECT c FROM m",
			years + "(t.id = 3 OR t.id = 4 OR t.id = 1) AND t.id > 100",
			years + "(t.id = 3 OR t.id = 4 OR t.id = 5) AND t.id > 0",
		} {
			expectSameColumns(t, p, sql)
		}
		// With literals, but not with parameters, MySQL sees that the range is one row.
		p.prepare("SELECT c, COUNT(DISTINCT c) FROM m WHERE id BETWEEN ? AND ? GROUP BY c ORDER BY 2, 1 LIMIT 1")(answer.Int(1), answer.Int(1))
		execute := p.prepare(years + "(q.k2 = ? OR q.k2 = ? OR q.k2 = ?) AND q.k1 = ?")
		for range 2 {
			execute(answer.Int(3), answer.Int(4), answer.Int(1), answer.Int(0))
		}
	})
}

// In each query a prepare shows the same types and flags for both texts, and an execution does not.
func TestColumnsKeepWhatOnlyAnExecutionShows(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Exec(t, "CREATE TABLE m (id INT PRIMARY KEY, p INT NOT NULL, y YEAR, z INT(4) ZEROFILL, s TEXT, KEY (p), FULLTEXT (s))",
			"INSERT INTO m VALUES (1, 1, 2024, 7, 'apple'), (2, 1, 1999, 30, 'pear'), (3, 2, 2001, 1, 'plum')")
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		p.rewritten(distinctOnKey)
		p.rewritten("SELECT id FROM m WHERE p = 1 OR p = 2 OR p = 3")
		for _, query := range []string{
			"SELECT m.p, MAX(m.y) FROM m JOIN m n ON m.id = n.id GROUP BY m.p HAVING m.p = %s",
			"SELECT m.p, MAX(m.z) FROM m JOIN m n ON m.id = n.id GROUP BY m.p HAVING m.p = %s",
			"SELECT m.p AS k FROM t LEFT JOIN m ON m.id = t.id HAVING k = %s UNION ALL SELECT id FROM m",
			"SELECT id, LEFT(s, 1) FROM m UNION ALL SELECT id, s FROM m WHERE p = 5 OR p = 4 OR id = %s",
			"SELECT (SELECT COUNT(*) FROM u WHERE u.a = m.id), m.p FROM m WHERE m.p >= %s UNION ALL SELECT n.id, n.p FROM m n",
			"SELECT x.id, x.id + 3 AS k FROM (SELECT t.id FROM t JOIN m ON m.p = t.id WHERE m.id >= %s ORDER BY t.id, m.id) x LEFT JOIN u ON u.id = x.id",
			"SELECT id, MATCH (s) AGAINST ('pear') AS score FROM m WHERE MATCH (s) AGAINST ('apple') AND id = %s ORDER BY 2 DESC, 1",
			"SELECT x.k AS k FROM t LEFT JOIN (SELECT id, 0 AS k FROM m UNION ALL SELECT id, 0 FROM m) x ON x.id = t.id HAVING k = %s",
			"SELECT t.a + 0 FROM t WHERE !((SELECT COUNT(*) FROM u WHERE u.a = %s) = 0) ORDER BY t.id LIMIT 1",
			"SELECT * FROM (SELECT IF(EXISTS (SELECT 1 FROM m n WHERE n.p = %s OR n.id = 7), 2, id) AS k FROM m) x ORDER BY 1",
			"SELECT t.id, t.d FROM u LEFT JOIN t ON t.id = u.t_id GROUP BY t.id, t.d HAVING t.id = %s UNION ALL SELECT id, d FROM t",
		} {
			sql := fmt.Sprintf(query, "1")
			expectSameColumns(t, p, sql)
			execute := p.prepare(fmt.Sprintf(query, "?"))
			execute(answer.Int(1))
			execute(answer.Int(2))
		}
	})
}

// MySQL sets up a temporary table for the groups and then reads them in order, and EXPLAIN shows only the latter.
func TestColumnsKeepWhatExplainHides(t *testing.T) {
	const sql = "SELECT id, COUNT(*), s FROM m WHERE (id = 5 OR id = 8 OR id = 4) AND k >= 'Ab' GROUP BY id"
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE m (id INT PRIMARY KEY, s VARCHAR(12) NOT NULL, k VARCHAR(12), KEY (k))",
			"INSERT INTO m VALUES (2, '', 'a '), (4, 'e', 'Ab'), (3, 'o', 'a'), (1, '1', 'B')")
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		p.rewritten(sql)
		expectSameColumns(t, p, sql)
	})
}

// Both sessions have the same variables, and are sent text under different collations.
func TestColumnsCarryTheCollationThatEachSessionNamed(t *testing.T) {
	queries := []string{
		"SELECT DISTINCT id, s FROM t WHERE id > %s",
		"SELECT * FROM (SELECT 'x' AS k, id, s FROM t UNION ALL SELECT 'y', id, s FROM u) z WHERE id > %s ORDER BY id, k LIMIT 3",
	}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Analyze(t)
		r := serve(t, db, "--mode", "rewrite", "--force")
		named, implied := r.connect(t), r.connect(t)
		named.exec("SET NAMES utf8mb4 COLLATE utf8mb4_unicode_ci")
		implied.exec("SET NAMES utf8mb4", "SET collation_connection = utf8mb4_unicode_ci")
		for _, query := range queries {
			for _, p := range []*pair{named, implied, named} {
				sql := fmt.Sprintf(query, "0")
				p.rewritten(sql)
				expectSameColumns(t, p, sql)
				execute := p.prepare(fmt.Sprintf(query, "?"))
				p.untilRewritten(func() { execute(answer.Int(0)) })
			}
		}
	})
}

// The original would run for hours, and the rewrite drops its join.
func TestAPreviewStopsBeforeTheOriginalHasRun(t *testing.T) {
	const sql = "SELECT DISTINCT t.id, t.a FROM t LEFT JOIN n a ON a.v > t.a LEFT JOIN n b ON b.v > t.a LEFT JOIN n c ON c.v > t.a WHERE t.id > %s ORDER BY t.a, t.id"
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Exec(t, "CREATE TABLE n SELECT a.id * 100 AS v FROM t a, t b, t c, t d")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		p.rewritten(distinctOnKey)
		p.rewritten("SELECT v FROM n WHERE v = 1 OR v = 2 OR v = 3")
		statement, err := p.proxied.Prepare(fmt.Sprintf(sql, "?"))
		must(t, err)
		prepared, err := statement.Execute(answer.Int(0))
		must(t, err)
		for _, got := range []answer.Answer{prepared, ask(t, p.proxied, fmt.Sprintf(sql, "0"))} {
			// The original's temporary table would have no key.
			if got.Err != nil || len(got.Rows) != 8 || got.Columns[0].Flags&mysql.PRI_KEY_FLAG != 0 {
				t.Errorf("got %+v", got)
			}
		}
	})
}

func expectSameColumns(t *testing.T, p *pair, sql string) {
	t.Helper()
	if want, got := ask(t, p.direct, sql).Columns, ask(t, p.proxied, sql).Columns; !slices.Equal(want, got) {
		t.Errorf("%s\nserver: %+v\nproxy:  %+v", sql, want, got)
	}
}

// MySQL sends the 0 of an IF as 0.00 only from a temporary table.
func TestAChoiceKeepsItsDigits(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE prices (id INT PRIMARY KEY, n INT, price DECIMAL(8,2))", "INSERT INTO prices VALUES (1, 1, 1.5), (2, 3, 2), (3, 3, 1)")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		p.rewritten("SELECT DISTINCT id, IF(n > 2, price, 0.00) x FROM prices ORDER BY id")
		for _, sql := range []string{
			"SELECT DISTINCT a.id, IF(a.n > 2, a.price, 0) x FROM prices a JOIN prices b ON b.n = a.n ORDER BY a.id",
			"SELECT IF(n > 2, price, 0) x, COUNT(DISTINCT id) FROM prices GROUP BY x ORDER BY x",
		} {
			p.same(sql)
		}
	})
}
