package proxy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

const (
	between     = "SELECT id, name FROM items WHERE id > ? AND id < ? AND (1 OR ?) ORDER BY id"
	betweenTwin = "SELECT i.id, i.name FROM items i WHERE i.id < ? AND i.id > ? AND i.id <> ? ORDER BY i.id"
)

// Its markers are reordered, repeated and dropped.
var rewriteBetween = replace(between, betweenTwin, 1, 0, 0)

// unlessFirstIs leaves an execution alone if its first parameter has this text.
func unlessFirstIs(text string, advise advice) advice {
	return func(conn session.Conn, statement *Statement) *Rewrite {
		if len(statement.Params) > 0 && string(statement.Params[0].Raw) == text {
			return nil
		}
		return advise(conn, statement)
	}
}

func TestTwinsTakeMappedParameters(t *testing.T) {
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, unlessFirstIs("0", rewriteBetween))
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(between)
			s.execute(integer(1), integer(5), characters("dropped"))
			expect(t, "rows", len(c.rows), 3)
			s.keepTypes = true
			s.execute(integer(2), integer(5), characters(""))
			s.execute(integer(0), integer(3), characters("the original has seen no types yet"))
			s.execute(nullInteger, integer(3), characters("x"))
			s.reset()
			s.execute(integer(0), integer(9), characters("x"))
			s.keepTypes = false
			s.execute(double(1.5), double(4), nullInteger)
			expect(t, "rows", len(c.rows), 2)
			s.close()
		})
		expect(t, "outcomes", story(r.outcomes(c, between)), "rewritten rewritten original rewritten original rewritten")
		expect(t, "twins after the close", r.Stats().Twins, 0)
	})
}

func TestAStringAfterTheOriginalsNumberIsReadAsTheServerReadsIt(t *testing.T) {
	const sql = "SELECT id FROM items WHERE name = ? ORDER BY id"
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, unlessFirstIs("0", replace(sql, sql+", name", 0)))
		r.compare(t, db, flags, func(c *client) {
			s := c.prepare(sql)
			s.execute(integer(0))
			s.execute(characters("no such name"))
		})
	})
}

func TestAnIntegerAfterTheOriginalsDoubleIsReadAsTheServerReadsIt(t *testing.T) {
	const sql = "SELECT id FROM items WHERE ? AND id + 9007199254740991 = ? ORDER BY id"
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, unlessFirstIs("0", replace(sql, sql+", name", 0, 1)))
		r.compare(t, db, flags, func(c *client) {
			s := c.prepare(sql)
			s.execute(integer(0), double(1.5))
			s.execute(integer(1), integer(9007199254740993))
		})
	})
}

func TestATwinForgetsATypeWhenTheOriginalWould(t *testing.T) {
	const (
		original = "SELECT id FROM items WHERE name = ? AND (1 OR name < ?) ORDER BY id"
		twin     = "SELECT id FROM items WHERE name = ? ORDER BY id"
	)
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, replace(original, twin, 0))
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(original)
			s.execute(integer(0), characters("x"))
			s.execute(characters("no such name"), integer(1))
			expect(t, "rows", len(c.rows), 0)
		})
		expect(t, "outcomes", story(r.outcomes(c, original)), "rewritten rewritten")
	})
}

func TestATwinThatLacksAMarkerDoesNotKeepANumbersType(t *testing.T) {
	const (
		original = "SELECT id FROM items WHERE name = ? AND (1 OR NOW() < ?) ORDER BY id"
		twin     = "SELECT id FROM items WHERE name = ? ORDER BY id"
	)
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, replace(original, twin, 0))
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(original)
			s.execute(integer(0), characters("2024-01-01"))
			s.execute(characters("no such name"), characters("2024-01-01 10:00:00"))
			expect(t, "rows", len(c.rows), 0)
		})
		expect(t, "outcomes", story(r.outcomes(c, original)), "rewritten rewritten")
	})
}

func TestTwinsTakeComputedParameters(t *testing.T) {
	const (
		page = "SELECT id FROM items ORDER BY id LIMIT ? OFFSET ?"
		twin = "SELECT id FROM (SELECT id FROM items ORDER BY id LIMIT ?) d ORDER BY id LIMIT ?, ?"
	)
	advise := func(conn session.Conn, statement *Statement) *Rewrite {
		rewrite := replace(page, twin, 0, 1, 0)(conn, statement)
		limit, _ := statement.Params[0].Uint()
		offset, _ := statement.Params[1].Uint()
		rewrite.Params[0] = sqltext.Param{Source: -1, Value: sqltext.UintValue(limit + offset)}
		return rewrite
	}
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, advise)
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(page)
			s.execute(integer(2), integer(1))
			s.execute(argument{kind: uint16(mysql.MYSQL_TYPE_TINY), data: []byte{127}}, integer(3))
			expect(t, "rows", len(c.rows), 2)
		})
		expect(t, "outcomes", story(r.outcomes(c, page)), "rewritten rewritten")
	})
}

