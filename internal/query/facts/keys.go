package facts

import (
	"maps"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// Closure is what two rows of a join must have in common once they agree on
// some expressions, where NULL agrees with NULL as it does for DISTINCT.
//
// A column is known if the two rows hold equal values in it. A source is
// determined if they hold the same row of it, or are both null-extended there.
// Knowing a key determines its source, which makes all its columns known, and
// an equality that every row satisfies carries knowledge to its other side.
// Each combination of source rows occurs once, so if all sources are
// determined the two rows are one. Columns of enclosing blocks count as known.
//
// An outer join's ON holds only where it matched. It determines the right side
// only if all that it reads on the left is known, so that both rows had the
// same matches, and if there can be only one match.
type Closure struct {
	context    *query.Context
	root       query.Relation
	given      []query.Expr
	known      map[*query.Column]bool
	determined map[*query.Source]bool
}

// Determine returns what the given expressions determine among the rows that
// a block reads, before any grouping.
func Determine(c *query.Context, block *query.Select, given []query.Expr) *Closure {
	return DetermineIn(c, block.From, block.Where, given)
}

// DetermineIn is Determine for a relation under some conditions. Columns of
// other relations count as constants.
func DetermineIn(c *query.Context, r query.Relation, conditions, given []query.Expr) *Closure {
	closure := &Closure{context: c, root: r, given: given, known: map[*query.Column]bool{}, determined: map[*query.Source]bool{}}
	for _, e := range given {
		if column := query.AsColumn(e); column != nil {
			closure.known[column] = true
		}
	}
	closure.extend(r, conditions)
	return closure
}

// DetermineBySources is Determine for two rows that hold the same row of each given source.
func DetermineBySources(c *query.Context, block *query.Select, sources []*query.Source) *Closure {
	closure := &Closure{context: c, root: block.From, known: map[*query.Column]bool{}, determined: map[*query.Source]bool{}}
	for _, source := range sources {
		closure.determined[source] = true
	}
	closure.extend(block.From, block.Where)
	return closure
}

// MatchesAtMostOne reports whether at most one row of r satisfies the
// conditions, whatever the columns of other relations hold.
func MatchesAtMostOne(c *query.Context, r query.Relation, conditions []query.Expr) bool {
	return DetermineIn(c, r, conditions, nil).Unique()
}

// Unique reports whether no two rows agree on the given expressions.
func (k *Closure) Unique() bool { return k.Covers(k.root) }

// Covers reports whether every source of a part of the relation is determined.
func (k *Closure) Covers(r query.Relation) bool {
	if join, ok := r.(*query.Join); ok {
		return k.Covers(join.Left) && k.Covers(join.Right)
	}
	source, ok := r.(*query.Source)
	return !ok || k.determined[source]
}

func (k *Closure) knowsColumn(column *query.Column) bool {
	return k.known[column] || k.determined[column.Source] || !Contains(k.root, column.Source)
}

// Knows reports whether the two rows agree on e.
func (k *Closure) Knows(e query.Expr) bool {
	if column := query.AsColumn(e); column != nil {
		return k.knowsColumn(column)
	}
	if k.context.IndexOf(k.given, e) >= 0 {
		return true
	}
	if query.Has[*query.Aggregate](e) || query.Has[*query.Window](e) {
		return false
	}
	same := true
	for _, column := range query.Columns(e) {
		if !k.knowsColumn(column) {
			return false
		}
		same = same && (k.determined[column.Source] || !Contains(k.root, column.Source) || ColumnType(k.context, column).Indistinguishable())
	}
	return same || RespectsEquality(k.context, e)
}

func (k *Closure) extend(r query.Relation, conditions []query.Expr) {
	conditions = appendInnerConditions(slices.Clip(conditions), r)
	sources := query.Sources(r)
	k.context.Spend(len(sources) + len(conditions))
	for before := -1; before != len(k.known)+len(k.determined); {
		before = len(k.known) + len(k.determined)
		for _, condition := range conditions {
			k.applyEquality(condition)
		}
		for _, source := range sources {
			if !k.determined[source] && k.knowsKey(source, r, conditions) {
				k.determined[source] = true
			}
		}
		k.applyOuterJoins(r)
	}
}

func (k *Closure) applyEquality(condition query.Expr) {
	op, ok := condition.(*query.Op)
	if !ok || op.Negated || len(op.Args) != 2 || op.Operator != query.Eq && op.Operator != query.In {
		return
	}
	for side, arg := range op.Args {
		column, other := query.AsColumn(arg), op.Args[1-side]
		if column != nil && !k.knowsColumn(column) && k.Knows(other) &&
			selectsOne(k.context, column, other) && k.carries(column, other) {
			k.known[column] = true
		}
	}
}

// carries is false where the other side is known only up to an equality of
// its own that differs from the comparison's.
func (k *Closure) carries(column *query.Column, other query.Expr) bool {
	return CompareAlike(ColumnType(k.context, column), TypeOf(k.context, other)) ||
		TypeOf(k.context, other).Indistinguishable() || IsConstant(other)
}

func (k *Closure) applyOuterJoins(r query.Relation) {
	join, ok := r.(*query.Join)
	if !ok {
		return
	}
	k.applyOuterJoins(join.Left)
	if !join.Outer {
		k.applyOuterJoins(join.Right)
		return
	}
	if k.Covers(join.Right) || !k.sameMatches(join) {
		return
	}
	matched := &Closure{context: k.context, root: k.root, given: k.given, known: maps.Clone(k.known), determined: maps.Clone(k.determined)}
	matched.extend(join.Right, join.On)
	for _, source := range query.Sources(join.Right) {
		if matched.determined[source] {
			k.determined[source] = true
		}
	}
}

func (k *Closure) sameMatches(join *query.Join) bool {
	for _, condition := range join.On {
		for _, column := range query.Columns(condition) {
			if Contains(join.Left, column.Source) && !k.determined[column.Source] &&
				(!k.known[column] || !RespectsEquality(k.context, condition)) {
				return false
			}
		}
	}
	// A lateral table's rows depend on more than ON shows.
	return k.Covers(join.Left) || !slices.ContainsFunc(query.Sources(join.Right), func(s *query.Source) bool { return s.Lateral })
}

func (k *Closure) knowsKey(source *query.Source, r query.Relation, conditions []query.Expr) bool {
	if source.Query != nil {
		return k.knowsDerivedKey(source, r)
	}
	isOpen := func(part schema.IndexPart) bool {
		column := source.Columns[part.Column]
		return !k.knowsColumn(column) || column.Def.Nullable && !columnNotNull(k.context, r, conditions, column)
	}
	return enforcesKeys(source) && slices.ContainsFunc(source.Table.Indexes, func(index *schema.Index) bool {
		return isKey(source.Table, index) && !slices.ContainsFunc(index.Parts, isOpen) && keyHolds(k.context, source.Table, index)
	})
}

func (k *Closure) knowsDerivedKey(source *query.Source, r query.Relation) bool {
	if source.Lateral && slices.ContainsFunc(query.OuterColumns(source.Query), func(column *query.Column) bool {
		return Contains(k.root, column.Source) && !k.determined[column.Source]
	}) {
		return false
	}
	known := make([]bool, len(source.Columns))
	// A group whose key is NULL looks like a null-extended row.
	tellsMatch := !NullExtended(r, source)
	for i, column := range source.Columns {
		known[i] = k.knowsColumn(column)
		tellsMatch = tellsMatch || known[i] && neverNullInSource(k.context, column)
	}
	return tellsMatch && UniqueOn(k.context, source.Query, known)
}

// UniqueOn reports whether no two rows of a query agree on the marked columns.
func UniqueOn(c *query.Context, q query.Query, columns []bool) bool {
	if set, ok := q.(*query.SetOp); ok {
		return !strings.HasSuffix(string(set.Operator), "ALL") && !slices.Contains(columns, false)
	}
	block := query.FirstSelect(q)
	if block.Distinct && !slices.Contains(columns, false) {
		return true
	}
	var given []query.Expr
	for i, item := range block.Items {
		// Two values can become one when they are stored, as quotients do.
		if columns[i] && (query.AsColumn(item.Expr) != nil || TypeOf(c, item.Expr).Kind != Unknown) {
			given = append(given, item.Expr)
		}
	}
	return UniqueResult(c, block, given)
}

// UniqueResult reports whether no two rows that a block makes, after grouping
// and before DISTINCT, agree on the given expressions.
func UniqueResult(c *query.Context, block *query.Select, given []query.Expr) bool {
	if block.Rollup {
		return false
	}
	closure := Determine(c, block, given)
	if !block.Grouped() {
		return closure.Unique()
	}
	return !slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return !closure.Knows(key) })
}

