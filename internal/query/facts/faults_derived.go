package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// pushesCastToText finds a filter that MySQL may copy into a derived table. The copy casts to the character set's default collation.
func pushesCastToText(c *query.Context, block *query.Select) bool {
	castsToText := func(e query.Expr) bool {
		call, ok := e.(*query.Call)
		return ok && call.Name == "CAST" && strings.HasPrefix(call.Syntax[1], " AS CHAR")
	}
	return c.Collation != "utf8mb4_0900_ai_ci" && slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		columns := query.Columns(condition)
		isCopied := func(column *query.Column) bool {
			return column.Source == columns[0].Source && readsMaterialised(c, column)
		}
		return anyNode(condition, castsToText) && len(columns) > 0 && !slices.ContainsFunc(columns, func(column *query.Column) bool { return !isCopied(column) })
	})
}

// pushesAccentToBytes finds a literal that MySQL may spell otherwise in its copy of a filter.
func pushesAccentToBytes(c *query.Context, block *query.Select) bool {
	isAccented := func(e query.Expr) bool {
		literal, ok := e.(*query.Literal)
		return ok && c.Literals.Class(literal.Slot) == sqltext.String && !c.Literals.IsBound(literal.Slot) && !c.Literals.IsASCII(literal.Slot)
	}
	isBytes := func(e query.Expr) bool { return TypeOf(c, e).Kind == Binary || makesBytes(e) }
	readsBytes := func(e query.Expr) bool {
		return slices.ContainsFunc(definitionsOf(e), isBytes) &&
			slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return readsMaterialised(c, column) })
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		return anyNode(condition, isAccented) && anyNode(condition, readsBytes)
	})
}

// pushesRowWithConstant finds a row that MariaDB may copy into a derived table. It evaluates the copy before that is ready.
// So it does when the comparison of rows computes the key that a grouped table is made for.
func pushesRowWithConstant(c *query.Context, e query.Expr) bool {
	isRow := func(node query.Expr) bool { return len(query.RowOperands(node)) > 1 }
	if _, isEquality := query.AsOp(e, query.Eq); isEquality && anyComparedPair(e, func(key, value query.Expr) bool {
		return query.AsColumn(key) != nil && readsMaterialised(c, query.AsColumn(key)) && anyNode(afterMerging(c.Server, value), isRow)
	}) {
		return true
	}
	row, ok := query.AsOp(e, query.Row)
	return ok && slices.ContainsFunc(query.Columns(row), func(column *query.Column) bool {
		column = query.AsColumn(afterMerging(c.Server, query.Ref(column)))
		return column != nil && column.Source.Query != nil &&
			slices.ContainsFunc(query.Leaves(column.Source.Query), func(leaf *query.Select) bool { return IsConstant(leaf.Items[column.Index()].Expr) })
	})
}

// pushesIdleNullTest finds a value that MariaDB takes for a constant, and may copy into a derived table.
// The copy still names its own table, which is not among those there.
func pushesIdleNullTest(c *query.Context, block *query.Select) bool {
	var isIdle func(within *query.Select, e query.Expr) bool
	isIdle = func(within *query.Select, e query.Expr) bool {
		return anyNode(e, func(node query.Expr) bool {
			if column := query.AsColumn(node); column != nil && Merges(c.Server, column.Source) {
				body := query.FirstSelect(column.Source.Query)
				return isIdle(body, body.Items[column.Index()].Expr)
			}
			return isIdleNullTest(c, within, node)
		})
	}
	comparesIdle := func(e query.Expr) bool {
		if in := comparedSubquery(e); in != nil {
			inner := query.FirstSelect(in.Query)
			return isIdle(block, in.Left) || slices.ContainsFunc(ItemExprs(inner), func(item query.Expr) bool { return isIdle(inner, item) })
		}
		op, ok := e.(*query.Op)
		return ok && isComparison(op) && isIdle(block, op)
	}
	conditions := append(everyCondition(block), block.Having...)
	readsDerived := func(condition query.Expr) bool {
		return slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return readsMaterialised(c, column) })
	}
	return slices.ContainsFunc(conditions, readsDerived) && slices.ContainsFunc(conditions, func(condition query.Expr) bool { return anyNode(condition, comparesIdle) })
}

