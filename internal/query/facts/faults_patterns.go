package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Under some collations, an index ends the range of LIKE 'ab%' before 'ab😀'. A test of each row finds it.

const prefixSearch = "whether an index serves a LIKE, which would miss an emoji after the prefix"

var (
	leadingWildcard     = regexp.MustCompile(`^[%_]`)
	leadingOrNoWildcard = regexp.MustCompile(`^[%_]|^[^%_]*$`)
)

// filtersByPrefix finds such a LIKE in a condition at any depth, or in a column that a condition reads.
func filtersByPrefix(statement *query.Statement) (found bool) {
	seen := map[query.Expr]bool{}
	var searches func(e query.Expr) bool
	searches = func(e query.Expr) bool {
		if seen[e] {
			return false
		}
		seen[e] = true
		return anyNode(e, func(node query.Expr) bool {
			return isPrefixSearch(statement.Context, node) ||
				slices.ContainsFunc(definitionsOf(named(node)), func(made query.Expr) bool { return made != node && searches(made) })
		})
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		found = found || slices.ContainsFunc(slices.Concat(everyCondition(block), block.Having), searches)
	})
	return found
}

// isPrefixSearch reports whether e is a LIKE that an index could serve, and get wrong.
func isPrefixSearch(c *query.Context, e query.Expr) bool {
	like, ok := e.(*query.Op)
	if !ok || like.Operator != query.Like || like.Negated {
		return false
	}
	column, start := query.AsColumn(named(like.Args[0])), like.Args[1]
	if column == nil || !IsIndexed(column) || !ColumnType(c, column).PatternMissesEmoji() || !isConstantOnceMerged(c, start) {
		return false
	}
	idle := leadingOrNoWildcard
	if concat, ok := start.(*query.Call); ok && concat.Name == "CONCAT" {
		start, idle = concat.Args[0], leadingWildcard
	}
	literal, ok := start.(*query.Literal)
	return !ok || !isSpelled(c, literal, idle)
}

func isConstantOnceMerged(c *query.Context, e query.Expr) bool {
	c.Spend(1)
	return !slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool {
		return column.Source.Query == nil || !slices.ContainsFunc(definitionsOf(query.Ref(column)), func(made query.Expr) bool {
			return isConstantOnceMerged(c, made)
		})
	})
}
