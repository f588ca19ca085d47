package stats

import (
	"cmp"
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
)

// addHistograms takes the server's own histograms for the columns that were
// not sampled, or only at the table's head. A spread sample is newer than they
// are, and only learns from them the rare values that it missed.
func (s *sampler) addHistograms() error {
	var sql string
	switch table := []string{s.table.Name}; {
	case s.stats.Coverage == Whole || s.table.Placement != nil || !slices.ContainsFunc(s.table.Columns, s.wanted):
		return nil
	case s.Server.AtLeast(engine.MySQL, 80003):
		sql = "SELECT COLUMN_NAME, HISTOGRAM FROM information_schema.COLUMN_STATISTICS" + backend.Among("SCHEMA_NAME", s.table.Schema, table)
	case s.Server.Flavor == engine.MariaDB:
		sql = "SELECT column_name, histogram, hist_type, nulls_ratio, min_value, max_value, avg_frequency FROM mysql.column_stats" +
			backend.Among("db_name", s.table.Schema, table)
	default:
		return nil
	}
	err := s.each(sql, func(r backend.Row) {
		position := s.table.ExactColumnIndex(r.Text(0))
		// For an ENUM or a SET, a histogram has the members' numbers, not their names.
		if position < 0 || !s.wanted(s.table.Columns[position]) || !seekable(s.table.Columns[position]) {
			return
		}
		if theirs := s.parseHistogram(domainOf(s.table.Columns[position]), r); theirs != nil {
			s.merge(position, theirs)
		}
	})
	if backend.Refused(err) { // MariaDB shows them only to an account that may read its mysql schema.
		return nil
	}
	return err
}

func (s *sampler) parseHistogram(d domain, r backend.Row) *ColumnStats {
	switch {
	case s.Server.Flavor == engine.MySQL:
		return parseMySQLHistogram(r[1])
	case r.Text(2) == "JSON_HB":
		return parseMariaDBHistogram(r[1], r.Number(3))
	case r.Number(6) == 0:
		return nil
	}
	column := &ColumnStats{NullShare: r.Number(3)}
	column.Distinct = math.Round(s.stats.Rows * (1 - column.NullShare) / r.Number(6))
	if r.Text(2) == "DOUBLE_PREC_HB" && d.kind != textual {
		column.addBoundaries(keyColumn{domain: d}, r.Text(4), r.Text(5), r[1])
	}
	return column
}

// addBoundaries reads MariaDB's binary form: the boundaries of equal buckets,
// each as two bytes that say how far it lies from the least value to the greatest.
func (c *ColumnStats) addBoundaries(key keyColumn, least, greatest string, data []byte) {
	count, low := len(data)/2+1, least
	for i := range count {
		high := greatest
		if i < count-1 {
			high = key.between(least, greatest, float64(binary.LittleEndian.Uint16(data[2*i:]))/(1<<16))
		}
		share := (1 - c.NullShare) / float64(count)
		switch n := len(c.Common); {
		case low != high:
			c.Histogram = append(c.Histogram, Bucket{Value(low), Value(high), share, max(c.Distinct/float64(count), 1)})
		case n > 0 && c.Common[n-1].Value == Value(low):
			c.Common[n-1].Share += share
		default:
			c.Common = append(c.Common, Frequency{Value(low), share})
		}
		low = high
	}
}

func (s *sampler) merge(position int, theirs *ColumnStats) {
	ours := s.stats.Column(position)
	if s.stats.Coverage == Spread && ours != nil {
		ours.addMissed(theirs, domainOf(s.table.Columns[position]), float64(s.stats.Sampled))
		return
	}
	if s.stats.Columns == nil {
		s.stats.Columns = make([]*ColumnStats, len(s.table.Columns))
	}
	theirs.Width = storedSize(s.table.Columns[position])
	if ours != nil {
		theirs.Width, theirs.Correlation = ours.Width, ours.Correlation
	}
	slices.SortStableFunc(theirs.Common, func(a, b Frequency) int { return cmp.Compare(b.Share, a.Share) })
	theirs.FromServer = true
	s.stats.Columns[position] = theirs
}

