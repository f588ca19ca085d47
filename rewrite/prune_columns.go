package rewrite

import (
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// pruneColumns drops the columns of a derived table that nothing reads.
//
//	SELECT MAX(n) FROM (SELECT k, COUNT(*) n, SUM(v) s FROM t GROUP BY k) x
//	SELECT MAX(n) FROM (SELECT COUNT(*) n FROM t GROUP BY k) x
//
// Not below DISTINCT or a UNION that removes duplicates, where every column
// counts. The servers compute and store all columns of a table that they
// materialise, and a dropped one can also make an index covering.
func pruneColumns(s *site) []change {
	if s.block == nil {
		return nil
	}
	var changes []change
	for _, source := range query.Sources(s.block.From) {
		if source.Query == nil || countsEveryColumn(source.Query) {
			continue
		}
		used := columnsRead(s.block, source)
		keep := make([]bool, len(source.Columns))
		for i, column := range source.Columns {
			keep[i] = slices.Contains(used, column) || isNeededInside(s, source, i)
		}
		keepGrouping(source.Query, keep)
		kept := len(slices.DeleteFunc(slices.Clone(keep), func(k bool) bool { return !k }))
		if kept == len(keep) || hidesFailure(s, source, keep) {
			continue
		}
		// A table needs one column, and a constant is the cheapest.
		if len(keep) == 1 && facts.IsConstant(query.FirstSelect(source.Query).Items[0].Expr) {
			continue
		}
		changes = append(changes, change{
			policy: batched, inside: source, name: sourceName(s.block, source),
			detail: "dropped " + strconv.Itoa(len(keep)-kept) + " unread columns of " + source.Alias,
			apply:  func() { keepColumns(source, keep) },
		})
	}
	return changes
}

// hidesFailure reports whether MySQL could merge the table once it selects no
// subquery, and would then skip an unread item that may raise an error.
func hidesFailure(s *site, source *query.Source, keep []bool) bool {
	block, ok := source.Query.(*query.Select)
	if !ok || !facts.IsPlain(block) || facts.Merges(s.Server, source) {
		return false
	}
	pruned := *block
	pruned.Items, pruned.Limit = filterBy(block.Items, keep), nil
	return facts.Merges(s.Server, &query.Source{Query: &pruned}) &&
		slices.ContainsFunc(pruned.Items, func(item *query.Item) bool { return facts.MayFail(s.Context, item.Expr) })
}

func countsEveryColumn(q query.Query) bool {
	if set, ok := q.(*query.SetOp); ok {
		return set.Operator != query.UnionAll || slices.ContainsFunc(set.Branches, countsEveryColumn)
	}
	return query.FirstSelect(q).Distinct
}

func isNeededInside(s *site, source *query.Source, index int) bool {
	var needed func(q query.Query) bool
	needed = func(q query.Query) bool {
		if set, ok := q.(*query.SetOp); ok {
			sortsBy := func(key query.Order) bool { return query.Identical(key.Expr, &query.Position{Index: index}) }
			return slices.ContainsFunc(set.OrderBy, sortsBy) || slices.ContainsFunc(set.Branches, needed)
		}
		block := query.FirstSelect(q)
		item := block.Items[index]
		// An expression or constant that is grouped or sorted by is printed as its position.
		isKey := query.AsColumn(item.Expr) == nil && slices.ContainsFunc(slices.Concat(block.GroupBy, orderExprs(block.OrderBy)),
			func(key query.Expr) bool { return query.Identical(key, item.Expr) })
		return isKey || facts.MayFail(s.Context, item.Expr) || havingNeeds(block, item) || ordersGroups(s, block, item) || storesTotals(s, block, item)
	}
	return needed(source.Query) || mixesCharsets(s.Context, source.Query, index)
}

// mixesCharsets reports whether a union's column may be an illegal mix, which MariaDB can find only when the statement runs.
// An ASCII literal fits any character set, unless a nested union has made a column of it.
func mixesCharsets(c *query.Context, q query.Query, index int) bool {
	set, ok := q.(*query.SetOp)
	if !ok {
		return false
	}
	charsets := map[string]bool{}
	for _, leaf := range query.Leaves(set) {
		literal, isLiteral := leaf.Items[index].Expr.(*query.Literal)
		fitsAny := isLiteral && c.Literals.IsASCII(literal.Slot) && slices.Contains(set.Branches, query.Query(leaf))
		if t := facts.TypeOf(c, leaf.Items[index].Expr); t.Kind == facts.Text && !fitsAny {
			charset, _, _ := strings.Cut(t.Collation, "_")
			charsets[charset] = true
		}
	}
	return len(charsets) > 1
}

// havingNeeds reports whether HAVING names an item, or a column that it sees only as an item.
func havingNeeds(block *query.Select, item *query.Item) bool {
	column := query.AsColumn(item.Expr)
	return slices.ContainsFunc(block.Having, func(conjunct query.Expr) bool {
		named := column != nil && slices.Contains(query.Columns(conjunct), column)
		query.Walk(conjunct, func(node query.Expr) bool {
			ref, ok := node.(*query.ItemRef)
			named = named || ok && ref.Item == item
			return !named
		})
		return named
	})
}

// ordersGroups reports whether the item makes MySQL sort the groups, in an order that can be seen.
func ordersGroups(s *site, block *query.Select, item *query.Item) bool {
	// The order does not depend on this item.
	if s.Server.Has(engine.SortedGroups) || len(block.OrderBy) > 0 {
		return false
	}
	showsThrough := s.orderSeen && len(s.block.OrderBy) == 0 && !s.block.Grouped()
	if block.Limit == nil && !showsThrough {
		return false
	}
	return len(facts.EffectiveOrder(s.Context, &query.Select{Items: []*query.Item{item}, GroupBy: block.GroupBy})) > 0
}

// storesTotals reports whether the item is a window function, for which the server stores the aggregates before
// it computes with them. That rounds an average or a FLOAT.
func storesTotals(s *site, block *query.Select, item *query.Item) bool {
	return query.Has[*query.Window](item.Expr) && slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(total *query.Aggregate) bool {
		return !facts.TypeOf(s.Context, total).IsExact()
	})
}

