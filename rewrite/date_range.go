package rewrite

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// dateRange returns the bounds on a column that comparing its day, month or year implies.
func dateRange(c *query.Context, op *query.Op, conjuncts []query.Expr) []query.Expr {
	const mostRanges = 16
	moved := unshift(op)
	op = cmp.Or(moved, op)
	p, values := periodOf(c, op, conjuncts), op.Args[1:]
	p.shifted = p.shifted || moved != nil
	if p.layout == "" || len(values) > mostRanges || slices.ContainsFunc(values, func(e query.Expr) bool { return !p.understands(c, op.Operator, e) }) {
		return nil
	}
	from := func(e query.Expr) query.Expr { return query.NewOp(query.Ge, query.Ref(p.column), p.bound(c, e, false)) }
	until := func(e query.Expr) query.Expr { return query.NewOp(query.Lt, query.Ref(p.column), p.bound(c, e, true)) }
	switch op.Operator {
	case query.Eq, query.Between:
		return []query.Expr{from(values[0]), until(values[len(values)-1])}
	case query.Gt, query.Ge:
		return []query.Expr{from(values[0])}
	case query.Lt, query.Le:
		return []query.Expr{until(values[0])}
	case query.In:
		var ranges []query.Expr
		for _, value := range values {
			ranges = append(ranges, query.NewOp(query.And, from(value), until(value)))
		}
		return query.Split(query.Combine(query.Or, ranges), query.And)
	default:
		return nil
	}
}

// startsIn1970 reports whether the column holds no earlier moment.
func (p period) startsIn1970(c *query.Context) bool {
	return p.isEpoch || facts.ColumnType(c, p.column).Kind == facts.Timestamp
}

// understands reports whether e names one period, far from the ends of the column's range.
func (p period) understands(c *query.Context, operator query.Operator, e query.Expr) bool {
	if literal, ok := e.(*query.Literal); ok {
		return p.understandsLiteral(c, literal)
	}
	within := dateReach
	if p.startsIn1970(c) {
		within = timestampReach
	}
	switch year := partOf(e, "YEAR"); {
	// A list of mixed types is compared in ways that differ between the servers.
	case operator == query.In:
		return false
	case year != nil:
		return p.layout == "2006" && !p.isText && isSafeMoment(c, year, within)
	// Beside a date, a string that spells no valid day counts as the zero date, which is less than any.
	case p.layout == time.DateOnly && (!p.isText || operator == query.Eq):
		return isSafeMoment(c, e, within)
	}
	// One of BETWEEN's other values may be a date, which would change how this one is compared.
	return operator != query.Between && isSafeMoment(c, p.sameCallOn(c, e), within)
}

func (p period) understandsLiteral(c *query.Context, literal *query.Literal) bool {
	class := c.Literals.Class(literal.Slot)
	isNumbered := p.layout == "2006" || p.layout == "200601"
	switch {
	// The result is a string, and only against another is it compared as one.
	case p.isText && plainString(c, literal) == nil:
		return false
	case literal.Prefix != "" && literal.Prefix != "DATE" && literal.Prefix != "TIMESTAMP":
		return false
	case class != sqltext.String && class != sqltext.Date && (class != sqltext.Integer || !isNumbered):
		return false
	}
	layout, first, last := p.layout, 1001, 9998
	if p.startsIn1970(c) {
		first, last = 1971, 2036
	}
	return everyValue(c, fmt.Sprint(layout, first), []query.Expr{literal}, func(text []byte) bool {
		year := startOf(layout, text).Year()
		return year >= first && year <= last
	})
}

// startOf reads the period that a literal names, and returns the zero time if it names none.
// A day may have a time, unless its fraction could round up to the next day.
func startOf(layout string, text []byte) time.Time {
	const withMicroseconds = len("2006-01-02 15:04:05.000000")
	if layout == time.DateOnly && len(text) >= len(time.DateTime) && len(text) <= withMicroseconds {
		moment, _ := time.Parse(time.DateTime, string(text))
		day := moment.Truncate(24 * time.Hour)
		if strings.Contains(string(text), ",") || !moment.Add(time.Second-1).Truncate(24*time.Hour).Equal(day) {
			return time.Time{}
		}
		return day
	}
	start, _ := time.Parse(layout, string(text))
	return start
}

