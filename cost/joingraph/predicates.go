package joingraph

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Class is a set of columns that inner joins make equal.
type Class struct {
	Members []*Column
	Nodes   Set
	// Shares holds the estimated share of pairs that match, for each two members.
	Shares []float64
}

// Peers returns the column and those that inner joins make equal to it.
func (c *Column) Peers() []*Column {
	if c.Class != nil {
		return c.Class.Members
	}
	return []*Column{c}
}

// Key is an equality by which a node's rows can be looked up: with any other
// member of Class, or else with Value, which reads Needs.
type Key struct {
	Column *Column
	Class  *Class
	Value  query.Expr
	Needs  Set
	Share  float64
}

// Edge is a condition that applies once all of Needs are joined.
type Edge struct {
	Expr  query.Expr
	Needs Set
	// On is the outer-joined node to whose ON it belongs.
	On  *Node
	Key *Key
	// Implied are filters that have already done part of its work.
	Implied []query.Expr
	// LaterFilters are the conditions of single tables that are written after it, and so are tested after it.
	LaterFilters []query.Expr
	// Share is the estimated share of rows that pass.
	Share float64
}

// distribute gives each conjunct its place.
func (g *Graph) distribute() {
	for _, c := range g.conjuncts {
		if c.outer == nil {
			g.placeInner(c)
		}
	}
	for _, join := range g.outers {
		g.placeOuter(join)
	}
	g.propagate()
	for _, n := range g.Nodes {
		if n.Base != nil && g.All.Has(n.Bit) {
			n.findIndexes()
		}
	}
}

func (g *Graph) placeInner(c *conjunct) {
	nullable := slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.outer != nil && c.needs.Has(n.Bit) })
	a, b := g.equated(c.expr)
	switch {
	case c.needs == 0:
		g.Tableless = append(g.Tableless, c.expr)
	case a != nil && !nullable:
		g.unite(a, b)
	case c.needs.Count() == 1 && !nullable && !g.runsPerRow(c.expr):
		n := g.Nodes[(c.needs - 1).Count()]
		n.Conditions = append(n.Conditions, Condition{Expr: c.expr})
		for _, e := range g.Edges {
			if e.Needs.Has(n.Bit) && g.runsPerRow(e.Expr) && !g.equatesNumber(c.expr) && !slices.Contains(e.Implied, c.expr) {
				e.LaterFilters = append(e.LaterFilters, c.expr)
			}
		}
	default:
		g.addEdge(c, nil)
	}
}

// equatesNumber finds a condition that the servers test first, wherever it is written.
func (g *Graph) equatesNumber(e query.Expr) bool {
	op, ok := query.AsOp(e, query.Eq)
	return ok && slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return g.Own(arg) != nil && !g.Own(arg).Textual })
}

// equated returns the columns of two nodes that e sets equal, or nil.
func (g *Graph) equated(e query.Expr) (a, b *Column) {
	if op, ok := query.AsOp(e, query.Eq); ok {
		if a, b = g.Own(op.Args[0]), g.Own(op.Args[1]); a != nil && b != nil && a.Node != b.Node {
			return a, b
		}
	}
	return nil, nil
}

func (g *Graph) unite(a, b *Column) {
	for _, c := range []*Column{a, b} {
		if c.Class == nil {
			c.Class = &Class{Members: []*Column{c}, Nodes: c.Node.Bit}
			g.Classes = append(g.Classes, c.Class)
			c.Node.Keys = append(c.Node.Keys, &Key{Column: c, Class: c.Class})
		}
	}
	kept, gone := a.Class, b.Class
	if kept == gone {
		return
	}
	for _, member := range gone.Members {
		member.Class = kept
		for _, k := range member.Node.Keys {
			if k.Class == gone {
				k.Class = kept
			}
		}
	}
	kept.Members, kept.Nodes = append(kept.Members, gone.Members...), kept.Nodes|gone.Nodes
	g.Classes = slices.DeleteFunc(g.Classes, func(c *Class) bool { return c == gone })
}

