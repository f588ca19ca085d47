package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// decorrelateSubquery computes a correlated aggregate once for each key, not once for each row.
//
//	SELECT c.id, (SELECT COUNT(*) FROM o WHERE o.c_id = c.id) FROM c
//	SELECT c.id, COALESCE(o.n, 0) FROM c LEFT JOIN (SELECT c_id, COUNT(*) n FROM o GROUP BY c_id) o ON o.c_id = c.id
//
// The subquery may read the outer row only in equalities that compare as the
// keys group. A key without rows has no group, so the join is an outer one and
// a count becomes 0 afterwards. An average is divided after the join, as
// storing it would round it. Subqueries over the same rows share one table.
func decorrelateSubquery(s *site) []change {
	if s.block == nil || s.block.Rollup {
		return nil
	}
	totals := slices.DeleteFunc(scalarTotals(s), func(total *scalarTotal) bool { return len(total.links) == 0 })
	if len(totals) == 0 || !takesAnotherTable(s) {
		return nil
	}
	var changes []change
	for _, group := range groupBy(totals, func(t *scalarTotal) string {
		return query.Fingerprint(&query.Select{From: t.body.From, Where: t.body.Where})
	}) {
		alias := query.Sources(group[0].body.From)[0].Alias
		changes = append(changes, change{
			policy: costBased, name: alias, detail: "grouped " + alias + " once in place of a subquery for each row",
			apply: func() { joinTotals(s, group) },
		})
	}
	return changes
}

// takesAnotherTable reports whether a block may be joined to one more table,
// beside which the order of a derived table would no longer show.
func takesAnotherTable(s *site) bool {
	return facts.InputsArePortable(s.Context, s.block) && (len(s.block.OrderBy) > 0 || !holdsOrderedTable(s.Context, s.block.From))
}

// scalarTotal is a scalar subquery of aggregates that can become a join.
type scalarTotal struct {
	*correlation
	place  *query.Expr
	isItem bool
	// dropsZeroDate says that the server takes a zero date for NULL in this place, which it would not do with a column's.
	dropsZeroDate bool
}

// eachRowExpr visits what a block evaluates for each joined row.
func eachRowExpr(block *query.Select, visit func(place *query.Expr, isItem bool)) {
	for i := range block.Where {
		visit(&block.Where[i], false)
	}
	if block.Grouped() {
		for _, aggregate := range query.Collect[*query.Aggregate](block) {
			query.EachOperand(aggregate, func(place *query.Expr) { visit(place, false) })
		}
		return
	}
	for _, item := range block.Items {
		visit(&item.Expr, true)
	}
	for i := range block.OrderBy {
		visit(&block.OrderBy[i].Expr, true)
	}
}

func scalarTotals(s *site) (totals []*scalarTotal) {
	eachRowExpr(s.block, func(root *query.Expr, isItem bool) {
		var visit func(place *query.Expr, takesQuotient, isCompared bool)
		visit = func(place *query.Expr, takesQuotient, isCompared bool) {
			if subquery, ok := (*place).(*query.Subquery); ok && subquery.Kind == query.Scalar {
				if total := totalAt(s, place, takesQuotient, isCompared); total != nil {
					total.isItem, totals = isItem && place == root, append(totals, total)
				}
				return
			}
			handsOn := takesQuotient && choosesAmongAverages(s.Context, *place)
			query.EachOperand(*place, func(operand *query.Expr) {
				visit(operand, comparesExactly(s.Context, *place) || takesQuotient && scalesExactly(s.Context, *place) ||
					handsOn && slices.Contains(facts.Choices(*place), *operand), compares(*place))
			})
		}
		// MariaDB rounds a quotient when its subquery cache stores it. That shows in
		// further arithmetic, but neither beside an exact number nor in the result.
		visit(root, isItem && s.isRoot() && len(s.block.Having) == 0, false)
	})
	return totals
}

// totalAt returns nil if the subquery's value would not be the same as a derived table's column.
func totalAt(s *site, place *query.Expr, takesQuotient, isCompared bool) *scalarTotal {
	subquery, _ := (*place).(*query.Subquery)
	total := &scalarTotal{correlation: storableTotal(s, subquery.Query), place: place}
	if total.correlation == nil || !takesQuotient && !survivesStorage(s.Context, subquery) {
		return nil
	}
	shows := func(e query.Expr) bool { return readsOtherwiseFromSubquery(s.Context, e) }
	_, isBare := total.body.Items[0].Expr.(*query.Aggregate)
	if !isBare && (shows(subquery) || slices.ContainsFunc(query.Collect[*query.Aggregate](total.body), func(a *query.Aggregate) bool { return shows(a) })) {
		return nil
	}
	isComparedDate := isCompared && facts.TypeOf(s.Context, subquery).IsDated()
	if shows(subquery) && !isComparedDate && !isOnlyShown(s, subquery) {
		return nil
	}
	if isComparedDate && s.Server.Has(engine.ChecksDatesOfSubqueries) {
		// unlessZeroDate does the work of both modes, which are meant to be set together.
		if total.dropsZeroDate = strings.Contains(s.SQLMode, "NO_ZERO_DATE"); total.dropsZeroDate != strings.Contains(s.SQLMode, "NO_ZERO_IN_DATE") {
			return nil
		}
	}
	return total
}

