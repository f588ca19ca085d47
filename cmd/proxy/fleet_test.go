package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func TestCommandsWorkOnAFleetsStore(t *testing.T) {
	const query, unseen = "SELECT id FROM t WHERE g = 1 OR g = 2 OR g = 8675309", "SELECT g FROM t WHERE g = 1 OR g = 2 OR g = 3"
	server := testdb.Shared(t, testdb.MariaDB)
	db, store, folder := server.NewDB(t), server.NewDB(t), t.TempDir()
	db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, g INT)")
	t.Setenv("PLANWRIGHT_STORE_PASSWORD", store.Password)
	t.Setenv("PLANWRIGHT_PASSWORD", db.Password)
	url := fmt.Sprintf("mysql://%s@%s/%s", store.User, store.Addr, store.Database)
	expect := func(args, want string) {
		t.Helper()
		out, err := runInProcess(t, strings.Fields(args+" --store "+url)...)
		if got := fmt.Sprint(out, err); !strings.Contains(got, want) {
			t.Errorf("%s: got %q", args, got)
		}
	}
	digestOf := func(sql string) string { return sqltext.Digest(db.Database, []byte(sql), sqltext.Dialect{}) }
	gets := func(p *proxyproc.Process, sql, want string) {
		t.Helper()
		client := testdb.Open(t, db.Via(p.Addr))
		testproxy.Eventually(t, sql+" to be "+want, func() bool {
			shape, err := p.ShapeOf(t.Context(), func() error { testdb.Rows(t, client, sql); return nil })
			return err == nil && shape.Digest == digestOf(sql) && shape.Text != "" && (shape.Outcome == want || shape.Reason == want)
		})
	}

	single := serveBinary(t, db.Login, "--state-dir", folder)
	if _, err := single.Call(t.Context(), "POST", "/api/queries/"+digestOf(unseen)+"/block", ""); err != nil {
		t.Fatal(err)
	}
	expect("store import --state-dir "+folder, "another process is using it")
	single.Stop()
	expect("store import --state-dir "+folder, "Shapes imported: 1.")
	expect("store import --state-dir "+t.TempDir(), "no such file")

	input := filepath.Join(t.TempDir(), "input")
	writeSettings(t, input, "SELECT MAX(g) FROM t WHERE g < 8675309;\n")
	expect(fmt.Sprintf("tune --backend %s --user %s --database %s %s", db.Addr, db.User, db.Database, input), "Every proxy with --store")
	expect("control shapes", "SELECT MAX(g)")
	for sql, want := range map[string]string{"SELECT MAX(g) FROM t WHERE g < 1": "Searched for", unseen: "has not been searched"} {
		if out, err := runInProcess(t, "explain", "--backend", db.Addr, "--user", db.User, "--database", db.Database, "--store", url, sql); err != nil || !strings.Contains(out, want) {
			t.Errorf("explain %s: %v\n%s", sql, err, out)
		}
	}

	flags := []string{"--mode", "rewrite", "--force", "--store", url}
	first, second := serveBinary(t, db.Login, flags...), serveBinary(t, db.Login, flags...)
	gets(first, unseen, "blocked")
	gets(first, query, "rewritten")
	expect("control block "+digestOf(query), "blocked")
	gets(first, query, "blocked")
	gets(second, query, "blocked")
	testproxy.Eventually(t, "a proxy to add the blocked shape's text", func() bool {
		out, _ := runInProcess(t, "control", "shapes", "--store", url)
		return strings.Contains(out, "SELECT id FROM t WHERE g = ?")
	})
	expect("control reset "+digestOf(query), digestOf(query))
	gets(second, query, "rewritten")
	expect("control propose --hints STRAIGHT_JOIN "+digestOf(query), "give --backend and --user")
	expect("control propose --hints STRAIGHT_JOIN --backend "+db.Addr+" --user "+db.User+" "+digestOf(query), "proving")
	expect("control proposals "+digestOf(query), "STRAIGHT_JOIN")
	expect("control mode", "rewrite")
	expect("control mode shadow", "shadow")
	gets(second, query, registry.ReasonShadowMode)
	expect("control mode", "shadow")
	expect("control rule convert_or_to_in off", "off")
	expect("control block 00", "16 digits")
	expect("control token", "no token")
	expect("control fleet", "all 2")

	second.Stop()
	var fleet registry.Fleet
	if body, err := first.Get(t.Context(), "/api/fleet"); err != nil || json.Unmarshal(body, &fleet) != nil || len(fleet.Members) != 1 || fleet.Members[0].ID != fleet.Self {
		t.Errorf("got %s, %v", body, err)
	}
	stored := fmt.Sprint(testdb.Rows(t, store.SQL, "SELECT content FROM planwright_items UNION ALL SELECT content FROM planwright_members"))
	if all := stored + first.Log(); strings.Contains(all, "8675309") || strings.Contains(all, store.Password) {
		t.Error("a literal or the password is in the store or the log")
	}
	t.Setenv("PLANWRIGHT_STORE_PASSWORD", "wrong")
	expect("control mode auto", "Access denied")
	locked := serveBinary(t, db.Login, flags...)
	testdb.Rows(t, testdb.Open(t, db.Via(locked.Addr)), query)
	if status, err := locked.Get(t.Context(), "/api/status"); err != nil || !strings.Contains(string(status), "nothing is rewritten until the store can be read") {
		t.Errorf("got %s, %v", status, err)
	}
}
