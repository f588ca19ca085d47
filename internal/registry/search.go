package registry

import (
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// Search is what the tuner has tried for a shape. It holds no literal.
type Search struct {
	// Time is when it last worked on the shape, and Seconds for how long in all.
	Time     time.Time `json:"time"`
	Seconds  float64   `json:"seconds"`
	Finished bool      `json:"finished"`
	// Setbacks counts the searches in a row that ended for a cause that may pass, such as a time-out.
	Setbacks int `json:"setbacks,omitempty"`
	// Result says how it ended.
	Result          string  `json:"result"`
	OriginalSeconds float64 `json:"original_seconds"`
	// Runs counts the candidates that were run, and Skipped those that the server
	// refused or would have run like another. Tried lists the first, up to a bound.
	Runs    int       `json:"runs"`
	Skipped int       `json:"skipped"`
	Tried   []Attempt `json:"tried"`
}

// Attempt is one candidate that was run.
type Attempt struct {
	Recipe  string         `json:"recipe"`
	How     string         `json:"how"`
	Outcome AttemptOutcome `json:"outcome"`
	// Seconds is how long it took, or after how long it was stopped.
	Seconds float64 `json:"seconds"`
}

// AttemptOutcome says how a candidate did against the best before it. The names are stored.
type AttemptOutcome string

// The outcomes of an attempt.
const (
	Faster    AttemptOutcome = "faster"
	NoFaster  AttemptOutcome = "no_faster"
	Stopped   AttemptOutcome = "stopped"
	Different AttemptOutcome = "different"
	Failed    AttemptOutcome = "failed"
)

// Add lists an attempt. When the list is full, it makes room only for one that tells something.
func (s *Search) Add(attempt Attempt) {
	const mostTried, longestHow = 48, 400
	isDull := func(a Attempt) bool { return a.Outcome == NoFaster || a.Outcome == Stopped }
	if s.Runs++; len(s.Tried) >= mostTried {
		at := slices.IndexFunc(s.Tried, isDull)
		if at < 0 || isDull(attempt) {
			return
		}
		s.Tried = slices.Delete(s.Tried, at, at+1)
	}
	if how := []rune(attempt.How); len(how) > longestHow {
		attempt.How = string(how[:longestHow]) + "…"
	}
	s.Tried = append(s.Tried, attempt)
}

// NoteSearch keeps a copy of the search as it stands. It is stored once it has a result.
func (s *Shape) NoteSearch(search Search) {
	search.Tried = append([]Attempt{}, search.Tried...)
	s = s.lock()
	defer s.mu.Unlock()
	if s.record.Search = &search; search.Result != "" {
		s.touch()
	}
}

// WantsSearch reports whether nothing rules a search out, and the pause after the last one is over.
func (s *Shape) WantsSearch() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := s.record.Search
	return s.maySearch() && (last == nil || last.pause() == 0 || time.Since(last.Time) > last.pause())
}

// pause is how long the next search waits. Data and statistics drift, and so do the plans that win.
func (s *Search) pause() time.Duration {
	const shortest, longest = 10 * time.Minute, 7 * 24 * time.Hour
	switch {
	case s.Finished:
		return longest
	case s.Setbacks > 0:
		return min(shortest<<min(s.Setbacks-1, 10), longest)
	}
	return 0
}

// SearchSetbacks returns those of the last search.
func (s *Shape) SearchSetbacks() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record.Search == nil {
		return 0
	}
	return s.record.Search.Setbacks
}

// MaySearch reports whether the shape is free of controls and quarantines.
func (s *Shape) MaySearch() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.maySearch()
}

func (s *Shape) maySearch() bool {
	return !s.record.protected() && !s.isCounted() && !s.headSays((*Record).protected)
}

// Calls returns how many of the shape's calls have succeeded. It takes no lock.
func (s *Shape) Calls() uint64 { return s.original.calls.Load() + s.rewritten.calls.Load() }

// Refute quarantines a recipe that gave another answer before it became a candidate.
func (s *Shape) Refute(r *recipe.Recipe, shown *recipe.Description, reason string) {
	s = s.lock()
	if s.record.entry(r.ID()) == nil {
		e := newEntry(r, shown)
		e.Recipe, s.record.Recipes = r, append(s.record.Recipes, e)
	}
	s.quarantine(&Band{}, []Run{{Recipe: r.ID(), Verdict: shadow.Mismatch, Reason: reason}})
	s.mu.Unlock()
	s.spreadMismatch(r, shown, reason)
	s.registry.flushUnlessDown()
}

// ProofStatus is where one recipe's proof stands for the calls of one offer.
type ProofStatus struct {
	State               State
	Why                 string
	Original, Rewritten time.Duration
}

// ProofOf returns the state Quarantined for a recipe that is ruled out in any way.
func (s *Shape) ProofOf(offer *recipe.Offer, id string) ProofStatus {
	s = s.lock()
	defer s.mu.Unlock()
	p := s.enter(offer).proof(id)
	if p == nil || !s.inPlay(p) {
		return ProofStatus{State: Quarantined, Why: "it cannot be used"}
	}
	return ProofStatus{p.State, p.Why, p.Original.median(), p.Rewritten.median()}
}
