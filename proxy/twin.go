package proxy

import (
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/wire"
)

const (
	// mostTwinsEach allows a statement a few rewrites that depend on its values.
	mostTwinsEach = 4
	// twinPause is how long no twin is kept after the server ran out of statements.
	twinPause = time.Minute
)

// twin is a rewritten statement, prepared beside the client's own.
type twin struct {
	sql         string
	id          uint32
	markers     int
	definitions [][]byte
	hasCursor   bool
	// runsOnce says that an execution may leave the twin wrong for the next, which no comparison would show. MariaDB keeps
	// some of what it has worked out, such as that a subquery is empty. MySQL mixes up the indexes that it has made for a CTE.
	runsOnce bool
	// types are those of the client's parameters, as this twin's executions last had them.
	types []byte
}

// twinBudget shares the server's max_prepared_stmt_count with the applications.
type twinBudget struct {
	limit int64
	held  atomic.Int64
	// pausedUntil is a time since started.
	pausedUntil atomic.Int64
}

func (b *twinBudget) paused() bool {
	until := b.pausedUntil.Load()
	return until != 0 && int64(time.Since(started)) < until
}

func (b *twinBudget) pause() { b.pausedUntil.Store(int64(time.Since(started) + twinPause)) }

func (b *twinBudget) take() bool {
	if b.paused() {
		return false
	}
	if b.held.Add(1) > b.limit {
		b.held.Add(-1)
		return false
	}
	return true
}

// runTwin reports whether the client has had its answer.
func (c *connection) runTwin(r *request, rewrite *Rewrite) (answered bool, err error) {
	p := r.prepared
	if _, err := c.session.State(); err != nil {
		c.outcome.Fallback = fallbackState
		return false, nil // The original runs instead, or the session's failure is passed on.
	}
	if !c.session.mariaDB && p.convertsParameter() {
		c.outcome.Fallback = fallbackParameters
		return false, nil
	}
	t, err := c.findTwin(p, rewrite)
	if t == nil || err != nil {
		return false, err
	}
	if sent, err := c.executeTwin(p, t, rewrite); err != nil || !sent {
		return false, err
	}
	cursor := wire.OpensCursor(r.payload)
	if cursor {
		// A cursor has a temporary table of its own, which gives both texts their types.
		rewrite = &Rewrite{SQL: rewrite.SQL, Params: rewrite.Params, Original: rewrite.Original, Rewritten: rewrite.Rewritten, Confirm: rewrite.Confirm}
	}
	held, err := c.holdResult(t.definitions, cursor)
	if err != nil {
		return false, err
	}
	if len(held.definitions) > 0 {
		t.definitions = held.definitions
	}
	if answered, err = c.passRewritten(held, rewrite); err != nil {
		return answered, err
	}
	if !answered {
		return false, c.closeTwin(p, t)
	}
	p.lastRun, t.hasCursor = t, cursor && c.outcome.ErrorCode == 0 && c.session.status.Has(wire.CursorExists)
	if p.cache != nil && c.sawColumns {
		p.cache.overwritten = true
	}
	return true, nil
}

// findTwin returns nil, and says why in the outcome, if no twin can be had.
func (c *connection) findTwin(p *prepared, rewrite *Rewrite) (*twin, error) {
	sql := rewrite.SQL
	if i := slices.IndexFunc(p.twins, func(t *twin) bool { return t.sql == string(sql) }); i >= 0 {
		t := p.twins[i]
		if !t.runsOnce && t.followTypes(p, rewrite) {
			return t, nil
		}
		if err := c.closeTwin(p, t); err != nil {
			return nil, err
		}
	}
	if len(p.twins) == mostTwinsEach {
		if err := c.closeTwin(p, p.twins[0]); err != nil {
			return nil, err
		}
	}
	budget := &c.server.twins
	if !budget.take() {
		c.outcome.Fallback = fallbackTwinLimit
		return nil, nil
	}
	header, definitions, err := c.session.prepare(sql)
	if err != nil {
		budget.held.Add(-1)
		c.noteRefusedTwin(err)
		return nil, nil
	}
	t := &twin{sql: string(sql), id: header.ID, markers: header.Params, definitions: definitions, types: make([]byte, p.markers)}
	t.runsOnce = c.session.mariaDB || sqltext.MayHaveCTE(sql)
	t.followTypes(p, rewrite)
	p.twins = append(p.twins, t)
	c.statements.twins++
	c.statements.lastIsTwin = true
	return t, nil
}

func (c *connection) noteRefusedTwin(err error) {
	refusal, refused := errors.AsType[*session.ServerError](err)
	switch {
	case c.session.failure != nil:
	case !refused:
		c.outcome.Fallback = fallbackTooLong
	case refusal.Code == mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED:
		c.server.twins.pause()
		c.outcome.Fallback = fallbackTwinLimit
	default:
		c.outcome.Fallback, c.outcome.FallbackCode = fallbackError, refusal.Code
	}
}

