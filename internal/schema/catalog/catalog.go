// Package catalog reads the definitions of a server's tables and views, and
// follows their changes.
//
// What it holds is a cache, on which no answer's correctness rests: each use of
// a plan verifies its definitions, and has them refreshed if they differ.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// Config says how closely DDL is followed.
type Config struct {
	// Window is about how soon a change to a table in use is published.
	Window time.Duration
	// RereadInterval is how often the watcher logs in anew and reads everything.
	RereadInterval time.Duration
}

// State is what the watcher knows of the server as a whole.
type State struct {
	Server engine.Server
	// Product is the server's own name and version.
	Product string
	// Name tells the server from others of its kind.
	Name string
	// Problem says why no definitions can be had, or is empty.
	Problem string
	// Loaded says that every table has been read once.
	Online, Loaded bool
}

// Listing is one name that the server has.
type Listing struct {
	// Table is nil until the definition has been read, or if it cannot be.
	Table  *schema.Table
	Demand *Demand
}

// Publish is told of each change, in order, by the key of each name. A nil
// Listing says that the name is gone, and another Server that all earlier ones
// are. It must not call the watcher.
type Publish func(state State, changes map[schema.Name]*Listing)

// Watcher follows a live server. Counters in the server's status tell when DDL
// may have run. Every table is then in doubt, and is read again while it stays
// on offer: those in use at once, and the rest as time allows.
type Watcher struct {
	config  Config
	login   account.Config
	log     *slog.Logger
	publish Publish

	wake chan struct{}
	// inquiries is unbuffered, and reconnected has its connection made anew.
	inquiries   chan inquiry
	reconnected chan struct{}

	mu      sync.Mutex
	state   State
	entries map[schema.Name]*entry
	changes map[schema.Name]*Listing
	// nextReading is closed when a reading of definitions has been published.
	nextReading chan struct{}
	// listedAt is when tables were last listed, and relist how soon they are next.
	listedAt time.Time
	relist   urgency
	// missedAt is when a statement last named a table that did not exist.
	missedAt time.Time
	// disturbed says that the follower's agenda may lack something urgent.
	disturbed bool
	// models holds a table of each name, whose layout others may share.
	models map[string]*schema.Table
}

// entry is all that the watcher holds for one name.
type entry struct {
	key, name schema.Name
	// table is as last read, and nil if it could not be.
	table  *schema.Table
	demand Demand
	// readAt is when the last reading began, and triedAt the last attempt.
	readAt, triedAt time.Time
	// awaitedAt is when Refresh last asked for the table.
	awaitedAt time.Time
	// listed says that the name came from the server, and not only from a statement.
	listed, doubted bool
	// reload puts the table first, and alone keeps it out of batches.
	reload, alone bool
}

// NewWatcher returns a watcher that publishes nothing until Run is called.
func NewWatcher(config Config, login account.Config, log *slog.Logger, publish Publish) *Watcher {
	return &Watcher{
		config: config, login: login, log: log, publish: publish,
		wake: make(chan struct{}, 1), inquiries: make(chan inquiry), reconnected: make(chan struct{}, 1),
		entries: map[schema.Name]*entry{}, changes: map[schema.Name]*Listing{}, nextReading: make(chan struct{}),
	}
}

// Run follows the server until ctx ends.
func (c *Watcher) Run(ctx context.Context) {
	if c.login.User == "" {
		c.goOffline(errors.New("no account is set: give --user"))
		<-ctx.Done()
		return
	}
	var workers sync.WaitGroup
	workers.Go(func() { c.answerInquiries(ctx) })
	c.watch(ctx)
	workers.Wait()
	c.update(func() { c.state.Online = false })
}

// update runs change under the lock, and publishes what it did.
func (c *Watcher) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.state
	if change(); c.state != before || len(c.changes) > 0 {
		c.publish(c.state, c.changes)
		c.changes = map[schema.Name]*Listing{}
	}
}

func (c *Watcher) add(name schema.Name) *entry {
	key := name.Key(c.state.Server)
	e := c.entries[key]
	if c.disturbed = true; e == nil {
		e = &entry{key: key, name: name, doubted: true}
		e.demand.wake, c.entries[key] = c.wake, e
		c.show(e)
	}
	return e
}

func (c *Watcher) remove(e *entry) {
	delete(c.entries, e.key)
	e.table, c.changes[e.key] = nil, nil
}

func (c *Watcher) show(e *entry) { c.changes[e.key] = &Listing{Table: e.table, Demand: &e.demand} }

// doubtAll notes that DDL may have run since the last look at the counters.
func (c *Watcher) doubtAll() {
	c.relist, c.disturbed = max(c.relist, whenTimeAllows), true
	for _, e := range c.entries {
		e.doubted = true
	}
}

func (c *Watcher) goOnline(reader *Reader) {
	backend.Poke(c.reconnected)
	next := State{Server: reader.Server, Product: reader.Product, Name: reader.Name, Online: true}
	if next.Server.Flavor == engine.Unknown {
		next.Problem = "the server is not MySQL 5.7 or MariaDB 10.2 or later: " + next.Product
	}
	var changed bool
	c.update(func() {
		if next.Server == c.state.Server {
			next.Loaded = c.state.Loaded
		} else {
			c.entries = map[schema.Name]*entry{}
		}
		changed, c.state, c.relist = next != c.state, next, atOnce
	})
	switch {
	case changed && next.Problem != "":
		c.log.Warn("unknown server: relaying every statement unchanged", "server", next.Product)
	case changed:
		c.log.Info("reading the catalog", "flavor", next.Server.Name(), "server", next.Product)
	}
}

func (c *Watcher) goOffline(cause error) {
	var changed bool
	c.update(func() {
		problem := "cannot read the catalog: " + cause.Error()
		changed, c.state.Problem, c.state.Online = problem != c.state.Problem, problem, false
	})
	if changed {
		c.log.Warn("cannot read the catalog: relaying every statement unchanged", "error", cause)
	}
}
