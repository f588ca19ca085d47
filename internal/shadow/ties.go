package shadow

import (
	"bytes"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/session"
)

// maxTiedRows bounds the memory of a partition, at one bit a row. Later rows
// all count as tied.
const maxTiedRows = 1 << 26

// partition splits a result into runs of rows whose order is open.
type partition struct {
	// each makes every row a run of its own.
	each   bool
	starts []uint64
	// second and last are where those runs start, or 0 if there is one run.
	second, last uint64
}

func (p *partition) start(position uint64) {
	if position == 0 || position >= maxTiedRows {
		return
	}
	for uint64(len(p.starts)) <= position/64 {
		p.starts = append(p.starts, 0)
	}
	p.starts[position/64] |= 1 << (position % 64)
	if p.second == 0 {
		p.second = position
	}
	p.last = position
}

func (p *partition) startsAt(position uint64) bool {
	return p.each || position/64 < uint64(len(p.starts)) && p.starts[position/64]&(1<<(position%64)) != 0
}

func eachRow(rows uint64) partition { return partition{each: true, second: 1, last: max(rows, 1) - 1} }

// ties holds the rows that surely tie under ORDER BY, and those that may.
type ties struct {
	sure, possible partition
	// fixedKeys are result columns whose values are the same at each position
	// in every correct answer, even among the rows that a LIMIT cuts through.
	fixedKeys []int
}

// tieFinder builds ties from the original's rows, in order.
type tieFinder struct {
	ties
	keys     []int
	columns  []session.Column
	traits   *traits
	position uint64
	previous row
	a, b     []cell
}

func (f *tieFinder) add(r row) {
	if f.position > 0 {
		f.a, f.b = f.previous.cells(f.a[:0]), r.cells(f.b[:0])
		if slices.ContainsFunc(f.keys, func(k int) bool { return !sameCell(f.a[k], f.b[k]) }) {
			f.sure.start(f.position)
		}
		if !f.mayTie() {
			f.possible.start(f.position)
		}
	}
	f.previous = append(f.previous[:0], r...)
	f.position++
}

func sameCell(a, b cell) bool { return a.kind == b.kind && bytes.Equal(a.data, b.data) }

func (f *tieFinder) mayTie() bool {
	for _, k := range f.keys {
		a, b, column := f.a[k], f.b[k], f.columns[k]
		switch {
		case a.kind != b.kind:
			return false
		case a.kind == floatCell && f.traits.sums:
			// Rounding errors order near-equal sums, whatever the later keys say.
			return math.Abs(a.magnitude()-b.magnitude()) <= doubtfulError
		case a.kind == floatCell:
			if a.float() != b.float() {
				return false
			}
		case isText(column) && f.traits.concatenates:
			return true
		case isDocument(column):
		case isText(column):
			if !mayCollateEqual(a.data, b.data) {
				return false
			}
		case !sameCell(a, b):
			return false
		}
	}
	return true
}

func mayCollateEqual(a, b []byte) bool {
	// The servers sort by max_sort_length bytes of a key: 1024 by default.
	const sorted = 128
	var bufferA, bufferB [sorted]byte
	a, plainA := fold(bufferA[:0], a[:min(len(a), sorted)])
	b, plainB := fold(bufferB[:0], b[:min(len(b), sorted)])
	return !plainA || !plainB || bytes.Equal(a, b)
}

func (f *tieFinder) result(visible int) ties {
	for _, k := range f.keys {
		column := f.columns[k]
		if isFloat(column) || isText(column) && f.traits.concatenates {
			break
		}
		if k < visible && !isText(column) {
			f.fixedKeys = append(f.fixedKeys, k)
		}
	}
	return f.ties
}

// column returns the position of the result column that the key stands for, or -1.
func (k orderKey) column(columns []session.Column) int {
	if k.position > 0 && k.position <= uint64(len(columns)) {
		return int(k.position) - 1
	}
	return slices.IndexFunc(columns, func(c session.Column) bool {
		switch len(k.path) {
		case 0:
			return !k.hasMarker && c.Name == k.text
		case 1:
			return strings.EqualFold(c.Name, k.path[0])
		}
		table, name := k.path[len(k.path)-2], k.path[len(k.path)-1]
		return c.Table == table && strings.EqualFold(c.Name, name) && strings.EqualFold(c.OriginalName, name)
	})
}

// locateKeys finds each sort key among the columns. For those that the result
// lacks, it returns the statement with them added to its select list.
func (b *outerBlock) locateKeys(original *answer) (keys []int, keyed []byte, ok bool) {
	var added []byte
	next := len(original.columns)
	for _, key := range b.keys {
		column := key.column(original.columns)
		if column < 0 {
			if key.hasMarker || b.from == 0 {
				return nil, nil, false
			}
			added = append(added, ", ("+key.text+") "...)
			column = next
			next++
		}
		keys = append(keys, column)
	}
	if added != nil {
		sql := original.statement.SQL
		keyed = slices.Concat(sql[:b.from], added, sql[b.from:])
	}
	return keys, keyed, true
}
