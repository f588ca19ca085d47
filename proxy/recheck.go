package proxy

import (
	"errors"

	"github.com/planwright/planwright/internal/session"
)

// A trigger or a stored function can set a session's variables, and no keyword of
// the statement that runs it tells. So the check ahead of a rewritten statement reads
// them again, in the same round trip, if another statement has run since they were read.

var errSettingsChanged = errors.New("a stored program has changed the session's settings")

// doubtSettings comes after each statement. A rewritten one runs no stored
// program, and stale settings are read before any plan is looked up.
func (s *clientSession) doubtSettings(rewritten bool) {
	s.doubted = !rewritten && !s.stale && s.state != nil
}

// takeRecheck reads the answer to the probe's Recheck.
func (s *clientSession) takeRecheck(probe session.Probe) error {
	rows, err := s.takeResult()
	if err != nil {
		return err
	}
	state, err := probe.Parse(rows)
	if err != nil {
		return err
	}
	if s.doubted = false; *state == *s.state {
		return nil
	}
	s.stale, s.binding = true, new(binding)
	return errSettingsChanged
}
