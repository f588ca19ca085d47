package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// charge is the cost of evaluating expressions.
type charge struct {
	each       float64
	subqueries []*subplan
}

func (c charge) plus(other charge) charge {
	return charge{c.each + other.each, append(slices.Clip(c.subqueries), other.subqueries...)}
}

func (c charge) over(rows float64) float64 {
	total := c.each * rows
	for _, s := range c.subqueries {
		cost, _ := s.over(rows)
		total += cost
	}
	return total
}

// price returns what it takes to evaluate e for a row.
func (g *graph) price(e query.Expr) charge {
	var c charge
	g.walk(e, func(node query.Expr) bool {
		switch node := node.(type) {
		case *query.Subquery:
			if s := g.subquery(node); s.perRow {
				c.subqueries = append(c.subqueries, s)
			}
		case *query.Call:
			if g.reads(node) == 0 {
				// The servers cache a constant. Its subqueries still run once.
				return holds[*query.Subquery](g.planner, node)
			}
			c.each += g.unit.call
		case *query.Aggregate:
			c.each += g.unit.call
		case *query.Op:
			c.each += g.operatorCost(node)
			if node.Operator == query.In && len(node.Args) > fewRows {
				c = c.plus(g.price(node.Args[0]))
				return false
			}
		}
		return true
	})
	return c
}

func (g *graph) operatorCost(op *query.Op) float64 {
	const regexpCalls = 10
	switch op.Operator {
	case query.And, query.Or, query.Not, query.Row:
		return 0
	case query.In:
		return g.unit.compare * (1 + math.Log2(float64(len(op.Args)))/2)
	case query.Like, query.Multiply, query.Divide, query.Add, query.Subtract:
		return g.unit.call
	case query.Regexp:
		return g.unit.call * regexpCalls
	default:
		if c := g.anyColumn(op.Args[0]); c != nil && c.textual && op.Operator != query.IsNull {
			return g.unit.compare + 1.4*g.unit.call*(1-c.nullShare())
		}
		return g.unit.compare
	}
}

// subplan is a subquery that is evaluated as an expression.
type subplan struct {
	*Model
	// perRow is false for one that runs once and is then a constant.
	perRow bool
	// whole is its plan if it runs once, and probe if it runs for each row.
	whole, probe *result
	// arguments is the number of distinct values that it is run for.
	arguments float64
	share     stats.Estimate
	// calls is how often the chosen plan evaluates it.
	calls float64
}

// over returns the cost of so many evaluations, and the plan that they use.
func (s *subplan) over(rows float64) (float64, *result) {
	if !s.perRow {
		return s.whole.once + s.whole.cost, s.whole
	}
	probing, materialised := math.Inf(1), math.Inf(1)
	if s.probe != nil {
		probing = s.probe.once + s.runs(rows)*(s.probe.cost+s.unit.restart)
		if s.can.maria {
			probing += rows * s.unit.tempProbe
		}
	}
	if s.whole != nil {
		row := s.whole.size()
		materialised = s.whole.once + s.whole.cost + s.collect(s.whole.rows, s.whole.distinct, row, row) + rows*s.unit.tempProbe
	}
	if s.whole == nil || s.probe != nil && !s.whole.followed && (s.probe.followed || probing < materialised) {
		return probing, s.probe
	}
	return materialised, s.whole
}

// runs allows for MariaDB's cache of a subquery's results by argument.
func (s *subplan) runs(rows float64) float64 {
	if s.can.maria {
		return min(s.arguments, rows)
	}
	return rows
}

// runsPerRow reports whether e has a subquery that is no constant.
func (g *graph) runsPerRow(e query.Expr) bool {
	found := false
	if g.nested {
		g.walk(e, func(node query.Expr) bool {
			s, ok := node.(*query.Subquery)
			found = found || ok && (s.Left != nil || g.reads(s) != 0)
			return !found
		})
	}
	return found
}

