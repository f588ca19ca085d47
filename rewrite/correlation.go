package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// correlation is all that a subquery reads of the enclosing block: the conjuncts
// keys[i] = outer[i]. Without them, it can be run once for all outer rows.
type correlation struct {
	body               *query.Select
	links, keys, outer []query.Expr
}

// correlationOf returns nil for a subquery that reads the outside in any other way.
func correlationOf(s *site, body *query.Select) *correlation {
	c := &correlation{body: body}
	for _, conjunct := range facts.Conditions(body) {
		if key, outer := splitLink(s, body, conjunct); key != nil {
			c.links, c.keys, c.outer = append(c.links, conjunct), append(c.keys, key), append(c.outer, outer)
		}
	}
	// Run once, it also reads the rows of keys that no outer row has, and would raise their errors.
	if c.readsOutsideElsewhere() || facts.QueryMayFail(s.Context, body) {
		return nil
	}
	return c
}

// splitLink splits a conjunct into a column of the subquery and what it equals in the enclosing block.
func splitLink(s *site, body *query.Select, conjunct query.Expr) (key, outer query.Expr) {
	op, ok := query.AsOp(conjunct, query.Eq)
	if !ok {
		return nil, nil
	}
	for side, key := range op.Args {
		outer, t := op.Args[1-side], facts.TypeOf(s.Context, key)
		if query.AsColumn(key) == nil || !readsOnly(key, body.From) {
			continue
		}
		if !readsOnly(outer, s.block.From) || query.Has[*query.Subquery](outer) {
			continue
		}
		// An outer value must match one whole group of equal keys, or none.
		if t.GroupsExactly() && facts.CompareAlike(t, facts.TypeOf(s.Context, outer)) && facts.RespectsEquality(s.Context, conjunct) {
			return key, outer
		}
	}
	return nil, nil
}

func (c *correlation) readsOutsideElsewhere() bool {
	outside := false
	c.body.EachExpr(func(place *query.Expr) {
		outside = outside || !slices.Contains(c.links, *place) && len(query.Columns(*place)) > 0 && !readsOnly(*place, c.body.From)
	})
	return outside || slices.ContainsFunc(query.Sources(c.body.From), func(source *query.Source) bool {
		return len(query.OuterColumns(source.Query)) > 0
	})
}
