package cost

import (
	"cmp"
	"math"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// choice is the plan that one block gets: the server's own, or the best under hints.
type choice struct {
	block        *blockPlanner
	server, best *plan
	// owner is the block whose FROM names the tables.
	owner             *query.Select
	hintable, applied bool
	// fixesOrder says that the hint only holds the server to the order that it shows.
	fixesOrder bool
	// speculative says that the hint is a guess, to be measured.
	speculative bool
	note        string
}

func (c *choice) taken() *plan {
	if c.applied {
		return c.best
	}
	return c.server
}

func (b *blockPlanner) choose(server *plan) *choice {
	c := &choice{block: b, server: server, best: server, owner: b.Owner()}
	c.hintable = !slices.ContainsFunc(b.tables, func(n *table) bool { return n.Frozen })
	if b.pass.greedy {
		c.note = "it costs too little to be worth a hint"
		return c
	}
	if c.hintable && server.cost() > b.leastGainPerRun() || b.pass.model.thorough || b.pass.force {
		if best := c.search(); best != nil && (best.cost() < server.cost() || b.pass.force) {
			c.best = best
		}
	}
	clear := b.config.beats(b.estimateOf(c.best), b.estimateOf(server))
	switch {
	case !c.hintable:
		c.note = "the block is part of a view or of a shared CTE"
	case !clear && !b.pass.force && c.fixOrder():
		c.applied, c.note = true, "the server may run another order than it explains"
	case !c.changesOrder() && !c.changesAccess() && (!b.pass.force || c.tables() < 2):
		c.note = "the server's plan is the best"
	case !c.expressible():
		c.note = "no hint that is available gives this plan"
	case b.pass.force:
		c.applied, c.note = true, "forced"
	case !clear:
		c.note = "the gain is too small or too unsure"
	default:
		c.applied, c.note = true, "clearly cheaper than the server's plan"
	}
	if b.pass.speculation != noSpeculation && c.hintable && (!c.applied || c.fixesOrder || b.pass.speculation == pessimistic) {
		c.speculate()
	}
	return c
}

// search prefers a plan that needs no more than an order.
func (c *choice) search() *plan {
	const leastShare = 0.05
	b, plain := c.block, c.server
	if b.Shown || b.pass.model.supposed != nil {
		plain = b.bestPlan()
	}
	if !c.hintable || plain == nil || plain.cost() < b.leastGainPerRun() {
		return plain
	}
	e := rowStore{hints: true, leastSaving: max(b.leastGainPerRun(), plain.cost()*leastShare)}
	if hinted := b.bestPlanBelow(e, e.mostThatPays(plain.cost())); e.pays(hinted.cost(), plain.cost()) {
		return hinted
	}
	return plain
}

// fixOrder hints the order that EXPLAIN shows, if MySQL might run a far worse
// one. MySQL prices a sort differently under EXPLAIN: only there, or with a
// LIMIT, does it allow for the last table's filter. So a table with a selective
// filter and no index for it can be first when explained and last when run.
func (c *choice) fixOrder() bool {
	b, s := c.block, &c.block.Output
	if !b.Can.JoinOrderComment || !b.config.JoinOrder || !b.Shown || b.Nested || b.Block.Limit != nil ||
		len(s.GroupBy)+len(s.OrderBy) == 0 || len(c.order(c.server)) < 2 || slices.ContainsFunc(b.tables, breaksComment) {
		return false
	}
	lead := b.lead(c.server)
	if lead.Node.Base == nil || lead.Access.method != tableScan || lead.Node.Rows > lead.Node.Total*cardinality.HarmlessShare {
		return false
	}
	rivals := b.runnersUp(lead.Node)
	if len(rivals) == 0 || !b.config.beats(b.estimateOf(c.server), b.estimateOf(rivals[0])) {
		return false
	}
	c.best, c.fixesOrder = c.server, true
	return true
}

// runnersUp returns the best plan that starts with each other table, cheapest first.
func (b *blockPlanner) runnersUp(lead *joingraph.Node) []*plan {
	var plans []*plan
	start, e, greedy := b.start(), rowStore{fraction: b.fraction(false, false)}, b.orders
	greedy.Greedy = true
	for _, candidate := range b.orders.Candidates(start) {
		n := b.tables[candidate.Index]
		if a := e.cheapest(b, start, n); candidate != lead && !math.IsInf(a.run, 1) {
			first := b.orders.Extend(start, n.Node, a)
			if found := b.newPlan(greedy.Complete(e.profile(b), &first, math.Inf(1)), false, false, e.fraction); found != nil {
				plans = append(plans, found)
			}
		}
	}
	slices.SortStableFunc(plans, func(a, b *plan) int { return cmp.Compare(a.cost(), b.cost()) })
	return plans
}

// repeats is how often the block is taken to run.
func (b *blockPlanner) repeats() float64 {
	const often = 100
	if b.Request.Mode == joingraph.RunPerRow || b.Request.Role != explain.TopLevel && len(b.OuterColumns(b.Block)) > 0 && b.Request.Skipped == nil {
		return often
	}
	return 1
}

// leastGainPerRun is what each run of the block must save for a hint to be added.
func (b *blockPlanner) leastGainPerRun() float64 { return b.config.leastGain() / b.repeats() }

func (b *blockPlanner) estimateOf(p *plan) Estimate {
	r, times := b.resultOf(p), b.repeats()
	cost := p.cost() + b.unit.restart
	return Estimate{Hinted: cost * times, Least: max(cost-r.under-r.onceUnder, cost/100) * times, Most: (cost + r.over + r.onceOver) * times}
}

// mayGoWrong reports whether the server has a choice in which a mistake would
// cost enough to ask what it chooses.
func (c *choice) mayGoWrong() bool {
	b := c.block
	if b.Looped() < 2 && len(b.subplans) == 0 {
		return c.worstOfOneTable() > 2*b.config.leastGain() && slices.ContainsFunc(b.tables, func(n *table) bool {
			return len(n.indexes) > 1 && (len(n.Filters) > 0 || len(b.Output.GroupBy) > 0 || len(b.Output.OrderBy) > 0)
		})
	}
	worst := c.server.cost()
	for _, n := range b.tables {
		if worst = max(worst, n.Total*b.unit.descend(n.Total)); n.whole != nil {
			worst = max(worst, n.whole.cost)
		}
	}
	for _, sub := range b.subplans {
		if sub.whole != nil {
			worst = max(worst, sub.whole.cost)
		}
	}
	return worst > 2*b.config.leastGain()
}

// worstOfOneTable is the cost of the best plan, or of a mistake that servers
// often make: to walk an index in order for a LIMIT, or to scan for an OR.
func (c *choice) worstOfOneTable() float64 {
	b, worst := c.block, c.server.cost()
	lead := b.lead(c.server)
	n := b.table(lead)
	if lead.Access.method == indexMerge {
		return n.scan.cost()
	}
	goal, servesOrderBy := b.WantedOrder()
	if fraction := b.fraction(true, servesOrderBy); len(goal) > 0 && fraction < 1 && n.supplies(goal) {
		for _, x := range n.indexes {
			if n.givesOrder(x, goal) {
				a := n.readInOrder(x, x.filtered, nil)
				worst = max(worst, a.setup+a.run*fraction)
			}
		}
	}
	return worst
}

func (c *choice) tables() int { return len(c.order(c.best)) }

// order lists a plan's tables, leaving out those of one row and semijoins.
func (c *choice) order(p *plan) []*joingraph.Node {
	var order []*joingraph.Node
	for _, step := range p.path.Steps() {
		if n := step.Node; n.Semi == nil && !c.block.Constants.Has(n.Bit) {
			order = append(order, n)
		}
	}
	return order
}

func (c *choice) changesOrder() bool { return !slices.Equal(c.order(c.best), c.order(c.server)) }

func (c *choice) changesAccess() bool {
	return slices.ContainsFunc(c.best.path.Steps(), func(step *path) bool {
		return step.Access.hinted || c.needsFirstMatch(step) || c.undoesSplit(step) || c.hintsIndex(step)
	})
}

func (c *choice) serverStep(n *joingraph.Node) *path {
	step := c.server.path
	for step.Node != n {
		step = step.Before
	}
	return step
}

func (c *choice) needsFirstMatch(step *path) bool {
	return step.Access.method == firstMatch && (c.block.pass.force || c.serverStep(step.Node).Access.method != firstMatch)
}

// undoesSplit is true where MariaDB fills a derived table group by group, and
// should do so at once.
func (c *choice) undoesSplit(step *path) bool {
	return c.block.Can.SplitsDerived && c.block.config.JoinOrder && step.Access.method != perRow && c.serverStep(step.Node).Access.method == perRow
}

func (c *choice) ordersTables() bool {
	return c.tables() > 1 && (c.changesOrder() || c.fixesOrder || c.block.pass.force || slices.ContainsFunc(c.best.path.Steps(), c.hintsIndex))
}

// expressible reports whether the server has the hints for the best plan, and
// the settings allow them.
func (c *choice) expressible() bool {
	b := c.block
	if c.changesOrder() && !b.config.JoinOrder || b.pass.force && !b.config.JoinOrder && !c.changesAccess() {
		return false
	}
	if c.ordersTables() && !b.Can.JoinOrderComment && (c.owner == nil || !hint.CanReorder(c.owner, sourcesOf(c.best.path))) {
		return false
	}
	return !slices.ContainsFunc(c.best.path.Steps(), func(step *path) bool {
		if step.Node.Semi == nil {
			return breaksComment(b.table(step))
		}
		if c.needsFirstMatch(step) {
			return !b.pass.force && (!b.config.FirstMatch || !b.Can.FirstMatchHint)
		}
		return false
	})
}
