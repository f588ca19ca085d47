package wire

import (
	"errors"
	"io"
	"sync"

	"github.com/go-mysql-org/go-mysql/mysql"
)

const (
	bufferSize = 64 << 10
	// headLength covers the status flags of the longest OK packet.
	headLength = 24
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// ErrTooLong is returned for a packet that is longer than the caller allows.
var ErrTooLong = errors.New("packet is too long")

// Reader reads packets from one peer and passes them on to the other, straight
// from its buffer. What is passed is written when the buffer runs dry or on
// Flush, so a burst of packets costs one write and a slow sink holds the
// source back. Bytes that it returns are valid until the next call.
type Reader struct {
	Source io.Reader
	Sink   io.Writer

	// buffer[written:next] waits to be written, and buffer[next:end] to be read.
	buffer             []byte
	written, next, end int
	resting            []byte
	borrowed           *[bufferSize]byte
	pinned             bool

	inserted    []byte
	renumbering bool
	sequence    byte
}

// NewReader returns a Reader that keeps restingSize bytes for itself, and
// borrows a larger buffer between a need for one and Release.
func NewReader(source io.Reader, sink io.Writer, restingSize int) *Reader {
	resting := make([]byte, restingSize)
	return &Reader{Source: source, Sink: sink, buffer: resting, resting: resting}
}

// Buffered returns the bytes that have arrived and are not consumed yet.
func (r *Reader) Buffered() []byte { return r.buffer[r.next:r.end] }

// Detach consumes and returns a copy of the Buffered bytes.
func (r *Reader) Detach() []byte {
	unread := append([]byte(nil), r.Buffered()...)
	r.end = r.next
	return unread
}

// Peek waits for the next packet, and leaves it unconsumed.
func (r *Reader) Peek() (Packet, error) {
	if r.end-r.next < headerLength {
		if err := r.fill(headerLength); err != nil {
			return Packet{}, err
		}
	}
	length := r.length()
	need := headerLength + min(length, headLength)
	if r.end-r.next < need {
		if err := r.fill(need); err != nil {
			return Packet{}, err
		}
	}
	packet := r.buffer[r.next : r.next+need]
	return Packet{Head: packet[headerLength:], Length: length, Sequence: packet[3]}, nil
}

// Hold returns up to limit bytes of the peeked packet, and leaves it unconsumed.
func (r *Reader) Hold(limit int) ([]byte, error) {
	need := headerLength + min(r.length(), limit)
	if err := r.fill(need); err != nil {
		return nil, err
	}
	return r.buffer[r.next+headerLength : r.next+need], nil
}

// Pin keeps the bytes returned so far valid until Release.
func (r *Reader) Pin() { r.pinned = true }

// Take consumes the next packet and its continuations without passing them
// on, and returns their payload.
func (r *Reader) Take(limit int) ([]byte, error) {
	var joined []byte
	for {
		if err := r.fill(headerLength); err != nil {
			return nil, err
		}
		if len(joined)+r.length() > limit {
			return nil, ErrTooLong
		}
		payload, err := r.Hold(MaxPayload)
		if err == nil {
			err = r.drop(headerLength + len(payload))
		}
		if err != nil || joined == nil && len(payload) < MaxPayload {
			return payload, err
		}
		if joined = append(joined, payload...); len(payload) < MaxPayload {
			return joined, nil
		}
	}
}

// Pass consumes the peeked packet and its continuations, and passes them on.
func (r *Reader) Pass() error { return r.consume(true) }

// PassRows passes the packets that have arrived whole, up to one that could be
// anything but a row, and counts them.
func (r *Reader) PassRows() (rows uint64) {
	rest := r.Buffered()
	for ; len(rest) > headerLength && rest[headerLength] < mysql.EOF_HEADER; rows++ {
		length := int(rest[0]) | int(rest[1])<<8 | int(rest[2])<<16
		if length == MaxPayload || headerLength+length > len(rest) {
			break
		}
		if r.renumbering {
			rest[3] = r.sequence
			r.sequence++
		}
		rest = rest[headerLength+length:]
	}
	r.next = r.end - len(rest)
	return rows
}

// Skip consumes the peeked packet and its continuations, and discards them.
func (r *Reader) Skip() error { return r.consume(false) }

func (r *Reader) consume(pass bool) error {
	for {
		length := r.length()
		if pass && r.renumbering {
			r.buffer[r.next+3] = r.sequence
			r.sequence++
		}
		for left := headerLength + length; ; {
			n := min(left, r.end-r.next)
			if pass {
				r.next += n
			} else if err := r.drop(n); err != nil {
				return err
			}
			if left -= n; left == 0 {
				break
			}
			if err := r.fill(1); err != nil {
				return err
			}
		}
		if length < MaxPayload {
			return nil
		}
		if err := r.fill(headerLength); err != nil {
			return err
		}
	}
}

// Renumber gives the packets passed or inserted from now until Release
// consecutive sequence numbers, starting with the given one.
func (r *Reader) Renumber(sequence byte) { r.renumbering, r.sequence = true, sequence }

// Insert passes on a packet that did not come from the source. It follows Renumber.
func (r *Reader) Insert(payload []byte) {
	r.inserted = append(r.inserted, r.buffer[r.written:r.next]...)
	r.written = r.next
	r.inserted, r.sequence = AppendPacket(r.inserted, r.sequence, payload)
}

// Flush writes what has been passed.
func (r *Reader) Flush() error {
	pending := r.buffer[r.written:r.next]
	r.written = r.next
	if r.inserted != nil {
		pending, r.inserted = append(r.inserted, pending...), nil
	}
	if len(pending) == 0 {
		return nil
	}
	_, err := r.Sink.Write(pending)
	return err
}

// Release ends an exchange that has been flushed, and gives back the borrowed
// buffer unless the next exchange has begun to arrive in it.
func (r *Reader) Release() {
	r.pinned, r.renumbering = false, false
	if r.next < r.end {
		return
	}
	r.giveBack()
	r.buffer, r.written, r.next, r.end = r.resting, 0, 0, 0
}

// Copy passes on every byte, unread, until the source ends or either side fails.
func (r *Reader) Copy() error {
	for {
		r.next = r.end
		if err := r.Flush(); err != nil {
			return err
		}
		if r.end < len(r.buffer) {
			r.Release()
		}
		if err := r.fill(1); err != nil {
			return err
		}
	}
}

func (r *Reader) length() int {
	header := r.buffer[r.next : r.next+3]
	return int(header[0]) | int(header[1])<<8 | int(header[2])<<16
}

func (r *Reader) drop(n int) error {
	if r.written < r.next {
		if err := r.Flush(); err != nil {
			return err
		}
	}
	r.next += n
	r.written = r.next
	return nil
}

// fill waits until n bytes are Buffered.
func (r *Reader) fill(n int) error {
	if r.end-r.next >= n {
		return nil
	}
	if err := r.Flush(); err != nil {
		return err
	}
	r.makeRoom(n)
	for r.end < n {
		got, err := r.Source.Read(r.buffer[r.end:])
		if r.end += got; err != nil && r.end < n {
			return err
		}
	}
	return nil
}

// makeRoom moves the Buffered bytes to the start of a buffer that holds n.
func (r *Reader) makeRoom(n int) {
	unread := r.Buffered()
	outgrown := r.end == len(r.buffer) && len(r.buffer) < bufferSize
	if r.pinned || outgrown || n > len(r.buffer) {
		// The old buffer may still be in use, so it is left to the collector.
		r.borrowed, r.pinned = nil, false
		if n > bufferSize {
			r.buffer = make([]byte, n)
		} else {
			r.borrowed, _ = buffers.Get().(*[bufferSize]byte)
			r.buffer = r.borrowed[:]
		}
	}
	r.written, r.next, r.end = 0, 0, copy(r.buffer, unread)
}

func (r *Reader) giveBack() {
	if r.borrowed != nil {
		buffers.Put(r.borrowed)
		r.borrowed = nil
	}
}
