package registry

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// MalformedText stands in for the text of a statement with a syntax error.
const MalformedText = "/* a statement with a syntax error */"

// How much of a shape's past is kept in memory.
const (
	keptLatencies   = 48
	keptComparisons = 48
	keptChanges     = 16
)

// Shape is all that is known of one shape. Its methods are safe for concurrent use.
type Shape struct {
	registry               *Registry
	digest, database, text string
	opened                 time.Time

	malformed atomic.Bool
	revision  atomic.Uint64
	// Calls that failed are kept apart, since their times say nothing of speed.
	original, rewritten, failed tally
	held, fallbacks             atomic.Uint64

	mu     sync.Mutex
	record Record
	// stored says that the record is worth keeping across restarts.
	stored, evicted bool
	// entered says that this proxy has planned it, and so knows its own environment.
	entered bool
	// foundRows counts the calls after which a client may have read FOUND_ROWS().
	foundRows   uint64
	last        Call
	credited    credited
	latencies   [2]latencies // the original's, then the rewritten text's
	comparisons []ComparisonRecord
	changes     []Change
	planning    planning
	queue       queueing
	// family is read through kin.
	family  *family
	tenancy tenancy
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

// lock returns the shape with its lock held. One that was evicted meanwhile, as
// during a long comparison, is opened again, so that no quarantine is lost.
func (s *Shape) lock() *Shape {
	for s.mu.Lock(); s.evicted; s.mu.Lock() {
		s.mu.Unlock()
		s = s.registry.Open(Identity{s.digest, s.database, s.text})
	}
	return s
}

// Call is one statement of a shape.
type Call struct {
	Outcome Outcome
	// Reason says why the call was not rewritten.
	Reason string
	// Plan may be nil, which keeps the last one.
	Plan    *recipe.Description
	Backend time.Duration
	Failed  bool
	// Malformed marks a syntax error. A stray quote turns a literal's content
	// into what looks like names, so such a shape's text is not shown.
	Malformed bool
}

// Count enters a call in the accounts. It does not allocate, and where another
// goroutine is using the shape it counts the call but keeps no sample of it.
func (s *Shape) Count(call Call) {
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
	if call.Plan == nil {
		call.Plan = s.last.Plan
	}
	if s.last = call; !call.Failed {
		s.latencies[side].add(call.Backend)
	}
	s.mu.Unlock()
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
	if l.added <= keptLatencies {
		return append([]float32{}, l.seconds[:l.added]...)
	}
	return slices.Concat(l.seconds[l.added%keptLatencies:], l.seconds[:l.added%keptLatencies])
}

// changed notes a change of state, to be stored and then logged.
func (s *Shape) changed(change change) {
	if state := s.state(); len(s.changes) == 0 || s.changes[len(s.changes)-1].State != state {
		s.changes = keepLast(s.changes, Change{Time: time.Now(), State: state, Evidence: change.why}, keptChanges)
	}
	s.touch()
	s.shareFindings()
	change.shape = s
	s.registry.announce(change)
}

func (s *Shape) touch() {
	s.stored = true
	s.registry.markDirty(s.digest)
}
