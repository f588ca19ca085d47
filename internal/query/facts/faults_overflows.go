package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// sparesUnsignedDifference finds a difference that fails where it is negative, beside a table or a
// subquery that may drop that row first. The plan decides for which rows it is computed.
func sparesUnsignedDifference(c *query.Context, block *query.Select) bool {
	sources := query.Sources(block.From)
	if len(sources) < 2 && !slices.ContainsFunc(block.Where, query.Has[*query.Subquery]) {
		return false
	}
	isDifference := func(e query.Expr) bool {
		_, subtracts := query.AsOp(e, query.Subtract)
		return subtracts && TypeOf(c, e).Unsigned && !strings.Contains(c.SQLMode, "NO_UNSIGNED_SUBTRACTION")
	}
	computes := func(q query.Query) (found bool) {
		query.EachSelect(q, func(inner *query.Select) { found = found || anyExpr(inner, isDifference) })
		return found
	}
	// The server may sort the first table before it joins.
	early := slices.Concat(everyCondition(block), block.GroupBy, keyExprs(block.OrderBy))
	return slices.ContainsFunc(sources, func(source *query.Source) bool { return source.Query != nil && computes(source.Query) }) ||
		slices.ContainsFunc(early, func(e query.Expr) bool {
			return anyNode(named(e), func(node query.Expr) bool {
				subquery, ok := node.(*query.Subquery)
				return isDifference(node) || ok && computes(subquery.Query)
			})
		})
}
