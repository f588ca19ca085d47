package bind

import (
	"regexp"
	"strconv"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/sqltext"
)

const (
	// MySQL's releases differ on a sixth digit, and warn of a version without a space after it.
	commentOpening = `/\*(?:!(?:(\d{5})\s)?|(M)!(?:(\d{5,6})\s)?)`
	selectModifier = `STRAIGHT_JOIN|HIGH_PRIORITY|SQL_(?:NO_CACHE|CACHE|CALC_FOUND_ROWS|(?:SMALL|BIG|BUFFER)_RESULT)`
	indexHint      = `(?:USE|FORCE|IGNORE)\s+(?:INDEX|KEY)(?:\s+FOR\s+(?:JOIN|ORDER\s+BY|GROUP\s+BY))?\s*\((?:\s*(?:[A-Z_]\w*|\x60\w+\x60)\s*,?)*\)`
)

// versionedComment matches those that hold what applications hide from other databases: modifiers and index hints.
// Anything else could be a literal, which the lexer does not see there, or a clause that a comparison must know of.
var versionedComment = regexp.MustCompile(`^` + commentOpening + `((?i:\s*\b(?:(?:` + selectModifier + `)\b|` + indexHint + `))*\s*)\*/$`)

func screenVersioned(comment []byte) {
	if !versionedComment.Match(comment) {
		decline(Unsupported, "a versioned comment with more than modifiers and index hints")
	}
}

// versionedTokens returns the tokens that the server reads in a versioned comment's place.
func (s *skeleton) versionedTokens(comment sqltext.Token, server engine.Server) (tokens []sqltext.Token) {
	text := comment.Of(s.sql)
	screenVersioned(text)
	parts := versionedComment.FindSubmatch(text)
	version, _ := strconv.Atoi(string(parts[1]) + string(parts[3]))
	if !server.RunsComment(version, len(parts[2]) > 0) {
		return nil
	}
	content := parts[4]
	start := comment.End - len("*/") - len(content)
	scanner := sqltext.NewScanner(content, s.dialect)
	for token := scanner.Next(); token.Kind != sqltext.End; token = scanner.Next() {
		token.Start, token.End = token.Start+start, token.End+start
		tokens = append(tokens, token)
	}
	return tokens
}
