package facts

import (
	"regexp"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

func asSearch(e query.Expr) *query.Call {
	if call, ok := e.(*query.Call); ok && call.Name == query.FullTextSearch {
		return call
	}
	return nil
}

// ReadsFullTextIndex reports whether a conjunct has the server find its table's rows
// through a full-text index: it is a MATCH, or compares one.
func ReadsFullTextIndex(conjunct query.Expr) bool {
	if op, ok := conjunct.(*query.Op); ok && op.Operator.IsComparison() {
		return asSearch(op.Args[0]) != nil || asSearch(op.Args[1]) != nil
	}
	return asSearch(conjunct) != nil
}

func searchesIn(e query.Expr) (searches []*query.Call) {
	query.Walk(e, func(node query.Expr) bool {
		if search := asSearch(node); search != nil {
			searches = append(searches, search)
		}
		return true
	})
	return searches
}

// Searches reports whether a query has a full-text search at any depth.
func Searches(q query.Query) (found bool) {
	query.EachSelect(q, func(block *query.Select) {
		block.EachExpr(func(place *query.Expr) { found = found || len(searchesIn(*place)) > 0 })
	})
	return found
}

// showsRelevance reports whether the order in which a full-text index gives a block's rows,
// the best match first, can reach the client or a LIMIT. Applications rely on that order.
func showsRelevance(root query.Query, block *query.Select) bool {
	if !slices.ContainsFunc(block.Where, ReadsFullTextIndex) && !slices.ContainsFunc(InnerConditions(block.From), ReadsFullTextIndex) {
		return false
	}
	shows := false
	var visit func(q query.Query)
	visit = func(q query.Query) {
		inner, ok := q.(*query.Select)
		isTotal := ok && inner.Grouped() && len(inner.GroupBy) == 0
		shows = shows || (q == root || q.Ending().Limit != nil) && len(q.Ending().OrderBy) == 0 && !isTotal
		query.EachChild(q, func(child *query.Query) { visit(*child) })
	}
	visit(root)
	return shows
}

var plainWords = regexp.MustCompile(`^ *([+-]?[A-Za-z0-9]+\*?( +|$))*$`)

// searchesValidWords rules out the syntax errors that InnoDB finds in the operators of boolean mode.
func searchesValidWords(c *query.Context, call *query.Call) bool {
	if call.Name != query.FullTextSearch {
		return false
	} else if !slices.Contains(call.Syntax, query.InBooleanMode) {
		return true
	}
	words, ok := call.Args[len(call.Args)-1].(*query.Literal)
	if !ok || c.Literals.Class(words.Slot) != sqltext.String {
		return false
	}
	slot := words.Slot
	return c.Literals.Test(query.SlotKey("plain words", words), func(values sqltext.Values) bool { return plainWords.Match(values[slot].Content()) })
}

// searchesApartFromRow finds a MATCH that is evaluated where its table is not on the row in question.
// The servers ask the table's handler for the relevance, and do not read the columns that MATCH names.
func searchesApartFromRow(_ *query.Context, block *query.Select) (found bool) {
	block.EachExpr(func(place *query.Expr) {
		for _, search := range searchesIn(*place) {
			found = found || slices.ContainsFunc(search.Args[:len(search.Args)-1], func(arg query.Expr) bool {
				column := query.AsColumn(arg)
				return column == nil || !column.Source.IsBase() || !Contains(block.From, column.Source) || NullExtended(block.From, column.Source)
			})
		}
	})
	block.EachOutputExpr(func(place *query.Expr) { found = found || len(searchesIn(*place)) > 0 && !IsPlain(block) })
	return found
}

// nullExtendsSearch is the same for the MATCH of a merged table.
func nullExtendsSearch(c *query.Context, block *query.Select) bool {
	return slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
		return source.Query != nil && NullExtended(block.From, source) && Merges(c.Server, source) && Searches(source.Query)
	})
}

// searchesCoveredRow finds where MySQL may read a searched table from an ordinary
// index alone. That lacks the document's number, by which the relevance is looked up.
func searchesCoveredRow(statement *query.Statement) (found bool) {
	query.EachSelect(statement.Root, func(block *query.Select) {
		var searched, read []*query.Column
		block.EachExpr(func(place *query.Expr) {
			for _, search := range searchesIn(*place) {
				searched = append(searched, query.Columns(search)...)
			}
		})
		if len(searched) == 0 {
			return
		}
		// The server may not read the items of an inner block that nothing uses.
		collect := func(place *query.Expr) { read = append(read, query.Columns(*place)...) }
		if statement.Root == query.Query(block) {
			block.EachExpr(collect)
		} else {
			block.EachInputExpr(collect)
		}
		read = append(read, searched...)
		found = found || slices.ContainsFunc(searched, func(column *query.Column) bool { return isCovered(column.Source, read) })
	})
	return found
}

// isCovered reports whether one B-tree holds all of a table's columns that are read.
// It takes any unique key for the one that InnoDB appends to each index.
func isCovered(source *query.Source, read []*query.Column) bool {
	if !source.IsBase() {
		return false
	}
	holds := func(index *schema.Index, column *query.Column) bool {
		return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() && part.Prefix == 0 })
	}
	indexes := source.Table.Indexes
	return slices.ContainsFunc(indexes, func(index *schema.Index) bool {
		return index.Kind != "FULLTEXT" && !slices.ContainsFunc(read, func(column *query.Column) bool {
			return column.Source == source && !holds(index, column) &&
				!slices.ContainsFunc(indexes, func(key *schema.Index) bool { return key.Unique && holds(key, column) })
		})
	})
}

// searchesInIndexCondition finds a MATCH under OR on a column that an ordinary index holds.
// MariaDB may test it on that index's entries, before it has the row whose relevance it needs.
func searchesInIndexCondition(_ *query.Context, e query.Expr) bool {
	or, ok := query.AsOp(e, query.Or)
	return ok && slices.ContainsFunc(searchesIn(or), func(search *query.Call) bool {
		columns := query.Columns(search)
		return len(columns) > 0 && isCovered(columns[0].Source, columns)
	})
}

// limitsSearchEarly finds where MySQL hands a LIMIT, or that of an EXISTS, to the index, which counts deleted rows too.
func limitsSearchEarly(c *query.Context, block *query.Select) bool {
	onlySearches := func(block *query.Select) bool {
		filters := slices.DeleteFunc(conditionsAfterMerging(c.Server, block), IsConstant)
		return len(filters) == 1 && asSearch(filters[0]) != nil && len(query.Joins(block.From)) == 0 && IsPlain(block)
	}
	return block.Limit != nil && len(block.OrderBy) == 0 && onlySearches(block) || anyExpr(block, func(e query.Expr) bool {
		test, ok := e.(*query.Subquery)
		return ok && test.Kind == query.Exists && slices.ContainsFunc(query.Leaves(test.Query), onlySearches)
	})
}

// resumesSearch finds a subquery that stops at its first row and runs again, when MariaDB goes on from that row of the search.
func resumesSearch(_ *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	return ok && (subquery.Kind != query.Scalar || subquery.Query.Ending().Limit != nil) && Searches(subquery.Query) && len(query.OuterColumns(subquery.Query)) > 0
}
