package registry

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

const (
	// leastDistinct is how many different sets of values a proposal must have answered rightly.
	leastDistinct = 3
	// proposalRechecks is how many times as often as a rule's recipe it is compared again.
	proposalRechecks = 10
)

// Answers is what speaks for a proposal within one scope, over all its bands.
// No rule vouches for the text, so only equal answers that had rows count.
type Answers struct {
	// Distinct counts the different sets of values that gave one.
	Distinct int `json:"distinct"`
	// Pinned says that the operator pinned the shape after at least one.
	Pinned bool `json:"pinned,omitempty"`
	// matched holds hashes of those values, which mean nothing after a restart.
	matched []uint64
}

func (e *Entry) isProposal() bool { return e != nil && e.Recipe.IsProposal() }

func (e *Entry) isOpenProposal() bool { return e.isProposal() && !e.Withdrawn }

func (s *Shape) isProposal(p *Proof) bool { return s.record.entry(p.Recipe).isProposal() }

func (e *Entry) answers(p *Proof) Answers {
	if answers := e.Answers[p.Scope]; answers != nil {
		return *answers
	}
	return Answers{}
}

// lacksValues returns how many more sets of values a proposal has to answer rightly.
func (e *Entry) lacksValues(p *Proof, policy Policy) int {
	return max(max(leastDistinct, policy.Samples)-e.answers(p).Distinct, 1-p.Matches, 0)
}

// Propose makes the operator's rewrite a candidate for a shape, and has it
// compared before all others. It returns once that is stored.
func (r *Registry) Propose(digest string, proposed *proposal.Proposal, shown *recipe.Description) (id string, err error) {
	made := &recipe.Recipe{Source: recipe.FromOperator, Proposal: proposed}
	return made.ID(), r.control(digest, func(s *Shape) error {
		if s.blocked() {
			return errors.New("the shape is blocked; reset it first")
		}
		if err := s.add(made, shown); err != nil {
			return err
		}
		s.record.First, s.queue.due = true, s.opened
		s.changed(change{to: Proving, recipe: made.ID(), why: "proposed by the operator"})
		return nil
	})
}

// WithdrawProposal takes a proposal back. No call that begins afterwards gets it.
func (r *Registry) WithdrawProposal(digest, id string) error {
	return r.control(digest, func(s *Shape) error {
		e := s.record.entry(id)
		if e == nil || !e.isOpenProposal() {
			return fmt.Errorf("proposal %q: %w", id, ErrNotFound)
		}
		if e.isPinned() && s.record.Control == Pinned {
			s.record.setControl("") // The pin was not meant for whatever leads next.
		}
		s.withdraw(id)
		if e.Answers = nil; s.last.Plan != nil && s.last.Plan.Proposed {
			s.last.Plan = nil
		}
		s.changed(change{to: s.state(), recipe: id, why: "the operator withdrew a proposal"})
		return nil
	})
}

// needOfUnproven lets a proposal be proven in rewrite mode too, which runs rechecks and begins no other proof.
func (s *Shape) needOfUnproven(p *Proof) Need {
	if s.registry.Mode() == Rewrite && s.isProposal(p) {
		return Recheck
	}
	return Unproven
}

// noteAnswer counts a run towards a proposal's answers. Where SQL leaves an
// answer open, a wrong text differs just as a right one may, so any difference voids them.
func (s *Shape) noteAnswer(p *Proof, run Run, literals uint64) {
	e := s.record.entry(p.Recipe)
	switch {
	case !e.isProposal():
	case run.Differed && !run.Recorded:
		delete(e.Answers, p.Scope)
		for _, band := range s.record.Bands {
			if other := band.proof(e.ID); other != nil && other.State == Promoted {
				other.demote("an answer differed, by " + run.Reason)
			}
		}
	case run.Verdict == shadow.Match && !run.Empty:
		answers := s.answersToAdd(e, p.Scope)
		if len(answers.matched) < max(keptTimes, s.registry.options.Policy.Samples) && (p.constant || !slices.Contains(answers.matched, literals)) {
			answers.matched = append(answers.matched, literals)
		}
		answers.Distinct = max(answers.Distinct, len(answers.matched))
	}
}

