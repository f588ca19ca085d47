package facts

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/stats"
)

// ServerFault names a construct of the statement that the servers answer
// wrongly under some plans, or is empty. Any rewrite could change that answer.
func ServerFault(statement *query.Statement) (fault string) {
	if statement.Server.Flavor == stats.MySQL && sortsSharedCTEByKey(statement) {
		return "a CTE that is joined on a column and also sorted or grouped by it"
	}
	query.EachSelect(statement.Root, func(block *query.Select) {
		if fault == "" && statement.Server.Flavor == stats.MariaDB {
			fault = mariaDBFaultIn(statement.Context, block)
		} else if fault == "" && slices.ContainsFunc(query.Joins(block.From), semijoinsInNest) {
			fault = "a subquery in the ON of a nested outer join, whose duplicates may stay"
		}
		if slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool {
			return NullExtended(block.From, source) && mergesConstantCall(statement.Server, source)
		}) {
			fault = "a function of constants on the null-extended side, whose value may stand in for NULL"
		}
		block.EachExpr(func(place *query.Expr) {
			query.Walk(*place, func(node query.Expr) bool {
				if fault == "" {
					fault = faultAt(statement.Context, node)
				}
				return fault == ""
			})
		})
	})
	return fault
}

// sortsSharedCTEByKey finds where MySQL skips a sort: it takes the index that
// it makes for one reference to a CTE to give the order of another, which it scans.
func sortsSharedCTEByKey(statement *query.Statement) bool {
	groups := statement.SharedCTEs()
	if len(groups) == 0 {
		return false
	}
	var sorted, equated []*query.Column
	query.EachSelect(statement.Root, func(block *query.Select) {
		for _, key := range slices.Concat(block.GroupBy, keyExprs(block.OrderBy[:min(1, len(block.OrderBy))])) {
			sorted = append(sorted, query.AsColumn(key))
		}
		block.EachInputExpr(func(place *query.Expr) {
			if op, ok := (*place).(*query.Op); ok && (op.Operator == query.Eq || op.Operator == query.NullSafeEq) {
				equated = append(equated, query.AsColumn(op.Args[0]), query.AsColumn(op.Args[1]))
			} else if in, ok := (*place).(*query.Subquery); ok && in.Left != nil {
				equated = append(equated, query.AsColumn(in.Left), query.AsColumn(query.FirstSelect(in.Query).Items[0].Expr))
			}
		})
	})
	return slices.ContainsFunc(groups, func(group []*query.Source) bool {
		shared := func(column *query.Column) bool { return column != nil && slices.Contains(group, column.Source) }
		return !Merges(statement.Server, group[0]) && slices.ContainsFunc(sorted, func(key *query.Column) bool {
			return shared(key) && slices.ContainsFunc(equated, func(other *query.Column) bool {
				return shared(other) && other.Source != key.Source && other.Index() == key.Index()
			})
		})
	})
}

func mergesConstantCall(server stats.Server, source *query.Source) bool {
	if !Merges(server, source) {
		return false
	}
	body := query.FirstSelect(source.Query)
	return slices.ContainsFunc(body.Items, func(item *query.Item) bool { return query.Has[*query.Call](item.Expr) && IsConstant(item.Expr) }) ||
		slices.ContainsFunc(query.Sources(body.From), func(inner *query.Source) bool { return mergesConstantCall(server, inner) })
}

func semijoinsInNest(join *query.Join) bool {
	_, nested := join.Right.(*query.Join)
	return join.Outer && nested && slices.ContainsFunc(join.On, func(e query.Expr) bool {
		subquery, ok := e.(*query.Subquery)
		return ok && subquery.Kind != query.Scalar
	})
}

func mariaDBFaultIn(c *query.Context, block *query.Select) string {
	if view, ok := block.From.(*query.Source); ok && view.IsView() && view.Query != nil && len(block.OrderBy) == 0 && len(block.GroupBy) > 0 {
		if tail := view.Query.Ending(); len(tail.OrderBy) > 0 && tail.Limit == nil {
			return "groups of a sorted view, which take the view's order if it is merged"
		}
	}
	if block.Distinct && block.Offset != nil {
		constants := Determine(c, block, nil)
		if !slices.ContainsFunc(block.Items, func(item *query.Item) bool { return !constants.Knows(item.Expr) }) {
			return "an OFFSET after a DISTINCT of constants, which is not skipped"
		}
	}
	if len(block.GroupBy) > 0 && len(block.OrderBy) > 0 && block.Windowed() {
		if key := query.AsColumn(block.OrderBy[0].Expr); key != nil && IsIndexed(key) {
			return "groups that are sorted by an indexed column beside a window function, which loses the order"
		}
	}
	return ""
}

