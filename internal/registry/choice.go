package registry

import (
	"slices"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// The reasons for keeping a rewrite back, besides the states Blocked,
// Quarantined, Proving and Rejected.
const (
	ReasonShadowMode = "shadow_mode"
	ReasonSlower     = "measured_slower"
	// ReasonNotChosen is for rewrite mode, if the estimates justify no candidate.
	ReasonNotChosen = "no_rewrite"
	ReasonSuspended = "turned_slow"
	ReasonFoundRows = "found_rows_follows"
)

// Choice is what to do with one call.
type Choice struct {
	// Position is the candidate that is sent, or that would be.
	Position int
	// Reason says why it is not sent, and is empty if it is.
	Reason string
	Need   Need
	// OnTrust says that it is sent on other databases' word alone. NoteBorrowed must follow.
	OnTrust bool
}

// Choose picks among the candidates for a call. literals is a hash of its values.
func (s *Shape) Choose(offer *recipe.Offer, literals uint64) Choice {
	s = s.lock()
	defer s.mu.Unlock()
	band := s.enter(offer)
	choice := Choice{Need: s.need(band, offer, literals)}
	proof, reason := s.choose(band, s.registry.Mode())
	if s.tenancy.skipped && s.tenancy.searchedElsewhere && reason != "" && !s.anyIsVouchedFor() {
		s.askForSearch()
	}
	if choice.Reason = reason; proof != nil {
		choice.Position = max(slices.IndexFunc(offer.Candidates, func(c recipe.Candidate) bool { return c.ID == proof.Recipe }), 0)
		if reason == "" && proof.divert(time.Now()) {
			choice.Reason = ReasonSuspended
		}
		if choice.Reason == "" && s.record.Control != Pinned && s.provenSpeedup(proof) == borrowedSpeedup && !s.gainsHere(proof) {
			choice.OnTrust, choice.Need = true, max(choice.Need, Unproven)
		}
	}
	return choice
}

// choose is the one place that says what clients get: the proof whose recipe
// leads in a band, if any, and the reason if it is not to be sent.
func (s *Shape) choose(band *Band, mode Mode) (leader *Proof, reason string) {
	var fastest, chosen, winner, unsettled *Proof
	var best float64
	for _, p := range band.Proofs {
		if !s.inPlay(p) || s.passedOverByPin(p) {
			continue
		}
		if fastest == nil || p.speedup() > fastest.speedup() {
			fastest = p
		}
		if chosen == nil && p.chosen {
			chosen = p
		}
		if unsettled == nil && p.State == Proving {
			unsettled = p
		}
		if speedup := s.provenSpeedup(p); speedup > best {
			winner, best = p, speedup
		}
	}
	trusted := chosen
	if mode != Rewrite || chosen != nil && chosen.Slower && !s.registry.options.Policy.Force {
		trusted = nil
	}
	leader = firstOf(winner, s.pinnedProposal(band), trusted, unsettled, fastest)
	// After a mismatch, only fresh proof lets another recipe through.
	trusts := !s.anyMismatch()
	switch {
	case s.blocked():
		return leader, string(Blocked)
	case !trusts && winner == nil:
		return leader, string(Quarantined)
	case s.isCounted():
		return leader, ReasonFoundRows
	case leader == nil:
		return nil, ReasonNotChosen
	case mode == Shadow:
		return leader, ReasonShadowMode
	case winner != nil || s.record.Control == Pinned:
		return leader, ""
	case mode == Rewrite && chosen == nil && s.isProposal(leader) && leader.State == Proving:
		return leader, string(Proving)
	case mode == Rewrite && chosen == nil:
		return leader, ReasonNotChosen
	case mode == Rewrite && trusted == nil:
		return chosen, ReasonSlower
	case mode == Rewrite:
		return leader, ""
	case unsettled != nil:
		return unsettled, string(Proving)
	}
	return leader, string(Rejected)
}

func firstOf(proofs ...*Proof) *Proof {
	for _, p := range proofs {
		if p != nil {
			return p
		}
	}
	return nil
}

// provenSpeedup is the measured gain on which a recipe may be sent, or 0. In a
// band where it is yet to be measured, its proof in another will do, unless
// the estimates object or it has lost somewhere. It then ranks by its gain there, below
// those that were measured here and above one that is borrowed from other databases.
func (s *Shape) provenSpeedup(p *Proof) float64 {
	if p.State == Promoted {
		return max(p.speedup(), 1)
	}
	elsewhere := s.promotedAnywhere(p.Recipe)
	if elsewhere == nil && s.borrows(p) {
		return borrowedSpeedup
	}
	if p.State != Proving || p.doubtful || p.Slower || p.Differing > 0 || s.isProposal(p) || elsewhere == nil {
		return 0
	}
	lost := func(band *Band) bool { other := band.proof(p.Recipe); return other != nil && other.Slower }
	if !p.chosen && slices.ContainsFunc(s.record.Bands, lost) {
		return 0
	}
	return 1 - 0.5/max(elsewhere.speedup(), 1)
}

func (s *Shape) promotedAnywhere(id string) *Proof {
	for _, band := range slices.Backward(s.record.Bands) {
		if p := band.proof(id); p != nil && p.State == Promoted {
			return p
		}
	}
	return nil
}

// usable reports whether nothing rules a recipe out.
func (s *Shape) usable(e *Entry) bool {
	return !s.isCounted() && !e.Withdrawn && !s.record.barred(e) && !s.barredEverywhere(e) && !slices.ContainsFunc(e.Rules, s.registry.Switches().isOff)
}

// inPlay reports whether the band's next call could get the proof's recipe.
func (s *Shape) inPlay(p *Proof) bool {
	e := s.record.entry(p.Recipe)
	return e != nil && !p.withdrawn && e.lapsed == "" && s.usable(e)
}

// leader returns the recipe that the latest band's calls get, or would get.
func (s *Shape) leader() (*Entry, *Proof) {
	if bands := s.record.Bands; len(bands) > 0 {
		mode := Auto
		if s.registry.Mode() == Rewrite {
			mode = Rewrite
		}
		if p, _ := s.choose(bands[len(bands)-1], mode); p != nil {
			return s.record.entry(p.Recipe), p
		}
	}
	return nil, nil
}

// state words what choose says of the latest band.
func (s *Shape) state() State {
	r, mode := &s.record, s.registry.Mode()
	_, leader := s.leader()
	proven := leader != nil && s.provenSpeedup(leader) > 0
	switch {
	case s.blocked():
		return Blocked
	case s.anyMismatch() && !proven:
		return Quarantined
	case r.Control == Pinned:
		return Pinned
	case leader == nil && r.hasWrongProposal():
		return Quarantined
	case leader == nil:
		return Untouched
	case leader.suspended():
		return Proving
	case proven:
		return Promoted
	case leader.State != Proving:
		return s.worstSettled(leader)
	case mode != Rewrite || leader.Runs > 0 || s.isProposal(leader):
		return Proving
	case leader.chosen:
		return Active
	}
	return Untouched
}

// worstSettled tells of a demotion even if the recipe that leads was only rejected.
func (s *Shape) worstSettled(leader *Proof) State {
	latest := s.record.Bands[len(s.record.Bands)-1]
	if slices.ContainsFunc(latest.Proofs, func(p *Proof) bool { return p.State == Demoted && s.inPlay(p) }) {
		return Demoted
	}
	return leader.State
}

// NoteFoundRows says that a statement which may read FOUND_ROWS() has followed a call.
func (s *Shape) NoteFoundRows() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.foundRows++
}

// isCounted reports whether that happens after a quarter of the calls or more.
// FOUND_ROWS() counts the rows that a LIMIT skipped, so a rule that moves the
// LIMIT changes it. The relay then runs the original as well, and a rewrite only costs time.
func (s *Shape) isCounted() bool {
	return s.foundRows > 0 && 4*s.foundRows >= s.original.calls.Load()+s.rewritten.calls.Load()
}
