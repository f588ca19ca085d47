package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// anyListedValue tests each value in a list of rows, beside the operand that it is compared with.
func anyListedValue(e query.Expr, test func(tested, value query.Expr) bool) bool {
	list, ok := asTest(e, query.In)
	if !ok || len(query.RowOperands(list.Args[0])) < 2 {
		return false
	}
	return slices.ContainsFunc(list.Args[1:], func(row query.Expr) bool {
		tested, values := query.RowOperands(list.Args[0]), query.RowOperands(row)
		for i := range min(len(tested), len(values)) {
			if test(tested[i], values[i]) {
				return true
			}
		}
		return false
	})
}

// rangesOverUnlikeRow finds a value that an index cannot look up. MariaDB crashes if another value of that row can match nothing.
func rangesOverUnlikeRow(c *query.Context, block *query.Select) bool {
	isUnlike := func(tested, value query.Expr) bool {
		column := query.AsColumn(tested)
		if column == nil {
			return false
		}
		key, t := TypeOf(c, tested), roughType(c, value)
		literal, isLiteral := value.(*query.Literal)
		mayBeAny := t.Kind == Unknown && (!isLiteral || literal.Prefix == "TIME") && !query.Identical(value, null) && !makesBytes(value)
		mayBeNumber := mayBeAny || t.isNumber() || isLiteral && c.Literals.Class(literal.Slot) == sqltext.Unsigned
		return (key.IsTemporal() && mayBeNumber || key.isString() && (mayBeNumber || t.IsTemporal()) || key.isNumber() && (mayBeAny || t.IsTemporal())) &&
			slices.ContainsFunc(equalColumns(block, column), IsIndexed)
	}
	return anyExpr(block, func(e query.Expr) bool { return anyListedValue(e, isUnlike) })
}

var negative, huge = regexp.MustCompile(`^\s*-`), regexp.MustCompile(`^\s*\+?\d{19}`)

// listsRowsWithoutSign finds where MySQL takes -1 and 2^64 - 1 for equal, unless it searches an index.
func listsRowsWithoutSign(c *query.Context, e query.Expr) bool {
	mayBeHuge := func(e query.Expr) bool {
		if literal, ok := e.(*query.Literal); ok {
			class := c.Literals.Class(literal.Slot)
			return class != sqltext.Integer && (class == sqltext.Bits || isSpelled(c, literal, huge))
		}
		t := unpadded(TypeOf(c, e))
		return t.Kind == Integer && t.Unsigned && t.Bits >= 64 || isDeclaredAs(t, "bit")
	}
	mayBeNegative := func(e query.Expr) bool {
		if literal, ok := e.(*query.Literal); ok {
			return isSpelled(c, literal, negative)
		}
		t := TypeOf(c, e)
		return t.IsExact() && !t.Unsigned
	}
	return anyListedValue(e, func(tested, value query.Expr) bool {
		return mayBeHuge(tested) && mayBeNegative(value) || mayBeNegative(tested) && mayBeHuge(value)
	})
}

// takesRowTestForNotNull finds where it matters that MariaDB does not declare (a, b) > (1, 2) as nullable.
func takesRowTestForNotNull(_ *query.Context, e query.Expr) bool {
	comparesRows := func(node query.Expr) bool {
		op, ok := named(node).(*query.Op)
		// A list of one row becomes a comparison.
		return ok && (op.Operator.IsComparison() && op.Operator != query.NullSafeEq || op.Operator == query.In && len(op.Args) == 2) &&
			slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return len(query.RowOperands(arg)) > 1 })
	}
	switch e.(type) {
	case *query.Aggregate, *query.Window:
		return anyNode(e, comparesRows)
	}
	return nullTested(e) != nil && anyNode(nullTested(e), comparesRows)
}
