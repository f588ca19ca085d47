package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// Contains reports whether a source is part of a relation.
func Contains(r query.Relation, source *query.Source) bool {
	if join, ok := r.(*query.Join); ok {
		return Contains(join.Left, source) || Contains(join.Right, source)
	}
	return r == query.Relation(source)
}

// NullExtended reports whether an outer join within r can give NULL for every
// column of the source.
func NullExtended(r query.Relation, source *query.Source) bool {
	join, ok := r.(*query.Join)
	if !ok {
		return false
	}
	return NullExtended(join.Left, source) || NullExtended(join.Right, source) || join.Outer && Contains(join.Right, source)
}

// InnerConditions returns the ON conjuncts that hold for every row of r.
func InnerConditions(r query.Relation) []query.Expr { return appendInnerConditions(nil, r) }

func appendInnerConditions(conditions []query.Expr, r query.Relation) []query.Expr {
	join, ok := r.(*query.Join)
	switch {
	case !ok:
		return conditions
	case join.Outer:
		return appendInnerConditions(conditions, join.Left)
	}
	return append(appendInnerConditions(appendInnerConditions(conditions, join.Left), join.Right), join.On...)
}

// Conditions returns the conjuncts that hold for every row that a block reads.
func Conditions(block *query.Select) []query.Expr {
	return append(InnerConditions(block.From), block.Where...)
}

// RejectsNull reports whether a condition cannot be true while the columns
// that isNull accepts are NULL.
func RejectsNull(condition query.Expr, isNull func(*query.Column) bool) bool {
	rejects := func(e query.Expr) bool { return RejectsNull(e, isNull) }
	switch e := condition.(type) {
	case *query.Subquery:
		return e.Kind == query.InSubquery && !e.Negated && NullWhen(e.Left, isNull)
	case *query.Op:
		switch {
		case e.Operator == query.And:
			return slices.ContainsFunc(e.Args, rejects)
		case e.Operator == query.Or:
			return !slices.ContainsFunc(e.Args, func(term query.Expr) bool { return !rejects(term) })
		case e.Operator == query.IsNull && e.Negated, (e.Operator == query.IsTrue || e.Operator == query.IsFalse) && !e.Negated:
			return NullWhen(e.Args[0], isNull)
		}
	}
	return NullWhen(condition, isNull)
}

// NullWhen reports whether e is NULL while the columns that isNull accepts are.
func NullWhen(e query.Expr, isNull func(*query.Column) bool) bool {
	null := func(arg query.Expr) bool { return NullWhen(arg, isNull) }
	switch e := e.(type) {
	case *query.ColumnRef:
		return isNull(e.Column)
	case *query.Call:
		function, _ := query.LookUpFunction(e.Name)
		return (function.Strict || e.Name == "CAST") && slices.ContainsFunc(e.Args, null)
	case *query.Op:
		switch e.Operator {
		case query.And, query.Or, query.NullSafeEq, query.IsNull, query.IsTrue, query.IsFalse, query.Row:
		case query.In, query.Between, query.Like:
			return null(e.Args[0])
		default:
			return slices.ContainsFunc(e.Args, null)
		}
	}
	return false
}

// RejectsNullRow reports whether a condition drops the rows in which a source is null-extended.
func RejectsNullRow(condition query.Expr, source *query.Source) bool {
	return RejectsNull(condition, func(column *query.Column) bool { return column.Source == source })
}

// NotNull reports whether e is never NULL in the rows that a block reads, or
// for a COUNT in its groups.
func NotNull(c *query.Context, block *query.Select, e query.Expr) bool {
	notNull := func(arg query.Expr) bool { return NotNull(c, block, arg) }
	switch e := e.(type) {
	case *query.ColumnRef:
		return Contains(block.From, e.Column.Source) && columnNotNull(c, block.From, Conditions(block), e.Column)
	case *query.Literal:
		class := c.Literals.Class(e.Slot)
		return class != sqltext.Null && class != sqltext.Opaque
	case *query.Constant:
		return e.Text != "NULL"
	case *query.Aggregate:
		return e.Name == "COUNT"
	case *query.Call:
		return (e.Name == "COALESCE" || e.Name == "IFNULL") && slices.ContainsFunc(e.Args, notNull)
	case *query.Op:
		isArithmetic := e.Operator == query.Add || e.Operator == query.Subtract || e.Operator == query.Multiply
		return isArithmetic && TypeOf(c, e).IsExact() && notNull(e.Args[0]) && notNull(e.Args[1])
	}
	return false
}

func columnNotNull(c *query.Context, r query.Relation, conditions []query.Expr, column *query.Column) bool {
	if neverNullInSource(c, column) && !NullExtended(r, column.Source) {
		return true
	}
	return slices.ContainsFunc(conditions, func(condition query.Expr) bool {
		return RejectsNull(condition, func(other *query.Column) bool { return other == column })
	})
}

func neverNullInSource(c *query.Context, column *query.Column) bool {
	c.Spend(1)
	source := column.Source
	if source.Query == nil {
		return source.IsBase() && !column.Def.Nullable
	}
	return !slices.ContainsFunc(query.Leaves(source.Query), func(leaf *query.Select) bool {
		return leaf.Rollup || len(leaf.GroupBy) == 0 && leaf.Grouped() && query.AsColumn(leaf.Items[column.Index()].Expr) != nil ||
			!NotNull(c, leaf, leaf.Items[column.Index()].Expr)
	})
}
