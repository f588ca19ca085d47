package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

func nullExtendsConstantCall(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Query != nil && NullExtended(block.From, source) && mergesConstantCall(c, source)
	})
}

func mergesConstantCall(c *query.Context, source *query.Source) bool {
	if !Merges(c.Server, source) {
		return false
	}
	body := query.FirstSelect(source.Query)
	// MySQL folds the test of a column that cannot be NULL into a constant.
	isFolded := func(e query.Expr) bool { return isIdleNullTest(c, body, e) }
	computes := func(item *query.Item) bool {
		isComputed := query.Has[*query.Call](item.Expr) || query.Has[*query.Op](item.Expr) || query.Has[*query.Subquery](item.Expr)
		return isComputed && len(query.Columns(item.Expr)) == 0 || anyNode(item.Expr, isFolded)
	}
	return slices.ContainsFunc(body.Items, computes) ||
		slices.ContainsFunc(query.Sources(body.From), func(inner *query.Source) bool { return mergesConstantCall(c, inner) })
}

// isIdleNullTest reports whether e is an IS NULL that the server may fold into FALSE. The server knows of more
// expressions than NotNull does that they are never NULL, so any computed operand counts.
func isIdleNullTest(c *query.Context, block *query.Select, e query.Expr) bool {
	test, isOp := e.(*query.Op)
	tested := nullTested(e)
	return tested != nil && (!isOp || !test.Negated) && (query.AsColumn(tested) == nil || NotNull(c, block, tested))
}

// nullTested returns the operand of IS NULL, IS NOT NULL or ISNULL, and else nil.
func nullTested(e query.Expr) query.Expr {
	if test, ok := asTest(e, query.IsNull); ok {
		return test.Args[0]
	}
	if call, ok := e.(*query.Call); ok && call.Name == "ISNULL" && len(call.Args) == 1 {
		return call.Args[0]
	}
	return nil
}

func isSemijoin(e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	return ok && subquery.Kind != query.Scalar
}

// semijoinsInOuterJoin finds where MySQL keeps the semijoin's duplicates, matches rows that it should not, or crashes.
func semijoinsInOuterJoin(_ *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return slices.ContainsFunc(join.On, isSemijoin) && (join.Outer || NullExtended(block.From, query.Sources(join)[0]))
	})
}

func correlatesInOuterJoin(_ *query.Context, block *query.Select) bool {
	isOuter := func(column *query.Column) bool { return !Contains(block.From, column.Source) }
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return join.Outer && slices.ContainsFunc(join.On, func(e query.Expr) bool { return isSemijoin(e) && slices.ContainsFunc(query.Columns(e), isOuter) })
	})
}

func nullExtendsSemijoin(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return Merges(c.Server, source) && NullExtended(block.From, source) &&
			slices.ContainsFunc(conditionsAfterMerging(c.Server, query.FirstSelect(source.Query)), isSemijoin)
	})
}

// comparesNullExtendedRow finds (a, b) < (1, 2) and (a, b) NOT IN ((1, 2), (3, 4)), which can be true although b is NULL.
// The test may stand in a subquery, of which MySQL makes a join.
func comparesNullExtendedRow(statement *query.Statement) (found bool) {
	nullExtended := map[*query.Source]bool{}
	isNullExtended := func(column *query.Column) bool { return nullExtended[column.Source] }
	query.EachSelect(statement.Root, func(block *query.Select) {
		for _, source := range query.Sources(block.From) {
			nullExtended[source] = NullExtended(block.From, source)
		}
		block.EachInputExpr(func(place *query.Expr) {
			found = found || anyNode(*place, func(node query.Expr) bool {
				op, ok := node.(*query.Op)
				if !ok || !op.Operator.IsComparison() && op.Operator != query.In || len(query.RowOperands(op.Args[0])) < 2 {
					return false
				}
				mustMatch := !op.Negated && (op.Operator == query.Eq || op.Operator == query.In) && slices.Contains(query.Split(*place, query.Or), node)
				return !mustMatch && slices.ContainsFunc(query.Columns(op), isNullExtended)
			})
		})
	})
	return found
}

