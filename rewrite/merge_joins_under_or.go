package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// mergeJoinsUnderOr joins a table once where each side of an OR has a copy of its own.
//
//	SELECT DISTINCT p.id FROM p JOIN m a ON a.p_id = p.id JOIN m b ON b.p_id = p.id WHERE a.k = 1 OR b.k = 2
//	SELECT DISTINCT p.id FROM p JOIN m a ON a.p_id = p.id WHERE a.k = 1 OR a.k = 2
//
// Duplicates must be discarded, the copies joined alike, and no side of the OR
// read two of them: a.k = 1 AND b.k = 2 needs two rows. The row that satisfies
// one side then serves for every copy. The servers try all combinations of rows.
func mergeJoinsUnderOr(s *site) []change {
	block := s.block
	// A hint could name one of the copies.
	if block == nil || s.UserHinted {
		return nil
	}
	var changes []change
	for _, conjunct := range block.Where {
		or, ok := query.AsOp(conjunct, query.Or)
		if !ok || !discardsDuplicates(s) {
			continue
		}
		copies := copiesUnder(s, or)
		if len(copies) < 2 || !canExtract(block, copies[1:]) || !facts.InputsArePortable(s.Context, block) {
			continue
		}
		changes = append(changes, change{
			policy: heuristic, name: conditionName(block, or), detail: "joined " + copies[0].Table.Name + " once for all sides of an OR",
			apply: func() {
				for _, extra := range copies[1:] {
					removeConjuncts(block, conditionsOn(block, extra, or)...)
					for i, term := range or.Args {
						or.Args[i] = translate(s.Context, term, []*query.Source{extra}, copies[:1])
					}
				}
				extractSources(block, copies[1:])
			},
		})
	}
	return changes
}

// copiesUnder returns the first set of sources that only the OR tells apart.
func copiesUnder(s *site, or *query.Op) []*query.Source {
	block := s.block
	candidates := slices.DeleteFunc(unselectedSources(block), func(source *query.Source) bool {
		return !source.IsBase() || source.UserClauses != "" || !reads(or, source) || touchesOuterJoin(block, source)
	})
	for i, first := range candidates {
		copies := []*query.Source{first}
		for _, other := range candidates[i+1:] {
			if other.Table != first.Table || !joinedAlike(s, or, first, other) {
				continue
			}
			earlier := crossJoin(copies)
			together := func(e query.Expr) bool { return reads(e, other) && reads(e, earlier) }
			if !slices.ContainsFunc(or.Args, together) && !slices.ContainsFunc(conditionsOn(block, other, or), together) {
				copies = append(copies, other)
			}
		}
		if len(copies) > 1 {
			return copies
		}
	}
	return nil
}

func touchesOuterJoin(block *query.Select, source *query.Source) bool {
	return facts.NullExtended(block.From, source) || slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return join.Outer && slices.ContainsFunc(join.On, func(e query.Expr) bool { return reads(e, source) })
	})
}

// conditionsOn returns the conjuncts that read a source, but for one.
func conditionsOn(block *query.Select, source *query.Source, except query.Expr) []query.Expr {
	return slices.DeleteFunc(slices.Concat(onConjuncts(block.From), block.Where), func(e query.Expr) bool { return e == except || !reads(e, source) })
}

// joinedAlike reports whether each of two sources has all the conditions of the other.
func joinedAlike(s *site, or query.Expr, a, b *query.Source) bool {
	covers := func(from, to *query.Source) bool {
		theirs := conditionsOn(s.block, to, or)
		return !slices.ContainsFunc(conditionsOn(s.block, from, or), func(e query.Expr) bool {
			return indexOfCondition(s.Context, theirs, translate(s.Context, e, []*query.Source{from}, []*query.Source{to})) < 0
		})
	}
	return covers(a, b) && covers(b, a)
}
