package facts

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

func roundsInLookup(c *query.Context, e query.Expr) bool {
	eitherRounds := func(left, right []query.Expr) bool {
		for i := range min(len(left), len(right)) {
			if lookupRounds(c, left[i], right[i]) || lookupRounds(c, right[i], left[i]) {
				return true
			}
		}
		return false
	}
	if op, ok := e.(*query.Op); ok {
		isEquality := op.Operator == query.Eq || op.Operator == query.NullSafeEq || op.Operator == query.In
		return isEquality && slices.ContainsFunc(op.Args[1:], func(arg query.Expr) bool { return eitherRounds(query.RowOperands(op.Args[0]), query.RowOperands(arg)) })
	}
	subquery := comparedSubquery(e)
	return subquery != nil &&
		slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool { return eitherRounds(query.RowOperands(subquery.Left), ItemExprs(leaf)) })
}

// lookupRounds reports whether value can have a fraction that the column
// cannot. Through an index, MariaDB finds 2 for 1.5, MySQL finds it for 3 / 2,
// and both servers may find midnight for 23:59:59.9.
func lookupRounds(c *query.Context, column, value query.Expr) bool {
	// The server may make an index on any column of a derived table.
	key := query.AsColumn(column)
	if key == nil || key.Source.IsBase() && !IsIndexed(key) {
		return false
	}
	t := unpadded(TypeOf(c, column))
	if t.Kind == Unknown && key.Source.Query != nil {
		t = storedType(c, key)
	}
	if !t.IsExact() && t.Kind != DateTime && t.Kind != Timestamp && t.Kind != Time {
		return false
	}
	if merged := afterMerging(c.Server, value); IsConstant(merged) {
		value = merged
	}
	if negation, ok := query.AsOp(value, query.Negate); ok {
		value = negation.Args[0]
	}
	literal, ok := value.(*query.Literal)
	switch {
	case ok:
	case len(query.Columns(value)) == 0:
		return t.IsExact() && mayBeFiner(c, value, t.Scale)
	case query.AsColumn(value) == nil:
		readsOwnRow := slices.ContainsFunc(query.Columns(value), func(other *query.Column) bool { return other.Source == key.Source })
		return !readsOwnRow && IsIndexed(key) && t.IsExact() && mayBeFiner(c, value, t.Scale)
	default:
		other := unpadded(TypeOf(c, value))
		// A value with more digits before the point is cut down to the largest that the key holds.
		clamps := !key.Source.IsBase() && t.Kind == Decimal && other.Kind == Decimal && other.Scale < t.Scale
		return clamps || IsIndexed(key) && t.IsExact() == other.IsExact() && other.Scale > t.Scale
	}
	slot, scale := literal.Slot, t.Scale
	if class := c.Literals.Class(slot); class == sqltext.Integer || class == sqltext.Null || class == sqltext.Decimal && c.Literals.Scale(slot) <= scale {
		return false
	}
	return c.Literals.Test(query.SlotKey("finer than "+strconv.Itoa(scale), literal), func(values sqltext.Values) bool {
		raw := values[slot].Raw
		_, fraction, _ := bytes.Cut(raw, []byte("."))
		return len(fraction) > scale && bytes.ContainsAny(fraction[scale:], "123456789") || hasNegativeExponent(raw)
	})
}

// comparesBigintAsDouble finds values that share no exact type, of which one is too large for a double to tell from its neighbours.
// The index may be that of another column, which this one equals. A single parameter is compared exactly in WHERE, and as a double elsewhere.
func comparesBigintAsDouble(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || op.Operator != query.Between && op.Operator != query.In && (len(op.Args) != 2 || !slices.ContainsFunc(op.Args, binds(c, sqltext.Float))) {
		return false
	}
	if row := query.RowOperands(op.Args[0]); len(row) > 1 && op.Operator == query.In {
		for i, operand := range row {
			var values []query.Expr
			for _, listed := range op.Args[1:] {
				if operands := query.RowOperands(listed); i < len(operands) {
					values = append(values, operands[i])
				}
			}
			if meetsLargeDouble(c, query.AsColumn(operand), values) {
				return true
			}
		}
		return false
	}
	if query.AsColumn(op.Args[0]) == nil && len(op.Args) == 2 {
		return meetsLargeDouble(c, query.AsColumn(op.Args[1]), op.Args[:1])
	}
	return meetsLargeDouble(c, query.AsColumn(op.Args[0]), op.Args[1:])
}

