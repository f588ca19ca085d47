package facts

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// reversesListedValues finds where MySQL may read an index backwards from one listed value
// to the next, and forwards within each, although the primary key after it must descend.
func reversesListedValues(c *query.Context, block *query.Select) bool {
	var isListed func(block *query.Select, column *query.Column) bool
	isListed = func(block *query.Select, column *query.Column) bool {
		if listed := mayBeListed(c, block, column); listed || !Merges(c.Server, column.Source) {
			return listed
		}
		body := query.FirstSelect(column.Source.Query)
		return isListed(body, query.AsColumn(body.Items[column.Index()].Expr))
	}
	for i := 1; i < len(block.OrderBy); i++ {
		key := block.OrderBy[i-1].Expr
		listed, next := query.AsColumn(afterMerging(c.Server, key)), query.AsColumn(afterMerging(c.Server, block.OrderBy[i].Expr))
		if listed != nil && next != nil && block.OrderBy[i].Desc && endsIndexBefore(listed, next) && isListed(block, query.AsColumn(key)) {
			return true
		}
	}
	return false
}

// endsIndexBefore reports whether a column is the last of an index, and next is one that InnoDB appends to it.
func endsIndexBefore(column, next *query.Column) bool {
	if column.Source != next.Source || !column.Source.IsBase() {
		return false
	}
	table := column.Source.Table
	clustered := table.ClusteredIndex()
	return clustered != nil && slices.ContainsFunc(clustered.Parts, func(part schema.IndexPart) bool { return part.Column == next.Index() }) &&
		slices.ContainsFunc(table.Indexes, func(index *schema.Index) bool {
			return index != clustered && index.Parts[len(index.Parts)-1].Column == column.Index()
		})
}

// mayBeListed reports whether an index may get a range of a single value from an IN, an OR or two bounds.
// They may test a column that this one is joined to.
func mayBeListed(c *query.Context, block *query.Select, column *query.Column) bool {
	equal := equalColumns(block, column)
	compares := func(op *query.Op) bool {
		return slices.ContainsFunc(op.Args, func(e query.Expr) bool { return slices.Contains(equal, query.AsColumn(e)) })
	}
	isPageBound := func(e query.Expr) bool {
		return boundsRowKey(c, query.AsColumn(afterMerging(c.Server, query.Ref(column))).Source, e)
	}
	var hasRanges, hasPoint func(e query.Expr) bool
	hasRanges = func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		switch {
		case !ok || IsConstant(e):
			return IsConstant(e)
		case op.Operator == query.Or:
			return !slices.ContainsFunc(op.Args, func(term query.Expr) bool { return !hasRanges(term) })
		case op.Operator == query.And, op.Operator == query.Not:
			return slices.ContainsFunc(op.Args, hasRanges)
		}
		return compares(op)
	}
	hasPoint = func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		switch {
		case !ok || op.Negated || op.Operator == query.And && slices.ContainsFunc(op.Args, isPageBound):
			return false
		case op.Operator == query.Not:
			// The server turns NOT (a <> 1 AND a <> 2) into a = 1 OR a = 2.
			return anyNode(op, func(node query.Expr) bool { return slices.Contains(equal, query.AsColumn(node)) })
		case isJunction(op):
			return slices.ContainsFunc(op.Args, hasPoint) || op.Operator == query.And && boundsMayMeet(c, equal, op.Args)
		}
		return slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.IsNull, query.Between, query.In}, op.Operator) && compares(op)
	}
	return boundsMayMeet(c, equal, Conditions(block)) || slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		op, ok := condition.(*query.Op)
		return ok && (op.Operator == query.Or || op.Operator == query.Not || op.Operator == query.In && len(op.Args) > 2) && hasRanges(op) && hasPoint(op)
	})
}

