package shadow

import (
	"hash/maphash"
	"math"
	"slices"

	"github.com/planwright/planwright/internal/session"
)

const (
	// floatTolerance is the error within which two floating-point sums are
	// equal: relative above 1, absolute below.
	floatTolerance = 1e-9
	// doubtfulError is what cancellation in a long sum can still explain.
	doubtfulError = 1e-4
	floatBuckets  = 1 << 12
)

// tally is an order-free digest of rows, each tagged with its run of ties. Two
// tallies are equal when every run holds the same multiset.
//
// Floats that are to be compared within a tolerance cannot be hashed. They are
// added up instead, in buckets and with weights drawn from the rest of their
// row, so that a value that changes or moves to another row shifts a total.
type tally struct {
	rules    *tallyRules
	position uint64
	run      uint64
	// withText covers every cell but loose floats, and withoutText leaves out
	// text too.
	withText, withoutText uint64
	hasForeignText        bool
	buckets               []floatBucket

	cells  []cell
	folded []byte
}

type floatBucket struct{ total, weight float64 }

type tallyRules struct {
	columns     []session.Column
	runs        *partition
	foldsText   bool
	looseFloats bool
	// Outside the rows from begin to end, only fixedKeys are compared.
	begin, end uint64
	fixedKeys  []int
}

func (t *tally) add(r row) {
	if t.rules.runs.startsAt(t.position) {
		t.run++
	}
	t.cells = r.cells(t.cells[:0])
	atEdge := t.position < t.rules.begin || t.position >= t.rules.end
	t.position++

	text, rest := uint64(0), t.run
	for i, c := range t.cells {
		switch {
		case atEdge && !slices.Contains(t.rules.fixedKeys, i):
		case c.kind == floatCell && t.rules.looseFloats:
			rest = mix(rest, uint64(floatCell))
		case c.kind == bytesCell && t.rules.foldsText && isText(t.rules.columns[i]):
			var plain bool
			t.folded, plain = fold(t.folded[:0], c.data)
			t.hasForeignText = t.hasForeignText || !plain
			text = mix(text, maphash.Bytes(seed, t.folded))
			rest = mix(rest, uint64(bytesCell))
		default:
			rest = mix(rest, maphash.Bytes(seed, c.data)+uint64(c.kind))
		}
	}
	t.withText += mix(rest, text)
	t.withoutText += mix(rest, 0)
	if t.rules.looseFloats && !atEdge {
		t.addFloats(rest)
	}
}

func (t *tally) addFloats(rest uint64) {
	for i, c := range t.cells {
		if c.kind != floatCell {
			continue
		}
		if t.buckets == nil {
			t.buckets = make([]floatBucket, floatBuckets)
		}
		draw := mix(rest, uint64(i))
		weight := 1 + float64(draw>>32)/(1<<32)
		bucket := &t.buckets[draw%floatBuckets]
		bucket.total += weight * c.magnitude()
		bucket.weight += weight
	}
}

// floatError returns the largest mean error of any bucket.
func (t *tally) floatError(other *tally) float64 {
	if len(t.buckets) != len(other.buckets) {
		return math.Inf(1)
	}
	var worst float64
	for i, a := range t.buckets {
		if b := other.buckets[i]; a != b {
			worst = max(worst, math.Abs(a.total-b.total)/max(a.weight, b.weight))
		}
	}
	return worst
}
