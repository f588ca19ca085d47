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

// keepsSpaces is true under a NO PAD collation.
func (t Type) keepsSpaces() bool {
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
		if column == nil || !column.Source.IsBase() || !isDeclaredAs(t, "char") || !t.keepsSpaces() || !IsIndexed(column) {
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

// substitutesOtherCollation finds a function that MySQL may replace by an indexed generated column, whose collation then applies.
func substitutesOtherCollation(c *query.Context, block *query.Select) bool {
	mayBeGenerated := func(e query.Expr) bool {
		call, ok := e.(*query.Call)
		return ok && slices.ContainsFunc(call.Args, func(arg query.Expr) bool {
			column := query.AsColumn(arg)
			return column != nil && column.Source.IsBase() && slices.ContainsFunc(column.Source.Columns, func(other *query.Column) bool {
				return other.Def.Generated && collateApart(ColumnType(c, column), ColumnType(c, other)) && IsIndexed(other)
			})
		})
	}
	return slices.ContainsFunc(slices.Concat(everyCondition(block), block.GroupBy, keyExprs(block.OrderBy)), func(e query.Expr) bool { return anyNode(e, mayBeGenerated) })
}
