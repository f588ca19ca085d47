package facts

import (
	"bytes"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
)

// equatesTwoSpellings finds s = 'a' AND s = 'A' on a column that tells them apart. MySQL
// compares the two constants with each other, finds them equal, and drops the second test.
func equatesTwoSpellings(statement *query.Statement) (found bool) {
	c := statement.Context
	// Merging brings the conditions of several blocks together.
	var all []query.Expr
	query.EachSelect(statement.Root, func(block *query.Select) { all = append(append(all, everyCondition(block)...), block.Having...) })
	joined := joinedStrings(c, all)
	var visit func(conjuncts []query.Expr, inherited []constantEquality)
	visit = func(conjuncts []query.Expr, inherited []constantEquality) {
		for _, conjunct := range conjuncts {
			for _, own := range constantEqualities(c, conjunct, joined) {
				c.Spend(len(inherited))
				found = found || slices.ContainsFunc(inherited, func(other constantEquality) bool {
					return other.column == own.column && mayBeTwoSpellings(c, other.value, own.value)
				})
				inherited = append(inherited, own)
			}
		}
		for _, conjunct := range conjuncts {
			if or, ok := query.AsOp(conjunct, query.Or); ok {
				for _, term := range or.Args {
					visit(query.Split(term, query.And), inherited)
				}
			}
		}
	}
	visit(all, nil)
	return found
}

type constantEquality struct {
	column *query.Column
	value  query.Expr
}

// equalityOfStrings returns the sides of a = b or a IN (b), the first of them a column that does not compare as two literals do.
func equalityOfStrings(c *query.Context, e query.Expr) (*query.Column, query.Expr) {
	op, ok := e.(*query.Op)
	if !ok || op.Negated || len(op.Args) != 2 || op.Operator != query.Eq && op.Operator != query.In {
		return nil, nil
	}
	for i, side := range op.Args {
		if column := query.AsColumn(named(side)); column != nil {
			if t := ColumnType(c, column); t.Kind == Binary || t.Kind == Text && t.Collation != c.Collation {
				return column, op.Args[1-i]
			}
		}
	}
	return nil, nil
}

func constantEqualities(c *query.Context, e query.Expr, joined columnSets) (found []constantEquality) {
	if column, value := equalityOfStrings(c, e); column != nil && IsConstant(value) {
		for _, origin := range origins(column) {
			found = append(found, constantEquality{joined.leader(origin), value})
		}
	}
	return found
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
	for _, condition := range conditions {
		column, other := equalityOfStrings(c, condition)
		if query.AsColumn(other) == nil {
			continue
		}
		members := append(origins(column), origins(query.AsColumn(other))...)
		for _, member := range members {
			if first, next := sets.leader(members[0]), sets.leader(member); first != next {
				sets[next] = first
			}
		}
	}
	return sets
}

// mayBeTwoSpellings reports whether two constants differ, and some collation may hold them equal.
func mayBeTwoSpellings(c *query.Context, a, b query.Expr) bool {
	first, isLiteral := a.(*query.Literal)
	second, areLiterals := b.(*query.Literal)
	if query.Identical(a, b) {
		return false
	} else if !isLiteral || !areLiterals {
		return true
	}
	x, y := first.Slot, second.Slot
	return c.Literals.Test(query.SlotKey("two spellings", first, second), func(values sqltext.Values) bool {
		one, other := values[x].Content(), values[y].Content()
		isUnusual := func(r rune) bool { return r < ' ' || r > '~' }
		return !bytes.Equal(one, other) && (bytes.ContainsFunc(one, isUnusual) || bytes.ContainsFunc(other, isUnusual) ||
			bytes.EqualFold(bytes.TrimRight(one, " "), bytes.TrimRight(other, " ")))
	})
}
