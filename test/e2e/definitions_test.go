package e2e_test

import (
	"fmt"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
	"github.com/planwright/planwright/test/difftest/answer"
)

const (
	distinctEmails = "SELECT DISTINCT email FROM users"
	groupedEmails  = "SELECT email, COUNT(*), SUM(pts) FROM users GROUP BY email"
	firstShown     = "SELECT id FROM shown ORDER BY id LIMIT 1"
)

// users makes a table with two keys, and one of the same columns that has duplicates.
func (p *pair) users() {
	p.rig.Exec(p.T, "DROP TABLE IF EXISTS users, loose, former",
		"CREATE TABLE users (id INT AUTO_INCREMENT PRIMARY KEY, email VARCHAR(20) NOT NULL UNIQUE, pts INT NOT NULL)",
		"INSERT INTO users VALUES (1,'a',5), (2,'b',7)",
		"CREATE TABLE loose (id INT, email VARCHAR(20) NOT NULL, pts INT NOT NULL)", "INSERT INTO loose VALUES (1,'a',5), (1,'a',5)")
}

func (p *pair) showFrom(least int) {
	p.rig.Exec(p.T, showFrom(least))
}

func showFrom(least int) string {
	return fmt.Sprintf("CREATE OR REPLACE VIEW filtered AS SELECT id FROM users WHERE id >= %d UNION ALL SELECT id + 10 FROM users", least)
}

// Each query follows its DDL at once, long before polling would notice.
func TestNoAnswerRestsOnAStaleDefinition(t *testing.T) {
	scenarios := []func(*pair){
		changedTables, changedFlags, queuedBehindARename, plannedWhileLocked, replacedViews, unseenTemporaryTables, droppedIndex, garblingSettings,
		keysInTransactions, searchesInTransactions, levelsThatNoVariableShows, keyYoungerThanTheSnapshot, nothingIsLeftBehind, hiddenPeriodColumns,
	}
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		binary, err := buildOnce()
		must(t, err)
		for name, flags := range map[string][]string{"forced": {"--mode=rewrite", "--force"}, "plain": {"--mode=rewrite"}} {
			r := &rig{DB: db, proxy: binary.Serve(t, db.Login, flags, []string{"PLANWRIGHT_STATS_DDL_WINDOW=400ms"})}
			chosen := scenarios
			if name == "plain" {
				chosen = []func(*pair){swappedWithoutForce}
			}
			for _, scenario := range chosen {
				t.Run(nameOf(scenario), func(t *testing.T) {
					p := r.connect(t)
					p.users()
					scenario(p)
				})
			}
		}
	})
}

const swapUsers = "RENAME TABLE users TO former, loose TO users"

func swappedWithoutForce(p *pair) {
	const sql = "SELECT COUNT(*) FROM (" + distinctEmails + ") d"
	for size := 2; size < 8192; size *= 2 { // Enough rows for a rewrite to be worth its check.
		p.rig.Exec(p.T, fmt.Sprintf("INSERT INTO users SELECT id + %[1]d, id + %[1]d, 0 FROM users", size))
	}
	p.rewritten(sql)
	p.rig.Exec(p.T, swapUsers)
	p.same(sql)
}

func changedTables(p *pair) {
	for _, change := range [][]string{
		{"ALTER TABLE users DROP KEY email", "INSERT INTO users VALUES (3,'a',1)"},
		{"ALTER TABLE users DROP KEY email, ADD KEY email (email)", "INSERT INTO users VALUES (3,'a',1)"},
		{"ALTER TABLE users DROP KEY email, ADD UNIQUE KEY email (email, pts)", "INSERT INTO users VALUES (3,'a',1)"},
		{"ALTER TABLE users MODIFY email VARCHAR(20) NULL", "INSERT INTO users VALUES (3,NULL,1), (4,NULL,1)"},
		{swapUsers},
		{"CREATE PROCEDURE swaps() " + swapUsers, "CALL swaps()"},
		{"RENAME TABLE users TO former", "CREATE ALGORITHM=TEMPTABLE VIEW users AS SELECT * FROM loose"},
	} {
		p.users()
		columnsOnly := p.newGuest("SELECT (email) ON users")
		execute := p.prepare(distinctEmails + " WHERE pts > ?")
		p.rewritten(distinctEmails)
		columnsOnly.rewritten(distinctEmails)
		p.untilRewritten(func() { execute(answer.Int(0)) })
		p.rig.Exec(p.T, change...)
		columnsOnly.same(distinctEmails)
		execute(answer.Int(0))
		p.same(distinctEmails)
	}
	p.rig.Exec(p.T, "DROP VIEW users")
	p.refused(distinctEmails)

	p.users()
	const star = "SELECT DISTINCT * FROM users"
	p.rewritten(star)
	p.rig.Exec(p.T, "ALTER TABLE users ADD extra INT")
	p.rewritten(star)
}

