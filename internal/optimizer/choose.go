package optimizer

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/vtgate"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

// candidate is a text that could be sent in place of the original.
type candidate struct {
	variant *rewrite.Variant
	// statement is the variant's, with any hints.
	statement *query.Statement
	costs     cost.Report
	// chosen says that the estimates justify it. The rest are only worth measuring.
	chosen bool
	// speedup sets its cost against the original's, as both were when they
	// were compared. It is 0 without an estimate.
	speedup float64
	// replayed is the known recipe that gives this text, if any, and doubtful
	// says that the estimates clearly object to it.
	replayed *recipe.Recipe
	doubtful bool

	template  *sqltext.Template
	columns   *vetted
	footprint *recipe.Footprint
	// gatewayPlan is nil without vtgate.
	gatewayPlan *vtgate.Operator
}

// estimator lends the cost model to the rules.
type estimator struct {
	model   *cost.Model
	catalog *stats.Snapshot
	config  cost.Config
	// latest holds the last estimate of each statement, which a rule may have changed since.
	latest map[*query.Statement]cost.Estimate
}

func (e estimator) Cost(statement *query.Statement) float64 {
	delete(e.latest, statement)
	if estimate := e.estimate(statement); estimate.Missing == "" {
		return estimate.Hinted
	}
	return 0
}

// estimate is for a statement that has not changed since it was last priced:
// the original, or an alternative.
func (e estimator) estimate(statement *query.Statement) cost.Estimate {
	estimate, known := e.latest[statement]
	if !known {
		estimate = e.model.Estimate(statement)
		e.latest[statement] = estimate
	}
	return estimate
}

func (e estimator) Negligible(cost float64) bool {
	return cost < float64(e.config.MinGain.Microseconds())
}

func (e estimator) HotKeys(column *query.Column) []string {
	const most = 8
	if !column.Source.IsBase() {
		return nil
	}
	keys := cost.HotKeys(e.catalog.Of(column.Source.Table), column.Index())
	hot := make([]string, min(len(keys), most))
	for i := range hot {
		hot[i] = string(keys[i].Value)
	}
	return hot
}

const (
	// riskPenalty is what each change that can lose must gain beyond the last.
	riskPenalty = 1.2
	// neutralMargin is what changes that cannot lose must gain to be worth sending.
	neutralMargin = 1.1
	// raceMargin is how much worse than the best an estimate may be, and still be raced.
	raceMargin = 1.5
	// maxExplained bounds the alternatives whose plan the server is asked for,
	// and maxRaced those that are kept only to be measured.
	maxExplained, maxRaced = 4, 2
	// An alternative is refuted if the server's plan for it costs refutingFactor times its estimate. Up to
	// maxRefuted of those are not counted, since many can rest on one plan that the server will not take.
	refutingFactor, maxRefuted = 4, 12
)

// candidates returns the texts worth vetting: the chosen ones in order of
// preference, each a fallback for the one before, and then those to race.
func (p *planning) candidates() []*candidate {
	if p.forPeople {
		p.model.Thorough()
	}
	result := rewrite.Run(p.original, p.options)
	plain := p.hinted(result.Plain)
	original := plain
	if result.Plain.Changed() {
		original = p.hinted(&rewrite.Variant{Statement: p.original})
	}
	var doubted []*candidate
	if !p.Force && p.loses(plain, original) {
		plain, doubted = original, []*candidate{plain}
	}
	p.decision.Costs = plain.costs

	chosen, raced := p.weigh(result.Alternatives, plain, original)
	chosen = append(chosen, plain)
	if plain.costs.HashesInGateway() {
		chosen = append(chosen, p.hintedBy(p.model.WithoutHashJoins(), plain.variant))
	}
	if p.Race > 0 && len(chosen) > 1 && len(chosen[0].costs.Hints) > 0 {
		raced = append(raced, unhinted(chosen[0]))
	}
	if p.Race > 0 && !p.Force {
		raced = append(p.addSpeculative(raced, chosen[0]), doubted...)
	}
	if len(plain.costs.Hints) > 0 && (p.Force || !p.slower(plain.costs.Unhinted(), original)) {
		chosen = append(chosen, unhinted(plain))
	}
	all := slices.Concat(chosen, raced)
	for i, c := range all {
		if c.chosen = i < len(chosen); c.costs.Missing == "" && original.costs.Missing == "" && c.costs.Hinted > 0 {
			c.speedup = original.costs.Cost / c.costs.Hinted
		}
	}
	return slices.DeleteFunc(all, func(c *candidate) bool { return !c.variant.Changed() && len(c.costs.Hints) == 0 })
}

// loses reports whether the changes that need no estimate lead the server to a
// worse plan than the original does, with its hints or without.
func (p *planning) loses(plain, original *candidate) bool {
	return p.slower(plain.costs.Estimate, original) || original.costs.Hinted > 0 && p.model.Beats(original.costs.Estimate, plain.costs.Estimate)
}

