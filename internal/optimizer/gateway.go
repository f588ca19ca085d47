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

// directed is the decision for a statement with a directive to vtgate. Comments
// are no part of a shape, and a rewritten text would have this one in another place.
var directed = refusal("gateway_directive", "it has a directive for vtgate", true)

func hasDirective(server engine.Server, sql []byte) bool {
	return server.Vitess != 0 && bytes.Contains(sql, []byte(engine.GatewayDirective))
}

// gatewayVetting is what has been asked of vtgate about the original.
type gatewayVetting struct {
	plan      *vtgate.Operator
	done      bool
	objection string
}

// PlansApart reports whether statements are to be planned only on the proxy's own
// connections. vtgate drops one over some texts that it is asked to plan or prepare.
func (o *Optimizer) PlansApart() bool {
	snapshot := o.provider.Snapshot()
	return snapshot != nil && snapshot.Server().Has(engine.GatewayPlans)
}

// Overhead is what the check of each use adds to the plan's time, where that is more than a round trip.
func (p *Plan) Overhead() time.Duration { return p.check.Overhead() }

// vetThroughGateway is vetCandidate behind vtgate, which prepares even a text
// that it cannot plan. So it is asked for the plans of both, and these also show
// which parts it would compute itself, and might get wrong.
func (p *planning) vetThroughGateway(c *candidate) (objection string) {
	r := p.request
	r.values = append(r.values[:0], p.original.Literals.Peek()...)
	if objection = p.vetOriginalThroughGateway(); objection != "" {
		return objection
	}
	// vtgate names a column after its own spelling of the expression.
	for i, item := range query.FirstSelect(c.statement.Root).Items {
		item.Name = p.originalColumns[i].Name
	}
	var err error
	if c.template, err = c.statement.Print(); err != nil {
		return err.Error()
	}
	if fault := facts.RewriteFault(p.original, c.statement); fault != "" {
		return "the rewritten text would have " + fault
	}
	if c.gatewayPlan, objection = p.soundPlanOf(c.statement, c.template.Fill(nil, r.values.AsLiterals(r.dialect))); objection != "" {
		return objection
	}
	if p.movesPaddedText(c, c.gatewayPlan) {
		return "vtgate tells 'a' from 'a ', and would group or sort text that MySQL does for the original, or the reverse"
	}
	if c.columns, objection = p.describeRewritten(c.template); objection != "" {
		return objection
	}
	if objection = compareStorage(p.original, c.statement, c.columns); objection != "" {
		return objection
	}
	if objection = p.settleColumns(c.statement, c.columns); objection != "" {
		return objection
	}
	// Its prepare leaves out what keeps a derived table apart, and MySQL then spells a name as that table does.
	if !slices.EqualFunc(p.originalColumns, p.executed.columns, func(a, b session.Column) bool { return a.Name == b.Name }) {
		return "vtgate names a column otherwise than its prepare shows"
	}
	return ""
}

// soundPlanOf returns vtgate's plan for a rewritten text, unless it may answer wrongly under that.
func (p *planning) soundPlanOf(statement *query.Statement, sql []byte) (plan *vtgate.Operator, objection string) {
	if fault := facts.GatewayFault(statement, nil); fault != "" {
		return nil, "the rewritten text would have " + fault
	}
	plan, err := p.planOf(sql)
	if err != nil {
		return nil, "vtgate refuses the rewritten text" + errorCode(err)
	}
	if fault := facts.GatewayFault(statement, plan); fault != "" {
		return nil, "the rewritten text would have " + fault
	}
	if plan.Routes() > 1 && readsMoreOften(statement, p.original) {
		return nil, "the rewritten text would read a table twice, without a snapshot"
	}
	return plan, ""
}

// garbles reports whether vtgate spoils a prepared statement's rows under this plan, if there is one, or the original's.
func (p *planning) garbles(plan *vtgate.Operator) bool {
	return plan != nil && (plan.Has("Projection") || p.gateway.plan.Has("Projection")) && slices.ContainsFunc(p.originalColumns, isNarrowNumber)
}

// movesPaddedText also counts a new plan within the shards, which decides the spelling that stands for a group.
// Hints for a join across shards pass, since each shard still groups its rows by the join's key and by the text.
func (p *planning) movesPaddedText(c *candidate, plan *vtgate.Operator) bool {
	own := p.gateway.plan
	regroups := (!own.IsWhole() || !plan.IsWhole()) && (c.variant.Changed() || own.Routes() == 1)
	return regroups && (facts.GroupsPaddedText(p.original) || facts.GroupsPaddedText(c.statement)) ||
		own.Has("Sort") != plan.Has("Sort") && facts.SortsPaddedText(p.original)
}

