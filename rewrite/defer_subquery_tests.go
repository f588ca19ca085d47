package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// deferSubqueryTests moves the conjuncts that run a subquery for each row to the end of WHERE.
//
//	WHERE (a IN (SELECT ...) OR b IN (SELECT ...)) AND title LIKE '%x%'
//	WHERE title LIKE '%x%' AND (a IN (SELECT ...) OR b IN (SELECT ...))
//
// The servers test a table's conjuncts as they are written, whatever each costs.
// They choose the plan without regard to that order, so it stays the same.
func deferSubqueryTests(s *site) []change {
	if s.block == nil {
		return nil
	}
	var plain, deferred []query.Expr
	for _, conjunct := range s.block.Where {
		if runsSubqueryPerRow(conjunct) {
			deferred = append(deferred, conjunct)
		} else {
			plain = append(plain, conjunct)
		}
	}
	where := slices.Concat(plain, deferred)
	if slices.Equal(where, s.block.Where) || s.errorsFollowPlan() {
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
