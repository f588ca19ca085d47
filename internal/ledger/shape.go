package ledger

import (
	"sync"
	"sync/atomic"
	"time"
)

// How much of a shape's past is kept.
const (
	keptLatencies   = 48
	keptComparisons = 48
	keptChanges     = 16
)

// Shape is one shape's account. Its methods are safe for concurrent use.
type Shape struct {
	ledger                 *Ledger
	digest, database, text string
	opened                 time.Time

	dropped   atomic.Bool
	malformed atomic.Bool
	successor atomic.Pointer[Shape]

	// Calls that failed are kept apart, since their times say nothing of speed.
	original, rewritten, failed tally
	held, fallbacks             atomic.Uint64

	mu          sync.Mutex
	plan        *Plan
	outcome     Outcome
	reason      string
	state       State
	evidence    Evidence
	latencies   [2]latencies // the original's, then the rewritten text's
	comparisons []ComparisonRecord
	changes     []Change
}

type tally struct {
	calls atomic.Uint64
	time  atomic.Int64
}

func (t *tally) add(took time.Duration) {
	t.calls.Add(1)
	t.time.Add(int64(took))
}

func (t *tally) read() (calls uint64, seconds float64) {
	return t.calls.Load(), time.Duration(t.time.Load()).Seconds()
}

// Call is one statement of a shape.
type Call struct {
	Outcome Outcome
	// Reason says why the call was not rewritten.
	Reason string
	// Plan may be nil, which keeps the last one.
	Plan    *Plan
	Backend time.Duration
	Failed  bool
	// Malformed marks a syntax error. A stray quote turns a literal's content
	// into what looks like names, so such a shape's text is not shown.
	Malformed bool
}

// Digest returns the shape's name in the API, spans and logs.
func (s *Shape) Digest() string { return s.digest }

// Database returns the default database that the shape runs in.
func (s *Shape) Database() string { return s.database }

// Text returns the statement without its literals, or MalformedText.
func (s *Shape) Text() string {
	if s.malformed.Load() && s.original.calls.Load()+s.rewritten.calls.Load() == 0 {
		return MalformedText
	}
	return s.text
}

// current returns the open account for this shape's digest.
func (s *Shape) current() *Shape {
	if !s.dropped.Load() {
		return s
	}
	if next := s.successor.Load(); next != nil && !next.dropped.Load() {
		return next
	}
	next := s.ledger.admit(s.reopened())
	s.successor.Store(next)
	return next
}

// reopened returns an empty account that keeps the plan and state, which
// nobody would set again.
func (s *Shape) reopened() *Shape {
	last := s
	if next := s.successor.Swap(nil); next != nil {
		last = next
	}
	last.mu.Lock()
	defer last.mu.Unlock()
	return &Shape{ledger: s.ledger, digest: s.digest, database: s.database, text: s.text, plan: last.plan, state: last.state}
}

// Record counts a call. It does not allocate, and where another goroutine is
// using the account it counts the call but keeps no sample of it.
func (s *Shape) Record(call Call) {
	s = s.current()
	side := 0
	switch {
	case call.Failed:
		s.failed.add(call.Backend)
		if call.Malformed {
			s.malformed.Store(true)
		}
	case call.Outcome == Rewritten:
		s.rewritten.add(call.Backend)
		side = 1
	default:
		s.original.add(call.Backend)
	}
	if call.Outcome == Held && !call.Failed {
		s.held.Add(1)
	} else if call.Outcome == FellBack {
		s.fallbacks.Add(1)
	}
	if !s.mu.TryLock() {
		return
	}
	s.outcome, s.reason = call.Outcome, call.Reason
	if call.Plan != nil {
		s.plan = call.Plan
	}
	if !call.Failed {
		s.latencies[side].add(call.Backend)
	}
	s.mu.Unlock()
}

// SetPlan records a plan that was made away from a client's call.
func (s *Shape) SetPlan(plan *Plan) {
	s = s.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.plan = plan
}

// SetState records a change of state with its evidence, in words without
// literals. The empty state lets the state follow the calls again.
func (s *Shape) SetState(state State, evidence string) {
	s = s.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	if state == s.state {
		return
	}
	s.state = state
	s.changes = keepLast(s.changes, Change{Time: time.Now(), State: s.shownState(), Evidence: evidence}, keptChanges)
}

// SetEvidence replaces the sums of comparisons: with stored ones after a
// restart, or with none after a reset.
func (s *Shape) SetEvidence(evidence Evidence) {
	s = s.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.evidence, s.comparisons = evidence, nil
}

// Compared records a shadow comparison.
func (s *Shape) Compared(c Comparison) {
	s = s.current()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch c.Verdict {
	case Match:
		s.evidence.Match++
	case Mismatch:
		s.evidence.Mismatch++
	case Inconclusive:
		s.evidence.Inconclusive++
	}
	if c.Verdict != Mismatch && c.Original > 0 && c.Rewritten > 0 {
		s.evidence.Timed++
		s.evidence.Original += c.Original
		s.evidence.Rewritten += c.Rewritten
	}
	s.comparisons = keepLast(s.comparisons, ComparisonRecord{
		Time: time.Now(), Verdict: c.Verdict, Reason: c.Reason,
		OriginalSeconds: c.Original.Seconds(), RewrittenSeconds: c.Rewritten.Seconds(),
	}, keptComparisons)
}

func (s *Shape) shownState() State {
	switch {
	case s.state != "":
		return s.state
	case s.outcome == Rewritten:
		return Active
	case s.outcome == Held:
		return Proving
	}
	return Untouched
}

// importance orders accounts for dropping: those that an operator must see
// stay longest, then those with a rewrite, then those that took most time.
type importance struct {
	class int
	time  int64
}

func (a importance) less(b importance) bool {
	return a.class < b.class || a.class == b.class && a.time < b.time
}

func (s *Shape) importance() importance {
	s.mu.Lock()
	defer s.mu.Unlock()
	weight := importance{time: s.original.time.Load() + s.rewritten.time.Load() + s.failed.time.Load()}
	switch state := s.shownState(); {
	case state == Quarantined || state == Pinned || state == Blocked || s.evidence.Mismatch > 0:
		weight.class = 2
	case state != Untouched:
		weight.class = 1
	}
	return weight
}

// latencies is a ring of the latest run times, in seconds.
type latencies struct {
	seconds [keptLatencies]float32
	added   uint64
}

func (l *latencies) add(took time.Duration) {
	l.seconds[l.added%keptLatencies] = float32(took) / float32(time.Second)
	l.added++
}

func (l *latencies) oldestFirst() []float32 {
	kept := min(l.added, keptLatencies)
	out := make([]float32, kept)
	for i := range kept {
		out[i] = l.seconds[(l.added-kept+i)%keptLatencies]
	}
	return out
}

func keepLast[T any](list []T, item T, limit int) []T {
	if len(list) == limit {
		list = list[:copy(list, list[1:])]
	}
	return append(list, item)
}