// everyCondition returns the conjuncts of WHERE and of each ON, since the server may make an inner join of an outer one.
func everyCondition(block *query.Select) []query.Expr {
	conditions := slices.Clone(block.Where)
	for _, join := range query.Joins(block.From) {
		conditions = append(conditions, join.On...)
	}
	return conditions
}

// afterMerging returns what the server puts in the place of a merged table's column, through any number of such tables.
func afterMerging(server engine.Server, e query.Expr) query.Expr {
	if column := query.AsColumn(e); column != nil && Merges(server, column.Source) {
		return afterMerging(server, query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	}
	return e
}

// conditionsAfterMerging returns a block's conditions, and those of the tables that the server merges into it.
func conditionsAfterMerging(server engine.Server, block *query.Select) []query.Expr {
	conditions := Conditions(block)
	for _, source := range query.Sources(block.From) {
		if Merges(server, source) {
			conditions = append(conditions, conditionsAfterMerging(server, query.FirstSelect(source.Query))...)
		}
	}
	return conditions
}

func isFilterOfDerived(c *query.Context, condition query.Expr) bool {
	columns := query.Columns(condition)
	return len(columns) > 0 && columns[0].Source.Query != nil && !Merges(c.Server, columns[0].Source) && !query.Has[*query.Subquery](condition) &&
		!slices.ContainsFunc(columns, func(column *query.Column) bool { return column.Source != columns[0].Source })
}

// recursiveReferences groups the references to each recursive CTE, which share one table too.
func recursiveReferences(statement *query.Statement) (groups [][]*query.Source) {
	for _, recursive := range statement.Recursive {
		var group []*query.Source
		query.EachSelect(statement.Root, func(block *query.Select) {
			group = append(group, slices.DeleteFunc(query.Sources(block.From), func(source *query.Source) bool { return source.CTE != recursive.CTE })...)
		})
		if len(group) > 1 {
			groups = append(groups, group)
		}
	}
	return groups
}

func sortsByRecursion(statement *query.Statement) (found bool) {
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || len(statement.Recursive) > 0 && slices.ContainsFunc(keyExprs(block.OrderBy), query.Has[*query.Subquery])
	})
	return found
}

// pushesNumberToEnum finds a union's column, which is a string, where a number is wanted.
// The servers copy such a filter into the branches, where an ENUM or SET counts by its position.
func pushesNumberToEnum(c *query.Context, block *query.Select) bool {
	isEnum := func(column *query.Column) bool { return isDeclaredAs(ColumnType(c, column), "enum", "set") }
	return filtersUnited(block, isEnum, func(reader query.Expr) bool {
		if op, ok := reader.(*query.Op); ok && isComparison(op) {
			return slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return roughType(c, arg).isNumber() })
		}
		_, isPattern := asTest(reader, query.Like)
		_, isSubquery := reader.(*query.Subquery)
		return !isPattern && !isSubquery && TypeOf(c, reader).Kind != Text && len(Choices(reader)) == 0
	})
}

// filtersUnited reports whether a filter reads a union's column of some origin, alone or in a node that passes the test. IS NULL does not count.
func filtersUnited(block *query.Select, origin func(*query.Column) bool, test func(reader query.Expr) bool) bool {
	isIt := func(e query.Expr) bool {
		column := query.AsColumn(e)
		return column != nil && isUnited(column) && slices.ContainsFunc(origins(column), origin)
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		return isIt(condition) || anyNode(condition, func(node query.Expr) (found bool) {
			_, isNullTest := asTest(node, query.IsNull)
			query.EachOperand(node, func(operand *query.Expr) { found = found || !isNullTest && isIt(*operand) && test(node) })
			return found
		})
	})
}

// pushesToUnlikeBranch finds a filter that MariaDB copies into the branches, where it compares as each one's own type and not as a string.
func pushesToUnlikeBranch(c *query.Context, block *query.Select) bool {
	mixes := func(column *query.Column) bool {
		var types []Type
		for _, made := range definitionsOf(query.Ref(column)) {
			if t := unpadded(roughType(c, made)); t.Kind != Unknown {
				types = append(types, t)
			}
		}
		return slices.ContainsFunc(types, func(t Type) bool { return t.isNumber() != types[0].isNumber() || t.isString() != types[0].isString() })
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool { return slices.ContainsFunc(query.Columns(condition), mixes) })
}

