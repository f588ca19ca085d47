package cost

import (
	"cmp"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/query"
)

// pass plans a statement once: each block as the server would and, with
// hinting, as hints could make it.
type pass struct {
	hinting, force bool
	speculation    speculation
	// greedy makes do with greedy orders, to see whether the statement costs much.
	greedy bool
	// explained says that the server's plan is known.
	explained bool
	// bufferRaised says that the statement sets a join buffer that is large enough.
	bufferRaised bool
	// sharded is the statement, if what vtgate sends and receives for it is to be added.
	sharded *query.Statement

	model   *Model
	missing string
}

// weigh prices a statement with the hints that would pay, and without.
func (m *Model) weigh(st *query.Statement, options cardinality.Options, how pass) (Estimate, []*choice) {
	estimated := m.rows.Estimate(st, options)
	how.explained, how.sharded = options.Explained != nil, ifSharded(st)
	estimate, choices := m.price(estimated, how)
	if slices.ContainsFunc(choices, func(c *choice) bool { return c.applied }) {
		how.hinting = false
		unhinted, _ := m.price(estimated, how)
		estimate.Cost = unhinted.Cost
	}
	return estimate, choices
}

// price plans a statement, and adds the cost of sending its rows.
func (m *Model) price(st cardinality.Statement, p pass) (Estimate, []*choice) {
	p.model, p.missing = m, st.Missing
	r := p.plan(st.Root)
	cost := r.cost + (r.once + r.Rows*(m.unit.row+m.unit.call*float64(len(r.Columns))))
	estimate := Estimate{
		Missing: p.missing, Rows: r.Rows, Cost: cost, Hinted: cost,
		Least: max(cost-(r.under+r.onceUnder), cost/100), Most: cost + (r.over + r.onceOver),
	}
	if p.sharded != nil {
		estimate = estimate.plus(m.newNetwork(p.sharded, p.hinting).query(st.Root).cost, st.Root.Doubt)
	}
	return estimate, r.choices
}

// plan returns nil for a nil query.
func (p *pass) plan(q *cardinality.Query) *result {
	switch {
	case q == nil:
		return nil
	case q.Graph != nil:
		return p.planBlock(q)
	case q.SetOp != nil:
		return p.planSetOp(q)
	}
	return &result{Query: q}
}

func (p *pass) planBlock(q *cardinality.Query) *result {
	b := p.newBlockPlanner(q)
	if shortcut := b.shortcut(); shortcut != nil {
		return b.resultOf(shortcut)
	}
	server := b.serverPlan()
	if server == nil {
		p.missing = cmp.Or(p.missing, "a join order that the outer joins allow")
		return &result{Query: q}
	}
	if !p.hinting {
		return b.resultOf(server)
	}
	c := b.choose(server)
	r := b.resultOf(c.taken())
	r.choices = append([]*choice{c}, r.choices...)
	return r
}

func (p *pass) planSetOp(q *cardinality.Query) *result {
	r, op, unit, row := &result{Query: q}, q.SetOp, &p.model.unit, q.Size()
	for _, branch := range op.Branches {
		part := p.plan(branch)
		r.cost, r.once = r.cost+part.cost, r.once+part.once
		r.include(part, 1)
	}
	switch {
	case op.Probed:
		r.cost += unit.restart * float64(len(op.Branches))
	case op.Operator != query.UnionAll:
		r.cost += unit.collect(op.Read, op.Rows, row, row)
	case len(op.OrderBy) > 0:
		r.cost += unit.store(op.Rows, row)
	}
	if len(op.OrderBy) > 0 {
		r.cost += unit.sort(op.Rows, op.Wanted, row.Actual)
	}
	return r
}
