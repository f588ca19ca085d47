package vtcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/testkit/dbserver"
)

// Keyspace is a database as vtgate shows it.
type Keyspace struct {
	Name string
	// ShardBy names the integer column that each table is sharded by, or is
	// empty for a reference table. A keyspace has two shards, or one if this is nil.
	ShardBy map[string]string
}

// Shards returns the names of the keyspace's shards.
func (k Keyspace) Shards() []string {
	if k.ShardBy == nil {
		return []string{"0"}
	}
	return []string{"-80", "80-"}
}

// Database returns the quoted name that MySQL has for one of the Shards.
func (k Keyspace) Database(shard int) string { return "`vt_" + k.Name + "_" + k.Shards()[shard] + "`" }

// vschema uses reverse_bits, which puts even keys in the first shard and odd
// ones in the second, so that plain SQL can deal rows out.
func (k Keyspace) vschema() ([]byte, error) {
	type columnVindex struct {
		Column string `json:"column"`
		Name   string `json:"name"`
	}
	type entry struct {
		Type     string         `json:"type,omitempty"`
		Vindexes []columnVindex `json:"column_vindexes,omitempty"`
	}
	tables := map[string]entry{marker: {Type: "reference"}}
	if k.ShardBy == nil {
		return []byte("{}"), nil
	}
	for table, column := range k.ShardBy {
		if tables[table] = (entry{Type: "reference"}); column != "" {
			tables[table] = entry{Vindexes: []columnVindex{{column, "parity"}}}
		}
	}
	return json.Marshal(struct {
		Sharded  bool             `json:"sharded"`
		Vindexes map[string]entry `json:"vindexes"`
		Tables   map[string]entry `json:"tables"`
	}{true, map[string]entry{"parity": {Type: "reverse_bits"}}, tables})
}

func (c *Cluster) createShards(ctx context.Context, k Keyspace) error {
	for shard := range k.Shards() {
		if _, err := c.Root.ExecContext(ctx, "CREATE DATABASE IF NOT EXISTS "+k.Database(shard)); err != nil {
			return err
		}
	}
	return nil
}

// Deal copies the tables of one of MySQL's own databases into a keyspace's
// shards, without foreign keys. It comes after Serve, since vtgate learns the
// columns only of tables that are made while it runs.
func (c *Cluster) Deal(ctx context.Context, database string, k Keyspace) error {
	tables, err := dbserver.Ask(ctx, c.Root, "SHOW FULL TABLES FROM `"+database+"` WHERE Table_type = 'BASE TABLE'")
	if err != nil {
		return err
	}
	for _, row := range tables.Rows {
		table := row[0].String
		for shard := range k.Shards() {
			from, to, where := "`"+database+"`.`"+table+"`", k.Database(shard)+".`"+table+"`", ""
			if column := k.ShardBy[table]; column != "" {
				where = fmt.Sprintf(" WHERE `%s` & 1 = %d", column, shard)
			}
			for _, sql := range []string{"CREATE TABLE " + to + " LIKE " + from, "INSERT INTO " + to + " SELECT * FROM " + from + where, "ANALYZE TABLE " + to} {
				if _, err := c.Root.ExecContext(ctx, sql); err != nil {
					return fmt.Errorf("%s: %w", sql, err)
				}
			}
		}
	}
	return c.track(ctx, k, tables)
}

// track announces tables until vtgate knows the columns of each. It now and then misses some.
func (c *Cluster) track(ctx context.Context, k Keyspace, tables dbserver.Answer) error {
	const attempts = 4
	pool, err := c.Login(k.Name).Open()
	if err != nil {
		return err
	}
	defer pool.Close()
	for range attempts {
		if err := Announce(ctx, c.Login(k.Name)); err != nil || k.ShardBy == nil {
			return err
		}
		missed := false
		for _, row := range tables.Rows {
			table := "`" + row[0].String + "`"
			if plan, err := dbserver.Ask(ctx, pool, "VEXPLAIN PLAN SELECT * FROM "+table); err == nil && strings.Contains(plan.Rows[0][0].String, "select *") {
				if _, err := pool.ExecContext(ctx, "ALTER TABLE "+table+" FORCE"); err != nil {
					return err
				}
				missed = true
			}
		}
		if !missed {
			return nil
		}
	}
	return fmt.Errorf("vtgate has not learned the columns of %s", k.Name)
}

// marker is a table whose one column gets a new name for each announcement.
const marker = "marker"

// Announce has a keyspace's tablets read their tables again, and waits until vtgate has heard of it.
func Announce(ctx context.Context, keyspace dbserver.Login) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	pool, err := keyspace.Open()
	if err != nil {
		return err
	}
	defer pool.Close()
	// A vtgate that has just started can miss an announcement.
	const looksEach = 50
	var column string
	for look := 0; ; look++ {
		if look%looksEach == 0 {
			column = dbserver.UniqueName()
			for _, sql := range []string{"DROP TABLE IF EXISTS " + marker, "CREATE TABLE " + marker + " (" + column + " INT)"} {
				if _, err := pool.ExecContext(ctx, sql); err != nil {
					return err
				}
			}
		}
		plan, err := dbserver.Ask(ctx, pool, "VEXPLAIN PLAN SELECT * FROM "+marker)
		// vtgate passes a query on an unsharded keyspace on as it is.
		if err != nil || strings.Contains(plan.Rows[0][0].String, column) || strings.Contains(plan.Rows[0][0].String, `"Unsharded"`) {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}
