package optimizer

import (
	"cmp"
	"math"
	"slices"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/rewrite"
)

// candidate is a text that could be sent in place of the original.
type candidate struct {
	variant *rewrite.Variant
	// statement is the variant's, with any hints.
	statement *query.Statement
	costs     cost.Report
	// chosen says that the estimates justify it. The rest are for racing.
	chosen bool

	template *sqltext.Template
	columns  *vetted
}

// judge lends the cost model to the rules.
type judge struct {
	model  *cost.Model
	config cost.Config
}

func (j judge) Cost(statement *query.Statement) float64 {
	if estimate := j.model.Estimate(statement); estimate.Missing == "" {
		return estimate.Hinted
	}
	return 0
}

func (j judge) Negligible(cost float64) bool { return cost < float64(j.config.MinGain.Microseconds()) }

func (judge) HotKeys(column *query.Column) []string {
	const hotShare, most = 0.02, 8
	table := column.Source.Table
	if !column.Source.IsBase() || table.Stats == nil || table.Stats.Column(column.Index()) == nil {
		return nil
	}
	var hot []string
	for _, common := range table.Stats.Column(column.Index()).Common {
		if common.Share >= hotShare && len(hot) < most {
			hot = append(hot, string(common.Value))
		}
	}
	return hot
}

const (
	// riskPenalty is what each change that can lose must gain beyond the last.
	riskPenalty = 1.15
	// neutralMargin is what changes that cannot lose must gain to be worth sending.
	neutralMargin = 1.1
	// raceMargin is how much worse than the best an estimate may be, and still be raced.
	raceMargin = 1.5
	// maxChosen and maxRaced bound the alternatives of each kind.
	maxChosen, maxRaced = 2, 2
)

// candidates returns the texts worth vetting: the chosen ones in order of
// preference, each a fallback for the one before, and then those to race.
func (p *planning) candidates() []*candidate {
	result := rewrite.Run(p.original, p.options)
	plain := p.hinted(result.Plain)
	p.decision.Costs = plain.costs

	alternatives := slices.Clone(result.Alternatives)
	slices.SortStableFunc(alternatives, func(a, b *rewrite.Variant) int { return cmp.Compare(penalised(a), penalised(b)) })
	var chosen, raced []*candidate
	for _, alternative := range alternatives {
		switch {
		case len(chosen) < maxChosen && (p.Force || p.beats(alternative, plain.costs)):
			chosen = append(chosen, p.hinted(alternative))
		case p.Race && len(raced) < maxRaced && alternative.Cost < plain.costs.Hinted*raceMargin:
			raced = append(raced, p.hinted(alternative))
		}
	}
	chosen = append(chosen, plain)
	if p.Race && len(chosen) > 1 && len(chosen[0].costs.Hints) > 0 {
		raced = append(raced, unhinted(chosen[0]))
	}
	if len(plain.costs.Hints) > 0 {
		chosen = append(chosen, unhinted(plain))
	}
	for _, c := range chosen {
		c.chosen = true
	}
	return slices.DeleteFunc(append(chosen, raced...), func(c *candidate) bool { return !c.variant.Changed() && len(c.costs.Hints) == 0 })
}

func penalised(v *rewrite.Variant) float64 { return v.Cost * math.Pow(riskPenalty, float64(v.Risks)) }

func (p *planning) beats(alternative *rewrite.Variant, plain cost.Report) bool {
	if plain.Missing != "" {
		return false
	}
	if alternative.Risks == 0 {
		return alternative.Cost*neutralMargin < plain.Hinted && !p.options.Judge.Negligible(plain.Hinted-alternative.Cost)
	}
	return p.model.Beats(p.model.Estimate(alternative.Statement), plain.Hinted)
}

func (p *planning) hinted(variant *rewrite.Variant) *candidate {
	c := &candidate{variant: variant, statement: variant.Statement.Clone()}
	if facts.OrderSensitive(p.original) {
		return c
	}
	var explain cost.Explain
	if p.conn != nil {
		explain = p.explain
	}
	report, err := p.model.Hint(c.statement, explain, p.Force)
	if err != nil {
		c.statement = variant.Statement
		return c
	}
	c.costs = report
	return c
}

func unhinted(c *candidate) *candidate {
	costs := cost.Report{Estimate: c.costs.Estimate}
	costs.Hinted = costs.Cost
	return &candidate{variant: c.variant, statement: c.variant.Statement, costs: costs}
}
