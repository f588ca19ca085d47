package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// misreadsNestedTest finds (NOT a = 1) = 0, and its like.
func misreadsNestedTest(statement *query.Statement) (found bool) {
	connectives := []query.Operator{query.And, query.Or, query.Not}
	tests := []query.Operator{query.Xor, query.In, query.Between, query.Like, query.Regexp, query.IsNull, query.IsTrue, query.IsFalse}
	isTest := func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		return ok && (op.Operator.IsComparison() || slices.Contains(connectives, op.Operator) || slices.Contains(tests, op.Operator))
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || anyExpr(block, func(node query.Expr) bool {
			op, ok := node.(*query.Op)
			return ok && !slices.Contains(connectives, op.Operator) && slices.ContainsFunc(op.Args, isTest)
		})
	})
	return found
}

// namesAfterParameter finds SUM(a = ?), which the shards get and name as SUM(a = 1).
func namesAfterParameter(statement *query.Statement) (found bool) {
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || slices.ContainsFunc(block.Items, func(item *query.Item) bool { return strings.Contains(item.Name, "?") })
	})
	return found
}

func scoresSearchAnew(statement *query.Statement) (found bool) {
	query.EachSelect(statement.Root, func(block *query.Select) {
		block.EachOutputExpr(func(place *query.Expr) { found = found || len(searchesIn(*place)) > 0 })
	})
	return found
}

// listsUnlikeValues finds day = 20240229 OR day = '1000-01-01'. MySQL compares the members of an IN by other rules than each alone.
func (r routed) listsUnlikeValues(block *query.Select) bool {
	return anyExpr(block, func(node query.Expr) bool {
		or, ok := query.AsOp(node, query.Or)
		if !ok {
			return false
		}
		kinds := map[*query.Column]Kind{}
		return anyNode(or, func(term query.Expr) bool {
			test, ok := term.(*query.Op)
			if !ok || test.Operator != query.Eq && test.Operator != query.In || query.AsColumn(test.Args[0]) == nil {
				return false
			}
			column := query.AsColumn(test.Args[0])
			return slices.ContainsFunc(test.Args[1:], func(value query.Expr) bool {
				kind := TypeOf(r.Context, value).Kind
				if kind == Integer {
					kind = Decimal
				}
				first, seen := kinds[column]
				kinds[column] = kind
				return seen && kind != first
			})
		})
	})
}

// comparesInGateway reports whether vtgate orders a type's values as MySQL does.
func comparesInGateway(t Type) bool {
	return t.IsExact() || t.Kind == Date || t.Kind == DateTime || t.Kind == Text && strings.HasPrefix(t.Collation, "utf8mb4_")
}

func (r routed) ordersInGateway(block *query.Select) bool {
	compared := slices.Clone(block.GroupBy)
	for _, key := range block.OrderBy {
		compared = append(compared, key.Expr)
	}
	if block.Distinct {
		compared = append(compared, ItemExprs(block)...)
	}
	for _, aggregate := range query.Collect[*query.Aggregate](block) {
		if aggregate.Name != "COUNT" || aggregate.Distinct {
			compared = append(compared, aggregate.Args...)
		}
	}
	found := r.unitesBadly(r.Root) || len(UngroupedColumns(r.Context, block)) > 0 && block.Grouped() ||
		slices.ContainsFunc(compared, func(e query.Expr) bool { return IsConstant(e) || !comparesInGateway(TypeOf(r.Context, e)) })
	query.EachChild(block, func(child *query.Query) { found = found || r.unitesBadly(*child) })
	return found
}

// unitesBadly is true for a union whose branches differ in a type, which vtgate settles in its own way.
func (r routed) unitesBadly(q query.Query) bool {
	set, ok := q.(*query.SetOp)
	if !ok {
		return false
	}
	leaves, compares := query.Leaves(q), set.Operator != query.UnionAll || len(set.OrderBy) > 0
	return len(leaves) > len(set.Branches) || slices.ContainsFunc(leaves, func(leaf *query.Select) bool {
		// vtgate adds columns to a branch for these, and loses count of them.
		if leaf.Grouped() || leaf.Distinct || slices.ContainsFunc(leaf.OrderBy, func(key query.Order) bool { return r.IndexOf(ItemExprs(leaf), key.Expr) < 0 }) {
			return true
		}
		for i, item := range leaf.Items {
			a, b := TypeOf(r.Context, leaves[0].Items[i].Expr), TypeOf(r.Context, item.Expr)
			if a.Kind == Unknown || a.Kind != b.Kind || a.Unsigned != b.Unsigned || a.Scale != b.Scale || a.Collation != b.Collation || compares && !comparesInGateway(a) {
				return true
			}
		}
		return false
	})
}

