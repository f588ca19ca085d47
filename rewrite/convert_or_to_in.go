package rewrite

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// convertOrToIn merges equalities with literals into a list, which the servers
// sort and search, where they test each OR in turn.
//
//	a = 1 OR 2 = a OR a IN (3, 4)                          a IN (1, 2, 3, 4)
//	a = 1 AND b = 2 OR a = 3 AND b = 4 OR ...              (a, b) IN ((1, 2), (3, 4), ...)
//
// IN picks one way of comparing for the whole list and = picks one for each
// pair, so every literal must be of the tested value's own kind: with strings
// on a BIGINT, or integers on a YEAR, the two match different rows.
func convertOrToIn(s *site) []change {
	if s.block == nil {
		return nil
	}
	var edits []func()
	var visit func(place *query.Expr, onlyTruth bool)
	visit = func(place *query.Expr, onlyTruth bool) {
		op, _ := (*place).(*query.Op)
		if op != nil && op.Operator == query.Or {
			if terms := mergeTerms(s, op.Args, onlyTruth); terms != nil {
				edits = append(edits, func() { *place = query.Combine(query.Or, terms) })
				return
			}
		}
		onlyTruth = onlyTruth && op != nil && op.Operator.IsJunction()
		query.EachOperand(*place, func(operand *query.Expr) { visit(operand, onlyTruth) })
	}
	s.block.EachInputExpr(func(place *query.Expr) { visit(place, true) })
	for i := range s.block.GroupBy {
		visit(&s.block.GroupBy[i], false)
	}
	s.block.EachOutputExpr(func(place *query.Expr) { visit(place, false) })
	if len(edits) == 0 {
		return nil
	}
	// All at once, so that a select item still matches its GROUP BY key.
	return []change{{policy: always, detail: "merged equalities under OR into an IN list", apply: func() {
		for _, edit := range edits {
			edit()
		}
	}}}
}

// inList gathers the terms that test the same expressions against literals of the same class.
type inList struct {
	tested []query.Expr
	isText []bool
	rows   [][]query.Expr
	terms  []int
}

// mergeTerms returns an OR's terms after merging, or nil if nothing merges.
func mergeTerms(s *site, terms []query.Expr, onlyTruth bool) []query.Expr {
	const maxLists = 32
	var lists []*inList
	for i, term := range terms {
		tested, rows := matchTerm(term)
		// The servers can give FALSE for a row comparison that is NULL.
		if tested == nil || len(tested) > 1 && !onlyTruth {
			continue
		}
		placed := slices.ContainsFunc(lists, func(list *inList) bool { return list.add(s.Context, i, tested, rows) })
		if !placed && len(lists) < maxLists {
			list := &inList{tested: tested}
			for _, value := range rows[0] {
				list.isText = append(list.isText, facts.TypeOf(s.Context, value).Kind == facts.Text)
			}
			if list.add(s.Context, i, tested, rows) {
				lists = append(lists, list)
			}
		}
	}
	merged := slices.Clone(terms)
	for _, list := range lists {
		if len(list.terms) < 2 || len(list.rows) < s.OrToInThreshold || !list.comparesAlike(s.Context) {
			continue
		}
		if s.JoinsListFrom > 0 && len(list.rows)*len(list.tested) >= s.JoinsListFrom && s.mustKeepPlan() {
			continue
		}
		for _, i := range list.terms {
			merged[i] = nil
		}
		merged[list.terms[0]] = list.expr()
	}
	if merged = slices.DeleteFunc(merged, func(e query.Expr) bool { return e == nil }); len(merged) == len(terms) {
		return nil
	}
	return merged
}

// equalsOneOf reads x = literal, literal = x and x IN (literals).
func equalsOneOf(e query.Expr) (tested query.Expr, values []query.Expr) {
	op, ok := e.(*query.Op)
	if !ok || op.Negated || op.Operator != query.Eq && op.Operator != query.In {
		return nil, nil
	}
	tested, values = op.Args[0], op.Args[1:]
	if op.Operator == query.Eq && signedLiteral(tested) != nil {
		tested, values = op.Args[1], op.Args[:1]
	}
	if facts.IsConstant(tested) || slices.ContainsFunc(values, func(value query.Expr) bool { return signedLiteral(value) == nil }) {
		return nil, nil
	}
	return tested, values
}

// signedLiteral returns the literal of 1 or -1, or nil.
func signedLiteral(e query.Expr) *query.Literal {
	if negation, ok := query.AsOp(e, query.Negate); ok {
		e = negation.Args[0]
	}
	literal, _ := e.(*query.Literal)
	return literal
}

