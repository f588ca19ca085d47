package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// windowsDistinctGroups finds groups that must be made by sorting, which the servers misplace beside a window's own sort.
func windowsDistinctGroups(_ *query.Context, block *query.Select) bool {
	return len(block.GroupBy) > 0 && len(block.OrderBy)+len(block.Having) > 0 && block.Windowed() &&
		slices.ContainsFunc(query.Collect[*query.Aggregate](block), sortsGroups)
}

// sortsDistinctMergedExpression finds where the servers leave a sort key out of the comparison of rows.
func sortsDistinctMergedExpression(c *query.Context, block *query.Select) bool {
	return block.Distinct && slices.ContainsFunc(block.OrderBy, func(key query.Order) bool {
		// MySQL does so too with a computed column that is selected under another name.
		if column := query.AsColumn(key.Expr); column != nil {
			return c.Server.Flavor == engine.MySQL && isMergedExpression(c.Server, column) && slices.ContainsFunc(block.Items, func(item *query.Item) bool {
				return query.AsColumn(item.Expr) == column && !strings.EqualFold(item.Name, column.Name)
			})
		}
		return slices.ContainsFunc(query.Columns(key.Expr), func(column *query.Column) bool { return Merges(c.Server, column.Source) })
	})
}

// sortsDistinctNegatedColumn finds where the servers leave an item out of the comparison
// of rows, if ORDER BY spells it out again.
func sortsDistinctNegatedColumn(c *query.Context, block *query.Select) bool {
	charset, _, _ := strings.Cut(c.Collation, "_")
	isConverted := func(arg query.Expr) bool {
		t := TypeOf(c, arg)
		return t.Kind == Text && !strings.HasPrefix(t.Collation, charset+"_")
	}
	joinsStrings := func(call *query.Call) bool {
		return len(call.Args) > 1 && !slices.Contains([]string{"LEFT", "RIGHT", "SUBSTRING", "SUBSTR", "MID"}, call.Name) && slices.ContainsFunc(call.Args, isConverted)
	}
	return block.Distinct && slices.ContainsFunc(block.OrderBy, func(key query.Order) bool {
		return anyNode(key.Expr, func(node query.Expr) bool {
			negation, ok := query.AsOp(node, query.Not)
			call, isCall := node.(*query.Call)
			return ok && query.AsColumn(negation.Args[0]) != nil || isCall && (call.Name == "NULLIF" || joinsStrings(call))
		})
	})
}

func offsetsDistinctConstants(c *query.Context, block *query.Select) bool {
	return block.Distinct && block.Offset != nil && maySelectConstants(c, block) && !IsAtMost(c, block.Offset, 0)
}

// maySelectConstants reports whether the server may learn the value of every item while it plans.
func maySelectConstants(c *query.Context, block *query.Select) bool {
	var fixed []query.Expr
	for _, condition := range Conditions(block) {
		fixed = append(fixed, mayFix(c, condition)...)
	}
	for _, source := range query.Sources(block.From) {
		if source.IsBase() && !isInnoDB(source) { // Other engines count their rows, and a table with just one is read while planning.
			for _, column := range source.Columns {
				fixed = append(fixed, query.Ref(column))
			}
		}
	}
	// A unique index finds one row for any constant but NULL.
	conditions := slices.Clone(block.Where)
	for _, e := range fixed {
		conditions = append(conditions, &query.Op{Operator: query.IsNull, Negated: true, Args: []query.Expr{e}})
	}
	selectsOnly := func(constants *Closure) bool {
		return !slices.ContainsFunc(block.Items, func(item *query.Item) bool {
			return !constants.Knows(item.Expr) && !isKnownWhilePlanning(c, item.Expr)
		})
	}
	if selectsOnly(DetermineIn(c, block.From, conditions, fixed)) {
		return true
	}
	// A derived table is read while planning if it proves to have one row or none. That matters only beside a table that is not.
	var derived []*query.Source
	for _, source := range query.Sources(block.From) {
		stored := slices.DeleteFunc(slices.Clone(source.Columns), func(column *query.Column) bool { return !readsMaterialised(c, column) })
		for _, column := range stored {
			fixed = append(fixed, query.Ref(column))
		}
		if len(stored) > 0 {
			derived = append(derived, source)
		}
	}
	if len(derived) == 0 || readsOneTable(c.Server, block) {
		return false
	}
	constants := DetermineIn(c, block.From, conditions, fixed)
	return selectsOnly(constants) && (len(derived) > 1 || Merges(c.Server, derived[0]) || !constants.Unique() || slices.ContainsFunc(block.Where, isSemijoin))
}

// isKnownWhilePlanning is true for an uncorrelated subquery too.
func isKnownWhilePlanning(c *query.Context, e query.Expr) bool {
	e = afterMerging(c.Server, e)
	return len(query.Columns(e)) == 0 && !query.Has[*query.Aggregate](e) && !query.Has[*query.Window](e)
}

