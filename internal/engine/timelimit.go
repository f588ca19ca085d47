package engine

import (
	"fmt"
	"time"
)

// TimeLimit returns the assignment, for a SET, with which the server itself
// ends each SELECT that takes longer than limit.
func (s Server) TimeLimit(limit time.Duration) string {
	if s.Vitess != 0 {
		return fmt.Sprintf("query_timeout=%d", limit.Milliseconds())
	}
	if s.Flavor == MariaDB {
		return fmt.Sprintf("max_statement_time=%.3f", limit.Seconds())
	}
	return fmt.Sprintf("max_execution_time=%d", limit.Milliseconds())
}

// SelectWithin returns the start of a SELECT that has a time limit of its own.
// The limit covers waiting for locks, and is finer than MySQL's lock_wait_timeout.
func (s Server) SelectWithin(limit time.Duration) string {
	if s.Flavor == MariaDB {
		return "SET STATEMENT " + s.TimeLimit(limit) + " FOR SELECT"
	}
	return fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */", limit.Milliseconds())
}