// isNullExtendedConstant reports whether merging puts a constant, or a subquery that stands for one, in the place of a column that an outer join can make NULL.
func isNullExtendedConstant(c *query.Context, block *query.Select, column *query.Column) bool {
	return column != nil && NullExtended(block.From, column.Source) && len(query.Columns(afterMerging(c.Server, query.Ref(column)))) == 0
}

// takesExtremeOfMissingRow finds where MariaDB computes a merged table's item, such as IFNULL(a, 0), without asking whether the outer join found a row.
func takesExtremeOfMissingRow(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(aggregate *query.Aggregate) bool {
		return hasValueWithoutRow(c, block, query.AsColumn(extremeOperand(aggregate)))
	})
}

// comparesMissingRowsValue finds where the servers do the same as they move a comparison into a subquery.
func comparesMissingRowsValue(c *query.Context, block *query.Select) bool {
	return anyExpr(block, func(e query.Expr) bool {
		in := comparedSubquery(e)
		return in != nil && slices.ContainsFunc(query.Columns(in.Left), func(column *query.Column) bool { return hasValueWithoutRow(c, block, column) })
	})
}

// hasValueWithoutRow reports whether merging puts, in the place of a null-extended column, an expression that NULLs do not make NULL.
func hasValueWithoutRow(c *query.Context, block *query.Select, column *query.Column) bool {
	return column != nil && NullExtended(block.From, column.Source) &&
		!NullWhen(afterMerging(c.Server, query.Ref(column)), func(*query.Column) bool { return true })
}

// looksUpNullExtendedConstant finds where an index is searched for the constant although the outer join found no row.
func looksUpNullExtendedConstant(c *query.Context, block *query.Select) (found bool) {
	query.EachChild(block, func(child *query.Query) {
		found = found || slices.ContainsFunc(query.OuterColumns(*child), func(column *query.Column) bool { return isNullExtendedConstant(c, block, column) })
	})
	return found || slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return slices.ContainsFunc(join.On, func(condition query.Expr) bool {
			return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool {
				return Contains(join.Left, column.Source) && isNullExtendedConstant(c, block, column)
			})
		})
	})
}

// concatenatesMissingRow finds a table that MySQL may read while it plans. GROUP_CONCAT
// then takes its columns for constants, and does not ask whether they are NULL.
func concatenatesMissingRow(c *query.Context, block *query.Select) bool {
	var concatenated []*query.Column
	for _, aggregate := range query.Collect[*query.Aggregate](block) {
		if aggregate.Name == "GROUP_CONCAT" {
			concatenated = append(concatenated, query.Columns(aggregate)...)
		}
	}
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		isJoined := func(column *query.Column) bool { return Contains(join.Right, column.Source) }
		return slices.ContainsFunc(concatenated, isJoined) && nullExtendsOneRow(c, join)
	})
}

// repeatsRowsOfSemijoin finds where MariaDB weeds out duplicates by that row too, and so keeps one with it and one without.
func repeatsRowsOfSemijoin(c *query.Context, e query.Expr) (found bool) {
	if _, block := asSemijoin(e); block != nil {
		query.EachSelect(block, func(inner *query.Select) {
			found = found || slices.ContainsFunc(query.Joins(inner.From), func(join *query.Join) bool { return nullExtendsOneRow(c, join) })
		})
	}
	return found
}

// nullExtendsOneRow reports whether an outer join may add the same row to every row that it matches.
func nullExtendsOneRow(c *query.Context, join *query.Join) bool {
	own := slices.DeleteFunc(slices.Clone(join.On), func(condition query.Expr) bool {
		return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return Contains(join.Left, column.Source) })
	})
	return join.Outer && MatchesAtMostOne(c, join.Right, asLookups(c, own))
}

