package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/schema"
)

// route is the tables of a block that vtgate joins in one query to the shards.
type route struct {
	nodes joingraph.Set
	// placement is that of a sharded table among them, if there is one.
	placement *schema.Placement
	keyspace  string
	// keys are the columns whose value names the shard that a row comes from.
	keys []*joingraph.Column
	// gathered marks a derived table that vtgate puts together itself. It is
	// filled once, at this cost, and joins no other table within the shards.
	gathered bool
	cost     float64
}

// routesOf groups a block's tables as vtgate does. It also returns the cost of
// the subqueries that vtgate runs itself.
func (n *network) routesOf(g *cardinality.Graph) (routes []*route, subqueries float64) {
	for _, table := range g.Tables {
		if table.Semi == nil {
			routes = append(routes, n.routeOf(table))
		}
	}
	for i := 0; i < len(routes); i++ {
		// A route that has grown may now take in one that it could not before.
		if other := slices.IndexFunc(routes[i+1:], func(r *route) bool { return routes[i].joinsInShard(g, r) }); other >= 0 {
			routes[i].absorb(routes[i+1+other])
			routes, i = slices.Delete(routes, i+1+other, i+2+other), -1
		}
	}
	for _, table := range g.Tables {
		if table.Semi == nil || len(routes) == 0 {
			continue
		}
		host := routes[max(slices.IndexFunc(routes, func(r *route) bool { return r.nodes&table.Semi.Needs != 0 }), 0)]
		if semi := n.routeOf(table); !host.joinsInShard(g, semi) {
			subqueries += subqueryCost(g, host, semi, table)
		}
		host.nodes |= table.Bit
	}
	return routes, subqueries
}

// subqueryCost is for a subquery that vtgate runs first, to pass its values on as a list, or else
// again for each row of the host. A list that a tablet would refuse to send counts as no better than that.
func subqueryCost(g *cardinality.Graph, host, semi *route, table *cardinality.Table) float64 {
	list := semi.cost + table.Total*rowOverNetwork*host.shards()
	if len(table.Semi.Correlated) == 0 && table.Whole.Rows <= mostRowsOfShard*semi.shards() {
		return list
	}
	return max(list, g.Rows(host.nodes)*semi.shards()*queryToShard)
}

func (n *network) routeOf(table *cardinality.Table) *route {
	r := &route{nodes: table.Bit}
	var keys []*schema.Column
	if base := table.Base; base != nil {
		r.placement, r.keyspace = base.Placement, base.Schema
		if base.IsSharded() && len(base.Placement.Columns) == 1 {
			keys = append(keys, base.Columns[base.Placement.Columns[0]])
		}
	} else {
		body := n.query(table.Whole)
		if r.cost, r.gathered = body.cost, body.whole == nil; r.gathered {
			return r
		}
		r.placement, r.keyspace = body.whole.placement, body.whole.keyspace
		for _, key := range body.whole.keys {
			keys = append(keys, key.Def)
		}
	}
	for i := range table.Columns {
		if column := &table.Columns[i]; column.Def != nil && slices.Contains(keys, column.Def) {
			r.keys = append(r.keys, column)
		}
	}
	return r
}

func (r *route) isSharded() bool { return r.placement != nil && r.placement.Kind == schema.Sharded }

// shards is how many shards get the route's query when no join supplies a key.
func (r *route) shards() float64 {
	if !r.isSharded() || slices.ContainsFunc(r.keys, func(key *joingraph.Column) bool { return key.Constant }) {
		return 1
	}
	return float64(max(r.placement.Shards, 2))
}

func (r *route) joinsInShard(g *cardinality.Graph, other *route) bool {
	switch {
	case r.gathered || other.gathered || r.keyspace != other.keyspace:
		return false
	case !r.isSharded() || !other.isSharded():
		return areJoined(g, r.nodes, other.nodes)
	}
	matches := func(a, b *route) bool {
		return slices.ContainsFunc(a.keys, func(key *joingraph.Column) bool {
			return slices.ContainsFunc(equalTo(g, key), func(peer *joingraph.Column) bool { return slices.Contains(b.keys, peer) })
		})
	}
	return r.placement.Vindex == other.placement.Vindex && (matches(r, other) || matches(other, r))
}

func (r *route) absorb(other *route) {
	if r.nodes, r.keys = r.nodes|other.nodes, append(r.keys, other.keys...); other.isSharded() {
		r.placement = other.placement
	}
}

// equalTo returns the columns that a join equates with a column.
func equalTo(g *cardinality.Graph, column *joingraph.Column) []*joingraph.Column {
	peers := slices.Clip(column.Peers())
	for _, key := range column.Node.Keys {
		if key.Column == column && key.Value != nil && g.Own(key.Value) != nil {
			peers = append(peers, g.Own(key.Value))
		}
	}
	return peers
}

func areJoined(g *cardinality.Graph, a, b joingraph.Set) bool {
	links := func(nodes joingraph.Set) bool { return nodes&a != 0 && nodes&b != 0 }
	return slices.ContainsFunc(g.Classes, func(c *joingraph.Class) bool { return links(c.Nodes) }) ||
		slices.ContainsFunc(g.Edges, func(e *joingraph.Edge) bool { return links(e.Needs) })
}

// isKeyedBy reports whether each row of the tables before names the one shard that has its matches.
func (r *route) isKeyedBy(g *cardinality.Graph, before joingraph.Set) bool {
	return slices.ContainsFunc(r.keys, func(key *joingraph.Column) bool {
		share, _ := g.BestKey(key.Node, key, before)
		return share > 0
	})
}
