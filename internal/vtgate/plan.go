// Package vtgate reads the plans of Vitess's gateway.
package vtgate

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
)

// Explain comes before a statement to ask for its plan, without running it.
const Explain = "VEXPLAIN PLAN "

// Operator is one step of a plan. A Route sends a query to shards, and vtgate runs all others itself.
type Operator struct {
	Type     string `json:"OperatorType"`
	Variant  string
	Keyspace struct{ Name string }
	// Query is what a Route sends.
	Query  string
	Inputs []*Operator
}

// The variants of a Route that have a meaning here.
const (
	Scatter   = "Scatter"
	Reference = "Reference"
	Unsharded = "Unsharded"
)

// ReadPlan reads the rows of Explain.
func ReadPlan(rows [][]string) (*Operator, error) {
	if len(rows) != 1 || len(rows[0]) != 1 {
		return nil, errors.New("vtgate's plan did not come as one value")
	}
	plan := new(Operator)
	if err := json.Unmarshal([]byte(rows[0][0]), plan); err != nil {
		return nil, fmt.Errorf("reading vtgate's plan: %w", err)
	}
	return plan, nil
}

// IsRoute reports whether the shards do all of the step's work.
func (o *Operator) IsRoute() bool { return o.Type == "Route" }

// All yields the step and those below it, each before its inputs.
func (o *Operator) All() iter.Seq[*Operator] {
	return func(yield func(*Operator) bool) { o.walk(yield) }
}

func (o *Operator) walk(yield func(*Operator) bool) bool {
	if !yield(o) {
		return false
	}
	for _, input := range o.Inputs {
		if !input.walk(yield) {
			return false
		}
	}
	return true
}

// Routes counts the different queries that the plan sends.
func (o *Operator) Routes() (count int) {
	for step := range o.All() {
		if step.IsRoute() {
			count++
		}
	}
	return count
}
