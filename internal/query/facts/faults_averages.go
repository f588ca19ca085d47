package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// An AVG of exact numbers has more digits than its type declares. Groups that are made in a temporary table keep
// them. Groups that come in an index's order, and are then stored for a sort, lose them before anything is computed.

// roundsStreamedAverage finds an expression over a group's AVG that would show whether it was rounded.
func roundsStreamedAverage(c *query.Context, block *query.Select) (found bool) {
	if len(block.GroupBy) == 0 {
		return false
	}
	// MySQL rounds for a window function under every plan, and a rule may drop that function.
	alwaysRounds := c.Server.Flavor == engine.MySQL && block.Windowed()
	block.EachOutputExpr(func(place *query.Expr) {
		found = found || anyNode(*place, func(node query.Expr) bool {
			_, isWindow := node.(*query.Window)
			return (!isWindow || !alwaysRounds) && readsDigitsOfAverage(c, node)
		})
	})
	return found && (alwaysRounds || storesAfterGrouping(c, block) && mayStreamGroups(c, block))
}

// readsDigitsOfAverage reports whether e computes with an AVG. MariaDB rounds one itself to compare it with an exact number.
func readsDigitsOfAverage(c *query.Context, e query.Expr) (found bool) {
	var isAverage func(query.Expr) bool
	isAverage = func(e query.Expr) bool {
		total := asAggregate(e)
		return total != nil && total.Name == "AVG" && TypeOf(c, total.Args[0]).Kind != Float || slices.ContainsFunc(Choices(named(e)), isAverage)
	}
	if op, ok := e.(*query.Op); ok {
		isInexact := func(arg query.Expr) bool { return !isAverage(arg) && !TypeOf(c, arg).IsExact() }
		if op.Operator == query.IsNull || c.Server.Flavor == engine.MariaDB && op.Operator.IsComparison() && !slices.ContainsFunc(op.Args, isInexact) {
			return false
		}
	}
	query.EachOperand(e, func(operand *query.Expr) {
		found = found || isAverage(*operand) && !slices.Contains(Choices(e), *operand)
	})
	return found
}

// storesAfterGrouping is false where the order that is asked for is that of the groups.
func storesAfterGrouping(c *query.Context, block *query.Select) bool {
	order := keyExprs(block.OrderBy)
	return block.Distinct || block.Windowed() || slices.Contains(block.Options, "SQL_BUFFER_RESULT") || len(order) > len(block.GroupBy) ||
		!slices.EqualFunc(order, block.GroupBy[:len(order)], func(a, b query.Expr) bool { return c.Equal(named(a), named(b)) })
}

// mayStreamGroups reports whether the server may read the rows group by group: from an index, or sorted for an aggregate that needs it.
func mayStreamGroups(c *query.Context, block *query.Select) bool {
	needsSort := func(total *query.Aggregate) bool {
		return total.Distinct || !slices.Contains([]string{"COUNT", "SUM", "AVG", "MIN", "MAX"}, total.Name)
	}
	if block.Rollup || slices.Contains(block.Options, "SQL_BIG_RESULT") || slices.ContainsFunc(query.Collect[*query.Aggregate](block), needsSort) {
		return true
	}
	var fixed []query.Expr
	for _, condition := range Conditions(block) {
		fixed = append(fixed, mayFix(c, condition)...)
	}
	isIndexed := func(column *query.Column) bool {
		merged := query.AsColumn(afterMerging(c.Server, query.Ref(column)))
		return merged != nil && merged.Source.IsBase() && IsIndexed(merged)
	}
	someIndexed := false
	for _, key := range block.GroupBy {
		switch column := query.AsColumn(named(key)); {
		case column != nil && slices.ContainsFunc(equalColumns(block, column), isIndexed):
			someIndexed = true
		case !isKnownWhilePlanning(c, named(key)) && c.IndexOf(fixed, named(key)) < 0:
			return false
		}
	}
	return someIndexed
}
