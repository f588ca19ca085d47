package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// A shape's record is merged from three: mine, theirs, which the store has now,
// and base, which it had when this proxy last read or wrote it. What only one
// side has changed is taken from that side. Where both have, caution wins: a
// block over a reset, a quarantine over all evidence, a demotion over a
// promotion. No clock decides anything that bears on an answer.

// absorb merges the store's record into the shape's. It takes theirs apart.
func (s *Shape) absorb(base, theirs *Record) {
	mine := &s.record
	if theirs.isBehind(base) {
		// The store has lost writes, as after a failover to a replica that lagged. The counts
		// are not added up, or a proxy that knows of more would take this for a later reset.
		controls, epoch := max(mine.Controls, theirs.Controls), max(mine.Epoch, theirs.Epoch)
		defer func() { mine.Controls, mine.Epoch = controls, epoch }()
		base = &Record{}
		s.touch()
	}
	if !s.registry.Loaded() && len(mine.Recipes) == 0 && !mine.protected() {
		*mine = *theirs
		if s.registry.shared() {
			mine.eachProof(func(p *Proof) { p.adopted = true })
		}
		return
	}
	before, replayed := s.state(), s.replayable()
	if !s.entered {
		mine.enterEnvironment(theirs.Environment)
	}
	base.enterEnvironment(mine.Environment)
	theirs.enterEnvironment(mine.Environment)
	mine.merge(base, theirs)
	for excess := len(mine.Recipes) - maxRecipes; excess > 0; excess-- {
		s.dropOneRecipe(&recipe.Offer{})
	}
	// Cached decisions lack a recipe that only another proxy had thought of.
	isNew := func(e *Entry) bool { return !slices.Contains(replayed, e) && (e.shown == nil || e.Added) }
	if slices.ContainsFunc(s.replayable(), isNew) {
		s.planning.fruitless, s.tenancy.searchedElsewhere = 0, true
		s.revision.Store(revisions.Add(1))
	}
	if state := s.state(); state != before {
		s.changes = keepLast(s.changes, Change{Time: time.Now(), State: state, Evidence: "from the shared store"}, keptChanges)
	}
}

// isBehind reports whether the record cannot have come of other, since it lacks a control or a quarantine of that.
func (r *Record) isBehind(other *Record) bool {
	switch {
	case r.Controls < other.Controls, r.Epoch < other.Epoch, r.Controls == other.Controls && r.Control != other.Control:
		return true
	case r.Controls > other.Controls && r.Epoch > other.Epoch:
		return false // It may have been reset.
	}
	return other.Quarantine != "" && r.Quarantine == "" || slices.ContainsFunc(other.Recipes, func(e *Entry) bool {
		// A wrong proposal may have been dropped for room.
		if own := r.entry(e.ID); own != nil {
			return e.Quarantine != "" && own.Quarantine == ""
		}
		return e.blamesRules()
	})
}

// changedOr returns the value of the side that has changed it, and both if both have.
func changedOr[T comparable](base, mine, theirs, both T) T {
	switch {
	case mine == base:
		return theirs
	case theirs == base:
		return mine
	}
	return both
}

func (r *Record) merge(base, theirs *Record) {
	r.mergeControl(base, theirs)
	r.Partial, r.First = r.Partial || theirs.Partial, changedOr(base.First, r.First, theirs.First, r.First)
	for _, digest := range theirs.Inherited {
		if !slices.Contains(r.Inherited, digest) {
			r.Inherited = append(r.Inherited, digest)
		}
	}
	mineVoided, theirsVoided := r.voidedSince(base), theirs.voidedSince(base)
	r.Epoch += theirs.Epoch - base.Epoch
	r.mergeEntries(base, theirs)
	r.mergeQuarantines(theirs, mineVoided, theirsVoided)
	switch {
	case mineVoided && theirsVoided:
		r.Verdicts = r.Verdicts.most(theirs.Verdicts)
		r.voidEvidence()
	case mineVoided:
	case theirsVoided:
		r.voidEvidence()
		r.Verdicts, r.Search = theirs.Verdicts, theirs.Search
		r.mergeEvidence(&Record{}, theirs)
	default:
		r.Verdicts = r.Verdicts.merged(base.Verdicts, theirs.Verdicts)
		if r.Search == nil || theirs.Search != nil && theirs.Search.Time.After(r.Search.Time) {
			r.Search = theirs.Search
		}
		r.mergeEvidence(base, theirs)
	}
}

