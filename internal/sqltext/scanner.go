// Package sqltext reads SQL without parsing it: tokens, the kind of a
// statement, its shape without literals, and templates that put literals back.
package sqltext

import "bytes"

// Dialect holds the parts of sql_mode that move token boundaries.
type Dialect struct {
	NoBackslashEscapes bool
	ANSIQuotes         bool
}

// TokenKind says what a Token is.
type TokenKind uint8

// The kinds of token.
const (
	End         TokenKind = iota
	Word                  // a keyword or a bare identifier
	QuotedName            // `name`, or "name" under ANSI_QUOTES
	Literal               // a number or a string, with its prefix if it has one
	Marker                // ?
	Variable              // @name, @'name' or @@name
	Symbol                // one byte of punctuation
	Comment               // ignored by every server
	Hint                  // /*+ ... */
	Conditional           // /*! ... */ or /*M! ... */, whose content a server may run
	Unclosed              // a string, name or comment that never ends
)

// Span is a half-open range of byte offsets.
type Span struct{ Start, End int }

// Of returns the bytes of sql that the span covers.
func (s Span) Of(sql []byte) []byte { return sql[s.Start:s.End] }

// Token is one lexical unit. Class is set for a Literal.
type Token struct {
	Span
	Kind  TokenKind
	Class Class
}

// Is reports whether the token is the given keyword, which must be in upper case.
func (t Token) Is(sql []byte, keyword string) bool {
	if t.Kind != Word || t.End-t.Start != len(keyword) {
		return false
	}
	for i, c := range t.Of(sql) {
		if 'a' <= c && c <= 'z' {
			c -= 'a' - 'A'
		}
		if c != keyword[i] {
			return false
		}
	}
	return true
}

// IsSymbol reports whether the token is the given punctuation.
func (t Token) IsSymbol(sql []byte, symbol byte) bool {
	return t.Kind == Symbol && sql[t.Start] == symbol
}

// Scanner splits a statement into tokens as MySQL and MariaDB do. It assumes
// that a quote or backslash byte is never part of a wider character, which
// does not hold for non-ASCII text in GBK, Big5 or Shift JIS.
type Scanner struct {
	sql     []byte
	pos     int
	dialect Dialect
}

// NewScanner returns a Scanner at the start of sql.
func NewScanner(sql []byte, dialect Dialect) Scanner {
	return Scanner{sql: sql, dialect: dialect}
}

const (
	spaceByte = 1 << iota
	wordByte
	digitByte
	hexByte
	// openingByte can start a value, a comment, or a token that could hide one.
	openingByte
)

var byteClasses = func() (classes [256]uint8) {
	for c := range classes {
		switch {
		case c == ' ' || '\t' <= c && c <= '\r':
			classes[c] = spaceByte
		case '0' <= c && c <= '9':
			classes[c] = wordByte | digitByte | hexByte
		case 'a' <= c|0x20 && c|0x20 <= 'f':
			classes[c] = wordByte | hexByte
		case 'a' <= c|0x20 && c|0x20 <= 'z', c == '_', c == '$', c >= 0x80:
			classes[c] = wordByte
		}
	}
	for _, c := range "0123456789'\"`?@#-/" {
		classes[c] |= openingByte
	}
	return classes
}()

// Next returns the next token, or one of kind End.
func (s *Scanner) Next() Token {
	start := s.skip(s.pos, spaceByte)
	kind, class, end := s.scan(start)
	s.pos = end
	return Token{Span: Span{start, end}, Kind: kind, Class: class}
}

// NextCode returns the next token that is neither a Comment nor a Hint.
func (s *Scanner) NextCode() Token {
	for {
		if token := s.Next(); token.Kind != Comment && token.Kind != Hint {
			return token
		}
	}
}

// skipPlain passes over the words and symbols before the next token that could
// be a value or a comment.
func (s *Scanner) skipPlain() {
	rest := s.sql[s.pos:]
	i := 0
	for i < len(rest) && byteClasses[rest[i]]&openingByte == 0 {
		i++
	}
	// The token may have begun earlier, as t1, x'41' and .5 do.
	for i > 0 && byteClasses[rest[i-1]]&wordByte != 0 {
		i--
	}
	if i > 0 && rest[i-1] == '.' {
		i--
	}
	s.pos += i
}

func (s *Scanner) scan(at int) (TokenKind, Class, int) {
	if at >= len(s.sql) {
		return End, 0, at
	}
	c := s.sql[at]
	switch {
	case byteClasses[c]&digitByte != 0 && !s.followsQualifier(at):
		return s.number(at)
	case byteClasses[c]&wordByte != 0:
		return s.word(at)
	}
	switch c {
	case '\'':
		return s.quoted(at, Literal, String)
	case '"':
		if s.dialect.ANSIQuotes {
			return s.quoted(at, QuotedName, 0)
		}
		return s.quoted(at, Literal, String)
	case '`':
		return s.quoted(at, QuotedName, 0)
	case '?':
		return Marker, 0, at + 1
	case '@':
		return s.variable(at)
	case '.':
		if s.is(at+1, digitByte) && !s.endsName(at-1) {
			return s.number(at)
		}
	case '#':
		return Comment, 0, s.lineEnd(at)
	case '-':
		if s.at(at+1) == '-' && (s.at(at+2) <= ' ' || s.at(at+2) == 0x7f) {
			return Comment, 0, s.lineEnd(at)
		}
	case '/':
		if s.at(at+1) == '*' {
			return s.blockComment(at)
		}
	}
	return Symbol, 0, at + 1
}

