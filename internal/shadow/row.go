package shadow

import (
	"encoding/binary"
	"math"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// row is a result row in one form for both protocols: for each cell a kind, a
// length and the bytes. Equal rows have equal bytes.
type row []byte

type cellKind byte

const (
	nullCell cellKind = iota
	integerCell
	floatCell
	bytesCell
)

type cell struct {
	kind cellKind
	data []byte
}

const cellHeader = 1 + 4

func (r row) add(kind cellKind, data []byte) row {
	r = binary.LittleEndian.AppendUint32(append(r, byte(kind)), uint32(len(data)))
	return append(r, data...)
}

func encodeRow(r row, values []mysql.FieldValue) row {
	var number [8]byte
	for i := range values {
		value := &values[i]
		switch value.Type {
		case mysql.FieldValueTypeNull:
			r = r.add(nullCell, nil)
		case mysql.FieldValueTypeString:
			r = r.add(bytesCell, value.AsString())
		case mysql.FieldValueTypeFloat:
			binary.LittleEndian.PutUint64(number[:], math.Float64bits(value.AsFloat64()))
			r = r.add(floatCell, number[:])
		default:
			binary.LittleEndian.PutUint64(number[:], value.AsUint64())
			r = r.add(integerCell, number[:])
		}
	}
	return r
}

// cells appends the row's cells to dst. They share its memory.
func (r row) cells(dst []cell) []cell {
	for len(r) > 0 {
		end := cellHeader + int(binary.LittleEndian.Uint32(r[1:]))
		dst = append(dst, cell{cellKind(r[0]), r[cellHeader:end]})
		r = r[end:]
	}
	return dst
}

func (c cell) float() float64 { return math.Float64frombits(binary.LittleEndian.Uint64(c.data)) }

// magnitude maps a float to a scale on which a fixed distance is a relative
// error for large values and an absolute one near zero.
func (c cell) magnitude() float64 { return math.Asinh(c.float()) }

// fold appends text without what collations commonly ignore: case and spaces.
// plain is false if only the server can know what else the text equals.
func fold(dst, text []byte) (folded []byte, plain bool) {
	plain = true
	for _, c := range text {
		switch {
		case c == ' ':
			continue
		case 'A' <= c && c <= 'Z':
			c += 'a' - 'A'
		case c < ' ' || c > '~' || c == '?': // ? stands for what the result's character set lacks.
			plain = false
		}
		dst = append(dst, c)
	}
	return dst, plain
}
