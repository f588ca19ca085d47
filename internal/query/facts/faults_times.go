package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// The servers convert a column to or from a time otherwise than an aggregate or a subquery of the same
// value. Storing an aggregate or a subquery in a temporary table turns it into a column.

// mayMove reports whether a value is computed where a temporary table could hold it.
func mayMove(e query.Expr) bool {
	if query.AsColumn(e) != nil {
		return slices.ContainsFunc(definitionsOf(e), func(made query.Expr) bool { return query.AsColumn(made) == nil })
	}
	return query.Has[*query.Aggregate](e) || query.Has[*query.Subquery](e) || query.Has[*query.ItemRef](e)
}

// anyComparedPair tests the values that e compares with each other, both ways round.
func anyComparedPair(e query.Expr, test func(a, b query.Expr) bool) bool {
	var operands []query.Expr
	switch e := e.(type) {
	case *query.Op:
		if isComparison(e) {
			operands = e.Args
		}
	case *query.Call:
		if slices.Contains([]string{"NULLIF", "LEAST", "GREATEST"}, e.Name) {
			operands = e.Args
		}
	}
	return len(operands) > 0 && slices.ContainsFunc(operands[1:], func(operand query.Expr) bool {
		left, right := query.RowOperands(operands[0]), query.RowOperands(operand)
		for i := range min(len(left), len(right)) {
			if test(left[i], right[i]) || test(right[i], left[i]) {
				return true
			}
		}
		return false
	})
}

// comparesComputedTime finds where MySQL compares a column with a string as times, and anything else as strings.
func comparesComputedTime(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(a, b query.Expr) bool {
		return mayMove(a) && roughType(c, a).Kind == Time && roughType(c, b).Kind != Time
	})
}

var spelledAsZero = regexp.MustCompile(`^0+$`)

// comparesComputedWithNumber finds a number beside a date. The servers convert a constant to a column's type, but not to an aggregate's or a subquery's.
func comparesComputedWithNumber(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(a, b query.Expr) bool {
		if !mayMove(a) {
			return false
		}
		moved, other := roughType(c, a), roughType(c, b)
		if moved.isNumber() {
			return other.IsTemporal() || isDeclaredAs(other, "year")
		}
		literal, isLiteral := b.(*query.Literal)
		return moved.IsDated() && other.isNumber() && (!isLiteral || !isSpelled(c, literal, spelledAsZero))
	})
}

// asAggregate returns the aggregate that e is or names, or nil.
func asAggregate(e query.Expr) *query.Aggregate {
	total, _ := named(e).(*query.Aggregate)
	return total
}

// readsDatedTotal reports whether a call is given the MIN or MAX of a date.
func readsDatedTotal(c *query.Context, call *query.Call) bool {
	return slices.ContainsFunc(call.Args, func(arg query.Expr) bool { return asAggregate(arg) != nil && roughType(c, arg).IsDated() })
}

// readsTotalAsDate finds a value that may spell no date, on either side of an aggregate. It gives NULL or zero by whether it has been stored.
func readsTotalAsDate(c *query.Context, e query.Expr) bool {
	if operand := extremeOperand(e); operand != nil {
		return slices.ContainsFunc(readAsDates(c, afterMerging(c.Server, operand)), func(arg query.Expr) bool { return isNoDate(c, arg) })
	}
	return slices.ContainsFunc(readAsDates(c, e), func(arg query.Expr) bool { return asAggregate(arg) != nil && isNoDate(c, arg) })
}

// isNoDate reports whether a row's value is of a type that may spell no date.
func isNoDate(c *query.Context, e query.Expr) bool {
	t := roughType(c, e)
	return !IsConstant(e) && (t.isNumber() || t.isString() || isDeclaredAs(t, "enum", "set"))
}

// readAsDates returns the operands that e converts to dates or times.
func readAsDates(c *query.Context, e query.Expr) []query.Expr {
	call, ok := e.(*query.Call)
	if ok && (slices.Contains([]string{"DATE", "TIME", "LAST_DAY", "UNIX_TIMESTAMP"}, call.Name) ||
		call.Name == "CAST" && (strings.HasPrefix(call.Syntax[1], " AS DATE") || strings.HasPrefix(call.Syntax[1], " AS TIME")) ||
		(call.Name == "LEAST" || call.Name == "GREATEST") && slices.ContainsFunc(call.Args, func(arg query.Expr) bool { return roughType(c, arg).IsTemporal() })) {
		return call.Args
	}
	return nil
}

// dayCounts are the functions that give NULL for a zero date in any sql_mode.
var dayCounts = []string{"DATEDIFF", "TIMESTAMPDIFF", "TO_DAYS", "TO_SECONDS", "UNIX_TIMESTAMP",
	"WEEKDAY", "DAYOFWEEK", "DAYNAME", "DAYOFYEAR", "WEEK", "WEEKOFYEAR", "YEARWEEK"}

// checksOnlyStoredDate finds where MariaDB refuses the zero date of a MIN, a MAX or a derived table's subquery only if a temporary table has held it.
func checksOnlyStoredDate(c *query.Context, e query.Expr) bool {
	call, ok := e.(*query.Call)
	if !ok || !slices.Contains(dayCounts, call.Name) && !strings.Contains(c.SQLMode, "NO_ZERO_DATE") {
		return false
	}
	return readsDatedTotal(c, call) || slices.ContainsFunc(call.Args, func(arg query.Expr) bool {
		return query.AsColumn(arg) != nil && TypeOf(c, arg).IsDated() && slices.ContainsFunc(definitionsOf(arg), query.Has[*query.Subquery])
	})
}

