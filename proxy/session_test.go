package proxy

import (
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// observer is a relay that reads the session at each "SELECT 'look'".
type observer struct {
	*relay
	*client
	state atomic.Pointer[session.State]
}

func observe(t *testing.T, db *testdb.DB, flags uint64) *observer {
	t.Helper()
	o := new(observer)
	o.relay = startRelay(t, db.Addr, func(conn session.Conn, statement *Statement) *Rewrite {
		if string(statement.SQL) != "SELECT 'look'" {
			return nil
		}
		state, err := conn.State()
		if err != nil {
			t.Error(err)
		}
		o.state.Store(state)
		return nil
	})
	o.client = connect(t, db.Via(o.address), flags)
	return o
}

func (o *observer) after(statements ...string) *session.State {
	o.t.Helper()
	o.query(statements...)
	o.state.Store(nil)
	o.run("SELECT 'look'")
	return o.state.Load()
}

func TestSessionStateIsFollowed(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE PROCEDURE travel() SET time_zone = '+05:00'")
		o := observe(t, db, attributes|noEOF)
		first := o.after()
		expect(t, "account", first.Account, db.User+"@%")
		expect(t, "database", first.Database, db.Database)
		expect(t, "USE", o.after("USE information_schema").Database, "information_schema")
		expect(t, "a failed USE", o.after("USE missing").Database, "information_schema")
		o.command(mysql.COM_INIT_DB, []byte(db.Database))
		expect(t, "the pointer to an equal state", o.after(), first)
		expect(t, "SET", o.after("SET @@SESSION.sql_mode = 'ANSI_QUOTES'").SQLMode, "ANSI_QUOTES")
		expect(t, "a conditional comment", o.after("/*!40101 SET NAMES latin1 */").ClientCharset, "latin1")
		expect(t, "a second statement", o.after("SELECT ';'; SET sql_select_limit = 0").SelectLimit, 0)
		expect(t, "a batch that fails", o.after("SET div_precision_increment = 7; SELECT nothing").DivPrecision, 7)
		expect(t, "CALL", o.after("CALL travel()").TimeZone, "+05:00")
		expect(t, "EXECUTE", o.after("PREPARE s FROM 'SET sql_auto_is_null = 1'", "EXECUTE s").AutoIsNull, true)
		set := o.prepare("SET group_concat_max_len = ?")
		o.after()
		set.execute(integer(77))
		expect(t, "a prepared SET", o.after().GroupConcatMax, 77)
		expect(t, "wide results", o.after("SET character_set_results = utf32").ResultsCharset, "utf32")
		expect(t, "no conversion", o.after("SET character_set_results = NULL").ResultsCharset, "")
		long := "SELECT '" + strings.Repeat("x", 2<<20) + "'; SET default_week_format = 3"
		expect(t, "a statement beyond what is held", o.after(long).WeekFormat, 3)
		o.command(mysql.COM_RESET_CONNECTION)
		expect(t, "a reset", o.after().WeekFormat, 0)

		other := db.NewAccount(t, "SELECT")
		must(t, testdb.Open(t, other).Ping())
		o.changeUser(other)
		expect(t, "a change of user", o.after().Account, other.User+"@%")
	})
}

func TestRolesAreFollowed(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		if !db.AtLeast(t, 8, 0) {
			t.Skip("the server has no roles")
		}
		role := db.User + "role"
		testdb.Exec(t, db.Root, "CREATE ROLE "+role, "GRANT "+role+" TO "+db.User)
		defer testdb.Exec(t, db.Root, "DROP ROLE "+role)
		o := observe(t, db, 0)
		expect(t, "before", strings.Contains(o.after().Roles, role), false)
		expect(t, "after", strings.Contains(o.after("SET ROLE "+role).Roles, role), true)
	})
}

func TestTheServerIsAskedOnlyAfterAChange(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		o := observe(t, db, 0)
		selects := func(statements ...string) string {
			o.after("DO 1")
			count := func() (n int) {
				o.run("SHOW SESSION STATUS LIKE 'Com_select'")
				_, _ = fmt.Sscan(string(o.rows[0][len("Com_select")+2:]), &n)
				return n
			}
			before := count()
			o.query(statements...)
			o.plugins.askedAt.Store(math.MaxInt64) // No periodic question is due.
			o.after()
			return fmt.Sprint(count()-before-1, " probes")
		}
		expect(t, "a transaction", selects("SET autocommit = 0", "SET @a = 1", "UPDATE items SET name = 'x'", "COMMIT", "SET autocommit = 1"), "0 probes")
		expect(t, "SET TRANSACTION", selects("SET TRANSACTION ISOLATION LEVEL READ COMMITTED", "BEGIN"), "0 probes")
		expect(t, "two changes", selects("SET NAMES latin1", "SET time_zone = '+01:00'"), "1 probes")
	})
}

