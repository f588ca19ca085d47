package account

import (
	"context"
	"errors"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// ErrTimeLimit says that a statement ran into its limit, and was stopped on the server.
var ErrTimeLimit = errors.New("the statement ran too long and was stopped")

// Statement is a text, with its parameters if it is to be prepared.
type Statement struct {
	SQL      []byte
	Params   sqltext.Values
	Prepared bool
	// TimesPreparing counts the preparing as part of the statement's time.
	TimesPreparing bool
}

// Receiver is given a result as it arrives.
type Receiver interface {
	// Begin comes first. The rows are in the binary protocol for a prepared
	// statement, and else in the text protocol.
	Begin(columns []session.Column, binary bool)
	// Row is given each row's payload, which is valid only during the call.
	Row(payload []byte)
}

// Stream runs a statement as a client would, within Guard's work. It returns the
// time taken, by default without that of preparing, which a client pays only once.
func (c *Conn) Stream(statement Statement, limit time.Duration, receiver Receiver) (time.Duration, error) {
	execution := wire.Execute{Params: make([]wire.Param, len(statement.Params))}
	for i, value := range statement.Params {
		var err error
		if execution.Params[i], err = wire.ParamOf(value); err != nil {
			return 0, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(c.guard.ctx, limit, ErrTimeLimit)
	defer cancel()
	sql := string(statement.SQL)
	c.note(sql)
	var elapsed time.Duration
	timed := func(start time.Time, command byte, argument string) error {
		err := c.command(command, argument)
		if err == nil && c.packet[0] != mysql.OK_HEADER {
			err = c.receiveResult(receiver, statement.Prepared)
		}
		elapsed = time.Since(start)
		return err
	}
	command := func() (err error) {
		start := time.Now()
		if !statement.Prepared {
			return timed(start, mysql.COM_QUERY, sql)
		}
		if execution.ID, err = c.prepare(sql); err != nil {
			return err
		}
		if !statement.TimesPreparing {
			start = time.Now()
		}
		err = timed(start, mysql.COM_STMT_EXECUTE, string(execution.Append(nil, len(execution.Params), 0)[1:]))
		return errors.Join(err, c.send(mysql.COM_STMT_CLOSE, string(wire.AppendStatementCommand(nil, 0, execution.ID)[1:])))
	}
	var err error
	if c.server().Has(engine.PooledSessions) {
		err = c.withinServerLimit(limit, command)
	} else {
		err = c.stoppable(ctx, limit+2*killGrace, command)
	}
	return elapsed, err
}

func (c *Conn) prepare(sql string) (id uint32, err error) {
	if err := c.command(mysql.COM_STMT_PREPARE, sql); err != nil {
		return 0, err
	}
	prepared, err := wire.Packet{Head: c.packet}.Prepared()
	for _, count := range []int{prepared.Params, prepared.Columns} {
		if err == nil && count > 0 {
			err = c.untilEOF(func() error { return nil })
		}
	}
	return prepared.ID, err
}

func (c *Conn) receiveResult(receiver Receiver, binary bool) error {
	var columns []session.Column
	err := c.untilEOF(func() error {
		column, err := wire.ParseColumn(c.packet, 0)
		columns = append(columns, column)
		return err
	})
	if err != nil {
		return err
	}
	receiver.Begin(columns, binary)
	return c.untilEOF(func() error {
		receiver.Row(c.packet)
		return nil
	})
}
