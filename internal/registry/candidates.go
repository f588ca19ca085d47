package registry

import (
	"errors"
	"slices"
	"sync/atomic"

	"github.com/planwright/planwright/internal/recipe"
)

// revisions is shared by all shapes, so that one which is evicted and opened again never repeats a number.
var revisions atomic.Uint64

// Revision rises whenever a recipe is added or withdrawn. A decision that was
// made under a lower one has to be made again. It takes no lock.
func (s *Shape) Revision() uint64 { return s.revision.Load() }

// Add makes a recipe that the planner would not think of a candidate for the
// shape's calls. It reaches no client before it is proven like any other.
// shown, which may be nil, describes it until a call has had it made.
func (s *Shape) Add(r *recipe.Recipe, shown *recipe.Description) error {
	s = s.lock()
	defer s.mu.Unlock()
	return s.add(r, shown)
}

func (s *Shape) add(r *recipe.Recipe, shown *recipe.Description) error {
	e := s.record.entry(r.ID())
	if e == nil {
		if e = newEntry(r, shown); s.record.barred(e) {
			return errors.New("the shape is quarantined for a rewrite like this one; reset it first")
		}
		if len(s.record.Recipes) >= maxRecipes {
			s.dropOneRecipe(&recipe.Offer{})
		}
		if len(s.record.Recipes) >= maxRecipes {
			return errors.New("the shape has as many recipes in use as it can hold")
		}
		s.record.Recipes = append(s.record.Recipes, e)
	} else if s.record.barred(e) {
		return errors.New("this rewrite is quarantined; reset the shape first")
	}
	if e.Withdrawn || e.isProposal() {
		s.restart(func(p *Proof) bool { return p.Recipe == e.ID && (e.Withdrawn || p.State != Promoted) })
	} else {
		s.reopenLosers(func(p *Proof) bool { return p.Recipe == e.ID })
	}
	e.Recipe, e.Added, e.Withdrawn, e.lapsed = r, true, false, ""
	s.revise()
	return nil
}

func newEntry(r *recipe.Recipe, shown *recipe.Description) *Entry {
	e := &Entry{ID: r.ID()}
	if shown != nil {
		e.Rewritten, e.Rules, e.Hints = recipe.Clip(shown.Rewritten), shown.Rules, shown.Hints
	}
	for _, step := range r.Steps {
		if !slices.Contains(e.Rules, step.Rule) {
			e.Rules = append(slices.Clip(e.Rules), step.Rule)
		}
	}
	return e
}

// Withdraw takes back a recipe that was added, and reports whether there was one.
// Its entry stays, so that a comparison that is under way cannot bring it back.
func (s *Shape) Withdraw(id string) bool {
	s = s.lock()
	defer s.mu.Unlock()
	return s.withdraw(id)
}

func (s *Shape) withdraw(id string) bool {
	e := s.record.entry(id)
	if e == nil || !e.Added || e.Withdrawn {
		return false
	}
	e.Withdrawn = true
	s.restart(func(p *Proof) bool { return p.Recipe == id })
	s.revise()
	return true
}

func (s *Shape) revise() {
	s.planning.fruitless = 0
	s.revision.Store(revisions.Add(1))
	s.touch()
}

// awaitsProof reports whether an added recipe is to be offered although it is
// promoted nowhere. The search's finds are many, so one that has lost is not.
func (s *Shape) awaitsProof(e *Entry) bool {
	lost := func(band *Band) bool { p := band.proof(e.ID); return p != nil && p.State != Proving }
	return e.Added && !e.Withdrawn && e.Recipe != nil && (e.Recipe.Source != recipe.FromSearch || !slices.ContainsFunc(s.record.Bands, lost))
}
