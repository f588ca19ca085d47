package facts

import (
	"math"
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// A look-up converts its value to the key's type, and so may find other rows than a
// comparison does. rewrite/lookups_test.go tries every pair of types on the servers.

func isDeclaredAs(t Type, names ...string) bool {
	return t.Declared != nil && slices.Contains(names, t.Declared.Type)
}

// misconverts reports whether a look-up among keys of one type can go wrong for a value of another.
func misconverts(server engine.Server, key, value Type) bool {
	key, value = unpadded(key), unpadded(value)
	isString := value.isString() || isDeclaredAs(value, "enum", "set")
	isKnown := value.Kind != Unknown || value.Declared != nil
	switch {
	case key.IsDated():
		return isKnown && !value.IsDated()
	case key.Kind == Time:
		return isKnown && value.Kind != Time
	case isDeclaredAs(key, "year", "bit"):
		return isString || value.isNumber() && value.Kind != Integer || isDeclaredAs(value, "year", "bit") && value.Declared.Type != key.Declared.Type
	case collateApart(key, value):
		return key.KeepsSpaces() != value.KeepsSpaces()
	case key.IsExact() && value.IsDated():
		return true
	case key.Kind == Decimal:
		return isString || value.Kind == Float
	case key.Kind == Integer && isString:
		// No counter gets as far as 2^63.
		return key.Bits == 64 && server.Has(engine.SignsLookedUpStrings) && (key.Declared == nil || !key.Declared.AutoIncrement)
	case key.Kind == Integer:
		return key.Bits > doubleBits && value.Kind == Float
	}
	return value.Kind == Binary && (key.Kind == Text || isDeclaredAs(key, "enum", "set"))
}

// joinsOtherType finds an equality of a column, which a plan may look up, and a value from another table.
func joinsOtherType(c *query.Context, e query.Expr) bool {
	equality, ok := e.(*query.Op)
	if !ok || equality.Operator != query.Eq && equality.Operator != query.NullSafeEq {
		return false
	}
	return anyComparedPair(equality, func(column, value query.Expr) bool {
		key := query.AsColumn(column)
		return key != nil && (!key.Source.IsBase() || IsIndexed(key)) &&
			slices.ContainsFunc(query.Columns(value), func(read *query.Column) bool { return read.Source != key.Source }) &&
			misconvertsComputed(c, ColumnType(c, key), value)
	})
}

// misconvertsComputed is misconverts for any value, of which a choice has the types of all its results.
func misconvertsComputed(c *query.Context, key Type, value query.Expr) bool {
	t, choices := TypeOf(c, value), Choices(value)
	literal, isLiteral := value.(*query.Literal)
	switch {
	case t.Kind == Unknown && len(choices) > 0:
		return slices.ContainsFunc(choices, func(choice query.Expr) bool { return misconvertsComputed(c, key, choice) })
	case key.IsDated() && t.isString() && isLiteral:
		return !isSpelled(c, literal, plainDate)
	}
	return misconverts(c.Server, key, roughType(c, value))
}

// hashesWideInteger finds a join that MySQL may hash, which takes an integer that is too large for a DECIMAL for its largest value.
func hashesWideInteger(c *query.Context, e query.Expr) bool {
	equality, ok := query.AsOp(e, query.Eq)
	return ok && anyComparedPair(equality, func(a, b query.Expr) bool {
		x, y, decimal, integer := query.AsColumn(a), query.AsColumn(b), TypeOf(c, a), TypeOf(c, b)
		return x != nil && y != nil && x.Source != y.Source && isDeclaredAs(decimal, "decimal") && integer.Kind == Integer &&
			math.Exp2(float64(integer.Bits)) > math.Pow10(int(decimal.Declared.Length)-decimal.Scale)
	})
}

// matchesOtherType is joinsOtherType for a subquery, for which the server may make an index of any
// expression. That one also takes a number for an ENUM's or a SET's text, and holds strings equal by their own collation.
func matchesOtherType(c *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind == query.Scalar {
		return false
	}
	converts := func(a, b query.Expr) bool {
		key, value := roughType(c, a), roughType(c, b)
		// A date that no TIMESTAMP can hold, such as 2024-00-00, is looked up as the zero one.
		findsZero := key.Kind == Timestamp && value.IsDated() && value.Kind != Timestamp
		return findsZero || misconverts(c.Server, key, value) || collateApart(key, value) || isDeclaredAs(key, "year") && IsConstant(b) ||
			isDeclaredAs(key, "enum", "set") && (value.isNumber() || isDeclaredAs(value, "year", "bit"))
	}
	mixes := func(a, b query.Expr) bool {
		return len(query.Columns(a)) > 0 && len(query.Columns(b)) > 0 && (converts(a, b) || converts(b, a))
	}
	return slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		for i := 0; subquery.Left != nil && i < min(len(leaf.Items), len(query.RowOperands(subquery.Left))); i++ {
			if tested, item := query.RowOperands(subquery.Left)[i], leaf.Items[i].Expr; mixes(tested, item) || len(query.Columns(tested)) > 0 && converts(tested, item) {
				return true
			}
		}
		return slices.ContainsFunc(Conditions(leaf), func(condition query.Expr) bool {
			op, ok := query.AsOp(condition, query.Eq)
			return ok && mixes(op.Args[0], op.Args[1]) &&
				slices.ContainsFunc(query.Columns(op), func(column *query.Column) bool { return !Contains(leaf.From, column.Source) })
		})
	})
}