// boundsMayMeet reports whether a lower and an upper bound on any of the columns may leave one value.
func boundsMayMeet(c *query.Context, columns []*query.Column, conjuncts []query.Expr) bool {
	var lows, highs []query.Expr
	isBounded := func(tested, bound query.Expr) bool {
		return slices.Contains(columns, query.AsColumn(tested)) && len(query.Columns(bound)) == 0
	}
	t := ColumnType(c, columns[0])
	add := func(lesser, greater query.Expr, isStrict bool) {
		// Beside a DATE, a strict bound with a time of day admits its own day.
		admits := func(bound query.Expr) bool { return !isStrict || t.Kind == Date && !isWholeDays(c, bound) }
		if isBounded(greater, lesser) && admits(lesser) {
			lows = append(lows, lesser)
		} else if isBounded(lesser, greater) && admits(greater) {
			highs = append(highs, greater)
		}
	}
	for _, conjunct := range conjuncts {
		switch op, ok := conjunct.(*query.Op); {
		case !ok || op.Negated:
		case op.Operator == query.Between:
			add(op.Args[1], op.Args[0], false)
			add(op.Args[0], op.Args[2], false)
		case op.Operator == query.Le, op.Operator == query.Lt:
			add(op.Args[0], op.Args[1], op.Operator == query.Lt)
		case op.Operator == query.Ge, op.Operator == query.Gt:
			add(op.Args[1], op.Args[0], op.Operator == query.Gt)
		}
	}
	return slices.ContainsFunc(lows, func(low query.Expr) bool {
		return slices.ContainsFunc(highs, func(high query.Expr) bool { return !areApart(c, t, low, high) })
	})
}

// areApart reports whether two literals are known to stay unequal as values of a type.
func areApart(c *query.Context, t Type, a, b query.Expr) bool {
	c.Spend(1)
	low, isLiteral := a.(*query.Literal)
	high, areLiterals := b.(*query.Literal)
	if !isLiteral || !areLiterals || !t.IsDated() && !t.isNumber() {
		return false
	}
	x, y, kind := low.Slot, high.Slot, t.Kind
	return c.Literals.Test(query.SlotKey("apart as kind "+strconv.Itoa(int(kind)), low, high), func(values sqltext.Values) bool {
		from, isRead := inSteps(kind, string(values[x].Content()))
		to, areRead := inSteps(kind, string(values[y].Content()))
		return isRead && areRead && math.Floor(to) > math.Ceil(from)
	})
}

// inSteps reads a date as days, a time as seconds, and a number as itself.
func inSteps(kind Kind, text string) (steps float64, ok bool) {
	if !(Type{Kind: kind}).IsDated() {
		number, err := strconv.ParseFloat(text, 64)
		return number, err == nil
	}
	layout, step := time.DateTime, time.Second
	if len(text) == len(time.DateOnly) {
		layout = time.DateOnly
	}
	if kind == Date {
		step = 24 * time.Hour
	}
	moment, err := time.Parse(layout, text)
	return float64(moment.UnixMicro()) / float64(step.Microseconds()), err == nil
}

// boundsRowKey finds the id < 9 of a keyset page, which makes a range of the one value beside it.
// The server drops a bound that every value of the key's type meets.
func boundsRowKey(c *query.Context, table *query.Source, e query.Expr) bool {
	op, ok := e.(*query.Op)
	if !ok || !slices.Contains([]query.Operator{query.Lt, query.Le, query.Gt, query.Ge}, op.Operator) {
		return false
	}
	lesser, greater := op.Args[0], op.Args[1]
	if op.Operator == query.Gt || op.Operator == query.Ge {
		lesser, greater = greater, lesser
	}
	key := query.AsColumn(afterMerging(c.Server, lesser))
	bound, isLiteral := greater.(*query.Literal)
	if !isLiteral || key == nil || key.Source != table || table.Table.ClusteredIndex().Parts[0].Column != key.Index() {
		return false
	}
	t := ColumnType(c, key)
	return t.isString() && TypeOf(c, bound).isString() || t.Kind == Integer && IsAtMost(c, bound, 1<<min(t.Bits, 63)-2)
}
