package registry

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// SyncInterval is how often the store is read and written, and so about how
	// long a control takes to reach another proxy.
	SyncInterval = 500 * time.Millisecond
	// mostWritten bounds the records of one write, during which no other proxy can write.
	mostWritten = 200
)

// storage keeps the store and the registry up to date with each other.
type storage struct {
	loaded  atomic.Bool
	problem atomic.Pointer[string]

	// pendingMu is taken after a shape's lock.
	pendingMu sync.Mutex
	dirty     map[string]struct{}
	unlogged  []change

	// storeMu is taken before any other lock.
	storeMu sync.Mutex
	cursor  Cursor
	// inStore holds the shapes that the store has. If it is shared, bases holds
	// each one's record as it is there, which tells whose a change is.
	inStore       map[string]*Shape
	bases         map[string][]byte
	accountsSaved time.Time

	wake chan struct{}
	stop context.CancelFunc
	done chan struct{}
}

// change is a change of state: of a recipe in a band, or else of the whole shape.
type change struct {
	shape             *Shape
	to                State
	band, recipe, why string
}

func (r *Registry) startStorage() {
	r.dirty, r.inStore, r.bases = map[string]struct{}{}, map[string]*Shape{}, map[string][]byte{}
	r.wake, r.done = make(chan struct{}, 1), make(chan struct{})
	r.loaded.Store(r.options.Store == nil)
	_ = r.Flush() // Problem tells of a failure.
	var ctx context.Context
	ctx, r.stop = context.WithCancel(context.Background())
	go func() {
		defer close(r.done)
		ticker := time.NewTicker(SyncInterval)
		defer ticker.Stop()
		for {
			r.attend()
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				r.saveAccounts(accountsInterval)
			case <-r.wake:
			}
			_ = r.Flush()
		}
	}()
}

// Close saves what is left, and releases the store.
func (r *Registry) Close() error {
	r.stop()
	<-r.done
	if r.options.Store == nil {
		return nil
	}
	var err error
	if r.Loaded() {
		r.saveAccounts(0)
		r.claims.releaseAll()
		// The first may evict shapes, which the second deletes.
		if err = r.Flush(); err == nil {
			err = cmp.Or(r.Flush(), r.leave())
		}
	}
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	return errors.Join(err, r.options.Store.Close())
}

// Loaded reports whether the store's blocks and quarantines are known. Until
// then nothing may be rewritten.
func (r *Registry) Loaded() bool { return r.loaded.Load() }

// Problem says why the store cannot be read or written, or is empty.
func (r *Registry) Problem() string {
	if problem := r.problem.Load(); problem != nil {
		return *problem
	}
	return ""
}

func (r *Registry) markDirty(digests ...string) {
	r.pendingMu.Lock()
	defer r.pendingMu.Unlock()
	for _, digest := range digests {
		r.dirty[digest] = struct{}{}
	}
}

func (r *Registry) takeDirty() []string {
	r.pendingMu.Lock()
	defer r.pendingMu.Unlock()
	digests := slices.Collect(maps.Keys(r.dirty))
	clear(r.dirty)
	return digests
}

// announce has a change stored and then logged, without waiting for either.
func (r *Registry) announce(c change) {
	r.pendingMu.Lock()
	r.unlogged = append(r.unlogged, c)
	r.pendingMu.Unlock()
	r.flushSoon()
}

