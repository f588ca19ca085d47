package optimizer

import (
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

// planning is the work on one miss.
type planning struct {
	*Settings
	moment
	request   *Request
	freshness *freshness
	provider  stats.Provider
	// conn is nil when explaining from a catalog file.
	conn  session.Conn
	known Known
	// tables holds what the catalog said of each of the decision's lookups.
	tables []*stats.Table
	// forPeople keeps the literals in the texts.
	forPeople bool

	decision  *Decision
	original  *query.Statement
	model     *cost.Model
	estimator estimator
	options   rewrite.Options
	// originalColumns is the original's result, once it has been prepared.
	originalColumns []session.Column
	executed        executedColumns
	gateway         gatewayVetting
	// fault is why the decision cannot be trusted beyond this call.
	fault    error
	verified bool
	// bound are the tables that the original reads.
	bound []*schema.Table
	// band names the range of literals, as the search left it.
	band string
}

const nothingGains = "no rule or hint gains"

func newDecision(r *Request, database string) *Decision {
	return &Decision{Digest: r.Digest(database), Database: database, Text: r.Redacted(), Reason: NoRewrite, Detail: nothingGains}
}

func (d *Decision) decline(declined *bind.Declined) {
	d.Reason, d.Detail, d.Declined = string(declined.Reason), declined.Detail, true
}

// screen returns a decision if the tokens alone settle it.
func (s *Settings) screen(r *Request, database string) *Decision {
	readsTable, declined := bind.Screen(&r.shape, s.Limits.MaxNesting)
	if declined == nil && readsTable {
		return nil
	}
	decision := newDecision(r, database)
	if declined != nil {
		decision.decline(declined)
	}
	return decision.described()
}

// Server and Definition make the planning the binder's catalog, so that the
// decision knows every answer that it rests on.
func (p *planning) Server() engine.Server { return p.snapshot.Server() }

func (p *planning) Definition(database, name string) *schema.Table {
	if table := p.table(database, name); table != nil {
		return table.Table
	}
	return nil
}

func (p *planning) table(database, name string) *stats.Table {
	for i, l := range p.decision.lookups {
		if l.schema == database && l.name == name {
			return p.tables[i]
		}
	}
	table := p.snapshot.Table(database, name)
	// The table may be new, or the catalog may not have come to it yet.
	if table == nil && p.provider.Refresh(schema.Name{Schema: strings.Clone(database), Table: strings.Clone(name)}) {
		if next := p.provider.Snapshot(); next != nil && next.ServerName() == p.snapshot.ServerName() {
			p.snapshot, table = next, next.Table(database, name)
		}
	}
	p.decision.lookups = append(p.decision.lookups, lookup{strings.Clone(database), strings.Clone(name), versionOf(table)})
	p.tables = append(p.tables, table)
	return table
}

// plan makes a decision. keep says that it holds beyond this call.
func (o *Optimizer) plan(p *planning) (decision *Decision, keep bool) {
	p.decision, p.freshness = newDecision(p.request, p.state.Database), &o.freshness
	p.provider, p.decision.server = o.provider, p.Server()
	p.decision.generation.Store(p.snapshot.Generation())
	defer func() {
		if cause := recover(); cause == (query.OverBudget{}) {
			decision, keep = newDecision(p.request, p.state.Database), true
			decision.decline(&bind.Declined{Reason: bind.TooComplex, Detail: "planning it would take too long"})
			decision.server, decision.lookups = p.decision.server, p.decision.lookups
		} else if cause != nil {
			// A panic's own text could quote a literal.
			o.log.Error("planning failed, so the statement is left alone", "statement", p.decision.Text,
				"panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			decision, keep = newDecision(p.request, p.state.Database), true
			decision.Reason, decision.Detail, decision.Declined = InternalError, "planning failed", true
			decision.expireIn(retryRewrite)
		}
		decision.described().revision = p.known.Revision
	}()
	p.run()
	p.addProposals()
	for _, table := range p.decision.Tables {
		o.provider.Touch(table)
	}
	return p.decision, p.fault == nil || p.giveUp()
}

func (p *planning) run() {
	d := p.decision
	// A shape with known recipes is planned even if the look-up has screened it out.
	if len(p.known.Recipes) > 0 {
		if _, declined := bind.Screen(&p.request.shape, p.Limits.MaxNesting); declined != nil {
			d.decline(declined)
			return
		}
	}
	original, declined := bind.Bind(&p.request.shape, p.state, p)
	if declined != nil {
		d.decline(declined)
		if declined.Reason == bind.SessionState {
			d.state = p.state
		}
		// Another position in ORDER BY may well be valid.
		if declined.Reason == bind.UnknownColumn {
			d.program = original.Literals.Program()
		}
		return
	}
	p.begin(original)
	if p.forPeople {
		p.model.Thorough()
	} else {
		p.options.Deadline = time.Now().Add(p.searchTime())
	}
	// The relay may run an original besides its rewrite, and a function must not write twice.
	if original.OpaqueView {
		d.Reason, d.Detail = OpaqueView, "one of its views cannot be read, and may hide a side effect"
		p.conclude(nil)
		return
	}
	if fault := facts.ServerFault(original); fault != "" {
		d.Detail = "the server's own answer depends on its plan for " + fault
		p.conclude(nil)
		return
	}
	if p.replayInstead() {
		return
	}
	kept := p.vetCandidates(p.candidates())
	// The client may have rights on a view and none on its tables.
	if len(kept) == 0 && d.Reason == RewriteRejected && slices.ContainsFunc(original.Tables, isView) {
		p.options.KeepViews = true
		kept = p.vetCandidates(p.candidates())
	}
	if dependence := facts.PlanDependence(original); len(kept) == 0 && d.Detail == nothingGains && dependence != "" {
		d.Detail = "it keeps its plan, since its values depend on " + dependence
	}
	// Replays may split a band further, but the evidence is kept under this name.
	p.band = original.Literals.Program().BandName()
	d.Lapsed = map[string]string{}
	p.conclude(p.withFootprints(p.withReplays(kept)))
}

// searchTime is longer where no client waits. A search that is cut short is not taken up again, so its loss lasts.
func (p *planning) searchTime() time.Duration {
	const inBackground = 4
	if p.request.Borrowed {
		return inBackground * p.Limits.PlanningTime
	}
	return p.Limits.PlanningTime
}

func isView(table *schema.Table) bool { return table.View != nil }

func (p *planning) conclude(kept []*candidate) {
	d, original := p.decision, p.original
	if d.Tables, d.OpaqueView = original.Tables, original.OpaqueView; len(kept)+len(p.known.Recipes) > 0 {
		d.Determinism = facts.DeterminismOf(original)
	}
	d.Columns = columnNames(original)
	d.AwaitsStatistics = slices.ContainsFunc(p.tables, func(t *stats.Table) bool { return t != nil && t.View == nil && t.Stats == nil })
	d.program = original.Literals.ProgramWithoutBinding()
	if len(kept) > 0 || d.Reason != NoRewrite || original.DistrustedKey || len(d.Lapsed) > 0 {
		d.state = p.state
	}
	if len(kept) == 0 {
		return
	}
	d.program = original.Literals.Program()
	for _, c := range kept {
		plan := p.describe(c)
		plan.Footprint, d.Plans = c.footprint, append(d.Plans, plan)
	}
	d.Limited = p.request.isLimited()
	d.Offer = p.offer(p.band)
	if d.Chosen() != nil {
		d.Reason, d.Detail = "", ""
	}
}

// begin sets the rules and the cost model up for a bound statement.
func (p *planning) begin(original *query.Statement) {
	p.bound = slices.Clone(original.Tables)
	p.original, p.model = original, cost.New(p.snapshot, p.Cost)
	p.estimator = estimator{p.model, p.snapshot, p.Cost, map[*query.Statement]cost.Estimate{}}
	p.options = rewrite.Options{Config: p.Rules, Estimator: p.estimator, Summaries: sync.OnceValue(p.freshSummaries), Force: p.Force}
}

// explain is the cost model's way to ask the server for its own plan.
func (p *planning) explain(statement *query.Statement) (*session.Rows, error) {
	if err := p.checkTables(); err != nil {
		return nil, err
	}
	bare := *statement
	bare.Settings = nil
	template, err := bare.Print()
	if err != nil {
		return nil, err
	}
	var sql []byte
	if len(statement.Settings) > 0 {
		sql = fmt.Appendf(sql, "SET STATEMENT %s FOR ", strings.Join(statement.Settings, ", "))
	}
	sql = template.Fill(append(sql, "EXPLAIN FORMAT=TRADITIONAL "...), statement.Literals.Peek().AsLiterals(p.request.dialect))
	rows, err := p.conn.Query(sql)
	p.noteFault(err)
	return rows, err
}

// noteFault remembers an error that is not the server's verdict on a text.
func (p *planning) noteFault(err error) {
	if err != nil && p.fault == nil && !isVerdict(err) {
		p.fault = err
	}
}
