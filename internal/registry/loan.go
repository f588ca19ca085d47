package registry

import (
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// loan is a database's own evidence on a recipe that others vouch for. Their
// word covers one call. Further ones need the original to have been slower here.
type loan struct {
	// calls counts those that were sent on trust. took is the time of the last, once it has ended.
	calls int
	took  time.Duration
	ended time.Time
	// original is how long the original ran with such a call's literals, before it ended or was stopped.
	original time.Duration
}

// borrows reports whether a recipe that is not proven here may be sent.
func (s *Shape) borrows(p *Proof) bool {
	return s.isVouchedFor(p) && (s.gainsHere(p) || !p.heard.slower && (p.loan.calls == 0 || p.loan.isExtended(p.heard)))
}

// isExtended reports whether one more call may go on trust, since the budget has
// not paid for the original's timing. Otherwise thousands of tenants that call
// seldom would each get the original on their second call.
func (l *loan) isExtended(heard testimony) bool {
	const mostCalls, patience = 8, 2 * time.Second
	return l.calls < mostCalls && l.original == 0 && l.took > 0 && 2*l.took < heard.original && time.Since(l.ended) > patience
}

func (l *loan) noteCall(took time.Duration) {
	if l.calls > 0 && l.took == 0 {
		l.took, l.ended = took, time.Now()
	}
}

// gainsHere is for a recipe that is vouched for, and so has won all its own timings.
func (s *Shape) gainsHere(p *Proof) bool {
	if len(p.Original) > 0 {
		return true
	}
	original := p.loan.original
	for _, band := range s.record.Bands {
		if len(band.Original) > 0 && band.proof(p.Recipe) == p {
			original = band.Original.median()
		}
	}
	return p.loan.took > 0 && s.registry.options.Policy.gains(original, p.loan.took)
}

// trialLimit is how long the original has to run to show that a borrowed call
// gained, or 0 if that is not in question. It costs less than that call saved.
func (s *Shape) trialLimit(p *Proof) time.Duration {
	const leastLead = 1.5
	if p.loan.took == 0 || p.loan.original > 0 || !s.isVouchedFor(p) || s.gainsHere(p) {
		return 0
	}
	return time.Duration(max(s.registry.options.Policy.MinSpeedup, leastLead)*float64(p.loan.took)) + leastSaving
}

// NoteBorrowed says that a call is sent of which Choose said OnTrust.
func (s *Shape) NoteBorrowed(offer *recipe.Offer, position int) {
	s.editLoan(offer, position, func(l *loan) { l.calls, l.took = l.calls+1, 0 })
}

// NoteOriginalRan says how long the original ran, within a Task's OriginalFor.
func (s *Shape) NoteOriginalRan(offer *recipe.Offer, position int, ran time.Duration) {
	s.editLoan(offer, position, func(l *loan) { l.original = max(ran, 1) })
}

func (s *Shape) editLoan(offer *recipe.Offer, position int, edit func(*loan)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.record.bandFor(offer).proof(offer.Candidates[position].ID); p != nil {
		edit(&p.loan)
	}
}
