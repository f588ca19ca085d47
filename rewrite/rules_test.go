package rewrite_test

import (
	"flag"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

var update = flag.Bool("update", false, "write the rewritten texts into the fixture files of the rules that run")

// TestRules runs every fixture on real servers, with its rule alone and forced.
// A case that fires must give the original's answer, and one that is refused
// must be valid SQL that the binder accepts, so that only the rule can be what refused.
func TestRules(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		login := loadSchema(t, db)
		loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
		if err != nil {
			t.Fatal(err)
		}
		defer loader.Close()
		_, common := readFixtures(t, "every_rule")
		for _, rule := range rewrite.Names() {
			t.Run(rule, func(t *testing.T) {
				preamble, fixtures := readFixtures(t, rule)
				fires := func(f *fixture) bool { return f.fires }
				if !slices.ContainsFunc(fixtures, fires) || len(slices.DeleteFunc(slices.Clone(fixtures), fires)) == 0 {
					t.Error("the fixture needs a case that fires and one that is refused")
				}
				if rewrite.Describe(rule) == "" {
					t.Error("the rule has no description")
				}
				for _, f := range slices.Concat(fixtures, common) {
					t.Run(f.title, func(t *testing.T) { runFixture(t, db, login, loader, rule, f) })
				}
				if *update {
					writeFixtures(t, rule, preamble, fixtures)
				}
			})
		}
		_, faults := readFixtures(t, "server_faults")
		for _, f := range faults {
			t.Run("server_faults/"+f.title, func(t *testing.T) { runFixture(t, db, login, loader, "", f) })
		}
	})
}

// loadSchema runs testdata/*.sql, whose statements each end a line with a semicolon.
func loadSchema(t *testing.T, db *testdb.DB) account.Config {
	t.Helper()
	login := account.Config{Address: db.Addr, User: db.User, Password: db.Password}
	conn := dial(t, db, login)
	files, _ := filepath.Glob("testdata/*.sql")
	for _, file := range files {
		script, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for statement := range strings.SplitSeq(strings.TrimSuffix(string(script), ";\n"), ";\n") {
			if err := conn.Exec(statement); err != nil {
				t.Fatalf("%s: %v", statement, err)
			}
		}
	}
	return login
}

func dial(t *testing.T, db *testdb.DB, login account.Config) *account.Conn {
	t.Helper()
	conn, err := account.Dial(t.Context(), login, db.Database)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	if err := conn.Exec("SET NAMES utf8mb4"); err != nil {
		t.Fatal(err)
	}
	return conn
}

func runFixture(t *testing.T, db *testdb.DB, login account.Config, provider stats.Provider, rule string, f *fixture) {
	conn := dial(t, db, login)
	for _, statement := range f.all("session") {
		if err := conn.Exec(statement); err != nil {
			t.Fatal(err)
		}
	}
	state, err := conn.State()
	if err != nil {
		t.Fatal(err)
	}
	// Verdicts and texts are those of MySQL 8.4 and MariaDB. Elsewhere only the answer is checked.
	version, mariaDB := conn.Version()
	judged := (mariaDB || version/100 == 804) && (len(f.all("on")) == 0 || f.all("on")[0] == db.Flavor)
	want, err := answer(conn, f.sql, f)
	if code := f.all("error"); judged && len(code) > 0 {
		if err == nil || !strings.Contains(err.Error(), code[0]) {
			t.Fatalf("got error %v from the original, want %s", err, code[0])
		}
	} else if err != nil && judged {
		t.Fatalf("the original fails: %v", err)
	} else if err != nil {
		return
	}
	planner := optimizer.New(provider, settingsFor(t, rule, f, db.Database), slog.New(slog.DiscardHandler))
	planner.CheckSummaries(t.Context(), login)
	explanation := planner.Explain([]byte(f.sql), state, conn)
	plan := explanation.Chosen()
	if plan != nil {
		requireOneAnswer(t, conn, f)
		requireNoNewWarning(t, conn, f.sql, explanation.SQL)
		if got, err := answer(conn, explanation.SQL, f); err != nil || got != want {
			t.Fatalf("the answer differs for\n%s\ngot (error %v):\n%s\nwant:\n%s", explanation.SQL, err, got, want)
		}
	}
	if fault := f.all("fault"); len(fault) > 0 {
		if judged && (plan != nil || !strings.Contains(explanation.Detail, fault[0])) {
			t.Fatalf("the fault was not seen (%s %s)\n%s", explanation.Reason, explanation.Detail, explanation.SQL)
		}
		return
	}
	fired := plan != nil && (rule == "" || slices.Contains(plan.Description.Rules, rule))
	if judged && (fired != f.fires || plan == nil && explanation.Reason != optimizer.NoRewrite) {
		t.Fatalf("fired = %v (%s %s)\n%s", fired, explanation.Reason, explanation.Detail, explanation.SQL)
	}
	if text := strings.ReplaceAll(explanation.SQL, db.Database+".", "db."); judged && fired && rule != "" && (!mariaDB || len(f.all("on")) > 0) {
		if *update {
			f.want = text
		} else if text != f.want {
			t.Errorf("got  %s\nwant %s", text, f.want)
		}
	}
}

