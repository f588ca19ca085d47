package gen

import (
	"slices"
	"strings"
)

// wrappedFilter filters or joins a table by a function of one of its indexed columns.
func (g *generator) wrappedFilter() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	indexed := filter(table.columns, func(e expr) bool { return e.name == "id" || slices.Contains(table.table.indexed, e.name) })
	body, all := " FROM "+table.sql, table.columns
	if g.chance(45) {
		other := g.tableSource(pick(&g.chooser, g.Tables))
		all = slices.Concat(all, other.columns)
		condition := g.disguisedJoin(indexed, other.columns)
		if g.chance(30) {
			condition = g.equality(table, other) + " AND " + g.disguised(indexed)
		}
		body += g.oneOf(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + other.sql + " ON " + condition
		g.maybe(func() { body += " WHERE " + g.disguised(indexed) }, 30)
	} else {
		body += " WHERE " + g.disguised(indexed)
		g.maybe(func() { body += g.oneOf(" OR ", " AND ") + g.conjunct(scope{columns: all, depth: 2}) }, 25)
	}
	q := result{columns: []expr{table.columns[0], g.value(scope{columns: all, depth: 2})}}
	q.sql = "SELECT " + joined(q.columns) + body
	g.ending(&q, request{}, ordering{keys: []expr{{sql: g.coalesced(pick(&g.chooser, indexed))}}, byItem: true})
	return q
}

// coalesced returns IFNULL or COALESCE of a column, mostly with a value of its own domain.
func (g *generator) coalesced(column expr) string {
	fallback := g.probe(column.domain)
	if g.chance(25) {
		fallback = g.parameter(list(map[bool]string{false: "''|0|-1", true: "''|'0001-01-01 00:00:00'|'0000-00-00'"}[column.domain.class == date]))
	}
	return g.oneOf("IFNULL(", "COALESCE(") + column.sql + ", " + fallback + ")"
}

// disguised compares a function of a column that hands it on nearly as it is.
func (g *generator) disguised(columns []expr) string {
	defer g.enter()()
	column := pick(&g.chooser, columns)
	c := column.domain.class
	switch g.weighted(4, when(c == text || c == spelled, 12), when(c == integer, 3), when(c == date, 12), 1, when(c == text || c == spelled, 2), when(c == integer, 1)) {
	case 1:
		value := func() string {
			return g.parameter(list(`'b'|'B'|'ba'|'ba'|'c'|'1'|'e'|'o''k'|'a'|'ab'|'b '|'b%'|'b!%'|'b_'|''|'é'|1`))
		}
		test := g.oneOf(" = #", " = #", " = LOWER(#)", " IN (#, #)", " <> #", " LIKE #", " LIKE UPPER(CONCAT(#, '%'))", " LIKE # ESCAPE '!'")
		return g.oneOf("LOWER(", "UPPER(") + column.sql + ")" + call(test, value)
	case 2:
		value := func() string { return g.parameter(list("'1'|'1'|'2'|'2'|'3'|'10'|'01'|'1 '|'a'|1")) }
		return g.asText(column) + call(g.oneOf(" = #", " = #", " IN (#, #)", " < #"), value)
	case 3:
		return g.computedDay(column.sql)
	case 4:
		return g.compareWith("COALESCE("+column.sql+", "+g.partner(columns, column).sql+")", func() string { return g.probe(column.domain) })
	case 5:
		return strings.Replace(g.oneOf("BINARY #", "CAST(# AS BINARY)"), "#", column.sql, 1) + call(g.oneOf(" = #", " IN (#, #)"), func() string { return g.probe(column.domain) })
	case 6:
		return g.fromEpoch(column.sql)
	}
	return g.compareWith(g.coalesced(column), func() string { return g.probe(column.domain) })
}

func (g *generator) asText(column expr) string {
	return call(g.oneOf("CAST(# AS CHAR)", "CAST(# AS CHAR)", "CONCAT(#)", "CAST(# AS CHAR(1))"), func() string { return column.sql })
}

func (g *generator) disguisedJoin(columns, others []expr) string {
	defer g.enter()()
	if g.chance(55) {
		return g.columnOf(others, text).sql + " = " + g.asText(g.columnOf(columns, integer))
	}
	column := pick(&g.chooser, columns)
	partner := g.partner(others, column)
	if g.chance(40) {
		return g.coalesced(column) + " = " + g.coalesced(partner)
	}
	return g.coalesced(column) + " = " + partner.sql
}

