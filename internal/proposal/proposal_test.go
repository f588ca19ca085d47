package proposal

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/sqltext"
)

var (
	mysql   = engine.Server{Flavor: engine.MySQL, Version: 80402}
	mariadb = engine.Server{Flavor: engine.MariaDB, Version: 101106}
)

// fit proposes for the shape of first, and returns the text for call, or the error.
func fit(server engine.Server, first, sql, hints, call string) string {
	p, err := New(sqltext.Redact([]byte(first), sqltext.Dialect{}), sql, hints, server)
	if err != nil {
		return err.Error()
	}
	var shape sqltext.Lexed
	shape.Read([]byte(call), sqltext.Dialect{}, nil)
	fitted, err := p.Fit(&shape, server)
	if err != nil {
		return err.Error()
	}
	return string(fitted.Template.Fill(nil, shape.Values))
}

func TestValuesStayValues(t *testing.T) {
	const where = "SELECT a FROM t WHERE "
	for _, c := range []struct{ first, sql, call, want string }{
		{"p = 'a'", "h = MD5(:1) AND p = :1;", `p = 'it\'s :1 ?'`, `h = MD5('it\'s :1 ?') AND p = 'it\'s :1 ?'`},
		{"p = 'a'", "p = :1 AND q = ':1' -- :2", "p = ?", "p = ? AND q = ':1'"},
		{"p = 'a'", "p = x:1'b'", "p = '41'", "p = x '41' 'b'"},
		{"p = 1", "0 = p-:1", "p = - 5", "0 = p- -5"},
		{"p = -1", "q = :1", "p = 5", "q = 5"},
		{"p IN (1, 2) AND q = 3", "q = :3 AND p IN (:1, :2)", "p IN (7, /* c */ -8, NULL, 9) AND q = 4", "q = 4 AND p IN (7, -8, NULL, 9)"},
		{"(p, q) IN ((1, 2))", "(r, s) IN ((:1, :2))", "(p, q) IN ((1, 2), (3, 4))", "(r, s) IN ((1, 2), (3, 4))"},
		{"p IN (1, 2)", "p = :1 OR p = :2", "p IN (3,4)", "p = 3 OR p = 4"},
		{"EXISTS (SELECT 1 FROM u WHERE p = 2)", "p = :2", "EXISTS (SELECT 1 FROM u WHERE p = 3)", "p = 3"},
		{"p = 1 ORDER BY 1", "q = :1 ORDER BY :2", "p = 8 ORDER BY 2", "q = 8 ORDER BY 2"},
	} {
		if got := fit(mysql, where+c.first, where+c.sql, "", where+c.call); got != where+c.want {
			t.Errorf("%s for %s: got %s", c.sql, c.call, got)
		}
	}
	for _, call := range []string{"p IN (3, 4, 5)", "p IN (3, -4)", "p IN (3, NULL)"} {
		if got := fit(mysql, where+"p IN (1, 2)", where+"p = :1 OR p = :2", "", where+call); !strings.Contains(got, "apart from its IN list") {
			t.Errorf("%s: got %s", call, got)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	const shape = "SELECT a FROM t WHERE p = 1"
	unsafe := map[string]string{
		" FOR UPDATE": "locks", " FOR SHARE": "locks", " FOR /*+ x */ SHARE": "hint", " LOCK IN SHARE MODE": "locks", " INTO OUTFILE 'f'": "INTO",
		" AND @v": "variable", " AND RAND() < 1": "calls RAND", " AND sleep (1)": "calls sleep", " AND db.md5(a)": "calls md5",
		" AND `md5`(a)": "calls md5", " AND mine /* c */ (a)": "calls mine", " HAVING SUM (a)": "space after SUM", " AND a = CURRENT_USER": "current user",
		" AND a = NEXT VALUE FOR s": "sequence", "; DELETE FROM t": "more than one", " /*! AND a */": "versioned", " AND a = FOUND_ROWS()": "calls FOUND_ROWS",
	}
	for tail, cause := range unsafe {
		if got := fit(mysql, shape, "SELECT a FROM t WHERE p = :1"+tail, "", shape); !strings.Contains(got, cause) {
			t.Errorf("a proposal with %s: %s", tail, got)
		}
		if got := fit(mysql, shape+tail, "", "BKA(t)", shape); !strings.Contains(got, "takes no proposal") || !strings.Contains(got, cause) {
			t.Errorf("a shape with %s: %s", tail, got)
		}
	}
	for sql, cause := range map[string]string{
		"": "either", "DELETE FROM t WHERE p = :1": "not a SELECT", "SELECT a FROM t": "does not use :1", "SELECT :2": "has :2", "SELECT :0": "has :0",
		"SELECT ?": "write :1", "SELECT :p": "colon", `SELECT "a", :1`: "sql_mode", `SELECT 'a\b', :1`: "sql_mode", "SELECT :1, 'a": "unclosed",
		"SELECT a FROM t WHERE p LIKE '%:1%'": "only in quotes", "SELECT a FROM t WHERE p = '10:1'": "p = '10:1'",
		"SELECT a FROM t ORDER BY :1": "would name a column", "SELECT SQL_CALC_FOUND_ROWS :1": "in both", "SELECT /*+ SET_VAR(sql_mode='') */ :1": "sql_mode is not",
	} {
		if got := fit(mysql, shape, sql, "", shape); !strings.Contains(got, cause) {
			t.Errorf("%s: %s, want %s", sql, got, cause)
		}
	}
}

func TestHints(t *testing.T) {
	const plain, with = "SELECT a FROM t WHERE p = 1", "WITH c AS (SELECT 1) SELECT /*+ BKA(c) */ a FROM c"
	for _, c := range []struct {
		server            engine.Server
		call, hints, want string
	}{
		{mysql, plain, "/*+ NO_ICP(t), optimizer_search_depth = 1 */", "SELECT /*+ NO_ICP(t) SET_VAR(optimizer_search_depth=1) */ a FROM t WHERE p = 1"},
		{mysql, with, "NO_MERGE(c)", "WITH c AS (SELECT 1) SELECT /*+ NO_MERGE(c)  BKA(c)  */ a FROM c"},
		{mariadb, plain, "SET_VAR(optimizer_switch='semijoin=off') JOIN_FIXED_ORDER()", "SET STATEMENT optimizer_switch='semijoin=off' FOR SELECT STRAIGHT_JOIN  a FROM t"},
		{mariadb, plain, "JOIN_ORDER(t)", "ignores JOIN_ORDER"},
		{mariadb, plain, "sql_select_limit=1", "not a setting"},
		{mysql, plain, "MAX_EXECUTION_TIME(1)", "not a hint"},
		{mysql, plain, "BKA(t) */ 1, /*+", "cannot hold a comment"},
		{mysql, plain, "BKA(t", "must be like"},
		{mysql, plain, "optimizer_search_depth=", "needs a number"},
	} {
		if got := fit(c.server, c.call, "", c.hints, c.call); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s", c.hints, got)
		}
	}
}

func TestTablesAreFound(t *testing.T) {
	for sql, want := range map[string]string{
		"SELECT EXTRACT(DAY FROM d), (SELECT x FROM a) FROM db.b, (c JOIN `d e` USING (k)) WHERE k IN (x, y) ORDER BY x, y":        "[.a db.b .c .d e]",
		"SELECT STRAIGHT_JOIN x FROM a USE INDEX FOR ORDER BY (i, j), b STRAIGHT_JOIN c ON a.order = 1, (SELECT 1 FROM dual) d, e": "[.a .b .c .e]",
		"WITH w (x) AS (SELECT x FROM a), v AS (TABLE b) SELECT RANK() OVER (ORDER BY x) FROM w UNION (SELECT x, y FROM c)":        "[.a .b .w .c]",
	} {
		reading, err := Read([]byte(sql), sqltext.Dialect{}, mysql)
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		var names []string
		for _, name := range reading.Tables {
			names = append(names, name.Schema+"."+name.Table)
		}
		if got := fmt.Sprint(names); got != want {
			t.Errorf("%s: got %s", sql, got)
		}
	}
}

func TestNumbered(t *testing.T) {
	got := Numbered("SELECT /*+ SET_VAR(a=?) */ a - ? FROM t WHERE b = -? AND c IN (?, -?) LIMIT ?")
	if want := "SELECT /*+ SET_VAR(a=?) */ a - :1 FROM t WHERE b = :2 AND c IN (:3, -:4) LIMIT :5"; got != want {
		t.Errorf("got %s", got)
	}
}
