package cardinality

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/stats"
)

// estimateJoins gives each class and edge its share.
func (g *Graph) estimateJoins() {
	for _, c := range g.Classes {
		// classShare matches each member against the first. Members that are not
		// unique go first, so that the hot keys of two such are set against each other.
		slices.SortStableFunc(c.Members, func(a, b *joingraph.Column) int { return rank(a) - rank(b) })
		c.Shares = make([]float64, len(c.Members)*len(c.Members))
	}
	for _, e := range g.Edges {
		if e.On != nil {
			g.estimateEdge(e)
		}
	}
	for _, e := range g.Edges {
		if e.On == nil {
			g.estimateEdge(e)
		}
	}
	for i, a := range g.Nodes {
		for _, b := range g.Nodes[:i] {
			g.correctCompositeKey(a, b)
		}
	}
}

func rank(c *joingraph.Column) int {
	if c.Unique {
		return 1
	}
	return 0
}

func (g *Graph) estimateEdge(e *joingraph.Edge) {
	g.findSubqueries(e.Expr)
	share := g.edgeShare(e)
	e.Share = max(share.Share, 1e-12)
	g.edgeDoubts[e] = doubtOf(share, 1/e.Share*UnknownRows)
	if e.Key != nil {
		e.Key.Share = e.Share
	}
}

func (g *Graph) edgeShare(e *joingraph.Edge) stats.Estimate {
	if e.Key != nil {
		if other := g.Own(e.Key.Value); other != nil {
			return certain(g.pass.matchShare(other, e.Key.Column))
		}
		if s, ok := g.Resolve(e.Key.Value).(*query.Subquery); ok && g.Subquery(s).Probe != nil {
			// Mostly this picks the least or the latest row of a group.
			return about(1 / max(g.Subquery(s).Probe.Joined, 2))
		}
		return about(1 / e.Key.Column.Domain)
	}
	if op, ok := query.AsOp(e.Expr, query.IsNull); ok {
		if c := g.Own(op.Args[0]); c != nil && c.Node.IsOuter() {
			const rarely = 0.01
			matches, unmatched := g.outerMatches(c.Node)
			return guess(max(unmatched/(matches+unmatched), rarely))
		}
	}
	f := reader{Graph: g}.read(e.Expr)
	g.bandTerms(f)
	if e.Implied == nil {
		return f.Share
	}
	share := f.Share.Share
	for _, part := range e.Implied {
		share /= max(reader{Graph: g}.read(part).Share.Share, 1e-12)
	}
	return about(share)
}

func (g *Graph) bandTerms(f *Filter) {
	switch {
	case f.Column != nil:
		g.pass.band(f, f.Column.Node)
	case len(f.Terms) > FewRows && len(g.Nodes) > 0:
		g.pass.band(f, g.Nodes[0])
	default:
		for _, term := range f.Terms {
			g.bandTerms(term)
		}
	}
}

// correctCompositeKey adds an edge where several columns join the same two
// nodes, since the parts of a key are not independent.
func (g *Graph) correctCompositeKey(a, b *joingraph.Node) {
	var ofA, ofB []*joingraph.Column
	product := 1.0
	for _, k := range a.Keys {
		if k.Class == nil || k.Column.Constant {
			continue
		}
		if i := slices.IndexFunc(k.Class.Members, func(c *joingraph.Column) bool { return c.Node == b }); i >= 0 {
			ofA, ofB = append(ofA, k.Column), append(ofB, k.Class.Members[i])
			product *= g.pairShare(k.Class, slices.Index(k.Class.Members, k.Column), i)
		}
	}
	if len(ofA) < 2 {
		return
	}
	joint := 1 / max(combinations(a, ofA), combinations(b, ofB))
	if joint > product {
		g.Edges = append(g.Edges, &joingraph.Edge{Needs: a.Bit | b.Bit, Share: joint / product})
	}
}

