package gen

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/test/difftest/answer"
)

// root is mostly any query, and else a shape that the grammar alone would seldom reach.
func (g *generator) root() result {
	defer g.enter()()
	switch g.weighted(79, 4, 3, 3, 4, 3, 4, 20, 4, 4, 4, 5, 4, 5, 5, 2, 5, 4, 2, 2, 2, 3, when(g.Sharded, 20)) {
	case 1:
		return g.pageOfJoin()
	case 2:
		return g.taggedUnion()
	case 3:
		return g.inUnion()
	case 4:
		return g.aggregatedUnion()
	case 5:
		return g.rollUp()
	case 6:
		return g.skewedJoin()
	case 7:
		return g.wrappedFilter()
	case 8:
		return g.selfSemijoin()
	case 9:
		return g.copiesUnderOr()
	case 10:
		return g.existsUnderOr()
	case 11:
		return g.severalTotals()
	case 12:
		return g.taggedCTE()
	case 13:
		return g.severalTests()
	case 14:
		return g.severalChildren()
	case 15:
		return g.anyRows()
	case 16:
		return g.pageWithNullFlag()
	case 17:
		return g.search()
	case 18:
		return g.jsonTable()
	case 19:
		return g.aboveAverage()
	case 20:
		return g.versionedComment()
	case 21:
		return g.pageOfValues()
	case 22:
		return g.acrossShards()
	}
	return g.query(request{})
}

func (g *generator) tableSource(table *Relation) source {
	g.tables--
	alias := g.newName("q")
	return source{sql: table.Name + " " + alias, alias: alias, table: table, columns: qualify(alias, table.columns), key: qualify(alias, table.key)}
}

// where returns a WHERE clause or nothing.
func (g *generator) where(columns []expr, percent int) (sql string) {
	g.maybe(func() { sql = " WHERE " + g.conjunct(scope{columns: columns, outer: columns, depth: 1}) }, percent)
	return sql
}

// pageOfJoin sorts by one side of a join, grouped by its key or not, and takes a page.
func (g *generator) pageOfJoin() result {
	side := g.tableSource(pick(&g.chooser, g.Tables))
	other := g.tableSource(g.relative(side.table, g.Tables[0]))
	keys := []expr{g.columnOf(side.columns, []class{integer, text, date}[g.below(3)]), side.columns[0]}
	body := " FROM " + side.sql + g.oneOf(" LEFT JOIN ", " LEFT JOIN ", " JOIN ") + other.sql + " ON " + g.equality(side, other) + g.where(side.columns, 30)
	last := g.column(other.columns)
	if g.chance(65) {
		last, body = g.aggregate(scope{columns: other.columns, depth: 1}), body+" GROUP BY "+keys[1].sql+", "+keys[0].sql
	}
	columns := []expr{keys[0], keys[1], last}
	blur(columns)
	order := " ORDER BY " + keys[0].sql + g.oneOf("", " DESC") + ", " + keys[1].sql + ", 3"
	return result{sql: "SELECT " + joined(columns) + body + order + g.limit(), columns: columns, check: answer.Check{Ordered: true}}
}

// pageOfValues takes a page of the rows that have any of a few values in an indexed column.
func (g *generator) pageOfValues() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	column := pick(&g.chooser, filter(table.columns, func(e expr) bool { return e.name == "id" || slices.Contains(table.table.indexed, e.name) }))
	body, all := " FROM "+table.sql, table.columns
	if g.chance(30) {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		body, all = body+g.oneOf(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ")+other.sql+" ON "+g.equality(table, other), slices.Concat(all, other.columns)
	}
	body += " WHERE " + column.sql + call(g.oneOf(" IN (#, #)", " IN (#, #, #)"), func() string { return g.probe(column.domain) })
	g.maybe(func() { body += " AND " + g.conjunct(scope{columns: all, depth: 1}) }, 30)
	columns := []expr{table.columns[0], column, g.column(all)}
	blur(columns)
	order := " ORDER BY " + columns[0].sql + g.oneOf("", " DESC") + ", 2, 3"
	return result{sql: "SELECT " + joined(columns) + body + order + g.limit(), columns: columns, check: answer.Check{Ordered: true}}
}

