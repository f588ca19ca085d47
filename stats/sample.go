package stats

import (
	"bytes"
	"iter"
	"math"
	"slices"
	"sort"
)

// Sample is the rows that were read from a table, in the order of the key that
// they were read by. It shows what single columns cannot: how filters overlap,
// and which keys the filtered rows have.
//
// Columns go by their position in Table.Columns. A method that returns a RowSet
// returns a new one, or nil if the sample cannot answer for that column or
// constant. Each takes one pass over the rows.
type Sample struct {
	rows    int
	columns []*sampleColumn
	// runs holds the first row of each run of neighbouring rows.
	runs  []int
	owner *TableStats
	// stored is the form that a file holds, until the table is known.
	stored *storedSample
}

// maxSampleRows leaves a code for every row's value, and one for NULL.
const maxSampleRows = math.MaxUint16

// sampleColumn holds each distinct key once, in order. A row's code is 0 for
// NULL, and otherwise the place of its key, counted from 1.
type sampleColumn struct {
	domain domain
	codes  []uint16
	keys   []byte
	ends   []uint32 // ends[code] is where that key ends
}

func (c *sampleColumn) distinct() int { return len(c.ends) - 1 }

func (c *sampleColumn) key(code int) []byte { return c.keys[c.ends[code-1]:c.ends[code]] }

// firstFrom returns the first code whose key is above key, or with orEqual,
// not below it.
func (c *sampleColumn) firstFrom(key []byte, orEqual bool) int {
	return 1 + sort.Search(c.distinct(), func(i int) bool {
		order := bytes.Compare(c.key(i+1), key)
		return order > 0 || orEqual && order == 0
	})
}

// where returns the rows whose code is marked with 1.
func (c *sampleColumn) where(marks []uint8) RowSet {
	set := newRowSet(len(c.codes))
	row := 0
	// Eight rows at a time, so that the look-ups need not wait for each other.
	for ; row+8 <= len(c.codes); row += 8 {
		codes := c.codes[row : row+8]
		eight := marks[codes[0]] | marks[codes[1]]<<1 | marks[codes[2]]<<2 | marks[codes[3]]<<3 |
			marks[codes[4]]<<4 | marks[codes[5]]<<5 | marks[codes[6]]<<6 | marks[codes[7]]<<7
		set[row>>6] |= uint64(eight) << (row & 63)
	}
	for ; row < len(c.codes); row++ {
		set[row>>6] |= uint64(marks[c.codes[row]]) << (row & 63)
	}
	return set
}

func (c *sampleColumn) between(from, to int) RowSet {
	marks := make([]uint8, len(c.ends))
	for code := from; code < to; code++ {
		marks[code] = 1
	}
	return c.where(marks)
}

func (s *Sample) column(position int) *sampleColumn {
	if position < 0 || position >= len(s.columns) {
		return nil
	}
	return s.columns[position]
}

func (s *Sample) comparable(position int) *sampleColumn {
	if c := s.column(position); c != nil && c.domain.kind != opaque {
		return c
	}
	return nil
}

// Len returns the number of rows.
func (s *Sample) Len() int { return s.rows }

// All returns every row.
func (s *Sample) All() RowSet {
	set := newRowSet(s.rows)
	for i := range set {
		set[i] = math.MaxUint64 >> max(i*64+64-s.rows, 0)
	}
	return set
}

// Null returns the rows in which the column is NULL.
func (s *Sample) Null(column int) RowSet {
	if c := s.column(column); c != nil {
		return c.between(0, 1)
	}
	return nil
}

// Equal returns the rows that hold any of the values.
func (s *Sample) Equal(column int, values ...[]byte) RowSet {
	c := s.comparable(column)
	if c == nil {
		return nil
	}
	var buffer keyBuffer
	marks := make([]uint8, len(c.ends))
	for _, value := range values {
		key, ok := c.domain.key(&buffer, value)
		if known := s.owner.Column(column); !ok || len(value) > maxText || known != nil && known.lookup.mayEqual(key) > 0 {
			return nil
		}
		if code := c.firstFrom(key, true); code < len(marks) && bytes.Equal(c.key(code), key) {
			marks[code] = 1
		}
	}
	return c.where(marks)
}

// Range returns the rows between two bounds.
func (s *Sample) Range(column int, low, high Bound) RowSet {
	c := s.comparable(column)
	if c == nil {
		return nil
	}
	var buffer keyBuffer
	from, to := 1, len(c.ends)
	if low.Value != nil {
		key, ok := c.domain.key(&buffer, low.Value)
		if !ok {
			return nil
		}
		from = c.firstFrom(key, low.Inclusive)
	}
	if high.Value != nil {
		key, ok := c.domain.key(&buffer, high.Value)
		if !ok {
			return nil
		}
		to = c.firstFrom(key, !high.Inclusive)
	}
	return c.between(from, to)
}

