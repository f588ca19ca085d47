package cardinality

import (
	"math"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// Subquery is a subquery that is evaluated as an expression.
type Subquery struct {
	// PerRow is false for one that runs once and is then a constant.
	PerRow bool
	// Whole is the query if it runs once, and Probe if it runs for each row.
	// Either may be nil.
	Whole, Probe *Query
	// Arguments is the number of distinct values that it is run for, and
	// Domain that number before the filters of their tables.
	Arguments, Domain float64
	share             stats.Estimate
}

// findSubqueries estimates the subqueries of an expression that the block evaluates.
func (g *Graph) findSubqueries(e query.Expr) {
	if !g.Nested {
		return
	}
	g.Walk(e, func(node query.Expr) bool {
		if s, ok := node.(*query.Subquery); ok {
			g.Subquery(s)
		}
		return true
	})
}

// Subquery returns the estimates for one of the block's subqueries.
func (g *Graph) Subquery(s *query.Subquery) *Subquery {
	if known := g.subqueries[s]; known != nil {
		return known
	}
	sub := &Subquery{PerRow: s.Left != nil || g.Reads(s) != 0, share: guess(GuessOther)}
	g.subqueries[s], g.Subqueries = sub, append(g.Subqueries, sub)
	req := g.Inner(explain.InExpression)
	if s.Kind == query.Exists {
		req.Wanted = 1
		if block, ok := s.Query.(*query.Select); ok && !block.Grouped() {
			req.Outputs = []query.Expr{}
		}
	}
	switch keys := g.Correlate(s); {
	case !sub.PerRow:
		sub.Whole = g.pass.query(s.Query, req)
	case keys != nil:
		sub.Whole, sub.Probe = g.bothWays(keys, nil)
		sub.share = g.foundShare(keys, sub.Whole)
		if !keys.Materialises || s.Kind == query.Exists && !g.Can.ExistsToSemijoin {
			sub.Whole = nil
		}
	case s.Left != nil && len(g.OuterColumns(s.Query)) == 0:
		sub.Whole = g.pass.query(s.Query, req)
	default:
		sub.Probe = g.pass.query(s.Query, req)
	}
	if s.Negated {
		const rarely = 0.02
		sub.share = complement(sub.share, 1+rarely)
		sub.share.High = min(sub.share.High, 1)
	}
	var arguments []query.Expr
	sub.Domain = 1
	g.EachColumn(s, func(c *joingraph.Column) {
		if c.Node.Graph == g.Graph {
			arguments = append(arguments, query.Ref(c.Source))
			sub.Domain *= c.Domain
		}
	})
	sub.Arguments = g.Distinct(arguments, math.MaxFloat32)
	return sub
}

func (g *Graph) bothWays(s *joingraph.Semijoin, n *joingraph.Node) (whole, probe *Query) {
	forAll, forOne := g.Requests(s, n)
	return g.pass.query(s.Subquery.Query, forAll), g.pass.query(s.Subquery.Query, forOne)
}

// foundShare estimates the share of outer rows whose keys the subquery has.
func (g *Graph) foundShare(s *joingraph.Semijoin, whole *Query) stats.Estimate {
	domain, outerRows := 1.0, 1.0
	for i, e := range s.Outer {
		values := whole.Columns[i].Domain
		if c := g.AnyColumn(e); c != nil {
			values, outerRows = max(values, c.Domain)/g.pass.spanFactor(&whole.Columns[i], c), max(outerRows, c.Node.Total)
		}
		domain *= values
	}
	share := min(whole.Distinct/min(domain, max(outerRows, whole.Distinct)), 1)
	if len(s.Correlated)+s.Tested > len(s.Outer) {
		return guess(share * GuessOther)
	}
	return stats.Estimate{Share: share, Low: share * whole.Doubt.Low() / 2, High: min(share*whole.Doubt.High()*2, 1)}
}
