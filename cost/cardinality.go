package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// estimateJoins gives each class and edge its share.
func (g *graph) estimateJoins() {
	for _, c := range g.classes {
		// The first member that is joined stands for all that are. One with
		// duplicates goes first, so that two such meet with their hot keys.
		slices.SortStableFunc(c.members, func(a, b *column) int { return rank(a) - rank(b) })
		c.shares = make([]float64, len(c.members)*len(c.members))
	}
	for _, e := range g.edges {
		if e.on != nil {
			g.estimateEdge(e)
		}
	}
	for _, e := range g.edges {
		if e.on == nil {
			g.estimateEdge(e)
		}
	}
	for i, a := range g.nodes {
		for _, b := range g.nodes[:i] {
			g.correctCompositeKey(a, b)
		}
	}
}

func rank(c *column) int {
	if c.unique {
		return 1
	}
	return 0
}

func (g *graph) estimateEdge(e *edge) {
	e.charge = g.price(e.expr)
	share := g.edgeShare(e)
	e.share = max(share.Share, 1e-12)
	e.doubt = doubtOf(share, 1/e.share*unknownRows)
	if e.key != nil {
		e.key.share = e.share
	}
}

func (g *graph) edgeShare(e *edge) stats.Estimate {
	if e.key != nil {
		if other := g.own(e.key.value); other != nil {
			return certain(g.matchShare(other, e.key.column))
		}
		if s, ok := g.resolve(e.key.value).(*query.Subquery); ok && g.subquery(s).probe != nil {
			// Mostly this picks the least or the latest row of a group.
			return about(1 / max(g.subquery(s).probe.joined, 2))
		}
		return about(1 / e.key.column.domain)
	}
	if op, ok := query.AsOp(e.expr, query.IsNull); ok {
		if c := g.own(op.Args[0]); c != nil && c.node.outer != nil {
			const rarely = 0.01
			matches, unmatched := g.outerMatches(c.node)
			return guess(max(unmatched/(matches+unmatched), rarely))
		}
	}
	f := reader{graph: g}.read(e.expr)
	g.bandTerms(f)
	if e.implied == nil {
		return f.share
	}
	share := f.share.Share
	for _, part := range e.implied {
		share /= max(reader{graph: g}.read(part).share.Share, 1e-12)
	}
	return about(share)
}

func (g *graph) bandTerms(f *filter) {
	switch {
	case f.column != nil:
		g.band(f, f.column.node)
	case len(f.terms) > fewRows && len(g.nodes) > 0:
		g.band(f, g.nodes[0])
	default:
		for _, term := range f.terms {
			g.bandTerms(term)
		}
	}
}

// correctCompositeKey adds an edge where several columns join the same two
// nodes, since the parts of a key are not independent.
func (g *graph) correctCompositeKey(a, b *node) {
	var ofA, ofB []*column
	product := 1.0
	for _, k := range a.keys {
		if k.class == nil || k.column.constant {
			continue
		}
		if i := slices.IndexFunc(k.class.members, func(c *column) bool { return c.node == b }); i >= 0 {
			ofA, ofB = append(ofA, k.column), append(ofB, k.class.members[i])
			product *= g.pairShare(k.class, slices.Index(k.class.members, k.column), i)
		}
	}
	if len(ofA) < 2 {
		return
	}
	joint := 1 / max(a.combinations(ofA), b.combinations(ofB))
	if joint > product {
		g.edges = append(g.edges, &edge{needs: a.bit | b.bit, share: joint / product})
	}
}

// combinations returns how many combinations of values the columns hold.
func (n *node) combinations(columns []*column) float64 {
	product, kept := 1.0, 1.0
	for _, c := range columns {
		product, kept = product*c.domain, kept*c.keyShare
	}
	product = min(product, n.total)
	for _, index := range n.indexes {
		leads := len(columns) <= len(index.def.Parts) && len(columns) <= len(index.parts) &&
			!slices.ContainsFunc(index.parts[:len(columns)], func(c *column) bool { return !slices.Contains(columns, c) })
		if known := cardinality(n.table, index.def, len(columns)); leads && known > 0 {
			product = min(product, known)
		}
	}
	return max(product*kept, 1)
}

func (g *graph) pairShare(c *class, i, j int) float64 {
	share := &c.shares[min(i, j)*len(c.members)+max(i, j)]
	if *share == 0 {
		*share = g.matchShare(c.members[i], c.members[j])
	}
	return *share
}

// pairing is two columns that are joined, the first behind the filters that left rows, if any.
type pairing struct {
	rows *sampled
	a, b *stats.ColumnStats
}

