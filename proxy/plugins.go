package proxy

import (
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/session"
)

// pluginInterval is how long an answer on the server's plugins is trusted. One
// that rewrites statements counts from its installation, before it has any rule.
const pluginInterval = 100 * time.Millisecond

// pluginWatch shares among the connections whether MySQL has a plugin that acts
// on statements' texts, so that only one of them asks in each interval.
type pluginWatch struct {
	installed atomic.Bool
	// askedAt is a time since started.
	askedAt atomic.Int64
	// pollUntil is a time since started too. It is 0 while nobody polls.
	pollUntil atomic.Int64
}

// pollFor is how long after a statement the answer is kept fresh for the next, by asking after each pollPause.
const pollFor, pollPause = 10 * time.Second, pluginInterval * 3 / 4

// keepFresh asks on another connection before the answer gets old, which spares
// clients' statements a query that can take longer than they do. In a fleet a statement
// buys only one pause, or many sidecars with few statements each would flood the server.
func (w *pluginWatch) keepFresh(now int64, ask func() (installed bool, err error), inFleet func() bool) {
	until, bought := w.pollUntil.Load(), pollFor
	if ask == nil || until-now > int64(pollFor/2) {
		return
	}
	if inFleet != nil && inFleet() {
		bought = pollPause
	}
	if w.pollUntil.Swap(min(max(until, now)+int64(bought), now+int64(pollFor))) != 0 {
		return
	}
	go func() {
		defer w.pollUntil.Store(0)
		for time.Sleep(pollPause); int64(time.Since(started)) < w.pollUntil.Load(); time.Sleep(pollPause) {
			asked := time.Since(started)
			installed, err := ask()
			if err != nil {
				return
			}
			w.installed.Store(installed)
			w.askedAt.Store(int64(asked))
		}
	}()
}

func (w *pluginWatch) note(state *session.State) {
	w.installed.Store(state.Guard == session.PluginGuard)
	w.askedAt.Store(int64(time.Since(started)))
}

// mayBeOutdated reports, once for each statement, whether the state is to be
// read again although the session itself has changed nothing.
func (s *clientSession) mayBeOutdated() bool {
	due := s.stateIsDue
	if s.stateIsDue = false; !due || s.stale || s.mariaDB || s.pooled {
		return false
	}
	w := &s.connection.server.plugins
	guarded := s.state.Guard == session.PluginGuard
	if guarded || s.state.Guard == "" {
		askedAt, now := w.askedAt.Load(), int64(time.Since(started))
		w.keepFresh(now, s.connection.server.AskPlugins, s.connection.server.InFleet)
		return guarded != w.installed.Load() || now-askedAt > int64(pluginInterval) && w.askedAt.CompareAndSwap(askedAt, now)
	}
	return false
}