// No rule rests on these changes, but the result's columns show them.
func changedFlags(p *pair) {
	p.rig.Exec(p.T, "ALTER TABLE users ADD kind ENUM('a') NOT NULL")
	for _, change := range []string{"ALTER pts SET DEFAULT 3", "ADD KEY (pts)", "MODIFY id INT NOT NULL", "MODIFY kind ENUM('a', 'longer') NOT NULL"} {
		const sql = "SELECT DISTINCT id, pts, kind FROM users"
		p.rewritten(sql)
		p.rig.Exec(p.T, "ALTER TABLE users "+change)
		p.rewritten(sql)
	}
}

// behindATransaction starts DDL that has to wait, and returns a function that lets it end.
func (p *pair) behindATransaction(read, ddl string, changer *answer.Client) (finish func()) {
	blocker := dial(p.T, p.rig.Login)
	must(p.T, blocker.Exec("BEGIN", read))
	ended := make(chan error)
	go func() { ended <- changer.Exec(ddl) }()
	p.awaitWaiting(ddl[:10])
	return func() {
		must(p.T, blocker.Exec("COMMIT"))
		must(p.T, <-ended)
	}
}

func (p *pair) awaitWaiting(text string) {
	testproxy.Eventually(p.T, text+" to wait for a lock", func() bool {
		return len(testdb.Rows(p.T, p.rig.Root, "SELECT 1 FROM information_schema.PROCESSLIST WHERE DB = DATABASE()"+
			" AND STATE LIKE '%metadata lock%' AND INFO LIKE '%"+text+"%'")) > 0
	})
}

func queuedBehindARename(p *pair) {
	// The statement is let through while the proxy waits for its locks, and after it has stopped waiting.
	for i, waiting := range []string{"FROM", distinctEmails, "FROM"} {
		changer := p.direct
		if i == 2 {
			changer = p.rig.connect(p.T).proxied
		}
		p.users()
		p.rewritten(distinctEmails)
		finish := p.behindATransaction("SELECT * FROM users", swapUsers, changer)
		got := make(chan answer.Answer)
		go func() {
			rows, _ := p.proxied.Query(distinctEmails)
			got <- rows
		}()
		p.awaitWaiting(waiting)
		finish()
		p.compare(answer.Check{}, distinctEmails, ask(p.T, p.direct, distinctEmails), <-got)
	}
}

func plannedWhileLocked(p *pair) {
	const sql = distinctEmails + " WHERE id > 0"
	p.rewritten(distinctEmails)
	locker := dial(p.T, p.rig.Login)
	must(p.T, locker.Exec("LOCK TABLES users WRITE"))
	ended := make(chan error)
	go func() { ended <- p.proxied.Exec(sql) }()
	p.awaitWaiting(sql)
	must(p.T, locker.Exec("UNLOCK TABLES"))
	must(p.T, <-ended)
	p.rewritten(sql)
}

func replacedViews(p *pair) {
	p.showFrom(1)
	p.rig.Exec(p.T, "CREATE OR REPLACE VIEW shown AS SELECT id FROM filtered UNION ALL SELECT id + 20 FROM users")
	// Only the first may read the views' definitions.
	clients := []*pair{p, p.newGuest("SELECT ON shown", "SELECT ON filtered", "SELECT ON users").pair}
	for i, client := range clients {
		p.showFrom(1)
		client.rewritten(firstShown)
		client.rewritten(firstShown)
		p.behindATransaction("SELECT * FROM shown", showFrom(2+i), dial(p.T, p.rig.Login))()
		client.same(firstShown)
		client.rewritten(firstShown)
	}
	if p.rig.Flavor == testdb.MySQL && p.rig.AtLeast(p.T, 8, 0) {
		const body, sql = " AS SELECT id, pts FROM users UNION ALL SELECT id, pts FROM users", "SELECT x FROM listed ORDER BY x LIMIT 1"
		p.rig.Exec(p.T, "CREATE VIEW listed (x, y)"+body)
		p.rewritten(sql)
		p.rig.Exec(p.T, "ALTER VIEW listed (y, x)"+body)
		p.same(sql)
	}
}

