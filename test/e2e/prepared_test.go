package e2e_test

import (
	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/test/difftest/answer"
)

func preparedParameters(p *pair) {
	n, s, null := answer.Int, answer.String, answer.NullParam()
	for sql, executions := range map[string][][]sqltext.Value{
		// The marker is repeated in each branch.
		"SELECT * FROM (SELECT id, a FROM t UNION ALL SELECT id, a FROM u) x WHERE a = ?": {{n(1)}, {n(2)}, {null}, {s("2")}, {n(7)}, {n(-1)}},
		// The branch that goes takes its marker with it.
		"SELECT id FROM (SELECT 'x' AS k, id FROM t WHERE a > ? UNION ALL SELECT 'y', id FROM u WHERE a > ?) z WHERE k = 'y'": {{n(0), n(1)}, {n(9), n(2)}, {null, n(0)}},
		// The last marker moves ahead of the second.
		"SELECT * FROM (SELECT id, a FROM t WHERE id > ? UNION ALL SELECT id, a FROM u WHERE id > ?) x WHERE a < ?": {{n(1), n(11), n(3)}, {n(4), n(12), n(9)}},
		"SELECT id FROM t WHERE a = ? OR id > ? OR a = ? OR a = ?":                                                  {{n(1), n(7), n(2), n(4)}, {n(3), n(99), null, s("x")}},
		"SELECT id FROM t WHERE s = ? OR s = ? OR s = ?":                                                            {{s("a"), s("it's"), s(`back\slash`)}, {s(""), s("é"), n(1)}},
		"SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 LIMIT ? OFFSET ?":                                   {{n(2), n(3)}, {n(3), n(7)}, {n(0), n(0)}, {n(1 << 62), n(1)}, {n(5), n(0)}},
		"SELECT id FROM t UNION ALL SELECT id FROM u ORDER BY 1 LIMIT ?, ?":                                         {{n(2), n(3)}, {n(9), n(1)}},
		"SELECT DISTINCT id, ? FROM t":                                                                              {{n(1)}, {s("text")}, {null}, {n(2)}},
		"SELECT DISTINCT id FROM t WHERE DATE(d) = ?":                                                               {{s("2024-02-29")}, {s("2024-01-01")}, {s("2024-2-29")}, {null}, {n(20240131)}},
	} {
		execute := p.prepare(sql)
		p.untilRewritten(func() { execute(executions[0]...) })
		for _, params := range executions {
			execute(params...)
		}
	}
}

// parametersThatTheServerGetsWrong covers the servers' faults that no text can show.
func parametersThatTheServerGetsWrong(p *pair) {
	type values = []sqltext.Value
	n, s := answer.Int, answer.String
	largest := sqltext.Value{Raw: []byte("18446744073709551615"), Class: sqltext.Integer, Bound: true, WireType: 0x8000 | uint16(mysql.MYSQL_TYPE_LONGLONG)}
	p.rig.Exec(p.T, "CREATE TABLE moments (id INT PRIMARY KEY, at DATETIME, KEY (at))", "INSERT INTO moments VALUES (1, '2024-03-01'), (2, '2024-02-29')")
	for _, c := range []struct {
		flavor           testdb.Flavor
		sql              string
		harmless, faulty values
	}{
		{
			testdb.MySQL, "SELECT DISTINCT id FROM moments WHERE at BETWEEN ? AND ?",
			values{s("2024-02-29"), s("2024-02-29 23:59:59")}, values{s("2024-02-29"), s("2024-02-29 23:59:59.999999")},
		},
		{
			testdb.MySQL, "SELECT DISTINCT id FROM moments WHERE at NOT BETWEEN ? AND ?",
			values{s("2024-02-29"), s("2024-02-29 23:59:59")}, values{s("2024-02-29 00:00:00.4"), s("2024-02-29 23:59:59")},
		},
		{
			testdb.MySQL, "SELECT DISTINCT t.id FROM t LEFT JOIN moments m ON m.id = t.id AND m.at < ? WHERE m.id IS NULL",
			values{s("2024-02-29")}, values{s("2024-02-29 00:00:00.4")},
		},
		{
			testdb.MySQL, "SELECT n FROM (SELECT a, COUNT(*) n FROM t GROUP BY a UNION ALL SELECT a, COUNT(*) FROM u GROUP BY a) x WHERE a > ? AND n > ?",
			values{n(0), n(1)}, values{n(0), double("1.5")},
		},
		{
			testdb.MySQL, "SELECT a FROM (SELECT a, s FROM t UNION ALL SELECT a, s FROM t) x WHERE a > ? AND CHAR_LENGTH(s) = ?",
			values{n(0), n(1)}, values{n(0), double("1.5")},
		},
		{testdb.MySQL, "SELECT * FROM (SELECT id FROM t UNION ALL SELECT 5 FROM u) x WHERE id = ? AND id < ?", values{n(5), n(9)}, values{n(5), largest}},
		{testdb.MariaDB, "SELECT DISTINCT id FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.a = t.a LIMIT ?)", values{n(1)}, values{n(0)}},
	} {
		if c.flavor != p.rig.Flavor {
			continue
		}
		execute := p.prepare(c.sql)
		p.untilRewritten(func() { execute(c.harmless...) })
		before := p.rig.rewrites(p.T)
		p.prepare(c.sql)(c.faulty...)
		if p.exec("DO 0"); p.rig.rewrites(p.T) != before {
			p.Errorf("%s was rewritten", c.sql)
		}
	}
}
