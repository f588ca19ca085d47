package optimizer

import (
	"errors"
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Rewrite is a plan made ready for one call.
type Rewrite struct {
	SQL                 []byte
	Params              []sqltext.Param
	Original, Rewritten []session.Column
	Executed            []*session.Executed
	Confirm             func() bool
}

// vetCandidates keeps the candidates that the server prepares with the
// original's columns. Pruning must not turn an invalid or forbidden query into
// a result, so the original is prepared first.
func (p *planning) vetCandidates(candidates []*candidate) []*candidate {
	var kept []*candidate
	for _, c := range candidates {
		if len(kept) >= max(p.Race, 1) || p.fault != nil || p.decision.Reason == OriginalFails {
			break
		}
		if objection := p.vetCandidate(c); objection == "" {
			kept = append(kept, c)
		} else if p.decision.Reason != OriginalFails && c.chosen {
			p.decision.Reason, p.decision.Detail = RewriteRejected, objection
		}
	}
	if len(kept) == 0 && p.decision.Reason == RewriteRejected {
		p.decision.expireIn(retryRewrite)
	}
	return kept
}

func (p *planning) vetCandidate(c *candidate) (objection string) {
	if p.Server().Has(engine.GatewayPlans) && p.conn != nil {
		return p.vetThroughGateway(c)
	}
	var err error
	if c.template, err = c.statement.Print(); err != nil {
		return err.Error()
	}
	if fault := facts.RewriteFault(p.original, c.statement); fault != "" {
		return "the rewritten text would have " + fault
	}
	r := p.request
	r.values = append(r.values[:0], p.original.Literals.Peek()...)
	if p.conn == nil {
		return ""
	}
	if objection = p.checkMarkers(); objection != "" {
		return objection
	}
	if p.checkTables() != nil {
		return Unverified
	}
	if objection = p.describeOriginal(); objection != "" {
		return objection
	}
	if c.columns, objection = p.describeRewritten(c.template); objection != "" {
		return objection
	}
	if objection = compareStorage(p.original, c.statement, c.columns); objection != "" {
		return objection
	}
	return p.settleColumns(c.statement, c.columns)
}

// checkMarkers objects to a marker that the server would prepare, and refuse in a text query.
func (p *planning) checkMarkers() (objection string) {
	r := p.request
	if len(r.params) == 0 && !p.forPeople && slices.ContainsFunc(r.shape.Values, func(value sqltext.Value) bool { return value.Bound }) {
		p.decision.Reason, p.decision.Detail = OriginalFails, "it has a marker and is not prepared"
		return OriginalFails
	}
	return ""
}

func (p *planning) describeOriginal() (objection string) {
	if p.originalColumns != nil {
		return ""
	}
	if objection = p.planOriginal(); objection != "" {
		return objection
	}
	var err error
	if p.originalColumns, err = p.describeText(p.request.sql); err != nil {
		return p.originalFails(err)
	}
	return ""
}

func (p *planning) originalFails(err error) (objection string) {
	p.noteFault(err)
	p.decision.Reason, p.decision.Detail = OriginalFails, "the server refuses the statement itself"+errorCode(err)
	p.decision.expireIn(retryOriginal)
	return OriginalFails
}

func (p *planning) describeRewritten(template *sqltext.Template) (columns *vetted, objection string) {
	rewritten, err := p.describeText(template.Fill(nil, p.request.values))
	if err != nil {
		p.noteFault(err)
		return nil, "the server refuses the rewritten text" + errorCode(err)
	}
	return &vetted{Original: p.originalColumns, Rewritten: rewritten, byClient: !p.request.Borrowed}, compareColumns(p.originalColumns, rewritten)
}

func errorCode(err error) string {
	if serverError, ok := errors.AsType[*session.ServerError](err); ok {
		return fmt.Sprintf(" with error %d", serverError.Code)
	}
	return ""
}

// isVerdict reports whether the same text would meet the same error again.
func isVerdict(err error) bool {
	serverError, ok := errors.AsType[*session.ServerError](err)
	return ok && !engine.IsTransient(serverError.Code)
}

// Admit makes the checks that each use of a plan needs, on the client's own
// connection, and renders it. A reason says why the original must be sent.
// fresh says that the decision was made for this very call.
func (p *Plan) Admit(r *Request, conn session.Conn, fresh bool) (rewrite Rewrite, reason string) {
	if p.setAside.Load() {
		return Rewrite{}, SetAside
	}
	if p.textOnly && r.Prepared {
		return Rewrite{}, NoRewrite
	}
	if p.decision.columnsUnseen {
		p.decision.expires.Store(1) // The next call will show them.
		return Rewrite{}, NotPlanned
	}
	if client, isClient := conn.(session.Client); isClient {
		var err error
		if rewrite.Confirm, err = p.check.Begin(client); err != nil {
			return Rewrite{}, unverifiedReason(err)
		}
	}
	rewrite.SQL, rewrite.Params = p.Render(r)
	columns := p.columns.Load()
	if !fresh || !columns.byClient {
		if columns, reason = p.recheck(r, conn, rewrite.SQL); reason != "" {
			return Rewrite{}, reason
		}
	} else { // The locks have been held since the vetting.
		own := *columns
		own.revision = p.check.Revision()
		p.columns.Store(&own)
	}
	rewrite.Original, rewrite.Rewritten, rewrite.Executed = columns.Original, columns.Rewritten, columns.Executed
	return rewrite, ""
}

func (p *Plan) recheck(r *Request, conn session.Conn, sql []byte) (columns *vetted, reason string) {
	columns = p.columns.Load()
	revision := p.check.Revision()
	current := columns.byClient && columns.revision == revision
	if current && !p.dropsReference {
		return columns, ""
	}
	// A grant can be revoked at any time, and the rewritten text would not miss it.
	original, err := describeWithin(conn, r.sql, p.decision.server, len(columns.Original))
	if err != nil {
		return nil, OriginalFails
	}
	if current {
		return columns, ""
	}
	if columns.outdatedBy(original) {
		p.decision.expires.Store(1)
		return nil, DefinitionChanged
	}
	rewritten, err := describeWithin(conn, sql, p.decision.server, len(columns.Original))
	if err != nil && !isVerdict(err) {
		return nil, ConnectionFault
	}
	if err != nil || compareColumns(original, rewritten) != "" {
		p.SetAside()
		return nil, RewriteRejected
	}
	columns = &vetted{Original: original, Rewritten: rewritten, byClient: true, revision: revision, Executed: columns.Executed}
	p.columns.Store(columns)
	return columns, ""
}
