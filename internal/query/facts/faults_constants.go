package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// A server puts the constant of an equality in the place of the other operand in the conditions beside it.

// timeBesideString returns the date or time that a comparison of two operands sets against a string, or nil.
func timeBesideString(c *query.Context, e query.Expr) (found query.Expr) {
	if op, ok := e.(*query.Op); ok && len(op.Args) == 2 {
		anyComparedPair(op, func(a, b query.Expr) bool {
			if TypeOf(c, a).IsTemporal() && mayBeString(c, b) {
				found = afterMerging(c.Server, named(a))
			}
			return found != nil
		})
	}
	return found
}

// propagatesSpelledTime finds DATE(c) = '2024-02-29' AND DATE(c) >= '2024-02-29 00:00:00', of which MySQL makes a comparison
// of the two strings. Only a table's column that is equated in WHERE or ON is spared.
func propagatesSpelledTime(statement *query.Statement) (found bool) {
	c := statement.Context
	inConjunction := func(conditions []query.Expr, spares func(equality query.Expr) bool) {
		var equalities, times []query.Expr
		for _, condition := range conditions {
			op, ok := condition.(*query.Op)
			if !ok || op.Negated || !slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.In}, op.Operator) {
				continue
			}
			time := timeBesideString(c, op)
			if column := query.AsColumn(time); time != nil && (column == nil || !column.Source.IsBase() || op.Operator == query.NullSafeEq || !spares(op)) {
				equalities, times = append(equalities, op), append(times, time)
			}
		}
		found = found || len(times) > 0 && slices.ContainsFunc(conditions, func(other query.Expr) bool {
			return anyNode(other, func(node query.Expr) bool {
				again := timeBesideString(c, node)
				for i := 0; again != nil && i < len(times); i++ {
					if c.Spend(1); equalities[i] != other && query.SameShape(times[i], again) {
						return true
					}
				}
				return false
			})
		})
	}
	// Merging brings the conditions of several blocks together.
	var filters, having []query.Expr
	query.EachSelect(statement.Root, func(block *query.Select) {
		filters, having = append(filters, everyCondition(block)...), append(having, block.Having...)
	})
	all := slices.Concat(filters, having)
	inConjunction(all, func(equality query.Expr) bool { return !slices.Contains(having, equality) })
	for i, condition := range all {
		query.Walk(condition, func(node query.Expr) bool {
			if and, ok := query.AsOp(node, query.And); ok {
				inConjunction(and.Args, func(query.Expr) bool { return i < len(filters) })
			}
			return !found
		})
	}
	return found
}

// propagatesMemberAsNumber finds an ENUM or a SET between or among numbers. After an equality with a string, MySQL compares them with that string, and not with its position.
func propagatesMemberAsNumber(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && (op.Operator == query.Between || op.Operator == query.In && len(op.Args) > 2) && anyComparedPair(op, func(member, value query.Expr) bool {
		return isDeclaredAs(TypeOf(c, named(member)), "enum", "set") && roughType(c, value).isNumber()
	})
}
