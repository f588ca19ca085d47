package bind_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// accepted holds a query for each construct that the binder lists. Those that
// one server lacks are checked on the other.
var accepted = []string{
	"SELECT * FROM t JOIN u USING (a)",
	"SELECT * FROM t RIGHT JOIN u USING (a) LEFT JOIN w USING (a)",
	"SELECT * FROM t NATURAL LEFT JOIN u NATURAL JOIN w",
	"SELECT a, t.a, u.a FROM t NATURAL RIGHT JOIN u",
	"SELECT * FROM u JOIN (SELECT c, a FROM u) x USING (a, c)",
	"SELECT * FROM t RIGHT JOIN u ON u.a = t.a",
	"SELECT w.*, t.id FROM t, u LEFT JOIN w ON w.a = u.a WHERE t.id = u.id",
	"SELECT COUNT(*) FROM t CROSS JOIN u LEFT JOIN w ON w.a = t.a STRAIGHT_JOIN parent",
	"SELECT t.id, e FROM t LEFT JOIN (u JOIN w ON w.a = u.a) ON u.id = t.id",
	"SELECT id FROM t FORCE INDEX (a) IGNORE INDEX FOR ORDER BY (PRIMARY) WHERE a > 1",
	"SELECT t.id, x.m FROM t, LATERAL (SELECT MAX(c) m FROM u WHERE u.a = t.a) x",
	"SELECT a+1, count( * ), Sum(b)*2, (a), -a, 'text', 1.50, null FROM t GROUP BY a",
	"SELECT * FROM (SELECT a+1, COUNT(*), 'x' FROM t GROUP BY 1) d",
	"SELECT id 'x y', a \"z\", b AS `select` FROM t",
	"SELECT a uuid, b AS old, id retain FROM t full JOIN (SELECT 1) x",
	"SELECT b AS a FROM t ORDER BY a DESC, id",
	"SELECT -a AS a, id FROM t ORDER BY a + 0, 2",
	"SELECT a % 2 k, SUM(b) b FROM t GROUP BY k HAVING b > 10 AND SUM(b) > 0 AND k IS NOT NULL ORDER BY k",
	"SELECT a, COUNT(*) FROM t GROUP BY a WITH ROLLUP",
	"SELECT 10*MOD(7,4), MOD(a+1,2), a-(b-1), a/(b*2), -(-a), ~a & 3 | 4 ^ 1 << 2, a DIV 2 FROM t",
	"SELECT NOT a = 1, (NOT a) = 1, a = 1 IS NOT TRUE, a XOR b AND 0, (a OR b) AND 0, a <=> NULL, (a = 1) = (b = 10) FROM t",
	"SELECT !a = 1, !a + 1, -!a, !(a = 1), ! !a, !s COLLATE utf8mb4_bin, !EXISTS (SELECT * FROM u WHERE u.a = t.a) FROM t WHERE !(b IN (5, 40))",
	"SELECT JSON_SET('{}', '$.k', a), JSON_REMOVE('[1]', '$[0]'), INET6_NTOA(INET6_ATON('::1')) FROM t",
	"SELECT a NOT BETWEEN 1 AND 2, a NOT IN (1, NULL), (a, b) IN ((1, 10)), s NOT LIKE 'a|_c' ESCAPE '|', s REGEXP '^a' FROM t",
	"SELECT CASE a WHEN 1 THEN 'x' ELSE s END, CASE WHEN a > 1 OR b > 1 THEN d END, IF(a, b, 0), COALESCE(s, 'y') FROM t",
	"SELECT CAST(d AS DECIMAL(5, 1)), CAST(s AS CHAR(2)), CONVERT(a, UNSIGNED), CONVERT(s USING latin1), s COLLATE utf8mb4_bin = 'abc' FROM t",
	"SELECT dt + INTERVAL a DAY, DATE_SUB(dt, INTERVAL '1:1' HOUR_MINUTE), ADDDATE(dt, 2), EXTRACT(YEAR FROM dt), TIMESTAMPDIFF(DAY, dt, DATE '2025-01-01') FROM t",
	"SELECT TRIM(LEADING 'a' FROM s), TRIM(BOTH FROM s), TRIM('c' FROM s), SUBSTRING(s FROM 2 FOR 1), POSITION('b' IN s), INSERT(s, 1, 1, 'x'), CHAR(65) FROM t",
	"SELECT _latin1'a' = s x, _binary 0x41 + 0 y, 0x02 = id z, HEX(b'0000000000000001') v, N'a' = s n, 'x\\\\' = s q FROM t",
	"SELECT GROUP_CONCAT(DISTINCT b ORDER BY b DESC SEPARATOR ';'), COUNT(DISTINCT a, b), COUNT(1), STD(b), BIT_OR(a) FROM t",
	"SELECT id, RANK() OVER v, SUM(b) OVER (v ROWS 1 PRECEDING), COUNT(*) OVER (), LAG(b, 2) OVER v FROM t WINDOW v AS (PARTITION BY a ORDER BY id)",
	"SELECT id FROM t WHERE a > ALL (SELECT a FROM w WHERE e = 7) AND b <> ANY (SELECT c FROM u) AND NOT EXISTS (SELECT * FROM nothing)",
	"SELECT id, (SELECT MAX(c + b) FROM u t WHERE t.a < b) m FROM t",
	"SELECT a FROM t UNION SELECT a FROM u UNION ALL SELECT a FROM w ORDER BY a DESC LIMIT 4",
	"SELECT a FROM t UNION ALL SELECT a FROM u INTERSECT SELECT a FROM w EXCEPT SELECT 1",
	"(SELECT a FROM t ORDER BY id LIMIT 2) UNION ALL (SELECT a FROM u UNION SELECT a FROM w)",
	"(SELECT id, b FROM t) ORDER BY b DESC, 1 LIMIT 1, 2",
	"WITH t AS (SELECT a FROM t WHERE id < 3), unused AS (SELECT 1) SELECT * FROM t x JOIN t y USING (a)",
	"WITH x (k) AS (SELECT a FROM u), y AS (SELECT k FROM x) SELECT * FROM y WHERE k IN (WITH x AS (SELECT a FROM w) SELECT a FROM x)",
	"WITH RECURSIVE c (n) AS (SELECT MIN(id) FROM t UNION ALL SELECT n + 1 FROM c WHERE n < 5) SELECT * FROM c JOIN u ON u.id = n",
	"SELECT /*!40001 SQL_NO_CACHE */ COUNT(*) FROM t /*! USE INDEX (a, `PRIMARY`) */ /*!99999 FORCE INDEX (missing) */ /*!STRAIGHT_JOIN*/ u ON u.a = t.a",
	"SELECT id, MATCH (v, n) AGAINST ('apple') FROM searched WHERE MATCH (searched.n, v) AGAINST ('+app*' IN BOOLEAN MODE) > 0",
	"SELECT t.id, j.* FROM t LEFT JOIN JSON_TABLE(JSON_ARRAY(a, JSON_ARRAY(b, 2)), '$[*]' COLUMNS (n FOR ORDINALITY, `v w` DECIMAL(5, 1) PATH '$' DEFAULT '7' ON EMPTY NULL ON ERROR," +
		" NESTED PATH '$[*]' COLUMNS (z INT PATH '$'), e INT EXISTS PATH '$[1]')) AS j ON n > 0 WHERE z IN (SELECT k FROM json_table('[2]', '$[*]' COLUMNS (k INT PATH '$')) x)",
	"SELECT /*+ MAX_EXECUTION_TIME(9000) */ DISTINCT SQL_NO_CACHE a FROM t -- why\n;",
}

