package stats

import (
	"iter"
	"math/bits"
)

// RowSet is a set of a Sample's rows, one bit for each.
type RowSet []uint64

func newRowSet(rows int) RowSet { return make(RowSet, (rows+63)/64) }

// And keeps the rows that are also in other, and returns s.
func (s RowSet) And(other RowSet) RowSet {
	for i := range s {
		s[i] &= other[i]
	}
	return s
}

// Or adds the rows of other, and returns s.
func (s RowSet) Or(other RowSet) RowSet {
	for i := range s {
		s[i] |= other[i]
	}
	return s
}

// AndNot removes the rows of other, and returns s.
func (s RowSet) AndNot(other RowSet) RowSet {
	for i := range s {
		s[i] &^= other[i]
	}
	return s
}

// Count returns the number of rows.
func (s RowSet) Count() int {
	count := 0
	for _, word := range s {
		count += bits.OnesCount64(word)
	}
	return count
}

// Rows yields the rows' positions in ascending order.
func (s RowSet) Rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range s {
			for ; word != 0; word &= word - 1 {
				if !yield(i*64 + bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}
