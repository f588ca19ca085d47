package registry

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/internal/recipe"
)

// enter makes sure that each candidate has an entry and a proof, and makes the
// offer's band the latest.
func (s *Shape) enter(offer *recipe.Offer) *Band {
	if s.entered = true; offer.Environment != s.record.Environment {
		s.followEnvironment(offer)
	}
	band := s.latestBand(offer)
	for i := range offer.Candidates {
		c := &offer.Candidates[i]
		e := s.record.entry(c.ID)
		if e == nil || e.Recipe == nil {
			e = s.addEntry(c, offer)
		}
		if e.Rewritten == "" {
			e.Rewritten, e.Rules, e.Hints = recipe.Clip(c.Description.Rewritten), c.Description.Rules, c.Description.Hints
		}
		if e.shown, e.lapsed = c.Description, ""; e.Definitions != offer.Definitions {
			s.checkFacts(e, offer)
		}
		if band.proof(c.ID) == nil {
			band.Proofs = append(band.Proofs, &Proof{Recipe: c.ID, State: Proving})
		}
	}
	for _, p := range band.Proofs {
		p.withdrawn = !slices.ContainsFunc(offer.Candidates, func(c recipe.Candidate) bool { return c.ID == p.Recipe })
	}
	for _, c := range offer.Candidates {
		p := band.proof(c.ID)
		if p.Scope != c.Scope {
			p.restart()
		}
		p.chosen, p.doubtful, p.Scope, p.constant = c.Chosen, c.Doubtful, c.Scope, c.Constant
		if p.footprint = c.Footprint; p.footprint != nil && p.measured == nil {
			s.takeAsMeasured(p)
		}
	}
	return band
}

func (s *Shape) latestBand(offer *recipe.Offer) *Band {
	r := &s.record
	band := r.bandFor(offer)
	switch {
	case band == nil:
		band = &Band{Name: offer.Band}
	case band == r.Bands[len(r.Bands)-1]:
		return band
	}
	r.Bands = keepLast(slices.DeleteFunc(r.Bands, func(other *Band) bool { return other == band }), band, maxBands)
	return band
}

func (s *Shape) addEntry(c *recipe.Candidate, offer *recipe.Offer) *Entry {
	r, shown := &s.record, c.Description
	e := &Entry{
		ID: c.ID, Recipe: c.Recipe, Rewritten: recipe.Clip(shown.Rewritten), Rules: shown.Rules, Hints: shown.Hints,
		Facts: offer.Facts, Definitions: offer.Definitions,
	}
	if at := slices.IndexFunc(r.Recipes, func(old *Entry) bool { return old.isFormat1Of(shown) }); at >= 0 {
		for _, band := range r.Bands {
			if p := band.proof(r.Recipes[at].ID); p != nil {
				p.Recipe = c.ID
			}
		}
		r.Recipes[at] = e
		s.touch()
		return e
	}
	if len(r.Recipes) >= maxRecipes {
		s.dropOneRecipe(offer)
	}
	r.Recipes = append(r.Recipes, e)
	return e
}

// isFormat1Of reports whether the entry is a plan of format 1 that is now
// described so. That format named a plan by a hash of its text.
func (e *Entry) isFormat1Of(shown *recipe.Description) bool {
	if e.Recipe != nil {
		return false
	}
	sameMaking := len(e.Rules)+len(e.Hints) > 0 && slices.Equal(e.Rules, shown.Rules) && slices.Equal(e.Hints, shown.Hints)
	return sameMaking || e.ID == fmt.Sprintf("%016x", xxhash.Sum64String(shown.Rewritten))
}

// dropOneRecipe drops the oldest that is not needed, if there is one.
func (s *Shape) dropOneRecipe(offer *recipe.Offer) {
	r := &s.record
	at := slices.IndexFunc(r.Recipes, func(e *Entry) bool {
		offered := slices.ContainsFunc(offer.Candidates, func(c recipe.Candidate) bool { return c.ID == e.ID })
		return !offered && !s.awaitsProof(e) && !e.blamesRules() && s.promotedAnywhere(e.ID) == nil && !r.promotedElsewhere(e.ID)
	})
	if at < 0 {
		return
	}
	for _, band := range r.Bands {
		band.Proofs = slices.DeleteFunc(band.Proofs, func(p *Proof) bool { return p.Recipe == r.Recipes[at].ID })
	}
	r.Recipes = slices.Delete(r.Recipes, at, at+1)
}

// checkFacts voids a recipe's evidence if a column's type or a view's text has changed.
func (s *Shape) checkFacts(e *Entry, offer *recipe.Offer) {
	void := e.Facts.Contradict(offer.Facts)
	e.Facts, e.Definitions = offer.Facts, offer.Definitions
	if void && s.restart(func(p *Proof) bool { return p.Recipe == e.ID }) {
		s.changed(change{to: Proving, band: offer.Band, recipe: e.ID, why: "a column or a view that it reads has changed"})
	}
}

// restart forgets the evidence of some proofs, and reports whether there was any.
func (s *Shape) restart(which func(*Proof) bool) (forgot bool) {
	for _, band := range s.record.Bands {
		for _, p := range band.Proofs {
			if which(p) {
				forgot = forgot || p.Runs > 0
				delete(s.record.entry(p.Recipe).Answers, p.Scope)
				p.restart()
			}
		}
	}
	return forgot
}

func (s *Shape) hasInherited(former *Shape) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.record.Inherited, former.digest)
}

// Inherit has the shape take over what format 1 stored under another digest,
// which formerDigest works out only if there is such a record.
func (s *Shape) Inherit(formerDigest func() string) {
	if s.registry.partial.Load() == 0 {
		return
	}
	former := s.registry.Find(formerDigest())
	if former == nil || former == s || s.hasInherited(former) {
		return
	}
	inherited := former.copyRecord()
	s = s.lock()
	defer s.mu.Unlock()
	if inherited == nil || !inherited.Partial || slices.Contains(s.record.Inherited, former.digest) {
		return
	}
	s.record.Join(inherited)
	s.record.Inherited = append(s.record.Inherited, former.digest)
	s.touch()
}

// Join adds a record of format 1 that has turned out to be of the same shape. A block
// or a quarantine in either holds, and of two proofs the one against the recipe.
func (r *Record) Join(other *Record) {
	if r.Control == "" || other.Control == Blocked {
		r.Control = other.Control
	}
	if r.Quarantine == "" {
		r.Quarantine = other.Quarantine
	}
	r.Verdicts.Match += other.Verdicts.Match
	r.Verdicts.Mismatch += other.Verdicts.Mismatch
	r.Verdicts.Inconclusive += other.Verdicts.Inconclusive
	for _, e := range other.Recipes {
		if own := r.entry(e.ID); own == nil {
			r.Recipes = append(r.Recipes, e)
		} else if own.Quarantine == "" {
			own.Quarantine = e.Quarantine
		}
	}
	for _, band := range other.Bands {
		own := r.band(band.Name)
		if own == nil {
			r.Bands = append(r.Bands, band)
			continue
		}
		for _, p := range band.Proofs {
			if mine := own.proof(p.Recipe); mine == nil {
				own.Proofs = append(own.Proofs, p)
			} else if mine.State == Proving || p.Slower {
				*mine = *p
			}
		}
	}
}
