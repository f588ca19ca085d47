package proxy

import (
	"strings"

	"github.com/planwright/planwright/internal/sqltext"
)

// mostHarmlessNames bounds what is remembered of one connection's PREPAREs.
const mostHarmlessNames = 256

// followNamed keeps track of PREPARE name FROM 'text', and reports whether t
// is an EXECUTE of a text that is known not to be DDL. Any other EXECUTE
// withdraws the whole catalog.
func (s *clientSession) followNamed(t *text) (harmless bool) {
	if !t.Effect.Has(sqltext.Prepares | sqltext.MakesTemporary | sqltext.RunsHiddenText) {
		return false
	}
	scanner := sqltext.NewScanner(t.sql, s.dialect())
	verb, name := scanner.NextCode(), strings.ToLower(scanner.NextCode().Name(t.sql))
	plain := t.whole && !t.Several && sqltext.IsASCII([]byte(name)) && name != "immediate" && !strings.HasPrefix(name, "/")
	switch {
	case plain && verb.Is(t.sql, "EXECUTE") && s.harmless[name]:
		return true
	case plain && verb.Is(t.sql, "PREPARE"):
		delete(s.harmless, name)
		if len(s.harmless) < mostHarmlessNames && preparesPlainText(&scanner, t.sql, s.dialect()) {
			if s.harmless == nil {
				s.harmless = map[string]bool{}
			}
			s.harmless[name] = true
		}
	default: // A procedure can prepare any name anew.
		s.harmless = nil
	}
	return false
}

func preparesPlainText(scanner *sqltext.Scanner, sql []byte, dialect sqltext.Dialect) bool {
	from, literal, end := scanner.NextCode(), scanner.NextCode(), scanner.NextCode()
	if !from.Is(sql, "FROM") || literal.Class != sqltext.String || end.Kind != sqltext.End && !end.IsSymbol(sql, ';') {
		return false
	}
	value := sqltext.Value{Raw: literal.Of(sql), Class: sqltext.String, Escapes: !dialect.NoBackslashEscapes}
	return sqltext.Classify(value.Content(), dialect).Effect == 0
}
