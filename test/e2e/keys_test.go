package e2e_test

func keysInTransactions(p *pair) {
	const byPrimaryKey = "SELECT DISTINCT id, pts FROM users"
	p.rewritten(groupedEmails)
	must(p.T, p.proxied.Exec("BEGIN", "SELECT COUNT(*) FROM users"))
	p.rig.Exec(p.T, "DELETE FROM users WHERE id = 1")
	must(p.T, p.proxied.Exec("INSERT INTO users VALUES (3,'a',7)"))
	p.expect(groupedEmails+" ORDER BY email", "[[a 2 12] [b 1 7]]")
	// The server finds one of the two by a look-up in the key, and both by a scan, so its plan must stay.
	before := p.rig.rewrites(p.T)
	ask(p.T, p.proxied, "SELECT u.pts FROM loose l JOIN users u ON u.email = l.email WHERE l.id = 1 OR l.id = 2 OR l.id = 3")
	if must(p.T, p.proxied.Exec("ROLLBACK")); p.rig.rewrites(p.T) != before {
		p.Error("a join on a key that the snapshot holds twice is rewritten")
	}
	// What was left alone in a transaction is still rewritten outside one.
	p.rewritten(groupedEmails + " ORDER BY email")

	p.exec("BEGIN", "SELECT COUNT(*) FROM users")
	p.rewritten(byPrimaryKey)
	p.rewritten("SELECT email FROM users WHERE pts = 5 OR pts = 6 OR pts = 7")
	p.untilRewritten(func() {
		p.exec("BEGIN")
		p.same(groupedEmails)
	})
	p.exec("COMMIT", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN", "SELECT COUNT(*) FROM users")
	p.rewritten(groupedEmails)
	p.exec("COMMIT", "SET SESSION TRANSACTION ISOLATION LEVEL READ UNCOMMITTED")
	before = p.rig.rewrites(p.T)
	p.same(byPrimaryKey)
	if p.exec("DO 0"); p.rig.rewrites(p.T) != before {
		p.Error("a key is trusted under READ UNCOMMITTED")
	}
}

func searchesInTransactions(p *pair) {
	const sql = "SELECT id FROM texts WHERE id IN (SELECT id FROM texts WHERE MATCH (s) AGAINST ('abc') OR n IS NULL) ORDER BY id"
	p.rig.Exec(p.T, "CREATE TABLE texts (id INT PRIMARY KEY, n INT, s TEXT, FULLTEXT (s))", "INSERT INTO texts VALUES (1, 1, 'abc'), (2, NULL, 'xyz')")
	p.rewritten(sql)
	p.exec("BEGIN", "SELECT COUNT(*) FROM texts")
	p.leftAlone(sql)
	p.exec("COMMIT")
}

func levelsThatNoVariableShows(p *pair) {
	const sql, committed = groupedEmails + " ORDER BY email", "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"
	p.rig.Exec(p.T, "CREATE PROCEDURE repeats() BEGIN SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION; END")
	for _, opening := range [][]string{
		{committed, sql, "CALL repeats()"},
		{committed, "PREPARE s FROM 'SET TRANSACTION ISOLATION LEVEL REPEATABLE READ'", "EXECUTE s", "BEGIN"},
		{"BEGIN", committed, "BEGIN"},
	} {
		p.users()
		c := p.rig.connect(p.T)
		c.rewritten(sql)
		c.withAnEmailTwice(opening, sql)
	}
}

// withAnEmailTwice opens a transaction, and checks sql where its snapshot, if it has one, holds a unique value twice.
func (p *pair) withAnEmailTwice(opening []string, sql string) {
	p.Helper()
	must(p.T, p.proxied.Exec(append(opening, "SELECT COUNT(*) FROM users")...))
	p.rig.Exec(p.T, "DELETE FROM users WHERE id = 1")
	must(p.T, p.proxied.Exec("INSERT INTO users VALUES (3,'a',7)"))
	// No other connection sees these rows, so the answer to match is that of a text which is left alone.
	want := ask(p.T, p.proxied, "/*!40000 "+sql+" */")
	for range 2 {
		p.compare(checkFor(sql), sql, want, ask(p.T, p.proxied, sql))
	}
	must(p.T, p.proxied.Exec("ROLLBACK"))
}

func keyYoungerThanTheSnapshot(p *pair) {
	const sql = "SELECT DISTINCT email FROM users IGNORE INDEX (email)"
	p.rig.Exec(p.T, "ALTER TABLE users DROP KEY email", "INSERT INTO users VALUES (3,'a',1)")
	p.exec("START TRANSACTION WITH CONSISTENT SNAPSHOT")
	p.rig.Exec(p.T, "DELETE FROM users WHERE id = 3", "ALTER TABLE users ADD UNIQUE KEY email (email)")
	p.rig.connect(p.T).rewritten(sql)
	p.same(sql)
	p.exec("COMMIT")
}
