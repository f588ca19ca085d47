// Package recipe holds a plan as data that can be stored, shown and made again:
// the steps of the rules, and the hints.
package recipe

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"

	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/proposal"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/rewrite"
)

// Source says who thought of a recipe. The names are stored.
type Source string

// The sources of recipes.
const (
	// FromRules is the rules and the cost model.
	FromRules Source = "rules"
	// FromSearch is the tuner, which found the recipe by running it.
	FromSearch Source = "search"
	// FromOperator is a proposal.
	FromOperator Source = "operator"
)

// Recipe says how to make a rewritten text from any statement of one shape. It
// holds no literal.
type Recipe struct {
	Source Source         `json:"source"`
	Steps  []rewrite.Step `json:"steps,omitempty"`
	Hints  hint.Set       `json:"hints,omitempty"`
	// Proposal, if set, takes the place of both, and may hold the operator's own literals.
	Proposal *proposal.Proposal `json:"proposal,omitempty"`
}

// IsProposal reports whether nothing but evidence can vouch for the recipe, which may be nil.
func (r *Recipe) IsProposal() bool { return r != nil && r.Proposal != nil }

// ID names the recipe within its shape. The sizes of buffers are left out,
// since they follow the tables' growth.
func (r *Recipe) ID() string {
	hash := sha256.New()
	for _, step := range r.Steps {
		fmt.Fprintf(hash, "step %q %q %q\n", step.Rule, step.Place, step.Change)
	}
	for _, h := range r.Hints {
		fmt.Fprintf(hash, "hint %q %q %q %q\n", h.Kind, h.Block, h.Tables, h.Indexes)
	}
	if p := r.Proposal; p != nil {
		fmt.Fprintf(hash, "proposal %q %q %q\n", p.SQL, p.Hints, p.Lists)
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

// Replayed is a recipe, made for one statement.
type Replayed struct {
	// Variant is the statement after the rules, and Statement after the hints too.
	Variant   *rewrite.Variant
	Statement *query.Statement
	// Hints are the hints as people read them.
	Hints []string
}

// Replay makes the recipe on a copy of a bound statement. Each rule and hint
// proves its conditions again, so no stored recipe can make a wrong text.
func (r *Recipe) Replay(original *query.Statement, options rewrite.Options) (Replayed, error) {
	if r.IsProposal() {
		return Replayed{}, errors.New("a proposal is fitted to a call's text, and has no steps")
	}
	variant, err := rewrite.Replay(original, r.Steps, options)
	if err != nil {
		return Replayed{}, err
	}
	if len(r.Hints) == 0 {
		return Replayed{Variant: variant, Statement: variant.Statement}, nil
	}
	// A rule may have hidden what made the original depend on its plan.
	if facts.PlanDependence(original) != "" {
		return Replayed{}, errors.New("the statement's values depend on its plan, so it takes no hint")
	}
	replayed := Replayed{Variant: variant, Statement: variant.Statement.Clone()}
	replayed.Hints, err = hint.Apply(replayed.Statement, r.Hints)
	return replayed, err
}
