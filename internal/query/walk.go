package query

import "slices"

// EachOperand visits the place of each direct operand of e. It enters neither
// a subquery's Query nor the item behind an ItemRef.
func EachOperand(e Expr, visit func(*Expr)) {
	switch e := e.(type) {
	case *Op:
		eachExpr(e.Args, visit)
	case *Call:
		eachExpr(e.Args, visit)
	case *Aggregate:
		eachExpr(e.Args, visit)
		eachKey(e.OrderBy, visit)
	case *Window:
		eachExpr(e.Args, visit)
		eachExpr(e.PartitionBy, visit)
		eachKey(e.OrderBy, visit)
	case *Subquery:
		if e.Left != nil {
			visit(&e.Left)
		}
	}
}

func eachExpr(list []Expr, visit func(*Expr)) {
	for i := range list {
		visit(&list[i])
	}
}

func eachKey(keys []Order, visit func(*Expr)) {
	for i := range keys {
		visit(&keys[i].Expr)
	}
}

// EachInputExpr visits the conjuncts of every ON and of WHERE.
func (s *Select) EachInputExpr(visit func(*Expr)) {
	for _, join := range Joins(s.From) {
		eachExpr(join.On, visit)
	}
	eachExpr(s.Where, visit)
}

// EachOutputExpr visits the items, HAVING and ORDER BY: all that is evaluated
// after grouping.
func (s *Select) EachOutputExpr(visit func(*Expr)) {
	for _, item := range s.Items {
		visit(&item.Expr)
	}
	eachExpr(s.Having, visit)
	eachKey(s.OrderBy, visit)
}

// EachExpr visits the place of each whole expression of the block.
func (s *Select) EachExpr(visit func(*Expr)) {
	eachFunction(s.From, visit)
	s.EachInputExpr(visit)
	eachExpr(s.GroupBy, visit)
	s.EachOutputExpr(visit)
}

func eachFunction(r Relation, visit func(*Expr)) {
	switch r := r.(type) {
	case *Source:
		if r.Function != nil {
			visit(&r.Function)
		}
	case *Join:
		eachFunction(r.Left, visit)
		eachFunction(r.Right, visit)
	}
}

// usualLength is the room that a list starts with. The functions that make
// one are small enough to be inlined, so it mostly stays on the caller's stack.
const usualLength = 8

// Sources lists a relation's sources from left to right.
func Sources(r Relation) []*Source { return appendSources(make([]*Source, 0, usualLength), r) }

func appendSources(sources []*Source, r Relation) []*Source {
	switch r := r.(type) {
	case *Source:
		return append(sources, r)
	case *Join:
		return appendSources(appendSources(sources, r.Left), r.Right)
	}
	return sources
}

// Joins lists a relation's joins, inner ones before those that hold them.
func Joins(r Relation) []*Join { return appendJoins(make([]*Join, 0, usualLength), r) }

func appendJoins(joins []*Join, r Relation) []*Join {
	if join, ok := r.(*Join); ok {
		return append(appendJoins(appendJoins(joins, join.Left), join.Right), join)
	}
	return joins
}

// Walk visits e and its operands at any depth within the same block, skipping
// the operands of a node for which visit returns false.
func Walk(e Expr, visit func(Expr) bool) {
	if visit(e) {
		EachOperand(e, func(operand *Expr) { Walk(*operand, visit) })
	}
}

// Has reports whether e holds a node of type T within the same block.
func Has[T Expr](e Expr) bool {
	found := false
	Walk(e, func(node Expr) bool {
		if _, ok := node.(T); ok {
			found = true
		}
		return !found
	})
	return found
}

// Collect returns the outermost nodes of type T that a block evaluates after
// grouping, such as its aggregates.
func Collect[T Expr](s *Select) []T {
	var found []T
	s.EachOutputExpr(func(place *Expr) {
		Walk(*place, func(node Expr) bool {
			match, ok := node.(T)
			if ok {
				found = append(found, match)
			}
			return !ok
		})
	})
	return found
}

