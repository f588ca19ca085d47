package cost

import (
	"math"
	"slices"
)

// profile prices the steps of a left-deep join for one kind of engine.
type profile interface {
	// cheapest returns the best way to join next to left, which is nil for the
	// first table. A way of infinite cost rules the step out.
	cheapest(g *graph, left *path, next *node) way
}

// way is how a node is read and joined.
type way struct {
	method string
	// setup is spent before the first row, and run on all rows.
	setup, run float64
	index      *index
	// joined says that a look-up takes a value from an earlier table.
	joined bool
	// hinted says that the server would not choose it by itself.
	hinted bool
	// buffer is the bytes of a hash join's build side.
	buffer float64
	// inner is the plan that fills the node, so many times.
	inner *result
	times float64
}

var impossibleWay = way{run: math.Inf(1)}

func (w way) cost() float64 { return w.setup + w.run }

func cheaper(a, b way) way {
	if b.cost() < a.cost() {
		return b
	}
	return a
}

// path is the first tables of a join order.
type path struct {
	before *path
	node   *node
	way    way
	tables set
	// width is the bytes of one of its rows; setup and run are sums.
	rows, width, setup, run float64
}

func (p *path) cost() float64 {
	if p == nil {
		return 0
	}
	return p.setup + p.run
}

// costWith is the cost of the path once w extends it.
func (p *path) costWith(w way) float64 {
	if p == nil {
		return w.cost()
	}
	return (p.setup + w.setup) + (p.run + w.run)
}

// steps lists the path's steps from first to last.
func (p *path) steps() []*path {
	steps := make([]*path, 0, p.joined().count())
	for ; p != nil; p = p.before {
		steps = append(steps, p)
	}
	slices.Reverse(steps)
	return steps
}

func (p *path) joined() set {
	if p == nil {
		return 0
	}
	return p.tables
}

func (g *graph) extend(left *path, n *node, w way) path {
	next := path{before: left, node: n, way: w, tables: n.bit, rows: g.rowsAfter(left, n), width: n.width, setup: w.setup, run: w.run}
	if left != nil {
		next.tables, next.width = next.tables|left.tables, next.width+left.width
		next.setup, next.run = next.setup+left.setup, next.run+left.run
	}
	return next
}

func (g *graph) rowsAfter(left *path, n *node) float64 {
	factor, _ := g.growth(left.joined(), n)
	if left == nil {
		return factor
	}
	return left.rows * factor
}

// search returns the cheapest order of all tables, or nil if there is none.
func (g *graph) search(p profile) *path { return g.complete(p, nil) }

// complete returns the cheapest order that begins with start.
func (g *graph) complete(p profile, start *path) *path { return g.completeBelow(p, start, math.Inf(1)) }

// completeBelow may return nil in place of an order that costs ceiling or more.
func (g *graph) completeBelow(p profile, start *path, ceiling float64) *path {
	left := (g.all &^ start.joined()).count()
	switch {
	case left == 0:
		return start
	case left == 1 || g.hasty:
		return g.greedyBelow(p, start, ceiling)
	case left <= g.config.ExactTables:
		return g.exact(p, start, ceiling)
	}
	// One greedy run from each table guards against a start that only looks cheap.
	var best *path
	for _, n := range g.candidates(start) {
		if w := p.cheapest(g, start, n); !math.IsInf(w.run, 1) {
			first := g.extend(start, n, w)
			if found := g.greedyBelow(p, &first, ceiling); found != nil {
				best, ceiling = found, found.cost()
			}
		}
	}
	return best
}

// greedy takes at each step the table that costs least, counting each row that
// it leaves as a look-up to come.
func (g *graph) greedy(p profile, start *path) *path { return g.greedyBelow(p, start, math.Inf(1)) }

// greedyBelow gives up on reaching a cost, and returns nil.
func (g *graph) greedyBelow(p profile, current *path, ceiling float64) *path {
	lookUp := g.seek(unknownRows)
	for current.joined() != g.all {
		var best *node
		var bestWay way
		least := math.Inf(1)
		for _, n := range g.candidates(current) {
			toCome := g.rowsAfter(current, n) * lookUp
			if current.cost()+toCome >= least {
				continue
			}
			w := p.cheapest(g, current, n)
			if score := current.costWith(w) + toCome; score < least {
				best, bestWay, least = n, w, score
			}
		}
		if best == nil || current.costWith(bestWay) >= ceiling {
			return nil
		}
		next := g.extend(current, best, bestWay)
		current = &next
	}
	return current
}

// exact keeps the cheapest order of each set of tables, one size after another.
func (g *graph) exact(p profile, start *path, ceiling float64) *path {
	best := g.greedyBelow(p, start, ceiling)
	if best != nil {
		ceiling = best.cost()
	}
	level := []*path{start}
	for range (g.all &^ start.joined()).count() {
		var longer []*path
		bySet := make(map[set]*path, 2*len(level))
		for _, left := range level {
			for _, n := range g.candidates(left) {
				rival, toBeat := bySet[left.joined()|n.bit], ceiling
				if rival != nil {
					toBeat = min(toBeat, rival.cost())
				}
				if left.cost() >= toBeat {
					continue
				}
				w := p.cheapest(g, left, n)
				if w.cost()+left.cost() >= toBeat {
					continue
				}
				if rival == nil {
					rival = new(path)
					bySet[left.joined()|n.bit], longer = rival, append(longer, rival)
				}
				*rival = g.extend(left, n, w)
			}
		}
		level = longer
	}
	if len(level) > 0 {
		return level[0]
	}
	return best
}

// candidates lists the nodes that can come next. It offers a cross product
// only of few rows, or where nothing else is left.
func (g *graph) candidates(left *path) []*node {
	const usualTables = 24 // Once this is inlined, so many stay on the caller's stack.
	return g.listCandidates(make([]*node, 0, usualTables), left)
}

func (g *graph) listCandidates(allowed []*node, left *path) []*node {
	const smallProduct = 200
	before, connected := left.joined(), 0
	for _, n := range g.nodes {
		if before.has(n.bit) || !g.all.has(n.bit) || !before.has(n.after&g.all) || left == nil && n.outer != nil {
			continue
		}
		allowed = append(allowed, n)
		if before&^g.constants == 0 || g.connects(before, n) || left.rows*n.rows <= smallProduct && len(g.nodes) <= g.config.ExactTables/2+2 {
			allowed[connected], allowed[len(allowed)-1] = n, allowed[connected]
			connected++
		}
	}
	if connected > 0 {
		return allowed[:connected]
	}
	return allowed
}

func (g *graph) connects(before set, n *node) bool {
	for _, k := range n.keys {
		if k.class != nil && before&k.class.nodes != 0 {
			return true
		}
	}
	for _, e := range g.edges {
		if e.needs.has(n.bit) && e.needs != n.bit && (before | n.bit).has(e.needs) {
			return true
		}
	}
	return n.after != 0
}
