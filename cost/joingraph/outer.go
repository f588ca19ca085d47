package joingraph

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// simplifyOuterJoins makes an inner join of each outer one whose NULLs a later
// condition rejects, as both servers do.
func (g *Graph) simplifyOuterJoins() {
	for changed := true; changed; {
		changed = false
		for i, join := range g.outers {
			rejects := func(c *conjunct) bool { return c.outer == join.parent && g.rejectsNulls(c.expr, join.inside) }
			if changed = slices.ContainsFunc(g.conjuncts, rejects); changed {
				g.outers = slices.Delete(g.outers, i, i+1)
				g.makeInner(join)
				break
			}
		}
	}
}

func (g *Graph) makeInner(join *outerJoin) {
	lift := func(outer **outerJoin) {
		if *outer == join {
			*outer = join.parent
		}
	}
	for _, c := range g.conjuncts {
		lift(&c.outer)
	}
	for _, n := range g.Nodes {
		lift(&n.outer)
	}
	for _, other := range g.outers {
		lift(&other.parent)
	}
}

func (g *Graph) rejectsNulls(e query.Expr, nodes Set) bool {
	rejects := func(e query.Expr) bool { return g.rejectsNulls(e, nodes) }
	op, ok := g.Resolve(e).(*query.Op)
	if !ok {
		c := g.Own(e)
		return c != nil && nodes.Has(c.Node.Bit)
	}
	switch op.Operator {
	case query.Or:
		return !slices.ContainsFunc(op.Args, func(e query.Expr) bool { return !rejects(e) })
	case query.IsNull:
		return op.Negated && rejects(op.Args[0])
	case query.IsTrue, query.IsFalse, query.NullSafeEq, query.Not, query.Row:
		return false
	case query.In, query.Between:
		return rejects(op.Args[0])
	default:
		return slices.ContainsFunc(op.Args, rejects)
	}
}

// markUsed notes the columns that the block reads, and drops the outer joins
// that MariaDB finds to change nothing.
func (g *Graph) markUsed() {
	var needed Set
	use := func(e query.Expr) {
		g.Nested = g.Nested || Holds[*query.Subquery](g, e)
		g.EachColumn(e, func(c *Column) {
			if c.Used = true; c.Node.Graph == g {
				needed |= c.Node.Bit
			}
		})
	}
	for _, list := range [][]query.Expr{g.Outputs(), g.Block.GroupBy, g.Having} {
		for _, e := range list {
			use(e)
		}
	}
	for _, key := range g.Block.OrderBy {
		use(key.Expr)
	}
	for _, n := range g.Nodes {
		if n.Source.Lateral && n.Source.Query != nil {
			use(&query.Subquery{Query: n.Source.Query})
		}
	}
	// MariaDB keeps a table that another join's ON reads, even if it drops that join.
	for _, join := range g.outers {
		if g.Can.EliminatesOuterJoins && needed&join.inside == 0 && g.eliminates(join) {
			g.All &^= join.inside
		}
	}
	g.conjuncts = slices.DeleteFunc(g.conjuncts, func(c *conjunct) bool { return c.outer != nil && g.All&c.outer.inside == 0 })
	for _, c := range g.conjuncts {
		use(c.expr)
	}
}

func (g *Graph) eliminates(join *outerJoin) bool {
	unique := false
	for _, c := range g.conjuncts {
		if c.outer != join && c.needs&join.inside != 0 {
			return false
		}
		if op, ok := query.AsOp(c.expr, query.Eq); ok && c.outer == join {
			unique = unique || slices.ContainsFunc(op.Args, func(e query.Expr) bool {
				key := g.Own(e)
				return key != nil && key.Node.Bit == join.inside && (key.Unique || isSoleGroupKey(key))
			})
		}
	}
	return unique
}

func isSoleGroupKey(c *Column) bool {
	body, ok := c.Node.Source.Query.(*query.Select)
	return ok && len(body.GroupBy) == 1 && query.Identical(body.GroupBy[0], body.Items[c.Position].Expr)
}
