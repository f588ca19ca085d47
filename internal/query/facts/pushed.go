package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// asPushedDown returns a copy of a simplified statement in which the filters on materialised tables have moved into
// those, as the server may copy them. It is nil if there are none. It is for finding faults, and is never printed.
func asPushedDown(statement *query.Statement) *query.Statement {
	c, found := statement.Context, false
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || slices.ContainsFunc(block.Where, func(condition query.Expr) bool { return filteredTable(c, condition, block) != nil })
	})
	if !found {
		return nil
	}
	pushed := statement.Clone()
	pushDown(pushed.Context, pushed.Root)
	simplify(pushed.Context, pushed.Root)
	return pushed
}

func pushDown(c *query.Context, q query.Query) {
	if block, ok := q.(*query.Select); ok {
		block.Where = slices.DeleteFunc(block.Where, func(condition query.Expr) bool {
			source := filteredTable(c, condition, block)
			if source != nil {
				for _, leaf := range query.Leaves(source.Query) {
					addFilter(c, leaf, source, condition)
				}
			}
			return source != nil
		})
	}
	query.EachChild(q, func(child *query.Query) { pushDown(c, *child) })
}

// largestPushed bounds the nodes of a condition that is moved, which can double at each level.
// A larger one stays where it is, so a fault that it would form further down is not found.
const largestPushed = 200

// size counts the nodes of an expression that are no literals.
func size(e query.Expr) (nodes int) {
	query.Walk(e, func(node query.Expr) bool {
		if _, isLiteral := node.(*query.Literal); !isLiteral {
			nodes++
		}
		return true
	})
	return nodes
}

// filteredTable returns the materialised table of the block that could take the condition, or nil.
func filteredTable(c *query.Context, condition query.Expr, block *query.Select) *query.Source {
	if !isFilterOfDerived(c, condition) || size(condition) > largestPushed {
		return nil
	}
	columns := query.Columns(condition)
	source := columns[0].Source
	isClosed := func(leaf *query.Select) bool {
		return leaf.Limit != nil || leaf.Rollup || leaf.Windowed() ||
			slices.ContainsFunc(columns, func(column *query.Column) bool { return query.Has[*query.Subquery](leaf.Items[column.Index()].Expr) })
	}
	if !Contains(block.From, source) || NullExtended(block.From, source) || source.Query.Ending().Limit != nil || slices.ContainsFunc(query.Leaves(source.Query), isClosed) {
		return nil
	}
	return source
}

// addFilter gives a branch of a source its own copy of a condition on that source's columns.
func addFilter(c *query.Context, leaf *query.Select, source *query.Source, condition query.Expr) {
	copied := &query.Select{Where: []query.Expr{c.CloneExpr(condition)}}
	query.ReplaceIn(copied, func(e query.Expr) query.Expr {
		if column := query.AsColumn(e); column != nil && column.Source == source {
			return c.CloneExpr(leaf.Items[column.Index()].Expr)
		}
		return nil
	})
	if query.Has[*query.Aggregate](copied.Where[0]) {
		leaf.Having = append(leaf.Having, copied.Where...)
	} else {
		leaf.Where = append(leaf.Where, copied.Where...)
	}
}
