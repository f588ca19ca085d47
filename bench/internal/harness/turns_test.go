package harness

import (
	"fmt"
	"testing"
	"time"
)

func TestEachRoundStartsWithAnotherContender(t *testing.T) {
	clock := 0
	results, err := TakeTurns(3, []string{"a", "b", "c"}, func(name string) (string, error) {
		clock++
		return fmt.Sprint(name, clock), nil
	})
	if got, want := fmt.Sprint(results), "[[a1 a6 a8] [b2 b4 b9] [c3 c5 c7]]"; err != nil || got != want {
		t.Errorf("got %s, %v; want %s", got, err, want)
	}
}

func TestQuantiles(t *testing.T) {
	for share, want := range map[float64]float64{0: 10, 0.25: 17.5, 0.5: 25, 1: 40} {
		if got := Quantile([]float64{40, 10, 30, 20}, share); got != want {
			t.Errorf("quantile %v is %v, want %v", share, got, want)
		}
	}
	if got := Median([]time.Duration{9, 1, 2}); got != 2 {
		t.Errorf("the median is %d, want 2", got)
	}
}
