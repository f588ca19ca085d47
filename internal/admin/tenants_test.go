package admin

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
)

func TestListsFoldAndControlsCoverDatabases(t *testing.T) {
	pulled := new(levers)
	server := serve(t, Config{}, Options{Controls: pulled})
	for i, id := range []registry.Identity{
		{Digest: "d1", Database: "a", Text: "SELECT x FROM t WHERE y IN (?)"},
		{Digest: "d2", Database: "b", Text: "SELECT x  FROM t WHERE y IN (?, ?)"},
		{Digest: "d3", Database: "b", Text: "SELECT z FROM t"},
	} {
		server.options.Registry.Open(id).Count(registry.Call{Backend: time.Duration(i+1) * time.Second})
	}
	family := server.options.Registry.Find("d1").Summary().Family
	for query, want := range map[string]string{"": "3", "fold=databases": "2", "database=a": "1", "family=" + family: "2"} {
		if got := call(t, server, "GET /api/queries?"+query).header.Get("X-Total-Count"); got != want {
			t.Errorf("%s: %s lines, want %s", query, got, want)
		}
	}
	for _, field := range []string{`"digest":"d2","database":"*"`, `"calls":2`, `"seconds":3`, `"databases":2`, `"states":{"untouched":2}`} {
		expect(t, server, "GET /api/queries?fold=databases&search=where", 200, field)
	}
	expect(t, server, "GET /api/queries?fold=yes", 400, "fold must be")
	expect(t, server, "POST /api/queries/d1/block?databases=all", 200, family)
	expect(t, server, "POST /api/queries/d1/block?databases=a", 400, "databases must be")
	expect(t, server, "POST /api/queries/d1/pin?databases=all", 400, "only a block")
	expect(t, server, "POST /api/queries/d9/block?databases=all", 404, "d9")
	if got := pulled.history(); got != "block "+family {
		t.Errorf("the controls got %q", got)
	}
}

func foldedDatabases(t *testing.T, b *browser) {
	controls := &levers{}
	server := serve(t, Config{}, Options{Controls: controls})
	for _, database := range []string{"north", "south"} {
		server.options.Registry.Open(registry.Identity{Digest: database, Database: database, Text: "SELECT a FROM orders"}).
			Choose(offerOf(&recipe.Description{Rewritten: "x"}), 0)
	}
	b.open(t, server.Link())
	b.see(t, "#footer", "Planwright")
	b.evaluate(t, `location.hash = "#/shapes?fold=databases"`)
	b.see(t, "div.statement", "2 databases: 2 proving")
	b.choose(t, "a.statement", "orders")
	b.see(t, "div.statement", "south")
	b.choose(t, "a.statement", "orders")
	b.choose(t, "button:enabled", "Block in all")
	b.see(t, "#toast", "Blocked in all databases")
	if got, family := controls.history(), server.options.Registry.Find("north").Summary().Family; got != "block "+family {
		t.Errorf("the controls got %q", got)
	}
}