var declined = map[string]bind.Reason{
	"SELECT id FROM t FOR UPDATE":                                                        bind.SideEffect,
	"SELECT id FROM t LOCK IN SHARE MODE":                                                bind.SideEffect,
	"SELECT SQL_CALC_FOUND_ROWS id FROM t UNION SELECT a FROM t":                         bind.Unsupported,
	"SELECT SQL_CALC_FOUND_ROWS COUNT(*) FROM t":                                         bind.Unsupported,
	"SELECT * FROM (SELECT SQL_CALC_FOUND_ROWS id FROM t) x":                             bind.Unsupported,
	"SELECT @n := id FROM t":                                                             bind.SideEffect,
	"SELECT ROW_COUNT() FROM t":                                                          bind.SideEffect,
	"SELECT id FROM t WHERE (id, a) IN (SELECT a FROM u)":                                bind.Syntax,
	"SELECT RAND() FROM t":                                                               bind.Function,
	"SELECT mine(id) FROM t":                                                             bind.Function,
	"SELECT `concat`(s) FROM t":                                                          bind.Function,
	"SELECT id FROM t /*!80000 WHERE a = 1 */":                                           bind.Unsupported,
	"SELECT id FROM t /*! FOR UPDATE */":                                                 bind.Unsupported,
	"SELECT /*!100100 SQL_NO_CACHE */ id FROM t":                                         bind.Unsupported,
	"SELECT id FROM t WHERE MATCH (s) AGAINST ('a')":                                     bind.Unsupported,
	"SELECT id FROM searched WHERE MATCH (v) AGAINST ('a')":                              bind.Unsupported,
	"SELECT id FROM searched WHERE MATCH (v, n) AGAINST (CONCAT('a') IN BOOLEAN MODE)":   bind.Unsupported,
	"SELECT id FROM searched WHERE MATCH (v, n) AGAINST ('a' WITH QUERY EXPANSION)":      bind.Unsupported,
	"SELECT 1 FROM JSON_TABLE('[]') j":                                                   bind.Syntax,
	"SELECT 1 FROM JSON_TABLE('[]', '$' COLUMNS ()) j":                                   bind.Syntax,
	"SELECT 1 FROM JSON_TABLE('[]', '$') j":                                              bind.Syntax,
	"SELECT 1 FROM t RIGHT JOIN JSON_TABLE('[]', '$' COLUMNS (n FOR ORDINALITY)) j ON 1": bind.Unsupported,
	"SELECT SUM_INT(a) FROM t":                                                           bind.Function,
	"SELECT MAX_COUNT(a) OVER () FROM t":                                                 bind.Function,
	"SELECT UUID() FROM t":                                                               bind.Function,
	"SELECT t.id FROM t FULL OUTER JOIN u ON u.a = t.a":                                  bind.Unsupported,
	"SELECT t.id FROM t NATURAL FULL OUTER JOIN u":                                       bind.Unsupported,
	"SELECT N'a' 'b' FROM t":                                                             bind.Unsupported,
	"SELECT 'a' 'b' FROM t":                                                              bind.Unsupported,
	"SELECT a /* c */ + 1 FROM t":                                                        bind.Unsupported,
	"SELECT INTERVAL 1 DAY + dt > 0 x FROM t":                                            bind.Unsupported,
	"SELECT b, a FROM t UNION (SELECT a, c FROM u UNION SELECT a, b FROM t ORDER BY a)":  bind.Unsupported,
	"SELECT id FROM t ORDER BY (1)":                                                      bind.Unsupported,
	"SELECT (SELECT MAX(b) FROM u) FROM t":                                               bind.Unsupported,
	"SELECT 1 FROM parent JOIN (u RIGHT JOIN w ON u.a = w.a) JOIN t ON 1":                bind.Unsupported,
	"SELECT /*+ SET_VAR(sql_mode='') */ id FROM t":                                       bind.SessionState,
	"SELECT a FROM t, u":                                                                 bind.Ambiguous,
	"SELECT b + 1 AS a FROM t GROUP BY a":                                                bind.Ambiguous,
	"SELECT id FROM t ORDER BY 2":                                                        bind.UnknownColumn,
	"SELECT id FROM missing":                                                             bind.UnknownTable,
	"SELECT FROM t":                                                                      bind.Syntax,
	"SELECT " + strings.Repeat("~", 200) + "a FROM t":                                    bind.TooComplex,
	"SELECT a" + strings.Repeat("+a", 600) + " x FROM t":                                 bind.TooComplex,
}

