package e2e_test

import (
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/test/difftest/answer"
)

// MySQL compares the list otherwise once it has copied it into the union.
func TestAListOfStringAndNumberParametersKeepsTheServersAnswer(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE notes (id INT PRIMARY KEY, s TEXT)", "INSERT INTO notes VALUES (1, 'a'), (2, 'b'), (3, 'c')")
		p := serve(t, db, "--mode", "rewrite", "--force").connect(t)
		execute := p.prepare("SELECT COUNT(*) FROM (SELECT id, s FROM notes UNION ALL SELECT id, s FROM notes) z WHERE s IN (?, ?)")
		p.untilRewritten(func() { execute(answer.String("a"), answer.String("b")) })
		for range 3 {
			execute(answer.String("a"), answer.Int(0))
		}
	})
}
