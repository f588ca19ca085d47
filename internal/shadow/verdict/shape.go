package verdict

import (
	"slices"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/ledger"
)

// maxTrials bounds the pairs of band and plan that one shape remembers.
const maxTrials = 48

// Case is what the optimizer offers for a statement.
type Case struct {
	// Band names the selectivity of its literals.
	Band string
	// Schema changes with the definition of any table that it reads, and with
	// the server's version.
	Schema uint64
	// Plans are the candidates' ids, the most promising first.
	Plans []string
}

// Run is one comparison of one plan.
type Run struct {
	ledger.Comparison
	Plan string
	// Stopped says that the plan or its original ran too long.
	Stopped bool
	// RunnerUp keeps the run out of the shape's totals.
	RunnerUp bool
}

// record is a shape as it is stored, in format 1.
type record struct {
	Database string `json:"database"`
	Text     string `json:"text"`
	// Rewrite is missing from the records of earlier releases.
	Rewrite *rewrite `json:"rewrite,omitempty"`
	// Control is the operator's Pinned or Blocked, if any.
	Control ledger.State `json:"control,omitempty"`
	// Quarantine says what differed, if an answer ever did.
	Quarantine string `json:"quarantine,omitempty"`
	// Band is the one whose state changed last, and Why that change's evidence.
	Band    string    `json:"band"`
	Why     string    `json:"why"`
	Totals  totals    `json:"totals"`
	Trials  []*trial  `json:"trials"`
	Updated time.Time `json:"updated"`
}

type totals struct {
	Match        uint64        `json:"match"`
	Mismatch     uint64        `json:"mismatch"`
	Inconclusive uint64        `json:"inconclusive"`
	Timed        uint64        `json:"timed"`
	Original     time.Duration `json:"original"`
	Rewritten    time.Duration `json:"rewritten"`
}

func (t *totals) add(run Run) {
	switch run.Verdict {
	case ledger.Match:
		t.Match++
	case ledger.Inconclusive:
		t.Inconclusive++
	case ledger.Mismatch:
		t.Mismatch++
		return
	}
	if run.Original > 0 && run.Rewritten > 0 {
		t.Timed++
		t.Original += run.Original
		t.Rewritten += run.Rewritten
	}
}

// Shape is all that is known of one shape. It is safe for concurrent use.
type Shape struct {
	book   *Book
	digest string

	mu     sync.Mutex
	record record
}

// Change is a change of state: of a plan in a band, or else of the whole shape.
type Change struct {
	Band, Plan string
	To         ledger.State
	Why        string
}

// Standing is what the evidence says about a Case.
type Standing struct {
	// Override is Blocked, Quarantined or Pinned, if one of them holds.
	Override ledger.State
	// Winner is the position of the fastest promoted plan, and Harmless of the
	// first that was not found slower. Each is -1 if there is none.
	Winner, Harmless int
	// Unproven says that a plan is still proving, and Doubted that the winner
	// has slowed down.
	Unproven, Doubted bool
	// Compared is when the case last was, and Original how long its original takes.
	Compared time.Time
	Original time.Duration
}

// Standing looks a case up. A nil Shape is one of which nothing is known.
func (s *Shape) Standing(c *Case) Standing {
	if s == nil {
		return Standing{Winner: -1, Unproven: true}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	standing := Standing{Override: s.override(), Winner: -1, Harmless: -1}
	var best float64
	for i, plan := range c.Plans {
		t := s.find(c, plan)
		if standing.Harmless < 0 && (t == nil || !t.Slower) {
			standing.Harmless = i
		}
		if t != nil {
			standing.Original = max(standing.Original, t.usual.Original)
		}
		if t == nil || t.State == ledger.Proving {
			standing.Unproven = true
			continue
		}
		if t.Compared.After(standing.Compared) {
			standing.Compared = t.Compared
		}
		if t.State == ledger.Promoted && t.usual.speedup() > best {
			standing.Winner, standing.Doubted, best = i, t.doubted, t.usual.speedup()
		}
	}
	return standing
}

func (s *Shape) override() ledger.State {
	if s.record.Quarantine != "" && s.record.Control != ledger.Blocked {
		return ledger.Quarantined
	}
	return s.record.Control
}

func (s *Shape) find(c *Case, plan string) *trial {
	for _, t := range s.record.Trials {
		if t.Band == c.Band && t.Plan == plan && t.Schema == c.Schema {
			return t
		}
	}
	return nil
}

// Expire drops the trials that were about another schema.
func (s *Shape) Expire(schema uint64) []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.expire(schema)
}

