package registry

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestAControlIsAcknowledgedOnlyOnceItIsStored(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, offer := newMemoryStore(), offerOf("0", "a")
		r := newRegistry(t, store.use)
		shape := play(open(r, "d"), offer, "H")
		store.fail(errors.New("no space left"))
		if err := r.Block("d"); !errors.Is(err, ErrStore) || sent(t, shape, offer) != string(Blocked) || !strings.Contains(r.Problem(), "no space left") {
			t.Errorf("got %v and %q", err, r.Problem())
		}
		if err := r.SetMode(Passthrough); !errors.Is(err, ErrStore) || r.Mode() != Passthrough {
			t.Errorf("got %v", err)
		}
		store.fail(nil)
		time.Sleep(2 * SyncInterval)
		if again := newRegistry(t, store.use); r.Problem() != "" || again.Mode() != Passthrough || again.Find("d").Summary().State != Blocked {
			t.Errorf("the controls were not stored later: %q", r.Problem())
		}
	})
}

func TestOnlyCautiousSwitchesOutlastARestart(t *testing.T) {
	const a, b, x = "push_limit", "remove_sort", "prune_columns"
	store := newMemoryStore()
	restart := func(mode Mode, disabled ...string) *Registry {
		return newRegistry(t, store.use, func(o *Options) { o.Switches = Switches{Mode: mode, Disabled: disabled} })
	}
	expect := func(err error, r *Registry, mode Mode, disabled ...string) {
		t.Helper()
		if got := r.Switches(); err != nil || got.Mode != mode || !slices.Equal(got.Disabled, disabled) {
			t.Errorf("got %v and %+v", err, got)
		}
	}
	r := restart(Auto, x)
	expect(errors.Join(r.SetMode(Rewrite), r.SetRule(x, true)), restart(Auto, x), Auto, x)
	expect(errors.Join(r.SetMode(Passthrough), r.SetRule(a, false)), restart(Auto), Passthrough, a)
	r = restart(Auto)
	expect(r.Reconfigure(Switches{Mode: Auto, Disabled: []string{b}}), r, Passthrough, a, b)
	expect(r.Reconfigure(Switches{Mode: Shadow}), r, Shadow, a)
	expect(r.SetRule(a, true), restart(Auto), Auto)
}

func TestAPartialRecordPassesToEachShapeOnce(t *testing.T) {
	store, offer := newMemoryStore(), offerOf("0", "a")
	store.put(Contents{Records: map[string]*Record{"old": {Text: "SELECT ? ...", Partial: true, Control: Blocked}}})
	r, former := newRegistry(t, store.use), func() string { return "old" }
	for _, digest := range []string{"one", "two"} {
		if open(r, digest).Inherit(former); sent(t, open(r, digest), offer) != string(Blocked) {
			t.Errorf("%s is not blocked", digest)
		}
	}
	err := r.Reset("one")
	if open(r, "one").Inherit(former); err != nil || sent(t, open(r, "one"), offer) == string(Blocked) {
		t.Errorf("the reset did not last: %v", err)
	}
}
