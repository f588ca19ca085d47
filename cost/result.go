package cost

import (
	"math"
	"slices"
)

// resultOf sums a plan up for the enclosing block.
func (g *graph) resultOf(p *plan) *result {
	s := &g.result
	r := &result{
		rows: s.resultRows(), distinct: s.distinct, joined: s.rows, doubt: s.doubt, columns: s.columns, cost: p.cost(),
		once: g.unit.block * float64(1+len(g.nodes)), seen: g.seen, followed: g.follows,
	}
	if s.grouped && len(s.groupBy) == 0 {
		r.doubt = doubt{}
	}
	for _, sub := range g.subplans {
		sub.calls = min(s.resultRows(), s.wanted)
	}
	for _, step := range p.path.steps() {
		g.includeStep(r, step, p)
	}
	r.spread(p.after, s.doubt)
	if g.planner.seen != nil && !g.follows && g.request.variant != runPerRow && g.looped() > 1 {
		r.spread(p.cost(), unseenDoubt)
	}
	for _, sub := range g.subplans {
		cost, used := sub.over(sub.calls)
		if used == sub.probe {
			r.include(used, sub.runs(sub.calls))
			continue
		}
		if r.includeOnce(used); !sub.perRow {
			r.once += cost
		}
	}
	r.cut(s.offset, s.wanted)
	return r
}

// unseenDoubt is for a join that cannot be found in the server's EXPLAIN, and
// may be far worse than the best.
var unseenDoubt = doubt{up: 5}

// earlyStopDoubt allows for the rows that a LIMIT waits for not being spread
// evenly along the order.
var earlyStopDoubt = doubt{up: 2}

func (g *graph) includeStep(r *result, step *path, p *plan) {
	w := step.way
	d := g.doubt(step.before.joined())
	if w.method == rangeScan || step.node.table == nil {
		d = d.plus(step.node.doubt)
	}
	if lead := g.lead(p); p.fraction < 1 && g.result.wanted > 1 && g.result.rows < lead.node.total*leadShare(lead)/2 {
		// Fewer matches than estimated mean more rows to read before the stop.
		d = doubt{down: g.result.doubt.up, up: math.Pow(math.Log(p.fraction), 2)}
		if !slices.ContainsFunc(g.nodes, (*node).passesInClumps) {
			d.up = min(d.up, 2*g.result.doubt.down+earlyStopDoubt.up)
		}
	}
	r.spread(w.run, d)
	if w.inner != nil {
		if w.method == perRow || w.method == firstMatch {
			r.include(w.inner, w.times)
		} else {
			r.includeOnce(w.inner)
		}
		if g.request.variant == runPerRow || g.request.role == inExpression {
			// A derived table is filled once, however often its block runs.
			r.cost, r.once = r.cost-w.setup, r.once+w.setup
		}
	}
	g.eachEdge(step.before, step.node, func(e *edge, rows float64) {
		for _, sub := range e.charge.subqueries {
			sub.calls = rows * p.fraction
		}
	})
}

// leadShare is the share of the first table that its way reads.
func leadShare(lead *path) float64 {
	switch {
	case lead.way.method == lookup:
		return min(lead.rows/lead.node.rows, 1)
	case lead.way.index != nil:
		return lead.way.index.reach.share
	}
	return 1
}

func (r *result) spread(cost float64, d doubt) {
	r.under, r.over = r.under+cost*(1-d.low()), r.over+cost*(d.high()-1)
}