// bound returns a value of the column at or before the start of e's period, or at or after its end.
func (p period) bound(c *query.Context, e query.Expr, end bool) query.Expr {
	slack := p.slack(c, end)
	literal, ok := e.(*query.Literal)
	if !ok && p.isEpoch {
		from := c.Literals.Fixed(sqltext.StringValue("1970-01-01"))
		return &query.Call{Name: "TIMESTAMPDIFF", Args: []query.Expr{from, p.computedBound(c, e, end)}, Syntax: []string{"TIMESTAMPDIFF(SECOND, ", ", ", ")"}}
	} else if !ok {
		return p.computedBound(c, e, end)
	}
	inputs, layout, isEpoch, slot, monthSlot := []*query.Literal{literal}, p.layout, p.isEpoch, literal.Slot, -1
	if month, ok := p.month.(*query.Literal); ok {
		inputs, monthSlot = append(inputs, month), month.Slot
	}
	return c.Literals.Compute(query.SlotKey(fmt.Sprint(layout, end, slack, isEpoch), inputs...), inputs, func(values sqltext.Values) sqltext.Value {
		start := startOf(layout, values[slot].Content())
		unit := layout
		if monthSlot >= 0 {
			month, _ := values[monthSlot].Uint()
			start, unit = start.AddDate(0, int(month)-1, 0), "2006-01"
		}
		edge := edgeOf(start, unit, end, slack)
		if isEpoch {
			return sqltext.Value{Raw: strconv.AppendInt(nil, edge.Unix(), 10), Class: sqltext.Integer}
		}
		return sqltext.StringValue(edge.Format(time.DateOnly))
	})
}

// slack is the number of days by which a bound must be wider than the period.
func (p period) slack(c *query.Context, end bool) (days int) {
	// An index holds a TIMESTAMP in UTC, and local time can run backwards over midnight.
	if facts.ColumnType(c, p.column).Kind == facts.Timestamp {
		days++
	}
	// Two time zones are up to 28 hours apart, and a stored February 31 counts as a day in March.
	const betweenZones, beyondFebruary = 2, 3
	if p.shifted && end {
		days += betweenZones
	} else if p.shifted {
		days += betweenZones + beyondFebruary
	}
	return days
}

// computedBound is bound for a period that the server works out.
func (p period) computedBound(c *query.Context, e query.Expr, end bool) query.Expr {
	before, after := p.slack(c, false), p.slack(c, true)+1
	year := partOf(e, "YEAR")
	switch inner := p.sameCallOn(c, e); {
	case year != nil && c.Equal(partOf(p.month, "MONTH"), year):
		e, before, after = year, before+longest["2006-01"], after+longest["2006-01"]
	case year != nil:
		const longestYear = 366
		e, before, after = &query.Call{Name: "MAKEDATE", Args: []query.Expr{e, query.Int(1)}}, max(before, 1), after-1+longestYear
	case inner != nil && (p.isText || p.layout != time.DateOnly):
		e, before, after = inner, before+longest[p.layout], after+longest[p.layout]
	}
	if end {
		return plusDays(e, after)
	}
	return plusDays(e, -before)
}

func edgeOf(start time.Time, layout string, end bool, slack int) time.Time {
	hasMonth, hasDay := strings.Contains(layout, "01"), strings.HasSuffix(layout, "02")
	switch {
	case !end && hasDay:
		return start.AddDate(0, 0, -slack)
	case !end: // 2024-03-00 is in March, and sorts before its first day.
		return start.AddDate(0, 0, -max(slack, 1))
	case hasDay:
		return start.AddDate(0, 0, 1+slack)
	case hasMonth:
		return start.AddDate(0, 1, slack)
	}
	return start.AddDate(1, 0, slack)
}