func settingsFor(t *testing.T, rule string, f *fixture, database string) optimizer.Settings {
	t.Helper()
	settings := optimizer.DefaultSettings()
	settings.Force = true
	settings.Cost.JoinOrder, settings.Cost.HashJoin, settings.Cost.IgnoreIndex, settings.Cost.FirstMatch = false, false, false, false
	enabled := append(strings.Fields(strings.Join(f.all("with"), " ")), rule)
	settings.Rules.Disabled = slices.DeleteFunc(rewrite.Names(), func(name string) bool { return slices.Contains(enabled, name) })
	for _, option := range f.options {
		if !slices.Contains([]string{"on", "with", "session", "ordered", "fault", "error"}, option[0]) {
			configure(t, &settings.Rules, option[0], option[1], database)
		}
	}
	return settings
}

// answer returns a result as text: the columns as the server sent them, then the rows.
func answer(conn *account.Conn, sql string, f *fixture) (string, error) {
	result, err := conn.Client().Execute(sql)
	if err != nil {
		return "", err
	}
	defer result.Close()
	var columns, rows []string
	for _, field := range result.Fields {
		if field.Type == mysql.MYSQL_TYPE_VAR_STRING { // The relay puts this back.
			field.Decimal = 0
		}
		columns = append(columns, fmt.Sprintf("%s type=%d scale=%d collation=%d unsigned=%d", field.Name, field.Type, field.Decimal, field.Charset, field.Flag&mysql.UNSIGNED_FLAG))
	}
	for _, row := range result.RowDatas {
		rows = append(rows, fmt.Sprintf("%q", []byte(row)))
	}
	if len(f.all("ordered")) == 0 && outerClause(f.sql, " ORDER BY ") < 0 {
		slices.Sort(rows)
	}
	if strings.Contains(sql, "SQL_CALC_FOUND_ROWS") {
		found, err := conn.Query([]byte("SELECT FOUND_ROWS()"))
		if err != nil {
			return "", err
		}
		rows = append(rows, "found "+found.Values[0][0])
	}
	return strings.Join(slices.Concat(columns, rows), "\n"), nil
}

func requireNoNewWarning(t *testing.T, conn *account.Conn, original, rewritten string) {
	t.Helper()
	warnings := func(sql string) [][]string {
		_, _ = conn.Query([]byte(sql)) // An error is listed with the warnings.
		listed, err := conn.Query([]byte("SHOW WARNINGS"))
		if err != nil {
			t.Fatal(err)
		}
		return listed.Values
	}
	if raised := warnings(rewritten); len(raised) > 0 && len(warnings(original)) == 0 {
		t.Errorf("%s\nraises %v", rewritten, raised)
	}
}

// outerClause returns where the outermost query has a clause, or -1.
func outerClause(sql, keyword string) int {
	at := strings.LastIndex(sql, keyword)
	if at < 0 || strings.Count(sql[at:], ")") > strings.Count(sql[at:], "(") {
		return -1
	}
	return at
}

// requireOneAnswer fails a case whose ORDER BY or LIMIT leaves the server a choice, by
// breaking its ties both ways. MariaDB can break them differently from run to run.
func requireOneAnswer(t *testing.T, conn *account.Conn, f *fixture) {
	t.Helper()
	sorted, limit := outerClause(f.sql, " ORDER BY ") >= 0, outerClause(f.sql, " LIMIT ")
	if len(f.all("ordered")) > 0 || !sorted && limit < 0 {
		return
	}
	head, tail := f.sql, ""
	if limit >= 0 {
		head, tail = f.sql[:limit], f.sql[limit:]
	}
	if sorted {
		head += ", "
	} else {
		head += " ORDER BY "
	}
	result, err := conn.Client().Execute(f.sql)
	if err != nil {
		t.Fatal(err)
	}
	defer result.Close()
	var answers []string
	for _, direction := range []string{" ASC", " DESC"} {
		var keys []string
		for i := range result.Fields {
			keys = append(keys, strconv.Itoa(i+1)+direction)
		}
		text, err := answer(conn, head+strings.Join(keys, ", ")+tail, f)
		if err != nil {
			t.Fatal(err)
		}
		answers = append(answers, text)
	}
	if answers[0] != answers[1] {
		t.Errorf("the case has more than one right answer:\n%s\nand:\n%s", answers[0], answers[1])
	}
}
