package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
)

// exprCost is the cost of evaluating expressions.
type exprCost struct {
	each       float64
	subqueries []*subplan
}

func (c exprCost) plus(other exprCost) exprCost {
	return exprCost{c.each + other.each, append(slices.Clip(c.subqueries), other.subqueries...)}
}

func (c exprCost) over(rows float64) float64 {
	total := c.each * rows
	for _, s := range c.subqueries {
		cost, _ := s.over(rows)
		total += cost
	}
	return total
}

// price returns what it takes to evaluate e for a row.
func (b *blockPlanner) price(e query.Expr) exprCost {
	var c exprCost
	if e == nil {
		return c
	}
	b.Walk(e, func(node query.Expr) bool {
		switch node := node.(type) {
		case *query.Subquery:
			if s := b.Subquery(node); s.PerRow {
				c.subqueries = append(c.subqueries, b.subplans[slices.Index(b.Subqueries, s)])
			}
		case *query.Call:
			if b.Reads(node) == 0 {
				// The servers cache a constant. Its subqueries still run once.
				return joingraph.Holds[*query.Subquery](b.Graph.Graph, node)
			}
			c.each += b.unit.call
		case *query.Aggregate:
			c.each += b.unit.call
		case *query.Op:
			c.each += b.operatorCost(node)
			if node.Operator == query.In && len(node.Args) > cardinality.FewRows {
				c = c.plus(b.price(node.Args[0]))
				return false
			}
		}
		return true
	})
	return c
}

func (b *blockPlanner) operatorCost(op *query.Op) float64 {
	const regexpCalls = 10
	switch op.Operator {
	case query.And, query.Or, query.Not, query.Row:
		return 0
	case query.In:
		return b.unit.compare * (1 + math.Log2(float64(len(op.Args)))/2)
	case query.Like, query.Multiply, query.Divide, query.Add, query.Subtract:
		return b.unit.call
	case query.Regexp:
		return b.unit.call * regexpCalls
	default:
		if c := b.AnyColumn(op.Args[0]); c != nil && c.Textual && op.Operator != query.IsNull {
			return b.unit.compare + 1.4*b.unit.call*(1-nullShare(c))
		}
		return b.unit.compare
	}
}

// subplan is the plans of a subquery that is evaluated as an expression.
type subplan struct {
	*cardinality.Subquery
	block        *blockPlanner
	whole, probe *result
	// early says that it is tested before some filter of its arguments' table.
	early bool
	// calls is how often the chosen plan evaluates it.
	calls float64
}

// over returns the cost of so many evaluations, and the plan that they use.
func (s *subplan) over(rows float64) (float64, *result) {
	if !s.PerRow {
		return s.whole.once + s.whole.cost, s.whole
	}
	probing, materialised := math.Inf(1), math.Inf(1)
	if s.probe != nil {
		probing = s.probe.once + s.runs(rows)*(s.probe.cost+s.block.unit.restart)
		if s.block.Can.CachesSubqueries {
			probing += rows * s.block.unit.tempProbe
		}
	}
	if s.whole != nil {
		row := s.whole.Size()
		materialised = s.whole.once + s.whole.cost + s.block.unit.collect(s.whole.Rows, s.whole.Distinct, row, row) + rows*s.block.unit.tempProbe
	}
	if s.whole == nil || s.probe != nil && !s.whole.Shown && (s.probe.Shown || probing < materialised) {
		return probing, s.probe
	}
	return materialised, s.whole
}

// runs allows for MariaDB's cache of a subquery's results by argument.
func (s *subplan) runs(rows float64) float64 {
	switch {
	case !s.block.Can.CachesSubqueries:
		return rows
	case s.early:
		return min(s.Domain, rows)
	}
	return min(s.Arguments, rows)
}

func nullShare(c *joingraph.Column) float64 {
	if c.Stats == nil {
		return 0
	}
	return c.Stats.NullShare
}
