package e2e_test

import (
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
)

// Stored functions and triggers run inside statements whose text does not show them.
func TestWhatStoredProgramsDoUnseen(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		r := serve(t, db, "--force")
		for _, scenario := range []func(*pair){aTriggerSetsALimit, aFunctionChangesTheLevel, aViewsFunctionWritesOnce} {
			t.Run(nameOf(scenario), func(t *testing.T) {
				p := r.connect(t)
				p.users()
				scenario(p)
			})
		}
	})
}

func aTriggerSetsALimit(p *pair) {
	const sql = "SELECT DISTINCT u.id FROM users u LEFT JOIN loose l ON l.pts = u.pts"
	p.rig.Exec(p.T, "CREATE TABLE limits (n INT)", "CREATE TRIGGER limits BEFORE INSERT ON limits FOR EACH ROW SET max_sort_length = NEW.n")
	p.rewritten(sql)
	p.exec("INSERT INTO limits VALUES (64)")
	p.leftAlone(sql)
	p.exec("SET max_sort_length = DEFAULT")
	p.rewritten(sql)
}

func aFunctionChangesTheLevel(p *pair) {
	const sql = groupedEmails + " ORDER BY email"
	level := "transaction_isolation"
	if p.rig.Flavor == testdb.MariaDB {
		level = "tx_isolation"
	}
	p.rig.Exec(p.T, "CREATE FUNCTION isolate(how TEXT) RETURNS INT NO SQL BEGIN SET SESSION "+level+" = how; RETURN 1; END")
	for _, opening := range [][]string{
		{"SET SESSION " + level + " = 'READ-COMMITTED'", sql, "SELECT isolate('REPEATABLE-READ')", "BEGIN"},
		{"BEGIN", "SELECT isolate('READ-COMMITTED')"},
	} {
		p.users()
		c := p.rig.connect(p.T)
		c.rewritten(sql)
		c.withAnEmailTwice(opening, sql)
	}
}

// The proxy runs an original again for its count or its warnings.
func aViewsFunctionWritesOnce(p *pair) {
	const sql = "SELECT v.visited, u.email + 0 FROM visiting v, users u WHERE u.id = v.id AND (u.pts = 5 OR u.pts = 8 OR u.pts = 9) LIMIT 1"
	p.rig.Exec(p.T, "CREATE TABLE visits (id INT)",
		"CREATE FUNCTION visit() RETURNS INT DETERMINISTIC BEGIN INSERT INTO visits VALUES (1); RETURN 1; END",
		"CREATE VIEW visiting AS SELECT id, visit() AS visited FROM users")
	for _, question := range []string{"SELECT FOUND_ROWS()", "SELECT @@warning_count"} {
		p.rig.Exec(p.T, "DELETE FROM visits")
		must(p.T, p.proxied.Exec(sql, question))
		p.expect("SELECT COUNT(*) FROM visits", "[[1]]")
	}
}
