package stats

import "bytes"

// extremes returns the least and the greatest key that was seen, and whether they stand for the whole table.
func (l *lookup) extremes() (low, high []byte, known bool) {
	for _, spans := range [][]span{l.common, l.buckets} {
		if len(spans) == 0 {
			continue
		}
		if first := spans[0].low; !known || bytes.Compare(first, low) < 0 {
			low = first
		}
		if last := spans[len(spans)-1].high; !known || bytes.Compare(last, high) > 0 {
			high = last
		}
		known = true
	}
	return low, high, known && l.ordered() && l.precision.coverage != Head
}

// Span estimates the share of rows that lie between another column's least
// and greatest value. It is 1 where that is not known.
func (c *ColumnStats) Span(other *ColumnStats) float64 {
	l := c.lookup
	low, high, known := other.lookup.extremes()
	if !known || l.domain.kind != other.lookup.domain.kind || !l.ordered() || l.precision.coverage == Head {
		return 1
	}
	return l.below(high, true) - l.below(low, false)
}

// Span returns the rows that ColumnStats.Span counts.
func (s *Sample) Span(column int, other *ColumnStats) RowSet {
	c := s.comparable(column)
	low, high, known := other.lookup.extremes()
	if c == nil || !known || c.domain.kind != other.lookup.domain.kind {
		return nil
	}
	return c.between(c.firstFrom(low, true), c.firstFrom(high, false))
}
