package proxy

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/wire"
)

// longData is the parameter values sent ahead of an execution. The server does
// not answer them, so they can wait until it is known which statement runs.
type longData struct {
	chunks []chunk
	size   int
	// released says that some have gone to the original, which must now run.
	released bool
}

type chunk struct {
	param int
	data  []byte
}

// chunkOverhead makes empty chunks count towards the limit too.
const chunkOverhead = 64

func (c *connection) receiveLongData(p *prepared, payload []byte, whole bool) error {
	param, data, err := wire.ParseLongData(payload)
	size := len(data) + chunkOverhead
	hasRoom := c.statements.heldBytes+size <= c.server.config.MaxStatementBytes
	if err == nil && whole && hasRoom && p.plannable && !p.longData.released && param < p.markers {
		p.longData.chunks = append(p.longData.chunks, chunk{param, bytes.Clone(data)})
		p.longData.size += size
		c.statements.heldBytes += size
		return c.client.Skip()
	}
	if err := c.releaseLongData(p); err != nil {
		return err
	}
	return c.forward()
}

// releaseLongData sends the original what was held back for it.
func (c *connection) releaseLongData(p *prepared) error {
	for _, held := range p.longData.chunks {
		if err := c.sendLongData(p.id, held.param, held.data); err != nil {
			return err
		}
	}
	c.dropLongData(p)
	p.longData.released = true
	return nil
}

func (c *connection) sendLongData(id uint32, param int, data []byte) error {
	c.scratch = wire.AppendLongData(c.scratch[:0], id, param, data)
	return c.backend.command(c.scratch)
}

func (c *connection) dropLongData(p *prepared) {
	c.statements.heldBytes -= p.longData.size
	p.longData = longData{}
}

// bind gives the parameters their long values, and reports whether it has them all.
func (l *longData) bind(params []wire.Param) bool {
	for _, held := range l.chunks {
		param := &params[held.param]
		// For other types the servers either fail or ignore the data.
		if kind := byte(param.Type); kind < mysql.MYSQL_TYPE_TINY_BLOB || kind > mysql.MYSQL_TYPE_STRING {
			return false
		}
		param.Long, param.Data = true, append(param.Data, held.data...)
	}
	return !l.released
}
