package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// Storage says whether a result's rows pass through a temporary table. That
// retypes many computed items: a short BIGINT and YEAR() become an INT, and a
// long string a TEXT. A prepare shows the same type either way.
type Storage uint8

// The ways that rows take. Under PlanDecides, the server's choice of join order or index does.
const (
	Streamed Storage = iota
	Stored
	PlanDecides
)

// StorageOf returns the way of a statement's rows.
func StorageOf(statement *query.Statement) Storage {
	statement = asServerSees(statement)
	block, ok := statement.Root.(*query.Select)
	if !ok {
		return Streamed
	}
	computed := func(e query.Expr) bool { return IsComputed(statement.Server, e) }
	switch {
	// No index gives the order of computed values, but a key can spare the grouping.
	case slices.ContainsFunc(block.GroupBy, computed) && !Determine(statement.Context, block, block.GroupBy).Unique(), block.Windowed():
		return Stored
	case block.Distinct && !block.Grouped() && slices.ContainsFunc(ItemExprs(block), computed) && !UniqueResult(statement.Context, block, ItemExprs(block)):
		return Stored
	case block.Distinct, len(block.GroupBy) > 0:
		return PlanDecides
	case len(block.OrderBy) > 0 && !block.Grouped() &&
		(!readsOneTable(statement.Server, block) || slices.ContainsFunc(keyExprs(block.OrderBy), isStoredToSort)):
		return PlanDecides
	case takesOrderOfJoin(statement.Server, block):
		return PlanDecides
	}
	return Streamed
}

// takesOrderOfJoin reports whether MySQL sorts a block's rows because it has merged its only table, a sorted join.
func takesOrderOfJoin(server engine.Server, block *query.Select) bool {
	source, alone := block.From.(*query.Source)
	if !alone || server.Flavor != engine.MySQL || block.Grouped() || !Merges(server, source) {
		return false
	}
	body := query.FirstSelect(source.Query)
	return len(body.OrderBy) > 0 && !readsOneTable(server, body) || takesOrderOfJoin(server, body)
}

// isStoredToSort is true for a subquery's value and a full-text relevance, which
// are stored before they are sorted by, unless they turn out constant.
func isStoredToSort(key query.Expr) bool {
	return query.Has[*query.Subquery](key) || len(searchesIn(key)) > 0
}

// ItemStorage returns the way of one item of a result whose rows take the given
// way. What a temporary table holds under its own type counts as Streamed: a
// stored column, and its MIN or MAX.
func ItemStorage(server engine.Server, e query.Expr, rows Storage) Storage {
	if aggregate, ok := e.(*query.Aggregate); ok && (aggregate.Name == "MIN" || aggregate.Name == "MAX") && query.AsColumn(aggregate.Args[0]) != nil {
		e = aggregate.Args[0]
	}
	if IsComputed(server, e) {
		return rows
	}
	return Streamed
}

// IsPaddedByStorage reports whether a decimal item of the given scale is printed with fewer digits unless it has been stored.
func IsPaddedByStorage(c *query.Context, item query.Expr, scale int) bool {
	call, ok := afterMerging(c.Server, item).(*query.Call)
	if !ok || call.Name != "IF" && call.Name != "CASE" || !c.Server.Has(engine.PadsOnlyStoredChoice) {
		return false
	}
	choices := Choices(call)
	return slices.ContainsFunc(choices, func(choice query.Expr) bool {
		t := TypeOf(c, choice)
		return len(choices) > 1 && (!t.IsExact() || t.Scale != scale) || IsPaddedByStorage(c, choice, scale)
	})
}

// SizingSlots returns the literals that the declared length of e may follow.
func SizingSlots(e query.Expr) (slots []int) {
	seen := map[*query.Column]bool{}
	var visit func(query.Expr) bool
	visitItem := func(q query.Query, index int) {
		for _, leaf := range query.Leaves(q) {
			query.Walk(leaf.Items[index].Expr, visit)
		}
	}
	visit = func(node query.Expr) bool {
		switch node := node.(type) {
		case *query.Literal:
			slots = append(slots, node.Slot)
		case *query.ColumnRef:
			if column := node.Column; column.Source.Query != nil && !seen[column] {
				seen[column] = true
				visitItem(column.Source.Query, column.Index())
			}
		case *query.Subquery:
			if node.Kind == query.Scalar {
				visitItem(node.Query, 0)
			}
		}
		return !hasFixedLength(node)
	}
	query.Walk(e, visit)
	return slots
}

var truthOperators = []query.Operator{
	query.And, query.Or, query.Xor, query.Not, query.IsNull, query.IsTrue, query.IsFalse, query.In, query.Between, query.Like, query.Regexp,
}

// isTest reports whether e is an operator that gives a truth value.
func isTest(e query.Expr) bool {
	op, ok := e.(*query.Op)
	return ok && (op.Operator.IsComparison() || slices.Contains(truthOperators, op.Operator))
}

func hasFixedLength(e query.Expr) bool {
	switch e := e.(type) {
	case *query.Op:
		return isTest(e)
	case *query.Call:
		function, _ := query.LookUpFunction(e.Name)
		return function.Result == query.ResultInteger || function.Result == query.ResultDate || e.Name == query.FullTextSearch
	case *query.Aggregate:
		return e.Name == "COUNT"
	case *query.Subquery:
		return e.Kind != query.Scalar
	}
	return false
}

// IsComputed reports whether the block itself works e out for each row: it is
// neither a constant nor a stored column.
func IsComputed(server engine.Server, e query.Expr) bool {
	if column := query.AsColumn(e); column != nil {
		return isMergedExpression(server, column)
	}
	return !IsConstant(e)
}

// readsOneTable is true if a sort needs no temporary table under any plan.
func readsOneTable(server engine.Server, block *query.Select) bool {
	source, ok := block.From.(*query.Source)
	return ok && !slices.ContainsFunc(block.Where, isSemijoin) && (!Merges(server, source) || readsOneTable(server, query.FirstSelect(source.Query)))
}

// leavesYearToPlan finds where MySQL 8 may send YEAR() as an integer or as a
// YEAR, which some drivers turn into a date.
func leavesYearToPlan(statement *query.Statement) bool {
	block, ok := statement.Root.(*query.Select)
	return ok &&
		slices.ContainsFunc(block.Items, func(item *query.Item) bool { return isYearCall(statement.Server, item.Expr) }) &&
		StorageOf(statement) == PlanDecides
}

// StoresYear reports whether an item is a YEAR() that MySQL 8 makes an integer
// of, unless it sees that the statement has no rows.
func StoresYear(statement *query.Statement, item query.Expr) bool {
	return statement.Server.Has(engine.LeavesYearToPlan.Trait) && isYearCall(statement.Server, item) &&
		ItemStorage(statement.Server, item, StorageOf(statement)) == Stored
}

func isYearCall(server engine.Server, e query.Expr) bool {
	if column := query.AsColumn(e); column != nil && Merges(server, column.Source) {
		return isYearCall(server, query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	}
	call, ok := e.(*query.Call)
	return ok && call.Name == "YEAR"
}
