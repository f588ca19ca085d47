package proxy

import (
	"cmp"
	"errors"
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// mostRecentStates keeps pointers stable for a client that toggles a setting.
const mostRecentStates = 4

var errRebound = errors.New("the session has changed since the statement was prepared")

// clientSession follows a client's session without asking the server, and is
// the session.Client through which the Planner asks when it must.
type clientSession struct {
	connection *connection
	known
	status wire.Status

	knowsServer, mariaDB bool
	version              int
	// pooled says that the server is a gateway, which lends each statement a session of MySQL's.
	pooled bool
	// packetLimit is max_allowed_packet, or 0 until it is needed.
	packetLimit int

	preliminaries
}

// known is what a reset of the connection discards.
type known struct {
	database      string
	knowsDatabase bool
	// state is as last read. It is current unless stale.
	state  *session.State
	stale  bool
	recent []*session.State
	// unreadable is why the server would not tell, until something changes.
	unreadable error
	ansiQuotes bool

	binding *binding
	mayHide bool
	locked  bool
	next    nextTransaction
	open    openTransaction
	// knowsStatus is false at first, and after an error, which carries no flags.
	knowsStatus bool

	uncounted         uncounted
	tracksTransaction bool
	diagnostics       diagnostics
}

// binding stands for a stretch of the session in which statements are parsed
// alike. Its state is nil unless it was read during that stretch.
type binding struct{ state *session.State }

// nextTransaction follows SET TRANSACTION, which no variable shows.
type nextTransaction struct {
	set, begun bool
	isolation  string
}

func (n *nextTransaction) isPending() bool { return n.set && !n.begun }

// identify reads the greeting's version. Other servers claim to be MySQL too,
// with their own name or a version that is long gone.
func (s *clientSession) identify(version string) {
	server := engine.ParseVersion(version)
	s.mariaDB, s.version = server.Flavor == engine.MariaDB, server.Version
	s.pooled = server.Has(engine.PooledSessions)
	s.knowsServer = engine.Recognise(version).Flavor != engine.Unknown
	if !s.knowsServer {
		s.connection.server.complain("the server is not a supported MySQL or MariaDB: relaying with rewrites, hints and shadowing off", "version", version)
	}
}

func (s *clientSession) reset(database string, knowsDatabase bool) {
	s.known = known{database: database, knowsDatabase: knowsDatabase, stale: true, recent: s.recent, binding: new(binding)}
	s.packetLimit = 0
}

func (s *clientSession) dialect() sqltext.Dialect {
	dialect := sqltext.Dialect{NoBackslashEscapes: s.status.Has(wire.NoBackslashEscapes), ANSIQuotes: s.ansiQuotes}
	if s.mariaDB {
		dialect.ANSIQuotes = s.status.Has(wire.ANSIQuotes)
	}
	return dialect
}

// convertsResults reports whether every text column arrives in the session's own collation.
// A gateway passes on the collations of its own sessions.
func (s *clientSession) convertsResults() bool {
	return !s.pooled && s.state != nil && s.state.ResultsCharset != ""
}

// apply books a statement's effects. One that failed may have had some of them.
func (s *clientSession) apply(summary *sqltext.Summary, succeeded bool) {
	effect := summary.Effect
	if effect.Has(sqltext.ChangesSettings) {
		s.stale, s.unreadable = true, nil
	}
	if effect.Has(sqltext.ChangesParsing) {
		// Until the mode is read again, "text" counts as a literal, and so is never shown.
		s.binding, s.ansiQuotes = new(binding), false
	}
	if effect.Has(sqltext.ChangesDatabase) {
		if s.knowsDatabase = succeeded && summary.Database != ""; s.knowsDatabase {
			s.database = summary.Database
		}
	}
	s.mayHide = s.mayHide || effect.Has(sqltext.MakesTemporary)
	ran := succeeded || summary.Several
	if effect.Has(sqltext.LocksTables) && ran {
		s.locked = true
	}
	if effect.Has(sqltext.UnlocksTables) && succeeded {
		s.locked = false
	}
	if effect.Has(sqltext.SetsNextTransaction) && ran {
		s.next.set, s.next.begun = true, s.status.Has(wire.InTransaction)
		if summary.Isolation != "" {
			s.next.isolation = summary.Isolation
		}
	}
}

// followTransaction notes when the settings for one transaction are used up:
// when it ends, or when a statement on tables commits by itself.
func (s *clientSession) followTransaction(t *text, succeeded bool) {
	switch {
	case !s.next.set:
	case s.status.Has(wire.InTransaction):
		s.next.begun = true
	case s.next.begun, succeeded && (t.Effect.Has(sqltext.EndsTransaction) || t.Query && namesTable(t.sql, s.dialect())):
		s.next = nextTransaction{}
	}
}

func namesTable(sql []byte, dialect sqltext.Dialect) bool {
	scanner := sqltext.NewScanner(sql, dialect)
	for token := scanner.NextCode(); token.Kind != sqltext.End; token = scanner.NextCode() {
		if token.Is(sql, "FROM") {
			return !scanner.NextCode().Is(sql, "DUAL")
		}
	}
	return false
}

// LastDatabase implements session.Conn.
func (s *clientSession) LastDatabase() string { return s.database }

// MayHide implements session.Client.
func (s *clientSession) MayHide() bool { return s.mayHide }

// State implements session.Conn. While a prepared statement is being planned,
// it fails unless that was prepared under the same settings.
func (s *clientSession) State() (*session.State, error) {
	if s.pooled {
		if state, err := s.stateInTransaction(); state != nil || err != nil {
			return state, err
		}
	}
	if s.mayBeOutdated() || s.stale {
		if err := s.readState(); err != nil {
			return nil, err
		}
	}
	if p := s.executing; p != nil && p.binding != s.binding && (p.binding.state == nil || !p.binding.state.ParsesLike(s.state)) {
		return nil, errRebound
	}
	if err := s.learnStatus(); err != nil {
		return nil, err
	}
	if level, visibility := cmp.Or(s.next.isolation, s.state.Isolation), s.visibility(); level != s.state.Isolation || visibility != session.Latest {
		state := *s.state
		state.Isolation, state.Visibility = level, visibility
		return s.intern(state), nil
	}
	return s.state, nil
}

func (s *clientSession) readState() error {
	if s.unreadable != nil {
		return s.unreadable
	}
	state, err := session.ProbeFor(engine.ParseVersion(s.connection.greeting.Version)).Read(s)
	if err != nil {
		if refusal, refused := errors.AsType[*session.ServerError](err); refused && s.failure == nil {
			s.unreadable = err
			s.connection.server.complain("the server would not give a session's settings: its statements are left alone", "code", refusal.Code)
		}
		return err
	}
	s.state, s.stale = s.intern(*state), false
	s.connection.server.plugins.note(state)
	s.database, s.knowsDatabase, s.ansiQuotes = state.Database, true, state.Dialect().ANSIQuotes
	s.binding.state = s.state
	return nil
}

func (s *clientSession) intern(state session.State) *session.State {
	for _, recent := range s.recent {
		if *recent == state {
			return recent
		}
	}
	if len(s.recent) == mostRecentStates {
		s.recent = slices.Delete(s.recent, 0, 1)
	}
	s.recent = append(s.recent, new(state))
	return s.recent[len(s.recent)-1]
}
