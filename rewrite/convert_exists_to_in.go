package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// convertExistsToIn lets the server run a subquery under OR once, and look each row up in its result.
//
//	WHERE c.vip OR EXISTS (SELECT 1 FROM o WHERE o.c_id = c.id AND o.total > 100)
//	WHERE c.vip OR c.id IN (SELECT o.c_id FROM o WHERE o.total > 100)
//
// The subquery may read the outer row only in one equality, which must compare
// as the stored result does. NOT EXISTS becomes (... IN ...) IS NOT TRUE, since
// NOT IN is never true once the subquery has a NULL. Under OR there is no
// semijoin, and MySQL runs an EXISTS again for every row. Across shards, vtgate does so with any EXISTS.
func convertExistsToIn(s *site) []change {
	if s.block == nil {
		return nil
	}
	var edits []func()
	for _, place := range subqueryFilters(s.block) {
		exists, _ := (*place).(*query.Subquery)
		// The servers make a semijoin of a whole conjunct.
		if exists.Kind != query.Exists || slices.Contains(s.block.Where, *place) && (exists.Negated || !facts.ReadsShards(s.block.From)) {
			continue
		}
		if link := soleCorrelation(s, exists.Query); link != nil {
			edits = append(edits, func() { *place = link.asIn(exists.Negated) })
		}
	}
	if len(edits) == 0 || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, detail: "tested with an uncorrelated IN in place of EXISTS", apply: func() {
		for _, edit := range edits {
			edit()
		}
	}}}
}

// soleCorrelation returns a plain subquery's correlation, if that is a single equality.
func soleCorrelation(s *site, q query.Query) *correlation {
	body, ok := q.(*query.Select)
	if !ok || !facts.IsPlain(body) || body.Limit != nil || len(body.OrderBy) > 0 {
		return nil
	}
	c := correlationOf(s, body)
	if c == nil || len(c.links) != 1 {
		return nil
	}
	return c
}

func (c *correlation) asIn(negated bool) query.Expr {
	removeConjuncts(c.body, c.links...)
	c.body.Items = []*query.Item{query.NewItem(c.keys[0])}
	in := &query.Subquery{Kind: query.InSubquery, Left: c.outer[0], Query: c.body}
	if negated {
		return isNotTrue(in)
	}
	return in
}