func compares(e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && (op.Operator.IsComparison() && op.Operator != query.NullSafeEq || op.Operator == query.Between)
}

func comparesExactly(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && op.Operator.IsComparison() && query.Has[*query.Subquery](op) &&
		slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return facts.TypeOf(c, arg).IsExact() })
}

// scalesExactly accepts a product with an exact literal, on a server that multiplies all of a subquery's digits.
func scalesExactly(c *query.Context, e query.Expr) bool {
	product, ok := query.AsOp(e, query.Multiply)
	return ok && c.Server.Has(engine.ExactAverages) && !c.Server.Has(engine.RoundsCachedQuotient.Trait) &&
		slices.ContainsFunc(product.Args, func(arg query.Expr) bool { return signedLiteral(arg) != nil && facts.TypeOf(c, arg).IsExact() })
}

// choosesAmongAverages accepts a CASE or IF whose results are subqueries for
// averages of one scale, so that it rounds each as the subquery would.
func choosesAmongAverages(c *query.Context, e query.Expr) bool {
	scales := map[int]bool{}
	for _, choice := range facts.Choices(e) {
		subquery, ok := choice.(*query.Subquery)
		if !ok || asTotal(subquery.Query) == nil {
			return false
		}
		average, ok := asTotal(subquery.Query).Items[0].Expr.(*query.Aggregate)
		if !ok || average.Name != "AVG" || !facts.TypeOf(c, average.Args[0]).IsExact() {
			return false
		}
		scales[facts.TypeOf(c, average.Args[0]).Scale] = true
	}
	return len(scales) == 1
}

// storableTotal returns a subquery's correlation if its aggregates can be read from a derived table.
func storableTotal(s *site, q query.Query) *correlation {
	body := asTotal(q)
	if body == nil || query.Has[*query.Subquery](body.Items[0].Expr) {
		return nil
	}
	if slices.ContainsFunc(query.Collect[*query.Aggregate](body), func(a *query.Aggregate) bool { return !storesExactly(s.Context, a) }) {
		return nil
	}
	return correlationOf(s, body)
}

// joinTotals makes one derived table of the first subquery, and reads all their aggregates from it.
func joinTotals(s *site, group []*scalarTotal) {
	first := group[0]
	sources := query.Sources(first.body.From)
	inner := &query.Select{From: first.body.From, Where: first.body.Where}
	removeConjuncts(inner, first.links...)
	table := s.NewSource(sources[0].Alias)
	table.Query = inner
	join := &query.Join{Left: s.block.From, Right: table, Outer: true}
	for i, key := range first.keys {
		addConjunct(&inner.GroupBy, key)
		join.On = append(join.On, query.NewOp(query.Eq, selectInto(table, key), first.outer[i]))
	}
	for _, total := range group {
		value := translate(s.Context, total.body.Items[0].Expr, query.Sources(total.body.From), sources)
		replaceInBlock(&value, func(node query.Expr) query.Expr {
			if total.dropsZeroDate {
				return selectInto(table, unlessZeroDate(s.Context, node))
			}
			return storedTotal(s.Context, table, node)
		})
		// MySQL describes a computed date or integer otherwise than a column.
		if t := facts.TypeOf(s.Context, value); total.isItem && query.AsColumn(value) != nil && t.Kind != facts.Decimal &&
			(!t.IsDated() || !s.Server.Has(engine.ChoosesNullForZeroDate)) {
			value = &query.Call{Name: "COALESCE", Args: []query.Expr{value}}
		}
		*total.place = value
	}
	if s.block.From == nil {
		s.block.From = table
		return
	}
	// Without keys, the table has exactly one row.
	s.block.From, join.Outer = join, len(first.keys) > 0 && !dropsUnmatched(s.block, join)
}

// unlessZeroDate gives NULL for a date without a day, with the warning that the subquery would raise.
func unlessZeroDate(c *query.Context, date query.Expr) query.Expr {
	days := &query.Call{Name: "TO_DAYS", Args: []query.Expr{c.CloneExpr(date)}}
	return &query.Call{Name: "IF", Args: []query.Expr{query.NewOp(query.IsNull, days), &query.Constant{Text: "NULL"}, date}}
}

// storedTotal returns how to read an aggregate from an outer-joined table, or nil for any other node.
func storedTotal(c *query.Context, table *query.Source, node query.Expr) query.Expr {
	aggregate, ok := node.(*query.Aggregate)
	switch {
	case !ok:
		return nil
	case aggregate.Name == "COUNT":
		return orElse(selectInto(table, aggregate), 0)
	case aggregate.Name == "AVG":
		sum := &query.Aggregate{Name: "SUM", Distinct: aggregate.Distinct, Args: aggregate.Args}
		count := &query.Aggregate{Name: "COUNT", Distinct: aggregate.Distinct, Args: c.NewCloner().Exprs(aggregate.Args)}
		return query.NewOp(query.Divide, selectInto(table, sum), selectInto(table, count))
	}
	return selectInto(table, aggregate)
}
