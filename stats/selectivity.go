package stats

import (
	"bytes"
	"slices"
	"sort"
)

// Bound is one end of a range. A nil Value leaves that end open.
type Bound struct {
	Value     []byte
	Inclusive bool
}

// lookup is a column's distribution in the form that is quick to search.
type lookup struct {
	domain    domain
	precision precision
	common    []span
	buckets   []span
	// rest is the share, and restDistinct the number, of the values that are
	// neither NULL nor common.
	rest, restDistinct float64
	// ambiguous says that some value has an ambiguous character.
	ambiguous bool
}

// span is a bucket, or a common value with low and high equal.
type span struct {
	low, high       []byte
	share, distinct float64
	// through is the share of this span and of all before it.
	through float64
	// loose is a pattern for all that an ambiguous value may equal, or nil.
	loose []byte
}

func newLookup(column *ColumnStats, d domain, p precision) *lookup {
	l := &lookup{domain: d, precision: p, rest: 1 - column.NullShare}
	for _, common := range column.Common {
		l.common = l.appendSpan(l.common, Bucket{common.Value, common.Value, common.Share, 1})
	}
	for _, bucket := range column.Histogram {
		l.buckets = l.appendSpan(l.buckets, bucket)
	}
	l.rest = max(l.rest-accumulate(l.common), 0)
	if l.rest < 1e-9 {
		l.rest = 0
	}
	l.restDistinct = max(column.Distinct-float64(len(l.common)), 1)
	accumulate(l.buckets)
	return l
}

func (l *lookup) appendSpan(spans []span, bucket Bucket) []span {
	var lowBuffer, highBuffer keyBuffer
	low, lowOK := l.domain.key(&lowBuffer, []byte(bucket.Low))
	high, highOK := l.domain.key(&highBuffer, []byte(bucket.High))
	if !lowOK || !highOK {
		return spans
	}
	added := span{low: bytes.Clone(low), high: bytes.Clone(high), share: bucket.Share, distinct: max(bucket.Distinct, 1)}
	if loose, ambiguous := l.domain.foldWith(&highBuffer, added.high, '%'); ambiguous {
		added.loose, l.ambiguous = bytes.Clone(loose), true
	}
	return append(spans, added)
}

func accumulate(spans []span) float64 {
	slices.SortFunc(spans, func(a, b span) int { return bytes.Compare(a.high, b.high) })
	total := 0.0
	for i := range spans {
		total += spans[i].share
		spans[i].through = total
	}
	return total
}

// seek returns the first span that does not end below key, or nil, and the
// share of the spans before it.
func seek(spans []span, key []byte) (found *span, before float64) {
	i := sort.Search(len(spans), func(i int) bool { return bytes.Compare(spans[i].high, key) >= 0 })
	if i > 0 {
		before = spans[i-1].through
	}
	if i < len(spans) {
		found = &spans[i]
	}
	return found, before
}

// cursor is seek for keys that come in ascending order.
type cursor []span

func (c *cursor) advance(key []byte) *span {
	for ; len(*c) > 0; *c = (*c)[1:] {
		if bytes.Compare((*c)[0].high, key) >= 0 {
			return &(*c)[0]
		}
	}
	return nil
}

// guess is the answer where the statistics say nothing.
func (c *ColumnStats) guess(share float64) Estimate {
	return Estimate{share * (1 - c.NullShare), 0, 1 - c.NullShare}
}

// Null estimates the share of rows in which the column is NULL.
func (c *ColumnStats) Null() Estimate { return c.lookup.precision.estimate(c.NullShare) }

// Equal estimates the share of rows that hold a value, given as text without
// quotes. Like Range and Prefix, it does not allocate.
func (c *ColumnStats) Equal(value []byte) Estimate {
	var buffer keyBuffer
	key, ok := c.lookup.domain.key(&buffer, value)
	if !ok {
		return c.guess(1 / max(c.Distinct, 10))
	}
	e := c.lookup.equal(key)
	e.High = min(e.High+c.lookup.mayEqual(key), 1)
	if len(value) > maxText {
		// The rows with this key may differ from the value further on.
		e.Low = 0
	}
	return e
}

// mayEqual returns the share of the common values that have another key, and
// that the collation may yet find equal by an ambiguous character.
func (l *lookup) mayEqual(key []byte) (share float64) {
	var buffer keyBuffer
	loose, ambiguous := l.domain.foldWith(&buffer, key, '%')
	if !ambiguous && !l.ambiguous {
		return 0
	}
	for i := range l.common {
		common := &l.common[i]
		if !bytes.Equal(common.low, key) && (ambiguous && like(common.low, loose) || common.loose != nil && like(key, common.loose)) {
			share += common.share
		}
	}
	return share
}

// uncommonSpread is the factor by which a value that is not among the common
// ones is taken to differ from the average of its neighbours.
const uncommonSpread = 3

func (l *lookup) equal(key []byte) Estimate {
	if common, _ := seek(l.common, key); common != nil && bytes.Equal(common.low, key) {
		return l.precision.estimate(common.share)
	}
	if l.rest == 0 {
		return l.precision.estimate(0)
	}
	bucket, _ := seek(l.buckets, key)
	return l.uncommon(key, bucket)
}

