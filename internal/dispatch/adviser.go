package dispatch

import (
	"bytes"
	"cmp"
	"time"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/telemetry"
	"github.com/planwright/planwright/proxy"
)

// reasonNoStore is the one reason for not sending a rewrite that is neither the optimizer's nor the registry's.
const reasonNoStore = "store_unavailable"

// adviser follows one client connection.
type adviser struct {
	*Dispatcher
	conn     session.Client
	recorder *telemetry.Conn
	request  optimizer.Request
	rewrite  proxy.Rewrite
	report   telemetry.Statement
	call     call
	// lastLimited is the shape of the last SELECT, if a rewrite may move its LIMIT.
	lastLimited *registry.Shape
	// tuningState and tuningTables are set if the call is wanted for a search.
	tuningState  *session.State
	tuningTables []*schema.Table
	// relayed is the buffer of countRelayed.
	relayed sqltext.Lexed
	// strayed says that the connection was found on another server than the catalog's.
	strayed bool
}

// call is what Advise leaves for Finish.
type call struct {
	// decision is set if it has plans. position is the one that leads, and sent says that the relay was given it.
	decision *optimizer.Decision
	position int
	sent     bool
	// state is set if the call may go to a worker: to be planned if there is no
	// decision, and else to be compared if need says so.
	state     *session.State
	need      registry.Need
	recording *shadow.Recording
}

// Advise implements proxy.Adviser.
func (a *adviser) Advise(s *proxy.Statement) *proxy.Rewrite {
	if a.lastLimited != nil {
		a.noteFoundRows(s)
	}
	rewrite := a.advise(s)
	// The catalog has the new definition by now, and the client's locks keep it from changing again.
	if a.report.Reason == optimizer.DefinitionChanged {
		rewrite = a.advise(s)
	}
	if c := &a.call; rewrite == nil && c.state != nil && a.wantsRecording() {
		c.recording = new(shadow.Recording)
		s.Recorder = c.recording
	}
	return rewrite
}

func (a *adviser) wantsRecording() bool {
	unplanned := a.call.decision == nil
	// Behind a gateway, only a client's own call shows a slow original's columns.
	return unplanned && a.optimizer.PlansApart() || (unplanned || a.call.need != registry.NoNeed) && a.report.Shape.MayTake(worthRecording)
}

// noteFoundRows looks at a statement that follows a SELECT whose LIMIT a rewrite may move.
func (a *adviser) noteFoundRows(s *proxy.Statement) {
	if sqltext.MayReadFoundRows(s.SQL, s.Dialect) {
		a.lastLimited.NoteFoundRows()
	}
	if s.Eligible {
		a.lastLimited = nil
	}
}

func (a *adviser) advise(s *proxy.Statement) *proxy.Rewrite {
	a.call, a.tuningState = call{}, nil
	a.report = telemetry.Statement{Reason: s.Ineligible}
	if !s.Eligible || a.follow().Mode == registry.Passthrough {
		return nil
	}
	if !a.registry.Loaded() {
		a.report.Reason = reasonNoStore
		return nil
	}
	a.request.Reset(s.SQL, s.Dialect, s.Params)
	a.request.Prepared = s.Prepared
	a.report.Outcome, a.report.Cache = registry.LeftAlone, telemetry.CacheHit
	decision := a.optimizer.Lookup(&a.request, a.conn)
	if decision == optimizer.OnOtherServer {
		a.noteOtherServer()
	} else if decision != nil && decision.Digest != "" {
		a.report.Shape = a.registry.Open(registry.Identity{Digest: decision.Digest, Database: decision.Database, Text: decision.Text})
		if decision.ExpireBefore(a.report.Shape.Revision()) {
			decision = nil
		}
	}
	if decision == nil {
		if decision = a.miss(); decision == nil {
			return nil
		}
	}
	a.report.Plan, a.report.Reason = decision.Refusal, decision.Reason
	a.considerTuning(s, decision)
	if len(decision.Plans) == 0 {
		return nil
	}
	start := time.Now()
	rewrite := a.offer(s, decision)
	a.report.Planning += time.Since(start)
	return rewrite
}

