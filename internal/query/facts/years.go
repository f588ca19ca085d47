package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// Years says how a result's YEAR() items reach the client. MySQL 8 sends the
// type YEAR, which some drivers turn into a date, unless the value has passed
// through the block's temporary table, which makes an integer of it. A prepare
// shows YEAR either way, so vetting cannot tell.
type Years uint8

// The ways.
const (
	YearsAbsent Years = iota
	YearsDirect
	YearsStored
	YearsUnsure
)

// YearsOf must be the same, and sure, for a statement and its rewrite.
func YearsOf(statement *query.Statement) Years {
	block, ok := statement.Root.(*query.Select)
	if !ok || statement.Server.Flavor != stats.MySQL || statement.Server.Version < 80000 {
		return YearsAbsent
	}
	years := slices.DeleteFunc(ItemExprs(block), func(e query.Expr) bool { return !isYearCall(statement.Server, e) })
	switch {
	case len(years) == 0:
		return YearsAbsent
	// No index gives the order of a function's values.
	case slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return isYearCall(statement.Server, key) }):
		return YearsStored
	case block.Distinct && !block.Grouped() && !UniqueResult(statement.Context, block, ItemExprs(block)):
		return YearsStored
	case block.Distinct, len(block.GroupBy) > 0, block.Windowed(), len(block.OrderBy) > 0 && !readsOneTable(block):
		return YearsUnsure
	}
	return YearsDirect
}

func isYearCall(server stats.Server, e query.Expr) bool {
	if column := query.AsColumn(e); column != nil && Merges(server, column.Source) {
		return isYearCall(server, query.FirstSelect(column.Source.Query).Items[column.Index()].Expr)
	}
	call, ok := e.(*query.Call)
	return ok && call.Name == "YEAR"
}

// readsOneTable is true if a sort needs no temporary table under any plan.
func readsOneTable(block *query.Select) bool {
	source, ok := block.From.(*query.Source)
	return ok && source.IsBase() && !slices.ContainsFunc(block.Where, isSemijoin)
}
