package bind

import (
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// slotBase keeps slot numbers apart from the values that the parser makes up,
// such as the 1 of COUNT(*).
const slotBase = 1_000_000

// skeleton is a text as the parser gets it: no comments, and slot numbers in
// place of literals.
type skeleton struct {
	sql     []byte
	dialect sqltext.Dialect
	text    string
	tokens  []token
	slots   []slot
	// escapes holds the slot of each ESCAPE, for which the parser takes only
	// one character: A stands for the first.
	escapes []int
	// withs and orders count the clauses, and seen holds those that were bound.
	withs, orders int
	seen          map[ast.Node]bool
	// bareJoins counts the JOINs that have no condition.
	bareJoins int
	// nestedJoins says that a join's meaning depends on where its operands end.
	nestedJoins bool
}

type token struct {
	sqltext.Token
	// at is the token's offset in the skeleton's text.
	at   int
	slot int
	// hint is the content of a hint that follows.
	hint string
	// afterComment says that a comment comes just before.
	afterComment bool
}

type slot struct {
	token      int
	introducer string
	bound      bool
}

var introducers = []string{"_utf8mb4", "_utf8mb3", "_utf8", "_latin1", "_ascii", "_binary"}

func newSkeleton(sql []byte, dialect sqltext.Dialect, server engine.Server) *skeleton {
	s := &skeleton{sql: sql, dialect: dialect, seen: map[ast.Node]bool{}, tokens: make([]token, 0, len(sql)/3+2)}
	text := make([]byte, 0, 2*len(sql))
	scanner := sqltext.NewScanner(sql, dialect)
	afterComment := false
	add := func(next sqltext.Token) {
		if n := len(s.tokens); n > 0 && s.tokens[n-1].End < next.Start {
			text = append(text, ' ')
		}
		s.tokens = append(s.tokens, token{Token: next, at: len(text), slot: -1, afterComment: afterComment})
		afterComment = false
		text = s.appendToken(text, len(s.tokens)-1)
	}
	for next := scanner.Next(); next.Kind != sqltext.End; next = scanner.Next() {
		switch next.Kind {
		case sqltext.Comment:
			afterComment = true
		case sqltext.Conditional:
			for _, inner := range s.versionedTokens(next, server) {
				add(inner)
			}
			afterComment = true
		case sqltext.Hint:
			s.attachHint(next, afterComment)
		case sqltext.Literal:
			text = s.takeIntroducer(text, &next)
			add(next)
		default:
			add(next)
		}
	}
	s.tokens = append(s.tokens, token{Token: sqltext.Token{Span: sqltext.Span{Start: len(sql), End: len(sql)}}, at: len(text) + 1, slot: -1})
	s.hideJSONColumns(text)
	s.text = string(text)
	s.countClauses()
	return s
}

func (s *skeleton) attachHint(hint sqltext.Token, afterComment bool) {
	last := len(s.tokens) - 1
	if !s.is(last, "SELECT") || s.tokens[last].hint != "" || afterComment {
		decline(Unsupported, "a hint that does not follow SELECT")
	}
	s.tokens[last].hint = strings.TrimSpace(string(s.sql[hint.Start+len("/*+") : hint.End-len("*/")]))
}

// takeIntroducer makes one token of _utf8mb4 and the literal after it.
func (s *skeleton) takeIntroducer(text []byte, literal *sqltext.Token) []byte {
	last := len(s.tokens) - 1
	if last < 0 || s.tokens[last].Kind != sqltext.Word || s.sql[s.tokens[last].Start] != '_' {
		return text
	}
	word := s.tokens[last]
	introducer := strings.ToLower(string(word.Of(s.sql)))
	if !slices.Contains(introducers, introducer) || literal.Class != sqltext.String && literal.Class != sqltext.Bits {
		decline(Unsupported, "the introducer", introducer)
	}
	s.tokens = s.tokens[:last]
	s.slots = append(s.slots, slot{token: last, introducer: introducer})
	literal.Start = word.Start
	return text[:word.at]
}

func (s *skeleton) appendToken(text []byte, i int) []byte {
	t := &s.tokens[i]
	source := t.Of(s.sql)
	switch {
	case t.Kind == sqltext.Literal || t.Kind == sqltext.Marker:
		if n := len(s.slots); n == 0 || s.slots[n-1].token != i {
			s.slots = append(s.slots, slot{token: i})
		}
		t.slot = len(s.slots) - 1
		return s.appendSlot(text, i)
	// The parser takes a search as an operand only in parentheses.
	case s.is(i, "MATCH"):
		text = append(text, '(')
	case s.isSymbol(i, ')') && s.endsSearch(i):
		text = append(text, ')')
	case s.opensJSONTable(i):
		before := s.tokens[i-1].at
		return append(text[:before], jsonTableStandIn...)
	case t.Kind == sqltext.QuotedName || t.Kind == sqltext.Word && !sqltext.IsASCII(source):
		name := t.Name(s.sql)
		if name == "" || !utf8.ValidString(name) {
			decline(Unsupported, "a name that is empty or not UTF-8")
		}
		return append(append(append(text, '`'), strings.ReplaceAll(name, "`", "``")...), '`')
	}
	return append(text, source...)
}

func (s *skeleton) appendSlot(text []byte, i int) []byte {
	t := &s.tokens[i]
	text = append(text, ' ')
	t.at = len(text)
	switch {
	case t.Class != sqltext.String && t.Class != sqltext.National:
		text = strconv.AppendInt(text, int64(slotBase+t.slot), 10)
	case s.is(i-1, "ESCAPE") && len(s.escapes) < 26:
		text = append(text, '\'', byte('A'+len(s.escapes)), '\'')
		s.escapes = append(s.escapes, t.slot)
	default:
		text = append(strconv.AppendInt(append(text, '\''), int64(slotBase+t.slot), 10), '\'')
	}
	return append(text, ' ')
}

func (s *skeleton) is(i int, keyword string) bool {
	return i >= 0 && i < len(s.tokens) && s.tokens[i].Is(s.sql, keyword) && !s.isSymbol(i-1, '.')
}

func (s *skeleton) isSymbol(i int, symbol byte) bool {
	return i >= 0 && i < len(s.tokens) && s.tokens[i].IsSymbol(s.sql, symbol)
}

func (s *skeleton) countClauses() {
	for i := range s.tokens {
		switch {
		case s.tokens[i].Kind != sqltext.Word:
		case s.is(i, "WITH") && !s.is(i+1, "ROLLUP"):
			s.withs++
		case s.is(i, "ORDER") && s.is(i+1, "BY") && !s.is(i-1, "FOR"):
			s.orders++
		case s.is(i, "JOIN") && !s.is(i-1, "FOR"), s.is(i, "STRAIGHT_JOIN") && !s.isModifier(i):
			s.bareJoins++
			s.nestedJoins = s.nestedJoins || s.opensJoin(i+1) || s.is(i-1, "RIGHT") || s.is(i-2, "RIGHT")
		case s.is(i, "ON") && !s.is(i+1, "EMPTY") && !s.is(i+1, "ERROR"):
			s.bareJoins--
		case s.is(i, "NATURAL"), s.is(i, "USING") && s.isSymbol(i+1, '('):
			s.bareJoins--
			s.nestedJoins = true
		}
	}
	// The parser rotates what follows a JOIN without a condition, and can end
	// up with another tree than the servers'.
	if s.bareJoins > 0 && s.nestedJoins {
		decline(Unsupported, "a JOIN without a condition beside a nested, RIGHT, NATURAL or USING join")
	}
}

func (s *skeleton) isModifier(i int) bool {
	return s.is(i-1, "SELECT") || s.is(i-1, "DISTINCT") || s.is(i-1, "ALL")
}

func (s *skeleton) opensJoin(i int) bool {
	if !s.isSymbol(i, '(') {
		return false
	}
	for s.isSymbol(i, '(') {
		i++
	}
	return !s.is(i, "SELECT") && !s.is(i, "WITH")
}

// tokenAt returns the token that starts at an offset of the skeleton's text.
func (s *skeleton) tokenAt(offset int) int {
	i := sort.Search(len(s.tokens), func(i int) bool { return s.tokens[i].at >= offset })
	if i == len(s.tokens) || s.tokens[i].at != offset {
		decline(Unsupported, "an expression whose text cannot be found")
	}
	return i
}

// scanTo returns the first token from i on that is outside any further
// parentheses and is a closing one, the end, or one that stop accepts.
func (s *skeleton) scanTo(i int, stop func(int) bool) int {
	for depth := 0; s.tokens[i].Kind != sqltext.End; i++ {
		switch {
		case s.isSymbol(i, '('):
			depth++
		case depth == 0 && (s.isSymbol(i, ')') || stop(i)):
			return i
		case s.isSymbol(i, ')'):
			depth--
		}
	}
	return i
}

// checkAllBound catches the parser dropping a part of the statement.
func (b *binder) checkAllBound() {
	for _, slot := range b.slots {
		if !slot.bound {
			decline(Unsupported, "a literal in a place that is not modelled")
		}
	}
	if len(b.seen) != b.withs+b.orders {
		decline(Unsupported, "a WITH or ORDER BY in a place that is not modelled")
	}
}

// slotOf returns the slot that a value of the parser's stands for, or -1.
func (s *skeleton) slotOf(node ast.Node) int {
	number := -1
	switch node := node.(type) {
	case *ast.PositionExpr:
		number = node.N
	case ast.ValueExpr:
		switch value := node.GetValue().(type) {
		case int64:
			number = int(value)
		case uint64:
			number = int(value)
		case string:
			number, _ = strconv.Atoi(value)
		}
	}
	if number < slotBase || number >= slotBase+len(s.slots) {
		return -1
	}
	return number - slotBase
}

// literal returns the model's node for a slot of this text.
func (b *binder) literal(index int) *query.Literal {
	if index < 0 {
		decline(Unsupported, "adjacent strings, or an expression in place of a literal")
	}
	b.slots[index].bound = true
	if b.view != nil {
		return b.viewLiteral(index)
	}
	return &query.Literal{Slot: index, Prefix: b.slots[index].introducer}
}

// exactValue returns a slot's value, for where it decides the statement's structure.
func (b *binder) exactValue(index int) sqltext.Value {
	literal := b.literal(index)
	if b.statement.Literals.IsBound(literal.Slot) {
		decline(Unsupported, "a parameter in place of a literal")
	}
	return b.statement.Literals.Exact(literal.Slot)
}

// sourceText returns the client's text of tokens from to before end, and keeps
// the plan to calls with the same literals in it.
func (b *binder) sourceText(from, end int) string {
	for i := from; i < end; i++ {
		t := b.tokens[i]
		if i > from && t.afterComment {
			decline(Unsupported, "a comment inside an expression that names a column")
		}
		if t.Kind == sqltext.Literal {
			b.exactValue(t.slot)
		}
	}
	return string(b.sql[b.tokens[from].Start:b.tokens[end-1].End])
}
