package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// mergeSubqueryTests asks one table once where several EXISTS or IN differ only in a filter.
//
//	EXISTS (SELECT 1 FROM m WHERE m.p_id = p.id AND m.k = 1) OR EXISTS (SELECT 1 FROM m WHERE m.p_id = p.id AND m.k = 2)
//	EXISTS (SELECT 1 FROM m WHERE m.p_id = p.id AND (m.k = 1 OR m.k = 2))
//
// Likewise for NOT EXISTS or NOT IN under AND. The other two ways round do not
// merge: EXISTS (k = 1) AND EXISTS (k = 2) needs two rows. The servers run each
// subquery by itself, and under OR make a semijoin of none.
func mergeSubqueryTests(s *site) []change {
	if s.block == nil || s.block.From == nil {
		return nil
	}
	var edits []func()
	var visit func(terms *[]query.Expr, operator query.Operator)
	visit = func(terms *[]query.Expr, operator query.Operator) {
		for i, term := range *terms {
			if op, ok := term.(*query.Op); ok && op.Operator.IsJunction() {
				before := len(edits)
				if visit(&op.Args, op.Operator); len(edits) > before {
					edits = append(edits, func() { (*terms)[i] = query.Combine(op.Operator, op.Args) })
				}
			}
		}
		for _, group := range mergeableTests(s.Context, *terms, operator == query.And) {
			edits = append(edits, func() {
				uniteFilters(s.Context, group)
				*terms = slices.DeleteFunc(*terms, func(term query.Expr) bool {
					return slices.ContainsFunc(group[1:], func(test *query.Subquery) bool { return term == query.Expr(test) })
				})
			})
		}
	}
	visit(&s.block.Where, query.And)
	if len(edits) == 0 || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, detail: "made one subquery of several over the same tables", apply: func() {
		for _, edit := range edits {
			edit()
		}
	}}}
}

// mergeableTests groups the terms that are subqueries with or without NOT, and leaves out those that stay alone.
func mergeableTests(c *query.Context, terms []query.Expr, negated bool) (groups [][]*query.Subquery) {
	for _, term := range terms {
		test, ok := term.(*query.Subquery)
		if !ok || test.Negated != negated || len(terms) < 2 || !takesWiderFilter(c, test) {
			continue
		}
		if i := slices.IndexFunc(groups, func(group []*query.Subquery) bool { return differInFilters(c, group[0], test) }); i >= 0 {
			groups[i] = append(groups[i], test)
		} else {
			groups = append(groups, []*query.Subquery{test})
		}
	}
	return slices.DeleteFunc(groups, func(group []*query.Subquery) bool { return len(group) < 2 })
}

func takesWiderFilter(c *query.Context, test *query.Subquery) bool {
	body, ok := test.Query.(*query.Select)
	if !ok || body.From == nil || test.Kind != query.Exists && test.Kind != query.InSubquery {
		return false
	}
	// The rows for an OR of filters must be those for each filter together. EXISTS minds no LIMIT but 0, and no order.
	if !facts.IsPlain(body) || body.Offset != nil || body.Limit != nil && facts.IsAtMost(c, body.Limit, 0) {
		return false
	}
	// Alone, the test may become a semijoin, which compares in its own ways.
	if test.Kind == query.InSubquery && (body.Width() > 1 || !facts.CompareAlike(facts.TypeOf(c, test.Left), facts.OutputType(c, body, 0))) {
		return false
	}
	return correlatesSafely(c, body.From, slices.Concat(onConjuncts(body.From), body.Where))
}

// differInFilters reports whether two tests are alike but for conjuncts on their own tables. An OR of
// two correlations would be valid too, but no index could serve it.
func differInFilters(c *query.Context, a, b *query.Subquery) bool {
	x, y := query.FirstSelect(a.Query), query.FirstSelect(b.Query)
	if a.Kind != b.Kind || fromKey(x) != fromKey(y) {
		return false
	}
	if a.Kind == query.InSubquery && (!c.Equal(a.Left, b.Left) || !c.Equal(x.Items[0].Expr, onTablesOf(c, x, y, y.Items[0].Expr))) {
		return false
	}
	mustStay := func(body *query.Select) func(query.Expr) bool {
		return func(e query.Expr) bool { return !readsOnly(e, body.From) || facts.DependsOnPlace(c, e) }
	}
	return !slices.ContainsFunc(conjunctsNotIn(c, x, y), mustStay(x)) && !slices.ContainsFunc(conjunctsNotIn(c, y, x), mustStay(y))
}

func onTablesOf(c *query.Context, to, from *query.Select, e query.Expr) query.Expr {
	return translate(c, e, query.Sources(from.From), query.Sources(to.From))
}

// conjunctsNotIn returns those of a block's WHERE that one of some other blocks over the same tables lacks.
func conjunctsNotIn(c *query.Context, block *query.Select, others ...*query.Select) []query.Expr {
	return slices.DeleteFunc(slices.Clone(block.Where), func(e query.Expr) bool {
		return !slices.ContainsFunc(others, func(other *query.Select) bool {
			return indexOfCondition(c, other.Where, onTablesOf(c, other, block, e)) < 0
		})
	})
}

// uniteFilters has the first subquery read the rows of all.
func uniteFilters(c *query.Context, group []*query.Subquery) {
	var bodies []*query.Select
	for _, test := range group {
		bodies = append(bodies, query.FirstSelect(test.Query))
	}
	first, unshared := bodies[0], conjunctsNotIn(c, bodies[0], bodies...)
	var wanted []query.Expr
	for _, body := range bodies {
		if own := conjunctsNotIn(c, body, bodies...); len(own) > 0 {
			wanted = append(wanted, onTablesOf(c, first, body, query.Combine(query.And, own)))
		}
	}
	if first.Where = slices.DeleteFunc(first.Where, func(e query.Expr) bool { return slices.Contains(unshared, e) }); len(wanted) == len(bodies) {
		first.Where = append(first.Where, query.Combine(query.Or, query.Split(query.Combine(query.Or, wanted), query.Or)))
	}
	first.Tail = query.Tail{}
}
