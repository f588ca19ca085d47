package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// roundsBoundOfExtreme finds a MIN or MAX that the server may read from an index, at a bound which it rounds to fit the key.
func roundsBoundOfExtreme(c *query.Context, block *query.Select) bool {
	bounds := func(column, bound query.Expr) bool {
		return slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(extreme *query.Aggregate) bool {
			return (extreme.Name == "MIN" || extreme.Name == "MAX") && c.Equal(extreme.Args[0], column)
		}) && len(query.Columns(bound)) == 0 && (lookupRounds(c, column, bound) || mayBeFinerTime(c, query.AsColumn(column), bound))
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		op, ok := condition.(*query.Op)
		return ok && (op.Operator.IsComparison() || op.Operator == query.Between) &&
			slices.ContainsFunc(op.Args[1:], func(arg query.Expr) bool { return bounds(op.Args[0], arg) || bounds(arg, op.Args[0]) })
	})
}

// mayBeFinerTime reports whether a constant may have a time of day, or a part of a second, that an indexed column cannot hold.
func mayBeFinerTime(c *query.Context, key *query.Column, bound query.Expr) bool {
	const microseconds = 6
	if key == nil || !IsIndexed(key) {
		return false
	}
	t := ColumnType(c, key)
	if t.Kind == Date {
		return !isWhole(c, bound, days)
	}
	// lookupRounds counts a literal's digits.
	_, isLiteral := bound.(*query.Literal)
	return t.IsDated() && t.Scale < microseconds && !isLiteral && !isWhole(c, bound, seconds)
}

// grain is the smallest step between two values of a column of times.
type grain struct {
	// spelling matches the literals that have nothing smaller.
	spelling *regexp.Regexp
	// units are those of an INTERVAL that are multiples of it.
	units   []string
	hasTime bool
}

var (
	days    = grain{spelling: regexp.MustCompile(`^.{0,10}([ T][0:.]*)?$`), units: []string{" DAY)", " WEEK)", " MONTH)", " QUARTER)", " YEAR)"}}
	seconds = grain{spelling: regexp.MustCompile(`^[^.]*(\.0*)?$`), units: append([]string{" SECOND)", " MINUTE)", " HOUR)"}, days.units...), hasTime: true}
)

// isWhole reports whether a moment is known to have nothing smaller than the grain.
func isWhole(c *query.Context, moment query.Expr, g grain) bool {
	if t := TypeOf(c, moment); t.Kind == Date || g.hasTime && t.IsDated() && t.Scale == 0 {
		return true
	}
	switch moment := moment.(type) {
	case *query.Literal:
		return c.Literals.Class(moment.Slot) != sqltext.Float && isSpelled(c, moment, g.spelling)
	case *query.Call:
		switch moment.Name {
		case "DATE_ADD", "DATE_SUB", "ADDDATE", "SUBDATE":
			return len(moment.Syntax) == 3 && slices.Contains(g.units, moment.Syntax[2]) && TypeOf(c, moment.Args[1]).Kind == Integer && isWhole(c, moment.Args[0], g)
		case "FROM_UNIXTIME":
			return g.hasTime && len(moment.Args) == 1 && TypeOf(c, moment.Args[0]).Kind == Integer
		}
	}
	return false
}
