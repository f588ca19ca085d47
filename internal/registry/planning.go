package registry

import (
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// planning is what planning a shape has cost and brought. A shape is planned
// again for each spelling, such as each length of an IN list.
type planning struct {
	// fruitless counts the plannings in a row that found no rewrite.
	fruitless int
	// took is how long the last one took, and spent the shape's time on the server by then.
	took, spent time.Duration
	total       time.Duration
}

// Planned is the result of planning one call.
type Planned struct {
	// Offer has no candidates if there is no rewrite, and Refusal then says why.
	Offer   *recipe.Offer
	Refusal *recipe.Description
	// Lapsed says, by ID, why a recipe could not be replayed.
	Lapsed map[string]string
	Took   time.Duration
	// SkippedSearch says that lent recipes were to take the search's place.
	SkippedSearch bool
	// Uninformed says that it lacked statistics or did not come to search, so that finding nothing means little.
	Uninformed bool
}

// NotePlanned takes in a new decision.
func (s *Shape) NotePlanned(p Planned) {
	s = s.lock()
	defer s.mu.Unlock()
	defer s.notePlannedInFamily(p)
	s.planning = planning{fruitless: s.planning.fruitless + 1, took: p.Took, spent: s.ServerTime(), total: s.planning.total + p.Took}
	for id, why := range p.Lapsed {
		if e := s.record.entry(id); e != nil {
			e.lapsed = why
		}
	}
	if len(p.Offer.Candidates) == 0 {
		s.last.Plan = p.Refusal
		return
	}
	s.planning.fruitless = 0
	s.enter(p.Offer)
	s.last.Plan = p.Offer.Candidates[0].Description
}

// NoteLapsed says why a recipe that was chosen could not be sent.
func (s *Shape) NoteLapsed(id, why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e := s.record.entry(id); e != nil {
		e.lapsed = why
	}
}

// ServerTime is how long the shape's calls have taken, without those that failed.
func (s *Shape) ServerTime() time.Duration {
	return time.Duration(s.original.time.Load() + s.rewritten.time.Load())
}

// RuledOut returns the state that keeps every rewrite of the shape back, or "".
func (s *Shape) RuledOut() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.blocked():
		return string(Blocked)
	case s.record.Quarantine != "":
		return string(Quarantined)
	}
	return ""
}

// Where says where a call that has no decision is to be planned.
type Where uint8

// The places of planning.
const (
	Nowhere Where = iota
	Background
	// Foreground planning makes the client wait, so that this very call is rewritten.
	Foreground
)

// WhereToPlan keeps planning from costing a shape more than it could gain.
func (s *Shape) WhereToPlan() Where {
	// After so many plannings without a find, a shape gets one for each
	// hundred times as much time on the server.
	const freePlannings, timesAsMuch = 8, 100
	s.mu.Lock()
	defer s.mu.Unlock()
	mode, control := s.registry.Mode(), s.record.Control
	sends := mode != Shadow && !s.blocked() && s.record.Quarantine == ""
	switch {
	case sends && (control == Pinned || s.repaysPlanning() || s.expectsLoan()):
		return Foreground
	case s.planning.fruitless >= freePlannings && s.ServerTime()-s.planning.spent < timesAsMuch*s.planning.took && !s.record.First:
		return Nowhere
	case sends && mode == Rewrite:
		return Foreground
	case !s.record.First && s.familyIsBarren(timesAsMuch):
		return Nowhere
	}
	return Background
}

// planningAdvance is the planning that clients may wait for before a recipe has saved anything.
const planningAdvance = time.Second

// repaysPlanning reports whether a promoted recipe has saved about as much time as all the shape's planning took.
func (s *Shape) repaysPlanning() bool {
	return slices.ContainsFunc(s.record.Recipes, func(e *Entry) bool {
		p := s.promotedAnywhere(e.ID)
		return p != nil && s.usable(e) &&
			s.planning.total <= planningAdvance+time.Duration(s.rewritten.calls.Load()+1)*(p.Original.median()-p.Rewritten.median())
	})
}

// Replayable returns the recipes that planning should offer whatever the estimates say.
func (s *Shape) Replayable() []*recipe.Recipe {
	s.mu.Lock()
	defer s.mu.Unlock()
	var recipes []*recipe.Recipe
	for _, e := range s.replayable() {
		recipes = append(recipes, e.Recipe)
	}
	return recipes
}

func (s *Shape) replayable() (entries []*Entry) {
	var pinned *Entry
	if s.record.Control == Pinned {
		pinned, _ = s.leader()
	}
	for _, e := range s.record.Recipes {
		proven := s.promotedAnywhere(e.ID) != nil || s.record.promotedElsewhere(e.ID)
		if e.Recipe != nil && s.usable(e) && (e == pinned || proven || s.awaitsProof(e)) {
			entries = append(entries, e)
		}
	}
	return entries
}

// MayTake reports whether the shape's next call may take so long: its last one did, or it has had none.
func (s *Shape) MayTake(long time.Duration) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.last.Backend == 0 || s.last.Backend >= long
}