func screenAndBind(sql string, state *session.State, catalog bind.Catalog) (*query.Statement, *bind.Declined) {
	var shape sqltext.Lexed
	shape.Read([]byte(sql), state.Dialect(), nil)
	if _, declined := bind.Screen(&shape, 100); declined != nil {
		return nil, declined
	}
	return bind.Bind(&shape, state, catalog)
}

func TestBinder(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.LoadTraps(t)
		login := account.Config{Address: db.Addr, User: db.User, Password: db.Password}
		conn, err := account.Dial(t.Context(), login, db.Database)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Quit()
		if err := conn.Exec("CREATE TABLE searched (FULLTEXT (v, n)) SELECT id, CONCAT('apple ', s) AS v, s AS n FROM t"); err != nil {
			t.Fatal(err)
		}
		state, err := conn.State()
		if err != nil {
			t.Fatal(err)
		}
		loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
		if err != nil {
			t.Fatal(err)
		}
		defer loader.Close()
		for sql, want := range declined {
			if _, got := screenAndBind(sql, state, loader.Snapshot()); got == nil || got.Reason != want {
				t.Errorf("%.80s: declined %v, want %s", sql, got, want)
			}
		}
		for _, sql := range accepted {
			statement, declined := screenAndBind(sql, state, loader.Snapshot())
			if declined != nil {
				t.Errorf("%s: %v", sql, declined)
				continue
			}
			checkRoundTrip(t, conn, sql, statement.Clone())
		}
	})
}