// executeTwin sends the client's parameters in the twin's order.
func (c *connection) executeTwin(p *prepared, t *twin, rewrite *Rewrite) (sent bool, err error) {
	params, ok := mapParams(p, rewrite)
	if !ok || len(rewrite.Params) != t.markers {
		c.outcome.Fallback = fallbackParameters
		return false, nil
	}
	execution := wire.Execute{ID: t.id, Flags: p.execution.Flags, Params: params}
	payload := execution.Append(nil, t.markers, c.capabilities)
	if !c.session.fits(len(payload)) {
		c.outcome.Fallback = fallbackTooLong
		return false, nil
	}
	for marker, param := range rewrite.Params {
		for _, held := range p.longData.chunks {
			if held.param != param.Source {
				continue
			}
			if err := c.sendLongData(t.id, marker, held.data); err != nil {
				return false, err
			}
		}
	}
	return true, c.backend.command(payload)
}

// mapParams returns the twin's parameters, followed by the query attributes.
func mapParams(p *prepared, rewrite *Rewrite) ([]wire.Param, bool) {
	own, attributes := p.execution.Params[:p.markers], p.execution.Params[p.markers:]
	params := make([]wire.Param, 0, len(rewrite.Params)+len(attributes))
	for _, mapped := range rewrite.Params {
		if mapped.Source >= len(own) {
			return nil, false
		}
		if mapped.Source >= 0 {
			params = append(params, own[mapped.Source])
			continue
		}
		// A computed value need not fit the type of the one it came from.
		mapped.Value.WireType = 0
		computed, err := wire.ParamOf(mapped.Value)
		if err != nil {
			return nil, false
		}
		params = append(params, computed)
	}
	return append(params, attributes...), true
}

// leaveTwin closes the cursor of the last execution, as a new one or a reset does.
func (c *connection) leaveTwin(p *prepared) error {
	t := p.lastRun
	if t == nil || !t.hasCursor {
		return nil
	}
	t.hasCursor = false
	if err := c.backend.command(wire.AppendStatementCommand(nil, mysql.COM_STMT_RESET, t.id)); err != nil {
		return err
	}
	_, err := c.backend.Take(mostDefinitionBytes)
	return err
}

func (c *connection) closeTwin(p *prepared, t *twin) error {
	p.twins = slices.DeleteFunc(p.twins, func(other *twin) bool { return other == t })
	if p.lastRun == t {
		p.lastRun = nil
	}
	c.statements.twins--
	defer c.server.twins.held.Add(-1)
	return c.closeOnServer(t.id)
}

func (c *connection) closeOnServer(id uint32) error {
	return c.backend.command(wire.AppendStatementCommand(nil, mysql.COM_STMT_CLOSE, id))
}

// evictTwins closes every twin that no cursor needs.
func (c *connection) evictTwins() error {
	for _, p := range c.statements.byID {
		for _, t := range slices.Clone(p.twins) {
			if t.hasCursor {
				continue
			}
			if err := c.closeTwin(p, t); err != nil {
				return err
			}
		}
	}
	return nil
}

// forwardPrepare sends a client's prepare, and leaves the answer unconsumed.
// If the server has no statement left while twins hold some, they give way.
func (c *connection) forwardPrepare(payload []byte) error {
	const firstWait, longestWait = 2 * time.Millisecond, 256 * time.Millisecond
	budget := &c.server.twins
	crowded := budget.held.Load() > 0
	err := c.forward()
	for wait := firstWait; err == nil && wait <= longestWait; wait *= 2 {
		var packet wire.Packet
		if packet, err = c.nextPacket(); err != nil || !packet.IsError() ||
			packet.ErrorCode() != mysql.ER_MAX_PREPARED_STMT_COUNT_REACHED {
			break
		}
		if crowded = crowded || budget.held.Load() > 0; !crowded {
			break
		}
		if err = c.backend.Skip(); err == nil {
			err = c.evictAllTwins()
		}
		// The server does not answer a close, so other connections' take a moment.
		time.Sleep(wait)
		if err == nil {
			err = c.backend.command(payload)
		}
	}
	return err
}

// evictAllTwins reaches the idle connections. Each busy one sees the pause
// when its command ends.
func (c *connection) evictAllTwins() error {
	c.stepAside()
	c.server.twins.pause()
	c.server.complain("the server's max_prepared_stmt_count is reached: prepared statements run unrewritten for a minute")
	for _, other := range c.server.openConnections() {
		if other.busy.TryLock() {
			other.backend.socket.guest = true
			_ = other.evictTwins() // Its own goroutine finds a lost connection.
			other.backend.socket.guest = false
			other.busy.Unlock()
		}
	}
	return c.evictTwins()
}
