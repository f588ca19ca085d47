package ledger

import "time"

// Basis says what a shape's speedup and savings rest on.
type Basis string

// The bases, from firmest to weakest. A shape with none has the empty Basis.
const (
	// Shadowed: both texts were timed side by side on the same values.
	Shadowed Basis = "shadow"
	// Live: clients' calls were timed in both forms, at different moments.
	Live Basis = "live"
	// Estimated: only the cost model speaks.
	Estimated Basis = "estimate"
)

// MalformedText stands in for the text of a statement with a syntax error.
const MalformedText = "/* a statement with a syntax error */"

// liveCalls is how many calls of each form make a live measurement.
const liveCalls = 3

// Summary is a shape's line in /api/queries.
type Summary struct {
	Digest         string   `json:"digest"`
	Database       string   `json:"database"`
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
	// PotentialSeconds is what the rewrite would have saved on the calls that it was held back from.
	PotentialSeconds float64 `json:"potential_seconds"`
}

// Detail is all that is kept of a shape. Lists are oldest first.
type Detail struct {
	Summary
	FirstSeen        time.Time          `json:"first_seen"`
	Plan             *Plan              `json:"plan"`
	OriginalSeconds  []float32          `json:"original_seconds"`
	RewrittenSeconds []float32          `json:"rewritten_seconds"`
	Comparisons      []ComparisonRecord `json:"comparisons"`
	Changes          []Change           `json:"changes"`
}

// ComparisonRecord is a Comparison as the API shows it.
type ComparisonRecord struct {
	Time             time.Time `json:"time"`
	Verdict          Verdict   `json:"verdict"`
	Reason           string    `json:"reason"`
	OriginalSeconds  float64   `json:"original_seconds"`
	RewrittenSeconds float64   `json:"rewritten_seconds"`
}

// Change is a change of state.
type Change struct {
	Time     time.Time `json:"time"`
	State    State     `json:"state"`
	Evidence string    `json:"evidence"`
}

// Summary returns the account's sums.
func (s *Shape) Summary() Summary {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.summary()
}

// Detail returns a copy of the whole account.
func (s *Shape) Detail() Detail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return Detail{
		Summary: s.summary(), FirstSeen: s.opened, Plan: s.plan.Encodable(),
		OriginalSeconds:  s.latencies[0].oldestFirst(),
		RewrittenSeconds: s.latencies[1].oldestFirst(),
		Comparisons:      listed(s.comparisons),
		Changes:          listed(s.changes),
	}
}

func (s *Shape) summary() Summary {
	originalCalls, originalSeconds := s.original.read()
	rewrittenCalls, rewrittenSeconds := s.rewritten.read()
	failedCalls, failedSeconds := s.failed.read()
	out := Summary{
		Digest: s.digest, Database: s.database, Text: s.Text(),
		State: s.shownState(), Outcome: s.outcome.String(), Reason: s.reason, Rules: []string{}, Hints: []string{},
		Calls: originalCalls + rewrittenCalls + failedCalls, RewrittenCalls: rewrittenCalls,
		Errors: failedCalls, Fallbacks: s.fallbacks.Load(),
		Seconds: originalSeconds + rewrittenSeconds + failedSeconds,
		Match:   s.evidence.Match, Mismatch: s.evidence.Mismatch, Inconclusive: s.evidence.Inconclusive,
	}
	if s.plan != nil && len(s.plan.Rules) > 0 {
		out.Rules = s.plan.Rules
	}
	if s.plan != nil && len(s.plan.Hints) > 0 {
		out.Hints = s.plan.Hints
	}
	before, after, basis := s.meanSeconds()
	if basis == "" || before <= 0 || after <= 0 {
		return out
	}
	out.Basis, out.Speedup = basis, before/after
	out.SavedSeconds = float64(rewrittenCalls) * (before - after)
	if s.evidence.Mismatch == 0 {
		out.PotentialSeconds = float64(s.held.Load()) * max(before-after, 0)
	}
	return out
}

// meanSeconds returns the time of one call in each form, on the firmest basis.
func (s *Shape) meanSeconds() (before, after float64, basis Basis) {
	if timed := float64(s.evidence.Timed); timed > 0 {
		return s.evidence.Original.Seconds() / timed, s.evidence.Rewritten.Seconds() / timed, Shadowed
	}
	originalCalls, before := s.original.read()
	rewrittenCalls, after := s.rewritten.read()
	before /= float64(max(originalCalls, 1))
	after /= float64(max(rewrittenCalls, 1))
	if min(originalCalls, rewrittenCalls) >= liveCalls {
		return before, after, Live
	}
	if s.plan == nil || finite(s.plan.EstimatedSpeedup) <= 0 {
		return 0, 0, ""
	}
	if rewrittenCalls > 0 {
		return after * s.plan.EstimatedSpeedup, after, Estimated
	}
	return before, before / s.plan.EstimatedSpeedup, Estimated
}