// readsSecondsOfDerived finds a UNIX_TIMESTAMP that MariaDB may copy into a derived table's HAVING, where it reads the last row of the
// table and not the group's. It also gives 0 for a stored zero date, and NULL for that of a merged table.
func readsSecondsOfDerived(c *query.Context, block *query.Select) bool {
	isStored := func(column *query.Column) bool {
		return readsMaterialised(c, column) && slices.ContainsFunc(origins(column), func(base *query.Column) bool { return ColumnType(c, base).Kind == Timestamp })
	}
	return anyExpr(block, func(node query.Expr) bool {
		call, ok := afterMerging(c.Server, node).(*query.Call)
		return ok && call.Name == "UNIX_TIMESTAMP" && slices.ContainsFunc(query.Columns(call), isStored)
	})
}

// pushesTextToZerofill finds a filter that the server may copy into the branches, where it sees 0002 in place of 2.
func pushesTextToZerofill(c *query.Context, block *query.Select) bool {
	isPadded := func(column *query.Column) bool { return column.Def != nil && column.Def.Zerofill }
	return filtersUnited(block, isPadded, func(reader query.Expr) bool {
		op, ok := reader.(*query.Op)
		return !ok || !isComparison(op) || slices.ContainsFunc(op.Args, func(arg query.Expr) bool {
			return !TypeOf(c, arg).isNumber() && !slices.ContainsFunc(origins(query.AsColumn(arg)), isPadded)
		})
	})
}

// isUnited reports whether a column comes out of a set operation, through any derived tables.
func isUnited(column *query.Column) bool {
	for column != nil && column.Source.Query != nil {
		block, ok := column.Source.Query.(*query.Select)
		if !ok {
			return true
		}
		column = query.AsColumn(block.Items[column.Index()].Expr)
	}
	return false
}

// appendsToNestedIntersect finds (a INTERSECT b UNION ALL c) UNION ALL d, of which MariaDB removes the duplicates. It does so after EXCEPT ALL too.
func appendsToNestedIntersect(statement *query.Statement) bool {
	has := func(q query.Query, test func(*query.SetOp) bool) bool {
		set, ok := q.(*query.SetOp)
		return ok && slices.ContainsFunc(set.Branches, func(branch query.Query) bool {
			inner, ok := branch.(*query.SetOp)
			return ok && test(inner)
		})
	}
	countsRows := func(set *query.SetOp) bool {
		return set.Operator == query.Intersect || set.Operator == query.IntersectAll || set.Operator == query.ExceptAll
	}
	var nests func(q query.Query) bool
	nests = func(q query.Query) bool {
		found := has(q, func(set *query.SetOp) bool { return set.Operator == query.UnionAll && has(set, countsRows) })
		query.EachChild(q, func(child *query.Query) { found = found || nests(*child) })
		return found
	}
	return nests(statement.Root)
}

// keepsExtremeOfWindow finds where MariaDB gives a frame the MIN or MAX of other rows.
func keepsExtremeOfWindow(_ *query.Context, block *query.Select) bool {
	windows := query.Collect[*query.Window](block)
	return len(windows) > 1 && slices.ContainsFunc(windows, func(window *query.Window) bool { return window.Name == "MIN" || window.Name == "MAX" })
}

// regroupsLateralExpression finds a table that MySQL fills anew for each row. From the second
// time on, it computes a key from its temporary table, and so puts all rows into one group.
func regroupsLateralExpression(c *query.Context, block *query.Select) bool {
	isComputed := func(key query.Expr) bool { return query.AsColumn(afterMerging(c.Server, key)) == nil }
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) (found bool) {
		if source.Query != nil {
			query.EachSelect(source.Query, func(inner *query.Select) { found = found || slices.ContainsFunc(inner.GroupBy, isComputed) })
		}
		return found && len(query.OuterColumns(source.Query)) > 0
	})
}

