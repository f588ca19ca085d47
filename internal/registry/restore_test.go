package registry_test

import (
	"errors"
	"sync/atomic"
	"testing"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// gate lets a test choose which proxy is the first to meet a store that has changed.
type gate struct {
	registry.Store
	shut atomic.Bool
}

func (g *gate) Read(after registry.Cursor) (registry.Contents, error) {
	if g.shut.Load() {
		return registry.Contents{}, errors.New("no route")
	}
	return g.Store.Read(after)
}

func startGated(t *testing.T, db *testdb.DB) (r *registry.Registry, shut, reopen func()) {
	store := storeOn(db)
	g := &gate{Store: store}
	r = registry.NewForTest(t, func(o *registry.Options) { o.Store, o.Roster = g, store })
	return r, func() { g.shut.Store(true); _ = r.Flush() }, func() { g.shut.Store(false); must(t, r.Flush()) }
}

func playOn(r *registry.Registry, digest, events string) {
	registry.Play(registry.OpenShape(r, digest), registry.OfferOf("0", "a"), events)
}

func expectEach(t *testing.T, want map[string]string, fleet ...*registry.Registry) {
	t.Helper()
	for i, r := range fleet {
		must(t, r.Flush())
		for digest, want := range want {
			if got := registry.Sent(t, registry.OpenShape(r, digest), registry.OfferOf("0", "a")); got != want {
				t.Errorf("proxy %d, shape %s: got %s, want %s", i, digest, got, want)
			}
		}
	}
}

// backUp returns what restores the tables. A replica that lagged holds the same.
func backUp(t *testing.T, db *testdb.DB) (restore func(tables ...string)) {
	db.Exec(t, "CREATE TABLE old_head SELECT * FROM planwright_head", "CREATE TABLE old_items SELECT * FROM planwright_items")
	return func(tables ...string) {
		for _, table := range tables {
			db.Exec(t, "DELETE FROM planwright_"+table, "INSERT INTO planwright_"+table+" SELECT * FROM old_"+table)
		}
	}
}

func TestWhatAStoreHasLostIsPutBackAfterOthersHaveWritten(t *testing.T) {
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		start := onDatabase(t, db)
		witness, shut, reopen := startGated(t, db)
		giver := start()
		for _, digest := range []string{"lifted", "pinned", "wrong", "wrong, then reset", "blocked, then pinned", "blocked later"} {
			playOn(giver, digest, "H")
		}
		must(t, giver.Block("lifted"), giver.Reset("pinned"))
		restore := backUp(t, db)

		playOn(giver, "wrong", "X")
		playOn(giver, "wrong, then reset", "X")
		must(t, giver.Block(unseen), giver.Reset("lifted"), giver.Pin("pinned"), giver.Block("blocked, then pinned"),
			giver.Block("blocked later"), giver.Reset("blocked later"), giver.SetRule("push_limit", false), giver.Close(), witness.Flush())
		shut()
		restore("head", "items")

		unaware := start()
		playOn(unaware, "wrong", "H")
		must(t, unaware.Reset("wrong, then reset"), unaware.Pin("blocked, then pinned"), unaware.Block("blocked later"))
		reopen()
		late := start()
		expectEach(t, map[string]string{
			unseen: "blocked", "lifted": "proving", "pinned": "a", "wrong": "quarantined",
			"wrong, then reset": "quarantined", "blocked, then pinned": "blocked", "blocked later": "blocked",
		}, witness, unaware, late)
		if len(unaware.Switches().Disabled) != 1 || len(late.Switches().Disabled) != 1 {
			t.Errorf("the rule is on again: %+v, %+v", unaware.Switches(), late.Switches())
		}
	})
}

func TestARestoreOfTheItemsAloneIsNoticed(t *testing.T) {
	db := testdb.Shared(t, testdb.MariaDB).NewDB(t)
	r, shut, reopen := startGated(t, db)
	playOn(r, "d", "H")
	restore := backUp(t, db)
	must(t, r.Block("d"))
	shut()
	restore("items")
	reopen()
	expectEach(t, map[string]string{"d": "blocked"}, onDatabase(t, db)())
}

func TestAProxyThatWasLongAwayUndoesNoReset(t *testing.T) {
	db := testdb.Shared(t, testdb.MariaDB).NewDB(t)
	away, shut, reopen := startGated(t, db)
	playOn(away, "blocked", "H")
	playOn(away, "wrong", "X")
	must(t, away.Block("blocked"))
	shut()
	other := onDatabase(t, db)()
	db.Exec(t, "DELETE FROM planwright_items WHERE name LIKE 'mark/%'")
	must(t, other.Reset("blocked"), other.Reset("wrong"))
	reopen()
	expectEach(t, map[string]string{"blocked": "proving", "wrong": "proving"}, away, other)
}
