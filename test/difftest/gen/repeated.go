package gen

import (
	"slices"
	"strings"
)

// The queries of this file read one table several times, as ORMs and reporting tools do.

// filterOn returns a conjunct that mostly has no subquery.
func (g *generator) filterOn(columns []expr) string {
	return g.conjunct(scope{columns: columns, outer: columns[:when(g.chance(15), len(columns))], depth: 2})
}

// page selects from a table's columns, and may sort and limit them.
func (g *generator) page(keyword string, table source, body string) result {
	q := result{columns: []expr{table.columns[0], g.column(table.columns)}}
	blur(q.columns)
	q.sql = keyword + joined(q.columns) + body
	if keyword == "SELECT " && strings.HasSuffix(body, " GROUP BY ") {
		q.sql += joined(q.columns)
	}
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}

// selfSemijoin looks a table's rows up in a copy of it, mostly by their key.
func (g *generator) selfSemijoin() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	twin := g.tableSource(table.table)
	from, inside := twin.sql, twin.columns
	g.maybe(func() {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		from += g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ") + other.sql + " ON " + g.equality(twin, other)
		inside = slices.Concat(inside, other.columns, other.columns)
	}, 60, 10)
	width := max(1, len(table.key)-when(g.chance(10), 1))
	outer, inner := "("+joined(table.columns[:width])+")", joined(twin.columns[:width])
	not, condition := g.oneOf("", "", "NOT "), g.filterOn(inside)
	test := outer + " " + not + "IN (SELECT " + inner + " FROM " + from + " WHERE " + condition + ")"
	if g.chance(30) {
		test = not + "EXISTS (SELECT 1 FROM " + from + " WHERE " + twin.columns[0].sql + " = " + table.columns[0].sql + " AND " + condition + ")"
	}
	g.maybe(func() { test += g.oneOf(" OR ", " AND ") + g.filterOn(table.columns) }, 35)
	body := " FROM " + table.sql
	g.maybe(func() {
		other := g.tableSource(g.relative(table.table, g.Tables[0]))
		body += g.oneOf(" JOIN ", " LEFT JOIN ", " RIGHT JOIN ") + other.sql + " ON " + g.equality(table, other)
	}, 20)
	return g.page("SELECT ", table, body+" WHERE "+test)
}

// copiesUnderOr joins a table once for each side of an OR.
func (g *generator) copiesUnderOr() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	first := g.tableSource(g.relative(table.table, g.Tables[1]))
	on := g.equality(table, first)
	g.maybe(func() { on += " AND " + g.comparison(g.column(first.columns)) }, 25)
	body, sides := " FROM "+table.sql+" JOIN "+first.sql+" ON "+on, []string{g.filterOn(first.columns)}
	add := func() {
		next := g.tableSource(first.table)
		own, tested := strings.ReplaceAll(on, first.alias+".", next.alias+"."), next.columns
		switch g.weighted(20, 1, 1) {
		case 1:
			own = g.equality(table, next)
		case 2:
			tested = slices.Concat(tested, first.columns, table.columns)
		}
		body += []string{" JOIN ", " LEFT JOIN "}[g.weighted(15, 1)] + next.sql + " ON " + own
		sides = append(sides, g.filterOn(tested))
	}
	add()
	g.maybe(add, 35)
	g.maybe(func() { sides = append(sides, g.filterOn(table.columns)) }, 15)
	body += " WHERE " + strings.Join(sides, " OR ")
	if g.chance(50) {
		return g.page("SELECT ", table, body+" GROUP BY ")
	}
	return g.page("SELECT DISTINCT ", table, body)
}

