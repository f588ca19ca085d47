package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// Storage says whether a result's rows pass through a temporary table. That
// retypes some computed items: a short BIGINT and YEAR() become an INT, and a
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
	case block.Distinct, len(block.GroupBy) > 0, len(block.OrderBy) > 0 && !block.Grouped() && !readsOneTable(statement.Server, block):
		return PlanDecides
	}
	return Streamed
}

// IsComputed reports whether the block itself works e out for each row: it is
// neither a constant nor a stored column.
func IsComputed(server stats.Server, e query.Expr) bool {
	if column := query.AsColumn(e); column != nil {
		return isMergedExpression(server, column)
	}
	return !IsConstant(e)
}

// readsOneTable is true if a sort needs no temporary table under any plan.
func readsOneTable(server stats.Server, block *query.Select) bool {
	source, ok := block.From.(*query.Source)
	return ok && !slices.ContainsFunc(block.Where, isSemijoin) && (!Merges(server, source) || readsOneTable(server, query.FirstSelect(source.Query)))
}

// leavesYearToPlan finds where MySQL 8 may send YEAR() as an integer or as a
// YEAR, which some drivers turn into a date.
func leavesYearToPlan(statement *query.Statement) bool {
	block, ok := statement.Root.(*query.Select)
	return ok && statement.Server.Version >= 80000 &&
		slices.ContainsFunc(block.Items, func(item *query.Item) bool { return isYearCall(statement.Server, item.Expr) }) &&
		StorageOf(statement) == PlanDecides
}

func isYearCall(server stats.Server, e query.Expr) bool {
	if column := query.AsColumn(e); column != nil && Merges(server, column.Source) {
		return isYearCall(server, query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	}
	call, ok := e.(*query.Call)
	return ok && call.Name == "YEAR"
}
