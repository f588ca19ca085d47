package stats

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/catalog"
	"github.com/planwright/planwright/internal/session"
)

// Catalog is the Provider for a live server. It takes the definitions that a
// watcher publishes, and keeps statistics beside them.
type Catalog struct {
	config  Config
	login   account.Config
	log     *slog.Logger
	watcher *catalog.Watcher

	current     atomic.Pointer[Snapshot]
	wakeSampler chan struct{}
	ready       chan struct{}
	becomeReady func()
	paused      atomic.Bool

	mu sync.Mutex
	// latest is kept while current is nil for want of a connection.
	latest *Snapshot
	// loaded says that every definition has been read once.
	online, loaded bool
	entries        map[schema.Name]*entry
	changes        map[schema.Name]*slot
	status         Status
}

// entry is all that the catalog holds for one name.
type entry struct {
	key schema.Name
	// table is nil unless the definition could be read.
	table    *Table
	demand   *catalog.Demand
	sampling sampling
}

// Status is the catalog's state, for people.
type Status struct {
	// Product is the server's own name and version.
	Product string
	// Problem says why no statement can be rewritten, or is empty.
	Problem string
	// SampledAt is when a table was last sampled.
	SampledAt time.Time
}

// readyBound is how long readiness waits for the catalog and the samples.
const readyBound = 30 * time.Second

// NewCatalog returns a catalog that is empty until Run is called.
func NewCatalog(config Config, login account.Config, log *slog.Logger) *Catalog {
	c := &Catalog{
		config: config, login: login, log: log, wakeSampler: make(chan struct{}, 1), ready: make(chan struct{}),
		latest: new(Snapshot), entries: map[schema.Name]*entry{}, changes: map[schema.Name]*slot{},
	}
	c.watcher = catalog.NewWatcher(catalog.Config{Window: config.DDLWindow, RereadInterval: config.RereadInterval}, login, log, c.receive)
	c.becomeReady = sync.OnceFunc(func() { close(c.ready) })
	return c
}

// Run keeps the catalog up to date until ctx ends.
func (c *Catalog) Run(ctx context.Context) {
	defer time.AfterFunc(readyBound, c.becomeReady).Stop()
	var workers sync.WaitGroup
	workers.Go(func() { c.watcher.Run(ctx) })
	workers.Go(func() { c.keepSampling(ctx) })
	for ctx.Err() == nil {
		backend.Sleep(ctx, catalog.InUseFor/10, nil)
		// Caches ask for their tables only after the generation changes, and
		// asking is what shows a table to be in use.
		c.update(func() { c.latest = c.latest.with(nil) })
	}
	workers.Wait()
}

// Ask implements Provider.
func (c *Catalog) Ask(queries []string) ([]session.Answer, error) { return c.watcher.Ask(queries) }

// Refresh implements Provider.
func (c *Catalog) Refresh(names ...schema.Name) bool { return c.watcher.Refresh(names...) }

// Snapshot implements Provider. It is also nil while the server is out of reach.
func (c *Catalog) Snapshot() *Snapshot { return c.current.Load() }

// Touch implements Provider.
func (c *Catalog) Touch(table *schema.Table) {
	if snapshot := c.current.Load(); snapshot != nil && table != nil {
		snapshot.Table(table.Schema, table.Name)
	}
}

// PauseSampling stops the reading of rows after the current table, or resumes
// it. Definitions are still followed, and statistics stay as they are.
func (c *Catalog) PauseSampling(paused bool) {
	c.paused.Store(paused)
	backend.Poke(c.wakeSampler)
}

// Ready returns nil once the catalog has been read and the largest tables
// sampled, or that has proved impossible, or 30 seconds have passed.
func (c *Catalog) Ready() error {
	select {
	case <-c.ready:
		return nil
	default:
		return errors.New("reading the catalog and sampling the largest tables")
	}
}

// Status returns the catalog's state.
func (c *Catalog) Status() Status {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.status
}

// update runs change under the lock, and publishes what it did.
func (c *Catalog) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if len(c.changes) > 0 {
		c.latest = c.latest.with(c.changes)
		c.changes = map[schema.Name]*slot{}
	}
	if c.online {
		c.current.Store(c.latest)
	} else {
		c.current.Store(nil)
	}
}

func (c *Catalog) show(e *entry) {
	c.changes[e.key] = &slot{table: e.table, demand: e.demand}
}

// receive is the watcher's catalog.Publish. A new definition starts without statistics.
func (c *Catalog) receive(state catalog.State, changes map[schema.Name]*catalog.Listing) {
	c.update(func() {
		if state.Server != c.latest.server {
			c.latest = (&Snapshot{server: state.Server, wakeSampler: c.wakeSampler}).with(nil)
			c.entries = map[schema.Name]*entry{}
		}
		if state.Name != c.latest.serverName {
			c.latest = c.latest.with(nil)
			c.latest.serverName = state.Name
		}
		c.online, c.loaded, c.status.Product, c.status.Problem = state.Online, state.Loaded, state.Product, state.Problem
		for key, listing := range changes {
			if listing == nil {
				delete(c.entries, key)
				c.changes[key] = nil
				continue
			}
			e := &entry{key: key, demand: listing.Demand}
			if listing.Table != nil {
				e.table = &Table{Table: listing.Table}
			}
			c.entries[key] = e
			c.show(e)
		}
	})
	if backend.Poke(c.wakeSampler); state.Problem != "" {
		c.becomeReady()
	}
}
