package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Under daylight saving, one hour of the night comes twice and another not at all. An index holds a TIMESTAMP in UTC,
// while a comparison reads it as a local time, and so does MySQL when it copies it to a temporary table.

// byDay matches a time from 04:00 to 22:59. No zone sets its clocks then.
var byDay = regexp.MustCompile(`^\d{4}-\d\d-\d\d[ T](0[4-9]|1\d|2[0-2]):`)

func isInstant(c *query.Context, e query.Expr) bool {
	return slices.ContainsFunc(definitionsOf(named(e)), func(made query.Expr) bool { return TypeOf(c, made).Kind == Timestamp })
}

// comparesRepeatedHour finds the least or greatest TIMESTAMP, or one beside a time that may fall into those hours.
func comparesRepeatedHour(c *query.Context, e query.Expr) bool {
	if !c.ShiftsClocks {
		return false
	}
	if operand := extremeOperand(e); operand != nil {
		return isInstant(c, operand)
	}
	if subquery := comparedSubquery(e); subquery != nil {
		compared := query.RowOperands(subquery.Left)
		for _, leaf := range query.Leaves(subquery.Query) {
			compared = slices.Concat(compared, ItemExprs(leaf))
		}
		return slices.ContainsFunc(compared, func(value query.Expr) bool { return isInstant(c, value) })
	}
	return anyComparedPair(e, func(instant, other query.Expr) bool {
		literal, isLiteral := other.(*query.Literal)
		return isInstant(c, instant) && !isWholeDays(c, other) && (!isLiteral || !isSpelled(c, literal, byDay))
	})
}

// mergesRepeatedHour finds where it shows whether the two passes of that hour are told apart.
func mergesRepeatedHour(statement *query.Statement) (found bool) {
	c := statement.Context
	if !c.ShiftsClocks {
		return false
	}
	query.EachSelect(statement.Root, func(block *query.Select) { found = found || tellsInstantsApart(c, block) })
	return found || anyUnitedColumn(statement.Root, func(set *query.SetOp, index int, column []query.Expr) bool {
		isKey := set.Operator != query.UnionAll || slices.ContainsFunc(set.OrderBy, func(key query.Order) bool {
			position, ok := key.Expr.(*query.Position)
			return !ok || position.Index == index
		})
		return isKey && slices.ContainsFunc(column, func(value query.Expr) bool { return isInstant(c, value) })
	})
}

func tellsInstantsApart(c *query.Context, block *query.Select) bool {
	instant := func(e query.Expr) bool { return isInstant(c, e) }
	// A lone table's own column is read in UTC under every plan.
	mayBeCopied := func(e query.Expr) bool {
		column := query.AsColumn(afterMerging(c.Server, named(e)))
		return instant(e) && (column == nil || !column.Source.IsBase() || !readsOneTable(c.Server, block) || block.Distinct || block.Windowed())
	}
	// A key that the others determine decides nothing.
	decides := func(key query.Expr, others []query.Expr) bool {
		return !DetermineIn(c, block.From, block.Where, slices.DeleteFunc(slices.Clone(others), instant)).Knows(key)
	}
	anyDecides := func(keys []query.Expr) bool {
		return slices.ContainsFunc(keys, func(key query.Expr) bool { return instant(key) && decides(key, keys) })
	}
	order := keyExprs(block.OrderBy)
	for i, key := range order {
		if (mayBeCopied(key) || instant(key) && block.Grouped()) && decides(key, order[:i]) {
			return true
		}
	}
	return anyDecides(block.GroupBy) || block.Distinct && anyDecides(ItemExprs(block)) || anyExpr(block, func(node query.Expr) (found bool) {
		switch node := node.(type) {
		case *query.Aggregate:
			found = slices.ContainsFunc(keyExprs(node.OrderBy), instant) || node.Distinct && slices.ContainsFunc(node.Args, instant)
		case *query.Window:
			query.EachOperand(node, func(operand *query.Expr) { found = found || instant(*operand) })
		case *query.Call:
			found = node.Name == "UNIX_TIMESTAMP" && slices.ContainsFunc(node.Args, mayBeCopied)
		}
		return found
	})
}
