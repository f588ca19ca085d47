package facts

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// A plan may group rows as they come from an index or a sort, or in a temporary table, which changes some values.

// handsOn reports whether e gives the value of a table's column that passes the test, perhaps as one of several choices.
func handsOn(c *query.Context, e query.Expr, test func(Type) bool) bool {
	c.Spend(1)
	return slices.ContainsFunc(definitionsOf(e), func(made query.Expr) bool {
		if column := query.AsColumn(made); column != nil {
			return test(ColumnType(c, column))
		}
		choices := Choices(made)
		if call, ok := made.(*query.Call); ok && call.Name == "NULLIF" && len(call.Args) == 2 {
			choices = call.Args[:1]
		}
		return slices.ContainsFunc(choices, func(choice query.Expr) bool { return handsOn(c, choice, test) })
	})
}

// takesExtremeOfCoded finds a value that has both a number and a text. An index, a scan and a temporary table each order or print it in their own way.
func takesExtremeOfCoded(c *query.Context, e query.Expr) bool {
	operand := extremeOperand(e)
	return operand != nil && handsOn(c, operand, func(t Type) bool {
		return isDeclaredAs(t, "enum", "set", "bit", "year") || t.Declared != nil && t.Declared.Zerofill
	})
}

// groupsBits finds a BIT that a temporary table holds as an integer, and that is then sent as digits in place of bytes.
func groupsBits(statement *query.Statement) (found bool) {
	isBit := func(e query.Expr) bool {
		return handsOn(statement.Context, e, func(t Type) bool { return isDeclaredAs(t, "bit") })
	}
	isBitColumn := func(e query.Expr) bool { return query.AsColumn(e) != nil && isBit(e) }
	showsBit := func(key query.Expr) (shows bool) {
		query.Walk(key, func(node query.Expr) bool {
			shows = shows || isBit(node)
			return !isTest(node)
		})
		return shows
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		concatenates := slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(a *query.Aggregate) bool {
			return a.Name == "GROUP_CONCAT" && slices.ContainsFunc(a.Args, isBit)
		})
		found = found || concatenates || slices.ContainsFunc(block.GroupBy, showsBit) ||
			block.Distinct && slices.Contains(query.Leaves(statement.Root), block) && slices.ContainsFunc(ItemExprs(block), isBitColumn)
	})
	return found
}

// sumsHiddenDigits finds a total that a temporary table rounds after each row, and a stream of groups only at the end.
func sumsHiddenDigits(c *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(total *query.Aggregate) bool {
		return (total.Name == "SUM" || total.Name == "AVG") && outrunsScale(c, total.Args[0])
	})
}

// outrunsScale reports whether a value may have more digits than its type declares. Cents / 100 has not.
func outrunsScale(c *query.Context, e query.Expr) (found bool) {
	c.Spend(1)
	e = afterMerging(c.Server, e)
	if quotient, ok := query.AsOp(e, query.Divide); ok && dividesEvenly(c, quotient.Args[1]) {
		return outrunsScale(c, quotient.Args[0])
	}
	if anyNode(e, func(node query.Expr) bool { return outgrowsDecimal(c, node) }) {
		return true
	}
	switch choices := Choices(e); {
	case isTest(e) || !hasHiddenDigits(c, e):
		return false
	case isQuotient(e):
		return true
	case len(choices) > 0:
		return slices.ContainsFunc(choices, func(choice query.Expr) bool { return outrunsScale(c, choice) })
	}
	query.EachOperand(e, func(operand *query.Expr) { found = found || outrunsScale(c, *operand) })
	return found
}

// outgrowsDecimal is true for a product with more decimals than a column can hold.
func outgrowsDecimal(c *query.Context, e query.Expr) bool {
	product, ok := query.AsOp(e, query.Multiply)
	return ok && TypeOf(c, product.Args[0]).Scale+TypeOf(c, product.Args[1]).Scale > largestScale
}

// dividesEvenly reports whether a divisor is a whole number whose quotients end within div_precision_increment digits.
func dividesEvenly(c *query.Context, divisor query.Expr) bool {
	literal, ok := divisor.(*query.Literal)
	if !ok {
		return false
	}
	slot, digits := literal.Slot, c.DivPrecision
	return c.Literals.Test(query.SlotKey("divides 1e"+strconv.Itoa(digits), literal), func(values sqltext.Values) bool {
		whole, fraction, _ := strings.Cut(string(values[slot].Raw), ".")
		n, err := strconv.ParseUint(whole, 10, 32)
		if err != nil || n == 0 || strings.Trim(fraction, "0") != "" {
			return false
		}
		rest := 1 % n
		for range digits {
			rest = rest * 10 % n
		}
		return rest == 0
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
		// Beside a string, the choice is one too. With NOW() to fall back on, it is never NULL.
		call, isCall := key.(*query.Call)
		isSpared := isCall && slices.ContainsFunc(Choices(key), func(choice query.Expr) bool {
			t := TypeOf(c, choice)
			return t.isString() || (call.Name == "COALESCE" || call.Name == "IFNULL") && t.Kind == DateTime && IsConstant(choice)
		})
		return (block.Rollup || IsComputed(c.Server, key)) && handsOn(c, key, isTimestamp) && !isSpared && !NotNull(c, block, key)
	})
}

