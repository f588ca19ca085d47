// Package answer reads everything that a server says to a statement, and
// tells two answers apart.
package answer

import (
	"context"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/wire"
)

// Null stands for NULL in a row. No test's data holds these bytes.
const Null = "\x00NULL"

// Answer is the response to one statement.
type Answer struct {
	Columns  []session.Column
	Rows     [][]string
	Warnings int
	// FoundRows is set by AddFoundRows.
	FoundRows string
	// Err is the server's refusal, which may come after some rows.
	Err *session.ServerError
}

// Client is a connection that keeps what drivers drop: labels, flags and warnings.
type Client struct{ conn *account.Conn }

// Dial connects in utf8mb4 with the server's default collation for it.
func Dial(ctx context.Context, login dbserver.Login) (*Client, error) {
	config := account.Config{
		Address: login.Addr, User: login.User, Password: login.Password,
		Timeout: time.Minute, TLS: account.TLS{Disabled: true},
	}
	conn, err := account.Dial(ctx, config, login.Database)
	if err != nil {
		return nil, err
	}
	return &Client{conn: conn}, nil
}

// Close ends the connection.
func (c *Client) Close() { c.conn.Quit() }

// Drop cuts the connection, and so ends a call that waits on it.
func (c *Client) Drop() { _ = c.conn.Close() }

// Query runs a text with at most one result. An error means that the connection is lost.
func (c *Client) Query(sql string) (Answer, error) {
	return c.run(append([]byte{mysql.COM_QUERY}, sql...), false)
}

// AddFoundRows adds to the connection's last answer what FOUND_ROWS() says of it.
func (c *Client) AddFoundRows(last *Answer) error {
	found, err := c.Query("SELECT FOUND_ROWS()")
	last.FoundRows = fmt.Sprint("found ", found.Rows)
	return err
}

// Exec runs statements, and stops at the first that the server refuses.
func (c *Client) Exec(statements ...string) error {
	for _, sql := range statements {
		got, err := c.Query(sql)
		if err == nil && got.Err != nil {
			err = got.Err
		}
		if err != nil {
			return fmt.Errorf("%.300s: %w", sql, err)
		}
	}
	return nil
}

// Statement is a prepared statement.
type Statement struct {
	client *Client
	id     uint32
	// refusal is the answer to every execution if the prepare failed.
	refusal *session.ServerError
}

// Prepare leaves a refusal for Execute to report.
func (c *Client) Prepare(sql string) (*Statement, error) {
	if err := c.send(append([]byte{mysql.COM_STMT_PREPARE}, sql...)); err != nil {
		return nil, err
	}
	packet, refusal, err := c.receive()
	if err != nil {
		return nil, err
	}
	if refusal != nil {
		return &Statement{refusal: refusal}, nil
	}
	for _, count := range []uint16{binary.LittleEndian.Uint16(packet[5:]), binary.LittleEndian.Uint16(packet[7:])} {
		for i := 0; count > 0 && i <= int(count); i++ {
			if _, _, err := c.receive(); err != nil {
				return nil, err
			}
		}
	}
	return &Statement{client: c, id: binary.LittleEndian.Uint32(packet[1:])}, nil
}

// Execute runs the statement with the given parameters.
func (s *Statement) Execute(params ...sqltext.Value) (Answer, error) {
	if s.refusal != nil {
		return Answer{Err: s.refusal}, nil
	}
	execute := wire.Execute{ID: s.id}
	for _, value := range params {
		param, err := wire.ParamOf(value)
		if err != nil {
			return Answer{}, err
		}
		execute.Params = append(execute.Params, param)
	}
	return s.client.run(execute.Append(nil, len(params), 0), true)
}

// Close frees the statement on the server.
func (s *Statement) Close() error {
	if s.refusal != nil {
		return nil
	}
	return s.client.send(wire.AppendStatementCommand(nil, mysql.COM_STMT_CLOSE, s.id))
}

// Int returns an integer parameter.
func Int(n int64) sqltext.Value {
	return sqltext.Value{Raw: strconv.AppendInt(nil, n, 10), Class: sqltext.Integer, Bound: true}
}

// String returns a string parameter.
func String(text string) sqltext.Value {
	return sqltext.Value{Raw: []byte(text), Class: sqltext.String, Bound: true}
}

// NullParam returns a NULL parameter.
func NullParam() sqltext.Value {
	return sqltext.Value{Class: sqltext.Null, Bound: true, WireType: uint16(mysql.MYSQL_TYPE_NULL)}
}

func (c *Client) send(command []byte) error {
	c.conn.Client().ResetSequence()
	return c.conn.Client().WritePacket(append(make([]byte, 4, 4+len(command)), command...))
}

func (c *Client) receive() (packet []byte, refusal *session.ServerError, err error) {
	const messageStart = 9
	packet, err = c.conn.Client().ReadPacket()
	if err == nil && packet[0] == mysql.ERR_HEADER {
		refusal = &session.ServerError{
			Code: binary.LittleEndian.Uint16(packet[1:]), State: string(packet[4:messageStart]), Message: string(packet[messageStart:]),
		}
	}
	return packet, refusal, err
}

func (c *Client) run(command []byte, binaryRows bool) (got Answer, err error) {
	if err := c.send(command); err != nil {
		return got, err
	}
	var packet []byte
	if packet, got.Err, err = c.receive(); err != nil || got.Err != nil || packet[0] == mysql.OK_HEADER {
		return got, err
	}
	err = c.untilEOF(&got, func(packet []byte) error {
		column, err := wire.ParseColumn(packet, 0)
		got.Columns = append(got.Columns, column)
		return err
	})
	if err != nil || got.Err != nil {
		return got, err
	}
	decode := textRow
	if binaryRows {
		decode = binaryRow
	}
	err = c.untilEOF(&got, func(packet []byte) error {
		row, err := decode(packet, got.Columns)
		got.Rows = append(got.Rows, row)
		return err
	})
	return got, err
}

func (c *Client) untilEOF(got *Answer, handle func(packet []byte) error) error {
	for {
		packet, refusal, err := c.receive()
		if got.Err = refusal; err != nil || refusal != nil {
			return err
		}
		if packet[0] == mysql.EOF_HEADER && len(packet) < 9 {
			got.Warnings = int(binary.LittleEndian.Uint16(packet[1:]))
			return nil
		}
		if err := handle(packet); err != nil {
			return err
		}
	}
}

func textRow(packet []byte, columns []session.Column) ([]string, error) {
	row := make([]string, len(columns))
	for i := range row {
		value, null, size, err := mysql.LengthEncodedString(packet)
		if err != nil {
			return nil, err
		}
		if row[i], packet = string(value), packet[size:]; null {
			row[i] = Null
		}
	}
	return row, nil
}

func binaryRow(packet []byte, columns []session.Column) (_ []string, err error) {
	defer func() {
		if recover() != nil { // vtgate can garble a row, and the library does not check its length.
			err = mysql.ErrMalformPacket
		}
	}()
	fields := make([]*mysql.Field, len(columns))
	for i, column := range columns {
		fields[i] = &mysql.Field{Type: column.Type, Flag: column.Flags, Decimal: column.Decimals}
	}
	values, err := mysql.RowData(packet).ParseBinary(fields, nil)
	if err != nil {
		return nil, err
	}
	row := make([]string, len(values))
	for i := range values {
		switch value := &values[i]; value.Type {
		case mysql.FieldValueTypeNull:
			row[i] = Null
		case mysql.FieldValueTypeString:
			row[i] = string(value.AsString())
		default:
			row[i] = value.String()
		}
	}
	return row, nil
}
