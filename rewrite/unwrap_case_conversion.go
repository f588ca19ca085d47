package rewrite

import (
	"bytes"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// unwrapCaseConversion puts beside a test of LOWER(c) or UPPER(c) one of c, where the collation ignores case anyway.
//
//	LOWER(email) = 'ann@example.org'      ... AND email = 'ann@example.org'
//	UPPER(name) LIKE UPPER('ann%')        ... AND name LIKE 'ann%'
//
// A collation's weights and its case mapping are separate tables, and disagree
// on a few characters: the lower case of the Kelvin sign is k, which
// utf8mb4_general_ci does not hold equal to it. So the value must be ASCII, and
// counts only up to such a letter. The servers scan the table.
func unwrapCaseConversion(s *site) []change {
	return addImplied(s, "tested a column without its LOWER or UPPER", func(c comparison) []query.Expr {
		call := asCall(c.Args[0], 1, caseFunctions...)
		if call == nil || indexedColumn(call.Args[0]) == nil {
			return nil
		}
		column := call.Args[0]
		t := facts.TypeOf(c.Context, column)
		mapping, known := caseMappings[t.Collation]
		if t.Kind != facts.Text || t.Declared == nil || !known {
			return nil
		}
		doubtful := mapping.inUpper
		if call.Name[0] == 'L' {
			doubtful = mapping.inLower
		}
		if c.Operator == query.Like {
			if start := patternStart(c.Context, c.Op); start != nil {
				return startsWith(c.Context, column, start, doubtful)
			}
		}
		texts := make([]query.Expr, len(c.Args)-1)
		for i, value := range c.Args[1:] {
			texts[i] = withoutCaseConversion(c.Context, value)
		}
		switch {
		case c.Operator != query.Eq && c.Operator != query.In, !areASCIIStrings(c.Context, texts):
		case !mapping.cuts && everyValue(c.Context, "none of "+doubtful, texts, func(text []byte) bool { return !bytes.ContainsAny(text, doubtful) }):
			return equalsText(column, texts)
		case len(texts) == 1:
			return startsWith(c.Context, column, plainString(c.Context, texts[0]), doubtful)
		}
		return nil
	})
}

var caseFunctions = []string{"LOWER", "LCASE", "UPPER", "UCASE"}

// caseMapping says where a collation's LOWER and UPPER disagree with its weights.
type caseMapping struct {
	// inLower and inUpper hold the ASCII letters that a conversion makes of a character which is not equal to them.
	inLower, inUpper string
	// cuts is for MySQL, which converts in place, and ends the string at a letter whose other case has more bytes.
	cuts bool
}

var (
	// The Kelvin and Angstrom signs become k and å.
	generalMapping = caseMapping{inLower: "kKaA"}
	// The dotless i becomes I.
	unicodeMapping = caseMapping{inUpper: "iI"}
	cuttingMapping = caseMapping{inUpper: "iI", cuts: true}

	caseMappings = map[string]caseMapping{
		"latin1_swedish_ci":  {},
		"utf8mb3_general_ci": generalMapping, "utf8mb4_general_ci": generalMapping,
		"utf8mb3_unicode_ci": unicodeMapping, "utf8mb4_unicode_ci": unicodeMapping, "utf8mb4_uca1400_ai_ci": unicodeMapping,
		"utf8mb4_unicode_520_ci": cuttingMapping, "utf8mb4_0900_ai_ci": cuttingMapping,
	}
)

// withoutCaseConversion relies on ASCII converting within ASCII, unless the connection's collation is Turkish.
func withoutCaseConversion(c *query.Context, value query.Expr) query.Expr {
	if call := asCall(value, 1, caseFunctions...); call != nil && connectionText(c).HasPlainCollation() {
		return call.Args[0]
	}
	return value
}

// patternStart returns the string that the pattern of a LIKE begins with, or nil.
func patternStart(c *query.Context, like *query.Op) *query.Literal {
	parts := []query.Expr{withoutCaseConversion(c, like.Args[1])}
	if concat, ok := parts[0].(*query.Call); ok && concat.Name == "CONCAT" {
		parts = concat.Args
	}
	escape := like.Args[2:]
	if !areASCIIStrings(c, slices.Concat(parts, escape)) ||
		len(escape) > 0 && !everyValue(c, "usual escape", escape, func(text []byte) bool { return len(text) == 1 && strings.Contains(escapes, string(text)) }) {
		return nil
	}
	return plainString(c, parts[0])
}