// selectsChoiceOfBits finds an IF, CASE or NULLIF that prints its operand in one way, and in another once it has been stored.
func selectsChoiceOfBits(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(ItemExprs(block), func(item query.Expr) bool {
		call, ok := item.(*query.Call)
		return ok && call.Name != "COALESCE" && call.Name != "IFNULL" && handsOn(c, item, func(t Type) bool { return isDeclaredAs(t, "bit", "year") })
	})
}

// signsUnsignedTotal finds where MariaDB gives the least of a large unsigned aggregate and a string as a negative number, unless it has been stored.
func signsUnsignedTotal(c *query.Context, e query.Expr) bool {
	call, ok := e.(*query.Call)
	return ok && call.Name != "NULLIF" && anyComparedPair(e, func(a, b query.Expr) bool {
		return mayMove(a) && TypeOf(c, a).Kind == Integer && TypeOf(c, a).Unsigned && mayBeString(c, b)
	})
}

var jsonBuilders = []string{"JSON_ARRAY", "JSON_OBJECT", "JSON_ARRAY_APPEND", "JSON_ARRAY_INSERT", "JSON_INSERT", "JSON_REPLACE", "JSON_SET"}

// buildsJSONOfComputed finds an operand that JSON spells as true or 0 while it is computed, and as 1 or 0.00 once it is stored.
func buildsJSONOfComputed(c *query.Context, e query.Expr) bool {
	isSpelledTwoWays := func(made query.Expr) bool {
		if subquery, ok := made.(*query.Subquery); ok && subquery.Kind == query.Scalar {
			made = query.FirstSelect(subquery.Query).Items[0].Expr
		}
		t := TypeOf(c, made)
		_, isProduct := query.AsOp(made, query.Multiply)
		constant, isConstant := made.(*query.Constant)
		return t == boolean || isConstant && (constant.Text == "TRUE" || constant.Text == "FALSE") || isProduct && t.Kind != Integer || hasHiddenDigits(c, made)
	}
	call, ok := e.(*query.Call)
	return ok && slices.Contains(jsonBuilders, call.Name) && slices.ContainsFunc(call.Args, func(arg query.Expr) bool {
		// A test that stands in the call itself stays there.
		if subquery, ok := arg.(*query.Subquery); isTest(arg) || ok && subquery.Kind != query.Scalar {
			return false
		}
		return anyNode(arg, mayMove) && slices.ContainsFunc(definitionsOf(arg), isSpelledTwoWays)
	})
}

// takesBitsOfComputedFloat finds a double beyond 2^63, which MySQL makes one integer of while it is computed, and another once it is stored.
func takesBitsOfComputedFloat(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && slices.Contains(bitOperators, op.Operator) &&
		slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return mayMove(arg) && TypeOf(c, arg).Kind == Float })
}

// sortsByTimestampSubquery finds the same tie in MariaDB, where the plan decides whether the key is stored before the sort.
func sortsByTimestampSubquery(c *query.Context, block *query.Select) bool {
	isNeverStored := readsOneTable(c.Server, block) && !block.Distinct && !block.Grouped() && !block.Windowed()
	return !isNeverStored && slices.ContainsFunc(slices.Concat(block.GroupBy, keyExprs(block.OrderBy)), func(key query.Expr) bool {
		subquery, ok := afterMerging(c.Server, key).(*query.Subquery)
		return ok && subquery.Kind == query.Scalar && TypeOf(c, subquery).Kind == Timestamp
	})
}

// cutsYearToByte finds a union or a choice that takes a TINYINT for the common type of itself and a YEAR.
func cutsYearToByte(statement *query.Statement) (found bool) {
	c := statement.Context
	mixes := func(values []query.Expr) bool {
		var hasYear, hasByte bool
		for _, value := range values {
			for _, made := range definitionsOf(value) {
				if total := asAggregate(made); total != nil && (total.Name == "MIN" || total.Name == "MAX") {
					made = total.Args[0]
				}
				hasYear = hasYear || isDeclaredAs(TypeOf(c, made), "year") || c.Server.Flavor == engine.MySQL && isYearCall(c.Server, made)
				hasByte = hasByte || isDeclaredAs(TypeOf(c, made), "tinyint")
			}
		}
		return hasYear && hasByte
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || anyExpr(block, func(e query.Expr) bool { return mixes(Choices(e)) })
	})
	return found || anyUnitedColumn(statement.Root, func(_ *query.SetOp, _ int, column []query.Expr) bool { return mixes(column) })
}
