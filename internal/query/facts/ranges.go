package facts

import (
	"bytes"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// ranges is what a condition may tell MySQL's range optimizer about one column of an index.
type ranges struct {
	// point says that one of the ranges may hold a single value.
	point bool
	// lows and highs are the bounds that may be inclusive.
	lows, highs []query.Expr
}

func (r *ranges) add(other ranges) {
	r.point, r.lows, r.highs = r.point || other.point, append(r.lows, other.lows...), append(r.highs, other.highs...)
}

// rangeReader finds the ranges of a table's column. In doubt it finds a point.
type rangeReader struct {
	*query.Context
	// equal holds the column, and those that it is joined to.
	equal []*query.Column
	t     Type
	table *query.Source
}

func newRangeReader(c *query.Context, block *query.Select, column *query.Column) rangeReader {
	return rangeReader{c, equalColumns(block, column), ColumnType(c, column), column.Source}
}

// mostBounds is how many inclusive bounds of one column are compared in pairs.
const mostBounds = 8

// all returns the ranges of conjuncts, each of which may be negated.
func (r rangeReader) all(conjuncts []query.Expr, negated bool) (found ranges) {
	for _, conjunct := range conjuncts {
		next := r.of(conjunct, negated)
		meet := r.mayMeet(found.lows, next.highs) || r.mayMeet(next.lows, found.highs)
		if found.add(next); meet || found.point {
			return ranges{point: true}
		}
	}
	return found
}

func (r rangeReader) of(e query.Expr, negated bool) (found ranges) {
	if call, ok := e.(*query.Call); ok && call.Name == query.DeprecatedNot {
		return r.of(call.Args[0], !negated)
	}
	op, ok := e.(*query.Op)
	switch {
	case !ok:
		// A bare column is compared with zero.
		return ranges{point: negated && r.isColumn(e)}
	case op.Operator == query.Not:
		return r.of(op.Args[0], !negated)
	case op.Operator == query.IsTrue, op.Operator == query.IsFalse:
		inverts := op.Negated != (op.Operator == query.IsFalse)
		return r.of(op.Args[0], negated != inverts)
	case !isJunction(op):
		return r.ofTest(op, negated != op.Negated)
	case (op.Operator == query.And) != negated:
		return r.all(op.Args, negated)
	}
	for _, term := range op.Args {
		found.add(r.of(term, negated))
	}
	// Ranges that overlap and differ in another column are cut apart: c < 2 AND id > 9 OR c <= 2 leaves one for c = 2.
	readsOther := func(column *query.Column) bool { return column.Source == r.table && !slices.Contains(r.equal, column) }
	found.point = found.point || len(found.lows)+len(found.highs) > 0 && slices.ContainsFunc(query.Columns(op), readsOther)
	return found
}

// hasPoint reports whether a block's conditions may leave a range of a single value.
func (r rangeReader) hasPoint(conditions []query.Expr) bool {
	conditions = slices.Clone(conditions)
	for i, condition := range conditions {
		if or, ok := query.AsOp(condition, query.Or); ok {
			conditions[i] = &query.Op{Operator: query.Or, Args: slices.DeleteFunc(slices.Clone(or.Args), func(term query.Expr) bool { return r.isPageStart(term, or.Args) })}
		}
	}
	return r.all(conditions, false).point
}

// isPageStart finds the second term of a keyset page, c < 2 OR c = 2 AND id < 9. The bound on the
// primary key makes a range of its value, unless another of the terms lets that value in as well.
func (r rangeReader) isPageStart(term query.Expr, terms []query.Expr) bool {
	value := r.comparedBy(term, query.Eq)
	if value == nil || !slices.ContainsFunc(query.Split(term, query.And), func(e query.Expr) bool { return boundsRowKey(r.Context, r.table, e) }) {
		return false
	}
	return !slices.ContainsFunc(terms, func(other query.Expr) bool {
		r.Spend(1)
		bound := r.comparedBy(other, query.Lt)
		return other != term && anyNode(other, r.isColumn) && (bound == nil || !r.Equal(bound, value))
	})
}

// comparedBy returns what a conjunct of the term compares the column with, by that operator, or nil.
func (r rangeReader) comparedBy(term query.Expr, operator query.Operator) query.Expr {
	for _, conjunct := range query.Split(term, query.And) {
		if op, ok := query.AsOp(conjunct, operator); ok && r.isColumn(op.Args[0]) {
			return op.Args[1]
		}
	}
	return nil
}

func (r rangeReader) isColumn(e query.Expr) bool { return slices.Contains(r.equal, query.AsColumn(e)) }

func (r rangeReader) ofTest(op *query.Op, negated bool) (found ranges) {
	if !slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return slices.ContainsFunc(query.RowOperands(arg), r.isColumn) }) {
		return ranges{}
	}
	switch op.Operator {
	case query.Like:
		found.point = !negated && !r.matchesSeveral(op)
	case query.IsNull:
		found.point = !negated
	case query.Eq, query.NullSafeEq, query.In, query.Ne:
		if negated == (op.Operator == query.Ne) {
			return ranges{point: true}
		}
		// What lies between two excluded values is a range with strict bounds.
		for _, value := range op.Args[1:] {
			gaps := r.below(op.Args[0], value, true)
			gaps.add(r.below(value, op.Args[0], true))
			found.point = found.point || r.mayMeet(found.lows, gaps.highs)
			found.add(gaps)
		}
	case query.Between:
		low, high := r.ordered(op.Args[1], op.Args[0], false, negated), r.ordered(op.Args[0], op.Args[2], false, negated)
		found.point = !negated && r.mayMeet(low.lows, high.highs)
		found.add(low)
		found.add(high)
	case query.Lt, query.Le:
		return r.ordered(op.Args[0], op.Args[1], op.Operator == query.Lt, negated)
	case query.Gt, query.Ge:
		return r.ordered(op.Args[1], op.Args[0], op.Operator == query.Gt, negated)
	default:
	}
	return found
}

