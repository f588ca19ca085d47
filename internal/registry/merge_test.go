package registry

import (
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/recipe"
)

// fleetTest runs on a fake clock, so proxies read the store only when a test lets time pass.
func fleetTest(t *testing.T, body func(t *testing.T, store *memoryStore, a, b *Registry)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		store := newMemoryStore()
		body(t, store, member(t, store), member(t, store))
	})
}

func member(t *testing.T, store *memoryStore, edits ...func(*Options)) *Registry {
	r := newRegistry(t, append(edits, store.share)...)
	r.Join(func() Profile { return Profile{Statements: 1} })
	synctest.Wait()
	return r
}

func settle() { time.Sleep(4*SyncInterval + ms) }

func cutOff(r *Registry) (mend func()) {
	l := r.options.Store.(*link)
	l.setCut(errors.New("no route"))
	_ = r.Flush()
	return func() {
		l.setCut(nil)
		settle()
	}
}

func ok(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func expectSent(t *testing.T, want string, offer *recipe.Offer, fleet ...*Registry) {
	t.Helper()
	for i, r := range fleet {
		if got := sent(t, open(r, "d"), offer); got != want {
			t.Errorf("proxy %d: got %s, want %s", i, got, want)
		}
	}
}

// act does one thing for each letter: play's comparisons, or B, P and R for block, pin and reset.
func act(r *Registry, events string) {
	for _, event := range events {
		if control := map[rune]func(string) error{'B': r.Block, 'P': r.Pin, 'R': r.Reset}[event]; control != nil {
			_ = control("d") // It is refused, or not stored, where the test means it to be.
		} else {
			play(open(r, "d"), offerOf("0", "a"), string(event))
		}
		time.Sleep(ms)
	}
}

func TestOfTwoChangesAtOnceTheCautiousOneHolds(t *testing.T) {
	for _, c := range []struct{ before, one, other, want string }{
		{"H", "B", "R", "blocked"}, {"HB", "B", "R", "blocked"}, {"HB", "RB", "R", "blocked"}, {"H", "B", "P", "blocked"},
		{"H", "X", "R", "quarantined"}, {"X", "RX", "R", "quarantined"}, {"N", "X", "HHH", "quarantined"}, {"N", "X", "P", "quarantined"},
		{"H", "S", "H", "rejected"}, {"EE", "P", "R", "proving"}, {"N", "R", "NNNN", "proving"},
		// Nothing conflicts with these.
		{"HB", "R", "", "proving"}, {"X", "RH", "", "a"}, {"EE", "P", "E", "a"}, {"N", "H", "N", "a"},
	} {
		for _, pair := range [][2]string{{c.one, c.other}, {c.other, c.one}} {
			t.Run(c.before+","+pair[0]+","+pair[1], func(t *testing.T) {
				fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
					act(a, c.before)
					settle()
					mend := cutOff(b)
					act(a, pair[0])
					act(b, pair[1])
					settle()
					mend()
					expectSent(t, c.want, offerOf("0", "a"), a, b, member(t, store))
				})
			})
		}
	}
}

func TestAFleetAgreesAndKeepsTheLastBlockWhateverHappens(t *testing.T) {
	for seed := range uint64(60) {
		fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
			random, fleet := rand.New(rand.NewPCG(seed, 1)), []*Registry{a, b, member(t, store)}
			act(a, "N")
			settle()
			blocked := false
			for range 30 {
				r, event := fleet[random.IntN(len(fleet))], "HHNNESXBRRP-+."[random.IntN(14)]
				switch l := r.options.Store.(*link); event {
				case '-':
					l.setCut(errors.New("no route"))
				case '+':
					l.setCut(nil)
				case '.':
					time.Sleep(SyncInterval)
				case 'B':
					blocked = r.Block("d") == nil
				default:
					// Only a proxy that has seen the block can lift it.
					seen := r.Flush() == nil || r.Find("d").Summary().State == Blocked
					blocked = blocked && (!seen || event != 'R' && event != 'P')
					act(r, string(event))
				}
			}
			for _, r := range fleet {
				r.options.Store.(*link).setCut(nil)
			}
			settle()
			want := sent(t, open(member(t, store), "d"), offerOf("0", "a"))
			if expectSent(t, want, offerOf("0", "a"), fleet...); t.Failed() || blocked && want != string(Blocked) {
				t.Fatalf("seed %d ends with %s", seed, want)
			}
		})
	}
}

