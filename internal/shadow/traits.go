package shadow

import (
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// traits is what a statement's text says about how far SQL fixes its answer. It
// is read with the lexer alone. The optimizer's facts can only take a freedom
// away, so a fault in them can cause a false alarm, and never hide a wrong answer.
type traits struct {
	// Each of these lets any row differ between two correct runs.
	limitsInside, concatenatesInside, takesAnyValue bool
	// picks is set when one of several values that a collation holds equal
	// stands for all of them, and spells when a function can tell which.
	picks, spells bool
	aggregates    bool
	concatenates  bool
	sums, rounds  bool
	windows       bool
	readsPosition bool
	// filtersComputed is set when what grouping or a window yields may decide
	// which rows remain: in HAVING, under DISTINCT, or in an enclosing query.
	filtersComputed bool
	countsRows      bool
	readsClock      bool

	asksForCache, refusesCache bool

	outer outerBlock
}

// outerBlock describes the clauses outside all parentheses.
type outerBlock struct {
	keys []orderKey
	// from is the offset of FROM, where hidden sort keys can be added to the
	// select list, or 0 if adding one could change the rows.
	from int
	// grouped is a plain GROUP BY, which some servers sort by.
	grouped bool
	// inheritsOrder is a lone derived table with an ORDER BY of its own.
	inheritsOrder bool
	limit         uint64
	skips         bool
}

// orderKey is one item of ORDER BY, without its direction.
type orderKey struct {
	text string
	// path is set for a column reference, and position for an ordinal.
	path      []string
	position  uint64
	hasMarker bool
}

// word is a token with its depth in parentheses.
type word struct {
	sqltext.Token
	upper string // of a keyword or bare name
	text  string
	depth int
	// number is an integer literal's or parameter's value, else noLimit.
	number uint64
}

const noLimit = math.MaxUint64

func readTraits(trial *Trial) traits {
	words := readWords(trial.Original, trial.State.Dialect())
	t := traits{outer: readOuterBlock(trial.Original.SQL, words)}
	t.note(words, 0)
	for _, view := range trial.views() {
		t.note(readWords(Statement{SQL: []byte(view)}, sqltext.Dialect{}), 1)
	}
	t.narrow(trial.Determinism)
	return t
}

// narrow drops the freedoms that keys and types rule out.
func (t *traits) narrow(fixed facts.Determinism) {
	t.limitsInside = t.limitsInside && !fixed.Limits
	t.takesAnyValue = t.takesAnyValue && !fixed.Groups
	t.readsPosition = t.readsPosition && !fixed.Windows
	t.picks = t.picks && !fixed.Spellings
	t.sums = t.sums && !fixed.Sums
	if fixed.Concatenations {
		t.concatenates, t.concatenatesInside = false, false
	}
}

func readWords(statement Statement, dialect sqltext.Dialect) []word {
	var words []word
	sql, params, depth := statement.SQL, statement.Params, 0
	scanner := sqltext.NewScanner(sql, dialect)
	for token := scanner.NextCode(); token.Kind != sqltext.End; token = scanner.NextCode() {
		w := word{Token: token, text: string(token.Of(sql)), depth: depth, number: noLimit}
		switch {
		case token.Kind == sqltext.Word && (len(words) == 0 || words[len(words)-1].text != "."):
			w.upper = strings.ToUpper(w.text)
		case token.Kind == sqltext.Literal:
			w.number = numberOf(sqltext.Value{Raw: token.Of(sql), Class: token.Class})
		case token.Kind == sqltext.Marker && len(params) > 0:
			w.number, params = numberOf(params[0]), params[1:]
		case w.text == "(":
			depth++
		case w.text == ")":
			depth--
			w.depth = depth
		case w.text == ";":
			continue
		}
		words = append(words, w)
	}
	return unwrap(words)
}

func numberOf(value sqltext.Value) uint64 {
	if n, ok := value.Uint(); ok {
		return n
	}
	return noLimit
}

// unwrap removes parentheses around the whole statement.
func unwrap(words []word) []word {
	for len(words) > 2 && words[0].text == "(" && closing(words, 0) == len(words)-1 {
		words = words[1 : len(words)-1]
		for i := range words {
			words[i].depth--
		}
	}
	return words
}

func closing(words []word, open int) int {
	for i := open + 1; i < len(words); i++ {
		if words[i].depth == words[open].depth {
			return i
		}
	}
	return len(words)
}

func at(words []word, i int) word {
	if i < 0 || i >= len(words) {
		return word{number: noLimit}
	}
	return words[i]
}

var (
	filters        = strings.Fields("HAVING DISTINCT DISTINCTROW UNION INTERSECT EXCEPT")
	clockFunctions = strings.Fields(`NOW SYSDATE CURDATE CURTIME CURRENT_DATE CURRENT_TIME CURRENT_TIMESTAMP LOCALTIME LOCALTIMESTAMP
		UTC_DATE UTC_TIME UTC_TIMESTAMP UNIX_TIMESTAMP`)
)

// note records the constructs in words, which lie baseDepth deep.
func (t *traits) note(words []word, baseDepth int) {
	for i, w := range words {
		nested, next := w.depth+baseDepth > 0, at(words, i+1)
		if slices.Contains(filters, w.upper) || nested && w.upper == "SELECT" {
			t.filtersComputed = true
		}
		t.readsClock = t.readsClock || slices.Contains(clockFunctions, w.upper)
		t.noteModifiers(w)
		switch w.upper {
		case "LIMIT":
			t.limitsInside = t.limitsInside || nested
		case "FETCH":
			t.limitsInside = true
		case "GROUP":
			t.picks, t.aggregates = true, true
		case "DISTINCT", "DISTINCTROW", "INTERSECT", "EXCEPT":
			t.picks = true
		case "UNION":
			t.picks = t.picks || next.upper != "ALL"
		case "OVER":
			t.windows = true
		case "ROWS":
			t.readsPosition = true
		case "BINARY", "COLLATE":
			t.spells = true
		default:
			if next.text == "(" {
				t.noteCall(w.upper, nested)
			}
		}
	}
}

// noteModifiers also reads a versioned comment, in which the binder accepts no other clause.
func (t *traits) noteModifiers(w word) {
	has := func(modifier string) bool {
		return w.upper == modifier || w.Kind == sqltext.Conditional && strings.Contains(strings.ToUpper(w.text), modifier)
	}
	t.countsRows = t.countsRows || has("SQL_CALC_FOUND_ROWS")
	t.asksForCache = t.asksForCache || has("SQL_CACHE")
	t.refusesCache = t.refusesCache || has("SQL_NO_CACHE")
}

func (t *traits) noteCall(name string, nested bool) {
	switch name {
	case "ANY_VALUE":
		t.takesAnyValue = true
	case "GROUP_CONCAT", "JSON_ARRAYAGG", "JSON_OBJECTAGG", "ST_COLLECT":
		t.concatenates, t.aggregates = true, true
		t.concatenatesInside = t.concatenatesInside || nested // Anything may have been computed from it.
	case "MIN", "MAX":
		t.picks, t.aggregates = true, true
	case "COUNT", "BIT_AND", "BIT_OR", "BIT_XOR":
		t.aggregates = true
	case "SUM", "AVG", "STD", "STDDEV", "STDDEV_POP", "STDDEV_SAMP", "VARIANCE", "VAR_POP", "VAR_SAMP":
		t.sums, t.aggregates = true, true
	case "ROUND", "TRUNCATE", "FLOOR", "CEIL", "CEILING":
		t.rounds = true
	case "ROW_NUMBER", "NTILE", "LAG", "LEAD", "FIRST_VALUE", "LAST_VALUE", "NTH_VALUE":
		t.readsPosition = true
	case "HEX", "MD5", "SHA", "SHA1", "SHA2", "CRC32", "ASCII", "ORD", "TO_BASE64",
		"LENGTH", "OCTET_LENGTH", "BIT_LENGTH", "CHAR_LENGTH", "CHARACTER_LENGTH":
		t.spells = true
	}
}

func readOuterBlock(sql []byte, words []word) outerBlock {
	block := outerBlock{limit: noLimit}
	var reshaped, joined, ordered bool
	for i, w := range words {
		if w.depth > 0 {
			continue
		}
		switch w.upper {
		case "FROM":
			if block.from == 0 {
				block.from = w.Start
				block.inheritsOrder = at(words, i+1).text == "(" && hasOrder(words[i+1:closing(words, i+1)])
			}
		case "UNION", "INTERSECT", "EXCEPT", "DISTINCT", "DISTINCTROW":
			reshaped = true
		case "JOIN", "STRAIGHT_JOIN":
			joined = true
		case "GROUP":
			block.grouped = true
		case "ORDER":
			if at(words, i+1).upper == "BY" {
				block.keys, ordered = readKeys(sql, words[i+2:]), true
			}
		case "LIMIT":
			block.readLimit(words[i+1:])
		}
	}
	block.inheritsOrder = block.inheritsOrder && !reshaped && !joined && !block.grouped && !ordered
	block.grouped = block.grouped && !reshaped && !ordered
	if reshaped {
		block.from = 0
	}
	return block
}

func hasOrder(words []word) bool {
	for _, w := range words {
		if w.depth == 1 && w.upper == "ORDER" {
			return true
		}
	}
	return false
}

func (b *outerBlock) readLimit(words []word) {
	count, offset := at(words, 0).number, uint64(0)
	switch second := at(words, 1); {
	case second.text == ",":
		count, offset = at(words, 2).number, count
	case second.upper == "OFFSET":
		offset = at(words, 2).number
	}
	if count == noLimit { // Unknown, so any number of rows may have reached it.
		count = 0
	}
	b.limit, b.skips = count, offset > 0
}

func readKeys(sql []byte, words []word) []orderKey {
	var keys []orderKey
	start := 0
	for i := 0; i <= len(words); i++ {
		w := at(words, i)
		last := i == len(words) || w.depth == 0 && w.upper == "LIMIT"
		if !last && (w.depth > 0 || w.text != ",") {
			continue
		}
		item := words[start:i]
		if direction := at(item, len(item)-1).upper; direction == "ASC" || direction == "DESC" {
			item = item[:len(item)-1]
		}
		if len(item) > 0 && (len(item) > 1 || item[0].upper != "NULL") {
			keys = append(keys, newOrderKey(sql, item))
		}
		if last {
			break
		}
		start = i + 1
	}
	return keys
}

func newOrderKey(sql []byte, item []word) orderKey {
	for len(item) > 2 && item[0].text == "(" && item[1].upper != "SELECT" && closing(item, 0) == len(item)-1 {
		item = item[1 : len(item)-1]
	}
	key := orderKey{text: string(sql[item[0].Start:item[len(item)-1].End])}
	if len(item) == 1 && item[0].Kind == sqltext.Literal && item[0].number != noLimit {
		key.position = item[0].number
	}
	isPath := true
	for i, w := range item {
		key.hasMarker = key.hasMarker || w.Kind == sqltext.Marker
		if i%2 == 0 && (w.Kind == sqltext.Word || w.Kind == sqltext.QuotedName) {
			key.path = append(key.path, w.Name(sql))
		} else if i%2 == 0 || w.text != "." {
			isPath = false
		}
	}
	if !isPath {
		key.path = nil
	}
	return key
}
