package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// An AVG of exact numbers has more digits than its type declares. Groups that are made in a temporary table keep
// them. Groups that come in an index's order, and are then stored for a sort, lose them before anything is computed.

// roundsStreamedAverage finds an expression over a group's AVG that would show whether it was rounded.
func roundsStreamedAverage(c *query.Context, block *query.Select) (found bool) {
	if len(block.GroupBy) == 0 {
		return false
	}
	// Beside a window function MySQL rounds under every plan, for all but HAVING.
	alwaysRounds := c.Server.Flavor == engine.MySQL && block.Windowed()
	block.EachOutputExpr(func(place *query.Expr) {
		if !alwaysRounds || slices.Contains(block.Having, *place) {
			found = found || anyNode(*place, func(node query.Expr) bool { return readsDigitsOfAverage(c, node) })
		}
	})
	return found && storesAfterGrouping(c, block) && mayStreamGroups(c, block)
}

// readsDigitsOfAverage reports whether e computes with an AVG. MariaDB rounds one itself to compare it with an exact number.
func readsDigitsOfAverage(c *query.Context, e query.Expr) (found bool) {
	if op, ok := e.(*query.Op); ok {
		isInexact := func(arg query.Expr) bool { return !isExactAverage(c, arg) && !TypeOf(c, arg).IsExact() }
		if op.Operator == query.IsNull || c.Server.Flavor == engine.MariaDB && op.Operator.IsComparison() && !slices.ContainsFunc(op.Args, isInexact) {
			return false
		}
	}
	query.EachOperand(e, func(operand *query.Expr) {
		found = found || isExactAverage(c, *operand) && !slices.Contains(Choices(e), *operand)
	})
	return found
}

// isExactAverage is true for a choice that can return one too.
func isExactAverage(c *query.Context, e query.Expr) bool {
	total := asAggregate(e)
	return total != nil && total.Name == "AVG" && !isDouble(c, total.Args[0]) ||
		slices.ContainsFunc(Choices(named(e)), func(choice query.Expr) bool { return isExactAverage(c, choice) })
}

func isCastTo(call *query.Call, target string) bool {
	return call.Name == "CAST" && strings.HasPrefix(call.Syntax[1], " AS "+target)
}

// isDouble looks also into the expressions whose type is not known.
func isDouble(c *query.Context, e query.Expr) (found bool) {
	c.Spend(1)
	e = afterMerging(c.Server, named(e))
	if t := TypeOf(c, e); t.Kind != Unknown || isTest(e) {
		return t.Kind == Float
	}
	switch e := e.(type) {
	case *query.Aggregate:
		found = strings.HasPrefix(e.Name, "STDDEV_") || strings.HasPrefix(e.Name, "VAR_")
	case *query.Call:
		if choices := Choices(e); len(choices) > 0 {
			return slices.ContainsFunc(choices, func(choice query.Expr) bool { return isDouble(c, choice) })
		}
		if e.Name == "CAST" {
			return isCastTo(e, "DOUBLE") || isCastTo(e, "FLOAT")
		}
		function, _ := query.LookUpFunction(e.Name)
		found = function.Result == query.ResultDouble
	}
	query.EachOperand(e, func(operand *query.Expr) { found = found || isDouble(c, *operand) })
	return found
}

// decimalReaders are the functions that take a decimal as it is.
var decimalReaders = strings.Fields(`ROUND TRUNCATE FLOOR CEIL CEILING ABS SIGN MOD FORMAT SEC_TO_TIME NULLIF LEAST GREATEST
	COALESCE IFNULL IF CASE ISNULL CONCAT CONCAT_WS JSON_ARRAY JSON_OBJECT`)

