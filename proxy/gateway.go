package proxy

import (
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

// stateInTransaction returns a state under which nothing is rewritten, if a
// gateway's client is in a transaction or its statement would begin one. Any
// query of the proxy's own could add a shard to that transaction, which vtgate
// may answer by rolling it back.
func (s *clientSession) stateInTransaction() (*session.State, error) {
	if !s.knowsStatus {
		if _, err := s.Query([]byte("SELECT 1")); err != nil { // vtgate answers it itself.
			return nil, err
		}
	}
	if s.status.Has(wire.Autocommit) && !s.status.Has(wire.InTransaction) {
		return nil, nil
	}
	return s.intern(session.State{Database: s.database, Guard: "a transaction through vtgate"}), nil
}

// exceededResultLimit reports whether the error that is next is a gateway's refusal of too large a result.
func (c *connection) exceededResultLimit() bool {
	const longestReason = 1024
	if !c.session.pooled {
		return false
	}
	payload, err := c.backend.Hold(longestReason)
	return err == nil && engine.ExceedsResultLimit(wire.ParseError(payload).Message)
}