func TestSettingsForOneTransaction(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		const set = "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE"
		o := observe(t, db, 0)
		usual := o.after()
		expect(t, "before it begins", o.after(set), nil)
		expect(t, "inside it", o.after("START TRANSACTION").Isolation, "SERIALIZABLE")
		expect(t, "after it", o.after("COMMIT"), usual)
		expect(t, "after a query has used them", o.after(set, "SELECT * FROM items"), usual)
	})
}

func TestVisibilityIsFollowed(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		const read, level = "SELECT * FROM items", "SET SESSION TRANSACTION ISOLATION LEVEL "
		db.Exec(t, "CREATE PROCEDURE fails() BEGIN START TRANSACTION; SELECT COUNT(*) INTO @n FROM items; SIGNAL SQLSTATE '45000'; END",
			"CREATE PROCEDURE repeats() SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
		for _, c := range []struct {
			statements []string
			want       session.Visibility
		}{
			{[]string{read}, session.Latest},
			{[]string{"BEGIN"}, session.Latest},
			{[]string{"START TRANSACTION READ ONLY"}, session.Latest},
			{[]string{"START TRANSACTION WITH CONSISTENT SNAPSHOT"}, session.Earlier},
			{[]string{"BEGIN", read}, session.Earlier},
			{[]string{"BEGIN; " + read}, session.Earlier},
			{[]string{"BEGIN", read, "COMMIT"}, session.Latest},
			{[]string{"SET autocommit = 0"}, session.Latest},
			{[]string{"SET autocommit = 0", read}, session.Earlier},
			{[]string{"CALL fails()"}, session.Earlier},
			{[]string{level + "READ COMMITTED", "BEGIN", read, "SET NAMES latin1"}, session.Latest},
			{[]string{"BEGIN", read, level + "READ COMMITTED"}, session.Earlier},
			{[]string{"BEGIN", read, level + "READ COMMITTED", "BEGIN", read}, session.Earlier},
			{[]string{"BEGIN", read, level + "READ COMMITTED", "COMMIT", "BEGIN", read}, session.Latest},
			{[]string{level + "READ COMMITTED", "CALL repeats()", "BEGIN", read}, session.Earlier},
			{[]string{level + "READ COMMITTED", "CALL repeats()", "BEGIN", read, "COMMIT", "BEGIN", read}, session.Latest},
			{[]string{level + "READ COMMITTED", "PREPARE s FROM 'CALL repeats()'", "EXECUTE s", "DO 0", "BEGIN", read}, session.Earlier},
			{[]string{"CALL repeats()"}, session.Latest},
			{[]string{level + "READ UNCOMMITTED"}, session.Uncommitted},
			{[]string{level + "READ UNCOMMITTED", "BEGIN", level + "READ COMMITTED"}, session.Uncommitted},
			{[]string{"SET TRANSACTION ISOLATION LEVEL READ UNCOMMITTED", "BEGIN"}, session.Uncommitted},
		} {
			o := observe(t, db, 0)
			o.after()
			expect(t, fmt.Sprint(c.statements), o.after(c.statements...).Visibility, c.want)
			o.query("ROLLBACK")
		}
	})
}

func TestIneligibleQueriesSayWhy(t *testing.T) {
	withItems(t, func(t *testing.T, db *testdb.DB) {
		r := startRelay(t, db.Addr, nil)
		c := connect(t, db.Via(r.address), 0)
		c.run("SELECT 1; -- done", "SELECT 1; SELECT 2", "SELECT 1 /*"+strings.Repeat(" ", 1<<20)+"*/",
			"LOCK TABLES items READ", "SELECT 1", "UNLOCK TABLES", "SELECT 1")
		expect(t, "outcomes", story(r.outcomes(c, "SELECT")),
			"original ineligible:multi_statement ineligible:too_long ineligible:locked_tables original")
	})
}
