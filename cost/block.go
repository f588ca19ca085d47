package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/cost/search"
	"github.com/planwright/planwright/internal/query"
)

// blockPlanner prices the plans of one block.
type blockPlanner struct {
	*cardinality.Graph
	query  *cardinality.Query
	pass   *pass
	unit   *constants
	config *Config
	orders search.Search[access]
	// tables run parallel to the graph's nodes, edgeCosts to its edges and
	// subplans to its subqueries.
	tables    []*table
	edgeCosts []exprCost
	subplans  []*subplan
	// accumulate is the work for each row of the join, having for each group,
	// and items for each row of the result.
	accumulate, having, items exprCost
}

type path = search.Path[access]

// newBlockPlanner plans the queries inside the block, and prices its expressions.
func (p *pass) newBlockPlanner(q *cardinality.Query) *blockPlanner {
	b := &blockPlanner{Graph: q.Graph, query: q, pass: p, unit: &p.model.unit, config: &p.model.config}
	b.orders = search.Search[access]{Graph: q.Graph, ExactTables: b.config.ExactTables, Greedy: p.greedy, RowCost: b.unit.descend(cardinality.UnknownRows)}
	for _, sub := range b.Subqueries {
		b.subplans = append(b.subplans, &subplan{Subquery: sub, block: b, whole: p.plan(sub.Whole), probe: p.plan(sub.Probe)})
	}
	for _, estimated := range b.Tables {
		b.tables = append(b.tables, b.newTable(estimated))
	}
	for _, edge := range b.Edges {
		price := b.price(edge.Expr)
		for _, sub := range price.subqueries {
			sub.early = len(edge.LaterFilters) > 0
		}
		b.edgeCosts = append(b.edgeCosts, price)
	}
	b.priceOutputs()
	return b
}

func (b *blockPlanner) table(step *path) *table { return b.tables[step.Node.Index] }

// complete returns the cheapest order that begins with start, if it costs less than ceiling.
func (b *blockPlanner) complete(e rowStore, start *path, ceiling float64) *path {
	return b.orders.Complete(e.profile(b), start, ceiling)
}

// plan is a whole block's plan.
type plan struct {
	path *path
	// after is the cost of grouping and sorting.
	after float64
	// fraction is the share of the join that runs.
	fraction float64
	ordered  bool
}

func (p *plan) cost() float64 {
	if p == nil {
		return math.Inf(1)
	}
	if p.path == nil {
		return p.after
	}
	return p.path.Cost() + p.after
}

func cheaperPlan(a, b *plan) *plan {
	if b.cost() < a.cost() {
		return b
	}
	return a
}

// shortcut returns the plan of a block that needs no join, or nil.
func (b *blockPlanner) shortcut() *plan {
	s := &b.Output
	switch {
	case b.Impossible:
		return &plan{fraction: 1}
	case b.All == 0:
		return &plan{fraction: 1, after: b.items.over(1)}
	case b.All.Count() == 1 && len(s.Aggregates) > 0 && len(b.Block.GroupBy) == 0 && len(b.Edges) == 0 &&
		!slices.ContainsFunc(s.Aggregates, func(a *query.Aggregate) bool { return !b.readsIndexEnd(a) }):
		return &plan{fraction: 1, after: float64(len(s.Aggregates)) * b.unit.descend(b.tables[0].Total)}
	}
	return nil
}

// readsIndexEnd reports whether a MIN or MAX is the first or last entry of a range.
func (b *blockPlanner) readsIndexEnd(aggregate *query.Aggregate) bool {
	if aggregate.Name != "MIN" && aggregate.Name != "MAX" {
		return false
	}
	c := b.Own(aggregate.Args[0])
	return c != nil && slices.ContainsFunc(b.tables[c.Node.Index].indexes, func(x *index) bool {
		at := slices.Index(x.Parts[:min(x.Ordered, len(x.Def.Parts))], c)
		return at >= 0 && !slices.ContainsFunc(x.Parts[:at], func(part *joingraph.Column) bool { return !part.Constant }) &&
			!slices.ContainsFunc(b.tables[c.Node.Index].Filters, func(f *cardinality.Filter) bool { return f.Seeks != 1 || !slices.Contains(x.Parts[:at+1], f.Column) })
	})
}

