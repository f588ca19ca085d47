package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// draws returns how many of so many values turn up in rows draws.
func draws(values, rows float64) float64 {
	return min(max(-values*math.Expm1(-rows/values), 1), max(rows, leastRows))
}

// reach returns the most distinct values that a column has after filtering
// and joining.
func (c *column) reach() float64 {
	least := math.Inf(1)
	for _, member := range c.peers() {
		// Each value has so many rows, any of which may pass the other filters.
		n := member.node
		passing := min(n.rows/max(n.total*member.keyShare, leastRows), 1)
		perValue := max(n.total*member.keyShare/member.distinct, 1)
		least = min(least, member.distinct*(1-math.Pow(1-passing, perValue)))
	}
	return max(least, 1)
}

// distinct estimates the combinations of the expressions' values among rows
// of the join.
func (g *graph) distinct(exprs []query.Expr, rows float64) float64 {
	perNode, product, keyed := make([]float64, len(g.nodes)), 1.0, false
	var counted []*column
	for _, e := range exprs {
		c := g.own(e)
		if c == nil {
			product *= g.computedValues(e, rows)
			continue
		}
		if slices.ContainsFunc(counted, func(other *column) bool { return other == c || c.class != nil && other.class == c.class }) {
			continue
		}
		counted, keyed = append(counted, c), keyed || c.unique
		i := (c.node.bit - 1).count()
		perNode[i] = min(max(perNode[i], 1)*c.reach(), c.node.rows)
	}
	for _, values := range perNode {
		product *= max(values, 1)
	}
	if keyed || len(g.nodes) == 1 && len(exprs) == 1 {
		return min(product, rows)
	}
	return draws(product, rows)
}

// computedValues guesses the distinct values of an expression.
func (g *graph) computedValues(e query.Expr, rows float64) float64 {
	if holds[*query.Aggregate](g.planner, e) || holds[*query.Window](g.planner, e) {
		return max(rows, 1)
	}
	values := 1.0
	g.eachColumn(e, func(c *column) {
		if c.node.graph == g {
			values *= c.distinct
		}
	})
	switch e := g.resolve(e).(type) {
	case *query.Call:
		const calendarUnits, days = 12, 2000
		switch e.Name {
		case "YEAR", "MONTH", "QUARTER", "DAYOFWEEK", "WEEKDAY", "HOUR", "EXTRACT":
			values = min(values, calendarUnits)
		case "DATE", "DATE_FORMAT", "WEEK", "YEARWEEK", "LEFT", "SUBSTRING", "SUBSTR":
			values = min(values, days)
		case "CASE", "IF":
			values = min(values, float64(len(e.Args)))
		}
	case *query.Op:
		if e.Operator.IsComparison() || e.Operator == query.IsNull {
			values = min(values, 2)
		}
	}
	return max(min(values, rows), 1)
}
