package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// removeNullFlags drops the sort keys by which ORMs spell NULLS FIRST and NULLS LAST,
// where the column is never NULL or its own order puts NULL there. No index gives their order.
//
//	ORDER BY c IS NULL, c DESC        ORDER BY c DESC
func removeNullFlags(s *site) []change {
	block := s.block
	if len(block.OrderBy) < 2 || !facts.IsPlain(block) {
		return nil
	}
	var kept []query.Order
	for i, key := range block.OrderBy[:len(block.OrderBy)-1] {
		column, nullIsHigh := nullFlag(s.Context, key.Expr)
		next, nullsLast := block.OrderBy[i+1], nullIsHigh != key.Desc
		if column == nil || !facts.NotNull(s.Context, block, column) && (!query.Identical(next.Expr, column) || nullsLast != next.Desc) {
			kept = append(kept, key)
		}
	}
	if kept = append(kept, block.OrderBy[len(block.OrderBy)-1]); len(kept) == len(block.OrderBy) || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, name: "null flags", detail: "removed sort keys that only place NULL", apply: func() { block.OrderBy = kept }}}
}

// nullFlag reads an expression that is 0 or 1 by whether a column is NULL, and says which NULL gets.
func nullFlag(c *query.Context, e query.Expr) (column query.Expr, nullIsHigh bool) {
	if op, ok := e.(*query.Op); ok && op.Operator == query.IsNull && query.AsColumn(op.Args[0]) != nil {
		return op.Args[0], !op.Negated
	}
	if call := asCall(e, 1, "ISNULL"); call != nil && query.AsColumn(call.Args[0]) != nil {
		return call.Args[0], true
	}
	choice := asCall(e, 3, "IF", "CASE")
	if choice == nil || !slices.Equal(facts.Choices(choice), choice.Args[1:]) {
		return nil, false
	}
	is := func(arg int, n uint64) bool {
		literal, ok := choice.Args[arg].(*query.Literal)
		return ok && isExactly(c, literal, n)
	}
	switch column, nullIsHigh = nullFlag(c, choice.Args[0]); {
	case column == nil:
	case is(1, 1) && is(2, 0):
		return column, nullIsHigh
	case is(1, 0) && is(2, 1):
		return column, !nullIsHigh
	}
	return nil, false
}