// matchesSeveral reports whether a LIKE has a wildcard within the column's length. Even 'ab%' is a single value for a column of two characters.
func (r rangeReader) matchesSeveral(like *query.Op) bool {
	pattern, isLiteral := like.Args[1].(*query.Literal)
	if !isLiteral || len(like.Args) > 2 || !r.t.isString() {
		return false
	}
	slot, length := pattern.Slot, int(r.t.Declared.Length)
	return r.Literals.Test(query.SlotKey(fmt.Sprint("a wildcard within ", length), pattern), func(values sqltext.Values) bool {
		text := values[slot].Content()
		at := bytes.IndexAny(text, `%_\`)
		return at >= 0 && at < length && text[at] != '\\'
	})
}

func (r rangeReader) ordered(lesser, greater query.Expr, isStrict, negated bool) ranges {
	if negated {
		return r.below(greater, lesser, !isStrict)
	}
	return r.below(lesser, greater, isStrict)
}

// below returns the ranges of lesser < greater, or of lesser <= greater.
// A strict bound becomes inclusive if the server must round or cut it to the column's type.
func (r rangeReader) below(lesser, greater query.Expr, isStrict bool) ranges {
	switch {
	case r.isColumn(greater) && (!isStrict || !r.fits(lesser)):
		return ranges{point: r.mayBeLimit(lesser, true), lows: []query.Expr{lesser}}
	case r.isColumn(lesser) && (!isStrict || !r.fits(greater)):
		return ranges{point: r.mayBeLimit(greater, false), highs: []query.Expr{greater}}
	}
	return ranges{}
}

func (r rangeReader) fits(bound query.Expr) bool {
	switch t := TypeOf(r.Context, bound); {
	case r.t.Kind == Date:
		return isWholeDays(r.Context, bound)
	case r.t.IsDated():
		return isWholeSeconds(r.Context, bound)
	case r.t.isString():
		literal, isLiteral := bound.(*query.Literal)
		if !isLiteral || !t.isString() {
			return false
		}
		slot, length := literal.Slot, r.t.Declared.Length
		return r.Literals.Test(query.SlotKey(fmt.Sprint("no longer than ", length), literal), func(values sqltext.Values) bool {
			return len(values[slot].Content()) <= int(length)
		})
	default:
		return r.t.IsExact() && t.Kind == Integer
	}
}

// mayBeLimit reports whether an inclusive bound may leave only an integer type's greatest value, or its least.
func (r rangeReader) mayBeLimit(bound query.Expr, isLow bool) bool {
	literal, isLiteral := bound.(*query.Literal)
	if r.t.Kind != Integer || !isLiteral {
		return r.t.Kind == Integer
	}
	least, beyond := -math.Exp2(float64(r.t.Bits)), math.Exp2(float64(r.t.Bits))
	if r.t.Unsigned {
		least = 0
	}
	slot, t := literal.Slot, r.t
	return !r.Literals.Test(query.SlotKey(fmt.Sprint("within ", least, beyond, isLow), literal), func(values sqltext.Values) bool {
		steps, ok := inSteps(t, string(values[slot].Content()))
		return ok && (isLow && math.Ceil(steps) < beyond-1 || !isLow && math.Floor(steps) > least)
	})
}

// mayMeet reports whether any of the lower bounds may leave a single value with any of the upper ones.
func (r rangeReader) mayMeet(lows, highs []query.Expr) bool {
	return len(lows) > 0 && len(highs) > 0 && len(lows)+len(highs) > mostBounds || slices.ContainsFunc(lows, func(low query.Expr) bool {
		return slices.ContainsFunc(highs, func(high query.Expr) bool { return !r.areApart(low, high) })
	})
}

// areApart reports whether two literals are known to stay unequal once they are rounded to the column's type.
func (r rangeReader) areApart(a, b query.Expr) bool {
	r.Spend(1)
	first, isLiteral := a.(*query.Literal)
	second, areLiterals := b.(*query.Literal)
	if !isLiteral || !areLiterals || !r.t.IsDated() && !r.t.isNumber() {
		return false
	}
	x, y, t := first.Slot, second.Slot, r.t
	return r.Literals.Test(query.SlotKey(fmt.Sprint("apart as kind ", t.Kind, " scale ", t.Scale), first, second), func(values sqltext.Values) bool {
		from, isRead := inSteps(t, string(values[x].Content()))
		to, areRead := inSteps(t, string(values[y].Content()))
		return isRead && areRead && math.Floor(max(from, to)) > math.Ceil(min(from, to))
	})
}

var plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)

// inSteps reads a value in units that its type can tell apart: a date as days, a time as seconds, a DECIMAL(8,2) as hundredths.
func inSteps(t Type, text string) (steps float64, ok bool) {
	if !t.IsDated() {
		precision := 64
		if t.Kind == Float {
			precision = 32
		}
		number, err := strconv.ParseFloat(text, precision)
		if t.Kind == Decimal {
			number *= math.Pow10(t.Scale)
		}
		return number, err == nil && plainNumber.MatchString(text)
	}
	layout, step := time.DateTime, time.Second
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	if t.Kind == Date {
		step = 24 * time.Hour
	}
	moment, err := time.Parse(layout, text)
	return float64(moment.UnixMicro()) / float64(step.Microseconds()), err == nil
}
