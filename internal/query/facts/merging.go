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
	if filtersByPrefix(rewritten) && !filtersByPrefix(original) {
		return "an answer that depends on " + prefixSearch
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
