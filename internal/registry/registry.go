// Package registry owns all that is known of each shape: the operator's
// controls, its recipes, their evidence and its accounts. The relay, the page,
// the API and the commands all read the same record. It holds no literals.
package registry

import (
	"cmp"
	"crypto/rand"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/recipe"
)

// Config holds the registry's settings.
type Config struct {
	MaxShapes int `mapstructure:"max_shapes" help:"How many shapes the proxy keeps track of; those that matter least make room. The same shape in further databases does not count, up to five times this number in all."`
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

// Options are what a Registry works with.
type Options struct {
	Config
	// MaxStored bounds the shapes in the store.
	MaxStored int
	Policy    Policy
	// Switches are the mode and the rules as the settings have them.
	Switches Switches
	// Store is nil if nothing is to outlast the process.
	Store Store
	// Roster is nil unless other proxies share the store.
	Roster Roster
	// Accounts names the file that keeps the counts and times, if any.
	Accounts string
	Logger   *slog.Logger
}

// Registry holds the shapes. Its methods are safe for concurrent use, and
// finding a shape takes no lock.
type Registry struct {
	options  Options
	switches switchboard
	index    sync.Map // digest to *Shape
	// partial counts the records of format 1 that shapes may inherit from.
	partial  atomic.Int64
	families families
	// accountedCalls belongs to whoever saves the accounts.
	accountedCalls uint64

	// mu is taken before a shape's lock.
	mu      sync.Mutex
	shapes  map[string]*Shape
	retired Totals

	storage
	claims     claimBook
	membership membership
}

// New returns a registry, which must be closed. If its store cannot be read,
// Problem says so and it is tried again.
func New(options Options) *Registry {
	options.Logger = cmp.Or(options.Logger, slog.New(slog.DiscardHandler))
	r := &Registry{options: options, shapes: map[string]*Shape{}}
	r.switches.configure(options.Switches)
	if r.claims.held, r.claims.unstored = map[string]Work{}, map[int64]time.Duration{}; r.shared() {
		r.claims.holder = rand.Text()[:12]
	}
	r.startStorage()
	return r
}

// Identity is what makes a shape known. Text must hold no literals.
type Identity struct{ Digest, Database, Text string }

// Find returns the shape with the given digest, or nil.
func (r *Registry) Find(digest string) *Shape {
	found, _ := r.index.Load(digest)
	shape, _ := found.(*Shape)
	return shape
}

// Open returns a shape, adding it if need be.
func (r *Registry) Open(id Identity) *Shape {
	if shape := r.Find(id.Digest); shape != nil && (shape.text != "" || id.Text == "") {
		return shape
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.admit(&Shape{registry: r, digest: id.Digest, database: id.Database, text: recipe.Clip(id.Text)})
}

// admit returns the shape of that digest, which is the given one unless there is one already.
func (r *Registry) admit(shape *Shape) *Shape {
	switch present := r.shapes[shape.digest]; {
	case present != nil && (present.text != "" || shape.text == ""):
		return present
	case present != nil:
		// It was blocked before anybody had seen it, and now has a text.
		present.mu.Lock()
		defer present.mu.Unlock()
		shape.record, shape.changes, present.evicted = *decodeRecord(present.record.encode()), slices.Clone(present.changes), true
		shape.touch()
	case r.lacksRoomFor(shape):
		r.evict(r.shapes)
	}
	shape.opened = time.Now()
	r.shapes[shape.digest] = shape
	r.index.Store(shape.digest, shape)
	return shape
}

// evict drops the least important of a few shapes taken at random, so that a
// flood of new shapes costs a constant time each. Protected ones always stay.
func (r *Registry) evict(among map[string]*Shape) bool {
	const candidates = 16
	var (
		victim *Shape
		least  importance
		seen   int
	)
	for _, shape := range among {
		weight, evictable := shape.importance()
		if !evictable {
			continue
		}
		if victim == nil || weight.less(least) {
			victim, least = shape, weight
		}
		if seen++; seen == candidates {
			break
		}
	}
	return victim != nil && r.retire(victim, among)
}

func (r *Registry) retire(shape *Shape, among map[string]*Shape) bool {
	shape.mu.Lock()
	defer shape.mu.Unlock()
	if shape.record.protected() {
		return false
	}
	r.retired.add(shape.summary())
	r.families.leave(shape)
	shape.evicted = true
	r.retired.Dropped++
	delete(among, shape.digest)
	delete(r.shapes, shape.digest)
	r.index.Delete(shape.digest)
	if shape.stored {
		r.markDirty(shape.digest)
	}
	return true
}

// importance orders shapes for eviction: those with a promoted recipe, or
// that a lent one does not suit, stay longest, then those with any, then those that took most time.
type importance struct {
	class int
	time  int64
}

func (a importance) less(b importance) bool {
	return a.class < b.class || a.class == b.class && a.time < b.time
}

func (s *Shape) importance() (weight importance, evictable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	weight.time = s.original.time.Load() + s.rewritten.time.Load() + s.failed.time.Load()
	if slices.ContainsFunc(s.record.Recipes, func(e *Entry) bool { return s.promotedAnywhere(e.ID) != nil }) || s.tenancy.wantsSearch {
		weight.class = 2
	} else if len(s.record.Recipes) > 0 {
		weight.class = 1
	}
	return weight, !s.record.protected()
}

func (r *Registry) all() ([]*Shape, Totals) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.shapes)), r.retired
}
