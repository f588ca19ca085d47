package rewrite

import (
	"cmp"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
)

// selectInto returns the column of a derived table that holds e, and adds it if there is none.
func selectInto(table *query.Source, e query.Expr) query.Expr {
	items := query.FirstSelect(table.Query).Items
	if i := slices.IndexFunc(items, func(item *query.Item) bool { return query.Identical(item.Expr, e) }); i >= 0 {
		return query.Ref(table.Columns[i])
	}
	return appendItem(table.AddColumn(nameFor(e)), e)
}

// selector returns selectInto for a table that has no columns yet and may get
// thousands, all through the function.
func selector(table *query.Source) func(query.Expr) query.Expr {
	widener, positions := table.Widener(), map[outline][]int{}
	return func(e query.Expr) query.Expr {
		key, items := outlineOf(e), query.FirstSelect(table.Query).Items
		for _, i := range positions[key] {
			if query.Identical(items[i].Expr, e) {
				return query.Ref(table.Columns[i])
			}
		}
		positions[key] = append(positions[key], len(items))
		return appendItem(widener.AddColumn(nameFor(e)), e)
	}
}

// outline is the same for identical expressions, and seldom for others.
type outline struct {
	first, last *query.Column
	slot        int
}

func outlineOf(e query.Expr) (o outline) {
	query.Walk(e, func(node query.Expr) bool {
		if literal, ok := node.(*query.Literal); ok {
			o.slot = literal.Slot
		} else if column := query.AsColumn(node); column != nil {
			o.first, o.last = cmp.Or(o.first, column), column
		}
		return true
	})
	return o
}

func nameFor(e query.Expr) string {
	aggregate, ok := e.(*query.Aggregate)
	switch {
	case !ok:
		return query.NewItem(e).Name
	case len(aggregate.Args) == 0:
		return strings.ToLower(aggregate.Name) + "_rows"
	}
	return strings.ToLower(aggregate.Name) + "_" + query.NewItem(aggregate.Args[0]).Name
}

// appendItem makes e the value of a column that was just added to its table.
func appendItem(column *query.Column, e query.Expr) query.Expr {
	body := query.FirstSelect(column.Source.Query)
	body.Items = append(body.Items, &query.Item{Expr: e, Name: column.Name})
	return query.Ref(column)
}
