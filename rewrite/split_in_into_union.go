package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
)

// splitInIntoUnion reads the first rows for each value of an IN list in an index's order.
//
//	FROM t WHERE a IN (1, 2) ORDER BY d LIMIT 10
//	FROM (SELECT ... WHERE a = 1 UNION ALL SELECT ... WHERE a = 2 AND (a = 1) IS NOT TRUE) t ORDER BY d LIMIT 10
//
// push_limit then cuts each branch off. IS NOT TRUE keeps a row from coming
// twice for IN ('a', 'A'). An index on (a, d) gives the order for one value only, so the
// servers sort every match, or walk an index on d past all the other rows.
func splitInIntoUnion(s *site) []change {
	const mostValues = 10
	block := s.block
	if block == nil || !s.stopsAtLimit() || !facts.IsPlain(block) {
		return nil
	}
	var changes []change
	for _, conjunct := range block.Where {
		in := columnComparison(conjunct)
		if in == nil || in.Operator != query.In {
			continue
		}
		tested, values := in.Args[0], in.Args[1:]
		if len(values) < 2 || len(values) > mostValues || !listSuits(s.Context, facts.TypeOf(s.Context, tested), values) {
			continue
		}
		if !sortsWithinValue(block, query.AsColumn(tested)) || !splitsSafely(s, conjunct) {
			continue
		}
		sides := make([]query.Expr, len(values))
		for i, value := range values {
			sides[i] = query.NewOp(query.Eq, tested, value)
		}
		changes = append(changes, change{policy: costBased, name: conditionName(block, conjunct), detail: "split an IN list into the branches of a UNION ALL", apply: func() {
			splitBySides(s, conjunct, sides)
		}})
	}
	return changes
}

// sortsWithinValue reports whether an index holds the block's first sort key
// after a column. InnoDB ends every index with the clustered one.
func sortsWithinValue(block *query.Select, column *query.Column) bool {
	if len(block.OrderBy) == 0 || !column.Source.IsBase() {
		return false
	}
	key, table := query.AsColumn(block.OrderBy[0].Expr), column.Source.Table
	if key == nil || key.Source != column.Source {
		return false
	}
	return slices.ContainsFunc(table.Indexes, func(index *schema.Index) bool {
		parts := index.Parts
		if clustered := table.ClusteredIndex(); clustered != nil {
			parts = slices.Concat(parts, clustered.Parts)
		}
		place := func(c *query.Column) int {
			return slices.IndexFunc(parts, func(part schema.IndexPart) bool { return part.Column == c.Index() })
		}
		return place(column) >= 0 && place(key) > place(column)
	})
}
