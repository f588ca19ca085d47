package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
	"github.com/planwright/planwright/internal/tuner"
)

func TestTunedRecipesServeAtOnceAndImportedOnesAfterAProof(t *testing.T) {
	const query = "SELECT a.id FROM a WHERE a.v > (SELECT MIN(b.v) FROM b WHERE b.k = a.k) AND a.v <> 424242 ORDER BY a.id"
	db := testdb.Shared(t, testdb.MariaDB).NewDB(t)
	rows := make([]string, 600)
	for id := range rows {
		rows[id] = fmt.Sprintf("(%d,%d,%d)", id, id/2, id*7%101)
	}
	db.Exec(t, "CREATE TABLE a (id INT PRIMARY KEY, k INT NOT NULL, v INT NOT NULL)", "INSERT INTO a VALUES "+strings.Join(rows, ","),
		"CREATE TABLE b LIKE a", "INSERT INTO b SELECT * FROM a")
	db.Analyze(t)
	file, staging, production := filepath.Join(t.TempDir(), "input"), t.TempDir(), t.TempDir()
	writeSettings(t, file, "DELETE FROM a;\n"+query+";\nnonsense;\n")
	out, err := runInProcess(t, "tune", "--backend", db.Addr, "--user", "root", "--database", db.Database, "--state-dir", staging, "--json", file)
	var report tuneReport
	if err != nil || json.Unmarshal([]byte(out), &report) != nil || len(report.Shapes) != 1 || report.Shapes[0].Verdict != tuner.Proven || report.Unreadable != 1 {
		t.Fatalf("%v\n%s", err, out)
	}
	exported, err := runInProcess(t, "recipes", "export", "--state-dir", staging)
	stored, _ := os.ReadFile(filepath.Join(staging, "verdicts.db"))
	if err != nil || strings.Contains(out+exported+string(stored), "424242") {
		t.Fatalf("%v, or a literal was kept\n%s", err, exported)
	}
	explainShows := func(sql, want string, flags ...string) {
		t.Helper()
		out, err := runInProcess(t, append([]string{"explain", "--backend", db.Addr, "--user", "root", "--database", db.Database, sql}, flags...)...)
		if err != nil || !regexp.MustCompile(want).MatchString(out) {
			t.Errorf("explain %v: %v, or no %s in\n%s", flags, err, want, out)
		}
	}
	const tried, unknown = `promoted: (?s:.*)\n +faster +[0-9.]+ ms +decorrelate_subquery`, "has not been searched"
	explainShows(strings.Replace(query, "424242", "7", 1), tried, "--state-dir", staging)
	explainShows("SELECT 1 FROM a", unknown, "--state-dir", staging)
	writeSettings(t, file, exported)
	if _, err := runInProcess(t, "recipes", "import", "--state-dir", production, file); err != nil {
		t.Fatal(err)
	}
	want := testdb.Rows(t, db.SQL, query)
	for dir, firstCalls := range map[string]uint64{staging: 1, production: 0} {
		process := serveBinary(t, db.Login, "--state-dir", dir)
		client := testdb.Open(t, db.Via(process.Addr))
		call := func() registry.Summary {
			shape, err := process.ShapeOf(t.Context(), func() error {
				if got := testdb.Rows(t, client, query); len(got) == 0 || !slices.EqualFunc(got, want, slices.Equal) {
					t.Error("the answer differs")
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
			return shape
		}
		if got := call(); got.RewrittenCalls != firstCalls {
			t.Errorf("the first call: got %+v, want %d rewritten", got, firstCalls)
		}
		testproxy.Eventually(t, "a rewritten call", func() bool { return call().RewrittenCalls > 0 })
		if admin := strings.TrimPrefix(process.URL, "http://"); dir == staging {
			explainShows(query, tried, "--admin", admin, "--state-dir", dir)
			explainShows("SELECT 1 FROM a", unknown, "--admin", admin, "--state-dir", dir)
		}
		if _, err := runInProcess(t, "recipes", "export", "--state-dir", dir); err == nil || !strings.Contains(err.Error(), "another process") {
			t.Errorf("exporting from a folder in use: %v", err)
		}
	}
}

func TestImportNamesWhatIsWrongWithAFile(t *testing.T) {
	file := filepath.Join(t.TempDir(), "recipes.json")
	withRecipe := func(recipe string) string {
		return `{"format": 1, "shapes": [{"digest": "00ff", "recipes": [` + recipe + `]}]}`
	}
	for content, want := range map[string]string{
		"SELECT 1":                      "not a file of recipes",
		"{}":                            "no format",
		`{"format": 2, "other": []}`:    "format 2",
		`{"format": 1, "shapes": [{}]}`: "no digest",
		withRecipe(`{}`):                "neither steps nor hints",
		withRecipe(`{"steps": [{"rule": "guess"}]}`):    `no rule "guess"`,
		withRecipe(`{"proposal": {"sql": "SELECT 1"}}`): `unknown field "proposal"`,
	} {
		writeSettings(t, file, content)
		if _, err := runInProcess(t, "recipes", "import", "--state-dir", t.TempDir(), file); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}
