package registry

import (
	"cmp"
	"slices"

	"github.com/planwright/planwright/internal/recipe"
)

// maxElsewhere bounds the environments whose evidence is kept beside the present one's.
const maxElsewhere = 3

// Evidence is what was measured in an environment other than the record's: on
// other definitions, or another version of the server. In the middle of a
// migration some proxies see the one and some the other.
type Evidence struct {
	Environment uint64  `json:"environment"`
	Bands       []*Band `json:"bands,omitempty"`
	// Grounds is by recipe.
	Grounds map[string]Grounds `json:"grounds,omitempty"`
}

// Grounds is the part of an Entry that holds in one environment only.
type Grounds struct {
	Facts       recipe.Facts        `json:"facts,omitempty"`
	Definitions uint64              `json:"definitions,omitempty"`
	Answers     map[string]*Answers `json:"answers,omitempty"`
}

func (r *Record) evidence() *Evidence {
	evidence := &Evidence{Environment: r.Environment, Bands: r.Bands, Grounds: map[string]Grounds{}}
	for _, e := range r.Recipes {
		evidence.Grounds[e.ID] = Grounds{e.Facts, e.Definitions, e.Answers}
	}
	return evidence
}

func (r *Record) elsewhere(environment uint64) *Evidence {
	for _, evidence := range r.Elsewhere {
		if evidence.Environment == environment {
			return evidence
		}
	}
	return nil
}

func (r *Record) setAside(evidence *Evidence) {
	if evidence.Environment != 0 && len(evidence.Bands) > 0 {
		r.Elsewhere = keepLast(r.Elsewhere, evidence, maxElsewhere)
	}
}

// enterEnvironment sets the present evidence aside, and takes up that of another environment, if there is any.
func (r *Record) enterEnvironment(environment uint64) {
	if environment == r.Environment {
		return
	}
	next := cmp.Or(r.elsewhere(environment), &Evidence{})
	r.Elsewhere = slices.DeleteFunc(r.Elsewhere, func(other *Evidence) bool { return other == next })
	r.setAside(r.evidence())
	r.Environment, r.Bands = environment, next.Bands
	for _, e := range r.Recipes {
		grounds := next.Grounds[e.ID]
		e.Facts, e.Definitions, e.Answers = grounds.Facts, grounds.Definitions, grounds.Answers
	}
	for _, band := range r.Bands {
		band.Proofs = slices.DeleteFunc(band.Proofs, func(p *Proof) bool { return r.entry(p.Recipe) == nil })
	}
}

// followEnvironment makes the offer's environment the record's. One that is new
// starts with the proofs of the last, as far as their facts still hold.
func (s *Shape) followEnvironment(offer *recipe.Offer) {
	r := &s.record
	if r.elsewhere(offer.Environment) != nil {
		r.enterEnvironment(offer.Environment)
		r.eachProof(func(p *Proof) { p.adopted = s.registry.shared() })
		return
	}
	if len(r.Bands) > 0 {
		r.setAside(decodeRecord(r.encode()).evidence())
	}
	r.Environment = offer.Environment
	r.eachProof(func(p *Proof) { p.adopted = false })
	for _, e := range r.Recipes {
		if e.Definitions != offer.Definitions {
			s.checkFacts(e, offer)
		}
	}
}

func (r *Record) mergeElsewhere(base, theirs *Record) {
	own := r.Elsewhere
	r.Elsewhere = nil
	for _, evidence := range own {
		if base.elsewhere(evidence.Environment) == nil && theirs.elsewhere(evidence.Environment) == nil {
			r.setAside(evidence)
		}
	}
	for _, evidence := range theirs.Elsewhere {
		r.setAside(evidence)
	}
}

// promotedElsewhere reports whether a recipe is promoted in another environment.
func (r *Record) promotedElsewhere(id string) bool {
	isPromoted := func(band *Band) bool { p := band.proof(id); return p != nil && p.State == Promoted }
	return slices.ContainsFunc(r.Elsewhere, func(evidence *Evidence) bool { return slices.ContainsFunc(evidence.Bands, isPromoted) })
}
