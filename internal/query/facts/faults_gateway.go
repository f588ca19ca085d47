package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/vtgate"
)

// routed is a statement with vtgate's plan for it.
type routed struct {
	*query.Statement
	plan *vtgate.Operator
}

// gatewayFaults test each block of a statement. Those marked inGateway are in
// vtgate's own operators, and the others in what it takes the shards to be able to do alone.
var gatewayFaults = []struct {
	engine.Fault
	inBlock   func(routed, *query.Select) bool
	inGateway bool
}{
	{engine.RoutesByOtherType, routed.routesByOtherType, false},
	{engine.ListsUnlikeValues, routed.listsUnlikeValues, false},
	{engine.RoutesByAbsentRow, routed.routesByAbsentRow, false},
	{engine.SplitsRareConstruct, routed.splitsRareConstruct, false},
	{engine.DropsUnionOrder, routed.dropsUnionOrder, false},
	{engine.SortsByLiteral, routed.sortsByLiteral, false},
	{engine.RoutesNowhere, routed.routesNowhere, false},
	{engine.RegroupsDerived, routed.regroupsDerived, false},
	{engine.DropsDerivedLimit, routed.dropsDerivedLimit, false},
	{engine.KeepsDuplicates, routed.keepsDuplicates, false},
	{engine.LosesKeptRows, routed.losesKeptRows, false},
	{engine.NestsDerived, routed.nestsDerived, false},
	{engine.RepeatsReferenceRows, routed.repeatsReferenceRows, false},
	{engine.SplitsSubquery, routed.splitsSubquery, false},
	{engine.NamesAfterBindVariable, routed.namesAfterBindVariable, true},
	{engine.ComputesNullExtended, routed.computesNullExtended, true},
	{engine.SkipsBelowOuterJoin, routed.skipsBelowOuterJoin, true},
	{engine.LimitsEarly, routed.limitsEarly, true},
	{engine.FiltersInBranch, routed.filtersInBranch, true},
	{engine.HashesUntyped, routed.hashesUntyped, true},
	{engine.JoinsOtherTypes, routed.joinsOtherTypes, true},
	{engine.OrdersInGateway, routed.ordersInGateway, true},
	{engine.ComputesInGateway, routed.computesInGateway, true},
}

// unasked stands for the most harmless plan on sharded tables.
var unasked = &vtgate.Operator{Type: "Route", Variant: vtgate.Scatter}

// GatewayFault is ServerFault for what vtgate may get wrong under its plan for the statement.
// With a nil plan it finds only the forms that count under any. vtgate should
// not even be asked to plan those: on some it panics, or never ends.
func GatewayFault(statement *query.Statement, plan *vtgate.Operator) (form string) {
	if statement.Server.Has(engine.MisreadsNestedTest.Trait) && misreadsNestedTest(statement) {
		return engine.MisreadsNestedTest.Form
	}
	if statement.Server.Has(engine.NamesAfterParameter.Trait) && namesAfterParameter(statement) {
		return engine.NamesAfterParameter.Form
	}
	if statement.Server.Has(engine.ScoresSearchAnew.Trait) && scoresSearchAnew(statement) {
		return engine.ScoresSearchAnew.Form
	}
	if plan == nil {
		if !slices.ContainsFunc(statement.Tables, (*schema.Table).IsSharded) {
			return ""
		}
		plan = unasked
	}
	if plan.IsRoute() && plan.Variant == vtgate.Unsharded {
		return ""
	}
	r := routed{statement, plan}
	for _, f := range gatewayFaults {
		if !statement.Server.Has(f.Trait) || f.inGateway && plan.IsWhole() {
			continue
		}
		query.EachSelect(statement.Root, func(block *query.Select) {
			if form == "" && f.inBlock(r, block) {
				form = f.Form
			}
		})
	}
	return form
}

// origins returns the base columns that a column hands on, through derived tables and unions.
func origins(column *query.Column) (found []*query.Column) {
	if column == nil {
		return nil
	}
	if column.Source.Query == nil {
		return []*query.Column{column}
	}
	for _, leaf := range query.Leaves(column.Source.Query) {
		found = append(found, origins(query.AsColumn(leaf.Items[column.Index()].Expr))...)
	}
	return found
}

