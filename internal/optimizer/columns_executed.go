package optimizer

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/vtgate"
)

// executedColumns is the original's result as the server describes it when it
// runs. A prepare shows something else if the rows pass through a temporary
// table: that drops key flags and table labels, and gives computed items new types.
type executedColumns struct {
	asked bool
	// columns is nil if the server could not be made to tell.
	columns []session.Column
}

// previewLimits are tried in turn. The server sends the definitions when it has
// made its plan and before it reads rows, so the first ones nearly always suffice.
var previewLimits = []time.Duration{3 * time.Millisecond, 12 * time.Millisecond, 50 * time.Millisecond, 200 * time.Millisecond, 800 * time.Millisecond}

// settleColumns fills in what the relay is to show for each column. It objects
// where the server has not told, or only its plan for each call could.
func (p *planning) settleColumns(rewritten *query.Statement, columns *vetted) (objection string) {
	if objection = p.learnExecuted(p.askExecuted); objection != "" {
		return objection
	}
	original, executed := p.original, p.executed.columns
	server, literals := original.Server, original.Literals
	before, after := facts.StorageOf(original), facts.StorageOf(rewritten)
	mixed := mixesOperators(original.Root) || mixesOperators(rewritten.Root)
	var kept []int
	columns.Executed = make([]*session.Executed, len(columns.Original))
	for i := range columns.Original {
		var slots []int
		for _, leaf := range query.Leaves(original.Root) {
			slots = append(slots, facts.SizingSlots(leaf.Items[i].Expr)...)
		}
		prepared, item := &columns.Original[i], query.FirstSelect(original.Root).Items[i].Expr
		stored := before != facts.Streamed || after != facts.Streamed || mixed || !isSelect(original.Root) && isBlob(*prepared)
		bound := slices.ContainsFunc(slots, literals.IsBound)
		switch {
		// A call that turns out to have no rows needs no temporary table, and says nothing of those that do.
		case executed[i].Type == mysql.MYSQL_TYPE_YEAR && facts.StoresYear(original, item):
			p.decision.expireIn(retryOriginal)
			return fmt.Sprintf("the server's plan for this call decides the type of column %d", i+1)
		// The flags differ where the server makes an inner join of an outer one as it runs.
		case !bound && (stored || len(slots) == 0 || executed[i].Flags != prepared.Flags):
			columns.Executed[i], kept = &session.Executed{Column: executed[i]}, append(kept, slots...)
		case (before == facts.PlanDecides || after == facts.PlanDecides) && facts.ItemStorage(server, item, facts.Stored) == facts.Stored &&
			(isRetyped(server, prepared) || bound && isSizedByLength(prepared)):
			return fmt.Sprintf("the server's plan would decide the type of column %d", i+1)
		case !bound:
			columns.Executed[i] = &session.Executed{Column: executed[i], Resized: true}
		}
	}
	for _, slot := range kept {
		literals.Exact(slot)
	}
	return ""
}

// learnExecuted asks once for each decision, and objects if there is no answer.
func (p *planning) learnExecuted(ask func() []session.Column) (objection string) {
	if !p.executed.asked {
		p.executed = executedColumns{asked: true, columns: ask()}
	}
	if p.executed.columns != nil {
		return ""
	}
	// The server may have been busy, or this call's values may have raised an error.
	p.decision.expireIn(retryOriginal)
	return "a preview did not show the columns that the original sends"
}

// mixesOperators reports whether a set operation has another among its branches.
// MariaDB then picks a temporary table by how the text is parenthesised.
func mixesOperators(q query.Query) bool {
	set, ok := q.(*query.SetOp)
	return ok && slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return !isSelect(branch) })
}

func isSelect(q query.Query) bool {
	_, is := q.(*query.Select)
	return is
}

// isBlob is true for the types that MariaDB widens with each union that they pass through.
func isBlob(column session.Column) bool {
	return column.Type >= mysql.MYSQL_TYPE_TINY_BLOB && column.Type <= mysql.MYSQL_TYPE_BLOB
}

func isSizedByLength(column *session.Column) bool {
	return column.Type == mysql.MYSQL_TYPE_LONGLONG || column.Type == mysql.MYSQL_TYPE_VAR_STRING
}

func (p *planning) askExecuted() []session.Column {
	if facts.StorageOf(p.original) != facts.Streamed {
		p.separateLimitZero()
	}
	if p.runsAsPrepared() {
		return p.originalColumns
	}
	return p.previewColumns()
}