func meetsLargeDouble(c *query.Context, column *query.Column, values []query.Expr) bool {
	if column == nil || ColumnType(c, column).Bits < doubleBits {
		return false
	}
	has := func(kind Kind) bool {
		return slices.ContainsFunc(values, func(value query.Expr) bool { return TypeOf(c, value).Kind == kind })
	}
	isOther := func(value query.Expr) bool { return TypeOf(c, value).Kind != Text && !query.Identical(value, null) }
	if !has(Float) && (!has(Text) || !slices.ContainsFunc(values, isOther)) {
		return false
	}
	return slices.ContainsFunc(values, func(value query.Expr) bool {
		if negation, ok := query.AsOp(value, query.Negate); ok {
			value = negation.Args[0]
		}
		literal, ok := value.(*query.Literal)
		if !ok {
			return false
		}
		slot := literal.Slot
		return c.Literals.Test(query.SlotKey("beyond a double", literal), func(values sqltext.Values) bool {
			n, err := strconv.ParseFloat(string(values[slot].Content()), 64)
			return err == nil && math.Abs(n) >= 1<<doubleBits
		})
	})
}

// unpadded gives a ZEROFILL column the type of the numbers that its index holds.
func unpadded(t Type) Type {
	if t.Declared == nil || !t.Declared.Zerofill {
		return t
	}
	plain := *t.Declared
	plain.Zerofill = false
	return DeclaredType(&plain)
}

func hasNegativeExponent(number []byte) bool {
	at := bytes.IndexAny(number, "eE")
	return at >= 0 && bytes.HasPrefix(number[at+1:], []byte("-"))
}

// mayBeFiner reports whether e is a number that can have more decimals than scale.
func mayBeFiner(c *query.Context, e query.Expr, scale int) (finer bool) {
	if t := TypeOf(c, e); t.Kind != Unknown {
		return t.Kind == Float || t.Kind == Decimal && t.Scale > scale
	}
	inItem := func(q query.Query, index int) bool {
		return slices.ContainsFunc(query.Leaves(q), func(leaf *query.Select) bool { return mayBeFiner(c, leaf.Items[index].Expr, scale) })
	}
	switch e := e.(type) {
	case *query.ColumnRef:
		return e.Column.Source.Query != nil && inItem(e.Column.Source.Query, e.Column.Index())
	case *query.Subquery:
		return inItem(e.Query, 0)
	case *query.Op:
		finer = e.Operator == query.Divide
	case *query.Aggregate:
		finer = e.Name != "MIN" && e.Name != "MAX" && e.Name != "SUM"
	case *query.Call:
		if e.Name == "FLOOR" || e.Name == "CEIL" || e.Name == "CEILING" || e.Name == "ROUND" && len(e.Args) == 1 {
			return false
		}
		function, _ := query.LookUpFunction(e.Name)
		finer = function.Result == query.ResultDouble
	}
	query.EachOperand(e, func(operand *query.Expr) { finer = finer || mayBeFiner(c, *operand, scale) })
	return finer
}

// roundsRange finds a BETWEEN that MySQL rounds for an index, and then does not test again.
// It does so for a parameter, and for two equal bounds, which it takes for an equality.
func roundsRange(c *query.Context, e query.Expr) bool {
	between, ok := asTest(e, query.Between)
	if !ok || !TypeOf(c, between.Args[0]).IsDated() {
		return false
	}
	return slices.ContainsFunc(between.Args[1:], func(bound query.Expr) bool {
		literal, ok := bound.(*query.Literal)
		return ok && lookupRounds(c, between.Args[0], bound) && (c.Literals.IsBound(literal.Slot) || c.Equal(between.Args[1], between.Args[2]))
	})
}

// rangesOverMixedBounds finds a string between a string and a number. That is compared as a number, and by an index as a string.
func rangesOverMixedBounds(c *query.Context, e query.Expr) bool {
	between, ok := asTest(e, query.Between)
	if !ok || query.AsColumn(between.Args[0]) == nil || !IsIndexed(query.AsColumn(between.Args[0])) {
		return false
	}
	isString := func(e query.Expr) bool { return mayBeString(c, e) }
	isNumber := func(e query.Expr) bool { return roughType(c, e).isNumber() }
	return isString(between.Args[0]) && slices.ContainsFunc(between.Args[1:], isString) && slices.ContainsFunc(between.Args[1:], isNumber)
}

