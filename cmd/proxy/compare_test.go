package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/planwright/planwright/bench/workload"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/shadow/offline"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

var wholeShop = flag.Bool("whole-shop", false, "compare every shop query, and not one in six")

// runInProcess returns a command's standard output.
func runInProcess(t *testing.T, args ...string) (string, error) {
	t.Helper()
	var out, progress bytes.Buffer
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(&out)
	root.SetErr(&progress)
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func compareAsRoot(t *testing.T, db *testdb.DB, args ...string) *offline.Report {
	t.Helper()
	out, err := runInProcess(t, append([]string{"compare", "--backend", db.Addr, "--user", "root", "--json", "--force", "--runs", "1"}, args...)...)
	report := new(offline.Report)
	if err := errors.Join(err, json.Unmarshal([]byte(out), report)); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return report
}

func TestCompareFindsNoMismatchInTheShop(t *testing.T) {
	var script strings.Builder
	for i, query := range workload.Queries() {
		if *wholeShop || i%6 == 0 {
			script.WriteString(query.SQL + ";\n")
		}
	}
	file := filepath.Join(t.TempDir(), "shop.sql")
	if err := os.WriteFile(file, []byte(script.String()), 0o600); err != nil {
		t.Fatal(err)
	}
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		db.LoadShop(t)
		report := compareAsRoot(t, db, "--database", db.Database, file)
		if report.Count(shadow.Match) < 8 || report.Unreadable > 0 && db.AtLeast(t, 8, 0) {
			t.Errorf("%d matches, and problems %v", report.Count(shadow.Match), report.Problems)
		}
		for i, line := range report.Statements[1:] {
			if line.Runs > 0 && line.SavedSeconds > report.Statements[i].SavedSeconds {
				t.Errorf("%s is out of order", line.Place)
			}
		}
	})
}

func TestCompareReadsWhatTheServerReallyWrote(t *testing.T) {
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		dir, err := os.MkdirTemp("", "logs")
		if err = errors.Join(err, os.Chmod(dir, 0o777)); err != nil { // The server may run as another user.
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = os.RemoveAll(dir) })
		slow, general := filepath.Join(dir, "slow.log"), filepath.Join(dir, "general.log")
		db := testdb.Private(t, flavor, "--slow-query-log", "--long-query-time=0", "--slow-query-log-file="+slow,
			"--general-log", "--general-log-file="+general, "--performance-schema=ON",
			"--performance-schema-consumer-events-statements-current=ON", "--performance-schema-consumer-events-statements-history-long=ON").NewDB(t)
		const query = "SELECT id, 'a;\n# b' s FROM t -- why\nWHERE g = 1 OR g = 2 OR g = 3"
		// The server logs a statement after it has answered, and before it takes the connection's next.
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, g INT)", "INSERT INTO t VALUES (1,1),(2,2),(3,4)", query, query, "DO 0")
		testdb.Exec(t, db.Root, "FLUSH SLOW LOGS", "FLUSH GENERAL LOGS", "SET GLOBAL slow_query_log = 0, GLOBAL general_log = 0")
		for _, args := range [][]string{{"--digests", "--database", db.Database}, {slow}, {general}} {
			report := compareAsRoot(t, db, args...)
			if report.Count(shadow.Match) != 1 || report.Unreadable > 0 || report.Statements[0].Calls != 2 || report.Statements[0].Database != db.Database {
				t.Errorf("%s: got %+v", args[0], report)
			}
		}
	})
}

func TestAMismatchIsExplainedAndFailsTheRun(t *testing.T) {
	var out bytes.Buffer
	command := compareCommand{Command: &cobra.Command{}}
	command.SetOut(&out)
	err := command.conclude(&offline.Report{Statements: []offline.Line{{
		Place: offline.Place{File: "a.sql", Line: 7}, Text: "SELECT `\x1b[2J`", Runs: 1, Verdict: shadow.Mismatch, Reason: "other values",
	}}}, nil)
	if !errors.Is(err, exitMismatch) || !strings.Contains(out.String(), "a.sql:7: mismatch: other values") || strings.Contains(out.String(), "\x1b") {
		t.Errorf("got %v and %q", err, out.String())
	}
}

func TestCompareNamesWhatIsMissing(t *testing.T) {
	quiet := compareCommand{Command: &cobra.Command{}}
	quiet.SetOut(new(bytes.Buffer))
	if quiet.conclude(&offline.Report{}, nil) == nil {
		t.Error("an empty input passed")
	}
	for args, want := range map[string]string{"": "name a file", "none.sql": "none.sql", "--runs 0 -": "--runs", "-": "--user"} {
		if _, err := runInProcess(t, strings.Fields("compare "+args)...); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v", args, err)
		}
	}
}
