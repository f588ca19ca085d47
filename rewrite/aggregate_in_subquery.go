package rewrite

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// aggregateInSubquery counts each child table by itself, where a join multiplies their rows.
//
//	SELECT p.id, COUNT(DISTINCT c.id), MAX(v.at) FROM p LEFT JOIN c ON c.p_id = p.id LEFT JOIN v ON v.p_id = p.id GROUP BY p.id
//	SELECT p.id, (SELECT COUNT(DISTINCT c.id) FROM c WHERE c.p_id = p.id), (SELECT MAX(v.at) FROM v WHERE v.p_id = p.id) FROM p GROUP BY p.id
//
// All rows of a group must meet the same children, and no aggregate may mind
// duplicates: a COUNT(*) beside these counts the product. The servers make every combination.
func aggregateInSubquery(s *site) []change {
	block := s.block
	if block == nil || len(block.GroupBy) == 0 || block.Rollup || len(query.Joins(block.From)) < 2 || !discardsDuplicates(s) {
		return nil
	}
	var joins []*query.Join
	var names []string
	for _, join := range query.Joins(block.From) {
		if matchesByGroup(s, join) && isOnlyAggregated(s, join) {
			joins, names = append(joins, join), append(names, query.Sources(join.Right)[0].Alias)
		}
	}
	if len(joins) == 0 || block.Windowed() || !facts.InputsArePortable(s.Context, block) {
		return nil
	}
	return []change{{policy: costBased, detail: "aggregated " + strings.Join(names, " and ") + " in subqueries", apply: func() {
		// MySQL sorts the groups for the sake of a DISTINCT aggregate.
		if s.isRoot() || s.orderSeen || block.Limit != nil {
			block.OrderBy = facts.EffectiveOrder(s.Context, block)
		}
		for _, join := range joins {
			block.EachOutputExpr(func(place *query.Expr) {
				replaceInBlock(place, func(node query.Expr) query.Expr {
					if !aggregatesColumnsOf(s.Context, node, join.Right) {
						return nil
					}
					body := &query.Select{Items: []*query.Item{query.NewItem(node)}, From: join.Right, Where: join.On}
					return &query.Subquery{Kind: query.Scalar, Query: s.NewCloner().Select(body)}
				})
			})
			*placeOf(&block.From, join) = join.Left
		}
	}}}
}

// matchesByGroup reports whether a join null-extends one table, whose matches the group keys decide.
func matchesByGroup(s *site, join *query.Join) bool {
	table, ok := join.Right.(*query.Source)
	if !ok || !join.Outer || !table.IsBase() || facts.NullExtended(s.block.From, query.Sources(join)[0]) {
		return false
	}
	isOpen := func(column *query.Column) bool {
		return column.Source != table &&
			(s.IndexOf(s.block.GroupBy, query.Ref(column)) < 0 || !facts.ColumnType(s.Context, column).Indistinguishable())
	}
	return !slices.ContainsFunc(join.On, func(e query.Expr) bool { return slices.ContainsFunc(query.Columns(e), isOpen) })
}

// isOnlyAggregated reports whether, beside its own ON, just the aggregates of the items and of ORDER BY read a joined table.
func isOnlyAggregated(s *site, join *query.Join) bool {
	rest := *s.block
	rest.Items, rest.OrderBy = nil, nil
	if len(columnsRead(&rest, join.Right, join.On...)) > 0 {
		return false
	}
	aggregated, bare := false, false
	s.block.EachOutputExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if aggregatesColumnsOf(s.Context, node, join.Right) {
				aggregated = true
				bare = bare || readsOtherwiseFromSubquery(s.Context, node) && !isOnlyShown(s, node)
				return false
			}
			_, isSubquery := node.(*query.Subquery)
			bare = bare || (isSubquery || query.AsColumn(node) != nil) && reads(node, join.Right)
			return true
		})
	})
	return aggregated && !bare
}

// aggregatesColumnsOf accepts an aggregate that skips a null-extended row, and whose value a subquery hands on unchanged.
func aggregatesColumnsOf(c *query.Context, e query.Expr, r query.Relation) bool {
	aggregate, ok := e.(*query.Aggregate)
	if !ok || !readsOnly(e, r) || slices.ContainsFunc(aggregate.Args, func(arg query.Expr) bool { return query.AsColumn(arg) == nil }) {
		return false
	}
	return aggregate.Name == "COUNT" ||
		slices.Contains([]string{"MIN", "MAX", "SUM"}, aggregate.Name) && facts.TypeOf(c, aggregate).Indistinguishable()
}
