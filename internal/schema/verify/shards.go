package verify

import (
	"strconv"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// shardCheck is Check for Vitess. Locks there would take a transaction on every
// shard, from a small pool that the application's writes need. So the proxy's
// own account looks twice instead: before the statement, and when it has run but
// the client has seen nothing of it. Both times every shard must have the planned
// definitions and vtgate the planned VSchema, and no shard may have begun any DDL between.
//
// It is safe for concurrent use.
type shardCheck struct {
	reliance Reliance
	catalog  Catalog
	queries  []string
	// last is the latest look that passed, or nil. It can serve as a later call's first.
	last    atomic.Pointer[look]
	fastest atomic.Int64
	// revision is a hash of the definitions in the last look that passed.
	revision    atomic.Uint64
	pausedUntil atomic.Int64
}

type look struct {
	at time.Time
	// ddl is the number of DDL statements that the shards have begun.
	ddl uint64
}

// trustedFor bounds the age of a first look. An older one would be as safe, but
// more often fail for DDL on some other table.
const trustedFor = 10 * time.Second

const ddlQuery = "SHOW GLOBAL STATUS WHERE Variable_name IN " +
	"('Com_alter_table', 'Com_create_index', 'Com_drop_index', 'Com_rename_table', 'Com_drop_table', 'Com_drop_db')"

// newShardCheck prepares a check. Its queries are two on the placement of each
// table, then one on the definition of each, then one for each keyspace.
func newShardCheck(reliance Reliance, catalog Catalog) *shardCheck {
	c := &shardCheck{reliance: reliance, catalog: catalog}
	for _, table := range reliance.Tables {
		route, vindexes := table.PlacementQueries()
		c.queries = append(c.queries, route, vindexes)
	}
	for _, table := range reliance.Tables {
		c.queries = append(c.queries, session.OnEveryShard(table.Schema, "SHOW CREATE TABLE "+sqltext.QuoteName(table.Name)))
	}
	counted := map[string]bool{}
	for _, table := range reliance.Tables {
		if !counted[table.Schema] {
			counted[table.Schema], c.queries = true, append(c.queries, session.OnEveryShard(table.Schema, ddlQuery))
		}
	}
	return c
}

// Begin is Run for a statement that is about to be sent. Where no lock holds the
// definitions, its answer may be passed on only if confirm then returns true. Elsewhere confirm is nil.
func (c *Check) Begin(client session.Client) (confirm func() bool, err error) {
	if c.shards == nil {
		return nil, c.Run(client)
	}
	return c.shards.begin(client)
}

func (c *shardCheck) begin(client session.Client) (confirm func() bool, err error) {
	// No other connection could see the client's temporary table.
	if client.MayHide() {
		return nil, ErrHidden
	}
	if time.Now().UnixNano() < c.pausedUntil.Load() {
		return nil, ErrUnverified
	}
	before := c.last.Load()
	if before == nil || time.Since(before.at) > trustedFor {
		client.StepAside()
		if before, err = c.look(); err != nil {
			return nil, err
		}
	}
	return func() bool {
		after, err := c.look()
		return err == nil && after.ddl == before.ddl
	}, nil
}

// Overhead is what two looks at the shards have been measured to take. It is 0 for any other server.
func (c *Check) Overhead() time.Duration {
	if c.shards == nil {
		return 0
	}
	if c.shards.fastest.Load() == 0 {
		_, _ = c.shards.look() // A plan whose check fails is not sent.
	}
	return 2 * time.Duration(c.shards.fastest.Load())
}

func (c *shardCheck) look() (*look, error) {
	seen := &look{at: time.Now()}
	answers, err := c.catalog.Ask(c.queries)
	if err != nil {
		return nil, c.fail(ErrUnverified)
	}
	if took, fastest := int64(time.Since(seen.at)), c.fastest.Load(); fastest == 0 || took < fastest {
		c.fastest.Store(took)
	}
	tables := c.reliance.Tables
	var changed []schema.Name
	for i, table := range tables {
		if !table.Placement.Equal(table.ReadPlacement(answers[2*i].Rows, answers[2*i+1].Rows)) || !c.allShardsHave(table, answers[2*len(tables)+i].Rows) {
			changed = append(changed, table.QualifiedName())
		}
	}
	if changed != nil {
		if c.last.Store(nil); c.catalog.Refresh(changed...) {
			return nil, ErrChanged
		}
		return nil, c.fail(ErrChanged) // A migration has reached only some of the shards.
	}
	for _, answer := range answers[3*len(tables):] {
		if len(answer.Rows) == 0 {
			return nil, c.fail(ErrUnverified)
		}
		for _, row := range answer.Rows {
			count, _ := strconv.ParseUint(row[len(row)-1], 10, 64)
			seen.ddl += count
		}
	}
	var revision uint64
	for _, answer := range answers[2*len(tables) : 3*len(tables)] {
		var shards uint64 // They answer in any order.
		for _, row := range answer.Rows {
			shards += hashOf(row)
		}
		revision = 31*revision + shards
	}
	c.revision.Store(revision)
	c.last.Store(seen)
	return seen, nil
}

func (c *shardCheck) allShardsHave(table *schema.Table, rows [][]string) bool {
	passed := ""
	for _, row := range rows {
		if len(row) != 2 || row[1] != passed && !c.reliance.stillHolds(table, parseTable(table.Schema, row[1])) {
			return false
		}
		passed = row[1]
	}
	return len(rows) > 0
}

// fail spares clients the wait for a check that is likely to fail again.
func (c *shardCheck) fail(cause error) error {
	c.last.Store(nil)
	c.pausedUntil.Store(time.Now().Add(time.Second).UnixNano())
	return cause
}
