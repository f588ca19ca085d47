package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// RewriteFault says why the server could answer a rewritten statement otherwise than its original, or is empty.
func RewriteFault(original, rewritten *query.Statement) string {
	if fault := ServerFault(rewritten); fault != "" {
		return fault
	}
	if changesMerging(original, rewritten) {
		return "a derived table that the server stores in only one of the texts, which rounds or converts its values"
	}
	return ""
}

// changesMerging finds a derived table that has lost or gained what keeps it from merging, such as a window function,
// a HAVING or a selected subquery. Many rules can do that as a side effect, so it is checked once for them all.
func changesMerging(original, rewritten *query.Statement) (found bool) {
	merged := map[int]bool{}
	query.EachSelect(original.Root, func(block *query.Select) {
		for _, source := range query.Sources(block.From) {
			if source.Query != nil {
				merged[source.ID] = Merges(original.Server, source)
			}
		}
	})
	query.EachSelect(rewritten.Root, func(block *query.Select) {
		for _, source := range query.Sources(block.From) {
			if was, ok := merged[source.ID]; ok && source.Query != nil && was != Merges(rewritten.Server, source) {
				found = found || slices.ContainsFunc(source.Columns, func(column *query.Column) bool { return showsStorage(rewritten.Context, block, column) })
			}
		}
	})
	return found
}

// showsStorage reports whether a block can tell if a derived table's column has been stored.
func showsStorage(c *query.Context, block *query.Select, column *query.Column) bool {
	isChanged := slices.ContainsFunc(definitionsOf(query.Ref(column)), func(made query.Expr) bool {
		return query.AsColumn(made) == nil && !IsConstant(made) && TypeOf(c, made).Kind == Unknown
	})
	return anyExpr(block, func(node query.Expr) bool {
		test, isNullTest := query.AsOp(node, query.IsNull)
		return isChanged && query.AsColumn(node) == column || isNullTest && query.AsColumn(test.Args[0]) == column && DependsOnPlace(c, test)
	})
}

// asMerged returns a copy of the statement with derived tables and views folded into their readers, as
// the server folds them, or nil if there are none. It is for finding faults, and is never printed.
func asMerged(statement *query.Statement) *query.Statement {
	found := false
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return foldsPlainly(statement.Context, block, source) })
	})
	if !found {
		return nil
	}
	merged := statement.Clone()
	foldSources(merged.Context, merged.Root)
	return merged
}

// foldsPlainly reports whether a source's items can stand for its columns. An outer join makes NULL of a computed one from outside.
func foldsPlainly(c *query.Context, block *query.Select, source *query.Source) bool {
	return Merges(c.Server, source) && (!NullExtended(block.From, source) ||
		!slices.ContainsFunc(ItemExprs(query.FirstSelect(source.Query)), func(item query.Expr) bool { return query.AsColumn(item) == nil }))
}

func foldSources(c *query.Context, q query.Query) {
	query.EachChild(q, func(child *query.Query) { foldSources(c, *child) })
	block, ok := q.(*query.Select)
	if !ok {
		return
	}
	var fold func(place *query.Relation, filter *[]query.Expr)
	fold = func(place *query.Relation, filter *[]query.Expr) {
		switch r := (*place).(type) {
		case *query.Join:
			fold(&r.Left, filter)
			if r.Outer {
				filter = &r.On
			}
			fold(&r.Right, filter)
		case *query.Source:
			if !foldsPlainly(c, block, r) {
				return
			}
			body := query.FirstSelect(r.Query)
			*place, *filter = body.From, append(*filter, body.Where...)
			query.ReplaceIn(block, func(e query.Expr) query.Expr {
				if column := query.AsColumn(e); column != nil && column.Source == r {
					return c.CloneExpr(body.Items[column.Index()].Expr)
				}
				return nil
			})
		}
	}
	fold(&block.From, &block.Where)
}
