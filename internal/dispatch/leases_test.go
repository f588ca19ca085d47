package dispatch

import (
	"fmt"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func TestAFleetHasOneLeaseOneBudgetAndOneProof(t *testing.T) {
	server := testdb.Shared(t, testdb.MariaDB)
	db, store := server.NewDB(t), server.NewDB(t)
	loadTables(t, db)
	loadUnion(t, db)
	config := inMode("auto")
	config.Store.URL, config.Store.Password = fmt.Sprintf("mysql://%s@%s/%s", store.User, store.Addr, store.Database), store.Password
	a, b, query := newRig(t, db, config, unforced), newRig(t, db, config, unforced), fmt.Sprintf(latest, "1, 2")

	other := registry.Work{Name: "trial/other", Term: time.Minute, Among: 1}
	testproxy.Eventually(t, "the lease", func() bool { return b.registry.Lease(other, func() bool { return true }) })
	testproxy.Eventually(t, "a waiting comparison", func() bool { a.send(query); return a.comparisons.len() > 0 })
	if time.Sleep(2 * registry.SyncInterval); a.shape(query).Match > 0 {
		t.Fatal("two proxies spent the budget at once")
	}
	b.registry.Release(other)
	a.askUntil(registry.Promoted, query)

	digest, whole := a.shape(query).Digest, b.comparisons.budget.whole()
	testproxy.Eventually(t, "the proof and its cost", func() bool {
		shape := b.registry.Find(digest)
		return shape != nil && shape.Summary().State == registry.Promoted && b.comparisons.budget.credit().left < whole
	})
	if b.ask(query); b.shape(query).RewrittenCalls != 1 {
		t.Errorf("the other proxy's first call: %+v", b.shape(query))
	}
}
