package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// sortsSharedCTEByKey finds where MySQL skips a sort: it takes the index that
// it makes for one reference to a CTE to give the order of another, which it scans.
func sortsSharedCTEByKey(statement *query.Statement) bool {
	groups := statement.SharedCTEs()
	if len(groups) == 0 {
		return false
	}
	var sorted, equated []*query.Column
	query.EachSelect(statement.Root, func(block *query.Select) {
		for _, key := range slices.Concat(block.GroupBy, keyExprs(block.OrderBy[:min(1, len(block.OrderBy))])) {
			sorted = append(sorted, query.AsColumn(key))
		}
		block.EachInputExpr(func(place *query.Expr) {
			if op, ok := (*place).(*query.Op); ok && (op.Operator == query.Eq || op.Operator == query.NullSafeEq) {
				equated = append(equated, query.AsColumn(op.Args[0]), query.AsColumn(op.Args[1]))
			} else if in, ok := (*place).(*query.Subquery); ok && in.Left != nil {
				equated = append(equated, query.AsColumn(in.Left), query.AsColumn(query.FirstSelect(in.Query).Items[0].Expr))
			}
		})
	})
	return slices.ContainsFunc(groups, func(group []*query.Source) bool {
		shared := func(column *query.Column) bool { return column != nil && slices.Contains(group, column.Source) }
		return !Merges(statement.Server, group[0]) && slices.ContainsFunc(sorted, func(key *query.Column) bool {
			return shared(key) && slices.ContainsFunc(equated, func(other *query.Column) bool {
				return shared(other) && other.Source != key.Source && other.Index() == key.Index()
			})
		})
	})
}

// sharesSetDifference finds where MySQL's second reference sees the rows that the operator took away.
func sharesSetDifference(statement *query.Statement) bool {
	return slices.ContainsFunc(statement.SharedCTEs(), func(group []*query.Source) bool { return !OnlyUnions(group[0].Query) })
}

func nullExtendsConstantCall(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Query != nil && NullExtended(block.From, source) && mergesConstantCall(c.Server, source)
	})
}

func mergesConstantCall(server stats.Server, source *query.Source) bool {
	if !Merges(server, source) {
		return false
	}
	body := query.FirstSelect(source.Query)
	return slices.ContainsFunc(body.Items, func(item *query.Item) bool { return query.Has[*query.Call](item.Expr) && IsConstant(item.Expr) }) ||
		slices.ContainsFunc(query.Sources(body.From), func(inner *query.Source) bool { return mergesConstantCall(server, inner) })
}

func semijoinsInNest(_ *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		_, nested := join.Right.(*query.Join)
		return join.Outer && nested && slices.ContainsFunc(join.On, func(e query.Expr) bool {
			subquery, ok := e.(*query.Subquery)
			return ok && subquery.Kind != query.Scalar
		})
	})
}

// sortsWindowedDistinctGroups finds where MySQL sorts for ORDER BY first, and for GROUP BY after it.
func sortsWindowedDistinctGroups(_ *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && len(block.OrderBy) > 0 && block.Windowed() &&
		slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(a *query.Aggregate) bool { return a.Distinct || a.Name == "GROUP_CONCAT" })
}

func groupsSortedView(_ *query.Context, block *query.Select) bool {
	view, ok := block.From.(*query.Source)
	if !ok || !view.IsView() || view.Query == nil || len(block.OrderBy) > 0 || len(block.GroupBy) == 0 {
		return false
	}
	tail := view.Query.Ending()
	return len(tail.OrderBy) > 0 && tail.Limit == nil
}

func offsetsDistinctConstants(c *query.Context, block *query.Select) bool {
	if !block.Distinct || block.Offset == nil {
		return false
	}
	constants := Determine(c, block, nil)
	return !slices.ContainsFunc(block.Items, func(item *query.Item) bool { return !constants.Knows(item.Expr) })
}

func sortsWindowedGroupsByIndex(_ *query.Context, block *query.Select) bool {
	if len(block.GroupBy) == 0 || len(block.OrderBy) == 0 || !block.Windowed() {
		return false
	}
	key := query.AsColumn(block.OrderBy[0].Expr)
	return key != nil && IsIndexed(key)
}

func aggregatesZerofill(c *query.Context, e query.Expr) bool {
	aggregate, ok := e.(*query.Aggregate)
	if !ok || aggregate.Name != "MIN" && aggregate.Name != "MAX" {
		return false
	}
	declared := TypeOf(c, aggregate.Args[0]).Declared
	return declared != nil && declared.Zerofill
}

// selectsMergedExpressionTwice finds where MariaDB gives both items the later one's name.
func selectsMergedExpressionTwice(c *query.Context, block *query.Select) bool {
	var seen []*query.Column
	return slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		column := query.AsColumn(item.Expr)
		if column == nil || !isMergedExpression(c.Server, column) {
			return false
		}
		again := slices.Contains(seen, column)
		seen = append(seen, column)
		return again
	})
}