// AtMostOneRow reports whether a query cannot return two rows.
func AtMostOneRow(c *query.Context, q query.Query) bool {
	if limit := q.Ending().Limit; limit != nil && IsAtMost(c, limit, 1) {
		return true
	}
	return UniqueOn(c, q, make([]bool, q.Width()))
}

// enforcingEngines really keep a unique index unique. MERGE, FEDERATED and
// others only declare one.
var enforcingEngines = []string{"innodb", "myisam", "aria", "memory", "rocksdb"}

// Keys returns the columns of each unique index of a base table, the primary
// key first. They may be nullable, and then rows can share NULL.
func Keys(c *query.Context, source *query.Source) [][]*query.Column {
	if !enforcesKeys(source) {
		return nil
	}
	var keys [][]*query.Column
	for _, index := range source.Table.Indexes {
		if !isKey(source.Table, index) || !keyHolds(c, source.Table, index) {
			continue
		}
		key := make([]*query.Column, len(index.Parts))
		for i, part := range index.Parts {
			key[i] = source.Columns[part.Column]
		}
		if index.Name == "PRIMARY" {
			keys = slices.Insert(keys, 0, key)
		} else {
			keys = append(keys, key)
		}
	}
	return keys
}

func enforcesKeys(source *query.Source) bool {
	return source.IsBase() && !source.Table.Versioned &&
		slices.ContainsFunc(enforcingEngines, func(engine string) bool { return strings.EqualFold(engine, source.Table.Engine) })
}

func isKey(table *schema.Table, index *schema.Index) bool {
	if !index.Unique || !table.HoldsAcrossShards(index) || index.Kind == "HASH" && !strings.EqualFold(table.Engine, "memory") {
		return false
	}
	for _, part := range index.Parts {
		// Under some collations, equal strings have different prefixes.
		if part.Column < 0 || part.Prefix > 0 {
			return false
		}
		def := table.Columns[part.Column]
		if kind := DeclaredType(def).Kind; kind == Float || kind == Unknown && !unknownButExact[def.Type] {
			return false
		}
	}
	return true
}

var unknownButExact = map[string]bool{"enum": true, "year": true, "uuid": true, "tinyint": true, "smallint": true, "mediumint": true, "int": true, "bigint": true}
