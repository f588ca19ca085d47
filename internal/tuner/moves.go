package tuner

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/recipe"
)

type weighted struct {
	kind  hint.Kind
	prior float64
}

// The strategies for a whole statement, and for one subquery. Those that do not
// apply to a statement cost an EXPLAIN, which shows the same plan.
var (
	joinStrategies = []weighted{
		{hint.GreedyOrder, 0.9}, {hint.HashAll, 0.8}, {hint.HashUnindexed, 0.7}, {hint.LargeJoinBuffer, 0.4},
		{hint.NoJoinBuffer, 0.4}, {hint.NoFilterEstimates, 0.35}, {hint.ShallowOrder, 0.3}, {hint.NoSplit, 0.4},
	}
	subqueryStrategies = []weighted{
		{hint.NoSemijoin, 0.8}, {hint.SubqueryToDerived, 0.8}, {hint.NoFirstMatch, 0.4}, {hint.NoMaterialization, 0.4}, {hint.NoExistsToIn, 0.4},
	}
	accessStrategies = []weighted{{hint.NoOrderingIndex, 0.6}, {hint.NoIndexMerge, 0.4}, {hint.NoRowidFilter, 0.3}}
	blockStrategies  = []weighted{
		{hint.MaterializeSemijoin, 0.35}, {hint.FirstMatch, 0.3}, {hint.MaterializeSubquery, 0.25}, {hint.SubqueryPerRow, 0.25}, {hint.WeedOut, 0.15},
	}
)

// chainMoves tries each chain with the plans that are estimated best for it, with
// the base's strategies, and bare. Other hints name places that the steps may move.
func chainMoves(base *node, chains []optimizer.Chain) (moves []*move) {
	strategies := slices.DeleteFunc(slices.Clone(base.recipe.Hints), func(h hint.Hint) bool {
		return len(h.Tables) > 0 || h.Block != "" || h.Kind == hint.HashJoin
	})
	for _, chain := range chains {
		prior := 0.3
		if chain.Speedup > 0 {
			prior = min(max(0.45*math.Sqrt(chain.Speedup), 0.05), 1.5)
		}
		added := chain.Steps[min(len(base.recipe.Steps), len(chain.Steps)-1):]
		add := func(a action, hints hint.Set, prior float64) {
			r := &recipe.Recipe{Source: recipe.FromSearch, Steps: chain.Steps, Hints: hints}
			moves = append(moves, &move{action: a, base: base, recipe: r, kind: added[0].Rule, key: fmt.Sprint(a, added), prior: prior})
		}
		add(hintAndRun, nil, prior)
		if len(strategies) > 0 {
			add(run, strategies, 0.8*prior)
		}
		add(run, nil, 0.6*prior)
	}
	return moves
}

// mover collects the moves that change one base's hints.
type mover struct {
	optimizer.Survey
	base  *node
	names hint.Names
	moves []*move
}

func newMover(base *node, survey optimizer.Survey) *mover {
	return &mover{Survey: survey, base: base, names: hint.NamesOf(survey.Statement)}
}

func hintMoves(base *node, survey optimizer.Survey) []*move {
	st, m := survey.Statement, newMover(base, survey)
	if hint.Obstacle(st) != "" {
		return nil
	}
	m.addStrategies(accessStrategies)
	if hint.Joins(st) > 0 {
		m.addStrategies(joinStrategies)
	}
	subqueries := hint.Subqueries(st)
	if len(subqueries) > 0 {
		m.addStrategies(subqueryStrategies)
	}
	m.addRivals("estimated plan", 0.6)
	for _, block := range hint.Blocks(st) {
		m.addOrders(block)
		m.addIndexes(block)
		if slices.Contains(subqueries, block) {
			m.addBlockStrategies(block)
		}
	}
	m.addRemovals()
	return m.moves
}

// countedMoves are for a survey whose estimates were corrected by counting.
func countedMoves(base *node, survey optimizer.Survey) []*move {
	m := newMover(base, survey)
	m.addRivals("counted plan", 1)
	return m.moves
}

// addRivals takes the prior of a plan that is estimated at the cost of the server's own.
func (m *mover) addRivals(kind string, even float64) {
	for i, rival := range m.Rivals {
		prior := min(even/math.Sqrt(max(rival.Ratio, 0.1)), 2.5*even) * (0.3 + 0.7*rival.Share) / (1 + float64(i)/12)
		m.add(kind, max(prior, 0.1), rival.Set)
	}
}

func (m *mover) add(kind string, prior float64, hints hint.Set) {
	m.addSet(kind, fmt.Sprint(hints), prior, m.base.recipe.Hints.With(hints.ForAllCopies(m.Statement)))
}

func (m *mover) addSet(kind, key string, prior float64, all hint.Set) {
	if all.Exceeds(m.Config.Limits()) != "" {
		return
	}
	r := &recipe.Recipe{Source: recipe.FromSearch, Steps: m.base.recipe.Steps, Hints: all.WithinMemory(m.Statement)}
	m.moves = append(m.moves, &move{base: m.base, recipe: r, kind: kind, key: key, prior: prior})
}

