package admin

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func unhelpedStates(t *testing.T, b *browser) {
	server := serve(t, Config{}, Options{})
	join := []recipe.JoinTable{{Table: "t", Access: "scan"}}
	offer := offerOf(&recipe.Description{Rewritten: "SELECT b FROM t", Joins: []recipe.Join{{Chosen: join, Server: join}}})
	gain := registry.Run{Recipe: "r", Verdict: shadow.Match, Original: time.Second, Rewritten: time.Millisecond}
	cases := []struct {
		name, badge, why string
		then             registry.Run
		last             registry.Call
	}{
		{"quarantined", "quarantined", "gave another answer", registry.Run{Recipe: "r", Verdict: shadow.Mismatch, Reason: "other values"}, registry.Call{Outcome: registry.Held}},
		{"demoted", "demoted", "was withdrawn", registry.Run{Recipe: "r", Verdict: shadow.Match, Original: time.Second, Rewritten: time.Minute}, registry.Call{Outcome: registry.Held}},
		{"fell_back", "promoted", "could not be used for the last call", gain, registry.Call{Outcome: registry.FellBack, Reason: "error"}},
	}
	for _, c := range cases {
		shape := server.options.Registry.Open(registry.Identity{Digest: c.name, Text: "SELECT a FROM " + c.name})
		for _, run := range []registry.Run{gain, gain, gain, c.then} {
			shape.Compared(registry.Trial{Offer: offer, Runs: []registry.Run{run}})
		}
		c.last.Backend = time.Second
		shape.Count(c.last)
	}
	b.open(t, server.Link())
	b.see(t, "h2", "1 shape quarantined")
	for _, c := range cases {
		b.choose(t, "nav a", "Overview")
		b.see(t, ".cause", c.why)
		b.choose(t, "tr:has(.cause) a.statement", c.name)
		b.see(t, "h1 + .badge", c.badge)
		b.see(t, "strong", "Clients get the original.")
		b.see(t, ".card:has(.manual-link)", c.why)
		b.see(t, "h2", "What the rewrite would change")
		if b.evaluate(t, "!!"+element(".badge", "in use")) == "true" {
			t.Errorf("%s: a plan is shown as in use", c.name)
		}
		b.photograph(t, c.name)
	}
	b.see(t, ".tile", "1 fell back")
	b.open(t, b.evaluate(t, element(".manual-link", "")+".href"))
	b.see(t, "h3:target", "When a rewritten statement fails")
	b.photograph(t, "manual")
}

func questionsStayWithTheirShape(t *testing.T, b *browser) {
	controls := &levers{}
	server := serve(t, Config{}, Options{Controls: controls})
	server.options.Registry.Open(registry.Identity{Digest: "plain", Text: "SELECT a FROM plain"})
	server.options.Registry.Open(registry.Identity{Digest: "second", Text: "SELECT a FROM orders"}).Choose(offerOf(&recipe.Description{Rewritten: "x"}), 0)
	b.open(t, server.Link())
	b.choose(t, "a.statement", "plain")
	b.see(t, "button:disabled", "Block")
	b.evaluate(t, `location.hash = "#/shapes/second"`)
	b.choose(t, "button:enabled", "Reset")
	b.see(t, "dialog", "SELECT a FROM orders")
	b.evaluate(t, "history.back()")
	b.see(t, "h1", "plain")
	if open := b.evaluate(t, `document.querySelector("dialog").open`); open != "false" || controls.history() != "" {
		t.Errorf("the dialog is open: %s; pulled: %s", open, controls.history())
	}
}

func listsHoldStill(t *testing.T, b *browser) {
	server := serve(t, Config{}, Options{})
	count := func(n int, took time.Duration) {
		server.options.Registry.Open(registry.Identity{Digest: fmt.Sprint("d", n), Text: fmt.Sprintf("SELECT a FROM t%d_", n)}).Count(registry.Call{Backend: took})
	}
	for n := range 50 {
		count(n, time.Duration(100-n)*time.Second)
	}
	b.open(t, server.Link())
	b.see(t, "#footer", "Planwright")
	b.choose(t, "nav a", "Shapes")
	b.see(t, ".pager", "50 shapes")
	b.evaluate(t, "[scrollTo(0, 900), "+element("a.statement", "t20_")+".click()]")
	b.see(t, "h1", "d20")
	b.evaluate(t, "history.back()")
	testproxy.Eventually(t, "the scroll position", func() bool { return b.evaluate(t, "scrollY") == "900" })

	// The backend's label is patched by every update, and so shows that one has passed.
	b.send(t, "Input.dispatchMouseEvent", `{"type": "mouseMoved", "x": 400, "y": 400}`)
	b.see(t, "tbody:hover", "")
	count(49, time.Hour)
	b.evaluate(t, `document.getElementById("backend").replaceChildren()`)
	b.see(t, "#backend", "Backend")
	b.see(t, "tbody tr:first-child", "t0_")
	b.send(t, "Input.dispatchMouseEvent", `{"type": "mouseMoved", "x": 1, "y": 1}`)
	b.see(t, "tbody tr:first-child", "t49_")
}

