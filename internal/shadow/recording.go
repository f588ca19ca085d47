package shadow

import (
	"encoding/binary"
	"hash/maphash"
	"math"
	"slices"

	"github.com/planwright/planwright/internal/session"
)

// mostRecordedHashes bounds a Recording at 1 MiB. The rows of a longer answer
// can be compared only as a whole, and not within their runs of ties.
const mostRecordedHashes = 1 << 16

// Recording is the digest of an answer that a client got, and a proxy.Recorder.
// It holds hashes under a seed that never leaves the process, and no value.
// The zero value is ready to record one answer.
type Recording struct {
	summary
	reader   rowReader
	complete bool
	// exact takes each row as it is. rounded takes its floats to nine digits,
	// and is filled only if there are any.
	exact, rounded rowHashes
	buffer         row
}

type rowHashes struct {
	digest
	each []uint64
}

func (h *rowHashes) add(hash uint64) {
	if h.digest.add(hash); len(h.each) == mostRecordedHashes {
		return
	}
	if len(h.each) == cap(h.each) { // Left to append, the last step would overshoot the bound.
		h.each = append(make([]uint64, 0, max(16, 2*len(h.each))), h.each...)
	}
	h.each = append(h.each, hash)
}

// Begin implements proxy.Recorder.
func (r *Recording) Begin(columns []session.Column, binary bool) {
	r.columns = columns
	r.reader = rowReader{visit: r.add}
	r.reader.Begin(columns, binary)
}

// Row implements proxy.Recorder.
func (r *Recording) Row(payload []byte) {
	r.reader.Row(payload)
	clear(r.reader.buffer)
	clear(r.buffer)
}

// End implements proxy.Recorder.
func (r *Recording) End() {
	r.complete = r.reader.err == nil
	r.reader, r.buffer = rowReader{}, nil
}

// Complete reports whether the whole answer was recorded.
func (r *Recording) Complete() bool { return r.complete }

// Columns returns the answer's column definitions.
func (r *Recording) Columns() []session.Column { return r.columns }

// Size returns about how many bytes the recording holds.
func (r *Recording) Size() int {
	const perColumn = 200
	return 8*(cap(r.exact.each)+cap(r.rounded.each)) + perColumn*len(r.columns)
}

func (r *Recording) add(columns []session.Column, cells row) {
	r.exact.add(r.summary.add(cells))
	if slices.ContainsFunc(columns, isFloat) {
		r.buffer = roundFloats(append(r.buffer[:0], cells...))
		r.rounded.add(maphash.Bytes(seed, r.buffer))
	}
}

// roundFloats drops the bits that the order of a sum can change. Two close sums
// may still fall on either side of a step, and then merely fail to match.
func roundFloats(r row) row {
	const droppedBits = 22
	for rest := r; len(rest) > 0; {
		var c cell
		if c, rest = rest.next(); c.kind == floatCell {
			bits := math.Float64bits(c.float()) + 1<<(droppedBits-1)
			binary.LittleEndian.PutUint64(c.data, bits>>droppedBits)
		}
	}
	return r
}

// compareRecorded compares an answer with one from an earlier snapshot. If they
// are equal, the rewrite gave the right answer; if not, nobody knows.
func (j *judge) compareRecorded(rewritten *answer) (Verdict, string, error) {
	recorded, outer := j.trial.Recorded, &j.traits.outer
	same := columnDifference(recorded.columns, rewritten.columns) == "" && recorded.rows == rewritten.rows
	if same && recorded.sequence != rewritten.sequence {
		var err error
		if same, err = j.agreesWithinTies(rewritten); err != nil {
			return Inconclusive, "", err
		}
	}
	switch {
	case !same:
		return Inconclusive, ReasonOtherSnapshot, nil
	// Short of its LIMIT, an answer has all the rows that were found.
	case j.traits.countsRows && (outer.skips || j.reachesLimit(recorded.rows)):
		return Inconclusive, ReasonNoFoundRows, nil
	}
	return Match, "", nil
}

// agreesWithinTies allows for the order of rows that tie, and for rounding in sums.
func (j *judge) agreesWithinTies(rewritten *answer) (bool, error) {
	var replayed Recording
	finder := tieFinder{traits: &j.traits, columns: rewritten.columns}
	for _, key := range j.traits.outer.keys {
		finder.keys = append(finder.keys, key.column(rewritten.columns))
	}
	// A key that the result lacks could be read only by running the original.
	findsTies := len(finder.keys) > 0 && !slices.Contains(finder.keys, -1)
	err := j.snapshot.revisit(rewritten, func(r row) {
		if replayed.add(rewritten.columns, r); findsTies {
			finder.add(r)
		}
	})
	a, b := &j.trial.Recorded.exact, &replayed.exact
	if j.traits.sums && slices.ContainsFunc(rewritten.columns, isFloat) {
		a, b = &j.trial.Recorded.rounded, &replayed.rounded
	}
	switch {
	case err != nil || a.rows != b.rows || a.bag != b.bag:
		return false, err
	case a.sequence == b.sequence || !j.isOrdered():
		return true, nil
	case !findsTies || a.rows > mostRecordedHashes:
		return false, nil
	}
	return a.byRun(&finder.sure) == b.byRun(&finder.sure), nil
}

// byRun returns a hash that ignores the order of the rows within each run.
func (h *rowHashes) byRun(runs *partition) (sum uint64) {
	var run uint64
	for position, hash := range h.each {
		if runs.startsAt(uint64(position)) {
			run++
		}
		sum += mix(hash, run)
	}
	return sum
}
