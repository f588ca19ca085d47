package difftest

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/test/difftest/answer"
	"github.com/planwright/planwright/test/difftest/gen"
)

// Failure is a query that the proxy answered differently.
type Failure struct {
	*answer.Difference
	trial
	trace
	query gen.Query
	got   answer.Answer
	// setup holds the statements that make the tables, once they are shrunk.
	setup []string
	// gatewayPlans outlines how vtgate runs both texts.
	gatewayPlans string
}

// String returns the failure as a script, and as a case for a rule's fixture file.
func (f *Failure) String() string {
	var out strings.Builder
	for _, statement := range f.setup {
		out.WriteString(statement + ";\n")
	}
	out.WriteString("== refuses: a generated query\n")
	if f.plan != nil {
		fmt.Fprintf(&out, "with: %s\n", strings.Join(f.plan.Description.Rules, " "))
	}
	fmt.Fprintf(&out, "%s\n# sent (prepared %t, cached %t): %s\n%s", f.query.Text, f.prepared, f.hit, f.sent, f.Difference)
	if f.gatewayPlans != "" {
		out.WriteString("\n" + f.gatewayPlans)
	}
	return out.String()
}

// mostShrinkTrials bounds the work on one failure.
const mostShrinkTrials = 400

// shrink returns the simplest failure of the same kind that it finds, with the fewest rules and rows.
func (r *Round) shrink(f *Failure) (*Failure, error) {
	settings := r.settings
	defer func() {
		r.settings = settings
		r.planner.optimizer.Configure(settings)
	}()
	var lost error
	trials := 0
	fails := func(t trial) bool {
		trials++
		r.planner.optimizer.Configure(r.settings)
		simpler, err := r.try(t, NewTally())
		if err != nil {
			lost, trials = err, mostShrinkTrials
		}
		if simpler == nil || simpler.Aspect != f.Aspect {
			return false
		}
		f = simpler
		return true
	}
	fails(trial{choices: f.choices, variants: f.variants})
	r.dropRules(func() bool { return fails(f.trial) })
	tried := map[string]bool{}
	for progress := true; progress; {
		progress = false
		length := len(r.world.Query(f.choices, 0, false).Text)
		for choices := range f.choices.Simpler() {
			text := r.world.Query(choices, 0, false).Text
			if len(text) >= length || tried[text] || trials >= mostShrinkTrials {
				continue
			}
			tried[text] = true
			if progress = fails(trial{choices, f.variants, f.prepared}); progress {
				break
			}
		}
	}
	if lost == nil {
		r.dropRules(func() bool { return fails(f.trial) })
		if r.sharded {
			f.gatewayPlans = "# " + r.outline(f.query.Text) + " became " + r.outline(f.sent)
		} else {
			f.setup = r.fewestRows(f)
		}
	}
	return f, lost
}

// dropRules switches off the hints and every rule that the failure does not need.
func (r *Round) dropRules(fails func() bool) {
	hints := r.settings.Cost.JoinOrder
	if r.setHints(false); !fails() {
		r.setHints(hints)
	}
	for _, rule := range rewrite.Names() {
		if before := r.settings.Rules.Disabled; !slices.Contains(before, rule) {
			if r.settings.Rules.Disabled = append(slices.Clone(before), rule); !fails() {
				r.settings.Rules.Disabled = before
			}
		}
	}
}

// fewestRows returns the statements that make the relations which a failure
// reads. It deletes rows, in a transaction, for as long as the two texts differ.
func (r *Round) fewestRows(f *Failure) (setup []string) {
	text := f.query.Text
	names := func(relation *gen.Relation) bool {
		return regexp.MustCompile(`\b` + relation.Name + `\b`).MatchString(text)
	}
	var views []string
	for _, view := range slices.Backward(r.world.Views) {
		if names(view) {
			text, views = text+" "+view.Create, append([]string{view.Create}, views...)
		}
	}
	differs := func() bool {
		want, _ := r.direct.Query(f.query.Text)
		got, _ := r.direct.Query(f.sent)
		difference := f.query.Check.Compare(want, got)
		return difference != nil && difference.Aspect == f.Aspect
	}
	if !r.overtaken {
		_ = r.direct.Exec("BEGIN")
		defer r.direct.Exec("ROLLBACK") //nolint:errcheck // The next command meets a lost connection itself.
	}
	summarised := strings.Contains(f.sent, gen.SummaryTable)
	if summarised {
		views = append(views, createSummary)
	}
	shrinks := !r.overtaken && !f.prepared && f.plan != nil && !summarised && differs()
	for _, table := range slices.Backward(r.world.Tables) {
		if !names(table) {
			continue
		}
		kept := *table
		kept.Rows = slices.DeleteFunc(slices.Clone(table.Rows), func(row string) bool {
			key := strings.SplitN(row[1:], ",", 5)
			remove := fmt.Sprintf("DELETE FROM %s WHERE (id, p, a, b) <=> (%s) LIMIT 1", table.Name, strings.Join(key[:4], ", "))
			if !shrinks || r.direct.Exec("SAVEPOINT kept", remove) == nil && differs() {
				return shrinks
			}
			_ = r.direct.Exec("ROLLBACK TO kept")
			return false
		})
		setup = append(kept.Load(), setup...)
	}
	return slices.Concat(setup, views, r.world.Session)
}
