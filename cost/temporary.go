package cost

import (
	"slices"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/cost/joingraph"
	"github.com/planwright/planwright/internal/explain"
)

// temporary joins a derived table or a semijoin's subquery.
func (e rowStore) temporary(b *blockPlanner, left *path, n *table) access {
	if n.Source != nil && n.Source.Lateral && n.Source.Query != nil && left != nil {
		return n.rerun(left, n.whole)
	}
	scanned := n.scanTemporary()
	if left == nil {
		return scanned
	}
	share, _ := n.bestKey(nil, left.Tables)
	keyed, probed := impossibleAccess, impossibleAccess
	if share > 0 && (n.Semi == nil || n.Semi.Materialises) {
		keyed = n.keyTemporary(left, share)
	}
	if share > 0 && n.probes(left.Tables) {
		probed = n.rerun(left, n.probe)
	}
	if !b.Constants.Has(left.Tables) {
		scanned = e.buffered(b, left, n, scanned)
		scanned.inner, scanned.times = n.whole, 1
	}
	switch {
	case !e.explained || n.Explained == nil:
		if n.Semi != nil && !n.Semi.Materialises && share > 0 {
			return e.cheaper(probed, scanned)
		}
		if share > 0 && !b.Constants.Has(left.Tables) {
			return e.cheaper(keyed, probed)
		}
		return e.cheaper(scanned, probed)
	case n.probe != nil && n.probe.Shown && (n.Semi != nil || n.probes(left.Tables)):
		return n.rerun(left, n.probe)
	case share > 0 && (n.Explained.Access == explain.LookUp || n.Semi != nil && n.Explained.Buffered && b.Can.HashJoin):
		return n.keyTemporary(left, share)
	}
	return scanned
}

// cheaper allows for a LIMIT, which cuts the running short but not the setup.
func (e rowStore) cheaper(a, b access) access {
	if b.setup+b.run*e.fraction < a.setup+a.run*e.fraction {
		return b
	}
	return a
}

// probes reports whether the node can be run for each row of the given ones.
func (n *table) probes(before joingraph.Set) bool {
	if n.probe == nil {
		return false
	}
	// No hint makes MariaDB split a derived table that it has chosen not to.
	if n.Semi == nil && n.block.pass.explained && !n.probe.Shown {
		return false
	}
	if n.Semi != nil && !n.Semi.Materialises {
		return before.Has(n.Semi.Needs)
	}
	return !slices.ContainsFunc(n.ProbeKeys, func(c *joingraph.Column) bool {
		share, _ := n.bestKey(c, before)
		return share == 0
	})
}

func (n *table) scanTemporary() access {
	b, row := n.block, n.whole.Size()
	a := access{method: materialise, inner: n.whole, times: 1, setup: n.whole.once + n.whole.cost, run: n.Total * (b.unit.compare + n.test)}
	switch {
	case n.Semi != nil && n.whole.Columns[0].Unique:
	case n.Semi != nil:
		a.setup += b.unit.collect(n.whole.Rows, n.Total, row, row)
	case b.Request.Mode == joingraph.RunPerRow && slices.ContainsFunc(n.Filters, func(f *cardinality.Filter) bool { return f.Point }):
		a.setup += b.unit.collect(n.Total, n.Total, row, cardinality.NumberSize)
		a.run = 2*b.unit.tempProbe + n.Rows*b.unit.tempRow
	case n.whole.cost > 0:
		a.setup += b.unit.store(n.Total, row)
	}
	return a
}

// keyTemporary fills the table with an index on the join's key.
func (n *table) keyTemporary(left *path, share float64) access {
	b, row := n.block, n.whole.Size()
	a := access{method: keyedTemp, inner: n.whole, times: 1, setup: n.whole.once + n.whole.cost}
	a.setup += b.unit.collect(n.whole.Rows, n.Total, row, cardinality.NumberSize)
	if n.Semi == nil {
		a.setup += n.Total * b.unit.keyedRow
	}
	probe := 2 * b.unit.tempProbe
	if b.unit.spilled(n.Total, row, bufferOverhead) > 0 {
		probe = b.unit.descend(n.Total)
	}
	a.run = left.Rows * (probe + n.Total*share*(b.unit.tempRow+n.test))
	return a
}

// rerun runs a plan for each row of left.
func (n *table) rerun(left *path, plan *result) access {
	b := n.block
	a := access{method: firstMatch, inner: plan, times: left.Rows, setup: plan.once, run: left.Rows * plan.cost}
	if n.Semi == nil {
		a.method = perRow
		a.run += left.Rows * (2*b.unit.restart + plan.Rows*(2*b.unit.tempRow+n.test))
	}
	return a
}
