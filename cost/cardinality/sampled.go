package cardinality

import (
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/planwright/planwright/stats"
)

// sampled is the rows of a table's sample that pass some filters. Each look at
// them takes a pass over the sample, so the alternatives of a statement share one.
type sampled struct {
	rows  stats.RowSet
	count int
	// The rest are worked out when they are first needed.
	share      func() stats.Estimate
	crowding   func() float64
	longestGap func() int
}

func newSampled(sample *stats.Sample, sets []stats.RowSet) *sampled {
	rows := sets[0]
	if len(sets) > 1 {
		rows = slices.Clone(rows)
		for _, other := range sets[1:] {
			rows.And(other)
		}
	}
	return &sampled{
		rows: rows, count: rows.Count(),
		share:      sync.OnceValue(func() stats.Estimate { return sample.Share(rows) }),
		crowding:   sync.OnceValue(func() float64 { return leastCrowding(sample, sets) }),
		longestGap: sync.OnceValue(func() int { return longestGap(rows, sample.Len()) }),
	}
}

// leastCrowding returns how far the rows of every filter lie together, as a month's days do.
func leastCrowding(sample *stats.Sample, sets []stats.RowSet) float64 {
	least := math.Inf(1)
	for _, set := range sets {
		least = min(least, sample.Crowding(set))
	}
	return least
}

func longestGap(rows stats.RowSet, length int) int {
	longest, last := 0, 0
	for row := range rows.Rows() {
		longest, last = max(longest, row-last), row
	}
	return max(longest, length-last)
}

// jointShare asks the sample how the filters overlap, where one column's
// statistics cannot tell.
func (n *Table) jointShare() stats.Estimate {
	independent := certain(1)
	for _, f := range n.Filters {
		independent = both(independent, f.Share)
	}
	simple := len(n.Filters) == 1 && (n.Filters[0].Kind == oneOf || n.Filters[0].Kind == Between || n.Filters[0].Kind == null)
	p, sample := n.graph.pass, sampleOf(n.Node)
	if sample == nil || len(n.Filters) == 0 || simple && len(n.Graph.Nodes) == 1 && !n.Graph.Nested {
		return independent
	}
	counted, rest := certain(1), certain(1)
	var sets []stats.RowSet
	var keys []string
	for _, f := range n.Filters {
		if rows := p.matches(f, sample); rows != nil {
			counted, sets, keys = both(counted, f.Share), append(sets, rows), append(keys, f.key)
		} else {
			rest = both(rest, f.Share)
		}
	}
	if len(sets) == 0 {
		return independent
	}
	p.sampled[n.Node] = remember(p.samples, strings.Join(keys, ";"), func() *sampled { return newSampled(sample, sets) })
	if simple && n.Base.Stats.Coverage != stats.Whole {
		return independent
	}
	return both(n.sampleShare(counted), rest)
}

func (n *Table) sampleShare(independent stats.Estimate) stats.Estimate {
	const enough = 4
	passed := n.graph.pass.sampled[n.Node]
	seen := passed.share()
	switch {
	case n.Base.Stats.Coverage == stats.Whole && len(n.Filters) == 1 && n.Filters[0].Kind != like && n.Filters[0].Kind != compared:
		// The plan also serves other values, which may have a row where this one has none.
		seen.Share = max(seen.Share, min(independent.Share, 1/n.Total))
		return seen
	case n.Base.Stats.Coverage == stats.Whole:
		return seen
	case passed.count >= enough:
		return confirmed(seen, independent)
	}
	// Rows that lie together may be between two runs of the sample, which sees their edge at most.
	const crowded = 2
	hidden := len(n.Filters) > 1 && passed.crowding() > crowded
	if hidden {
		seen.High = min(seen.High*passed.crowding(), 1)
	}
	share := min(independent.Share, seen.High)
	if passed.count > 0 && !hidden {
		share = math.Sqrt(max(share, seen.Low) * seen.Share)
	}
	return stats.Estimate{Share: share, Low: min(independent.Low, share), High: max(min(seen.High, independent.High*enough), share)}
}

// confirmed narrows the doubt of a count that the columns' own statistics bear out. Rows
// that lie in one run of the sample leave a wide doubt by themselves.
func confirmed(seen, independent stats.Estimate) stats.Estimate {
	const agreement, slack = 2.5, 1.5
	low, high := min(seen.Share, independent.Share), max(seen.Share, independent.Share)
	if high <= low*agreement {
		seen.Low, seen.High = max(seen.Low, min(low, independent.Low)/slack), min(seen.High, max(high, independent.High)*slack)
	}
	return seen
}

func (p *pass) matches(f *Filter, sample *stats.Sample) stats.RowSet {
	if f.Kind == guessed {
		return nil
	}
	return remember(p.rowSets, f.key, func() stats.RowSet { return f.matches(sample, p.values) })
}

// PassesInClumps reports whether the rows that pass the filters leave a long
// stretch of the table empty, as open orders do, which a LIMIT may have to cross.
func (n *Table) PassesInClumps() bool {
	const enough = 30
	passed := n.graph.pass.sampled[n.Node]
	return passed != nil && passed.count >= enough && passed.longestGap() > sampleOf(n.Node).Len()/3
}

func remember[K comparable, V any](memo map[K]V, key K, compute func() V) V {
	value, ok := memo[key]
	if !ok {
		value = compute()
		memo[key] = value
	}
	return value
}
