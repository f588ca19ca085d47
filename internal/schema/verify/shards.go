package verify

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// shardCheck is Check for Vitess. Locks there would take a transaction on every
// shard, from a small pool that the application's writes need. So the proxy's own
// account shows instead that no DDL has run. A survey finds, in this order:
//
//  1. how many DDL statements the shards have begun;
//  2. that none on the tables is still running or waiting;
//  3. that every shard has the planned definitions.
//
// The definitions then hold for as long as the count stays the same. A look reads
// only that and the VSchema, once the statement has run and before the client sees any of it.
//
// It is safe for concurrent use.
type shardCheck struct {
	reliance  Reliance
	catalog   Catalog
	keyspaces []string
	// lookQueries are those on the placement of each table, and then one for each keyspace.
	lookQueries []string
	// last is the latest of the looks that have agreed since a survey, or nil.
	last atomic.Pointer[look]
	// fastest is the least time that any of so many looks took.
	fastest, looks atomic.Int64
	// revision is a hash of the definitions in the last survey.
	revision    atomic.Uint64
	pausedUntil atomic.Int64
}

// trustedFor is how long a statement is sent without a look before it. The look after
// it is what counts, and this one only spares a statement whose result would be dropped.
const trustedFor = 10 * time.Second

const pauseAfterFailure = time.Second

func newShardCheck(reliance Reliance, catalog Catalog) *shardCheck {
	c := &shardCheck{reliance: reliance, catalog: catalog}
	for _, table := range reliance.Tables {
		route, vindexes := table.PlacementQueries()
		if c.lookQueries = append(c.lookQueries, route); table.IsSharded() {
			c.lookQueries = append(c.lookQueries, vindexes)
		}
		if !slices.Contains(c.keyspaces, table.Schema) {
			c.keyspaces = append(c.keyspaces, table.Schema)
		}
	}
	c.lookQueries = append(c.lookQueries, c.onAllShards(countersQuery)...)
	return c
}

func (c *shardCheck) onAllShards(sql string) (queries []string) {
	for _, keyspace := range c.keyspaces {
		queries = append(queries, session.OnEveryShard(keyspace, sql))
	}
	return queries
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
		if before, err = c.renew(before); err != nil {
			return nil, err
		}
	}
	return func() bool { return c.confirm(before) }, nil
}

// renew surveys the shards, unless a new look agrees with the old one. That may be nil.
func (c *shardCheck) renew(old *look) (*look, error) {
	seen, err := c.look()
	if err != nil {
		return nil, err
	}
	if old == nil || !seen.continues(old) {
		if err := c.survey(); err != nil {
			return nil, err
		}
	}
	c.last.Store(seen)
	return seen, nil
}

func (c *shardCheck) confirm(before *look) bool {
	after, err := c.look()
	switch {
	case err != nil:
		return false
	case after.continues(before):
		c.last.CompareAndSwap(before, after)
		return true
	case time.Since(before.at) < pauseAfterFailure:
		c.pause() // Under a stream of DDL, each call would run both texts.
	}
	c.last.CompareAndSwap(before, nil)
	return false
}

// Overhead is what a look at the shards has been measured to take. It is 0 for any other server.
func (c *Check) Overhead() time.Duration {
	if c.shards == nil {
		return 0
	}
	// The first may have to connect, and vtgate has yet to plan its queries.
	const leastLooks = 5
	for range leastLooks - c.shards.looks.Load() {
		if _, err := c.shards.look(); err != nil {
			break // A plan whose check fails is not sent.
		}
	}
	return time.Duration(c.shards.fastest.Load())
}

// look checks the VSchema, and reads the shards' counters.
func (c *shardCheck) look() (*look, error) {
	start := time.Now()
	answers, err := c.catalog.Ask(c.lookQueries)
	if err != nil {
		return nil, c.fail()
	}
	c.looks.Add(1)
	if took, fastest := int64(time.Since(start)), c.fastest.Load(); fastest == 0 || took < fastest {
		c.fastest.Store(took)
	}
	var moved []schema.Name
	for _, table := range c.reliance.Tables {
		var route, vindexes session.Answer
		if route, answers = answers[0], answers[1:]; table.IsSharded() {
			vindexes, answers = answers[0], answers[1:]
		}
		if !table.Placement.Equal(table.ReadPlacement(route.Rows, vindexes.Rows)) {
			moved = append(moved, table.QualifiedName())
		}
	}
	if moved != nil {
		return nil, c.refresh(moved)
	}
	if seen := readLook(answers); seen != nil {
		return seen, nil
	}
	return nil, c.fail()
}

// survey follows a look. Its two steps are asked apart, since the catalog may run one call's queries in any order.
func (c *shardCheck) survey() error {
	tables := c.reliance.Tables
	answers, err := c.catalog.Ask(append(c.onAllShards(processesQuery), c.onAllShards(privilegeQuery)...))
	if err != nil || slices.ContainsFunc(answers, func(answer session.Answer) bool { return len(answer.Rows) == 0 }) ||
		slices.ContainsFunc(answers[:len(c.keyspaces)], func(processes session.Answer) bool { return showsDDL(processes.Rows, tables) }) {
		return c.fail()
	}
	queries := make([]string, len(tables))
	for i, table := range tables {
		queries[i] = session.OnEveryShard(table.Schema, "SHOW CREATE TABLE "+sqltext.QuoteName(table.Name))
	}
	if answers, err = c.catalog.Ask(queries); err != nil {
		return c.fail()
	}
	var changed []schema.Name
	var revision uint64
	for i, table := range tables {
		if !c.allShardsHave(table, answers[i].Rows) {
			changed = append(changed, table.QualifiedName())
		}
		revision *= 31
		for _, row := range answers[i].Rows { // The shards answer in any order.
			revision += hashOf(row)
		}
	}
	if changed != nil {
		return c.refresh(changed)
	}
	c.revision.Store(revision)
	return nil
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

func (c *shardCheck) refresh(changed []schema.Name) error {
	if c.last.Store(nil); !c.catalog.Refresh(changed...) {
		c.pause() // A migration has reached only some of the shards.
	}
	return ErrChanged
}

func (c *shardCheck) fail() error {
	c.last.Store(nil)
	c.pause()
	return ErrUnverified
}

// pause spares clients the wait for a check that is likely to fail again.
func (c *shardCheck) pause() { c.pausedUntil.Store(time.Now().Add(pauseAfterFailure).UnixNano()) }
