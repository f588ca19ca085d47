package tuner

import (
	"bytes"
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqltext"
)

type phase uint8

const (
	// recording runs the original, searching the candidates, and confirming the winner on the other calls.
	recording phase = iota
	searching
	confirming
	done
)

// Search is the work on one shape. It holds the calls' literals, and stores none.
type Search struct {
	tuner *Tuner
	shape *registry.Shape
	// calls starts with the one that candidates are run on.
	calls []Call
	phase phase
	log   registry.Search

	subject  optimizer.Subject
	tables   []schema.Name
	baseline shadow.Baseline
	// recorded counts the calls whose original has been run, and warnings is what the server says of it.
	recorded, warnings int
	// hintsOnly says that the answer is empty, which can prove no rule.
	hintsOnly bool

	frontier []*move
	// winners starts with the original, and each is faster than the one before.
	winners  []*node
	recipes  map[string]bool
	plans    map[uint64]bool
	outcomes map[string]float64
	counts   optimizer.Counts
	// preparing is how long it has lately taken to make a candidate and have it explained.
	preparing time.Duration
	// idle counts the runs since the last gain, and confirmed the other calls that the winner has passed.
	idle, confirmed int
	// failures counts the steps in a row that met an error, and setbacks is the last search's figure.
	failures, setbacks int
	// offered is the last winner that the shape has among its candidates, and found the one that the search ended with.
	offered, found *node
	// goesOn says that the search goes on once its winner so far is confirmed.
	goesOn bool
	// refuted says that a candidate gave another answer.
	refuted bool
	// drifts says that an answer may differ from the recorded one and be right, as when the data changes.
	drifts bool
}

// Begin returns a search that has done nothing yet.
func (t *Tuner) Begin(shape *registry.Shape, call Call) *Search {
	return &Search{
		tuner: t, shape: shape, calls: []Call{call}, setbacks: shape.SearchSetbacks(),
		recipes: map[string]bool{}, plans: map[uint64]bool{}, outcomes: map[string]float64{}, counts: optimizer.Counts{},
	}
}

// AddCall gives the search another set of literals to confirm its winner on, if it has room for one.
func (s *Search) AddCall(call Call) {
	isSame := func(other Call) bool {
		return bytes.Equal(other.Statement.SQL, call.Statement.SQL) &&
			slices.EqualFunc(other.Statement.Params, call.Statement.Params, func(a, b sqltext.Value) bool { return bytes.Equal(a.Raw, b.Raw) })
	}
	if len(s.calls) < MostCalls && !slices.ContainsFunc(s.calls, isSame) {
		s.calls = append(s.calls, call)
	}
}

// Done reports whether the search has ended. Its winner, if any, is then a candidate of the shape.
func (s *Search) Done() bool { return s.phase == done }

// Log returns what has been tried so far.
func (s *Search) Log() registry.Search { return s.log }

// Found reports whether the search has ended with a winner.
func (s *Search) Found() bool { return s.found != nil }

func (s *Search) best() *node { return s.winners[len(s.winners)-1] }

// Promise rates the next step against those of other searches. A step takes
// about as long as a call does, so what it can save for its time goes by the
// shape's calls, and not by how slow it is. The slowest are held back, or a few
// would take all the time. The caller multiplies it by the shape's Weight.
func (s *Search) Promise() float64 {
	const overhead, patience = 20 * time.Millisecond, 12
	if s.phase != searching {
		return 10
	}
	_, promise := s.next()
	took := s.best().time
	step := took + max(overhead, s.preparing)
	return promise / (1 + float64(s.idle)/patience) * float64(took) / float64(step) / math.Sqrt(1+4*step.Seconds())
}

// Weight is what a shape's calls count for. The root keeps the last hopes of a
// frequent shape from coming before the first tries of all others.
func Weight(calls uint64) float64 { return math.Sqrt(float64(calls)) }

// Cost returns how long the next step should take at most, or 0 if that is unknown.
func (s *Search) Cost() time.Duration {
	switch s.phase {
	case searching:
		if at, promise := s.next(); promise > 0 && s.frontier[at].action == rematch {
			return min(s.rematchTime(), s.tuner.config.Timeout)
		}
		return 3 * s.best().time
	case confirming:
		return s.baseline.Time + s.best().time
	}
	return 0
}

