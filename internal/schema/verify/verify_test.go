package verify_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/verify"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// client is a real connection. The relay's tests cover the keeping of locks.
type client struct{ *account.Conn }

func (client) StepAside()    {}
func (client) MayHide() bool { return false }

func (c client) Inspect(lock string, queries []string) (answers []session.Answer, err error) {
	if _, err := c.Query([]byte(lock)); err != nil {
		return nil, err
	}
	for _, query := range queries {
		rows, err := c.Query([]byte(query))
		if err != nil {
			return nil, err
		}
		answers = append(answers, session.Answer{Rows: rows.Values})
	}
	return answers, nil
}

// catalog counts how often the proxy's own connection is needed.
type catalog struct {
	*stats.Loader
	asked int
}

func (c *catalog) Ask(queries []string) ([]session.Answer, error) {
	c.asked++
	return c.Loader.Ask(queries)
}

type rig struct {
	*testing.T
	db      *testdb.DB
	client  client
	catalog *catalog
}

func newRig(t *testing.T, db *testdb.DB) *rig {
	login, config := account.Config{Address: db.Addr, User: db.User, Password: db.Password}, stats.DefaultConfig()
	config.SampleRows = 0
	loader, err := stats.NewLoader(t.Context(), config, login)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(loader.Close)
	conn, err := account.Dial(t.Context(), login, db.Database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Quit)
	return &rig{T: t, db: db, client: client{conn}, catalog: &catalog{Loader: loader}}
}

func (r *rig) check(name string) *verify.Check {
	tables := []*schema.Table{r.catalog.Snapshot().Definition(r.db.Database, name)}
	state, err := r.client.State()
	if err != nil || tables[0] == nil {
		r.Fatalf("%s: %v, %v", name, err, r.catalog.Err())
	}
	return verify.New(verify.Reliance{Server: r.catalog.Snapshot().Server(), Tables: tables, Named: tables, ForeignKeys: true}, state, r.catalog)
}

// run tries again where a busy machine has outlasted the lock's time limit.
func (r *rig) run(check *verify.Check) (err error) {
	for range 20 {
		err = check.Run(r.client)
		if _, refused := errors.AsType[*session.ServerError](err); !refused {
			break
		}
	}
	return err
}

