package facts

import (
	"bytes"
	"math"
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// comparedSubquery returns e if it is an IN, ANY or ALL, and else nil.
func comparedSubquery(e query.Expr) *query.Subquery {
	if subquery, ok := e.(*query.Subquery); ok && subquery.Left != nil {
		return subquery
	}
	return nil
}

// comparesBelowLastStep finds where the servers move the comparison into the
// subquery, to a place before its rows are final.
func comparesBelowLastStep(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && (!OnlyUnions(subquery.Query) ||
		slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool { return leaf.Rollup || leaf.Windowed() }))
}

func comparesWithBareNull(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		return slices.ContainsFunc(leaf.Items, func(item *query.Item) bool { return query.Identical(item.Expr, null) })
	})
}

func excludesFilteredGroups(c *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && (subquery.Negated || subquery.Kind == query.All) &&
		slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
			return len(leaf.Having) > 0 && slices.ContainsFunc(leaf.Items, func(item *query.Item) bool { return !NotNull(c, leaf, item.Expr) })
		})
}

// matchesMergedExpression finds where a materialised semijoin loses its
// equality: on MySQL at once, and on MariaDB when a prepared statement runs again.
func matchesMergedExpression(c *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind == query.Scalar {
		return false
	}
	block, ok := subquery.Query.(*query.Select)
	if !ok {
		return false
	}
	isComputed := func(key query.Expr) bool {
		column := query.AsColumn(key)
		return column != nil && Contains(block.From, column.Source) && isMergedExpression(c.Server, column)
	}
	if subquery.Left != nil && slices.ContainsFunc(ItemExprs(block), isComputed) {
		return true
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		equality, ok := query.AsOp(condition, query.Eq)
		return ok && slices.ContainsFunc(equality.Args, isComputed) &&
			slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return !Contains(block.From, column.Source) })
	})
}

// storesMatchedTime finds where a materialised semijoin makes a key of the value
// that an enclosing column equals, and looks the column up as that value's type.
func storesMatchedTime(c *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind == query.Scalar {
		return false
	}
	block, ok := subquery.Query.(*query.Select)
	if !ok {
		return false
	}
	misses := func(outer, value query.Expr) bool {
		if !slices.ContainsFunc(query.Columns(outer), func(column *query.Column) bool { return !Contains(block.From, column.Source) }) {
			return false
		}
		t, other := TypeOf(c, outer), TypeOf(c, value)
		return t.Kind == Time && other.Kind != Time || t.IsDated() && (other.IsExact() || other.Kind == Float)
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		equality, ok := query.AsOp(condition, query.Eq)
		return ok && (misses(equality.Args[0], equality.Args[1]) || misses(equality.Args[1], equality.Args[0]))
	})
}

func isMergedExpression(server engine.Server, column *query.Column) bool {
	if !Merges(server, column.Source) {
		return false
	}
	inner := query.AsColumn(query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	return inner == nil || isMergedExpression(server, inner)
}

// looksUpRowInDerived finds where MySQL searches the index that it makes on a
// derived table for one column or NULL, and forgets to compare the others.
func looksUpRowInDerived(c *query.Context, block *query.Select) bool {
	found := false
	block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if in := comparedSubquery(node); in != nil && in.Query.Width() > 1 && (in.Negated || !slices.Contains(Conditions(block), node)) {
				query.EachSelect(in.Query, func(inner *query.Select) {
					found = found || slices.ContainsFunc(query.Sources(inner.From), func(source *query.Source) bool {
						return source.Query != nil && !Merges(c.Server, source)
					})
				})
			}
			return !found
		})
	})
	return found
}

// forgetsDerivedTable finds where MariaDB, from a prepared statement's second execution on,
// knows no column of a derived table whose block it has merged or made a semijoin of.
func forgetsDerivedTable(c *query.Context, block *query.Select) bool {
	found := false
	query.EachChild(block, func(child *query.Query) {
		inner, ok := (*child).(*query.Select)
		found = found || ok && Merges(c.Server, &query.Source{Query: inner}) && correlatesWithMaterialised(c, inner) && !isScalar(block, inner)
	})
	return found
}

// semijoinForgetsDerivedTable is the same for a subquery that becomes a semijoin beside the derived table.
// An EXISTS becomes one if it has correlated equalities, and those move out of it.
func semijoinForgetsDerivedTable(c *query.Context, block *query.Select) bool {
	isMaterialised := materialisedIn(c, block)
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		subquery, ok := condition.(*query.Subquery)
		if !ok || subquery.Negated || subquery.Kind == query.Scalar || subquery.Kind == query.All {
			return false
		}
		body, ok := subquery.Query.(*query.Select)
		if !ok || body.Grouped() {
			return false
		}
		rest := *body
		if subquery.Kind == query.Exists {
			rest.Where = slices.DeleteFunc(slices.Clone(body.Where), func(e query.Expr) bool {
				_, isEquality := query.AsOp(e, query.Eq)
				return isEquality && slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return Contains(block.From, column.Source) })
			})
			if len(rest.Where) == len(body.Where) {
				return false
			}
		}
		return slices.ContainsFunc(query.OuterColumns(&rest), isMaterialised)
	})
}