func (g *generator) existsUnderOr() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	exists := func() string {
		b := g.subqueryBlock(scope{columns: table.columns, outer: table.columns, depth: 1})
		if g.chance(60) {
			child := g.tableSource(g.relative(table.table, g.Tables[1]))
			b = &block{from: &from{sql: child.sql}, where: []string{g.equality(table, child)}}
			g.maybe(func() { b.where = append(b.where, g.filterOn(child.columns)) }, 60)
		}
		return g.oneOf("", "", "NOT ") + "EXISTS (SELECT " + g.oneOf("1", "*") + b.body() + ")"
	}
	test := exists() + " OR "
	if g.chance(40) {
		test += exists()
	} else {
		test += g.filterOn(table.columns)
	}
	return g.page("SELECT ", table, " FROM "+table.sql+" WHERE "+test)
}

// severalTotals aggregates one table under several filters, in subqueries or in derived tables.
func (g *generator) severalTotals() result {
	outer := g.tableSource(pick(&g.chooser, g.Tables))
	table := g.tableSource(g.relative(outer.table, g.Tables[1]))
	const alone, beside, correlated, derived = 0, 1, 2, 3
	kind := g.weighted(2, 1, 3, 3)
	var shared, items, tables []string
	if kind == correlated {
		shared = append(shared, g.equality(outer, table))
	}
	g.maybe(func() { shared = append(shared, g.filterOn(table.columns)) }, 25)
	var q result
	add := func() {
		b := &block{from: &from{sql: table.sql}, where: slices.Clone(shared)}
		g.maybe(func() { b.where = append(b.where, g.filterOn(table.columns)) }, 85, 15)
		value := g.aggregate(scope{columns: table.columns[:5+when(g.chance(25), 5)], depth: 2})
		if q.columns = append(q.columns, value); kind == derived {
			alias := g.newName("q")
			items, tables = append(items, alias+g.oneOf(".v", ".*")), append(tables, "(SELECT "+value.sql+" AS v"+b.body()+") "+alias)
		} else {
			items = append(items, "(SELECT "+value.sql+b.body()+") AS "+g.newName("k"))
		}
	}
	add()
	add()
	g.maybe(add, 40)
	if kind == beside || kind == correlated || kind == derived && g.chance(20) {
		items, tables = append(items, outer.columns[0].sql), append(tables, outer.sql)
	}
	if q.sql = "SELECT " + strings.Join(items, ", "); kind != alone {
		q.sql += " FROM " + strings.Join(tables, ", ")
	}
	return q
}

// taggedCTE joins a UNION ALL of totals to itself, with a filter on the tag of each reference.
func (g *generator) taggedCTE() result {
	// A statement has one WITH clause.
	if len(g.ctes) > 0 {
		return g.taggedUnion()
	}
	var branches []string
	var columns []expr
	key := 2 + g.below(6)
	for _, tag := range []string{"'a'", "'b'"} {
		table := g.tableSource(pick(&g.chooser, g.Tables))
		total := expr{sql: g.oneOf("SUM(", "SUM(", "MAX(", "COUNT(") + table.columns[3+g.below(2)].sql + ")", name: "v", domain: decimals}
		columns = []expr{table.columns[1], table.columns[key], total, {name: "tag", domain: texts}}
		keys := joined(columns[:2])
		branches = append(branches, "SELECT "+keys+", "+total.sql+" AS v, "+tag+" AS tag FROM "+table.sql+g.where(table.columns, 20)+" GROUP BY "+keys)
	}
	blur(columns)
	p, q := qualify("p", columns), qualify("q", columns)
	where := []string{"q.tag = " + g.parameter(list("'a'|'b'|'b'|'B'|'c'"))}
	g.maybe(func() { where = append(where, "p.tag = 'a'") }, 70)
	g.maybe(func() { where = append(where, g.comparison(g.column(slices.Concat(p[:3], q[:3])))) }, 50)
	g.maybe(func() { where = append(where, "p.v"+g.operator()+"q.v") }, 40)
	r := result{columns: []expr{p[0], p[1], q[g.below(4)]}}
	r.sql = "WITH x AS (" + strings.Join(branches, " UNION ALL ") + ") SELECT " + joined(r.columns) +
		" FROM x p" + g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ") + "x q ON q.p = p.p WHERE " + strings.Join(where, " AND ")
	g.ending(&r, request{}, ordering{byItem: true})
	return r
}

