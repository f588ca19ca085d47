package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// For a subquery that bounds an indexed column by the enclosing row, a server may choose a range anew for
// each such row. EXPLAIN says "Range checked for each record".

// dynamicallyRanged returns the one table of such a subquery, or nil.
func dynamicallyRanged(block *query.Select) *query.Source {
	table, ok := block.From.(*query.Source)
	if ok && table.IsBase() && slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
		columns := query.Columns(condition)
		return !isPlainEquality(condition) && slices.ContainsFunc(columns, func(column *query.Column) bool { return column.Source != table }) &&
			slices.ContainsFunc(columns, func(column *query.Column) bool { return column.Source == table && IsIndexed(column) })
	}) {
		return table
	}
	return nil
}

func readsOnly(e query.Expr, table *query.Source) bool {
	return !slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return column.Source != table })
}

func testsOfPart(block *query.Select, table *query.Source, part schema.IndexPart) []query.Expr {
	return slices.DeleteFunc(slices.Clone(block.Where), func(e query.Expr) bool {
		return part.Column < 0 || !slices.Contains(query.Columns(e), table.Columns[part.Column])
	})
}

// isLookedUp reports whether an equality gives an index's first part. The server then searches by that, and needs no range.
func isLookedUp(block *query.Select, table *query.Source, index *schema.Index) bool {
	return slices.ContainsFunc(testsOfPart(block, table, index.Parts[0]), func(e query.Expr) bool {
		op, ok := query.AsOp(e, query.Eq)
		looksUp := func(key, value query.Expr) bool {
			return query.AsColumn(key) == table.Columns[index.Parts[0].Column] &&
				!slices.ContainsFunc(query.Columns(value), func(column *query.Column) bool { return column.Source == table })
		}
		return ok && (looksUp(op.Args[0], op.Args[1]) || looksUp(op.Args[1], op.Args[0]))
	})
}

// skipsInDynamicRange finds where MySQL may take a skip scan for that range, of which only the first run finds rows.
func skipsInDynamicRange(_ *query.Context, block *query.Select) bool {
	table := dynamicallyRanged(block)
	return table != nil && slices.ContainsFunc(table.Table.Indexes, func(index *schema.Index) bool {
		return covers(index, table, block) && !isLookedUp(block, table, index) &&
			slices.ContainsFunc(withAppendedParts(table, index)[1:], func(part schema.IndexPart) bool {
				return slices.ContainsFunc(testsOfPart(block, table, part), func(e query.Expr) bool { return readsOnly(e, table) })
			})
	})
}

// sortsByReplacedRange finds where the server drops a sort for the order of one range, and then reads another.
func sortsByReplacedRange(c *query.Context, block *query.Select) bool {
	table := dynamicallyRanged(block)
	// MariaDB gives up even a look-up for the order, and keeps the range that it made for the first enclosing row.
	if table == nil || c.Server.Flavor != engine.MariaDB &&
		slices.ContainsFunc(table.Table.Indexes, func(index *schema.Index) bool { return isLookedUp(block, table, index) }) {
		return false
	}
	return slices.ContainsFunc(slices.Concat(block.GroupBy, keyExprs(block.OrderBy)), func(key query.Expr) bool {
		column := query.AsColumn(named(key))
		return column != nil && IsIndexed(column) && slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
			return slices.Contains(query.Columns(condition), column) && readsOnly(condition, table)
		})
	})
}