// miss handles a call that has no cached decision, and returns nil unless it plans it.
func (a *adviser) miss() *optimizer.Decision {
	start := time.Now()
	defer func() { a.report.Planning = time.Since(start) }()
	a.report.Cache, a.report.Reason = telemetry.CacheMiss, optimizer.NotPlanned
	state, err := a.conn.State() // Lookup has read it, unless the decision was outdated.
	if err != nil {
		return nil
	}
	shape := a.shapeOf(&a.request, state.Database)
	a.report.Shape, a.report.Reason = shape, cmp.Or(shape.RuledOut(), a.report.Reason)
	switch where := shape.WhereToPlan(); {
	case where == registry.Nowhere && !a.options.Optimizer.Force:
		a.report.Reason = optimizer.NoRewrite
		return nil
	case a.optimizer.PlansApart():
		if !a.conn.MayHide() {
			a.call.state = state
		}
		return nil
	// A connection that may have a temporary table plans by itself: a worker would
	// read the table of the same name, on which the client may have no rights.
	case where == registry.Background && !a.conn.MayHide():
		a.call.state = state
		return nil
	}
	a.conn.StepAside()
	decision, hit := a.decideFor(shape, &a.request, a.conn)
	if hit {
		a.report.Cache = telemetry.CacheHit
	}
	return decision
}

// offer handles a statement that has rewrites.
func (a *adviser) offer(s *proxy.Statement, decision *optimizer.Decision) *proxy.Rewrite {
	shape, c := a.report.Shape, &a.call
	if decision.Limited {
		a.lastLimited = shape
	}
	inherit(shape, &a.request, decision.Database)
	choice := shape.Choose(&decision.Offer, a.request.Literals())
	c.decision, c.position = decision, choice.Position
	plan := decision.Plans[choice.Position]
	a.report.Outcome, a.report.Reason, a.report.Plan = registry.Held, choice.Reason, plan.Description
	if a.canCompare(shape, decision, s.Params) {
		a.considerComparing(choice.Need)
	}
	switch choice.Reason {
	case registry.ReasonNotChosen:
		a.report.Reason = cmp.Or(decision.Reason, choice.Reason)
	case "":
		rewrite := a.admit(plan)
		if rewrite != nil && choice.OnTrust {
			shape.NoteBorrowed(&decision.Offer, choice.Position)
		}
		return rewrite
	}
	return nil
}

func (a *adviser) admit(plan *optimizer.Plan) *proxy.Rewrite {
	admitted, reason := plan.Admit(&a.request, a.conn, a.report.Cache == telemetry.CacheMiss)
	if reason != "" {
		if reason == optimizer.SetAside || reason == optimizer.RewriteRejected {
			a.report.Shape.NoteLapsed(plan.ID, "it failed on a client's connection, and is set aside for some minutes")
		}
		a.report.Outcome, a.report.Reason, a.call = registry.LeftAlone, reason, call{}
		return nil
	}
	a.call.sent, a.rewrite = true, proxy.Rewrite(admitted)
	if a.options.tamper != nil {
		a.rewrite.SQL = a.options.tamper(a.rewrite.SQL)
	}
	return &a.rewrite
}

// considerComparing keeps the session's state even if no comparison is wanted
// now, since this very call may turn out slow.
func (a *adviser) considerComparing(need registry.Need) {
	c := &a.call
	if a.samples(need) && a.hasRoom(a.comparisons, a.comparisons.slotOf(c.decision.Digest, c.decision.Offer.Band), need) {
		// The worker would read the table that the client's temporary one hides.
		if a.conn.MayHide() && c.decision.Hidden(a.conn) {
			return
		}
		c.need = need
	}
	c.state, _ = a.conn.State() // Without it there is no comparison.
}

