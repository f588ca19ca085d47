// Package cost estimates what a statement takes on a given server, and finds
// the hints that make it take less.
package cost

import (
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/stats"
)

// Model prices one statement and its alternatives. It is cheap to make, and
// not for concurrent use.
type Model struct {
	server stats.Server
	config Config
}

// New returns a model of a server.
func New(server stats.Server, config Config) *Model { return &Model{server: server, config: config} }

// Explain returns the server's answer to EXPLAIN FORMAT=TRADITIONAL of a statement.
type Explain func(*query.Statement) (*session.Rows, error)

// Estimate prices a statement without asking the server.
func (m *Model) Estimate(*query.Statement) Estimate { return Estimate{Missing: "a cost model", Doubt: 1} }

// Hint adds to a statement the hints that beat the server's own plan.
func (m *Model) Hint(st *query.Statement, _ Explain, _ bool) (Report, error) {
	return Report{Estimate: m.Estimate(st)}, nil
}

// Beats reports whether a hinted estimate is clearly below a cost.
func (m *Model) Beats(e Estimate, cost float64) bool { return e.Missing == "" && e.Hinted*m.config.Margin < cost }
