package gen

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/test/difftest/answer"
)

// The queries of this file have syntax that applications send and the general grammar leaves out.

// anyRows asks whether a count is zero.
func (g *generator) anyRows() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	test := "COUNT(" + g.oneOf("*", "*", g.column(table.columns).sql) + ")" + g.oneOf(" > ", " > ", " = ", " >= ") + g.parameter(list("0|0|0|1"))
	item := strings.Replace(g.oneOf("#", "CASE WHEN # THEN 1 ELSE 0 END", "IF(#, 'true', 'false')"), "#", test, 1)
	return result{sql: "SELECT " + item + " AS found FROM " + table.sql + g.where(table.columns, 85)}
}

// pageWithNullFlag takes a late page of a table or a join, mostly with NULLS FIRST or NULLS LAST as ORMs spell them.
func (g *generator) pageWithNullFlag() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	body, all := " FROM "+table.sql, table.columns
	g.maybe(func() {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		body += g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + other.sql + " ON " + g.equality(table, other)
		all = slices.Concat(all, other.columns)
	}, 60, 10)
	key := g.columnOf(all, []class{integer, date, decimal}[g.below(3)])
	flag := g.oneOf("# IS NULL", "# IS NOT NULL", "ISNULL(#)", "CASE WHEN # IS NULL THEN 1 ELSE 0 END", "IF(ISNULL(#), 0, 1)", "#")
	order := " ORDER BY " + strings.ReplaceAll(flag, "#", key.sql) + g.oneOf("", " DESC") + ", " + key.sql + g.oneOf("", " DESC")
	limit := " LIMIT " + g.parameter(list("2|3|8")) + " OFFSET " + g.parameter(list("1|2|3|0"))
	if g.chance(50) {
		sql := "SELECT " + key.sql + ", " + g.column(all).sql + body + g.where(all, 30) + order
		return result{sql: sql + limit, check: answer.Check{CountOnly: true}}
	}
	// Where the tables have their keys, those order the rows without the last item.
	columns := []expr{key, table.columns[0], all[len(all)-len(table.columns)], g.columnOf(all, decimal)}
	order += ", 2, 3" + []string{", 4", ""}[when(len(table.key) == 1 && slices.Contains(table.columns, columns[3]), 1)]
	return result{sql: "SELECT " + joined(columns) + body + g.where(all, 30) + order + limit, check: answer.Check{Ordered: true}}
}

// search has a full-text search, alone or as a side of an OR.
func (g *generator) search() result {
	table := g.tableSource(g.Tables[searchedTable])
	match := func() string {
		words := g.parameter(list("'abc'|'abc'|'abc xyz'|'ab*'|'+abc'|'+abc -xyz'|'-abc'|'xyz'|'+-a'|''"))
		return "MATCH (" + table.alias + ".s) AGAINST (" + words + g.oneOf(")", " IN BOOLEAN MODE)", " IN BOOLEAN MODE)", " IN NATURAL LANGUAGE MODE)")
	}
	body, all := " FROM "+table.sql, table.columns
	g.maybe(func() {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		body += g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + other.sql + " ON " + g.equality(table, other)
		all = slices.Concat(all, other.columns)
	}, 60)
	condition := match() + g.oneOf("", "", " > 0")
	g.maybe(func() {
		condition += g.oneOf(" OR ", " OR ", " AND ") + g.oneOf(g.filterOn(all), g.filterOn(all), match())
	}, 80)
	if body += " WHERE " + condition; g.chance(20) {
		outer := g.tableSource(table.table)
		return g.page("SELECT ", outer, " FROM "+outer.sql+" WHERE "+outer.columns[0].sql+" IN (SELECT "+table.columns[0].sql+body+")")
	} else if g.chance(15) {
		return result{sql: "SELECT " + table.columns[0].sql + ", " + match() + " AS score" + body + " ORDER BY 2 DESC, 1", check: answer.Check{Ordered: true}}
	}
	return g.page(g.oneOf("SELECT ", "SELECT DISTINCT "), table, body)
}

// jsonTable reads an array that is made of each row of any query.
func (g *generator) jsonTable() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	inner := g.query(request{depth: 1, named: true})
	document := "JSON_ARRAY(" + table.columns[2].sql + ", " + table.columns[3].sql + ")"
	const columns = ", '$[*]' COLUMNS (n FOR ORDINALITY, v DECIMAL(30, 1) PATH '$' NULL ON ERROR)) j"
	elements := table.sql + g.oneOf(" JOIN ", " LEFT JOIN ") + "JSON_TABLE(" + document + columns + " ON j.n <= " + g.parameter(list("1|2|0"))
	if g.chance(50) {
		return result{sql: "SELECT " + table.columns[0].sql + ", j.v FROM " + elements + " WHERE " + table.columns[0].sql + " IN (SELECT COUNT(*) FROM (" + inner.sql + ") x)"}
	}
	return result{sql: "SELECT x.v FROM (SELECT j.n, j.v FROM " + elements + g.where(table.columns, 50) + " UNION ALL SELECT 1, 2.5) x WHERE x.n = 1 OR x.n = 3 OR x.n = 4"}
}

// versionedComment hides a modifier from some servers.
func (g *generator) versionedComment() result {
	q := g.query(request{})
	if rest, ok := strings.CutPrefix(q.sql, "SELECT "); ok {
		q.sql = "SELECT " + g.oneOf("/*!", "/*! ", "/*!40001 ", "/*!80000 ", "/*M!100100 ", "/*!99999 ") + g.oneOf("STRAIGHT_JOIN", "SQL_SMALL_RESULT", "SQL_NO_CACHE") + " */ " + rest
	}
	return q
}
