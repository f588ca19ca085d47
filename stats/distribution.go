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

// prior is what is known of a column apart from the sample's values.
type prior struct {
	// distinct is the server's count, or 0.
	distinct float64
	unique   bool
	// wholeGroups says that with each value, the sample has all its rows.
	wholeGroups bool
}

// describe works out one column's distribution.
func (s *Sample) describe(position int, prior prior, spell func(int) Value) *ColumnStats {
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
	stats.Correlation, stats.Distinct = correlation(c.codes, seen), values.values
	if s.owner.Coverage != Whole {
		sorted := math.Abs(stats.Correlation) > 0.99 && c.alike() > 0.5
		stats.Distinct = math.Round(max(min(s.countDistinct(c, values, prior, sorted), present), values.values))
	}
	for _, code := range s.commonCodes(seen, values) {
		stats.Common = append(stats.Common, Frequency{spell(code), float64(seen[code].rows) / n})
		seen[code] = sighting{}
	}
	stats.Histogram = histogram(seen, n, stats.Distinct-float64(len(stats.Common)), spell)
	return stats
}

// countDistinct estimates the distinct values of a column that was not read
// whole. The server's count comes from a few pages and is often out by half,
// so it decides only where the sample cannot.
func (s *Sample) countDistinct(c *sampleColumn, values census, prior prior, sorted bool) float64 {
	const enoughChanges = 20
	sampled := values.distinct(s.fraction())
	switch {
	case prior.unique:
		return s.owner.Rows
	case s.owner.Coverage == Head && prior.distinct > 0:
		return prior.distinct
	case !sorted || prior.wholeGroups || values.once == 0:
		return sampled
	}
	// In a sorted column, a value may last far longer than a run. There are as
	// many values as changes from one row to the next.
	changes, pairs, lastRun := 0.0, 0.0, int32(0)
	for row, run := range s.withRuns(s.All()) {
		if run == lastRun {
			if pairs++; c.codes[row] != c.codes[row-1] {
				changes++
			}
		}
		lastRun = run
	}
	if changes < enoughChanges && prior.distinct > 0 {
		return prior.distinct
	}
	return min(sampled, s.owner.Rows*changes/max(pairs, 1))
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
		threshold = mean + 2*math.Sqrt(mean)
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
