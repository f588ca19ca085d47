package catalog

import (
	"context"
	"time"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// urgency is how soon something must be read.
type urgency int

const (
	never urgency = iota
	whenTimeAllows
	soon
	atOnce
	// awaited is for a table that a statement is waiting for.
	awaited
)

const (
	// batchSize keeps a reading short enough for the counters to be looked at
	// on time.
	batchSize = 100
	// firstBatchSize is for the first reading. MariaDB lists a schema's whole
	// folder for each query, so fewer queries make it ready sooner.
	firstBatchSize = 500
	// Tables that are not in use are read for this share of the time at most.
	idleDuty, idleBurst = 0.05, 3 * time.Second
)

// follower follows the definitions over one connection.
type follower struct {
	*Watcher
	reader   *Reader
	counters counters
	worked   bool
	idle     *backend.Throttle
	agenda   agenda
}

func (c *Watcher) watch(ctx context.Context) {
	const firstRetry, lastRetry = 50 * time.Millisecond, 2 * time.Second
	idle, retry := backend.NewThrottle(idleDuty, idleBurst), firstRetry
	for ctx.Err() == nil {
		start := time.Now()
		err := backend.Survive(c.log, func() error { return (&follower{Watcher: c, idle: idle}).run(ctx) })
		if err == nil || ctx.Err() != nil {
			continue
		}
		c.goOffline(err)
		if time.Since(start) > lastRetry {
			retry = firstRetry
		}
		backend.Sleep(ctx, retry, nil)
		retry = min(2*retry, lastRetry)
	}
}

// run returns nil when it wants a new connection. That shows new grants, which
// a session sees only in part, and follows an address to a new server.
func (w *follower) run(ctx context.Context) (err error) {
	if w.reader, err = Connect(ctx, w.login); err != nil {
		return err
	}
	defer w.reader.Account.Quit()
	w.goOnline(w.reader)
	var nextPoll time.Time
	for renewal := time.Now().Add(w.config.RereadInterval); ctx.Err() == nil && time.Now().Before(renewal); {
		if now := time.Now(); !now.Before(nextPoll) {
			nextPoll = now.Add(w.config.Window / 4)
			if granted, err := w.poll(); err != nil || granted {
				return err
			}
		}
		worked, err := w.step()
		if err != nil {
			return err
		}
		if !worked {
			backend.Sleep(ctx, time.Until(nextPoll), w.wake)
		}
	}
	return nil
}

// poll looks at the counters, and reports whether privileges have changed.
func (w *follower) poll() (granted bool, err error) {
	if w.reader.Server.Flavor == engine.Unknown {
		return false, w.reader.Each("SELECT 1", func(backend.Row) {})
	}
	next, err := w.reader.readCounters(w.counters, w.worked)
	if err != nil {
		return false, err
	}
	if next.movedSince(w.counters) {
		w.update(func() { w.doubt(next) })
	}
	granted = next.differ(w.counters, grantCounters)
	w.counters, w.worked = next, false
	return granted, nil
}

// step does the most urgent piece of work, and reports whether there was any.
func (w *follower) step() (bool, error) {
	if w.reader.Server.Flavor == engine.Unknown {
		return false, nil
	}
	var start time.Time
	var entries []*entry
	var need, relist urgency
	w.update(func() {
		start = time.Now()
		entries, need = w.mostUrgent(start)
		relist = w.relist
		if need < soon && relist < soon && !w.state.Loaded {
			w.state.Loaded = true
		}
	})
	most := max(need, relist)
	if most == never || most == whenTimeAllows && w.idle.Spend(0) > 0 {
		return false, nil
	}
	var err error
	// Under constant DDL, listing must leave time for the tables themselves.
	if relist > need || relist == need && (relist == atOnce || entries[0].readAt.After(w.listedAt)) {
		err = w.list(start)
	} else {
		w.agenda.dropFirst()
		err = w.read(entries, start)
	}
	if w.worked = true; most == whenTimeAllows {
		w.idle.Spend(time.Since(start))
	}
	return true, err
}

func (w *follower) urgencyOf(e *entry, now time.Time) urgency {
	usedAt := e.demand.UsedAt(now)
	age := now.Sub(e.readAt)
	switch {
	case e.awaitedAt.After(e.triedAt):
		return awaited
	case e.table == nil && !e.doubted && !e.reload:
		// It could not be read. Try again only if it has been asked for since.
		if usedAt.After(e.readAt) && age > 2*w.config.Window {
			return whenTimeAllows
		}
		return never
	case !e.doubted && !e.reload:
		return never
	case e.alone && age < w.config.Window && !e.reload:
		return never
	case e.table == nil && e.demand.InUse(now):
		return atOnce
	case e.reload:
		return soon
	case e.demand.InUse(now) && age > w.config.Window/3 && !w.agenda.crowded:
		return atOnce
	case e.table != nil && age <= w.config.Window/3:
		return never
	}
	return whenTimeAllows
}

// list adds new tables. Those that are gone go when they are read.
func (w *follower) list(start time.Time) error {
	w.update(func() { w.relist, w.listedAt = never, start })
	names, err := w.reader.List()
	if err != nil {
		return err
	}
	w.update(func() {
		for _, name := range names {
			e := w.add(name)
			// A table that is new may be about to be used.
			e.listed, e.reload = true, e.reload || e.readAt.IsZero()
		}
	})
	return nil
}

func (w *follower) read(entries []*entry, start time.Time) error {
	names := make([]string, len(entries))
	for i, e := range entries {
		names[i] = e.name.Table
	}
	tables, err := w.reader.Definitions(entries[0].name.Schema, names)
	if err != nil && !backend.Refused(err) {
		return err
	}
	w.update(func() {
		for _, e := range entries {
			table, exists := tables[e.key]
			switch e.triedAt = start; {
			// A statement can name a table in a way that the server refuses to look up.
			case err != nil && len(entries) == 1 && !e.listed && e.table == nil:
				w.remove(e)
			case err != nil:
				// One locked table fails its whole batch.
				e.reload, e.alone, e.doubted = len(entries) > 1, true, true
				if len(entries) == 1 {
					e.readAt = time.Now()
				}
			case !exists:
				if !e.awaitedAt.IsZero() || e.demand.InUse(start) {
					w.missedAt = start
				}
				w.remove(e)
			default:
				w.accept(e, table, start)
			}
		}
		close(w.nextReading)
		w.nextReading = make(chan struct{})
	})
	return nil
}

func (w *follower) accept(e *entry, table *schema.Table, readAt time.Time) {
	e.readAt, e.doubted, e.reload, e.alone = readAt, false, false, false
	if table == nil && e.table == nil || table != nil && table.Definition == e.definition() {
		return
	}
	if e.table = table; table != nil {
		e.name = table.QualifiedName()
		w.share(table)
	}
	w.show(e)
}
