package stats

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/schema/catalog"
)

const (
	// With many schemas in use, a table is looked after only for so long after a
	// statement has asked for it, and its size is checked so many times less often.
	crowdedUse, crowdedSlowdown = 10 * time.Second, 12
	// mostUnused is how many samples a large catalog takes before it waits for statements to ask.
	mostUnused = 1000
	// mostPlanned is more samples than are taken before the next survey.
	mostPlanned = 256
)

// chore is tables of one schema whose size is to be checked, or one to be sampled.
type chore struct {
	jobs   []job
	sample bool
}

// agenda is the sampler's work, as of its last look at every table.
type agenda struct {
	chores  []chore
	expires time.Time
	// bytes is the memory of all statistics.
	bytes int
}

// choose returns the next chore, which has no jobs if there is none.
func (s *scheduler) choose(now time.Time) (next chore) {
	if s.paused.Load() {
		if s.loaded {
			s.becomeReady()
		}
		return chore{}
	}
	if len(s.entries) <= catalog.ManyTables || !now.Before(s.agenda.expires) {
		s.agenda = s.survey(now)
	}
	if len(s.agenda.chores) > 0 && s.online {
		next, s.agenda.chores = s.agenda.chores[0], s.agenda.chores[1:]
	}
	return next
}

// usage sums up the tables.
type usage struct {
	// all is the bytes of all statistics, and used those of tables in use.
	all, used int
	// crowded says that many schemas are in use.
	crowded bool
	inUse   []*entry
}

func (s *scheduler) usage(now time.Time) (u usage) {
	schemas := map[string]bool{}
	for _, e := range s.entries {
		if u.all += e.sampling.bytes; !e.demand.InUse(now) {
			continue
		}
		if u.used, u.inUse = u.used+e.sampling.bytes, append(u.inUse, e); len(schemas) <= catalog.ManySchemas {
			schemas[e.key.Schema] = true
		}
	}
	u.crowded = len(schemas) > catalog.ManySchemas
	return u
}

// backlog holds the tables that need something, most urgent first.
type backlog struct{ unsampled, unsizedInUse, outdated, unsized, unused []*entry }

// survey puts tables in use first, and then the others from the largest down.
func (s *scheduler) survey(now time.Time) agenda {
	u := s.usage(now)
	var b backlog
	entries := maps.Values(s.entries)
	if u.crowded {
		entries = slices.Values(u.inUse) // The others get nothing.
	}
	for e := range entries {
		if s.online && e.table != nil && e.table.View == nil && !now.Before(e.sampling.notBefore) {
			s.sortOut(&b, e, u, now)
		}
	}
	wanting := len(b.unsampled) + len(b.outdated) + len(b.unused)
	if s.loaded && len(b.unsized)+len(b.unsizedInUse) == 0 && (wanting == 0 || s.sampled >= largestFirst) {
		s.becomeReady()
	}
	chores := slices.Concat(samplings(b.unsampled), sizings(b.unsizedInUse), samplings(b.outdated))
	if s.loaded && len(b.unsized) > 0 {
		chores = append(chores, sizings(b.unsized)...)
	} else if s.loaded {
		chores = append(chores, samplings(b.unused)...)
	}
	rest := s.longestRest()
	if len(chores) > 0 || !s.loaded && !u.crowded {
		rest /= 4
	}
	return agenda{chores: chores, expires: now.Add(rest), bytes: u.all}
}

func (s *scheduler) longestRest() time.Duration {
	return time.Duration(len(s.entries)) * catalog.RestPerTable
}

func (s *scheduler) sortOut(b *backlog, e *entry, u usage, now time.Time) {
	// Tables that nobody uses may fill only half the memory, and give way to those in use.
	spare, room := u.all < s.config.MemoryMB<<20/2, u.used < s.config.MemoryMB<<20/4*3
	inUseFor, interval, notes := catalog.InUseFor, s.config.RefreshInterval, &e.sampling
	if u.crowded {
		inUseFor, interval = max(crowdedUse, 2*s.longestRest()), crowdedSlowdown*interval
	}
	switch inUse := now.Sub(e.demand.UsedAt(now)) < inUseFor; {
	case inUse && now.Sub(notes.checkedAt) >= interval:
		b.unsizedInUse = append(b.unsizedInUse, e)
	case inUse && notes.sampledAt.IsZero():
		b.unsampled = append(b.unsampled, e)
	case inUse && s.outdated(e, now, room):
		b.outdated = append(b.outdated, e)
	case u.crowded:
	case notes.checkedAt.IsZero():
		b.unsized = append(b.unsized, e)
	case notes.sampledAt.IsZero() && spare && (len(s.entries) <= catalog.ManyTables || s.sampled < mostUnused):
		b.unused = append(b.unused, e)
	}
}

// samplings takes the tables that were sampled longest ago first, and of those the largest.
func samplings(entries []*entry) (chores []chore) {
	slices.SortFunc(entries, func(a, b *entry) int {
		return cmp.Or(a.sampling.sampledAt.Compare(b.sampling.sampledAt), cmp.Compare(b.sampling.size.rows, a.sampling.size.rows))
	})
	for _, e := range entries[:min(len(entries), mostPlanned)] {
		chores = append(chores, chore{jobs: []job{{e, e.table}}, sample: true})
	}
	return chores
}

func sizings(entries []*entry) (chores []chore) {
	open := map[string]int{}
	for _, e := range entries {
		at, found := open[e.key.Schema]
		if !found || len(chores[at].jobs) == sizesAtOnce {
			at, chores = len(chores), append(chores, chore{})
			open[e.key.Schema] = at
		}
		chores[at].jobs = append(chores[at].jobs, job{e, e.table})
	}
	return chores
}