func (r routed) computesInGateway(block *query.Select) (found bool) {
	isPlain := func(e query.Expr) bool {
		if ref, ok := e.(*query.ItemRef); ok {
			e = ref.Item.Expr
		}
		_, isAggregate := e.(*query.Aggregate)
		return isAggregate || query.AsColumn(e) != nil
	}
	// Above a hash join, it may send an expression's column in its place.
	if r.plan.HasHashJoin() && (slices.ContainsFunc(ItemExprs(block), func(e query.Expr) bool { return !isPlain(e) }) ||
		slices.ContainsFunc(block.OrderBy, func(key query.Order) bool { return !isPlain(key.Expr) })) {
		return true
	}
	// Above groups, a derived table of its own or a join, vtgate may compute what no one shard has the values for.
	mixes := func(e query.Expr) bool {
		columns := query.Columns(e)
		return slices.ContainsFunc(columns, func(c *query.Column) bool {
			return c.Source != columns[0].Source && r.plan.Routes() > 1 || c.Source.Query != nil && (isReshaped(c.Source) || r.plan.Routes() > 1)
		})
	}
	computes := func(e query.Expr) bool {
		if aggregate, ok := e.(*query.Aggregate); ok {
			return slices.ContainsFunc(aggregate.Args, func(arg query.Expr) bool { return !isPlain(arg) && (mixes(arg) || IsConstant(arg)) })
		}
		return !isPlain(e) && (query.Has[*query.Aggregate](e) || mixes(e) || block.Grouped() && r.IndexOf(block.GroupBy, e) < 0)
	}
	for _, key := range block.OrderBy {
		found = found || computes(key.Expr)
	}
	return found || slices.ContainsFunc(ItemExprs(block), computes) || slices.ContainsFunc(block.GroupBy, computes) ||
		slices.ContainsFunc(block.Having, func(e query.Expr) bool { return !r.isSimpleTest(e, isPlain) }) ||
		r.plan.Has("Projection") && block == query.FirstSelect(r.Root) && slices.ContainsFunc(ItemExprs(block), IsConstant) ||
		r.plan.Has("Filter") && slices.ContainsFunc(block.Where, func(e query.Expr) bool { return mixes(e) && !r.isSimpleTest(e, isPlain) })
}

// isSimpleTest is true for a comparison of plain operands and literals that are all exact numbers, or all of one other kind.
func (r routed) isSimpleTest(e query.Expr, isPlain func(query.Expr) bool) bool {
	test, ok := e.(*query.Op)
	if !ok || !test.Operator.IsComparison() && !slices.Contains([]query.Operator{query.In, query.Between, query.IsNull}, test.Operator) {
		return false
	}
	first := TypeOf(r.Context, test.Args[0])
	return comparesInGateway(first) && !slices.ContainsFunc(test.Args, func(arg query.Expr) bool {
		_, isLiteral := arg.(*query.Literal)
		t := TypeOf(r.Context, arg)
		return !isLiteral && !isPlain(arg) || t.Kind != first.Kind && (!t.IsExact() || !first.IsExact())
	})
}

// hashesUntyped finds where vtgate lacks a type, as without schema tracking. It then hashes a
// value as a double, so that different ones collide, and cannot compare the kept side's text above a hash join.
func (r routed) hashesUntyped(block *query.Select) bool {
	collides := func(e query.Expr) bool {
		t := TypeOf(r.Context, e)
		return t.Kind != Integer || t.Bits >= doubleBits
	}
	if r.plan.HashesUntyped("Distinct") {
		exact := Determine(r.Context, block, slices.DeleteFunc(ItemExprs(block), collides))
		if slices.ContainsFunc(ItemExprs(block), func(e query.Expr) bool { return collides(e) && (!block.Distinct || !exact.Knows(e)) }) {
			return true
		}
	}
	hasCollidingKey := func(join *query.Join) bool {
		return slices.ContainsFunc(join.On, func(e query.Expr) bool {
			return slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return collides(query.Ref(column)) })
		})
	}
	isKeptText := func(e query.Expr) bool {
		column := query.AsColumn(e)
		return column != nil && !column.Source.Hashed && TypeOf(r.Context, e).Kind == Text
	}
	return r.plan.HashesUntyped("Join") && (slices.ContainsFunc(query.Joins(block.From), hasCollidingKey) ||
		slices.ContainsFunc(slices.Concat(block.GroupBy, keyExprs(block.OrderBy)), isKeptText))
}