// keepGrouping keeps an aggregate wherever nothing else would make a branch one row.
func keepGrouping(q query.Query, keep []bool) {
	for _, leaf := range query.Leaves(q) {
		if len(leaf.GroupBy) > 0 {
			continue
		}
		first, kept := -1, false
		for i, item := range leaf.Items {
			if query.Has[*query.Aggregate](item.Expr) {
				kept = kept || keep[i]
				if first < 0 {
					first = i
				}
			}
		}
		if first >= 0 && !kept {
			keep[first] = true
		}
	}
}

func filterBy[T any](list []T, keep []bool) []T {
	var kept []T
	for i, element := range list {
		if keep[i] {
			kept = append(kept, element)
		}
	}
	return kept
}

func keepColumns(source *query.Source, keep []bool) {
	var prune func(q query.Query)
	prune = func(q query.Query) {
		set, ok := q.(*query.SetOp)
		if !ok {
			block := query.FirstSelect(q)
			if block.Items = filterBy(block.Items, keep); len(block.Items) == 0 {
				block.Items = []*query.Item{query.NewItem(query.Int(1))}
			}
			return
		}
		for i, key := range set.OrderBy {
			if position, ok := key.Expr.(*query.Position); ok {
				set.OrderBy[i].Expr = &query.Position{Index: len(filterBy(keep[:position.Index], keep))}
			}
		}
		for _, branch := range set.Branches {
			prune(branch)
		}
	}
	prune(source.Query)
	if source.Columns = filterBy(source.Columns, keep); len(source.Columns) == 0 {
		source.AddColumn("one")
	}
}