// Each server accepts some of these.
var definitions = []string{
	"(a TINYINT(1), b SMALLINT UNSIGNED, c MEDIUMINT ZEROFILL, d SERIAL, e DECIMAL, f DECIMAL(9,2), g FLOAT, h FLOAT(7,3), i DOUBLE, j BIT, k BIT(9), l YEAR)",
	"(a DATE, b TIME(2), c DATETIME, d TIMESTAMP(6) NOT NULL DEFAULT CURRENT_TIMESTAMP(6) ON UPDATE CURRENT_TIMESTAMP(6), e TIMESTAMP NULL)",
	"(a CHAR, b CHAR(0), c VARCHAR(9) BINARY, d BINARY(3), e VARBINARY(4), f TINYTEXT, g TEXT(70000), h LONGBLOB, i JSON, j NCHAR(2))",
	`(a ENUM('x,y', 'it''s', ') NOT NULL', 'back\\') NOT NULL, b SET('COLLATE', '"') CHARACTER SET latin1, c ENUM('1') CHARACTER SET binary)`,
	"(a INT DEFAULT 1 COMMENT 'NOT NULL unsigned INVISIBLE', b CHAR(9) DEFAULT 'NOT NULL') COMMENT 'ENGINE=MyISAM COLLATE=latin1_bin WITH SYSTEM VERSIONING'",
	"(`key` INT, `period` INT, `vector` INT, `a``b` INT, `c\"d` INT, `1st` INT, `1e5` INT, `é` INT, `two\nlines` INT, `invisible` INT, `unsigned` INT, UNIQUE KEY `primary key` (`key`, `é`))",
	"(a CHAR(1), b CHAR(1) COLLATE latin1_bin, c CHAR(1) CHARACTER SET utf8, d CHAR(1) CHARACTER SET utf8mb4, e CHAR(1) COLLATE utf8mb4_general_ci) CHARSET latin1",
	"(a CHAR(1), b CHAR(1) CHARACTER SET utf8mb4) COLLATE utf8mb4_unicode_ci",
	"(a CHAR(1), b CHAR(1) COLLATE utf8mb4_uca1400_as_ci) COLLATE utf8mb4_uca1400_ai_ci",
	"(a CHAR(1)) CHARSET binary",
	"(a INT, b INT AS (a IS NOT NULL) VIRTUAL, c CHAR(9) AS (CONCAT(a, '\\'), (')) STORED)",
	"(a INT, b INT AS (a + 1) STORED NOT NULL)",
	"(`date` INT, `day` INT, `é` INT, `x'y` INT, d DATETIME, b DATE AS (CAST(DATE(D) + INTERVAL 1 DAY AS DATE)), c INT AS (`é` + `x'y`), KEY (b))",
	"(a INT, b INT DEFAULT (a IS NOT NULL), c INT CHECK (c IS NOT NULL), CONSTRAINT positive CHECK (a > 0))",
	"(a INT, b INT NOT NULL INVISIBLE DEFAULT 1, KEY k (a DESC))",
	"(a INT, KEY k (a) INVISIBLE, UNIQUE KEY u (a, (a + 1)))",
	"(a INT, KEY k (a) IGNORED)",
	"(a INT, s VARCHAR(9), `b\nc` INT, d INT AS (`b\nc` + 1), PRIMARY KEY (a DESC), KEY k (s(3) DESC, a), UNIQUE KEY u (s DESC))",
	"(a INT, KEY k ((a + 1) DESC))",
	"(a INT, b INT, KEY k (a DESC), KEY l (b DESC) USING BTREE) ENGINE=MEMORY",
	"(a INT, s TEXT, KEY k (a), FULLTEXT f (s)) ENGINE=MyISAM",
	"(a VARCHAR(20) NOT NULL, b TEXT, g POINT NOT NULL, PRIMARY KEY (a(5)), UNIQUE KEY u (b(9), a), FULLTEXT f (b), SPATIAL s (g))",
	"(a INT NOT NULL, b INT, PRIMARY KEY (a) USING HASH, UNIQUE KEY u (b) USING HASH, KEY k (a, b) USING HASH)",
	"(a INT PRIMARY KEY, b INT UNIQUE, c INT, UNIQUE KEY u (c) USING BTREE, UNIQUE KEY v (b, c) USING HASH) ENGINE=MEMORY",
	"(a INT PRIMARY KEY, b TEXT UNIQUE)",
	"(a INT AUTO_INCREMENT PRIMARY KEY) ENGINE=MyISAM AUTO_INCREMENT=7",
	"(a INT PRIMARY KEY) ENGINE=Aria",
	"(a INT PRIMARY KEY) PARTITION BY RANGE (a) (PARTITION p VALUES LESS THAN (5), PARTITION q VALUES LESS THAN MAXVALUE)",
	"(a INT, b INT, FOREIGN KEY (a, b) REFERENCES parent (a, b) ON DELETE SET NULL)",
	"(a INT PRIMARY KEY, b INT UNIQUE WITHOUT SYSTEM VERSIONING) WITH SYSTEM VERSIONING",
	"(a INT PRIMARY KEY, s TIMESTAMP(6) AS ROW START, e TIMESTAMP(6) AS ROW END INVISIBLE, PERIOD FOR SYSTEM_TIME (s, e)) WITH SYSTEM VERSIONING",
	"(a INT, s DATE, e DATE, PERIOD FOR p (s, e), UNIQUE KEY u (a, p WITHOUT OVERLAPS))",
	"(a UUID, b INET6, c TEXT COMPRESSED, d VARCHAR(99) COMPRESSED NOT NULL)",
	"(a GEOMETRYCOLLECTION, b POINT SRID 4326)",
	"(a VECTOR(3))",
}

func TestAnUnchangedTablePassesOnTheClientsOwnAnswer(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE parent (a INT, b INT, PRIMARY KEY (a, b))")
		var columns []string
		for _, charset := range testdb.Rows(t, db.SQL, "SHOW CHARACTER SET") {
			columns = append(columns, fmt.Sprintf("c_%[1]s CHAR(1) CHARACTER SET %[1]s", charset[0]))
		}
		r, made := newRig(t, db), map[string]string{}
		for i, definition := range append(definitions, "("+strings.Join(columns, ",")+")") {
			if _, err := db.SQL.Exec(fmt.Sprintf("CREATE TABLE t%d %s", i, definition)); err == nil {
				made[fmt.Sprint("t", i)] = definition
				if strings.Contains(definition, "MyISAM") {
					db.Exec(t, fmt.Sprintf("ALTER TABLE t%d DISABLE KEYS", i))
				}
			}
		}
		if len(made) < len(definitions)/2 {
			t.Fatalf("the server accepts only %d tables", len(made))
		}
		for _, settings := range []string{"sql_mode = ''", "sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES'", "sql_quote_show_create = 0"} {
			if err := r.client.Exec("SET " + settings); err != nil {
				t.Fatal(err)
			}
			for name, definition := range made {
				if err := r.run(r.check(name)); err != nil || r.catalog.asked > 0 {
					t.Errorf("with %s, %s: %v, after asking the catalog %d times", settings, definition, err, r.catalog.asked)
				}
			}
		}
	})
}

