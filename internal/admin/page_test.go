package admin

import (
	"fmt"
	"regexp"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/testkit/proxyproc"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

const markup = "<script>alert(1)</script><img src=x onerror=alert(2)>"

func (b *browser) expectNoMarkup(t *testing.T) {
	t.Helper()
	if count := b.evaluate(t, `document.querySelectorAll("main script, main img, #alerts img").length`); count != "0" {
		t.Errorf("%s elements were made of a client's text", count)
	}
}

func TestPage(t *testing.T) {
	b := startBrowser(t)
	t.Run("empty states", func(t *testing.T) { emptyStates(t, b) })
	t.Run("token", func(t *testing.T) { signingIn(t, b) })
	t.Run("many shapes", func(t *testing.T) { manyShapes(t, b) })
	t.Run("every field stays text", func(t *testing.T) { everyFieldStaysText(t, b) })
	t.Run("states", func(t *testing.T) { unhelpedStates(t, b) })
	t.Run("a question stays with its shape", func(t *testing.T) { questionsStayWithTheirShape(t, b) })
	t.Run("lists hold still", func(t *testing.T) { listsHoldStill(t, b) })
	t.Run("folded databases", func(t *testing.T) { foldedDatabases(t, b) })
	t.Run("dead backend", func(t *testing.T) { deadBackend(t, b) })
	t.Run("diff", func(t *testing.T) { diffs(t, b) })
	t.Run("fleet", func(t *testing.T) { liveFleet(t, b) })
	t.Run("live", func(t *testing.T) {
		binary := testproxy.Build(t)
		testdb.Each(t, func(t *testing.T, db *testdb.DB) {
			liveProxy(t, b, binary, db)
			liveAnswers(t, b, binary, db)
		})
	})
}

func emptyStates(t *testing.T, b *browser) {
	server := serve(t, Config{}, Options{})
	b.open(t, server.Link())
	b.see(t, ".empty", "No statements yet")
	if address := b.evaluate(t, "location.href"); address != server.URL()+"#/" {
		t.Errorf("the address bar shows %s", address)
	}
	for view, text := range map[string]string{"Shapes": "No shapes yet", "Rules": "No rules", "Explain": "Paste a query"} {
		b.choose(t, "nav a", view)
		b.see(t, ".empty", text)
	}
	b.open(t, server.URL()+"#/shapes/gone")
	b.see(t, ".empty", "No such shape")
	_ = server.Shutdown(t.Context())
	b.choose(t, "nav a", "Overview")
	b.see(t, ".alert", "does not answer")
}

func signingIn(t *testing.T, b *browser) {
	controls := &levers{}
	b.open(t, serve(t, Config{Token: "sesame"}, Options{Controls: controls}).URL()+"#/rules")
	b.fill(t, "input[name=token]", "wrong")
	b.press(t, "Enter")
	b.see(t, "form", "not accepted")
	b.fill(t, "input[name=token]", "sesame")
	b.press(t, "Enter")
	b.choose(t, "[role=switch]", "")
	b.see(t, "#toast", "or_to_in is off")
	if got := controls.history(); got != "false or_to_in" {
		t.Errorf("pulled: %s", got)
	}

	server := serve(t, Config{}, Options{Controls: controls})
	b.open(t, server.URL()+"#/rules")
	b.choose(t, "[role=switch]", "")
	b.see(t, "form", "proxy control token")
	b.fill(t, "input[name=token]", server.guard.token)
	b.press(t, "Enter")
	b.choose(t, "[role=switch]", "")
	b.see(t, "#toast", "or_to_in is off")
	if got := controls.history(); got != "false or_to_in, false or_to_in" {
		t.Errorf("pulled: %s", got)
	}
}

func manyShapes(t *testing.T, b *browser) {
	server := serve(t, Config{}, Options{})
	for i := range 10000 {
		shape := server.options.Registry.Open(registry.Identity{Digest: fmt.Sprint("d", i), Database: "app", Text: fmt.Sprintf("SELECT a FROM table_%d_x", i)})
		shape.Count(registry.Call{Outcome: registry.LeftAlone, Backend: time.Duration(i) * time.Millisecond})
	}
	b.open(t, server.Link())
	b.see(t, "#footer", "Planwright")
	b.choose(t, "nav a", "Shapes")
	b.see(t, "tbody tr:first-child", "table_9999_x")
	b.choose(t, "button", "Next")
	b.see(t, ".pager", "51–100 of 10,000 shapes")
	b.choose(t, "th button", "Time spent")
	b.see(t, "tbody tr:first-child", "table_0_x")
	b.press(t, "/")
	b.send(t, "Input.insertText", `{"text": "table_4242_"}`)
	b.see(t, ".pager", "1–1 of 1 shape")
	b.evaluate(t, "document.activeElement.blur()")
	b.press(t, "j")
	b.press(t, "Enter")
	b.see(t, "h1", "d4242")
}

func everyFieldStaysText(t *testing.T, b *browser) {
	server := serve(t, Config{}, Options{})
	list, tables := []string{markup}, []recipe.JoinTable{{Table: markup, Access: markup}}
	shape := server.options.Registry.Open(registry.Identity{Digest: "d", Database: markup, Text: markup})
	shape.Count(registry.Call{Outcome: registry.Held, Reason: markup, Backend: time.Second})
	offer := offerOf(&recipe.Description{
		Rewritten: "x" + markup, Rules: list, Hints: list, Tables: list, Columns: list, Declined: markup,
		Steps: []recipe.Firing{{Rule: markup, Detail: markup, Before: markup, After: markup}},
		Joins: []recipe.Join{{Chosen: tables, Server: tables, Note: markup, Applied: true}},
	})
	shape.Compared(registry.Trial{Offer: offer, Runs: []registry.Run{{Recipe: "r", Verdict: shadow.Mismatch, Reason: markup, Original: time.Second, Rewritten: time.Second}}})
	shape.NoteSearch(registry.Search{Time: time.Now(), Result: markup, Runs: 1, Tried: []registry.Attempt{{How: "tried " + markup, Outcome: registry.Stopped, Seconds: 1}}})
	b.open(t, server.Link())
	b.see(t, "main .card", "1 shape quarantined")
	b.expectNoMarkup(t)
	b.choose(t, "a.statement", markup)
	for _, place := range []string{"pre", "summary", "dd", ".history td", ".pair td"} {
		b.see(t, place, markup)
	}
	b.see(t, ".history td", "tried "+markup)
	b.expectNoMarkup(t)
}

func diffs(t *testing.T, b *browser) {
	b.open(t, serve(t, Config{}, Options{}).URL())
	b.see(t, ".empty", "No statements yet")
	for _, c := range []struct{ before, after, want string }{
		{"select distinct a x from t", "SELECT `t`.`a` AS `x` FROM `db`.`t`", "DEL distinct"},
		{"SELECT a FROM t WHERE b = ? OR b = ?", "SELECT a FROM t WHERE b IN (?, ?) LIMIT ?", "DEL = ?,DEL OR b =,INS IN (?, ?),INS LIMIT"},
		{"SELECT a FROM t JOIN u", "SELECT /*+ JOIN_ORDER(u, t) */ a FROM t INNER JOIN u", "INS /*+ JOIN_ORDER(u, t) */"},
		{"SELECT * FROM t -- why", "SELECT t.* FROM t", ""},
		{"SELECT 'open (", "SELECT 'open (", ""},
	} {
		diff := fmt.Sprintf(`(await import("./page/sql.js")).sqlDiff(%s, %s)`, quote(c.before), quote(c.after))
		if got := b.evaluate(t, `[...`+diff+`.querySelectorAll("del, ins")].map((e) => e.tagName + " " + e.textContent)`); got != c.want {
			t.Errorf("%s: marked %q, want %q", c.before, got, c.want)
		}
	}
}

func liveProxy(t *testing.T, b *browser, binary testproxy.Binary, db *testdb.DB) {
	db.Exec(t, "CREATE TABLE t (id INT PRIMARY KEY, note VARCHAR(20))", "INSERT INTO t VALUES (1, 'a'), (2, 'b')")
	proxy := binary.Serve(t, db.Login, []string{"--mode", "rewrite", "--force"}, []string{"OTEL_SDK_DISABLED=true"})
	pool := testdb.Open(t, db.Via(proxy.Addr))
	query := "SELECT DISTINCT id, note AS `" + markup + "` FROM t WHERE id > 0"
	// call waits until the query is counted with the given outcome, and so booked.
	call := func(outcome string) {
		t.Helper()
		before := statementCount(t, proxy, outcome)
		if rows := testdb.Rows(t, pool, query); len(rows) != 2 {
			t.Fatalf("rows = %v", rows)
		}
		testproxy.Eventually(t, "a statement that is "+outcome, func() bool { return statementCount(t, proxy, outcome) != before })
	}
	call("rewritten")

	b.open(t, proxy.Link())
	b.see(t, "#backend", db.Addr)
	b.choose(t, "a.statement", "SELECT DISTINCT id")
	b.see(t, "pre", markup)
	b.see(t, "del", "DISTINCT")
	b.see(t, ".tile", "100% rewritten")
	b.expectNoMarkup(t)

	b.choose(t, "button", "Block")
	b.see(t, ".badge", "blocked")
	call("held")
	b.choose(t, "button", "Reset")
	b.choose(t, "dialog button", "Reset")
	b.see(t, "#toast", "Reset")
	call("rewritten")
	b.see(t, ".tile", "67% rewritten")

	b.choose(t, "#mode", "rewrite")
	b.evaluate(t, `document.querySelector("input[value=shadow]").click()`)
	b.choose(t, "dialog button", "Change")
	b.see(t, "#mode", "shadow")
	call("left_alone") // while a worker plans it
	b.see(t, ".history", "match")
	call("held")

	b.choose(t, "nav a", "Explain")
	b.fill(t, "input[name=database]", db.Database)
	for _, c := range []struct{ sql, selector, text string }{
		{"SELECT DISTINCT id FROM t WHERE note = '" + markup + "'", "del", "DISTINCT"},
		{"DELETE FROM t", "main .stack .stack :is(.card, .alert)", "DELETE"},
		{"SELECT SLEEP(1000) FROM t", "pre", "SLEEP"},
	} {
		b.fill(t, "textarea", c.sql)
		b.choose(t, "form button", "Explain")
		b.see(t, c.selector, c.text)
		b.expectNoMarkup(t)
	}
	if rows := testdb.Rows(t, db.SQL, "SELECT id FROM t"); len(rows) != 2 {
		t.Errorf("an explained statement was run: %v is left", rows)
	}
}

func statementCount(t *testing.T, proxy *proxyproc.Process, outcome string) string {
	metrics, err := proxy.Get(t.Context(), "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	return string(regexp.MustCompile(`planwright_statements_total\{outcome="` + outcome + `"\} \d+`).Find(metrics))
}