// union returns the UNION ALL of the same columns of two tables, after a tag if one is given.
func (g *generator) union(tag func() string, indexes ...int) source {
	var branches []string
	var columns []expr
	for range 2 {
		table := g.tableSource(pick(&g.chooser, g.Tables))
		columns = nil
		for _, i := range indexes {
			columns = append(columns, table.columns[i])
		}
		items := joined(columns)
		if tag != nil {
			items += ", " + tag() + " AS tag"
			columns = append(columns, expr{name: "tag", domain: texts})
		}
		branches = append(branches, "SELECT "+items+" FROM "+table.sql+g.where(table.columns, 25))
	}
	alias := g.newName("q")
	return source{sql: "(" + strings.Join(branches, " UNION ALL ") + ") " + alias, columns: qualify(alias, columns)}
}

// taggedUnion reads a UNION ALL whose branches have a constant column.
func (g *generator) taggedUnion() result {
	union := g.union(func() string { return g.literal(list("'a'|'a'|'a'|'b'")) }, 2, 4)
	tag := union.columns[2]
	columns, grouping := []expr{tag, union.columns[0]}, ""
	if g.chance(60) {
		keys := columns[:1+g.below(2)]
		columns, grouping = append(slices.Clone(keys), g.aggregate(scope{columns: union.columns[:2], depth: 1})), " GROUP BY "+joined(keys)
	}
	where := g.where(union.columns[:2], 25)
	if g.chance(25) {
		where = " WHERE " + g.comparison(tag)
	}
	q := result{sql: "SELECT " + joined(columns) + " FROM " + union.sql + where + grouping, columns: columns}
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}

func (g *generator) aggregatedUnion() result {
	union := g.union(nil, 2, 4, 5, 6, 7)
	var columns []expr
	grouping := ""
	g.maybe(func() {
		columns = []expr{pick(&g.chooser, union.columns)}
		grouping = " GROUP BY " + columns[0].sql
	}, 60)
	blur(columns)
	g.maybe(func() { columns = append(columns, g.aggregate(scope{columns: union.columns, depth: 1})) }, 60, 20)
	columns = append(columns, g.aggregate(scope{columns: union.columns, depth: 1}))
	q := result{sql: "SELECT " + joined(columns) + " FROM " + union.sql + g.where(union.columns, 25) + grouping, columns: columns}
	q.check.Ordered = g.MariaDB
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}

// inUnion tests a column against an uncorrelated set operation.
func (g *generator) inUnion() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	tested := g.column(table.columns)
	members := g.setOperation(request{depth: 2, like: []expr{tested}, noLimit: true})
	condition := tested.sql + g.oneOf(" IN (", " IN (", " NOT IN (") + members.sql + ")"
	if g.chance(20) {
		return result{sql: "SELECT " + table.columns[0].sql + ", " + condition + " FROM " + table.sql}
	}
	return result{sql: "SELECT " + table.columns[0].sql + " FROM " + table.sql + " WHERE " + condition}
}

// rollUp aggregates the summarised table, mostly by what its summary holds.
func (g *generator) rollUp() result {
	table := g.tableSource(g.Tables[1])
	keys := filter(table.columns, func(e expr) bool { return slices.Contains(list("p|a|s|d"), e.name) })
	body := " FROM " + table.sql
	g.maybe(func() {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		body += g.oneOf(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + other.sql + " ON " + other.columns[0].sql + " = " + keys[g.below(2)].sql
		keys = append(keys, other.columns...)
	}, 35)
	body += g.where(keys, 50)
	var columns []expr
	g.maybe(func() {
		if key := g.value(scope{columns: keys, depth: deepest - 1}); !key.constant {
			columns, body = []expr{key}, body+" GROUP BY "+key.sql
		}
	}, 70)
	blur(columns)
	add := func() { columns = append(columns, g.aggregate(scope{columns: table.columns[2:5], depth: 1})) }
	add()
	g.maybe(add, 40)
	q := result{sql: "SELECT " + joined(columns) + body, columns: columns, check: answer.Check{Ordered: g.MariaDB}}
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}

// skewedJoin joins on the column that has a hot value.
func (g *generator) skewedJoin() result {
	hot, other := g.tableSource(g.Tables[tableCount-1]), g.tableSource(pick(&g.chooser, g.Tables))
	all := slices.Concat(hot.columns, other.columns)
	columns := []expr{g.column(all), g.value(scope{columns: all, depth: 1})}
	body := " FROM " + hot.sql + " JOIN " + other.sql + " ON " + hot.columns[2].sql + " = " + other.columns[g.below(4)].sql + g.where(all, 40)
	q := result{sql: "SELECT " + joined(columns) + body, columns: columns}
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}
