package facts

import (
	"cmp"
	"math"
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// splitsGroupsForSubquery finds where MariaDB may compute a grouped table anew for each key that a subquery supplies.
// Its rows then have the same addresses each time, and are weeded out as duplicates.
func splitsGroupsForSubquery(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		subquery, ok := condition.(*query.Subquery)
		if !ok || subquery.Negated || subquery.Kind == query.Scalar {
			return false
		}
		if body, ok := subquery.Query.(*query.Select); ok && IsPlain(body) {
			return slices.ContainsFunc(query.Columns(subquery), func(column *query.Column) bool { return Contains(block.From, column.Source) && isSplitKey(c, column) })
		}
		return subquery.Left != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
			return len(query.OuterColumns(leaf)) > 0 && slices.ContainsFunc(ItemExprs(leaf), func(item query.Expr) bool { return isSplitKey(c, query.AsColumn(item)) })
		})
	})
}

// splitsGroupsForComparison finds a subquery that is no semijoin, and is matched on the key of such a table, which a correlation or a join supplies.
// MariaDB may test the groups of the row before, or none.
func splitsGroupsForComparison(c *query.Context, block *query.Select) bool {
	isKey := func(e query.Expr) bool { return isSplitKey(c, query.AsColumn(afterMerging(c.Server, e))) }
	isJoined := func(leaf *query.Select) bool { return len(query.Joins(leaf.From)) > 0 }
	selectsKey := func(leaf *query.Select) bool {
		return (len(query.OuterColumns(leaf)) > 0 || isJoined(leaf)) && slices.ContainsFunc(ItemExprs(leaf), isKey)
	}
	// MariaDB makes such an IN of an EXISTS.
	correlatesKey := func(leaf *query.Select) bool {
		return isJoined(leaf) && slices.ContainsFunc(Conditions(leaf), func(condition query.Expr) bool {
			equality, ok := query.AsOp(condition, query.Eq)
			return ok && slices.ContainsFunc(equality.Args, isKey) &&
				slices.ContainsFunc(query.Columns(equality), func(column *query.Column) bool { return !Contains(leaf.From, column.Source) })
		})
	}
	return anyComparedBranch(block, selectsKey) || anyExpr(block, func(node query.Expr) bool {
		test, ok := node.(*query.Subquery)
		return ok && test.Kind == query.Exists && (test.Negated || !slices.Contains(Conditions(block), node)) && slices.ContainsFunc(query.Leaves(test.Query), correlatesKey)
	})
}

// splitsSemijoinInSemijoin finds such a table that has a semijoin, and is read by one. MariaDB may crash as it plans the inner one again.
func splitsSemijoinInSemijoin(c *query.Context, block *query.Select) bool {
	splitsSemijoin := func(column *query.Column) bool {
		column = query.AsColumn(afterMerging(c.Server, query.Ref(column)))
		return isSplitKey(c, column) && slices.ContainsFunc(conditionsAfterMerging(c.Server, query.FirstSelect(column.Source.Query)), isSemijoin)
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		subquery, ok := condition.(*query.Subquery)
		return ok && isSemijoin(subquery) && anyExpr(query.FirstSelect(subquery.Query), func(e query.Expr) bool {
			return query.AsColumn(e) != nil && splitsSemijoin(query.AsColumn(e))
		})
	})
}

// findsNullInEmptyUnion finds where MariaDB gives NULL for NULL IN (...), and not FALSE, if it knows while it plans that no branch has a row.
func findsNullInEmptyUnion(c *query.Context, block *query.Select) (found bool) {
	// Other engines keep a count of their rows, and a derived table may have a filter of its own.
	mayBeKnownEmpty := func(source *query.Source) bool { return !source.IsBase() || !isInnoDB(source) }
	mustBeRead := func(leaf *query.Select) bool {
		return len(Conditions(leaf))+len(leaf.Having) == 0 && !slices.ContainsFunc(query.Sources(leaf.From), mayBeKnownEmpty)
	}
	block.EachOutputExpr(func(place *query.Expr) {
		found = found || anyNode(*place, func(node query.Expr) bool {
			in := comparedSubquery(node)
			return in != nil && len(query.Leaves(in.Query)) > 1 && !slices.ContainsFunc(query.Leaves(in.Query), mustBeRead) &&
				slices.ContainsFunc(query.RowOperands(in.Left), func(tested query.Expr) bool { return !NotNull(c, block, tested) })
		})
	})
	return found
}

