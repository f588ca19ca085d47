package rewrite

import (
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// splitSkewedJoin joins the most frequent keys apart from the others, so that each half gets its own plan.
//
//	FROM o JOIN c ON c.id = o.c_id
//	FROM (SELECT ... FROM o JOIN c ON c.id = o.c_id WHERE o.c_id IN (1, 2)
//	      UNION ALL SELECT ... FROM o JOIN c ON c.id = o.c_id WHERE o.c_id NOT IN (1, 2)) o
//
// Any list of keys gives the same answer, so stale statistics do no harm. The
// join must be an inner one: a NULL key is in neither half. On a single server
// the temporary table nearly always costs more than the plans save.
func splitSkewedJoin(s *site) []change {
	block := s.block
	if block == nil || s.Estimator == nil || len(query.Joins(block.From)) == 0 || block.Rollup {
		return nil
	}
	key, hot := skewedKey(s)
	if key == nil || s.isCorrelated() || !facts.InputsArePortable(s.Context, block) || !survivesUnion(s) {
		return nil
	}
	// An overflow's message names its operands, which would be the union's columns.
	if facts.QueryMayFail(s.Context, block) {
		return nil
	}
	return []change{{policy: costBased, name: columnName(key), detail: "joined the frequent values of " + s.shownName(key) + " apart", apply: func() {
		isHot := append([]query.Expr{query.Ref(key)}, hot...)
		frequent := wrap(s.Context, block, block.From, block.Where)
		cloner := s.NewCloner()
		others := cloner.Select(frequent)
		frequent.Where = append(frequent.Where, query.NewOp(query.In, isHot...))
		others.Where = append(others.Where, &query.Op{Operator: query.In, Negated: true, Args: cloner.Exprs(isHot)})
		query.Sources(block.From)[0].Query = &query.SetOp{Operator: query.UnionAll, Branches: []query.Query{frequent, others}}
	}}}
}

// skewedKey returns the first integer join key that has hot values, and those.
// It returns nil if a list already restricts a join key, as in each half.
func skewedKey(s *site) (*query.Column, []query.Expr) {
	conditions := facts.Conditions(s.block)
	var keys []*query.Column
	for _, condition := range conditions {
		if op, ok := query.AsOp(condition, query.Eq); ok {
			if a, b := query.AsColumn(op.Args[0]), query.AsColumn(op.Args[1]); a != nil && b != nil && a.Source != b.Source {
				keys = append(keys, a, b)
			}
		}
	}
	if slices.ContainsFunc(conditions, func(e query.Expr) bool {
		op, ok := e.(*query.Op)
		return ok && op.Operator == query.In && slices.Contains(keys, query.AsColumn(op.Args[0]))
	}) {
		return nil, nil
	}
	for _, key := range keys {
		if facts.ColumnType(s.Context, key).Kind != facts.Integer || facts.DetermineIn(s.Context, key.Source, nil, []query.Expr{query.Ref(key)}).Unique() {
			continue
		}
		var hot []query.Expr
		for _, text := range s.Estimator.HotKeys(key) {
			if n, err := strconv.ParseUint(text, 10, 63); err == nil {
				hot = append(hot, query.Int(n))
			}
		}
		if len(hot) > 0 {
			return key, hot
		}
	}
	return nil, nil
}

// survivesUnion reports whether the block may read its rows from a UNION,
// which has no keys, and gives an ENUM or a quotient another type.
func survivesUnion(s *site) bool {
	block := s.block
	columns := columnsRead(block, block.From, slices.Concat(onConjuncts(block.From), block.Where)...)
	return !slices.ContainsFunc(columns, func(column *query.Column) bool {
		t := facts.ColumnType(s.Context, column)
		return t.Kind == facts.Unknown || t.Coercible
	}) && (!block.Grouped() || len(facts.UngroupedColumns(s.Context, block)) == 0 && averagesStandAlone(s))
}