func (g *Graph) addEdge(c *conjunct, on *Node) {
	e := &Edge{Expr: c.expr, Needs: c.needs, On: on, Implied: c.implied}
	g.Edges = append(g.Edges, e)
	if on != nil {
		e.Needs = c.needs&on.After | on.Bit
	}
	op, ok := query.AsOp(c.expr, query.Eq)
	if !ok {
		return
	}
	for i, arg := range op.Args {
		column, value := g.Own(arg), op.Args[1-i]
		if column == nil || g.Reads(value).Has(column.Node.Bit) || column.Node != on && (on != nil || column.Node.outer != nil) {
			continue
		}
		e.Key = &Key{Column: column, Value: value, Needs: g.Reads(value)}
		column.Node.Keys = append(column.Node.Keys, e.Key)
		return
	}
}

// placeOuter treats each table of an outer join's right side as outer-joined
// by itself, in an order that connects them.
func (g *Graph) placeOuter(join *outerJoin) {
	pending := slices.DeleteFunc(slices.Clone(g.Nodes), func(n *Node) bool { return n.outer != join || !g.All.Has(n.Bit) })
	conjuncts := slices.DeleteFunc(slices.Clone(g.conjuncts), func(c *conjunct) bool { return c.outer != join })
	var waiting, placed Set
	for _, n := range pending {
		waiting |= n.Bit
	}
	for len(pending) > 0 {
		i := max(slices.IndexFunc(pending, func(n *Node) bool {
			return slices.ContainsFunc(conjuncts, func(c *conjunct) bool { return c.needs&waiting == n.Bit && c.needs != n.Bit })
		}), 0)
		n := pending[i]
		pending, waiting = slices.Delete(pending, i, i+1), waiting&^n.Bit
		n.After |= placed
		conjuncts = slices.DeleteFunc(conjuncts, func(c *conjunct) bool { return c.needs&waiting == 0 && g.placeOn(c, n, join) })
		placed |= n.Bit
	}
}

func (g *Graph) placeOn(c *conjunct, n *Node, join *outerJoin) bool {
	n.After |= c.needs &^ join.inside
	if c.needs == n.Bit && !g.runsPerRow(c.expr) {
		n.Conditions = append(n.Conditions, Condition{Expr: c.expr, inOn: true})
	} else {
		g.addEdge(c, n)
	}
	return true
}

// propagate applies each condition on one column to the columns that equal it.
func (g *Graph) propagate() {
	for _, n := range g.Nodes {
		for _, c := range n.Conditions {
			from := g.soleColumn(c.Expr)
			if from == nil || c.From != nil || c.inOn || Holds[*query.Call](g, testedPart(c.Expr)) {
				continue
			}
			for _, to := range g.equals(from) {
				to.Node.Conditions = append(to.Node.Conditions, Condition{Expr: c.Expr, From: from, To: to, inOn: to.Node.outer != nil})
			}
		}
	}
}

// testedPart returns a comparison's left operand, or else e.
func testedPart(e query.Expr) query.Expr {
	if op, ok := e.(*query.Op); ok && op.Operator != query.Or {
		return op.Args[0]
	}
	return e
}

func (g *Graph) equals(c *Column) []*Column {
	members := c.Peers()
	equals := slices.DeleteFunc(slices.Clone(members), func(other *Column) bool { return other == c })
	for _, e := range g.Edges {
		if e.On != nil && e.Key != nil && slices.Contains(members, g.Own(e.Key.Value)) {
			equals = append(equals, e.Key.Column)
		}
	}
	return equals
}

// soleColumn returns the one column of the block that e reads, or nil.
func (g *Graph) soleColumn(e query.Expr) *Column {
	var sole *Column
	several := false
	g.EachColumn(e, func(c *Column) {
		if c.Node.Graph == g {
			several, sole = several || sole != nil && sole != c, c
		}
	})
	if several {
		return nil
	}
	return sole
}

// runsPerRow reports whether e has a subquery that is no constant.
func (g *Graph) runsPerRow(e query.Expr) bool {
	found := false
	if g.Nested {
		g.Walk(e, func(node query.Expr) bool {
			s, ok := node.(*query.Subquery)
			found = found || ok && (s.Left != nil || g.Reads(s) != 0)
			return !found
		})
	}
	return found
}

// Connects reports whether a condition joins n to the tables before it.
func (g *Graph) Connects(before Set, n *Node) bool {
	for _, k := range n.Keys {
		if k.Class != nil && before&k.Class.Nodes != 0 {
			return true
		}
	}
	for _, e := range g.Edges {
		if e.Needs.Has(n.Bit) && e.Needs != n.Bit && (before | n.Bit).Has(e.Needs) {
			return true
		}
	}
	return n.After != 0
}
