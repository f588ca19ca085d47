package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
)

// A server makes groups in a temporary table, or streams them from rows that come in their order. The two ways can differ.

// sortsToGroup reports whether no temporary table can make the block's groups.
func sortsToGroup(block *query.Select) bool {
	needsSort := func(total *query.Aggregate) bool {
		return total.Distinct || total.Name == "GROUP_CONCAT" || strings.HasPrefix(total.Name, "JSON_")
	}
	return block.Rollup || slices.Contains(block.Options, "SQL_BIG_RESULT") || slices.ContainsFunc(query.Collect[*query.Aggregate](block), needsSort)
}

// mayStreamGroups reports whether the server may read the rows group by group: from an index, or sorted for an aggregate that needs it.
func mayStreamGroups(c *query.Context, block *query.Select) bool {
	if sortsToGroup(block) {
		return true
	}
	var fixed []query.Expr
	for _, condition := range Conditions(block) {
		fixed = append(fixed, mayFix(c, condition)...)
	}
	isIndexed := func(column *query.Column) bool {
		merged := query.AsColumn(afterMerging(c.Server, query.Ref(column)))
		return merged != nil && merged.Source.IsBase() && IsIndexed(merged)
	}
	someIndexed := false
	for _, key := range block.GroupBy {
		switch column := query.AsColumn(named(key)); {
		case column != nil && slices.ContainsFunc(equalColumns(block, column), isIndexed), c.Server.Flavor == engine.MySQL && mayBeIndexed(c, named(key)):
			someIndexed = true
		case !isKnownWhilePlanning(c, named(key)) && c.IndexOf(fixed, named(key)) < 0:
			return false
		}
	}
	return someIndexed
}

// readsStreamedExtreme finds a computation on a MIN or MAX that only a temporary table rounds: that of a quotient, and on MySQL that of a FLOAT when it is printed.
func readsStreamedExtreme(c *query.Context, block *query.Select) (found bool) {
	reads := func(e query.Expr) (found bool) {
		if _, isNullTest := asTest(e, query.IsNull); isNullTest {
			return false
		}
		call, isCall := e.(*query.Call)
		_, isLike := asTest(e, query.Like)
		query.EachOperand(e, func(operand *query.Expr) {
			for _, value := range append(Choices(named(*operand)), named(*operand)) {
				if arg := extremeOperand(value); arg != nil {
					prints := isLike || isCall && (mayBeString(c, call) || strings.HasSuffix(call.Name, "LENGTH"))
					found = found || outrunsScale(c, arg) && !slices.Contains(Choices(e), *operand) ||
						prints && c.Server.Flavor == engine.MySQL && isDeclaredAs(TypeOf(c, arg), "float")
				}
			}
		})
		return found
	}
	if len(block.GroupBy) > 0 {
		block.EachOutputExpr(func(place *query.Expr) { found = found || anyNode(*place, reads) })
	}
	return found && mayStreamGroups(c, block)
}

// sortsLongKeys finds groups that are made by a sort, which reads only the start of a string. MySQL reads all of one under a NO PAD collation.
func sortsLongKeys(c *query.Context, block *query.Select) bool {
	const sortedLength = 256 // max_sort_length is 1,024 bytes at least, and a character takes up to four.
	isLongColumn := func(column *query.Column) bool {
		return slices.ContainsFunc(origins(column), func(base *query.Column) bool {
			return base.Def != nil && (base.Def.Length > sortedLength || base.Def.Type == "json")
		})
	}
	var isLong func(key query.Expr) bool
	isLong = func(key query.Expr) bool {
		c.Spend(1)
		key = afterMerging(c.Server, named(key))
		if choices := Choices(key); len(choices) > 0 {
			return slices.ContainsFunc(choices, isLong)
		}
		call, isCall := key.(*query.Call)
		isString := mayBeString(c, key) || isCall && call.Name == "JSON_EXTRACT"
		return isString && slices.ContainsFunc(query.Columns(key), isLongColumn) && (c.Server.Flavor != engine.MySQL || !TypeOf(c, key).KeepsSpaces())
	}
	if !slices.ContainsFunc(block.GroupBy, isLong) || !sortsToGroup(block) {
		return false
	}
	short := DetermineIn(c, block.From, block.Where, slices.DeleteFunc(slices.Clone(block.GroupBy), isLong))
	return slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return isLong(key) && !short.Knows(key) })
}

func windowsRollup(_ *query.Context, block *query.Select) bool {
	return block.Rollup && block.Windowed()
}

// missesConvertedGroupKey finds where MariaDB no longer recognises a key in the select list, once it has converted a constant in
// one of the two: to a column's character set, or to the type of a time or a BIGINT. A prepare converts nothing, and succeeds.
func missesConvertedGroupKey(c *query.Context, block *query.Select) bool {
	charset, _, _ := strings.Cut(c.Collation, "_")
	converts := func(key query.Expr) bool {
		compares := anyNode(key, func(node query.Expr) bool {
			op, ok := node.(*query.Op)
			return ok && isComparison(op)
		})
		return query.Has[*query.Literal](key) && slices.ContainsFunc(query.Columns(key), func(column *query.Column) bool {
			t := ColumnType(c, column)
			return t.Kind == Text && !strings.HasPrefix(t.Collation, charset+"_") || compares && (t.IsTemporal() || t.Kind == Unknown || t.Bits > 32)
		})
	}
	return strings.Contains(c.SQLMode, "ONLY_FULL_GROUP_BY") && slices.ContainsFunc(block.GroupBy, converts)
}
