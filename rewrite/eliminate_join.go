package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// eliminateJoin drops a table that adds no column and changes no row count.
//
//	SELECT o.id FROM o LEFT JOIN c ON c.id = o.c_id        SELECT o.id FROM o
//	SELECT o.id FROM o JOIN c ON c.id = o.c_id             SELECT o.id FROM o WHERE o.c_id IS NOT NULL
//
// The outer join must match at most one row, or DISTINCT or grouping hide its duplicates.
// The inner join needs a foreign key that the operator trusts, since one that
// was loaded with foreign_key_checks off can have orphans. MariaDB drops some
// outer joins itself; MySQL looks up every row.
func eliminateJoin(s *site) []change {
	block := s.block
	if block == nil {
		return nil
	}
	var changes []change
	for _, join := range query.Joins(block.From) {
		if join.Outer && outerJoinIsIdle(s, join) {
			changes = append(changes, change{
				policy: batched, name: "outer join to " + sourceName(block, query.Sources(join.Right)[0]), detail: "dropped the unread outer join to " + query.Sources(join.Right)[0].Alias,
				apply: func() { *placeOf(&block.From, join) = join.Left },
			})
		}
	}
	if !s.TrustForeignKeys {
		return changes
	}
	for _, parent := range query.Sources(block.From) {
		join, ok := trustedJoin(s, parent)
		if !ok || !canDetach(block, parent) || len(columnsRead(block, parent, join.equalities...)) > 0 {
			continue
		}
		changes = append(changes, change{policy: batched, name: "join to " + sourceName(block, parent), detail: "dropped the join to " + parent.Alias + " along a foreign key", apply: func() {
			removeConjuncts(block, join.equalities...)
			detach(block, parent)
			for _, child := range join.children {
				if !facts.NotNull(s.Context, block, query.Ref(child)) {
					block.Where = append(block.Where, &query.Op{Operator: query.IsNull, Negated: true, Args: []query.Expr{query.Ref(child)}})
				}
			}
		}})
	}
	return changes
}

func outerJoinIsIdle(s *site, join *query.Join) bool {
	own := slices.Concat(join.On, onConjuncts(join.Right))
	if len(columnsRead(s.block, join.Right, own...)) > 0 || facts.QueryMayFail(s.Context, &query.Select{From: join.Right, Where: join.On}) {
		return false
	}
	return discardsDuplicates(s) || facts.MatchesAtMostOne(s.Context, join.Right, join.On)
}