func TestAControlFollowsOneThatItsProxyHadNotRead(t *testing.T) {
	fleetTest(t, func(t *testing.T, _ *memoryStore, a, b *Registry) {
		act(a, "H")
		ok(t, a.Block("d"), b.Reset("d"), a.SetMode(Passthrough), b.SetMode(Auto))
		settle()
		if expectSent(t, "proving", offerOf("0", "a"), a, b); a.Mode() != Auto {
			t.Errorf("the mode is %s", a.Mode())
		}
	})
}

func TestAShapeThatIsBlockedByItsDigestGetsItsTextFromAProxyThatKnowsIt(t *testing.T) {
	fleetTest(t, func(t *testing.T, _ *memoryStore, a, b *Registry) {
		const digest = "0123456789abcdef"
		known := open(a, digest)
		ok(t, b.Block(digest))
		settle()
		if got := b.Find(digest); got.Text() != known.Text() || got.RuledOut() != string(Blocked) {
			t.Errorf("it has the text %q, and is ruled out as %q", got.Text(), got.RuledOut())
		}
	})
}

func TestOneProofServesAllAndNobodyRepeatsIt(t *testing.T) {
	fleetTest(t, func(t *testing.T, _ *memoryStore, a, b *Registry) {
		// Each proxy has its own statistics.
		mine, theirs := offerOf("0", "a"), offerOf("0", "a")
		theirs.Conditions = 2
		open(b, "d").Choose(theirs, 7)
		play(open(a, "d"), mine, "NNN")
		settle()
		play(open(b, "d"), theirs, "NN")
		time.Sleep(time.Minute)
		for r, offer := range map[*Registry]*recipe.Offer{a: mine, b: theirs} {
			if got := open(r, "d").Choose(offer, 0); got.Reason != "" || got.Need != Settled || open(r, "d").Summary().Match != 5 {
				t.Errorf("got %+v and %+v", got, open(r, "d").Summary())
			}
		}
	})
}

func TestAnotherProxysRecipeIsPlannedForAndCanBeWithdrawn(t *testing.T) {
	fleetTest(t, func(t *testing.T, _ *memoryStore, a, b *Registry) {
		shape := open(b, "d")
		shape.Choose(offerOf("0", "a"), 0)
		open(a, "d")
		before := shape.Revision()
		id, err := a.Propose("d", &proposal.Proposal{Hints: "STRAIGHT_JOIN"}, nil)
		if settle(); err != nil || shape.Revision() <= before || len(shape.Replayable()) != 1 || shape.Choose(offerOf("0", "a"), 0).Need != First {
			t.Errorf("got %v and %+v", err, shape.Detail())
		}
		ok(t, b.WithdrawProposal("d", id))
		if settle(); len(a.Find("d").Proposals()) > 0 || len(a.Find("d").Replayable()) > 0 {
			t.Error("it was not withdrawn everywhere")
		}
	})
}

func TestEachEnvironmentKeepsItsOwnEvidence(t *testing.T) {
	fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
		old, migrated, upgraded := offerOf("0", "a"), offerOf("0", "a"), offerOf("0", "a")
		old.Environment, upgraded.Environment, upgraded.Conditions = 1, 3, 3
		migrated.Environment, migrated.Definitions, migrated.Facts = 2, 2, recipe.Facts{"t.a": "text"}
		play(open(a, "d"), old, "H")
		settle()
		c := member(t, store)
		if time.Sleep(time.Minute); open(c, "d").Choose(upgraded, 0) != (Choice{Need: Recheck}) {
			t.Error("a proof is to carry over to the same definitions, and be checked there")
		}
		expectSent(t, "proving", migrated, b)
		for range 3 {
			play(open(b, "d"), migrated, "E")
			play(open(c, "d"), upgraded, "S")
			play(open(a, "d"), old, "H")
			settle()
		}
		expectSent(t, "a", old, a, member(t, store))
		expectSent(t, "rejected", migrated, b, member(t, store))
		expectSent(t, "rejected", upgraded, c, member(t, store))
		play(open(b, "d"), migrated, "X")
		settle()
		expectSent(t, "quarantined", old, a)
		ok(t, c.Reset("d"))
		settle()
		expectSent(t, "proving", old, a, member(t, store))
	})
}

