package hint

import (
	"errors"
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// The kinds that only a search by measurement uses, since no estimate says what
// they do. engine.Server.Strategies spells them. These concern the whole statement.
const (
	// GreedyOrder and ShallowOrder have the server look one table ahead for its join order, or three.
	GreedyOrder  Kind = "greedy_order"
	ShallowOrder Kind = "shallow_order"
	// NoFilterEstimates orders joins without the server's guesses at unindexed filters.
	NoFilterEstimates Kind = "no_filter_estimates"
	NoJoinBuffer      Kind = "no_join_buffer"
	// LargeJoinBuffer shares MemoryBytes among the joins. HashUnindexed also
	// hashes those that no index serves, and HashAll every one.
	LargeJoinBuffer Kind = "large_join_buffer"
	HashUnindexed   Kind = "hash_unindexed"
	HashAll         Kind = "hash_all"

	NoSemijoin        Kind = "no_semijoin"
	NoFirstMatch      Kind = "no_first_match"
	NoMaterialization Kind = "no_materialization"
	NoExistsToIn      Kind = "no_exists_to_in"
	SubqueryToDerived Kind = "subquery_to_derived"

	NoIndexMerge    Kind = "no_index_merge"
	NoRowidFilter   Kind = "no_rowid_filter"
	NoOrderingIndex Kind = "no_ordering_index"
)

// These say how the subquery Block is run.
const (
	MaterializeSemijoin Kind = "materialize_semijoin"
	WeedOut             Kind = "weed_out"
	MaterializeSubquery Kind = "materialize_subquery"
	SubqueryPerRow      Kind = "subquery_per_row"
)

var (
	subqueryKinds = []Kind{FirstMatch, MaterializeSemijoin, WeedOut, MaterializeSubquery, SubqueryPerRow}
	bufferKinds   = []Kind{HashJoin, NoJoinBuffer, LargeJoinBuffer, HashUnindexed, HashAll}
	indexKinds    = []Kind{ForceIndex, IgnoreIndex, IgnoreJoinIndex}
	depthKinds    = []Kind{GreedyOrder, ShallowOrder}
	otherKinds    = []Kind{
		NoFilterEstimates, NoSemijoin, NoFirstMatch, NoMaterialization, NoExistsToIn, SubqueryToDerived,
		NoIndexMerge, NoRowidFilter, NoOrderingIndex,
	}
)

func (k Kind) isStrategy() bool {
	return k != FirstMatch && k != HashJoin && slices.Contains(slices.Concat(subqueryKinds, bufferKinds, depthKinds, otherKinds), k)
}

// TakesMemory reports whether a hint of this kind raises the server's memory for a statement.
func (k Kind) TakesMemory() bool { return k != NoJoinBuffer && slices.Contains(bufferKinds, k) }

// rivals reports whether two hints decide the same thing.
func rivals(a, b Hint) bool {
	both := func(kinds []Kind) bool { return slices.Contains(kinds, a.Kind) && slices.Contains(kinds, b.Kind) }
	switch {
	case both(indexKinds):
		return slices.Equal(a.Tables, b.Tables)
	case both(subqueryKinds):
		return a.Block == b.Block
	case a.Kind == JoinOrder && b.Kind == JoinOrder:
		return a.Block == b.Block || slices.ContainsFunc(a.Tables, func(t Table) bool { return slices.Contains(b.Tables, t) })
	}
	return a.Kind == b.Kind || both(bufferKinds) || both(depthKinds)
}

// outdates reports whether an index hint was made for another order than h's.
func outdates(h, old Hint) bool {
	return h.Kind == JoinOrder && slices.Contains(indexKinds, old.Kind) && slices.ContainsFunc(old.Tables, func(t Table) bool { return slices.Contains(h.Tables, t) })
}

// With returns the set with more hints, which replace those that decide the same
// things. A join order also replaces the index hints of its tables.
func (s Set) With(more Set) Set {
	return append(slices.DeleteFunc(slices.Clone(s), func(old Hint) bool {
		return slices.ContainsFunc(more, func(h Hint) bool { return rivals(old, h) || outdates(h, old) })
	}), more...)
}

func (b *bound) checkStrategy(st *query.Statement, all Set) error {
	_, has := st.Server.Strategies()[string(b.Kind)]
	if !has && (b.Kind != LargeJoinBuffer || !st.Server.Optimizer().HashJoinHint) {
		return errUnsupported
	}
	if len(all.With(Set{b.Hint})) != len(all) {
		return errors.New("another hint decides the same thing")
	}
	switch {
	case slices.Contains(subqueryKinds, b.Kind) && !slices.Contains(Subqueries(st), b.block):
		return errors.New("its block is no subquery of IN or EXISTS")
	case b.Kind.TakesMemory() && b.MemoryBytes < engine.DefaultJoinBuffer:
		return errors.New("memory_bytes is less than one join buffer")
	case (b.Kind == HashAll || b.Kind == HashUnindexed) && !allHashAlike(st):
		return errors.New("a join compares values that do not hash alike")
	case b.Kind == SubqueryToDerived && !hasOnlyPlainSubqueries(st):
		return errors.New("the server can get this statement's subqueries wrong as derived tables")
	}
	return nil
}

func (w *writer) strategy(hint bound) {
	strategy := w.st.Server.Strategies()[string(hint.Kind)]
	switch {
	case strategy.Variable != "":
		w.set(strategy.Variable)
	case strategy.Switch != "" && !slices.Contains(w.switches, strategy.Switch):
		w.switches = append(w.switches, strategy.Switch)
	case strategy.Comment != "":
		w.comment(hint.block, query.Hint{Name: strategy.Comment, Args: strategy.Args})
	}
	if !hint.Kind.TakesMemory() {
		return
	}
	// MariaDB clears all of a hash join's buffer before each use, so a larger one costs time.
	const largest = 8 << 20
	w.set(joinBufferSize + strconv.FormatInt(min(BufferShare(hint.MemoryBytes, Joins(w.st)), largest), 10))
	if w.can.SetStatement {
		w.set("join_buffer_space_limit=" + strconv.FormatInt(hint.MemoryBytes, 10))
		w.switchOff("optimize_join_buffer_size")
	}
}

// Joins returns the most joins that a statement's plan can have.
func Joins(st *query.Statement) int {
	tables := 0
	count := func(block *query.Select) { tables += len(query.Sources(block.From)) }
	query.EachSelect(st.Root, count)
	for _, recursive := range st.Recursive {
		query.EachSelect(recursive.Query, count)
	}
	return max(tables-1, 0)
}

// Subqueries returns the blocks that are the whole subquery of an IN or EXISTS.
func Subqueries(st *query.Statement) (blocks []*query.Select) {
	query.EachSelect(st.Root, func(outer *query.Select) {
		for _, subquery := range subqueriesOf(outer) {
			if block, ok := subquery.Query.(*query.Select); ok && (subquery.Kind == query.Exists || subquery.Kind == query.InSubquery) {
				blocks = append(blocks, block)
			}
		}
	})
	return blocks
}

func subqueriesOf(block *query.Select) (found []*query.Subquery) {
	block.EachExpr(func(place *query.Expr) {
		query.Walk(*place, func(node query.Expr) bool {
			if subquery, ok := node.(*query.Subquery); ok {
				found = append(found, subquery)
			}
			return true
		})
	})
	return found
}

// allHashAlike checks every equality that could be the key of a hash join, in whichever order the server joins.
func allHashAlike(st *query.Statement) bool {
	alike := len(st.Recursive) == 0
	check := func(a, b query.Expr) {
		if len(query.Columns(a)) == 0 || len(query.Columns(b)) == 0 || readOneTable(a, b) {
			return
		}
		x, y := facts.TypeOf(st.Context, a), facts.TypeOf(st.Context, b)
		integers := x.Kind == facts.Integer && y.Kind == facts.Integer && x.Unsigned == y.Unsigned
		alike = alike && (integers || HashAlike(x.Declared, y.Declared))
	}
	eachEquality(st, check)
	return alike
}

// hasOnlyPlainSubqueries keeps subquery_to_derived, which applies to all of a
// statement, to IN and EXISTS over plain joins in a WHERE. With a scalar
// subquery MySQL can lose the value for no rows, or the error for several.
func hasOnlyPlainSubqueries(st *query.Statement) bool {
	all, plain := 0, 0
	var visit func(outer *query.Select, e query.Expr)
	visit = func(outer *query.Select, e query.Expr) {
		if op, ok := e.(*query.Op); ok && op.Operator.IsJunction() {
			for _, arg := range op.Args {
				visit(outer, arg)
			}
		} else if subquery, ok := e.(*query.Subquery); ok && isPlainSubquery(st.Context, outer, subquery) {
			plain++
		}
	}
	query.EachSelect(st.Root, func(block *query.Select) {
		all += len(subqueriesOf(block))
		for _, condition := range block.Where {
			visit(block, condition)
		}
	})
	return all > 0 && plain == all && len(st.Recursive) == 0
}

func isPlainSubquery(c *query.Context, outer *query.Select, subquery *query.Subquery) bool {
	block, ok := subquery.Query.(*query.Select)
	if !ok || !facts.IsPlain(block) || block.Limit != nil || !joinsBaseTables(block) || !joinsBaseTables(outer) || facts.QueryMayFail(c, block) {
		return false
	}
	if len(subqueriesOf(block)) > 0 {
		return false
	}
	isPlainIn := subquery.Kind == query.InSubquery && !subquery.Negated && query.AsColumn(subquery.Left) != nil &&
		query.AsColumn(block.Items[0].Expr) != nil && len(query.OuterColumns(block)) == 0
	return isPlainIn || subquery.Kind == query.Exists && isCorrelatedByEqualities(outer, block)
}

func joinsBaseTables(block *query.Select) bool {
	return block.From != nil && !slices.ContainsFunc(query.Joins(block.From), func(join *query.Join) bool { return join.Outer }) &&
		!slices.ContainsFunc(query.Sources(block.From), func(source *query.Source) bool { return !source.IsBase() })
}

// isCorrelatedByEqualities is true if the block reads its outer one, and only in conjuncts that equate two columns.
func isCorrelatedByEqualities(outer, block *query.Select) bool {
	isOuter := func(column *query.Column) bool { return !facts.Contains(block.From, column.Source) }
	reads, equated := 0, 0
	block.EachExpr(func(place *query.Expr) {
		if slices.ContainsFunc(query.Columns(*place), isOuter) {
			reads++
		}
	})
	for _, condition := range block.Where {
		op, ok := query.AsOp(condition, query.Eq)
		if !ok {
			continue
		}
		for i, arg := range op.Args {
			own, other := query.AsColumn(arg), query.AsColumn(op.Args[1-i])
			if own != nil && other != nil && !isOuter(own) && facts.Contains(outer.From, other.Source) && HashAlike(own.Def, other.Def) {
				equated++
			}
		}
	}
	return reads > 0 && reads == equated
}