// severalTests asks one child table several times, under filters of their own.
func (g *generator) severalTests() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	child := g.tableSource(g.relative(table.table, g.Tables[1]))
	link, isIn, negated := g.equality(table, child), g.chance(40), g.chance(40)
	tested := g.column(table.columns)
	member := g.partner(child.columns, tested)
	var tests []string
	add := func() {
		b := &block{from: &from{sql: child.sql}, where: []string{link}[:when(!isIn, 1)]}
		g.maybe(func() { b.where = append(b.where, g.filterOn(child.columns)) }, 90, 20)
		not := []string{"", "NOT "}[when(negated != g.chance(5), 1)]
		if isIn {
			tests = append(tests, tested.sql+" "+not+"IN (SELECT "+member.sql+b.body()+")")
		} else {
			tests = append(tests, not+"EXISTS (SELECT *"+b.body()+g.oneOf("", "", "", " LIMIT 1", " LIMIT "+g.parameter(list("1|2|0")))+")")
		}
	}
	add()
	g.maybe(func() { tests = append(tests, g.filterOn(table.columns)) }, 25)
	add()
	g.maybe(add, 30)
	condition := "(" + strings.Join(tests, []string{" OR ", " AND "}[when(negated != g.chance(5), 1)]) + ")"
	g.maybe(func() { condition += g.oneOf(" AND ", " OR ") + g.filterOn(table.columns) }, 30)
	return g.page("SELECT ", table, " FROM "+table.sql+" WHERE "+condition)
}

// severalChildren aggregates two tables that are joined to the same parent.
func (g *generator) severalChildren() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	key := table.columns[g.weighted(6, 1, 1)]
	q, body, all := result{columns: []expr{key}}, " FROM "+table.sql, table.columns
	for range 2 {
		child := g.tableSource(g.relative(table.table, g.Tables[1]))
		on := child.columns[1+g.below(3)].sql + []string{" = ", " <=> ", " < "}[g.weighted(8, 1, 1)] + key.sql
		g.maybe(func() { on += " AND " + g.filterOn(child.columns) }, 30)
		body += []string{" LEFT JOIN ", " JOIN "}[g.weighted(8, 1)] + child.sql + " ON " + on
		g.maybe(func() {
			value := expr{sql: "COUNT(DISTINCT " + g.column(child.columns).sql + ")", domain: integers}
			if g.chance(35) {
				value = g.aggregate(scope{columns: child.columns, depth: 2})
			}
			q.columns = append(q.columns, value)
		}, 90, 20)
		g.maybe(func() { all = slices.Concat(all, child.columns) }, 10)
	}
	q.sql, q.check.Ordered = "SELECT "+joined(q.columns)+body+g.where(all, 30)+" GROUP BY "+key.sql, g.MariaDB
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}

// aboveAverage compares each row with a multiple of the average of its like.
func (g *generator) aboveAverage() result {
	table := g.tableSource(pick(&g.chooser, g.Tables))
	twin, key, value := g.tableSource(table.table), 1+g.below(3), 2+g.below(3)
	average := "(SELECT AVG(" + twin.columns[value].sql + ") FROM " + twin.sql + " WHERE " + twin.columns[key].sql + " = " + table.columns[key].sql + ")"
	scaled := g.literal(list("1.2|0.5|3|1|0.75|1.5|6")) + " * " + average
	if g.chance(25) {
		return result{sql: "SELECT " + table.columns[0].sql + ", " + scaled + " AS scaled FROM " + table.sql}
	}
	return g.page("SELECT ", table, " FROM "+table.sql+" WHERE "+table.columns[value].sql+g.operator()+scaled)
}
