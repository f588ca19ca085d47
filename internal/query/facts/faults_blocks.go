package facts

import (
	"slices"
	"strings"
	"sync"

	"github.com/planwright/planwright/internal/query"
)

// sharesSetDifference finds where MySQL's second reference sees the rows that the operator took away.
func sharesSetDifference(statement *query.Statement) bool {
	return slices.ContainsFunc(statement.SharedCTEs(), func(group []*query.Source) bool { return !OnlyUnions(group[0].Query) })
}

// spellsQuotient finds a set operation that makes a string or a double of a quotient or an average.
// That has nine digits for each declared four, unless a temporary table has rounded it before.
func spellsQuotient(statement *query.Statement) bool {
	// The average of doubles is a double itself, and is not rounded.
	isExact := func(e query.Expr) bool { return isQuotient(e) && !isDouble(statement.Context, e) }
	return unitesAsString(statement, isQuotient) || anyUnitedColumn(statement.Root, func(_ *query.SetOp, _ int, column []query.Expr) bool {
		return slices.ContainsFunc(column, isExact) && slices.ContainsFunc(column, func(e query.Expr) bool { return isDouble(statement.Context, e) })
	})
}

// widensStoredQuotient finds a quotient that its branch may or may not store, beside a branch with more decimals.
func widensStoredQuotient(statement *query.Statement) bool {
	c := statement.Context
	return anyUnitedColumn(statement.Root, func(set *query.SetOp, _ int, column []query.Expr) bool {
		widest := sync.OnceValue(func() (scale int) {
			for _, e := range column {
				scale = max(scale, leastScale(c, e))
			}
			return scale
		})
		for i, leaf := range query.Leaves(set) {
			// What is computed from an aggregate is not part of the table that makes the groups.
			mayStore := leaf.Distinct || leaf.Windowed() || len(leaf.OrderBy) > 0 || len(leaf.GroupBy) > 0 && !query.Has[*query.Aggregate](column[i])
			if mayStore && anyNode(column[i], isQuotient) && leastScale(c, column[i]) < widest() {
				return true
			}
		}
		return false
	})
}

// leastScale returns how many decimals a number is known to be declared with.
func leastScale(c *query.Context, e query.Expr) (scale int) {
	c.Spend(1)
	if t := TypeOf(c, e); t.IsExact() {
		return t.Scale
	}
	var operands []query.Expr
	switch e := e.(type) {
	case *query.ColumnRef:
		if e.Column.Source.Query != nil {
			operands = definitionsOf(e)
		}
	case *query.Aggregate:
		if operands = e.Args; e.Name == "AVG" {
			return leastScale(c, e.Args[0]) + c.DivPrecision
		}
	case *query.Op:
		if operands = e.Args; e.Operator == query.Divide {
			return leastScale(c, e.Args[0]) + c.DivPrecision
		}
	case *query.Call:
		operands = Choices(e)
	}
	for _, operand := range operands {
		scale = max(scale, leastScale(c, operand))
	}
	return scale
}

// spellsUnitedFloat finds where the width of a string, which follows from those of its branches, decides how many digits MySQL prints.
func spellsUnitedFloat(statement *query.Statement) bool {
	return unitesAsString(statement, func(e query.Expr) bool { return TypeOf(statement.Context, e).Kind == Float })
}

// unitesAsString reports whether a set operation makes a string of a number that passes the test.
func unitesAsString(statement *query.Statement, test func(query.Expr) bool) bool {
	isNoNumber := func(e query.Expr) bool {
		t := roughType(statement.Context, e)
		return t.isString() || t.IsTemporal() || isDeclaredAs(t, "enum", "set")
	}
	return anyUnitedColumn(statement.Root, func(set *query.SetOp, index int, column []query.Expr) bool {
		return slices.ContainsFunc(column, test) && (slices.ContainsFunc(column, isNoNumber) || unitesOnlyNulls(set, index))
	})
}

// anyUnitedColumn tests what the branches select for each column of each set operation.
func anyUnitedColumn(q query.Query, test func(set *query.SetOp, index int, column []query.Expr) bool) (found bool) {
	set, isSet := q.(*query.SetOp)
	for i := 0; isSet && i < q.Width(); i++ {
		var column []query.Expr
		for _, leaf := range query.Leaves(q) {
			column = append(column, leaf.Items[i].Expr)
		}
		found = found || test(set, i, column)
	}
	query.EachChild(q, func(child *query.Query) { found = found || anyUnitedColumn(*child, test) })
	return found
}

// unitesOnlyNulls reports whether a set operation, at any depth, has nothing but a bare NULL in a column. That makes it a string.
func unitesOnlyNulls(q query.Query, index int) bool {
	set, ok := q.(*query.SetOp)
	return ok && (!slices.ContainsFunc(query.Leaves(set), func(leaf *query.Select) bool { return !query.Identical(leaf.Items[index].Expr, null) }) ||
		slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return unitesOnlyNulls(branch, index) }))
}

