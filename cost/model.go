// Package cost estimates what a statement takes on a MySQL or MariaDB server,
// and finds the hints that make it take less.
//
// Package joingraph takes each block as the server would join it, and package
// cardinality estimates its rows. This package prices the ways to read and join
// each table, and has package search find the cheapest order. The server's own
// plan is read from EXPLAIN and priced by the same formulas, so that the two
// compare.
package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/stats"
)

// Model prices one statement and its alternatives. It is cheap to make, and
// not for concurrent use.
type Model struct {
	rows     *cardinality.Estimator
	config   Config
	unit     constants
	thorough bool
	supposed func(*schema.Index) bool
}

// New returns a model of a catalog's server and tables.
func New(catalog *stats.Snapshot, config Config) *Model {
	can, unit := catalog.Server().Optimizer(), constantsOf(catalog.Server().Flavor)
	unit.tempTableSize, unit.padsRows = float64(config.TempTableSize), can.PadsTempRows
	return &Model{rows: cardinality.New(catalog, can), config: config, unit: unit}
}

// HotKeys returns the values of a table's column that each hold many times
// their even share of the rows, most common first.
func HotKeys(table *stats.Table, column int) []stats.Frequency {
	return cardinality.HotKeys(table.Stats.Column(column))
}

// Thorough makes the model's reports fit for people: each then has the server's
// plan, the runners-up and the SQL that counts each step. It returns m.
func (m *Model) Thorough() *Model {
	m.thorough = true
	return m
}

// Explain returns the server's answer to EXPLAIN FORMAT=TRADITIONAL of a statement.
type Explain func(*query.Statement) (*session.Rows, error)

func (ask Explain) read(st *query.Statement) (*explain.Plan, error) {
	answer, err := ask(st)
	if err != nil {
		return nil, err
	}
	return explain.Read(st, answer)
}

// Estimate prices a statement as if it had the hints that would pay, so Cost is
// the same as Hinted. It does not ask the server, which is taken to find the
// best plan that needs no hint.
func (m *Model) Estimate(st *query.Statement) Estimate {
	estimate, _ := m.price(m.rows.Estimate(st, cardinality.Options{}), pass{hinting: true, sharded: ifSharded(st)})
	return estimate
}

// Price prices a statement as it stands, hints and all, under the plan that the
// server explains. With a nil ask it cannot see what the hints do, and
// takes the server to find the best plan that needs none.
func (m *Model) Price(st *query.Statement, ask Explain) (Estimate, error) {
	options := cardinality.Options{Coarse: readsOneTable(st)}
	if ask != nil {
		var err error
		if options.Explained, err = ask.read(st); err != nil {
			return Estimate{}, err
		}
	}
	estimate, _ := m.weigh(st, options, pass{bufferRaised: hint.RaisesJoinBuffer(st)})
	return estimate, nil
}

// Beats reports whether one estimate is below another by the margin, which
// grows with the doubt of both.
func (m *Model) Beats(a, b Estimate) bool { return m.config.beats(a, b) }

// Hint adds to a statement the hints that beat the server's own plan, or with
// force all that are valid. It calls ask, which may be nil, for the
// server's plan, and again to see that the hints have the effect intended. It
// may replace the statement's nodes by copies.
func (m *Model) Hint(st *query.Statement, ask Explain, force bool) (Report, error) {
	if report, crosses, err := m.hintRoutes(st, force); crosses {
		return report, err
	}
	obstacle := hint.Obstacle(st)
	options := cardinality.Options{Frozen: obstacle != "", Coarse: readsOneTable(st)}
	how := pass{hinting: true, force: force, greedy: ask != nil && !force}
	estimate, choices := m.weigh(st, options, how)
	if ask != nil && estimate.Missing == "" && (m.thorough || slices.ContainsFunc(choices, (*choice).mayGoWrong)) {
		explained, err := ask.read(st)
		if err != nil {
			return Report{Estimate: estimate}, err
		}
		options.Explained, how.greedy = explained, false
		estimate, choices = m.weigh(st, options, how)
	}
	if estimate.Missing != "" {
		obstacle = "the estimate lacks " + estimate.Missing
	}
	report := Report{Estimate: estimate, Explained: options.Explained != nil}
	for _, c := range choices {
		if obstacle != "" {
			c.applied, c.note = false, obstacle
		}
		report.Blocks = append(report.Blocks, c.report())
	}
	if !slices.ContainsFunc(choices, func(c *choice) bool { return c.applied }) {
		report.Estimate = report.Unhinted()
		return report, nil
	}
	if options.Coarse && st.Root.Ending().Limit != nil {
		// Under a LIMIT the best index differs among the rarest values too, so a hint needs narrow bands.
		m.rows.Estimate(st, cardinality.Options{})
	}
	plain, leading := st.Clone(), leadingBlocks(st, choices)
	if err := m.apply(st, choices, &report); err != nil {
		return Report{Estimate: report.Unhinted()}, err
	}
	if force || options.Explained == nil {
		return report, nil
	}
	return m.confirm(st, plain, report, leading, ask), nil
}

func readsOneTable(st *query.Statement) bool {
	block, ok := st.Root.(*query.Select)
	if !ok {
		return false
	}
	source, ok := block.From.(*query.Source)
	query.EachChild(block, func(*query.Query) { ok = false })
	return ok && source.IsBase()
}
