package facts

import (
	"slices"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// comparedSubquery returns e if it is an IN, ANY or ALL, and else nil.
func comparedSubquery(e query.Expr) *query.Subquery {
	if subquery, ok := e.(*query.Subquery); ok && subquery.Left != nil {
		return subquery
	}
	return nil
}

// comparesBelowLastStep finds where the servers move the comparison into the
// subquery, to a place before its rows are final.
func comparesBelowLastStep(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && (!OnlyUnions(subquery.Query) ||
		slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool { return leaf.Rollup || leaf.Windowed() }))
}

func comparesWithBareNull(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		return slices.ContainsFunc(leaf.Items, func(item *query.Item) bool { return query.Identical(item.Expr, null) })
	})
}

func excludesFilteredGroups(c *query.Context, block *query.Select) bool {
	// Where only TRUE counts, the NULL makes no difference.
	var plain []query.Expr
	for _, condition := range slices.Concat(everyCondition(block), block.Having) {
		query.Walk(condition, func(node query.Expr) bool {
			if subquery := comparedSubquery(node); subquery != nil && !subquery.Negated && subquery.Kind != query.All {
				plain = append(plain, node)
			}
			return isJunction(node)
		})
	}
	return anyExpr(block, func(e query.Expr) bool {
		subquery := comparedSubquery(e)
		return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
			// The comparison moves into the HAVING of these, where a time's NULL goes unnoticed.
			isTestedLate := leaf.Grouped() || leaf.From == nil
			return slices.ContainsFunc(ItemExprs(leaf), func(item query.Expr) bool {
				return (len(leaf.Having) > 0 || isTestedLate && roughType(c, item).IsTemporal()) && !NotNull(c, leaf, item)
			})
		}) && !slices.Contains(plain, e)
	})
}

// asSemijoin returns a subquery and its one block, or a nil block if the server could make no semijoin of e.
func asSemijoin(e query.Expr) (*query.Subquery, *query.Select) {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind == query.Scalar {
		return nil, nil
	}
	block, _ := subquery.Query.(*query.Select)
	return subquery, block
}

// matchesMergedExpression finds where a materialised semijoin loses its equality.
func matchesMergedExpression(c *query.Context, e query.Expr) bool {
	subquery, block := asSemijoin(e)
	if block == nil {
		return false
	}
	isComputed := func(key query.Expr) bool {
		column := query.AsColumn(key)
		// MariaDB makes an IN of the EXISTS, and then refuses an enclosing column that is a subquery with a LIMIT.
		return column != nil && (Contains(block.From, column.Source) && isMergedExpression(c.Server, column) || mergedSubquery(c.Server, column) != nil)
	}
	if subquery.Left != nil && slices.ContainsFunc(ItemExprs(block), isComputed) {
		return true
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		equality, ok := query.AsOp(condition, query.Eq)
		return ok && slices.ContainsFunc(equality.Args, isComputed) &&
			slices.ContainsFunc(query.Columns(condition), func(column *query.Column) bool { return !Contains(block.From, column.Source) })
	})
}

// storesMatchedTime finds where a materialised semijoin makes a key of the value
// that an enclosing column equals, and looks the column up as that value's type.
func storesMatchedTime(c *query.Context, e query.Expr) bool {
	_, block := asSemijoin(e)
	if block == nil {
		return false
	}
	misses := func(outer, value query.Expr) bool {
		if !slices.ContainsFunc(query.Columns(outer), func(column *query.Column) bool { return !Contains(block.From, column.Source) }) {
			return false
		}
		t, other := roughType(c, outer), roughType(c, value)
		return t.Kind == Time && other.Kind != Time || t.IsDated() && (other.IsExact() || other.Kind == Float)
	}
	return slices.ContainsFunc(Conditions(block), func(condition query.Expr) bool {
		equality, ok := query.AsOp(condition, query.Eq)
		return ok && (misses(equality.Args[0], equality.Args[1]) || misses(equality.Args[1], equality.Args[0]))
	})
}

// aggregatesMergedSubquery finds an aggregate whose argument turns into a constant once its table is merged.
// MySQL then counts its NULL as a distinct value.
func aggregatesMergedSubquery(c *query.Context, e query.Expr) bool {
	aggregate, ok := e.(*query.Aggregate)
	return ok && slices.ContainsFunc(query.Columns(aggregate), func(column *query.Column) bool {
		inner := mergedSubquery(c.Server, column)
		return inner != nil && len(query.Columns(inner)) == 0
	})
}

// mergedSubquery returns the expression that merging puts in a column's place, if that has a subquery.
func mergedSubquery(server engine.Server, column *query.Column) query.Expr {
	if column == nil {
		return nil
	}
	if inner := afterMerging(server, query.Ref(column)); query.Has[*query.Subquery](inner) {
		return inner
	}
	return nil
}

func isMergedExpression(server engine.Server, column *query.Column) bool {
	return query.AsColumn(afterMerging(server, query.Ref(column))) == nil
}

// looksUpRowInDerived finds where MySQL searches the index that it makes on a
// derived table for one column or NULL, and forgets to compare the others.
func looksUpRowInDerived(c *query.Context, block *query.Select) bool {
	found := false
	block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if in := comparedSubquery(node); in != nil && in.Query.Width() > 1 && (in.Negated || !slices.Contains(Conditions(block), node)) {
				query.EachSelect(in.Query, func(inner *query.Select) {
					found = found || slices.ContainsFunc(query.Sources(inner.From), func(source *query.Source) bool {
						return source.Query != nil && !Merges(c.Server, source)
					})
				})
			}
			return !found
		})
	})
	return found
}

