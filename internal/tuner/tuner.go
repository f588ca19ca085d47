// Package tuner searches for a shape's fastest recipe by running candidates.
//
// A search records the original's answer once, and then takes the most promising
// move from its frontier: other rule steps, or other hints, on top of a recipe
// that it has run. A move that wins becomes the base of further moves, which is
// how winners combine. Each run is stopped once it cannot beat the best, so a
// search gets cheaper as it succeeds. The winner is only handed to the registry,
// and reaches clients on the same fresh proof as any other recipe.
package tuner

import (
	"context"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
)

// Config says how far searches go.
type Config struct {
	// Timeout limits each statement. A shape whose original takes longer is not searched.
	Timeout time.Duration
	// MinSpeedup is the least gain that is worth a proof.
	MinSpeedup float64
	// Patience is how many runs in a row may bring no gain.
	Patience int
	// OffersEarly makes each clear winner a candidate of its shape, and not only the last.
	OffersEarly bool
}

// Tuner holds what its searches share. It and they are for one goroutine.
type Tuner struct {
	optimizer  *optimizer.Optimizer
	config     Config
	experience experience
	// tamper lets tests spoil each candidate's text, as a wrong rule would.
	tamper func(sql []byte) []byte
}

// New returns a tuner without experience.
func New(planner *optimizer.Optimizer, config Config) *Tuner {
	return &Tuner{optimizer: planner, config: config}
}

// Call is a statement with its literals, and the session that it ran in.
type Call struct {
	Statement shadow.Statement
	State     *session.State
}

// MostCalls is how many sets of literals a search keeps.
const MostCalls = 4

func (c Call) request() *optimizer.Request {
	request := &optimizer.Request{Borrowed: true}
	request.Reset(c.Statement.SQL, c.State.Dialect(), c.Statement.Params)
	return request
}

const slowToPlan = optimizer.Objection("the server takes longer than the time-out to plan it")

// inLab does the planner's work for a call within a limit, since MySQL may run whole subqueries for an EXPLAIN.
func inLab[T any](ctx context.Context, t *Tuner, worker *shadow.Worker, call Call, limit time.Duration, work func(optimizer.Lab) (T, error)) (T, error) {
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	result, err := work(t.optimizer.Lab(call.request(), worker.StandIn(limited, call.State)))
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		err = slowToPlan
	}
	return result, err
}

// decide returns the decision that a client's call would get.
func (t *Tuner) decide(ctx context.Context, worker *shadow.Worker, shape *registry.Shape, call Call) (*optimizer.Decision, *optimizer.Request, error) {
	ctx, cancel := context.WithTimeout(ctx, t.config.Timeout)
	defer cancel()
	known := optimizer.Known{Revision: shape.Revision()}
	known.Recipes = shape.Replayable()
	request, conn := call.request(), worker.StandIn(ctx, call.State)
	decision, _ := t.optimizer.DecideWith(request, conn, known)
	return decision, request, conn.Err()
}

func (t *Tuner) trial(subject optimizer.Subject, call Call) *shadow.Trial {
	return &shadow.Trial{
		Original: call.Statement, State: call.State, Server: subject.Server, Tables: subject.Tables, Determinism: subject.Determinism,
		Timeout: t.config.Timeout, StopLosers: true,
	}
}