// mergeControl goes by the count of controls too, since blocking a blocked shape must still beat a reset.
func (r *Record) mergeControl(base, theirs *Record) {
	ordered := func(side *Record) bool { return side.Controls != base.Controls || side.Control != base.Control }
	switch {
	case !ordered(theirs):
	case !ordered(r), theirs.Control == Blocked, r.Control == Pinned:
		r.Control = theirs.Control
	}
	r.Controls += theirs.Controls - base.Controls
}

// voidedSince reports whether a reset or a quarantine has voided the evidence that base had.
func (r *Record) voidedSince(base *Record) bool {
	isNewlyWrong := func(e *Entry) bool {
		before := base.entry(e.ID)
		return e.Quarantine != "" && (before == nil || before.Quarantine == "")
	}
	return r.Epoch != base.Epoch || r.Quarantine != "" && base.Quarantine == "" || slices.ContainsFunc(r.Recipes, isNewlyWrong)
}

// mergeQuarantines lifts one only for a reset that knew of all there were.
func (r *Record) mergeQuarantines(theirs *Record, mineVoided, theirsVoided bool) {
	merged := func(mine, other string) string {
		switch {
		case mineVoided == theirsVoided:
			return cmp.Or(mine, other)
		case mineVoided:
			return mine
		}
		return other
	}
	r.Quarantine = merged(r.Quarantine, theirs.Quarantine)
	for _, e := range r.Recipes {
		e.Quarantine = merged(e.Quarantine, cmp.Or(theirs.entry(e.ID), &Entry{}).Quarantine)
	}
}

func (r *Record) mergeEntries(base, theirs *Record) {
	for _, other := range theirs.Recipes {
		e, before := r.entry(other.ID), cmp.Or(base.entry(other.ID), &Entry{})
		if e == nil {
			e = &Entry{ID: other.ID, Added: before.Added, Withdrawn: before.Withdrawn}
			r.Recipes = append(r.Recipes, e)
		}
		if e.Recipe == nil || other.Added && !e.Added {
			e.Recipe = cmp.Or(other.Recipe, e.Recipe)
		}
		if e.Rewritten == "" {
			e.Rewritten, e.Rules, e.Hints = other.Rewritten, other.Rules, other.Hints
		}
		if e.Definitions == 0 {
			e.Facts, e.Definitions = other.Facts, other.Definitions
		}
		e.Added, e.Withdrawn = e.Added || other.Added, changedOr(before.Withdrawn, e.Withdrawn, other.Withdrawn, e.Withdrawn)
	}
}

func (r *Record) voidEvidence() {
	r.Elsewhere = nil
	r.eachProof(func(p *Proof) { p.Demotions = 0; p.restart() })
	for _, e := range r.Recipes {
		e.Answers = nil
	}
}

func (r *Record) eachProof(visit func(*Proof)) {
	for _, band := range r.Bands {
		for _, p := range band.Proofs {
			visit(p)
		}
	}
}

func (v Verdicts) most(other Verdicts) Verdicts {
	return Verdicts{max(v.Match, other.Match), max(v.Mismatch, other.Mismatch), max(v.Inconclusive, other.Inconclusive)}
}

// merged adds up what each side has counted since base. Without one, they may have counted the same.
func (v Verdicts) merged(base, theirs Verdicts) Verdicts {
	if base == (Verdicts{}) {
		return v.most(theirs)
	}
	v = v.most(base)
	return Verdicts{
		theirs.Match + v.Match - base.Match, theirs.Mismatch + v.Mismatch - base.Mismatch, theirs.Inconclusive + v.Inconclusive - base.Inconclusive,
	}
}