// uncommon is equal for a key that is not common. bucket is the first that does not end below it, or nil.
func (l *lookup) uncommon(key []byte, bucket *span) Estimate {
	share := l.rest / l.restDistinct
	inside := bucket != nil && bytes.Compare(bucket.low, key) <= 0
	if inside {
		share = bucket.share / bucket.distinct
	}
	e := Estimate{share, share / uncommonSpread, min(share*uncommonSpread, 1)}
	if l.precision.coverage == Head {
		e.High = min(e.High*headDoubt, 1)
	}
	if !inside {
		e.Low = 0
	}
	return e
}

// below returns the share of rows under key, or with inclusive, not over it.
func (l *lookup) below(key []byte, inclusive bool) float64 {
	common, share := seek(l.common, key)
	isCommon := common != nil && bytes.Equal(common.low, key)
	if isCommon && inclusive {
		share += common.share
	}
	bucket, before := seek(l.buckets, key)
	if bucket == nil || bytes.Compare(bucket.low, key) > 0 {
		return share + before
	}
	own := bucket.share / bucket.distinct
	within := min(bucket.share*l.domain.fraction(bucket.low, bucket.high, key), bucket.share-own)
	if inclusive && !isCommon {
		within += own
	}
	return share + before + within
}

// Range estimates the share of rows between two bounds.
func (c *ColumnStats) Range(low, high Bound) Estimate {
	const unknownRange = 1.0 / 3
	l := c.lookup
	var lowBuffer, highBuffer keyBuffer
	from, to := 0.0, 1-c.NullShare
	if low.Value != nil {
		key, ok := l.domain.key(&lowBuffer, low.Value)
		if !ok || !l.ordered() {
			return c.guess(unknownRange)
		}
		from = l.below(key, !low.Inclusive)
	}
	if high.Value != nil {
		key, ok := l.domain.key(&highBuffer, high.Value)
		if !ok || !l.ordered() {
			return c.guess(unknownRange)
		}
		to = l.below(key, high.Inclusive)
	}
	e := l.between(from, to)
	if c.Correlation > 0.9 && len(l.buckets) > 0 && from >= 1-c.NullShare-1e-9 {
		// A column that grows with the table has new values past its maximum.
		e.High = max(e.High, sizeDrift)
	}
	return e
}

// ordered reports whether it is known where all the values lie.
func (l *lookup) ordered() bool { return l.rest == 0 || len(l.buckets) > 0 }

// between allows for values being uneven within the buckets at either end.
func (l *lookup) between(from, to float64) Estimate {
	share := to - from
	if share < 1e-12 {
		share = 0
	}
	e := l.precision.estimate(share)
	if len(l.buckets) > 0 {
		slack := l.rest / float64(len(l.buckets)) / 4
		e.Low = max(e.Low-slack, e.Low/uncommonSpread)
		e.High = min(e.High+slack, e.High*uncommonSpread, 1)
	}
	return e
}

// Prefix estimates the share of rows that match LIKE 'prefix%'.
func (c *ColumnStats) Prefix(prefix []byte) Estimate {
	l := c.lookup
	if l.domain.kind != textual || !l.ordered() {
		return c.guess(0.1)
	}
	var buffer keyBuffer
	key := l.domain.fold(&buffer, prefix[:min(len(prefix), maxKey-hashLetters)])
	from := l.below(key, false)
	e := l.between(from, l.below(append(key, 0xFF), false))
	if len(prefix) > maxKey-hashLetters {
		e.Low = 0
	}
	if len(l.buckets) > 0 {
		// Texts crowd into a small part of the space between two bounds.
		e.Share = max(e.Share, l.rest/l.restDistinct)
		e.High = min(max(e.High, e.Share)+l.rest/float64(len(l.buckets))/4, 1)
	}
	return e
}

// Join estimates the share of all pairs of rows in which this column equals
// the other. Multiplied by the other table's rows, it is the join's fan-out.
// Hot keys count with their own shares; of the other values, the side with
// fewer is taken to be contained in the side with more.
func (c *ColumnStats) Join(other *ColumnStats) float64 {
	a, b := c.lookup, other.lookup
	if a.domain.kind != b.domain.kind {
		return (1 - c.NullShare) * (1 - other.NullShare) / max(c.Distinct, other.Distinct, 1)
	}
	var pairs, matched, matchedA, matchedB float64
	twins := cursor(b.common)
	for _, common := range a.common {
		if twin := twins.advance(common.low); twin != nil && bytes.Equal(twin.low, common.low) {
			pairs += common.share * twin.share
			matched, matchedA, matchedB = matched+1, matchedA+common.share, matchedB+twin.share
		}
	}
	restA, restB := max(1-c.NullShare-matchedA, 0), max(1-other.NullShare-matchedB, 0)
	if a.rest > 0 || b.rest > 0 {
		pairs += restA * restB / max(c.Distinct-matched, other.Distinct-matched, 1)
	}
	return max(pairs, 0.1/(a.precision.rows*b.precision.rows))
}
