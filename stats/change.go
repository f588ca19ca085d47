package stats

import "math"

// differs reports whether a new sample would change estimates by more than
// chance does. If not, the old statistics stay, and with them every decision
// that was cached.
func differs(old, next *TableStats) bool {
	if old == nil || old.Coverage != next.Coverage || len(old.Columns) != len(next.Columns) || drifted(old.Rows, next.Rows, sizeDrift) {
		return true
	}
	for i, a := range old.Columns {
		b := next.Columns[i]
		if (a == nil) != (b == nil) || a != nil && (surprises(a, b) || surprises(b, a)) {
			return true
		}
	}
	return false
}

// surprises reports whether what b has seen is far from what a expects.
func surprises(a, b *ColumnStats) bool {
	const factor, shift = 1.5, 0.02
	apart := func(x, y Estimate) bool { return x.Low > y.High*factor || y.Low > x.High*factor }
	if a.Distinct > 2*b.Distinct+2 || apart(a.Null(), b.Null()) {
		return true
	}
	for _, common := range b.lookup.common {
		if apart(a.lookup.equal(common.low), b.lookup.equal(common.low)) {
			return true
		}
	}
	noise := 2 / math.Sqrt(min(a.lookup.precision.observations, b.lookup.precision.observations))
	for _, bucket := range b.lookup.buckets {
		if math.Abs(a.lookup.below(bucket.high, true)-b.lookup.below(bucket.high, true)) > shift+noise {
			return true
		}
	}
	// Queries ask most for the newest rows, which lie past the old maximum.
	if buckets := a.lookup.buckets; len(buckets) > 0 && len(b.lookup.buckets) > 0 {
		_, highest, _ := a.lookup.extremes()
		return 1-b.NullShare-b.lookup.below(highest, true) > shift/2
	}
	return false
}

// size returns roughly the bytes that the statistics take, past a fixed part.
func (s *TableStats) size() int {
	const perValue = 48 + 64 // an entry of ColumnStats, and its span
	size := s.Sample.size()
	for _, column := range s.Columns {
		if column == nil {
			continue
		}
		size += 256
		for _, common := range column.Common {
			size += perValue + 3*len(common.Value)
		}
		for _, bucket := range column.Histogram {
			size += perValue + 2*(len(bucket.Low)+len(bucket.High))
		}
	}
	return size
}
