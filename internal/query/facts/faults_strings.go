package facts

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// keepsSpaces is true under a NO PAD collation.
func (t Type) keepsSpaces() bool {
	return strings.Contains(t.Collation, "_0900_") || strings.Contains(t.Collation, "_nopad_")
}

// collateApart reports whether two strings have collations of their own that hold different values equal.
func collateApart(a, b Type) bool {
	rules := strings.NewReplacer("utf8mb4_", "utf8_", "utf8mb3_", "utf8_").Replace
	return a.Kind == Text && b.Kind == Text && !a.Coercible && !b.Coercible && rules(a.Collation) != rules(b.Collation)
}

// looksUpPaddedString finds where the index of a CHAR, which is padded to its length, disagrees with a NO PAD collation.
// It cuts 'ss' to fit a CHAR(1) that holds a sharp s, MyISAM's misses accents, and MariaDB's sorts a tab before the padding.
func looksUpPaddedString(c *query.Context, e query.Expr) bool {
	return anyComparedPair(e, func(key, value query.Expr) bool {
		column, t := query.AsColumn(key), TypeOf(c, key)
		if column == nil || !column.Source.IsBase() || !isDeclaredAs(t, "char") || !t.keepsSpaces() || !IsIndexed(column) {
			return false
		}
		if !strings.EqualFold(column.Source.Table.Engine, "InnoDB") || strings.Contains(t.Collation, "_nopad_") {
			return true
		}
		literal, ok := value.(*query.Literal)
		if !ok {
			return false
		}
		slot, length := literal.Slot, int(t.Declared.Length)
		return c.Literals.Test(query.SlotKey("overfills "+strconv.Itoa(length), literal), func(values sqltext.Values) bool {
			text := values[slot].Content()
			return utf8.RuneCount(text) > length || bytes.HasSuffix(text, []byte(" "))
		})
	})
}

// substitutesOtherCollation finds a function that MySQL may replace by an indexed generated column, whose collation then applies.
func substitutesOtherCollation(c *query.Context, e query.Expr) bool {
	call, ok := e.(*query.Call)
	return ok && slices.ContainsFunc(call.Args, func(arg query.Expr) bool {
		column := query.AsColumn(arg)
		return column != nil && column.Source.IsBase() && slices.ContainsFunc(column.Source.Columns, func(other *query.Column) bool {
			return other.Def.Generated && collateApart(ColumnType(c, column), ColumnType(c, other)) && IsIndexed(other)
		})
	})
}
