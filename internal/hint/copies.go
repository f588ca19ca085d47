package hint

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// ForAllCopies adds to a set, for each hint inside one reference to a shared CTE,
// the same hint inside the others. Only then do they stay one CTE.
func (s Set) ForAllCopies(st *query.Statement) Set {
	names := NamesOf(st)
	for _, references := range st.SharedCTEs() {
		for _, from := range references {
			for _, to := range references {
				s = s.withCopies(names, blocksOf(from.Query), blocksOf(to.Query))
			}
		}
	}
	return s
}

func (s Set) withCopies(names Names, from, to []*query.Select) Set {
	if len(from) != len(to) {
		return s
	}
	blocks, tables := map[Path]Path{}, map[Table]Table{}
	for i, block := range from {
		blocks[names.Blocks[block]] = names.Blocks[to[i]]
		for at, source := range query.Sources(block.From) {
			tables[names.Tables[source]] = names.Tables[query.Sources(to[i].From)[at]]
		}
	}
	for _, h := range s {
		twin := Hint{Kind: h.Kind, Block: blocks[h.Block], Indexes: h.Indexes}
		for _, table := range h.Tables {
			twin.Tables = append(twin.Tables, tables[table])
		}
		// No part of a CTE has the empty path, so that stands for a place outside.
		inside := (twin.Block != "" || h.Block == "" && slices.Contains(indexKinds, h.Kind)) && !slices.Contains(twin.Tables, Table{})
		if inside && !slices.ContainsFunc(s, func(other Hint) bool { return rivals(other, twin) }) {
			s = append(slices.Clip(s), twin)
		}
	}
	return s
}

func blocksOf(q query.Query) (blocks []*query.Select) {
	query.EachSelect(q, func(block *query.Select) { blocks = append(blocks, block) })
	return blocks
}

// Blocks returns those that may take hints, each once: without its copies in the
// other references to a CTE. It leaves out the blocks of views, since a hint
// there takes rights on the view's tables.
func Blocks(st *query.Statement) []*query.Select {
	all, left := blocksOf(st.Root), map[*query.Select]bool{}
	leaveOut := func(q query.Query) { query.EachSelect(q, func(block *query.Select) { left[block] = true }) }
	for _, references := range st.SharedCTEs() {
		for _, other := range references[1:] {
			leaveOut(other.Query)
		}
	}
	for _, block := range all {
		for _, source := range query.Sources(block.From) {
			if source.IsView() && source.Query != nil {
				leaveOut(source.Query)
			}
		}
	}
	return slices.DeleteFunc(all, func(block *query.Select) bool { return left[block] })
}
