package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Variant is a statement after some rules have changed it.
type Variant struct {
	Statement *query.Statement
	// Risks counts the changes that can lose.
	Risks int
	// Cost is the Judge's estimate, or 0 if there is none.
	Cost  float64
	moves []move
	done  []string
}

// move records a change well enough to make it again.
type move struct {
	rule, site, change int
	detail             string
}

func (v *Variant) clone() *Variant {
	return &Variant{Statement: v.Statement.Clone(), Risks: v.Risks, moves: slices.Clone(v.moves), done: slices.Clone(v.done)}
}

// apply makes a move on the variant's own statement.
func (v *Variant) apply(m move, options *Options) {
	v.take(m, rules[m.rule].offer(sites(v.Statement, options)[m.site])[m.change])
}

func (v *Variant) take(m move, c change) {
	c.apply()
	v.moves, v.Cost = append(v.moves, m), 0
	if c.once != "" {
		v.done = append(v.done, rules[m.rule].name+c.once)
	}
}

// Changed reports whether any rule has fired.
func (v *Variant) Changed() bool { return len(v.moves) > 0 }

// Rules names each rule that fired, once, in the order of first firing.
func (v *Variant) Rules() []string {
	var names []string
	if len(v.expandedViews()) > 0 {
		names = append(names, expandView)
	}
	for _, m := range v.moves {
		if !slices.Contains(names, rules[m.rule].name) {
			names = append(names, rules[m.rule].name)
		}
	}
	return names
}

// expandedViews names the views that the statement no longer reads by name.
func (v *Variant) expandedViews() []string {
	var names []string
	query.EachSelect(v.Statement.Root, func(block *query.Select) {
		for _, source := range query.Sources(block.From) {
			if source.IsView() && source.Inlined() {
				names = append(names, source.Table.Name)
			}
		}
	})
	return names
}

// Step is one firing of a rule.
type Step struct {
	Rule, Detail string
	// After is the statement as the rule left it, or nil for the expansion of
	// a view, which shows in the first step that changes its body.
	After *query.Statement
}

// Steps replays the variant's changes on the statement that it started from.
func (v *Variant) Steps(original *query.Statement, options Options) []Step {
	var steps []Step
	for _, view := range v.expandedViews() {
		steps = append(steps, Step{Rule: expandView, Detail: "read the definition of " + view + " in its place"})
	}
	replay := &Variant{Statement: original}
	for i, m := range v.moves {
		if i == len(v.moves)-1 {
			replay = v
		} else {
			replay = replay.clone()
			replay.apply(m, &options)
		}
		steps = append(steps, Step{Rule: rules[m.rule].name, Detail: m.detail, After: replay.Statement})
	}
	return steps
}