func TestLongDataFollowsTheStatementThatRuns(t *testing.T) {
	const sql = "SELECT id FROM items WHERE id > ? AND name = ?"
	advise := unlessFirstIs("-1", replace(sql, "SELECT id FROM items i WHERE name = ? AND id > ? AND name >= ?", 1, 0, 1))
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, advise, func(c *Config) { c.MaxStatementBytes = leastStatementBytes })
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(sql)
			for _, first := range []int64{0, -1, 0} {
				s.sendAhead(1, "an", "", "vil")
				s.execute(integer(first), sentAhead)
				expect(t, "rows", len(c.rows), 1)
			}
			s.sendAhead(1, "discarded")
			s.reset()
			s.execute(integer(0), characters("bolt"))
			s.sendAhead(1, "")
			s.execute(integer(0), sentAhead)
			s.sendAhead(1, "too long to hold", strings.Repeat("x", leastStatementBytes-50), "end")
			s.execute(integer(0), sentAhead)
			s.execute(integer(-1), characters("easel"))
			expect(t, "rows", len(c.rows), 1)
		})
		expect(t, "outcomes", story(r.outcomes(c, sql)), "rewritten original rewritten rewritten rewritten ineligible:parameters original")
	})
}

func TestCursorsOnTwins(t *testing.T) {
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, unlessFirstIs("-1", rewriteBetween))
		c := r.compare(t, db, flags, func(c *client) {
			s, other := c.prepare(between), c.prepare(between)
			s.cursor = true
			for _, first := range []int64{0, 1, -1, 0} {
				s.execute(integer(first), integer(9), nullInteger)
				s.fetch(2)
				expect(t, "fetched rows", len(c.rows), 2)
				c.run("SELECT 'between fetches'")
				other.execute(integer(3), integer(9), nullInteger)
				s.fetch(1)
			}
			s.fetch(9)
			s.execute(integer(0), integer(9), nullInteger)
			s.reset()
			s.fetch(1)
			expect(t, "a fetch after the reset", c.code, mysql.ER_STMT_HAS_NO_OPEN_CURSOR)
			c.transcript = c.transcript[:len(c.transcript)-1] // It quotes the id.
		})
		expect(t, "outcomes", strings.Count(story(r.outcomes(c, between)), "rewritten"), 8)
	})
}

func TestCachedMetadataSurvivesATwin(t *testing.T) {
	const sql = "SELECT ? AS x FROM items WHERE id = 1"
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		r := startRelay(t, db.Addr, unlessFirstIs("7", replace(sql, sql+" AND 1", 0)))
		c := connect(t, db.Via(r.address), flags)
		s := c.prepare(sql)
		s.execute(characters("7"))
		want := s.columns[0]
		s.execute(integer(1)) // The twin's column is a number.
		s.execute(integer(1))
		s.execute(characters("7"))
		expect(t, "the client's definition", s.columns[0], want)
		expect(t, "outcomes", story(r.outcomes(c, sql)), "original rewritten rewritten original")
	})
}

func TestMariaDBsLastStatementIsTheClients(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		if db.Flavor != testdb.MariaDB {
			t.Skip("only MariaDB has the id")
		}
		r := startRelay(t, db.Addr, firstOf(rewriteBetween, replace("SELECT 1", "SELECT 1")))
		c := r.compare(t, db, mariaDBFlags, func(c *client) {
			first, last := c.prepare(between), c.prepare("SELECT name FROM items WHERE id = ?")
			last.id = []byte{0xff, 0xff, 0xff, 0xff}
			first.execute(integer(0), integer(9), nullInteger)
			last.execute(integer(2))
			c.run("SELECT 1")
			last.execute(integer(5))
			expect(t, "rows", len(c.rows), 1)
			c.prepare("SELECT broken")
			last.execute(integer(5))
		})
		c.prepare("SELECT broken")
		twin := c.prepare(between)
		c.prepare("SELECT broken")
		twin.execute(integer(0), integer(9), nullInteger)
		twin.id = []byte{0xff, 0xff, 0xff, 0xff}
		twin.execute(integer(0), integer(9), nullInteger)
		expect(t, "the last statement after a failed prepare", c.code, mysql.ER_UNKNOWN_STMT_HANDLER)
	})
}

func TestAStatementStaysBoundToItsPrepare(t *testing.T) {
	const sql = "SELECT id FROM items"
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, replace(sql, sql+" WHERE 1"))
		c := r.compare(t, db, 0, func(c *client) {
			s := c.prepare(sql)
			for _, change := range []string{
				"SET time_zone = '+02:00'", "USE information_schema", "USE " + db.Database,
				"SET @mode = @@sql_mode, sql_mode = 'ANSI'", "SET sql_mode = @mode",
			} {
				c.run(change)
				s.execute()
			}
			c.run("SET NAMES latin1")
			unread := c.prepare(sql)
			c.run("SET NAMES utf8mb4")
			unread.execute()
		})
		expect(t, "outcomes", story(r.outcomes(c, sql)), "rewritten original rewritten original rewritten ineligible:session_state")
	})
}