func isQuotient(e query.Expr) bool {
	switch e := e.(type) {
	case *query.Aggregate:
		return e.Name == "AVG"
	case *query.Subquery:
		return e.Kind == query.Scalar && isQuotient(query.FirstSelect(e.Query).Items[0].Expr)
	}
	_, divides := query.AsOp(e, query.Divide)
	return divides
}

// filtersStoredQuotient finds a HAVING that sees a quotient's further digits, unless a temporary table has held it.
func filtersStoredQuotient(c *query.Context, block *query.Select) bool {
	return !block.Grouped() && slices.ContainsFunc(block.Having, func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			ref, ok := node.(*query.ItemRef)
			return ok && hasHiddenDigits(c, ref.Item.Expr)
		})
	})
}

// subtractsNullable finds where MySQL stores a NULL in a column that takes none, and compares what was there before.
func subtractsNullable(statement *query.Statement) bool {
	var mixes func(q query.Query) bool
	mixes = func(q query.Query) (found bool) {
		if set, ok := q.(*query.SetOp); ok && set.Operator != query.Union && set.Operator != query.UnionAll {
			leaves := query.Leaves(set)
			for i := range set.Width() {
				notNull := func(leaf *query.Select) bool { return NotNull(statement.Context, leaf, leaf.Items[i].Expr) }
				found = found || slices.ContainsFunc(leaves, func(leaf *query.Select) bool { return notNull(leaf) != notNull(leaves[0]) })
			}
		}
		query.EachChild(q, func(child *query.Query) { found = found || mixes(*child) })
		return found
	}
	return mixes(statement.Root)
}

// streamsSortedGroups finds where MySQL sends a branch's rows straight to the
// client, and computes SUM(a) + 1 from the aggregate's state instead of the sorted row.
func streamsSortedGroups(statement *query.Statement) bool {
	set, ok := statement.Root.(*query.SetOp)
	if !ok || set.Operator != query.UnionAll || len(set.OrderBy) > 0 {
		return false
	}
	return slices.ContainsFunc(query.Leaves(set), func(leaf *query.Select) bool {
		return len(leaf.OrderBy) > 0 && len(leaf.GroupBy) > 0 && slices.ContainsFunc(leaf.Items, func(item *query.Item) bool {
			_, bare := item.Expr.(*query.Aggregate)
			return !bare && query.Has[*query.Aggregate](item.Expr)
		})
	})
}

// blursRollup finds where a total's NULL is lost, is not sorted, or is given to only one of two items.
func blursRollup(c *query.Context, block *query.Select) bool {
	return block.Rollup && (block.Distinct || slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool {
		return len(block.OrderBy) > 0 && IsConstant(afterMerging(c.Server, key)) ||
			len(slices.DeleteFunc(ItemExprs(block), func(e query.Expr) bool { return !query.Identical(e, key) })) > 1
	}))
}

// sortsRollupByName finds ORDER BY b.x beside a.x, which MySQL matches with the keys by a name or an alias alone.
func sortsRollupByName(c *query.Context, block *query.Select) bool {
	if !block.Rollup || len(block.OrderBy) == 0 {
		return false
	}
	keyNamed, found := map[string]int{}, false
	note := func(name string, key int) {
		earlier, taken := keyNamed[strings.ToLower(name)]
		keyNamed[strings.ToLower(name)], found = key, found || taken && earlier != key
	}
	for i, key := range block.GroupBy {
		for _, column := range []*query.Column{query.AsColumn(key), query.AsColumn(afterMerging(c.Server, key))} {
			if column != nil {
				note(column.Name, i)
			}
		}
	}
	for _, item := range block.Items {
		if key := c.IndexOf(block.GroupBy, item.Expr); key >= 0 {
			note(item.Name, key)
		}
	}
	return found
}

// countsDroppedTotal finds where MariaDB counts one row if it sees while planning that there are none to add up.
func countsDroppedTotal(statement *query.Statement) bool {
	block, ok := statement.Root.(*query.Select)
	return ok && statement.CountsFoundRows() && len(block.GroupBy) == 0 && block.Grouped() && len(block.Having) > 0
}

func sortsNestedRollup(statement *query.Statement) (found bool) {
	isComputed := func(key query.Order) bool { return query.AsColumn(key.Expr) == nil && asAggregate(key.Expr) == nil }
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || query.Query(block) != statement.Root && block.Rollup && len(block.OrderBy) > 0 &&
			(len(block.Having) > 0 || slices.ContainsFunc(block.OrderBy, isComputed))
	})
	return found
}

// windowsGroupsOfNullTest finds a key that MariaDB drops if it sees that the column cannot be NULL. A window then adds up zeros.
func windowsGroupsOfNullTest(_ *query.Context, block *query.Select) bool {
	mayFold := func(e query.Expr) bool {
		tested := nullTested(e)
		column := query.AsColumn(tested)
		return tested != nil && (column == nil || !column.Source.IsBase() || !column.Def.Nullable)
	}
	return block.Windowed() && slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool {
		return nullTested(key) != nil || anyNode(key, mayFold) || query.Has[*query.Subquery](key)
	})
}