// shardedBy returns the table of which the expression is the sharding key, or nil.
func shardedBy(e query.Expr) *schema.Table {
	for _, column := range origins(query.AsColumn(e)) {
		if table := column.Source.Table; table != nil && table.IsSharded() && slices.Contains(table.Placement.Columns, column.Index()) {
			return table
		}
	}
	return nil
}

func (r routed) routesByOtherType(block *query.Select) bool {
	misroutes := func(key, value query.Expr) bool {
		table := shardedBy(key)
		return table != nil && (!table.ShardsByValue() || TypeOf(r.Context, key).Kind != TypeOf(r.Context, value).Kind)
	}
	return anyExpr(block, func(node query.Expr) bool {
		var compared []query.Expr
		switch node := node.(type) {
		case *query.Op:
			if node.Operator == query.Row {
				return slices.ContainsFunc(node.Args, func(e query.Expr) bool { return shardedBy(e) != nil })
			}
			if slices.Contains([]query.Operator{query.Eq, query.NullSafeEq, query.In, query.Between, query.Like}, node.Operator) {
				compared = node.Args
			}
		case *query.Subquery:
			if node.Left != nil {
				compared = []query.Expr{node.Left, query.FirstSelect(node.Query).Items[0].Expr}
			}
		}
		return len(compared) > 1 && slices.ContainsFunc(compared[1:], func(e query.Expr) bool { return misroutes(compared[0], e) || misroutes(e, compared[0]) })
	})
}

func (routed) routesByAbsentRow(block *query.Select) bool {
	return slices.ContainsFunc(block.Where, func(condition query.Expr) bool {
		absent, ok := condition.(*query.Subquery)
		if !ok || !absent.Negated {
			return false
		}
		body := query.FirstSelect(absent.Query)
		return slices.ContainsFunc(Conditions(body), func(filter query.Expr) bool {
			return anyNode(filter, func(node query.Expr) bool {
				op, ok := node.(*query.Op)
				return ok && slices.ContainsFunc(op.Args, IsConstant) && slices.ContainsFunc(op.Args, func(arg query.Expr) bool { return shardedBy(arg) != nil })
			})
		})
	})
}

func (r routed) splitsRareConstruct(block *query.Select) bool {
	return len(r.Recursive) > 0 || r.CountsFoundRows() || block.Rollup || block.From == nil || !OnlyUnions(r.Root) ||
		slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return source.Query == nil && !source.IsBase() }) ||
		anyExpr(block, func(node query.Expr) bool {
			switch node := node.(type) {
			case *query.Window:
				return true
			case *query.Aggregate:
				return !slices.Contains([]string{"COUNT", "SUM", "MIN", "MAX", "AVG"}, node.Name) ||
					node.Distinct && (node.Name != "COUNT" || len(node.Args) > 1 || r.plan.Routes() > 1)
			}
			return false
		})
}

// dropsUnionOrder goes by the plan, since the model does not say how a key was written.
func (r routed) dropsUnionOrder(block *query.Select) bool {
	sorted := func(q query.Query) bool {
		set, ok := q.(*query.SetOp)
		return ok && len(set.OrderBy) > 0
	}
	found := r.plan != unasked && sorted(r.Root) && r.plan.SortKeys() != len(r.Root.Ending().OrderBy)
	query.EachChild(block, func(child *query.Query) { found = found || sorted(*child) })
	return found
}

func (routed) sortsByLiteral(block *query.Select) bool {
	return slices.ContainsFunc(slices.Concat(keyExprs(block.OrderBy), block.GroupBy), func(key query.Expr) bool {
		_, isLiteral := named(key).(*query.Literal)
		return isLiteral
	})
}

func (r routed) routesNowhere(*query.Select) bool {
	return slices.ContainsFunc(slices.Collect(r.plan.All()), func(step *vtgate.Operator) bool { return step.Variant == vtgate.None })
}

// reshapes reports whether a query's rows are other than those of its tables, at any depth.
func reshapes(q query.Query) (found bool) {
	found = q.Ending().Limit != nil
	switch q := q.(type) {
	case *query.SetOp:
		return found || q.Operator != query.UnionAll || slices.ContainsFunc(q.Branches, reshapes)
	case *query.Select:
		return found || q.Distinct || q.Grouped() || slices.ContainsFunc(query.Sources(q.From), isReshaped)
	}
	return found
}