func unseenTemporaryTables(p *pair) {
	p.rig.Exec(p.T, "CREATE FUNCTION hide() RETURNS INT NO SQL BEGIN CREATE TEMPORARY TABLE users (email CHAR(1));"+
		" INSERT INTO users VALUES ('x'), ('x'); RETURN 1; END")
	for _, settings := range []string{"DO 0", "SET character_set_results = utf16"} {
		hiding := p.rig.connect(p.T)
		hiding.exec(settings)
		hiding.rewritten(distinctEmails)
		hiding.exec("SELECT hide()")
		hiding.same(distinctEmails)
		// A shape that is first planned here must not be spoiled for others.
		hiding.same(distinctEmails + " WHERE email > ''")
		p.rewritten(distinctEmails + " WHERE email > ''")
		hiding.exec("DROP TEMPORARY TABLE users")
		hiding.rewritten(distinctEmails)
	}

	// This client may neither see the real table's definition, nor make a temporary one by itself.
	login := p.rig.NewAccount(p.T, "EXECUTE")
	testdb.Exec(p.T, p.rig.Root, "GRANT SELECT (email) ON users TO "+login.User)
	limited := p.rig.connectAs(p.T, login)
	limited.rewritten(distinctEmails)
	limited.exec("SELECT hide()")
	if got := limited.same(distinctEmails); len(got.Rows) != 1 {
		p.Errorf("the temporary table gives %v, %v", got.Rows, got.Err)
	}
}

func droppedIndex(p *pair) {
	const join = "SELECT u.id FROM users u JOIN loose l ON l.email = u.email WHERE u.pts = 5 OR u.pts = 6 OR u.pts = 8"
	p.rig.Exec(p.T, "ALTER TABLE loose ADD KEY by_email (email)")
	p.rewritten(join)
	p.rig.Exec(p.T, "ALTER TABLE loose DROP KEY by_email")
	p.rewritten(join)
	shapes, err := p.rig.proxy.Shapes(p.Context())
	must(p.T, err)
	for _, shape := range shapes {
		if shape.Fallbacks > 0 {
			p.Errorf("a rewritten text has failed: %s", shape.Text)
		}
	}
}

// Each of these changes how the client is shown a definition.
func garblingSettings(p *pair) {
	for _, setting := range []string{
		"sql_mode = 'ANSI'", "sql_mode = 'ANSI_QUOTES'", "sql_quote_show_create = 0", "sql_select_limit = 1",
		"character_set_results = NULL", "character_set_results = latin1", "character_set_results = utf32",
	} {
		p.users()
		p.rig.Exec(p.T, "ALTER TABLE users ADD `größe` INT")
		client := p.rig.connect(p.T)
		client.exec("SET " + setting)
		client.rewritten(distinctEmails + " ORDER BY email LIMIT 9")
		p.rig.Exec(p.T, "INSERT INTO users (email, pts) VALUES ('c', 1)") // It moves AUTO_INCREMENT.
		client.rewritten(distinctEmails + " ORDER BY email LIMIT 9")
		p.rig.Exec(p.T, "ALTER TABLE users DROP KEY email", "INSERT INTO users (email, pts) VALUES ('a', 1)")
		client.same(distinctEmails + " ORDER BY email LIMIT 9")
	}
}

func (p *pair) expect(sql, want string) {
	p.Helper()
	if got := ask(p.T, p.proxied, sql); fmt.Sprint(got.Rows) != want || got.Err != nil {
		p.Errorf("%s gives %v (%v), want %s", sql, got.Rows, got.Err, want)
	}
}

