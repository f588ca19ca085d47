package registry

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// Need is how much a comparison is wanted.
type Need uint8

// The needs, from least to most.
const (
	NoNeed Need = iota
	// Settled shapes are compared only where shadow.sample asks for it.
	Settled
	Recheck
	Unproven
	// First is for a shape that an operator has put first.
	First
	// Urgent is for a recipe that clients get and that has turned slow or differed.
	Urgent
)

// queueing is where a shape stands with the comparisons.
type queueing struct {
	// due is when the budget is expected to allow the next one.
	due time.Time
	// stuck says why there can be none.
	stuck string
}

func (s *Shape) need(band *Band, offer *recipe.Offer, literals uint64) (need Need) {
	if s.blocked() {
		return NoNeed
	}
	for _, p := range band.Proofs {
		need = max(need, s.needOf(p, offer, literals))
	}
	return need
}

func (s *Shape) needOf(p *Proof, offer *recipe.Offer, literals uint64) Need {
	// A promoted recipe meets new literals soon at first, then ever less often.
	const firstCheck = 5 * time.Second
	if !s.inPlay(p) {
		return NoNeed
	}
	if p.adopted {
		p.takeAsCompared(offer, literals)
	}
	policy, known := s.registry.options.Policy, slices.Contains(p.literals, literals)
	wait := policy.Recheck << min(p.Demotions, 6)
	if s.isProposal(p) && p.State == Promoted {
		wait /= proposalRechecks
	}
	switch {
	case p.suspect && literals == p.slowLiterals:
		return Urgent
	case p.suspended():
		return NoNeed
	case s.record.First && (p.State == Proving || p.State == Promoted):
		return First
	// Clients already get a borrowed recipe, so its proof is no more pressing than a routine check.
	case s.borrows(p) && s.trialLimit(p) == 0:
		wait = min(wait, firstCheck<<min(p.Checks, 16))
	case p.State == Proving && (!s.lacksOnlyRows(p) || !known && s.needOfUnproven(p) == Recheck):
		return s.needOfUnproven(p)
	case p.State == Promoted && p.Differing > 0:
		return Unproven
	case p.Outrun && p.Conditions == offer.Conditions:
		return NoNeed
	// Each proxy of a fleet notices the same change of the data at its own time.
	case p.Conditions != offer.Conditions && p.Demotions == 0:
		wait = min(wait, firstCheck*time.Duration(s.registry.FleetSize()))
	case !known && (p.State == Promoted || p.State == Proving):
		wait = min(wait, firstCheck<<min(p.Checks, 16))
	}
	if time.Since(p.Compared) >= wait {
		return Recheck
	}
	return Settled
}

// lacksOnlyRows reports whether a proof waits for an answer that is not empty,
// or a proposal's for other values. The same call again would bring neither.
func (s *Shape) lacksOnlyRows(p *Proof) bool {
	e, policy := s.record.entry(p.Recipe), s.registry.options.Policy
	if e.isProposal() && p.Matches > 0 {
		return !p.constant && p.Differing == 0 && e.lacksValues(p, policy) > 0 && p.hasTimings(policy)
	}
	return p.Matches == 0 && p.Empty > 0 && (len(e.Rules) > 0 || e.isProposal()) && p.hasTimings(policy)
}

// AwaitsRows reports whether a proof waits for an answer that is not empty, and has not met these literals.
func (s *Shape) AwaitsRows(offer *recipe.Offer, literals uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	band := s.record.bandFor(offer)
	return band != nil && slices.ContainsFunc(band.Proofs, func(p *Proof) bool { return s.awaitsRows(p, literals) })
}

func (s *Shape) awaitsRows(p *Proof, literals uint64) bool {
	return p.State == Proving && s.inPlay(p) && s.lacksOnlyRows(p) && !s.borrows(p) && !slices.Contains(p.literals, literals)
}

// NoteDue says when the budget is expected to allow the shape's next comparison.
func (s *Shape) NoteDue(due time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.due = due
}

// NoteStuck says, without literals, why the shape cannot be compared. An empty reason withdraws that.
func (s *Shape) NoteStuck(why string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue.stuck = why
}

// progress says where the shape's proof stands, and what it still lacks.
func (s *Shape) progress() string {
	e, p := s.leader()
	switch {
	case s.blockedEverywhere():
		return "It is blocked in all databases, so nothing is compared."
	case s.blocked():
		return "It is blocked, so nothing is compared."
	case p == nil:
		return s.whyNoRecipe()
	}
	return s.progressOf(e, p)
}

func (s *Shape) progressOf(e *Entry, p *Proof) string {
	policy := s.registry.options.Policy
	switch {
	case p.suspended():
		return "It turned slow, so clients get the original while the two are compared."
	case p.State != Proving:
		return sentence(p.Why)
	case s.queue.stuck != "":
		return "It cannot be compared: " + s.queue.stuck + "."
	case s.trialLimit(p) > 0:
		return "It is proven in " + count(p.heard.witnesses, "other database") + ", and waits for the original to be timed here."
	case s.provenSpeedup(p) == borrowedSpeedup:
		return "It is proven in " + count(p.heard.witnesses, "other database") + " with like plans and rows, and is being measured here."
	case s.provenSpeedup(p) > 0:
		return "It is proven for other literals, and is being measured for these."
	case s.lacksOnlyRows(p) && e.isProposal() && p.Matches > 0:
		return "It is faster, and needs equal answers for " + count(e.lacksValues(p, policy), "more set") + " of values, or a pin."
	case s.lacksOnlyRows(p) && e.isProposal():
		return "It is faster, but every answer so far was empty, which proves little. It needs calls that find rows."
	case s.lacksOnlyRows(p):
		return "It is faster, but every answer so far was empty, which proves little. It needs a call that finds rows, or a pin."
	case p.Runs == 0:
		return "It needs its first comparison."
	}
	var lacks []string
	if !p.hasAnswers(e, policy) {
		lacks = append(lacks, count(max(policy.Samples-p.Matches, 1), "more equal answer"))
	}
	if !p.hasTimings(policy) {
		lacks = append(lacks, count(max(p.timingsNeeded()-len(p.Original), 1), "more timing"))
	}
	text := "It needs " + strings.Join(lacks, " and ") + "."
	if p.obstacle != "" {
		text += " The last comparison was inconclusive: " + p.obstacle + "."
	}
	return text
}

func (s *Shape) whyNoRecipe() string {
	if s.record.Quarantine != "" {
		return sentence(s.record.Quarantine)
	}
	if s.isCounted() {
		return "Clients call FOUND_ROWS() after it, for which the original has to run anyway."
	}
	for _, e := range slices.Backward(s.record.Recipes) {
		switch off := slices.IndexFunc(e.Rules, s.registry.Switches().isOff); {
		case e.Withdrawn:
		case e.Quarantine != "":
			return sentence(e.Quarantine)
		case s.barredEverywhere(e):
			return "A rewrite like its own gave another answer in another database."
		case s.record.hasMismatch():
		case off >= 0:
			return "Its rewrite needs the rule " + e.Rules[off] + ", which is switched off."
		case e.lapsed != "":
			return "Its rewrite cannot be used: " + e.lapsed + "."
		}
	}
	return ""
}

func sentence(text string) string {
	if text == "" {
		return ""
	}
	return strings.ToUpper(text[:1]) + text[1:] + "."
}

func count(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return fmt.Sprint(n, " ", thing)
}
