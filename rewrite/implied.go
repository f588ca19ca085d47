package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// comparison is a filter of WHERE or ON, as the rules that add implied filters see it.
type comparison struct {
	*query.Context
	// Op is a comparison, BETWEEN, IN or LIKE, without NOT. A comparison is shown both ways round.
	*query.Op
	// beside holds the conjuncts that are true wherever it matters.
	beside []query.Expr
	// alternatives holds the terms of the OR that it stands under, if any.
	alternatives []query.Expr
	// operands are the relations whose rows it tests.
	operands []query.Relation
}

// mayBeNull reports whether a column can be NULL where the comparison is evaluated.
func (c comparison) mayBeNull(column *query.Column) bool {
	return !slices.ContainsFunc(c.operands, func(r query.Relation) bool {
		return facts.NotNull(c.Context, &query.Select{From: r}, query.Ref(column))
	})
}

// addImplied offers to put beside each filter of a block the conditions that
// derive says it implies. The filter itself stays, so they need only be true
// wherever it is, and raise no warning. That holds under AND and OR, but not
// under NOT, where FALSE in place of NULL would show.
func addImplied(s *site, detail string, derive func(comparison) []query.Expr) []change {
	if s.block == nil {
		return nil
	}
	var edits []func()
	var visit func(list *[]query.Expr, alternatives []query.Expr, operands ...query.Relation)
	visit = func(list *[]query.Expr, alternatives []query.Expr, operands ...query.Relation) {
		if implied := impliedBy(comparison{Context: s.Context, beside: *list, alternatives: alternatives, operands: operands}, derive); len(implied) > 0 {
			edits = append(edits, func() { *list = append(*list, implied...) })
		}
		for _, conjunct := range *list {
			or, ok := query.AsOp(conjunct, query.Or)
			for i := 0; ok && i < len(or.Args); i++ {
				conjuncts, before := query.Split(or.Args[i], query.And), len(edits)
				if visit(&conjuncts, or.Args, operands...); len(edits) > before {
					edits = append(edits, func() { or.Args[i] = query.Combine(query.And, conjuncts) })
				}
			}
		}
	}
	for _, join := range query.Joins(s.block.From) {
		visit(&join.On, nil, join.Left, join.Right)
	}
	visit(&s.block.Where, nil, s.block.From)
	if len(edits) == 0 || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, detail: detail, apply: func() {
		for _, edit := range edits {
			edit()
		}
	}}}
}

// impliedBy returns what the conjuncts of c.beside imply and do not hold yet.
func impliedBy(c comparison, derive func(comparison) []query.Expr) []query.Expr {
	var implied []query.Expr
	for _, conjunct := range c.beside {
		for _, c.Op = range readings(conjunct) {
			if query.AsColumn(c.Args[0]) != nil {
				continue
			}
			for _, e := range derive(c) {
				if !slices.ContainsFunc(c.beside, func(other query.Expr) bool { return query.Identical(other, e) }) {
					addConjunct(&implied, c.CloneExpr(e))
				}
			}
		}
	}
	return implied
}

// readings returns a comparison both ways round, a BETWEEN, IN or LIKE as it is, and nothing for the rest.
func readings(e query.Expr) []*query.Op {
	switch op, ok := e.(*query.Op); {
	case !ok || op.Negated:
	case op.Operator.IsComparison():
		return []*query.Op{op, query.NewOp(op.Operator.Mirror(), op.Args[1], op.Args[0])}
	case op.Operator == query.Between, op.Operator == query.In, op.Operator == query.Like:
		return []*query.Op{op}
	}
	return nil
}

// indexedColumn returns e's column if an index holds it.
func indexedColumn(e query.Expr) *query.Column {
	if column := query.AsColumn(e); column != nil && facts.IsIndexed(column) {
		return column
	}
	return nil
}

// asCall returns e if it calls one of the named functions with that many arguments.
func asCall(e query.Expr, arguments int, names ...string) *query.Call {
	if call, ok := e.(*query.Call); ok && len(call.Args) == arguments && slices.Contains(names, call.Name) {
		return call
	}
	return nil
}
