package cardinality

import (
	"cmp"
	"slices"

	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/query"
)

// Count is the real number of rows in the join of some nodes of a block's graph.
type Count struct {
	Block *query.Select
	Nodes joingraph.Set
	Rows  float64
}

// applyCounts makes each counted join come out at its count, the smaller joins
// first. The correction carries over to every join that holds those nodes.
func (g *Graph) applyCounts() {
	if len(g.pass.options.Counts) == 0 || g.Request.Mode == joingraph.RunPerRow {
		return
	}
	bySize := func(a, b Count) int { return cmp.Compare(a.Nodes.Count(), b.Nodes.Count()) }
	for _, c := range slices.SortedFunc(slices.Values(g.pass.options.Counts), bySize) {
		if c.Block != g.Block {
			continue
		}
		factor := max(c.Rows, LeastRows) / g.Rows(c.Nodes)
		if at := slices.IndexFunc(g.Nodes, func(n *joingraph.Node) bool { return n.Bit == c.Nodes }); at >= 0 {
			g.Nodes[at].Rows *= factor
		} else {
			g.Edges = append(g.Edges, &joingraph.Edge{Needs: c.Nodes, Share: factor})
		}
	}
}
