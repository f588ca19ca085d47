package gain

import (
	"math"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/tuner"
)

func TestMeanGainIsGeometricWithAMillisecondAdded(t *testing.T) {
	results := []result{
		{direct: 15 * time.Millisecond, reference: time.Millisecond},
		{direct: time.Millisecond, reference: 3 * time.Millisecond},
	}
	if got := meanGain(results, func(res result) time.Duration { return res.reference }); math.Abs(got-2) > 1e-9 {
		t.Errorf("the mean of 8x and 0.5x is %v, want 2", got)
	}
}

func TestTheCurveScalesTheFreshTimeByTheSearchsOwn(t *testing.T) {
	gains := []tuner.Gain{{AtSeconds: 10, Seconds: 0.4}, {AtSeconds: 100, Seconds: 0.1}}
	for search, want := range map[time.Duration]time.Duration{time.Second: time.Second, time.Minute: 600 * time.Millisecond, time.Hour: 150 * time.Millisecond} {
		if got := timeAfter(search, gains, time.Second, 150*time.Millisecond); got.Round(time.Millisecond) != want {
			t.Errorf("after %s: got %s, want %s", search, got, want)
		}
	}
}
