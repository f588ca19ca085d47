package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/test/difftest/answer"
)

// MySQL compares them otherwise once it has copied the filter into the union.
func TestStringAndNumberParametersKeepTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE notes (id INT PRIMARY KEY, s TEXT)", "INSERT INTO notes VALUES (1, 'a'), (2, 'b'), (3, 'c')")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT COUNT(*) FROM (SELECT id, s FROM notes UNION ALL SELECT id, s FROM notes) z WHERE s IN (?, ?)")
		p.untilRewritten(func() { execute(answer.String("a"), answer.String("b")) })
		for range 3 {
			execute(answer.String("a"), answer.Int(0))
		}
		execute = p.prepare("SELECT COUNT(*) FROM (SELECT id, s FROM notes UNION ALL SELECT id, s FROM notes) z WHERE '' = ? OR '' = ?")
		p.untilRewritten(func() { execute(answer.String("a"), answer.String("")) })
		for range 3 {
			execute(answer.String("a"), answer.Int(0))
		}
	})
}

// MySQL compares the code as a string once it has copied both filters into the union.
func TestANumberForAStringAfterAnotherParameterKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE parts (id INT PRIMARY KEY, k INT, code VARCHAR(9), bytes VARBINARY(9))",
			"INSERT INTO parts VALUES (1, 1, '7', '7'), (2, 1, '07', '07'), (3, 1, '10', '10')")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		for _, column := range []string{"code", "bytes"} {
			count := "SELECT COUNT(*) FROM (SELECT * FROM parts UNION ALL SELECT * FROM parts) z WHERE k = ? AND " + column + " = ?"
			execute := p.prepare(count)
			p.untilRewritten(func() { execute(answer.Int(1), answer.String("7")) })
			execute = p.prepare(count)
			for range 3 {
				execute(answer.Int(1), answer.Int(7))
			}
		}
	})
}

// MySQL takes the parameter for 2001 only where it searches an index for it.
func TestAShortYearParameterKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE years (id INT PRIMARY KEY, y YEAR, KEY (y))", "INSERT INTO years VALUES (1, 1999), (2, 2001), (3, 2024), (4, 2025)")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT a.id FROM years a JOIN years b ON b.id = a.id JOIN years c ON c.id = a.id WHERE b.id = ? OR ? = c.y")
		p.untilRewritten(func() { execute(answer.Int(1), answer.Int(2024)) })
		for range 3 {
			execute(answer.Int(1), answer.Int(1))
		}
	})
}

// MySQL takes the parameter for a signed one once it has copied the filter into the union.
func TestTheLargestParameterKeepsTheServersAnswer(t *testing.T) {
	largest := sqltext.Value{Raw: []byte("18446744073709551615"), Class: sqltext.Unsigned, Bound: true, WireType: 0x8000 | uint16(mysql.MYSQL_TYPE_LONGLONG)}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE wide (id BIGINT, UNIQUE KEY (id))", "INSERT INTO wide VALUES (1), (2), (3)")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT id FROM (SELECT id FROM wide UNION ALL SELECT id FROM wide) z WHERE id = ? AND ? > COALESCE(id, id)")
		p.untilRewritten(func() { execute(answer.Int(1), answer.Int(5)) })
		for range 3 {
			execute(answer.Int(1), largest)
		}
	})
}

func double(digits string) sqltext.Value {
	return sqltext.Value{Raw: []byte(digits), Class: sqltext.Float, Bound: true, WireType: uint16(mysql.MYSQL_TYPE_DOUBLE)}
}

// MySQL rounds the second bound once it has copied the filter into the union.
func TestAFractionAfterAnIntegerParameterKeepsTheServersAnswer(t *testing.T) {
	fraction := sqltext.Value{Raw: []byte("1.5"), Class: sqltext.Decimal, Bound: true, WireType: uint16(mysql.MYSQL_TYPE_NEWDECIMAL)}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE sizes (id INT PRIMARY KEY, n INT)", "INSERT INTO sizes VALUES (1, 1), (2, 2), (3, 3)")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		const count = "SELECT COUNT(*) FROM (SELECT id, n FROM sizes UNION ALL SELECT id, n FROM sizes) z WHERE n BETWEEN ? AND ?"
		execute := p.prepare(count)
		p.untilRewritten(func() { execute(answer.Int(1), answer.Int(2)) })
		execute = p.prepare(count)
		for range 3 {
			execute(answer.Int(1), fraction)
		}
	})
}

// MySQL compares it exactly in WHERE, and as a double in an aggregate.
func TestALargeDoubleParameterKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE wide (id INT PRIMARY KEY, k INT, n BIGINT)", "INSERT INTO wide VALUES (1, 1, 9007199254740993), (2, 1, 5)")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT (SELECT COUNT(*) FROM wide x WHERE x.k = w.id) a, (SELECT COUNT(*) FROM wide x WHERE x.k = w.id AND x.n > ?) b FROM wide w ORDER BY id")
		p.untilRewritten(func() { execute(double("7")) })
		for range 3 {
			execute(double("9007199254740992"))
		}
	})
}

// The signed parameter beside an unsigned key makes MySQL prepare the statement again, and then it takes the strings otherwise.
func TestAnEmptyStringForATimeKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE shifts (id INT UNSIGNED PRIMARY KEY, at TIME(2))", "INSERT INTO shifts VALUES (1, '10:00'), (2, NULL), (3, '11:00')")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT a.id FROM shifts a JOIN shifts b ON IFNULL(a.at, ?) = IFNULL(b.at, ?) ORDER BY IFNULL(a.id, ?), b.id")
		p.rewritten("SELECT id FROM shifts ORDER BY IFNULL(id, 8), at")
		for range 3 {
			execute(answer.String(""), answer.String("00:00:00"), answer.Int(8))
		}
	})
}

