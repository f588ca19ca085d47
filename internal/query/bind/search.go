package bind

import (
	"slices"

	"github.com/pingcap/tidb/pkg/parser/ast"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// search binds MATCH ... AGAINST on the columns of a full-text index.
func (b *binder) search(node *ast.MatchAgainst, s *scope) query.Expr {
	call := &query.Call{Name: query.FullTextSearch}
	var columns []*query.Column
	before := "MATCH ("
	for _, name := range node.ColumnNames {
		column := b.findColumn(s, name)
		if column == nil || name.Table.O == "" && s.clause > inItems && s.renames(name.Name.O) {
			decline(Unsupported, "a full-text search of something other than the block's columns")
		}
		columns, call.Args, call.Syntax = append(columns, column), append(call.Args, query.Ref(column)), append(call.Syntax, before)
		before = ", "
	}
	words, isLiteral := b.expr(node.Against, s).(*query.Literal)
	if !isLiteral || node.Modifier.WithQueryExpansion() || !hasFullTextIndex(columns) {
		decline(Unsupported, "a full-text search without an index, for computed words, or with query expansion")
	}
	ending := ")"
	if node.Modifier.IsBooleanMode() {
		ending = query.InBooleanMode
	}
	call.Args, call.Syntax = append(call.Args, words), append(call.Syntax, ") AGAINST (", ending)
	return call
}

func hasFullTextIndex(columns []*query.Column) bool {
	source := columns[0].Source
	isUnlisted := func(part schema.IndexPart) bool {
		return part.Column < 0 || !slices.Contains(columns, source.Columns[part.Column])
	}
	return source.IsBase() && slices.ContainsFunc(source.Table.Indexes, func(index *schema.Index) bool {
		return index.Kind == "FULLTEXT" && len(index.Parts) == len(columns) && !slices.ContainsFunc(index.Parts, isUnlisted)
	})
}

// endsSearch reports whether a parenthesis closes AGAINST (words), with or without a mode.
func (s *skeleton) endsSearch(i int) bool {
	return s.is(i-1, "MODE") && (s.is(i-2, "BOOLEAN") || s.is(i-2, "LANGUAGE")) ||
		s.is(i-1, "EXPANSION") && s.is(i-2, "QUERY") ||
		s.isSymbol(i-2, '(') && s.is(i-3, "AGAINST")
}
