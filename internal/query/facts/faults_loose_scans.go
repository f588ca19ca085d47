package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// A loose scan jumps from group to group in an index, and reads only a row or two of each.

type looseScan struct {
	table *query.Source
	index *schema.Index
	// keys are what the block groups by, or takes the distinct values of.
	keys []query.Expr
	// conditions include those of HAVING, which the server may move into WHERE.
	conditions []query.Expr
}

// anyLooseScan tests each loose scan that might serve the block.
func anyLooseScan(c *query.Context, block *query.Select, test func(looseScan) bool) bool {
	table, ok := block.From.(*query.Source)
	if !ok || !table.IsBase() {
		return false
	}
	scan := looseScan{table: table, keys: slices.Clone(block.GroupBy), conditions: slices.Concat(block.Where, block.Having)}
	if block.Distinct && !block.Grouped() {
		scan.keys = ItemExprs(block)
	}
	for _, aggregate := range query.Collect[*query.Aggregate](block) {
		if aggregate.Distinct {
			scan.keys = append(scan.keys, aggregate.Args...)
		} else if extremeOperand(aggregate) == nil {
			return false
		}
	}
	return slices.ContainsFunc(table.Table.Indexes, func(index *schema.Index) bool {
		scan.index = index
		return index.Parts[0].Column >= 0 && scan.isKey(c, scan.first()) && covers(index, table, block) && test(scan)
	})
}

func (s looseScan) first() *query.Column { return s.table.Columns[s.index.Parts[0].Column] }

func (s looseScan) isKey(c *query.Context, column *query.Column) bool {
	return c.IndexOf(s.keys, query.Ref(column)) >= 0
}

func (s looseScan) readBy(condition query.Expr) []*query.Column {
	return slices.DeleteFunc(query.Columns(condition), func(column *query.Column) bool { return column.Source != s.table })
}

// skipsGroupsUnderOr finds where MariaDB misses or repeats groups, since an OR gives the later column other ranges in some of them.
func skipsGroupsUnderOr(c *query.Context, block *query.Select) bool {
	return anyLooseScan(c, block, func(scan looseScan) bool {
		joinsColumns := func(e query.Expr) bool {
			_, isOr := query.AsOp(e, query.Or)
			return isOr && len(scan.readBy(e)) > 1
		}
		return slices.ContainsFunc(scan.conditions, func(condition query.Expr) bool {
			or, isOr := query.AsOp(condition, query.Or)
			if isOr && len(scan.conditions) == 1 {
				return slices.ContainsFunc(or.Args, func(term query.Expr) bool { return anyNode(term, joinsColumns) })
			}
			return anyNode(condition, joinsColumns)
		})
	})
}

// repeatsGroupsPerRange finds where MariaDB goes through the groups once for each range of a later column, as in a IN (1, 2) AND b <> 4.
func repeatsGroupsPerRange(c *query.Context, block *query.Select) bool {
	return anyLooseScan(c, block, func(scan looseScan) bool {
		hasGaps := func(e query.Expr) bool {
			op, ok := e.(*query.Op)
			return ok && (op.Operator == query.Ne || op.Operator == query.Not || op.Negated && (op.Operator == query.In || op.Operator == query.Between)) &&
				slices.ContainsFunc(scan.readBy(op), func(column *query.Column) bool { return column != scan.first() })
		}
		return slices.ContainsFunc(scan.conditions, func(condition query.Expr) bool { return slices.Contains(scan.readBy(condition), scan.first()) }) &&
			slices.ContainsFunc(scan.conditions, func(condition query.Expr) bool { return anyNode(condition, hasGaps) })
	})
}

// testsFirstOfListedKeys finds where MySQL reads only the first row of a group that has a listed
// value in a later column. If that row fails another test of that column, the group is lost.
func testsFirstOfListedKeys(c *query.Context, block *query.Select) bool {
	return anyLooseScan(c, block, func(scan looseScan) bool {
		lists := slices.DeleteFunc(slices.Clone(block.Where), isPlainEquality)
		return slices.ContainsFunc(scan.readBy(&query.Op{Operator: query.And, Args: block.Where}), func(column *query.Column) bool {
			testsFurther := func(e query.Expr) bool { return slices.Contains(query.Columns(e), column) && !isRangeOf(column, e) }
			return !scan.isKey(c, column) && slices.ContainsFunc(block.Where, testsFurther) && newRangeReader(c, block, column).hasPoint(lists)
		})
	})
}

// testsOneSpellingOfGroup finds BINARY s = 'b' with GROUP BY s, which loses the group if its first row has 'B'.
func testsOneSpellingOfGroup(c *query.Context, block *query.Select) bool {
	return anyLooseScan(c, block, func(scan looseScan) bool {
		isStringKey := func(column *query.Column) bool { return ColumnType(c, column).Kind == Text && scan.isKey(c, column) }
		return slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
			return slices.ContainsFunc(scan.readBy(condition), isStringKey) && !RespectsEquality(c, condition)
		}) && !Determine(c, block, scan.keys).determined[scan.table]
	})
}

// misreadsRangeOfExtreme finds MIN(b) beside b IS NULL OR b > 0, for which MySQL answers with the NULL, and beside b = a or b > 2 OR a > 0, which lose groups.
func misreadsRangeOfExtreme(c *query.Context, block *query.Select) bool {
	return anyLooseScan(c, block, func(scan looseScan) bool {
		return slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(aggregate *query.Aggregate) bool {
			column := query.AsColumn(extremeOperand(aggregate))
			return column != nil && slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
				return anyNode(condition, func(node query.Expr) bool {
					op, ok := node.(*query.Op)
					if ok && op.Operator == query.Or {
						return slices.Contains(scan.readBy(op), column) && len(scan.readBy(op)) > 1
					}
					if !ok || !slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return query.AsColumn(arg) == column }) {
						return false
					}
					testsNull := op.Operator == query.IsNull && !op.Negated || op.Operator == query.NullSafeEq
					return testsNull && node != condition && aggregate.Name == "MIN" || op.Operator == query.Eq && len(scan.readBy(op)) > 1
				})
			})
		})
	})
}

// isRangeOf reports whether a condition only compares the column with constants, so that an index's ranges say all of it.
func isRangeOf(column *query.Column, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if ok && isJunction(op) {
		return !slices.ContainsFunc(op.Args, func(term query.Expr) bool { return !isRangeOf(column, term) })
	}
	return ok && (isComparison(op) || op.Operator == query.IsNull) &&
		!slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return query.AsColumn(arg) != column && !IsConstant(arg) })
}

// covers reports whether an index holds all that the block reads from its table.
func covers(index *schema.Index, table *query.Source, block *query.Select) bool {
	return !anyExpr(block, func(node query.Expr) bool {
		column := query.AsColumn(node)
		return column != nil && column.Source == table && !isAppendedTo(index, column) &&
			!slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() })
	})
}
