package facts

import (
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// A plan may group rows as they come from an index or a sort, or in a temporary table, which changes some values.

// handsOn reports whether e gives the value of a table's column that passes the test, perhaps as one of several choices.
func handsOn(c *query.Context, e query.Expr, test func(Type) bool) bool {
	return slices.ContainsFunc(definitionsOf(e), func(made query.Expr) bool {
		if column := query.AsColumn(made); column != nil {
			return test(ColumnType(c, column))
		}
		choices := Choices(made)
		if call, ok := made.(*query.Call); ok && call.Name == "NULLIF" {
			choices = call.Args[:1]
		}
		return slices.ContainsFunc(choices, func(choice query.Expr) bool { return handsOn(c, choice, test) })
	})
}

// takesExtremeOfCoded finds a value that has both a number and a text. An index, a scan and a temporary table each order or print it in their own way.
func takesExtremeOfCoded(c *query.Context, e query.Expr) bool {
	extreme, ok := e.(*query.Aggregate)
	return ok && (extreme.Name == "MIN" || extreme.Name == "MAX") && handsOn(c, extreme.Args[0], func(t Type) bool {
		return isDeclaredAs(t, "enum", "set", "bit", "year") || t.Declared != nil && t.Declared.Zerofill
	})
}

// groupsBits finds a BIT that a temporary table holds as an integer, and that is then sent as digits in place of bytes.
func groupsBits(statement *query.Statement) (found bool) {
	isBit := func(e query.Expr) bool {
		return handsOn(statement.Context, e, func(t Type) bool { return isDeclaredAs(t, "bit") })
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return anyNode(key, isBit) }) ||
			block.Distinct && slices.Contains(query.Leaves(statement.Root), block) && slices.ContainsFunc(ItemExprs(block), isBit)
	})
	return found
}

// sumsHiddenDigits finds a total that a temporary table rounds after each row, and a stream of groups only at the end.
func sumsHiddenDigits(c *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(total *query.Aggregate) bool {
		if total.Name != "SUM" && total.Name != "AVG" {
			return false
		}
		term := afterMerging(c.Server, total.Args[0])
		return hasHiddenDigits(c, term) && !dividesEvenly(c, term)
	})
}

// dividesEvenly reports whether e is a quotient, such as cents / 100, that fits the digits which its type declares.
func dividesEvenly(c *query.Context, e query.Expr) bool {
	quotient, ok := query.AsOp(e, query.Divide)
	if !ok || hasHiddenDigits(c, quotient.Args[0]) {
		return false
	}
	divisor, ok := quotient.Args[1].(*query.Literal)
	if !ok {
		return false
	}
	slot, digits := divisor.Slot, c.DivPrecision
	return c.Literals.Test(query.SlotKey("divides 1e"+strconv.Itoa(digits), divisor), func(values sqltext.Values) bool {
		n, ok := values[slot].Uint()
		rest := uint64(1)
		for i := 0; ok && n > 0 && i < digits; i++ {
			rest = rest * 10 % n
		}
		return ok && (rest == 0 || n == 1)
	})
}

// averagesWeeks finds where MariaDB declares too few digits for a YEARWEEK, and stores its average as 99999.9999.
func averagesWeeks(c *query.Context, e query.Expr) bool {
	average, ok := e.(*query.Aggregate)
	if !ok || average.Name != "AVG" {
		return false
	}
	call, ok := afterMerging(c.Server, average.Args[0]).(*query.Call)
	return ok && call.Name == "YEARWEEK"
}

// sortsZeroTimestampAsNull finds a key that is no plain column to a sort, which then ties the zero TIMESTAMP with NULL.
func sortsZeroTimestampAsNull(c *query.Context, block *query.Select) bool {
	isTimestamp := func(t Type) bool { return t.Kind == Timestamp }
	return slices.ContainsFunc(slices.Concat(block.GroupBy, keyExprs(block.OrderBy)), func(key query.Expr) bool {
		// Beside a string, the choice is one too.
		isString := slices.ContainsFunc(Choices(key), func(choice query.Expr) bool { return TypeOf(c, choice).isString() })
		return (block.Rollup || IsComputed(c.Server, key)) && handsOn(c, key, isTimestamp) && !isString && !NotNull(c, block, key)
	})
}

// selectsChoiceOfBits finds an IF, CASE or NULLIF that prints its operand in one way, and in another once it has been stored.
func selectsChoiceOfBits(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(ItemExprs(block), func(item query.Expr) bool {
		call, ok := item.(*query.Call)
		return ok && call.Name != "COALESCE" && call.Name != "IFNULL" && handsOn(c, item, func(t Type) bool { return isDeclaredAs(t, "bit", "year") })
	})
}