// castsOnlyStoredDate finds where MySQL casts the zero date of a MIN or MAX to NULL, or rounds its second to 60, unless a temporary table has held it.
func castsOnlyStoredDate(c *query.Context, e query.Expr) bool {
	call, ok := e.(*query.Call)
	return ok && (call.Name == "CAST" && !strings.HasPrefix(call.Syntax[1], " AS CHAR") || call.Name == "DATE" && strings.Contains(c.SQLMode, "NO_ZERO_DATE")) &&
		readsDatedTotal(c, call)
}

// choosesDateOrNumber finds a choice whose result is a string, and which MySQL reads as its operand once it has copied it into a union.
func choosesDateOrNumber(c *query.Context, e query.Expr) bool {
	choices := Choices(e)
	return slices.ContainsFunc(choices, func(choice query.Expr) bool { return roughType(c, choice).IsDated() }) &&
		slices.ContainsFunc(choices, func(choice query.Expr) bool {
			return slices.ContainsFunc(origins(query.AsColumn(choice)), func(column *query.Column) bool {
				t := ColumnType(c, column)
				return t.isNumber() || isDeclaredAs(t, "year", "bit")
			})
		})
}

var beforeTimestamps = regexp.MustCompile(`^(0{0,3}[1-9]\d{0,2}|1[0-8]\d\d|19[0-6]\d)\D|^1970\D0?1\D0?1(\D|$)`)

// foldsEarlyTimestamp finds a bound below the range of a TIMESTAMP. In some places MySQL takes every value for later, the zero one too.
func foldsEarlyTimestamp(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(tested, bound query.Expr) bool {
		literal, ok := bound.(*query.Literal)
		return ok && query.AsColumn(tested) != nil && TypeOf(c, tested).Kind == Timestamp && isSpelled(c, literal, beforeTimestamps)
	})
}

// equatesZeroDateTest finds an IS NULL that stands for a test of the zero date, and no longer does once MariaDB has put an equal value in its column's place.
func equatesZeroDateTest(c *query.Context, block *query.Select) bool {
	conditions := Conditions(block)
	return slices.ContainsFunc(conditions, func(condition query.Expr) bool {
		test, ok := query.AsOp(condition, query.IsNull)
		if !ok {
			return false
		}
		column := query.AsColumn(test.Args[0])
		return column != nil && column.Source.IsBase() && !column.Def.Nullable && ColumnType(c, column).IsDated() && !NullExtended(block.From, column.Source) &&
			slices.ContainsFunc(conditions, func(other query.Expr) bool {
				equality, ok := query.AsOp(other, query.Eq)
				return ok && slices.Contains(query.Columns(equality), column)
			})
	})
}

// cutsStringToDate finds a string that MySQL cuts to the precision of a date's column, unless the plan makes a constant of it.
func cutsStringToDate(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(date, value query.Expr) bool {
		key := query.AsColumn(date)
		if key == nil || !ColumnType(c, key).IsDated() || len(query.Columns(value)) == 0 || !mayBeString(c, value) {
			return false
		}
		// The string of another table's constant row is also checked, and raises an error if it spells no date.
		if other := query.AsColumn(value); other != nil && other.Source != key.Source {
			return true
		}
		return ColumnType(c, key).Kind == Date && !isWholeDays(c, value) || mayBeFinerTime(c, key, value)
	})
}

// filtersDateOfString finds a filter on a string that spells no date. MariaDB compares it as the zero date, and stores it as NULL.
func filtersDateOfString(c *query.Context, block *query.Select) bool {
	readsString := func(e query.Expr) bool {
		return slices.ContainsFunc(definitionsOf(named(e)), func(made query.Expr) bool {
			return slices.ContainsFunc(readAsDates(c, made), func(arg query.Expr) bool { return isNoDate(c, arg) })
		})
	}
	return slices.ContainsFunc(block.Having, func(condition query.Expr) bool { return anyNode(condition, readsString) }) ||
		slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
			return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return readsString(query.Ref(column)) })
		})
}

// excludesPartOfDay finds where MariaDB cuts a lower bound to its date: for an index, and in the copy of a
// filter that it makes for a derived table. That only admits more rows, unless the test is turned round.
func excludesPartOfDay(c *query.Context, e query.Expr) (found bool) {
	if isJunction(e) {
		return false
	}
	op, isOp := e.(*query.Op)
	isNegation := isOp && (op.Operator == query.Not || op.Operator == query.Between && op.Negated)
	visit := func(node query.Expr) bool {
		if between, ok := asTest(node, query.Between); ok {
			tested := between.Args[0]
			key, columns, kind := query.AsColumn(tested), query.Columns(tested), TypeOf(c, tested).Kind
			mayBeDate := kind == Date || kind == Unknown && anyNode(tested, func(part query.Expr) bool { return TypeOf(c, part).Kind == Date })
			isCopied := slices.ContainsFunc(columns, func(column *query.Column) bool { return readsMaterialised(c, column) })
			found = found || mayBeDate && (isCopied || isNegation && key != nil && IsIndexed(key)) && !isWholeDays(c, between.Args[1])
		}
		return isJunction(node)
	}
	if isNegation {
		visit(e)
	}
	query.EachOperand(e, func(operand *query.Expr) { query.Walk(*operand, visit) })
	return found
}

func isJunction(e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && op.Operator.IsJunction()
}

// splitsNullTimes finds the keys that the server may compare from one sorted row to the next.
func splitsNullTimes(c *query.Context, block *query.Select) bool {
	keys := slices.Clone(block.GroupBy)
	if block.Distinct {
		keys = append(keys, ItemExprs(block)...)
	}
	for _, window := range query.Collect[*query.Window](block) {
		keys = slices.Concat(keys, window.PartitionBy, keyExprs(window.OrderBy))
	}
	return slices.ContainsFunc(keys, func(key query.Expr) bool { return roughType(c, key).Kind == Time && !NotNull(c, block, key) })
}