func (s *Shape) expire(schema uint64) []Change {
	before := len(s.record.Trials)
	if s.record.Trials = slices.DeleteFunc(s.record.Trials, func(t *trial) bool { return t.Schema != schema }); len(s.record.Trials) == before {
		return nil
	}
	s.record.Why = "a table's definition or the server's version changed"
	s.touch()
	return []Change{{To: ledger.Proving, Why: s.record.Why}}
}

// Enter opens a trial for each of the case's plans that has none.
func (s *Shape) Enter(c *Case) []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	changes := s.expire(c.Schema)
	for _, plan := range c.Plans {
		if s.find(c, plan) == nil {
			changes = append(changes, s.changed(s.add(c, plan), "a rewrite is to be proven"))
		}
	}
	return changes
}

func (s *Shape) add(c *Case, plan string) *trial {
	if trials := s.record.Trials; len(trials) >= maxTrials {
		oldest := slices.MinFunc(trials, func(a, b *trial) int { return a.Compared.Compare(b.Compared) })
		s.record.Trials = slices.DeleteFunc(trials, func(t *trial) bool { return t == oldest })
	}
	t := &trial{Band: c.Band, Plan: plan, Schema: c.Schema, State: ledger.Proving, Compared: time.Now()}
	s.record.Trials = append(s.record.Trials, t)
	return t
}

// Contenders returns the positions of the plans that the next comparison should
// run: those still proving, else the promoted ones, else all.
func (s *Shape) Contenders(c *Case) []int {
	s.mu.Lock()
	defer s.mu.Unlock()
	var proving, promoted, all []int
	for i, plan := range c.Plans {
		all = append(all, i)
		switch t := s.find(c, plan); {
		case t == nil || t.State == ledger.Proving || t.doubted:
			proving = append(proving, i)
		case t.State == ledger.Promoted:
			promoted = append(promoted, i)
		}
	}
	switch {
	case proving != nil:
		return proving
	case promoted != nil:
		return promoted
	}
	return all
}

// Record takes in the runs of one comparison.
func (s *Shape) Record(c *Case, runs []Run) []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	var changes []Change
	for _, run := range runs {
		if !run.RunnerUp {
			s.record.Totals.add(run)
		}
		if run.Verdict == ledger.Mismatch {
			if s.record.Quarantine == "" {
				s.record.Quarantine = "the answers differed: " + run.Reason
				changes = append(changes, Change{Band: c.Band, Plan: run.Plan, To: ledger.Quarantined, Why: s.record.Quarantine})
			}
		} else if t := s.find(c, run.Plan); t != nil {
			t.Compared = time.Now()
			if why := t.record(run, s.book.policy); why != "" {
				changes = append(changes, s.changed(t, why))
			}
		}
	}
	s.touch()
	return changes
}

// Watch takes in the time of a client's call that a plan answered.
func (s *Shape) Watch(c *Case, plan int, took time.Duration) []Change {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t := s.find(c, c.Plans[plan]); t != nil && t.State == ledger.Promoted {
		if why := t.watch(took); why != "" {
			return []Change{s.changed(t, why)}
		}
	}
	return nil
}

func (s *Shape) changed(t *trial, why string) Change {
	s.record.Band = t.Band
	if s.bandState() == t.State {
		s.record.Why = why
	}
	s.touch()
	return Change{Band: t.Band, Plan: t.Plan, To: t.State, Why: why}
}

func (s *Shape) touch() {
	s.record.Updated = time.Now()
	s.book.markDirty(s)
}
