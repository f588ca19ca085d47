// Package optimizer takes a statement from text to decision: it looks the
// shape up, and on a miss binds, rewrites, costs and vets it.
package optimizer

import (
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

// Config holds the optimizer's limits.
type Config struct {
	MaxLength    int           `mapstructure:"max_length" help:"The longest statement, in bytes, that is considered for rewriting, and the most that are planned at once."`
	MaxNesting   int           `mapstructure:"max_nesting" help:"The deepest nesting of parentheses that is considered for rewriting."`
	PlanningTime time.Duration `mapstructure:"planning_time" help:"How long the search for alternatives to one statement may keep a client waiting; the best so far is then used. In the background it gets four times as long."`
	CacheBytes   int64         `mapstructure:"cache_bytes" help:"The most memory that cached decisions may take."`
}

// DefaultConfig returns the default limits.
func DefaultConfig() Config {
	return Config{MaxLength: 512 << 10, MaxNesting: 5000, PlanningTime: 50 * time.Millisecond, CacheBytes: 64 << 20}
}

// Validate names the first limit that is out of range.
func (c Config) Validate() error {
	// The parser recurses, and Go cannot recover from a full stack.
	const longest, deepest = 4 << 20, 100_000
	switch {
	case c.MaxLength < 1 || c.MaxLength > longest:
		return fmt.Errorf("max_length: must be from 1 to %d, not %d", longest, c.MaxLength)
	case c.MaxNesting < 1 || c.MaxNesting > deepest:
		return fmt.Errorf("max_nesting: must be from 1 to %d, not %d", deepest, c.MaxNesting)
	case c.PlanningTime <= 0:
		return errors.New("planning_time: must be positive")
	case c.CacheBytes < 1<<20:
		return fmt.Errorf("cache_bytes: must be at least 1048576, not %d", c.CacheBytes)
	}
	return nil
}

// Settings is everything that decisions depend on besides the statement, the
// session and the catalog.
type Settings struct {
	Limits Config
	Rules  rewrite.Config
	Cost   cost.Config
	// Force takes every valid rewrite and hint, gain or not.
	Force bool
	// Race, unless 0, is how many plans to keep for measuring, unsure ones among them.
	Race int
}

// DefaultSettings returns the default of each.
func DefaultSettings() Settings {
	return Settings{Limits: DefaultConfig(), Rules: rewrite.DefaultConfig(), Cost: cost.DefaultConfig()}
}

// Optimizer decides on statements. It is safe for concurrent use.
type Optimizer struct {
	provider  stats.Provider
	log       *slog.Logger
	current   atomic.Pointer[configured]
	freshness freshness
	flights   flights
}

// configured pairs settings with the decisions that were made under them.
type configured struct {
	Settings
	cache *cache
}

// New returns an optimizer with an empty cache.
func New(provider stats.Provider, settings Settings, log *slog.Logger) *Optimizer {
	o := &Optimizer{provider: provider, log: log}
	o.Configure(settings)
	return o
}

// Configure changes the settings, and forgets every decision.
func (o *Optimizer) Configure(settings Settings) {
	o.current.Store(&configured{Settings: settings, cache: newCache(settings.Limits.CacheBytes)})
}

// Settings returns the current settings.
func (o *Optimizer) Settings() Settings { return o.current.Load().Settings }

// CacheSize returns the number of shapes in the cache, and their bytes.
func (o *Optimizer) CacheSize() (shapes int, bytes int64) { return o.current.Load().cache.size() }

// Lookup returns the cached decision for a request, or nil. It asks the
// connection for its state only if the decision may depend on that, and never
// for a statement that reads what the previous one left.
func (o *Optimizer) Lookup(r *Request, conn session.Conn) *Decision {
	decision, _ := o.lookup(o.current.Load(), r, conn)
	return decision
}

// Known is the recipes to offer for a shape, whatever the estimates say.
type Known struct {
	Recipes []*recipe.Recipe
	// Revision rises when they change, and was read before them.
	Revision uint64
	// SkipSearch says that other databases or proxies have proven Recipes, which will do if they can be replayed.
	SkipSearch bool
	// Footprints asks for each candidate's, at the price of an EXPLAIN.
	Footprints bool
}

// Decide is Lookup, and plans and vets the statement on a miss. It never
// returns nil, and hit says that this call did no planning.
func (o *Optimizer) Decide(r *Request, conn session.Conn) (decision *Decision, hit bool) {
	return o.DecideWith(r, conn, Known{})
}

// DecideWith is Decide, with the known recipes among the plans.
func (o *Optimizer) DecideWith(r *Request, conn session.Conn, known Known) (decision *Decision, hit bool) {
	const flightWait = 5
	current := o.current.Load()
	for deadline := time.Now().Add(flightWait * current.Limits.PlanningTime); ; {
		decision, at := o.lookup(current, r, conn)
		if decision != nil && !decision.ExpireBefore(known.Revision) {
			return decision, true
		}
		if decision != nil && time.Now().Before(deadline) {
			continue // It may have been found without the session's state.
		}
		if decision != nil {
			return notPlanned, true
		}
		if !current.cache.hasRoom(r, at.state.Database) {
			return tooManyVariants, true
		}
		key, _ := current.cache.bucket(r, at.state.Database)
		end, wait := o.flights.begin(key, len(r.sql), current.Limits.MaxLength)
		if end != nil {
			defer end()
			return o.planOnce(current, &planning{Settings: &current.Settings, request: r, conn: conn, moment: at, known: known})
		}
		if !awaitFlight(wait, deadline) {
			return notPlanned, true
		}
	}
}

func (o *Optimizer) planOnce(current *configured, p *planning) (decision *Decision, hit bool) {
	// Another flight may have ended since the lookup.
	if decision = current.cache.find(p.request, p.state.Database).match(p.request, p.moment); decision != nil {
		return decision, true
	}
	decision, keep := o.plan(p)
	if keep {
		current.cache.add(p.request, p.state.Database, decision)
	}
	return decision, false
}

// moment is the catalog and the session as a statement finds them.
type moment struct {
	snapshot *stats.Snapshot
	state    *session.State
}

func (o *Optimizer) lookup(current *configured, r *Request, conn session.Conn) (*Decision, moment) {
	at := moment{snapshot: o.provider.Snapshot()}
	if refusal := current.refuses(r, at.snapshot); refusal != nil {
		return refusal, at
	}
	r.lex(r.dialect)
	database := conn.LastDatabase()
	entry := current.cache.find(r, database)
	if decision := entry.match(r, at); decision != nil {
		return decision, at
	}
	if entry == nil {
		if screened := current.screen(r, database); screened != nil {
			current.cache.add(r, database, screened)
			return screened, at
		}
	}
	var err error
	if at.state, err = conn.State(); err != nil {
		return connectionFault, at
	}
	if !at.state.IsOn(at.snapshot.ServerName()) {
		return OnOtherServer, at
	}
	if dialect := at.state.Dialect(); dialect != r.dialect || at.state.Database != database {
		r.lex(dialect)
		if entry = current.cache.find(r, at.state.Database); entry == nil {
			return current.screen(r, at.state.Database), at
		}
	}
	return entry.match(r, at), at
}

func (s *Settings) refuses(r *Request, snapshot *stats.Snapshot) *Decision {
	switch {
	case snapshot == nil:
		return noCatalog
	case snapshot.Server().Flavor == engine.Unknown:
		return unknownServer
	case len(r.sql) > s.Limits.MaxLength:
		return tooLong
	case hasDirective(snapshot.Server(), r.sql):
		return directed
	}
	return nil
}

// Explanation is a decision for people: made afresh, kept nowhere, and with
// the literals in its texts.
type Explanation struct {
	*Decision
	// SQL is the text that would be sent.
	SQL string
}

// Explain decides on a statement without running it. With a nil connection it
// takes the given state and vets nothing.
func (o *Optimizer) Explain(sql []byte, state *session.State, conn session.Conn) Explanation {
	settings := o.Settings()
	at := moment{snapshot: o.provider.Snapshot(), state: state}
	r := &Request{}
	r.Reset(sql, state.Dialect(), nil)
	explanation := Explanation{Decision: settings.refuses(r, at.snapshot), SQL: string(sql)}
	if explanation.Decision != nil {
		return explanation
	}
	if summary := sqltext.Classify(sql, r.dialect); summary.Several || !summary.Query {
		explanation.Decision = notASelect
		return explanation
	}
	r.lex(r.dialect)
	if explanation.Decision = settings.screen(r, state.Database); explanation.Decision != nil {
		return explanation
	}
	p := &planning{Settings: &settings, request: r, conn: conn, moment: at, forPeople: true}
	explanation.Decision, _ = o.plan(p)
	if plan := explanation.Chosen(); plan != nil {
		text, _ := plan.Render(r)
		explanation.SQL = string(text)
	}
	return explanation
}
