package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// removeSort drops sorting that decides nothing.
//
//	SELECT COUNT(*) FROM (SELECT ... ORDER BY a) x        SELECT COUNT(*) FROM (SELECT ...) x
//	WHERE a = 1 ORDER BY a, id, b                         WHERE a = 1 ORDER BY id
//	WHERE a = 1 GROUP BY a, b                             WHERE a = 1 GROUP BY b
//
// An order stays if a LIMIT uses it, or if it can show through the enclosing
// query, as that of a lone derived table does on MySQL. The last group key
// stays, since without it no rows would make one.
func removeSort(s *site) []change {
	// The type of a scalar subquery of a YEAR, say, depends on whether the server sorts it.
	if s.subquery != nil && s.subquery.Kind == query.Scalar && facts.TypeOf(s.Context, s.subquery).Kind == facts.Unknown {
		return nil
	}
	tail := (*s.place).Ending()
	if len(tail.OrderBy) > 0 && tail.Limit == nil && !s.orderSeen && !s.isRoot() && sortIsIdle(s) {
		return []change{{policy: batched, name: "unseen order", detail: "removed an ORDER BY that nothing observes", apply: func() { tail.OrderBy = nil }}}
	}
	if s.block == nil || s.block.Rollup {
		return nil
	}
	return slices.Concat(removeIdleSortKeys(s), removeNullFlags(s), removeConstantGroupKeys(s), removeRepeatedSort(s))
}

// sortIsIdle is false if a sort key does more than sort: an aggregate there makes the block one row.
func sortIsIdle(s *site) bool {
	return s.block == nil || !slices.ContainsFunc(s.block.OrderBy, func(key query.Order) bool { return !keyIsIdle(s, key.Expr) })
}

func keyIsIdle(s *site, key query.Expr) bool {
	inItems := slices.ContainsFunc(s.block.Items, func(item *query.Item) bool { return query.Has[*query.Aggregate](item.Expr) })
	return !facts.MayFail(s.Context, key) && (inItems || len(s.block.GroupBy) > 0 || !query.Has[*query.Aggregate](key))
}

func removeIdleSortKeys(s *site) []change {
	block := s.block
	if len(block.OrderBy) == 0 || len(block.OrderBy) == 1 && len(block.Where) == 0 {
		return nil
	}
	// The sort's plan decides whether filters and items are computed for rows that a LIMIT leaves out.
	if block.Limit != nil && facts.QueryMayFail(s.Context, block) {
		return nil
	}
	var kept, dropped []query.Order
	for _, key := range block.OrderBy {
		if !keyIsIdle(s, key.Expr) || !facts.Determine(s.Context, block, orderExprs(kept)).Knows(key.Expr) {
			kept = append(kept, key)
		} else {
			dropped = append(dropped, key)
		}
	}
	// With no ORDER BY left, MariaDB would sort the groups and MySQL take a derived table's order.
	if len(dropped) == 0 || len(kept) == 0 && (block.Grouped() || holdsOrderedTable(s.Context, block.From)) {
		return nil
	}
	// A key that the others determine can still be what lets an index give the order.
	policy := costBased
	if s.Server.Has(engine.SortsQuotedKeys) && len(kept) > 0 && areQuotedKeys(s, dropped) {
		policy = heuristic
	}
	return []change{{policy: policy, name: "sort keys", detail: "removed sort keys that cannot break a tie", apply: func() { block.OrderBy = kept }}}
}

// areQuotedKeys reports whether all the sort keys are integer columns that
// WHERE sets to a quoted number. Another server would drop them itself.
func areQuotedKeys(s *site, keys []query.Order) bool {
	return !slices.ContainsFunc(keys, func(key query.Order) bool {
		return !slices.ContainsFunc(s.block.Where, func(e query.Expr) bool {
			tested, values := equalsOneOf(e)
			return len(values) == 1 && query.Identical(tested, key.Expr) &&
				plainString(s.Context, values[0]) != nil && facts.TypeOf(s.Context, tested).Kind == facts.Integer
		})
	})
}

func removeConstantGroupKeys(s *site) []change {
	block := s.block
	if len(block.GroupBy) < 2 {
		return nil
	}
	// HAVING can name a column only while it is grouped or selected.
	if len(block.Having) > 0 {
		return nil
	}
	// The server would refuse to select a column that is no longer grouped. MySQL sees
	// that WHERE fixes it, unless a constant that is false has made it drop the whole WHERE.
	staysFixed := s.Server.Has(engine.DependentColumns) && !slices.ContainsFunc(block.Where, func(e query.Expr) bool { return len(query.Columns(e)) == 0 })
	if !staysFixed && strings.Contains(s.SQLMode, "ONLY_FULL_GROUP_BY") {
		return nil
	}
	constants := facts.Determine(s.Context, block, nil)
	if constants.Unique() {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(block.GroupBy), func(key query.Expr) bool {
		return facts.IsConstant(key) || slices.ContainsFunc(block.Where, func(e query.Expr) bool {
			tested, _ := equalsOneOf(e)
			_, isEquality := query.AsOp(e, query.Eq)
			return isEquality && query.AsColumn(key) != nil && query.Identical(tested, key) && constants.Knows(key)
		})
	})
	if len(kept) == 0 || len(kept) == len(block.GroupBy) {
		return nil
	}
	return []change{{policy: batched, name: "group keys", detail: "removed constant group keys", apply: func() { block.GroupBy = kept }}}
}

// removeRepeatedSort relies on MySQL reading a lone derived table in its order.
func removeRepeatedSort(s *site) []change {
	block := s.block
	source, ok := block.From.(*query.Source)
	if !ok || !s.isRoot() || len(block.OrderBy) == 0 || !s.Server.Has(engine.InheritedOrder) {
		return nil
	}
	// A filter, a grouping or another reader could have the table read through an index.
	if len(block.Where) > 0 || !facts.IsPlain(block) || s.isShared(source) {
		return nil
	}
	inner, ok := source.Query.(*query.Select)
	if !ok || inner.Limit == nil || len(inner.OrderBy) < len(block.OrderBy) {
		return nil
	}
	for i, key := range block.OrderBy {
		column := query.AsColumn(key.Expr)
		if column == nil || key.Desc != inner.OrderBy[i].Desc || !survivesStorage(s.Context, inner.OrderBy[i].Expr) ||
			!query.Identical(inner.Items[column.Index()].Expr, inner.OrderBy[i].Expr) {
			return nil
		}
	}
	return []change{{policy: costBased, name: "repeated order", detail: "removed an ORDER BY that " + source.Alias + " already gives", apply: func() { block.OrderBy = nil }}}
}
