package stats

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/schema/catalog"
)

// sampling is the sampler's notes on one table.
type sampling struct {
	// size is as last checked, and sampledSize as it was when last sampled.
	size, sampledSize    size
	checkedAt, sampledAt time.Time
	// notBefore puts off a table whose sampling failed.
	notBefore time.Time
	// bytes is the memory that the statistics take, and trimmedAt when some
	// were dropped for want of it.
	bytes     int
	trimmedAt time.Time
	// shortfalls counts the samples in a row that read the whole table and found under half of
	// its size. The server counts rows before they are committed, so the size will not tell when they are.
	shortfalls int
}

const (
	// largestFirst is how many tables are sampled before the catalog is ready.
	largestFirst = 200
	// samplingBurst is the work that may be done before the throttle sets in.
	samplingBurst = 3 * time.Second
	// sizeDrift is the change in a table's rows that calls for a new sample.
	sizeDrift = 0.1
	// A table with no trace of a write is sampled again after this many times
	// ResampleAfter, since servers do not record every write.
	quietPeriods = 12
	// sizesAtOnce is how many tables' sizes one query reads.
	sizesAtOnce = 500
)

// scheduler decides what is sampled next, and does it on its own connection.
type scheduler struct {
	*Catalog
	source  source
	work    *backend.Throttle
	sampled int
	agenda  agenda
	// server is the catalog's name for the backend when source was connected.
	server string
}

// job is a copy of what the sampler needs, taken under the catalog's lock.
type job struct {
	entry *entry
	table *Table
}

func (c *Catalog) keepSampling(ctx context.Context) {
	const retry = 2 * time.Second
	s := &scheduler{Catalog: c, work: backend.NewThrottle(c.config.Duty, samplingBurst)}
	defer s.disconnect()
	failing := false
	for ctx.Err() == nil {
		var worked bool
		err := backend.Survive(c.log, func() (err error) { worked, err = s.step(ctx); return err })
		switch {
		case err != nil && ctx.Err() == nil:
			// A connection that sat idle may simply have been closed.
			if stale := s.source.Conn != nil; !stale && !failing {
				c.log.Warn("cannot sample tables: statistics stay as they are", "error", err)
				failing = true
				c.becomeReady()
			}
			if s.disconnect(); failing {
				backend.Sleep(ctx, retry, nil)
			}
		case worked:
			failing = false
		default:
			backend.Sleep(ctx, min(c.config.RefreshInterval, time.Second), c.wakeSampler)
			backend.Sleep(ctx, 10*time.Millisecond, nil) // Lets a query ask for all its tables.
		}
	}
}

func (s *scheduler) disconnect() {
	if s.source.Conn != nil {
		s.source.Account.Quit()
		s.source.Conn = nil
	}
}

func (s *scheduler) step(ctx context.Context) (worked bool, err error) {
	var next chore
	var server string
	s.update(func() { next, server = s.choose(time.Now()), s.latest.serverName })
	if len(next.jobs) == 0 {
		return false, nil
	}
	if server != s.server {
		s.disconnect()
		s.server = server
	}
	if s.source.Conn == nil {
		if s.source.Conn, err = backend.Connect(ctx, s.config.sourceLogin(s.login)); err != nil {
			return false, err
		}
	}
	s.source.Pause = func(busy time.Duration) {
		// Finding the largest tables reads no rows, and readiness waits for it.
		if next.sample || s.Ready() == nil {
			backend.Sleep(ctx, s.work.Spend(busy), nil)
		}
	}
	if next.sample {
		return true, s.sample(ctx, next.jobs[0])
	}
	return true, s.measure(next.jobs)
}

func (s *scheduler) outdated(e *entry, now time.Time, room bool) bool {
	notes := &e.sampling
	age := now.Sub(notes.sampledAt)
	switch {
	case notes.sampledAt.IsZero() || drifted(notes.size.rows, notes.sampledSize.rows, sizeDrift):
		return true
	case notes.shortfalls > 0 && age > s.config.RefreshInterval<<min(notes.shortfalls, 12):
		return true
	case !notes.trimmedAt.IsZero() && e.demand.UsedAt(now).After(notes.trimmedAt) && room:
		return true
	}
	return age > s.config.ResampleAfter*quietPeriods || age > s.config.ResampleAfter && notes.size.updated != notes.sampledSize.updated
}

