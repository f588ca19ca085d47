package cost

import (
	"math/bits"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// hintSet gathers the hints that a statement's choices call for.
type hintSet struct {
	names hint.Names
	hints hint.Set
	// hashJoins counts those that need a hint or a larger buffer, hashed holds
	// the tables of the former, and buffer is the largest build side.
	hashJoins int
	hashed    []hint.Table
	buffer    float64
}

// apply puts the choices' hints on the statement, and into the report.
func (m *Model) apply(st *query.Statement, choices []*choice, report *Report) (err error) {
	set := m.hintsFor(st, choices)
	if report.Hints, err = hint.Apply(st, set); len(report.Hints) > 0 {
		report.Set = set
	}
	return err
}

func (m *Model) hintsFor(st *query.Statement, choices []*choice) hint.Set {
	s := &hintSet{names: hint.NamesOf(st)}
	// A subquery can have two choices, one for each way to run it.
	var done []*query.Select
	for _, c := range choices {
		if c.applied && !slices.Contains(done, c.block.Block) {
			done = append(done, c.block.Block)
			s.addBlock(c)
		}
	}
	if s.hashJoins > 0 {
		most := m.config.HashMemory
		wanted := int64(1) << bits.Len64(uint64(min(s.buffer*bufferReserve, float64(most))))
		size := min(max(wanted, engine.DefaultJoinBuffer), hint.BufferShare(most, s.hashJoins))
		s.hints = append(s.hints, hint.Hint{Kind: hint.HashJoin, Tables: s.hashed, BufferBytes: size, MemoryBytes: most})
	}
	return s.hints
}

func (s *hintSet) addBlock(c *choice) {
	b := c.block
	if c.ordersTables() {
		s.hints = append(s.hints, hint.Hint{Kind: hint.JoinOrder, Block: s.names.Blocks[b.Block], Tables: s.tables(sourcesOf(c.best.path)...)})
	}
	for _, step := range c.best.path.Steps() {
		n, a := b.table(step), step.Access
		s.addIndexes(hint.ForceIndex, n, c.forced(step))
		if a.method == hashJoin {
			s.addIndexes(hint.IgnoreJoinIndex, n, c.ignored(step))
		} else {
			s.addIndexes(hint.IgnoreIndex, n, c.ignored(step))
		}
		if a.method == hashJoin && (a.hinted || a.buffer > engine.DefaultJoinBuffer) && b.config.HashJoin {
			if s.hashJoins, s.buffer = s.hashJoins+1, max(s.buffer, a.buffer); a.hinted && n.Source != nil {
				s.hashed = append(s.hashed, s.tables(n.Source)...)
			}
		}
		if c.undoesSplit(step) {
			s.hints = append(s.hints, hint.Hint{Kind: hint.NoSplit})
		}
		if c.needsFirstMatch(step) && b.config.FirstMatch && b.Can.FirstMatchHint {
			s.hints = append(s.hints, hint.Hint{Kind: hint.FirstMatch, Block: s.names.Blocks[query.FirstSelect(n.Semi.Subquery.Query)]})
		}
	}
}

func (s *hintSet) addIndexes(kind hint.Kind, n *table, indexes []*index) {
	if len(indexes) == 0 {
		return
	}
	names := make([]string, len(indexes))
	for i, x := range indexes {
		names[i] = x.Def.Name
	}
	s.hints = append(s.hints, hint.Hint{Kind: kind, Tables: s.tables(n.Source), Indexes: names})
}

func (s *hintSet) tables(sources ...*query.Source) []hint.Table {
	tables := make([]hint.Table, len(sources))
	for i, source := range sources {
		tables[i] = s.names.Tables[source]
	}
	return tables
}

func sourcesOf(p *path) []*query.Source {
	var sources []*query.Source
	for _, step := range p.Steps() {
		if step.Node.Source != nil {
			sources = append(sources, step.Node.Source)
		}
	}
	return sources
}

// breaksComment is true for a table with a name that no hint may hold.
func breaksComment(n *table) bool {
	return n.Source != nil && hint.EndsComment(n.Source.Alias) || slices.ContainsFunc(n.indexes, func(x *index) bool { return hint.EndsComment(x.Def.Name) })
}
