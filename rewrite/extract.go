package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// crossJoin joins one or more sources without conditions.
func crossJoin(sources []*query.Source) query.Relation {
	var joined query.Relation = sources[0]
	for _, source := range sources[1:] {
		joined = &query.Join{Left: joined, Right: source}
	}
	return joined
}

// dropsUnmatched reports whether WHERE makes an inner join of an outer one.
func dropsUnmatched(block *query.Select, join *query.Join) bool {
	return slices.ContainsFunc(block.Where, func(e query.Expr) bool {
		return facts.RejectsNull(e, func(column *query.Column) bool { return facts.Contains(join.Right, column.Source) })
	})
}

// canExtract reports whether a block keeps a table without the given ones, and
// each of its outer joins a left side.
func canExtract(block *query.Select, sources []*query.Source) bool {
	keepsOne := func(r query.Relation) bool {
		return slices.ContainsFunc(query.Sources(r), func(source *query.Source) bool { return !slices.Contains(sources, source) })
	}
	return keepsOne(block.From) && !slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return join.Outer && !dropsUnmatched(block, join) && !keepsOne(join.Left)
	})
}

// extractSources takes inner-joined tables out of a block's FROM. The ON
// conjuncts that read them, or that lose their join, move to WHERE.
func extractSources(block *query.Select, sources []*query.Source) {
	gone := crossJoin(sources)
	for _, join := range query.Joins(block.From) {
		join.Outer = join.Outer && !dropsUnmatched(block, join)
	}
	var without func(query.Relation) query.Relation
	without = func(r query.Relation) query.Relation {
		join, ok := r.(*query.Join)
		if !ok {
			if facts.Contains(gone, query.Sources(r)[0]) {
				return nil
			}
			return r
		}
		join.Left, join.Right = without(join.Left), without(join.Right)
		join.On = slices.DeleteFunc(join.On, func(e query.Expr) bool {
			moves := join.Left == nil || join.Right == nil || reads(e, gone)
			if moves {
				block.Where = append(block.Where, e)
			}
			return moves
		})
		switch {
		case join.Left == nil:
			return join.Right
		case join.Right == nil:
			return join.Left
		}
		return join
	}
	block.From = without(block.From)
}

// correlatesSafely reports whether the conditions give one answer for all equal
// values from outside r. MariaDB caches a subquery's result by those values, and
// both servers de-duplicate a semijoin's keys in their own collation.
func correlatesSafely(c *query.Context, r query.Relation, conditions []query.Expr) bool {
	return !slices.ContainsFunc(conditions, func(e query.Expr) bool {
		return len(query.Columns(e)) > 0 && !readsOnly(e, r) && !facts.RespectsEquality(c, e)
	})
}

// replaceInBlock is query.Replace for a block's own nodes: it enters no subquery.
func replaceInBlock(place *query.Expr, replacement func(query.Expr) query.Expr) {
	if replaced := replacement(*place); replaced != nil {
		*place = replaced
		return
	}
	query.EachOperand(*place, func(operand *query.Expr) { replaceInBlock(operand, replacement) })
}
