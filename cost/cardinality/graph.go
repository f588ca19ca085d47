package cardinality

import (
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
)

// Graph is a join graph with its estimates.
type Graph struct {
	*joingraph.Graph
	// Tables run parallel to Nodes.
	Tables []*Table
	// Constants holds the nodes of one row at most, which the server reads
	// before it plans, in ConstantOrder.
	Constants     joingraph.Set
	ConstantOrder []*joingraph.Node
	// Impossible says that a condition on no table is false.
	Impossible bool
	// Subqueries are those that are not joined.
	Subqueries []*Subquery
	Output     Output

	pass       *pass
	subqueries map[*query.Subquery]*Subquery
	edgeDoubts map[*joingraph.Edge]Doubt
}

func (p *pass) block(block *query.Select, req joingraph.Request) *Query {
	g := &Graph{Graph: p.builder.Build(block, req), pass: p, subqueries: map[*query.Subquery]*Subquery{}, edgeDoubts: map[*joingraph.Edge]Doubt{}}
	p.graphs = append(p.graphs, g)
	g.estimateTables()
	g.estimateJoins()
	g.applyCounts()
	g.findConstants()
	g.describeOutput()
	g.Shown = g.Shown && g.explainsAll()

	s := &g.Output
	if g.Impossible {
		s.Rows, s.Kept, s.Distinct = LeastRows, LeastRows, LeastRows
	}
	q := &Query{Graph: g, Rows: s.ResultRows(), Distinct: s.Distinct, Joined: s.Rows, Columns: s.Columns, FirstRow: g.FirstRow, Shown: g.Shown}
	if !s.Grouped || len(s.GroupBy) > 0 {
		q.Doubt = s.Doubt
	}
	q.cut(s.Offset, s.Wanted)
	return q
}

// estimateTables takes base tables first, since the others may depend on them.
func (g *Graph) estimateTables() {
	for _, n := range g.Nodes {
		table := &Table{Node: n, graph: g}
		if g.Tables = append(g.Tables, table); n.Base != nil {
			table.describeTable()
		}
	}
	g.Impossible = slices.ContainsFunc(g.Tableless, func(e query.Expr) bool { return reader{Graph: g}.read(e).Share.High == 0 })
	for _, n := range g.Tables {
		if n.Base != nil && g.All.Has(n.Bit) {
			n.applyFilters()
		}
	}
	for _, n := range g.Tables {
		if n.Base == nil && g.All.Has(n.Bit) {
			n.estimateBody()
			n.applyFilters()
		}
	}
}

// Looped counts the nodes that are not read before planning.
func (g *Graph) Looped() int { return (g.All &^ g.Constants).Count() }

func (g *Graph) findConstants() {
	for changed := true; changed; {
		changed = false
		for _, n := range g.Nodes {
			if g.All.Has(n.Bit) && !g.Constants.Has(n.Bit) && g.hasOneRow(n, g.Constants) {
				g.Constants, changed = g.Constants|n.Bit, true
				g.ConstantOrder = append(g.ConstantOrder, n)
			}
		}
	}
}

// hasOneRow reports whether the node has one row at most, given the others.
func (g *Graph) hasOneRow(n *joingraph.Node, given joingraph.Set) bool {
	return !n.IsOuter() && given.Has(n.After) && slices.ContainsFunc(n.Indexes, func(x *joingraph.Index) bool {
		return x.Def.Unique && len(x.Parts) >= len(x.Def.Parts) && !slices.ContainsFunc(x.Parts[:len(x.Def.Parts)], func(c *joingraph.Column) bool {
			share, _ := g.BestKey(n, c, given)
			return !c.Constant && share == 0
		})
	})
}

// explainsAll is false if EXPLAIN leaves out a table that matters.
func (g *Graph) explainsAll() bool {
	return g.FirstRow != nil && !slices.ContainsFunc(g.Nodes, func(n *joingraph.Node) bool {
		return g.All.Has(n.Bit) && n.Explained == nil && !n.IsOuter() && n.Rows > 1
	})
}
