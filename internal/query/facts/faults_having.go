package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// filtersRollupOfOneRow finds an equality in HAVING that MariaDB applies to a row which constants look up.
func filtersRollupOfOneRow(c *query.Context, block *query.Select) bool {
	equates := func(e query.Expr) bool {
		_, ok := asTest(e, query.Eq)
		return ok
	}
	if !block.Rollup || !slices.ContainsFunc(block.Having, func(condition query.Expr) bool { return anyNode(condition, equates) }) {
		return false
	}
	constants := DetermineIn(c, block.From, asLookups(c, block.Where), nil)
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return constants.Covers(source) })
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