func TestOnlyWhatCanMatterFailsTheCheck(t *testing.T) {
	const definition = "(id INT AUTO_INCREMENT PRIMARY KEY, s VARCHAR(20) NOT NULL, n DECIMAL(9,2), d DATETIME, p INT, g DECIMAL(9,2) AS (n + 1)," +
		" UNIQUE KEY u (s), KEY k (n), KEY p (p), CONSTRAINT TABLE_fk FOREIGN KEY (p) REFERENCES parent (id)) CHARSET latin1"
	changes := map[string]error{
		"AUTO_INCREMENT = 99, COMMENT 'x', ALTER n SET DEFAULT 1": nil,
		"DEFAULT CHARSET utf8mb4":                                 nil,
	}
	for _, change := range []string{
		"ADD x INT", "DROP d", "CHANGE d e DATETIME", "MODIFY d DATETIME FIRST", "MODIFY d DATETIME(3)", "MODIFY d DATE", "MODIFY d DATETIME NOT NULL",
		"MODIFY s VARCHAR(20)", "MODIFY s VARCHAR(21) NOT NULL", "MODIFY s VARCHAR(20) COLLATE latin1_bin NOT NULL", "CONVERT TO CHARACTER SET utf8mb4",
		"MODIFY n DECIMAL(9,3)", "MODIFY id INT UNSIGNED AUTO_INCREMENT", "DROP KEY k", "DROP KEY u, ADD KEY u (s)",
		"DROP KEY u, ADD UNIQUE KEY u (s, n)", "DROP KEY u, ADD UNIQUE KEY u (s(3))", "DROP KEY u, ADD UNIQUE KEY u (n)",
		"DROP PRIMARY KEY, ADD PRIMARY KEY (id, s)", "DROP FOREIGN KEY TABLE_fk",
		"ADD KEY more (d)", "DROP KEY k, ADD KEY k (d)", "DROP KEY k, ADD UNIQUE KEY k (n)", "MODIFY g DECIMAL(9,2) AS (n + p)",
		"DROP g, ADD g DECIMAL(9,2) AS (n + 1) STORED",
	} {
		changes[change] = verify.ErrChanged
	}
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE parent (id INT PRIMARY KEY)")
		r, count, changes := newRig(t, db), 0, maps.Clone(changes)
		if db.AtLeast(t, 8, 0) {
			changes["DROP KEY k, ADD KEY k (n DESC)"] = verify.ErrChanged
		}
		for change, want := range changes {
			count++
			name := fmt.Sprint("t", count)
			db.Exec(t, "CREATE TABLE "+name+" "+strings.ReplaceAll(definition, "TABLE", name))
			check := r.check(name)
			before := r.run(check)
			db.Exec(t, "ALTER TABLE "+name+" "+strings.ReplaceAll(change, "TABLE", name))
			if after := r.run(check); before != nil || !errors.Is(after, want) {
				t.Errorf("%s: got %v before and %v after, want %v", change, before, after, want)
			}
		}
	})
}

func TestAViewNeedsTheCatalogOnlyOnce(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE t (a INT)", "CREATE VIEW v AS SELECT a FROM t WHERE a > 1")
		r := newRig(t, db)
		check := r.check("v")
		if err := errors.Join(r.run(check), r.run(check)); err != nil || r.catalog.asked != 1 {
			t.Errorf("got %v after asking the catalog %d times", err, r.catalog.asked)
		}
		db.Exec(t, "ALTER VIEW v AS SELECT a FROM t WHERE a > 2")
		if err := r.run(check); !errors.Is(err, verify.ErrChanged) {
			t.Errorf("after a change: %v", err)
		}
	})
}
