package cost

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// fromClause is a FROM clause taken apart.
type fromClause struct {
	sources []*query.Source
	// inner holds the conjuncts of the inner joins, and outer each outer join
	// by the table that it adds.
	inner []query.Expr
	outer map[*query.Source]*query.Join
}

// takeApart returns nil if an outer join has several tables on its right.
func takeApart(from query.Relation) *fromClause {
	parts := &fromClause{sources: query.Sources(from), outer: map[*query.Source]*query.Join{}}
	for _, join := range query.Joins(from) {
		if !join.Outer {
			parts.inner = append(parts.inner, join.On...)
			continue
		}
		source, ok := join.Right.(*query.Source)
		if !ok {
			return nil
		}
		parts.outer[source] = join
	}
	return parts
}

// within reports whether e reads none of the clause's tables but those given.
func (f *fromClause) within(e query.Expr, given []*query.Source) bool {
	return !slices.ContainsFunc(query.Columns(e), func(c *query.Column) bool {
		return slices.Contains(f.sources, c.Source) && !slices.Contains(given, c.Source)
	})
}

// completed appends the tables that an order leaves out, as they were written.
func (f *fromClause) completed(order []*query.Source) []*query.Source {
	for _, source := range f.sources {
		if !slices.Contains(order, source) {
			order = append(slices.Clip(order), source)
		}
	}
	return order
}

func (f *fromClause) allows(order []*query.Source) bool {
	for i, source := range order {
		if source.Lateral || !slices.Contains(f.sources, source) {
			return false
		}
		if join := f.outer[source]; join != nil && (i == 0 || !f.within(&query.Op{Operator: query.And, Args: join.On}, order[:i+1])) {
			return false
		}
	}
	return true
}

func sourcesOf(p *path) []*query.Source {
	var sources []*query.Source
	for _, step := range p.steps() {
		if step.node.source != nil {
			sources = append(sources, step.node.source)
		}
	}
	return sources
}

// canReorder reports whether a block's FROM can be written in a path's order
// with its outer joins kept as they are.
func (g *graph) canReorder(block *query.Select, p *path) bool {
	parts := takeApart(block.From)
	return parts != nil && parts.allows(parts.completed(sourcesOf(p)))
}

// reorder gives each inner join's conjunct to the first join that has its
// tables, or to WHERE if that is an outer one.
func reorder(block *query.Select, order []*query.Source) []*query.Join {
	parts := takeApart(block.From)
	order = parts.completed(order)
	block.From = order[0]
	var joins []*query.Join
	for i, source := range order[1:] {
		var ready []query.Expr
		parts.inner = slices.DeleteFunc(parts.inner, func(e query.Expr) bool {
			within := parts.within(e, order[:i+2])
			if within {
				ready = append(ready, e)
			}
			return within
		})
		join := &query.Join{Left: block.From, Right: source, On: ready}
		if outer := parts.outer[source]; outer != nil {
			join.Outer, join.On, block.Where = true, outer.On, append(slices.Clip(block.Where), ready...)
		}
		block.From, joins = join, append(joins, join)
	}
	return joins
}