func isReshaped(source *query.Source) bool {
	return source.Query != nil && !source.Hashed && reshapes(source.Query)
}

func (routed) regroupsDerived(block *query.Select) bool {
	return (block.Grouped() || block.Distinct) && slices.ContainsFunc(query.Sources(block.From), isReshaped)
}

func (routed) dropsDerivedLimit(block *query.Select) (found bool) {
	isSubquery := func(e query.Expr) bool {
		_, is := e.(*query.Subquery)
		return is
	}
	for _, source := range query.Sources(block.From) {
		if isReshaped(source) {
			query.EachSelect(source.Query, func(inner *query.Select) { found = found || anyExpr(inner, isSubquery) })
		}
	}
	return found
}

// keepsDuplicates goes by the plan: vtgate has no step for the DISTINCT, although equal rows can lie in two shards.
func (r routed) keepsDuplicates(block *query.Select) bool {
	if r.plan == unasked || r.plan.Has("Distinct") || r.plan.Has("Aggregate") {
		return false
	}
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Query != nil && slices.ContainsFunc(query.Leaves(source.Query), func(leaf *query.Select) bool {
			return leaf.Distinct && ReadsShards(leaf.From) && !slices.ContainsFunc(ItemExprs(leaf), func(e query.Expr) bool { return shardedBy(e) != nil })
		})
	})
}

func (routed) losesKeptRows(block *query.Select) bool {
	return slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		extended := query.Sources(join.Right)
		return join.Outer && len(extended) > 1 && slices.ContainsFunc(extended, func(source *query.Source) bool { return source.Query != nil })
	})
}

func (r routed) nestsDerived(block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		if source.Query == nil {
			return false
		}
		return source.Lateral || !OnlyUnions(source.Query) || slices.ContainsFunc(query.Leaves(source.Query), func(leaf *query.Select) bool {
			// In a join, vtgate groups it by the columns that it adds, and so loses its one row.
			isJoinedTotal := leaf.Grouped() && len(leaf.GroupBy) == 0 && block.From != query.Relation(source)
			return isJoinedTotal || slices.ContainsFunc(query.Sources(leaf.From), isReshaped) || slices.ContainsFunc(leaf.Items, func(item *query.Item) bool {
				_, isAggregate := item.Expr.(*query.Aggregate)
				_, isLiteral := item.Expr.(*query.Literal)
				return query.AsColumn(item.Expr) == nil && !isAggregate && (!isLiteral || leaf == source.Query)
			})
		})
	})
}

// ReadsShards reports whether a sharded table is in a relation, at any depth.
func ReadsShards(r query.Relation) bool {
	return slices.ContainsFunc(query.Sources(r), func(source *query.Source) bool {
		if source.Query != nil {
			return slices.ContainsFunc(query.Leaves(source.Query), func(leaf *query.Select) bool { return ReadsShards(leaf.From) })
		}
		return source.IsBase() && source.Table.IsSharded()
	})
}

func (r routed) repeatsReferenceRows(block *query.Select) bool {
	mixes := func(q query.Query) bool {
		leaves := query.Leaves(q)
		return slices.ContainsFunc(leaves, func(leaf *query.Select) bool { return ReadsShards(leaf.From) != ReadsShards(leaves[0].From) })
	}
	found := mixes(r.Root)
	query.EachChild(block, func(child *query.Query) { found = found || mixes(*child) })
	return found || slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		return join.Outer && !ReadsShards(join.Left) && ReadsShards(join.Right)
	})
}

func (r routed) splitsSubquery(block *query.Select) bool {
	return anyExpr(block, func(node query.Expr) bool {
		subquery, ok := node.(*query.Subquery)
		if !ok {
			return false
		}
		// Below the outermost block, vtgate may leave the shards a query that names a table which is not in it.
		if (r.plan.Routes() > 1 || r.plan.Variant == vtgate.Reference) && !slices.Contains(query.Leaves(r.Root), block) {
			return true
		}
		body, isBlock := subquery.Query.(*query.Select)
		if !isBlock || reshapes(body) || !slices.Contains(block.Where, node) || !ReadsShards(block.From) && ReadsShards(body.From) ||
			slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool { return join.Outer }) {
			return true
		}
		// It may take an enclosing table for one of that name in a derived table.
		if len(query.OuterColumns(body)) > 0 && slices.ContainsFunc(query.Sources(body.From), func(source *query.Source) bool { return source.Query != nil }) {
			return true
		}
		if subquery.Kind == query.Exists {
			return !r.plan.IsWhole() && (subquery.Negated || r.plan.Routes() > 2 || block.Grouped() || r.correlatesBadly(body))
		}
		// Where vtgate tests the subquery's values itself, above a join, it may take another table's column of that name.
		return subquery.Kind != query.InSubquery || subquery.Negated || r.plan.Has("Filter") || len(query.OuterColumns(body)) > 0 || !r.passesAlike(subquery.Left, body.Items[0].Expr)
	})
}

