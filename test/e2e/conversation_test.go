package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

var schema = []string{
	"CREATE TABLE t (id INT PRIMARY KEY, a INT, s VARCHAR(20), d DATE, KEY (a), KEY (d))",
	`INSERT INTO t VALUES (1,1,'a','2024-01-31'), (2,1,'A','2024-02-29'), (3,2,'it''s',NULL), (4,NULL,'back\\slash','2024-02-29'),
		(5,3,'','2023-12-31'), (6,3,NULL,'2024-03-01'), (7,4,'é','2024-01-01'), (8,5,'1','2024-01-01')`,
	"CREATE TABLE u (id INT PRIMARY KEY, a INT, s VARCHAR(20), t_id INT)",
	"INSERT INTO u VALUES (11,1,'b',1), (12,2,'a',1), (13,2,'\"',2), (14,7,'?',NULL), (15,NULL,'01',9)",
	"CREATE VIEW both_tables AS SELECT id, a FROM t UNION ALL SELECT id, a FROM u WHERE id < 15",
	"CREATE PROCEDURE hide_t() CREATE TEMPORARY TABLE t AS SELECT 1 AS id, 1 AS a, 'x' AS s FROM u",
}

// The statements that the basic rules rewrite in every session.
const (
	distinctOnKey = "SELECT DISTINCT id, a FROM t"
	orChain       = "SELECT id FROM t WHERE a = 1 OR a = 2 OR a = 5"
	limitedUnion  = "SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 DESC LIMIT 7"
	filteredUnion = "SELECT * FROM (SELECT id, a FROM t UNION ALL SELECT id, a FROM u) x WHERE a = 2"
)

var basics = []string{distinctOnKey, orChain, limitedUnion, filteredUnion}

func TestConversationsMatchTheDirectOne(t *testing.T) {
	scenarios := []func(*pair){
		changingLiterals, preparedParameters, parametersThatTheServerGetsWrong, sqlModes, characterSets, selectLimit, whatTheLastStatementLeft,
		temporaryTables, anotherDatabase, anotherUsersCache, revokedGrants, viewAlone, schemaChanges, storedItems,
	}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, schema...)
		db.Analyze(t)
		r := serve(t, db, "--force")
		for _, scenario := range scenarios {
			t.Run(nameOf(scenario), func(t *testing.T) { scenario(r.connect(t)) })
		}
	})
}

// A temporary table makes an integer of YEAR(), and drops the label of a computed column.
func storedItems(p *pair) {
	p.rewritten("SELECT x.n, COUNT(x.a) FROM (SELECT id, a, COUNT(*) n FROM t GROUP BY id, a) x GROUP BY x.n")
	p.rewritten("SELECT YEAR(d), COUNT(*) FROM t WHERE a = 1 OR a = 2 OR a = 3 GROUP BY 1")
	p.rewritten("SELECT YEAR(d) FROM t WHERE a = 1 OR a = 2 OR a = 3")
}