func (r *Record) mergeEvidence(base, theirs *Record) {
	r.mergeElsewhere(base, theirs)
	for _, other := range theirs.Recipes {
		r.entry(other.ID).mergeAnswers(cmp.Or(base.entry(other.ID), &Entry{}), other)
	}
	// The order of bands and the times of clients' calls are each proxy's own.
	for _, other := range slices.Backward(theirs.Bands) {
		band := r.band(other.Name)
		if band == nil {
			band = &Band{Name: other.Name, Original: other.Original}
			r.Bands = slices.Insert(r.Bands, 0, band)
		}
		for _, proof := range other.Proofs {
			p, before := band.proof(proof.Recipe), base.band(other.Name).proof(proof.Recipe)
			if p == nil {
				p, before = &Proof{Recipe: proof.Recipe, State: Proving}, nil
				band.Proofs = append(band.Proofs, p)
			}
			p.merge(cmp.Or(before, &Proof{State: Proving}), proof)
		}
	}
	r.Bands = r.Bands[max(len(r.Bands)-maxBands, 0):]
}

// mergeAnswers lets a difference that either side has seen void them.
func (e *Entry) mergeAnswers(base, theirs *Entry) {
	for scope := range base.Answers {
		if theirs.Answers[scope] == nil {
			delete(e.Answers, scope)
		}
	}
	for scope, other := range theirs.Answers {
		switch mine, before := e.Answers[scope], base.Answers[scope]; {
		case other == nil, mine == nil && before != nil:
		case mine == nil, before != nil && other.Distinct < before.Distinct:
			if e.Answers == nil {
				e.Answers = map[string]*Answers{}
			}
			e.Answers[scope] = other
		case before == nil || mine.Distinct >= before.Distinct:
			mine.Distinct, mine.Pinned = max(mine.Distinct, other.Distinct), mine.Pinned || other.Pinned
		}
	}
}

// sameEvidence leaves out what each proxy sets for itself.
func (p *Proof) sameEvidence(other *Proof) bool {
	return p.State == other.State && p.Slower == other.Slower && p.Runs == other.Runs && p.Checks == other.Checks &&
		p.Demotions == other.Demotions && p.Compared.Equal(other.Compared)
}

// caution ranks the proofs of two proxies that compared at once, as while the store was down.
func (p *Proof) caution() int {
	switch {
	case p.State == Demoted, p.Slower:
		return 3
	case p.Differing > 0:
		return 2
	case p.State != Proving:
		return 1
	}
	return 0
}

func (p *Proof) merge(base, theirs *Proof) {
	switch {
	case theirs.sameEvidence(base), theirs.sameEvidence(p):
	case p.sameEvidence(base):
		p.adopt(theirs)
	case p.Scope == theirs.Scope:
		other := *theirs
		if cmp.Or(cmp.Compare(theirs.caution(), p.caution()), theirs.Compared.Compare(p.Compared)) > 0 {
			other = *p
			p.adopt(theirs)
		}
		p.Demotions = max(p.Demotions, other.Demotions)
		if base.Runs > 0 && min(p.Runs, other.Runs) >= base.Runs {
			p.Runs += other.Runs - base.Runs
			p.Matches += max(other.Matches-base.Matches, 0)
			p.Empty += max(other.Empty-base.Empty, 0)
		}
	}
}

// adopt takes another proxy's evidence, and keeps what this one has seen of its own calls.
func (p *Proof) adopt(theirs *Proof) {
	own := *p
	*p = *theirs
	p.chosen, p.doubtful, p.withdrawn, p.constant, p.adopted = own.chosen, own.doubtful, own.withdrawn, own.constant, true
	if p.loan = own.loan; p.Runs > 0 {
		p.literals, p.flattered = own.literals, true
	}
	if p.State == own.State && p.Runs > 0 || p.State == Promoted {
		p.watch = own.watch
	}
}

// takeAsCompared fits an adopted proof to this proxy's next call. Neither the
// version of its statistics nor a hash of literals means anything to another
// proxy, so each would otherwise see a reason to compare again.
func (p *Proof) takeAsCompared(offer *recipe.Offer, literals uint64) {
	if p.adopted, p.Conditions = false, offer.Conditions; p.State == Promoted && !slices.Contains(p.literals, literals) {
		p.literals = keepLast(p.literals, literals, keptTimes)
	}
}
