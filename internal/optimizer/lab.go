package optimizer

import (
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/planwright/planwright/cost"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/hint"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/recipe"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/rewrite"
)

// Lab opens the planner's steps to a search by measurement, for one call. Each
// method binds the call afresh, and none touches the cache. An error is either
// an Objection or the connection's.
type Lab struct {
	optimizer *Optimizer
	request   *Request
	conn      session.Conn
}

// Objection says, without literals, why something cannot be made for a call.
type Objection string

func (o Objection) Error() string { return string(o) }

// objectionTo words why the binder declines a statement. Its detail alone may be a bare name.
func objectionTo(reason bind.Reason, detail string) Objection {
	if table, lacksDatabase := strings.CutPrefix(detail, "."); reason == bind.UnknownTable && lacksDatabase {
		return Objection("no database is chosen for the table " + table)
	}
	switch reason {
	case bind.UnknownTable:
		return Objection("the proxy's account sees no table " + detail)
	case bind.UnknownColumn:
		return Objection("the proxy's account sees no column " + detail)
	}
	return Objection("it is left alone (" + strings.TrimSuffix(string(reason)+": "+detail, ": ") + ")")
}

// Lab returns one for a call, on a connection of the proxy's own.
func (o *Optimizer) Lab(r *Request, conn session.Conn) Lab { return Lab{o, r, conn} }

func (l Lab) run(work func(*planning) error) (err error) {
	o, r, settings := l.optimizer, l.request, l.optimizer.Settings()
	settings.Force = false
	p := &planning{Settings: &settings, request: r, conn: l.conn, freshness: &o.freshness, provider: o.provider}
	p.snapshot = o.provider.Snapshot()
	if refusal := settings.refuses(r, p.snapshot); refusal != nil {
		return Objection(refusal.Detail)
	}
	if p.state, err = l.conn.State(); err != nil {
		return err
	}
	defer func() {
		if cause := recover(); cause == (query.OverBudget{}) {
			err = Objection("planning it would take too long")
		} else if cause != nil {
			// A panic's own text could quote a literal.
			o.log.Error("planning for the tuner failed", "panic", fmt.Sprintf("%T", cause), "stack", string(debug.Stack()))
			err = Objection("planning failed")
		}
	}()
	r.lex(p.state.Dialect())
	if screened := settings.screen(r, p.state.Database); screened != nil {
		if !screened.Declined {
			return Objection("it reads no table")
		}
		return objectionTo(bind.Reason(screened.Reason), screened.Detail)
	}
	p.decision = newDecision(r, p.state.Database)
	original, declined := bind.Bind(&r.shape, p.state, p)
	if declined != nil {
		return objectionTo(declined.Reason, declined.Detail)
	}
	p.begin(original)
	if err = work(p); p.fault != nil {
		return p.fault
	}
	if isVerdict(err) {
		return Objection("the server refuses it" + errorCode(err))
	}
	return err
}

// Subject is what a comparison needs to know of the original.
type Subject struct {
	Server      engine.Server
	Tables      []*schema.Table
	Determinism facts.Determinism
}

// Subject objects to a statement that must not be run again, or whose plan must stay as it is.
func (l Lab) Subject() (subject Subject, err error) {
	err = l.run(func(p *planning) error {
		switch fault, dependence := facts.ServerFault(p.original), facts.PlanDependence(p.original); {
		case fault != "":
			return Objection("the server's own answer depends on its plan for " + fault)
		case p.original.OpaqueView:
			return Objection("one of its views may hide a side effect")
		case p.original.UserHinted:
			return Objection("it has hints of its own")
		case dependence != "":
			return Objection("its values depend on " + dependence)
		}
		subject = Subject{p.Server(), p.original.Tables, facts.DeterminismOf(p.original)}
		return nil
	})
	return subject, err
}

// Made is a recipe, vetted and rendered for the call.
type Made struct {
	SQL         []byte
	Params      []sqltext.Param
	Description *recipe.Description
	// Plan is the same for recipes that the server would run alike.
	Plan uint64
	// Warnings counts those that the server gave when it explained the text. A hint that it cannot follow adds one.
	Warnings int
	// Cost is estimated for the plan that the server explained, and is 0 if unknown.
	Cost float64
}

