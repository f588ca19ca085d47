package catalog

import (
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/account/backend"
)

// InUseFor is how long a table counts as in use after it was asked for.
const InUseFor = 15 * time.Minute

// Demand says when statements have asked for a table.
type Demand struct {
	asked  atomic.Bool
	usedAt atomic.Pointer[time.Time]
	wake   chan<- struct{}
}

// Note reports whether it is the first since UsedAt was called. The others
// write nothing, and none reads the clock.
func (d *Demand) Note() (first bool) { return !d.asked.Load() && !d.asked.Swap(true) }

// Hurry has the watcher look at the demand now.
func (d *Demand) Hurry() { backend.Poke(d.wake) }

// UsedAt takes a note since the last call to have been made now.
func (d *Demand) UsedAt(now time.Time) time.Time {
	if d.asked.Load() {
		d.usedAt.Store(new(now))
		d.asked.Store(false)
	}
	if usedAt := d.usedAt.Load(); usedAt != nil {
		return *usedAt
	}
	return time.Time{}
}

// InUse reports whether the table was asked for within InUseFor.
func (d *Demand) InUse(now time.Time) bool {
	usedAt := d.UsedAt(now)
	return !usedAt.IsZero() && now.Sub(usedAt) < InUseFor
}
