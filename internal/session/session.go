// Package session describes a server connection as the optimizer needs to see
// it. The relay offers the client's own connection in this form, and the
// commands and shadow workers offer one of the proxy's account.
package session

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/sqltext"
)

// State is every session setting that a rewrite's validity, or a faithful
// replay of a statement, rests on. It is comparable, and immutable once shared.
type State struct {
	// Server names the server, which after a failover may not be the one that the catalog describes.
	Server string

	Database       string
	Account        string // CURRENT_USER()
	Roles          string
	SQLMode        string
	ClientCharset  string
	ResultsCharset string // empty for NULL
	Collation      string // collation_connection
	// UTF8MB4Collation is MySQL's default_collation_for_utf8mb4, or empty.
	UTF8MB4Collation string
	// Others holds the other variables, as lines of name=value.
	Others string
	// Guard, unless it is empty, names a limit or a plugin under which the
	// server must get the client's own text.
	Guard string

	TimeZone       string
	Isolation      string // as the server spells it: REPEATABLE-READ
	TimeNames      string // lc_time_names
	SelectLimit    uint64
	GroupConcatMax uint64
	DivPrecision   int
	WeekFormat     int
	AutoIsNull     bool
	// ShiftsClocks says that the time zone has had more than one offset, so that some local times stand for two moments, or none.
	ShiftsClocks bool
	// Visibility follows from the isolation level and the open transaction.
	Visibility Visibility
}

// Visibility is which versions of rows a session's next statement reads. Each
// value allows more than the one before.
type Visibility uint8

const (
	// Latest is what was committed when the statement began, and the session's
	// own writes. Every constraint holds.
	Latest Visibility = iota
	// Earlier is an earlier statement's snapshot, and the session's own writes.
	// A row that is gone can stand beside the one that took its unique value, a
	// child can lack its parent, and the snapshot can be older than a key.
	Earlier
	// Uncommitted is no snapshot at all. A row that moves can be met twice.
	Uncommitted
)

// ParsesLike reports whether a statement that is prepared in one state means the same in the other.
func (s *State) ParsesLike(other *State) bool {
	return s.Database == other.Database && s.SQLMode == other.SQLMode && s.DivPrecision == other.DivPrecision &&
		s.ClientCharset == other.ClientCharset && s.Collation == other.Collation &&
		s.UTF8MB4Collation == other.UTF8MB4Collation && s.Others == other.Others
}

// HasMode reports whether sql_mode holds the given mode.
func (s *State) HasMode(mode string) bool {
	for present := range strings.SplitSeq(s.SQLMode, ",") {
		if present == mode {
			return true
		}
	}
	return false
}

// Dialect returns how the server splits this session's text into tokens.
func (s *State) Dialect() sqltext.Dialect {
	return sqltext.Dialect{
		NoBackslashEscapes: s.HasMode("NO_BACKSLASH_ESCAPES"),
		ANSIQuotes:         s.HasMode("ANSI_QUOTES"),
	}
}

// Column is a result column's definition.
type Column struct {
	Schema, Table, OriginalTable string
	Name, OriginalName           string
	// Extended is MariaDB's extended type information, such as json or inet6.
	Extended  string
	Length    uint32
	Collation uint16
	Flags     uint16
	Type      uint8
	Decimals  uint8
}

// Executed is a column as a statement sends it when it runs.
type Executed struct {
	Column
	// Resized says that a call's literals decide its type and length. Its origin and flags hold for every call.
	Resized bool
}

// Rows is a small text result, held whole. NULL reads as the empty string.
type Rows struct {
	Names  []string
	Values [][]string
}

// LockWait is the time limit of the query with which Client.Inspect takes locks.
const LockWait = 100 * time.Millisecond

// Answer is a query's rows, or the server's refusal of it.
type Answer struct {
	Rows    [][]string
	Refusal *ServerError
}

// ServerError is an error that the server answered with. The connection is
// still usable. Message may quote a literal, so it must not be logged.
type ServerError struct {
	Code    uint16
	State   string
	Message string
}

func (e *ServerError) Error() string {
	return fmt.Sprintf("ERROR %d (%s): %s", e.Code, e.State, e.Message)
}

// Conn is an idle connection on which a statement is about to run. All but
// LastDatabase may cost a round trip and disturb what the previous statement
// left (warnings, ROW_COUNT(), FOUND_ROWS()).
type Conn interface {
	// LastDatabase is the default database as last seen. It may be out of
	// date, so it serves only to find decisions that leave a statement alone.
	LastDatabase() string
	// State returns the current settings, asking the server only if they may
	// have changed. The pointer stays the same while they do not.
	State() (*State, error)
	// Describe prepares sql, closes it again, and returns its result columns.
	Describe(sql []byte) ([]Column, error)
	// Query runs a statement with a small result, such as EXPLAIN.
	Query(sql []byte) (*Rows, error)
	// Preview runs a statement that stops itself after limit, drops any rows, and
	// returns its columns. They are nil if the time ran out before they were sent.
	// With params it is prepared, since the server plans for a parameter otherwise than for a literal.
	Preview(sql []byte, params sqltext.Values, limit time.Duration) ([]Column, error)
}

// Client is a client's own connection, as the relay offers it.
type Client interface {
	Conn
	// StepAside comes before computing or waiting at length. It frees the thread
	// for other clients, and lets a KILL QUERY reach the statement meanwhile.
	StepAside()
	// MayHide reports whether the connection may have made a temporary table.
	MayHide() bool
	// Inspect runs lock, a query that opens tables, and then the queries. The
	// metadata locks that it took last until the client's statement has ended.
	// lock may be empty. Any error but a query's lack of a grant fails the call.
	Inspect(lock string, queries []string) ([]Answer, error)
}

// ListThreshold returns MariaDB's in_predicate_conversion_threshold, or 0 on a server without it.
func (s *State) ListThreshold() int {
	for line := range strings.SplitSeq(s.Others, "\n") {
		if value, is := strings.CutPrefix(line, "in_predicate_conversion_threshold="); is {
			threshold, _ := strconv.Atoi(value)
			return threshold
		}
	}
	return 0
}
