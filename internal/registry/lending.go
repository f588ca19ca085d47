package registry

import (
	"cmp"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// The budget cannot prove one shape in thousands of databases. So a database
// borrows a recipe that others have proven, if the server expects to run both
// texts there as it does in those. That is good for one call, after which the
// loan rests on the database's own times.
const (
	// leastWitnesses is how many databases must have measured a clear gain, and
	// winsPerLoss how many for each that has measured none.
	leastWitnesses, winsPerLoss = 3, 9
	keptFindings, mostLent      = 256, 3
	// keptSlower is how many findings of a slower recipe outlast the others.
	keptSlower = 16
	// borrowedSpeedup ranks a borrowed recipe below any that the database has proven itself.
	borrowedSpeedup = 0.25
)

// finding is a settled proof, as other databases may use it.
type finding struct {
	shape, id           string
	recipe              *recipe.Recipe
	footprint           *recipe.Footprint
	won, slower         bool
	original, rewritten time.Duration
}

func (f finding) isClear() bool { return f.won && f.original >= ClearGain*f.rewritten }

func (f *family) found() []finding {
	if f != nil {
		if findings := f.findings.Load(); findings != nil {
			return *findings
		}
	}
	return nil
}

// HasManyDatabases reports whether the shape runs in enough for one to borrow from the others.
func (s *Shape) HasManyDatabases() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.hasManyDatabases()
}

func (s *Shape) hasManyDatabases() bool {
	return s.kin() != nil && s.family.siblings.Load() >= leastWitnesses
}

func (p *Proof) lost() bool {
	return p.Slower || p.State == Demoted || p.State == Rejected && !p.Outrun
}

// noteMeasured remembers the footprints under which a trial has run, and tells the family.
func (s *Shape) noteMeasured(band *Band, runs []Run) {
	for _, run := range runs {
		if p := band.proof(run.Recipe); p != nil {
			p.measured = p.footprint
		}
	}
	s.shareFindings()
}

// takeAsMeasured makes a witness of a proof from the store, which holds no footprints.
// Without that, each proxy of a fleet, and each restart, would need witnesses of its own.
func (s *Shape) takeAsMeasured(p *Proof) {
	// The rows are unlikely to have changed much in this time.
	const recent = time.Hour
	if (p.State == Promoted || p.lost()) && time.Since(p.Compared) < recent {
		p.measured = p.footprint
		s.shareFindings()
	}
}

