package cost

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
	// share and longestGap are worked out when they are first needed.
	share      func() stats.Estimate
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
		longestGap: sync.OnceValue(func() int { return longestGap(rows, sample.Len()) }),
	}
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
func (n *node) jointShare() stats.Estimate {
	independent := certain(1)
	for _, f := range n.filters {
		independent = both(independent, f.share)
	}
	simple := len(n.filters) == 1 && (n.filters[0].kind == oneOf || n.filters[0].kind == between || n.filters[0].kind == null)
	if n.sample() == nil || len(n.filters) == 0 || simple && len(n.graph.nodes) == 1 && !n.graph.nested {
		return independent
	}
	judged, rest := certain(1), certain(1)
	var sets []stats.RowSet
	var keys []string
	for _, f := range n.filters {
		if rows := n.graph.matches(f, n.sample()); rows != nil {
			judged, sets, keys = both(judged, f.share), append(sets, rows), append(keys, f.key)
		} else {
			rest = both(rest, f.share)
		}
	}
	if len(sets) == 0 {
		return independent
	}
	n.sampled = remember(n.graph.samples, strings.Join(keys, ";"), func() *sampled { return newSampled(n.sample(), sets) })
	if simple && n.table.Stats.Coverage != stats.Whole {
		return independent
	}
	return both(n.sampleShare(judged), rest)
}

func (n *node) sampleShare(independent stats.Estimate) stats.Estimate {
	const enough = 4
	seen := n.sampled.share()
	switch {
	case n.table.Stats.Coverage == stats.Whole && len(n.filters) == 1 && n.filters[0].kind != like && n.filters[0].kind != compared:
		// Other calls in the band have other values.
		seen.Share = max(seen.Share, min(independent.Share, 1/n.total))
		return seen
	case n.table.Stats.Coverage == stats.Whole || n.sampled.count >= enough:
		return seen
	}
	share := min(independent.Share, seen.High)
	if n.sampled.count > 0 {
		share = math.Sqrt(max(share, seen.Low) * seen.Share)
	}
	return stats.Estimate{Share: share, Low: min(independent.Low, share), High: max(min(seen.High, independent.High*enough), share)}
}

func (p *planner) matches(f *filter, sample *stats.Sample) stats.RowSet {
	if f.kind == guessed {
		return nil
	}
	return remember(p.rowSets, f.key, func() stats.RowSet { return f.matches(sample, p.values) })
}

// passesInClumps reports whether the rows that pass the filters leave a long
// stretch of the table empty, as open orders do, which a LIMIT may have to cross.
func (n *node) passesInClumps() bool {
	const enough = 30
	return n.sampled != nil && n.sampled.count >= enough && n.sampled.longestGap() > n.sample().Len()/3
}

func remember[K comparable, V any](memo map[K]V, key K, compute func() V) V {
	value, ok := memo[key]
	if !ok {
		value = compute()
		memo[key] = value
	}
	return value
}