// testsMergedRowEarly finds LEFT JOIN (SELECT COALESCE(b.n, 1) n FROM a JOIN b) x WHERE x.n IS NULL. MariaDB asks
// the first table whether the row is null-extended, but tests the condition as soon as it has read the second.
func testsMergedRowEarly(statement *query.Statement) bool {
	c := statement.Context
	isNullExtendedJoin := map[*query.Source]bool{}
	var conditions []query.Expr
	query.EachSelect(statement.Root, func(block *query.Select) {
		conditions = append(append(conditions, everyCondition(block)...), block.Having...)
		for _, source := range query.Sources(block.From) {
			if Merges(c.Server, source) && NullExtended(block.From, source) && mergesJoin(c, source) {
				isNullExtendedJoin[source] = true
			}
		}
	})
	var survivesNull func(column *query.Column, within bool) bool
	survivesNull = func(column *query.Column, within bool) bool {
		c.Spend(1)
		within = within && Merges(c.Server, column.Source) || isNullExtendedJoin[column.Source]
		return column.Source.Query != nil && slices.ContainsFunc(query.Leaves(column.Source.Query), func(leaf *query.Select) bool {
			item := leaf.Items[column.Index()].Expr
			inputs := query.Columns(item)
			return within && len(inputs) > 0 && !NullWhen(item, func(*query.Column) bool { return true }) ||
				slices.ContainsFunc(inputs, func(input *query.Column) bool { return survivesNull(input, within) })
		})
	}
	return len(isNullExtendedJoin) > 0 && slices.ContainsFunc(conditions, func(condition query.Expr) bool {
		return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return survivesNull(column, false) })
	})
}

// mergesJoin reports whether merging the source brings in more than one table.
func mergesJoin(c *query.Context, source *query.Source) bool {
	inner := query.Sources(query.FirstSelect(source.Query).From)
	return len(inner) > 1 || len(inner) == 1 && Merges(c.Server, inner[0]) && mergesJoin(c, inner[0])
}

// splitsGroupsAfterOuterJoin finds a table that MariaDB may compute for each key. It can keep the groups
// of the key before, if the outer join finds no row in the first of its tables.
func splitsGroupsAfterOuterJoin(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return join.Outer && !readsOneTable(c.Server, &query.Select{From: join.Right}) &&
			slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return !Contains(join.Right, source) && hasSplitKey(c, source) })
	})
}

// windowsTwiceMergedNull finds where MariaDB's COUNT(x.id) OVER () counts the rows that the outer join did not match.
func windowsTwiceMergedNull(c *query.Context, block *query.Select) bool {
	var isLost func(block *query.Select, column *query.Column, merged int, isNullExtended bool) bool
	isLost = func(block *query.Select, column *query.Column, merged int, isNullExtended bool) bool {
		c.Spend(1)
		if !Merges(c.Server, column.Source) {
			return isNullExtended && merged > 1
		}
		body := query.FirstSelect(column.Source.Query)
		return slices.ContainsFunc(query.Columns(body.Items[column.Index()].Expr), func(inner *query.Column) bool {
			return isLost(body, inner, merged+1, isNullExtended || NullExtended(block.From, column.Source))
		})
	}
	return slices.ContainsFunc(query.Collect[*query.Window](block), func(window *query.Window) bool {
		return slices.ContainsFunc(query.Columns(window), func(column *query.Column) bool { return isLost(block, column, 0, false) })
	})
}

// takesTruthTestToRejectNull finds where the server may make an outer join inner although NULL passes the test.
func takesTruthTestToRejectNull(statement *query.Statement) (found bool) {
	query.EachSelect(statement.Root, func(block *query.Select) {
		isNullExtended := func(column *query.Column) bool {
			return Contains(block.From, column.Source) && NullExtended(block.From, column.Source)
		}
		found = found || slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
			return anyNode(condition, func(node query.Expr) bool {
				test, ok := node.(*query.Op)
				return ok && (test.Operator == query.IsTrue || test.Operator == query.IsFalse) && (test.Negated || node != condition) &&
					slices.ContainsFunc(query.Columns(test), isNullExtended)
			})
		})
	})
	return found
}