// isNarrowNumber is true for the types that vtgate's Projection widens to eight
// bytes without saying so, which shifts the rest of a row in the binary protocol.
func isNarrowNumber(column session.Column) bool {
	return slices.Contains([]byte{
		mysql.MYSQL_TYPE_TINY, mysql.MYSQL_TYPE_SHORT, mysql.MYSQL_TYPE_INT24, mysql.MYSQL_TYPE_LONG, mysql.MYSQL_TYPE_YEAR, mysql.MYSQL_TYPE_FLOAT,
	}, column.Type)
}

func (p *planning) vetOriginalThroughGateway() (objection string) {
	if p.gateway.done {
		return p.gateway.objection
	}
	defer func() { p.gateway.done, p.gateway.objection = true, objection }()
	if objection = p.checkMarkers(); objection != "" {
		return objection
	}
	if p.checkTables() != nil {
		return Unverified
	}
	fault := facts.GatewayFault(p.original, nil)
	if fault == "" {
		if objection = p.planOriginal(); objection != "" {
			return objection
		}
		fault = facts.GatewayFault(p.original, p.gateway.plan)
	}
	// This comes first, since vtgate drops the connection over preparing some of those forms.
	if fault != "" {
		p.decision.Detail = "vtgate's own answer depends on its plan for " + fault
		return p.decision.Detail
	}
	if objection = p.describeOriginal(); objection != "" {
		return objection
	}
	if len(p.originalColumns) != p.original.Root.Width() {
		return "vtgate sees other columns in it than the catalog does"
	}
	return ""
}

// planOriginal objects if there is a gateway, and it refuses the original.
func (p *planning) planOriginal() (objection string) {
	if p.gateway.plan != nil || !p.Server().Has(engine.GatewayPlans) {
		return ""
	}
	var err error
	if p.gateway.plan, err = p.planOf(sqltext.WithLiterals(p.request.sql, p.request.dialect, p.request.params)); err != nil {
		return p.originalFails(err)
	}
	return ""
}

// describeWithin prepares a text that has so many columns. vtgate's prepare may
// show more: the keys that it adds to sort by, and drops when it runs.
func describeWithin(conn session.Conn, sql []byte, server engine.Server, width int) ([]session.Column, error) {
	columns, err := conn.Describe(sql)
	if server.Has(engine.GatewayPlans) {
		columns = columns[:min(len(columns), width)]
		// It runs a query without rows to learn them, where a temporary table gives a date a character set.
		for i, column := range columns {
			if column.Type == mysql.MYSQL_TYPE_DATE || column.Type == mysql.MYSQL_TYPE_DATETIME || column.Type == mysql.MYSQL_TYPE_TIMESTAMP {
				const binary = 63
				columns[i].Collation = binary
			}
		}
	}
	return columns, err
}

func (p *planning) describeText(sql []byte) ([]session.Column, error) {
	if p.original == nil {
		return p.conn.Describe(sql)
	}
	return describeWithin(p.conn, sql, p.Server(), p.original.Root.Width())
}

// gatewayPreviewLimit is how long the original may run to show its columns.
const gatewayPreviewLimit = 500 * time.Millisecond

// previewThroughGateway has to run the original to its end, since vtgate sends
// nothing before. A client's own call spares that. For a slow original without
// one, the prepare's columns do for trials, but no client is shown them.
func (p *planning) previewThroughGateway() []session.Column {
	r := p.request
	// A table may have changed since that call.
	if len(r.Sent) > 0 && compareColumns(p.originalColumns, r.Sent) == "" {
		return r.Sent
	}
	at, found := mainSelect(r.sql, r.dialect)
	if !found {
		return nil
	}
	sql := fmt.Appendf(nil, "%s %s QUERY_TIMEOUT_MS=%d */%s", r.sql[:at], engine.GatewayDirective, gatewayPreviewLimit.Milliseconds(), r.sql[at:])
	columns, err := p.conn.Preview(sql, r.params, gatewayPreviewLimit)
	switch p.noteFault(err); {
	case err == nil && columns == nil:
		p.decision.columnsUnseen = true
		return p.originalColumns
	case len(columns) != len(p.originalColumns):
		return nil
	}
	return columns
}

// planOf asks vtgate how it would run a text that has no markers.
func (p *planning) planOf(sql []byte) (*vtgate.Operator, error) {
	rows, err := p.conn.Query(append([]byte(vtgate.Explain), sql...))
	if p.noteFault(err); err != nil {
		return nil, err
	}
	return vtgate.ReadPlan(rows.Values)
}

// readsMoreOften reports whether a table is named more often in one statement than in the
// other. Between two queries to a shard a row can change, and so be found twice or not at all.
func readsMoreOften(statement, than *query.Statement) bool {
	reads := map[uint64]int{}
	count := func(st *query.Statement, by int) {
		query.EachSelect(st.Root, func(block *query.Select) {
			for _, source := range query.Sources(block.From) {
				if source.IsBase() {
					reads[source.Table.Definition] += by
				}
			}
		})
	}
	count(statement, 1)
	count(than, -1)
	for _, surplus := range reads {
		if surplus > 0 {
			return true
		}
	}
	return false
}
