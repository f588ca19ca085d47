package cost

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// Rival is another plan for one block, or for several at once.
type Rival struct {
	Set hint.Set
	// Share is the blocks' part of the statement's cost, and Ratio the plan's cost over that of the server's own.
	Share, Ratio float64
}

// Rivals returns, for a caller that measures, each block's best plan and its
// best plans that start with other tables, however they are estimated. It does
// so again as if the guessed filters passed every row. A hint inside a shared
// CTE may name just one reference.
func (m *Model) Rivals(st *query.Statement, ask Explain) ([]Rival, error) {
	options, err := rivalOptions(st, ask)
	if err != nil {
		return nil, err
	}
	rivals := m.rivals(st, options)
	options.Pessimistic = true
	for _, rival := range m.rivals(st, options) {
		if !slices.ContainsFunc(rivals, func(known Rival) bool { return reflect.DeepEqual(known.Set, rival.Set) }) {
			rivals = append(rivals, rival)
		}
	}
	slices.SortStableFunc(rivals, byRatio)
	return rivals, nil
}

// BestHints returns the rival that gives every block its best plan, if there is one.
func (m *Model) BestHints(st *query.Statement, ask Explain) (hint.Set, error) {
	options, err := rivalOptions(st, ask)
	if err != nil {
		return nil, err
	}
	choices, _ := m.openChoices(st, options)
	var best []*choice
	for _, c := range choices {
		best = append(best, c.trials(c.best)...)
	}
	return m.hintsFor(st, best), nil
}

func byRatio(a, b Rival) int { return cmp.Compare(a.Ratio, b.Ratio) }

func rivalOptions(st *query.Statement, ask Explain) (options cardinality.Options, err error) {
	options = cardinality.Options{Frozen: hint.Obstacle(st) != "", Coarse: readsOneTable(st), HintsCTEs: true}
	options.Explained, err = ask.read(st)
	return options, err
}

// openChoices returns those that hints can change, and the statement's cost.
func (m *Model) openChoices(st *query.Statement, options cardinality.Options) (choices []*choice, whole float64) {
	estimate, choices := m.weigh(st, options, pass{hinting: true})
	if estimate.Missing != "" || options.Frozen {
		return nil, 0
	}
	return slices.DeleteFunc(choices, func(c *choice) bool { return !c.hintable }), max(estimate.Cost, 1)
}

// rivals also changes several blocks at once: all to their best plans, and all
// that can to the same first table. One block's gain alone may be lost in the noise.
func (m *Model) rivals(st *query.Statement, options cardinality.Options) (rivals []Rival) {
	const mostRunnersUp = 3
	choices, whole := m.openChoices(st, options)
	var best, all []*choice
	for _, c := range choices {
		others := c.block.runnersUp(c.block.lead(c.best).Node)
		own := c.trials(c.best)
		best, all = append(best, own...), slices.Concat(all, own, c.trials(others[:min(len(others), mostRunnersUp)]...))
	}
	add := func(least int, trials ...*choice) {
		if len(trials) < least {
			return
		}
		var before, after float64
		for _, c := range trials {
			before, after = before+c.server.cost()*c.block.repeats(), after+c.best.cost()*c.block.repeats()
		}
		if set := m.hintsFor(st, trials); len(set) > 0 {
			rivals = append(rivals, Rival{Set: set, Share: min(before/whole, 1), Ratio: after / max(before, 1)})
		}
	}
	add(2, best...)
	for i, c := range all {
		add(1, c)
		if c.block.lead(c.best).Node.Base != nil && slices.IndexFunc(all, c.startsLike) == i {
			add(2, slices.DeleteFunc(slices.Clone(all), func(other *choice) bool { return !c.startsLike(other) })...)
		}
	}
	slices.SortStableFunc(rivals, byRatio)
	return rivals
}

func (c *choice) startsLike(other *choice) bool {
	own, theirs := c.block.lead(c.best).Node.Base, other.block.lead(other.best).Node.Base
	return theirs != nil && own.Schema == theirs.Schema && own.Name == theirs.Name
}

// trials returns the choice as it would be with each of the plans that hints can give, and the server does not take.
func (c *choice) trials(plans ...*plan) (trials []*choice) {
	for _, p := range plans {
		trial := *c
		trial.best, trial.applied, trial.fixesOrder = p, true, false
		if (trial.changesOrder() || trial.changesAccess()) && trial.expressible() {
			trials = append(trials, &trial)
		}
	}
	return trials
}

// Limits returns the hints that the settings allow.
func (c Config) Limits() hint.Limits {
	return hint.Limits{JoinOrder: c.JoinOrder, Indexes: c.IgnoreIndex, HashJoin: c.HashJoin, Subqueries: c.FirstMatch, MemoryBytes: c.HashMemory}
}