func matchTerm(term query.Expr) (tested []query.Expr, rows [][]query.Expr) {
	if single, values := equalsOneOf(term); single != nil && !query.Has[*query.Subquery](single) {
		for i := range values {
			rows = append(rows, values[i:i+1])
		}
		return []query.Expr{single}, rows
	}
	and, ok := query.AsOp(term, query.And)
	if !ok {
		return nil, nil
	}
	var row []query.Expr
	for _, conjunct := range and.Args {
		column, values := equalsOneOf(conjunct)
		if query.AsColumn(column) == nil || len(values) != 1 ||
			slices.ContainsFunc(tested, func(other query.Expr) bool { return query.Identical(other, column) }) {
			return nil, nil
		}
		tested, row = append(tested, column), append(row, values[0])
	}
	return tested, [][]query.Expr{row}
}

func (l *inList) add(c *query.Context, term int, tested []query.Expr, rows [][]query.Expr) bool {
	if len(tested) != len(l.tested) {
		return false
	}
	ordered := make([][]query.Expr, len(rows))
	for i, e := range l.tested {
		from := c.IndexOf(tested, e)
		if from < 0 {
			return false
		}
		for r, row := range rows {
			if (facts.TypeOf(c, row[from]).Kind == facts.Text) != l.isText[i] {
				return false
			}
			ordered[r] = append(ordered[r], row[from])
		}
	}
	l.rows, l.terms = append(l.rows, ordered...), append(l.terms, term)
	return true
}

func (l *inList) expr() query.Expr {
	pack := func(row []query.Expr) query.Expr {
		if len(row) == 1 {
			return row[0]
		}
		return query.NewOp(query.Row, row...)
	}
	in := query.NewOp(query.In, pack(l.tested))
	for _, row := range l.rows {
		in.Args = append(in.Args, pack(row))
	}
	return in
}

func (l *inList) comparesAlike(c *query.Context) bool {
	for i, tested := range l.tested {
		values := make([]query.Expr, len(l.rows))
		for r, row := range l.rows {
			values[r] = row[i]
		}
		t := facts.TypeOf(c, tested)
		// Within a row, the servers compare a date with a string as two strings.
		if len(l.tested) > 1 && (t.IsDated() || t.IsExact() == l.isText[i]) || !listSuits(c, t, values) {
			return false
		}
	}
	return true
}

// listSuits reports whether IN compares a value of type t with these literals as = does.
func listSuits(c *query.Context, t facts.Type, values []query.Expr) bool {
	every := func(test func(value facts.Type, literal *query.Literal) bool) bool {
		return !slices.ContainsFunc(values, func(e query.Expr) bool { return !test(facts.TypeOf(c, e), signedLiteral(e)) })
	}
	isString := func(value facts.Type, literal *query.Literal) bool {
		return value.Kind == facts.Text && literal.Prefix == ""
	}
	switch {
	case t.Kind == facts.Text && !t.Coercible, t.Declared != nil && t.Declared.Type == "enum":
		return every(func(value facts.Type, literal *query.Literal) bool {
			return isString(value, literal) && (c.Literals.IsASCII(literal.Slot) || strings.HasPrefix(t.Collation, "utf8mb4"))
		})
	case t.IsExact() && every(func(value facts.Type, _ *query.Literal) bool { return value.IsExact() && value.Kind <= t.Kind }):
		return true
	case t.Kind == facts.Integer && t.Declared != nil:
		return every(isString) && everyValue(c, "digits", values, isShortNumber)
	case t.Kind == facts.Date:
		return every(isString) && everyValue(c, "dates", values, isDate)
	case t.Kind == facts.DateTime:
		return every(isString) && everyValue(c, "times", values, isDateTime)
	case t.Kind == facts.Timestamp: // MySQL warns of a value in the list that a TIMESTAMP cannot hold.
		return every(isString) && everyValue(c, "timestamps", values, func(text []byte) bool { return isTimeBetween(text, "1971", "2038") })
	}
	return false
}

func everyValue(c *query.Context, name string, values []query.Expr, test func(content []byte) bool) bool {
	literals, slots := make([]*query.Literal, len(values)), make([]int, len(values))
	for i, value := range values {
		literals[i] = signedLiteral(value)
		slots[i] = literals[i].Slot
	}
	return c.Literals.Test(query.SlotKey(name, literals...), func(all sqltext.Values) bool {
		return !slices.ContainsFunc(slots, func(slot int) bool { return !test(all[slot].Content()) })
	})
}

func isShortNumber(content []byte) bool {
	_, err := strconv.ParseUint(string(content), 10, 31)
	return err == nil
}

// isDate accepts a real day, spelled in full, in the years that the servers support.
func isDate(content []byte) bool {
	day, err := time.Parse(time.DateOnly, string(content))
	return err == nil && day.Year() >= 1000
}

// isTimeBetween accepts a valid date or time from the start of one year to the start of another.
func isTimeBetween(content []byte, from, before string) bool {
	return isDateTime(content) && string(content) >= from && string(content) < before
}

func isDateTime(content []byte) bool {
	if len(content) != len(time.DateTime) {
		return isDate(content)
	}
	moment, err := time.Parse(time.DateTime, string(content))
	return err == nil && moment.Year() >= 1000
}
