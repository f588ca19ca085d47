package advice

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
)

// Live keeps the advice for a running proxy. The calls that it observes stay in
// memory. The zero value is ready; Update, Follow, Load and Save must not overlap.
type Live struct {
	mu       sync.Mutex
	workload Workload
	// observed says that calls have come since the last Update.
	observed atomic.Bool
	report   atomic.Pointer[Report]
	watched  []*watch
	// saved is what the file holds.
	saved []byte
}

// longestLiveCall bounds the work that Observe does on a client's connection.
const longestLiveCall = 64 << 10

// Observe offers a call as an example of its shape. It never waits.
func (l *Live) Observe(digest string, state *session.State, sql []byte, took time.Duration) {
	if len(sql) <= longestLiveCall && l.mu.TryLock() {
		defer l.mu.Unlock()
		l.workload.add(digest, state, sql, took)
		l.observed.Store(true)
	}
}

// Report returns the latest advice, which must not be changed.
func (l *Live) Report() *Report {
	if report := l.report.Load(); report != nil {
		return report
	}
	return newReport()
}

// Outdated reports whether Update has anything new to work on.
func (l *Live) Outdated() bool { return l.observed.Load() }

// Update works the advice out again. The registry's sums weigh the shapes, since they count the quick calls too.
func (l *Live) Update(ctx context.Context, advisor Advisor, summaries []registry.Summary) {
	const mostWatched = 200
	l.observed.Store(false)
	report := advisor.Advise(ctx, l.weighed(summaries))
	if report.awaitsStatistics {
		l.observed.Store(true)
	}
	for _, x := range report.Indexes {
		x.helped, x.exposed = nil, nil // They would keep the whole round in memory.
		l.watched = slices.DeleteFunc(l.watched, func(w *watch) bool { return w.Create == x.Create })
		l.watched = append(l.watched, newWatch(x, summaries))
	}
	l.watched = l.watched[max(len(l.watched)-mostWatched, 0):]
	report.Added = l.Report().Added
	l.report.Store(report)
}

func (l *Live) weighed(summaries []registry.Summary) *Workload {
	weighed := &Workload{shapes: map[string]*shape{}}
	for _, summary := range summaries {
		spent := sum{summary.Calls, summary.Seconds}
		for _, w := range l.watched {
			// Calls from before an index was built say nothing of what is left to gain.
			if after, built := w.After[summary.Digest]; built && after.Calls < spent.Calls {
				spent = after
			}
		}
		s := &shape{digest: summary.Digest, database: summary.Database, text: summary.Text, calls: spent.Calls}
		s.took = time.Duration(spent.Seconds * float64(time.Second))
		if !strings.HasPrefix(s.text, "SELECT") {
			s.write = read([]byte(s.text), &session.State{Database: s.database}).write
		}
		weighed.shapes[s.digest] = s
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for digest, observed := range l.workload.shapes {
		if s := weighed.shapes[digest]; s != nil {
			s.kept, s.listsRows = observed.kept, observed.listsRows
		}
	}
	return weighed
}