func groupsSortedView(_ *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && len(block.OrderBy) == 0 && slices.ContainsFunc(query.Sources(block.From), func(view *query.Source) bool {
		return view.IsView() && view.Query != nil && len(view.Query.Ending().OrderBy) > 0 && view.Query.Ending().Limit == nil
	})
}

// spellsOutSortedView finds where a rule has changed a view. MariaDB hands a view's order on to a query that has none, and not a derived table's.
func spellsOutSortedView(_ *query.Context, block *query.Select) bool {
	var lendsOrder func(view *query.Source) bool
	lendsOrder = func(view *query.Source) bool {
		body, ok := view.Query.(*query.Select)
		return ok && view.IsView() && body.Limit == nil && (len(body.OrderBy) > 0 || slices.ContainsFunc(query.Sources(body.From), lendsOrder))
	}
	return len(block.OrderBy) == 0 && slices.ContainsFunc(query.Sources(block.From), func(view *query.Source) bool { return lendsOrder(view) && view.Inlined() })
}

// checksUnusedCTE finds a CTE that any rewrite drops, and with it an error that a prepare does not show.
func checksUnusedCTE(statement *query.Statement) bool { return statement.UnusedCTE }

func sortsWindowedGroupsByIndex(_ *query.Context, block *query.Select) bool {
	if len(block.GroupBy) == 0 || len(block.OrderBy) == 0 || !block.Windowed() {
		return false
	}
	key := query.AsColumn(block.OrderBy[0].Expr)
	return key != nil && IsIndexed(key)
}

// extremeOperand returns the argument of a MIN or MAX, and nil for anything else.
func extremeOperand(e query.Expr) query.Expr {
	if aggregate, ok := e.(*query.Aggregate); ok && (aggregate.Name == "MIN" || aggregate.Name == "MAX") {
		return aggregate.Args[0]
	}
	return nil
}

func aggregatesInvalidDate(c *query.Context, e query.Expr) bool {
	return extremeOperand(e) != nil && roughType(c, e).IsDated() && strings.Contains(c.SQLMode, "ALLOW_INVALID_DATES")
}

// selectsMergedExpressionTwice finds where the servers give both items the later one's name.
func selectsMergedExpressionTwice(c *query.Context, block *query.Select) bool {
	var seen []*query.Column
	return slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		column := query.AsColumn(item.Expr)
		if column == nil || !isMergedExpression(c.Server, column) {
			return false
		}
		again := slices.Contains(seen, column)
		seen = append(seen, column)
		return again
	})
}

// renamesMergedSubquery finds where MariaDB, when it sorts the rows for a DISTINCT aggregate, names an item after the inner column.
func renamesMergedSubquery(c *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		column := query.AsColumn(item.Expr)
		return mergedSubquery(c.Server, column) != nil && item.Name != column.Name
	})
}

// windowsMergedTestedColumn finds where MariaDB reads a merged table's column
// from the window's temporary table, even to test a row in WHERE or ON, or a group in HAVING.
func windowsMergedTestedColumn(c *query.Context, block *query.Select) bool {
	if !block.Windowed() {
		return false
	}
	isMerged := func(column *query.Column) bool { return Merges(c.Server, column.Source) }
	found := slices.ContainsFunc(block.Having, func(condition query.Expr) bool { return slices.ContainsFunc(query.Columns(condition), isMerged) })
	var search func(block *query.Select)
	search = func(block *query.Select) {
		block.EachInputExpr(func(place *query.Expr) {
			columns := query.Columns(*place)
			_, isEquality := query.AsOp(*place, query.Eq)
			joins := slices.ContainsFunc(columns, func(column *query.Column) bool { return column.Source != columns[0].Source })
			found = found || (query.Has[*query.Subquery](*place) || joins && !isEquality) && slices.ContainsFunc(columns, isMerged)
		})
		for _, source := range query.Sources(block.From) {
			if Merges(c.Server, source) {
				search(query.FirstSelect(source.Query))
			}
		}
	}
	search(block)
	return found
}

// miscountsSetDifference finds EXCEPT ALL and INTERSECT ALL, where MySQL's hash table loses counts once it has grown to some thousands of rows.
func miscountsSetDifference(statement *query.Statement) bool {
	return anyUnitedColumn(statement.Root, func(set *query.SetOp, _ int, _ []query.Expr) bool {
		return set.Operator == query.IntersectAll || set.Operator == query.ExceptAll
	})
}

// retypesNestedSet finds where MySQL stores a nested set operation's rows with the types of the outermost, so that 11 sorts before 2.
func retypesNestedSet(statement *query.Statement) bool {
	c := statement.Context
	var compares func(q query.Query) bool
	compares = func(q query.Query) bool {
		set, ok := q.(*query.SetOp)
		return ok && (set.Operator != query.UnionAll || len(set.OrderBy) > 0 || slices.ContainsFunc(set.Branches, compares))
	}
	return anyUnitedColumn(statement.Root, func(set *query.SetOp, index int, column []query.Expr) bool {
		return slices.ContainsFunc(set.Branches, compares) && OutputType(c, set, index).Kind == Unknown && commonType(c, column).isString() &&
			slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return compares(branch) && OutputType(c, branch, index).Kind != Unknown })
	})
}