// dropsFilterOfLookup finds an IN that is no semijoin, for which MySQL may look
// a derived table up, and leave out a filter of the subquery that it has not moved into that table.
func dropsFilterOfLookup(c *query.Context, block *query.Select) bool {
	return anyComparedBranch(block, func(leaf *query.Select) bool {
		source, ok := leaf.From.(*query.Source)
		if !ok || source.Query == nil || Merges(c.Server, source) {
			return false
		}
		takesNoFilter := source.CTE != nil || source.Query.Ending().Limit != nil ||
			slices.ContainsFunc(query.Leaves(source.Query), func(inner *query.Select) bool { return inner.Windowed() || inner.Limit != nil })
		return len(query.OuterColumns(leaf)) > 0 || len(leaf.Where) > 0 && takesNoFilter || slices.ContainsFunc(leaf.Where, query.Has[*query.Subquery])
	})
}

// anyComparedBranch tests the branches of each IN, ANY or ALL in a block that cannot become a semijoin.
func anyComparedBranch(block *query.Select, test func(leaf *query.Select) bool) bool {
	return anyExpr(block, func(node query.Expr) bool {
		in := comparedSubquery(node)
		return in != nil && (in.Negated || !slices.Contains(Conditions(block), node)) &&
			slices.ContainsFunc(query.Leaves(in.Query), test)
	})
}

// sortsByComparedSubquery finds where MariaDB, when a prepared statement runs again, matches
// a key against the select list through what the first execution has freed, and crashes.
func sortsByComparedSubquery(_ *query.Context, block *query.Select) bool {
	compares := func(e query.Expr) bool {
		return anyNode(e, func(node query.Expr) bool { return comparedSubquery(node) != nil || isSemijoin(node) && node != e })
	}
	return slices.ContainsFunc(slices.Concat(keyExprs(block.OrderBy), block.GroupBy), compares) && slices.ContainsFunc(ItemExprs(block), compares)
}

// OnlyUnions reports whether a query has no INTERSECT or EXCEPT between its branches.
func OnlyUnions(q query.Query) bool {
	set, ok := q.(*query.SetOp)
	return !ok || (set.Operator == query.UnionAll || set.Operator == query.Union) &&
		!slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return !OnlyUnions(branch) })
}

// IsIndexed reports whether an index holds a column, in its table or under a derived one.
func IsIndexed(column *query.Column) bool {
	if body := column.Source.Query; body != nil {
		return slices.ContainsFunc(query.Leaves(body), func(leaf *query.Select) bool {
			inner := query.AsColumn(leaf.Items[column.Index()].Expr)
			return inner != nil && IsIndexed(inner)
		})
	}
	return column.Source.IsBase() && slices.ContainsFunc(column.Source.Table.Indexes, func(index *schema.Index) bool {
		return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() })
	})
}

// matchesSelectedConstant finds a test that each way of running a semijoin gets wrong in some case. Applications have no use for it.
func matchesSelectedConstant(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		return leaf.From != nil && slices.ContainsFunc(ItemExprs(leaf), IsConstant)
	})
}

// comparesStaleDistinctTotal finds an aggregate that MySQL does not read for an outer NULL, and then does not clear.
func comparesStaleDistinctTotal(_ *query.Context, e query.Expr) bool {
	subquery := comparedSubquery(e)
	return subquery != nil && slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		return len(query.OuterColumns(leaf)) > 0 &&
			slices.ContainsFunc(query.Collect[*query.Aggregate](leaf), func(total *query.Aggregate) bool { return total.Distinct })
	})
}

// matchesPrefixOnly finds a subquery that MariaDB may run as a look-up in a prefix index, after which it does not compare again.
func matchesPrefixOnly(c *query.Context, e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	if !ok || subquery.Kind == query.Scalar {
		return false
	}
	return slices.ContainsFunc(query.Leaves(subquery.Query), func(leaf *query.Select) bool {
		var matched []query.Expr
		if subquery.Left != nil {
			matched = ItemExprs(leaf)
		}
		// MariaDB makes an IN of an EXISTS.
		for _, condition := range leaf.Where {
			if op, ok := query.AsOp(condition, query.Eq); ok && slices.ContainsFunc(query.Columns(op), func(column *query.Column) bool { return !Contains(leaf.From, column.Source) }) {
				matched = slices.Concat(matched, op.Args)
			}
		}
		return len(query.Sources(leaf.From)) == 1 && slices.ContainsFunc(matched, func(key query.Expr) bool {
			column := query.AsColumn(key)
			return column != nil && Contains(leaf.From, column.Source) && hasPrefixIndex(query.AsColumn(afterMerging(c.Server, key)))
		})
	})
}

func hasPrefixIndex(column *query.Column) bool {
	return column != nil && column.Source.IsBase() && slices.ContainsFunc(column.Source.Table.Indexes, func(index *schema.Index) bool {
		return slices.ContainsFunc(index.Parts, func(part schema.IndexPart) bool { return part.Column == column.Index() && part.Prefix > 0 })
	})
}
