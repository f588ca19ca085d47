package verdict

import (
	"errors"
	"slices"

	"github.com/planwright/planwright/internal/ledger"
)

// Control sets the operator's Pinned or Blocked.
func (s *Shape) Control(state ledger.State) (Change, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == ledger.Pinned && s.record.Quarantine != "" {
		return Change{}, errors.New("the shape is quarantined because " + s.record.Quarantine + "; reset it first")
	}
	s.record.Control = state
	s.touch()
	return Change{To: state, Why: byOperator}, nil
}

const byOperator = "set by the operator"

// Reset forgets the evidence, the quarantine and the operator's setting.
func (s *Shape) Reset() Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.record = record{Database: s.record.Database, Text: s.record.Text, Rewrite: s.record.Rewrite, Why: "reset by the operator"}
	s.touch()
	return Change{To: ledger.Proving, Why: s.record.Why}
}

// Summary is a shape as people see it.
type Summary struct {
	Digest, Database, Text string
	// State is empty while there is no evidence and no setting.
	State    ledger.State
	Why      string
	Evidence ledger.Evidence
	// Rewrite is what SetRewrite kept of a plan, or nil.
	Rewrite *ledger.Plan
}

// Summary returns the shape's present state.
func (s *Shape) Summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := &s.record
	summary := Summary{
		Digest: s.digest, Database: r.Database, Text: r.Text,
		State: s.override(), Evidence: ledger.Evidence(r.Totals), Rewrite: r.Rewrite.plan(),
	}
	switch summary.State {
	case "":
		summary.State, summary.Why = s.bandState(), r.Why
	case ledger.Quarantined:
		summary.Why = r.Quarantine
	default:
		summary.Why = byOperator
	}
	return summary
}

func (s *Shape) bandState() ledger.State {
	for _, state := range []ledger.State{ledger.Promoted, ledger.Proving, ledger.Demoted, ledger.Rejected} {
		if slices.ContainsFunc(s.record.Trials, func(t *trial) bool { return t.Band == s.record.Band && t.State == state }) {
			return state
		}
	}
	return ""
}