const roundedLookup = "an equality with more digits than its column holds, which an index lookup rounds"

func faultAt(c *query.Context, e query.Expr) string {
	switch e := e.(type) {
	case *query.Op:
		isEquality := e.Operator == query.Eq || e.Operator == query.NullSafeEq || e.Operator == query.In
		if isEquality && slices.ContainsFunc(e.Args[1:], func(arg query.Expr) bool { return lookupRounds(c, e.Args[0], arg) || lookupRounds(c, arg, e.Args[0]) }) {
			return roundedLookup
		}
	case *query.Subquery:
		if e.Left == nil {
			break
		}
		// The servers move the comparison into the subquery, and below these.
		if !OnlyUnions(e.Query) || slices.ContainsFunc(query.Leaves(e.Query), (*query.Select).Windowed) {
			return "IN, ANY or ALL over a window function, INTERSECT or EXCEPT"
		}
		if constant, ok := query.FirstSelect(e.Query).Items[0].Expr.(*query.Constant); ok && constant.Text == "NULL" {
			return "IN, ANY or ALL over a bare NULL"
		}
		if slices.ContainsFunc(query.Leaves(e.Query), func(leaf *query.Select) bool {
			return lookupRounds(c, e.Left, leaf.Items[0].Expr) || lookupRounds(c, leaf.Items[0].Expr, e.Left)
		}) {
			return roundedLookup
		}
	}
	return ""
}

// OnlyUnions reports whether a query has no INTERSECT or EXCEPT between its branches.
func OnlyUnions(q query.Query) bool {
	set, ok := q.(*query.SetOp)
	return !ok || (set.Operator == query.UnionAll || set.Operator == query.Union) &&
		!slices.ContainsFunc(set.Branches, func(branch query.Query) bool { return !OnlyUnions(branch) })
}

// lookupRounds reports whether value can have a fraction that the column
// cannot. Through an index, MariaDB finds 2 for 1.5, and both servers may find
// midnight for 23:59:59.9.
func lookupRounds(c *query.Context, column, value query.Expr) bool {
	// The server may make an index on any column of a derived table.
	key := query.AsColumn(column)
	if key == nil || key.Source.IsBase() && !IsIndexed(key) {
		return false
	}
	t := TypeOf(c, column)
	if !t.IsExact() && t.Kind != DateTime && t.Kind != Timestamp {
		return false
	}
	if negation, ok := query.AsOp(value, query.Negate); ok {
		value = negation.Args[0]
	}
	literal, ok := value.(*query.Literal)
	if !ok {
		other := TypeOf(c, value)
		return query.AsColumn(value) != nil && IsIndexed(key) && t.IsExact() == other.IsExact() && other.Scale > t.Scale
	}
	slot, scale := literal.Slot, t.Scale
	if class := c.Literals.Class(slot); class == sqltext.Integer || class == sqltext.Null || class == sqltext.Decimal && c.Literals.Scale(slot) <= scale {
		return false
	}
	return c.Literals.Test(query.SlotKey("finer than "+strconv.Itoa(scale), literal), func(values sqltext.Values) bool {
		_, fraction, _ := bytes.Cut(values[slot].Raw, []byte("."))
		return len(fraction) > scale && bytes.ContainsAny(fraction[scale:], "123456789")
	})
}

// IsIndexed reports whether an index holds a column, in its table or under a derived one.
func IsIndexed(column *query.Column) bool {
	if body := column.Source.Query; body != nil {
		return slices.ContainsFunc(query.Leaves(body), func(leaf *query.Select) bool {
			inner := query.AsColumn(leaf.Items[column.Index()].Expr)
			return inner != nil && IsIndexed(inner)
		})
	}
	return column.Source.IsBase() && slices.ContainsFunc(column.Source.Table.Indexes, func(index *stats.Index) bool {
		return slices.ContainsFunc(index.Parts, func(part stats.IndexPart) bool { return part.Column == column.Index() })
	})
}
