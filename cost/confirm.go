package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// confirm takes the hints back unless the server's plan under them is better.
//
// A JOIN_ORDER does not name the tables of a semijoin, and MySQL may start with those. So
// the orders of the leading blocks get a second try, as prefixes.
func (m *Model) confirm(st, plain *query.Statement, report Report, leading []hint.Path, ask Explain) Report {
	if m.improves(st, &report, ask) {
		return report
	}
	if len(leading) > 0 {
		for i, h := range report.Set {
			report.Set[i].Leads = h.Kind == hint.JoinOrder && slices.Contains(leading, h.Block)
		}
		*st = *plain.Clone()
		var err error
		if report.Hints, err = hint.Apply(st, report.Set); err == nil && m.improves(st, &report, ask) {
			return report
		}
	}
	*st = *plain
	report.Set, report.Hints, report.Estimate = nil, nil, report.Unhinted()
	for i := range report.Blocks {
		if block := &report.Blocks[i]; block.Applied {
			block.Applied, block.Note = false, "the server's plan under the hints is no better"
		}
	}
	return report
}

// improves prices the server's plan for the hinted statement, and puts that in the report if it is good enough.
func (m *Model) improves(st *query.Statement, report *Report, ask Explain) bool {
	explained, err := ask.read(st)
	if err != nil {
		return false
	}
	hinted, _ := m.weigh(st, cardinality.Options{Explained: explained, Coarse: readsOneTable(st)}, pass{bufferRaised: true})
	// A plan far from the one intended shows that the model has missed
	// something, so it must win by the margin twice over.
	const asPlanned, farOff = 1.1, 10
	margin := m.config.Margin
	if hinted.Cost > report.Hinted*farOff {
		margin *= margin
	}
	better := (hinted.Cost*margin < report.Cost || hinted.Cost < report.Hinted*asPlanned) && len(report.Hints) > 0
	if better {
		report.Hinted, report.Least, report.Most = hinted.Hinted, hinted.Least, hinted.Most
	}
	return better
}

// leadingBlocks lists the blocks whose hinted order is meant to come before all of their semijoins.
func leadingBlocks(st *query.Statement, choices []*choice) (blocks []hint.Path) {
	for _, c := range choices {
		if !c.applied || !c.block.Can.JoinOrderComment || !c.ordersTables() {
			continue
		}
		steps := c.best.path.Steps()
		first := slices.IndexFunc(steps, func(step *path) bool { return step.Node.Semi != nil })
		if first > 0 && !slices.ContainsFunc(steps[first:], func(step *path) bool { return step.Node.Semi == nil }) {
			blocks = append(blocks, hint.NamesOf(st).Blocks[c.block.Block])
		}
	}
	return blocks
}
