package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// sharedPass is the plan to filter several totals' rows with one WHERE.
type sharedPass struct {
	bodies []*query.Select
	// own holds for each body the conjuncts that some other lacks.
	own [][]query.Expr
}

// sharing returns the members of a group that can share a pass, and the plan for it or nil.
func sharing[T any](c *query.Context, group []T, bodyOf func(T) *query.Select) ([]T, *sharedPass) {
	plan := func() *sharedPass {
		bodies := make([]*query.Select, len(group))
		for i, member := range group {
			bodies[i] = bodyOf(member)
		}
		return planPass(c, bodies)
	}
	if pass := plan(); pass != nil {
		return group, pass
	}
	group = slices.DeleteFunc(group, func(member T) bool { return !filtersWithin(c, bodyOf(member), bodyOf(member).Where) })
	return group, plan()
}

// planPass returns nil if there are not several bodies, or one of them cannot filter within its aggregates.
func planPass(c *query.Context, bodies []*query.Select) *sharedPass {
	const mostBodies = 32
	if len(bodies) < 2 || len(bodies) > mostBodies {
		return nil
	}
	p := &sharedPass{bodies: bodies}
	filters := make([][]query.Expr, len(bodies))
	for i, body := range bodies {
		for _, conjunct := range body.Where {
			filters[i] = append(filters[i], p.onFirst(c, i, conjunct))
		}
	}
	for i, body := range bodies {
		var own []query.Expr
		for n, conjunct := range body.Where {
			if slices.ContainsFunc(filters, func(other []query.Expr) bool { return indexOfCondition(c, other, filters[i][n]) < 0 }) {
				own = append(own, conjunct)
			}
		}
		if p.own = append(p.own, own); len(own) > 0 && !filtersWithin(c, body, own) {
			return nil
		}
	}
	return p
}

// filtersWithin reports whether a block's aggregates can skip the rows that fail some conjuncts.
func filtersWithin(c *query.Context, body *query.Select, conjuncts []query.Expr) bool {
	if slices.ContainsFunc(conjuncts, func(e query.Expr) bool { return query.Has[*query.Subquery](e) || facts.DependsOnPlace(c, e) }) {
		return false
	}
	mayTurnNull := func(e query.Expr) bool {
		t := facts.TypeOf(c, e)
		return c.Server.Has(engine.ChoosesNullForZeroDate) && (t.IsDated() || t.Kind == facts.Unknown)
	}
	// IF keeps the value of an exact number. It widens an integer, which MIN and MAX would show.
	return !slices.ContainsFunc(query.Collect[*query.Aggregate](body), func(a *query.Aggregate) bool {
		switch a.Name {
		case "COUNT":
			return a.Distinct && (len(a.Args) > 1 || !facts.TypeOf(c, a.Args[0]).IsExact()) || slices.ContainsFunc(a.Args, mayTurnNull)
		case "SUM", "AVG":
			return !facts.TypeOf(c, a.Args[0]).IsExact()
		case "MIN", "MAX":
			return facts.TypeOf(c, a.Args[0]).Kind != facts.Decimal
		}
		return true
	})
}

// onFirst returns a copy of an expression of one body over the first body's tables.
func (p *sharedPass) onFirst(c *query.Context, index int, e query.Expr) query.Expr {
	return translate(c, e, query.Sources(p.bodies[index].From), query.Sources(p.bodies[0].From))
}

// align moves each body's own filters into its aggregates, and has the first body read the rows of all.
func (p *sharedPass) align(c *query.Context) {
	var wanted []query.Expr
	for i, body := range p.bodies {
		if len(p.own[i]) == 0 {
			continue
		}
		filter := query.Combine(query.And, p.own[i])
		for _, aggregate := range query.Collect[*query.Aggregate](body) {
			var value query.Expr = query.Int(1)
			if len(aggregate.Args) > 0 {
				value = aggregate.Args[0]
			}
			aggregate.Args = []query.Expr{&query.Call{Name: "IF", Args: []query.Expr{c.CloneExpr(filter), value, &query.Constant{Text: "NULL"}}}}
		}
		wanted = append(wanted, p.onFirst(c, i, filter))
	}
	first := p.bodies[0]
	if removeConjuncts(first, p.own[0]...); len(wanted) == len(p.bodies) {
		first.Where = append(first.Where, query.Combine(query.Or, wanted))
	}
}
