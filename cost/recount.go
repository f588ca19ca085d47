package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
)

// Counter runs a statement that counts rows. It may decline, as for lack of time.
type Counter func(*query.Statement) (rows float64, ok bool)

// Recount is Rivals with real numbers of rows. It counts the steps of each costly
// block's best plan, and plans again wherever an estimate was far off, until the
// best plans rest on counts. It returns nothing if the estimates were right.
func (m *Model) Recount(st *query.Statement, ask Explain, count Counter) ([]Rival, error) {
	const mostRounds, leastShare = 4, 0.1
	options, err := rivalOptions(st, ask)
	if err != nil {
		return nil, err
	}
	r, corrected := &recounting{count: count}, false
	for range mostRounds {
		choices, whole := m.openChoices(st, options)
		r.farOff = false
		for _, c := range choices {
			if c.block.Looped() > 1 && c.block.Request.Mode != joingraph.RunPerRow && c.server.cost() >= leastShare*whole {
				r.check(c)
			}
		}
		if options.Counts = r.counts; !r.farOff {
			break
		}
		corrected = true
	}
	if !corrected {
		return nil, nil
	}
	return m.rivals(st, options), nil
}

type recounting struct {
	count  Counter
	counts []cardinality.Count
	// farOff says that a new count has shown an estimate to be wrong.
	farOff bool
}

// check takes the tables whose filters are in doubt first, since they are the
// quickest to count. No order changes the rows of the whole join.
func (r *recounting) check(c *choice) {
	const doubtful = 2
	b := c.block
	for _, n := range b.tables {
		if b.All.Has(n.Bit) && n.Base != nil && !n.IsOuter() && n.Doubt.High() > doubtful*n.Doubt.Low() {
			r.countJoin(b, []*joingraph.Node{n.Node}, n.Bit)
		}
	}
	var order []*joingraph.Node
	for _, step := range c.best.path.Steps() {
		if order = append(order, step.Node); step.Tables == b.All || !r.countJoin(b, order, step.Tables) {
			return
		}
	}
}

// countJoin reports whether the join's rows are known.
func (r *recounting) countJoin(b *blockPlanner, order []*joingraph.Node, nodes joingraph.Set) bool {
	// A few rows more or less change no plan.
	const factor, few = 2, 10
	if slices.ContainsFunc(r.counts, func(c cardinality.Count) bool { return c.Block == b.Block && c.Nodes == nodes }) {
		return true
	}
	statement := b.Count(order)
	if statement == nil {
		return false
	}
	rows, ok := r.count(statement)
	if ok {
		estimated := b.Rows(nodes)
		r.farOff = r.farOff || max(rows, estimated) > factor*min(rows, estimated)+few
		r.counts = append(r.counts, cardinality.Count{Block: b.Block, Nodes: nodes, Rows: rows})
	}
	return ok
}
