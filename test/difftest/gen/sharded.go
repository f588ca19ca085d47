package gen

import "slices"

// acrossShards links two tables by integer columns, as a join that vtgate can hash or as an EXISTS that it can run once.
func (g *generator) acrossShards() result {
	left, right := g.tableSource(pick(&g.chooser, g.Tables)), g.tableSource(pick(&g.chooser, g.Tables))
	link := left.columns[g.below(4)].sql + " = " + right.columns[g.below(4)].sql
	g.maybe(func() { link += " AND " + g.filterOn(right.columns) }, 40)
	body, all := " FROM "+left.sql, left.columns
	// The third table is in every shard, so it joins the first within them.
	g.maybe(func() {
		third := g.tableSource(g.Tables[3])
		body, all = body+" JOIN "+third.sql+" ON "+third.columns[0].sql+" = "+left.columns[2].sql, slices.Concat(all, third.columns)
	}, 20)
	if g.chance(20) {
		body += " WHERE EXISTS (SELECT 1 FROM " + right.sql + " WHERE " + link + ")"
	} else {
		body, all = body+g.oneOf(" JOIN ", " JOIN ", " LEFT JOIN ")+right.sql+" ON "+link, slices.Concat(all, right.columns)
		g.maybe(func() { body += " WHERE " + g.filterOn(all) }, 40)
	}
	var columns []expr
	g.maybe(func() { columns = append(columns, g.column(all)) }, 90, 50)
	g.maybe(func() {
		if value := g.value(scope{columns: all, depth: deepest - 1}); !value.constant {
			columns = append(columns, value)
		}
	}, 10)
	head, grouped := "SELECT ", len(columns) == 0 || g.chance(55)
	switch {
	case grouped && len(columns) > 0:
		body += " GROUP BY " + joined(columns)
	case !grouped:
		head += g.oneOf("", "", "DISTINCT ")
	}
	blur(columns)
	if grouped {
		g.maybe(func() { columns = append(columns, g.aggregate(scope{columns: all, depth: 1})) }, 100, 40)
	}
	// Shrinking can take the last one away.
	if len(columns) == 0 {
		columns = all[:1]
	}
	q := result{sql: head + joined(columns) + body, columns: columns}
	g.ending(&q, request{}, ordering{byItem: true})
	return q
}
