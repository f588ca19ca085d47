package cost

import (
	"math"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// planner is one pass over a statement, which plans each block as the server
// would and, with hinting, as hints could make it. It never changes the
// statement: where a server merges a derived table or pushes a condition into
// one, bindings say which expression a column then stands for.
type planner struct {
	*Model
	st     *query.Statement
	values sqltext.Values
	pass

	bindings map[*query.Column]query.Expr
	nodes    map[*query.Source]*node
	outside  map[query.Query][]*query.Column
	// sharedWith maps each reference to a shared CTE to the first one.
	sharedWith map[*query.Source]*query.Source
	sharedPlan map[*query.Source]*result
	graphs     []*graph
	missing    string
	// extremes says that MIN and MAX are of a whole table, and so are known.
	extremes bool
}

// request is what the enclosing block asks of a query.
type request struct {
	// pushed are conditions on the result, in which aliases name its columns.
	pushed  []query.Expr
	aliases []alias
	// probe holds, by position, a value of the enclosing block that a result
	// column must equal, or nil.
	probe []query.Expr
	// skipped conjuncts are the enclosing block's business, and outputs
	// replace the select list.
	skipped, outputs []query.Expr
	// wanted is the most rows that will be read.
	wanted float64
	role   role
	// variant says which of two ways to run the query this is.
	variant variant
	// frozen says that the query's text must not change, and unseen that
	// EXPLAIN does not show this way of running it.
	frozen, unseen bool
}

type alias struct {
	column   *query.Column
	position int
}

type role uint8

const (
	topLevel role = iota
	derivedTable
	inExpression
)

type variant uint8

const (
	onlyWay variant = iota
	runOnce
	runPerRow
)

// result is a planned query.
type result struct {
	rows  float64
	doubt doubt
	// cost is for each time that it runs, and once for the whole statement.
	cost, once float64
	// under and over are how much less or more cost may come to, and onceUnder
	// and onceOver the same for once.
	under, over, onceUnder, onceOver float64
	columns                          []column
	// distinct is the number of distinct rows, and joined that before grouping.
	distinct, joined float64
	// seen is its first row of EXPLAIN, and followed says that this shows the
	// variant that was asked for.
	seen      *explainRow
	followed  bool
	decisions []*decision
}

func (r *result) size() size {
	var total size
	for i := range r.columns {
		total = total.plus(r.columns[i].size)
	}
	return total
}

// include takes on the doubts and decisions of a part that runs so many times.
func (r *result) include(part *result, times float64) {
	r.under, r.over = r.under+part.under*times, r.over+part.over*times
	r.onceUnder, r.onceOver = r.onceUnder+part.onceUnder, r.onceOver+part.onceOver
	r.decisions = append(r.decisions, part.decisions...)
}

// includeOnce is include for a part that runs once, however often r does.
func (r *result) includeOnce(part *result) {
	r.include(part, 0)
	r.onceUnder, r.onceOver = r.onceUnder+part.under, r.onceOver+part.over
}

func (m *Model) newPlanner(st *query.Statement, how pass) *planner {
	m.attach(st.Context)
	p := &planner{
		Model: m, st: st, values: st.Literals.Peek(), pass: how,
		bindings: map[*query.Column]query.Expr{}, nodes: map[*query.Source]*node{}, outside: map[query.Query][]*query.Column{},
	}
	if p.sharedWith = sharedCTEs(st); p.sharedWith != nil {
		p.sharedPlan = map[*query.Source]*result{}
	}
	return p
}

func sharedCTEs(st *query.Statement) map[*query.Source]*query.Source {
	var first map[*query.Source]*query.Source
	for _, group := range st.SharedCTEs() {
		if first == nil {
			first = map[*query.Source]*query.Source{}
		}
		for _, source := range group {
			first[source] = group[0]
		}
	}
	return first
}

// run plans the statement, and adds the cost of sending its rows.
func (p *planner) run() *result {
	r := p.plan(p.st.Root, request{wanted: math.Inf(1), frozen: p.frozen || p.st.UserHinted})
	r.under, r.over = r.under+r.onceUnder, r.over+r.onceOver
	r.cost += r.once + r.rows*(p.unit.row+p.unit.call*float64(len(r.columns)))
	return r
}

func (p *planner) lacks(what string) {
	if p.missing == "" {
		p.missing = what
	}
}

func (p *planner) plan(q query.Query, req request) *result {
	// A subquery may be planned in two ways, so nesting multiplies the work.
	const mostBlocks = 400
	if len(p.graphs) > mostBlocks {
		p.lacks("time to plan so many blocks")
		return placeholder(max(q.Width(), len(req.outputs)))
	}
	if set, ok := q.(*query.SetOp); ok {
		return p.planSetOp(set, req)
	}
	return p.planSelect(query.FirstSelect(q), req)
}

// placeholder stands in for a query that cannot be planned.
func placeholder(width int) *result {
	r := &result{rows: unknownRows, distinct: unknownRows, cost: unknownRows, columns: make([]column, width)}
	for i := range r.columns {
		r.columns[i] = computed(unknownRows, numberSize)
	}
	return r
}

// cut applies OFFSET and LIMIT.
func (r *result) cut(offset, wanted float64) {
	if r.rows*r.doubt.low() > wanted {
		r.doubt = doubt{}
	}
	r.rows = max(min(r.rows, wanted)-offset, min(r.rows, leastRows))
	r.distinct = min(r.distinct, r.rows)
	for i := range r.columns {
		r.columns[i].distinct = max(min(r.columns[i].distinct, r.rows), 1)
	}
}

// resolve returns what e stands for after merging and pushing down.
func (p *planner) resolve(e query.Expr) query.Expr {
	for {
		switch ref := e.(type) {
		case *query.ItemRef:
			e = ref.Item.Expr
		case *query.ColumnRef:
			bound, ok := p.bindings[ref.Column]
			if !ok {
				return e
			}
			e = bound
		default:
			return e
		}
	}
}

// walk visits e and its operands, resolved, for as long as visit returns true.
func (p *planner) walk(e query.Expr, visit func(query.Expr) bool) {
	if node := p.resolve(e); visit(node) {
		query.EachOperand(node, func(operand *query.Expr) { p.walk(*operand, visit) })
	}
}

// anyColumn returns the column that e is, of this block or an enclosing one.
func (p *planner) anyColumn(e query.Expr) *column {
	ref := query.AsColumn(p.resolve(e))
	if ref == nil {
		return nil
	}
	n := p.nodes[ref.Source]
	if n == nil {
		return nil
	}
	c := &n.columns[ref.Index()]
	if c.name == "" && n.table != nil {
		c.name = remember(p.names, c.def, func() string { return n.table.Schema + "." + n.table.Name + "." + ref.Name })
	}
	return c
}

// eachColumn visits the columns that e reads, a subquery's correlations included.
func (p *planner) eachColumn(e query.Expr, visit func(*column)) {
	p.walk(e, func(node query.Expr) bool {
		if c := p.anyColumn(node); c != nil {
			visit(c)
		} else if subquery, ok := node.(*query.Subquery); ok {
			for _, outer := range p.outerColumns(subquery.Query) {
				p.eachColumn(query.Ref(outer), visit)
			}
		}
		return true
	})
}

func (p *planner) outerColumns(q query.Query) []*query.Column {
	columns, ok := p.outside[q]
	if !ok {
		columns = query.OuterColumns(q)
		p.outside[q] = columns
	}
	return columns
}

// holds reports whether e has a node of type T.
func holds[T query.Expr](p *planner, e query.Expr) bool {
	found := false
	p.walk(e, func(node query.Expr) bool {
		_, is := node.(T)
		found = found || is
		return !found
	})
	return found
}