// Make replays a recipe, which may be empty, and asks the server for its plan.
func (l Lab) Make(r *recipe.Recipe) (made Made, err error) {
	err = l.run(func(p *planning) error {
		c, objection := p.make(r)
		if objection != "" {
			return Objection(objection)
		}
		explained, err := p.explain(c.statement)
		if err != nil {
			return err
		}
		warnings, err := p.conn.Query([]byte("SHOW WARNINGS"))
		if err != nil {
			return err
		}
		made.Warnings = len(slices.DeleteFunc(warnings.Values, func(row []string) bool { return row[0] == "Note" }))
		made.SQL, made.Params = (&Plan{template: c.template}).Render(p.request)
		made.Description = &recipe.Description{Rewritten: p.text(c.template), Rules: c.variant.Rules(), Hints: c.costs.Hints}
		made.Plan = planHash(c, explained)
		estimate, err := p.model.Price(c.statement, func(*query.Statement) (*session.Rows, error) { return explained, nil })
		if err == nil && estimate.Missing == "" {
			made.Cost = estimate.Cost
		}
		return nil
	})
	return made, err
}

// blockNumbers finds those in names like <derived2>. SET STATEMENT shifts them on MariaDB.
var blockNumbers = regexp.MustCompile(`[0-9,]+>`)

func planHash(c *candidate, explained *session.Rows) uint64 {
	hash, buffered := xxhash.New(), false
	text, _ := c.variant.Statement.Text() // It has been printed with its hints.
	fmt.Fprintln(hash, text)
	for at, row := range explained.Values {
		for i, name := range explained.Names {
			switch name {
			case "rows", "filtered", "possible_keys":
			case "id":
				fmt.Fprintln(hash, at > 0 && row[i] == explained.Values[at-1][i])
			default:
				fmt.Fprintln(hash, blockNumbers.ReplaceAllString(row[i], ">"))
			}
			buffered = buffered || name == "Extra" && strings.Contains(row[i], "join buffer")
		}
	}
	// One shard's EXPLAIN says nothing of the order in which vtgate joins its routes.
	if c.gatewayPlan != nil && c.gatewayPlan.Routes() > 1 {
		for step := range c.gatewayPlan.All() {
			fmt.Fprintln(hash, step.Type, step.Variant, step.Query)
		}
	}
	for _, shown := range c.costs.Hints {
		if buffered && strings.Contains(shown, "join_buffer_size") {
			fmt.Fprintln(hash, shown)
		}
	}
	return hash.Sum64()
}

// Chain is the steps of the rules that give one text.
type Chain struct {
	Steps []rewrite.Step
	// Speedup is estimated against the chain that it was found from, and is 0 if unknown.
	Speedup float64
}

// Chains returns those that lie one change beyond the given steps.
func (l Lab) Chains(steps []rewrite.Step) (chains []Chain, err error) {
	err = l.run(func(p *planning) error {
		from, err := rewrite.Replay(p.original, steps, p.options)
		if err != nil {
			return Objection(err.Error())
		}
		variants, _ := rewrite.Neighbours(p.original, steps, p.options) // The steps have just been replayed.
		before := p.estimator.Cost(from.Statement)
		for _, v := range variants {
			chain := Chain{Steps: v.Steps}
			if after := p.estimator.Cost(v.Statement); after > 0 {
				chain.Speedup = before / after
			}
			chains = append(chains, chain)
		}
		return nil
	})
	return chains, err
}

// Hints returns those that give each block the plan that is estimated best after the given steps, by whatever margin.
func (l Lab) Hints(steps []rewrite.Step) (set hint.Set, err error) {
	err = l.run(func(p *planning) error {
		variant, err := rewrite.Replay(p.original, steps, p.options)
		if err != nil {
			return Objection(err.Error())
		}
		st := variant.Statement
		best, _ := p.model.BestHints(st, p.explain) // The bare text is tried too, and run reports a fault.
		set = best.ForAllCopies(st).WithinMemory(st)
		return nil
	})
	return set, err
}

// Survey is what there is to choose in a recipe's text.
type Survey struct {
	// Statement is the text after the steps, without hints.
	Statement *query.Statement
	// Explained is the server's plan under the recipe's hints.
	Explained *session.Rows
	Rivals    []cost.Rival
	Config    cost.Config
}

// Survey calls look, which must not keep the statement.
func (l Lab) Survey(r *recipe.Recipe, look func(Survey)) error {
	return l.run(func(p *planning) error {
		replayed, err := r.Replay(p.original, p.options)
		if err != nil {
			return Objection(err.Error())
		}
		survey := Survey{Statement: replayed.Variant.Statement, Config: p.Cost}
		if survey.Explained, err = p.explain(replayed.Statement); err != nil {
			return err
		}
		survey.Rivals, _ = p.model.Rivals(survey.Statement, p.explain) // There are other moves, and run reports a fault.
		look(survey)
		return nil
	})
}
