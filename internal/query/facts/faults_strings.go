package facts

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// KeepsSpaces is true under a NO PAD collation.
func (t Type) KeepsSpaces() bool {
	return strings.Contains(t.Collation, "_0900_") || strings.Contains(t.Collation, "_nopad_")
}

var anyUTF8 = strings.NewReplacer("utf8mb4_", "utf8_", "utf8mb3_", "utf8_")

// collateApart reports whether two strings have collations of their own that hold different values equal.
func collateApart(a, b Type) bool {
	return a.Kind == Text && b.Kind == Text && !a.Coercible && !b.Coercible && anyUTF8.Replace(a.Collation) != anyUTF8.Replace(b.Collation)
}

// looksUpPaddedString finds where the index of a CHAR, which is padded to its length, disagrees with a NO PAD collation.
// It cuts 'ss' to fit a CHAR(1) that holds a sharp s, MyISAM's misses accents, and MariaDB's sorts a tab before the padding.
func looksUpPaddedString(c *query.Context, e query.Expr) bool {
	var literals []*query.Literal
	var lengths []int
	misses := anyComparedPair(e, func(key, value query.Expr) bool {
		column, t := query.AsColumn(key), TypeOf(c, key)
		if column == nil || !column.Source.IsBase() || !isDeclaredAs(t, "char") || !t.KeepsSpaces() || !IsIndexed(column) {
			return false
		}
		if literal, ok := value.(*query.Literal); ok {
			literals, lengths = append(literals, literal), append(lengths, int(t.Declared.Length))
		}
		return !isInnoDB(column.Source) || strings.Contains(t.Collation, "_nopad_")
	})
	// One test serves a whole list of keys.
	return misses || len(literals) > 0 && c.Literals.Test(query.SlotKey(fmt.Sprint("overfills ", lengths), literals...), func(values sqltext.Values) bool {
		for i, literal := range literals {
			if text := values[literal.Slot].Content(); utf8.RuneCount(text) > lengths[i] || bytes.HasSuffix(text, []byte(" ")) {
				return true
			}
		}
		return false
	})
}

// pushesToOtherCollation finds a filter that MySQL may copy into a union within a union, where the outer one's collation no longer applies.
func pushesToOtherCollation(c *query.Context, block *query.Select) bool {
	return filtersTwoCollations(c, block, 2)
}

// pushesToBranchCollation finds the same on MariaDB, for which one union is enough.
func pushesToBranchCollation(c *query.Context, block *query.Select) bool {
	return filtersTwoCollations(c, block, 1)
}

func filtersTwoCollations(c *query.Context, block *query.Select, unions int) bool {
	mixes := func(column *query.Column) bool {
		var first Type
		return unionsUnder(column) >= unions && slices.ContainsFunc(definitionsOf(query.Ref(column)), func(made query.Expr) bool {
			t := TypeOf(c, made)
			if first.Kind != Text || first.Coercible {
				first = t
			}
			return collateApart(first, t)
		})
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool { return slices.ContainsFunc(query.Columns(condition), mixes) })
}

// unionsUnder returns the most set operations, each a derived table of its own, that a column's value passes through.
func unionsUnder(column *query.Column) (most int) {
	if column.Source.Query == nil {
		return 0
	}
	leaves := query.Leaves(column.Source.Query)
	for _, leaf := range leaves {
		if inner := query.AsColumn(leaf.Items[column.Index()].Expr); inner != nil {
			most = max(most, unionsUnder(inner))
		}
	}
	if len(leaves) > 1 {
		most++
	}
	return most
}

// makesBytes reports whether e is a call whose result is a binary string.
func makesBytes(e query.Expr) bool {
	call, ok := e.(*query.Call)
	return ok && (slices.Contains([]string{"BINARY", "UNHEX", "FROM_BASE64"}, call.Name) ||
		slices.ContainsFunc(call.Syntax, func(part string) bool { return strings.Contains(strings.ToUpper(part), "BINARY") }))
}

// spellsUnitedNumber finds a filter that the servers may copy into a union's branches, where 1 is not yet spelled 1.00.
func spellsUnitedNumber(c *query.Context, block *query.Select) bool {
	isRescaled := func(e query.Expr) bool {
		made := definitionsOf(e)
		first := TypeOf(c, made[0])
		return slices.ContainsFunc(made, func(other query.Expr) bool {
			t := TypeOf(c, other)
			return t.isNumber() && first.isNumber() && (t.Scale != first.Scale || t.IsExact() != first.IsExact())
		})
	}
	readsText := func(e query.Expr) (found bool) {
		_, isLike := asTest(e, query.Like)
		call, isCall := e.(*query.Call)
		if isLike || isCall && (mayBeString(c, e) || strings.HasSuffix(call.Name, "LENGTH")) {
			query.EachOperand(e, func(operand *query.Expr) { found = found || isRescaled(*operand) })
		}
		return found
	}
	return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool { return anyNode(condition, readsText) })
}
