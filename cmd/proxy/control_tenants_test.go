package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

func TestABlockOfAllDatabasesSurvivesARestart(t *testing.T) {
	const query = "SELECT id FROM t WHERE g = 1 OR g = 2 OR g = 3"
	server := testdb.Shared(t, testdb.MariaDB)
	first, second := server.NewDB(t), server.NewDB(t)
	for _, db := range []*testdb.DB{first, second} {
		db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, g INT)")
	}
	testdb.Exec(t, first.Root, "GRANT SELECT ON "+second.Database+".* TO '"+first.User+"'@'%'")
	flags := []string{"--mode", "rewrite", "--force", "--state-dir", t.TempDir()}
	t.Setenv("PLANWRIGHT_ADMIN_TOKEN", "sesame")
	process := serveBinary(t, first.Login, flags...)
	control := func(args string) string {
		out, err := runInProcess(t, strings.Fields("control --admin "+strings.TrimPrefix(process.URL, "http://")+" "+args)...)
		if err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		return out
	}
	expectAfterCall := func(db *testdb.DB, args, pattern string) {
		t.Helper()
		testdb.Exec(t, testdb.Open(t, db.Via(process.Addr)), query, "DO 0")
		if out := control(args); !regexp.MustCompile(pattern).MatchString(out) {
			t.Errorf("%s lacks %s:\n%s", args, pattern, out)
		}
	}
	expectAfterCall(first, "shapes --in "+first.Database, " rewritten .* "+first.Database+" ")
	digest := sqltext.Digest(first.Database, []byte(query), sqltext.Dialect{})
	control("block --all-databases " + digest)
	process.Stop()
	process = serveBinary(t, first.Login, flags...)
	expectAfterCall(second, "shapes --in "+second.Database, " blocked .* "+second.Database+" ")
	expectAfterCall(first, "shapes --fold", ` blocked .* \(2\) `)
	control("reset --all-databases " + digest)
	expectAfterCall(second, "shapes --in "+second.Database, " rewritten ")
}