// cutsValueForDerived finds an IN that reads one materialised table. MySQL cuts or
// rounds the value to fit the index that it makes on that, and does not compare again.
func cutsValueForDerived(c *query.Context, e query.Expr) bool {
	in := comparedSubquery(e)
	looksUp := in != nil && (in.Kind == query.InSubquery || in.Compare == query.Eq || in.Compare == query.Ne)
	return looksUp && slices.ContainsFunc(query.Leaves(in.Query), func(leaf *query.Select) bool {
		if len(query.Sources(leaf.From)) != 1 {
			return false
		}
		for i, tested := range query.RowOperands(in.Left) {
			key := query.AsColumn(afterMerging(c.Server, leaf.Items[i].Expr))
			if key != nil && key.Source.Query != nil && !holdsAll(storedType(c, key), unpadded(TypeOf(c, tested))) {
				return true
			}
		}
		return false
	})
}

// storedType also knows a derived column that unites signed and unsigned integers, as the anchor of a recursive CTE often does.
func storedType(c *query.Context, column *query.Column) Type {
	isOther := func(leaf *query.Select) bool { return TypeOf(c, leaf.Items[column.Index()].Expr).Kind != Integer }
	if !slices.ContainsFunc(query.Leaves(column.Source.Query), isOther) {
		return Type{Kind: Integer}
	}
	return unpadded(ColumnType(c, column))
}

// holdsAll reports whether each value either fits a key's type as it is, or is known to be out of its range.
func holdsAll(key, value Type) bool {
	switch {
	case key.IsExact():
		return value.IsExact() && value.Scale <= key.Scale
	case key.Kind == Date:
		return value.Kind == Date
	case key.IsDated():
		return value.IsDated() && value.Scale <= key.Scale
	case key.Declared == nil || value.Declared == nil:
		return false
	case key.isString():
		return key.Kind == value.Kind && key.Collation == value.Collation && value.Declared.Length <= key.Declared.Length
	}
	// Two ENUMs or SETs may have other members.
	return key.Declared == value.Declared || key.Declared.Type == value.Declared.Type && value.Scale <= key.Scale && !isDeclaredAs(key, "enum", "set")
}

