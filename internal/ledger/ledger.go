// Package ledger keeps bounded accounts of what the proxy did, per shape and
// over time. It holds no literals, and recording a call never waits for a lock.
package ledger

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"strings"
	"sync"
	"time"
)

// Config holds the ledger's settings.
type Config struct {
	MaxShapes int `mapstructure:"max_shapes" help:"How many shapes the page and /api/queries keep accounts of; those that matter least make room."`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config { return Config{MaxShapes: 10000} }

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	if c.MaxShapes < 1 {
		return errors.New("max_shapes must be at least 1")
	}
	return nil
}

// maxText bounds the text kept for a shape.
const maxText = 16 << 10

// Ledger holds the accounts. Its methods are safe for concurrent use.
type Ledger struct {
	limit int

	mu      sync.RWMutex
	shapes  map[string]*Shape
	retired Totals

	traffic traffic
}

// New returns an empty ledger.
func New(config Config) *Ledger {
	return &Ledger{limit: max(config.MaxShapes, 1), shapes: map[string]*Shape{}}
}

// Digest names the shape of a text without literals, as run in a database.
func Digest(database, text string) string {
	sum := sha256.Sum256([]byte(database + "\x00" + text))
	return hex.EncodeToString(sum[:8])
}

// Shape returns a shape's account, opening it if need be. text must hold no
// literals. The call takes a lock, so keep the result: it stays usable for
// ever, since an account that was dropped reopens at its next use.
func (l *Ledger) Shape(digest, database, text string) *Shape {
	if shape := l.Find(digest); shape != nil {
		return shape
	}
	if len(text) > maxText {
		text = strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return l.admit(&Shape{ledger: l, digest: digest, database: database, text: text})
}

// Find returns the open account with the given digest, or nil.
func (l *Ledger) Find(digest string) *Shape {
	l.mu.RLock()
	defer l.mu.RUnlock()
	return l.shapes[digest]
}

func (l *Ledger) admit(shape *Shape) *Shape {
	l.mu.Lock()
	defer l.mu.Unlock()
	if present := l.shapes[shape.digest]; present != nil {
		return present
	}
	if len(l.shapes) >= l.limit {
		l.makeRoom()
	}
	shape.opened = time.Now()
	l.shapes[shape.digest] = shape
	return shape
}

// makeRoom drops the least important of a few accounts taken at random, so
// that a flood of new shapes costs a constant time each.
func (l *Ledger) makeRoom() {
	const candidates = 16
	var (
		victim *Shape
		least  importance
		seen   int
	)
	for _, shape := range l.shapes {
		if weight := shape.importance(); victim == nil || weight.less(least) {
			victim, least = shape, weight
		}
		if seen++; seen == candidates {
			break
		}
	}
	victim.dropped.Store(true)
	l.retired.add(victim.Summary())
	l.retired.Dropped++
	delete(l.shapes, victim.digest)
}

func (l *Ledger) open() ([]*Shape, Totals) {
	l.mu.RLock()
	defer l.mu.RUnlock()
	shapes := make([]*Shape, 0, len(l.shapes))
	for _, shape := range l.shapes {
		shapes = append(shapes, shape)
	}
	return shapes, l.retired
}

// Summaries returns every open account, in no particular order.
func (l *Ledger) Summaries() []Summary {
	shapes, _ := l.open()
	summaries := make([]Summary, len(shapes))
	for i, shape := range shapes {
		summaries[i] = shape.Summary()
	}
	return summaries
}

// Totals sums the accounts. Shapes, InUse and States leave out those that were dropped.
type Totals struct {
	Shapes                int           `json:"shapes"`
	InUse                 int           `json:"rewrites_in_use"`
	Dropped               uint64        `json:"dropped_shapes"`
	States                map[State]int `json:"states"`
	Seconds               float64       `json:"seconds"`
	MeasuredSavedSeconds  float64       `json:"measured_saved_seconds"`
	EstimatedSavedSeconds float64       `json:"estimated_saved_seconds"`
	PotentialSeconds      float64       `json:"potential_seconds"`
	Match                 uint64        `json:"match"`
	Mismatch              uint64        `json:"mismatch"`
	Inconclusive          uint64        `json:"inconclusive"`
}

func (t *Totals) add(s Summary) {
	t.Seconds += s.Seconds
	if s.Basis == Estimated {
		t.EstimatedSavedSeconds += s.SavedSeconds
	} else {
		t.MeasuredSavedSeconds += s.SavedSeconds
		t.PotentialSeconds += s.PotentialSeconds
	}
	t.Match += s.Match
	t.Mismatch += s.Mismatch
	t.Inconclusive += s.Inconclusive
}

// Totals returns the sums over all accounts.
func (l *Ledger) Totals() Totals {
	shapes, totals := l.open()
	totals.Shapes, totals.States = len(shapes), map[State]int{}
	for _, shape := range shapes {
		summary := shape.Summary()
		totals.add(summary)
		totals.States[summary.State]++
		if summary.Outcome == Rewritten.String() {
			totals.InUse++
		}
	}
	return totals
}
