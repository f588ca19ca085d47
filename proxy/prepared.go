package proxy

import (
	"bytes"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

// comBulkExecute is MariaDB's execution of a write with many rows of parameters.
const comBulkExecute = 0xfa

// statementTable holds a connection's prepared statements by the ids that the
// client knows, which are the server's own.
type statementTable struct {
	byID map[uint32]*prepared
	// last is what wire.LastStatement means to the client, or 0.
	last uint32
	// lastIsTwin says that it means a twin to the server.
	lastIsTwin bool
	twins      int
	// heldBytes is the long data held back for all statements.
	heldBytes int

	values  sqltext.Values
	spelled []byte
}

// prepared is a statement that the client has prepared.
type prepared struct {
	text
	id      uint32
	markers int
	binding *binding
	// plannable marks a query, whose parameters and metadata are followed.
	plannable bool

	execution wire.Execute
	// owesTypes says that the server has not seen the types that the client
	// last sent, because that execution went to a twin.
	owesTypes bool
	longData  longData
	cache     *definitionCache
	// ownTypes has, for each marker, the type other than a string that the client's own statement has taken on, or 0.
	ownTypes []byte

	twins []*twin
	// lastRun is the twin that fetches go to, or nil for the original.
	lastRun *twin
}

func (c *connection) prepare(payload []byte, whole bool) error {
	c.session.diagnostics = diagnostics{}
	p := &prepared{text: c.classify(bytes.Clone(payload[1:]), whole), binding: c.session.binding}
	p.plannable = p.Query && whole && c.adviser != nil
	if p.plannable && c.capabilities.Has(wire.CacheMetadata) {
		p.cache = new(definitionCache)
	}
	var err error
	if whole {
		err = c.forwardPrepare(payload)
	} else {
		err = c.forward()
	}
	if err != nil {
		return err
	}
	c.statements.last, c.statements.lastIsTwin = 0, false
	return c.passPrepared(p)
}

func (c *connection) passPrepared(p *prepared) error {
	packet, err := c.nextPacket()
	if err != nil {
		return err
	}
	if packet.IsError() {
		return c.backend.Pass()
	}
	header, err := packet.Prepared()
	if err != nil {
		return errUnfollowable
	}
	p.id, p.markers = header.ID, header.Params
	if c.statements.byID == nil {
		c.statements.byID = map[uint32]*prepared{}
	}
	c.statements.byID[p.id], c.statements.last = p, p.id
	if err := c.backend.Pass(); err != nil {
		return err
	}
	if err := c.passPreparedList(header.Params, nil); err != nil {
		return err
	}
	return c.passPreparedList(header.Columns, p.cache)
}

func (c *connection) passPreparedList(count int, cache *definitionCache) error {
	if err := c.passDefinitions(count, cache); err != nil || count == 0 || c.capabilities.Has(wire.DeprecateEOF) {
		return err
	}
	return c.passPacket()
}

// findStatement returns the statement that a command names, or nil. Since the
// proxy prepares statements too, it spells out which one is the client's last.
func (c *connection) findStatement(payload []byte) *prepared {
	id, ok := wire.StatementID(payload)
	if ok && id == wire.LastStatement && c.session.mariaDB {
		if id = c.statements.last; id != 0 || c.statements.lastIsTwin {
			wire.SetStatementID(payload, id)
		}
	}
	return c.statements.byID[id]
}

func (c *connection) statementCommand(payload []byte, whole bool) error {
	p := c.findStatement(payload)
	switch command := payload[0]; {
	case command == mysql.COM_STMT_FETCH:
		if p != nil && p.lastRun != nil {
			wire.SetStatementID(payload, p.lastRun.id)
		}
		return c.exchangeList()
	case p == nil && (command == mysql.COM_STMT_CLOSE || command == mysql.COM_STMT_SEND_LONG_DATA):
		return c.forward()
	case p == nil:
		return c.exchange()
	case command == mysql.COM_STMT_SEND_LONG_DATA:
		return c.receiveLongData(p, payload, whole)
	case command == mysql.COM_STMT_CLOSE:
		return c.closeStatement(p)
	case command == mysql.COM_STMT_RESET:
		c.dropLongData(p)
		if err := c.leaveTwin(p); err != nil {
			return err
		}
		return c.exchange()
	}
	return c.execute(p, payload, whole)
}

func (c *connection) closeStatement(p *prepared) error {
	c.dropLongData(p)
	for len(p.twins) > 0 {
		if err := c.closeTwin(p, p.twins[0]); err != nil {
			return err
		}
	}
	delete(c.statements.byID, p.id)
	if c.statements.last == p.id {
		c.statements.last = 0
	}
	return c.forward()
}

// forgetStatements follows the server's dropping all of a connection's statements.
func (c *connection) forgetStatements() {
	c.server.twins.held.Add(-int64(c.statements.twins))
	c.statements = statementTable{}
}

func (c *connection) execute(p *prepared, payload []byte, whole bool) error {
	c.describeStatement(&p.text)
	c.statement.Prepared = true
	switch {
	case !p.plannable || payload[0] == comBulkExecute || !c.readParams(p, payload, whole):
		c.decline(ineligibleParameters)
	case p.binding != c.session.binding && p.binding.state == nil:
		c.decline(ineligibleState)
	}
	if err := c.leaveTwin(p); err != nil {
		return err
	}
	err := c.runStatement(&p.text, &request{payload: payload, whole: whole, prepared: p})
	c.dropLongData(p)
	p.execution.Forget()
	clear(c.statements.values)
	return err
}

// readParams reports whether every parameter is known.
func (c *connection) readParams(p *prepared, payload []byte, whole bool) bool {
	execution := &p.execution
	if execution.ParseTypes(payload, p.markers, c.capabilities) != nil {
		p.owesTypes = p.owesTypes && len(execution.Params) > 0
		return false
	}
	p.owesTypes = p.owesTypes || execution.SentTypes
	if !whole || !p.longData.bind(execution.Params) || execution.ParseValues() != nil {
		return false
	}
	c.statement.TraceParent = traceParent(execution.Params[p.markers:])
	if !c.statement.Eligible {
		return true
	}
	table := &c.statements
	table.values, table.spelled = table.values[:0], reusable(table.spelled)
	for _, param := range execution.Params[:p.markers] {
		var value sqltext.Value
		value, table.spelled = param.Value(table.spelled)
		table.values = append(table.values, value)
	}
	c.statement.Params = table.values
	return true
}

// runPrepared executes the client's own statement.
func (c *connection) runPrepared(r *request) error {
	p := r.prepared
	expected := expectation{cursor: r.payload[0] == mysql.COM_STMT_EXECUTE && wire.OpensCursor(r.payload), cache: p.cache}
	p.lastRun = nil
	p.noteOwnTypes()
	err := c.releaseLongData(p)
	switch {
	case err != nil:
	case !p.owesTypes || p.execution.SentTypes || r.payload[0] != mysql.COM_STMT_EXECUTE:
		p.owesTypes, err = false, c.forward()
	case p.execution.ParseTypes(r.payload, p.markers, c.capabilities) != nil:
		err = c.forward() // The server refuses it, and the types stay owed.
	default:
		p.owesTypes, err = false, c.forwardWithTypes(p)
	}
	if err != nil {
		return err
	}
	return c.passResponse(expected)
}

func (c *connection) forwardWithTypes(p *prepared) error {
	const largestCommand = 1 << 30
	payload, err := c.client.Take(largestCommand)
	if err == nil {
		err = p.execution.ParseTypes(payload, p.markers, c.capabilities)
	}
	if err != nil {
		return err
	}
	// The types may carry the command over a packet's boundary.
	c.client.sequence = byte(len(payload)/wire.MaxPayload + 1)
	c.backend.Renumber(c.client.sequence)
	c.scratch = p.execution.AppendWithTypes(c.scratch[:0], p.markers, c.capabilities)
	return c.backend.command(c.scratch)
}
