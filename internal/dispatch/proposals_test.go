package dispatch

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

const (
	byPath = "SELECT id, size FROM files WHERE path = %s"
	byHash = "SELECT id, size FROM files WHERE hash = HEX(:1) AND path = :1"
)

// loadFiles makes a table whose hash column only the application knows to be that of the path.
func loadFiles(t *testing.T, db *testdb.DB) {
	t.Helper()
	loadTables(t, db)
	db.Exec(t, "CREATE TABLE files (id INT PRIMARY KEY, size INT NOT NULL, path VARCHAR(200) NOT NULL, hash VARCHAR(64) NOT NULL, KEY (hash))",
		"INSERT INTO files SELECT n, n % 97, CONCAT('/secret/', n), HEX(CONCAT('/secret/', n)) FROM (SELECT a.id * 1000 + b.id n FROM t a, t b WHERE a.id < 30) d",
		`INSERT INTO files VALUES (-1, 1, 'it''s \\ :1 ? -- ', HEX('it''s \\ :1 ? -- '))`)
	db.Analyze(t)
}

func path(n int) string { return fmt.Sprintf("'/secret/%d'", n) }

func (r *rig) propose(query, sql string) (id string) {
	r.t.Helper()
	r.ask(query)
	id, err := r.Propose(r.t.Context(), r.shape(query).Digest, sql, "")
	must(r.t, err)
	return id
}

func (r *rig) proposal(query, id string) (found registry.Proposal) {
	for _, proposal := range r.registry.Find(r.shape(query).Digest).Proposals() {
		if proposal.ID == id {
			found = proposal
		}
	}
	return found
}

// check fails unless a call gets the server's own answer, and reports whether it was rewritten.
func (r *rig) check(query string, args ...any) (rewritten bool) {
	r.t.Helper()
	want, err := answerOf(r.db.SQL, query, args...)
	must(r.t, err)
	before := r.shape(query).RewrittenCalls
	if r.ask(query, args...) != want {
		r.t.Fatalf("%s %v got a wrong answer", query, args)
	}
	return r.shape(query).RewrittenCalls > before
}

// settle calls with ever new values until a proposal has the state, and fails if one is rewritten before.
func (r *rig) settle(id string, state registry.State, call func(n int) string) (calls int) {
	r.t.Helper()
	for ; r.proposal(call(0), id).State != state; calls++ {
		if r.check(call(calls + 1)) {
			r.t.Fatalf("call %d was rewritten: %+v", calls, r.proposal(call(0), id))
		}
		if calls > 40 {
			r.t.Fatalf("want %s, got %+v", state, r.proposal(call(0), id))
		}
	}
	return calls
}

// serves waits for calls to be rewritten, since each new spelling is planned and timed first.
func (r *rig) serves(query string, args ...any) {
	r.t.Helper()
	testproxy.Eventually(r.t, query+" to be rewritten", func() bool { return r.check(query, args...) })
}

func lookUp(n int) string { return fmt.Sprintf(byPath, path(n)) }

func TestProposals(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		loadFiles(t, db)
		for name, test := range map[string]func(*testing.T, *testdb.DB){
			"only the right one is served": onlyTheRightProposalIsServed, "no mode or pin replaces proof": proposalsNeedProof,
			"declined shapes and lists": proposalsForDeclinedShapes, "unused values": proposalsWithUnusedValues,
			"grants and definitions": proposalsFollowGrantsAndDefinitions, "refusals": badProposalsAreNamed,
			"an earlier snapshot": proposalsKeepOutOfDoubtfulSnapshots,
		} {
			t.Run(name, func(t *testing.T) { test(t, db) })
		}
	})
}

func unbudgeted(mode string) Config {
	config := inMode(mode)
	config.Shadow.Budget = 1
	return config
}

func onlyTheRightProposalIsServed(t *testing.T, db *testdb.DB) {
	config := unbudgeted("auto")
	config.StateDir = t.TempDir()
	r := newRig(t, db, config, unforced)
	r.settle(r.propose(lookUp(0), "SELECT id, id AS size FROM files WHERE hash = HEX(:1) AND id > 100"), registry.Quarantined, lookUp)
	r.settle(r.propose(lookUp(0), "SELECT id, size FROM files WHERE SHA2(path, 512) = SHA2(:1, 512)"), registry.Rejected, lookUp)
	id := r.propose(lookUp(0), byHash)
	if calls := r.settle(id, registry.Promoted, lookUp); calls < 3 {
		t.Errorf("promoted after %d different values", calls)
	}
	prepared := fmt.Sprintf(byPath, "?")
	r.serves(prepared, "/secret/7")
	for n := 500; n < 505; n++ {
		if !r.check(lookUp(n)) || !r.check(prepared, fmt.Sprint("/secret/", n+10)) {
			t.Errorf("call %d was not rewritten: %+v", n, r.shape(prepared))
		}
	}
	for _, value := range []string{`it's \ :1 ? -- `, "' OR '' = '"} {
		r.serves(prepared, value)
		r.serves(fmt.Sprintf(byPath, "'"+strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace(value)+"'"))
	}
	if r.check(fmt.Sprintf(byPath, "0")) { // Every path equals 0, and none has its hash.
		t.Error("evidence on strings let a number through")
	}
	r.stop()
	files, err := filepath.Glob(filepath.Join(config.StateDir, "*.db"))
	if err != nil || len(files) == 0 {
		t.Fatal("no store", err)
	}
	stored, err := os.ReadFile(files[0])
	must(t, err)
	if !strings.Contains(string(stored), "HEX(:1)") || strings.Contains(string(stored)+r.log.String(), "secret") {
		t.Error("the store lacks the proposal, or a client's literal was kept")
	}
}

