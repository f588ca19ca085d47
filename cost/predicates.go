package cost

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// class is a set of columns that inner joins make equal.
type class struct {
	members []*column
	nodes   set
	// shares holds the share of pairs that match, for each two members.
	shares []float64
}

// peers returns the column and those that inner joins make equal to it.
func (c *column) peers() []*column {
	if c.class != nil {
		return c.class.members
	}
	return []*column{c}
}

// key is an equality by which a node's rows can be looked up: with any other
// member of class, or else with value, which reads needs.
type key struct {
	column *column
	class  *class
	value  query.Expr
	needs  set
	share  float64
}

// edge is a condition that applies once all of needs are joined.
type edge struct {
	expr  query.Expr
	needs set
	// on is the outer-joined node to whose ON it belongs.
	on     *node
	key    *key
	share  float64
	doubt  doubt
	charge charge
	// implied are filters that have already done part of its work.
	implied []query.Expr
}

// distribute gives each conjunct its place, and estimates each node's rows.
func (g *graph) distribute() {
	for _, c := range g.conjuncts {
		if c.outer == nil {
			g.placeInner(c)
		}
	}
	for _, join := range g.outers {
		g.placeOuter(join)
	}
	g.propagate()
	for _, n := range g.nodes {
		if n.table != nil && g.all.has(n.bit) {
			n.applyFilters()
			n.findIndexes()
		}
	}
	for _, n := range g.nodes {
		if n.table == nil && g.all.has(n.bit) {
			n.planBody()
			n.applyFilters()
		}
	}
	g.estimateJoins()
}

func (g *graph) nodeOf(bit set) *node { return g.nodes[(bit - 1).count()] }

func (g *graph) placeInner(c *conjunct) {
	nullable := slices.ContainsFunc(g.nodes, func(n *node) bool { return n.outer != nil && c.needs.has(n.bit) })
	a, b := g.equated(c.expr)
	switch {
	case c.needs == 0:
		g.impossible = g.impossible || reader{graph: g}.read(c.expr).share.High == 0
	case a != nil && !nullable:
		g.unite(a, b)
	case c.needs.count() == 1 && !nullable && !g.runsPerRow(c.expr):
		n := g.nodeOf(c.needs)
		n.conditions = append(n.conditions, condition{expr: c.expr})
	default:
		g.addEdge(c, nil)
	}
}

// equated returns the columns of two nodes that e sets equal, or nil.
func (g *graph) equated(e query.Expr) (a, b *column) {
	if op, ok := query.AsOp(e, query.Eq); ok {
		if a, b = g.own(op.Args[0]), g.own(op.Args[1]); a != nil && b != nil && a.node != b.node {
			return a, b
		}
	}
	return nil, nil
}

func (g *graph) unite(a, b *column) {
	for _, c := range []*column{a, b} {
		if c.class == nil {
			c.class = &class{members: []*column{c}, nodes: c.node.bit}
			g.classes = append(g.classes, c.class)
			c.node.keys = append(c.node.keys, &key{column: c, class: c.class})
		}
	}
	kept, gone := a.class, b.class
	if kept == gone {
		return
	}
	for _, member := range gone.members {
		member.class = kept
		for _, k := range member.node.keys {
			if k.class == gone {
				k.class = kept
			}
		}
	}
	kept.members, kept.nodes = append(kept.members, gone.members...), kept.nodes|gone.nodes
	g.classes = slices.DeleteFunc(g.classes, func(c *class) bool { return c == gone })
}

func (g *graph) addEdge(c *conjunct, on *node) {
	e := &edge{expr: c.expr, needs: c.needs, on: on, implied: c.implied}
	g.edges = append(g.edges, e)
	if on != nil {
		e.needs = c.needs&on.after | on.bit
	}
	op, ok := query.AsOp(c.expr, query.Eq)
	if !ok {
		return
	}
	for i, arg := range op.Args {
		column, value := g.own(arg), op.Args[1-i]
		if column == nil || g.reads(value).has(column.node.bit) || column.node != on && (on != nil || column.node.outer != nil) {
			continue
		}
		e.key = &key{column: column, value: value, needs: g.reads(value)}
		column.node.keys = append(column.node.keys, e.key)
		return
	}
}

// placeOuter treats each table of an outer join's right side as outer-joined
// by itself, in an order that connects them.
func (g *graph) placeOuter(join *outerJoin) {
	pending := slices.DeleteFunc(slices.Clone(g.nodes), func(n *node) bool { return n.outer != join || !g.all.has(n.bit) })
	conjuncts := slices.DeleteFunc(slices.Clone(g.conjuncts), func(c *conjunct) bool { return c.outer != join })
	var waiting, placed set
	for _, n := range pending {
		waiting |= n.bit
	}
	for len(pending) > 0 {
		i := max(slices.IndexFunc(pending, func(n *node) bool {
			return slices.ContainsFunc(conjuncts, func(c *conjunct) bool { return c.needs&waiting == n.bit && c.needs != n.bit })
		}), 0)
		n := pending[i]
		pending, waiting = slices.Delete(pending, i, i+1), waiting&^n.bit
		n.after |= placed
		conjuncts = slices.DeleteFunc(conjuncts, func(c *conjunct) bool { return c.needs&waiting == 0 && g.placeOn(c, n, join) })
		placed |= n.bit
	}
}

func (g *graph) placeOn(c *conjunct, n *node, join *outerJoin) bool {
	n.after |= c.needs &^ join.inside
	if c.needs == n.bit && !g.runsPerRow(c.expr) {
		n.conditions = append(n.conditions, condition{expr: c.expr, inOn: true})
	} else {
		g.addEdge(c, n)
	}
	return true
}

// propagate applies each condition on one column to the columns that equal it.
func (g *graph) propagate() {
	for _, n := range g.nodes {
		for _, c := range n.conditions {
			from := g.soleColumn(c.expr)
			if from == nil || c.from != nil || c.inOn || holds[*query.Call](g.planner, testedPart(c.expr)) {
				continue
			}
			for _, to := range g.equals(from) {
				to.node.conditions = append(to.node.conditions, condition{expr: c.expr, from: from, to: to, inOn: to.node.outer != nil})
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

func (g *graph) equals(c *column) []*column {
	members := c.peers()
	equals := slices.DeleteFunc(slices.Clone(members), func(other *column) bool { return other == c })
	for _, e := range g.edges {
		if e.on != nil && e.key != nil && slices.Contains(members, g.own(e.key.value)) {
			equals = append(equals, e.key.column)
		}
	}
	return equals
}

// soleColumn returns the one column of the block that e reads, or nil.
func (g *graph) soleColumn(e query.Expr) *column {
	var sole *column
	several := false
	g.eachColumn(e, func(c *column) {
		if c.node.graph == g {
			several, sole = several || sole != nil && sole != c, c
		}
	})
	if several {
		return nil
	}
	return sole
}
