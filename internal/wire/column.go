package wire

import (
	"encoding/binary"

	"github.com/planwright/planwright/internal/session"
)

// definition is a column's packet, with the parts that a Column leaves out.
type definition struct {
	session.Column
	catalog, extended, tail []byte
}

func parseDefinition(payload []byte, capabilities Capabilities) (definition, error) {
	d := decoder{rest: payload}
	c := definition{catalog: d.counted()}
	c.Schema, c.Table, c.OriginalTable = string(d.counted()), string(d.counted()), string(d.counted())
	c.Name, c.OriginalName = string(d.counted()), string(d.counted())
	if capabilities.Has(ExtendedMetadata) {
		c.extended = d.counted()
		for entries := (decoder{rest: c.extended}); len(entries.rest) > 0; {
			entries.byte()
			c.Extended += string(entries.counted())
		}
	}
	d.length()
	c.Collation, c.Length, c.Type, c.Flags, c.Decimals = d.uint16(), d.uint32(), d.byte(), d.uint16(), d.byte()
	c.tail = d.rest
	return c, d.err()
}

// ParseColumn reads a column definition.
func ParseColumn(payload []byte, capabilities Capabilities) (session.Column, error) {
	parsed, err := parseDefinition(payload, capabilities)
	return parsed.Column, err
}

// ReplaceColumn returns a new definition that describes c, and keeps the old
// one's extended type information.
func ReplaceColumn(payload []byte, c session.Column, capabilities Capabilities) ([]byte, error) {
	const fixedFieldsLength = 0x0c
	old, err := parseDefinition(payload, capabilities)
	if err != nil {
		return nil, err
	}
	out := appendCounted(nil, old.catalog)
	for _, label := range [...]string{c.Schema, c.Table, c.OriginalTable, c.Name, c.OriginalName} {
		out = appendCounted(out, label)
	}
	if capabilities.Has(ExtendedMetadata) {
		out = appendCounted(out, old.extended)
	}
	out = binary.LittleEndian.AppendUint16(append(out, fixedFieldsLength), c.Collation)
	out = binary.LittleEndian.AppendUint32(out, c.Length)
	out = binary.LittleEndian.AppendUint16(append(out, c.Type), c.Flags)
	return append(append(out, c.Decimals), old.tail...), nil
}