func proposalsNeedProof(t *testing.T, db *testdb.DB) {
	config := unbudgeted("rewrite")
	config.StateDir = t.TempDir()
	r := newRig(t, db, config) // with every rewrite forced
	query := lookUp(1)
	id, digest := r.propose(query, byHash), r.shape(query).Digest
	if err := r.Pin(digest); err == nil {
		t.Error("pinned before any comparison")
	}
	for range 5 {
		if r.check(query) {
			t.Fatal("served on the evidence of one value")
		}
	}
	must(t, r.Pin(digest))
	r.serves(lookUp(2))
	must(t, r.WithdrawProposal(digest, id))
	if r.check(query) || !errors.Is(r.WithdrawProposal(digest, id), registry.ErrNotFound) {
		t.Error("the proposal outlasted its withdrawal")
	}
	r.settle(r.propose(query, byHash), registry.Promoted, lookUp)
	r.stop()
	r = newRig(t, db, config)
	if got := r.proposal(query, id); got.State != registry.Promoted {
		t.Errorf("after a restart: %+v", got)
	}
	r.serves(lookUp(77))
}

func proposalsForDeclinedShapes(t *testing.T, db *testdb.DB) {
	r := newRig(t, db, unbudgeted("auto"), unforced)
	list := func(items string) string {
		return "SELECT id, size + 1 FROM files WHERE CONCAT(id) IN (" + items + ") AND NOT IS_IPV4(path) AND size > -5 ORDER BY 1"
	}
	call := func(n int) string { return list(fmt.Sprintf("'%d', '%d'", n, n+1000)) }
	r.ask(call(0)) // A worker plans it.
	id := r.propose(call(0), "SELECT id, size + :1 FROM files WHERE id IN (:2, :3) AND NOT IS_IPV4(path) AND size > :4 ORDER BY :5")
	if reason := r.shape(call(0)).Reason; reason != "function" {
		t.Fatalf("the shape's reason is %q", reason)
	}
	r.settle(id, registry.Promoted, call)
	r.serves(list("'5'"))
	r.serves(list("'9', '8', '7', '300'"))
	r.serves(strings.Replace(strings.Replace(call(3), "+ 1", "+ 2", 1), "-5", "5", 1))
	if r.check(strings.Replace(call(3), "BY 1", "BY 2", 1)) {
		t.Error("evidence on one order let another through")
	}
}

func proposalsWithUnusedValues(t *testing.T, db *testdb.DB) {
	r := newRig(t, db, unbudgeted("auto"), unforced)
	call := func(n int) string { return lookUp(n) + " AND size >= 0" }
	r.settle(r.propose(call(0), byHash+" AND size BETWEEN 0 AND 99"), registry.Promoted, call)
	r.serves(call(50))
	for _, least := range []string{"60", "60", "99", "-0"} {
		if r.check(lookUp(50) + " AND size >= " + least) {
			t.Errorf("served for %s", least)
		}
	}
}

func proposalsFollowGrantsAndDefinitions(t *testing.T, db *testdb.DB) {
	db.Exec(t, "CREATE TABLE copy LIKE files", "INSERT INTO copy SELECT * FROM files WHERE id < 2000")
	r := newRig(t, db, unbudgeted("auto"), unforced)
	id := r.propose(lookUp(0), "SELECT id, size FROM copy WHERE hash = HEX(:1)")
	r.settle(id, registry.Promoted, lookUp)
	r.serves(lookUp(5))

	root := testdb.Open(t, dbserver.Login{Addr: db.Addr, User: "root", Database: db.Database})
	for _, grants := range [][]string{{"SELECT ON copy"}, {"SELECT ON copy", "SELECT (id) ON files"}, {"SELECT ON files"}} {
		login := db.NewAccount(t, "SHOW VIEW")
		for _, grant := range grants {
			_, err := root.ExecContext(t.Context(), "GRANT "+grant+" TO "+accountOf(t, login))
			must(t, err)
		}
		want, wantErr := answerOf(testdb.Open(t, login), lookUp(5))
		login.Addr = r.addr
		client := testdb.Open(t, login)
		for range 3 {
			got, err := answerOf(client, lookUp(5))
			if r.asked++; got != want || fmt.Sprint(err) != fmt.Sprint(wantErr) {
				t.Errorf("with %v: got %v, want %v", grants, err, wantErr)
			}
			r.check(lookUp(6))
		}
	}

	r.serves(lookUp(5))
	db.Exec(t, "ALTER TABLE copy MODIFY hash CHAR(33) NOT NULL", "UPDATE copy SET size = -size")
	r.settle(id, registry.Quarantined, lookUp)
}

