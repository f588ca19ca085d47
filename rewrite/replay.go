package rewrite

import (
	"fmt"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// Step names one change so that it can be stored and made again. It holds no
// literal, and means the same in every binding of a shape: other literals, IN
// lists of other lengths, other spacing and added columns leave it as it is.
type Step struct {
	Rule string `json:"rule"`
	// Place is the path from the statement to the query that the rule works
	// on, such as "from x/branch 2/subquery 1". It is empty for the outermost.
	Place string `json:"place,omitempty"`
	// Change tells apart the changes that the rule offers there.
	Change string `json:"change,omitempty"`
}

func (s Step) String() string {
	text := s.Rule
	if s.Change != "" {
		text += " (" + s.Change + ")"
	}
	if s.Place != "" {
		text += " at " + s.Place
	}
	return text
}

// Replay makes the steps on a copy of a statement. Each rule proves its
// conditions again, so any list of steps gives either an equivalent statement
// or an error. The error holds no literal.
//
// It needs no Estimator, except for split_skewed_join, whose keys are values of
// the user's rows and so are no part of a Step. Like Run, it may panic with
// query.OverBudget.
func Replay(statement *query.Statement, steps []Step, options Options) (*Variant, error) {
	if fault := facts.ServerFault(statement); fault != "" {
		return nil, fmt.Errorf("the server's own answer depends on its plan for %s", fault)
	}
	if len(steps) > maxSteps {
		return nil, fmt.Errorf("%d steps are more than the limit of %d", len(steps), maxSteps)
	}
	d := newDriver(statement, options)
	v := &Variant{Statement: statement.Clone()}
	for i, step := range steps {
		if err := d.apply(v, step); err != nil {
			return nil, fmt.Errorf("step %d, %s: %w", i+1, step, err)
		}
	}
	if fault := facts.RewriteFault(statement, v.Statement); fault != "" {
		return nil, fmt.Errorf("the steps lead to a form that the server can get wrong: %s", fault)
	}
	return v, nil
}

// refusal says why a step cannot be made.
type refusal string

func (r refusal) Error() string { return string(r) }

// apply makes a step on the variant's own statement.
func (d *driver) apply(v *Variant, step Step) error {
	r := ruleNamed(step.Rule)
	switch {
	case r == nil:
		return refusal("there is no such rule")
	case slices.Contains(d.Disabled, r.name):
		return refusal("the rule is switched off")
	case d.dependence != "" && !r.keepsPlan:
		return refusal("the statement's values depend on " + d.dependence)
	}
	all := sites(v.Statement, &d.Options)
	i := slices.IndexFunc(all, func(at *site) bool { return at.path() == step.Place })
	if i < 0 {
		return refusal("the statement has no such place")
	}
	offered := d.offers(v, r, all[i])
	j := slices.IndexFunc(offered, func(o offer) bool { return o.name == step.Change })
	switch {
	case j < 0:
		return refusal("the rule's conditions do not hold")
	case offered[j].policy > heuristic && v.Statement.UserHinted:
		return refusal("the client's own hints steer the plan")
	}
	d.take(v, offered[j])
	return nil
}
