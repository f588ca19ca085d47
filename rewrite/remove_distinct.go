package rewrite

import (
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// removeDistinct drops a de-duplication that a key makes idle.
//
//	SELECT DISTINCT o.id, c.name FROM o JOIN c ON c.id = o.c_id     SELECT o.id, c.name FROM ...
//	SELECT id, MAX(total) FROM o GROUP BY id                        SELECT id, total FROM o
//	COUNT(DISTINCT id)                                              COUNT(id)
//
// The key must be whole, NOT NULL, and compared in its own type and collation:
// code = 1 matches both '1' and '01'. The servers see this for one table, but
// not through a join or a derived table.
func removeDistinct(s *site) []change {
	if s.block == nil || s.block.Rollup {
		return nil
	}
	return slices.Concat(removeDistinctKeyword(s), removeGroupBy(s), removeAggregateDistinct(s))
}

func removeDistinctKeyword(s *site) []change {
	block := s.block
	if !block.Distinct || !mayMerge(s) {
		return nil
	}
	stored := slices.DeleteFunc(facts.ItemExprs(block), func(e query.Expr) bool { return !survivesStorage(s.Context, e) })
	if !facts.UniqueResult(s.Context, block, stored) {
		return nil
	}
	return []change{{policy: policyOfMerging(s), name: "DISTINCT", detail: "removed a DISTINCT that a key makes idle", apply: func() { block.Distinct = false }}}
}

func policyOfMerging(s *site) policy {
	if s.source != nil {
		return heuristic
	}
	return always
}

// mayMerge reports whether a derived table gives the same values and order if
// the server stops materialising it. A quotient is rounded only when stored,
// and MariaDB ignores the ORDER BY of a table that it merges.
func mayMerge(s *site) bool {
	if s.isRoot() || s.set != nil || s.parent.set != nil {
		return true
	}
	if s.orderSeen && s.block.Limit == nil && len(facts.EffectiveOrder(s.Context, s.block)) > 0 {
		return false
	}
	return !slices.ContainsFunc(s.block.Items, func(item *query.Item) bool {
		return !survivesStorage(s.Context, item.Expr) || facts.TypeOf(s.Context, item.Expr).Coercible ||
			query.Has[*query.Subquery](item.Expr) || facts.MayFail(s.Context, item.Expr) ||
			len(query.Columns(item.Expr)) == 0 && isNullExtended(s)
	})
}

// isNullExtended reports whether an outer join can give NULL for the site's
// columns. MySQL may cache a merged table's constant, and then miss that NULL.
func isNullExtended(s *site) bool {
	return s.source != nil && (facts.NullExtended(s.parent.block.From, s.source) || isNullExtended(s.parent))
}

// keepOrder returns a function that spells out the order that the server would
// have given a grouped block by itself, or nil if that cannot be done there.
func keepOrder(s *site) func() {
	block := s.block
	implicit := facts.EffectiveOrder(s.Context, block)
	switch {
	case len(block.OrderBy) > 0 || len(implicit) == 0 || !s.orderSeen && block.Limit == nil:
		return func() {}
	case !s.isRoot() && block.Limit == nil, block.Distinct:
		return nil
	}
	return func() { block.OrderBy = implicit }
}

// keepOrderOfDistinctGroups is keepOrder for a block that loses a DISTINCT
// aggregate, and with it the sort, unless the server sorts all groups anyway.
func keepOrderOfDistinctGroups(s *site) func() {
	if s.Server.Has(engine.SortedGroups) {
		return func() {}
	}
	return keepOrder(s)
}

func removeGroupBy(s *site) []change {
	block := s.block
	if len(block.GroupBy) == 0 || !mayMerge(s) || !facts.Determine(s.Context, block, block.GroupBy).Unique() {
		return nil
	}
	order := keepOrder(s)
	if order == nil || !groupsOfOneSimplify(s) || slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return facts.MayFail(s.Context, key) }) {
		return nil
	}
	return []change{{policy: heuristic, name: "GROUP BY", detail: "removed a GROUP BY on a key", apply: func() {
		order()
		block.EachOutputExpr(func(place *query.Expr) { replaceAggregates(s, place) })
		for _, conjunct := range block.Having {
			block.Where = append(block.Where, inlineItemRefs(s.Context, conjunct))
		}
		block.GroupBy, block.Having = nil, nil
	}}}
}

