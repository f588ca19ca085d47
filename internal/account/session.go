package account

import (
	"cmp"
	"encoding/hex"
	"errors"
	"strings"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

var _ session.Conn = (*Conn)(nil)

// Version returns the version in the server's greeting, as
// major*10000 + minor*100 + patch, and whether the server is MariaDB.
func (c *Conn) Version() (version int, mariaDB bool) {
	server := c.server()
	return server.Version, server.Flavor == engine.MariaDB
}

// LastDatabase implements session.Conn.
func (c *Conn) LastDatabase() string { return c.database }

// State implements session.Conn. It asks the server again after Exec or Adopt.
func (c *Conn) State() (*session.State, error) {
	if c.state == nil {
		state, err := session.ProbeFor(c.server()).Read(c)
		if err != nil {
			return nil, err
		}
		c.state, c.database = state, state.Database
	}
	return c.state, nil
}

// Query implements session.Conn.
func (c *Conn) Query(sql []byte) (*session.Rows, error) {
	rows := new(session.Rows)
	err := c.query(string(sql), func(f *mysql.Field) { rows.Names = append(rows.Names, string(f.Name)) }, func(row [][]byte) {
		values := make([]string, len(row))
		for i, value := range row {
			values[i] = string(value)
		}
		rows.Values = append(rows.Values, values)
	})
	if err != nil {
		return nil, err
	}
	return rows, nil
}

// Describe implements session.Conn.
func (c *Conn) Describe(sql []byte) (columns []session.Column, err error) {
	c.note(string(sql))
	err = c.exchange(func() error {
		statement, err := c.client.Prepare(string(sql))
		if err != nil {
			return err
		}
		for _, definition := range statement.RawColumnFields {
			f, err := mysql.FieldData(definition).Parse()
			if err != nil {
				return err
			}
			columns = append(columns, columnOf(f))
		}
		return statement.Close()
	})
	return columns, err
}

// Preview implements session.Conn.
func (c *Conn) Preview(sql []byte, params sqltext.Values, limit time.Duration) (columns []session.Column, err error) {
	c.note(string(sql))
	begun := time.Now()
	err = c.exchange(func() (err error) {
		if len(params) == 0 {
			columns, err = c.columnsOf(mysql.COM_QUERY, sql)
			return err
		}
		statement, err := c.client.Prepare(string(sql))
		if err != nil {
			return err
		}
		command, err := wire.AppendExecution(nil, statement.ID, params, 0)
		if err == nil {
			columns, err = c.columnsOf(command[0], command[1:])
		}
		return cmp.Or(statement.Close(), err)
	})
	if refusal, ok := errors.AsType[*session.ServerError](err); ok && engine.StoppedOnceOverdue(refusal.Code, time.Since(begun) >= limit) {
		err = nil
	}
	return columns, err
}

// columnsOf runs a query or an execution, and drops its rows.
func (c *Conn) columnsOf(command byte, argument []byte) (columns []session.Column, err error) {
	if err := c.command(command, string(argument)); err != nil || c.packet[0] == mysql.OK_HEADER {
		return nil, err
	}
	err = c.untilEOF(func() error {
		column, err := wire.ParseColumn(c.packet, 0)
		columns = append(columns, column)
		return err
	})
	if err != nil {
		return nil, err
	}
	return columns, c.untilEOF(func() error { return nil })
}

func columnOf(f *mysql.Field) session.Column {
	return session.Column{
		Schema: string(f.Schema), Table: string(f.Table), OriginalTable: string(f.OrgTable),
		Name: string(f.Name), OriginalName: string(f.OrgName),
		Length: f.ColumnLength, Collation: f.Charset, Flags: f.Flag, Type: f.Type, Decimals: f.Decimal,
	}
}

// Use sets the default database, whose name is in the connection's character set.
func (c *Conn) Use(database string) error {
	c.state = nil
	return c.exchange(func() error {
		if err := c.send(mysql.COM_INIT_DB, database); err != nil {
			return err
		}
		if err := c.receive(); err != nil {
			return err
		}
		c.database = database
		return nil
	})
}

// Adopt gives the connection a client's settings: all of state but the account,
// its roles and its guard. No server can unset a default database, so a state
// without one leaves it as it is.
func (c *Conn) Adopt(state *session.State) error {
	defer func() { c.adopted = new(*state) }()
	if state.Database != "" && state.Database != c.database {
		// A State holds the name in UTF-8, whatever the client's character set.
		if err := c.Exec("SET NAMES utf8mb4"); err != nil {
			return err
		}
		if err := c.Use(state.Database); err != nil {
			return err
		}
	}
	own, err := c.State()
	if err != nil {
		return err
	}
	var list []string
	for _, assignment := range session.ProbeFor(c.server()).Assignments(own, state) {
		list = append(list, assignment.Name+"="+literalFor(assignment))
	}
	if len(list) == 0 {
		return nil
	}
	return c.Exec("SET SESSION " + strings.Join(list, ", "))
}

func literalFor(assignment session.Assignment) string {
	switch value := assignment.Value; {
	case value == "" && assignment.Name == "character_set_results":
		return "NULL"
	case value != "" && strings.Trim(value, "0123456789") == "":
		return value
	default:
		return Text(value)
	}
}

// Text returns a string literal that means the same under every sql_mode and
// client character set.
func Text(text string) string {
	unsafe := func(r rune) bool { return r < ' ' || r > '~' || r == '\'' || r == '\\' }
	// Under EMPTY_STRING_IS_NULL, '' is not a string.
	if text == "" || strings.ContainsFunc(text, unsafe) {
		return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'"
	}
	return "'" + text + "'"
}
