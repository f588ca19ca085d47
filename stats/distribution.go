package stats

import (
	"cmp"
	"math"
	"slices"
)

const (
	maxCommon  = 256
	maxBuckets = 128
)

// describe works out one column's distribution. known is the number of
// distinct values according to an index, or 0.
func (s *Sample) describe(position int, known float64, spell func(int) Value) *ColumnStats {
	c := s.columns[position]
	seen := make([]sighting, len(c.ends))
	for row, run := range s.withRuns(s.All()) {
		seen[c.codes[row]].add(run)
	}
	var values census
	for _, value := range seen[1:] {
		values.add(value)
	}
	n := float64(max(s.rows, 1))
	stats := &ColumnStats{NullShare: float64(seen[0].rows) / n, Observations: s.observations(c, seen)}
	present := s.owner.Rows * (1 - stats.NullShare)
	if c.domain.kind == opaque {
		stats.Distinct = math.Round(present)
		return stats
	}
	stats.Distinct = values.distinct(s.fraction())
	if known > 0 && values.once > 0 && s.owner.Coverage != Whole {
		stats.Distinct = reconcile(stats.Distinct, known, values, c.alike())
	}
	stats.Distinct = math.Round(max(min(stats.Distinct, present), values.values))
	stats.Correlation = correlation(c.codes, seen)
	for _, code := range s.commonCodes(seen, values) {
		stats.Common = append(stats.Common, Frequency{spell(code), float64(seen[code].rows) / n})
		seen[code] = sighting{}
	}
	stats.Histogram = histogram(seen, n, stats.Distinct-float64(len(stats.Common)), spell)
	return stats
}

// reconcile weighs the sample's count of distinct values against an index's.
// Where neighbouring rows are alike the index is right, since a short run can
// not show how long a value lasts. Elsewhere the sample errs low under skew.
func reconcile(sampled, known float64, values census, alike float64) float64 {
	switch {
	case known < values.values:
		return sampled
	case alike > 0.5:
		return known
	}
	// Each value seen once stands for at most as many unseen ones as there
	// are rows for every row read; an index that claims far more is wrong.
	return min(max(sampled, known), sampled*(1+3*values.once/values.values))
}

// alike returns the share of rows that hold the same value as the row before.
func (c *sampleColumn) alike() float64 {
	same := 0
	for row := 1; row < len(c.codes); row++ {
		if c.codes[row] == c.codes[row-1] {
			same++
		}
	}
	return float64(same) / float64(max(len(c.codes), 1))
}

// observations discounts the rows read by how much more alike neighbours are
// than any two rows.
func (s *Sample) observations(c *sampleColumn, seen []sighting) float64 {
	n := float64(max(s.rows, 1))
	if len(s.runs) == 0 {
		return n
	}
	chance := 0.0
	for _, value := range seen {
		chance += float64(value.rows) * float64(value.rows) / (n * n)
	}
	excess := max(c.alike()-chance, 0) / max(1-chance, 1/n)
	return math.Round(max(n*(1-excess), float64(len(s.runs))))
}

// commonCodes picks all values if they are few and none seems to be missing,
// and otherwise those seen clearly more often than chance explains.
func (s *Sample) commonCodes(seen []sighting, values census) []int {
	whole := s.owner.Coverage == Whole
	all := values.values <= maxCommon && (whole || values.once <= values.values/4)
	mean := values.sightings / values.values
	threshold := mean + 4*math.Sqrt(mean)
	if whole {
		threshold = 1.5 * mean
	}
	var codes []int
	for code := 1; code < len(seen); code++ {
		if all || float64(seen[code].runs) > threshold {
			codes = append(codes, code)
		}
	}
	slices.SortStableFunc(codes, func(a, b int) int { return cmp.Compare(seen[b].rows, seen[a].rows) })
	return codes[:min(len(codes), maxCommon)]
}

// histogram cuts the values into buckets of about equal rows. The values that
// the sample missed are dealt to the buckets by how many each saw only once.
func histogram(seen []sighting, n, distinct float64, spell func(int) Value) []Bucket {
	var all census
	rows := 0
	for _, value := range seen[1:] {
		if value.rows > 0 {
			all.add(value)
			rows += int(value.rows)
		}
	}
	var buckets []Bucket
	var open census
	first, filled, passed := 0, 0, 0
	for code := 1; code < len(seen); code++ {
		if seen[code].rows == 0 {
			continue
		}
		if open.add(seen[code]); open.values == 1 {
			first = code
		}
		filled, passed = filled+int(seen[code].rows), passed+int(seen[code].rows)
		if passed*maxBuckets >= rows*(len(buckets)+1) {
			unseen := max(distinct-all.values, 0) * open.once / max(all.once, 1)
			buckets = append(buckets, Bucket{spell(first), spell(code), float64(filled) / n, math.Round(open.values + unseen)})
			open, filled = census{}, 0
		}
	}
	return buckets
}

// correlation is Spearman's, between the values and their rows' positions.
// Equal values rank in row order, as they lie in a secondary index.
func correlation(codes []uint16, seen []sighting) float64 {
	nextRank := make([]float64, len(seen))
	for code := 2; code < len(seen); code++ {
		nextRank[code] = nextRank[code-1] + float64(seen[code-1].rows)
	}
	var n, squares float64
	for _, code := range codes {
		if code != 0 {
			squares += (nextRank[code] - n) * (nextRank[code] - n)
			nextRank[code]++
			n++
		}
	}
	if n < 2 {
		return 1
	}
	return math.Round((1-6*squares/(n*(n*n-1)))*1000) / 1000
}
