package optimizer

import (
	"bytes"
	"time"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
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

// Overhead is what the checks of each use add to the plan's time, where that is more than a round trip.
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
	plan, err := p.planOf(c.template.Fill(nil, r.values.AsLiterals(r.dialect)))
	if err != nil {
		return "vtgate refuses the rewritten text" + errorCode(err)
	}
	if fault := facts.ServerFault(c.statement) + facts.GatewayFault(c.statement, plan); fault != "" {
		return "the rewritten text would have " + fault
	}
	if plan.Routes() > 1 && readsMoreOften(c.statement, p.original) {
		return "the rewritten text would read a table twice, without a snapshot"
	}
	if c.columns, objection = p.describeRewritten(c.template); objection != "" {
		return objection
	}
	return compareStorage(p.original, c.statement, c.columns)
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
	if objection = p.describeOriginal(); objection != "" {
		return objection
	}
	if fault := facts.GatewayFault(p.original, p.gateway.plan); fault != "" {
		return "vtgate may answer the original wrongly, since it has " + fault
	}
	if len(p.originalColumns) != p.original.Root.Width() {
		return "vtgate sees other columns in it than the catalog does"
	}
	return ""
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
