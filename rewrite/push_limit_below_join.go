package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// pushLimitBelowJoin picks a page's rows before joining and grouping for them.
//
//	SELECT c.id, COUNT(o.id) FROM c LEFT JOIN o ON ... GROUP BY c.id ORDER BY c.name, c.id LIMIT 20
//	SELECT c.id, COUNT(o.id) FROM (SELECT ... FROM c ORDER BY name, id LIMIT 20) c LEFT JOIN o ON ... GROUP BY ...
//
// Each row of the limited side must make exactly one group, with no HAVING to
// drop it. An inner join drops rows too, unless it follows a NOT NULL foreign
// key that the operator trusts. The servers join and group everything first.
func pushLimitBelowJoin(s *site) []change {
	block := s.block
	if block == nil || !s.stopsAtLimit() {
		return nil
	}
	// Each of these drops, adds or reads rows after the join.
	if block.Distinct || block.Rollup || len(block.Having) > 0 || block.Windowed() {
		return nil
	}
	grouped := block.Grouped()
	var changes []change
	if side := preservedSide(block.From); side != nil && grouped && groupsByRowsOf(s.Context, block, side) {
		changes = limitPreservedSide(s, side, costBased)
	}
	if !s.TrustForeignKeys {
		return changes
	}
	for _, side := range query.Sources(block.From) {
		if joining, ok := joinsOnlyParents(s, side); ok && (!grouped || groupsByRowsOf(s.Context, block, side)) {
			changes = append(changes, limitPreservedSide(s, side, costBased, joining...)...)
		}
	}
	return changes
}

// groupsByRowsOf reports whether the groups and the rows of side match one to one.
func groupsByRowsOf(c *query.Context, block *query.Select, side query.Relation) bool {
	byRow := facts.DetermineBySources(c, block, query.Sources(side))
	return len(block.GroupBy) > 0 && facts.Determine(c, block, block.GroupBy).Covers(side) &&
		!slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return !byRow.Knows(key) })
}

// joinsOnlyParents returns the equalities by which every other inner table
// hangs from side along NOT NULL foreign keys, if no other ON restricts a row.
func joinsOnlyParents(s *site, side *query.Source) (joining []query.Expr, ok bool) {
	from := s.block.From
	if facts.NullExtended(from, side) {
		return nil, false
	}
	reached := []*query.Source{side}
	pending := slices.DeleteFunc(query.Sources(from), func(other *query.Source) bool { return other == side || facts.NullExtended(from, other) })
	for len(pending) > 0 {
		next := slices.IndexFunc(pending, func(parent *query.Source) bool {
			join, ok := trustedJoin(s, parent)
			ok = ok && slices.Contains(reached, join.children[0].Source) &&
				!slices.ContainsFunc(join.children, func(child *query.Column) bool { return child.Def.Nullable })
			if ok {
				joining = append(joining, join.equalities...)
			}
			return ok
		})
		if next < 0 {
			return nil, false
		}
		reached, pending = append(reached, pending[next]), slices.Delete(pending, next, next+1)
	}
	return joining, len(joining) > 0 && !slices.ContainsFunc(facts.InnerConditions(from), func(e query.Expr) bool { return !slices.Contains(joining, e) })
}