// addMissed adds, to a full list of values, those too rare for the sample.
func (c *ColumnStats) addMissed(theirs *ColumnStats, d domain, sampled float64) {
	const expectedSightings = 4
	if len(c.Histogram) > 0 {
		return
	}
	known := newLookup(c, d, precision{})
	for _, value := range theirs.Common {
		var buffer keyBuffer
		key, ok := d.key(&buffer, []byte(value.Value))
		if found, _ := seek(known.common, key); ok && value.Share*sampled < expectedSightings && (found == nil || !slices.Equal(found.low, key)) {
			c.Common = append(c.Common, value)
		}
	}
	c.Distinct = max(c.Distinct, float64(len(c.Common)))
}

func (c *ColumnStats) addBucket(bucket Bucket) {
	c.Distinct += bucket.Distinct
	if bucket.Distinct == 1 {
		c.Common = append(c.Common, Frequency{bucket.Low, bucket.Share})
	} else {
		c.Histogram = append(c.Histogram, bucket)
	}
}

// parseMySQLHistogram reads buckets [value, cumulative share], or [low, high,
// cumulative share, distinct]. It returns nil for any other form.
func parseMySQLHistogram(data []byte) *ColumnStats {
	var histogram struct {
		Buckets [][]Value `json:"buckets"`
		Nulls   float64   `json:"null-values"`
	}
	if json.Unmarshal(data, &histogram) != nil {
		return nil
	}
	number := func(v Value) float64 { return backend.Row{[]byte(v)}.Number(0) }
	column, before := &ColumnStats{NullShare: histogram.Nulls}, 0.0
	for _, b := range histogram.Buckets {
		if len(b) == 2 {
			b = []Value{b[0], b[0], b[1], "1"}
		}
		if len(b) != 4 {
			return nil
		}
		column.addBucket(Bucket{decodeMySQLValue(b[0]), decodeMySQLValue(b[1]), max(number(b[2])-before, 0), number(b[3])})
		before = number(b[2])
	}
	return column
}

// decodeMySQLValue reads a string, which is spelled base64:type254:YWJj.
func decodeMySQLValue(value Value) Value {
	if parts := strings.SplitN(string(value), ":", 3); len(parts) == 3 && parts[0] == "base64" {
		if text, err := base64.StdEncoding.DecodeString(parts[2]); err == nil {
			return Value(text)
		}
	}
	return value
}

// parseMariaDBHistogram reads the JSON_HB form, in which a bucket ends where
// the next starts, and sizes are shares of the rows that are not NULL.
func parseMariaDBHistogram(data []byte, nulls float64) *ColumnStats {
	var histogram struct {
		Buckets []struct {
			Start    *Value  `json:"start"`
			End      Value   `json:"end"`
			Size     float64 `json:"size"`
			Distinct float64 `json:"ndv"`
		} `json:"histogram_hb"`
	}
	if json.Unmarshal(data, &histogram) != nil || len(histogram.Buckets) == 0 {
		return nil
	}
	column := &ColumnStats{NullShare: nulls}
	end := histogram.Buckets[len(histogram.Buckets)-1].End
	for _, b := range slices.Backward(histogram.Buckets) {
		if b.Start == nil { // Bytes that are not text come as start_hex.
			return nil
		}
		share := b.Size * (1 - nulls)
		if n := len(column.Common); n > 0 && column.Common[n-1].Value == *b.Start && b.Distinct == 1 {
			column.Common[n-1].Share += share
		} else {
			column.addBucket(Bucket{*b.Start, end, share, math.Max(b.Distinct, 1)})
		}
		end = *b.Start
	}
	slices.Reverse(column.Histogram)
	return column
}
