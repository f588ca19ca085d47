// Package verdict turns comparisons into the states of shapes, and keeps them
// across restarts. It holds no literals.
package verdict

import (
	"encoding/json"
	"iter"
	"strings"
	"sync"
	"time"
)

// maxText bounds each text kept for a shape, and with maxTrials a record's size.
const maxText = 4 << 10

func clip(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}

// Book holds the shapes. Finding one takes no lock, and only Flush waits for the disk.
type Book struct {
	policy Policy
	limit  int
	shapes sync.Map // digest to *Shape

	admission sync.Mutex
	count     int

	dirtyMu sync.Mutex
	dirty   map[string]struct{}

	storeMu sync.Mutex
	store   *store
}

// NewBook returns a book of at most limit shapes, in memory.
func NewBook(policy Policy, limit int) *Book {
	return &Book{policy: policy, limit: limit, dirty: map[string]struct{}{}}
}

// Load reads the store under dir, creating it if need be, and saves to it from
// then on. After an error the file is as it was, and the book works in memory.
func (b *Book) Load(dir string) error {
	store, records, err := openStore(dir)
	if err != nil {
		return err
	}
	b.store = store
	for digest, stored := range records {
		for _, t := range stored.Trials {
			t.summarize()
		}
		b.shapes.Store(digest, &Shape{book: b, digest: digest, record: stored})
		b.count++
	}
	for b.count > b.limit && b.makeRoom() {
	}
	return nil
}

// Find returns the shape with the given digest, or nil.
func (b *Book) Find(digest string) *Shape {
	found, _ := b.shapes.Load(digest)
	shape, _ := found.(*Shape)
	return shape
}

// All yields the shapes in no order.
func (b *Book) All() iter.Seq[*Shape] {
	return func(yield func(*Shape) bool) {
		for _, found := range b.shapes.Range {
			if shape, ok := found.(*Shape); ok && !yield(shape) {
				return
			}
		}
	}
}

// Open returns a shape, adding it if need be. It returns nil if the book is full
// of shapes that are pinned, blocked or quarantined, which are never dropped.
func (b *Book) Open(digest, database, text string) *Shape {
	b.admission.Lock()
	defer b.admission.Unlock()
	if shape := b.Find(digest); shape != nil {
		return shape
	}
	if b.count >= b.limit && !b.makeRoom() {
		return nil
	}
	shape := &Shape{book: b, digest: digest, record: record{Database: database, Text: clip(text), Updated: time.Now()}}
	b.shapes.Store(digest, shape)
	b.count++
	return shape
}

// makeRoom drops the shape that has gone longest without a comparison.
func (b *Book) makeRoom() bool {
	var (
		victim *Shape
		oldest time.Time
	)
	for shape := range b.All() {
		shape.mu.Lock()
		if shape.override() == "" && (victim == nil || shape.record.Updated.Before(oldest)) {
			victim, oldest = shape, shape.record.Updated
		}
		shape.mu.Unlock()
	}
	if victim == nil {
		return false
	}
	b.shapes.Delete(victim.digest)
	b.count--
	b.markDirty(victim)
	return true
}

func (b *Book) markDirty(shape *Shape) {
	b.dirtyMu.Lock()
	defer b.dirtyMu.Unlock()
	b.dirty[shape.digest] = struct{}{}
}

// Flush writes what has changed, and returns once it is on disk. What could
// not be written is tried again by the next call.
func (b *Book) Flush() error {
	b.storeMu.Lock()
	defer b.storeMu.Unlock()
	b.dirtyMu.Lock()
	dirty := b.dirty
	b.dirty = map[string]struct{}{}
	b.dirtyMu.Unlock()
	if b.store == nil || len(dirty) == 0 {
		return nil
	}
	err := b.save(dirty)
	if err != nil {
		b.dirtyMu.Lock()
		defer b.dirtyMu.Unlock()
		for digest := range dirty {
			b.dirty[digest] = struct{}{}
		}
	}
	return err
}

func (b *Book) save(digests map[string]struct{}) error {
	encoded := make(map[string][]byte, len(digests))
	for digest := range digests {
		var err error
		if encoded[digest], err = b.Find(digest).encode(); err != nil {
			return err
		}
	}
	return b.store.write(encoded)
}

func (s *Shape) encode() ([]byte, error) {
	if s == nil {
		return nil, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return json.Marshal(&s.record)
}

// Close flushes and releases the store.
func (b *Book) Close() error {
	err := b.Flush()
	b.storeMu.Lock()
	defer b.storeMu.Unlock()
	if b.store != nil {
		if closeErr := b.store.db.Close(); err == nil {
			err = closeErr
		}
		b.store = nil
	}
	return err
}