// computedDay compares a column's day, month or year with one that the server works out.
func (g *generator) computedDay(column string) string {
	defer g.enter()()
	bare := column
	if g.chance(30) {
		column = strings.Replace(g.oneOf("CONVERT_TZ(#, '+00:00', '+05:30')", "CONVERT_TZ(#, '+13:00', '-12:00')", "CONVERT_TZ(#, '-12:00', '+13:00')",
			"CAST(# AS DATETIME)", "TIMESTAMP(#)", "(# + INTERVAL 24 HOUR)", "(# - INTERVAL 330 MINUTE)"), "#", column, 1)
	}
	moment := func() string {
		e := g.oneOf("NOW()", "CURDATE()", "UTC_TIMESTAMP()", "DATE("+g.probe(dates)+")", g.spelledMoment())
		g.maybe(func() {
			e = "(" + e + g.oneOf(" + ", " - ") + "INTERVAL " + g.parameter(list("1|1|2|-1|29|0|'1'|9000")) + g.oneOf(" DAY)", " DAY)", " HOUR)", " MONTH)", " YEAR)")
		}, 60, 10)
		return call(g.oneOf("#", "DATE(#)", "DATE(#)", "LAST_DAY(#)", "CAST(# AS DATE)", g.oneOf(startsOfPeriods...)), func() string { return e })
	}
	distance := func() string { return g.parameter(list("0|1|1|2|29|30|60|-1|-29|'1'|1.5|NULL")) }
	switch g.weighted(5, 1, 1, 1, 3, 3, 3, 4, 2, 2, 3, 1) {
	case 6:
		unit := g.oneOf("DAY", "DAY", "HOUR", "MINUTE", "WEEK")
		return g.compareWith(strings.NewReplacer("#", bare, "@", moment()).Replace("TIMESTAMPDIFF("+unit+g.oneOf(", #, @)", ", @, #)")), distance)
	case 7:
		of := g.oneOf("YEARWEEK(#)", "YEARWEEK(#, 1)", "TO_DAYS(#)", "DATE_FORMAT(#, '%Y-%m')", "DATE_FORMAT(#, '%Y-%m-%d')", "DATE_FORMAT(#, '%Y')", "LEFT(#, 7)", "EXTRACT(YEAR_MONTH FROM #)")
		return g.compareWith(strings.Replace(of, "#", column, 1), func() string { return strings.Replace(of, "#", moment(), 1) })
	case 8:
		return g.compareWith("UNIX_TIMESTAMP("+bare+")", func() string {
			return g.oneOf(g.parameter(list("1709208000|1704067199|1709251200|0|1")), "UNIX_TIMESTAMP() - "+g.parameter(list("0|86400|3000000")))
		})
	case 9:
		now := moment()
		return "(YEAR(" + column + ") = YEAR(" + now + ") AND MONTH(" + column + ") = MONTH(" + g.oneOf(now, now, "NOW()") + "))"
	case 10:
		of := g.oneOf("#", "DATE(#)", "LEFT(#, 10)", "DATE_FORMAT(#, '%Y-%m-%d')", "DATE_FORMAT(#, '%Y-%m-%d %H:%i:%s')")
		return g.compareWith(strings.Replace(of, "#", column, 1), func() string { return g.oneOf(g.probe(moments), g.probe(moments), g.probe(dates), moment()) })
	case 11:
		return "DATE(" + column + ") IN (" + g.probe(dates) + ", " + g.probe(dates) + ")"
	case 4:
		return g.compareWith(strings.NewReplacer("#", column, "@", moment()).Replace(g.oneOf("DATEDIFF(#, @)", "DATEDIFF(@, #)")), distance)
	case 5:
		moved := "(" + column + g.oneOf(" + ", " - ") + "INTERVAL " + distance() + g.oneOf(" DAY)", " HOUR)", " WEEK)", " MONTH)")
		return g.compareWith(moved, func() string { return g.oneOf(moment(), g.probe(moments)) })
	case 1:
		return g.compareWith("YEAR("+column+")", func() string { return "YEAR(" + moment() + ")" })
	case 2:
		return g.compareWith("EXTRACT(YEAR_MONTH FROM "+column+")", func() string { return g.parameter(list("202402|202401|202312|202400|'202403'|2402")) })
	case 3:
		return g.compareWith("DATE("+column+")", func() string { return g.probe(dates) })
	}
	return g.compareWith("DATE("+column+")", moment)
}

var startsOfPeriods = []string{
	"DATE_FORMAT(#, '%Y-%m-01')", "STR_TO_DATE(CONCAT(DATE_FORMAT(#, '%Y-%m'), '-01'), '%Y-%m-%d')", "STR_TO_DATE(DATE_FORMAT(#, '%Y-%m-%d'), '%Y-%m-%d')",
	"CONVERT_TZ(#, '+00:00', '-08:00')", "CAST(# AS DATETIME)", "(# - INTERVAL WEEKDAY(NOW()) DAY)",
}

func (g *generator) spelledMoment() string {
	return g.oneOf("STR_TO_DATE("+g.probe(dates)+", '%Y-%m-%d')", "FROM_UNIXTIME("+g.parameter(list("1709208000|1704067199|5"))+")")
}

// fromEpoch reads an integer as seconds since 1970. The stored ones are either in its first day or far beyond today.
func (g *generator) fromEpoch(column string) string {
	of := g.oneOf("FROM_UNIXTIME(#)", "DATE(FROM_UNIXTIME(#))", "FROM_UNIXTIME(#, '%Y-%m-%d')")
	return g.compareWith(strings.Replace(of, "#", column, 1), func() string {
		return g.oneOf(g.parameter(list("'1971-01-01'|'1970-01-01'|'2036-12-31'")), "CURDATE()")
	})
}
