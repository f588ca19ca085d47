package hint

import (
	"math"
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
)

// gatewayJoin is a block's FROM as one join between two sides.
type gatewayJoin struct {
	from        *query.FlatFrom
	kept, built []*query.Source
	// link is the one condition on both sides. filters are those on the built side, and rest the others.
	link          query.Expr
	filters, rest []query.Expr
	outer         bool
}

// CanHashInGateway reports whether vtgate can be made to read some of a block's
// tables once, and to join the others to them in its own memory.
func CanHashInGateway(st *query.Statement, block *query.Select, tables []*query.Source) bool {
	return splitJoin(st, block, tables) != nil
}

// splitJoin returns nil unless the sides are base tables that meet in one equality of integer columns.
func splitJoin(st *query.Statement, block *query.Select, built []*query.Source) *gatewayJoin {
	if !st.Server.Has(engine.GatewayPlans) || block == nil || query.Query(block) != st.Root || isOrHasSubquery(st, block) {
		return nil
	}
	if !hasHashableOutput(block) {
		return nil
	}
	j := &gatewayJoin{from: flatten(block), built: built}
	if j.from == nil || !j.takeTables() {
		return nil
	}
	conditions := slices.Concat(j.from.Inner, block.Where)
	if j.outer {
		// Only the ON may read the null-extended table, and it may read the kept side only in the link.
		if slices.ContainsFunc(conditions, func(e query.Expr) bool { return !j.from.Within(e, j.kept) }) {
			return nil
		}
		j.rest, conditions = conditions, j.from.Outer[built[0]].On
	}
	for _, e := range conditions {
		switch {
		case !j.outer && j.from.Within(e, j.kept):
			j.rest = append(j.rest, e)
		// A filter now meets every row of its tables, and not only those that are looked up.
		case j.from.Within(e, built) && !facts.MayFail(st.Context, e):
			j.filters = append(j.filters, e)
		case j.link == nil && j.links(st.Context, e):
			j.link = e
		default:
			return nil
		}
	}
	if j.link == nil || j.regroupsBadly(st.Context, block) {
		return nil
	}
	return j
}

// hasHashableOutput rules out what vtgate gets wrong above a hash join. It may send an expression's column in
// its place, gives a LIMIT to the kept side's shards, and groups by the wrong column unless it has something to add up.
func hasHashableOutput(block *query.Select) bool {
	plain := !block.Distinct && !slices.ContainsFunc(block.GroupBy, func(key query.Expr) bool { return query.AsColumn(key) == nil })
	block.EachOutputExpr(func(place *query.Expr) {
		_, isAggregate := (*place).(*query.Aggregate)
		plain = plain && (isAggregate || query.AsColumn(*place) != nil)
	})
	addsUp := slices.ContainsFunc(query.Collect[*query.Aggregate](block), func(a *query.Aggregate) bool { return !facts.IgnoresDuplicates(a) })
	return plain && (addsUp || block.Limit == nil && !block.Grouped())
}

// regroupsBadly is for the built side's group keys, which pass from the shards to vtgate. That
// refuses a zero date even in a row without a match, and keeps text apart that the shards would merge.
func (j *gatewayJoin) regroupsBadly(c *query.Context, block *query.Select) bool {
	isBuiltDate := func(key query.Expr) bool { return !j.from.Within(key, j.kept) && facts.TypeOf(c, key).IsDated() }
	return slices.ContainsFunc(block.GroupBy, isBuiltDate) || slices.ContainsFunc(facts.PaddedGroupKeys(c, block), func(key query.Expr) bool {
		return !j.from.Within(key, j.kept) && !facts.MatchesAtMostOne(c, listed(j.built), append(slices.Clip(j.filters), j.link))
	})
}

// takeTables allows no outer join but one that adds the built side's only table.
func (j *gatewayJoin) takeTables() bool {
	for _, source := range j.from.Sources {
		if !source.IsBase() {
			return false
		}
		if !slices.Contains(j.built, source) {
			j.kept = append(j.kept, source)
		}
	}
	if len(j.kept) == 0 || len(j.built) == 0 || len(j.kept)+len(j.built) != len(j.from.Sources) {
		return false
	}
	j.outer = len(j.built) == 1 && len(j.from.Outer) == 1 && j.from.Outer[j.built[0]] != nil
	return j.outer || len(j.from.Outer) == 0
}

func (j *gatewayJoin) links(c *query.Context, e query.Expr) bool {
	op, ok := query.AsOp(e, query.Eq)
	if !ok || query.AsColumn(op.Args[0]) == nil || query.AsColumn(op.Args[1]) == nil || j.from.Within(e, j.kept) {
		return false
	}
	a, b := facts.TypeOf(c, op.Args[0]), facts.TypeOf(c, op.Args[1])
	return a.Kind == facts.Integer && b.Kind == facts.Integer && a.Unsigned == b.Unsigned
}

// hashInGateway has no hint to write. But vtgate cannot look rows up in a derived table
// that has a LIMIT, so it hashes one that it may not move to the front of the join.
func (w *writer) hashInGateway(hint bound) {
	block := hint.block
	j := splitJoin(w.st, block, hint.sources)
	body := &query.Select{From: listed(j.built), Where: j.filters}
	body.Limit = w.st.Literals.Fixed(sqltext.Value{Raw: strconv.AppendInt(nil, math.MaxInt64, 10), Class: sqltext.Integer})
	whole := w.st.NewSource(j.built[0].Alias)
	whole.Query, whole.Hashed = body, true
	block.From, block.Where = &query.Join{Left: listed(j.kept), Right: whole, On: []query.Expr{j.link}, Outer: j.outer, Straight: !j.outer}, j.rest

	passed := map[*query.Column]*query.Column{}
	block.EachExpr(func(place *query.Expr) {
		query.Replace(place, func(node query.Expr) query.Expr {
			column := query.AsColumn(node)
			if column == nil || !slices.Contains(j.built, column.Source) {
				return nil
			}
			if passed[column] == nil {
				body.Items, passed[column] = append(body.Items, query.NewItem(query.Ref(column))), whole.AddColumn(column.Name)
			}
			return query.Ref(passed[column])
		})
	})
	for _, item := range block.Items {
		item.Star = false
	}
	w.shown = append(w.shown, "HASH_JOIN("+aliasList(j.built)+")")
}

func listed(sources []*query.Source) query.Relation {
	var joined query.Relation = sources[0]
	for _, source := range sources[1:] {
		joined = &query.Join{Left: joined, Right: source}
	}
	return joined
}