// equalColumns returns a column, and those that a chain of the block's equalities joins it to.
func equalColumns(block *query.Select, column *query.Column) []*query.Column {
	equal, conditions := []*query.Column{column}, Conditions(block)
	for i := 0; i < len(equal); i++ {
		for _, condition := range conditions {
			op, ok := query.AsOp(condition, query.Eq)
			for side := 0; ok && side < 2; side++ {
				if other := query.AsColumn(op.Args[1-side]); query.AsColumn(op.Args[side]) == equal[i] && other != nil && !slices.Contains(equal, other) {
					equal = append(equal, other)
				}
			}
		}
	}
	return equal
}

// matchesNullsTwice finds where a look-up for <=> also stands in for the = beside it, so that NULLs match.
func matchesNullsTwice(_ *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		if in := comparedSubquery(condition); in != nil {
			inner := query.FirstSelect(in.Query)
			return slices.ContainsFunc(Conditions(inner), func(e query.Expr) bool {
				op, ok := query.AsOp(e, query.NullSafeEq)
				return ok && slices.ContainsFunc(op.Args, func(arg query.Expr) bool {
					return slices.ContainsFunc(query.RowOperands(in.Left), func(tested query.Expr) bool { return query.Identical(arg, tested) })
				})
			})
		}
		op, ok := query.AsOp(condition, query.NullSafeEq)
		return ok && query.AsColumn(op.Args[0]) != nil && slices.Contains(equalColumns(block, query.AsColumn(op.Args[0])), query.AsColumn(op.Args[1]))
	})
}

// prunesNestedEqualities finds an OR on which MariaDB crashes if an index shows that its other sides match nothing.
// The side that is left sets a joined column, and holds an OR of further equalities.
func prunesNestedEqualities(_ *query.Context, block *query.Select) bool {
	setsJoinedColumn := func(e query.Expr) bool {
		op, ok := query.AsOp(e, query.Eq)
		return ok && slices.ContainsFunc(query.Columns(op), func(column *query.Column) bool { return len(equalColumns(block, column)) > 1 })
	}
	nestsEquality := func(e query.Expr) bool {
		or, ok := query.AsOp(e, query.Or)
		return ok && anyNode(or, func(node query.Expr) bool {
			_, isEquality := query.AsOp(node, query.Eq)
			return isEquality
		})
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		or, ok := query.AsOp(condition, query.Or)
		return ok && slices.ContainsFunc(or.Args, func(side query.Expr) bool {
			conjuncts := query.Split(side, query.And)
			return slices.ContainsFunc(conjuncts, nestsEquality) && slices.ContainsFunc(conjuncts, setsJoinedColumn)
		})
	})
}

// asLookups returns the conditions with an equality in place of each that the servers look up as one.
func asLookups(c *query.Context, conditions []query.Expr) []query.Expr {
	// Bounds of two kinds, such as '1' and 1, may be one value.
	mayMeet := func(a, b query.Expr) bool { return c.Equal(a, b) || TypeOf(c, a).Kind != TypeOf(c, b).Kind }
	conditions = slices.Clone(conditions)
	for i, condition := range conditions {
		if op, ok := condition.(*query.Op); ok && (op.Operator == query.NullSafeEq || op.Operator == query.Between && mayMeet(op.Args[1], op.Args[2])) {
			conditions[i] = query.NewOp(query.Eq, op.Args[0], op.Args[1])
		}
	}
	return conditions
}

// takesOneNullOfUniqueKey finds where the value may be known while the server plans, which then reads the key's table as one row.
func takesOneNullOfUniqueKey(c *query.Context, block *query.Select) bool {
	isNullableKey := func(column *query.Column) bool {
		return column != nil && column.Source.IsBase() && column.Def.Nullable && slices.ContainsFunc(column.Source.Table.Indexes, func(index *schema.Index) bool {
			return index.Unique && slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() })
		})
	}
	return anyExpr(block, func(e query.Expr) bool {
		_, isNullSafe := query.AsOp(e, query.NullSafeEq)
		return isNullSafe && anyComparedPair(e, func(key, value query.Expr) bool {
			return isNullableKey(query.AsColumn(key)) && !NotNull(c, block, value)
		})
	})
}
