package cost

import (
	"strings"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
)

// plus adds the network's cost, which is as unsure as the rows that it rests on.
func (e Estimate) plus(cost float64, doubt cardinality.Doubt) Estimate {
	e.Cost, e.Hinted, e.Least, e.Most = e.Cost+cost, e.Hinted+cost, e.Least+cost*doubt.Low(), e.Most+cost*doubt.High()
	return e
}

// hintRoutes is Hint for a statement in which vtgate joins across shards. No
// shard sees such a join, so the only hints are its order and method. It reports false for any other statement.
func (m *Model) hintRoutes(st *query.Statement, force bool) (report Report, crosses bool, err error) {
	if ifSharded(st) == nil {
		return report, false, nil
	}
	obstacle := hint.Obstacle(st)
	estimated := m.rows.Estimate(st, cardinality.Options{Frozen: obstacle != ""})
	n := m.newNetwork(st, false)
	if n.query(estimated.Root); len(n.orders) == 0 {
		return report, false, nil
	}
	report.Estimate, _ = m.price(estimated, pass{sharded: st})
	names, saved := hint.NamesOf(st), 0.0
	ordered := map[*query.Select]bool{}
	for _, o := range n.orders {
		block := Block{Chosen: o.best.describe(o.graph), Server: o.gateway.describe(o.graph), Note: "vtgate's order is about the best"}
		gain := o.gateway.cost - o.best.cost
		switch owner := o.graph.Owner(); {
		case obstacle != "" || report.Missing != "" || !o.hintable || !m.config.JoinOrder || ordered[owner]:
			block.Note = "no hint that is available gives another order"
		case force || o.gateway.cost > o.best.cost*m.config.Margin && gain > m.config.leastGain():
			block.Applied, block.Note, ordered[owner], saved = true, "it sends fewer queries and rows than vtgate's order", true, saved+gain
			order := hint.Hint{Kind: hint.JoinOrder, Block: names.Blocks[o.graph.Block]}
			tables := o.best.sources(o.graph)
			if o.best.hashed != nil {
				order.Kind, tables = hint.GatewayHashJoin, o.best.hashed
			}
			for _, source := range tables {
				order.Tables = append(order.Tables, names.Tables[source])
			}
			report.Set = append(report.Set, order)
		}
		report.Blocks = append(report.Blocks, block)
	}
	if report.Hints, err = hint.Apply(st, report.Set); err != nil {
		return Report{Estimate: report.Estimate}, true, err
	}
	cost := report.Cost
	report.Estimate = report.scaled(max(cost-saved, queryToShard) / cost)
	report.Cost = cost
	return report, true, nil
}

// HashesInGateway reports whether the hints have vtgate hash a join. Its plan may then
// turn out to be one that it gets wrong, so the hints of WithoutHashJoins are worth having too.
func (r *Report) HashesInGateway() bool {
	return len(r.Set) == 1 && r.Set[0].Kind == hint.GatewayHashJoin
}

// WithoutHashJoins returns a model like m that hints no hash join.
func (m *Model) WithoutHashJoins() *Model {
	other := *m
	other.config.HashJoin = false
	return &other
}

func (o routeOrder) describe(g *cardinality.Graph) JoinOrder {
	described := JoinOrder{Cost: o.cost}
	for _, step := range o.steps {
		var tables []string
		for _, node := range g.Nodes {
			if step.nodes.Has(node.Bit) {
				tables = append(tables, node.Name())
			}
		}
		described.Steps = append(described.Steps, Step{Table: strings.Join(tables, "+"), Access: step.access, Rows: step.rows, Cost: step.cost})
	}
	return described
}
