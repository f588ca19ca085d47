package proxy

import (
	"bytes"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// openTransaction is what is known of the transaction under way, or else of the next.
type openTransaction struct {
	begun bool
	// unused says that the last statement began it, and took no snapshot.
	unused bool
	// formerly is the worst that a level allows which no variable shows. A transaction
	// keeps the level that it began with, and on MySQL hands it to a BEGIN that ends it.
	formerly session.Visibility
}

func visibilityUnder(isolation string) session.Visibility {
	switch isolation {
	case "", "READ-COMMITTED":
		return session.Latest
	case "READ-UNCOMMITTED":
		return session.Uncommitted
	}
	return session.Earlier
}

// visibility needs the state and the status to be current.
func (s *clientSession) visibility() session.Visibility {
	worst := max(visibilityUnder(s.state.Isolation), visibilityUnder(s.next.isolation), s.open.formerly)
	if worst == session.Earlier && (!s.status.Has(wire.InTransaction) || s.open.unused) {
		return session.Latest
	}
	return worst
}

// followIsolation comes before a statement's effects make the state stale.
func (s *clientSession) followIsolation(t *text, succeeded bool) {
	idle := s.knowsStatus && !s.status.Has(wire.InTransaction)
	if idle && s.open.begun {
		s.open = openTransaction{}
	}
	s.open.begun = !idle
	// A program may have run SET TRANSACTION, for the open transaction or for the next.
	runsProgram := t.Effect.Has(sqltext.GivesManyResults) && t.Effect.Has(sqltext.ChangesParsing)
	if runsProgram {
		s.open.formerly = max(s.open.formerly, session.Earlier)
	}
	s.open.unused = succeeded && t.whole && !t.Several && t.Effect.Has(sqltext.UnlocksTables) && beginsLazily(t.sql, s.dialect())
	if idle {
		return
	}
	// Any statement may replace the level, if only in a trigger or a function.
	if !s.stale {
		s.open.formerly = max(s.open.formerly, visibilityUnder(s.state.Isolation))
	}
	if !t.Effect.Has(sqltext.ChangesSettings) {
		return
	}
	// The text may have set one level, begun the transaction and set another.
	setsIsolation := bytes.Contains(bytes.ToLower(t.sql), []byte("isolation"))
	if s.stale && (!t.whole || runsProgram || setsIsolation) || t.Several && setsIsolation {
		s.open.formerly = session.Uncommitted
	}
}

// beginsLazily is true for BEGIN and START TRANSACTION without WITH CONSISTENT SNAPSHOT.
func beginsLazily(sql []byte, dialect sqltext.Dialect) bool {
	scanner := sqltext.NewScanner(sql, dialect)
	token := scanner.NextCode()
	if !token.Is(sql, "BEGIN") && (!token.Is(sql, "START") || !scanner.NextCode().Is(sql, "TRANSACTION")) {
		return false
	}
	for token = scanner.NextCode(); token.Kind != sqltext.End; token = scanner.NextCode() {
		if !token.Is(sql, "WORK") && !token.Is(sql, "READ") && !token.Is(sql, "ONLY") && !token.Is(sql, "WRITE") && !token.IsSymbol(sql, ';') {
			return false
		}
	}
	return true
}