func (g *graph) subquery(s *query.Subquery) *subplan {
	if known := g.subqueries[s]; known != nil {
		return known
	}
	plan := &subplan{Model: g.Model, perRow: s.Left != nil || g.reads(s) != 0, share: guess(guessOther)}
	if g.subqueries == nil {
		g.subqueries = map[*query.Subquery]*subplan{}
	}
	g.subqueries[s], g.subplans = plan, append(g.subplans, plan)
	req := g.inner(inExpression)
	if s.Kind == query.Exists {
		req.wanted = 1
		if block, ok := s.Query.(*query.Select); ok && !block.Grouped() {
			req.outputs = []query.Expr{}
		}
	}
	switch keys := g.correlate(s); {
	case !plan.perRow:
		plan.whole = g.plan(s.Query, req)
	case keys != nil:
		plan.whole, plan.probe = g.planBothWays(keys, nil)
		plan.share = g.foundShare(keys, plan.whole)
		if !keys.materialises || s.Kind == query.Exists && !g.can.existsToSemijoin {
			plan.whole = nil
		}
	case s.Left != nil && len(g.outerColumns(s.Query)) == 0:
		plan.whole = g.plan(s.Query, req)
	default:
		plan.probe = g.plan(s.Query, req)
	}
	if s.Negated {
		const rarely = 0.02
		plan.share = complement(plan.share, 1+rarely)
		plan.share.High = min(plan.share.High, 1)
	}
	var arguments []query.Expr
	g.eachColumn(s, func(c *column) {
		if c.node.graph == g {
			arguments = append(arguments, query.Ref(c.source))
		}
	})
	plan.arguments = g.distinct(arguments, math.MaxFloat32)
	return plan
}

// inner starts the request for a query inside this block.
func (g *graph) inner(r role) request {
	return request{wanted: math.Inf(1), role: r, frozen: g.request.frozen, unseen: g.request.unseen || g.seen != nil && !g.follows}
}

// semijoin is an IN or EXISTS as equalities between outer and inner values.
type semijoin struct {
	subquery     *query.Subquery
	outer, inner []query.Expr
	// tested is how many of them IN compares. The rest, and whatever else is
	// in correlated, come from the subquery's WHERE.
	tested     int
	correlated []query.Expr
	// materialises says that it can run once for all outer rows.
	materialises bool
	needs        set
}

// correlate returns nil for a subquery that compares no keys.
func (g *graph) correlate(s *query.Subquery) *semijoin {
	semi := &semijoin{subquery: s, needs: g.reads(s)}
	block, isBlock := s.Query.(*query.Select)
	if s.Kind == query.InSubquery || s.Kind == query.Any && s.Compare == query.Eq {
		semi.outer = []query.Expr{s.Left}
		if row, ok := query.AsOp(s.Left, query.Row); ok {
			semi.outer = slices.Clip(row.Args)
		}
		if semi.tested = len(semi.outer); semi.tested != s.Query.Width() {
			return nil
		}
	} else if s.Kind != query.Exists {
		return nil
	}
	outside := g.outerColumns(s.Query)
	semi.materialises = isBlock
	if isBlock && isPlain(block) {
		for _, item := range block.Items[:semi.tested] {
			semi.inner = append(semi.inner, item.Expr)
		}
		semi.takeCorrelations(block, outside)
	} else if len(outside) > 0 {
		semi.materialises = false
	}
	if len(semi.outer) == 0 {
		return nil
	}
	return semi
}

func isPlain(block *query.Select) bool {
	return block.From != nil && block.Limit == nil && len(block.Having) == 0 && !block.Grouped() && !block.Windowed()
}

