package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestAdviseRanksByTheLogAndFollowsItsSettings(t *testing.T) {
	var log strings.Builder
	for _, e := range []struct {
		connection, seconds int
		sql                 string
	}{
		{1, 0, "SET sql_mode = 'ANSI_QUOTES', time_zone = '+01:00'"},
		{2, 1, "SELECT `<b>` FROM t WHERE id = 1"},
		{1, 4, `DELETE FROM t WHERE "<b>" = 'secret'`},
		{1, 5, `DELETE FROM t WHERE "<b>" = 'secret too'`},
	} {
		fmt.Fprintf(&log, "# User@Host: a[a] @ localhost []  Id: %d\n# Query_time: %d.0  Lock_time: 0.0\nSET timestamp=1;\n%s;\n", e.connection, e.seconds, e.sql)
	}
	file, page := filepath.Join(t.TempDir(), "slow.log"), filepath.Join(t.TempDir(), "advice.html")
	if err := os.WriteFile(file, []byte(log.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		createUnindexed(t, db)
		flags := []string{"advise", "--backend", db.Addr, "--user", "root", "--database", db.Database, "--sql-mode", "", file}
		out, err := runInProcess(t, append(flags, "--json", "--html", page)...)
		var report advice.Report
		if err := errors.Join(err, json.Unmarshal([]byte(out), &report)); err != nil || len(report.Indexes) != 1 {
			t.Fatalf("%v\n%s", err, out)
		}
		if first := report.Statements[0]; first.Calls != 2 || first.Seconds != 9 || math.Abs(report.Shares.Advised-0.9) > 1e-9 {
			t.Errorf("got %s", out)
		}
		db.Exec(t, report.Indexes[0].Create)
		if again, err := runInProcess(t, flags...); err != nil || !strings.Contains(again, "No index is worth adding") {
			t.Errorf("with the index built: %v\n%s", err, again)
		}
		db.Exec(t, report.Indexes[0].Drop)
		html, err := os.ReadFile(page)
		if all := string(html) + out; err != nil || strings.Contains(all, "secret") || strings.Contains(string(html), "<b>") || !strings.Contains(all, "&lt;b&gt;") {
			t.Errorf("%v\n%s", err, html)
		}
		if _, err := runInProcess(t, append(flags, "--set", "no_such_variable=1")...); err == nil || !strings.Contains(err.Error(), "no_such_variable") {
			t.Errorf("a wrong --set gave %v", err)
		}
		if compared := compareAsRoot(t, db, "--database", db.Database, file); compared.LoggedSeconds != 10 || compared.Statements[0].LoggedSeconds != 1 {
			t.Errorf("compare gave %+v", compared)
		}
	})
}

func TestVerificationDropsItsIndexesAfterItsReaderHasGone(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		createUnindexed(t, db)
		command := exec.CommandContext(t.Context(), testBinary(t), "advise", "--backend", db.Addr, "--user", "root", "--database", db.Database,
			"--verify-on", db.Addr, "--verify-user", "root", "-")
		command.Env, command.Stdin = append(os.Environ(), binaryEnv()...), strings.NewReader("SELECT * FROM t WHERE `<b>` = 'x'")
		progress, err := command.StderrPipe()
		if err := errors.Join(err, command.Start()); err != nil {
			t.Fatal(err)
		}
		builds := false
		for lines := bufio.NewScanner(progress); !builds && lines.Scan(); {
			builds = strings.Contains(lines.Text(), "CREATE INDEX")
		}
		ended := errors.Join(progress.Close(), command.Wait())
		if left := testdb.Rows(t, db.SQL, "SHOW INDEX FROM t WHERE Key_name <> 'PRIMARY'"); !builds || len(left) > 0 {
			t.Errorf("built: %t, left: %v, ended with %v", builds, left, ended)
		}
	})
}

func createUnindexed(t *testing.T, db *testdb.DB) {
	db.Exec(t, "CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, `<b>` CHAR(32))", "INSERT INTO t VALUES (1, '')")
	for range 12 {
		db.Exec(t, "INSERT INTO t (`<b>`) SELECT LEFT(SHA2(RAND(1), 256), 32) FROM t")
	}
}