func (r *Registry) flushSoon() {
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// flushUnlessDown spares a worker the wait for a store that does not answer.
// Problem tells of a failure, and the write is tried again.
func (r *Registry) flushUnlessDown() {
	if r.Problem() == "" {
		_ = r.Flush()
	}
}

// Flush takes in what others have stored, and writes what has changed here.
// What could not be written is tried again by the next call.
func (r *Registry) Flush() error {
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	r.pendingMu.Lock()
	changes := r.unlogged
	r.unlogged = nil
	r.pendingMu.Unlock()
	var err error
	if r.options.Store == nil {
		r.takeDirty()
	} else if err = r.pull(); err == nil {
		err = r.push(nil)
	}
	for _, c := range changes {
		r.options.Logger.Log(context.Background(), levelOf(c.to), "state changed", "digest", c.shape.digest, "state", string(c.to),
			"evidence", c.why, "band", c.band, "plan", c.recipe, "statement", c.shape.Text())
	}
	return r.noteProblem(err)
}

const cutOffProblem = "the shared store cannot be used, so this proxy serves what it last knew: "

func (r *Registry) noteProblem(err error) error {
	var problem string
	switch {
	case err == nil:
	case !r.Loaded():
		problem = "nothing is rewritten until the store can be read: " + err.Error()
	case r.shared():
		problem = cutOffProblem + err.Error()
	default:
		problem = "new verdicts and controls cannot be stored: " + err.Error()
	}
	// A network's error names another port each time, so only the first is logged.
	if before := r.Problem(); before == "" && err != nil {
		r.options.Logger.Error("the store cannot be used, and is tried again until it can", "problem", problem)
	} else if before != "" && err == nil {
		r.options.Logger.Info("the store works again")
	}
	r.problem.Store(&problem)
	return err
}

func (r *Registry) pull() error {
	news, err := r.options.Store.Read(r.cursor)
	if err != nil {
		return err
	}
	if r.absorb(news); !r.Loaded() {
		r.loaded.Store(true)
		r.loadAccounts()
	}
	return nil
}

func (r *Registry) absorb(news Contents) {
	if news.Whole && r.Loaded() {
		r.options.Logger.Warn("the store may have lost writes or be a new one, so this proxy adds what it lacks")
		r.markDirty(slices.Collect(maps.Keys(r.inStore))...)
		maps.DeleteFunc(r.bases, func(digest string, _ []byte) bool { return news.Records[digest] == nil })
		news.Orders, news.Claims = cmp.Or(news.Orders, &Orders{}), cmp.Or(news.Claims, &Claims{})
	}
	if news.Orders != nil {
		r.absorbOrders(*news.Orders)
	}
	for digest, record := range news.Records {
		r.absorbRecord(digest, record, news.Older[digest])
	}
	// A lease is seen to be free only once the evidence that was gathered under it is here.
	r.claims.absorb(news.Claims, news.Now)
	r.cursor = news.Cursor
}

func (r *Registry) absorbRecord(digest string, theirs *Record, isOlder bool) {
	known := r.bases[digest]
	base := decodeRecord(known)
	if theirs == nil {
		delete(r.inStore, digest)
		delete(r.bases, digest)
		r.Find(digest).noteDeleted()
		return
	}
	if r.shared() {
		r.bases[digest] = theirs.encode()
	}
	s := r.Open(theirs.identity(digest)).lock()
	defer s.mu.Unlock()
	if theirs.Partial && !s.record.Partial {
		r.partial.Add(1)
	}
	r.inStore[digest], s.stored = s, true
	// Whoever gave a control may have known only the digest.
	if theirs.Text == "" && s.text != "" {
		s.touch()
	}
	// A record from before the last one that was read here has nothing to add, not even a block that was since lifted.
	if !isOlder || base.isBehind(theirs) || len(known) == 0 {
		s.absorb(base, theirs)
	}
}

// noteDeleted deals with a record that another proxy has evicted. It is stored again when it next changes.
func (s *Shape) noteDeleted() {
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.record.protected() {
		s.touch()
	}
}

// push writes all that has changed. If claim is set, there is a write in any
// case, and claim runs while no other proxy can write.
func (r *Registry) push(claim func()) error {
	hasOrders := r.switches.hasPending()
	if hasOrders {
		if err := r.addressOrders(); err != nil {
			return err
		}
	}
	// Claims are read first, so that a lease is never released before its evidence is stored.
	claims := r.claims.pending()
	digests := r.takeDirty()
	for len(digests) > mostWritten {
		if err := r.write(digests[:mostWritten], func(*Contents) {}); err != nil {
			r.markDirty(digests...)
			return err
		}
		digests = digests[mostWritten:]
	}
	if len(digests) == 0 && !hasOrders && !claims.due && claim == nil {
		return nil
	}
	var written Contents
	err := r.write(digests, func(change *Contents) {
		if claim != nil {
			claim()
		}
		change.Orders, change.Claims = r.switches.toStore(r.claims.now()), r.claims.toStore(claims)
		written = *change
	})
	if err != nil {
		r.markDirty(digests...)
		return err
	}
	r.switches.noteStored(written.Orders)
	r.claims.noteStored(written.Claims, claims)
	return nil
}

func (r *Registry) write(digests []string, add func(*Contents)) error {
	change := Contents{Records: map[string]*Record{}}
	cursor, err := r.options.Store.Update(r.cursor, func(news Contents) Contents {
		r.absorb(news)
		for _, digest := range digests {
			record := r.Find(digest).copyRecord()
			if base := r.bases[digest]; record == nil || base == nil || !bytes.Equal(base, record.encode()) {
				change.Records[digest] = record
			}
		}
		add(&change)
		return change
	})
	if err != nil {
		return err
	}
	r.cursor = cursor
	for digest, record := range change.Records {
		delete(r.bases, digest)
		if r.inStore[digest] = r.Find(digest); record == nil || r.inStore[digest] == nil {
			delete(r.inStore, digest)
		} else if r.shared() {
			r.bases[digest] = record.encode()
		}
	}
	r.trim()
	return nil
}

// trim evicts the shapes that the store has no room for. The next write deletes them.
func (r *Registry) trim() {
	if len(r.inStore) <= r.options.MaxStored {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	maps.DeleteFunc(r.inStore, func(digest string, shape *Shape) bool { return r.shapes[digest] != shape })
	for len(r.inStore) > r.options.MaxStored && r.evict(r.inStore) {
	}
}

// copyRecord returns what is to be stored of a shape, or nil for nothing.
func (s *Shape) copyRecord() *Record {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stored {
		return nil
	}
	s.record.Database, s.record.Text = s.database, s.Text()
	// The round trip leaves out what is not stored.
	return decodeRecord(s.record.encode())
}

func (r *Record) encode() []byte {
	encoded, _ := json.Marshal(r) // A record holds nothing that JSON cannot.
	return encoded
}

// decodeRecord returns an empty record for nothing.
func decodeRecord(encoded []byte) *Record {
	record := new(Record)
	_ = json.Unmarshal(encoded, record)
	return record
}

func levelOf(state State) slog.Level {
	switch state {
	case Quarantined:
		return slog.LevelError
	case Demoted:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
