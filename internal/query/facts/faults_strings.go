package facts

import (
	"bytes"
	"fmt"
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
