package wire

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// decoder reads fields in order. Past the end it gives zeros and remembers
// that it failed, so that a caller checks once.
type decoder struct {
	rest   []byte
	failed bool
}

func (d *decoder) err() error {
	if d.failed {
		return ErrMalformed
	}
	return nil
}

func (d *decoder) bytes(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.rest, d.failed = nil, true
		return nil
	}
	taken := d.rest[:n:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) uint(size uint64) (n uint64) {
	for i, b := range d.bytes(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

func (d *decoder) byte() byte     { return byte(d.uint(1)) }
func (d *decoder) uint16() uint16 { return uint16(d.uint(2)) }
func (d *decoder) uint32() uint32 { return uint32(d.uint(4)) }

// length reads a length-encoded integer.
func (d *decoder) length() uint64 {
	switch first := d.byte(); first {
	case 0xfc:
		return d.uint(2)
	case 0xfd:
		return d.uint(3)
	case 0xfe:
		return d.uint(8)
	case 0xfb, 0xff:
		d.failed = true
		return 0
	default:
		return uint64(first)
	}
}

// counted reads a length-encoded string.
func (d *decoder) counted() []byte { return d.bytes(d.length()) }

// terminated reads up to a NUL or the end, since peers leave the last NUL off.
func (d *decoder) terminated() []byte {
	text, rest, _ := bytes.Cut(d.rest, []byte{0})
	d.rest = rest
	return text
}

// since returns what has been read since rest was earlier.
func (d *decoder) since(earlier []byte) []byte { return earlier[:len(earlier)-len(d.rest)] }

func appendCounted[Text string | []byte](dst []byte, text Text) []byte {
	return append(mysql.AppendLengthEncodedInteger(dst, uint64(len(text))), text...)
}