// MySQL rounds the parameter in an antijoin, and not in the plain filter that a rule makes of it.
func TestAPartOfASecondInAnAntijoinKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE visits (id INT PRIMARY KEY, seen DATETIME, KEY (seen))",
			"INSERT INTO visits VALUES (1, NULL), (2, '2023-12-31 23:59:58'), (3, '2023-12-31 23:59:59'), (4, '2024-01-01')")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT id FROM visits WHERE id NOT IN (SELECT id FROM visits WHERE seen < ?)")
		p.untilRewritten(func() { execute(answer.String("2023-12-31 23:59:59")) })
		for range 3 {
			execute(answer.String("2023-12-31 23:59:59.4"))
		}
	})
}

// In the rewritten text, MariaDB would keep what NULL NOT IN gave at the first execution.
func TestALaterExecutionKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE marks (id INT PRIMARY KEY, a INT, b INT NOT NULL)",
			"INSERT INTO marks VALUES (1, NULL, 1), (2, 2, 2), (3, 3, 3), (4, 4, 4), (5, NULL, 5), (6, 6, 6), (7, 7, 7), (8, 8, 8)")
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT id FROM marks WHERE a NOT IN (SELECT a FROM marks WHERE b > ? UNION ALL SELECT a FROM marks WHERE b > ?)")
		p.untilRewritten(func() { execute(answer.Int(100), answer.Int(100)) })
		for _, bound := range []int64{100, 6, 6, 100} {
			execute(answer.Int(bound), answer.Int(bound))
		}
	})
}

// From the second execution of the rewritten text on, MySQL would search one of the CTE's indexes for another's key.
func TestALaterExecutionWithASharedCTEKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("MySQL 5.7 has no CTEs")
		}
		db.Exec(t, "CREATE TABLE boxes (id INT PRIMARY KEY, p INT, s VARCHAR(9))", "CREATE TABLE parts (id INT PRIMARY KEY, a INT, b INT, s VARCHAR(9))",
			"INSERT INTO boxes VALUES (1, 6, 'x'), (2, 3, 'x'), (3, 5, 'y'), (4, 6, '1'), (5, 6, 'a'), (6, 6, 'k'), (7, 8, 'e'), (8, 4, 'a'), (9, 4, 'a'), (10, 2, 'k')",
			"INSERT INTO parts SELECT id, id % 4, id % 4, CONCAT(s, REPEAT('z', id % 2)) FROM boxes")
		db.Analyze(t)
		config := filepath.Join(t.TempDir(), "planwright.yaml")
		must(t, os.WriteFile(config, []byte("rules: {disabled: [inline_shared_cte]}"), 0o600))
		p := serve(t, db, "--force", "--config", config).connect(t)
		execute := p.prepare("WITH c AS (SELECT DISTINCT a / 7 k, b, s FROM parts) SELECT id FROM boxes " +
			"WHERE EXISTS (SELECT 1 FROM c WHERE c.s = boxes.s AND EXISTS (SELECT 1 FROM c d WHERE d.b = boxes.p)) " +
			"OR EXISTS (SELECT 1 FROM c WHERE c.b = boxes.id AND c.k = ?)")
		p.untilRewritten(func() { execute(answer.Int(2)) })
		for range 3 {
			execute(answer.Int(2))
		}
	})
}

// MySQL copies the filter into the union, with a wrong parameter for the CTE's second reference.
func TestParametersOfASharedCTEKeepTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("MySQL 5.7 has no CTEs")
		}
		db.Exec(t, "CREATE TABLE parts (id INT PRIMARY KEY, a INT, s VARCHAR(9))", "INSERT INTO parts VALUES (1, 1, 'x'), (2, 4, 'z')",
			"CREATE VIEW doubled AS SELECT * FROM parts UNION ALL SELECT * FROM parts")
		p := serve(t, db, "--force").connect(t)
		simple := p.prepare("SELECT DISTINCT id FROM parts WHERE a = ?")
		p.untilRewritten(func() { simple(answer.Int(1)) })
		execute := p.prepare("WITH c AS (SELECT a FROM doubled WHERE s = ? AND a = ? OR s = ? AND a = ?) SELECT a FROM c GROUP BY a UNION ALL SELECT a FROM c ORDER BY 1 LIMIT 2")
		for range 3 {
			execute(answer.String("y"), answer.Int(4), answer.String("x"), answer.Int(1))
		}
	})
}

// After a number, MySQL compares the SET with each string's value as a number, but searches its index for the string.
func TestAStringAfterANumberForASetKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE flags (id INT PRIMARY KEY, a INT, x SET('z', 'a'), KEY (a), KEY (x))",
			"INSERT INTO flags VALUES (1, 1, ''), (2, 2, 'z'), (3, 3, 'a'), (4, 4, 'z,a'), (5, 5, 'z'), (6, 6, 'z')")
		db.Analyze(t)
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		const sql = "SELECT f.id FROM flags f JOIN flags g ON g.id = f.id WHERE f.x = ? OR g.a = ?"
		execute := p.prepare(sql)
		p.untilRewritten(func() { execute(answer.String("a"), answer.Int(1)) })
		execute = p.prepare(sql)
		execute(answer.Int(2), answer.Int(1))
		for range 3 {
			execute(answer.String("a"), answer.Int(1))
		}
	})
}
