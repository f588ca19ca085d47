package tuner

import (
	"context"
	"fmt"

	"github.com/planwright/planwright/internal/shadow"
)

// Stop ends the search for candidates. The next steps confirm the best one.
func (s *Search) Stop() {
	switch s.phase {
	case recording:
		s.phase, s.log.Result = done, "there was no time for it"
	case searching, confirming:
		s.phase, s.frontier, s.goesOn = confirming, nil, false
	}
}

func (s *Search) hasGain() bool {
	return len(s.winners) > 1 && float64(s.baseline.Time) >= s.tuner.config.MinSpeedup*float64(s.best().time)
}

// hasNews reports whether clients should get the winner so far. A few more runs
// come first, since one win often leads straight to the next.
func (s *Search) hasNews() bool {
	const runs = 4
	isClearlyBetter := s.offered == nil || float64(s.offered.time) >= s.tuner.config.MinSpeedup*float64(s.best().time)
	return s.tuner.config.OffersEarly && s.idle >= runs && s.hasGain() && s.best() != s.offered && isClearlyBetter
}

// confirm tries the winner on one more of the other calls. If it fails there, the winner before it takes its place.
func (s *Search) confirm(ctx context.Context, worker *shadow.Worker) error {
	if !s.hasGain() || s.confirmed+1 == len(s.calls) {
		s.conclude()
		return nil
	}
	n, call := s.best(), s.calls[s.confirmed+1]
	var result shadow.Result
	made, err := inLab(ctx, s.tuner, worker, call, s.tuner.config.Timeout, n.make)
	if err == nil {
		result, err = s.sideBySide(ctx, worker, call, n, &made)
	}
	// A call that the recipe cannot be made for will not get it without a proof of its own.
	if err != nil && objection(err) == "" || s.phase == done {
		return err
	}
	original := shadow.Median(result.Original)
	if s.confirmed++; result.Differed || result.ErrorCode != 0 || original > 0 && result.Time() > original*11/10+leastSaving {
		s.winners, s.confirmed = s.winners[:len(s.winners)-1], 0
	}
	return nil
}

// conclude makes the winner a candidate of the shape.
func (s *Search) conclude() {
	switch {
	case s.goesOn:
		if s.hasNews() {
			s.offered = s.best()
			_ = s.shape.Add(s.offered.recipe, s.offered.shown) // The last winner's would fail too, and say why.
		}
		s.phase, s.goesOn, s.confirmed = searching, false, 0
		return
	case !s.hasGain() && s.log.Finished:
		s.end("nothing was clearly faster")
		return
	case !s.hasGain():
		s.end("the search was cut short before anything was clearly faster")
		return
	}
	n := s.best()
	if err := s.shape.Add(n.recipe, n.shown); err != nil {
		s.end(err.Error())
		return
	}
	s.found = n
	s.end(fmt.Sprintf("it found a recipe that ran %.1f times as fast", float64(s.baseline.Time)/float64(n.time)))
}
