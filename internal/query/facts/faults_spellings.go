package facts

import (
	"bytes"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// mostSpellings bounds the constants of one column that are compared in pairs. More count as the fault.
const mostSpellings = 8

// equatesTwoSpellings finds s = 'a' AND s = 'A' on a column that tells them apart. MySQL
// compares the two constants with each other, finds them equal, and drops the second test.
func equatesTwoSpellings(statement *query.Statement) (found bool) {
	c := statement.Context
	// Merging and semijoins bring the conditions of several blocks together.
	var all []query.Expr
	query.EachSelect(statement.Root, func(block *query.Select) { all = append(append(all, everyCondition(block)...), block.Having...) })
	joined := joinedStrings(c, all)
	// held has the constants that each set of columns must equal, in the conjunctions around the one in hand.
	held := map[*query.Column][]query.Expr{}
	var visit func(conjuncts []query.Expr)
	visit = func(conjuncts []query.Expr) {
		var added []*query.Column
		for _, conjunct := range conjuncts {
			eachEquatedString(c, conjunct, func(column *query.Column, value query.Expr) {
				if found || len(query.Columns(value)) > 0 {
					return
				}
				leader := joined.leader(column)
				if slices.ContainsFunc(held[leader], func(other query.Expr) bool { return c.Equal(other, value) }) {
					return
				}
				found = len(held[leader]) == mostSpellings || slices.ContainsFunc(held[leader], func(other query.Expr) bool { return mayBeTwoSpellings(c, other, value) })
				held[leader], added = append(held[leader], value), append(added, leader)
			})
		}
		for _, conjunct := range conjuncts {
			if or, ok := query.AsOp(conjunct, query.Or); ok {
				for _, term := range or.Args {
					visit(query.Split(term, query.And))
				}
			}
		}
		for _, leader := range added {
			held[leader] = held[leader][:len(held[leader])-1]
		}
	}
	visit(all)
	return found
}

// equatedSides returns the sides of what MySQL turns into an equality, or nothing.
func equatedSides(e query.Expr) (left, right []query.Expr) {
	if in := comparedSubquery(e); in != nil && in.Kind != query.All {
		return query.RowOperands(in.Left), ItemExprs(query.FirstSelect(in.Query))
	}
	op, ok := e.(*query.Op)
	if not, isNot := query.AsOp(e, query.Not); isNot {
		op, ok = query.AsOp(not.Args[0], query.Ne)
	} else if ok {
		ok = !op.Negated && (op.Operator == query.Eq || op.Operator == query.In && len(op.Args) == 2 || op.Operator == query.Between)
	}
	if !ok {
		return nil, nil
	}
	return query.RowOperands(op.Args[0]), query.RowOperands(op.Args[1])
}

// eachEquatedString visits the tables' columns that a condition equates with something, if they do not compare as two literals do.
func eachEquatedString(c *query.Context, condition query.Expr, visit func(column *query.Column, other query.Expr)) {
	side := func(e, other query.Expr) {
		for _, column := range origins(query.AsColumn(named(e))) {
			if t := ColumnType(c, column); t.Kind == Binary || t.Kind == Text && t.Collation != c.Collation {
				visit(column, other)
			}
		}
	}
	left, right := equatedSides(condition)
	for i := range min(len(left), len(right)) {
		side(left[i], right[i])
		side(right[i], left[i])
	}
}

// columnSets leads from each column of a set to one that stands for them all.
type columnSets map[*query.Column]*query.Column

func (s columnSets) leader(column *query.Column) *query.Column {
	for s[column] != nil {
		column = s[column]
	}
	return column
}

func joinedStrings(c *query.Context, conditions []query.Expr) columnSets {
	sets := columnSets{}
	join := func(column *query.Column, other query.Expr) {
		for _, partner := range origins(query.AsColumn(other)) {
			if first, next := sets.leader(column), sets.leader(partner); first != next {
				sets[next] = first
			}
		}
	}
	for _, condition := range conditions {
		query.Walk(condition, func(node query.Expr) bool {
			eachEquatedString(c, node, join)
			return isJunction(node)
		})
	}
	return sets
}

// mayBeTwoSpellings reports whether some collation may hold two different constants equal.
func mayBeTwoSpellings(c *query.Context, a, b query.Expr) bool {
	first, isLiteral := a.(*query.Literal)
	second, areLiterals := b.(*query.Literal)
	if !isLiteral || !areLiterals {
		return true
	}
	x, y := first.Slot, second.Slot
	return c.Literals.Test(query.SlotKey("two spellings", first, second), func(values sqltext.Values) bool {
		one, other := values[x].Content(), values[y].Content()
		isUnusual := func(r rune) bool { return r < ' ' || r > '~' }
		return bytes.ContainsFunc(one, isUnusual) || bytes.ContainsFunc(other, isUnusual) ||
			bytes.EqualFold(bytes.TrimRight(one, " "), bytes.TrimRight(other, " "))
	})
}
