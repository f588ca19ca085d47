package verdict

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/bbolt"

	"github.com/planwright/planwright/internal/ledger"
)

var (
	policy  = Policy{Samples: 5, MinSpeedup: 1.2}
	onePlan = &Case{Band: "0", Schema: 1, Plans: []string{"a"}}
)

func timed(plan string, verdict ledger.Verdict, rewritten time.Duration) Run {
	return Run{Plan: plan, Comparison: ledger.Comparison{Verdict: verdict, Original: 100 * time.Millisecond, Rewritten: rewritten}}
}

// play feeds a shape one event for each letter.
func play(shape *Shape, events string) *Shape {
	stopped := timed("a", ledger.Inconclusive, time.Second)
	stopped.Stopped = true
	runs := map[rune]Run{
		'F': timed("a", ledger.Match, 10*time.Millisecond),
		'E': timed("a", ledger.Match, 95*time.Millisecond),
		'S': timed("a", ledger.Match, 200*time.Millisecond),
		'I': timed("a", ledger.Inconclusive, 10*time.Millisecond),
		'X': timed("a", ledger.Mismatch, 10*time.Millisecond),
		'K': stopped,
	}
	live := map[rune]time.Duration{'f': 10 * time.Millisecond, 's': 50 * time.Millisecond, 'l': time.Second}
	shape.Enter(onePlan)
	for _, event := range events {
		if took, ok := live[event]; ok {
			shape.Watch(onePlan, 0, took)
		} else {
			shape.Record(onePlan, []Run{runs[event]})
		}
	}
	return shape
}

func newShape() *Shape { return NewBook(policy, 10).Open("d", "shop", "SELECT ?") }

func TestEvidenceDecidesTheState(t *testing.T) {
	for _, c := range []struct {
		events          string
		want            ledger.State
		slower, doubted bool
	}{
		{"FFFF", ledger.Proving, false, false},
		{"FFFFF", ledger.Promoted, false, false},
		{"SFFFF", ledger.Promoted, false, false},
		{"EEEEE", ledger.Rejected, false, false},
		{"SSSSS", ledger.Rejected, true, false},
		{"KK", ledger.Rejected, true, false},
		{"FSFSFSFSFSFSFSF", ledger.Rejected, false, false},
		{"IIIIIIIIIIIIIII", ledger.Rejected, false, false},
		{"IIIIIIFFFFF", ledger.Proving, false, false},
		{"FFFFFXFFFFF", ledger.Quarantined, false, false},
		{"FFFFFSF", ledger.Promoted, false, false},
		{"FFFFFSS", ledger.Demoted, true, false},
		{"FFFFFssfss", ledger.Promoted, false, false},
		{"FFFFFsss", ledger.Promoted, false, true},
		{"FFFFFsssFssss", ledger.Promoted, false, false},
		{"FFFFFlllFllllll", ledger.Promoted, false, false},
		{"FFFFFllllll", ledger.Demoted, true, false},
		{"SSSSSF", ledger.Proving, true, false},
		{"SSSSSFFFFF", ledger.Promoted, false, false},
	} {
		shape := play(newShape(), c.events)
		summary, standing := shape.Summary(), shape.Standing(onePlan)
		if summary.State != c.want || (standing.Harmless < 0) != c.slower || standing.Doubted != c.doubted || summary.Why == "" {
			t.Errorf("%s: %+v, %+v; want %+v", c.events, summary, standing, c)
		}
	}
}

func TestTheFastestCandidateWins(t *testing.T) {
	shape, race := newShape(), &Case{Plans: []string{"a", "b", "c"}}
	shape.Enter(race)
	for range policy.Samples {
		shape.Record(race, []Run{
			timed("a", ledger.Match, 50*time.Millisecond), timed("b", ledger.Match, time.Millisecond), timed("c", ledger.Match, time.Second),
		})
	}
	if standing := shape.Standing(race); standing.Winner != 1 || standing.Unproven {
		t.Errorf("got %+v", standing)
	}
}

func TestAVerdictHoldsForOneBandAndSchema(t *testing.T) {
	shape := play(newShape(), "FFFFF")
	altered := &Case{Band: "0", Schema: 2, Plans: onePlan.Plans}
	for _, other := range []*Case{{Band: "1", Schema: 1, Plans: onePlan.Plans}, altered} {
		if standing := shape.Standing(other); standing.Winner >= 0 || !standing.Unproven {
			t.Errorf("%+v: got %+v", other, standing)
		}
	}
	if changes := shape.Enter(altered); len(changes) != 2 || shape.Summary().State != ledger.Proving {
		t.Errorf("got %+v and %+v", changes, shape.Summary())
	}
}

