package gain

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/tuner"
)

// printCurve plots the gain against the time of search, from one run of proxy tune.
func (r *report) printCurve(searched []*tuner.Result, length time.Duration) {
	const points, marksPerGain = 10, 12
	mode := slices.Index(r.modes, tunedMode)
	if mode < 0 || len(r.results) == 0 {
		return
	}
	fmt.Fprintf(r.out, "\n%7s %6s\n", "minutes", "gain")
	for point := 1; point <= points; point++ {
		at := length * time.Duration(point) / points
		mean := meanGain(r.results, func(res result) time.Duration {
			proxied := res.proxied[mode]
			i := slices.IndexFunc(searched, func(s *tuner.Result) bool { return s.Digest == proxied.shape.Digest })
			if i < 0 || searched[i].Verdict != tuner.Proven {
				return proxied.time
			}
			return timeAfter(at, searched[i].Gains, res.direct, proxied.time)
		})
		fmt.Fprintf(r.out, "%7.1f %5.2fx %s\n", at.Minutes(), mean, strings.Repeat("#", min(int(mean*marksPerGain+0.5), 100)))
	}
}

// timeAfter returns a query's time with the candidate that led after so much
// search. Only the last was timed afresh, so an earlier one counts as much
// slower than that as it was in the search.
func timeAfter(search time.Duration, gains []tuner.Gain, direct, last time.Duration) time.Duration {
	for _, gain := range slices.Backward(gains) {
		if gain.AtSeconds <= search.Seconds() {
			return min(time.Duration(float64(last)*gain.Seconds/gains[len(gains)-1].Seconds), max(direct, last))
		}
	}
	return direct
}
