package rewrite

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// Estimator gives the driver costs and statistics, so that the rules need none.
type Estimator interface {
	// Cost returns a statement's estimated microseconds, or 0 if unknown.
	Cost(statement *query.Statement) float64
	// Negligible reports whether a cost is too small to be worth saving.
	Negligible(cost float64) bool
	// HotKeys returns, as text, the values that fill a large share of a base table's column.
	HotKeys(column *query.Column) []string
}

// Options are the settings for one run of the driver.
type Options struct {
	Config
	Estimator Estimator
	// Summaries returns the summary tables that are fresh, and makes the decision depend on that.
	Summaries func() []*facts.Summary
	// Force takes every valid change, gain or not.
	Force bool
	// KeepViews keeps the rules out of views, for a client that may read the
	// view and not its tables.
	KeepViews bool
	// Deadline, if set, ends the search for alternatives.
	Deadline time.Time
	// dependence, if set, restricts the rules to those that can keep the plan.
	dependence string
}

// Result is what the rules made of a statement.
type Result struct {
	// Plain has the changes that need no estimate in their favour.
	Plain *Variant
	// Alternatives go further, and are ordered by cost. Under Force there is
	// at most one, with every change.
	Alternatives []*Variant
}

// The caps on the driver's work. Real statements stay far below the first two.
const (
	maxPasses       = 8
	maxSteps        = 200
	maxRisks        = 4
	maxAlternatives = 24
	// A heuristic change may be estimated this much worse, and an alternative
	// this much worse than the best is still built on.
	heuristicTolerance = 1.2
	searchTolerance    = 8
)

type driver struct {
	Options
	original *query.Statement
	// pending has a bit for each policy that was offered above the level being applied.
	pending uint8
}

func newDriver(statement *query.Statement, options Options) *driver {
	options.KeepViews = options.KeepViews || slices.Contains(options.Disabled, expandView)
	options.dependence = facts.PlanDependence(statement)
	return &driver{Options: options, original: statement}
}

// Run applies the rules to copies of a statement.
func Run(statement *query.Statement, options Options) Result {
	d := newDriver(statement, options)
	result := Result{Plain: d.settle(&Variant{Statement: statement.Clone()}, heuristic)}
	switch {
	case d.pending == 0 || statement.UserHinted:
	case d.Force:
		if forced := d.settle(result.Plain.clone(), forcedOnly); len(forced.Steps) > len(result.Plain.Steps) {
			result.Alternatives = []*Variant{forced}
		}
	case d.pending&(1<<batched|1<<costBased) != 0 && d.cost(result.Plain) > 0 && !d.Estimator.Negligible(result.Plain.Cost):
		result.Alternatives = d.search(result.Plain)
	}
	return result
}

func (d *driver) cost(v *Variant) float64 {
	if v.Cost == 0 && d.Estimator != nil {
		// The Estimator is shown the original itself, which it may be asked about again.
		statement := d.original
		if v.Changed() {
			statement = v.Statement
		}
		v.Cost = d.Estimator.Cost(statement)
	}
	return v.Cost
}

// offer is a valid change, with the rule that makes it and its site.
type offer struct {
	change
	rule *rule
	at   *site
}

func (o offer) step() Step { return Step{Rule: o.rule.name, Place: o.at.path(), Change: o.name} }

// offers returns the changes that a rule may make at a site, each under a name
// of its own. A change in a view costs a check of the client's rights on every
// use, and one in a shared CTE can make the server compute it twice, so both
// get a stricter policy.
func (d *driver) offers(v *Variant, r *rule, at *site) []offer {
	changes := r.offer(at)
	if len(changes) == 0 || !r.keepsPlan && at.mustKeepPlan() {
		return nil
	}
	var offered []offer
	uses := map[string]int{}
	for _, c := range changes {
		uses[c.name]++
		c.name = numbered(c.name, uses[c.name])
		inView := at.inView || c.inside != nil && c.inside.IsView()
		if inView && d.KeepViews || c.once != "" && slices.Contains(v.done, r.name+c.once) {
			continue
		}
		c.policy = max(c.policy, r.least)
		if inView {
			c.policy = max(c.policy, batched)
		}
		if !r.keepsPlan && !c.everyCopy && (at.inShared || at.isShared(c.inside)) {
			c.policy = max(c.policy, costBased)
		}
		offered = append(offered, offer{change: c, rule: r, at: at})
	}
	return offered
}

