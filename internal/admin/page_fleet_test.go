package admin

import (
	"fmt"
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func liveFleet(t *testing.T, b *browser) {
	b.open(t, serve(t, Config{}, Options{}).URL()+"#/fleet")
	b.see(t, ".empty", "This proxy is on its own")

	binary, server := testproxy.Build(t), testdb.Shared(t, testdb.MariaDB)
	db, store := server.NewDB(t), server.NewDB(t)
	flags := []string{"--store", fmt.Sprintf("mysql://%s@%s/%s", store.User, store.Addr, store.Database)}
	env := []string{"OTEL_SDK_DISABLED=true", "PLANWRIGHT_STORE_PASSWORD=" + store.Password}
	first, second := binary.Serve(t, db.Login, flags, env), binary.Serve(t, db.Login, append(flags, "--mode", "shadow"), env)
	testdb.Rows(t, testdb.Open(t, db.Via(second.Addr)), "SELECT 1")

	b.open(t, first.Link())
	b.choose(t, "nav a", "Fleet")
	b.see(t, "tbody tr", "this one")
	b.see(t, "tbody tr", "shadow")
	b.see(t, ".tiles", "1 connection")
	b.photograph(t, "fleet")
	if broken := b.evaluate(t, `/undefined|NaN|null|false/.test(document.querySelector("main").innerText)`); broken != "false" {
		t.Error("a figure is missing")
	}
	second.Stop()
	testproxy.Eventually(t, "one member to be left", func() bool { return b.evaluate(t, `document.querySelectorAll("tbody tr").length`) == "1" })
	store.Exec(t, "UPDATE planwright_head SET format = 2")
	b.see(t, ".empty", "The members are not known")
	b.photograph(t, "fleet-without-store")
}