// shareFindings replaces what the family knows of this shape.
func (s *Shape) shareFindings() {
	f := s.kin()
	if f == nil {
		return
	}
	var own []finding
	for _, band := range s.record.Bands {
		for _, p := range band.Proofs {
			if e := s.record.entry(p.Recipe); (p.State == Promoted || p.lost()) && e != nil && e.Recipe != nil && !e.isProposal() {
				own = append(own, finding{s.digest, e.ID, e.Recipe, p.measured, p.State == Promoted, p.Slower, p.Original.median(), p.Rewritten.median()})
			}
		}
	}
	if slices.ContainsFunc(own, func(f finding) bool { return !f.won }) {
		s.askForSearch()
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	before := f.found()
	all := slices.DeleteFunc(slices.Clone(before), func(old finding) bool { return old.shape == s.digest })
	if len(own) > 0 || len(all) < len(before) {
		f.findings.Store(new(latestFindings(append(all, own...))))
	}
}

func latestFindings(all []finding) []finding {
	excess := max(len(all)-keptFindings, 0)
	slower := slices.DeleteFunc(slices.Clone(all[:excess]), func(f finding) bool { return !f.slower })
	return append(slower[max(len(slower)-keptSlower, 0):], all[excess:]...)
}

// testimony is what the databases that resemble this one say of a recipe.
type testimony struct {
	// asOf and about are the findings and the footprint that it was drawn from.
	asOf  *[]finding
	about *recipe.Footprint
	// witnesses is 0 unless they vouch for it. The times are their medians.
	witnesses           int
	original, rewritten time.Duration
	// slower says that it lost to the original in one of them, so that resembling them is not enough.
	slower bool
}

func (s *Shape) testimonyOn(p *Proof) testimony {
	if p.footprint == nil || s.family == nil {
		return testimony{}
	}
	findings := s.family.findings.Load()
	if findings == nil || p.heard.asOf == findings && p.heard.about == p.footprint {
		return p.heard
	}
	var original, rewritten Times
	var losses int
	var last string
	var slower bool
	for _, f := range *findings {
		switch {
		case f.id != p.Recipe || f.shape == s.digest || !p.footprint.Resembles(f.footprint):
		case !f.won:
			losses, slower = losses+1, slower || f.slower
		// A shape's findings stand together, and it counts once however many bands it has.
		case f.isClear() && f.shape != last:
			original, rewritten, last = append(original, f.original), append(rewritten, f.rewritten), f.shape
		}
	}
	p.heard = testimony{asOf: findings, about: p.footprint, slower: slower}
	if wins := len(original); wins >= max(leastWitnesses, winsPerLoss*losses) {
		p.heard.witnesses, p.heard.original, p.heard.rewritten = wins, original.median(), rewritten.median()
	}
	return p.heard
}

// isVouchedFor reports whether like databases have proven a recipe, and nothing here speaks against it.
func (s *Shape) isVouchedFor(p *Proof) bool {
	if p.State != Proving || p.footprint == nil || p.doubtful || p.Differing > 0 || s.registry.Mode() == Rewrite {
		return false
	}
	heard, policy := s.testimonyOn(p), s.registry.options.Policy
	if heard.witnesses == 0 || p.wins(policy) < len(p.Original) || s.anyMismatch() {
		return false
	}
	return !slices.ContainsFunc(s.record.Bands, func(band *Band) bool {
		own := band.proof(p.Recipe)
		// Clients' own calls may have shown that there is nothing to gain.
		return own != nil && own.lost() || own == p && len(band.Original) > 0 && !policy.gains(band.Original.median(), heard.rewritten)
	})
}

func (s *Shape) anyIsVouchedFor() bool {
	return slices.ContainsFunc(s.record.Bands, func(band *Band) bool { return slices.ContainsFunc(band.Proofs, s.isVouchedFor) })
}

// lendable returns the recipes that have won in other databases, those with most
// clear gains first, and whether the first has enough of them to be borrowed.
func (s *Shape) lendable() (recipes []*recipe.Recipe, vouched bool) {
	type count struct {
		finding
		clear int
	}
	var counts []count
	for _, f := range s.kin().found() {
		if !f.won || f.shape == s.digest {
			continue
		}
		at := slices.IndexFunc(counts, func(c count) bool { return c.id == f.id })
		if at < 0 {
			at, counts = len(counts), append(counts, count{finding: f})
		}
		if f.isClear() && f.footprint != nil {
			counts[at].clear++
		}
	}
	counts = slices.DeleteFunc(counts, func(c count) bool { return !s.usable(cmp.Or(s.record.entry(c.id), newEntry(c.recipe, nil))) })
	slices.SortStableFunc(counts, func(a, b count) int { return b.clear - a.clear })
	for _, c := range counts[:min(len(counts), mostLent)] {
		recipes = append(recipes, c.recipe)
	}
	return recipes, len(counts) > 0 && counts[0].clear >= leastWitnesses && s.registry.Mode() != Rewrite
}

// WithLent adds other databases' recipes to the shape's own, and reports whether they may take the place of a search.
func (s *Shape) WithLent(own []*recipe.Recipe) (recipes []*recipe.Recipe, skipSearch bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	lent, vouched := s.lendable()
	recipes = own
	for _, r := range lent {
		if id := r.ID(); !slices.ContainsFunc(own, func(other *recipe.Recipe) bool { return other.ID() == id }) {
			recipes = append(recipes, r)
		}
	}
	return recipes, (vouched || s.followsFleet()) && !s.tenancy.wantsSearch && s.record.Control != Pinned
}
