package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// eliminateSelfSemijoin tests a row itself where a subquery looks it up again by its key.
//
//	FROM t WHERE t.id IN (SELECT x.id FROM t x WHERE x.a > 5)             FROM t WHERE t.a > 5
//	FROM t WHERE t.id IN (SELECT x.id FROM t x JOIN u ON u.t_id = x.id)   FROM t WHERE EXISTS (SELECT 1 FROM u WHERE u.t_id = t.id)
//	FROM t WHERE t.id IN (SELECT x.id FROM t x JOIN u ON u.id = x.u_id)   FROM t JOIN u ON u.id = t.u_id
//
// The match must be on a whole key: on any other column, it finds other rows too.
// A row that an outer join adds finds none, so the outer table must not be
// null-extended. The servers read the table twice, and may start with the copy,
// which loses the order of an index.
func eliminateSelfSemijoin(s *site) []change {
	if s.block == nil {
		return nil
	}
	var changes []change
	for i, place := range subqueryFilters(s.block) {
		subquery, _ := (*place).(*query.Subquery)
		m := matchSelf(s, subquery)
		if m == nil || s.errorsFollowPlan() {
			continue
		}
		// Without the subquery, the server has the same plans and one table less.
		dissolves := !subquery.Negated && slices.Contains(s.block.Where, *place) && !s.UserHinted && m.addsNoRows(s)
		policy := costBased
		if dissolves {
			policy = heuristic
		}
		changes = append(changes, change{
			policy: policy, name: numbered("subquery", i+1), detail: "tested " + m.outer.Alias + " itself in place of a copy in a subquery",
			apply: func() {
				m.dropCopy(s.Context)
				if dissolves {
					removeConjuncts(s.block, subquery)
					s.block.Where = append(s.block.Where, m.body.Where...)
					if m.body.From != nil {
						s.block.From = &query.Join{Left: s.block.From, Right: m.body.From}
					}
					return
				}
				*place = asTest(m.body, subquery.Negated)
			},
		})
	}
	return changes
}

// subqueryFilters returns the places of the subqueries of WHERE that stand under
// nothing but AND and OR, where it only matters whether they are true.
func subqueryFilters(block *query.Select) (places []*query.Expr) {
	var visit func(*query.Expr)
	visit = func(place *query.Expr) {
		if _, ok := (*place).(*query.Subquery); ok {
			places = append(places, place)
		} else if op, ok := (*place).(*query.Op); ok && op.Operator.IsJunction() {
			query.EachOperand(op, visit)
		}
	}
	for i := range block.Where {
		visit(&block.Where[i])
	}
	return places
}

// selfMatch is a subquery whose table inner holds just the row that outer does.
type selfMatch struct {
	body         *query.Select
	outer, inner *query.Source
	// links are the subquery's conjuncts that say so, beside any IN.
	links []query.Expr
}

func matchSelf(s *site, subquery *query.Subquery) *selfMatch {
	body, ok := subquery.Query.(*query.Select)
	if !ok || subquery.Kind != query.Exists && subquery.Kind != query.InSubquery {
		return nil
	}
	// Each row of the subquery must come from one row of its tables.
	if !facts.IsPlain(body) || body.Limit != nil || len(body.OrderBy) > 0 {
		return nil
	}
	for _, outer := range query.Sources(s.block.From) {
		for _, inner := range query.Sources(body.From) {
			m := &selfMatch{body: body, outer: outer, inner: inner}
			if m.readsOneTable() && !facts.NullExtended(s.block.From, outer) && m.linksKey(s.Context, subquery) && m.conditionsMove(s.Context) {
				return m
			}
		}
	}
	return nil
}

func (m *selfMatch) readsOneTable() bool {
	return m.outer.IsBase() && m.outer.Table == m.inner.Table && m.inner.UserClauses == "" && !facts.NullExtended(m.body.From, m.inner)
}

// twin returns the outer table's column if a and b are that column in the two tables, and it is never NULL.
func (m *selfMatch) twin(c *query.Context, a, b query.Expr) *query.Column {
	x, y := query.AsColumn(a), query.AsColumn(b)
	if x == nil || y == nil || x.Source != m.outer || y.Source != m.inner || x.Def != y.Def {
		return nil
	}
	if t := facts.ColumnType(c, x); x.Def.Nullable || !facts.CompareAlike(t, t) {
		return nil
	}
	return x
}

func (m *selfMatch) linksKey(c *query.Context, subquery *query.Subquery) bool {
	var linked []*query.Column
	if subquery.Left != nil {
		tested := query.RowOperands(subquery.Left)
		for i, item := range m.body.Items {
			if m.twin(c, tested[i], item.Expr) == nil {
				return false
			}
			linked = append(linked, query.AsColumn(tested[i]))
		}
	}
	for _, conjunct := range facts.Conditions(m.body) {
		for _, op := range readings(conjunct) {
			if column := m.twin(c, op.Args[0], op.Args[1]); column != nil && op.Operator == query.Eq {
				linked, m.links = append(linked, column), append(m.links, conjunct)
			}
		}
	}
	return slices.ContainsFunc(facts.Keys(c, m.outer), func(key []*query.Column) bool {
		return !slices.ContainsFunc(key, func(column *query.Column) bool { return !slices.Contains(linked, column) })
	})
}

// conditionsMove reports whether the subquery's conditions mean the same once they read the outer table.
func (m *selfMatch) conditionsMove(c *query.Context) bool {
	if !facts.InputsArePortable(c, m.body) {
		return false
	}
	// An outer join needs its left side, unless WHERE makes an inner join of it.
	if slices.ContainsFunc(query.Joins(m.body.From), func(join *query.Join) bool { return join.Outer && !dropsUnmatched(m.body, join) }) {
		return false
	}
	others := m.others()
	return len(others) == 0 || correlatesSafely(c, crossJoin(others), slices.Concat(onConjuncts(m.body.From), m.body.Where))
}

// dropCopy makes the subquery read the outer table in place of its own, which may leave it no table.
func (m *selfMatch) dropCopy(c *query.Context) {
	body := m.body
	removeConjuncts(body, m.links...)
	extractSources(body, []*query.Source{m.inner})
	for i, conjunct := range body.Where {
		body.Where[i] = translate(c, conjunct, []*query.Source{m.inner}, []*query.Source{m.outer})
	}
}

// addsNoRows reports whether the subquery's other tables can simply be joined to the block, as a parent is.
func (m *selfMatch) addsNoRows(s *site) bool {
	others := m.others()
	if len(others) == 0 {
		return true
	}
	if slices.ContainsFunc(others, func(source *query.Source) bool { return !source.IsBase() }) || !takesAnotherTable(s) {
		return false
	}
	return facts.MatchesAtMostOne(s.Context, crossJoin(others), slices.Concat(onConjuncts(m.body.From), m.body.Where))
}

func (m *selfMatch) others() []*query.Source {
	return slices.DeleteFunc(query.Sources(m.body.From), func(source *query.Source) bool { return source == m.inner })
}

// asTest returns a subquery as an EXISTS, or as its bare conditions if it has no table.
func asTest(body *query.Select, negated bool) query.Expr {
	if body.From != nil {
		body.Items = []*query.Item{query.NewItem(query.Int(1))}
		return &query.Subquery{Kind: query.Exists, Negated: negated, Query: body}
	}
	var test query.Expr = &query.Constant{Text: "TRUE"}
	if len(body.Where) > 0 {
		test = query.Combine(query.And, body.Where)
	}
	if negated {
		return isNotTrue(test)
	}
	return test
}
