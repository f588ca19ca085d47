package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// A plan may read a computed value from an index, or compute it anew. The two can differ.

func mayRead(generated, column *query.Column) bool {
	return generated != column && generated.Def.MayRead(column.Name)
}

// computedFrom returns the columns of an expression that an index could hold: one that is computed from the rows of one table.
func computedFrom(c *query.Context, e query.Expr) []*query.Column {
	switch e.(type) {
	case *query.Call, *query.Op:
	default:
		return nil
	}
	columns := query.Columns(e)
	for i, column := range columns {
		if merged := query.AsColumn(afterMerging(c.Server, query.Ref(column))); merged != nil {
			columns[i] = merged
		}
	}
	if isTest(e) || slices.ContainsFunc(columns, func(column *query.Column) bool { return !column.Source.IsBase() || column.Source != columns[0].Source }) {
		return nil
	}
	return columns
}

// standIns returns the indexed generated columns that may have been declared as an expression of these columns.
func standIns(columns []*query.Column) (found []*query.Column) {
	if len(columns) == 0 {
		return nil
	}
	for _, other := range columns[0].Source.Columns {
		if !slices.ContainsFunc(columns, func(column *query.Column) bool { return !mayRead(other, column) }) && IsIndexed(other) {
			found = append(found, other)
		}
	}
	return found
}

// mayBeIndexed reports whether a functional index, or one on a generated column, may hold an expression.
func mayBeIndexed(c *query.Context, e query.Expr) bool {
	columns := computedFrom(c, afterMerging(c.Server, e))
	return len(columns) > 0 && (len(standIns(columns)) > 0 || slices.ContainsFunc(columns[0].Source.Table.Indexes, isFunctional))
}

// substitutesGeneratedColumn finds an expression that MySQL may replace by a generated column, whose type and collation then apply.
// The usual index on j->>'$.name' is one: it ignores case, and the expression does not.
func substitutesGeneratedColumn(c *query.Context, block *query.Select) bool {
	isReplaced := func(e query.Expr) bool {
		e = afterMerging(c.Server, e)
		columns := computedFrom(c, e)
		// An index holds what was computed in the writer's time zone.
		if slices.ContainsFunc(columns, isTimestampColumn) {
			return mayBeIndexed(c, e)
		}
		return slices.ContainsFunc(standIns(columns), func(generated *query.Column) bool {
			value, held := TypeOf(c, e), ColumnType(c, generated)
			return value.Kind == Unknown || value.Kind != held.Kind || value.Scale != held.Scale || collateApart(value, held) || isDeclaredAs(held, "char")
		})
	}
	comparesReplaced := func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		return ok && isComparison(op) && slices.ContainsFunc(op.Args, isReplaced)
	}
	return slices.ContainsFunc(slices.Concat(block.GroupBy, keyExprs(block.OrderBy)), isReplaced) ||
		slices.ContainsFunc(slices.Concat(everyCondition(block), block.Having), func(condition query.Expr) bool { return anyNode(condition, comparesReplaced) })
}

// indexesLocalTime finds a virtual column such as DATE(ts), which a scan computes in the reader's time zone.
func indexesLocalTime(_ *query.Context, e query.Expr) bool {
	column := query.AsColumn(e)
	if column == nil || !column.Source.IsBase() || !column.Def.Virtual || isTimestampColumn(column) || !IsIndexed(column) {
		return false
	}
	read := []*query.Column{column}
	for i := 0; i < len(read); i++ {
		for _, other := range column.Source.Columns {
			if read[i].Def.Virtual && mayRead(read[i], other) && !slices.Contains(read, other) {
				read = append(read, other)
			}
		}
	}
	return slices.ContainsFunc(read, isTimestampColumn)
}

func isTimestampColumn(column *query.Column) bool { return column.Def.Type == "timestamp" }

func isFunctional(index *schema.Index) bool {
	return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column < 0 })
}