func outputHas[T Expr](s *Select) bool {
	found := false
	s.EachOutputExpr(func(place *Expr) { found = found || Has[T](*place) })
	return found
}

// Grouped reports whether the block has GROUP BY or an aggregate.
func (s *Select) Grouped() bool { return len(s.GroupBy) > 0 || outputHas[*Aggregate](s) }

// Windowed reports whether the block has a window function.
func (s *Select) Windowed() bool { return outputHas[*Window](s) }

// EachChild visits the place of each query directly inside q: branches,
// derived tables, the bodies of views, and subqueries.
func EachChild(q Query, visit func(*Query)) {
	switch q := q.(type) {
	case *SetOp:
		for i := range q.Branches {
			visit(&q.Branches[i])
		}
	case *Select:
		for _, source := range Sources(q.From) {
			if source.Query != nil {
				visit(&source.Query)
			}
		}
		q.EachExpr(func(place *Expr) {
			Walk(*place, func(node Expr) bool {
				if subquery, ok := node.(*Subquery); ok {
					visit(&subquery.Query)
				}
				return true
			})
		})
	}
}

// EachSelect visits every block of q at any depth, outer ones first.
func EachSelect(q Query, visit func(*Select)) {
	if block, ok := q.(*Select); ok {
		visit(block)
	}
	EachChild(q, func(child *Query) { EachSelect(*child, visit) })
}

// Replace puts replacement's result in the place of each node at or below
// place, subqueries included, unless that result is nil. It does not look
// inside what it has put.
func Replace(place *Expr, replacement func(Expr) Expr) {
	if replaced := replacement(*place); replaced != nil {
		*place = replaced
		return
	}
	EachOperand(*place, func(operand *Expr) { Replace(operand, replacement) })
	if subquery, ok := (*place).(*Subquery); ok {
		ReplaceIn(subquery.Query, replacement)
	}
}

// ReplaceIn is Replace for every expression of q at any depth.
func ReplaceIn(q Query, replacement func(Expr) Expr) {
	switch q := q.(type) {
	case *SetOp:
		for _, branch := range q.Branches {
			ReplaceIn(branch, replacement)
		}
	case *Select:
		for _, source := range Sources(q.From) {
			if source.Query != nil {
				ReplaceIn(source.Query, replacement)
			}
		}
		q.EachExpr(func(place *Expr) { Replace(place, replacement) })
	}
}

// Columns returns, once each, the columns that e reads from outside itself:
// a subquery's own are left out, and its correlations are in.
func Columns(e Expr) []*Column { return appendColumns(make([]*Column, 0, usualLength), e) }

func appendColumns(columns []*Column, e Expr) []*Column {
	switch e := e.(type) {
	case *ColumnRef:
		return appendNew(columns, e.Column)
	case *ItemRef:
		return appendColumns(columns, e.Item.Expr)
	case *Subquery:
		for _, column := range OuterColumns(e.Query) {
			columns = appendNew(columns, column)
		}
	}
	EachOperand(e, func(operand *Expr) { columns = appendColumns(columns, *operand) })
	return columns
}

func appendNew(columns []*Column, column *Column) []*Column {
	if slices.Contains(columns, column) {
		return columns
	}
	return append(columns, column)
}

// OuterColumns returns the columns of enclosing blocks that q reads.
func OuterColumns(q Query) []*Column {
	inside := map[*Source]bool{}
	EachSelect(q, func(block *Select) {
		for _, source := range Sources(block.From) {
			inside[source] = true
		}
	})
	var outer []*Column
	ReplaceIn(q, func(node Expr) Expr {
		if column := AsColumn(node); column != nil && !inside[column.Source] && !slices.Contains(outer, column) {
			outer = append(outer, column)
		}
		return nil
	})
	return outer
}