// splitsGroupsOfNull finds where MariaDB may compute a grouped table anew for each key, and finds no rows for a NULL that it has to convert.
func splitsGroupsOfNull(c *query.Context, e query.Expr) bool {
	op, ok := query.AsOp(e, query.NullSafeEq)
	misses := func(key, value query.Expr) bool {
		a, b := TypeOf(c, key), TypeOf(c, value)
		return isSplitKey(c, query.AsColumn(afterMerging(c.Server, key))) && len(query.Columns(value)) > 0 && (!sameDeclaration(a.Declared, b.Declared) || !SameValues(a, b))
	}
	return ok && (misses(op.Args[0], op.Args[1]) || misses(op.Args[1], op.Args[0]))
}

// splitsGroupsAfterOffset finds a table that MariaDB takes to have no LIMIT, since the sum with its OFFSET overflows, and so may compute for each key.
func splitsGroupsAfterOffset(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		body, ok := source.Query.(*query.Select)
		return ok && body.Offset != nil && (len(body.GroupBy) > 0 || body.Windowed()) && !IsAtMost(c, body.Limit, math.MaxInt64)
	})
}

// takesOneFromExists finds where MySQL materialises an uncorrelated EXISTS as the constant 1, and reads that table in place of
// a 1 that a string is compared with. The comparison then waits for that table, and so leaves its own semijoin or outer join.
func takesOneFromExists(statement *query.Statement) bool {
	isUncorrelated := func(e query.Expr) bool {
		exists, ok := e.(*query.Subquery)
		return ok && exists.Kind == query.Exists && !exists.Negated && len(query.OuterColumns(exists.Query)) == 0
	}
	isString := func(e query.Expr) bool {
		kind := TypeOf(statement.Context, e).Kind
		return query.AsColumn(e) != nil && (kind == Text || kind == Binary)
	}
	isInteger := func(e query.Expr) bool { return IsConstant(e) && TypeOf(statement.Context, e).Kind == Integer }
	var exists, compares bool
	query.EachSelect(statement.Root, func(block *query.Select) {
		exists = exists || slices.ContainsFunc(Conditions(block), isUncorrelated)
	})
	query.EachSelect(statement.Root, func(block *query.Select) {
		compares = compares || exists && anyExpr(block, func(e query.Expr) bool {
			op, ok := e.(*query.Op)
			return ok && slices.ContainsFunc(op.Args, isString) && slices.ContainsFunc(op.Args, isInteger)
		})
	})
	return compares
}

// isSplitKey reports whether a derived table is grouped by a column, and an index could find one group's rows.
func isSplitKey(c *query.Context, column *query.Column) bool {
	if column == nil {
		return false
	}
	body, ok := column.Source.Query.(*query.Select)
	if !ok {
		return false
	}
	key := query.AsColumn(afterMerging(c.Server, body.Items[column.Index()].Expr))
	isKey := func(e query.Expr) bool { return query.AsColumn(afterMerging(c.Server, e)) == key }
	return key != nil && key.Source.IsBase() && IsIndexed(key) && slices.ContainsFunc(body.GroupBy, isKey)
}

// limitsExistsToNothing finds a LIMIT 0 that MariaDB overlooks when it is a parameter.
func limitsExistsToNothing(c *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind != query.Exists {
		return false
	}
	limit := subquery.Query.Ending().Limit
	return limit != nil && c.Literals.IsBound(limit.Slot) && IsAtMost(c, limit, 0)
}

// semijoinsSetDifference finds where MySQL loses the rows of a derived table of which the subquery needs only the first.
func semijoinsSetDifference(_ *query.Context, e query.Expr) bool {
	_, block := asSemijoin(e)
	return block != nil && slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return !OnlyUnions(source.Query) })
}

