package shadow

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestAFullQueueDropsWhatRanksLowest(t *testing.T) {
	queue := NewQueue[string](3, NewBudget(1))
	var order []string
	for _, job := range []ranked[string]{
		{Rank{0, time.Hour}, "settled"}, {Rank{1, time.Second}, "first"}, {Rank{1, time.Second}, "second"},
		{Rank{1, time.Minute}, "costly"}, {Rank{1, time.Millisecond}, "cheap"},
	} {
		if dropped, full := queue.Add(job.job, job.rank); full {
			order = append(order, "dropped "+dropped)
		}
	}
	for queue.Len() > 0 {
		job, _ := queue.Next(t.Context())
		order = append(order, job)
	}
	if want := []string{"dropped settled", "dropped cheap", "costly", "first", "second"}; !slices.Equal(order, want) {
		t.Errorf("got %q", order)
	}
}

func TestTheBudgetIsAShareOfWallTime(t *testing.T) {
	for _, share := range []float64{0.05, 0.5, 1} {
		synctest.Test(t, func(t *testing.T) {
			const wall, job = 10 * time.Minute, 70 * time.Millisecond
			ctx, cancel := context.WithTimeout(t.Context(), wall)
			defer cancel()
			budget := NewBudget(share)
			queue := NewQueue[int](1, budget)
			var busy time.Duration
			for ; ; busy += job {
				queue.Add(0, Rank{})
				if _, ok := queue.Next(ctx); !ok {
					break
				}
				start := time.Now()
				time.Sleep(job)
				budget.Spend(start, time.Now())
			}
			if got := float64(busy) / float64(wall); got < 0.99*share || got > 1.01*share {
				t.Errorf("a budget of %g allowed %g", share, got)
			}
		})
	}
}
