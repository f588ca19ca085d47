package cost

import (
	"math"
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
)

// The microseconds that Vitess adds to the shards' own work.
const (
	// queryToShard is one query from vtgate to one shard and back.
	queryToShard = 250
	// rowOverNetwork and byteOverNetwork bring a row from a shard into vtgate.
	rowOverNetwork, byteOverNetwork = 1, 0.01
)

// mostRowsOfShard is what a tablet lets one query return by default. No statement shows its real limit.
const mostRowsOfShard = 10000

// mostOrderedRoutes is the most routes of a block whose every order is priced.
const mostOrderedRoutes = 6

// network prices what vtgate adds to a statement on sharded tables: the rows
// that leave the shards, and the queries that it sends. It joins two routes by
// sending the second one's query again for each row of the first.
type network struct {
	unit *constants
	// reorders allows join orders other than vtgate's, and orders holds the blocks that have several routes.
	reorders bool
	// hashes is the statement, if vtgate may be made to hash a join of it within hashMemory.
	hashes     *query.Statement
	hashMemory float64
	orders     []*routeOrders
	priced     map[*cardinality.Query]traffic
}

// traffic is a priced query.
type traffic struct {
	cost float64
	// whole is set if each shard can answer for its own rows, so that an enclosing block can join it there.
	whole *route
}

// ifSharded returns a statement that has a table which is spread over shards, or tables of several keyspaces, and else nil.
func ifSharded(st *query.Statement) *query.Statement {
	if slices.ContainsFunc(st.Tables, func(t *schema.Table) bool {
		return t.IsSharded() || t.Placement != nil && t.Schema != st.Tables[0].Schema
	}) {
		return st
	}
	return nil
}

func (m *Model) newNetwork(st *query.Statement, reorders bool) *network {
	n := &network{unit: &m.unit, reorders: reorders && m.config.JoinOrder, priced: map[*cardinality.Query]traffic{}}
	if m.config.HashJoin {
		n.hashes, n.hashMemory = st, float64(m.config.HashMemory)
	}
	return n
}

func (n *network) query(q *cardinality.Query) traffic {
	t, known := n.priced[q]
	switch {
	case known || q == nil:
	case q.Graph != nil:
		t = n.block(q)
	case q.SetOp != nil:
		t = n.setOp(q)
	}
	n.priced[q] = t
	return t
}

func transfer(rows, bytes float64) float64 { return rows * (rowOverNetwork + bytes*byteOverNetwork) }

func (n *network) setOp(q *cardinality.Query) (t traffic) {
	merges := q.SetOp.Operator == query.UnionAll && q.SetOp.Limit == nil
	for i, branch := range q.SetOp.Branches {
		part := n.query(branch)
		if t.cost += part.cost; i == 0 {
			t.whole = part.whole
		}
		merges = merges && part.whole != nil
	}
	if !merges {
		t.whole = nil
	}
	return t
}

func (n *network) block(q *cardinality.Query) traffic {
	g := q.Graph
	routes, cost := n.routesOf(g)
	for _, subquery := range g.Subqueries {
		if !subquery.PerRow { // One that runs for each row does so within a shard, or is refused.
			cost += n.query(subquery.Whole).cost
		}
	}
	switch {
	case len(routes) == 0:
		return traffic{cost: cost}
	case len(routes) > 1:
		orders := n.order(g, routes)
		n.orders = append(n.orders, orders)
		if n.reorders && orders.hintable {
			return traffic{cost: cost + orders.best.cost}
		}
		return traffic{cost: cost + orders.gateway.cost}
	case routes[0].gathered:
		return traffic{cost: cost + routes[0].cost}
	}
	r, s := routes[0], &g.Output
	shards, local := r.shards(), r.shards() == 1 || r.groupsLocally(g)
	rows := s.ResultRows()
	if !local { // Every shard sends its part of each group.
		rows = min(s.Rows, max(s.Groups, 1)*shards)
	}
	if local || !s.Grouped {
		rows = min(rows, s.Wanted*shards)
	}
	t := traffic{cost: cost + shards*queryToShard + transfer(rows, s.Size.Actual)}
	if local && (shards == 1 || g.Block.Limit == nil) {
		t.whole = r
	}
	return t
}