// overlooksNullBeyondRange finds where MariaDB answers FALSE, and not NULL, for a value that the materialised subquery's column cannot hold.
func overlooksNullBeyondRange(c *query.Context, block *query.Select) bool {
	var selected []query.Expr
	block.EachOutputExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			selected = append(selected, node)
			return true
		})
	})
	return anyExpr(block, func(node query.Expr) bool {
		in := comparedSubquery(node)
		if in == nil || !in.Negated && in.Kind != query.All && !slices.Contains(selected, node) {
			return false
		}
		return slices.ContainsFunc(query.Leaves(in.Query), func(leaf *query.Select) bool {
			for i, tested := range query.RowOperands(in.Left) {
				item := leaf.Items[i].Expr
				value, key := unpadded(TypeOf(c, tested)), unpadded(TypeOf(c, item))
				if (exceeds(value, key) || value.IsDated() && key.IsDated() && !holdsAll(key, value)) && !NotNull(c, leaf, item) {
					return true
				}
			}
			return false
		})
	})
}

// exceeds reports whether an integer type has values that another cannot hold.
func exceeds(t, other Type) bool {
	return t.Kind == Integer && other.Kind == Integer && (t.Bits > other.Bits || !t.Unsigned && other.Unsigned)
}

// refusesMatchedSubquery finds where MariaDB makes an IN of the EXISTS, and takes the inner subquery's one row for a LIMIT of that IN.
func refusesMatchedSubquery(_ *query.Context, e query.Expr) bool {
	exists, block := asSemijoin(e)
	if block == nil || exists.Kind != query.Exists {
		return false
	}
	isEnclosing := func(column *query.Column) bool { return !Contains(block.From, column.Source) }
	return slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
		equality, ok := query.AsOp(condition, query.Eq)
		return ok && slices.ContainsFunc(equality.Args, func(arg query.Expr) bool {
			return query.Has[*query.Subquery](arg) && slices.ContainsFunc(query.Columns(arg), isEnclosing)
		})
	})
}

// roundsCachedQuotient finds where the further digits of a subquery's quotient show. MariaDB has
// them for the row that runs the subquery, and not for those that its cache serves.
// Beside an exact number, and in the result, both are rounded alike.
func roundsCachedQuotient(c *query.Context, e query.Expr) bool {
	var isCached func(operand query.Expr) bool
	isCached = func(operand query.Expr) bool {
		switch operand := operand.(type) {
		case *query.Op:
			return slices.Contains([]query.Operator{query.Add, query.Subtract, query.Negate}, operand.Operator) && slices.ContainsFunc(operand.Args, isCached)
		case *query.Subquery:
			return operand.Kind == query.Scalar && hasHiddenDigits(c, query.FirstSelect(operand.Query).Items[0].Expr) && len(query.OuterColumns(operand.Query)) > 0
		}
		return slices.ContainsFunc(Choices(operand), isCached)
	}
	var operands []query.Expr
	switch e := e.(type) {
	case *query.Op:
		isInexact := func(arg query.Expr) bool { return !TypeOf(c, arg).IsExact() && !isCached(arg) }
		if e.Operator == query.Multiply || e.Operator == query.Divide || e.Operator.IsComparison() && slices.ContainsFunc(e.Args, isCached) && slices.ContainsFunc(e.Args, isInexact) {
			operands = e.Args
		}
	case *query.Call:
		if len(Choices(e)) == 0 {
			operands = e.Args
		}
	}
	return slices.ContainsFunc(operands, isCached)
}

// wholeResults are the functions that round or give a double, so that a temporary table holds all of their result.
var wholeResults = []string{"ROUND", "TRUNCATE", "FLOOR", "CEIL", "CEILING", "CAST",
	"SIN", "COS", "TAN", "ASIN", "ACOS", "ATAN", "ATAN2", "RADIANS", "DEGREES", "SQRT", "POW", "POWER", "EXP", "LN", "LOG", "LOG2", "LOG10"}