// slower reports whether a text is estimated to lose against the client's own.
func (p *planning) slower(estimate cost.Estimate, original *candidate) bool {
	base := original.costs
	known := estimate.Missing == "" && base.Missing == "" && base.Cost > 0
	return known && estimate.Hinted > base.Cost*riskPenalty && !p.estimator.Negligible(estimate.Hinted-base.Cost)
}

// weigh sorts out the alternatives. Their costs so far take the server to find
// the best plan, so each that might win is priced again under its real one.
func (p *planning) weigh(alternatives []*rewrite.Variant, plain, original *candidate) (chosen, raced []*candidate) {
	alternatives = slices.Clone(alternatives)
	slices.SortStableFunc(alternatives, func(a, b *rewrite.Variant) int { return cmp.Compare(penalised(a, a.Cost), penalised(b, b.Cost)) })
	least, explained, refuted := math.Inf(1), 0, 0
	for _, alternative := range alternatives {
		var c *candidate
		mightWin := explained-min(refuted, maxRefuted) < maxExplained && penalised(alternative, alternative.Cost)*riskPenalty < least
		if p.Force || mightWin && p.beats(alternative, p.estimator.estimate(alternative.Statement), plain) {
			c, explained = p.hinted(alternative), explained+1
			if p.Force || p.beats(alternative, c.costs.Estimate, plain) && !p.slower(c.costs.Estimate, original) {
				chosen, least = append(chosen, c), min(least, penalised(alternative, c.costs.Hinted))
				continue
			}
			if c.costs.Hinted > refutingFactor*alternative.Cost && p.hasTime() {
				refuted++
			}
		}
		if p.Race > 0 && len(raced) < maxRaced && alternative.Cost < min(least, plain.costs.Hinted)*raceMargin {
			if c == nil {
				c = p.hinted(alternative)
			}
			raced = append(raced, c)
		}
	}
	slices.SortStableFunc(chosen, func(a, b *candidate) int {
		return cmp.Compare(penalised(a.variant, a.costs.Hinted), penalised(b.variant, b.costs.Hinted))
	})
	return chosen, raced
}

// hasTime reports whether planning may do more than it must.
func (p *planning) hasTime() bool {
	return !p.original.HalfSpent() && (p.request.Borrowed || p.forPeople || time.Now().Before(p.options.Deadline))
}

func penalised(v *rewrite.Variant, cost float64) float64 {
	return cost * math.Pow(riskPenalty, float64(v.Risks))
}

func (p *planning) beats(alternative *rewrite.Variant, estimate cost.Estimate, plain *candidate) bool {
	base := plain.costs.Estimate
	if base.Missing != "" || estimate.Missing != "" || estimate.Hinted == 0 {
		return false
	}
	if alternative.Risks == 0 {
		return estimate.Hinted*neutralMargin < base.Hinted && !p.options.Estimator.Negligible(base.Hinted-estimate.Hinted)
	}
	// The margin guards against being slower than without the proxy. Over the
	// hinted plain text, which is itself an estimate, a smaller lead will do.
	return p.model.Beats(estimate, base) || p.model.Beats(estimate, base.Unhinted()) && penalised(alternative, estimate.Hinted) < base.Hinted
}

func (p *planning) hinted(variant *rewrite.Variant) *candidate { return p.hintedBy(p.model, variant) }

func (p *planning) hintedBy(model *cost.Model, variant *rewrite.Variant) *candidate {
	c := &candidate{variant: variant, statement: variant.Statement.Clone()}
	report, err := model.Hint(c.statement, p.explainer(c.statement), p.Force)
	// A rule may have hidden what made the original depend on its plan.
	if err != nil || len(report.Hints) > 0 && facts.PlanDependence(p.original) != "" {
		c.statement = variant.Statement
		return c
	}
	c.costs = report
	return c
}

// addSpeculative enters the hints that the estimates do not justify for the best
// text, ahead of the entrants that are estimated to cost more.
func (p *planning) addSpeculative(raced []*candidate, best *candidate) []*candidate {
	if !best.costs.Explained || facts.PlanDependence(p.original) != "" {
		return raced
	}
	c := &candidate{variant: best.variant, statement: best.variant.Statement.Clone()}
	var err error
	if c.costs, err = p.model.Speculate(c.statement, p.explainer(c.statement)); err != nil || len(c.costs.Hints) == 0 {
		return raced
	}
	at := slices.IndexFunc(raced, func(other *candidate) bool { return other.costs.Hinted > c.costs.Hinted })
	if at < 0 {
		at = len(raced)
	}
	return slices.Insert(raced, at, c)
}

func unhinted(c *candidate) *candidate {
	return &candidate{variant: c.variant, statement: c.variant.Statement, costs: cost.Report{Estimate: c.costs.Unhinted()}}
}