func (s *semijoin) takeCorrelations(block *query.Select, outside []*query.Column) {
	if len(outside) == 0 {
		return
	}
	isOuter := func(c *query.Column) bool { return slices.Contains(outside, c) }
	isInner := func(c *query.Column) bool { return !isOuter(c) }
	for _, e := range block.Where {
		if !slices.ContainsFunc(query.Columns(e), isOuter) {
			continue
		}
		s.correlated = append(s.correlated, e)
		keys := len(s.outer)
		if op, ok := query.AsOp(e, query.Eq); ok {
			for i, arg := range op.Args {
				if other := op.Args[1-i]; !slices.ContainsFunc(query.Columns(arg), isOuter) && !slices.ContainsFunc(query.Columns(other), isInner) {
					s.inner, s.outer = append(s.inner, arg), append(s.outer, other)
				}
			}
		}
		s.materialises = s.materialises && len(s.outer) > keys
	}
	s.materialises = s.materialises && len(s.correlated) > 0
}

// planBothWays plans a subquery for all keys at once, and for one key.
func (g *graph) planBothWays(s *semijoin, n *node) (whole, probe *result) {
	req := g.inner(inExpression)
	req.outputs, req.variant = s.inner, runOnce
	if n != nil {
		req.frozen = n.frozen
	}
	once := req
	once.skipped = s.correlated
	// An outer column cannot stand for an item that reads it.
	if n != nil && !slices.ContainsFunc(s.inner, func(e query.Expr) bool { return g.reads(e) != 0 }) {
		for _, c := range n.conditions {
			once.pushed, once.aliases = append(once.pushed, c.expr), append(once.aliases, alias{c.from.source, c.to.position})
		}
	}
	whole = g.plan(s.subquery.Query, once)
	req.probe, req.wanted, req.variant = s.outer[:s.tested:s.tested], 1, runPerRow
	probe = g.plan(s.subquery.Query, req)
	return whole, probe
}

// foundShare estimates the share of outer rows whose keys the subquery has.
func (g *graph) foundShare(s *semijoin, whole *result) stats.Estimate {
	domain, outerRows := 1.0, 1.0
	for i, e := range s.outer {
		values := whole.columns[i].domain
		if c := g.anyColumn(e); c != nil {
			values, outerRows = max(values, c.domain), max(outerRows, c.node.total)
		}
		domain *= values
	}
	share := min(whole.distinct/min(domain, max(outerRows, whole.distinct)), 1)
	if len(s.correlated)+s.tested > len(s.outer) {
		return guess(share * guessOther)
	}
	return stats.Estimate{Share: share, Low: share * whole.doubt.low() / 2, High: min(share*whole.doubt.high()*2, 1)}
}

// pullUpSemijoins makes a node of each subquery that the server joins.
func (g *graph) pullUpSemijoins() {
	if !g.nested || g.block.StraightJoin {
		return
	}
	var nullable set
	for _, join := range g.outers {
		nullable |= join.inside
	}
	g.conjuncts = slices.DeleteFunc(g.conjuncts, func(c *conjunct) bool {
		s, ok := c.expr.(*query.Subquery)
		if !ok || s.Negated || c.outer != nil || c.needs == 0 || c.needs&nullable != 0 || s.Kind == query.Exists && !g.can.existsToSemijoin {
			return false
		}
		block, isBlock := s.Query.(*query.Select)
		semi := g.correlate(s)
		// MariaDB also joins to a grouped subquery, which it materialises.
		if !isBlock || semi == nil || !isPlain(block) && (!g.can.maria || !semi.materialises) || g.can.maria && !semi.materialises && s.Kind == query.Exists {
			return false
		}
		return g.addSemijoin(semi)
	})
}

func (g *graph) addSemijoin(semi *semijoin) bool {
	if slices.ContainsFunc(semi.outer, func(e query.Expr) bool { return g.own(e) == nil }) {
		return false
	}
	n := g.addNode(len(semi.outer))
	if n == nil {
		return false
	}
	n.semi, n.owner = semi, g.block
	for i, e := range semi.outer {
		outer := g.own(e)
		n.frozen = n.frozen || outer.node.frozen
		g.unite(outer, &n.columns[i])
	}
	return true
}