// mayFix returns what a condition may hold to one value. MariaDB finds an equality
// in a list or a range of equal values, under NOT, and in an OR whose other sides are false.
func mayFix(c *query.Context, condition query.Expr) (fixed []query.Expr) {
	isKnown := func(e query.Expr) bool { return isKnownWhilePlanning(c, e) }
	hasNot := anyNode(condition, func(node query.Expr) bool {
		_, ok := asTest(node, query.Not)
		return ok
	})
	query.Walk(condition, func(node query.Expr) bool {
		switch test := node.(type) {
		case *query.Op:
			matches := !test.Negated && slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.In, query.Between}, test.Operator)
			if (matches || hasNot && (test.Negated || test.Operator == query.Ne)) && slices.ContainsFunc(test.Args, isKnown) {
				for _, arg := range test.Args {
					fixed = append(fixed, query.RowOperands(arg)...)
				}
			}
		case *query.Subquery:
			if body, ok := test.Query.(*query.Select); ok && test.Left != nil && maySelectConstants(c, body) {
				fixed = append(fixed, query.RowOperands(test.Left)...)
			}
		}
		return true
	})
	return fixed
}

func isInnoDB(source *query.Source) bool { return strings.EqualFold(source.Table.Engine, "InnoDB") }

// sortsDistinctGroupsDown finds groups of a computed decimal that are made by sorting. The rows of NULL are added to the group before.
func sortsDistinctGroupsDown(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(block.OrderBy, func(key query.Order) bool {
		value := afterMerging(c.Server, key.Expr)
		return key.Desc && query.AsColumn(value) == nil && c.IndexOf(block.GroupBy, key.Expr) >= 0 && mayBeDecimal(c, value)
	}) && slices.ContainsFunc(query.Collect[*query.Aggregate](block), sortsGroups)
}

// mayBeDecimal is true for most unknown types: UNIX_TIMESTAMP can give a decimal, and so can a choice between two integers.
func mayBeDecimal(c *query.Context, e query.Expr) bool {
	if call, ok := e.(*query.Call); ok {
		function, _ := query.LookUpFunction(call.Name)
		isText := func(choice query.Expr) bool { return TypeOf(c, choice).Kind == Text }
		if function.Result != query.ResultVaries || slices.ContainsFunc(Choices(e), isText) ||
			slices.Contains([]string{"DATE_FORMAT", "TIME_FORMAT", "DAYNAME", "MONTHNAME", "DATE_ADD", "DATE_SUB", "CONVERT_TZ", "CONCAT_WS", "JSON_UNQUOTE"}, call.Name) {
			return false
		}
	}
	kind := TypeOf(c, e).Kind
	return kind == Decimal || kind == Unknown
}

// filtersAfterDistinct finds where MySQL may test HAVING only on the rows that DISTINCT has kept:
// if each group is known to be one row, or an item is computed from an aggregate.
func filtersAfterDistinct(c *query.Context, block *query.Select) bool {
	if !block.Distinct || len(block.GroupBy) == 0 || len(block.Having) == 0 {
		return false
	}
	items := ItemExprs(block)
	isHidden := func(e query.Expr) bool { return c.IndexOf(items, e) < 0 }
	if len(query.Collect[*query.Aggregate](block)) > 0 {
		return slices.ContainsFunc(block.GroupBy, isHidden) &&
			slices.ContainsFunc(items, func(item query.Expr) bool { return asAggregate(item) == nil && query.Has[*query.Aggregate](item) })
	}
	return slices.ContainsFunc(block.Having, func(condition query.Expr) bool {
		return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return isHidden(query.Ref(column)) })
	})
}

// repeatsDistinctAverage finds where MariaDB tells groups apart by the sums and counts in its temporary table, and not by their quotients.
func repeatsDistinctAverage(c *query.Context, block *query.Select) bool {
	keepsParts := func(e query.Expr) bool {
		aggregate, ok := e.(*query.Aggregate)
		return ok && !aggregate.Distinct && (aggregate.Name == "AVG" || strings.HasPrefix(aggregate.Name, "STD") || strings.HasPrefix(aggregate.Name, "VAR"))
	}
	return block.Distinct && slices.ContainsFunc(ItemExprs(block), keepsParts) &&
		slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return c.IndexOf(ItemExprs(block), key) < 0 })
}

// looksUpOneRowOfUnion finds k = 1 OR k IS NULL. MySQL takes the index that removes the union's duplicates to have one such row.
func looksUpOneRowOfUnion(c *query.Context, e query.Expr) bool {
	or, ok := query.AsOp(e, query.Or)
	return ok && anyNode(or, func(node query.Expr) bool {
		test, ok := query.AsOp(node, query.IsNull)
		if !ok || test.Negated || !comesFromDistinctUnion(c, query.AsColumn(test.Args[0])) {
			return false
		}
		isTested := func(arg query.Expr) bool { return query.AsColumn(arg) == query.AsColumn(test.Args[0]) }
		return anyNode(or, func(node query.Expr) bool {
			c.Spend(1)
			op, ok := node.(*query.Op)
			return ok && !op.Negated && len(op.Args) == 2 && slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.In}, op.Operator) &&
				slices.ContainsFunc(op.Args, isTested)
		})
	})
}

func comesFromDistinctUnion(c *query.Context, column *query.Column) bool {
	if c.Spend(1); column == nil || column.Source.Query == nil {
		return false
	}
	if set, ok := column.Source.Query.(*query.SetOp); ok && set.Operator == query.Union {
		return true
	}
	return slices.ContainsFunc(query.Leaves(column.Source.Query), func(leaf *query.Select) bool {
		return comesFromDistinctUnion(c, query.AsColumn(leaf.Items[column.Index()].Expr))
	})
}

func takesNullGroupForZero(c *query.Context, block *query.Select) bool {
	return block.Distinct && len(block.GroupBy) > 0 && slices.ContainsFunc(ItemExprs(block), func(item query.Expr) bool { return !NotNull(c, block, item) })
}
