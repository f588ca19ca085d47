package rewrite

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// perYear is how many of each INTERVAL unit make a year, rounded up.
var perYear = map[string]int64{
	"SECOND": 366 * 86400, "MINUTE": 366 * 1440, "HOUR": 366 * 24, "DAY": 366, "WEEK": 53, "MONTH": 12, "QUARTER": 4, "YEAR": 1,
}

// reach bounds the moments that a column can be compared with and raise no warning.
type reach struct {
	// from and before are the years of a literal, and years is the length of one step from it or from the clock.
	from, before string
	years        int64
}

var (
	dateReach      = reach{from: "1700", before: "9000", years: 100}
	timestampReach = reach{from: "1985", before: "2032", years: 2}
)

// isSafeMoment reports whether e is a date or time that is the same for all
// rows, and lies so far within the column's range that days can be added to it
// without a warning. That holds for the clock, for a valid literal inside a
// function, and for a few modest steps from either.
func isSafeMoment(c *query.Context, e query.Expr, within reach) bool {
	const deepest = 6
	for range deepest {
		call, ok := e.(*query.Call)
		if !ok {
			return false
		}
		if function, _ := query.LookUpFunction(call.Name); len(call.Args) == 0 {
			return function.Result == query.ResultDate || function.Result == query.ResultDateTime
		} else if asCall(call, 1, "FROM_UNIXTIME") != nil {
			return isRecentEpoch(c, call.Args[0])
		}
		if e = nearbyMoment(c, call, within); plainString(c, e) != nil {
			return everyValue(c, "time from "+within.from, []query.Expr{e}, func(text []byte) bool { return isTimeBetween(text, within.from, within.before) })
		}
	}
	return false
}

// startFormats are those by which reporting tools spell the start of a day, a month or a year.
var startFormats = []string{"%Y-%m-%d", "%Y-%m-01", "%Y-01-01", "%Y-%m-%d 00:00:00", "%Y-%m-01 00:00:00", "%Y-01-01 00:00:00"}

// nearbyMoment returns the moment from which a call takes at most one modest step, or nil.
func nearbyMoment(c *query.Context, call *query.Call, within reach) query.Expr {
	switch {
	case truncatesToDay(c, call), keepsMoment(c, call), asCall(call, 1, "LAST_DAY") != nil, isModestStep(c, call, within.years):
		return call.Args[0]
	case asCall(call, 2, "DATE_FORMAT") != nil && slices.Contains(startFormats, exactText(c, call.Args[1])):
		return call.Args[0]
	case asCall(call, 2, "STR_TO_DATE") != nil:
		return parsedMoment(c, call.Args[0], exactText(c, call.Args[1]))
	}
	return nil
}

// parsedMoment returns the moment that STR_TO_DATE reads whole from a text, or nil.
func parsedMoment(c *query.Context, text query.Expr, format string) query.Expr {
	if length := map[string]int{"%Y-%m-%d": len(time.DateOnly), "%Y-%m-%d %H:%i:%s": len(time.DateTime)}[format]; plainString(c, text) != nil {
		if everyValue(c, "length "+strconv.Itoa(length), []query.Expr{text}, func(content []byte) bool { return len(content) == length }) {
			return text
		}
		return nil
	}
	suffix := ""
	if concat := asCall(text, 2, "CONCAT"); concat != nil && plainString(c, concat.Args[1]) != nil {
		text, suffix = concat.Args[0], exactText(c, concat.Args[1])
	}
	spelled := asCall(text, 2, "DATE_FORMAT")
	if spelled == nil || format != "%Y-%m-%d" || strings.Contains(suffix, "%") || !slices.Contains(startFormats[:3], exactText(c, spelled.Args[1])+suffix) {
		return nil
	}
	return spelled.Args[0]
}

// isRecentEpoch accepts seconds since 1970 within timestampReach, and the clock's less at most a year.
func isRecentEpoch(c *query.Context, e query.Expr) bool {
	const start1985, start2032 = 473_385_600, 1_956_528_000
	if literal, ok := e.(*query.Literal); ok {
		return facts.IsAtMost(c, literal, start2032) && !facts.IsAtMost(c, literal, start1985)
	}
	if earlier, ok := query.AsOp(e, query.Subtract); ok {
		seconds, isLiteral := earlier.Args[1].(*query.Literal)
		if e = earlier.Args[0]; !isLiteral || !facts.IsAtMost(c, seconds, uint64(perYear["SECOND"])) {
			return false
		}
	}
	call := asCall(e, 1, "UNIX_TIMESTAMP")
	return asCall(e, 0, "UNIX_TIMESTAMP") != nil || call != nil && asCall(call.Args[0], 0, "NOW") != nil
}

// keepsMoment accepts a change of type or of time zone.
func keepsMoment(c *query.Context, call *query.Call) bool {
	return asCall(call, 1, "TIMESTAMP") != nil || asCall(call, 1, "CAST") != nil && strings.HasPrefix(call.Syntax[1], " AS DATETIME") ||
		asCall(call, 3, "CONVERT_TZ") != nil && (indexedColumn(call.Args[0]) != nil || plainString(c, call.Args[1]) != nil && plainString(c, call.Args[2]) != nil)
}

func truncatesToDay(c *query.Context, call *query.Call) bool {
	return asCall(call, 1, "DATE", "CAST") != nil && facts.TypeOf(c, call).Kind == facts.Date
}

// isModestStep accepts DATE_ADD and its kin with a whole number of one unit.
func isModestStep(c *query.Context, call *query.Call, years int64) bool {
	return isStepWithin(c, call, func(unit string) int64 { return perYear[unit] * years })
}

func isStepWithinDay(c *query.Context, call *query.Call) bool {
	return isStepWithin(c, call, func(unit string) int64 { return perYear[unit] / perYear["DAY"] })
}

func isStepWithin(c *query.Context, call *query.Call, mostOf func(unit string) int64) bool {
	if asCall(call, 2, "DATE_ADD", "DATE_SUB", "ADDDATE", "SUBDATE") == nil {
		return false
	}
	unit := strings.Trim(call.Syntax[2], " )") // The parser reads ADDDATE(d, 1) as INTERVAL 1 DAY.
	distance, most := signedLiteral(call.Args[1]), mostOf(unit)
	// This goes back to the start of the week.
	if weekday := asCall(call.Args[1], 1, "WEEKDAY"); weekday != nil && unit == "DAY" && most > 7 {
		return asCall(weekday.Args[0], 0, "NOW", "CURDATE", "CURRENT_DATE") != nil
	}
	if distance == nil || most == 0 || distance.Prefix != "" {
		return false
	}
	return everyValue(c, "within "+strconv.FormatInt(most, 10), call.Args[1:], func(text []byte) bool {
		n, err := strconv.ParseInt(string(text), 10, 64)
		return err == nil && -most <= n && n <= most
	})
}

// plusDays returns e some days later, or earlier if their number is negative.
func plusDays(e query.Expr, days int) query.Expr {
	name := "DATE_ADD"
	if days <= 0 {
		name, days = "DATE_SUB", -days
	}
	return stepFrom(name, e, query.Int(uint64(days)), " DAY)")
}