// correlatesBadly is true for a subquery that reads the enclosing block other than by equalities of like columns in WHERE.
func (r routed) correlatesBadly(body *query.Select) bool {
	keyless := *body
	keyless.Where = slices.DeleteFunc(slices.Clone(body.Where), func(e query.Expr) bool {
		equality, ok := query.AsOp(e, query.Eq)
		return ok && r.passesAlike(equality.Args[0], equality.Args[1]) &&
			slices.ContainsFunc(query.Columns(e), func(c *query.Column) bool { return Contains(body.From, c.Source) })
	})
	return len(query.OuterColumns(&keyless)) > 0
}

func (r routed) namesAfterBindVariable(block *query.Select) bool {
	return block == query.FirstSelect(r.Root) && slices.ContainsFunc(block.Items, func(item *query.Item) bool {
		// A name that an expression gave itself holds more than a word.
		return item.Unaliased || query.Has[*query.Literal](item.Expr) && strings.ContainsAny(item.Name, " ('\"+-*/%<>=&|^~!:")
	})
}

func (r routed) computesNullExtended(block *query.Select) bool {
	if r.plan.Routes() == 1 {
		return false
	}
	isNullExtended := func(column *query.Column) bool { return NullExtended(block.From, column.Source) }
	computes := func(e query.Expr) bool {
		if aggregate, ok := e.(*query.Aggregate); ok && len(aggregate.Args) == 1 {
			e = aggregate.Args[0]
		}
		if test, ok := e.(*query.Op); ok && test.Operator == query.IsNull && slices.Contains(block.Where, e) {
			e = test.Args[0]
		}
		return query.AsColumn(e) == nil && slices.ContainsFunc(query.Columns(e), isNullExtended)
	}
	found := slices.ContainsFunc(block.Where, computes) || slices.ContainsFunc(block.GroupBy, computes)
	block.EachOutputExpr(func(place *query.Expr) { found = found || computes(*place) })
	return found || slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool {
		right, single := join.Right.(*query.Source)
		if !join.Outer {
			return slices.ContainsFunc(join.On, computes)
		}
		return !single || right.Query != nil && !right.Hashed
	})
}

func (r routed) skipsBelowOuterJoin(block *query.Select) bool {
	return block.Offset != nil && r.plan.Routes() > 1 && slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool { return join.Outer })
}

func (r routed) limitsEarly(*query.Select) bool { return r.plan.LimitsEarly() }

func (r routed) filtersInBranch(*query.Select) bool { return r.plan.FiltersInBranch() }

// passesAlike reports whether two columns compare as before once one has become a bind variable, which has no collation and few types.
func (r routed) passesAlike(a, b query.Expr) bool {
	x, y := TypeOf(r.Context, a), TypeOf(r.Context, b)
	return query.AsColumn(a) != nil && query.AsColumn(b) != nil && x.Kind == y.Kind && x.Collation == y.Collation && comparesInGateway(x)
}

// joinsBadly is true for a condition on several tables that is no equality of like columns.
func (r routed) joinsBadly(condition query.Expr) bool {
	columns := query.Columns(condition)
	if query.Has[*query.Subquery](condition) || !slices.ContainsFunc(columns, func(c *query.Column) bool { return c.Source != columns[0].Source }) {
		return false
	}
	equality, ok := query.AsOp(condition, query.Eq)
	return !ok || !r.passesAlike(equality.Args[0], equality.Args[1])
}

func (r routed) joinsOtherTypes(block *query.Select) (found bool) {
	block.EachInputExpr(func(place *query.Expr) { found = found || r.plan.Routes() > 1 && r.joinsBadly(*place) })
	return found
}
