package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// sortsSharedCTEByKey finds where MySQL skips a sort: it takes the index that
// it makes for one reference to a CTE to give the order of another, which it scans.
func sortsSharedCTEByKey(statement *query.Statement) bool {
	groups := slices.Concat(statement.SharedCTEs(), recursiveReferences(statement))
	if len(groups) == 0 {
		return false
	}
	var sorted, equated []*query.Column
	read := func(e query.Expr) *query.Column { return query.AsColumn(afterMerging(statement.Server, e)) }
	query.EachSelect(statement.Root, func(block *query.Select) {
		for _, key := range block.GroupBy {
			sorted = append(sorted, read(key))
		}
		// Any key can come first, once the server has dropped those that are constant.
		for i, key := range block.OrderBy {
			if column := query.AsColumn(key.Expr); column != nil && !needsSort(statement, block, column.Source) {
				if i == 0 {
					sorted = append(sorted, read(key.Expr))
				}
				sorted = append(sorted, column)
			}
		}
		if block.Distinct {
			for _, item := range block.Items {
				sorted = append(sorted, read(item.Expr))
			}
		}
		block.EachInputExpr(func(place *query.Expr) {
			for _, column := range matchedColumns(*place) {
				if column != nil {
					equated = append(equated, read(query.Ref(column)))
				}
			}
		})
	})
	return slices.ContainsFunc(groups, func(group []*query.Source) bool {
		shared := func(column *query.Column) bool { return column != nil && slices.Contains(group, column.Source) }
		return !Merges(statement.Server, group[0]) && slices.ContainsFunc(sorted, func(key *query.Column) bool {
			return shared(key) && slices.ContainsFunc(equated, func(other *query.Column) bool {
				return shared(other) && other.Source != key.Source && other.Index() == key.Index()
			})
		})
	})
}

// matchedColumns returns the columns that an index could look up for a condition. Some may be nil.
func matchedColumns(condition query.Expr) (columns []*query.Column) {
	if in, ok := condition.(*query.Subquery); ok && in.Left != nil {
		return []*query.Column{query.AsColumn(in.Left), query.AsColumn(query.FirstSelect(in.Query).Items[0].Expr)}
	}
	op, ok := condition.(*query.Op)
	switch {
	case !ok:
	case op.Operator == query.Eq, op.Operator == query.NullSafeEq:
		return []*query.Column{query.AsColumn(op.Args[0]), query.AsColumn(op.Args[1])}
	case op.Operator == query.Between, op.Operator == query.In, op.Operator == query.IsNull && !op.Negated:
		return []*query.Column{query.AsColumn(op.Args[0])}
	case op.Operator == query.And:
		for _, term := range op.Args {
			columns = append(columns, matchedColumns(term)...)
		}
	case op.Operator == query.Or:
		columns = matchedColumns(op.Args[0])
		for _, term := range op.Args[1:] {
			matched := matchedColumns(term)
			columns = slices.DeleteFunc(columns, func(column *query.Column) bool { return !slices.Contains(matched, column) })
		}
	}
	return columns
}

// needsSort reports whether the outermost block is sorted by a column of a CTE's reference
// that is compared nowhere, and so is in no index that the server makes on it.
func needsSort(statement *query.Statement, block *query.Select, source *query.Source) bool {
	if source.CTE == nil || statement.Root != query.Query(block) || block.Distinct || block.Grouped() {
		return false
	}
	// Only the outermost block may use such a column, and only to show it or to sort by it.
	var used []*query.Column
	query.EachSelect(statement.Root, func(other *query.Select) {
		collect := func(place *query.Expr) { used = append(used, query.Columns(*place)...) }
		if other == block {
			other.EachInputExpr(collect)
		} else {
			other.EachExpr(collect)
		}
	})
	return slices.ContainsFunc(block.OrderBy, func(key query.Order) bool {
		sorted := query.AsColumn(key.Expr)
		if sorted == nil || sorted.Source != source {
			return false
		}
		return !slices.ContainsFunc(used, func(column *query.Column) bool {
			return column.Source.CTE == sorted.Source.CTE && column.Index() == sorted.Index()
		})
	})
}
