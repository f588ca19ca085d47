package e2e_test

import (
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