// hasHiddenDigits reports whether a value comes from a quotient of exact numbers, and is not rounded since.
func hasHiddenDigits(c *query.Context, e query.Expr) (found bool) {
	if call, ok := e.(*query.Call); ok && slices.Contains(wholeResults, call.Name) {
		return false
	}
	// A function's float may only choose the result, as in IF.
	_, isCall := e.(*query.Call)
	isFloat := false
	query.EachOperand(e, func(operand *query.Expr) {
		found, isFloat = found || hasHiddenDigits(c, *operand), isFloat || !isCall && TypeOf(c, *operand).Kind == Float
	})
	return !isFloat && (found || isQuotient(e))
}

// keepsNullOfGroupedTimestamp finds where MariaDB may move the comparison into the subquery's HAVING.
// In a union it loses a match there even if that branch has no NULL.
func keepsNullOfGroupedTimestamp(c *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		return len(leaf.GroupBy)+len(leaf.Having) > 0 && slices.ContainsFunc(leaf.Items, func(item *query.Item) bool {
			return TypeOf(c, item.Expr).Kind == Timestamp &&
				(query.Query(leaf) != subquery.Query || !NotNull(c, leaf, cmp.Or(extremeOperand(item.Expr), item.Expr)))
		})
	})
}

// cachesExtremeOfUnion finds where MariaDB compares with the least or greatest value, and its cache of those forgets whether there was one.
func cachesExtremeOfUnion(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && subquery.Kind != query.InSubquery && subquery.Compare != query.Eq && subquery.Compare != query.Ne &&
		len(query.Leaves(subquery.Query)) > 1 && len(query.OuterColumns(subquery.Query)) > 0
}

// comparesWithMixedUnion finds where the servers compare either with each branch as its own type, or with the union's strings.
func comparesWithMixedUnion(c *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	if subquery == nil {
		return false
	}
	leaves := query.Leaves(subquery.Query)
	for i := range subquery.Query.Width() {
		has := func(test func(Type) bool) bool {
			return slices.ContainsFunc(leaves, func(leaf *query.Select) bool { return test(TypeOf(c, leaf.Items[i].Expr)) })
		}
		if has(Type.isNumber) && has(Type.isString) {
			return true
		}
	}
	return false
}

// readsOuterKeyUnderOr finds p = o.id AND (p = 1 AND p + 0 = 1 OR ...). MariaDB reads o.id for p, although it materialises the subquery before it has a row of o.
func readsOuterKeyUnderOr(_ *query.Context, e query.Expr) bool {
	_, block := asSemijoin(e)
	if block == nil {
		return false
	}
	isMatched := func(column *query.Column) bool {
		return len(equalColumns(block, column)) > 1 || slices.ContainsFunc(ItemExprs(block), func(item query.Expr) bool { return comparedSubquery(e) != nil && query.AsColumn(item) == column })
	}
	fixesAndReads := func(side query.Expr) bool {
		conjuncts := query.Split(side, query.And)
		return slices.ContainsFunc(conjuncts, func(conjunct query.Expr) bool {
			return slices.ContainsFunc(matchedColumns(conjunct), func(column *query.Column) bool {
				return column != nil && isMatched(column) &&
					slices.ContainsFunc(conjuncts, func(other query.Expr) bool { return other != conjunct && slices.Contains(query.Columns(other), column) })
			})
		})
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			or, ok := query.AsOp(node, query.Or)
			return ok && slices.ContainsFunc(or.Args, fixesAndReads)
		})
	})
}

// mergesSemijoinIntoSemijoin finds where MariaDB materialises the two together, and drops the equality of the inner one.
func mergesSemijoinIntoSemijoin(c *query.Context, e query.Expr) bool {
	_, block := asSemijoin(e)
	isCorrelated := func(condition query.Expr) bool {
		_, inner := asSemijoin(condition)
		return inner != nil && len(query.OuterColumns(inner)) > 0
	}
	return block != nil && slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return Merges(c.Server, source) && slices.ContainsFunc(conditionsAfterMerging(c.Server, query.FirstSelect(source.Query)), isCorrelated)
	})
}
