package shadow

import (
	"errors"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

// snapshot is a read-only transaction in which time stands still. Behind a
// gateway there is none, and the statements merely run one after the other.
type snapshot struct {
	conn  *account.Conn
	trial *Trial
	// clockRuns is set where MariaDB's secure_timestamp forbids fixing NOW().
	clockRuns bool
	// countsRows makes FOUND_ROWS() part of each answer.
	countsRows bool
	// cacheIsOn says that clients may get the original from a query cache.
	cacheIsOn bool
}

func (s *snapshot) begin() error {
	if s.trial.Server.Has(engine.PooledSessions) {
		s.clockRuns = true
		return nil
	}
	// The server's own limit ends a statement even if the proxy dies first.
	const grace = 2 * time.Second
	settings := s.trial.Server.TimeLimit(s.trial.Timeout + grace)
	if s.trial.Server.Has(engine.QueryCache) {
		settings += ", query_cache_type=OFF"
	}
	if err := run(s.conn, "SET SESSION lock_wait_timeout=1, "+settings); err != nil {
		return err
	}
	err := run(s.conn, "SET timestamp=UNIX_TIMESTAMP(SYSDATE(6))")
	if s.clockRuns = isRefusal(err); err != nil && !s.clockRuns {
		return err
	}
	if err := run(s.conn, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"); err != nil {
		return err
	}
	return run(s.conn, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
}

func (s *snapshot) end() error {
	if s.trial.Server.Has(engine.PooledSessions) {
		return nil
	}
	if err := run(s.conn, "ROLLBACK"); err != nil || s.clockRuns {
		return err
	}
	return run(s.conn, "SET timestamp=DEFAULT")
}

// isRefusal reports whether err is the server's own answer to a statement.
func isRefusal(err error) bool {
	_, answered := errors.AsType[*session.ServerError](err)
	return answered && !errors.Is(err, account.ErrGaveWay)
}

// measure runs a statement and sums up its answer.
func (s *snapshot) measure(statement Statement, limit time.Duration) (a *answer, err error) {
	a = &answer{statement: statement}
	a.columns, a.elapsed, err = s.stream(statement, limit, func(_ []session.Column, r row) { a.add(r) })
	if err == nil && s.countsRows {
		a.foundRows, err = s.conn.Value("SELECT FOUND_ROWS() LIMIT 1")
	}
	return a, err
}

// revisit passes an answer's rows again.
func (s *snapshot) revisit(a *answer, visit func(row)) error {
	if a.isWhole() {
		a.replay(visit)
		return nil
	}
	_, _, err := s.stream(a.statement, s.trial.Timeout, func(_ []session.Column, r row) { visit(r) })
	return err
}

func (s *snapshot) stream(statement Statement, limit time.Duration, visit func([]session.Column, row)) ([]session.Column, time.Duration, error) {
	reader := rowReader{visit: visit}
	elapsed, err := s.conn.Stream(statement, limit, &reader)
	if err == nil {
		err = reader.err
	}
	return reader.columns, elapsed, err
}

// groupsLoosely asks the server whether a statement selects a column that its
// GROUP BY does not determine, which lets it take the value from any row.
func (s *snapshot) groupsLoosely(statement Statement) (bool, error) {
	if s.trial.State.HasMode("ONLY_FULL_GROUP_BY") {
		return false, nil
	}
	if s.trial.Server.Has(engine.GatewayPlans) {
		return true, nil // What the shards refuse says nothing of the groups that the gateway makes.
	}
	if err := run(s.conn, "SET @mode=@@sql_mode, sql_mode=CONCAT(@@sql_mode, ',ONLY_FULL_GROUP_BY')"); err != nil {
		s.conn.Close()
		return false, err
	}
	_, refusal := s.conn.Describe(statement.SQL)
	err := run(s.conn, "SET sql_mode=@mode")
	if err != nil {
		s.conn.Close()
	}
	return refusal != nil, err
}
