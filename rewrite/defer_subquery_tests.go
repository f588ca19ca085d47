package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// deferSubqueryTests moves plain filters ahead of the conjuncts that run a subquery for each row.
//
//	WHERE (a IN (SELECT ...) OR b IN (SELECT ...)) AND title LIKE '%x%'
//	WHERE title LIKE '%x%' AND (a IN (SELECT ...) OR b IN (SELECT ...))
//
// But for equalities of numbers, the servers test a table's conjuncts as they
// are written, whatever each costs. That order also decides between indexes of
// equal cost, so the plan is certain to stay only if none serves what is passed.
func deferSubqueryTests(s *site) []change {
	if s.block == nil {
		return nil
	}
	var ahead, deferred []query.Expr
	for _, conjunct := range s.block.Where {
		if runsSubqueryPerRow(conjunct) || len(deferred) > 0 && !isPlainFilter(s.Context, conjunct) {
			deferred = append(deferred, conjunct)
		} else {
			ahead = append(ahead, conjunct)
		}
	}
	where := slices.Concat(ahead, deferred)
	if slices.Equal(where, s.block.Where) || s.errorsFollowPlan() || s.mustKeepPlan() && slices.ContainsFunc(deferred, readsIndexedColumn) {
		return nil
	}
	return []change{{detail: "tested the plain filters before the subqueries", apply: func() { s.block.Where = where }}}
}

func runsSubqueryPerRow(conjunct query.Expr) (found bool) {
	query.Walk(conjunct, func(node query.Expr) bool {
		subquery, ok := node.(*query.Subquery)
		found = found || ok && (subquery.Left != nil || len(query.OuterColumns(subquery.Query)) > 0)
		return !found
	})
	return found
}

// isPlainFilter accepts tests of stored values that read no string as a number or a date.
// They raise no warning for the further rows that they will see.
func isPlainFilter(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok {
		return false
	}
	if op.Operator.IsJunction() || op.Operator == query.Not {
		return !slices.ContainsFunc(op.Args, func(term query.Expr) bool { return !isPlainFilter(c, term) })
	}
	isTest := op.Operator.IsComparison() || slices.Contains([]query.Operator{query.In, query.Between, query.Like, query.IsNull}, op.Operator)
	tested := op.Args[0]
	if call := asCall(tested, 1, caseFunctions...); call != nil {
		tested = call.Args[0]
	}
	column := query.AsColumn(tested)
	if !isTest || column == nil || !column.Source.IsBase() {
		return false
	}
	t := facts.TypeOf(c, op.Args[0])
	return !slices.ContainsFunc(op.Args[1:], func(value query.Expr) bool {
		other := facts.TypeOf(c, value)
		return !facts.IsConstant(value) || !t.IsExact() && other.Kind != facts.Text && (!t.IsDated() || !other.IsDated())
	})
}

// readsIndexedColumn leaves out subqueries, and what an IN compares with one.
func readsIndexedColumn(conjunct query.Expr) (found bool) {
	query.Walk(conjunct, func(node query.Expr) bool {
		column := query.AsColumn(node)
		found = found || column != nil && facts.IsIndexed(column)
		_, isSubquery := node.(*query.Subquery)
		return !isSubquery
	})
	return found
}
