package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// MySQL gives a parameter the type of what stands beside it. It does so anew in the copy of a filter that
// it makes for a derived table, and prepares the whole statement again if any one value does not fit.

// binds returns a test for a parameter of one of the classes.
func binds(c *query.Context, classes ...sqltext.Class) func(query.Expr) bool {
	return func(e query.Expr) bool {
		literal, ok := e.(*query.Literal)
		return ok && c.Literals.IsBound(literal.Slot) && slices.Contains(classes, c.Literals.Class(literal.Slot))
	}
}

// pushesMixedParameters finds a filter that MySQL may copy into a derived table. After any other
// parameter, the copy takes a number or a date for a string, if that is compared with one.
func pushesMixedParameters(c *query.Context, block *query.Select) bool {
	mixes := func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		return ok && slices.ContainsFunc(op.Args, binds(c, sqltext.Integer, sqltext.Decimal, sqltext.Float, sqltext.Date, sqltext.DateTime)) &&
			slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return mayBeString(c, arg) })
	}
	hasDerived := slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return source.Query != nil && !Merges(c.Server, source) })
	parameters, isMixed := 0, false
	for _, condition := range Conditions(block) {
		if hasDerived && (IsConstant(condition) || isFilterOfDerived(c, condition)) {
			isMixed = isMixed || anyNode(condition, mixes)
			query.Walk(condition, func(node query.Expr) bool {
				if literal, ok := node.(*query.Literal); ok && c.Literals.IsBound(literal.Slot) {
					parameters++
				}
				return true
			})
		}
	}
	return isMixed && parameters > 1
}

// pushesUnlikeParameters finds one test in such a filter. Its copy rounds 1.5 after an integer, and crashes on a list of a decimal and a double.
func pushesUnlikeParameters(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || !isComparison(op) {
		return false
	}
	classes := slices.DeleteFunc([]sqltext.Class{sqltext.Integer, sqltext.Decimal, sqltext.Float, sqltext.String, sqltext.Null, sqltext.Opaque}, func(class sqltext.Class) bool {
		return !anyNode(op, binds(c, class))
	})
	return len(classes) > 1 && slices.ContainsFunc(query.Columns(op), func(column *query.Column) bool {
		return readsMaterialised(c, column) && (op.Operator == query.In || storedType(c, column).Kind == Integer)
	})
}

// readsMaterialised reports whether a column comes from a derived table that is not merged, perhaps through some that are.
func readsMaterialised(c *query.Context, column *query.Column) bool {
	return slices.ContainsFunc(query.Columns(afterMerging(c.Server, query.Ref(column))), func(read *query.Column) bool { return read.Source.Query != nil })
}

// pushesUnsignedParameter finds a parameter that needs all 64 bits, in a filter that MySQL may copy into a derived table.
func pushesUnsignedParameter(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && slices.ContainsFunc(op.Args, binds(c, sqltext.Unsigned)) &&
		slices.ContainsFunc(query.Columns(op), func(column *query.Column) bool { return column.Source.Query != nil })
}

// choosesTimeOrString finds a choice between a time and a string parameter. Whether an empty one stays
// a string depends on earlier executions, and on the other parameters, which a rewrite may drop.
func choosesTimeOrString(c *query.Context, e query.Expr) bool {
	choices := Choices(e)
	return slices.ContainsFunc(choices, binds(c, sqltext.String)) && slices.ContainsFunc(choices, func(choice query.Expr) bool { return TypeOf(c, choice).Kind == Time })
}

// roundsParameterOfOuterJoin finds a time that MySQL rounds in place when it considers an index for it. A filter in WHERE
// has its own copy by then, and one in the ON of an outer join has not. NOT IN and NOT EXISTS may become such a join.
func roundsParameterOfOuterJoin(c *query.Context, block *query.Select) bool {
	roundsFor := func(isJoined func(*query.Source) bool) func(query.Expr) bool {
		rounds := func(tested, bound query.Expr) bool {
			literal, ok := bound.(*query.Literal)
			column := query.AsColumn(tested)
			return ok && column != nil && c.Literals.IsBound(literal.Slot) && isJoined(column.Source) && hasSeconds(ColumnType(c, column)) && lookupRounds(c, tested, bound)
		}
		return func(e query.Expr) bool {
			op, ok := e.(*query.Op)
			return ok && len(op.Args) > 1 && slices.ContainsFunc(op.Args[1:], func(arg query.Expr) bool { return rounds(op.Args[0], arg) || rounds(arg, op.Args[0]) })
		}
	}
	roundsWithin := func(q query.Query) (found bool) {
		query.EachSelect(q, func(inner *query.Select) {
			found = found || anyExpr(inner, roundsFor(func(*query.Source) bool { return true }))
		})
		return found
	}
	isNullExtended := func(source *query.Source) bool {
		return Contains(block.From, source) && NullExtended(block.From, source)
	}
	mayBeAntijoin := func(e query.Expr) bool {
		subquery, ok := e.(*query.Subquery)
		return ok && subquery.Kind != query.Scalar && (subquery.Negated || subquery.Kind == query.All || !slices.Contains(Conditions(block), e)) && roundsWithin(subquery.Query)
	}
	return anyExpr(block, roundsFor(isNullExtended)) || anyExpr(block, mayBeAntijoin) ||
		slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
			return Merges(c.Server, source) && isNullExtended(source) && roundsWithin(source.Query)
		})
}

// pushesFractionAfterParameter finds the rounding of pushesUnlikeParameters where the parameters stand in two tests.
func pushesFractionAfterParameter(c *query.Context, block *query.Select) bool {
	isFraction := binds(c, sqltext.Decimal, sqltext.Float)
	mayBeInteger := func(e query.Expr) bool {
		kind := TypeOf(c, e).Kind
		return (kind == Integer || kind == Unknown) && slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return readsMaterialised(c, column) })
	}
	has := func(test func(query.Expr) bool) bool {
		return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool { return anyNode(condition, test) })
	}
	return has(binds(c, sqltext.Integer, sqltext.Unsigned, sqltext.String, sqltext.Null, sqltext.Date, sqltext.DateTime)) && has(func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		return ok && isComparison(op) && anyNode(op, isFraction) && slices.ContainsFunc(op.Args, mayBeInteger)
	})
}

// pushesParameterOfSharedCTE finds a filter that MySQL may copy into a derived table. For a CTE's second reference, the copy gets the wrong parameters.
func pushesParameterOfSharedCTE(statement *query.Statement) (found bool) {
	c := statement.Context
	isParameter := func(e query.Expr) bool {
		literal, ok := e.(*query.Literal)
		return ok && c.Literals.IsBound(literal.Slot)
	}
	isStored := func(column *query.Column) bool { return readsMaterialised(c, column) }
	for _, references := range statement.SharedCTEs() {
		query.EachSelect(references[0].Query, func(block *query.Select) {
			readsStored := slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return slices.ContainsFunc(source.Columns, isStored) })
			found = found || readsStored && slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
				return anyNode(condition, isParameter) && (IsConstant(condition) || slices.ContainsFunc(query.Columns(condition), isStored))
			})
		})
	}
	return found
}

// readsSetAsEarlierNumber finds a SET that is compared with a numeric parameter. MySQL then reads that marker's
// later strings as numbers, except in an index lookup.
func readsSetAsEarlierNumber(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(key, value query.Expr) bool {
		literal, ok := value.(*query.Literal)
		return ok && c.Literals.IsBound(literal.Slot) && TypeOf(c, literal).isNumber() && isDeclaredAs(TypeOf(c, key), "set")
	})
}