func proposalsKeepOutOfDoubtfulSnapshots(t *testing.T, db *testdb.DB) {
	db.Exec(t, "CREATE TABLE named LIKE files", "ALTER TABLE named ADD UNIQUE (path)", "INSERT INTO named SELECT * FROM files")
	r := newRig(t, db, unbudgeted("auto"), unforced)
	call := func(n int) string { return "SELECT id, size FROM named WHERE CONCAT(path) = " + path(n) }
	r.settle(r.propose(call(0), "SELECT id, size FROM named WHERE hash = HEX(:1)"), registry.Promoted, call)
	r.serves(call(50))
	r.client.SetMaxOpenConns(1)
	_, err := r.client.Exec("BEGIN")
	must(t, err)
	r.ask("SELECT COUNT(*) FROM t")
	for n := range 8 {
		if r.check(call(60 + n)) {
			t.Fatal("served where the unique key may hold a value twice")
		}
	}
	_, err = r.client.Exec("COMMIT")
	must(t, err)
	r.serves(call(51))
}

func accountOf(t *testing.T, login dbserver.Login) string {
	t.Helper()
	var account string
	must(t, testdb.Open(t, login).QueryRow("SELECT CURRENT_USER()").Scan(&account))
	return "'" + strings.Replace(account, "@", "'@'", 1) + "'"
}

func badProposalsAreNamed(t *testing.T, db *testdb.DB) {
	db.Exec(t, "CREATE VIEW lottery AS SELECT id, size, path FROM files WHERE RAND() < 2")
	r := newRig(t, db, unbudgeted("auto"), unforced)
	r.ask(lookUp(1))
	digest := r.shape(lookUp(1)).Digest
	for sql, cause := range map[string]string{
		"SELECT id FROM files WHERE path = :1":           "another number of columns",
		"SELECT id, size s FROM files WHERE path = :1":   `named "s"`,
		"SELECT id, size FROM files WHERE hahs = :1":     "hahs",
		"SELECT id, size FROM filez WHERE hash = :1":     "filez",
		"SELECT id, size FROM files WHERE AND hash = :1": "syntax",
	} {
		if _, err := r.Propose(t.Context(), digest, sql, ""); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s: %v, want %s", sql, err, cause)
		}
	}
	for sql, cause := range map[string]string{
		"SELECT id, size + 0e0 AS size FROM files WHERE path = :1": "type of column 2",
		"SELECT id, size FROM lottery WHERE path = :1":             "of the view lottery, it calls rand",
	} {
		id := r.propose(lookUp(1), sql)
		if r.check(lookUp(2)); !strings.Contains(r.proposal(lookUp(1), id).Proof, cause) {
			t.Errorf("%s: %+v, want %s", sql, r.proposal(lookUp(1), id), cause)
		}
	}
	// The servers only warn of these, and would do so at each call.
	for _, hints := range []string{"optimizer_search_depth=999", "INDEX(filez hash)", "INDEX(files hahs)", "JOIN_ORDER(filez)"} {
		_, err := r.Propose(t.Context(), digest, "", hints)
		if db.AtLeast(t, 8, 0) && (err == nil || !strings.Contains(err.Error(), "server warns") && !strings.Contains(err.Error(), "server ignores")) {
			t.Errorf("%s: got %v", hints, err)
		}
	}
	if _, err := r.Propose(t.Context(), digest, "", "JOIN_ORDER(files)"); db.AtLeast(t, 8, 0) && err != nil && !strings.Contains(err.Error(), "server ignores") {
		t.Error(err)
	}
	hints := "STRAIGHT_JOIN"
	if db.AtLeast(t, 8, 0) {
		hints += " optimizer_search_depth=1"
	}
	id, err := r.Propose(t.Context(), digest, "", hints)
	must(t, err)
	if r.check(lookUp(3)); r.shape(lookUp(3)).Match+r.shape(lookUp(3)).Inconclusive == 0 {
		t.Errorf("the hints were not compared: %+v", r.proposal(lookUp(3), id))
	}
}
