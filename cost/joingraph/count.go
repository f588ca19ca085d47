package joingraph

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Count returns the statement that counts the real rows of a join of some nodes,
// in the given order. It returns nil if they cannot run by themselves.
func (g *Graph) Count(order []*Node) *query.Statement {
	owner := g.Owner()
	if owner == nil || owner != g.Block && !readsOnly(g.Block, owner) || len(g.OuterColumns(owner)) > 0 || len(g.Request.Pushed) > 0 || g.Request.Probe != nil {
		return nil
	}
	var joined Set
	var sources []*query.Source
	for _, n := range order {
		// Until the join is complete, no SQL has the rows after a semijoin.
		if joined |= n.Bit; n.Semi != nil && joined != g.All {
			return nil
		}
		if n.Semi == nil {
			sources = append(sources, n.Source)
		}
	}
	if parts := query.Flatten(owner.From); parts != nil {
		return g.count(owner, parts, sources, joined)
	}
	return nil
}

// readsOnly reports whether a block takes the rows of one derived table as they are.
func readsOnly(block, derived *query.Select) bool {
	source, ok := block.From.(*query.Source)
	return ok && source.Query == derived && len(block.Where) == 0
}

func (g *Graph) count(owner *query.Select, parts *query.FlatFrom, order []*query.Source, joined Set) *query.Statement {
	count := &query.Select{Items: []*query.Item{query.NewItem(&query.Aggregate{Name: "COUNT"})}, From: order[0]}
	for _, source := range order[1:] {
		join := &query.Join{Left: count.From, Right: source}
		if outer := parts.Outer[source]; outer != nil && g.bySource[source].outer != nil {
			join.Outer, join.On = true, outer.On
		}
		count.From = join
	}
	conditions := slices.Concat(parts.Inner, owner.Where)
	for _, source := range parts.Sources {
		if outer := parts.Outer[source]; outer != nil && g.bySource[source].outer == nil {
			conditions = append(conditions, outer.On...)
		}
	}
	for _, e := range conditions {
		isSemijoin := slices.ContainsFunc(g.Nodes, func(n *Node) bool { return n.Semi != nil && n.Semi.Subquery == e && !joined.Has(n.Bit) })
		if parts.Within(e, order) && !isSemijoin {
			count.Where = append(count.Where, e)
		}
	}
	count.Where = append(count.Where, g.impliedConditions(joined)...)
	return &query.Statement{Root: count, Recursive: g.builder.statement.Recursive, Context: g.builder.statement.Context}
}

// impliedConditions returns what follows for the nodes from equalities with
// other tables, since their estimates allow for that.
func (g *Graph) impliedConditions(nodes Set) []query.Expr {
	var implied []query.Expr
	for _, class := range g.Classes {
		members := slices.DeleteFunc(slices.Clone(class.Members), func(c *Column) bool { return c.Source == nil || !nodes.Has(c.Node.Bit) })
		for i := 1; i < len(members); i++ {
			implied = append(implied, query.NewOp(query.Eq, query.Ref(members[0].Source), query.Ref(members[i].Source)))
		}
	}
	for _, c := range g.conjuncts {
		for _, part := range c.implied {
			if c.outer == nil && nodes.Has(g.Reads(part)) && !nodes.Has(c.needs) {
				implied = append(implied, part)
			}
		}
	}
	for _, n := range g.Nodes {
		for _, c := range n.Conditions {
			if c.From == nil || c.inOn || !nodes.Has(n.Bit) || nodes.Has(c.From.Node.Bit) {
				continue
			}
			e := g.builder.statement.CloneExpr(c.Expr)
			query.Replace(&e, func(node query.Expr) query.Expr {
				if query.AsColumn(node) == c.From.Source {
					return query.Ref(c.To.Source)
				}
				return nil
			})
			implied = append(implied, e)
		}
	}
	return implied
}
