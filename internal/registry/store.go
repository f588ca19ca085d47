package registry

import (
	"errors"
	"time"
)

// Store keeps records across restarts, and may be shared with other proxies.
// It knows nothing of merging: a registry reads what has changed, merges that
// with its own changes, and writes the result. Its methods are not called
// concurrently, and may be called again after an error.
type Store interface {
	// Read returns what has changed after a cursor.
	Read(after Cursor) (Contents, error)
	// Update passes that to edit, and stores all that edit returns or none of it.
	// Nobody else writes in between. The cursor that it returns is past the write.
	Update(after Cursor, edit func(news Contents) Contents) (Cursor, error)
	Close() error
}

// Cursor is a place in a store's history. The zero value comes before all of it.
type Cursor struct {
	// Store tells a store from one that was made anew in its place.
	Store    string
	Revision uint64
}

// Contents is the whole of a store, or a change to it. A part that is nil has not changed.
type Contents struct {
	Orders *Orders
	Claims *Claims
	// Records are by digest. A nil one is deleted.
	Records map[string]*Record

	// The rest is set by the store. Whole says that it did not find the cursor in
	// its history, so that this is all that it holds. Older then says which
	// records were written before the cursor. Now is its clock.
	Cursor Cursor
	Whole  bool
	Older  map[string]bool
	Now    time.Time
}

// ErrStore marks a control that could not be stored.
var ErrStore = errors.New("the store cannot be used")
