// Package backend is a connection of the proxy's own for reading definitions
// and statistics, and the means to keep that work light.
package backend

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

// Conn is a connection to a server that has been identified.
type Conn struct {
	Account *account.Conn
	Server  engine.Server
	// Product is the server's own name for itself.
	Product string
	// Name tells the server from others of its kind, as session.State does. It is empty if unknown.
	Name string
	// Pause is called with the duration of each query.
	Pause func(busy time.Duration)
	// target is the keyspace whose shards get each query, if any.
	target string
}

// statementLimit is how long the server lets one of our statements run.
const statementLimit = 5 * time.Second

// Connect dials, identifies the server and sets the session up. The connection ends with ctx.
func Connect(ctx context.Context, login account.Config) (*Conn, error) {
	conn, err := account.Dial(ctx, login, "")
	if err != nil {
		return nil, err
	}
	c := &Conn{Account: conn, Pause: func(time.Duration) {}}
	if err = c.identify(); err == nil && c.Server.Flavor != engine.Unknown {
		if err = conn.Exec(c.settings()); err == nil {
			err = c.readName()
		}
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("set up the proxy's own connection: %w", err)
	}
	return c, nil
}

func (c *Conn) identify() error {
	c.Server, c.Product = engine.Server{Flavor: engine.Unknown}, c.Account.Client().GetServerVersion()
	err := c.Each("SELECT VERSION(), @@version_comment, @@lower_case_table_names LIMIT 1", func(r Row) {
		c.Server = engine.Recognise(r.Text(0), c.Product, r.Text(1))
		c.Server.FoldsTableNames = r.Number(2) != 0
		c.Product = r.Text(0) + " (" + r.Text(1) + ")"
	})
	if NotUnderstood(err) {
		return nil
	}
	if err != nil || c.Server.Flavor == engine.Unknown {
		return err
	}
	// StarRocks, Doris and others give a plain MySQL version, but lack InnoDB.
	err = c.Each("SELECT @@innodb_page_size LIMIT 1", func(Row) {})
	if code(err) == errUnknownVariable && c.Server.Flavor == engine.MariaDB {
		return nil
	}
	if NotUnderstood(err) {
		c.Server.Flavor = engine.Unknown
		return nil
	}
	return err
}

func (c *Conn) readName() error {
	if c.Server.Has(engine.PooledSessions) {
		return nil // Any shard might answer.
	}
	rows, err := c.Account.Query([]byte(session.ServerQuery))
	if err == nil && len(rows.Values) == 1 {
		c.Name = session.ServerName(rows.Values[0])
	}
	if NotUnderstood(err) {
		return nil
	}
	return err
}

// settings keeps the connection from holding locks or waiting for them, and
// undoes global settings that would change its queries.
func (c *Conn) settings() string {
	if c.Server.Has(engine.PooledSessions) {
		return gatewaySettings
	}
	sql := "SET NAMES utf8mb4, SESSION autocommit=1, sql_mode='', sql_select_limit=18446744073709551615," +
		" sql_big_selects=1, sql_quote_show_create=1, lock_wait_timeout=1, wait_timeout=28800"
	if c.Server.Flavor == engine.MariaDB {
		return sql + fmt.Sprintf(", max_statement_time=%.0f", statementLimit.Seconds())
	}
	if c.Server.AtLeast(engine.MySQL, 80030) {
		sql += ", show_gipk_in_create_table_and_information_schema=1"
	}
	if c.Server.AtLeast(engine.MySQL, 80003) {
		// Otherwise sizes are a day old, and reading them writes to a cache table.
		sql += ", information_schema_stats_expiry=0"
	}
	return sql + fmt.Sprintf(", max_execution_time=%d", statementLimit.Milliseconds())
}

// Row is a result row, valid only until the next.
type Row [][]byte

// Text reads NULL as the empty string.
func (r Row) Text(i int) string { return string(r[i]) }

// Number reads NULL as 0.
func (r Row) Number(i int) float64 {
	number, _ := strconv.ParseFloat(string(r[i]), 64)
	return number
}

// Each runs a query, and visits its rows.
func (c *Conn) Each(sql string, visit func(Row)) error {
	start := time.Now()
	err := c.Account.Each(sql, func(values [][]byte) { visit(values) })
	c.Pause(time.Since(start))
	return err
}

var escaper = strings.NewReplacer(`\`, `\\`, `'`, `''`, "\x00", `\0`)

// Quote returns a literal for a connection with an empty sql_mode.
func Quote(text string) string { return "'" + escaper.Replace(text) + "'" }

// Among returns a condition on an information_schema table. Servers open only
// the named tables if the schema is a constant.
func Among(schemaColumn, schema string, tables []string) string {
	return " WHERE " + schemaColumn + " = " + Quote(schema) + " AND " + NamedAmong(tables)
}

// NamedAmong is the part of Among that names the tables.
func NamedAmong(tables []string) string {
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = Quote(table)
	}
	names := " IN (" + strings.Join(quoted, ",") + ")"
	if len(tables) == 1 {
		names = " = " + quoted[0]
	}
	return "TABLE_NAME" + names
}