// pushesSelectedConjunction finds a filter that MySQL may copy into a derived table. It copies the column's expression as if that were a whole condition.
func pushesSelectedConjunction(c *query.Context, block *query.Select) bool {
	var isConjunction func(e query.Expr) bool
	isConjunction = func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		if ok && op.Operator == query.Not { // The server makes an AND of a negated OR.
			_, negatesOr := query.AsOp(op.Args[0], query.Or)
			return negatesOr || isConjunction(op.Args[0])
		}
		return ok && (op.Operator == query.And || op.Operator == query.Or && slices.ContainsFunc(op.Args, isConjunction) || len(query.RowOperands(op.Args[0])) > 1)
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
		// Where the column is the whole filter, NULL and FALSE are the same.
		return query.AsColumn(afterMerging(c.Server, condition)) == nil && slices.ContainsFunc(query.Columns(condition), func(filtered *query.Column) bool {
			return slices.ContainsFunc(query.Columns(afterMerging(c.Server, query.Ref(filtered))), func(read *query.Column) bool {
				return slices.ContainsFunc(definitionsOf(query.Ref(read)), isConjunction)
			})
		})
	})
}

// rollsUpOneRow finds a table that MySQL takes to have one row, although ROLLUP adds a total to it.
func rollsUpOneRow(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Query != nil && slices.ContainsFunc(query.Leaves(source.Query), func(body *query.Select) bool {
			return body.Rollup && MatchesAtMostOne(c, body.From, asLookups(c, body.Where))
		})
	})
}

// splitsGroupsInSplitGroups finds one table that MariaDB may compute for each key, within another. When it plans
// the outer one again, the inner one keeps a join order that it has no key for any more.
func splitsGroupsInSplitGroups(statement *query.Statement) (found bool) {
	c := statement.Context
	maySplitJoin := func(source *query.Source) bool {
		return hasSplitKey(c, source) && !readsOneTable(c.Server, query.FirstSelect(source.Query))
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		// The only table of the outermost block is matched with nothing.
		if block == statement.Root && readsOneTable(c.Server, block) {
			return
		}
		for _, source := range query.Sources(block.From) {
			if hasSplitKey(c, source) {
				query.EachSelect(source.Query, func(inner *query.Select) {
					found = found || slices.ContainsFunc(query.Sources(inner.From), maySplitJoin)
				})
			}
		}
	})
	return found
}

// windowsNamesakes finds two columns in or beside window functions that are both t.a once a table is merged. MariaDB crashes as it looks for a window's key among them.
func windowsNamesakes(c *query.Context, block *query.Select) bool {
	seen := map[[2]string]*query.Source{}
	for _, e := range slices.Concat(ItemExprs(block), keyExprs(block.OrderBy)) {
		if !query.Has[*query.Window](e) {
			continue
		}
		for _, read := range query.Columns(e) {
			if column := query.AsColumn(afterMerging(c.Server, query.Ref(read))); column != nil {
				name := [2]string{column.Source.Alias, strings.ToLower(column.Name)}
				if other := seen[name]; other != nil && other != column.Source {
					return true
				}
				seen[name] = column.Source
			}
		}
	}
	return false
}

// splitsSemijoinOverSplitGroups finds a semijoin beside a table that MariaDB may compute for each key, both within another such table.
// MariaDB plans the inner table again after it has dropped what it needs for that.
func splitsSemijoinOverSplitGroups(c *query.Context, block *query.Select) bool {
	maySplit := func(source *query.Source) bool {
		body, ok := source.Query.(*query.Select)
		return hasSplitKey(c, source) || ok && !body.Grouped() && slices.ContainsFunc(query.Collect[*query.Window](body), func(window *query.Window) bool {
			return slices.ContainsFunc(window.PartitionBy, func(key query.Expr) bool {
				column := query.AsColumn(afterMerging(c.Server, key))
				return column != nil && column.Source.IsBase() && IsIndexed(column)
			})
		})
	}
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		var semijoins, splits bool
		if maySplit(source) {
			query.EachSelect(source.Query, func(inner *query.Select) {
				semijoins = semijoins || slices.ContainsFunc(Conditions(inner), isSemijoin)
				splits = splits || slices.ContainsFunc(query.Sources(inner.From), maySplit)
			})
		}
		return semijoins && splits
	})
}

func hasSplitKey(c *query.Context, source *query.Source) bool {
	return slices.ContainsFunc(source.Columns, func(column *query.Column) bool { return isSplitKey(c, column) })
}
