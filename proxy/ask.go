package proxy

import (
	"errors"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// mostAskedBytes bounds the result of a query of the proxy's own.
const mostAskedBytes = 8 << 20

var (
	errNotPlanning   = errors.New("the connection can be used only while an eligible statement is planned")
	errOverLimit     = errors.New("the statement would exceed max_allowed_packet")
	errResultTooLong = errors.New("the result is too long to hold")
)

// preliminaries is what the proxy asks of the server ahead of one statement.
type preliminaries struct {
	mayAsk    bool
	executing *prepared
	// ownStatus ended the last query of the proxy's own.
	ownStatus wire.Status
	// suspended says that the relay has turned autocommit off.
	suspended bool
	// doubted says that a stored program may have changed the settings since they were read.
	doubted bool
	// stateIsDue is set until the statement has first needed the state.
	stateIsDue bool
	// planning is set from StepAside to the end of Advise.
	planning    *planningStatement
	placeholder *placeholder
	// failure stops all asking, and keeps the client's statement from running.
	// It is a lost connection, unless finalError is set too.
	failure    error
	finalError *session.ServerError
}

func (s *clientSession) beginStatement(mayAsk bool, executing *prepared) {
	s.mayAsk, s.executing, s.stateIsDue = mayAsk, executing, mayAsk
}

func (s *clientSession) endStatement() { s.mayAsk, s.executing, s.stateIsDue = false, nil, false }

// fail notes an error after which the connection cannot go on.
func (s *clientSession) fail(err error) error {
	if err != nil && s.failure == nil {
		s.failure = err
	}
	return err
}

// takeError consumes the error packet that is next.
func (s *clientSession) takeError() error {
	payload, err := s.connection.backend.Take(mostDefinitionBytes)
	if err != nil {
		return s.fail(err)
	}
	refusal := wire.ParseError(payload)
	if engine.IsInterruption(refusal.Code) {
		s.failure, s.finalError = refusal, refusal
	}
	return refusal
}

// fits reports whether the server takes a command of this length. It would
// close the connection over one that is too long.
func (s *clientSession) fits(length int) bool {
	const leastLimit = 1024
	if length < leastLimit {
		return true
	}
	if s.packetLimit == 0 {
		if rows, err := s.Query([]byte("SELECT CAST(@@max_allowed_packet AS BINARY) LIMIT 1")); err == nil && len(rows.Values) == 1 {
			s.packetLimit, _ = strconv.Atoi(rows.Values[0][0])
		}
	}
	return length < s.packetLimit
}

func (s *clientSession) send(payload []byte) error {
	s.stopPlaceholder()
	switch {
	case !s.mayAsk:
		return errNotPlanning
	case s.failure == nil && !s.fits(len(payload)):
		return errors.Join(errOverLimit, s.failure)
	case s.failure != nil:
		return s.failure
	}
	s.stopPlaceholder() // Asking for the limit has started it again.
	return s.fail(s.connection.backend.command(payload))
}

// Query implements session.Conn.
func (s *clientSession) Query(sql []byte) (*session.Rows, error) {
	defer s.startPlaceholder()
	if err := s.send(wire.AppendQuery(nil, sql, s.connection.capabilities)); err != nil {
		return nil, err
	}
	return s.takeResult()
}

// takeResult reads the answer to a query of the proxy's own.
func (s *clientSession) takeResult() (*session.Rows, error) {
	c := s.connection
	held, err := c.holdResult(nil, false)
	if err != nil {
		return nil, s.fail(err)
	}
	columns, err := s.parseColumns(held.definitions)
	if err != nil {
		return nil, err
	}
	rows := new(session.Rows)
	for _, column := range columns {
		rows.Names = append(rows.Names, column.Name)
	}
	end, complete := held.next, true
	if len(columns) > 0 {
		if end, complete, err = c.takeRows(rows); err != nil {
			return nil, s.fail(err)
		}
	}
	if err := s.takeEnd(end); err != nil {
		return nil, err
	}
	if !complete {
		return nil, errResultTooLong
	}
	return rows, nil
}

func (s *clientSession) takeEnd(end wire.Packet) error {
	switch {
	case end.IsError():
		return s.takeError()
	case end.Status().Has(wire.MoreResults):
		return s.fail(wire.ErrMalformed)
	}
	if s.ownStatus = end.Status(); !s.knowsStatus {
		s.status, s.knowsStatus = s.ownStatus, true
	}
	return s.fail(s.connection.backend.Skip())
}

// takeRows reads as many rows as may be held, and returns the end unconsumed.
func (c *connection) takeRows(rows *session.Rows) (end wire.Packet, complete bool, err error) {
	for room := mostAskedBytes; ; {
		packet, err := c.nextHeld()
		if err != nil || packet.IsEnd() || packet.IsError() {
			return packet, true, err
		}
		if room -= packet.Length; room < 0 {
			end, err = c.skipRows()
			return end, false, err
		}
		payload, err := c.backend.Take(packet.Length)
		if err != nil {
			return packet, false, err
		}
		row, err := wire.ParseRow(payload, len(rows.Names))
		if err != nil {
			return packet, false, err
		}
		rows.Values = append(rows.Values, row)
	}
}

func (s *clientSession) parseColumns(definitions [][]byte) ([]session.Column, error) {
	columns := make([]session.Column, len(definitions))
	for i, definition := range definitions {
		var err error
		if columns[i], err = wire.ParseColumn(definition, s.connection.capabilities); err != nil {
			return nil, s.fail(err)
		}
	}
	return columns, nil
}

// Preview implements session.Conn.
func (s *clientSession) Preview(sql []byte, params sqltext.Values, limit time.Duration) (columns []session.Column, err error) {
	defer s.startPlaceholder()
	c := s.connection
	if len(params) == 0 {
		return s.preview(wire.AppendQuery(nil, sql, c.capabilities), nil, limit)
	}
	header, definitions, err := s.prepare(sql)
	if err != nil {
		return nil, err
	}
	command, err := wire.AppendExecution(nil, header.ID, params, c.capabilities)
	if err == nil {
		columns, err = s.preview(command, definitions, limit)
	}
	s.stopPlaceholder()
	return columns, errors.Join(err, s.fail(c.closeOnServer(header.ID)))
}

func (s *clientSession) preview(command []byte, known [][]byte, limit time.Duration) ([]session.Column, error) {
	c, begun := s.connection, time.Now()
	if err := s.send(command); err != nil {
		return nil, err
	}
	definitions, end, err := c.skipResult(known)
	if err != nil {
		return nil, s.fail(err)
	}
	if end.IsError() && engine.StoppedOnceOverdue(end.ErrorCode(), time.Since(begun) >= limit) {
		err = s.fail(c.backend.Skip())
	} else {
		err = s.takeEnd(end)
	}
	if err != nil || len(definitions) == 0 {
		return nil, err
	}
	return s.parseColumns(definitions)
}

// skipResult discards a result's rows, and returns its end unconsumed.
func (c *connection) skipResult(known [][]byte) (definitions [][]byte, end wire.Packet, err error) {
	held, err := c.holdResult(known, false)
	if err == nil && len(held.definitions) > 0 {
		held.next, err = c.skipRows()
	}
	return held.definitions, held.next, err
}

// Describe implements session.Conn.
func (s *clientSession) Describe(sql []byte) ([]session.Column, error) {
	defer s.startPlaceholder()
	header, definitions, err := s.prepare(sql)
	if err != nil {
		return nil, err
	}
	if err := s.fail(s.connection.closeOnServer(header.ID)); err != nil {
		return nil, err
	}
	return s.parseColumns(definitions)
}

// prepare makes a statement that the client does not know of, and returns its
// column definitions.
func (s *clientSession) prepare(sql []byte) (header wire.Prepared, definitions [][]byte, err error) {
	c := s.connection
	if err := s.send(append([]byte{mysql.COM_STMT_PREPARE}, sql...)); err != nil {
		return header, nil, err
	}
	packet, err := c.nextHeld()
	if err == nil && packet.IsError() {
		return header, nil, s.takeError()
	}
	if err == nil {
		header, err = packet.Prepared()
	}
	if err == nil {
		err = c.backend.Skip()
	}
	if err == nil {
		err = c.skipMarkers(header.Params)
	}
	if err == nil {
		definitions, err = c.takePreparedList(header.Columns)
	}
	return header, definitions, s.fail(err)
}

// skipMarkers trusts the end of the list over its count, if it has one: see engine.OmitsSortMarker.
func (c *connection) skipMarkers(count int) error {
	if count == 0 || c.capabilities.Has(wire.DeprecateEOF) {
		_, err := c.takePreparedList(count)
		return err
	}
	end, err := c.skipRows()
	switch {
	case err != nil:
		return err
	case end.IsError():
		return wire.ErrMalformed
	}
	return c.backend.Skip()
}

func (c *connection) takePreparedList(count int) ([][]byte, error) {
	definitions, err := c.takeDefinitions(count)
	switch {
	case err != nil:
	case len(definitions) < count:
		err = wire.ErrMalformed
	case count > 0 && !c.capabilities.Has(wire.DeprecateEOF):
		_, err = c.backend.Take(mostDefinitionBytes)
	}
	return definitions, err
}
