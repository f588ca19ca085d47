// Package stats knows the backend's schema and what its tables hold, and
// offers both as immutable snapshots.
package stats

import (
	"errors"
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/catalog"
	"github.com/planwright/planwright/internal/session"
)

// Provider is a source of snapshots. Only Ask and Refresh wait, and briefly.
type Provider interface {
	// Snapshot returns the current snapshot, or nil until the server is known.
	Snapshot() *Snapshot
	// Touch says that a query used the table, which is then sampled first.
	Touch(*schema.Table)
	// Ask runs short queries as the proxy's account, all after the call has begun.
	Ask(queries []string) ([]session.Answer, error)
	// Refresh reads definitions again, and reports whether the next snapshot
	// differs in any of them.
	Refresh(names ...schema.Name) (changed bool)
}

// Snapshot is the catalog at one moment. A table whose definition and
// statistics are unchanged keeps its pointer from one snapshot to the next.
type Snapshot struct {
	server     engine.Server
	serverName string
	generation uint64
	// A new snapshot copies only the shards in which something changed.
	shards      [shardCount]map[schema.Name]slot
	wakeSampler chan<- struct{}
	// fetch, if set, reads each table when it is first asked for.
	fetch func(schema.Name) *Table
}

const shardCount = 128

// slot holds no table until its definition has been read.
type slot struct {
	table  *Table
	demand *catalog.Demand
}

// noteDemand has a live catalog fetch what a slot lacks.
func (s *Snapshot) noteDemand(found slot) {
	switch {
	case found.demand == nil || !found.demand.Note():
	case found.table == nil:
		found.demand.Hurry()
	case found.table.View == nil && found.table.Stats == nil:
		backend.Poke(s.wakeSampler)
	}
}

var (
	shardSeed   = maphash.MakeSeed()
	generations atomic.Uint64
)

func shardOf(key schema.Name) uint64 { return maphash.Comparable(shardSeed, key) % shardCount }

// NewSnapshot returns a snapshot of the tables, and takes them over: it sets
// each Definition and makes the statistics ready for use.
func NewSnapshot(server engine.Server, tables ...*Table) *Snapshot {
	slots := make(map[schema.Name]*slot, len(tables))
	for _, table := range tables {
		table.Definition = table.Hash()
		table.Stats.prepare(table)
		slots[table.QualifiedName().Key(server)] = &slot{table: table}
	}
	return (&Snapshot{server: server}).with(slots)
}

// with returns the next snapshot. A nil slot removes its table.
func (s *Snapshot) with(changes map[schema.Name]*slot) *Snapshot {
	next := *s
	next.generation = generations.Add(1)
	var copied [shardCount]bool
	for key, change := range changes {
		i := shardOf(key)
		if !copied[i] {
			next.shards[i], copied[i] = make(map[schema.Name]slot, len(s.shards[i])+1), true
			maps.Copy(next.shards[i], s.shards[i])
		}
		if change == nil {
			delete(next.shards[i], key)
		} else {
			next.shards[i][key] = *change
		}
	}
	return &next
}

// Server describes the backend.
func (s *Snapshot) Server() engine.Server { return s.server }

// ServerName is the backend's name as session.State has it, or empty for a catalog that is not live.
func (s *Snapshot) ServerName() string { return s.serverName }

// Generation differs between any two snapshots.
func (s *Snapshot) Generation() uint64 { return s.generation }

// Table returns the named table or view, or nil if it is unknown or unread.
func (s *Snapshot) Table(database, name string) *Table {
	if s.fetch != nil {
		return s.fetch(schema.Name{Schema: database, Table: name})
	}
	found, _ := s.find(schema.Name{Schema: database, Table: name})
	s.noteDemand(found)
	return found.table
}

// Definition is Table without the statistics.
func (s *Snapshot) Definition(database, name string) *schema.Table {
	if table := s.Table(database, name); table != nil {
		return table.Table
	}
	return nil
}

// Of returns a definition with its statistics, if the snapshot has any for it.
func (s *Snapshot) Of(definition *schema.Table) *Table {
	if table := s.Table(definition.Schema, definition.Name); table != nil && table.Definition == definition.Definition {
		return table
	}
	return &Table{Table: definition}
}

// Reloading reports whether the table is listed, but its definition not read yet.
func (s *Snapshot) Reloading(database, name string) bool {
	found, known := s.find(schema.Name{Schema: database, Table: name})
	return known && found.table == nil
}

func (s *Snapshot) find(name schema.Name) (slot, bool) {
	key := name.Key(s.server)
	found, known := s.shards[shardOf(key)][key]
	return found, known
}

// Tables returns every table and view, sorted by schema and name.
func (s *Snapshot) Tables() []*Table {
	var tables []*Table
	for _, shard := range s.shards {
		for _, found := range shard {
			if found.table != nil {
				tables = append(tables, found.table)
			}
		}
	}
	slices.SortFunc(tables, func(a, b *Table) int { return a.QualifiedName().Compare(b.QualifiedName()) })
	return tables
}

// Fixed returns a provider that always offers the given snapshot.
func Fixed(snapshot *Snapshot) Provider { return fixed{snapshot} }

type fixed struct{ snapshot *Snapshot }

func (f fixed) Snapshot() *Snapshot { return f.snapshot }
func (fixed) Touch(*schema.Table)   {}

func (fixed) Ask([]string) ([]session.Answer, error) {
	return nil, errors.New("a fixed catalog has no server to ask")
}
func (fixed) Refresh(...schema.Name) bool { return false }
