package rewrite

import (
	"cmp"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// Judge estimates, so that the rules need not.
type Judge interface {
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
	Judge Judge
	// Summaries returns the summary tables that are fresh, and makes the decision depend on that.
	Summaries func() []*facts.Summary
	// Force takes every valid change, gain or not.
	Force bool
	// KeepViews keeps the rules out of views, for a client that may read the
	// view and not its tables.
	KeepViews bool
	// Deadline, if set, ends the search for alternatives.
	Deadline time.Time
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
	maxMoves        = 200
	maxRisks        = 4
	maxAlternatives = 24
	// A likely change may be estimated this much worse, and an alternative
	// this much worse than the best is still built on.
	likelyTolerance = 1.2
	searchTolerance = 8
)

type driver struct {
	Options
	original *query.Statement
	// keepPlan restricts the rules to those that leave the order of reading alone.
	keepPlan bool
	// pending has a bit for each stake that was offered above the level being applied.
	pending uint8
}

// Run applies the rules to copies of a statement.
func Run(statement *query.Statement, options Options) Result {
	d := &driver{Options: options, original: statement, keepPlan: facts.OrderSensitive(statement)}
	d.KeepViews = d.KeepViews || slices.Contains(d.Disabled, expandView)
	result := Result{Plain: d.settle(&Variant{Statement: statement.Clone()}, likely)}
	switch {
	case d.pending == 0 || statement.UserHinted:
	case d.Force:
		if forced := d.settle(result.Plain.clone(), needless); len(forced.moves) > len(result.Plain.moves) {
			result.Alternatives = []*Variant{forced}
		}
	case d.pending&(1<<neutral|1<<risky) != 0 && d.cost(result.Plain) > 0 && !d.Judge.Negligible(result.Plain.Cost):
		result.Alternatives = d.search(result.Plain)
	}
	return result
}

func (d *driver) cost(v *Variant) float64 {
	if v.Cost == 0 && d.Judge != nil {
		// The Judge is shown the original itself, which it may be asked about again.
		statement := d.original
		if v.Changed() {
			statement = v.Statement
		}
		v.Cost = d.Judge.Cost(statement)
	}
	return v.Cost
}

// stakeOf raises a change's stake for where it applies. A change in a view
// costs a check of the client's rights on every use, and one in a shared CTE
// can make the server compute it twice.
func (d *driver) stakeOf(v *Variant, r *rule, at *site, c *change) (stake, bool) {
	inView := at.inView || c.inside != nil && c.inside.IsView()
	if inView && d.KeepViews || c.once != "" && slices.Contains(v.done, r.name+c.once) {
		return 0, false
	}
	raised := max(c.stake, r.least)
	if inView {
		raised = max(raised, neutral)
	}
	if !r.keepsPlan && !c.everyCopy && (at.inShared || at.isShared(c.inside)) {
		raised = max(raised, risky)
	}
	return raised, true
}

// eachOffer visits the valid changes of one rule until visit returns false.
func (d *driver) eachOffer(v *Variant, all []*site, index int, visit func(move, change) bool) {
	r := &rules[index]
	if d.keepPlan && !r.keepsPlan || slices.Contains(d.Disabled, r.name) {
		return
	}
	for siteIndex, at := range all {
		for changeIndex, c := range r.offer(at) {
			var ok bool
			if c.stake, ok = d.stakeOf(v, r, at, &c); ok && !visit(move{index, siteIndex, changeIndex, c.detail}, c) {
				return
			}
		}
	}
}

// settle applies every change up to a stake, to a fixed point.
func (d *driver) settle(v *Variant, level stake) *Variant {
	all := sites(v.Statement, &d.Options)
	// idle counts the rules that have had nothing to change in the statement as it is.
	for turn, idle := 0, 0; idle < len(rules) && turn < maxPasses*len(rules); turn, idle = turn+1, idle+1 {
		for len(v.moves) < maxMoves {
			next := d.step(v, all, turn%len(rules), level)
			if next == nil {
				break
			}
			v, idle = next, 0
			all = sites(v.Statement, &d.Options)
		}
	}
	return v
}

// step makes the first change of a rule that the level allows, or returns nil.
func (d *driver) step(v *Variant, all []*site, index int, level stake) (next *Variant) {
	if least := rules[index].least; least > level && d.pending&(1<<least) != 0 {
		return nil
	}
	d.eachOffer(v, all, index, func(m move, c change) bool {
		switch {
		case c.stake > level || c.stake >= risky && v.Risks >= maxRisks:
			d.pending |= 1 << c.stake
		case c.stake == likely && !d.Force && d.cost(v) > 0:
			trial := v.clone()
			trial.apply(m, &d.Options)
			if d.cost(trial) <= v.Cost*likelyTolerance || d.Judge.Negligible(2*(trial.Cost-v.Cost)) {
				next = trial
			}
		default:
			v.take(m, c)
			if next = v; c.stake == risky {
				v.Risks++
			}
		}
		return next == nil
	})
	return next
}

// search tries the risky changes best first, since the largest gains take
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
	if tidy := d.settle(plain.clone(), neutral); add(tidy) {
		open[0] = tidy
	}
	for tried := 0; len(open) > 0; slices.SortStableFunc(open, byCost) {
		from := open[0]
		open = open[1:]
		if from.Risks >= maxRisks || from.Cost > best*searchTolerance || d.Judge.Negligible(best) {
			continue
		}
		for _, m := range d.riskyMoves(from) {
			if tried++; tried > maxAlternatives || !d.Deadline.IsZero() && time.Now().After(d.Deadline) {
				open = nil
				break
			}
			trial := from.clone()
			trial.apply(m, &d.Options)
			trial.Risks++
			trial = d.settle(trial, neutral)
			if rules[m.rule].seldomGains && d.cost(trial) >= from.Cost {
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

func (d *driver) riskyMoves(v *Variant) []move {
	var moves []move
	all := sites(v.Statement, &d.Options)
	for index := range rules {
		d.eachOffer(v, all, index, func(m move, c change) bool {
			if c.stake == risky {
				moves = append(moves, m)
			}
			return true
		})
	}
	return moves
}