func TestTwinsAreCapped(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		byValue := func(conn session.Conn, statement *Statement) *Rewrite {
			return replace(between, fmt.Sprintf("%s /* %s */", betweenTwin, statement.Params[0].Raw), 1, 0, 0)(conn, statement)
		}
		r := startRelay(t, db.Addr, byValue, func(c *Config) { c.MaxTwins = mostTwinsEach })
		c := r.compare(t, db, 0, func(c *client) {
			s := c.prepare(between)
			for i := range int64(mostTwinsEach + 1) {
				s.execute(integer(i), integer(9), nullInteger)
			}
			c.prepare(between).execute(integer(0), integer(9), nullInteger)
		})
		expect(t, "outcomes", story(r.outcomes(c, between)), strings.Repeat("rewritten ", mostTwinsEach+1)+"fallback:twin_limit")
		expect(t, "twins", r.Stats().Twins, mostTwinsEach)
		c.command(mysql.COM_RESET_CONNECTION)
		expect(t, "twins after a reset", r.Stats().Twins, 0)
	})
}

func TestTypesOutlastTheAttributesThatCameWithThem(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, unlessFirstIs("0", rewriteBetween))
		if !connect(t, db.Login, attributes).has(attributes) {
			t.Skip("the server has no query attributes")
		}
		tag := characters("checkout")
		tag.name = "page"
		c := r.compare(t, db, attributes, func(c *client) {
			s := c.prepare(between)
			s.execute(integer(1), integer(5), integer(0), tag)
			s.keepTypes = true
			s.execute(integer(2), integer(5), integer(0))
			expect(t, "rows", len(c.rows), 2)
			s.execute(integer(2), integer(5), integer(0), tag)
			expect(t, "an attribute without its type is refused", c.code != 0, true)
			s.execute(integer(0), integer(5), integer(0))
			expect(t, "rows of the original", len(c.rows), 4)
		})
		expect(t, "outcomes", story(r.outcomes(c, "SELECT")), "rewritten rewritten ineligible:parameters original")
	})
}

func TestATwinsIntegersAreSentInTheOriginalsWidth(t *testing.T) {
	const (
		original = "SELECT name, CAST(id - 3 AS SIGNED) AS n, price FROM items WHERE id > ? ORDER BY id"
		narrower = "SELECT name, n, price FROM shifted WHERE id > ? ORDER BY id"
	)
	eachDialect(t, func(t *testing.T, db *testdb.DB, flags uint64) {
		db.Exec(t, "DROP TABLE IF EXISTS shifted", "CREATE TABLE shifted (n SMALLINT) SELECT id, name, price, id - 3 AS n FROM items")
		r := startRelay(t, db.Addr, func(conn session.Conn, statement *Statement) *Rewrite {
			rewrite := replace(original, narrower, 0)(conn, statement)
			executed, err := conn.Preview(statement.SQL, statement.Params, time.Minute)
			if rewrite == nil || err != nil {
				return nil
			}
			// Vetting has seen both texts prepared with one type, and a plan then changes it.
			rewrite.Rewritten[1] = rewrite.Original[1]
			for _, column := range executed {
				rewrite.Executed = append(rewrite.Executed, &session.Executed{Column: column})
			}
			return rewrite
		})
		c := r.compare(t, db, flags, func(c *client) {
			s := c.prepare(original)
			s.execute(integer(0))
			s.execute(integer(2))
		})
		outcomes := r.outcomes(c, "SELECT")
		expect(t, "outcomes", story(outcomes), "rewritten rewritten")
		expect(t, "rows", outcomes[0].Rows, 5)
	})
}

// MySQL 8.0.33 counts the marker and sends no definition for it. A driver that reads to the end of the list copes.
func TestAListOfMarkersMayEndEarly(t *testing.T) {
	const sql = "SELECT id FROM items WHERE id > ? ORDER BY ?"
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, replace(sql, "SELECT i.id FROM items i WHERE i.id > ? ORDER BY ?", 0, 1))
		c := r.compare(t, db, 0, func(c *client) {
			c.send(mysql.COM_STMT_PREPARE, []byte(sql))
			s := &statement{c: c, id: c.read()[1:5]}
			for ends := 0; ends < 2; {
				if c.receive()[0] == mysql.EOF_HEADER {
					ends++
				}
			}
			s.execute(integer(1), integer(1))
			expect(t, "error", c.code, 0)
		})
		expect(t, "outcomes", story(r.outcomes(c, sql)), "rewritten")
	})
}
