package facts

import (
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// roundsBoundOfExtreme finds a MIN or MAX that the server may read from an index, at a bound which it rounds to fit the key.
func roundsBoundOfExtreme(c *query.Context, block *query.Select) bool {
	var keys []*query.Column
	for _, extreme := range query.Collect[*query.Aggregate](block) {
		if extreme.Name == "MIN" || extreme.Name == "MAX" {
			keys = append(keys, query.AsColumn(afterMerging(c.Server, extreme.Args[0])))
		}
	}
	rounds := func(tested, bound query.Expr) bool {
		key := query.AsColumn(afterMerging(c.Server, tested))
		// A column of a table that has only one matching row is a constant to the server. Groups are read from an index only if there is no join.
		varies := func(column *query.Column) bool {
			return column.Source == key.Source || len(block.GroupBy) > 0 && Contains(block.From, column.Source)
		}
		return key != nil && slices.Contains(keys, key) && !slices.ContainsFunc(query.Columns(bound), varies) &&
			(lookupRounds(c, query.Ref(key), bound) || mayBeFinerTime(c, key, bound))
	}
	return len(keys) > 0 && slices.ContainsFunc(conditionsAfterMerging(c.Server, block), func(condition query.Expr) bool {
		return anyNode(condition, func(node query.Expr) bool {
			op, ok := node.(*query.Op)
			return ok && (op.Operator.IsComparison() || op.Operator == query.Between) &&
				slices.ContainsFunc(op.Args[1:], func(arg query.Expr) bool { return rounds(op.Args[0], arg) || rounds(arg, op.Args[0]) })
		})
	})
}

// mayBeFinerTime reports whether a bound may have a time of day, or a part of a second, that an indexed column cannot hold.
func mayBeFinerTime(c *query.Context, key *query.Column, bound query.Expr) bool {
	const microseconds = 6
	if !IsIndexed(key) {
		return false
	}
	t := ColumnType(c, key)
	if t.Kind == Date {
		return !isWholeDays(c, bound)
	}
	// lookupRounds counts the digits of a literal.
	_, isLiteral := bound.(*query.Literal)
	return hasSeconds(t) && t.Scale < microseconds && !isLiteral && !isWholeSeconds(c, bound)
}

func hasSeconds(t Type) bool { return t.Kind == DateTime || t.Kind == Timestamp || t.Kind == Time }

var (
	wholeDay      = regexp.MustCompile(`^.{0,10}([ T][0:.]*)?$`)
	formatOfDay   = regexp.MustCompile(`^%Y-(%m|\d\d)-(%d|\d\d)$`)
	noFraction    = regexp.MustCompile(`^([^.%]|%[^f.])*(\.0*)?$`)
	unitsOfDays   = []string{" DAY)", " WEEK)", " MONTH)", " QUARTER)", " YEAR)"}
	timeFunctions = []string{"DATE_ADD", "DATE_SUB", "ADDDATE", "SUBDATE", "ADDTIME", "SUBTIME", "TIMESTAMPADD", "TIMESTAMP", "TIME", "CONVERT_TZ",
		"FROM_UNIXTIME", "UNIX_TIMESTAMP", "DATE_FORMAT", "STR_TO_DATE", "CONCAT", "COALESCE", "IFNULL", "CAST"}
)

// isWholeDays reports whether a moment is known to be a midnight.
func isWholeDays(c *query.Context, moment query.Expr) bool {
	switch moment := moment.(type) {
	case *query.Literal:
		return isSpelled(c, moment, wholeDay)
	case *query.Call:
		switch moment.Name {
		case "DATE_ADD", "DATE_SUB", "ADDDATE", "SUBDATE":
			return len(moment.Syntax) == 3 && slices.Contains(unitsOfDays, moment.Syntax[2]) && isWholeDays(c, moment.Args[0])
		case "DATE_FORMAT":
			format, ok := moment.Args[len(moment.Args)-1].(*query.Literal)
			return ok && isSpelled(c, format, formatOfDay)
		case "COALESCE", "IFNULL":
			return !slices.ContainsFunc(moment.Args, func(arg query.Expr) bool { return !isWholeDays(c, arg) })
		}
	}
	return TypeOf(c, moment).Kind == Date
}

// isWholeSeconds reports whether a moment, or a value that one is made from, is known to have no part of a second.
func isWholeSeconds(c *query.Context, e query.Expr) bool {
	if t := TypeOf(c, e); t.Kind == Date || t.Kind == Integer || hasSeconds(t) && t.Scale == 0 {
		return true
	}
	switch e := e.(type) {
	case *query.Literal:
		return c.Literals.Class(e.Slot) != sqltext.Float && isSpelled(c, e, noFraction)
	case *query.Call:
		return slices.Contains(timeFunctions, e.Name) && !strings.Contains(strings.Join(e.Syntax, ""), "MICROSECOND") &&
			!slices.ContainsFunc(e.Args, func(arg query.Expr) bool { return !isWholeSeconds(c, arg) })
	}
	return false
}

// repeatsGroupsOfExtreme finds where MariaDB, as it jumps from group to group in an index, can give one once for each range.
func repeatsGroupsOfExtreme(c *query.Context, block *query.Select) bool {
	hasRanges := func(e query.Expr) bool {
		column := query.AsColumn(e)
		return column != nil && column.Source.IsBase() && IsIndexed(column) && slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
			_, isOr := query.AsOp(condition, query.Or)
			_, isList := query.AsOp(condition, query.In)
			return (isOr || isList) && slices.Contains(query.Columns(condition), column)
		})
	}
	return readsOneTable(c.Server, block) && slices.ContainsFunc(block.GroupBy, hasRanges) &&
		slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(aggregate *query.Aggregate) bool { return hasRanges(extremeOperand(aggregate)) })
}
