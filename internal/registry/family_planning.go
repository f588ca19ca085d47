package registry

import (
	"sync/atomic"
	"time"
)

// tenancy is how a shape's planning has leant on its family, or on the rest of the fleet.
type tenancy struct {
	// skipped says that the last planning only replayed, and wantsSearch that this has not served.
	skipped, wantsSearch bool
	// uninformed is the last planning's Planned.Uninformed.
	uninformed bool
	// searchedElsewhere says that another proxy has proven a recipe since this one started.
	// A proxy that starts later does its own search, since it may be of a release with more rules.
	searchedElsewhere bool
}

// familyPlanning keeps a shape with nothing to gain from being planned in every database.
type familyPlanning struct {
	// fruitless weighs the plannings in a row that found no rewrite.
	fruitless atomic.Int64
	// took is how long the last one took, and missed the server's time on unplanned calls since then.
	took, missed atomic.Int64
}

// An informed planning weighs as much as several others, and a family gets several of those for free.
const informedWeight, freeWeight = 8, 8 * informedWeight

// notePlannedInFamily comes after the offer has been entered.
func (s *Shape) notePlannedInFamily(p Planned) {
	f := s.kin()
	if f == nil {
		return
	}
	s.tenancy.skipped, s.tenancy.uninformed = p.SkippedSearch, p.Uninformed
	f.planning.took.Store(int64(p.Took))
	switch found := len(p.Offer.Candidates) > 0; {
	case found:
		f.planning.fruitless.Store(0)
	case p.Uninformed:
		f.planning.fruitless.Add(1)
	default:
		f.planning.fruitless.Add(informedWeight)
	}
	if !s.anyIsVouchedFor() && !s.repaysPlanning() {
		s.askForSearch()
	}
}

// followsFleet reports whether the shape's first planning here need only replay what another proxy has proven.
func (s *Shape) followsFleet() bool {
	return s.tenancy.searchedElsewhere && !s.entered && s.registry.Mode() == Auto && s.repaysPlanning()
}

// askForSearch has the shape planned in full, since what it was given does not suit it.
func (s *Shape) askForSearch() {
	if s.tenancy.skipped {
		s.tenancy.skipped, s.tenancy.wantsSearch = false, true
		s.revision.Store(revisions.Add(1))
	}
}

// expectsLoan reports whether planning in the foreground is likely to have this very call rewritten.
func (s *Shape) expectsLoan() bool {
	if len(s.kin().found()) == 0 {
		return false
	}
	for _, band := range s.record.Bands {
		for _, p := range band.Proofs {
			if s.borrows(p) && s.inPlay(p) {
				return s.planning.total <= planningAdvance+time.Duration(s.rewritten.calls.Load()+1)*(p.heard.original-p.heard.rewritten)
			}
		}
	}
	_, vouched := s.lendable()
	return vouched && !s.tenancy.wantsSearch && s.planning.total <= planningAdvance
}

// familyIsBarren reports whether the call is not worth planning, since planning
// has found nothing in other databases. The family still gets one planning for each
// timesAsMuch its length on the server, and so does each database.
func (s *Shape) familyIsBarren(timesAsMuch time.Duration) bool {
	if !s.hasManyDatabases() || s.family.planning.fruitless.Load() < freeWeight || s.tenancy.uninformed || len(s.record.Recipes) > 0 {
		return false
	}
	p := &s.family.planning
	price := timesAsMuch * time.Duration(p.took.Load())
	if time.Duration(p.missed.Add(int64(s.last.Backend))) >= price {
		p.missed.Store(0)
		return false
	}
	return s.ServerTime()-s.planning.spent < price
}

// familyWeight is how many databases' worth a proof has, while there are few findings to borrow.
func (s *Shape) familyWeight() int {
	if !s.hasManyDatabases() {
		return 1
	}
	return max(int(s.family.siblings.Load())/(leastWitnesses+len(s.family.found())), 1)
}