// matchShare returns the share of pairs of filtered rows in which a equals b.
func (p *planner) matchShare(a, b *column) float64 {
	if a.constant && b.constant {
		return 1
	}
	if b.narrowed {
		a, b = b, a
	}
	if a.narrowed && a.node.semi == nil && b.unique {
		// Most likely the semijoin is a copy of this very join, so all rows match.
		return 1 / max(min(b.domain, b.node.rows), a.distinct, 1)
	}
	even := 1 / max(a.domain, b.domain)
	if a.hasDistribution() && b.hasDistribution() {
		even = remember(p.joins, pairing{a: a.stats, b: b.stats}, func() float64 { return a.stats.Join(b.stats) })
	}
	if a.keyShare == 1 || b.keyShare == 1 {
		share := even
		for _, side := range [][2]*column{{a, b}, {b, a}} {
			if sampled, ok := p.sampledMatchShare(side[0], side[1]); ok {
				share *= sampled / even
			}
		}
		return min(share, 1)
	}
	// The same filter holds on both sides, and must not count twice.
	if b.unique {
		a, b = b, a
	}
	if sampled, ok := p.sampledMatchShare(a, b); ok {
		return min(sampled/b.keyShare, 1)
	}
	return min(1/max(a.distinct, b.distinct), 1)
}

// fanOut returns the share of inner's rows that equal one value of outer.
func (p *planner) fanOut(outer, inner *column) float64 {
	if sampled, ok := p.sampledMatchShare(outer, inner); ok {
		return sampled
	}
	unfiltered := *outer
	unfiltered.keyShare, unfiltered.constant = 1, false
	return p.matchShare(&unfiltered, inner)
}

// hasDistribution is false for a key that grouping has made unique.
func (c *column) hasDistribution() bool { return c.stats != nil && (c.node.table != nil || !c.unique) }

// sampledMatchShare sees whether a's filters select b's hot or cold keys.
func (p *planner) sampledMatchShare(a, b *column) (float64, bool) {
	const enough = 30
	n := a.node
	if n.sampled == nil || !b.hasDistribution() || b.unique {
		return 0, false
	}
	share := remember(p.joins, pairing{n.sampled, a.stats, b.stats}, func() float64 {
		if n.table.Stats.Coverage != stats.Whole && n.sampled.count < enough {
			return 0
		}
		share, _ := n.sample().Join(n.sampled.rows, a.position, b.stats)
		return share
	})
	return share, share > 0
}

// classShare returns the share of combinations of the nodes' rows in which
// the class's columns agree.
func (g *graph) classShare(c *class, nodes set) float64 {
	share, first := 1.0, -1
	for i, member := range c.members {
		switch {
		case !nodes.has(member.node.bit):
		case first < 0:
			first = i
		default:
			share *= g.pairShare(c, first, i)
		}
	}
	return share
}

// keyShare returns the share of its node's rows that one look-up of k finds
// after the given nodes, and the column that supplies the value, if one does.
// It returns 0 if the value is not known by then.
func (g *graph) keyShare(k *key, before set) (float64, *column) {
	if k.class == nil {
		if !before.has(k.needs) {
			return 0, nil
		}
		return k.share, nil
	}
	if before&k.class.nodes == 0 {
		return 0, nil
	}
	var from *column
	for _, member := range k.class.members {
		if before.has(member.node.bit) {
			from = member
		}
	}
	return g.classShare(k.class, before|k.column.node.bit) / g.classShare(k.class, before), from
}

// outerMatches returns the rows that an outer join finds for one row, and the
// share of rows for which it finds none.
func (g *graph) outerMatches(n *node) (matches, unmatched float64) {
	matches, atMostOne := n.rows, false
	for _, e := range g.edges {
		if e.on == n {
			matches *= e.share
			atMostOne = atMostOne || e.key != nil && e.key.column.unique
		}
	}
	if atMostOne {
		return min(matches, 1), max(1-matches, 0)
	}
	return matches, math.Exp(-matches)
}

// growth returns the factor by which joining n multiplies the rows of before,
// and the part of it that edges make.
func (g *graph) growth(before set, n *node) (factor, byEdges float64) {
	factor, byEdges = n.rows, 1
	if n.outer != nil {
		matches, unmatched := g.outerMatches(n)
		factor = matches + unmatched
	}
	for i, k := range n.keys {
		if k.class != nil && !slices.ContainsFunc(n.keys[:i], func(other *key) bool { return other.class == k.class }) {
			factor *= g.classShare(k.class, before|n.bit) / g.classShare(k.class, before)
		}
	}
	for _, e := range g.edges {
		if e.on != nil || !e.needs.has(n.bit) || !(before | n.bit).has(e.needs) {
			continue
		}
		if factor *= e.share; e.expr != nil && e.key == nil {
			byEdges *= e.share
		}
	}
	return factor, byEdges
}

// rows estimates the rows of a join, which no order changes.
func (g *graph) rows(nodes set) float64 {
	rows := 1.0
	var before set
	for _, n := range g.nodes {
		if nodes.has(n.bit) {
			factor, _ := g.growth(before, n)
			rows, before = rows*factor, before|n.bit
		}
	}
	return rows
}

// joinDoubt is that of each join's assumption that keys spread evenly.
var joinDoubt = doubt{0.04, 0.04}

func (g *graph) doubt(nodes set) doubt {
	var total doubt
	for _, n := range g.nodes {
		if !nodes.has(n.bit) {
			continue
		}
		if n.outer == nil {
			total = total.plus(n.doubt)
		}
		if n.bit != nodes&-nodes {
			total = total.plus(joinDoubt)
		}
	}
	for _, e := range g.edges {
		if e.on == nil && nodes.has(e.needs) {
			total = total.plus(e.doubt)
		}
	}
	return total
}
