package rewrite

import (
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// site is one query of a statement, with what a rule must know of its surroundings.
type site struct {
	*query.Context
	*Options
	statement *query.Statement
	// place holds the query, which a rule may replace.
	place *query.Query
	// block is the query if it is a Select, and set if it is a SetOp.
	block  *query.Select
	set    *query.SetOp
	parent *site
	// source or subquery is what the query is the whole body of, if anything.
	source   *query.Source
	subquery *query.Subquery
	// ordinal numbers the query among its parent's branches or subqueries, from 1.
	ordinal int
	// orderSeen says that the order of the query's rows can reach the client,
	// or decide what an enclosing LIMIT takes.
	orderSeen bool
	inView    bool
	inShared  bool
	// shared holds the CTEs that the server materialises once for several references.
	shared map[*query.CTE]int
}

func (s *site) isRoot() bool { return s.parent == nil }

// mustKeepPlan reports whether another plan could give other values. A JSON_TABLE
// raises errors for the rows that the plan happens to give it.
func (s *site) mustKeepPlan() bool {
	return s.dependence != "" || s.block != nil && facts.ReadsJSONTable(s.block)
}

// stopsAtLimit reports whether the query has a LIMIT, and the rows beyond it do
// not matter. Under SQL_CALC_FOUND_ROWS the server counts them for the client.
func (s *site) stopsAtLimit() bool {
	return (*s.place).Ending().Limit != nil && (!s.isRoot() || !s.statement.CountsFoundRows())
}

// errorsFollowPlan reports whether reading a block's rows in another way could
// add or remove an error. The outermost block computes its items for just the
// rows that it sends, unless a LIMIT comes after a temporary table.
func (s *site) errorsFollowPlan() bool {
	evaluated := *s.block
	if s.isRoot() && (s.block.Limit == nil && len(s.block.Having) == 0 || facts.IsPlain(s.block) && facts.StorageOf(s.statement) == facts.Streamed) {
		evaluated.Items = nil
	}
	return facts.QueryMayFail(s.Context, &evaluated)
}

// isCorrelated reports whether the query reads columns of an enclosing block,
// which MariaDB allows in no derived table.
func (s *site) isCorrelated() bool { return !s.isRoot() && len(query.OuterColumns(*s.place)) > 0 }

func (s *site) isShared(source *query.Source) bool { return source != nil && s.shared[source.CTE] > 1 }

// sites lists a statement's queries, outer ones first.
func sites(statement *query.Statement, options *Options) []*site {
	root := &site{Context: statement.Context, Options: options, statement: statement, place: &statement.Root, orderSeen: true}
	if statement.Server.Has(engine.SharedCTEs) {
		root.shared = countCTEReferences(statement.Root)
	}
	return root.appendAll(nil)
}

func countCTEReferences(q query.Query) map[*query.CTE]int {
	var counts map[*query.CTE]int
	query.EachSelect(q, func(block *query.Select) {
		for _, source := range query.Sources(block.From) {
			if source.CTE != nil {
				if counts == nil {
					counts = map[*query.CTE]int{}
				}
				counts[source.CTE]++
			}
		}
	})
	return counts
}

func (s *site) child(place *query.Query) *site {
	return &site{
		Context: s.Context, Options: s.Options, statement: s.statement, shared: s.shared,
		place: place, parent: s, inView: s.inView, inShared: s.inShared,
	}
}

func (s *site) appendAll(all []*site) []*site {
	const stepsPerSite = 50 // Every rule will look at it.
	s.Spend(stepsPerSite)
	all = append(all, s)
	tail := (*s.place).Ending()
	handsOrderOn := len(tail.OrderBy) == 0 && (s.orderSeen || tail.Limit != nil)
	if set, ok := (*s.place).(*query.SetOp); ok {
		s.set = set
		for i := range set.Branches {
			branch := s.child(&set.Branches[i])
			branch.orderSeen, branch.ordinal = handsOrderOn, i+1
			all = branch.appendAll(all)
		}
		return all
	}
	s.block = query.FirstSelect(*s.place)
	for _, source := range query.Sources(s.block.From) {
		if source.Query == nil {
			continue
		}
		body := s.child(&source.Query)
		body.source = source
		body.inView, body.inShared = s.inView || source.IsView(), s.inShared || s.isShared(source)
		lendsOrder := leads(s.block.From, source) || source.IsView() && s.Server.Has(engine.SpellsOutSortedView.Trait)
		body.orderSeen = handsOrderOn && lendsOrder && !s.block.Grouped()
		all = body.appendAll(all)
	}
	subqueries := 0
	s.block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if subquery, ok := node.(*query.Subquery); ok {
				body := s.child(&subquery.Query)
				subqueries++
				body.subquery, body.ordinal = subquery, subqueries
				all = body.appendAll(all)
			}
			return true
		})
	})
	return all
}

// leads reports whether every plan reads the source first: it stands alone,
// or before nothing but outer joins.
func leads(r query.Relation, source *query.Source) bool {
	if join, ok := r.(*query.Join); ok {
		return join.Outer && leads(join.Left, source)
	}
	return r == query.Relation(source)
}