func (s *Shape) answersToAdd(e *Entry, scope string) *Answers {
	if e.Answers[scope] != nil {
		return e.Answers[scope]
	}
	// Those of a scope that no band is in any more are dropped.
	kept := map[string]*Answers{scope: {}}
	for _, band := range s.record.Bands {
		if p := band.proof(e.ID); p != nil && e.Answers[p.Scope] != nil {
			kept[p.Scope] = e.Answers[p.Scope]
		}
	}
	e.Answers = kept
	return kept[scope]
}

// pinProposal has a pin cover the proposal that leads, in the scopes where it has given an equal answer.
func (s *Shape) pinProposal() error {
	control := s.record.Control
	s.record.Control = ""
	e, _ := s.leader()
	s.record.Control = control
	isOwn := func(e *Entry) bool { return !e.isProposal() }
	if !e.isProposal() && (len(s.record.Recipes) == 0 || slices.ContainsFunc(s.record.Recipes, isOwn)) {
		return nil
	}
	if e == nil || len(e.Answers) == 0 {
		return errors.New("a proposal can be pinned only after it has given an equal answer with rows")
	}
	for _, answers := range e.Answers {
		if answers != nil {
			answers.Pinned = true
		}
	}
	return nil
}

func (e *Entry) isPinned() bool {
	for _, answers := range e.Answers {
		if answers != nil && answers.Pinned {
			return true
		}
	}
	return false
}

// passedOverByPin reports whether a proof is of a proposal that the shape's pin does not cover.
func (s *Shape) passedOverByPin(p *Proof) bool {
	e := s.record.entry(p.Recipe)
	return s.record.Control == Pinned && e.isProposal() && p.State != Promoted && !e.answers(p).Pinned
}

func (s *Shape) pinnedProposal(band *Band) *Proof {
	for _, p := range band.Proofs {
		if s.record.Control == Pinned && s.inPlay(p) && s.record.entry(p.Recipe).answers(p).Pinned {
			return p
		}
	}
	return nil
}

// hasWrongProposal is apart from hasMismatch: an operator's slip says nothing against the rules.
func (r *Record) hasWrongProposal() bool {
	return slices.ContainsFunc(r.Recipes, func(e *Entry) bool { return e.isOpenProposal() && e.Quarantine != "" })
}

// Proposal is one of the operator's, as the API shows it.
type Proposal struct {
	ID    string `json:"id"`
	SQL   string `json:"sql,omitempty"`
	Hints string `json:"hints,omitempty"`
	// State is Proving, Promoted, Rejected, Demoted, Quarantined or Pinned, and Proof says why.
	State State  `json:"state"`
	Proof string `json:"proof"`
}

// Proposals returns those that have not been withdrawn, oldest first.
func (s *Shape) Proposals() []Proposal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.proposals()
}

func (s *Shape) proposals() []Proposal {
	list := []Proposal{}
	for _, e := range s.record.Recipes {
		if e.isOpenProposal() {
			state, proof := s.proposalState(e)
			list = append(list, Proposal{ID: e.ID, SQL: e.Recipe.Proposal.SQL, Hints: e.Recipe.Proposal.Hints, State: state, Proof: proof})
		}
	}
	return list
}

func (s *Shape) proposalState(e *Entry) (State, string) {
	const alone = "It rests on evidence alone: "
	p := s.promotedAnywhere(e.ID)
	for _, band := range slices.Backward(s.record.Bands) {
		p = firstOf(p, band.proof(e.ID))
	}
	switch {
	case e.Quarantine != "":
		return Quarantined, sentence(e.Quarantine)
	case p != nil && p.State == Promoted:
		return Promoted, alone + p.Why + "."
	case s.record.Control == Pinned && e.isPinned():
		return Pinned, alone + "it was pinned after an equal answer."
	case p != nil && p.State != Proving:
		return p.State, sentence(p.Why)
	case e.lapsed != "":
		return Proving, "It cannot be used: " + e.lapsed + "."
	case p == nil:
		return Proving, "It waits for the shape's next call."
	}
	return Proving, s.progressOf(e, p)
}
