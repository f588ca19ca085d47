// Package joingraph takes a query block as a given server would join it. Its
// tables are nodes, columns that joins make equal form classes, and the other
// conditions are filters of one node or edges between several.
//
// Nodes, columns, classes and edges have fields for estimates, which package
// cardinality fills in.
package joingraph

import (
	"cmp"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// Builder makes the graphs of one statement. It never changes the statement.
type Builder struct {
	statement *query.Statement
	catalog   *stats.Snapshot
	can       engine.Optimizer
	// explained is the server's plan, or nil.
	explained *explain.Plan
	outside   map[query.Query][]*query.Column
	// sharedWith maps each reference to a shared CTE to the first one.
	sharedWith map[*query.Source]*query.Source
	// HintsCTEs lets a shared CTE's blocks change, for a caller that gives every copy the same hints.
	HintsCTEs bool
	// Missing names the first thing that the estimates will lack.
	Missing string
}

// NewBuilder takes what the server can do, and its plan if that is known.
func NewBuilder(st *query.Statement, catalog *stats.Snapshot, can engine.Optimizer, explained *explain.Plan) *Builder {
	b := &Builder{
		statement: st, catalog: catalog, can: can, explained: explained,
		outside: map[query.Query][]*query.Column{}, sharedWith: map[*query.Source]*query.Source{},
	}
	for _, group := range st.SharedCTEs() {
		for _, source := range group {
			b.sharedWith[source] = group[0]
		}
	}
	return b
}

// Lacks records what is missing.
func (b *Builder) Lacks(what string) { b.Missing = cmp.Or(b.Missing, what) }

// Graph is a query block as the server joins it: with derived tables merged
// and semijoins pulled up.
type Graph struct {
	Block   *query.Select
	Request Request
	Can     *engine.Optimizer
	Nodes   []*Node
	// All holds the nodes that the server reads.
	All     Set
	Classes []*Class
	Edges   []*Edge
	// Tableless are the conjuncts that read no node, and Having those that
	// apply after grouping.
	Tableless, Having []query.Expr
	// Nested says that a condition or an item has a subquery.
	Nested bool
	// FirstRow is the block's first row of EXPLAIN, and Shown says that EXPLAIN
	// shows the block run as Request asks.
	FirstRow *explain.Row
	Shown    bool

	builder *Builder
	// conjuncts are those of WHERE and of every ON.
	conjuncts []*conjunct
	outers    []*outerJoin
	// bindings say which expression a column stands for, once its derived table
	// is merged or a condition on it is pushed into this block.
	bindings map[*query.Column]query.Expr
	bySource map[*query.Source]*Node
}

type conjunct struct {
	expr  query.Expr
	needs Set
	// outer is the outer join to whose ON it belongs.
	outer *outerJoin
	// implied are other conjuncts that were drawn from it.
	implied []query.Expr
}

type outerJoin struct {
	// inside holds the nodes of its right side.
	inside Set
	parent *outerJoin
}

// MostNodes is the servers' own limit on the tables of a join.
const MostNodes = 61

// place is where in a FROM clause a relation stands.
type place struct {
	owner  *query.Select
	outer  *outerJoin
	frozen bool
}

// Build makes the graph of a block.
func (b *Builder) Build(block *query.Select, req Request) *Graph {
	g := &Graph{
		builder: b, Block: block, Request: req, Can: &b.can, Having: slices.Clone(block.Having),
		bindings: map[*query.Column]query.Expr{}, bySource: map[*query.Source]*Node{},
	}
	if len(req.Pushed) > 0 {
		for _, a := range req.aliases {
			g.bindings[a.column] = g.output(a.position)
		}
	}
	top := place{owner: block, frozen: req.Frozen}
	g.addRelation(block.From, top)
	for _, e := range block.Where {
		if !slices.Contains(req.Skipped, e) {
			g.addConjunct(e, nil)
		}
	}
	g.takePushed()
	for _, c := range g.conjuncts {
		c.needs = g.Reads(c.expr)
	}
	g.factorDisjunctions()
	g.simplifyOuterJoins()
	g.markUsed()
	g.matchRows()
	g.pullUpSemijoins()
	g.distribute()
	return g
}

func (g *Graph) addConjunct(e query.Expr, outer *outerJoin) {
	for _, term := range query.Split(g.Resolve(e), query.And) {
		g.conjuncts = append(g.conjuncts, &conjunct{expr: term, outer: outer})
	}
}

func (g *Graph) addRelation(r query.Relation, at place) {
	switch r := r.(type) {
	case *query.Source:
		g.addSource(r, at)
	case *query.Join:
		g.addRelation(r.Left, at)
		before := g.All
		if r.Outer {
			at.outer = &outerJoin{parent: at.outer}
			g.outers = append(g.outers, at.outer)
		}
		g.addRelation(r.Right, at)
		if r.Outer {
			at.outer.inside = g.All &^ before
		}
		for _, n := range g.Nodes {
			if (r.Straight || at.owner.StraightJoin) && !before.Has(n.Bit) {
				n.After |= before
			}
		}
		for _, e := range r.On {
			g.addConjunct(e, at.outer)
		}
	}
}

func (g *Graph) addSource(source *query.Source, at place) {
	at.frozen = at.frozen || g.builder.sharedWith[source] != nil && !g.builder.HintsCTEs || source.IsView() && !source.Inlined()
	if body, ok := source.Query.(*query.Select); ok && g.merges(body) {
		for i, column := range source.Columns {
			g.bindings[column] = body.Items[i].Expr
		}
		at.owner = body
		g.addRelation(body.From, at)
		for _, e := range body.Where {
			g.addConjunct(e, at.outer)
		}
		return
	}
	n := g.addNode(len(source.Columns))
	if n == nil {
		return
	}
	n.Source, n.Owner, n.outer, n.Frozen = source, at.owner, at.outer, at.frozen
	for i := range n.Columns {
		n.Columns[i].Source = source.Columns[i]
	}
	g.bySource[source] = n
	if source.IsBase() {
		n.Base = g.builder.catalog.Of(source.Table)
		n.describeColumns()
		if n.Base.Stats == nil {
			g.builder.Lacks("statistics of " + n.Base.Schema + "." + n.Base.Name)
		}
	}
}

func (g *Graph) addNode(width int) *Node {
	if len(g.Nodes) == MostNodes {
		g.builder.Lacks("room for so many tables")
		return nil
	}
	n := &Node{Index: len(g.Nodes), Bit: 1 << len(g.Nodes), Graph: g, Columns: make([]Column, width)}
	for i := range n.Columns {
		n.Columns[i] = Column{Node: n, Position: i, KeyShare: 1, Domain: 1, Distinct: 1}
	}
	g.Nodes, g.All = append(g.Nodes, n), g.All|n.Bit
	return n
}

func (g *Graph) merges(body *query.Select) bool {
	if !g.Can.MergesDerived || body.From == nil || body.Distinct || body.Limit != nil || len(body.Having) > 0 || body.Grouped() || body.Windowed() {
		return false
	}
	// MySQL will not risk running a select list's dependent subquery twice.
	return g.Can.MergesDependentItems || !slices.ContainsFunc(query.Collect[*query.Subquery](body), func(s *query.Subquery) bool {
		return len(g.OuterColumns(s.Query)) > 0
	})
}

// takePushed sorts the enclosing block's conditions into WHERE and HAVING.
func (g *Graph) takePushed() {
	var tested []query.Expr
	pushed := slices.Clip(g.Request.Pushed)
	for i, value := range g.Request.Probe {
		switch {
		case value == nil:
		case g.Request.Role == explain.InExpression && g.Block.Grouped():
			// IN tests a grouped subquery's rows only after making them.
			tested = append(tested, query.NewOp(query.Eq, g.output(i), value))
		default:
			pushed = append(pushed, query.NewOp(query.Eq, g.output(i), value))
		}
	}
	for _, e := range pushed {
		if g.appliesBeforeGrouping(e) {
			g.addConjunct(e, nil)
		} else {
			g.Having = append(g.Having, e)
		}
	}
	if g.Can.PushesHaving && len(g.Block.GroupBy) > 0 && !g.Block.Rollup {
		g.moveHavingToWhere()
	}
	g.Having = append(g.Having, tested...)
}

func (g *Graph) moveHavingToWhere() {
	g.Having = slices.DeleteFunc(g.Having, func(e query.Expr) bool {
		moves := g.appliesBeforeGrouping(e) && !Holds[*query.Subquery](g, e)
		if moves {
			g.addConjunct(e, nil)
		}
		return moves
	})
}

func (g *Graph) appliesBeforeGrouping(e query.Expr) bool {
	if Holds[*query.Aggregate](g, e) || Holds[*query.Window](g, e) || g.Block.Limit != nil {
		return false
	}
	applies := true
	for _, window := range query.Collect[*query.Window](g.Block) {
		g.EachColumn(e, func(c *Column) {
			applies = applies && (c.Node.Graph != g || slices.ContainsFunc(window.PartitionBy, func(key query.Expr) bool { return g.Own(key) == c }))
		})
	}
	return applies
}

func (g *Graph) output(i int) query.Expr {
	if g.Request.Outputs != nil {
		return g.Request.Outputs[i]
	}
	return g.Block.Items[i].Expr
}

// Outputs returns the expressions that the block must compute.
func (g *Graph) Outputs() []query.Expr {
	if g.Request.Outputs != nil {
		return g.Request.Outputs
	}
	outputs := make([]query.Expr, len(g.Block.Items))
	for i := range outputs {
		outputs[i] = g.output(i)
	}
	return outputs
}

// Owner returns the one block that names all the graph's tables, or nil.
func (g *Graph) Owner() *query.Select {
	var owner *query.Select
	for _, n := range g.Nodes {
		if n.Semi != nil {
			continue
		}
		if owner != nil && n.Owner != owner {
			return nil
		}
		owner = n.Owner
	}
	return owner
}
