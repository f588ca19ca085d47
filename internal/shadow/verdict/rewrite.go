package verdict

import (
	"slices"

	"github.com/planwright/planwright/internal/ledger"
)

// rewrite is enough of a shape's leading plan to show it after a restart,
// before any call has had it planned again. It decides nothing.
type rewrite struct {
	Text  string   `json:"text"`
	Rules []string `json:"rules"`
	Hints []string `json:"hints"`
}

func (r *rewrite) plan() *ledger.Plan {
	if r == nil {
		return nil
	}
	return &ledger.Plan{Rewritten: r.Text, Rules: r.Rules, Hints: r.Hints}
}

// SetRewrite notes the plan that clients get, or would get.
func (s *Shape) SetRewrite(plan *ledger.Plan) {
	next := &rewrite{Text: clip(plan.Rewritten), Rules: plan.Rules, Hints: plan.Hints}
	s.mu.Lock()
	defer s.mu.Unlock()
	if last := s.record.Rewrite; last == nil || last.Text != next.Text || !slices.Equal(last.Rules, next.Rules) {
		s.record.Rewrite = next
		s.book.markDirty(s)
	}
}

// DropRewrite notes that planning found none. Verdicts about other bands of
// the literals outweigh that.
func (s *Shape) DropRewrite() []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record.Rewrite == nil || len(s.record.Trials) > 0 || s.override() != "" {
		return nil
	}
	s.record.Rewrite, s.record.Why = nil, "it has no rewrite any more"
	s.touch()
	return []Change{{To: ledger.Untouched, Why: s.record.Why}}
}
