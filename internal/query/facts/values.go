package facts

import (
	"bytes"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// IsAtMost reports whether a literal is an integer from 0 to limit.
func IsAtMost(c *query.Context, literal *query.Literal, limit uint64) bool {
	slot := literal.Slot
	return c.Literals.Test(query.SlotKey("at most "+strconv.FormatUint(limit, 10), literal), func(values sqltext.Values) bool {
		n, ok := values[slot].Uint()
		return ok && n <= limit
	})
}

// plainCollations hold no two ASCII letters or digits equal but for case.
// Others do: I and J in the Roman one, for example.
var plainCollations = []string{"bin", "general_ci", "unicode_ci", "unicode_520_ci", "0900_ai_ci", "0900_as_cs", "0900_bin", "uca1400_ai_ci", "swedish_ci"}

// HasPlainCollation reports whether a string type compares ASCII letters and
// digits one by one, and equates none that differ in more than case.
func (t Type) HasPlainCollation() bool {
	_, rules, _ := strings.Cut(t.Collation, "_")
	return t.Kind == Text && slices.Contains(plainCollations, rules)
}

// IsCharacterwise reports whether a string type gives each character one weight,
// so that LIKE matches whatever = does. Under the Unicode collations, ß equals
// ss and is not LIKE it.
func (t Type) IsCharacterwise() bool {
	_, rules, _ := strings.Cut(t.Collation, "_")
	return t.Kind == Text && (rules == "general_ci" || rules == "bin" || t.Collation == "latin1_swedish_ci")
}

// PatternMissesEmoji reports whether an index of a string type ends the range
// of LIKE 'ab%' before 'ab😀'. The servers take U+FFFF for the last character,
// which is right only where those beyond it weigh no more.
func (t Type) PatternMissesEmoji() bool {
	charset, rules, _ := strings.Cut(t.Collation, "_")
	return t.Kind == Text && slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32"}, charset) &&
		!slices.ContainsFunc([]string{"general", "520", "0900", "uca1400"}, func(mark string) bool { return strings.Contains(rules, mark) })
}

// Differ reports whether two literals are certainly unequal.
func Differ(c *query.Context, a, b *query.Literal) bool {
	x, y := a.Slot, b.Slot
	switch ta, tb := TypeOf(c, a), TypeOf(c, b); {
	case ta.Kind == Integer && tb.Kind == Integer:
		return c.Literals.Test(query.SlotKey("integers differ", a, b), func(values sqltext.Values) bool {
			m, okM := values[x].Uint()
			n, okN := values[y].Uint()
			return okM && okN && m != n
		})
	case ta.HasPlainCollation() && tb.HasPlainCollation():
		return c.Literals.Test(query.SlotKey("words differ", a, b), func(values sqltext.Values) bool {
			m, n := values[x].Content(), values[y].Content()
			return isWord(m) && isWord(n) && !bytes.EqualFold(m, n)
		})
	}
	return false
}

func isWord(text []byte) bool {
	return len(text) > 0 && !slices.ContainsFunc(text, func(c byte) bool {
		return c != '_' && (c < '0' || c > '9') && (c|0x20 < 'a' || c|0x20 > 'z')
	})
}

// MayFail reports whether evaluating e can raise an error for some rows, as an
// overflow or a scalar subquery with two rows does. A rule must not skip such
// an evaluation, nor add one for rows that never reached it.
func MayFail(c *query.Context, e query.Expr) bool {
	fails := false
	query.Walk(e, func(node query.Expr) bool {
		c.Spend(1)
		switch node := node.(type) {
		case *query.Subquery:
			fails = fails || node.Kind == query.Scalar && !AtMostOneRow(c, node.Query) || QueryMayFail(c, node.Query)
		case *query.Call:
			function, _ := query.LookUpFunction(node.Name)
			fails = fails || function.Fallible && !readsValidJSON(c, node) && !searchesValidWords(c, node) ||
				node.Name == "CAST" && strings.Contains(node.Syntax[1], "JSON")
		case *query.Op:
			fails = fails || operatorMayFail(c, node)
		}
		return !fails
	})
	return fails
}

var plainPath = regexp.MustCompile(`^\$(\.[A-Za-z_]\w*|\[\d{1,6}\])*$`)

// readsValidJSON accepts -> and ->> with a plain path on a JSON column.
func readsValidJSON(c *query.Context, call *query.Call) bool {
	if call.Name == "JSON_UNQUOTE" && len(call.Args) == 1 {
		inner, ok := call.Args[0].(*query.Call)
		return ok && inner.Name == "JSON_EXTRACT"
	}
	if call.Name != "JSON_EXTRACT" || len(call.Args) != 2 {
		return false
	}
	declared := TypeOf(c, call.Args[0]).Declared
	path, ok := call.Args[1].(*query.Literal)
	if !ok || declared == nil || declared.Type != "json" {
		return false
	}
	slot := path.Slot
	return c.Literals.Test(query.SlotKey("plain path", path), func(values sqltext.Values) bool { return plainPath.Match(values[slot].Content()) })
}

func operatorMayFail(c *query.Context, op *query.Op) bool {
	switch op.Operator {
	case query.Regexp:
		return true
	case query.Add, query.Subtract, query.Multiply:
		a, b := TypeOf(c, op.Args[0]), TypeOf(c, op.Args[1])
		if result := arithmeticType(op.Operator, a, b); result.Kind == Integer {
			// An unsigned result overflows as soon as it is negative.
			return result.Bits > 63 || result.Unsigned && (op.Operator == query.Subtract || mayBeNegative(c, op.Args[0]) || mayBeNegative(c, op.Args[1]))
		}
		return a.Kind != Decimal && b.Kind != Decimal && (a.Bits >= 63 || b.Bits >= 63 || mayBeUnsigned(c, op.Args[0]) || mayBeUnsigned(c, op.Args[1]))
	case query.Negate, query.IntDivide:
		_, isLiteral := op.Args[0].(*query.Literal)
		t := TypeOf(c, op.Args[0])
		return !isLiteral && (t.Bits >= 63 || t.Unsigned)
	default:
		return collatesBytes(c, op.Args)
	}
}

// mayBeUnsigned looks also into the expressions whose type is not known.
func mayBeUnsigned(c *query.Context, e query.Expr) bool {
	if t := TypeOf(c, e); t.Kind != Unknown || t.Unsigned {
		return t.Unsigned
	}
	var handedOn []query.Expr
	switch e := e.(type) {
	case *query.Aggregate:
		return strings.HasPrefix(e.Name, "BIT_")
	case *query.Op:
		if e.Operator != query.Modulo && e.Operator != query.IntDivide {
			return slices.Contains(bitOperators, e.Operator)
		}
		handedOn = e.Args
	case *query.Call:
		if e.Name == "CAST" {
			return strings.HasPrefix(e.Syntax[1], " AS UNSIGNED")
		}
		if handedOn = Choices(e); slices.Contains([]string{"ABS", "GREATEST", "LEAST", "NULLIF", "MOD", "ROUND", "FLOOR", "CEIL", "CEILING"}, e.Name) {
			handedOn = e.Args
		}
	}
	return slices.ContainsFunc(handedOn, func(operand query.Expr) bool { return mayBeUnsigned(c, operand) })
}

// bitOperators give an unsigned BIGINT.
var bitOperators = []query.Operator{query.BitNot, query.BitAnd, query.BitOr, query.BitXor, query.ShiftLeft, query.ShiftRight}

// collatesBytes reports whether bytes meet a COLLATE, so that they must be valid in its character set.
func collatesBytes(c *query.Context, operands []query.Expr) bool {
	isCollate := func(e query.Expr) bool {
		call, ok := e.(*query.Call)
		return ok && call.Name == "COLLATE"
	}
	return slices.ContainsFunc(operands, isCollate) && slices.ContainsFunc(operands, func(e query.Expr) bool { return TypeOf(c, e).Kind == Binary || makesBytes(e) })
}

// mayBeNegative is for an integer. A literal has no sign in the text, but a parameter can.
func mayBeNegative(c *query.Context, e query.Expr) bool {
	if literal, ok := e.(*query.Literal); ok {
		return c.Literals.IsBound(literal.Slot) && !IsAtMost(c, literal, math.MaxInt64)
	}
	return !TypeOf(c, e).Unsigned
}

// QueryMayFail is MayFail for every expression of a query.
func QueryMayFail(c *query.Context, q query.Query) bool {
	fails := false
	for _, leaf := range query.Leaves(q) {
		leaf.EachExpr(func(place *query.Expr) { fails = fails || MayFail(c, *place) })
		for _, source := range query.Sources(leaf.From) {
			fails = fails || source.Query != nil && QueryMayFail(c, source.Query)
		}
	}
	return fails
}