// groupsLocally reports whether no group or duplicate has rows in two shards.
func (r *route) groupsLocally(g *cardinality.Graph) bool {
	isKey := func(e query.Expr) bool { return slices.Contains(r.keys, g.Own(e)) }
	if s := &g.Output; s.Grouped {
		return slices.ContainsFunc(s.GroupBy, isKey)
	}
	return !g.Output.Dedupes || slices.ContainsFunc(g.Outputs(), isKey)
}

// routeOrder is routes in the order in which vtgate joins them, as far as they are chosen.
type routeOrder struct {
	steps      []routeStep
	nodes      joingraph.Set
	rows, cost float64
	// scatters is what vtgate itself minimises. It knows nothing of rows.
	scatters int
	// hashed are the tables of the last route, if that is read once and hashed.
	hashed []*query.Source
}

type routeStep struct {
	*route
	access     string
	rows, cost float64
}

// routeOrders sets a block's best order against vtgate's own.
type routeOrders struct {
	graph         *cardinality.Graph
	gateway, best routeOrder
	hintable      bool
}

func (n *network) order(g *cardinality.Graph, routes []*route) *routeOrders {
	o := &routeOrders{graph: g, gateway: routeOrder{scatters: math.MaxInt}, best: routeOrder{cost: math.Inf(1)}}
	var extend func(routeOrder)
	extend = func(so routeOrder) {
		if len(so.steps) == len(routes) {
			if so.scatters < o.gateway.scatters {
				o.gateway = so
			}
			if so.cost < o.best.cost {
				o.best = so
			}
			return
		}
		next := nextRoutes(g, routes, so.nodes)
		if len(routes) > mostOrderedRoutes {
			next = next[:1]
		}
		for _, r := range next {
			extend(n.join(g, so, r))
		}
	}
	extend(routeOrder{rows: 1})
	owner := g.Owner()
	o.hintable = owner != nil && !slices.ContainsFunc(g.Nodes, func(node *joingraph.Node) bool { return node.Frozen }) &&
		hint.CanReorder(owner, o.best.sources(g))
	if len(routes) == 2 && n.hashes != nil {
		for i, r := range routes {
			if hashed, ok := n.hash(g, routes[1-i], r); ok && hashed.cost < o.best.cost {
				o.best, o.hintable = hashed, true
			}
		}
	}
	return o
}

// hash prices a join that sends each of two routes' queries once.
func (n *network) hash(g *cardinality.Graph, first, second *route) (_ routeOrder, possible bool) {
	var tables []*query.Source
	rows, width, scanned := 1.0, 0.0, 0.0
	for _, node := range g.Nodes {
		if node.Frozen {
			return routeOrder{}, false
		}
		if second.nodes.Has(node.Bit) {
			// An outer join's growth counts its matches, and not its table's rows.
			if rows = g.Rows(second.nodes); node.IsOuter() {
				rows = node.Rows
			}
			tables, width, scanned = append(tables, node.Source), width+node.Width, scanned+rowsPerLookup(g, node, 0)
		}
	}
	sent := g.Rows(first.nodes)
	if g.Output.Grouped { // Each shard groups its rows by the key of the join.
		sent = min(sent, keysPassed(g, second, first.nodes)*first.shards())
	}
	if sent > mostRowsOfShard*first.shards() || rows > mostRowsOfShard*second.shards() ||
		rows*width > n.hashMemory || !hint.CanHashInGateway(n.hashes, g.Block, tables) {
		return routeOrder{}, false
	}
	order := n.join(g, routeOrder{rows: 1}, first)
	order.nodes, order.hashed = first.nodes|second.nodes, tables
	order.rows = g.Rows(order.nodes)
	order.cost += second.shards()*queryToShard + scanned*n.unit.row + transfer(rows, width) + order.rows*rowOverNetwork
	order.steps = append(order.steps, routeStep{second, "once, hashed in vtgate", order.rows, order.cost})
	return order, true
}

