package proxy

import (
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/wire"
)

// The words of Outcome.Fallback.
const (
	fallbackError      = "error"
	fallbackColumns    = "columns"
	fallbackTooLong    = "too_long"
	fallbackTwinLimit  = "twin_limit"
	fallbackParameters = "parameters"
	fallbackState      = "session_state"
	fallbackUnverified = "unverified"
)

// runRewrittenQuery reports whether the client has had its answer.
func (c *connection) runRewrittenQuery(prefix []byte, rewrite *Rewrite) (answered bool, err error) {
	if !c.session.fits(len(prefix) + len(rewrite.SQL)) {
		c.outcome.Fallback = fallbackTooLong
		return false, nil
	}
	c.scratch = append(append(c.scratch[:0], prefix...), rewrite.SQL...)
	if err := c.backend.command(c.scratch); err != nil {
		return false, err
	}
	held, err := c.holdResult(nil, false)
	if err != nil {
		return false, err
	}
	return c.passRewritten(held, rewrite)
}

// passRewritten shows the client a rewritten statement's result under the
// original's labels, or discards it so that the original can run.
func (c *connection) passRewritten(held heldResult, rewrite *Rewrite) (answered bool, err error) {
	definitions, retyper, usable := restoreColumns(held.definitions, rewrite, c.capabilities, c.session.convertsResults())
	cause := fallbackColumns
	if usable && rewrite.Confirm != nil && !held.next.IsError() {
		c.stepAside()
		usable, cause = rewrite.Confirm(), fallbackUnverified
	}
	if !usable && len(held.definitions) > 0 {
		if held.next, err = c.skipRows(); err != nil {
			return false, err
		}
	}
	failed, code := held.next.IsError(), held.next.ErrorCode()
	switch {
	case failed && (!engine.IsInterruption(code) || c.exceededResultLimit()):
		c.outcome.Fallback, c.outcome.FallbackCode = fallbackError, code
		return false, c.backend.Skip()
	case !failed && !usable:
		c.outcome.Fallback = cause
		return false, c.backend.Skip()
	}
	c.outcome.Rewritten = true
	c.backend.Renumber(c.client.sequence)
	if len(definitions) == 0 {
		_, err = c.passEnd(held.next)
		return true, err
	}
	c.sawColumns = true
	c.insertColumns(definitions)
	if held.separator != nil {
		if c.session.suspended {
			hideTransaction(wire.Packet{Head: held.separator, Length: len(held.separator)})
		}
		c.backend.Insert(held.separator)
	}
	if retyper != nil && c.statement.Prepared {
		if err := c.passRetypedRows(retyper); err != nil {
			return true, err
		}
	}
	more, err := c.passRows()
	if more && err == nil {
		return true, wire.ErrMalformed
	}
	return true, err
}
