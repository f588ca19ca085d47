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

// sortsDistinctNegatedColumn finds where MariaDB leaves an item out of the comparison
// of rows, if ORDER BY spells it out again.
func sortsDistinctNegatedColumn(c *query.Context, block *query.Select) bool {
	charset, _, _ := strings.Cut(c.Collation, "_")
	isConverted := func(arg query.Expr) bool {
		t := TypeOf(c, arg)
		return t.Kind == Text && !strings.HasPrefix(t.Collation, charset+"_")
	}
	return block.Distinct && slices.ContainsFunc(block.OrderBy, func(key query.Order) bool {
		return anyNode(key.Expr, func(node query.Expr) bool {
			negation, ok := query.AsOp(node, query.Not)
			call, isCall := node.(*query.Call)
			return ok && query.AsColumn(negation.Args[0]) != nil || isCall && (call.Name == "NULLIF" || len(call.Args) > 1 && slices.ContainsFunc(call.Args, isConverted))
		})
	})
}

func offsetsDistinctConstants(c *query.Context, block *query.Select) bool {
	if !block.Distinct || block.Offset == nil {
		return false
	}
	// An uncorrelated subquery counts too.
	isConstant := func(e query.Expr) bool {
		e = afterMerging(c.Server, e)
		return len(query.Columns(e)) == 0 && !query.Has[*query.Aggregate](e) && !query.Has[*query.Window](e)
	}
	var matched []query.Expr
	for _, condition := range Conditions(block) {
		op, ok := condition.(*query.Op)
		if ok && (op.Operator == query.NullSafeEq || op.Operator == query.Eq) && slices.ContainsFunc(op.Args, isConstant) {
			matched = append(matched, op.Args...)
		}
	}
	// A unique index finds one row for any constant but NULL.
	conditions := slices.Clone(block.Where)
	for _, e := range matched {
		conditions = append(conditions, &query.Op{Operator: query.IsNull, Negated: true, Args: []query.Expr{e}})
	}
	constants := DetermineIn(c, block.From, conditions, matched)
	return !slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		return !constants.Knows(item.Expr) && !isConstant(item.Expr)
	})
}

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

// filtersAfterDistinct finds groups without aggregates. If each is known to be one row, MySQL
// does not make them, and tests HAVING only on the rows that DISTINCT has kept.
func filtersAfterDistinct(c *query.Context, block *query.Select) bool {
	if !block.Distinct || len(block.GroupBy) == 0 || len(block.Having) == 0 || len(query.Collect[*query.Aggregate](block)) > 0 {
		return false
	}
	return slices.ContainsFunc(block.Having, func(condition query.Expr) bool {
		return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool {
			return c.IndexOf(ItemExprs(block), query.Ref(column)) < 0
		})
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

// skipsGroupsUnderOr finds where MariaDB, as it jumps from group to group in an index, misses some ranges of the later column.
func skipsGroupsUnderOr(c *query.Context, block *query.Select) bool {
	keys := block.GroupBy
	if len(keys) == 0 && block.Distinct {
		keys = ItemExprs(block)
	}
	if len(keys) < 2 || len(query.Joins(block.From)) > 0 {
		return false
	}
	keysIn := func(e query.Expr) (read []*query.Column) {
		query.Walk(e, func(node query.Expr) bool {
			if ref, ok := node.(*query.ItemRef); ok {
				node = ref.Item.Expr
			}
			column := query.AsColumn(afterMerging(c.Server, node))
			isIt := func(key query.Expr) bool { return query.AsColumn(afterMerging(c.Server, key)) == column }
			if column != nil && column.Source.IsBase() && IsIndexed(column) && slices.ContainsFunc(keys, isIt) && !slices.Contains(read, column) {
				read = append(read, column)
			}
			return true
		})
		return read
	}
	conditions := slices.DeleteFunc(slices.Concat(conditionsAfterMerging(c.Server, block), block.Having), func(e query.Expr) bool { return len(keysIn(e)) == 0 })
	return len(conditions) > 1 && slices.ContainsFunc(conditions, func(condition query.Expr) bool {
		_, isOr := query.AsOp(condition, query.Or)
		return isOr && len(keysIn(condition)) > 1
	})
}
