package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// testsKeyOfRollup finds a test in HAVING that MariaDB may turn into an equality, as it does IN (1), NOT a and IN (SELECT 1).
// It then crashes if the key's table is read while it plans, which any table may be: by a unique key, or as known to be empty.
func testsKeyOfRollup(_ *query.Context, block *query.Select) (found bool) {
	if !block.Rollup {
		return false
	}
	for _, condition := range block.Having {
		query.Walk(condition, func(node query.Expr) bool {
			subquery, isSubquery := node.(*query.Subquery)
			found = found || query.AsColumn(named(node)) != nil || isSubquery && len(query.OuterColumns(subquery.Query)) > 0
			_, isNullTest := asTest(node, query.IsNull)
			_, isAggregate := node.(*query.Aggregate)
			return !isNullTest && !isAggregate
		})
	}
	return found
}

// rangesByHaving finds an inequality of two tables' group keys. MariaDB moves it to WHERE, and then finds no row in the range of an index.
func rangesByHaving(c *query.Context, block *query.Select) bool {
	key := func(e query.Expr) *query.Column {
		return query.AsColumn(afterMerging(c.Server, named(e)))
	}
	return len(block.GroupBy) > 0 && slices.ContainsFunc(block.Having, func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			_, isEquality := query.AsOp(node, query.Eq)
			return !isEquality && anyComparedPair(node, func(a, b query.Expr) bool {
				x, y := key(a), key(b)
				return x != nil && y != nil && x.Source != y.Source && IsIndexed(x)
			})
		})
	})
}