// The proxy holds its locks in a transaction of which the client must find no trace.
func nothingIsLeftBehind(p *pair) {
	const warns = "SELECT DISTINCT id, email + 0 FROM users WHERE id > 0"
	execute := p.prepare(warns + " AND id < ?")
	for _, send := range []func(){func() { p.same(warns) }, func() { execute(answer.Int(9)) }} {
		for _, questions := range [][]string{
			{"SHOW WARNINGS", "SHOW WARNINGS", "SHOW COUNT(*) WARNINGS"}, {"SELECT @@warning_count"}, {"SHOW WARNINGS LIMIT 1"},
			{"GET DIAGNOSTICS @n = NUMBER", "SELECT @n + 0"}, {"SELECT ROW_COUNT(), FOUND_ROWS(), @@autocommit"},
			{"SELECT id FROM loose", "SHOW WARNINGS"},
		} {
			p.untilRewritten(func() {
				send()
				for _, question := range questions {
					p.same(question)
				}
			})
		}
	}
	p.rewritten(distinctEmails)
	p.rig.Exec(p.T, "SET lock_wait_timeout = 5", "ALTER TABLE users COMMENT 'no lock is left'")

	// A transaction that a failed procedure left open is the client's to end.
	p.rig.Exec(p.T, "CREATE PROCEDURE fails() BEGIN START TRANSACTION; DELETE FROM loose; SIGNAL SQLSTATE '45000'; END")
	p.rewritten("SELECT DISTINCT id FROM users")
	ask(p.T, p.proxied, "CALL fails()")
	must(p.T, p.proxied.Exec("SELECT DISTINCT id FROM users", "ROLLBACK"))
	p.expect("SELECT COUNT(*) FROM loose", "[[2]]")
}

func hiddenPeriodColumns(p *pair) {
	if p.rig.Flavor != testdb.MariaDB {
		p.Skip("only MariaDB has system-versioned tables")
	}
	p.rig.Exec(p.T, "CREATE TABLE ver (id INT) WITH SYSTEM VERSIONING", "INSERT INTO ver VALUES (1)",
		"CREATE TABLE seats (id INT PRIMARY KEY, row_end DATE)", "INSERT INTO seats VALUES (1, '2020-01-01')")
	p.rewritten("SELECT DISTINCT id FROM seats WHERE EXISTS (SELECT 1 FROM ver WHERE row_end > '2030-01-01')")
}

func TestAPartlyVisibleTableIsLeftAlone(t *testing.T) {
	eachServer(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("the server has no roles")
		}
		db.Exec(t, "CREATE TABLE cust (id INT PRIMARY KEY, name CHAR(1), email CHAR(1))", "CREATE TABLE sub (id INT PRIMARY KEY, email CHAR(1))",
			"INSERT INTO cust VALUES (1,'n','a'), (2,'n','b'), (3,'n','c')", "INSERT INTO sub VALUES (1,'a'), (2,'x'), (3,'x')")
		own := db.NewAccount(t, "CREATE TEMPORARY TABLES")
		role := own.User + "role"
		byDefault := map[testdb.Flavor]string{testdb.MySQL: " TO ", testdb.MariaDB: " FOR "}[db.Flavor]
		testdb.Exec(t, db.Root, "CREATE ROLE "+role, "GRANT SELECT (id, name) ON cust TO "+role, "GRANT SELECT ON sub TO "+role,
			"GRANT "+role+" TO "+own.User, "SET DEFAULT ROLE "+role+byDefault+own.User)
		defer testdb.Exec(t, db.Root, "DROP ROLE "+role)
		binary, err := buildOnce()
		must(t, err)
		p := (&rig{DB: db, proxy: binary.Serve(t, own, []string{"--mode=rewrite", "--force"}, nil)}).connect(t)
		p.rewritten("SELECT DISTINCT id FROM sub")
		p.same("SELECT DISTINCT id FROM cust NATURAL JOIN sub")
	})
}

func TestWhatInitConnectLeavesIsRespected(t *testing.T) {
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		t.Parallel()
		// The check must also work where commands are queued for a pool of threads, and results cached.
		flags := map[testdb.Flavor][]string{testdb.MariaDB: {"--thread-handling=pool-of-threads", "--query-cache-type=1", "--query-cache-size=4M"}}
		db := testdb.Private(t, flavor, flags[flavor]...).NewDB(t)
		r := serve(t, db, "--mode=rewrite", "--force")
		p := r.connect(t)
		p.users()
		p.rewritten(distinctEmails)
		p.rewritten(distinctEmails)
		p.rig.Exec(t, swapUsers)
		p.same(distinctEmails)
		p.users()
		p.rewritten(distinctEmails)
		initConnect := func(sql string) { testdb.Exec(t, db.Root, "SET GLOBAL init_connect = '"+sql+"'") }

		initConnect(fmt.Sprintf("CREATE TEMPORARY TABLE %[1]s.users AS SELECT * FROM %[1]s.loose", db.Database))
		r.connect(t).same(distinctEmails)

		// The login's OK packet still says that autocommit is on.
		initConnect("SET autocommit = 0")
		manual := r.connect(t)
		manual.same(distinctEmails)
		manual.same("SELECT @@autocommit")
		manual.exec("ROLLBACK")
	})
}