func groupsOfOneSimplify(s *site) bool {
	for _, aggregate := range query.Collect[*query.Aggregate](s.block) {
		if ofOneRow(s, aggregate) == nil {
			return false
		}
	}
	// A window could end up ordered by a constant.
	return !s.block.Windowed() && !slices.ContainsFunc(s.block.Having, func(conjunct query.Expr) bool {
		return !movesToWhere(s.Context, conjunct)
	})
}

// movesToWhere reports whether a HAVING conjunct reads the same values if it is evaluated before any are stored.
func movesToWhere(c *query.Context, conjunct query.Expr) bool {
	moves := !facts.DependsOnPlace(c, conjunct) && !facts.MayFail(c, conjunct)
	query.Walk(conjunct, func(node query.Expr) bool {
		if ref, ok := node.(*query.ItemRef); ok {
			moves = moves && survivesStorage(c, ref.Item.Expr) && !query.Has[*query.Subquery](ref.Item.Expr) && !query.Has[*query.Window](ref.Item.Expr)
		}
		return moves
	})
	return moves
}

func replaceAggregates(s *site, place *query.Expr) {
	if aggregate, ok := (*place).(*query.Aggregate); ok {
		*place = ofOneRow(s, aggregate)
		return
	}
	query.EachOperand(*place, func(operand *query.Expr) { replaceAggregates(s, operand) })
}

// ofOneRow returns an aggregate's value over a single row, in the aggregate's type, or nil.
func ofOneRow(s *site, aggregate *query.Aggregate) query.Expr {
	const sumHeadroom, widestDecimal = 22, 65
	if aggregate.Name == "COUNT" && !slices.ContainsFunc(aggregate.Args, func(arg query.Expr) bool { return !facts.NotNull(s.Context, s.block, arg) }) {
		if isNullExtended(s) {
			return nil
		}
		// MariaDB makes a BIGINT only of an operand that is this long.
		return query.Cast(&query.Constant{Text: "1.0000000000"}, "SIGNED")
	}
	if len(aggregate.Args) != 1 || query.AsColumn(aggregate.Args[0]) == nil {
		return nil
	}
	arg := aggregate.Args[0]
	switch t := facts.TypeOf(s.Context, arg); {
	case t.Declared == nil:
	case (aggregate.Name == "MIN" || aggregate.Name == "MAX") && t.IsExact():
		return arg
	case aggregate.Name == "SUM" && t.IsExact():
		return query.Cast(arg, fmt.Sprintf("DECIMAL(%d, %d)", min(t.Declared.Length+sumHeadroom, widestDecimal), t.Scale))
	}
	return nil
}

func removeAggregateDistinct(s *site) []change {
	block := s.block
	var idle []*query.Aggregate
	for _, aggregate := range query.Collect[*query.Aggregate](block) {
		if !aggregate.Distinct || len(aggregate.Args) != 1 || aggregate.Name != "COUNT" {
			continue
		}
		// Rows in which the argument is NULL are not counted, so a nullable key serves.
		counted := append(slices.Clone(block.Where), &query.Op{Operator: query.IsNull, Negated: true, Args: aggregate.Args})
		if query.AsColumn(aggregate.Args[0]) != nil &&
			facts.DetermineIn(s.Context, block.From, counted, slices.Concat(block.GroupBy, aggregate.Args)).Unique() {
			idle = append(idle, aggregate)
		}
	}
	if len(idle) == 0 {
		return nil
	}
	order := keepOrderOfDistinctGroups(s)
	if order == nil {
		return nil
	}
	return []change{{policy: heuristic, name: "COUNT", detail: "counted a key without DISTINCT", apply: func() {
		order()
		for _, aggregate := range idle {
			aggregate.Distinct = false
		}
	}}}
}
