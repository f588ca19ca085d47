// Package verify makes sure that a statement runs on the definitions that it
// was planned for.
//
// The catalog is only a cache, so each use of a plan checks for itself. On the
// client's own connection it takes the metadata locks that the statement will
// need, and then reads the definitions. The locks last until the statement has
// ended, so no DDL can come between the check and the statement, not even one
// that is undone again. The same connection also sees its temporary tables.
//
// Where the client may not read a definition, or its settings garble it, the
// proxy's own account reads it while the client's locks are held.
package verify

import (
	"errors"
	"hash/maphash"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
)

// The ways in which a check fails.
var (
	// ErrChanged says that the catalog has been asked to read the table again.
	ErrChanged    = errors.New("the definition of one of its tables has changed")
	ErrHidden     = errors.New("a temporary table hides one of its tables")
	ErrUnverified = errors.New("its tables could not be locked, or their definitions read")
)

// Reliance is what a plan takes from the catalog.
type Reliance struct {
	Server engine.Server
	// Tables are all tables and views that binding read, and those that a rule added.
	Tables []*schema.Table
	// Named are those of them that the statement names itself. The client may
	// have no rights on the others, which are locked along with their views.
	Named []*schema.Table
	// ForeignKeys says that the rules were allowed to trust them.
	ForeignKeys bool
}

// Catalog is the proxy's own access to the server. Both methods wait briefly.
type Catalog interface {
	// Ask runs SHOW statements, all of which begin after the call does.
	Ask(queries []string) ([]session.Answer, error)
	// Refresh reads definitions again, and reports whether any has changed.
	Refresh(names ...schema.Name) (changed bool)
}

// Check tests one Reliance, for clients in one session state. It is safe for concurrent use.
type Check struct {
	reliance Reliance
	catalog  Catalog
	state    *session.State
	lock     string
	queries  []string
	// confirmed holds, for each table, a hash of the last answer that passed.
	confirmed []atomic.Uint64
	// legible says that definitions reach the client as they are, and
	// mostlyLegible that at least their ASCII does.
	legible, mostlyLegible bool
	// pausedUntil is in Unix nanoseconds.
	pausedUntil atomic.Int64
	// shards, if set, takes the place of all the above.
	shards *shardCheck
}

// New prepares a check.
func New(reliance Reliance, state *session.State, catalog Catalog) *Check {
	if reliance.Server.Has(engine.Shards) {
		return &Check{shards: newShardCheck(reliance, catalog)}
	}
	c := &Check{reliance: reliance, catalog: catalog, state: state, lock: lockQuery(reliance), confirmed: make([]atomic.Uint64, len(reliance.Tables))}
	charset := state.ResultsCharset
	c.legible = charset == "" || charset == "binary" || strings.HasPrefix(charset, "utf8")
	c.mostlyLegible = c.legible || charset == "latin1" || charset == "ascii"
	for _, table := range reliance.Tables {
		c.queries = append(c.queries, "SHOW CREATE TABLE "+table.QualifiedName().Quoted())
	}
	return c
}

// lockQuery opens the tables and reads no row. It waits only briefly,
// which leaves long waits, with their time-outs, to the client's own
// statement. CONNECTION_ID() keeps a query cache from answering without locks.
func lockQuery(reliance Reliance) string {
	if len(reliance.Named) == 0 {
		return ""
	}
	branches := make([]string, len(reliance.Named))
	for i, table := range reliance.Named {
		branches[i] = "CONNECTION_ID() FROM " + table.QualifiedName().Quoted() + " WHERE 0"
	}
	return reliance.Server.SelectWithin(session.LockWait) + " " + strings.Join(branches, " UNION ALL SELECT ")
}

// Run returns nil if the definitions hold. They then do so until the client's
// statement has ended.
func (c *Check) Run(client session.Client) error {
	if c.shards != nil {
		_, err := c.Begin(client)
		return err
	}
	if until := c.pausedUntil.Load(); until != 0 && time.Now().UnixNano() < until {
		return ErrUnverified
	}
	answers, err := client.Inspect(c.lock, c.queries)
	if refusal, refused := errors.AsType[*session.ServerError](err); refused && engine.IsUnknownName(refusal.Code) {
		client.StepAside()
		return c.refresh(c.reliance.Tables)
	} else if err != nil {
		return errors.Join(ErrUnverified, err)
	}
	var changed []*schema.Table
	var unclear []int
	for i, answer := range answers {
		switch c.judge(i, answer) {
		case temporary:
			return ErrHidden
		case different:
			changed = append(changed, c.reliance.Tables[i])
		case illegible:
			unclear = append(unclear, i)
		case same:
		}
	}
	if len(changed)+len(unclear) == 0 {
		return nil
	}
	client.StepAside()
	if len(changed) == 0 {
		if changed, err = c.askCatalog(unclear, answers); err != nil || len(changed) == 0 {
			return err
		}
	}
	return c.refresh(changed)
}

