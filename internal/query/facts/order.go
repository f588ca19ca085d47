package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// PlanDependence names what in a plan could change a statement's values, and not
// only the order of its rows, or is empty. Such a statement keeps its plan: it
// gets no hint, and no rule that changes how a table is read.
func PlanDependence(statement *query.Statement) string {
	switch {
	case orderSensitive(statement):
		return "the order in which rows are read"
	case filtersByPrefix(statement):
		return prefixSearch
	}
	return ""
}

func orderSensitive(statement *query.Statement) bool {
	sensitive := statement.OpaqueView
	query.EachSelect(statement.Root, func(block *query.Select) {
		sensitive = sensitive || blockIsOrderSensitive(statement.Context, block) || showsRelevance(statement.Root, block)
	})
	return sensitive
}

func blockIsOrderSensitive(c *query.Context, block *query.Select) bool {
	for _, window := range query.Collect[*query.Window](block) {
		if windowIsOrderSensitive(c, block, window) {
			return true
		}
	}
	aggregates := query.Collect[*query.Aggregate](block)
	if slices.ContainsFunc(aggregates, func(a *query.Aggregate) bool { return aggregateIsOrderSensitive(c, block, a) }) {
		return true
	}
	if (len(aggregates) > 0 || len(block.GroupBy) > 0) && hasLooseColumn(c, block) {
		return true
	}
	return block.Distinct && len(block.OrderBy) > 0 && sortsDistinctRowsByOthers(c, block)
}

func keyExprs(keys []query.Order) []query.Expr {
	list := make([]query.Expr, len(keys))
	for i, key := range keys {
		list[i] = key.Expr
	}
	return list
}

func aggregateIsOrderSensitive(c *query.Context, block *query.Select, aggregate *query.Aggregate) bool {
	if aggregate.Name != "GROUP_CONCAT" {
		return strings.HasPrefix(aggregate.Name, "JSON_")
	}
	closure := Determine(c, block, slices.Concat(block.GroupBy, keyExprs(aggregate.OrderBy)))
	return slices.ContainsFunc(aggregate.Args, func(arg query.Expr) bool { return !closure.Knows(arg) })
}

var (
	peerFunctions  = []string{"RANK", "DENSE_RANK", "PERCENT_RANK", "CUME_DIST"}
	frameFunctions = []string{"COUNT", "SUM", "AVG", "MIN", "MAX", "BIT_AND", "BIT_OR", "BIT_XOR", "STDDEV_POP", "STDDEV_SAMP", "VAR_POP", "VAR_SAMP"}
)

func windowIsOrderSensitive(c *query.Context, block *query.Select, window *query.Window) bool {
	if slices.Contains(peerFunctions, window.Name) || slices.Contains(frameFunctions, window.Name) && !strings.HasPrefix(window.Frame, "ROWS") {
		return false
	}
	return !UniqueResult(c, block, slices.Concat(window.PartitionBy, keyExprs(window.OrderBy)))
}

// hasLooseColumn reports whether a grouped block reads a column that its keys
// do not determine. The server then takes the value of whichever row came first.
func hasLooseColumn(c *query.Context, block *query.Select) bool {
	closure := Determine(c, block, block.GroupBy)
	loose := false
	block.EachOutputExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			switch node := node.(type) {
			case *query.Aggregate:
				return false
			case *query.ColumnRef:
				// Without GROUP BY, even a constant column is NULL when there are no rows.
				loose = loose || !closure.Knows(node) || len(block.GroupBy) == 0 && Contains(block.From, node.Column.Source)
			case *query.Subquery:
				loose = loose || slices.ContainsFunc(query.OuterColumns(node.Query), func(column *query.Column) bool {
					return !closure.knowsColumn(column)
				})
			}
			return !loose && c.IndexOf(block.GroupBy, node) < 0
		})
	})
	return loose
}

func sortsDistinctRowsByOthers(c *query.Context, block *query.Select) bool {
	closure := Determine(c, block, ItemExprs(block))
	return slices.ContainsFunc(block.OrderBy, func(key query.Order) bool { return !closure.Knows(key.Expr) })
}

// ItemExprs returns the expressions of a block's items.
func ItemExprs(block *query.Select) []query.Expr {
	list := make([]query.Expr, len(block.Items))
	for i, item := range block.Items {
		list[i] = item.Expr
	}
	return list
}

// EffectiveOrder returns the order that a block's rows come in: its ORDER BY,
// or else its group keys where the server sorts by them. MySQL 8 does so too
// if an aggregate has DISTINCT, or under ROLLUP.
func EffectiveOrder(c *query.Context, block *query.Select) []query.Order {
	if len(block.OrderBy) > 0 {
		return block.OrderBy
	}
	if !c.Server.Has(engine.SortedGroups) && !block.Rollup && !slices.ContainsFunc(query.Collect[*query.Aggregate](block), sortsGroups) {
		return nil
	}
	keys := make([]query.Order, len(block.GroupBy))
	for i, key := range block.GroupBy {
		keys[i] = query.Order{Expr: c.CloneExpr(key)}
	}
	return keys
}

// sortsGroups is true for the aggregates for which every server makes its groups by sorting.
func sortsGroups(a *query.Aggregate) bool { return a.Distinct || a.Name == "GROUP_CONCAT" }

// IsPlain reports whether a block only filters, joins and computes: each of
// its rows comes from one row that it reads. It may have ORDER BY and LIMIT.
func IsPlain(block *query.Select) bool {
	return !block.Distinct && len(block.Having) == 0 && !block.Grouped() && !block.Windowed()
}

// Merges reports whether the server folds a derived table or view into the
// block that reads it, in place of materialising it.
func Merges(server engine.Server, source *query.Source) bool {
	block, ok := source.Query.(*query.Select)
	if !ok || block.From == nil || block.Limit != nil || !IsPlain(block) {
		return false
	}
	return server.Has(engine.MergedSubqueries) || !slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		return query.Has[*query.Subquery](item.Expr) && len(query.Columns(item.Expr)) > 0
	})
}

// Repeatable reports whether a second copy of a source, planned differently,
// would hold the same rows: no LIMIT in it is left to choose among ties.
func Repeatable(c *query.Context, source *query.Source) bool {
	if source.Query == nil {
		return source.Table != nil
	}
	// MySQL would share a CTE between the copies, and can lose its rows when a prepared statement runs again.
	if source.CTE != nil && c.Server.Has(engine.SharedCTEs) && !Merges(c.Server, source) {
		return false
	}
	var repeatable func(q query.Query) bool
	repeatable = func(q query.Query) bool {
		same := true
		if q.Ending().Limit != nil {
			block, ok := q.(*query.Select)
			same = ok && UniqueResult(c, block, keyExprs(block.OrderBy))
		}
		// MySQL can lose a row of a lateral table in a second copy.
		if block, ok := q.(*query.Select); ok {
			same = same && !slices.ContainsFunc(query.Sources(block.From), func(inner *query.Source) bool { return inner.Lateral })
		}
		query.EachChild(q, func(child *query.Query) { same = same && repeatable(*child) })
		return same
	}
	return !source.Lateral && repeatable(source.Query) && !QueryMayFail(c, source.Query)
}

// CallsJSONTable reports whether a query reads a JSON_TABLE at any depth.
func CallsJSONTable(q query.Query) (found bool) {
	query.EachSelect(q, func(block *query.Select) { found = found || ReadsJSONTable(block) })
	return found
}

// ReadsJSONTable reports whether a block has one in its own FROM.
func ReadsJSONTable(block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return source.Function != nil })
}
