package advice

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/cost/cardinality"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/rewrite"
)

// example is one call, which stands for a part of its shape's time. Costs are the model's microseconds.
type example struct {
	*round
	reading
	shape *shape
	state *session.State
	conn  session.Conn
	model *cost.Model
	rows  *cardinality.Estimator
	// texts are the statement, and then the rewrites that the proxy might send for it.
	texts     []*query.Statement
	obstacles []obstacle
	// own are its candidates, and leads the columns that an index must start with to serve it.
	own   []*index
	leads map[lead]bool
	// reads has, for each use of a table, the columns that an index must hold to cover it.
	reads map[*table][]parts

	// direct is the cost of the server's plan, and now that of the best that the proxy
	// can get. ideal is the model's best, which may be out of reach.
	direct, now, ideal float64
	rewritten          bool
	// hintable says that the proxy may correct the server's plan.
	hintable bool
	// confined says that the client's own hint rules out a new index on one of its tables.
	confined bool
	// weight turns a cost into seconds of the workload, and calls is how many it stands for.
	weight, calls float64
	prices        map[string]price
}

type lead struct {
	table  *table
	column int
}

// price is the cost of the cheapest text, and of the client's own.
type price struct{ best, original float64 }

// errNoSearch is for a statement that has no table to search.
var errNoSearch = errors.New("it searches no table")

// examine binds and prices a call. The error says, without literals, why there is no advice for it.
func (r *round) examine(s *shape, c *call) (e *example, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			// A panic's own text could quote a literal.
			e, err = nil, fmt.Errorf("it could not be planned (%T)", cause)
		}
	}()
	e = &example{round: r, reading: read(c.sql, c.state), shape: s, leads: map[lead]bool{}, reads: map[*table][]parts{}, prices: map[string]price{}}
	if e.sql == "" {
		return nil, errNoSearch
	}
	e.conn = r.Connect(c.state)
	if e.state, err = e.conn.State(); err != nil {
		return nil, errors.New("its database or its settings could not be taken on")
	}
	original, err := e.bind()
	if err != nil {
		return nil, err
	}
	e.model, e.rows = cost.New(r.catalog.Snapshot, r.Settings.Cost).Supposing(r.catalog.supposes), cardinality.New(r.catalog.Snapshot, original.Server.Optimizer())
	r.catalog.suppose(nil)
	if missing := e.model.Estimate(original).Missing; missing != "" {
		for _, table := range original.Tables {
			r.awaitsStatistics = r.awaitsStatistics || table.View == nil && r.catalog.Of(table).Stats == nil
		}
		return nil, errors.New("the estimate lacks " + missing)
	}
	e.texts = []*query.Statement{original}
	e.blockUnusable(original)
	query.EachSelect(original.Root, groupForDistinct)
	e.asWritten = e.asWritten && facts.ServerFault(original) == ""
	e.hintable = hint.Obstacle(original) == ""
	e.own = e.candidates(original)
	if e.asWritten {
		e.addRewrite(func(*query.Statement) []*index { return nil })
		e.addRewrite(e.candidates)
	}
	e.ideal = e.price(nil).best
	e.askServer()
	return e, nil
}

// groupForDistinct turns a table's sorted DISTINCT into GROUP BY, as the servers
// do. The cost model sees only in that form that an index can spare the temporary table.
func groupForDistinct(block *query.Select) {
	if _, oneTable := block.From.(*query.Source); !oneTable || !block.Distinct || len(block.OrderBy) == 0 || block.Grouped() || block.Windowed() {
		return
	}
	var keys []query.Expr
	for _, key := range block.OrderBy {
		keys = append(keys, key.Expr)
	}
	for _, item := range block.Items {
		if !slices.ContainsFunc(keys, func(key query.Expr) bool { return query.Identical(key, item.Expr) }) {
			keys = append(keys, item.Expr)
		}
	}
	if len(keys) == len(block.Items) && !slices.ContainsFunc(keys, func(key query.Expr) bool { return query.AsColumn(key) == nil }) {
		block.Distinct, block.GroupBy = false, keys
	}
}