// combinations returns how many combinations of values the columns hold.
func combinations(n *joingraph.Node, columns []*joingraph.Column) float64 {
	product, kept := 1.0, 1.0
	for _, c := range columns {
		product, kept = product*c.Domain, kept*c.KeyShare
	}
	product = min(product, n.Total)
	for _, index := range n.Indexes {
		leads := len(columns) <= len(index.Def.Parts) && len(columns) <= len(index.Parts) &&
			!slices.ContainsFunc(index.Parts[:len(columns)], func(c *joingraph.Column) bool { return !slices.Contains(columns, c) })
		if known := IndexCardinality(n.Base, index.Def, len(columns)); leads && known > 0 {
			product = min(product, known)
		}
	}
	return max(product*kept, 1)
}

func (g *Graph) pairShare(c *joingraph.Class, i, j int) float64 {
	share := &c.Shares[min(i, j)*len(c.Members)+max(i, j)]
	if *share == 0 {
		*share = g.pass.matchShare(c.Members[i], c.Members[j])
	}
	return *share
}

// pairing is two columns that are joined, the first behind the filters that left rows, if any.
type pairing struct {
	rows *sampled
	a, b *stats.ColumnStats
}

// matchShare returns the share of pairs of filtered rows in which a equals b.
func (p *pass) matchShare(a, b *joingraph.Column) float64 {
	if a.Constant && b.Constant {
		return 1
	}
	if b.Narrowed {
		a, b = b, a
	}
	if a.Narrowed && a.Node.Semi == nil && b.Unique {
		// A rule has most likely copied this join into a semijoin inside a, so
		// every row of a has its match.
		return 1 / max(min(b.Domain, b.Node.Rows), a.Distinct, 1)
	}
	even := 1 / max(a.Domain, b.Domain)
	if hasDistribution(a) && hasDistribution(b) {
		even = remember(p.joins, pairing{a: a.Stats, b: b.Stats}, func() float64 { return a.Stats.Join(b.Stats) })
	}
	if a.KeyShare == 1 || b.KeyShare == 1 {
		share := even
		for _, side := range [][2]*joingraph.Column{{a, b}, {b, a}} {
			if sampled, ok := p.sampledMatchShare(side[0], side[1]); ok {
				share *= sampled / even
			}
		}
		if factor := max(p.spanFactor(a, b), p.spanFactor(b, a)); factor > 1 {
			share = max(share, even*factor)
		}
		return min(share, 1)
	}
	// Both columns are filtered, as a rule by one condition that was carried
	// across the equality. Its share must not count twice.
	if b.Unique {
		a, b = b, a
	}
	if sampled, ok := p.sampledMatchShare(a, b); ok {
		return min(sampled/b.KeyShare, 1)
	}
	return min(1/max(a.Distinct, b.Distinct), 1)
}

// fanOut returns the share of inner's rows that equal one value of outer.
func (p *pass) fanOut(outer, inner *joingraph.Column) float64 {
	if sampled, ok := p.sampledMatchShare(outer, inner); ok {
		return sampled
	}
	unfiltered := *outer
	unfiltered.KeyShare, unfiltered.Constant = 1, false
	return p.matchShare(&unfiltered, inner)
}

// hasDistribution is false for a key that grouping has made unique.
func hasDistribution(c *joingraph.Column) bool {
	return c.Stats != nil && (c.Node.Base != nil || !c.Unique)
}

// sampledMatchShare sees whether a's filters select b's hot or cold keys.
func (p *pass) sampledMatchShare(a, b *joingraph.Column) (float64, bool) {
	const enough = 30
	n, passed := a.Node, p.sampled[a.Node]
	if passed == nil || !hasDistribution(b) || b.Unique {
		return 0, false
	}
	share := remember(p.joins, pairing{passed, a.Stats, b.Stats}, func() float64 {
		if n.Base.Stats.Coverage != stats.Whole && passed.count < enough {
			return 0
		}
		share, _ := sampleOf(n).Join(passed.rows, a.Position, b.Stats)
		return share
	})
	return share, share > 0
}

// classShare returns the share of combinations of the nodes' rows in which
// the class's columns agree.
func (g *Graph) classShare(c *joingraph.Class, nodes joingraph.Set) float64 {
	share, first := 1.0, -1
	for i, member := range c.Members {
		switch {
		case !nodes.Has(member.Node.Bit):
		case first < 0:
			first = i
		default:
			share *= g.pairShare(c, first, i)
		}
	}
	return share
}