func (s *Scanner) at(i int) byte {
	if uint(i) < uint(len(s.sql)) {
		return s.sql[i]
	}
	return 0
}

func (s *Scanner) is(i int, class uint8) bool { return byteClasses[s.at(i)]&class != 0 }

func (s *Scanner) skip(i int, class uint8) int {
	for i < len(s.sql) && byteClasses[s.sql[i]]&class != 0 {
		i++
	}
	return i
}

func (s *Scanner) endsName(i int) bool { return s.is(i, wordByte) || s.at(i) == '`' }

// followsQualifier is true for the 1e3 of t.1e3, which is a column's name.
func (s *Scanner) followsQualifier(at int) bool { return s.at(at-1) == '.' && s.endsName(at-2) }

func (s *Scanner) lineEnd(at int) int {
	if n := bytes.IndexByte(s.sql[at:], '\n'); n >= 0 {
		return at + n
	}
	return len(s.sql)
}

func (s *Scanner) word(at int) (TokenKind, Class, int) {
	if s.at(at+1) == '\'' && !s.followsQualifier(at) {
		switch s.sql[at] | 0x20 {
		case 'x', 'b':
			return s.quoted(at+1, Literal, Bits)
		case 'n':
			return s.quoted(at+1, Literal, National)
		}
	}
	return Word, 0, s.skip(at, wordByte)
}

func (s *Scanner) variable(at int) (TokenKind, Class, int) {
	at++
	if s.at(at) == '@' {
		at++
	}
	if c := s.at(at); c == '\'' || c == '"' || c == '`' {
		return s.quoted(at, Variable, 0)
	}
	for s.is(at, wordByte) || s.at(at) == '.' {
		at++
	}
	return Variable, 0, at
}

func (s *Scanner) number(at int) (TokenKind, Class, int) {
	if end, ok := s.prefixedNumber(at); ok {
		return Literal, Bits, end
	}
	end := s.skip(at, digitByte)
	fraction := s.at(end) == '.'
	if fraction {
		end = s.skip(end+1, digitByte)
	}
	if s.at(end)|0x20 == 'e' {
		exponent := end + 1
		if c := s.at(exponent); c == '+' || c == '-' {
			exponent++
		}
		if s.is(exponent, digitByte) {
			return Literal, Float, s.skip(exponent, digitByte)
		}
	}
	switch {
	case fraction:
		return Literal, Decimal, end
	case s.is(end, wordByte): // A name may start with digits.
		return Word, 0, s.skip(end, wordByte)
	}
	return Literal, integerClass(s.sql[at:end]), end
}

func (s *Scanner) prefixedNumber(at int) (int, bool) {
	if s.sql[at] != '0' {
		return 0, false
	}
	end := at + 2
	switch s.at(at + 1) {
	case 'x':
		end = s.skip(end, hexByte)
	case 'b':
		for s.at(end) == '0' || s.at(end) == '1' {
			end++
		}
	}
	return end, end > at+2 && !s.is(end, wordByte)
}

func (s *Scanner) quoted(at int, kind TokenKind, class Class) (TokenKind, Class, int) {
	quote := s.sql[at]
	escapes := kind != QuotedName && quote != '`' && class != Bits && !s.dialect.NoBackslashEscapes
	for i := at + 1; i < len(s.sql); i++ {
		switch c := s.sql[i]; {
		case c == '\\' && escapes:
			i++
		case c == quote && s.at(i+1) == quote && class != Bits:
			i++
		case c == quote:
			return kind, class, i + 1
		}
	}
	return Unclosed, 0, len(s.sql)
}

func (s *Scanner) blockComment(at int) (TokenKind, Class, int) {
	length := bytes.Index(s.sql[at+2:], []byte("*/"))
	if length < 0 {
		return Unclosed, 0, len(s.sql)
	}
	end := at + length + 4
	switch first := s.sql[at+2]; {
	case first == '+':
		return Hint, 0, end
	case first == '!', first == 'M' && s.at(at+3) == '!':
		return Conditional, 0, end
	}
	return Comment, 0, end
}

// Name returns the identifier that a Word or QuotedName stands for.
func (t Token) Name(sql []byte) string {
	text := t.Of(sql)
	if t.Kind != QuotedName {
		return string(text)
	}
	quote := text[:1]
	return string(bytes.ReplaceAll(text[1:len(text)-1], []byte{quote[0], quote[0]}, quote))
}