// nextRoutes returns, in their written order, those that may come next. It is never empty while any is left.
func nextRoutes(g *cardinality.Graph, routes []*route, before joingraph.Set) []*route {
	next := slices.DeleteFunc(slices.Clone(routes), func(r *route) bool { return before.Has(r.nodes) })
	narrow := func(keep func(*route) bool) {
		if slices.ContainsFunc(next, keep) {
			next = slices.DeleteFunc(next, func(r *route) bool { return !keep(r) })
		}
	}
	narrow(func(r *route) bool {
		return !slices.ContainsFunc(g.Nodes, func(n *joingraph.Node) bool {
			return r.nodes.Has(n.Bit) && n.Semi == nil && !(before | r.nodes).Has(n.After)
		})
	})
	narrow(func(r *route) bool { return areJoined(g, before, r.nodes) })
	return next
}

func (n *network) join(g *cardinality.Graph, before routeOrder, r *route) routeOrder {
	after, width, scanned := before, 0.0, math.Inf(1)
	for _, node := range g.Nodes {
		if r.nodes.Has(node.Bit) {
			factor, _ := g.Growth(after.nodes, node)
			scanned = min(scanned, rowsPerLookup(g, node, before.nodes))
			after.rows, after.nodes, width = after.rows*factor, after.nodes|node.Bit, width+node.Width
		}
	}
	calls, shards, access := before.rows, r.shards(), "scatter"
	if shards == 1 || r.isKeyedBy(g, before.nodes) {
		shards, access = 1, "one shard"
	} else {
		after.scatters++
	}
	switch {
	case r.gathered:
		// vtgate moves such a table to the front where it can, and else hashes it.
		after.cost, after.scatters, access = after.cost+r.cost, before.scatters+len(before.steps)*mostOrderedRoutes, "in vtgate"
	case len(before.steps) == 0:
		after.cost += shards*queryToShard + transfer(after.rows, width)
	default:
		if g.Output.Grouped { // The rows before are grouped by the key that they pass on.
			calls = min(calls, keysPassed(g, r, before.nodes))
		}
		after.cost += max(calls, 1)*(shards*queryToShard+scanned*n.unit.row) + transfer(after.rows, width)
		access += ", for each row"
	}
	after.steps = append(slices.Clip(before.steps), routeStep{r, access, after.rows, after.cost})
	return after
}

// rowsPerLookup is how many rows a shard reads if it starts a route's query with this table.
func rowsPerLookup(g *cardinality.Graph, node *joingraph.Node, before joingraph.Set) float64 {
	rows := node.Total
	for _, index := range node.Indexes {
		if share, _ := g.BestKey(node, index.Parts[0], before); share > 0 {
			rows = min(rows, node.Total*share)
		}
		rows = min(rows, node.Total*index.Parts[0].KeyShare)
	}
	return rows
}

// keysPassed is how many different values the tables before can look a route up by.
func keysPassed(g *cardinality.Graph, r *route, before joingraph.Set) float64 {
	for _, node := range g.Nodes {
		if _, from := g.BestKey(node, nil, before); from != nil && r.nodes.Has(node.Bit) {
			return from.Distinct
		}
	}
	return math.Inf(1)
}

// sources lists the order's tables. Within a route, the smallest comes first and the rest follow their joins.
func (o routeOrder) sources(g *cardinality.Graph) (sources []*query.Source) {
	var before joingraph.Set
	for _, step := range o.steps {
		for !before.Has(step.nodes) {
			next := nextInRoute(g, step.nodes&^before, before)
			if before |= next.Bit; next.Source != nil {
				sources = append(sources, next.Source)
			}
		}
	}
	return sources
}

func nextInRoute(g *cardinality.Graph, open, before joingraph.Set) (next *joingraph.Node) {
	least := math.Inf(1)
	for _, node := range g.Nodes {
		if !open.Has(node.Bit) {
			continue
		}
		factor, _ := g.Growth(before, node)
		if !before.Has(node.After) || node.Semi != nil || before != 0 && !areJoined(g, before, node.Bit) {
			factor = math.Inf(1)
		}
		if next == nil || factor < least {
			next, least = node, factor
		}
	}
	return next
}
