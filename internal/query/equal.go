package query

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/sqltext"
)

// Identical reports whether a and b are the same expression over the same
// slots, and so equal whatever the literals are.
func Identical(a, b Expr) bool {
	return equal(a, b, func(x, y int) bool { return x == y })
}

// SameShape reports whether a and b differ in nothing but their literals.
func SameShape(a, b Expr) bool {
	return equal(a, b, func(int, int) bool { return true })
}

// Equal reports whether a and b are the same expression. Where that rests on
// two literals being alike, the plan is kept to calls in which they are.
func (c *Context) Equal(a, b Expr) bool {
	var pairs [][2]int
	sameShape := equal(a, b, func(x, y int) bool {
		if x != y {
			pairs = append(pairs, [2]int{x, y})
		}
		return x == y || c.Literals.Class(x) == c.Literals.Class(y)
	})
	if !sameShape || len(pairs) == 0 {
		return sameShape
	}
	return c.Literals.Test(fmt.Sprint("equal", pairs), func(values sqltext.Values) bool {
		for _, pair := range pairs {
			x, y := &values[pair[0]], &values[pair[1]]
			if x.Bound != y.Bound || x.Class == sqltext.Opaque || !bytes.Equal(x.Raw, y.Raw) {
				return false
			}
		}
		return true
	})
}

// IndexOf returns the position in list of an expression Equal to e, or -1.
func (c *Context) IndexOf(list []Expr, e Expr) int {
	if i := slices.IndexFunc(list, func(other Expr) bool { return Identical(other, e) }); i >= 0 {
		return i
	}
	return slices.IndexFunc(list, func(other Expr) bool { return c.Equal(other, e) })
}

func equal(a, b Expr, sameSlot func(x, y int) bool) bool {
	lists := func(x, y []Expr) bool {
		return slices.EqualFunc(x, y, func(a, b Expr) bool { return equal(a, b, sameSlot) })
	}
	orders := func(x, y []Order) bool {
		return slices.EqualFunc(x, y, func(a, b Order) bool { return a.Desc == b.Desc && equal(a.Expr, b.Expr, sameSlot) })
	}
	switch x := a.(type) {
	case *ColumnRef:
		return x.Column == AsColumn(b)
	case *Literal:
		y, ok := b.(*Literal)
		return ok && x.Prefix == y.Prefix && sameSlot(x.Slot, y.Slot)
	case *Constant:
		y, ok := b.(*Constant)
		return ok && *x == *y
	case *Position:
		y, ok := b.(*Position)
		return ok && *x == *y
	case *ItemRef:
		y, ok := b.(*ItemRef)
		return ok && *x == *y
	case *Op:
		y, ok := b.(*Op)
		return ok && x.Operator == y.Operator && x.Negated == y.Negated && lists(x.Args, y.Args)
	case *Call:
		y, ok := b.(*Call)
		return ok && x.Name == y.Name && slices.Equal(x.Syntax, y.Syntax) && lists(x.Args, y.Args)
	case *Aggregate:
		y, ok := b.(*Aggregate)
		return ok && x.Name == y.Name && x.Distinct == y.Distinct && x.Separator == y.Separator &&
			lists(x.Args, y.Args) && orders(x.OrderBy, y.OrderBy)
	case *Window:
		y, ok := b.(*Window)
		return ok && x.Name == y.Name && x.Frame == y.Frame &&
			lists(x.Args, y.Args) && lists(x.PartitionBy, y.PartitionBy) && orders(x.OrderBy, y.OrderBy)
	case *Subquery:
		y, ok := b.(*Subquery)
		return ok && x.Kind == y.Kind && x.Negated == y.Negated && x.Compare == y.Compare &&
			equal(x.Left, y.Left, sameSlot) && Fingerprint(x.Query) == Fingerprint(y.Query)
	}
	return a == nil && b == nil
}
