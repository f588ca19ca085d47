package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
)

// Under some collations, an index ends the range of LIKE 'ab%' before 'ab😀'. A test of each row finds it.

var (
	leadingWildcard     = regexp.MustCompile(`^[%_]`)
	leadingOrNoWildcard = regexp.MustCompile(`^[%_]|^[^%_]*$`)
)

// filtersByPrefix finds such a LIKE among the filters of the statement's own tables, where a hint or a rule chooses the index.
func filtersByPrefix(statement *query.Statement) bool {
	var filters func(q query.Query) bool
	filters = func(q query.Query) bool {
		return slices.ContainsFunc(query.Leaves(q), func(block *query.Select) bool {
			return slices.ContainsFunc(everyCondition(block), func(condition query.Expr) bool {
				return anyNode(condition, func(node query.Expr) bool { return prefixSearched(statement.Context, node) != nil })
			}) || slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return source.Query != nil && filters(source.Query) })
		})
	}
	return filters(statement.Root)
}

// endsPatternEarly finds a LIKE that the server may test row by row, and a rule may hand to an index.
func endsPatternEarly(c *query.Context, e query.Expr) bool {
	or, ok := query.AsOp(e, query.Or)
	if !ok {
		column := prefixSearched(c, e)
		return column != nil && !column.Source.IsBase() && !Merges(c.Server, column.Source)
	}
	return anyNode(or, func(node query.Expr) bool {
		column := prefixSearched(c, node)
		return column != nil && slices.ContainsFunc(or.Args, func(term query.Expr) bool { return !slices.Contains(query.Columns(term), column) })
	})
}

// prefixSearched returns the column of a LIKE that its index would serve, and get wrong.
func prefixSearched(c *query.Context, e query.Expr) *query.Column {
	like, ok := e.(*query.Op)
	if !ok || like.Operator != query.Like || like.Negated || !IsConstant(like.Args[1]) {
		return nil
	}
	column, start := query.AsColumn(like.Args[0]), like.Args[1]
	if column == nil || !IsIndexed(column) || !ColumnType(c, column).PatternMissesEmoji() {
		return nil
	}
	idle := leadingOrNoWildcard
	if concat, ok := start.(*query.Call); ok && concat.Name == "CONCAT" {
		start, idle = concat.Args[0], leadingWildcard
	}
	if literal, ok := start.(*query.Literal); ok && isSpelled(c, literal, idle) {
		return nil
	}
	return column
}