// Like returns the rows that match a LIKE pattern whose escape is a backslash.
// It cannot answer if the match may lie past the part of a value that its key
// holds, or hang on an ambiguous character.
func (s *Sample) Like(column int, pattern []byte) RowSet {
	// So small a share of rows in doubt is within the sample's own error.
	const negligible = 0.005
	c := s.comparable(column)
	if c == nil {
		return nil
	}
	var buffer keyBuffer
	folded, ambiguous := c.domain.foldWith(&buffer, pattern, 0)
	if known := s.owner.Column(column); known != nil && (ambiguous || known.lookup.ambiguous) {
		if _, maybe := known.likeShares(pattern); maybe > negligible {
			return nil
		}
	}
	if plain := bytes.IndexAny(folded, wildcards); c.domain.kind == textual && plain >= 0 && plain <= maxKey-hashLetters && string(folded[plain:]) == "%" {
		return c.between(c.firstFrom(folded[:plain], true), c.firstFrom(append(folded[:plain], 0xFF), true))
	}
	var text []byte
	matches, cut := make([]uint8, len(c.ends)), make([]uint8, len(c.ends))
	for code := 1; code < len(matches); code++ {
		if text = c.domain.appendText(text[:0], c.key(code)); len(text) >= maxKey {
			cut[code] = 1
		} else if like(text, folded) {
			matches[code] = 1
		}
	}
	if slices.Contains(cut, 1) && float64(c.where(cut).Count()) > negligible*float64(s.rows) {
		return nil
	}
	return c.where(matches)
}

// Compare returns the rows in which neither of two columns is NULL, and their
// order (-1, 0 or 1) passes a test.
func (s *Sample) Compare(left, right int, test func(order int) bool) RowSet {
	a, b := s.comparable(left), s.comparable(right)
	if a == nil || b == nil || a.domain.kind != b.domain.kind {
		return nil
	}
	set := newRowSet(s.rows)
	for row, code := range a.codes {
		if other := b.codes[row]; code != 0 && other != 0 && test(bytes.Compare(a.key(int(code)), b.key(int(other)))) {
			set[row/64] |= 1 << (row % 64)
		}
	}
	return set
}

// Values yields, in ascending order, each value that the rows hold in a column
// and the number of rows that hold it. NULL is left out. The bytes are valid
// until the next value.
func (s *Sample) Values(rows RowSet, column int) iter.Seq2[[]byte, int] {
	return func(yield func([]byte, int) bool) {
		c := s.comparable(column)
		if c == nil {
			return
		}
		var text []byte
		for code, count := range c.counts(rows) {
			if code == 0 || count == 0 {
				continue
			}
			if text = c.domain.appendText(text[:0], c.key(code)); !yield(text, int(count)) {
				return
			}
		}
	}
}

func (c *sampleColumn) counts(rows RowSet) []uint16 {
	counts := make([]uint16, len(c.ends))
	for row := range rows.Rows() {
		counts[c.codes[row]]++
	}
	return counts
}

// Share estimates the share of the table that the rows stand for.
func (s *Sample) Share(rows RowSet) Estimate {
	// Rows that crowd into a few runs are worth only as much as those runs.
	count, touched := s.runsOf(rows)
	observations := float64(s.rows)
	if touched > 0 {
		observations *= float64(touched) / float64(count)
	}
	return s.owner.precision(observations).estimate(float64(count) / float64(max(s.rows, 1)))
}

// Crowding returns how many times as many runs the rows would lie in if they were strewn at random. It is at least 1.
func (s *Sample) Crowding(rows RowSet) float64 {
	count, touched := s.runsOf(rows)
	if touched == 0 {
		return 1
	}
	runs := float64(len(s.runs))
	return max(runs*(1-math.Exp(-float64(count)/runs))/float64(touched), 1)
}

// runsOf counts the rows, and the runs that they lie in.
func (s *Sample) runsOf(rows RowSet) (count, touched int) {
	run := -1
	for row := range rows.Rows() {
		if count++; run+1 < len(s.runs) && s.runs[run+1] <= row {
			touched++
			for run+1 < len(s.runs) && s.runs[run+1] <= row {
				run++
			}
		}
	}
	return count, touched
}

// Join estimates the share of another table's rows whose column equals this
// column in an average one of the rows. It is ColumnStats.Join behind a filter,
// and sees when the filter selects hot keys. It reports false if the sample
// cannot tell.
func (s *Sample) Join(rows RowSet, column int, other *ColumnStats) (float64, bool) {
	const enough = 256
	c, count := s.comparable(column), rows.Count()
	if c == nil || other == nil || count == 0 || c.domain.kind != other.lookup.domain.kind {
		return 0, false
	}
	counts, l := c.counts(rows), other.lookup
	pairs, uncommon := 0.0, count-int(counts[0])
	for _, common := range l.common {
		if code := c.firstFrom(common.low, true); code < len(counts) && bytes.Equal(c.key(code), common.low) {
			pairs += float64(counts[code]) * common.share
			uncommon -= int(counts[code])
			counts[code] = 0
		}
	}
	// Of the other rows, every stride-th is looked up in the histogram.
	stride, passed, looked, shares := uncommon/enough+1, 0, 0, 0.0
	buckets := cursor(l.buckets)
	for code := 1; code < len(counts) && l.rest > 0; code++ {
		if passed += int(counts[code]); passed >= (looked+1)*stride {
			picks := passed/stride - looked
			looked += picks
			if e := l.uncommon(c.key(code), buckets.advance(c.key(code))); e.Low > 0 || len(l.buckets) == 0 || l.precision.coverage != Whole {
				shares += float64(picks) * e.Share
			}
		}
	}
	// Where this column has more values than the other, only some find a match.
	found := min(l.restDistinct/max(s.owner.Columns[column].Distinct-float64(len(l.common)), 1), 1)
	pairs += shares / float64(max(looked, 1)) * float64(uncommon) * found
	return max(pairs/float64(count), 0.1/l.precision.rows/float64(count)), true
}

// size returns the bytes that the sample takes in memory.
func (s *Sample) size() int {
	if s == nil {
		return 0
	}
	size := 8 * len(s.runs)
	for _, c := range s.columns {
		if c != nil {
			size += 2*len(c.codes) + len(c.keys) + 4*len(c.ends)
		}
	}
	return size
}
