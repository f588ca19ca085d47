package sqltext

import "slices"

// Template is a statement's text with holes for values.
type Template struct {
	text  []byte
	holes []hole
}

type hole struct{ offset, slot int32 }

// Param says what a marker of a rewritten prepared statement is bound to.
type Param struct {
	// Source is the index of one of the client's parameters, or -1.
	Source int
	// Value is that parameter, or else a value computed from the client's:
	// an Integer, an Unsigned or a String.
	Value Value
}

// WriteString appends fixed text.
func (t *Template) WriteString(text string) {
	const usualLength = 256
	if t.text == nil {
		t.text = make([]byte, 0, usualLength)
	}
	t.text = append(t.text, text...)
}

// WriteSlot appends a hole for the value at the given index.
func (t *Template) WriteSlot(slot int) {
	t.holes = append(t.holes, hole{int32(len(t.text)), int32(slot)})
}

// MarkSlots sets used for each slot that has a hole.
func (t *Template) MarkSlots(used []bool) {
	for _, h := range t.holes {
		used[h.slot] = true
	}
}

// Size returns the bytes that the template holds.
func (t *Template) Size() int { return cap(t.text) + 8*cap(t.holes) }

// Fill appends the text to dst, with each literal's source bytes in its holes
// and a marker for each parameter.
func (t *Template) Fill(dst []byte, values Values) []byte {
	dst = slices.Grow(dst, len(t.text)+len(t.holes))
	copied := int32(0)
	for _, h := range t.holes {
		dst = append(dst, t.text[copied:h.offset]...)
		copied = h.offset
		if value := &values[h.slot]; value.Bound {
			dst = append(dst, '?')
		} else {
			dst = append(dst, value.Raw...)
		}
	}
	return append(dst, t.text[copied:]...)
}

// Params appends to dst what each marker that Fill writes is bound to. The
// first own values are the client's, and the rest are computed.
func (t *Template) Params(dst []Param, values Values, own int) []Param {
	var sources []int
	for _, h := range t.holes {
		value := values[h.slot]
		if !value.Bound {
			continue
		}
		if sources == nil {
			sources = parameterIndexes(values[:own])
		}
		param := Param{Source: -1, Value: value}
		if int(h.slot) < own {
			param.Source = sources[h.slot]
		}
		dst = append(dst, param)
	}
	return dst
}

func parameterIndexes(values Values) []int {
	indexes := make([]int, len(values))
	next := 0
	for slot, value := range values {
		if value.Bound {
			indexes[slot] = next
			next++
		}
	}
	return indexes
}