// start returns the path through the tables of one row.
func (b *blockPlanner) start() *path {
	var current *path
	for _, n := range b.ConstantOrder {
		next := b.orders.Extend(current, n, access{method: lookup, setup: 2 * b.unit.descend(n.Total)})
		current = &next
	}
	return current
}

// fraction returns the share of the join that runs if its rows can be sent as
// they come.
func (b *blockPlanner) fraction(ordered, servesOrderBy bool) float64 {
	s := &b.Output
	blocks := len(s.Windows) > 0 || s.Grouped && !ordered || len(s.OrderBy) > 0 && (!ordered || !servesOrderBy)
	if blocks || b.Request.CountsAll || s.Wanted >= s.ResultRows() {
		return 1
	}
	// A filter that is only guessed at may pass so few rows that the LIMIT is
	// never reached. So the fraction moves towards 1 as the doubt grows.
	const guessedAt = 9
	unsure := s.Doubt.Down / guessedAt
	return math.Pow(max(s.Wanted, 1)/max(s.ResultRows(), 1), 1/(1+unsure*unsure))
}

func (b *blockPlanner) newPlan(found *path, ordered, servesOrderBy bool, fraction float64) *plan {
	if found == nil || math.IsInf(found.Cost(), 1) {
		return nil
	}
	return &plan{path: found, ordered: ordered, fraction: fraction, after: b.afterJoin(ordered, servesOrderBy, fraction)}
}

// bestPlanBelow searches the orders, and sets the best against those whose first
// table gives the order that the block wants.
//
// It is right only if the best plan costs less than ceiling. Otherwise it
// returns any plan that does not, or nil.
func (b *blockPlanner) bestPlanBelow(e rowStore, ceiling float64) *plan {
	e.fraction = b.fraction(false, false)
	start := b.start()
	unordered := b.newPlan(b.complete(e, start, ceiling), false, false, e.fraction)
	goal, servesOrderBy := b.WantedOrder()
	if len(goal) == 0 || b.All == b.Constants {
		return unordered
	}
	e.keepsOrder, e.fraction = true, b.fraction(true, servesOrderBy)
	var ordered *plan
	for _, candidate := range b.orders.Candidates(start) {
		n := b.tables[candidate.Index]
		for _, a := range n.orderedAccesses(goal, start) {
			first := b.orders.Extend(start, n.Node, e.finish(b, start, n, a))
			ordered = cheaperPlan(ordered, b.newPlan(b.complete(e, &first, math.Inf(1)), true, servesOrderBy, e.fraction))
		}
	}
	if ordered == nil || unordered == nil || !b.prefersGroupIndex(unordered, ordered) {
		return cheaperPlan(unordered, ordered)
	}
	if first := b.lead(unordered); b.config.IgnoreIndex && !first.Node.Frozen && e.pays(unordered.cost(), ordered.cost()) {
		first.Access.hinted = true
		return unordered
	}
	return ordered
}

// bestPlan returns the best plan that needs no hint but an order.
func (b *blockPlanner) bestPlan() *plan { return b.bestPlanBelow(rowStore{}, math.Inf(1)) }

// lead returns the step of the first table that has several rows.
func (b *blockPlanner) lead(p *plan) *path {
	step := p.path
	for step.Before.Joined().Count() > b.Constants.Count() {
		step = step.Before
	}
	return step
}

// prefersGroupIndex is true where a server would rather read a whole index in
// the order of GROUP BY than scan the table, whatever that costs.
func (b *blockPlanner) prefersGroupIndex(unordered, ordered *plan) bool {
	first := b.lead(unordered)
	return len(b.Output.GroupBy) > 0 && first.Node == b.lead(ordered).Node && first.Access.method == tableScan
}