// Step does one piece of work, which is a few statements at most. After an
// error, which is the connection's or ctx's, it may be called again.
func (s *Search) Step(ctx context.Context, worker *shadow.Worker) (err error) {
	const mostFailures = 5
	start := time.Now()
	switch {
	case s.phase == done:
		return nil
	case !s.shape.MaySearch():
		s.giveUp("the shape is pinned, blocked or quarantined, or has a proposal")
	case s.phase == recording:
		err = s.record(ctx, worker)
	case s.phase == searching:
		err = s.search(ctx, worker)
	default:
		err = s.confirm(ctx, worker)
	}
	if err == nil {
		s.failures = 0
	} else if !errors.Is(ctx.Err(), context.Canceled) {
		if s.failures++; s.failures == mostFailures {
			s.giveUp("for the proxy's account, " + shadow.Describe(err))
		}
	}
	s.log.Time, s.log.Seconds = time.Now(), s.log.Seconds+time.Since(start).Seconds()
	s.shape.NoteSearch(s.log)
	return err
}

func (s *Search) end(result string) {
	s.log.Finished = s.log.Finished || s.phase != confirming
	s.phase, s.log.Result = done, result
	s.frontier, s.baseline.Answer = nil, nil
}

// giveUp ends the search for a cause that may pass, so that the shape soon has another.
func (s *Search) giveUp(cause string) {
	s.end(cause)
	s.log.Finished, s.log.Setbacks = false, s.setbacks+1
}

// objection returns the words for an error that would come again, or "".
func objection(err error) string {
	if why, ok := errors.AsType[optimizer.Objection](err); ok {
		return string(why)
	}
	if errors.Is(err, account.ErrTimeLimit) {
		return "the original outlasts the time-out"
	}
	if _, refused := errors.AsType[*session.ServerError](err); refused && !errors.Is(err, shadow.ErrNoSession) && !errors.Is(err, account.ErrGaveWay) {
		return shadow.Describe(err)
	}
	return ""
}

// record runs the original on one call after another, until one has an answer with rows.
func (s *Search) record(ctx context.Context, worker *shadow.Worker) error {
	s.calls[0], s.calls[s.recorded] = s.calls[s.recorded], s.calls[0]
	err := s.takeBaseline(ctx, worker)
	if err != nil && objection(err) == "" {
		s.calls[0], s.calls[s.recorded] = s.calls[s.recorded], s.calls[0]
		return err
	}
	if err != nil { // A grant may be given, or a table made.
		s.giveUp(objection(err))
		return nil
	}
	if s.recorded+1 < len(s.calls) && s.baseline.Trivial {
		s.recorded++
		return nil
	}
	if s.log.OriginalSeconds = s.baseline.Time.Seconds(); s.baseline.Time < 2*leastSaving {
		s.end("it is too quick to gain")
		return nil
	}
	return s.seed(ctx, worker)
}

func (s *Search) takeBaseline(ctx context.Context, worker *shadow.Worker) (err error) {
	if s.subject, err = inLab(ctx, s.tuner, worker, s.calls[0], s.tuner.config.Timeout, optimizer.Lab.Subject); err != nil {
		return err
	}
	trial := s.tuner.trial(s.subject, s.calls[0])
	if s.baseline, err = worker.Record(ctx, trial); err != nil || s.baseline.Time > time.Second {
		return err
	}
	// The first run may have read its pages from disk, which would flatter every candidate.
	again, err := worker.Record(ctx, trial)
	if err == nil {
		s.baseline.Answer, s.baseline.Time = again.Answer, min(s.baseline.Time, again.Time)
	}
	return err
}