// Hidden reports whether a temporary table may hide one of the tables. It takes no lock.
func (c *Check) Hidden(client session.Client) bool {
	if c.shards != nil {
		return client.MayHide()
	}
	answers, err := client.Inspect("", c.queries)
	return err != nil || slices.ContainsFunc(answers, isTemporary)
}

type verdict int

const (
	same verdict = iota
	different
	temporary
	illegible
)

// judge reads the client's answer about one table. A session needs no grant
// for its own temporary table, so a refusal rules one out.
func (c *Check) judge(i int, answer session.Answer) verdict {
	table := c.reliance.Tables[i]
	switch {
	case answer.Refusal != nil:
		return illegible
	case isTemporary(answer):
		return temporary
	case !c.mostlyLegible || len(answer.Rows) != 1:
		return illegible
	}
	hash := hashOf(answer.Rows[0])
	switch {
	case c.confirmed[i].Load() == hash:
		return same
	// How a view is printed depends on the session's database and sql_mode.
	case table.View != nil:
		return illegible
	case c.matches(table, answer.Rows):
		c.confirmed[i].Store(hash)
		return same
	// MySQL can be set to leave out a primary key that it has generated.
	case !c.legible || !strings.Contains(definitionIn(answer.Rows), "\n) ENGINE=") || table.Columns[0].Name == "my_row_id":
		return illegible
	}
	return different
}

func definitionIn(rows [][]string) string {
	if len(rows) != 1 || len(rows[0]) < 2 {
		return ""
	}
	return rows[0][1]
}

func isTemporary(answer session.Answer) bool {
	// Dropping NULs makes the keywords readable in UTF-16 and UTF-32 too.
	return strings.HasPrefix(strings.ReplaceAll(definitionIn(answer.Rows), "\x00", ""), "CREATE TEMPORARY")
}

// viewFields is the width of SHOW CREATE TABLE's answer for a view.
const viewFields = 4

func (c *Check) matches(table *schema.Table, rows [][]string) bool {
	switch {
	case len(rows) != 1 || (len(rows[0]) == viewFields) != (table.View != nil):
		return false
	case table.View != nil:
		return *schema.ParseView(rows[0][1], rows[0][2], rows[0][3]) == *table.View
	}
	return c.reliance.stillHolds(table, parseTable(table.Schema, definitionIn(rows)))
}

var seed = maphash.MakeSeed()

// hashOf leaves out a table's AUTO_INCREMENT counter, which moves with every insert.
func hashOf(row []string) uint64 {
	const counter = " AUTO_INCREMENT="
	var hash maphash.Hash
	hash.SetSeed(seed)
	for _, field := range row {
		if at := strings.LastIndex(field, counter); at >= 0 && len(row) != viewFields {
			_, _ = hash.WriteString(field[:at])
			field = strings.TrimLeft(field[at+len(counter):], "0123456789")
		}
		_, _ = hash.WriteString(field)
		_ = hash.WriteByte(0)
	}
	return hash.Sum64()
}

// askCatalog returns those of the unclear tables that have changed.
func (c *Check) askCatalog(unclear []int, clients []session.Answer) (changed []*schema.Table, err error) {
	var queries []string
	for _, i := range unclear {
		queries = append(queries, c.queries[i])
	}
	// After a failover the catalog's connection may lead to another server than the client's.
	answers, err := c.catalog.Ask(append(queries, session.ServerQuery))
	if err != nil || !c.isOwnServer(answers[len(queries)]) {
		c.pause()
		return nil, ErrUnverified
	}
	for n, i := range unclear {
		table := c.reliance.Tables[i]
		switch {
		case !c.matches(table, answers[n].Rows):
			changed = append(changed, table)
		// Both answers were given under the same lock, so the client's can stand for the view from now on.
		case table.View != nil && len(clients[i].Rows) == 1 && len(clients[i].Rows[0]) == viewFields:
			c.confirmed[i].Store(hashOf(clients[i].Rows[0]))
		case table.View == nil:
			c.confirmed[i].Store(hashOf(answers[n].Rows[0]))
		}
	}
	return changed, nil
}

func (c *Check) isOwnServer(answer session.Answer) bool {
	return c.state.Server == "" || len(answer.Rows) == 1 && c.state.Server == session.ServerName(answer.Rows[0])
}

func (c *Check) refresh(tables []*schema.Table) error {
	names := make([]schema.Name, len(tables))
	for i, table := range tables {
		names[i] = table.QualifiedName()
	}
	if !c.catalog.Refresh(names...) {
		c.pause()
	}
	return ErrChanged
}

// pause spares clients the wait for a catalog that is stuck, or that sees
// less of a table than they do.
func (c *Check) pause() { c.pausedUntil.Store(time.Now().Add(time.Second).UnixNano()) }