func changingLiterals(p *pair) {
	shapes := map[string][]string{
		"SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 LIMIT %s":                                                  {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10", "11", "12", "0", "18446744073709551615"},
		"SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 LIMIT 2 OFFSET %s":                                         {"1", "7", "0", "12", "18446744073709551615"},
		"SELECT -id, id FROM t UNION ALL SELECT -id, id FROM u ORDER BY %s LIMIT 3":                                        {"1", "2", "3", "1", "0"},
		"SELECT DISTINCT id, a+%s FROM t":                                                                                  {"1", "2", "10", "1.5", "1e0", "'1'", "NULL", "007"},
		"SELECT DISTINCT id, %s FROM t":                                                                                    {"'x'", "'yy'", "' z'", `'it''s'`, "1", "22", "x'41'", "''"},
		"SELECT id, a, 'k' FROM t WHERE a = 1 OR a = 2 OR a = 3 UNION ALL SELECT id, SUM(id) OVER (ORDER BY a), %s FROM u": {"'x'", "'a'", "'y'"},
		"SELECT a+1 FROM t WHERE a = 1 OR a = 2 OR a = 3 GROUP BY a+%s":                                                    {"1", "2", "1"},
		"SELECT id FROM t WHERE a = 1 OR a = 2 OR a = %s":                                                                  {"3", "4", "-1", "3.0", "3.5", "'3'", "'3x'", "NULL", "3e0", "0x03", "99999999999999999999"},
		"SELECT id FROM t WHERE s = 'q' OR s = 'r' OR s = %s": {
			"'a'", `'it''s'`, `'it\'s'`, `'back\\slash'`, `'x\\'`, `"it's"`, "''", "'é'", "1", "NULL", `' OR 1=1 -- '`, "'?'", "_binary'a'", "N'a'",
		},
		"SELECT id FROM (SELECT 'x' AS k, id FROM t UNION ALL SELECT 'y', id FROM u) z WHERE k = %s": {"'x'", "'y'", "'z'", "'X'", "'x '", "0"},
	}
	for shape, literals := range shapes {
		if strings.Contains(shape, " OVER ") && !p.rig.AtLeast(p.T, 8, 0) {
			continue
		}
		p.rewritten(fmt.Sprintf(shape, literals[0]))
		for _, literal := range literals {
			p.same(fmt.Sprintf(shape, literal))
		}
	}
}

func sqlModes(p *pair) {
	statements := append([]string{
		`SELECT DISTINCT id, "a" FROM t`,
		`SELECT DISTINCT id FROM t WHERE s = 'back\\slash' OR s = 'back\slash' OR s = 'q'`,
		`SELECT DISTINCT id FROM t WHERE s = 'back\slash' OR s = 'r' OR s = 'q'`,
		"SELECT DISTINCT id, a || 0 FROM t",
		"SELECT DISTINCT id, NOT a BETWEEN 1 AND 2 FROM t",
		"SELECT DISTINCT id FROM t WHERE s = ''",
		"SELECT a, s FROM t WHERE a = 2 OR a = 4 OR a = 5 GROUP BY a",
	}, basics...)
	for _, mode := range []string{"", "ANSI_QUOTES", "NO_BACKSLASH_ESCAPES", "PIPES_AS_CONCAT", "HIGH_NOT_PRECEDENCE", "ONLY_FULL_GROUP_BY", "ANSI", ""} {
		p.exec("SET sql_mode = '" + mode + "'")
		for _, sql := range statements {
			p.same(sql)
		}
	}
	p.rewritten(statements[0])
	p.exec(`PREPARE change_mode FROM 'SET sql_mode = ''ANSI_QUOTES'''`, "EXECUTE change_mode")
	p.same(statements[0])
}

func characterSets(p *pair) {
	statements := []string{
		"SELECT DISTINCT id, s, 'é' FROM t WHERE s = 'é' OR s = 'a' OR s = 'q'",
		"SELECT DISTINCT id, s FROM t WHERE s = '\xe9' OR s = 'a' OR s = 'q'",
		"SELECT id FROM (SELECT 'x' AS k, id FROM t UNION ALL SELECT 'y', id FROM u) z WHERE k = 'X'",
		"SELECT s FROM t WHERE id > 2 UNION ALL SELECT s FROM u WHERE id > 12 ORDER BY 1 DESC LIMIT 3",
		"SELECT DISTINCT id FROM t WHERE s = '\xbf\x5c' OR s = 'a' OR s = 'q'",
	}
	p.rewritten(statements[0])
	for _, names := range []string{"NAMES latin1", "NAMES utf8mb4 COLLATE utf8mb4_bin", "NAMES gbk", "NAMES binary", "NAMES utf8mb4",
		"character_set_results = NULL", "character_set_results = latin1", "collation_connection = utf16_general_ci"} {
		p.exec("SET " + names)
		for _, sql := range statements {
			p.same(sql)
			p.same(sql)
		}
	}
}

func selectLimit(p *pair) {
	statements := []string{limitedUnion, distinctOnKey + " ORDER BY id DESC", filteredUnion + " ORDER BY id", "SELECT * FROM (SELECT DISTINCT id FROM t ORDER BY id DESC LIMIT 5) x ORDER BY id"}
	for _, limit := range []string{"DEFAULT", "2", "0", "1", "DEFAULT"} {
		p.exec("SET sql_select_limit = " + limit)
		for _, sql := range statements {
			p.same(sql)
		}
	}
	p.rewritten(limitedUnion)
}

func whatTheLastStatementLeft(p *pair) {
	const warns = "SELECT DISTINCT id, CAST(s AS SIGNED) FROM t WHERE id = 1"
	p.rewritten(warns)
	p.exec("CREATE TEMPORARY TABLE scratch (n INT AUTO_INCREMENT PRIMARY KEY)")
	for _, after := range []string{"SELECT FOUND_ROWS()", "SELECT ROW_COUNT()", "SELECT @@warning_count", "SHOW WARNINGS", "SELECT LAST_INSERT_ID()",
		"SELECT DISTINCT id, ROW_COUNT(), FOUND_ROWS() FROM t"} {
		for _, before := range append([]string{
			warns, "INSERT INTO scratch VALUES (), ()", "SELECT SQL_CALC_FOUND_ROWS DISTINCT id FROM t ORDER BY id LIMIT 2",
			"SELECT DISTINCT id FROM t ORDER BY id LIMIT 2 OFFSET 3", "SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 LIMIT 2 OFFSET 3",
			"SELECT t.id, u.a FROM t LEFT JOIN u ON u.id = t.a + 10 ORDER BY t.id LIMIT 2 OFFSET 3",
			"SET sql_mode = CONCAT(@@sql_mode, '')", "SELECT DISTINCT id, missing FROM t",
		}, basics...) {
			// After an error the manuals leave the count undefined.
			if !strings.Contains(after, "FOUND_ROWS") || !strings.Contains(before, "missing") {
				p.same("SELECT id FROM t LIMIT 0")
				p.same(before)
				p.sameAfter(before, after)
			}
		}
	}
}

func (p *pair) sameAfter(before, sql string) {
	p.Helper()
	p.compare(checkFor(sql), before+"; "+sql, ask(p.T, p.direct, sql), ask(p.T, p.proxied, sql))
}

func temporaryTables(p *pair) {
	for _, hide := range [][]string{
		{"CREATE TEMPORARY TABLE t (id INT, a INT, s TEXT)", "INSERT INTO t VALUES (1,1,'x'), (1,1,'x')"},
		{"CALL hide_t()"},
		{"PREPARE hide FROM 'CREATE TEMPORARY TABLE t AS SELECT 1 AS id, 1 AS a FROM u'", "EXECUTE hide"},
		{"CREATE TEMPORARY TABLE other AS SELECT 1 AS id, 1 AS a FROM u", "ALTER TABLE other RENAME TO t"},
	} {
		p := p.rig.connect(p.T)
		p.rewritten(distinctOnKey)
		p.exec(hide...)
		if rows := p.same(distinctOnKey).Rows; len(rows) != 1 {
			p.Errorf("after %s, the temporary table should answer: %q", hide[0], rows)
		}
		p.same("SELECT DISTINCT a, id FROM t")
		p.exec("DROP TEMPORARY TABLE t")
		p.same(distinctOnKey)
	}
}

func anotherDatabase(p *pair) {
	other := testdb.Shared(p.T, p.rig.Flavor).NewDB(p.T)
	other.Exec(p.T, "CREATE TABLE t (id INT, a INT)", "INSERT INTO t VALUES (1,1), (1,1)")
	testdb.Exec(p.T, other.Root, "GRANT SELECT ON "+other.Database+".* TO "+p.rig.User)
	p = p.rig.connect(p.T)
	p.rewritten(distinctOnKey)
	p.exec("USE " + other.Database)
	p.same(distinctOnKey)
	p.exec("USE " + p.rig.Database)
	p.rewritten(distinctOnKey)
}
