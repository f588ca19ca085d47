package proxy

import (
	"time"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Planner decides what the relay sends in place of a client's statement. The
// relay survives a panic in any of its methods, and in those of its Advisers.
type Planner interface {
	// Open is called for each connection that has logged in.
	Open(conn session.Client) Adviser
}

// Adviser follows one connection, on that connection's goroutine. What it is
// passed, and what it returns, is valid only until Finish returns. Before it
// takes long it should call the connection's StepAside.
type Adviser interface {
	// Advise is called before each text query and each execution of a
	// prepared statement. A nil result forwards the client's own bytes.
	Advise(statement *Statement) *Rewrite
	// Finish is called once the answer has been passed to the client.
	Finish(statement *Statement, outcome *Outcome)
	// Close is called when the connection has ended.
	Close()
}

// Statement is what a client asked the server to run.
type Statement struct {
	// SQL is the text, or its beginning if it is too long to hold.
	SQL []byte
	// Dialect is the relay's best knowledge without asking the server.
	Dialect sqltext.Dialect
	// Params are a prepared statement's parameters, if it is Eligible.
	Params   sqltext.Values
	Prepared bool
	// Eligible marks a single, whole statement that starts with SELECT, WITH
	// or a parenthesis, on a connection that the relay can follow. For any
	// other, the Adviser must not use the connection and must return nil.
	Eligible bool
	// Ineligible says why a SELECT is not Eligible, from a fixed set of words.
	Ineligible string
	// TraceParent is the query attribute of that name, if the client sent one.
	TraceParent []byte
	// Recorder may be set by Advise, for an Eligible statement, to be shown the
	// answer if the client's own text is forwarded.
	Recorder Recorder
}

// Rewrite is the statement to run in place of the client's.
type Rewrite struct {
	SQL []byte
	// Params has an entry for each marker in SQL.
	Params []sqltext.Param
	// Original and Rewritten are the two texts' columns as they were vetted.
	// Where they differ, the client is shown the original's.
	Original, Rewritten []session.Column
	// Executed has, for each column, the definition that the original sends when
	// it runs, or nil where that can change from call to call. It may be empty.
	Executed []*session.Executed
	// Confirm, if set, is called when the result begins to arrive, and may wait.
	// Unless it returns true, the result is dropped and the original runs.
	Confirm func() bool
}

// Outcome is how a statement ended.
type Outcome struct {
	// Backend is the time from sending the statement to its last packet, without
	// ClientWait: the time for which the client was too slow to take more rows.
	Backend, ClientWait time.Duration
	Rows                uint64
	// ErrorCode is the error that the client got, or 0.
	ErrorCode uint16
	// Rewritten says that the client's answer came from the Rewrite.
	Rewritten bool
	// Fallback says why a Rewrite did not give the answer, from a fixed set
	// of words, and FallbackCode is the error that it met, if any.
	Fallback     string
	FallbackCode uint16
}
