package registry_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/registry/filestore"
	"github.com/planwright/planwright/internal/registry/sqlstore"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

type (
	option = func(*registry.Options)
	// starter starts one more registry on the same store.
	starter func(...option) *registry.Registry
)

const unseen = "00112233aabbccdd"

func must(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func onFile(t *testing.T, dir string) starter {
	return func(edits ...option) *registry.Registry {
		return registry.NewForTest(t, append(edits, func(o *registry.Options) { o.Store = filestore.New(dir) })...)
	}
}

func storeOn(db *testdb.DB) *sqlstore.Store {
	config := sqlstore.DefaultConfig()
	config.URL, config.Password = fmt.Sprintf("mysql://%s@%s/%s", db.User, db.Addr, db.Database), db.Password
	return sqlstore.New(config)
}

func onDatabase(t *testing.T, db *testdb.DB) starter {
	return func(edits ...option) *registry.Registry {
		store := storeOn(db)
		return registry.NewForTest(t, append(edits, func(o *registry.Options) { o.Store, o.Roster = store, store })...)
	}
}

func eachStore(t *testing.T, body func(*testing.T, starter)) {
	t.Run("file", func(t *testing.T) { body(t, onFile(t, t.TempDir())) })
	testdb.Each(t, func(t *testing.T, db *testdb.DB) { body(t, onDatabase(t, db)) })
}

// fill leaves one shape in each state that is stored, and returns what a call of each gets.
func fill(t *testing.T, r *registry.Registry) (want map[string]string) {
	for digest, events := range map[string]string{"promoted": "H", "rejected": "EE", "wrong": "X", "pinned": "EE", "reset": "X", "blocked": "H"} {
		registry.Play(registry.OpenShape(r, digest), registry.OfferOf("0", "a"), events)
	}
	_, err := r.Propose("rejected", &proposal.Proposal{SQL: `SELECT 'it''s \ é😀'`}, nil)
	must(t, err, r.Pin("pinned"), r.Reset("reset"), r.Block("blocked"), r.Block(unseen), r.SetRule("push_limit", false))
	return map[string]string{
		"promoted": "a", "rejected": "rejected", "wrong": "quarantined", "pinned": "a", "reset": "proving", "blocked": "blocked", unseen: "blocked",
	}
}

func expectFilled(t *testing.T, r *registry.Registry, want map[string]string) {
	t.Helper()
	if got := r.Find("rejected").Proposals(); len(got) != 1 || got[0].SQL != `SELECT 'it''s \ é😀'` || !slices.Equal(r.Switches().Disabled, []string{"push_limit"}) {
		t.Errorf("got %+v and %+v", got, r.Switches())
	}
	for digest, want := range want {
		shape := registry.OpenShape(r, digest)
		if got := registry.Sent(t, shape, registry.OfferOf("0", "a")); got != want || shape.Text() != "SELECT ?" {
			t.Errorf("%s: got %s for %q, want %s", digest, got, shape.Text(), want)
		}
	}
}

func TestEachStoreKeepsControlsAndEvidence(t *testing.T) {
	eachStore(t, func(t *testing.T, start starter) {
		r := start()
		want := fill(t, r)
		for range 2 {
			must(t, r.Close())
			r = start()
			expectFilled(t, r, want)
		}
	})
}

func TestEachStoreKeepsACautiousModeButNotOverNewSettings(t *testing.T) {
	in := func(mode registry.Mode) option { return func(o *registry.Options) { o.Switches.Mode = mode } }
	eachStore(t, func(t *testing.T, start starter) {
		r := start()
		must(t, r.SetMode(registry.Passthrough), r.Close())
		if r = start(in(registry.Rewrite)); r.Mode() != registry.Passthrough {
			t.Errorf("the stop did not last: %s", r.Mode())
		}
		must(t, r.SetMode(registry.Rewrite), r.Close())
		if r = start(in(registry.Shadow)); r.Mode() != registry.Shadow {
			t.Errorf("an old order undid the settings: %s", r.Mode())
		}
	})
}

// There are more shapes than one write or one read takes.
func TestEachStoreIsBoundedAndKeepsWhatProtects(t *testing.T) {
	const room = 450
	eachStore(t, func(t *testing.T, start starter) {
		r := start(func(o *registry.Options) { o.MaxStored = room })
		registry.Play(registry.OpenShape(r, "wrong"), registry.OfferOf("0", "a"), "X")
		must(t, r.Block(unseen))
		for i := range room + 100 {
			registry.Play(registry.OpenShape(r, strconv.Itoa(i)), registry.OfferOf("0", "a"), "N")
		}
		must(t, r.Close())
		if r = start(); r.Totals().Shapes != room || r.Find("wrong") == nil || r.Find(unseen) == nil {
			t.Errorf("got %+v", r.Totals())
		}
	})
}

func TestAStateFolderMovesIntoADatabaseThatIsInUse(t *testing.T) {
	dir := t.TempDir()
	single := onFile(t, dir)()
	want := fill(t, single)
	must(t, single.Close())
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		start, folder := onDatabase(t, db), filestore.New(dir)
		running, mover := start(), start()
		registry.Play(registry.OpenShape(running, "wrong"), registry.OfferOf("0", "a"), "H")
		registry.Play(registry.OpenShape(running, "own"), registry.OfferOf("0", "a"), "X")
		shapes, err := mover.Absorb(folder)
		if must(t, err, folder.Close(), running.Flush()); shapes != len(want) || running.Find("own").Summary().State != registry.Quarantined {
			t.Errorf("%d shapes were moved, and the fleet's own is %+v", shapes, running.Find("own").Summary())
		}
		expectFilled(t, running, want)
		expectFilled(t, start(), want)
	})
}

func TestWritersAtOnceLoseNoBlockAndShareNoLease(t *testing.T) {
	const proxies, rounds = 4, 10
	testdb.Each(t, func(t *testing.T, db *testdb.DB) {
		start := onDatabase(t, db)
		var (
			group   sync.WaitGroup
			working sync.Mutex
		)
		for proxy := range proxies {
			group.Go(func() {
				r, work := start(), registry.Work{Name: "one", Term: time.Minute}
				for round := range rounds {
					shape := registry.Play(registry.OpenShape(r, strconv.Itoa(round)), registry.OfferOf("0", "a"), "H")
					if round%proxies == proxy {
						if err := r.Block(shape.Digest()); err != nil {
							t.Error(err)
						}
					}
					if r.Lease(work, func() bool { return true }) {
						if !working.TryLock() {
							t.Error("two proxies hold one lease")
							return
						}
						time.Sleep(5 * time.Millisecond)
						working.Unlock()
						r.Release(work)
					}
				}
			})
		}
		group.Wait()
		if got := start().Totals().States; got[registry.Blocked] != rounds {
			t.Errorf("got %v", got)
		}
	})
}
