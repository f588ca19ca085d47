package proxy

import (
	"bytes"

	"github.com/planwright/planwright/internal/wire"
)

// heldResult is the start of a result that the client has not been shown.
type heldResult struct {
	definitions [][]byte
	// separator is the EOF after the definitions, if rows follow one.
	separator []byte
	// next is the first row or the end, peeked and not consumed.
	next wire.Packet
}

// holdResult reads a result up to its first row. Where the server leaves out
// definitions that it has sent before, they are taken from known.
func (c *connection) holdResult(known [][]byte, cursor bool) (held heldResult, err error) {
	if held.next, err = c.nextHeld(); err != nil || held.next.IsOK() || held.next.IsError() {
		return held, err
	}
	count, follow, err := held.next.ColumnCount(c.capabilities)
	if err != nil || !follow && len(known) != count {
		return held, wire.ErrMalformed
	}
	if err = c.backend.Skip(); err != nil {
		return held, err
	}
	if held.definitions = known; follow {
		if held.definitions, err = c.takeDefinitions(count); err != nil {
			return held, err
		}
	}
	if held.next, err = c.nextHeld(); err != nil || held.next.IsError() || c.capabilities.Has(wire.DeprecateEOF) {
		return held, err
	}
	if cursor && held.next.Status().Has(wire.CursorExists) {
		return held, nil
	}
	if held.separator, err = c.takeCopy(); err != nil {
		return held, err
	}
	held.next, err = c.nextHeld()
	return held, err
}

// nextHeld peeks at the server's next packet, dropping progress reports.
func (c *connection) nextHeld() (wire.Packet, error) {
	for {
		packet, err := c.backend.Peek()
		if err != nil || !packet.IsProgress() {
			return packet, err
		}
		if err := c.backend.Skip(); err != nil {
			return packet, err
		}
	}
}

func (c *connection) takeCopy() ([]byte, error) {
	payload, err := c.backend.Take(mostDefinitionBytes)
	return bytes.Clone(payload), err
}

// takeDefinitions stops early at an error, and leaves it unconsumed.
func (c *connection) takeDefinitions(count int) ([][]byte, error) {
	definitions := make([][]byte, 0, count)
	for range count {
		packet, err := c.nextHeld()
		if err != nil || packet.IsError() {
			return nil, err
		}
		definition, err := c.takeCopy()
		if err != nil {
			return nil, err
		}
		definitions = append(definitions, definition)
	}
	return definitions, nil
}

// skipRows discards rows, and returns the end unconsumed.
func (c *connection) skipRows() (wire.Packet, error) {
	for {
		packet, err := c.nextHeld()
		if err != nil || packet.IsEnd() || packet.IsError() {
			return packet, err
		}
		if err := c.backend.Skip(); err != nil {
			return packet, err
		}
	}
}