// KeyShare returns the share of its node's rows that one look-up of k finds
// after the given nodes, and the column that supplies the value, if one does.
// It returns 0 if the value is not known by then.
func (g *Graph) KeyShare(k *joingraph.Key, before joingraph.Set) (float64, *joingraph.Column) {
	if k.Class == nil {
		if !before.Has(k.Needs) {
			return 0, nil
		}
		return k.Share, nil
	}
	if before&k.Class.Nodes == 0 {
		return 0, nil
	}
	var from *joingraph.Column
	for _, member := range k.Class.Members {
		if before.Has(member.Node.Bit) {
			from = member
		}
	}
	return g.classShare(k.Class, before|k.Column.Node.Bit) / g.classShare(k.Class, before), from
}

// outerMatches returns the rows that an outer join finds for one row, and the
// share of rows for which it finds none.
func (g *Graph) outerMatches(n *joingraph.Node) (matches, unmatched float64) {
	matches, atMostOne := n.Rows, false
	for _, e := range g.Edges {
		if e.On == n {
			matches *= e.Share
			atMostOne = atMostOne || e.Key != nil && e.Key.Column.Unique
		}
	}
	if atMostOne {
		return min(matches, 1), max(1-matches, 0)
	}
	return matches, math.Exp(-matches)
}

// Growth returns the factor by which joining n multiplies the rows of before,
// and the part of it that edges make.
func (g *Graph) Growth(before joingraph.Set, n *joingraph.Node) (factor, byEdges float64) {
	factor, byEdges = n.Rows, 1
	if n.IsOuter() {
		matches, unmatched := g.outerMatches(n)
		factor = matches + unmatched
	}
	for i, k := range n.Keys {
		if k.Class != nil && !slices.ContainsFunc(n.Keys[:i], func(other *joingraph.Key) bool { return other.Class == k.Class }) {
			factor *= g.classShare(k.Class, before|n.Bit) / g.classShare(k.Class, before)
		}
	}
	for _, e := range g.Edges {
		if e.On != nil || !e.Needs.Has(n.Bit) || !(before | n.Bit).Has(e.Needs) {
			continue
		}
		if factor *= e.Share; e.Expr != nil && e.Key == nil {
			byEdges *= e.Share
		}
	}
	return factor, byEdges
}

// Rows estimates the rows of a join, which no order changes.
func (g *Graph) Rows(nodes joingraph.Set) float64 {
	rows := 1.0
	var before joingraph.Set
	for _, n := range g.Nodes {
		if nodes.Has(n.Bit) {
			factor, _ := g.Growth(before, n)
			rows, before = rows*factor, before|n.Bit
		}
	}
	return rows
}

// joinDoubt is that of each join's assumption that keys spread evenly.
var joinDoubt = Doubt{0.04, 0.04}

// Doubt returns the doubt of a join's rows.
func (g *Graph) Doubt(nodes joingraph.Set) Doubt {
	var total Doubt
	for _, n := range g.Tables {
		if !nodes.Has(n.Bit) {
			continue
		}
		if !n.IsOuter() {
			total = total.Plus(n.Doubt)
		}
		if n.Bit != nodes&-nodes {
			total = total.Plus(joinDoubt)
		}
	}
	for _, e := range g.Edges {
		if e.On == nil && nodes.Has(e.Needs) {
			total = total.Plus(g.edgeDoubts[e])
		}
	}
	return total
}

// BestKey is KeyShare for the most selective key on one of a node's columns,
// or on any if c is nil.
func (g *Graph) BestKey(n *joingraph.Node, c *joingraph.Column, before joingraph.Set) (share float64, from *joingraph.Column) {
	for _, k := range n.Keys {
		if c != nil && k.Column != c {
			continue
		}
		if found, supplier := g.KeyShare(k, before); found > 0 && (share == 0 || found < share) {
			share, from = found, supplier
		}
	}
	return share, from
}