// readsAverageAsDouble finds SQRT(AVG(n)), and an average that is made an integer, which the server does through a double. It then has
// a double's digits and rounding, unless a temporary table has made the groups, or a rule has put SUM(n) / COUNT(n) in its place.
func readsAverageAsDouble(c *query.Context, block *query.Select) (found bool) {
	readsAsDouble := func(e query.Expr) bool {
		var operands []query.Expr
		query.EachOperand(e, func(operand *query.Expr) { operands = append(operands, *operand) })
		if !slices.ContainsFunc(operands, func(operand query.Expr) bool { return isExactAverage(c, operand) }) {
			return false
		}
		// A comparison, a choice and a function of text leave the average a decimal beside a string.
		takesString := !isTest(e)
		switch e := e.(type) {
		case *query.Op:
			if slices.Contains(bitOperators, e.Operator) {
				return true
			}
		case *query.Call:
			if !slices.Contains(decimalReaders, e.Name) && !isCastTo(e, "DECIMAL") && !isCastTo(e, "CHAR") {
				return true
			}
			takesString = e.Name == "LEAST" || e.Name == "GREATEST"
		}
		return slices.ContainsFunc(operands, func(operand query.Expr) bool {
			return isDouble(c, operand) || takesString && mayBeString(c, operand)
		})
	}
	block.EachOutputExpr(func(place *query.Expr) { found = found || anyNode(*place, readsAsDouble) })
	return found && (len(block.GroupBy) == 0 || mayStreamGroups(c, block))
}

// storesAfterGrouping is false where the order that is asked for is that of the groups.
func storesAfterGrouping(c *query.Context, block *query.Select) bool {
	order := keyExprs(block.OrderBy)
	return block.Distinct || block.Windowed() || slices.Contains(block.Options, "SQL_BUFFER_RESULT") || len(order) > len(block.GroupBy) ||
		!slices.EqualFunc(order, block.GroupBy[:len(order)], func(a, b query.Expr) bool { return c.Equal(named(a), named(b)) })
}

// matchesQuotientInSubquery finds a quotient that meets a subquery's value with all its digits under one plan, and rounded under another.
// Both servers round for an IN that they materialise. MariaDB makes a constant with all digits of a subquery beside another filter.
func matchesQuotientInSubquery(c *query.Context, block *query.Select) bool {
	hasQuotient := func(e query.Expr) bool {
		return hasHiddenDigits(c, named(e)) || slices.ContainsFunc(query.Columns(named(e)), func(column *query.Column) bool {
			return slices.ContainsFunc(definitionsOf(query.Ref(column)), func(made query.Expr) bool { return hasHiddenDigits(c, made) })
		})
	}
	selectsQuotient := func(subquery *query.Subquery) bool {
		return slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool { return slices.ContainsFunc(ItemExprs(leaf), hasQuotient) })
	}
	looksUp := func(e query.Expr) bool {
		in := comparedSubquery(e)
		return in != nil && (in.Kind == query.InSubquery || in.Compare == query.Eq || in.Compare == query.Ne) && (hasQuotient(in.Left) || selectsQuotient(in))
	}
	isFolded := func(a, b query.Expr) bool {
		return anyNode(b, func(node query.Expr) bool {
			subquery, ok := node.(*query.Subquery)
			return ok && subquery.Kind == query.Scalar && hasQuotient(a) && (selectsQuotient(subquery) || hasQuotient(b)) && len(query.OuterColumns(subquery.Query)) == 0
		})
	}
	return anyExpr(block, looksUp) || c.Server.Flavor == engine.MariaDB && slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool { return anyComparedPair(node, isFolded) })
	})
}

// hashesRoundedQuotient finds a.n = 3 * (b.n / 3). MySQL hashes that as 2.0000, and compares it as 1.999999998.
func hashesRoundedQuotient(c *query.Context, block *query.Select) bool {
	joinsQuotient := func(quotient, other query.Expr) bool {
		columns := query.Columns(quotient)
		return len(columns) > 0 && hasHiddenDigits(c, quotient) && slices.ContainsFunc(query.Columns(other), func(column *query.Column) bool {
			return !slices.ContainsFunc(columns, func(read *query.Column) bool { return read.Source == column.Source })
		})
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			equality, ok := query.AsOp(node, query.Eq)
			return ok && anyComparedPair(equality, joinsQuotient)
		})
	})
}
