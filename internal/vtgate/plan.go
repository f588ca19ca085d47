// Package vtgate reads the plans of Vitess's gateway.
package vtgate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
)

// Explain comes before a statement to ask for its plan, without running it.
const Explain = "VEXPLAIN PLAN "

// Operator is one step of a plan. A Route sends a query to shards, and vtgate runs all others itself.
type Operator struct {
	Type     string `json:"OperatorType"`
	Variant  string
	Keyspace struct{ Name string }
	// Query is what a Route sends.
	Query string
	// OrderBy is set where vtgate sorts, or merges the sorted rows of a Route's shards.
	OrderBy string
	// ComparisonType is that of a hash join's key, and Collations has an entry for each column of a Distinct.
	ComparisonType string
	Collations     []string
	Inputs         []*Operator
}

// The variants of a Route that have a meaning here.
const (
	Scatter   = "Scatter"
	Reference = "Reference"
	Unsharded = "Unsharded"
	None      = "None"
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

// IsWhole reports whether the shards run the whole statement, and vtgate only hands their rows on.
func (o *Operator) IsWhole() bool { return o.IsRoute() && o.OrderBy == "" }

// SortKeys is the number of keys by which vtgate puts the result in order.
func (o *Operator) SortKeys() int {
	switch {
	case o.OrderBy != "":
		return strings.Count(o.OrderBy, ", ") + 1
	case len(o.Inputs) == 1 && (o.Type == "Limit" || o.Type == "SimpleProjection"):
		return o.Inputs[0].SortKeys()
	}
	return 0
}

// Has reports whether the plan has a step of a type.
func (o *Operator) Has(operatorType string) bool {
	return o.Type == operatorType || slices.ContainsFunc(o.Inputs, func(input *Operator) bool { return input.Has(operatorType) })
}

// FiltersInBranch reports whether vtgate tests rows itself in a branch of a union.
// A branch runs where nothing recovers from a panic, so one there ends the process.
func (o *Operator) FiltersInBranch() bool {
	for step := range o.All() {
		if step.Type == "Concatenate" && step.Has("Filter") {
			return true
		}
	}
	return false
}

// LimitsEarly reports whether vtgate has put a LIMIT into the shards' query
// although a step between still joins, drops, sorts or adds up their rows.
func (o *Operator) LimitsEarly() bool { return o.limitsEarly(false, false) }

func (o *Operator) limitsEarly(needsRows, needsGroups bool) bool {
	switch {
	case o.IsRoute():
		return strings.Contains(o.Query, ":__upper_limit") && (needsRows || needsGroups && strings.Contains(o.Query, " group by "))
	case o.Type == "Limit":
		needsRows, needsGroups = false, false
	case o.Type == "Filter" || o.Type == "Sort" || strings.HasPrefix(o.Variant, "Hash"):
		needsRows = true
	case o.Type == "Aggregate":
		needsGroups = true
	}
	return slices.ContainsFunc(o.Inputs, func(input *Operator) bool { return input.limitsEarly(needsRows, needsGroups) })
}

// HasHashJoin reports whether vtgate hashes any join.
func (o *Operator) HasHashJoin() bool {
	return strings.HasPrefix(o.Variant, "Hash") || slices.ContainsFunc(o.Inputs, (*Operator).HasHashJoin)
}

// HashesUntyped reports whether a Distinct or a hash join has a column whose type vtgate does not know, as without schema tracking.
func (o *Operator) HashesUntyped(operatorType string) bool {
	hasWeightString := func(column string) bool { return strings.HasPrefix(column, "(") }
	for step := range o.All() {
		if step.Type == operatorType && (step.ComparisonType == "-1" || slices.ContainsFunc(step.Collations, hasWeightString)) {
			return true
		}
	}
	return false
}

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

// String outlines the plan, as in Limit(Join(Scatter, EqualUnique)).
func (o *Operator) String() string {
	if o.IsRoute() {
		return o.Variant
	}
	inputs := make([]string, len(o.Inputs))
	for i, input := range o.Inputs {
		inputs[i] = input.String()
	}
	return cmp.Or(o.Variant, o.Type) + "(" + strings.Join(inputs, ", ") + ")"
}
