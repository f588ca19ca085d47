package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// unwrapCoalesce puts beside a test of IFNULL(c, k) the same test of c, which an index can serve.
//
//	IFNULL(c, 0) > 5             ... AND c > 5
//	IFNULL(c, 0) IN (0, 1)       ... AND (c IN (0, 1) OR c IS NULL)
//	COALESCE(c, 0) = u.id        ... AND (c = u.id OR c IS NULL)
//	COALESCE(c, d) > 5           ... AND (c > 5 OR c IS NULL AND d > 5)
//	ORDER BY IFNULL(id, 0)       ORDER BY id
//
// The call must compare as the column does: with a string for k, an integer
// column is compared as text, and 10 is less than 9. The servers scan the table,
// even if the column cannot be NULL.
func unwrapCoalesce(s *site) []change {
	return slices.Concat(unwrapCoalescedFilters(s), unwrapCoalescedSortKeys(s))
}

// unwrapCoalescedSortKeys sorts by the column itself where it cannot be NULL.
func unwrapCoalescedSortKeys(s *site) []change {
	// Under DISTINCT or GROUP BY, the server may take only the key as it is written.
	if s.block == nil || !facts.IsPlain(s.block) {
		return nil
	}
	keys := slices.Clone(s.block.OrderBy)
	for i, key := range keys {
		if column, _ := coalescedColumn(s.Context, key.Expr); column != nil && facts.IsIndexed(column) && facts.NotNull(s.Context, s.block, query.Ref(column)) {
			keys[i].Expr = query.Ref(column)
		}
	}
	if slices.Equal(keys, s.block.OrderBy) || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, name: "sort keys", detail: "sorted by a column without its IFNULL or COALESCE", apply: func() { s.block.OrderBy = keys }}}
}

func unwrapCoalescedFilters(s *site) []change {
	return addImplied(s, "tested a column without its IFNULL or COALESCE", func(c comparison) []query.Expr {
		if c.Operator == query.NullSafeEq || c.Operator == query.Like {
			return nil
		}
		column, fallback := coalescedColumn(c.Context, c.Args[0])
		if column == nil {
			return testEitherColumn(c)
		}
		if !facts.IsIndexed(column) {
			return nil
		}
		t, others := facts.ColumnType(c.Context, column), c.Args[1:]
		// This is the rule's own work on the other side of IFNULL(a, 0) = IFNULL(b, 0).
		if slices.ContainsFunc(c.alternatives, func(e query.Expr) bool { return query.Identical(e, query.NewOp(query.IsNull, others[0])) }) {
			return nil
		}
		operator := impliedOperator(c, column)
		if operator == "" {
			return nil
		}
		test := query.NewOp(operator, append([]query.Expr{query.Ref(column)}, others...)...)
		if !c.mayBeNull(column) || facts.CertainlyFails(c.Context, t, c.Operator, fallback, others) {
			return []query.Expr{test}
		}
		return []query.Expr{query.NewOp(query.Or, test, query.NewOp(query.IsNull, query.Ref(column)))}
	})
}

// testEitherColumn is for a fallback that is a column of the same type.
func testEitherColumn(c comparison) []query.Expr {
	call := asCall(c.Args[0], 2, "IFNULL", "COALESCE")
	if call == nil || indexedColumn(call.Args[0]) == nil || query.AsColumn(call.Args[1]) == nil {
		return nil
	}
	first, second, values := call.Args[0], call.Args[1], c.Args[1:]
	t := facts.TypeOf(c.Context, first)
	if !facts.SameValues(t, facts.TypeOf(c.Context, second)) || slices.ContainsFunc(values, func(e query.Expr) bool { return signedLiteral(e) == nil }) {
		return nil
	}
	operator := impliedOperator(c, query.AsColumn(first))
	if operator == "" {
		return nil
	}
	test := func(column query.Expr) query.Expr {
		return query.NewOp(operator, append([]query.Expr{column}, values...)...)
	}
	return []query.Expr{query.NewOp(query.Or, test(first), query.NewOp(query.And, query.NewOp(query.IsNull, first), test(second)))}
}

// impliedOperator returns how the bare column compares with the same values, or "" if that is not known.
func impliedOperator(c comparison, column *query.Column) query.Operator {
	t, others := facts.ColumnType(c.Context, column), c.Args[1:]
	switch {
	case slices.ContainsFunc(others, func(e query.Expr) bool { return signedLiteral(e) == nil }):
		if c.Operator == query.Eq && joinsAlike(c.Context, column, others[0]) {
			return query.Eq
		}
		return ""
	case !listSuits(c.Context, t, others):
		return ""
	case t.IsDated():
		return inclusive[c.Operator]
	}
	return c.Operator
}

// inclusive gives the comparison of dates that follows from that of their texts.
// Beside a string, IFNULL makes a string of a date, and '2024-01-01 00:00:00'
// is then greater than '2024-01-01'.
var inclusive = map[query.Operator]query.Operator{
	query.Eq: query.Eq, query.In: query.In, query.Between: query.Between,
	query.Lt: query.Le, query.Le: query.Le, query.Gt: query.Ge, query.Ge: query.Ge,
}

// coalescedColumn reads IFNULL(column, fallback), where the fallback is a literal of the column's own kind.
func coalescedColumn(c *query.Context, e query.Expr) (column *query.Column, fallback query.Expr) {
	call := asCall(e, 2, "IFNULL", "COALESCE")
	if call == nil || query.AsColumn(call.Args[0]) == nil || signedLiteral(call.Args[1]) == nil {
		return nil, nil
	}
	column, fallback = query.AsColumn(call.Args[0]), call.Args[1]
	isString := plainString(c, fallback) != nil
	suits := false
	switch t := facts.ColumnType(c, column); {
	case t.Declared == nil:
	case t.IsExact():
		suits = facts.TypeOf(c, fallback).IsExact()
	case t.Kind == facts.Text:
		suits = isString && listSuits(c, t, call.Args[1:])
	case t.Kind == facts.Date, t.Kind == facts.DateTime:
		suits = isString && connectionText(c).HasPlainCollation()
	}
	if !suits {
		return nil, nil
	}
	return column, fallback
}

// joinsAlike reports whether other is a column of another table, bare or
// coalesced, whose values an index on column can look up as they are.
func joinsAlike(c *query.Context, column *query.Column, other query.Expr) bool {
	partner := query.AsColumn(other)
	if partner == nil {
		partner, _ = coalescedColumn(c, other)
	}
	if partner == nil || partner.Source == column.Source {
		return false
	}
	a, b := facts.ColumnType(c, column), facts.ColumnType(c, partner)
	// A fallback of 0.5 would be rounded by the lookup.
	if call, ok := other.(*query.Call); ok && a.IsExact() && facts.TypeOf(c, call.Args[1]).Kind != facts.Integer {
		return false
	}
	return facts.CompareAlike(a, b) && !a.IsDated() && a.Scale == b.Scale
}

// connectionText is the type of a string that takes the connection's collation.
func connectionText(c *query.Context) facts.Type {
	return facts.Type{Kind: facts.Text, Collation: c.Collation}
}
