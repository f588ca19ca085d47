package advice

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// reading is what a statement has to read, as a SELECT that the binder takes.
type reading struct {
	// sql is empty for a statement that searches no table.
	sql string
	// asWritten says that the statement is that very SELECT, so the proxy may rewrite it.
	asWritten bool
	// oneTable marks an UPDATE or DELETE in the syntax for one table. joinForm is
	// the same in the syntax for several, if it has one.
	oneTable bool
	joinForm string
	write    write
}

// write is what a statement changes.
type write struct {
	// table is the first that it names, and is empty for a read.
	table schema.Name
	// columns are those that an UPDATE sets. Other writes change every index.
	columns []string
}

// unknownValue is a function that the cost model takes for some constant.
const unknownValue = "PI"

// word is a token, with the parentheses that are open around it.
type word struct {
	sqltext.Token
	depth int
}

// text is a statement as tokens.
type text struct {
	sql   []byte
	words []word
	state *session.State
}

// tokenize reads a text's first statement. It is plain unless it has a versioned comment, which is left out.
func tokenize(sql []byte, state *session.State) (t text, plain bool) {
	t = text{sql: sql, state: state}
	scanner, depth, plain := sqltext.NewScanner(sql, state.Dialect()), 0, true
	for token := scanner.NextCode(); token.Kind != sqltext.End && !token.IsSymbol(sql, ';'); token = scanner.NextCode() {
		if token.IsSymbol(sql, ')') {
			depth--
		}
		if token.Kind == sqltext.Conditional {
			plain = false
			continue
		}
		if t.words = append(t.words, word{token, depth}); token.IsSymbol(sql, '(') {
			depth++
		}
	}
	return t, plain
}

// read takes a statement apart by its keywords. The binder judges the rest.
func read(sql []byte, state *session.State) reading {
	t, plain := tokenize(sql, state)
	if t.is(0, "SET") && t.is(1, "STATEMENT") {
		t.words, plain = t.words[min(t.find(0, "FOR")+1, len(t.words)):], false
	}
	end, verb := t.find(0, "RETURNING"), 0
	if t.is(0, "WITH") {
		verb = t.find(0, "SELECT", "UPDATE", "DELETE")
	}
	start := verb + 1
	for t.is(start, "LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "QUICK", "IGNORE", "INTO") {
		start++
	}
	switch {
	case t.is(verb, "UPDATE"):
		return t.update(verb, start, end)
	case t.is(verb, "DELETE"):
		return t.delete(verb, start, end)
	case t.is(verb, "INSERT", "REPLACE"):
		if duplicate := t.find(start, "DUPLICATE"); t.is(duplicate-1, "ON") && t.is(duplicate+1, "KEY") {
			end = duplicate - 1
		}
		table, _ := t.tableAt(start)
		return reading{sql: t.span(t.find(start, "SELECT", "WITH"), end), write: write{table: table}}
	case t.is(0, "SELECT", "WITH") || t.isSymbol(0, '('):
		if query := t.span(0, len(t.words)); !plain || query != t.verbatim(0, len(t.words)) {
			return reading{sql: query}
		}
		return reading{sql: string(sql), asWritten: true}
	}
	return reading{}
}

func (t text) update(verb, start, end int) reading {
	set := t.find(start, "SET")
	rest := min(t.find(set, "WHERE", "ORDER", "LIMIT"), end)
	r, items := reading{oneTable: t.namesOneTable(start, set)}, "*"
	r.write.table, _ = t.tableAt(start)
	for from := set + 1; from < rest; {
		to := min(t.findSymbol(from, ','), rest)
		if equals := t.findSymbol(from, '='); equals < to && equals > from {
			r.write.columns = append(r.write.columns, t.words[equals-1].Name(t.sql))
			if slices.ContainsFunc(t.words[equals:to], func(w word) bool { return w.Is(t.sql, "SELECT") }) {
				items += ", " + t.span(equals+1, to)
			}
		}
		from = to + 1
	}
	r.sql = t.span(0, verb) + " SELECT " + items + " FROM " + t.span(start, set) + " " + t.span(rest, end)
	// With several tables, the order of assignments is not defined.
	if r.oneTable && t.find(set, "ORDER", "LIMIT", "RETURNING") == len(t.words) && !t.readsAssigned(set, rest, r.write.columns) {
		r.joinForm = t.verbatim(0, set) + " JOIN (SELECT TRUE AS joined) AS one_row " + t.verbatim(set, end)
	}
	return r
}

// readsAssigned reports whether a SET names one of its columns a second time.
func (t text) readsAssigned(from, to int, columns []string) bool {
	named := 0
	for _, w := range t.words[from:max(to, from)] {
		if (w.Kind == sqltext.Word || w.Kind == sqltext.QuotedName) && containsFold(columns, w.Name(t.sql)) {
			named++
		}
	}
	return len(columns) > 1 && named > len(columns)
}