func TestACutOffProxyGoesOnAndOneThatStartsSoRewritesNothing(t *testing.T) {
	fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
		act(a, "H")
		settle()
		mend := cutOff(b)
		expectSent(t, "a", offerOf("0", "a"), b)
		act(b, "X")
		expectSent(t, "quarantined", offerOf("0", "a"), b)
		if _, err := b.Fleet(); !errors.Is(err, ErrStore) || !strings.Contains(b.Problem(), "serves what it last knew: no route") {
			t.Errorf("got %v and %q", err, b.Problem())
		}
		late := newRegistry(t, store.share, func(o *Options) { o.Store.(*link).cut = errors.New("no route") })
		if late.Loaded() || !errors.Is(late.Block("00112233aabbccdd"), ErrStore) {
			t.Error("it does without the store")
		}
		cutOff(late)()
		mend()
		expectSent(t, "quarantined", offerOf("0", "a"), a, b, late)
	})
}

func TestAFleetRefillsAStoreThatWasEmptied(t *testing.T) {
	fleetTest(t, func(t *testing.T, store *memoryStore, a, _ *Registry) {
		act(a, "HB")
		ok(t, a.SetMode(Shadow))
		settle()
		store.mu.Lock()
		store.name, store.log = "new", nil
		store.mu.Unlock()
		settle()
		if late := member(t, store); late.Mode() != Shadow || late.Find("d").Summary().State != Blocked || late.Totals().Match != 1 {
			t.Errorf("got %s and %+v", late.Mode(), late.Summaries())
		}
	})
}

func TestOrdersReachTheFleet(t *testing.T) {
	fleetTest(t, func(t *testing.T, store *memoryStore, a, b *Registry) {
		inShadow := func(o *Options) { o.Switches.Mode = Shadow }
		expect := func(want Mode, fleet ...*Registry) {
			t.Helper()
			settle()
			for i, r := range fleet {
				if r.Mode() != want {
					t.Errorf("proxy %d is in %s, not %s", i, r.Mode(), want)
				}
			}
		}
		ok(t, a.SetMode(Rewrite))
		expect(Rewrite, b, member(t, store))
		canary := member(t, store, inShadow)
		expect(Shadow, canary)
		mend := cutOff(b)
		_ = b.SetMode(Auto)
		_ = b.SetRule("push_limit", false)
		ok(t, a.SetMode(Passthrough), a.SetRule("push_limit", true))
		mend()
		if expect(Passthrough, a, b, canary); !a.Switches().isOff("push_limit") {
			t.Error("the rule is on")
		}
		ok(t, canary.Reconfigure(Switches{Mode: Auto}))
		expect(Auto, canary)
		expect(Passthrough, a, b)
	})
}

func TestLeasesAndTheBudget(t *testing.T) {
	fleetTest(t, func(t *testing.T, _ *memoryStore, a, b *Registry) {
		yes := func() bool { return true }
		one, other := Work{Name: "one", Term: 10 * time.Second, Among: 1}, Work{Name: "other", Term: 10 * time.Second, Among: 1}
		urgent := Work{Name: "urgent", Term: 10 * time.Second}
		if !a.Lease(one, yes) || b.Lease(one, yes) || b.Lease(other, yes) || !b.Lease(urgent, yes) {
			t.Fatal("one proxy at a time is to spend the budget, and urgent work to go beside that")
		}
		if time.Sleep(time.Minute); b.Lease(one, yes) {
			t.Fatal("the lease was not renewed")
		}
		act(a, "N")
		a.Spend(4*time.Second, 10*time.Minute)
		a.Release(one)
		synctest.Wait()
		knowsAll := func() bool {
			spent, _ := b.Spent()
			return len(spent) == 1 && spent[0].Amount == 4*time.Second && b.Find("d").Summary().Match == 1
		}
		if !b.Lease(one, knowsAll) {
			t.Fatal("the next holder lacks the last one's evidence or spending")
		}
		mend := cutOff(b)
		if spent, parts := b.Spent(); parts != 2 || spent[0].Amount != 2*time.Second || a.Lease(one, yes) {
			t.Errorf("cut off, it has one of %d parts, and bears %v", parts, spent)
		}
		b.Spend(time.Second, 10*time.Minute)
		if time.Sleep(one.Term); !a.Lease(one, yes) {
			t.Error("a lost proxy's lease did not end")
		}
		mend()
		if fleet, err := a.Fleet(); err != nil || fleet.Totals.ComparingSeconds != 5 || fleet.Totals.Statements != 2 || len(fleet.Members) != 2 {
			t.Errorf("got %+v, %v", fleet, err)
		}
		time.Sleep(11 * time.Minute)
		if spent, _ := a.Spent(); len(spent) > 0 {
			t.Errorf("%v did not expire", spent)
		}
	})
}