func drifted(a, b, share float64) bool { return max(a, b) > min(a, b)*(1+share) }

// current reports whether a job's table still has the same definition.
func (s *scheduler) current(j job) bool {
	return s.entries[j.entry.key] == j.entry && j.entry.table != nil && j.entry.table.Definition == j.table.Definition
}

func (s *scheduler) measure(jobs []job) error {
	names := make([]string, len(jobs))
	for i, j := range jobs {
		names[i] = j.table.Name
	}
	sizes, err := s.source.sizes(jobs[0].table.Schema, names)
	if err != nil && !backend.Refused(err) {
		return err
	}
	s.update(func() {
		for _, j := range jobs {
			if !s.current(j) {
				continue
			}
			j.entry.sampling.checkedAt = time.Now()
			if found, ok := sizes[j.table.QualifiedName().Key(s.source.Server)]; ok {
				j.entry.sampling.size = found
			}
		}
	})
	return nil
}

func (s *scheduler) sample(ctx context.Context, j job) error {
	const busyRetry, refusedRetry = 5 * time.Second, time.Minute
	// Whatever ends this early, even a panic, must not be met again at once.
	s.update(func() { j.entry.sampling.notBefore = time.Now().Add(busyRetry) })
	stats, measured, err := s.source.statistics(j.table, s.config, rand.Uint64())
	if err != nil && !backend.Refused(err) {
		return err
	}
	s.sampled++
	if err != nil {
		level := slog.LevelWarn
		if backend.Overtaken(err) {
			level = slog.LevelDebug
		}
		s.log.Log(ctx, level, "cannot sample a table", "table", j.table.QualifiedName().String(), "error", backend.Redacted(err))
	}
	s.update(func() {
		notes := &j.entry.sampling
		switch {
		case !s.current(j) || backend.Busy(err):
		case err != nil:
			notes.notBefore = time.Now().Add(refusedRetry)
		default:
			now := time.Now()
			if old := j.entry.table.Stats; !notes.trimmedAt.IsZero() || differs(old, stats) {
				s.setStats(j.entry, stats)
			}
			shortfalls := 0
			if stats.Coverage == Whole && stats.Rows < measured.rows/2 {
				shortfalls = notes.shortfalls + 1
			}
			*notes = sampling{size: measured, sampledSize: measured, checkedAt: now, sampledAt: now, bytes: notes.bytes, shortfalls: shortfalls}
			s.status.SampledAt = now
			s.trim(now)
		}
	})
	return nil
}

func (s *scheduler) setStats(e *entry, stats *TableStats) {
	s.agenda.bytes += stats.size() - e.sampling.bytes
	table := *e.table
	table.Stats = stats
	e.table, e.sampling.bytes = &table, stats.size()
	s.show(e)
}

// trim gets within the memory limit. Tables lose their retained rows first, and
// then their columns' statistics; those in use only once the rest have lost both.
func (s *scheduler) trim(now time.Time) {
	excess := s.agenda.bytes - s.config.MemoryMB<<20
	if excess <= 0 {
		return
	}
	if len(s.entries) > catalog.ManyTables {
		excess += s.config.MemoryMB << 20 / 20 // Or each further sample would have them all sorted again.
	}
	var holders []*entry
	for _, e := range s.entries {
		if e.sampling.bytes > 0 {
			holders = append(holders, e)
		}
	}
	slices.SortFunc(holders, func(a, b *entry) int { return a.demand.UsedAt(now).Compare(b.demand.UsedAt(now)) })
	for _, pass := range []struct{ inUse, keepColumns bool }{{false, true}, {false, false}, {true, true}, {true, false}} {
		for _, e := range holders {
			if excess <= 0 || e.demand.InUse(now) != pass.inUse {
				continue
			}
			smaller := *e.table.Stats
			if smaller.Version, smaller.Sample = versions.Add(1), nil; !pass.keepColumns {
				smaller.Columns = nil
			}
			if saved := e.sampling.bytes - smaller.size(); saved > 0 {
				excess -= saved
				s.setStats(e, &smaller)
				e.sampling.trimmedAt = now
			}
		}
	}
}