func containsFold(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (t text) delete(verb, start, end int) reading {
	from := t.find(start, "FROM")
	tables, rest := from+1, min(t.find(from, "WHERE", "ORDER", "LIMIT"), end)
	if using := t.find(from, "USING"); from == start && using < rest {
		tables = using + 1
	}
	r := reading{sql: t.span(0, verb) + " SELECT * FROM " + t.span(tables, end), oneTable: tables == start+1}
	var after int
	r.write.table, after = t.tableAt(tables)
	if r.oneTable && t.find(from, "ORDER", "LIMIT", "RETURNING", "PARTITION") == len(t.words) {
		target := t.verbatim(tables, after)
		if after < rest {
			target = t.verbatim(rest-1, rest)
		}
		r.joinForm = t.verbatim(0, from) + " " + target + " " + t.verbatim(from, end)
	}
	return r
}

func (t text) namesOneTable(from, to int) bool {
	return t.find(from, "JOIN", "STRAIGHT_JOIN") >= to && t.findSymbol(from, ',') >= to
}

// tableAt reads a table's name, and returns the position after it.
func (t text) tableAt(i int) (name schema.Name, after int) {
	nameAt := func(i int) string {
		if i < len(t.words) && (t.words[i].Kind == sqltext.Word || t.words[i].Kind == sqltext.QuotedName) {
			return t.words[i].Name(t.sql)
		}
		return ""
	}
	if t.isSymbol(i+1, '.') {
		return schema.Name{Schema: nameAt(i), Table: nameAt(i + 2)}, i + 3
	}
	return schema.Name{Schema: t.state.Database, Table: nameAt(i)}, i + 1
}

func (t text) is(i int, keywords ...string) bool {
	return i >= 0 && i < len(t.words) && !t.isSymbol(i-1, '.') &&
		slices.ContainsFunc(keywords, func(keyword string) bool { return t.words[i].Is(t.sql, keyword) })
}

func (t text) isSymbol(i int, symbol byte) bool {
	return i >= 0 && i < len(t.words) && t.words[i].IsSymbol(t.sql, symbol)
}

// find returns the position of the next of some keywords outside parentheses, or else the end.
func (t text) find(i int, keywords ...string) int {
	for i < len(t.words) && (t.words[i].depth > 0 || !t.is(i, keywords...) || t.is(i-1, "FOR")) {
		i++
	}
	return min(i, len(t.words))
}

func (t text) findSymbol(i int, symbol byte) int {
	for i < len(t.words) && (t.words[i].depth > 0 || !t.isSymbol(i, symbol)) {
		i++
	}
	return min(i, len(t.words))
}

func (t text) verbatim(from, to int) string {
	if to = min(to, len(t.words)); from >= to {
		return ""
	}
	return string(t.sql[t.words[from].Start:t.words[to-1].End])
}

// renamingCalls returns the text with another name for each call of a function, in any database.
func (t text) renamingCalls(name, to string) string {
	var out strings.Builder
	copied := 0
	for i, w := range t.words {
		if w.Kind != sqltext.Word && w.Kind != sqltext.QuotedName || !t.isSymbol(i+1, '(') || !strings.EqualFold(w.Name(t.sql), name) {
			continue
		}
		if t.isSymbol(i-1, '.') && i > 1 {
			w.Start = t.words[i-2].Start
		}
		out.WriteString(string(t.sql[copied:w.Start]) + to)
		copied = w.End
	}
	return out.String() + string(t.sql[copied:])
}

// span is verbatim, but for what the binder declines although it changes no plan.
func (t text) span(from, to int) string {
	var out strings.Builder
	for i := from; i < to; {
		if i > from {
			gap := string(t.sql[t.words[i-1].End:t.words[i].Start])
			if strings.Contains(gap, "/*!") || strings.Contains(gap, "/*M!") || strings.Contains(strings.ToUpper(gap), "SET_VAR") {
				gap = " "
			}
			out.WriteString(gap)
		}
		length, replacement := t.declined(i)
		if length == 0 {
			replacement = t.verbatim(i, i+1)
		}
		out.WriteString(replacement)
		i += cmp.Or(length, 1)
	}
	return out.String()
}

// declined returns how many words at i the binder would decline, such as a lock clause, and what stands for them.
func (t text) declined(i int) (length int, replacement string) {
	switch {
	case t.is(i, "FOR") && t.is(i+1, "UPDATE", "SHARE"), t.is(i, "LOCK") && t.is(i+1, "IN"), t.is(i, "INTO"):
		for length = 1; i+length < len(t.words) && t.words[i+length].depth >= t.words[i].depth && !t.is(i+length, "FROM", "UNION"); {
			length++
		}
	case t.is(i, "OFFSET") && t.is(i+3, "FETCH") && t.is(i+7, "ONLY"):
		return 8, "LIMIT " + t.verbatim(i+1, i+2) + ", " + t.verbatim(i+5, i+6)
	case t.is(i, "FETCH") && t.is(i+4, "ONLY"):
		return 5, "LIMIT " + t.verbatim(i+2, i+3)
	case t.words[i].Kind == sqltext.Variable && t.isSymbol(i+1, ':') && t.isSymbol(i+2, '='):
		return 3, " "
	case t.words[i].Kind == sqltext.Variable:
		return 1, unknownValue + "()"
	case t.isSymbol(i, '&') && t.isSymbol(i+1, '&'):
		return 2, " AND "
	case t.isSymbol(i, '|') && t.isSymbol(i+1, '|') && !t.state.HasMode("PIPES_AS_CONCAT"):
		return 2, " OR "
	}
	return length, ""
}