func (m *mover) has(kind hint.Kind) bool {
	can := m.Statement.Server.Optimizer()
	switch kind {
	case hint.LargeJoinBuffer:
		return can.HashJoinHint
	case hint.NoSplit:
		return can.SplitsDerived
	case hint.FirstMatch:
		return can.FirstMatchHint
	}
	_, has := m.Statement.Server.Strategies()[string(kind)]
	return has
}

func (m *mover) addStrategies(strategies []weighted) {
	for _, strategy := range strategies {
		h := hint.Hint{Kind: strategy.kind}
		if h.Kind.TakesMemory() {
			h.MemoryBytes = m.Config.HashMemory
		}
		if !m.has(h.Kind) {
			continue
		}
		if !m.mayMatter(h.Kind) {
			strategy.prior /= 20
		}
		m.add(string(h.Kind), strategy.prior, hint.Set{h})
		// A strategy can show its worth only where no hint has fixed the plan.
		if slices.ContainsFunc(m.base.recipe.Hints, func(h hint.Hint) bool { return h.Kind == hint.JoinOrder }) {
			m.addSet(string(h.Kind), "only "+string(h.Kind), strategy.prior/2, hint.Set{h})
		}
	}
}

// signs are what EXPLAIN shows of the methods that some strategies concern.
var signs = map[hint.Kind]string{
	hint.NoIndexMerge: "index_merge", hint.NoRowidFilter: "rowid filter", hint.NoSplit: "LATERAL DERIVED",
	hint.NoJoinBuffer: "join buffer", hint.LargeJoinBuffer: "join buffer", hint.NoFirstMatch: "FirstMatch",
}

// mayMatter is false for a strategy against a method that the base's plan does
// not use. Even the EXPLAIN that would show this can be slow.
func (m *mover) mayMatter(kind hint.Kind) bool {
	shows := func(row []string) bool {
		return slices.ContainsFunc(row, func(field string) bool { return strings.Contains(field, signs[kind]) })
	}
	return slices.ContainsFunc(m.Explained.Values, shows)
}

func (m *mover) addBlockStrategies(block *query.Select) {
	for _, strategy := range blockStrategies {
		if m.has(strategy.kind) {
			m.add(string(strategy.kind), strategy.prior, hint.Set{{Kind: strategy.kind, Block: m.names.Blocks[block]}})
		}
	}
}

// addRemovals tries the base without each of its hints, since a later one can make an earlier one a burden.
func (m *mover) addRemovals() {
	for i, h := range m.base.recipe.Hints {
		m.addSet("fewer hints", fmt.Sprint("without ", h), 0.15, slices.Delete(slices.Clone(m.base.recipe.Hints), i, i+1))
	}
}

// addIndexes tries each table without the index that the server takes, and with each that it passes over.
func (m *mover) addIndexes(block *query.Select) {
	for _, source := range query.Sources(block.From) {
		if !source.IsBase() {
			continue
		}
		used, possible := m.keysOf(m.names.Tables[source].Alias)
		for _, index := range source.Table.Indexes {
			kind, prior := hint.ForceIndex, 0.35
			switch {
			case index.Invisible || index.Kind != "" && index.Kind != "BTREE":
				continue
			case slices.Contains(used, index.Name):
				kind, prior = hint.IgnoreIndex, 0.2
			case !slices.Contains(possible, index.Name) && !leadsOrder(block, source, index.Parts[0].Column):
				continue
			}
			m.add(string(kind), prior, hint.Set{{Kind: kind, Tables: []hint.Table{m.names.Tables[source]}, Indexes: []string{index.Name}}})
		}
	}
}

// keysOf returns the indexes that EXPLAIN names for any table of that alias.
func (m *mover) keysOf(alias string) (used, possible []string) {
	field := func(row []string, name string) string {
		if i := slices.Index(m.Explained.Names, name); i >= 0 {
			return row[i]
		}
		return ""
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune(",|:", r) }
	for _, row := range m.Explained.Values {
		if field(row, "table") == alias {
			used = append(used, strings.FieldsFunc(field(row, "key"), isSeparator)...)
			possible = append(possible, strings.FieldsFunc(field(row, "possible_keys"), isSeparator)...)
		}
	}
	return used, possible
}

// leadsOrder reports whether a block is sorted or grouped first by the source's column at that position.
func leadsOrder(block *query.Select, source *query.Source, position int) bool {
	var first *query.Column
	if len(block.GroupBy) > 0 {
		first = query.AsColumn(block.GroupBy[0])
	} else if len(block.OrderBy) > 0 {
		first = query.AsColumn(block.OrderBy[0].Expr)
	}
	return first != nil && first.Source == source && first.Index() == position
}
