// Package shadow runs a statement and its rewrites side by side, in one
// read-only snapshot, and says whether their answers agree and how long each took.
package shadow

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
)

// Statement is a text, with its parameters if it is to be prepared.
type Statement = account.Statement

// Rewritten returns a copy of a rendered plan, to be run as its original is.
func Rewritten(sql []byte, params []sqltext.Param, prepared bool) Statement {
	values := make(sqltext.Values, len(params))
	for i, param := range params {
		values[i] = param.Value
	}
	return Statement{SQL: bytes.Clone(sql), Params: values.Clone(), Prepared: prepared}
}

// CanReplay reports whether a trial can bind these parameters.
func CanReplay(params sqltext.Values) bool {
	return !slices.ContainsFunc(params, func(param sqltext.Value) bool { return param.Class == sqltext.Opaque })
}

// Trial says which statements to run, and how much to find out. The answers are
// compared in its first round, and later rounds only add timings.
type Trial struct {
	Original   Statement
	Candidates []Statement
	// State is the session to reproduce.
	State  *session.State
	Server engine.Server
	// Tables are the tables and views that the original reads.
	Tables []*schema.Table
	// Determinism is what keys and types say of the original's answer, which
	// its text alone cannot show.
	Determinism facts.Determinism

	// Recorded, if set, is the original's answer to a client. The original is
	// then not run. It must be Complete.
	Recorded *Recording
	// TimeOnly runs only the candidates, and compares nothing.
	TimeOnly bool
	// Rounds is the most times that each statement is run; 0 means once.
	Rounds int
	// Enough, if set, is asked after each round whether to leave out the rest.
	Enough func(*Report) bool
	// Turn counts the rounds that these statements have had before. It decides
	// which runs first, so that none always finds its pages read in by another.
	Turn uint64
	// Usual is how long the original is known to take. If it is 0, the original
	// runs first. If it is long, the original runs last, and with StopLosers
	// only if a candidate has finished.
	Usual time.Duration

	// Timeout limits each statement.
	Timeout time.Duration
	// StopFactor limits a candidate's time, as a multiple of the original's.
	StopFactor float64
	// StopLosers takes the place of StopFactor. It stops a candidate once it is
	// clearly slower than the original, than another candidate, or than Best.
	StopLosers bool
	// Best is the time of the best rewrite outside this trial, or 0.
	Best time.Duration
	// Overhead is added to each time of a candidate: what a client pays for it besides.
	Overhead time.Duration
}

func (t *Trial) runsOriginal() bool { return t.Recorded == nil && !t.TimeOnly }

func (t *Trial) hasSnapshots() bool {
	for _, table := range t.Tables {
		if table.View != nil && table.View.SQL != "" {
			continue
		}
		if engine := strings.ToLower(table.Engine); engine != "innodb" && engine != "rocksdb" {
			return false
		}
	}
	return true
}

func (t *Trial) views() []string {
	var views []string
	for _, table := range t.Tables {
		if table.View != nil {
			views = append(views, table.View.SQL)
		}
	}
	return views
}
