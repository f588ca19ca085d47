// Package cardinality estimates the rows of every table, join and query of a
// statement. No estimate depends on a join order or on a cost.
//
// A column's common values and histogram answer for one condition, and the
// table's sample for several. Each estimate carries its doubt.
package cardinality

import (
	"math"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

// Estimator estimates a statement and its alternatives. It is not for
// concurrent use.
type Estimator struct {
	catalog *stats.Snapshot
	can     engine.Optimizer
	memo    *memo
}

// memo remembers what the statistics said of one context's literals.
type memo struct {
	context   *query.Context
	catalog   *stats.Snapshot
	rowSets   map[string]stats.RowSet
	samples   map[string]*sampled
	joins     map[pairing]float64
	spans     map[pairing]float64
	positions map[string]float64
	banded    map[string]bool
}

// New returns an estimator for a catalog's tables on a server that can do so much.
func New(catalog *stats.Snapshot, can engine.Optimizer) *Estimator {
	return &Estimator{catalog: catalog, can: can}
}

// Options say how to take a statement.
type Options struct {
	// Explained is the server's plan, or nil.
	Explained *explain.Plan
	// Frozen says that the statement can take no hint.
	Frozen bool
	// Coarse widens the bands, where only one table's index is to be chosen.
	Coarse bool
	// Pessimistic takes each filter that is only guessed at to pass every row.
	Pessimistic bool
	// HintsCTEs is that of joingraph.Builder.
	HintsCTEs bool
	// Counts take the place of the estimates for the same joins.
	Counts []Count
}

// Statement is an estimated statement.
type Statement struct {
	Root *Query
	// Graphs come from the outermost in. A block that can run in two ways has two.
	Graphs []*Graph
	// Missing names what the estimates lack. Unless it is empty, they are guesses.
	Missing string
}

// pass is the work on one statement.
type pass struct {
	*memo
	can      *engine.Optimizer
	builder  *joingraph.Builder
	literals *query.Literals
	values   sqltext.Values
	options  Options
	graphs   []*Graph
	// shared holds each CTE that is filled once, by its first reference.
	shared map[*query.Source]*Query
	// sampled holds, for each node, the sampled rows that pass its filters.
	sampled map[*joingraph.Node]*sampled
	// extremes says that MIN and MAX are of a whole table, and so are known.
	extremes bool
}

// Estimate estimates every block of a statement, and records on its literals
// the bands within which the estimates hold.
func (e *Estimator) Estimate(st *query.Statement, options Options) Statement {
	if e.memo == nil || e.memo.context != st.Context {
		e.memo = &memo{
			context: st.Context, catalog: e.catalog, rowSets: map[string]stats.RowSet{}, samples: map[string]*sampled{},
			joins: map[pairing]float64{}, spans: map[pairing]float64{}, positions: map[string]float64{}, banded: map[string]bool{},
		}
	}
	p := &pass{
		memo: e.memo, can: &e.can, builder: joingraph.NewBuilder(st, e.catalog, e.can, options.Explained),
		literals: st.Literals, values: st.Literals.Peek(), options: options,
		shared: map[*query.Source]*Query{}, sampled: map[*joingraph.Node]*sampled{},
	}
	p.builder.HintsCTEs = options.HintsCTEs
	root := p.query(st.Root, joingraph.Request{Wanted: math.Inf(1), CountsAll: st.CountsFoundRows(), Frozen: options.Frozen || st.UserHinted})
	return Statement{Root: root, Graphs: p.graphs, Missing: p.builder.Missing}
}

// Query is an estimated query.
type Query struct {
	// Graph is set for a block, and SetOp for a set operation. With neither,
	// the query is run elsewhere or is not known.
	Graph *Graph
	SetOp *SetOp
	// Distinct is how many of its Rows differ, and Joined the rows before grouping.
	Rows, Distinct, Joined float64
	Doubt                  Doubt
	Columns                []joingraph.Column
	// FirstRow and Shown are those of its first block.
	FirstRow *explain.Row
	Shown    bool
}

// Size returns the size of one row.
func (r *Query) Size() joingraph.Size {
	var total joingraph.Size
	for i := range r.Columns {
		total = total.Plus(r.Columns[i].Size)
	}
	return total
}

func (p *pass) query(q query.Query, req joingraph.Request) *Query {
	// A subquery may be estimated in two ways, so nesting multiplies the work.
	const mostBlocks = 400
	if len(p.graphs) > mostBlocks {
		p.builder.Lacks("time to plan so many blocks")
		return placeholder(max(q.Width(), len(req.Outputs)))
	}
	if set, ok := q.(*query.SetOp); ok {
		return p.setOp(set, req)
	}
	return p.block(query.FirstSelect(q), req)
}

// placeholder stands in for a query that cannot be estimated.
func placeholder(width int) *Query {
	r := &Query{Rows: UnknownRows, Distinct: UnknownRows, Columns: make([]joingraph.Column, width)}
	for i := range r.Columns {
		r.Columns[i] = computed(UnknownRows, NumberSize)
	}
	return r
}

// cut applies OFFSET and LIMIT.
func (r *Query) cut(offset, wanted float64) {
	if r.Rows*r.Doubt.Low() > wanted {
		r.Doubt = Doubt{}
	}
	r.Rows = max(min(r.Rows, wanted)-offset, min(r.Rows, LeastRows))
	r.Distinct = min(r.Distinct, r.Rows)
	for i := range r.Columns {
		r.Columns[i].Distinct = max(min(r.Columns[i].Distinct, r.Rows), 1)
	}
}
