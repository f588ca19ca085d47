package query

import (
	"errors"
	"fmt"
	"slices"
)

// Verify checks what every rule must leave true of the model: it is a tree,
// each column is read within the scope of its source, and the parts that match
// by position have the same width. A rule that breaks one of these can still
// print valid SQL, and then mislead the next rule.
func (s *Statement) Verify() error {
	v := &verifier{sources: map[*Source]bool{}, queries: map[Query]bool{}, nodes: map[Expr]bool{}}
	v.query(s.Root, nil)
	return v.err
}

type verifier struct {
	sources map[*Source]bool
	queries map[Query]bool
	nodes   map[Expr]bool
	err     error
}

func (v *verifier) require(holds bool, format string, names ...any) {
	if !holds {
		v.err = errors.Join(v.err, fmt.Errorf(format, names...))
	}
}

func (v *verifier) query(q Query, outer []*Source) {
	v.require(!v.queries[q], "a query stands in two places")
	v.queries[q] = true
	v.require(q.Ending().Offset == nil || q.Ending().Limit != nil, "an OFFSET has no LIMIT")
	set, ok := q.(*SetOp)
	if !ok {
		v.block(FirstSelect(q), outer)
		return
	}
	v.require(len(set.Branches) > 1, "a %s has one branch", set.Operator)
	for _, branch := range set.Branches {
		v.require(branch.Width() == set.Width(), "the branches of a %s differ in width", set.Operator)
		v.query(branch, outer)
	}
	for _, key := range set.OrderBy {
		position, ok := key.Expr.(*Position)
		v.require(ok && position.Index < set.Width(), "a %s is sorted by something other than one of its columns", set.Operator)
	}
}

func (v *verifier) block(block *Select, outer []*Source) {
	v.require(len(block.Items) > 0, "a block selects nothing")
	scope := slices.Clone(outer)
	for _, source := range Sources(block.From) {
		if source.Function != nil {
			v.input(source.Function, block, scope)
		}
		if source.Lateral {
			v.source(source, scope)
		} else {
			v.source(source, outer)
		}
		scope = append(scope, source)
	}
	for _, join := range Joins(block.From) {
		for _, conjunct := range join.On {
			v.input(conjunct, block, slices.Concat(outer, Sources(join)))
		}
	}
	for _, e := range slices.Concat(block.Where, block.GroupBy) {
		v.input(e, block, scope)
	}
	block.EachOutputExpr(func(place *Expr) { v.expr(*place, block, scope) })
}

func (v *verifier) source(source *Source, scope []*Source) {
	v.require(!v.sources[source], "%s stands in two places", source.Alias)
	v.sources[source] = true
	for _, column := range source.Columns {
		v.require(column.Source == source, "a column of %s belongs to another source", source.Alias)
	}
	if source.Query != nil {
		v.require(source.Query.Width() == len(source.Columns), "%s and its query differ in width", source.Alias)
		v.query(source.Query, scope)
	}
}

// input verifies an expression that is evaluated before grouping.
func (v *verifier) input(e Expr, block *Select, scope []*Source) {
	v.require(!Has[*Aggregate](e) && !Has[*Window](e) && !Has[*ItemRef](e), "ON, WHERE or GROUP BY reads a result of grouping")
	v.expr(e, block, scope)
}

func (v *verifier) expr(e Expr, block *Select, scope []*Source) {
	Walk(e, func(node Expr) bool {
		switch node := node.(type) {
		case *Literal, *Constant: // Leaves are never changed in place, so they may be shared.
		case *ColumnRef:
			v.require(slices.Contains(scope, node.Column.Source), "a column of %s is read outside its scope", node.Column.Source.Alias)
			v.require(node.Column.Index() >= 0, "a dropped column of %s is read", node.Column.Source.Alias)
		case *ItemRef:
			v.require(slices.Contains(block.Items, node.Item), "HAVING names an item that its block does not have")
		case *Subquery:
			v.query(node.Query, scope)
		case *Op, *Call, *Aggregate, *Window:
			v.require(!v.nodes[node], "a %T stands in two places", node)
			v.nodes[node] = true
		default:
			v.require(false, "a block holds a %T", node)
		}
		return true
	})
}
