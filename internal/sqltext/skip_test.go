package sqltext

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSkippingMissesNoValueOrComment(t *testing.T) {
	pieces := []string{" ", "\n", "t", "x", "n", "b", "e", "é", "0", "12", ".", "'", `"`, "`", `\`, "?", "@", "#", "-", "-- ", "/", "/*", "*/", "+", "!", "("}
	notable := func(sql []byte, dialect Dialect, skip bool) (tokens []Token) {
		for scanner := NewScanner(sql, dialect); ; {
			if skip {
				scanner.skipPlain()
			}
			token := scanner.Next()
			if token.Kind == End {
				return tokens
			}
			if token.Kind != Word && token.Kind != Symbol {
				tokens = append(tokens, token)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 200_000 {
		var sql []byte
		for range 1 + random.IntN(10) {
			sql = append(sql, pieces[random.IntN(len(pieces))]...)
		}
		dialect := Dialect{NoBackslashEscapes: random.IntN(2) == 0, ANSIQuotes: random.IntN(2) == 0}
		if got, want := notable(sql, dialect, true), notable(sql, dialect, false); !slices.Equal(got, want) {
			t.Fatalf("%q: got %v, want %v", sql, got, want)
		}
	}
}
