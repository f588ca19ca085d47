package cost

import (
	"math"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/cost/search"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// rowStore is the profile of one MySQL or MariaDB server.
type rowStore struct {
	// hints admits the accesses that need one, and explained only those that EXPLAIN shows.
	hints, explained bool
	// keepsOrder rules out the joins that shuffle the first table's order.
	keepsOrder bool
	// fraction is the share of the join that runs before a LIMIT stops it.
	fraction float64
	// leastSaving is what an access that needs a hint must save at the least.
	leastSaving float64
}

// pays reports whether an access that needs a hint has a clear lead.
func (e rowStore) pays(hinted, native float64) bool {
	return e.hints && hinted < e.mostThatPays(native)
}

func (e rowStore) mostThatPays(native float64) float64 {
	const lead = 1.15
	return (native - e.leastSaving) / lead
}

func (e rowStore) profile(b *blockPlanner) search.Profile[access] {
	return func(left *path, next *joingraph.Node) access { return e.cheapest(b, left, b.tables[next.Index]) }
}

func (e rowStore) cheapest(b *blockPlanner, left *path, n *table) access {
	var a access
	switch {
	case n.Base == nil:
		a = e.temporary(b, left, n)
	case left == nil:
		a = e.alone(b, n)
	default:
		a = e.join(b, left, n)
	}
	return e.finish(b, left, n, a)
}

// finish adds the conditions that the step completes, and allows for a LIMIT.
func (e rowStore) finish(b *blockPlanner, left *path, n *table, a access) access {
	share := e.fraction
	if left == nil && a.index != nil && a.entries > 1 && b.Request.Role == explain.InExpression {
		// A row that is fetched ahead and then dropped still takes its look-up in
		// the table, but an index entry only a part of its time.
		const entryShare = 0.4
		ahead := min(b.Can.PrefetchRows/a.entries, 1)
		if a.index.Covering {
			ahead *= entryShare
		}
		share = max(share, ahead)
	}
	a.run *= share
	if a.method == perRow || a.method == firstMatch {
		a.times *= e.fraction
	}
	if len(b.Edges) == 0 {
		return a
	}
	b.eachEdge(left, n, a, func(condition exprCost, rows float64) { a.run += condition.over(rows * e.fraction) })
	return a
}

// eachEdge visits the edges that joining n completes, with the rows that each tests.
func (b *blockPlanner) eachEdge(left *path, n *table, a access, visit func(exprCost, float64)) {
	rows := -1.0
	for i, e := range b.Edges {
		if e.Expr == nil || !e.Needs.Has(n.Bit) || !(left.Joined() | n.Bit).Has(e.Needs) {
			continue
		}
		if rows < 0 {
			factor, byEdges := b.Growth(left.Joined(), n.Node)
			if rows = factor / byEdges; left != nil {
				rows *= left.Rows
			}
		}
		if visit(b.edgeCosts[i], rows/n.keptAfter(e, a)); e.Key == nil && e.On == nil {
			rows *= e.Share
		}
	}
}

// alone reads a table without values from other tables.
func (e rowStore) alone(b *blockPlanner, n *table) access {
	if e.explained && n.Explained != nil {
		return n.explainedAlone()
	}
	if !b.Can.PrefersEquality || n.alone.method != n.scan.method {
		return n.alone
	}
	// MySQL prefers an equality on an index to a scan, however common the value.
	preferred := impossibleAccess
	for _, x := range n.indexes {
		if x.Parts[0].Constant && x.filtered.narrows() {
			preferred = cheaper(preferred, n.readIndex(x, x.filtered))
		}
	}
	return e.unlessIgnored(b, n, preferred, n.scan)
}

// unlessIgnored returns the index that the server prefers, unless other is
// enough cheaper to be worth a hint against that index.
func (e rowStore) unlessIgnored(b *blockPlanner, n *table, preferred, other access) access {
	if math.IsInf(preferred.run, 1) {
		return other
	}
	if other.hinted = true; b.config.IgnoreIndex && !n.Frozen && e.pays(other.cost(), preferred.cost()) {
		return other
	}
	return preferred
}

func (e rowStore) join(b *blockPlanner, left *path, n *table) access {
	if e.explained && n.Explained != nil {
		return e.explainedJoin(b, left, n)
	}
	byJoin, byConstant := impossibleAccess, impossibleAccess
	for _, x := range n.indexes {
		if !x.keyed {
			continue
		}
		if a := n.lookUp(x, left); a.joined {
			byJoin = cheaper(byJoin, a)
		} else {
			byConstant = cheaper(byConstant, a)
		}
	}
	if math.IsInf(byJoin.run, 1) {
		if b.Constants.Has(left.Tables) {
			return e.alone(b, n)
		}
		return cheaper(byConstant, e.buffered(b, left, n, n.alone))
	}
	if b.Constants.Has(left.Tables) {
		if n.alone.method != n.scan.method {
			return cheaper(byJoin, n.alone)
		}
		return e.unlessIgnored(b, n, byJoin, n.scan)
	}
	best := cheaper(byJoin, byConstant)
	if !e.hashesByHint(b) || n.Frozen || !e.pays(0, best.cost()) {
		return best
	}
	inner := n.alone
	if x := inner.index; x != nil && (x.byConstants() || n.lookUp(x, left).joined && (inner.method == rangeScan || b.Can.HashJoin)) {
		inner = n.readTable()
	}
	hashed := e.hashed(b, left, n, inner, true)
	if e.pays(hashed.cost(), best.cost()) {
		return hashed
	}
	return best
}

func (e rowStore) hashesByHint(b *blockPlanner) bool {
	return e.hints && b.config.HashJoin && b.Can.HashJoinHint && !e.keepsOrder && e.fraction == 1
}

// buffered joins without an index.
func (e rowStore) buffered(b *blockPlanner, left *path, n *table, inner access) access {
	if e.keepsOrder {
		return access{method: nestedLoop, index: inner.index, setup: inner.setup, run: max(left.Rows, 1) * inner.run}
	}
	share, _ := n.bestKey(nil, left.Tables)
	if share > 0 && b.Can.HashJoin {
		return e.hashed(b, left, n, inner, false)
	}
	scans := 1.0
	if !b.Can.HashJoin {
		scans = math.Ceil(left.Rows * (left.Width + bufferOverhead) / engine.DefaultJoinBuffer)
	}
	looped := access{method: nestedLoop, index: inner.index, setup: inner.setup, run: scans*inner.run + left.Rows*n.Rows*b.unit.pair}
	if share > 0 && e.hashesByHint(b) && !n.Frozen {
		if hashed := e.hashed(b, left, n, inner, true); e.pays(hashed.cost(), looped.cost()) {
			return hashed
		}
	}
	return looped
}

// bufferOverhead is the bytes that a join buffer adds to each row.
const bufferOverhead = 24

// hashed builds a hash table of left's rows and probes it with n's. For an
// outer join MySQL swaps the two.
func (e rowStore) hashed(b *blockPlanner, left *path, n *table, inner access, hinted bool) access {
	share, _ := n.bestKey(nil, left.Tables)
	build, probe, width := left.Rows, n.Rows, left.Width
	if n.IsOuter() && b.Can.HashJoin {
		build, probe, width = n.Rows, left.Rows, n.Width
	}
	a := access{method: hashJoin, index: inner.index, hinted: hinted, setup: inner.setup, buffer: build * (width + 2*bufferOverhead)}
	a.run = inner.run + build*b.unit.hashBuild + probe*b.unit.hashProbe + left.Rows*n.Rows*share*b.unit.hashMatch
	// A subquery that reads n alone runs for each of its rows, before the join.
	for i, edge := range b.Edges {
		if edge.Needs == n.Bit && (!b.Can.HashJoin || !isAntijoin(edge.Expr)) {
			a.run += b.edgeCosts[i].over(n.Rows)
		}
	}
	if hinted && (a.buffer*bufferReserve > float64(b.config.HashMemory) || !n.hashable()) {
		return impossibleAccess
	}
	if !hinted && a.buffer > engine.DefaultJoinBuffer && !b.pass.bufferRaised {
		a.run += (build + probe) * b.unit.hashSpill
	}
	return a
}

func isAntijoin(e query.Expr) bool {
	subquery, ok := e.(*query.Subquery)
	return ok && subquery.Negated && subquery.Kind == query.Exists
}

// bufferReserve is how much larger than estimated a build side may turn out.
const bufferReserve = 3

// hashable reports whether the node's keys are columns whose values hash alike
// wherever they compare equal.
func (n *table) hashable() bool {
	for _, k := range n.Keys {
		others := []*joingraph.Column{n.block.Own(k.Value)}
		if k.Class != nil {
			others = k.Class.Members
		}
		for _, other := range others {
			if other == nil || !hint.HashAlike(k.Column.Def, other.Def) {
				return false
			}
		}
	}
	return true
}