// The spellings that an index and a comparison read alike.
var (
	plainDate    = regexp.MustCompile(`^(\d{4}[-/.]\d\d?[-/.]\d\d?([ T].*)?|\d{8}|\d{14}|0)$`)
	plainTime    = regexp.MustCompile(`^(-?\d{1,3}:\d\d?(:\d\d?(\.\d*)?)?|0)$`)
	plainYear    = regexp.MustCompile(`^(19|20|21)\d\d$`)
	withinDouble = regexp.MustCompile(`^.{0,15}$`)
	notBlank     = regexp.MustCompile(`[^ ]`)
	nothing      = regexp.MustCompile(`.^`)
)

// plainSpelling returns what a literal of a class must look like beside a key, or nil if it may be anything.
func plainSpelling(key Type, operator query.Operator, class sqltext.Class) *regexp.Regexp {
	isString := class == sqltext.String || class == sqltext.National
	isList := operator == query.In || operator == query.Between
	switch {
	case class == sqltext.Null || class == sqltext.Opaque:
	case key.IsDated() && (!isString || operator == query.Eq || operator == query.NullSafeEq || operator == query.In):
		return plainDate
	case key.Kind == Time:
		return plainTime
	case isDeclaredAs(key, "year"):
		return plainYear
	case isDeclaredAs(key, "bit") && class != sqltext.Integer && class != sqltext.Unsigned && class != sqltext.Bits:
		return nothing
	case isDeclaredAs(key, "enum") && isString: // Both a member and the value of an error may be empty.
		return notBlank
	case key.Kind == Decimal && isString && isList:
		return withinDouble
	}
	return nil
}

// looksUpOddLiteral finds such literals as '1' beside a BIT, which an index takes for a byte, and 24 beside a YEAR, which it takes for 2024.
func looksUpOddLiteral(c *query.Context, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || !isComparison(op) {
		return false
	}
	at := slices.IndexFunc(op.Args, func(arg query.Expr) bool { return query.AsColumn(arg) != nil })
	if at < 0 {
		return false
	}
	return slices.ContainsFunc(origins(query.AsColumn(op.Args[at])), func(column *query.Column) bool {
		key := ColumnType(c, column)
		// The servers make an index of a derived table's column by themselves.
		return (IsIndexed(column) || column != query.AsColumn(op.Args[at]) || isDeclaredAs(key, "year") || key.Kind == Time) && slices.ContainsFunc(op.Args, func(arg query.Expr) bool {
			literal, ok := arg.(*query.Literal)
			if !ok {
				return false
			}
			plain := plainSpelling(key, op.Operator, c.Literals.Class(literal.Slot))
			return plain != nil && !isSpelled(c, literal, plain)
		})
	})
}

// listsYearTwice finds a list that may hold both 24 and 2024. MySQL makes ranges of its negation until it has no memory left.
func listsYearTwice(c *query.Context, e query.Expr) bool {
	list, ok := asTest(e, query.In)
	if !ok || query.AsColumn(list.Args[0]) == nil {
		return false
	}
	isYear := func(column *query.Column) bool { return isDeclaredAs(ColumnType(c, column), "year") }
	return slices.ContainsFunc(origins(query.AsColumn(list.Args[0])), isYear) && looksUpOddLiteral(c, e)
}

func isSpelled(c *query.Context, literal *query.Literal, spelling *regexp.Regexp) bool {
	slot := literal.Slot
	return c.Literals.Test(query.SlotKey(spelling.String(), literal), func(values sqltext.Values) bool { return spelling.Match(values[slot].Content()) })
}

// mayWrap matches a parameter below zero, and an integer that may be 2^63 or more.
var mayWrap = regexp.MustCompile(`^(-\d+|9[2-9]\d{17}|\d{20,})$`)

func wrapsBound(c *query.Context, e query.Expr) bool {
	between, ok := asTest(e, query.Between)
	return ok && slices.ContainsFunc(between.Args[1:], func(bound query.Expr) bool {
		if _, isNegative := query.AsOp(bound, query.Negate); isNegative {
			return roughType(c, between.Args[0]).Unsigned
		}
		literal, ok := bound.(*query.Literal)
		return ok && isSpelled(c, literal, mayWrap)
	})
}