func TestOnlyAResetLiftsAQuarantine(t *testing.T) {
	shape := play(newShape(), "X")
	shape.Enter(&Case{Band: "0", Schema: 2, Plans: onePlan.Plans})
	if _, err := shape.Control(ledger.Pinned); err == nil || shape.Summary().State != ledger.Quarantined {
		t.Fatalf("got %v and %+v", err, shape.Summary())
	}
	if shape.Reset(); shape.Standing(onePlan).Override != "" {
		t.Error("the reset changed nothing")
	}
}

func load(t *testing.T, dir string, limit int) *Book {
	t.Helper()
	book := NewBook(policy, limit)
	if err := book.Load(dir); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = book.Close() })
	return book
}

func fill(t *testing.T, book *Book) {
	t.Helper()
	for digest, events := range map[string]string{"fast": "FFFFF", "slow": "SSSSS", "wrong": "X", "blocked": ""} {
		play(book.Open(digest, "shop", "SELECT ?"), events)
	}
	if _, err := book.Find("blocked").Control(ledger.Blocked); err != nil {
		t.Fatal(err)
	}
	if err := book.Flush(); err != nil {
		t.Fatal(err)
	}
}

func checkFilled(t *testing.T, book *Book) {
	t.Helper()
	want := map[string]ledger.State{"fast": ledger.Promoted, "slow": ledger.Rejected, "wrong": ledger.Quarantined, "blocked": ledger.Blocked}
	for digest, state := range want {
		if shape := book.Find(digest); shape == nil || shape.Summary().State != state {
			t.Fatalf("%s is not %s", digest, state)
		}
	}
	if fast := book.Find("fast"); fast.Standing(onePlan).Winner != 0 || fast.Summary().Evidence.Match != 5 {
		t.Errorf("got %+v", fast.Summary())
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func dirWith(t *testing.T, content []byte) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, FileName), content, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

// A copy of a file that was never closed is what kill -9 leaves.
func TestVerdictsSurviveWithoutAClose(t *testing.T) {
	dir := t.TempDir()
	fill(t, load(t, dir, 10))
	checkFilled(t, load(t, dirWith(t, contentOf(t, filepath.Join(dir, FileName))), 10))
}

func TestFormat1StillOpens(t *testing.T) {
	checkFilled(t, load(t, dirWith(t, contentOf(t, "testdata/format1.db")), 10))
}

func TestABadStoreIsReportedAndLeftIntact(t *testing.T) {
	good := contentOf(t, "testdata/format1.db")
	newer := filepath.Join(dirWith(t, good), FileName)
	db, err := bbolt.Open(newer, 0o600, nil)
	if err != nil {
		t.Fatal(err)
	}
	if err := db.Update(func(tx *bbolt.Tx) error { return tx.Bucket(metaBucket).Put(formatKey, []byte("2")) }); err != nil {
		t.Fatal(err)
	}
	_ = db.Close()
	noise := bytes.Clone(good)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise[2*4096:])
	for name, c := range map[string]struct {
		content []byte
		want    string
	}{
		"newer":      {contentOf(t, newer), "format 2"},
		"text":       {[]byte("not a store"), "damaged"},
		"truncated":  {good[:2*4096], "damaged"},
		"noise":      {noise, "damaged"},
		"bad record": {bytes.ReplaceAll(good, []byte(`"trials":`), []byte(`"trials"!`)), "damaged"},
	} {
		dir, book := dirWith(t, c.content), NewBook(policy, 10)
		if err := book.Load(dir); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v", name, err)
		}
		fill(t, book)
		checkFilled(t, book)
		if book.Close() != nil || !bytes.Equal(contentOf(t, filepath.Join(dir, FileName)), c.content) {
			t.Errorf("%s: the file changed", name)
		}
	}
}

func TestTheStoreIsBoundedAndKeepsWhatProtects(t *testing.T) {
	dir := t.TempDir()
	book := load(t, dir, 5)
	fill(t, book)
	for i := range 100 {
		play(book.Open(fmt.Sprint(i), "shop", "SELECT ?"), "F")
	}
	if err := book.Close(); err != nil {
		t.Fatal(err)
	}
	book = load(t, dir, 1000)
	if book.count != 5 || book.Find("wrong") == nil || book.Find("blocked") == nil || book.Find("99") == nil {
		t.Errorf("%d shapes, or the wrong ones", book.count)
	}
}
