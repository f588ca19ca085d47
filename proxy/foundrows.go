package proxy

import (
	"math"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// uncounted is the original of the rewrite that set what FOUND_ROWS() returns.
// That count includes the rows that a LIMIT skipped, and on MariaDB all those of
// a sorted UNION, so it can differ between two texts that give the same rows.
type uncounted struct {
	// sql is empty if the count is the one that a direct client would have.
	sql     []byte
	dialect sqltext.Dialect
	params  sqltext.Values
}

// restoreFoundRows runs the original ahead of a statement that may read its count.
func (c *connection) restoreFoundRows(t *text) {
	s, last := &c.session, &c.session.uncounted
	// The query would use up the settings that wait for a transaction.
	if len(last.sql) == 0 || s.next.isPending() || !sqltext.MayReadFoundRows(t.sql, s.dialect()) {
		return
	}
	sql := sqltext.WithLiterals(last.sql, last.dialect, last.params)
	*last = uncounted{}
	s.beginStatement(true, nil)
	defer s.endStatement()
	if s.send(wire.AppendQuery(nil, sql, c.capabilities)) != nil {
		return
	}
	// After any error but an interruption, the client's own statement still runs.
	if _, end, err := c.skipResult(nil); s.fail(err) == nil {
		_ = s.takeEnd(end)
	}
}

// followFoundRows notes which statement the count now comes from.
func (c *connection) followFoundRows(t *text, rewrite *Rewrite) {
	s, last := &c.session, &c.session.uncounted
	switch {
	case c.outcome.ErrorCode != 0:
	case c.outcome.Rewritten && c.mayCountOtherwise(t, rewrite):
		*last = uncounted{sql: append(reusable(last.sql), t.sql...), dialect: s.dialect(), params: c.statement.Params.Clone()}
	case len(last.sql) > 0 && (t.Query || sqltext.SetsFoundRows(t.sql, s.dialect(), s.mariaDB, s.version)):
		*last = uncounted{sql: reusable(last.sql)}
	}
}

func (c *connection) mayCountOtherwise(t *text, rewrite *Rewrite) bool {
	s := &c.session
	limited := s.state != nil && s.state.SelectLimit != math.MaxUint64 || sqltext.HasWord(t.sql, s.dialect(), "LIMIT")
	// MariaDB and MySQL 5.7 count a total that HAVING has dropped, if they saw while planning that there are no rows.
	dropsTotal := (s.mariaDB || s.version < 80000) && c.outcome.Rows == 0 && sqltext.HasWord(rewrite.SQL, s.dialect(), "HAVING")
	return (limited || dropsTotal) && !sqltext.HasWord(t.sql, s.dialect(), "SQL_CALC_FOUND_ROWS")
}
