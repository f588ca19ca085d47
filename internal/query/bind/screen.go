package bind

import (
	"bytes"

	"github.com/planwright/planwright/internal/sqltext"
)

// Screen declines what the tokens alone rule out. It needs no session state,
// which matters: asking the server for that would disturb what ROW_COUNT(),
// FOUND_ROWS() and @@warning_count are about to read. readsTable is false for
// a statement without FROM, in which there is nothing to gain.
func Screen(shape *sqltext.Lexed, maxNesting int) (readsTable bool, declined *Declined) {
	defer catch(&declined)
	sql := shape.SQL
	scanner := sqltext.NewScanner(sql, shape.Dialect)
	var previous sqltext.Token
	depth, prefixes := 0, 0
	for token := scanner.NextCode(); token.Kind != sqltext.End; previous, token = token, scanner.NextCode() {
		switch token.Kind {
		case sqltext.Variable:
			decline(SideEffect, "a variable")
		case sqltext.Conditional:
			screenVersioned(token.Of(sql))
		case sqltext.Unclosed:
			decline(Syntax, "an unclosed string or comment")
		case sqltext.Symbol:
			if token.IsSymbol(sql, '{') || token.IsSymbol(sql, '\\') {
				decline(Unsupported, "an ODBC escape or a backslash")
			}
		case sqltext.Word:
			if !previous.IsSymbol(sql, '.') {
				screenWord(sql, previous, token)
				readsTable = readsTable || token.Is(sql, "FROM")
			}
		default:
		}
		switch {
		case token.IsSymbol(sql, '('):
			depth++
		case token.IsSymbol(sql, ')'):
			depth--
		case token.Kind == sqltext.Symbol, token.Is(sql, "NOT"), token.Is(sql, "BINARY"):
			prefixes++
		default:
			prefixes = 0
		}
		if depth+prefixes > maxNesting {
			decline(TooComplex, "nested too deeply")
		}
	}
	if bytes.IndexByte(sql, 0) >= 0 && hasNULOutsideLiterals(shape) {
		decline(Syntax, "a NUL byte")
	}
	return readsTable, nil
}

func hasNULOutsideLiterals(shape *sqltext.Lexed) bool {
	inLiterals := 0
	for _, value := range shape.Values {
		if !value.Bound {
			inLiterals += bytes.Count(value.Raw, []byte{0})
		}
	}
	return bytes.Count(shape.SQL, []byte{0}) > inLiterals
}

var wordsWithSideEffects = []string{"INTO", "FOUND_ROWS", "ROW_COUNT", "LOCK", "UPDATE", "DELETE", "PROCEDURE"}

func screenWord(sql []byte, previous, token sqltext.Token) {
	for _, word := range wordsWithSideEffects {
		if token.Is(sql, word) {
			decline(SideEffect, word)
		}
	}
	if previous.Is(sql, "FOR") && token.Is(sql, "SHARE") {
		decline(SideEffect, "FOR SHARE")
	}
	if token.Is(sql, "FETCH") {
		decline(Unsupported, "FETCH FIRST")
	}
}