// allOffers yields a rule's offers at every site, unless the rule may not run.
func (d *driver) allOffers(v *Variant, all []*site, r *rule) iter.Seq[offer] {
	return func(yield func(offer) bool) {
		if d.dependence != "" && !r.keepsPlan || slices.Contains(d.Disabled, r.name) {
			return
		}
		for _, at := range all {
			for _, o := range d.offers(v, r, at) {
				if !yield(o) {
					return
				}
			}
		}
	}
}

// take makes a change that was offered for the variant's own statement.
func (d *driver) take(v *Variant, o offer) {
	step := o.step() // Named first, since the change can move its own site.
	o.apply()
	v.Steps, v.details, v.Cost = append(v.Steps, step), append(v.details, o.detail), 0
	if o.policy == costBased {
		v.Risks++
	}
	if o.once != "" {
		v.done = append(v.done, o.rule.name+o.once)
	}
	if testing.Testing() {
		if err := v.Statement.Verify(); err != nil {
			panic(fmt.Errorf("%s broke the model: %w", step, err))
		}
	}
}

// with returns a copy of the variant after a step that was offered for it.
func (d *driver) with(v *Variant, step Step) *Variant {
	next := v.clone()
	if err := d.apply(next, step); err != nil {
		panic(fmt.Errorf("%s was offered and cannot be made: %w", step, err))
	}
	return next
}

// settle applies every change up to a policy, to a fixed point.
func (d *driver) settle(v *Variant, level policy) *Variant {
	all := sites(v.Statement, &d.Options)
	// idle counts the rules that have had nothing to change in the statement as it is.
	for turn, idle := 0, 0; idle < len(rules) && turn < maxPasses*len(rules); turn, idle = turn+1, idle+1 {
		for len(v.Steps) < maxSteps {
			next := d.advance(v, all, &rules[turn%len(rules)], level)
			if next == nil {
				break
			}
			v, idle = next, 0
			all = sites(v.Statement, &d.Options)
		}
	}
	return v
}

// advance makes the first change of a rule that the level allows, or returns nil.
func (d *driver) advance(v *Variant, all []*site, r *rule, level policy) *Variant {
	if r.least > level && d.pending&(1<<r.least) != 0 {
		return nil
	}
	for o := range d.allOffers(v, all, r) {
		switch {
		case o.policy > level || o.policy >= costBased && v.Risks >= maxRisks:
			d.pending |= 1 << o.policy
		case o.policy == heuristic && !d.Force && d.cost(v) > 0:
			trial := d.with(v, o.step())
			if d.cost(trial) <= v.Cost*heuristicTolerance || d.Estimator.Negligible(2*(trial.Cost-v.Cost)) {
				return trial
			}
		default:
			d.take(v, o)
			return v
		}
	}
	return nil
}

// search tries the cost-based changes best first, since the largest gains take
// several in a row, and the first of them often loses by itself.
func (d *driver) search(plain *Variant) []*Variant {
	seen := map[string]bool{query.Fingerprint(plain.Statement.Root): true}
	var found []*Variant
	best := plain.Cost
	add := func(v *Variant) bool {
		print := query.Fingerprint(v.Statement.Root)
		if seen[print] || d.cost(v) == 0 {
			return false
		}
		seen[print], found, best = true, append(found, v), min(best, v.Cost)
		return true
	}
	byCost := func(a, b *Variant) int { return cmp.Compare(a.Cost, b.Cost) }

	open := []*Variant{plain}
	if tidy := d.settle(plain.clone(), batched); add(tidy) {
		open[0] = tidy
	}
	for tried := 0; len(open) > 0; slices.SortStableFunc(open, byCost) {
		from := open[0]
		open = open[1:]
		if from.Risks >= maxRisks || from.Cost > best*searchTolerance || d.Estimator.Negligible(best) {
			continue
		}
		for _, step := range d.costBasedSteps(from) {
			if tried++; tried > maxAlternatives || from.Statement.HalfSpent() || !d.Deadline.IsZero() && time.Now().After(d.Deadline) {
				open = nil
				break
			}
			trial := d.settle(d.with(from, step), batched)
			if ruleNamed(step.Rule).seldomGains && d.cost(trial) >= from.Cost {
				continue
			}
			if add(trial) {
				open = append(open, trial)
			}
		}
	}
	slices.SortStableFunc(found, byCost)
	return found
}

func (d *driver) costBasedSteps(v *Variant) []Step {
	var steps []Step
	all := sites(v.Statement, &d.Options)
	for i := range rules {
		for o := range d.allOffers(v, all, &rules[i]) {
			if o.policy == costBased {
				steps = append(steps, o.step())
			}
		}
	}
	return steps
}
