package rewrite

import (
	"slices"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// period is a function that cuts a column's moment down to its day, month or year.
type period struct {
	column *query.Column
	call   *query.Call
	// layout is how a literal spells one such period, in the terms of package time.
	layout string
	// month, beside YEAR(c), is what MONTH(c) equals.
	month query.Expr
	// shifted says that CONVERT_TZ or date arithmetic moves the column first.
	shifted bool
	// isText says that the function gives a string, and isEpoch that the column counts seconds since 1970.
	isText, isEpoch bool
}

// numberedDays is the layout of TO_DAYS and YEARWEEK, in which no literal is read.
const numberedDays = "week"

// longest holds more days than lie between two moments of one period.
var longest = map[string]int{time.DateOnly: 1, "20060102": 1, numberedDays: 7, "2006-01": 32, "200601": 32, "2006": 368}

var (
	dateFormats = map[string]string{
		"%Y-%m-%d": time.DateOnly, "%Y%m%d": "20060102", "%Y-%m": "2006-01", "%Y%m": "200601", "%Y": "2006",
		"%Y-%m-%d %H:%i:%s": time.DateOnly, "%Y-%m-%d %H:%i:%S": time.DateOnly, "%Y-%m-%d %T": time.DateOnly, "%Y-%m-%d %H:%i": time.DateOnly,
	}
	datePrefixes = map[string]string{"10": time.DateOnly, "7": "2006-01", "4": "2006"}
)

// periodOf reads the left side of a comparison. The layout is empty if that is no period of an indexed column.
func periodOf(c *query.Context, op *query.Op, conjuncts []query.Expr) period {
	call, ok := op.Args[0].(*query.Call)
	if !ok || len(call.Args) == 0 {
		return period{}
	}
	if p := momentOf(c, call); p.column != nil {
		p.call, p.layout = call, time.DateOnly
		return p
	}
	p := momentOf(c, call.Args[0])
	if asCall(call, 2, "FROM_UNIXTIME") != nil {
		p = momentOf(c, &query.Call{Name: call.Name, Args: call.Args[:1]})
	}
	if p.call = call; p.column == nil {
		return period{}
	}
	switch {
	case truncatesToDay(c, call):
		p.layout = time.DateOnly
	case asCall(call, 2, "DATE_FORMAT", "FROM_UNIXTIME") != nil && (call.Name == "DATE_FORMAT" || query.AsColumn(call.Args[0]) != nil):
		p.layout, p.isText = dateFormats[exactText(c, call.Args[1])], true
	case asCall(call, 2, "LEFT") != nil:
		p.layout, p.isText = datePrefixes[exactText(c, call.Args[1])], true
	// MySQL gives a day that was moved back from 0001-01-01 a week far in the future.
	case call.Name == "TO_DAYS", call.Name == "YEARWEEK" && !p.shifted:
		p.layout, p.shifted = numberedDays, true
	case partOf(call, "YEAR_MONTH") != nil:
		p.layout = "200601"
	case partOf(call, "YEAR") != nil:
		if p.layout = "2006"; op.Operator == query.Eq {
			p.month = monthOf(c, call.Args[0], conjuncts)
		}
	}
	return p
}

// momentOf reads an indexed column, or a function that moves its moment by little more than a day.
func momentOf(c *query.Context, e query.Expr) period {
	call, isCall := e.(*query.Call)
	p := period{shifted: isCall, isEpoch: asCall(e, 1, "FROM_UNIXTIME") != nil}
	if isCall && (p.isEpoch || keepsMoment(c, call) || isStepWithinDay(c, call)) {
		e = call.Args[0]
	}
	if t := facts.TypeOf(c, e); p.isEpoch && t.Kind == facts.Integer || !p.isEpoch && t.IsDated() {
		p.column = indexedColumn(e)
	}
	return p
}

// exactText returns a literal's content, and keeps the plan to it. It is empty for any other expression.
func exactText(c *query.Context, e query.Expr) string {
	if literal, ok := e.(*query.Literal); ok && literal.Prefix == "" {
		return string(c.Literals.Exact(literal.Slot).Content())
	}
	return ""
}

// partOf returns the x of NAME(x) or EXTRACT(NAME FROM x), or nil.
func partOf(e query.Expr, name string) query.Expr {
	if call := asCall(e, 1, name, "EXTRACT"); call != nil && (call.Name == name || call.Syntax[0] == "EXTRACT("+name+" FROM ") {
		return call.Args[0]
	}
	return nil
}

// monthOf returns the literal from 1 to 12, or the MONTH(), that a conjunct has a date's month equal, or nil.
func monthOf(c *query.Context, date query.Expr, conjuncts []query.Expr) query.Expr {
	for _, conjunct := range conjuncts {
		for _, op := range readings(conjunct) {
			if len(op.Args) != 2 || op.Operator != query.Eq && op.Operator != query.In || !c.Equal(partOf(op.Args[0], "MONTH"), date) {
				continue
			}
			month, ok := op.Args[1].(*query.Literal)
			if ok && facts.IsAtMost(c, month, 12) && !facts.IsAtMost(c, month, 0) || partOf(op.Args[1], "MONTH") != nil {
				return op.Args[1]
			}
		}
	}
	return nil
}

// sameCallOn returns x if e is the period's own function of some x, and else nil.
func (p period) sameCallOn(c *query.Context, e query.Expr) query.Expr {
	call := asCall(e, len(p.call.Args), p.call.Name)
	if call == nil || p.call.Name == "FROM_UNIXTIME" || !slices.Equal(call.Syntax, p.call.Syntax) || !slices.EqualFunc(call.Args[1:], p.call.Args[1:], c.Equal) {
		return nil
	}
	return call.Args[0]
}