// askServer has the optimizer decide on the call, which prices the plans that EXPLAIN shows.
func (e *example) askServer() {
	request := &optimizer.Request{Borrowed: true}
	request.Reset([]byte(e.sql), e.state.Dialect(), nil)
	decision, _ := e.optimizer.Decide(request, e.conn)
	if e.now = e.ideal; decision.Costs.Missing == "" {
		e.now = cautious(decision.Costs.Unhinted())
	}
	e.direct = e.now
	if plan := decision.Chosen(); plan != nil {
		e.now = cautious(plan.Costs.Estimate)
		e.direct = e.now * max(plan.Description.EstimatedSpeedup, 1)
		e.rewritten = e.asWritten
	}
	if e.InUse != nil {
		e.rewritten = e.InUse(e.shape.digest)
	}
	if e.direct = max(e.direct, e.ideal); !e.rewritten {
		e.now = e.direct
	}
	if e.now = max(e.now, e.ideal); e.InUse != nil {
		e.direct = e.now // Live calls were timed as the proxy sent them.
	}
}

// cautious leans towards the worse case. A plan that hopes for an early match is
// cheap only if the hope comes true, and an index that needs no luck is worth more.
func cautious(estimate cost.Estimate) float64 {
	const lean, perStatement = 0.25, 50
	if estimate.Hinted == 0 {
		return perStatement
	}
	return perStatement + estimate.Hinted*math.Pow(max(estimate.Most/estimate.Hinted, 1), lean)
}

// costOf prices one text as if the indexes existed.
func (e *example) costOf(st *query.Statement, indexes []*index) float64 {
	e.catalog.suppose(indexes)
	if e.asWritten && e.hintable {
		return cautious(e.model.Estimate(st))
	}
	estimate, _ := e.model.Price(st, nil) // Only asking the server can fail.
	return cautious(estimate)
}

// rewriteMargin is what a rewrite must gain before the proxy would send it.
const rewriteMargin = 1.2

func (e *example) price(indexes []*index) price {
	indexes = slices.DeleteFunc(slices.Clone(indexes), func(x *index) bool { return !e.mayUse(x) })
	slices.SortFunc(indexes, func(a, b *index) int { return cmp.Compare(a.Name, b.Name) })
	var key strings.Builder
	for _, x := range indexes {
		key.WriteString(x.Name)
	}
	p, known := e.prices[key.String()]
	if !known {
		p.original = e.costOf(e.texts[0], indexes)
		p.best = p.original
		for _, rewritten := range e.texts[1:] {
			p.best = min(p.best, e.costOf(rewritten, indexes)*rewriteMargin)
		}
		e.prices[key.String()] = p
	}
	return p
}

func (e *example) mayUse(x *index) bool { return e.leads[lead{x.table, x.Parts[0].Column}] }

// cost is what the call would take through the proxy with the indexes. Unless
// they improve on the model's best plan, the server keeps the one that it has.
func (e *example) cost(indexes []*index) float64 {
	const noticed = 1.3
	best := e.price(indexes).best
	if best*noticed < e.ideal {
		return best
	}
	return e.now * best / e.ideal
}

// gains reports whether one cost is enough below another to be worth acting on.
// A call that took longer than its estimate stands to save more, too.
func (e *example) gains(before, after, speedup float64) bool {
	seconds := 1e-6
	if e.calls > 0 {
		seconds = max(seconds, e.weight/e.calls)
	}
	return before > after*speedup && (before-after)*seconds > e.Settings.Cost.MinGain.Seconds()
}

// addRewrite adds the rules' best text, if each text had the indexes that it is given.
func (e *example) addRewrite(indexesFor func(*query.Statement) []*index) {
	estimator := ruleEstimator{e, indexesFor}
	// The copy of the context has a budget of its own.
	original, context := *e.texts[0], *e.texts[0].Context
	original.Context = &context
	result := rewrite.Run(&original, rewrite.Options{Config: e.Settings.Rules, Estimator: estimator, Summaries: func() []*facts.Summary { return nil }})
	var best *query.Statement
	least := math.Inf(1)
	for _, st := range e.texts {
		least = min(least, estimator.Cost(st)/rewriteMargin)
	}
	for _, variant := range append(first(result.Alternatives, 2), result.Plain) {
		if c := estimator.Cost(variant.Statement) * math.Pow(rewriteMargin, float64(variant.Risks)); variant.Changed() && c < least && facts.RewriteFault(&original, variant.Statement) == "" {
			best, least = variant.Statement, c
		}
	}
	if best != nil {
		best.Context = e.texts[0].Context
		e.texts, e.own = append(e.texts, best), include(e.own, e.candidates(best)...)
	}
}

type ruleEstimator struct {
	*example
	indexesFor func(*query.Statement) []*index
}

func (r ruleEstimator) Cost(st *query.Statement) float64 { return r.costOf(st, r.indexesFor(st)) }
func (r ruleEstimator) Negligible(cost float64) bool     { return !r.gains(cost, 0, 1) }
func (ruleEstimator) HotKeys(*query.Column) []string     { return nil }
