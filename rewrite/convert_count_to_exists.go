package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// convertCountToExists stops at the first row where a count is only compared with zero.
//
//	WHERE (SELECT COUNT(*) FROM o WHERE o.c_id = c.id) > 0      WHERE EXISTS (SELECT 1 FROM o WHERE o.c_id = c.id)
//	WHERE (SELECT COUNT(o.x) FROM o WHERE o.c_id = c.id) = 0    WHERE NOT EXISTS (SELECT 1 FROM o WHERE ... AND o.x IS NOT NULL)
//
// The subquery must give exactly one row: with GROUP BY, HAVING or LIMIT it can
// give none, and the comparison is then NULL. The servers count every match.
func convertCountToExists(s *site) []change {
	if s.block == nil {
		return nil
	}
	if changes := testOwnRows(s); changes != nil {
		return changes
	}
	tests := map[query.Expr]query.Expr{}
	s.block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if test := asExistenceTest(s.Context, node); test != nil {
				tests[node] = test
			}
			return true
		})
	})
	if len(tests) == 0 {
		return nil
	}
	return []change{{policy: costBased, detail: "tested with EXISTS in place of counting", apply: func() {
		s.block.EachExpr(func(place *query.Expr) {
			replaceInBlock(place, func(node query.Expr) query.Expr { return tests[node] })
		})
	}}}
}

// testOwnRows is for SELECT COUNT(*) > 0 FROM ..., where the block's own rows become the subquery.
func testOwnRows(s *site) []change {
	block := asTotal(s.block)
	if block == nil || !s.isRoot() || len(facts.UngroupedColumns(s.Context, block)) > 0 {
		return nil
	}
	counts := query.Collect[*query.Aggregate](block)
	var compared, test query.Expr
	query.Walk(block.Items[0].Expr, func(node query.Expr) bool {
		if op, ok := node.(*query.Op); ok && len(counts) == 1 && op.Operator.IsComparison() && op.Args[0] == query.Expr(counts[0]) {
			rows := &query.Select{Items: []*query.Item{query.NewItem(counts[0])}, From: block.From, Where: block.Where}
			compared, test = op, asExistenceTest(s.Context, query.NewOp(op.Operator, &query.Subquery{Query: rows}, op.Args[1]))
		}
		return true
	})
	if test == nil {
		return nil
	}
	return []change{{policy: costBased, name: "own rows", detail: "tested with EXISTS in place of counting", apply: func() {
		block.From, block.Where = nil, nil
		replaceInBlock(&block.Items[0].Expr, func(node query.Expr) query.Expr { return map[query.Expr]query.Expr{compared: test}[node] })
	}}}
}

// asExistenceTest returns the [NOT] EXISTS that a comparison amounts to, or nil.
func asExistenceTest(c *query.Context, e query.Expr) query.Expr {
	op, ok := e.(*query.Op)
	if !ok || !op.Operator.IsComparison() {
		return nil
	}
	count, bound, operator := op.Args[0], op.Args[1], op.Operator
	if _, onLeft := count.(*query.Subquery); !onLeft {
		count, bound, operator = bound, count, operator.Mirror()
	}
	subquery, isSubquery := count.(*query.Subquery)
	literal, isLiteral := bound.(*query.Literal)
	if !isSubquery || !isLiteral || subquery.Kind != query.Scalar {
		return nil
	}
	body := countedRows(c, subquery.Query)
	if body == nil {
		return nil
	}
	var threshold uint64
	if operator == query.Ge || operator == query.Lt {
		threshold = 1
	}
	if !isExactly(c, literal, threshold) {
		return nil
	}
	wantsRows := operator == query.Gt || operator == query.Ge || operator == query.Ne
	return &query.Subquery{Kind: query.Exists, Negated: !wantsRows, Query: body}
}

func isExactly(c *query.Context, literal *query.Literal, want uint64) bool {
	slot := literal.Slot
	return c.Literals.Test(query.SlotKey("exactly "+query.Int(want).Text, literal), func(values sqltext.Values) bool {
		n, ok := values[slot].Uint()
		return ok && n == want
	})
}

// countedRows returns a query for the rows that q counts, or nil if q is anything but a count.
func countedRows(c *query.Context, q query.Query) *query.Select {
	block := asTotal(q)
	if block == nil {
		return nil
	}
	count, ok := block.Items[0].Expr.(*query.Aggregate)
	if !ok || count.Name != "COUNT" {
		return nil
	}
	// EXISTS stops at the first row, and would skip the errors of later ones.
	if facts.QueryMayFail(c, block) {
		return nil
	}
	if !correlatesSafely(c, block.From, slices.Concat(onConjuncts(block.From), block.Where)) {
		return nil
	}
	rows := *block
	rows.Distinct, rows.Items, rows.Where = false, []*query.Item{query.NewItem(query.Int(1))}, slices.Clone(block.Where)
	for _, arg := range count.Args {
		switch {
		case facts.NotNull(c, block, arg):
		case query.AsColumn(arg) != nil && readsOnly(arg, block.From):
			rows.Where = append(rows.Where, notNullTest(arg))
		default:
			return nil
		}
	}
	return &rows
}

// asTotal returns q if it makes one value of all its rows, even if there are none.
func asTotal(q query.Query) *query.Select {
	if block, ok := q.(*query.Select); ok && len(block.Items) == 1 && isTotal(block) {
		return block
	}
	return nil
}

// isTotal reports whether a block makes exactly one row of all that it reads.
func isTotal(block *query.Select) bool {
	// Each of these can leave no row.
	if len(block.GroupBy) > 0 || len(block.Having) > 0 || block.Limit != nil {
		return false
	}
	// These would have to be evaluated too.
	if len(block.OrderBy) > 0 || block.Windowed() {
		return false
	}
	return block.From != nil && block.Grouped()
}

func notNullTest(e query.Expr) query.Expr {
	return &query.Op{Operator: query.IsNull, Negated: true, Args: []query.Expr{e}}
}
