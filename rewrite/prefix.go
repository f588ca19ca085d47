package rewrite

import (
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// wildcards holds the characters of a pattern that do not stand for themselves, and escapes those that an ESCAPE may name.
const (
	wildcards = "%_"
	escapes   = `\!|#~^`
)

// startsWith returns what an index can serve of a column that begins as a
// literal does, in a plain collation. It relies on the literal up to the first
// character that is not printable ASCII, is special in a pattern, or is in doubtful.
//
// LIKE serves where it is exact. Elsewhere the column is held between two
// strings, since the servers' own range for LIKE 'ab%' ends before 'ab😀'.
func startsWith(c *query.Context, column query.Expr, literal *query.Literal, doubtful string) []query.Expr {
	t := facts.TypeOf(c, column)
	fromPrefix := func(name string, compute func(prefix string) string) *query.Literal {
		name += " before " + doubtful
		if !everyValue(c, name, []query.Expr{literal}, func(text []byte) bool { return compute(plainPrefix(text, doubtful)) != "" }) {
			return nil
		}
		return c.Literals.Compute(query.SlotKey(name, literal), []*query.Literal{literal}, func(values sqltext.Values) sqltext.Value {
			return sqltext.StringValue(compute(plainPrefix(values[literal.Slot].Content(), doubtful)))
		})
	}
	if t.IsCharacterwise() && !t.PatternMissesEmoji() {
		if pattern := fromPrefix("pattern", prefixPattern); pattern != nil {
			return []query.Expr{query.NewOp(query.Like, column, pattern)}
		}
		return nil
	}
	above, below := fromPrefix("predecessor", predecessor), fromPrefix("successor", successor)
	if above == nil || below == nil {
		return nil
	}
	return []query.Expr{query.NewOp(query.Gt, column, above), query.NewOp(query.Lt, column, below)}
}

// plainPrefix leaves out spaces at the end too, which padding could stand for.
func plainPrefix(text []byte, doubtful string) string {
	prefix := string(text)
	if end := strings.IndexFunc(prefix, func(r rune) bool {
		return r < ' ' || r > '~' || strings.ContainsRune(wildcards+escapes+doubtful, r)
	}); end >= 0 {
		prefix = prefix[:end]
	}
	return strings.TrimRight(prefix, " ")
}

func prefixPattern(prefix string) string {
	if prefix == "" {
		return ""
	}
	return prefix + "%"
}

// successor returns a string that sorts after all that start with prefix, or "".
func successor(prefix string) string {
	last := strings.LastIndexFunc(prefix, func(r rune) bool { return '0' <= r && r < '9' || 'a' <= r|0x20 && r|0x20 < 'z' })
	if last < 0 {
		return ""
	}
	return prefix[:last] + string(rune(prefix[last]+1))
}

// predecessor returns a string that sorts shortly before all that start with prefix, or "".
// The prefix itself will not do: under padding, 'ab' sorts after 'ab\t'.
func predecessor(prefix string) string {
	last := strings.LastIndexFunc(prefix, func(r rune) bool { return '0' < r && r <= '9' || 'a' < r|0x20 && r|0x20 <= 'z' })
	if last < 0 {
		return ""
	}
	return prefix[:last] + string(rune(prefix[last]-1)) + "z"
}
