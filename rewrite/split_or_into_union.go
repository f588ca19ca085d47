package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// splitOrIntoUnion gives each side of an OR a plan of its own.
//
//	FROM o JOIN c ON ... WHERE o.no = 'x' OR c.email = 'y'
//	FROM (SELECT ... WHERE o.no = 'x' UNION ALL SELECT ... WHERE c.email = 'y' AND (o.no = 'x') IS NOT TRUE) o
//
// IS NOT TRUE, and not NOT, keeps the rows for which an earlier side is NULL.
// Every column must pass through a UNION unchanged. The servers scan everything
// for an OR across tables or with a subquery. They can merge the indexes of one
// table, but give that up for many ranges, and then lose a covering index too.
func splitOrIntoUnion(s *site) []change {
	block := s.block
	if block == nil || block.From == nil {
		return nil
	}
	var changes []change
	for _, conjunct := range facts.Conditions(block) {
		or, ok := query.AsOp(conjunct, query.Or)
		if !ok {
			continue
		}
		sides, policy := sidesOf(s.Context, or)
		if sides == nil || policy == forcedOnly && !s.Force || facts.DependsOnPlace(s.Context, or) || !splitsSafely(s, or) {
			continue
		}
		changes = append(changes, change{policy: policy, name: conditionName(block, or), detail: "split an OR into the branches of a UNION ALL", apply: func() {
			splitBySides(s, or, sides)
		}})
	}
	return changes
}

// splitBySides replaces a conjunct, which holds where any of its sides does, by a branch for each side.
func splitBySides(s *site, conjunct query.Expr, sides []query.Expr) {
	block := s.block
	removeConjuncts(block, conjunct)
	whole := wrap(s.Context, block, block.From, block.Where)
	union := &query.SetOp{Operator: query.UnionAll}
	for i, side := range sides {
		branch := *whole
		branch.Where = slices.Concat(whole.Where, query.Split(side, query.And))
		for _, earlier := range sides[:i] {
			branch.Where = append(branch.Where, isNotTrue(earlier))
		}
		union.Branches = append(union.Branches, s.NewCloner().Select(&branch))
	}
	query.Sources(block.From)[0].Query = union
}

// sidesOf groups an OR's terms by the tables that they read, with each
// subquery a side of its own, last, so that it is not negated.
func sidesOf(c *query.Context, or *query.Op) ([]query.Expr, policy) {
	const maxTerms, maxSides = 64, 4
	if len(or.Args) > maxTerms {
		return nil, 0
	}
	var plain [][]query.Expr
	var subqueries []query.Expr
	for _, term := range or.Args {
		if len(query.Columns(term)) == 0 {
			return nil, 0
		}
		if query.Has[*query.Subquery](term) {
			subqueries = append(subqueries, term)
		} else if i := slices.IndexFunc(plain, func(side []query.Expr) bool { return readSameSources(side[0], term) }); i >= 0 {
			plain[i] = append(plain[i], term)
		} else {
			plain = append(plain, []query.Expr{term})
		}
	}
	var sides []query.Expr
	for _, terms := range plain {
		sides = append(sides, query.Combine(query.Or, terms))
	}
	switch sides = append(sides, subqueries...); {
	case len(sides) == 1 && len(or.Args) <= maxSides && wantDifferentIndexes(c, or.Args):
		return or.Args, costBased
	case len(sides) == 1 && len(or.Args) == 2 && !slices.Equal(query.Columns(or.Args[0]), query.Columns(or.Args[1])):
		return or.Args, forcedOnly
	case len(sides) == 1 || len(sides) > maxSides:
		return nil, 0
	}
	return sides, costBased
}

// wantDifferentIndexes reports whether every term searches a full-text index or compares an indexed column with literals,
// and not all of them the same one.
func wantDifferentIndexes(c *query.Context, terms []query.Expr) bool {
	var first []*query.Column
	differ := false
	for i, term := range terms {
		var indexed []*query.Column
		for _, conjunct := range query.Split(term, query.And) {
			if facts.ReadsFullTextIndex(conjunct) {
				indexed = append(indexed, query.Columns(conjunct)...)
			}
			op := columnComparison(conjunct)
			// A literal of another kind is converted, with a warning that follows the plan.
			if op != nil && indexedColumn(op.Args[0]) != nil && listSuits(c, facts.TypeOf(c, op.Args[0]), op.Args[1:]) {
				indexed = append(indexed, query.AsColumn(op.Args[0]))
			}
		}
		if len(indexed) == 0 {
			return false
		} else if i == 0 {
			first = indexed
		}
		differ = differ || !slices.Equal(indexed, first)
	}
	return differ
}

func readSameSources(a, b query.Expr) bool {
	within := func(a, b query.Expr) bool {
		return !slices.ContainsFunc(query.Columns(a), func(column *query.Column) bool { return !reads(b, column.Source) })
	}
	return within(a, b) && within(b, a)
}

func splitsSafely(s *site, conjunct query.Expr) bool {
	block := s.block
	// A derived UNION can neither read an enclosing block nor hand an order on.
	if s.isCorrelated() || holdsOrderedTable(s.Context, block.From) {
		return false
	}
	if facts.QueryMayFail(s.Context, block) {
		return false
	}
	// Each branch has its own copy of the tables and of the subqueries, and all must see the same rows.
	if slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return !facts.Repeatable(s.Context, source) }) {
		return false
	}
	if !facts.Repeatable(s.Context, &query.Source{Query: &query.Select{Where: append(slices.Clone(block.Where), conjunct)}}) {
		return false
	}
	return !slices.ContainsFunc(columnsRead(block, block.From, slices.Concat(block.Where, onConjuncts(block.From))...), func(column *query.Column) bool {
		t := facts.ColumnType(s.Context, column)
		return !facts.SameValues(t, t) || t.Coercible
	})
}
