package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
)

// result is a planned query.
type result struct {
	*cardinality.Query
	// cost is for each time that it runs, and once for the whole statement.
	cost, once float64
	// under and over are how much less or more cost may come to, and onceUnder
	// and onceOver the same for once.
	under, over, onceUnder, onceOver float64
	choices                          []*choice
}

// include takes on the doubts and choices of a part that runs so many times.
func (r *result) include(part *result, times float64) {
	r.under, r.over = r.under+part.under*times, r.over+part.over*times
	r.onceUnder, r.onceOver = r.onceUnder+part.onceUnder, r.onceOver+part.onceOver
	r.choices = append(r.choices, part.choices...)
}

// includeOnce is include for a part that runs once, however often r does.
func (r *result) includeOnce(part *result) {
	r.include(part, 0)
	r.onceUnder, r.onceOver = r.onceUnder+part.under, r.onceOver+part.over
}

// resultOf sums a plan up for the enclosing block.
func (b *blockPlanner) resultOf(p *plan) *result {
	s := &b.Output
	r := &result{Query: b.query, cost: p.cost(), once: b.unit.block * float64(1+len(b.tables))}
	for _, sub := range b.subplans {
		sub.calls = min(s.ResultRows(), s.Wanted)
	}
	for _, step := range p.path.Steps() {
		b.includeStep(r, step, p)
	}
	r.spread(p.after, s.Doubt)
	if b.pass.explained && !b.Shown && b.Request.Mode != joingraph.RunPerRow && b.Looped() > 1 {
		r.spread(p.cost(), unexplainedDoubt)
	}
	for _, sub := range b.subplans {
		cost, used := sub.over(sub.calls)
		if used == sub.probe {
			r.include(used, sub.runs(sub.calls))
			continue
		}
		if r.includeOnce(used); !sub.PerRow {
			r.once += cost
		}
	}
	return r
}

// unexplainedDoubt is for a join that cannot be found in the server's EXPLAIN, and
// may be far worse than the best.
var unexplainedDoubt = cardinality.Doubt{Up: 5}

// earlyStopDoubt allows for the rows that a LIMIT waits for not being spread
// evenly along the order.
var earlyStopDoubt = cardinality.Doubt{Up: 2}

// skippedDoubt allows for early matches that the sample has missed.
var skippedDoubt = cardinality.Doubt{Down: 1}

func (b *blockPlanner) includeStep(r *result, step *path, p *plan) {
	a := step.Access
	d := b.Doubt(step.Before.Joined())
	if a.method == rangeScan || step.Node.Base == nil {
		d = d.Plus(b.table(step).Doubt)
	}
	if lead := b.lead(p); p.fraction < 1 && b.Output.Wanted > 1 && b.Output.Rows < lead.Node.Total*leadShare(lead)/2 {
		// Fewer matches than estimated mean more rows to read before the stop.
		d = cardinality.Doubt{Down: b.Output.Doubt.Up, Up: math.Pow(math.Log(p.fraction), 2)}
		if !slices.ContainsFunc(b.tables, (*table).PassesInClumps) {
			d.Up = min(d.Up, 2*b.Output.Doubt.Down+earlyStopDoubt.Up)
		}
	}
	r.spread(a.run, d)
	r.under += a.run * d.Low() * b.table(step).waitShare(a)
	r.spread(a.skipped, skippedDoubt)
	if a.inner != nil {
		if a.method == perRow || a.method == firstMatch {
			r.include(a.inner, a.times)
		} else {
			r.includeOnce(a.inner)
		}
		if b.Request.Mode == joingraph.RunPerRow || b.Request.Role == explain.InExpression {
			// A derived table is filled once, however often its block runs.
			r.cost, r.once = r.cost-a.setup, r.once+a.setup
		}
	}
	b.eachEdge(step.Before, b.table(step), a, func(condition exprCost, rows float64) {
		for _, sub := range condition.subqueries {
			sub.calls = rows * p.fraction
		}
	})
}

// leadShare is the share of the first table that its access reads.
func leadShare(lead *path) float64 {
	switch {
	case lead.Access.method == lookup:
		return min(lead.Rows/lead.Node.Rows, 1)
	case lead.Access.index != nil:
		return lead.Access.index.filtered.share
	}
	return 1
}

func (r *result) spread(cost float64, d cardinality.Doubt) {
	r.under, r.over = r.under+cost*(1-d.Low()), r.over+cost*(d.High()-1)
}