// Finish implements proxy.Adviser.
func (a *adviser) Finish(s *proxy.Statement, outcome *proxy.Outcome) {
	r, c := &a.report, &a.call
	r.SQL, r.Dialect, r.TraceParent, r.Prepared, r.Database = s.SQL, s.Dialect, s.TraceParent, s.Prepared, a.conn.LastDatabase()
	r.Backend, r.Rows, r.ErrorCode, r.FallbackCode = outcome.Backend, outcome.Rows, outcome.ErrorCode, outcome.FallbackCode
	if c.decision != nil {
		a.noteOutcome(outcome)
	} else if !s.Eligible {
		a.countRelayed(s, outcome)
	}
	link := a.recorder.Record(r)
	if c.state != nil && (outcome.ErrorCode == 0 || c.sent && c.need == registry.Urgent && engine.IsInterruption(outcome.ErrorCode)) && outcome.Fallback == "" {
		a.submit(s, outcome, link)
	}
	a.offerForTuning(s, outcome)
	a.observe(r.Shape, s, outcome)
	r.SQL, r.TraceParent, a.call = nil, nil, call{}
	a.request.Reset(nil, s.Dialect, nil)
}

func (a *adviser) noteOutcome(outcome *proxy.Outcome) {
	c, shape, sent := &a.call, a.report.Shape, -1
	if outcome.Fallback != "" {
		a.report.Outcome, a.report.Reason = registry.FellBack, outcome.Fallback
		// The other reasons lie in the moment, and an error that the original met too in the call.
		if outcome.Fallback == "error" && outcome.ErrorCode == 0 || outcome.Fallback == "columns" {
			c.decision.Plans[c.position].SetAside()
		}
		return
	}
	if c.sent {
		a.report.Outcome, sent = registry.Rewritten, c.position
	}
	// A statement that was killed or timed out took at least so long.
	measured := outcome.ErrorCode == 0 || c.sent && engine.IsInterruption(outcome.ErrorCode)
	if measured && shape.Timed(&c.decision.Offer, sent, a.request.Literals(), outcome.Backend) && a.wants(registry.Urgent) {
		c.need = registry.Urgent
	}
}

func (a *adviser) submit(s *proxy.Statement, outcome *proxy.Outcome, link telemetry.Link) {
	c, shape := &a.call, a.report.Shape
	j, q := job{shape: shape, rating: rating{need: c.need, worth: shape.ServerTime()}}, a.comparisons
	switch {
	case c.decision == nil:
		q, j.slot, j.rating.need = a.plans, a.plans.slotOf(shape.Digest(), ""), registry.Unproven
		if !a.hasRoom(q, j.slot, registry.Unproven) {
			return
		}
	case c.need == registry.NoNeed && !a.bringsRows(outcome):
		return
	default:
		j.offer, j.slot = &c.decision.Offer, q.slotOf(shape.Digest(), c.decision.Offer.Band)
		if c.need == registry.NoNeed && (a.conn.MayHide() || !a.hasRoom(q, j.slot, registry.Recheck)) {
			return
		}
	}
	j.statement = shadow.Statement{SQL: bytes.Clone(s.SQL), Params: s.Params.Clone(), Prepared: s.Prepared}
	j.state, j.literals, j.link = c.state, a.request.Literals(), link
	j.took, j.rewritten, j.hadRows = outcome.Backend, outcome.Rewritten, outcome.Rows > 0
	if c.recording != nil && c.recording.Complete() && j.took >= worthRecording {
		j.recording = c.recording
	}
	a.enqueue(q, new(j))
}

// bringsRows reports whether a proof that has seen only empty answers waits for just such a call.
func (a *adviser) bringsRows(outcome *proxy.Outcome) bool {
	return outcome.Rows > 0 && a.wants(registry.Unproven) && a.report.Shape.AwaitsRows(&a.call.decision.Offer, a.request.Literals())
}

// Close implements proxy.Adviser.
func (a *adviser) Close() { a.recorder.Close() }