func deadBackend(t *testing.T, b *browser) {
	b.open(t, serve(t, Config{}, Options{Reachable: func() error { return errors.New("the server cannot be reached") }}).Link())
	b.see(t, ".alert.bad", "Clients are not being served: the server cannot be reached")
}

// liveAnswers follows an operator through a real proxy: from the overview to an index, a proposal and Explain.
func liveAnswers(t *testing.T, b *browser, binary testproxy.Binary, db *testdb.DB) {
	db.Exec(t, "CREATE TABLE digits (n INT PRIMARY KEY)", "INSERT INTO digits VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)",
		"CREATE TABLE files (id INT PRIMARY KEY AUTO_INCREMENT, size INT NOT NULL, path VARCHAR(100) NOT NULL, hash VARCHAR(64) NOT NULL, KEY (hash))",
		"INSERT INTO files (size, path, hash) SELECT 1, p, HEX(p) FROM (SELECT CONCAT('/', a.n, b.n, c.n, d.n, e.n) p FROM digits a, digits b, digits c, digits d, digits e WHERE a.n < 4) d")
	db.Analyze(t)
	proxy := binary.Serve(t, db.Login, nil, []string{"OTEL_SDK_DISABLED=true"})
	pool, calls := testdb.Open(t, db.Via(proxy.Addr)), 0
	lookUp := func() {
		calls++
		if rows := testdb.Rows(t, pool, fmt.Sprintf("SELECT id, size FROM files WHERE path = '/%05d'", calls)); len(rows) != 1 {
			t.Fatalf("rows = %v", rows)
		}
	}
	for range 100 {
		lookUp()
	}
	for _, write := range []string{"UPDATE files SET size = 2 WHERE path = 'private'", "INSERT INTO digits VALUES (10)", "INSERT INTO digits VALUES (11), (12)"} {
		if _, err := pool.ExecContext(t.Context(), write); err != nil {
			t.Fatal(err)
		}
	}
	b.open(t, proxy.Link())
	b.see(t, "tr", "UPDATE files SET size = ? WHERE path = ?It is a write")
	b.see(t, "tr:has(a.statement[title^=INSERT]) td:nth-child(2)", "2")
	b.see(t, "tr:first-child .next", "Add an index on "+db.Database+".files (path")
	b.photograph(t, "overview")

	// Two clicks lead to a statement that runs as it is.
	b.evaluate(t, "navigator.clipboard.writeText = async (text) => (window.copied = text)")
	b.choose(t, "tr:first-child:has(.cause) a.statement", "FROM files")
	b.choose(t, ".to-copy button", "Copy")
	b.see(t, "#toast", "Copied")
	create := b.evaluate(t, "window.copied")
	b.photograph(t, "advised")
	b.choose(t, "summary", "Propose a rewrite")
	if draft := b.evaluate(t, `document.querySelector("textarea").value`); draft != "SELECT id, size FROM files WHERE path = :1" {
		t.Errorf("the form starts with %s", draft)
	}
	b.fill(t, "textarea", "SELECT id, size FROM files WHERE hash = HEX(:2)")
	b.choose(t, "form button", "Propose")
	b.see(t, ".alert", "the proposal has :2")
	b.photograph(t, "proposing")
	b.fill(t, "textarea", "SELECT id, size FROM files WHERE hash = HEX(:1) AND path = :1")
	b.choose(t, "form button", "Propose")
	b.see(t, "#toast", "Proposed")
	testproxy.Eventually(t, "the proposal to be served", func() bool {
		lookUp()
		return statementCount(t, proxy, "rewritten") != `planwright_statements_total{outcome="rewritten"} 0`
	})
	b.see(t, "p", "Clients get the rewrite.")
	b.see(t, ".advice", "rests on evidence alone")
	b.photograph(t, "proposed")
	b.choose(t, "button", "Withdraw")
	b.see(t, "p", "Clients get the original.")

	b.choose(t, "nav a", "Advice")
	b.see(t, ".to-copy", "CREATE INDEX")
	b.photograph(t, "advice")
	db.Exec(t, create)

	b.choose(t, "nav a", "Explain")
	for _, c := range []struct{ database, sql, selector, text string }{
		{db.Database, "SELECT * FORM files", ".alert.bad", "1064"},
		{db.Database, "SELECT id FROM files FORCE INDEX (nowhere)", ".alert.bad", "nowhere"},
		{db.Database, "SELECT id, size FROM files WHERE path = 'x'", ".alert.info", "Clients get the original."},
		{" ", "SELECT id FROM files", ".alert.bad", "No database selected"},
	} {
		b.fill(t, "input[name=database]", c.database)
		b.fill(t, "textarea", c.sql)
		b.choose(t, "form button", "Explain")
		b.see(t, c.selector, c.text)
	}
}
