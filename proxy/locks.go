package proxy

import (
	"cmp"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/wire"
)

// A metadata lock lasts as long as its transaction. For a client that has none
// open, the relay turns autocommit off from the check of the definitions to the
// end of the statement, and shows the client the status flags that it expects.
// START TRANSACTION would do too, but it releases the locks of LOCK TABLES.
const (
	suspendAutocommit = "SET autocommit=0"
	resumeAutocommit  = "SET autocommit=1"
	// After any result set ROW_COUNT() is -1, and this one disturbs nothing else.
	resetRowCount = "SHOW WARNINGS LIMIT 0"
)

var (
	errNotLocked  = errors.New("no transaction is open to hold the locks")
	errAutocommit = errors.New("autocommit could not be put back")
)

// Inspect implements session.Client. It takes one round trip.
func (s *clientSession) Inspect(lock string, queries []string) ([]session.Answer, error) {
	if err := s.learnStatus(); err != nil {
		return nil, err
	}
	suspend := lock != "" && !s.suspended && s.status.Has(wire.Autocommit) && !s.status.Has(wire.InTransaction)
	batch := make([]string, 0, len(queries)+3)
	if suspend {
		batch = append(batch, suspendAutocommit)
	}
	if lock != "" {
		batch = append(batch, lock)
	}
	batch = append(batch, queries...)
	probe, recheck := session.NewProbe(s.mariaDB, s.version), lock != "" && s.doubted
	if recheck {
		batch = append(batch, probe.Recheck())
	}
	if len(batch) == 0 {
		return nil, nil
	}
	if !s.fits(len(lock) + wire.QueryOverhead) {
		return nil, errors.Join(errOverLimit, s.failure)
	}
	start := time.Now()
	if err := s.send(wire.AppendQuery(nil, []byte(batch[0]), s.connection.capabilities)); err != nil {
		return nil, err
	}
	if err := s.sendQueries(batch[1:]...); err != nil {
		return nil, err
	}
	var failure error
	if suspend {
		failure = s.takeSuspension()
	}
	if lock != "" {
		failure = errors.Join(failure, s.takeLock(start))
	}
	answers, err := s.takeAnswers(len(queries))
	if recheck {
		failure = errors.Join(failure, s.takeRecheck(probe))
	}
	return answers, errors.Join(s.failure, failure, err)
}

// learnStatus asks for the status flags if an error, or init_connect, may have changed them unseen.
func (s *clientSession) learnStatus() error {
	if s.knowsStatus {
		return nil
	}
	_, err := s.Query([]byte("DO 0"))
	return err
}

// sendQueries sends queries in one write, without waiting for any answer.
func (s *clientSession) sendQueries(queries ...string) error {
	c := s.connection
	var framed []byte
	for _, query := range queries {
		c.scratch = wire.AppendQuery(c.scratch[:0], []byte(query), c.capabilities)
		framed, _ = wire.AppendPacket(framed, 0, c.scratch)
	}
	if framed == nil {
		return nil
	}
	_, err := c.backend.Write(framed)
	return s.fail(err)
}

// takeSuspension takes autocommit to be off even after an error, since a kill
// can come after the variable is set.
func (s *clientSession) takeSuspension() error {
	s.suspended = true
	_, err := s.takeResult()
	return err
}

func (s *clientSession) takeLock(start time.Time) error {
	failedBefore := s.failure != nil
	_, err := s.takeResult()
	// The time limit was the query's own, and the client's statement may wait for longer.
	if final := s.finalError; !failedBefore && final != nil {
		// In some of its stages MySQL reports the limit as it does a kill.
		overdue := final.Code == mysql.ER_QUERY_INTERRUPTED && !s.mariaDB && time.Since(start) >= session.LockWait
		if overdue || engine.StoppedByTimeLimit(final.Code) {
			s.failure, s.finalError = nil, nil
		}
	}
	if err == nil && s.ownStatus.Has(wire.Autocommit) && !s.ownStatus.Has(wire.InTransaction) {
		return errNotLocked
	}
	return err
}

func (s *clientSession) takeAnswers(count int) (answers []session.Answer, failure error) {
	answers = make([]session.Answer, count)
	for i := range answers {
		rows, err := s.takeResult()
		if refusal, refused := errors.AsType[*session.ServerError](err); refused && engine.IsDenial(refusal.Code) {
			answers[i].Refusal = refusal
		} else if err != nil {
			failure = errors.Join(failure, err)
		} else {
			answers[i].Rows = rows.Values
		}
	}
	return answers, failure
}

// hideTransaction edits a packet that ends a list of columns or rows.
func hideTransaction(end wire.Packet) {
	end.SetStatus(end.Status()&^(wire.InTransaction|wire.InReadOnlyTransaction) | wire.Autocommit)
}

// releaseLocks turns autocommit on again, which ends the transaction. The
// client gets the end of its answer while the server is at it.
func (s *clientSession) releaseLocks() error {
	if !s.suspended {
		return nil
	}
	if s.failure != nil && s.finalError == nil {
		return s.failure
	}
	// A client that has its answer may leave, and its COM_QUIT is still to be passed on.
	socket, before := s.connection.backend.socket, s.preliminaries
	defer func(usual watch) { socket.watch = usual }(socket.watch)
	socket.watch, s.suspended = watchNothing, false
	if err := s.saveWarnings(); err != nil {
		return err
	}
	if err := s.resumeAutocommit(); err != nil {
		return err
	}
	if failed := cmp.Or(s.diagnostics.failed, before.finalError); failed != nil && !s.mariaDB {
		if err := s.connection.runUnseen([]byte(raiseAgain(failed))); err != nil {
			return err
		}
	}
	s.failure, s.finalError, s.diagnostics.warned, s.diagnostics.failed = before.failure, before.finalError, false, nil
	return nil
}

// resumeAutocommit tries more than once, since a KILL QUERY that came too late
// for the statement can strike the SET.
func (s *clientSession) resumeAutocommit() error {
	for range 3 {
		s.failure, s.finalError = nil, nil
		if err := s.sendQueries(resumeAutocommit, resetRowCount); err != nil {
			return err
		}
		_, _ = s.takeResult() // The flags that follow tell whether it worked.
		_, err := s.takeResult()
		if err == nil && s.ownStatus.Has(wire.Autocommit) {
			return nil
		}
		if _, refused := errors.AsType[*session.ServerError](err); err != nil && !refused {
			return err
		}
	}
	return errAutocommit // To go on would leave the client's writes uncommitted.
}
