package cost

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/explain"
	"github.com/planwright/planwright/internal/query"
)

// serverPlan returns the plan that EXPLAIN shows, or else the best that needs
// no hint, unless a supposed index would lure the server from that.
func (b *blockPlanner) serverPlan() *plan {
	if !b.Shown {
		return b.lured(b.bestPlan())
	}
	order := slices.DeleteFunc(slices.Clone(b.tables), func(n *table) bool { return !b.All.Has(n.Bit) || b.Constants.Has(n.Bit) })
	position := func(n *table) int {
		switch {
		case n.Explained != nil:
			return n.Explained.Position
		case n.IsOuter():
			return math.MaxInt
		}
		return -1
	}
	slices.SortStableFunc(order, func(a, b *table) int { return cmp.Compare(position(a), position(b)) })
	current := b.start()
	if len(order) == 0 {
		return b.newPlan(current, false, false, 1)
	}
	goal, servesOrderBy := b.WantedOrder()
	ordered, sorted := b.explainedOrder(order[0], goal, servesOrderBy)
	e := rowStore{explained: true, fraction: b.fraction(ordered, servesOrderBy)}
	// copies is how often each row of the join is there until duplicates are weeded out.
	copies := 1.0
	for i, n := range order {
		weeded := n.Explained != nil && n.Explained.Weeded
		if !weeded && copies > 1 {
			current.Rows, copies = current.Rows/copies, 1
		}
		var a access
		switch {
		case i == 0 && sorted:
			a = e.finish(b, current, n, n.sortedFirst(rowStore{explained: true, fraction: 1}.cheapest(b, current, n)))
		case i == 0 && ordered:
			a = e.finish(b, current, n, n.readInOrder(n.explainedIndex(), n.explainedRange(), current))
		default:
			a = e.cheapest(b, current, n)
		}
		next := b.orders.Extend(current, n.Node, a)
		if current = &next; weeded && n.Semi != nil {
			duplicates := max(n.whole.Rows/n.Total, 1)
			current.Rows, copies = current.Rows*duplicates, copies*duplicates
		}
	}
	if found := b.newPlan(current, ordered, servesOrderBy, e.fraction); found != nil {
		return found
	}
	return b.bestPlan()
}

// explainedOrder reports whether the first table gives the wanted order, and
// whether it is sorted to that end.
func (b *blockPlanner) explainedOrder(lead *table, goal []query.Order, servesOrderBy bool) (ordered, sorted bool) {
	if len(goal) == 0 || lead.Explained == nil || !lead.supplies(goal) {
		return false, false
	}
	s, sorts, stores := &b.Output, b.FirstRow.Sorts || lead.Explained.Sorts, b.FirstRow.Stores || lead.Explained.Stores
	if sorts && !stores && !s.Grouped && b.Looped() > 1 {
		return true, true
	}
	x := lead.explainedIndex()
	return x != nil && lead.givesOrder(x, goal) && (!servesOrderBy || !sorts && (!stores || !s.Grouped)), false
}

func (n *table) explainedIndex() *index {
	for _, x := range n.indexes {
		if strings.EqualFold(x.Def.Name, n.Explained.Key) {
			return x
		}
	}
	return nil
}

func (n *table) explainedAlone() access {
	x := n.explainedIndex()
	switch {
	case n.Explained.Access == explain.IndexMerge:
		if merged := n.mergeIndexes(); !math.IsInf(merged.run, 1) {
			// The server may merge other ranges than the best.
			merged.run *= nearCount(merged.entries, n.Explained) / merged.entries
			return merged
		}
		return n.alone
	case n.Explained.Access == explain.TableScan:
		return n.readTable()
	case x == nil:
		return n.alone
	}
	return n.readIndex(x, n.explainedRange())
}

func (n *table) explainedRange() indexRange {
	switch x := n.explainedIndex(); {
	case n.Explained.Access == explain.IndexScan:
		return wholeIndex
	case x.filtered.narrows():
		return x.filtered
	}
	// The server has found a range where the model sees none.
	return indexRange{share: min(max(n.Explained.Rows, 1)/n.Total, 1), ranges: 1}
}

func (e rowStore) explainedJoin(b *blockPlanner, left *path, n *table) access {
	if x := n.explainedIndex(); x != nil && n.Explained.Access == explain.LookUp {
		if a := n.lookUp(x, left); !math.IsInf(a.run, 1) {
			return a
		}
		return access{method: lookup, index: x, run: left.Rows * (b.unit.descend(n.Total) + n.Explained.Rows*(n.entryCost(x)+x.fetch))}
	}
	inner := n.explainedAlone()
	switch {
	case b.Constants.Has(left.Tables):
		return inner
	case n.Explained.RangeChecked:
		return access{method: nestedLoop, run: left.Rows * inner.run * cardinality.GuessRange}
	case !n.Explained.Buffered:
		return access{method: nestedLoop, index: inner.index, run: left.Rows * inner.cost()}
	case n.Explained.Hashed:
		return e.hashed(b, left, n, inner, false)
	}
	return e.buffered(b, left, n, inner)
}