// materialisedIn returns a test for the columns of a block's derived tables that are not merged.
func materialisedIn(c *query.Context, block *query.Select) func(*query.Column) bool {
	return func(column *query.Column) bool {
		source := column.Source
		return source.Query != nil && Contains(block.From, source) && !Merges(c.Server, source) && source.Inlined()
	}
}

func correlatesWithMaterialised(c *query.Context, block *query.Select) (found bool) {
	isMaterialised := materialisedIn(c, block)
	query.EachChild(block, func(child *query.Query) {
		found = found || slices.ContainsFunc(query.OuterColumns(*child), isMaterialised)
	})
	return found
}

func isScalar(block *query.Select, child query.Query) (found bool) {
	block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			subquery, ok := node.(*query.Subquery)
			found = found || ok && subquery.Query == child && subquery.Kind == query.Scalar
			return !found
		})
	})
	return found
}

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
	if !t.IsExact() && t.Kind != DateTime && t.Kind != Timestamp {
		return false
	}
	if negation, ok := query.AsOp(value, query.Negate); ok {
		value = negation.Args[0]
	}
	literal, ok := value.(*query.Literal)
	if !ok && len(query.Columns(value)) == 0 {
		return t.IsExact() && mayBeFiner(c, value, t.Scale)
	} else if !ok {
		other := unpadded(TypeOf(c, value))
		return query.AsColumn(value) != nil && IsIndexed(key) && t.IsExact() == other.IsExact() && other.Scale > t.Scale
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
func comparesBigintAsDouble(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || op.Operator != query.Between && op.Operator != query.In {
		return false
	}
	column, values := query.AsColumn(op.Args[0]), op.Args[1:]
	if column == nil || ColumnType(c, column).Bits < doubleBits || !IsIndexed(column) {
		return false
	}
	has := func(kind Kind) bool {
		return slices.ContainsFunc(values, func(value query.Expr) bool { return TypeOf(c, value).Kind == kind })
	}
	if !has(Float) && (op.Operator == query.In || !has(Text) || !has(Integer) && !has(Decimal)) {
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

// endsPatternEarly finds a LIKE that the server may test row by row, and a rule may hand to an index.
func endsPatternEarly(c *query.Context, e query.Expr) bool {
	or, ok := query.AsOp(e, query.Or)
	if !ok {
		column := prefixSearched(c, e)
		return column != nil && !column.Source.IsBase() && !Merges(c.Server, column.Source)
	}
	found := false
	query.Walk(or, func(node query.Expr) bool {
		column := prefixSearched(c, node)
		found = found || column != nil && slices.ContainsFunc(or.Args, func(term query.Expr) bool { return !slices.Contains(query.Columns(term), column) })
		return !found
	})
	return found
}

// prefixSearched returns the column of a LIKE that its index would serve, and get wrong.
func prefixSearched(c *query.Context, e query.Expr) *query.Column {
	like, ok := e.(*query.Op)
	if !ok || like.Operator != query.Like || like.Negated || !IsConstant(like.Args[1]) {
		return nil
	}
	column, start := query.AsColumn(like.Args[0]), like.Args[1]
	if column == nil || !IsIndexed(column) || !ColumnType(c, column).PatternMissesEmoji() {
		return nil
	}
	if concat, ok := start.(*query.Call); ok && concat.Name == "CONCAT" {
		start = concat.Args[0]
	}
	literal, ok := start.(*query.Literal)
	if ok && c.Literals.Test(query.SlotKey("starts with %", literal), func(values sqltext.Values) bool {
		return bytes.HasPrefix(values[literal.Slot].Content(), []byte("%"))
	}) {
		return nil
	}
	return column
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

// OnlyUnions reports whether a query has no INTERSECT or EXCEPT between its branches.
func OnlyUnions(q query.Query) bool {
	set, ok := q.(*query.SetOp)
	return !ok || (set.Operator == query.UnionAll || set.Operator == query.Union) &&
		!slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return !OnlyUnions(branch) })
}

// IsIndexed reports whether an index holds a column, in its table or under a derived one.
func IsIndexed(column *query.Column) bool {
	if body := column.Source.Query; body != nil {
		return slices.ContainsFunc(query.Leaves(body), func(leaf *query.Select) bool {
			inner := query.AsColumn(leaf.Items[column.Index()].Expr)
			return inner != nil && IsIndexed(inner)
		})
	}
	return column.Source.IsBase() && slices.ContainsFunc(column.Source.Table.Indexes, func(index *schema.Index) bool {
		return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() })
	})
}
