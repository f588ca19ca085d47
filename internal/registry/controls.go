package registry

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

// ErrNotFound marks a control's error as being about an unknown shape or rule.
var ErrNotFound = errors.New("not found")

const byOperator = "set by the operator"

// Pin has a shape's rewrite sent whatever the timings say.
func (r *Registry) Pin(digest string) error {
	return r.control(digest, func(s *Shape) error {
		if s.blockedEverywhere() {
			return errBlockedEverywhere
		}
		if s.database == AllDatabases {
			return errors.New("a pin holds for one database; give the shape's digest there")
		}
		if s.record.hasMismatch() {
			return errors.New("the shape is quarantined because a rewrite's answer differed; reset it first")
		}
		if len(s.record.Recipes) == 0 && s.record.Control == "" {
			return errors.New("the shape has no rewrite to pin")
		}
		if err := s.pinProposal(); err != nil {
			return err
		}
		s.record.setControl(Pinned)
		s.changed(change{to: Pinned, why: byOperator})
		return nil
	})
}

// Block keeps a shape from being rewritten or compared. No proxy need have seen it yet.
func (r *Registry) Block(digest string) error {
	if !r.Loaded() {
		return fmt.Errorf("%w: %s", ErrStore, r.Problem())
	}
	if r.Find(digest) == nil && !digestPattern.MatchString(digest) {
		return fmt.Errorf("shape %q: %w; a digest has 16 digits from 0 to f", digest, ErrNotFound)
	}
	return r.order(true, func() error {
		s := r.Open(Identity{Digest: digest}).lock()
		defer s.mu.Unlock()
		s.record.setControl(Blocked)
		s.changed(change{to: Blocked, why: byOperator})
		return nil
	})
}

var digestPattern = regexp.MustCompile(`^[0-9a-f]{16}$`)

// Reset forgets a shape's evidence, pin, block and quarantine.
func (r *Registry) Reset(digest string) error {
	return r.control(digest, func(s *Shape) error {
		s.creditRest()
		record := &s.record
		record.setControl("")
		record.Search, record.Elsewhere, record.Epoch = nil, nil, record.Epoch+1
		record.Quarantine, record.Verdicts, s.comparisons = "", Verdicts{}, nil
		s.foundRows = 0
		for _, e := range record.Recipes {
			e.Quarantine, e.Answers = "", nil
		}
		s.restart(func(p *Proof) bool { p.Demotions = 0; return true })
		if slices.ContainsFunc(record.Recipes, (*Entry).isOpenProposal) {
			s.revise() // Decisions that were made during a quarantine lack it.
		}
		s.changed(change{to: Proving, why: "reset by the operator"})
		return nil
	})
}

// Prove puts a shape's next comparison before all others and outside the
// budget, and gives its rejected and demoted recipes another chance.
func (r *Registry) Prove(digest string) error {
	return r.control(digest, func(s *Shape) error {
		switch e, _ := s.leader(); {
		case s.blockedEverywhere():
			return errBlockedEverywhere
		case s.record.Control == Blocked:
			return errors.New("the shape is blocked; reset it first")
		case e == nil && s.record.hasMismatch():
			return errors.New("the shape is quarantined; reset it first")
		case e == nil && s.last.Plan != nil:
			return errors.New("the shape has no rewrite to prove")
		}
		s.record.First, s.queue.due = true, s.opened
		if s.touch(); s.reopenLosers(func(*Proof) bool { return true }) {
			s.changed(change{to: Proving, why: "put first by the operator"})
		}
		return nil
	})
}

// reopenLosers remembers which were slower, or their proofs in other bands would have them sent at once.
func (s *Shape) reopenLosers(which func(*Proof) bool) (found bool) {
	for _, band := range s.record.Bands {
		for _, p := range band.Proofs {
			if slower := p.Slower; (p.State == Rejected || p.State == Demoted) && which(p) {
				p.restart()
				p.Slower, found = slower, true
			}
		}
	}
	return found
}

// control changes a shape, and returns once that is stored.
func (r *Registry) control(digest string, apply func(*Shape) error) error {
	if !r.Loaded() {
		return fmt.Errorf("%w: %s", ErrStore, r.Problem())
	}
	return r.order(false, func() error {
		s := r.Find(digest)
		if s == nil {
			return fmt.Errorf("shape %q: %w", digest, ErrNotFound)
		}
		s = s.lock()
		defer s.mu.Unlock()
		return apply(s)
	})
}

// order applies a control, and returns once that is stored. It first reads what
// others have ordered, or it would be taken to conflict with that, and lose. A
// stop wins every conflict, so it takes effect without waiting for the store.
func (r *Registry) order(isStop bool, apply func() error) error {
	var failure error
	if r.shared() && !isStop {
		failure = r.Flush()
	}
	if err := apply(); err != nil {
		return err
	}
	if failure == nil {
		failure = r.Flush()
	}
	return unstored(failure)
}

func unstored(failure error) error {
	if failure != nil {
		return fmt.Errorf("%w: the change holds on this proxy, but a restart would lose it until it can be stored: %w", ErrStore, failure)
	}
	return nil
}
