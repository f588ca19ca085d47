package difftest

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/proxy"
)

// trace is what the proxy did with one statement.
type trace struct {
	decision *optimizer.Decision
	hit      bool
	// sent is the rewritten text, and plan its plan, if one was admitted.
	sent string
	plan *optimizer.Plan
	// fallback says why the rewritten text did not give the answer.
	fallback     string
	fallbackCode uint16
}

func (t *trace) rewritten() bool { return t.plan != nil && t.fallback == "" }

// planner joins the optimizer to the relay for one connection, and tells what it did.
type planner struct {
	optimizer *optimizer.Optimizer
	conn      session.Conn
	request   optimizer.Request
	worker    *shadow.Worker

	// enabled is set only while a query is being tried.
	enabled atomic.Bool
	// checksDefinitions is mostly off. No DDL runs in a round, and the check costs a third of the server's time.
	checksDefinitions atomic.Bool

	// mu is held from Advise to Finish, which comes after the client has its answer.
	mu   sync.Mutex
	last trace
}

func (p *planner) Open(conn session.Client) proxy.Adviser {
	p.conn = conn
	return p
}

func (*planner) Close() {}

func (p *planner) Advise(statement *proxy.Statement) *proxy.Rewrite {
	p.mu.Lock()
	p.last = trace{}
	if !statement.Eligible || !p.enabled.Load() {
		return nil
	}
	p.request.Reset(statement.SQL, statement.Dialect, statement.Params)
	p.request.Prepared = statement.Prepared
	conn := p.conn
	if !p.checksDefinitions.Load() {
		conn = struct{ session.Conn }{conn} // The optimizer checks them only on a session.Client.
	}
	p.last.decision, p.last.hit = p.optimizer.Decide(&p.request, p.placeToPlan(conn))
	plan := p.last.decision.Chosen()
	if plan == nil {
		return nil
	}
	rewrite, refusal := plan.Admit(&p.request, conn, !p.last.hit)
	if refusal != "" {
		return nil
	}
	p.last.plan, p.last.sent = plan, string(rewrite.SQL)
	return new(proxy.Rewrite(rewrite))
}

// placeToPlan follows the dispatcher, which keeps planning off a connection that vtgate might drop for it.
func (p *planner) placeToPlan(client session.Conn) session.Conn {
	if !p.optimizer.PlansApart() {
		return client
	}
	state, err := client.State()
	if p.request.Borrowed = err == nil; err != nil {
		return client
	}
	return p.worker.StandIn(context.Background(), state)
}

func (p *planner) Finish(_ *proxy.Statement, outcome *proxy.Outcome) {
	p.last.fallback, p.last.fallbackCode = outcome.Fallback, outcome.FallbackCode
	p.mu.Unlock()
}

// take returns the trace of the statement that was last answered, once.
func (p *planner) take() trace {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := p.last
	p.last = trace{}
	return last
}
