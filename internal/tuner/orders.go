package tuner

import (
	"slices"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// addOrders starts a block's join with each of its tables in turn. These orders
// use no estimate, so they are there where the estimates are wrong or missing.
func (m *mover) addOrders(block *query.Select) {
	const mostTables = 20
	sources, server := query.Sources(block.From), m.Statement.Server
	if len(sources) < 2 || len(sources) > mostTables {
		return
	}
	conditions := facts.Conditions(block)
	for _, lead := range sources {
		order := connectedOrder(sources, conditions, lead)
		if !hint.CanReorder(block, order) {
			continue
		}
		if server.Optimizer().JoinOrderComment {
			// MySQL no longer knows a merged table by its name.
			order = slices.DeleteFunc(order, func(source *query.Source) bool { return !source.IsBase() && facts.Merges(server, source) })
		}
		if len(order) < 2 {
			continue
		}
		h := hint.Hint{Kind: hint.JoinOrder, Block: m.names.Blocks[block]}
		for _, source := range order {
			h.Tables = append(h.Tables, m.names.Tables[source])
		}
		m.add("connected order", 0.25, append(hint.Set{h}, m.hashing(order, conditions)...))
	}
}

// hashing returns what lets MariaDB hash the joins of an order that no index
// serves. Without it, such an order compares every pair of rows.
func (m *mover) hashing(order []*query.Source, conditions []query.Expr) hint.Set {
	unindexed := false
	for i := 1; i < len(order); i++ {
		unindexed = unindexed || appealOf(order[i], order[:i], conditions)&(joined|indexed) == joined
	}
	if !unindexed || !m.has(hint.HashUnindexed) || slices.ContainsFunc(m.base.recipe.Hints, func(h hint.Hint) bool { return h.Kind.TakesMemory() }) {
		return nil
	}
	set := hint.Set{{Kind: hint.HashUnindexed, MemoryBytes: m.Config.HashMemory}}
	if _, err := hint.Apply(m.Statement.Clone(), set); err != nil || set.Exceeds(m.Config.Limits()) != "" {
		return nil
	}
	return set
}

// connectedOrder goes on from a table to one that is joined to those so far,
// first to those that an index finds and that have a filter.
func connectedOrder(sources []*query.Source, conditions []query.Expr, lead *query.Source) []*query.Source {
	order := []*query.Source{lead}
	for len(order) < len(sources) {
		next, most := (*query.Source)(nil), -1
		for _, source := range sources {
			if slices.Contains(order, source) {
				continue
			}
			if appeal := appealOf(source, order, conditions); appeal > most {
				next, most = source, appeal
			}
		}
		order = append(order, next)
	}
	return order
}

// The bits of an appeal.
const filtered, indexed, joined = 1, 2, 4

func appealOf(source *query.Source, before []*query.Source, conditions []query.Expr) (appeal int) {
	for _, condition := range conditions {
		columns := query.Columns(condition)
		own := slices.IndexFunc(columns, func(c *query.Column) bool { return c.Source == source })
		isOther := func(c *query.Column) bool { return c.Source != source }
		isLater := func(c *query.Column) bool { return isOther(c) && !slices.Contains(before, c.Source) }
		if own < 0 || slices.ContainsFunc(columns, isLater) {
			continue
		}
		switch _, isEquality := query.AsOp(condition, query.Eq); {
		case !isEquality || !slices.ContainsFunc(columns, isOther):
			appeal |= filtered
		case !source.IsBase() || facts.IsIndexed(columns[own]):
			appeal |= joined | indexed
		default:
			appeal |= joined
		}
	}
	return appeal
}
