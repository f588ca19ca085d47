package proxy

import (
	"errors"
	"time"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// The words of Statement.Ineligible.
const (
	ineligibleSeveral     = "multi_statement"
	ineligibleTooLong     = "too_long"
	ineligibleServer      = "unknown_server"
	ineligibleLocked      = "locked_tables"
	ineligibleTransaction = "transaction_settings"
	ineligibleParameters  = "parameters"
	ineligibleState       = "session_state"
)

// serverLost is the code that a client reports when its connection ends.
const serverLost = 2013

// unseen is what a text that the relay could not read may have done.
const unseen = sqltext.ChangesSettings | sqltext.ChangesParsing | sqltext.ChangesDatabase | sqltext.MakesTemporary

// started lets a statement be timed by the monotonic clock alone.
var started = time.Now()

// text is a statement's text, and what its keywords tell.
type text struct {
	sqltext.Summary
	sql   []byte
	whole bool
}

// request is a query, or an execution of a prepared statement.
type request struct {
	payload []byte
	whole   bool
	// prefix is what precedes a query's text.
	prefix   []byte
	prepared *prepared
}

func (c *connection) classify(sql []byte, whole bool) text {
	t := text{Summary: sqltext.Classify(sql, c.session.dialect()), sql: sql, whole: whole}
	if !whole && !t.Query {
		t.Effect |= sqltext.ChangesSettings | sqltext.ChangesParsing
	}
	return t
}

func (c *connection) query(payload []byte, whole bool) error {
	query, err := wire.ParseQuery(payload, c.capabilities)
	t := c.classify(query.SQL, whole)
	if err != nil {
		t.Effect = unseen
	}
	c.describeStatement(&t)
	c.statement.TraceParent = traceParent(query.Attributes)
	return c.runStatement(&t, &request{payload: payload, whole: whole, prefix: query.Prefix})
}

func traceParent(attributes []wire.Param) []byte {
	for _, attribute := range attributes {
		if string(attribute.Name) == "traceparent" {
			return attribute.Content()
		}
	}
	return nil
}

func (c *connection) describeStatement(t *text) {
	c.statement = Statement{SQL: t.sql, Dialect: c.session.dialect(), Eligible: t.Query}
	switch {
	case !t.whole:
		c.decline(ineligibleTooLong)
	case t.Several:
		c.decline(ineligibleSeveral)
	case !c.session.knowsServer:
		c.decline(ineligibleServer)
	case c.session.locked: // A rewrite may name a table in a way that was not locked.
		c.decline(ineligibleLocked)
	case c.session.next.isPending(): // An EXPLAIN would use the settings up.
		c.decline(ineligibleTransaction)
	case c.session.tracksTransaction:
		c.decline(ineligibleState)
	}
}

func (c *connection) decline(reason string) {
	if c.statement.Eligible {
		c.statement.Eligible, c.statement.Ineligible, c.statement.Params = false, reason, nil
	}
}

// runStatement takes a statement from the Adviser's advice to its Finish.
func (c *connection) runStatement(t *text, r *request) error {
	c.client.sequence = 1
	if answered, err := c.recallWarnings(t, r); answered || err != nil {
		return err
	}
	c.restoreFoundRows(t)
	c.session.mayEndTracking(t)
	c.session.beginStatement(c.statement.Eligible, r.prepared)
	if len(t.sql) > longCommandBytes { // Even looking it up takes a while.
		c.session.beginPlanning()
	}
	rewrite := c.advise()
	c.session.endPlanning()
	start, stalled := time.Since(started), c.client.socket.stalled
	err := c.answer(t, r, rewrite)
	c.outcome.ClientWait = c.client.socket.stalled - stalled
	c.outcome.Backend = time.Since(started) - start - c.outcome.ClientWait
	c.session.endStatement()
	if err == nil {
		err = c.session.releaseLocks()
	}
	c.followFoundRows(t, rewrite)
	c.settle(t)
	if err == nil {
		err = c.backend.Flush()
	}
	if err != nil && c.outcome.ErrorCode == 0 && !errors.Is(err, errUnfollowable) {
		c.outcome.ErrorCode = serverLost
	}
	c.finish()
	return err
}

func (c *connection) answer(t *text, r *request, rewrite *Rewrite) error {
	if rewrite != nil && c.session.failure == nil {
		var answered bool
		var err error
		if r.prepared != nil {
			answered, err = c.runTwin(r, rewrite)
		} else {
			answered, err = c.runRewrittenQuery(r.prefix, rewrite)
		}
		if err != nil {
			return err
		}
		if answered {
			return c.client.Skip()
		}
	}
	if err := c.session.releaseLocks(); err != nil {
		return err
	}
	switch {
	case c.session.failure != nil:
		return c.passFailure()
	case r.prepared != nil:
		return c.runPrepared(r)
	case t.Effect.Has(sqltext.Prepares) && t.whole && !t.Several:
		if err := c.forwardPrepare(r.payload); err != nil {
			return err
		}
		return c.passResponse(expectation{})
	}
	if id, kills := killedQuery(t, c.session.dialect()); kills {
		return c.exchangeKill(id)
	}
	return c.exchange()
}

// passFailure ends a statement whose preliminaries were killed, timed out or
// lost the connection. Running it now would undo the kill, or run it outside
// the transaction that the server has rolled back.
func (c *connection) passFailure() error {
	failure, final := c.session.failure, c.session.finalError
	c.session.failure, c.session.finalError = nil, nil
	if final == nil {
		return failure
	}
	c.outcome.ErrorCode = final.Code
	c.backend.Renumber(c.client.sequence)
	c.backend.Insert(wire.AppendError(c.scratch[:0], final))
	return c.client.Skip()
}

// settle books what a statement may have done, before its client hears of it.
func (c *connection) settle(t *text) {
	surprised := c.results > 1 && (!t.whole || !t.Effect.Has(sqltext.GivesManyResults))
	if surprised {
		c.session.apply(&sqltext.Summary{Effect: unseen}, false)
	}
	c.session.followIsolation(t, c.outcome.ErrorCode == 0)
	c.session.followTransaction(t, c.outcome.ErrorCode == 0)
	if t.Effect != 0 {
		c.session.apply(&t.Summary, c.outcome.ErrorCode == 0 && !surprised)
	}
	c.session.doubtSettings(c.outcome.Rewritten)
}
