package tuner

import (
	"testing"
	"time"

	"github.com/planwright/planwright/internal/shadow"
)

func TestABatchSharesItsTime(t *testing.T) {
	// searched has taken an original of a second down to the given time.
	searched := func(promise float64, best time.Duration) *job {
		search := &Search{
			tuner: New(nil, Config{MinSpeedup: 1.2}), calls: make([]Call, 1), phase: searching,
			baseline: shadow.Baseline{Time: time.Second}, winners: []*node{{time: time.Second}, {time: best}},
		}
		return &job{Search: search, result: &Result{Calls: 1}, promise: promise}
	}
	unbegun := &job{Search: &Search{}, result: &Result{Calls: 1}, promise: 10}
	barren, won := searched(1, time.Second), searched(0.1, 10*time.Millisecond)
	b := &Batch{jobs: []*job{won, barren, unbegun}, began: time.Now()}
	later, soon := b.began.Add(time.Hour), b.began.Add(time.Second)
	if b.next(later) != unbegun {
		t.Error("the originals are to run first")
	}
	if b.recording = 20 * time.Minute; b.next(later) != barren {
		t.Error("the originals took more than their share")
	}
	if b.next(soon) != won || won.phase != confirming {
		t.Error("no time was kept for the proof")
	}
	if won.closed = true; b.next(soon) != barren || barren.phase != searching {
		t.Error("the time that the proof left was not used")
	}
	if barren.closed = true; b.next(soon) != unbegun {
		t.Error("an original waits although nothing else is left")
	}
}
