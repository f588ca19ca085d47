package registry

import (
	"time"

	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/shadow"
)

// Summary is a shape's line in /api/queries.
type Summary struct {
	Digest   string `json:"digest"`
	Database string `json:"database"`
	// Family is the same for the shape in every database.
	Family         string   `json:"family"`
	Text           string   `json:"text"`
	State          State    `json:"state"`
	Outcome        string   `json:"outcome"` // of the last call, like Reason
	Reason         string   `json:"reason"`
	Rules          []string `json:"rules"`
	Hints          []string `json:"hints"`
	Calls          uint64   `json:"calls"`
	RewrittenCalls uint64   `json:"rewritten_calls"`
	Errors         uint64   `json:"errors"`
	Fallbacks      uint64   `json:"fallbacks"`
	Seconds        float64  `json:"seconds"`
	Match          uint64   `json:"match"`
	Mismatch       uint64   `json:"mismatch"`
	Inconclusive   uint64   `json:"inconclusive"`
	// Speedup is the original's time over the rewritten text's, or 0 if unknown.
	Speedup float64 `json:"speedup"`
	Basis   Basis   `json:"basis"`
	// SavedSeconds is negative where the rewrite lost time.
	SavedSeconds float64 `json:"saved_seconds"`
	SavedBasis   Basis   `json:"saved_basis"`
	// PotentialSeconds is what the rewrite would have saved on the calls that it was held back from.
	PotentialSeconds float64 `json:"potential_seconds"`
	// Proof says where the proof stands, and ProofDue when the budget should allow its next comparison.
	Proof    string    `json:"proof"`
	ProofDue time.Time `json:"proof_due,omitzero"`
	// InUse says that clients get a rewrite now, and otherwise Obstacle is the reason why not.
	InUse    bool   `json:"in_use"`
	Obstacle string `json:"obstacle"`
	// Proposed says that the rewrite is the operator's.
	Proposed bool `json:"proposed"`
	// Tables, which include those under views, are only for searching.
	Tables []string `json:"-"`
}

// Detail is all that is kept of a shape. Lists are oldest first.
type Detail struct {
	Summary
	FirstSeen        time.Time           `json:"first_seen"`
	Search           *Search             `json:"search,omitempty"`
	Plan             *recipe.Description `json:"plan"`
	OriginalSeconds  []float32           `json:"original_seconds"`
	RewrittenSeconds []float32           `json:"rewritten_seconds"`
	Comparisons      []ComparisonRecord  `json:"comparisons"`
	Changes          []Change            `json:"changes"`
	// Numbered is Text with :1, :2 and so on for the values, as Proposals name them.
	Numbered  string     `json:"numbered_text"`
	Proposals []Proposal `json:"proposals"`
}

// ComparisonRecord is a comparison as the API shows it.
type ComparisonRecord struct {
	Time             time.Time      `json:"time"`
	Verdict          shadow.Verdict `json:"verdict"`
	Reason           string         `json:"reason"`
	OriginalSeconds  float64        `json:"original_seconds"`
	RewrittenSeconds float64        `json:"rewritten_seconds"`
}

// Change is a change of state.
type Change struct {
	Time     time.Time `json:"time"`
	State    State     `json:"state"`
	Evidence string    `json:"evidence"`
}

// Summary returns the shape's state and sums.
func (s *Shape) Summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary()
}

// Detail returns a copy of all that is shown of the shape.
func (s *Shape) Detail() Detail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Detail{
		Summary: s.summary(), FirstSeen: s.opened, Plan: s.plan().Encodable(), Search: s.record.Search,
		OriginalSeconds: s.latencies[0].oldestFirst(), RewrittenSeconds: s.latencies[1].oldestFirst(),
		Comparisons: append([]ComparisonRecord{}, s.comparisons...), Changes: append([]Change{}, s.changes...),
		Numbered: proposal.Numbered(s.Text()), Proposals: s.proposals(),
	}
}

// plan describes the recipe that clients get or would get, or else one that is
// ruled out, or else the decision to leave the shape alone.
func (s *Shape) plan() *recipe.Description {
	if e, _ := s.leader(); e != nil {
		return e.description()
	}
	for _, e := range s.record.Recipes {
		if !e.Withdrawn && (e.Quarantine != "" || s.last.Plan == nil) {
			return e.description()
		}
	}
	return s.last.Plan
}

func (s *Shape) summary() Summary {
	originalCalls, originalSeconds := s.original.read()
	rewrittenCalls, rewrittenSeconds := s.rewritten.read()
	failedCalls, failedSeconds := s.failed.read()
	verdicts, plan := s.record.Verdicts, s.plan()
	if s.database == AllDatabases {
		verdicts = Verdicts{} // They count where they were found.
	}
	out := Summary{
		Digest: s.digest, Database: s.database, Family: s.familyName(), Text: s.Text(), State: s.state(), Proof: s.progress(),
		Outcome: s.last.Outcome.String(), Reason: s.last.Reason, Rules: []string{}, Hints: []string{},
		Calls: originalCalls + rewrittenCalls + failedCalls, RewrittenCalls: rewrittenCalls,
		Errors: failedCalls, Fallbacks: s.fallbacks.Load(),
		Seconds: originalSeconds + rewrittenSeconds + failedSeconds,
		Match:   verdicts.Match, Mismatch: verdicts.Mismatch, Inconclusive: verdicts.Inconclusive,
	}
	if out.State == Proving && s.queue.due.After(time.Now()) {
		out.ProofDue = s.queue.due
	}
	out.Obstacle = s.obstacle(out.State)
	if out.InUse = out.Obstacle == ""; plan != nil {
		out.Proposed, out.Tables = plan.Proposed, plan.Tables
		out.Rules, out.Hints = append(out.Rules, plan.Rules...), append(out.Hints, plan.Hints...)
	}
	s.addSavings(&out, plan)
	return out
}
