// Package internal holds only the test of which package may import which.
package internal

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/planwright/planwright/"

// layers lists the packages from the bottom up, as docs/architecture.md does. A
// package may import those before it in this list, and those in folders below its own.
var layers = []struct {
	name     string
	packages []string
}{
	{"text", []string{"internal/sqltext", "internal/engine", "internal/vtgate", "internal/session", "internal/sqlfile"}},
	{"relay", []string{"internal/wire", "internal/eventloop", "proxy"}},
	{"knowledge", []string{"internal/account", "internal/schema", "stats", "internal/query"}},
	{"planning", []string{"rewrite", "internal/proposal", "internal/hint", "internal/explain", "cost", "internal/recipe", "internal/optimizer"}},
	{"loop", []string{"internal/shadow", "internal/registry", "internal/telemetry", "internal/advice", "internal/tuner", "internal/dispatch"}},
	{"commands", []string{"docs", "internal/admin", "internal/settings", "cmd"}},
	{"equipment", []string{"internal/testkit", "test", "bench"}},
}

// bans are the imports that the order would allow, and the design does not.
var bans = []struct{ importer, imported, reason string }{
	{"internal/query", "stats", "what a statement means does not depend on statistics"},
	{"rewrite", "stats", "a rule is proven from definitions alone"},
	{"internal/hint", "stats", "a recipe is replayed without statistics"},
	{"internal/recipe", "cost", "a recipe is replayed without estimates"},
	{"internal/registry", "internal/optimizer", "the registry knows recipes only as data"},
	{"internal/admin", "internal/dispatch", "the API reads the registry"},
}

// onlyImporters names all that may import a package.
var onlyImporters = map[string][]string{
	"github.com/pingcap/tidb": {"internal/query/bind"},
	module + "proxy":          {"internal/dispatch", "internal/settings", "cmd", "test", "bench"},
}

func within(name, root string) bool { return name == root || strings.HasPrefix(name, root+"/") }

// place returns a package's position among all layers' packages, or -1.
func place(name string) (position int, layer string) {
	for _, l := range layers {
		for _, root := range l.packages {
			if within(name, root) {
				return position, l.name
			}
			position++
		}
	}
	return -1, ""
}

// list returns, for each package that matches pattern, the packages in one of go list's fields.
func list(t *testing.T, pattern, field string) map[string][]string {
	t.Helper()
	output, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, module+pattern).Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := map[string][]string{}
	for line := range strings.Lines(string(output)) {
		paths := strings.Fields(line)
		packages[strings.TrimPrefix(paths[0], module)] = paths[1:]
	}
	return packages
}

func TestImportsPointDownward(t *testing.T) {
	for importer, imports := range list(t, "...", "Imports") {
		if position, _ := place(importer); position < 0 && importer != "internal" {
			t.Errorf("%s is in no layer", importer)
		}
		for _, imported := range imports {
			if why := objection(importer, imported); why != "" {
				t.Errorf("%s must not import %s: %s", importer, imported, why)
			}
		}
	}
}

func objection(importer, imported string) string {
	for root, allowed := range onlyImporters {
		if within(imported, root) && !slices.ContainsFunc(allowed, func(root string) bool { return within(importer, root) }) {
			return "only " + strings.Join(allowed, ", ") + " may"
		}
	}
	own, inModule := strings.CutPrefix(imported, module)
	if !inModule {
		return ""
	}
	for _, ban := range bans {
		if within(importer, ban.importer) && within(own, ban.imported) {
			return ban.reason
		}
	}
	from, fromLayer := place(importer)
	if to, toLayer := place(own); to > from && fromLayer != "equipment" {
		return "it comes later, in the layer " + toLayer
	}
	return ""
}