// previewColumns returns nil if no preview can be believed. Where a stopped
// one can mislead, it counts only if one with a longer limit agrees.
func (p *planning) previewColumns() []session.Column {
	if p.Server().Has(engine.GatewayPlans) {
		return p.previewThroughGateway()
	}
	var earlier []session.Column
	for _, limit := range previewLimits {
		begun := time.Now()
		columns, err := p.preview(limit)
		if p.noteFault(err); err != nil {
			break
		}
		if len(columns) != len(p.originalColumns) {
			continue
		}
		if !p.Server().Has(engine.DescribesUnfinishedPlan) || time.Since(begun) < limit || slices.Equal(columns, earlier) {
			return columns
		}
		earlier = columns
	}
	return nil
}

// separateLimitZero keeps calls with LIMIT 0 apart, since the server makes no plan for them.
func (p *planning) separateLimitZero() {
	if limit := p.original.Root.Ending().Limit; limit != nil {
		p.original.Literals.Test(query.SlotKey("limit is 0", limit), func(values sqltext.Values) bool {
			return len(bytes.TrimLeft(values[limit.Slot].Raw, "0")) == 0
		})
	}
}

// runsAsPrepared reports whether the original is known to send the definitions that its prepare showed.
func (p *planning) runsAsPrepared() bool {
	if plan := p.gateway.plan; plan != nil && plan.Variant != vtgate.Unsharded {
		return false // The shards run other queries than the statement's own.
	}
	block, ok := p.original.Root.(*query.Select)
	if !ok {
		return false
	}
	if p.gateway.plan != nil && slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return source.Query != nil }) {
		return false // vtgate prepares a derived table without its DISTINCT and LIMIT.
	}
	// A merged table can bring a sort.
	server := p.Server()
	merges := func(source *query.Source) bool { return facts.Merges(server, source) }
	outer := func(join *query.Join) bool { return join.Outer }
	if slices.ContainsFunc(query.Sources(block.From), merges) || server.Has(engine.DefersJoinSimplification) && slices.ContainsFunc(query.Joins(block.From), outer) {
		return false
	}
	// EXPLAIN cannot settle the other cases: it hides a temporary table that MySQL sets up for groups and then does without.
	// MySQL also makes a join of a subquery under a negated OR, and may then sort through a temporary table.
	return facts.StorageOf(p.original) == facts.Streamed && (len(block.OrderBy) == 0 || !hasSubquery(block))
}

func hasSubquery(block *query.Select) (found bool) {
	block.EachExpr(func(place *query.Expr) { found = found || query.Has[*query.Subquery](*place) })
	return found
}

// preview starts the original, and has the server stop it after limit. It takes
// the client's own text, since even printing it anew can change a column's origin.
func (p *planning) preview(limit time.Duration) ([]session.Column, error) {
	r := p.request
	sql := r.sql
	if p.Server().Flavor == engine.MariaDB {
		return p.conn.Preview(fmt.Appendf(nil, "SET STATEMENT max_statement_time=%g FOR %s", limit.Seconds(), sql), r.params, limit)
	}
	at, found := mainSelect(sql, r.dialect)
	if !found {
		return nil, nil
	}
	// A SELECT takes one comment of hints, and of two time limits the first counts.
	rest, hinted := bytes.CutPrefix(bytes.TrimLeft(sql[at:], " \t\r\n"), []byte("/*+"))
	if !hinted {
		rest = append([]byte("*/ "), rest...)
	}
	return p.conn.Preview(fmt.Appendf(nil, "%s /*+ MAX_EXECUTION_TIME(%d) %s", sql[:at], limit.Milliseconds(), rest), r.params, limit)
}

// mainSelect returns the end of the one SELECT keyword whose time limit MySQL obeys.
func mainSelect(sql []byte, dialect sqltext.Dialect) (end int, found bool) {
	scanner := sqltext.NewScanner(sql, dialect)
	token := scanner.NextCode()
	if !token.Is(sql, "WITH") {
		for token.IsSymbol(sql, '(') {
			token = scanner.NextCode()
		}
		return token.End, token.Is(sql, "SELECT")
	}
	for depth, previous := 0, token; token.Kind != sqltext.End; previous, token = token, scanner.NextCode() {
		switch {
		case depth == 0 && token.Is(sql, "SELECT"):
			return token.End, true
		case depth == 0 && token.IsSymbol(sql, '(') && previous.IsSymbol(sql, ')'):
			return 0, false
		case token.IsSymbol(sql, '('):
			depth++
		case token.IsSymbol(sql, ')'):
			depth--
		}
	}
	return 0, false
}
