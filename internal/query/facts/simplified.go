package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// asSimplified returns a copy of the statement as the server has it before it plans: derived tables and views are merged,
// and outer joins whose NULLs are rejected are inner. It is nil if nothing changes. It is for finding faults, and is never printed.
func asSimplified(statement *query.Statement) *query.Statement {
	found := false
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || needlessOuterJoin(block) != nil ||
			slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return mergesPlainly(statement.Context, block, source) })
	})
	if !found {
		return nil
	}
	simplified := statement.Clone()
	simplify(simplified.Context, simplified.Root)
	return simplified
}

func simplify(c *query.Context, q query.Query) {
	query.EachChild(q, func(child *query.Query) { simplify(c, *child) })
	block, ok := q.(*query.Select)
	for ok {
		mergeSources(c, block, &block.From, &block.Where)
		join := needlessOuterJoin(block)
		if join == nil {
			return
		}
		join.Outer = false
	}
}

// needlessOuterJoin returns an outer join whose null-extended rows the block drops, or nil.
func needlessOuterJoin(block *query.Select) *query.Join {
	conditions := Conditions(block)
	for _, join := range query.Joins(block.From) {
		isNull := func(column *query.Column) bool { return Contains(join.Right, column.Source) }
		if join.Outer && slices.ContainsFunc(conditions, func(condition query.Expr) bool { return RejectsNull(condition, isNull) }) {
			return join
		}
	}
	return nil
}

// mergesPlainly reports whether a source's items can stand for its columns.
// A computed item cannot on the null-extended side, where the column is NULL and the item may not be.
func mergesPlainly(c *query.Context, block *query.Select, source *query.Source) bool {
	return Merges(c.Server, source) && (!NullExtended(block.From, source) ||
		!slices.ContainsFunc(ItemExprs(query.FirstSelect(source.Query)), func(item query.Expr) bool { return query.AsColumn(item) == nil }))
}

// mergeSources merges the tables at a place in the block's FROM, and adds their conditions to filter.
func mergeSources(c *query.Context, block *query.Select, place *query.Relation, filter *[]query.Expr) {
	switch r := (*place).(type) {
	case *query.Join:
		mergeSources(c, block, &r.Left, filter)
		if r.Outer {
			filter = &r.On
		}
		mergeSources(c, block, &r.Right, filter)
	case *query.Source:
		if !mergesPlainly(c, block, r) {
			return
		}
		body := query.FirstSelect(r.Query)
		*place, *filter = body.From, append(*filter, body.Where...)
		query.ReplaceIn(block, func(e query.Expr) query.Expr {
			if column := query.AsColumn(e); column != nil && column.Source == r {
				return c.CloneExpr(body.Items[column.Index()].Expr)
			}
			return nil
		})
	}
}
