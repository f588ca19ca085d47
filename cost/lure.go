package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/schema"
)

// Supposing tells the model which of the catalog's indexes the server does not have
// yet, so that no EXPLAIN can show what it would do with them. It returns m.
func (m *Model) Supposing(supposed func(*schema.Index) bool) *Model {
	m.supposed = supposed
	return m
}

// lured returns the plan that a supposed index would draw the server into, or else best.
//
// A server counts the rows of a filter only in an index. Suppose that one item in a
// hundred is wanted, by a column without one. The best plan starts with those items, but to the
// server it reads the sales of all. A new index from the dates to the sales then looks far better.
func (b *blockPlanner) lured(best *plan) *plan {
	supposed := b.pass.model.supposed
	if supposed == nil || best == nil || best.ordered || b.Looped() < 2 {
		return best
	}
	isSupposed := func(x *index) bool { return x != nil && supposed(x.Def) }
	if !slices.ContainsFunc(b.tables, func(n *table) bool { return slices.ContainsFunc(n.indexes, isSupposed) }) {
		return best
	}
	taken, least := best, b.believedCost(best)
	if least < best.cost()*b.config.Margin {
		return best
	}
	for _, rival := range b.runnersUp(b.lead(best).Node) {
		joinsBySupposed := slices.ContainsFunc(rival.path.Steps(), func(step *path) bool { return step.Access.joined && isSupposed(step.Access.index) })
		if believed := b.believedCost(rival); joinsBySupposed && believed < least {
			taken, least = rival, believed
		}
	}
	return taken
}

// believedCost prices a plan for as many rows as the server expects.
func (b *blockPlanner) believedCost(p *plan) float64 {
	cost, excess := p.after, 1.0
	for _, step := range p.path.Steps() {
		if step.Access.joined {
			cost += step.Access.cost() * excess
		} else {
			cost += step.Access.cost()
		}
		excess *= b.unseenFactor(step.Node)
	}
	return cost
}

// unseenFactor returns how many times too many rows the server expects to pass a node's filters.
func (b *blockPlanner) unseenFactor(node *joingraph.Node) float64 {
	n := b.tables[node.Index]
	if n.Semi != nil && n.whole.Graph != nil && len(n.whole.Graph.Tables) == 1 {
		inner := b.pass.newBlockPlanner(n.whole.Query)
		return inner.unseenFactor(inner.tables[0].Node)
	}
	if n.Base == nil || b.Constants.Has(n.Bit) {
		return 1
	}
	expected := n.Total
	for _, x := range n.indexes {
		expected = min(expected, n.Total*x.filtered.share)
	}
	return max(expected/max(n.Rows, 1), 1)
}
