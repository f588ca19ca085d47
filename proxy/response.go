package proxy

import (
	"bytes"

	"github.com/planwright/planwright/internal/wire"
)

// mostDefinitionBytes is far above any column definition or error.
const mostDefinitionBytes = 1 << 20

// expectation is what a command says about the shape of its response.
type expectation struct {
	// cursor lets a result end after its column definitions.
	cursor bool
	// cache, if set, follows the definitions that the client keeps.
	cache *definitionCache
}

// definitionCache follows MariaDB's metadata caching for one prepared
// statement. The server leaves out definitions that it has sent before, which
// is wrong once the client has replaced them with a twin's.
type definitionCache struct {
	definitions [][]byte
	overwritten bool
}

// passResponse passes every result of a command, and leaves the last packets
// to be flushed.
func (c *connection) passResponse(expected expectation) error {
	for {
		if more, err := c.passResult(expected); err != nil || !more {
			return err
		}
	}
}

func (c *connection) passResult(expected expectation) (more bool, err error) {
	packet, err := c.nextPacket()
	switch {
	case err != nil:
		return false, err
	case packet.IsFileRequest():
		return true, c.passFile()
	case packet.IsOK(), packet.IsEnd(), packet.IsError():
		return c.passEnd(packet)
	}
	c.sawColumns = true
	if c.statement.Recorder != nil && !expected.cursor {
		err = c.passRecordedColumns(packet, expected.cache)
	} else {
		c.statement.Recorder = nil
		err = c.passColumns(packet, expected.cache)
	}
	if err != nil {
		return false, err
	}
	var status wire.Status
	if !c.capabilities.Has(wire.DeprecateEOF) {
		if packet, err = c.nextPacket(); err != nil {
			return false, err
		}
		if status = packet.Status(); packet.IsError() || expected.cursor && status.Has(wire.CursorExists) {
			return c.passEnd(packet)
		}
		if err := c.backend.Pass(); err != nil {
			return false, err
		}
	}
	if c.statement.Recorder != nil {
		if err := c.passRecordedRows(); err != nil {
			return false, err
		}
	}
	more, err = c.passRows()
	// MySQL forgets MoreResults after a procedure's OUT parameters, and sends an OK all the same.
	return more || status.Has(wire.OutParameters) && c.outcome.ErrorCode == 0, err
}

// nextPacket peeks at the server's next packet, passing progress reports on.
func (c *connection) nextPacket() (wire.Packet, error) {
	for {
		packet, err := c.backend.Peek()
		if err != nil || !packet.IsProgress() {
			return packet, err
		}
		if err := c.backend.Pass(); err != nil {
			return packet, err
		}
	}
}

func (c *connection) passPacket() error {
	if _, err := c.backend.Peek(); err != nil {
		return err
	}
	return c.backend.Pass()
}

// passEnd passes the OK, EOF or error that ends a result.
func (c *connection) passEnd(packet wire.Packet) (more bool, err error) {
	c.results++
	c.session.knowsStatus = !packet.IsError()
	if c.session.suspended {
		if !packet.IsError() {
			hideTransaction(packet)
		}
		if err := c.session.noteEnd(packet); err != nil {
			return false, err
		}
		if packet, err = c.backend.Peek(); err != nil { // Holding it whole may have moved it.
			return false, err
		}
	}
	if packet.IsError() {
		c.outcome.ErrorCode = packet.ErrorCode()
	} else {
		c.session.status = packet.Status()
		more = c.session.status.Has(wire.MoreResults)
		if c.session.status.Has(wire.StateChanged) {
			if err := c.noteTracking(packet); err != nil {
				return false, err
			}
		}
	}
	return more, c.backend.Pass()
}

func (c *connection) passRows() (more bool, err error) {
	for {
		c.outcome.Rows += c.backend.PassRows()
		packet, err := c.nextPacket()
		if err != nil {
			return false, err
		}
		if packet.IsEnd() || packet.IsError() {
			return c.passEnd(packet)
		}
		c.outcome.Rows++
		if err := c.backend.Pass(); err != nil {
			return false, err
		}
	}
}

func (c *connection) passColumns(first wire.Packet, cache *definitionCache) error {
	count, follow, err := first.ColumnCount(c.capabilities)
	switch {
	case err != nil:
		return errUnfollowable
	case !follow && cache != nil && cache.overwritten:
		cache.overwritten = false
		if err := c.backend.Skip(); err != nil {
			return err
		}
		c.backend.Renumber(c.client.sequence)
		c.insertColumns(cache.definitions)
		return nil
	}
	if err := c.backend.Pass(); err != nil || !follow {
		return err
	}
	return c.passDefinitions(count, cache)
}

// passDefinitions stops early at an error, and leaves it unconsumed.
func (c *connection) passDefinitions(count int, cache *definitionCache) error {
	if cache != nil {
		*cache = definitionCache{}
	}
	for range count {
		// The list can end early: see engine.OmitsSortMarker.
		packet, err := c.nextPacket()
		if err != nil || packet.IsError() || packet.IsEnd() {
			return err
		}
		if cache != nil {
			definition, err := c.backend.Hold(mostDefinitionBytes)
			if err != nil {
				return err
			}
			cache.definitions = append(cache.definitions, bytes.Clone(definition))
		}
		if err := c.backend.Pass(); err != nil {
			return err
		}
	}
	return nil
}

func (c *connection) insertColumns(definitions [][]byte) {
	c.backend.Insert(wire.AppendColumnCount(c.scratch[:0], len(definitions), c.capabilities))
	for _, definition := range definitions {
		c.backend.Insert(definition)
	}
}

// passFile relays LOAD DATA LOCAL's request, and the file up to the empty
// packet that ends it.
func (c *connection) passFile() error {
	if err := c.backend.Pass(); err != nil {
		return err
	}
	if err := c.backend.Flush(); err != nil {
		return err
	}
	for {
		packet, err := c.client.Peek()
		if err == nil {
			err = c.client.Pass()
		}
		if err != nil {
			return err
		}
		if packet.Length == 0 {
			return c.client.Flush()
		}
	}
}