// seed starts from the original, and from the plans that clients could get without a search.
func (s *Search) seed(ctx context.Context, worker *shadow.Worker) error {
	original := &node{recipe: &recipe.Recipe{Source: recipe.FromSearch}, statement: s.calls[0].Statement, time: s.baseline.Time}
	s.winners = []*node{original}
	made, err := inLab(ctx, s.tuner, worker, s.calls[0], s.limit(), original.make)
	if err != nil && objection(err) == "" {
		return err
	}
	decision, _, err := s.tuner.decide(ctx, worker, s.shape, s.calls[0])
	if err != nil {
		return err
	}
	s.phase, s.hintsOnly, s.warnings = searching, s.baseline.Trivial, made.Warnings
	s.recipes[original.recipe.ID()], s.plans[made.Plan], original.cost = true, true, made.Cost
	for _, table := range s.subject.Tables {
		s.tables = append(s.tables, schema.Name{Schema: table.Schema, Table: table.Name})
	}
	for i, plan := range decision.Plans {
		if r := plan.Recipe; (r.Source == recipe.FromRules || r.Source == recipe.FromSearch) && (len(r.Steps) == 0 || !s.hintsOnly) {
			prior := 20 - float64(i)
			if r.Source == recipe.FromSearch { // It has won before, here or where it was imported from.
				prior = 21
			}
			s.push(&move{recipe: &recipe.Recipe{Source: recipe.FromSearch, Steps: r.Steps, Hints: r.Hints}, prior: prior})
		}
	}
	s.open(original, 4)
	return nil
}

// limit bounds the work before a run.
func (s *Search) limit() time.Duration {
	return min(3*s.best().time+2*time.Second, s.tuner.config.Timeout)
}

func (n *node) make(lab optimizer.Lab) (optimizer.Made, error) { return lab.Make(n.recipe) }

func (s *Search) search(ctx context.Context, worker *shadow.Worker) error {
	at, promise := s.next()
	if promise < leastPromise || s.idle >= s.tuner.config.Patience || s.best().time < 2*leastSaving {
		s.log.Finished = true
		s.Stop()
		return nil
	}
	if s.hasNews() {
		s.phase, s.goesOn = confirming, true
		return nil
	}
	m := s.frontier[at]
	s.frontier = slices.Delete(s.frontier, at, at+1)
	err := s.take(ctx, worker, m)
	switch {
	case err == nil:
	case objection(err) != "":
		s.log.Skipped++
		return nil
	default:
		s.push(m)
	}
	return err
}

func (s *Search) take(ctx context.Context, worker *shadow.Worker, m *move) error {
	if m.action == rematch {
		return s.rematch(ctx, worker, m.rival)
	}
	start := time.Now()
	made, err := inLab(ctx, s.tuner, worker, s.calls[0], s.limit(), func(lab optimizer.Lab) (*optimizer.Made, error) { return s.prepare(lab, m) })
	if m.action != recount {
		s.preparing += (time.Since(start) - s.preparing) / 4
	}
	if err != nil || made == nil {
		return err
	}
	if s.putsOff(m, made) {
		s.push(m)
		return nil
	}
	if err := s.measure(ctx, worker, m, made); err != nil {
		return err
	}
	s.recipes[m.recipe.ID()], s.plans[made.Plan] = true, true
	return nil
}

// prepare does the part of a move that needs no run, and returns the candidate if there is one to run.
func (s *Search) prepare(lab optimizer.Lab, m *move) (*optimizer.Made, error) {
	switch m.action {
	case expandHints:
		return nil, lab.Survey(m.base.recipe, func(survey optimizer.Survey) { s.push(hintMoves(m.base, survey)...) })
	case expandSteps:
		chains, err := lab.Chains(m.base.recipe.Steps)
		s.push(chainMoves(m.base, chains)...)
		return nil, err
	case recount:
		return nil, lab.Recount(m.base.recipe.Steps, s.counts, 2*s.best().time, func(survey optimizer.Survey) { s.push(countedMoves(m.base, survey)...) })
	case hintAndRun:
		hints, err := lab.Hints(m.recipe.Steps)
		if err != nil || len(hints) == 0 {
			return nil, err
		}
		m.action, m.recipe.Hints = run, hints
	}
	if s.recipes[m.recipe.ID()] {
		return nil, nil
	}
	made := m.made
	if made == nil {
		fresh, err := lab.Make(m.recipe)
		if err != nil {
			return nil, err
		}
		made = &fresh
	}
	switch {
	case made.Warnings > s.warnings:
		return nil, optimizer.Objection("the server warns of it")
	case s.plans[made.Plan]:
		return nil, optimizer.Objection("the server would run it like another")
	}
	return made, nil
}