func TestWhatIsAcceptedFollowsTheServer(t *testing.T) {
	catalogs := map[string]bind.Catalog{
		"5.7": fuzzCatalog(engine.MySQL, 50744), "8.4": fuzzCatalog(engine.MySQL, 80402), "MariaDB": fuzzCatalog(engine.MariaDB, 101106),
	}
	for _, c := range []struct{ server, mode, condition, want string }{
		{"8.4", "", "!a", "!t.a"},
		{"MariaDB", "", "!a", "NOT t.a"},
		{"8.4", "", "a && id", ""},
		{"8.4", "", "a || id", ""},
		{"5.7", "", "a || id && d", "t.a OR (t.id AND t.d)"},
		{"MariaDB", "", "a || id", "t.a OR t.id"},
		{"MariaDB", "PIPES_AS_CONCAT", "a || id", ""},
		{"8.4", "", "REGEXP_LIKE(s, 'a')", "REGEXP_LIKE(t.s, 'a')"},
		{"MariaDB", "", "REGEXP_LIKE(s, 'a')", ""},
		{"MariaDB", "", "JSON_VALUE(s, '$.a')", "JSON_VALUE(t.s, '$.a')"},
		{"5.7", "", "JSON_VALUE(s, '$.a')", ""},
	} {
		state := &session.State{Database: "db", ClientCharset: "utf8mb4", Collation: "utf8mb4_general_ci", SQLMode: c.mode}
		got := ""
		if statement, declined := screenAndBind("SELECT id FROM t WHERE "+c.condition, state, catalogs[c.server]); declined == nil {
			text, _ := statement.Text()
			_, got, _ = strings.Cut(text, " WHERE ")
		}
		if got != c.want {
			t.Errorf("%s on %s %s: got %q, want %q", c.condition, c.server, c.mode, got, c.want)
		}
	}
}

func TestVersionedCommentsRunAsOnTheServer(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		conn, err := account.Dial(t.Context(), account.Config{Address: db.Addr, User: db.User, Password: db.Password}, db.Database)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Quit()
		version, mariaDB := conn.Version()
		catalog := fuzzCatalog(map[bool]engine.Flavor{false: engine.MySQL, true: engine.MariaDB}[mariaDB], version)
		state := &session.State{Database: "db", ClientCharset: "utf8mb4", Collation: "utf8mb4_general_ci"}
		for _, opening := range []string{"!", "!40001 ", "!50699 ", "!50700 ", "!80000 ", "!99999 ", "M!", "M!50700 ", "M!100100 ", "M!999999 "} {
			answer, err := conn.Query([]byte("SELECT 1 /*" + opening + " + 1 */"))
			statement, declined := screenAndBind("SELECT /*"+opening+"STRAIGHT_JOIN*/ id FROM t", state, catalog)
			if err != nil || declined != nil {
				t.Fatal(opening, err, declined)
			}
			if runs := answer.Values[0][0] == "2"; query.FirstSelect(statement.Root).StraightJoin != runs {
				t.Errorf("/*%s: the server runs it: %t, and the binder disagrees", opening, runs)
			}
		}
	})
}

func checkRoundTrip(t *testing.T, conn *account.Conn, sql string, statement *query.Statement) {
	t.Helper()
	printed, err := statement.Text()
	if err != nil {
		t.Errorf("%s: %v", sql, err)
		return
	}
	ordered := len(statement.Root.Ending().OrderBy) > 0
	want, wantErr := result(conn, sql, ordered)
	if version, mariaDB := conn.Version(); wantErr != nil && (mariaDB && strings.Contains(sql, "LATERAL") || version < 80400) {
		return
	}
	if got, err := result(conn, printed, ordered); err != nil || wantErr != nil || !slices.Equal(got, want) {
		t.Errorf("%s\nprinted as\n%s\ngot %q (%v)\nwant %q (%v)", sql, printed, got, err, want, wantErr)
	}
}

func result(conn *account.Conn, sql string, ordered bool) ([]string, error) {
	answer, err := conn.Client().Execute(sql)
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	var lines []string
	for _, row := range answer.RowDatas {
		lines = append(lines, string(row))
	}
	if !ordered {
		slices.Sort(lines)
	}
	for _, field := range answer.Fields {
		lines = append(lines, fmt.Sprint(string(field.Name), field.Type, field.Decimal, field.Charset))
	}
	return lines, nil
}
