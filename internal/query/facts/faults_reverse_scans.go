package facts

import (
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// reversesListedValues finds where MySQL may read an index backwards from one listed value
// to the next, and forwards within each, although the primary key after it must descend.
func reversesListedValues(c *query.Context, block *query.Select) bool {
	if !slices.ContainsFunc(block.OrderBy, func(key query.Order) bool { return key.Desc }) {
		return false
	}
	joined := &query.Select{Where: withSemijoins(block)}
	keys := keyExprs(block.OrderBy)
	for i, key := range keys {
		column := query.AsColumn(named(key))
		if block.OrderBy[i].Desc && column != nil && column.Source.IsBase() && slices.ContainsFunc(column.Source.Table.Indexes, func(index *schema.Index) bool {
			return isAppendedTo(index, column) && mayListKeys(c, joined, column.Source, index, keys[:i])
		}) {
			return true
		}
	}
	return false
}

// withSemijoins returns a block's conditions, with those that it gains once its IN and EXISTS subqueries have become joins.
func withSemijoins(block *query.Select) []query.Expr {
	conditions := Conditions(block)
	for _, condition := range Conditions(block) {
		subquery, ok := condition.(*query.Subquery)
		if !ok || subquery.Negated || !isSemijoin(subquery) {
			continue
		}
		inner := query.FirstSelect(subquery.Query)
		conditions = append(conditions, withSemijoins(inner)...)
		if subquery.Left != nil {
			for i, tested := range query.RowOperands(subquery.Left) {
				conditions = append(conditions, &query.Op{Operator: query.Eq, Args: []query.Expr{tested, inner.Items[min(i, len(inner.Items)-1)].Expr}})
			}
		}
	}
	return conditions
}

// isAppendedTo reports whether InnoDB appends a column to an index, as a part of the primary key.
func isAppendedTo(index *schema.Index, column *query.Column) bool {
	isPart := func(part schema.IndexPart) bool { return part.Column == column.Index() }
	clustered := column.Source.Table.ClusteredIndex()
	return clustered != nil && slices.ContainsFunc(clustered.Parts, isPart) && !slices.ContainsFunc(index.Parts, isPart)
}

// mayListKeys reports whether a range of an index may hold a single value for each of its parts.
// If plain equalities give them all, the server looks the key up instead, and that works.
func mayListKeys(c *query.Context, block *query.Select, table *query.Source, index *schema.Index, sortKeys []query.Expr) bool {
	// A functional or generated part may stand in for any expression.
	isComputed := func(part schema.IndexPart) bool { return part.Column < 0 || table.Columns[part.Column].Def.Generated }
	isSorted := func(part schema.IndexPart) bool {
		return slices.ContainsFunc(sortKeys, func(key query.Expr) bool {
			column := query.AsColumn(named(key))
			if column == nil {
				return isComputed(part)
			}
			return part.Column >= 0 && slices.Contains(equalColumns(block, column), table.Columns[part.Column])
		})
	}
	if !slices.ContainsFunc(index.Parts, isSorted) {
		return false
	}
	others := slices.DeleteFunc(slices.Clone(block.Where), isPlainEquality)
	isListed := false
	for _, part := range index.Parts {
		if isComputed(part) {
			isListed = isListed || len(others) > 0
			continue
		}
		reader := newRangeReader(c, block, table.Columns[part.Column])
		if !reader.hasPoint(block.Where) {
			return false
		}
		isListed = isListed || reader.hasPoint(others)
	}
	return isListed
}

func isPlainEquality(e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && !op.Negated && len(op.Args) <= 2 && slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.IsNull, query.In}, op.Operator)
}

// boundsRowKey finds the id < 9 of a keyset page, which makes a range of the one value beside it.
// The server drops a bound that every value of the key's type meets.
func boundsRowKey(c *query.Context, table *query.Source, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || !slices.Contains([]query.Operator{query.Lt, query.Le, query.Gt, query.Ge}, op.Operator) {
		return false
	}
	lesser, greater := op.Args[0], op.Args[1]
	if op.Operator == query.Gt || op.Operator == query.Ge {
		lesser, greater = greater, lesser
	}
	key := query.AsColumn(lesser)
	bound, isLiteral := greater.(*query.Literal)
	clustered := table.Table.ClusteredIndex()
	if !isLiteral || key == nil || key.Source != table || clustered == nil || clustered.Parts[0].Column != key.Index() {
		return false
	}
	t, slot := ColumnType(c, key), bound.Slot
	if t.Kind != Integer {
		return t.isString() && TypeOf(c, bound).isString()
	}
	bits := min(t.Bits, 63)
	return c.Literals.Test(query.SlotKey("digits within "+strconv.Itoa(bits)+" bits", bound), func(values sqltext.Values) bool {
		n, err := strconv.ParseUint(string(values[slot].Content()), 10, 64)
		return err == nil && n < 1<<bits-1
	})
}
