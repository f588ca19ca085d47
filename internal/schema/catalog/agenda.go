package catalog

import (
	"slices"
	"time"
)

const (
	// ManyTables is more than a server keeps definitions of by default, and more
	// than it pays to go through before each piece of work.
	ManyTables = 2000
	// ManySchemas in use are too many to look at each within seconds, since each takes queries of its own.
	ManySchemas = 20
	// RestPerTable, times their number, is how long many tables are left alone once nothing is to do.
	RestPerTable = 200 * time.Microsecond
)

// agenda is the most urgent work, as of the last look at every table.
type agenda struct {
	// batches each have tables of one schema. That which was read longest ago comes first.
	batches [][]*entry
	need    urgency
	expires time.Time
	// crowded says that more than ManySchemas are in use.
	crowded bool
}

// mostUrgent returns a batch of tables from one schema, which stays first until it is dropped.
func (w *follower) mostUrgent(now time.Time) ([]*entry, urgency) {
	if len(w.entries) <= ManyTables || w.disturbed || !now.Before(w.agenda.expires) {
		w.agenda, w.disturbed = w.survey(now), false
	}
	if len(w.agenda.batches) == 0 {
		return nil, never
	}
	return w.agenda.batches[0], w.agenda.need
}

func (a *agenda) dropFirst() {
	if a.batches = a.batches[1:]; len(a.batches) == 0 {
		a.expires = time.Time{} // Less urgent work may be left.
	}
}

func (w *follower) survey(now time.Time) agenda {
	next := agenda{expires: now.Add(time.Duration(len(w.entries)) * RestPerTable)}
	var due []*entry
	inUse := map[string]bool{}
	for _, e := range w.entries {
		if len(inUse) <= ManySchemas && e.demand.InUse(now) {
			inUse[e.key.Schema] = true
		}
		need := w.urgencyOf(e, now)
		if need == never || need < next.need {
			continue
		}
		if need > next.need {
			next.need, due = need, due[:0]
		}
		due = append(due, e)
	}
	next.crowded, next.batches = len(inUse) > ManySchemas, w.batchesOf(due)
	return next
}

func (w *follower) batchesOf(due []*entry) (batches [][]*entry) {
	limit := batchSize
	if !w.state.Loaded {
		limit = firstBatchSize
	}
	slices.SortFunc(due, func(a, b *entry) int { return a.readAt.Compare(b.readAt) })
	open := map[string]int{}
	for _, e := range due {
		if at, found := open[e.key.Schema]; found && !e.alone && len(batches[at]) < limit {
			batches[at] = append(batches[at], e)
			continue
		}
		if batches = append(batches, []*entry{e}); !e.alone {
			open[e.key.Schema] = len(batches) - 1
		}
	}
	return batches
}

// doubt follows a move of the counters. With many tables, ordinary statements
// keep opening definitions, so that alone puts only a few in doubt.
func (w *follower) doubt(next counters) {
	sawDDL := next.differ(w.counters, ddlCounters)
	switch {
	case sawDDL || len(w.entries) <= ManyTables || next.values == nil || w.counters.values == nil:
		w.doubtAll()
	case !w.agenda.crowded:
		now := time.Now()
		for _, e := range w.entries {
			if !e.doubted && e.demand.InUse(now) {
				e.doubted, w.disturbed = true, true
			}
		}
	}
	// A table that statements have asked for in vain may have been made.
	if sawDDL && time.Since(w.missedAt) < InUseFor {
		w.relist = max(w.relist, soon)
	}
}
