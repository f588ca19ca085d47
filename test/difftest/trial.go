package difftest

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/test/difftest/answer"
	"github.com/planwright/planwright/test/difftest/gen"
)

// trial is one shape, sent with several sets of literals.
type trial struct {
	choices  *gen.Choices
	variants int
	prepared bool
}

// asker sends a trial's queries down one connection, and prepares a text only once.
type asker struct {
	client    *answer.Client
	prepared  bool
	sql       string
	statement *answer.Statement
}

func (a *asker) ask(q gen.Query) (got answer.Answer, err error) {
	defer time.AfterFunc(time.Minute, a.client.Drop).Stop()
	if !a.prepared {
		return a.client.Query(q.SQL)
	}
	if a.sql != q.SQL {
		a.close()
		if a.statement, err = a.client.Prepare(q.SQL); err != nil {
			return got, err
		}
		a.sql = q.SQL
	}
	return a.statement.Execute(q.Params...)
}

// addFoundRows is apart from ask since its statement replaces the planner's trace.
func (a *asker) addFoundRows(q gen.Query, got *answer.Answer) error {
	if !q.Check.FoundRows {
		return nil
	}
	return a.client.AddFoundRows(got)
}

func (a *asker) askFully(q gen.Query) (answer.Answer, error) {
	got, err := a.ask(q)
	if err == nil {
		err = a.addFoundRows(q, &got)
	}
	return got, err
}

func (a *asker) close() {
	if a.statement != nil {
		_ = a.statement.Close() // The next command meets a lost connection itself.
	}
}

// try returns the trial's first failure. An error means that a connection is lost.
func (r *Round) try(t trial, tally *Tally) (*Failure, error) {
	direct, proxied := asker{client: r.direct, prepared: t.prepared}, asker{client: r.proxied, prepared: t.prepared}
	defer direct.close()
	defer proxied.close()
	for variant := range t.variants {
		q := r.world.Query(t.choices, variant, t.prepared)
		if r.mayCrashServer(q) {
			return nil, nil
		}
		r.planner.enabled.Store(true)
		got, err := proxied.ask(q)
		r.planner.enabled.Store(false)
		if err != nil && r.sharded {
			if _, lost := direct.ask(q); lost != nil {
				return nil, fmt.Errorf("%w: %s", ErrGatewayPanicked, q.Text)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("through the proxy: %w\n%s\nlast sent: %s", err, q.Text, r.planner.last.sent)
		}
		did := r.planner.take()
		if err := proxied.addFoundRows(q, &got); err != nil {
			return nil, fmt.Errorf("through the proxy: %w\n%s", err, q.Text)
		}
		tally.note(q, &did, got)
		failure := &Failure{trial: t, query: q, trace: did, got: got}
		if did.decision != nil && did.decision.Reason == optimizer.InternalError {
			failure.Difference = &answer.Difference{Aspect: planning, Got: "a panic"}
			tally.Failures++
			return failure, nil
		}
		if did.decision != nil && did.decision.Reason == optimizer.RewriteRejected && !did.hit {
			r.noteRejection(q, did.decision.Detail, tally)
		}
		// The server has had the client's own bytes.
		if did.plan == nil {
			return nil, nil
		}
		want, err := direct.askFully(q)
		if err != nil {
			return nil, fmt.Errorf("directly: %w\n%s", err, q.Text)
		}
		if !did.hit {
			r.plannedColumns[did.decision] = want.Columns
		}
		if failure.Difference = differenceOf(q, &did, want, got); failure.Difference == nil {
			continue
		}
		if excuse := r.excuse(failure, want); excuse != "" {
			tally.Excused.add(excuse, failure.String())
			continue
		}
		tally.Failures++
		return failure, nil
	}
	return nil, nil
}

// bound returns nil for a query that the binder declines.
func (r *Round) bound(sql string, params sqltext.Values) *query.Statement {
	state := &session.State{Database: r.database, ClientCharset: "utf8mb4", Collation: "utf8mb4_0900_ai_ci"}
	var lexed sqltext.Lexed
	lexed.Read([]byte(sql), state.Dialect(), params)
	statement, _ := bind.Bind(&lexed, state, r.catalog.bare)
	return statement
}

// mayCrashServer is true for a form that the proxy leaves alone, and whose original can end the server and the run.
func (r *Round) mayCrashServer(q gen.Query) bool {
	statement := r.bound(q.SQL, q.Params)
	return r.sharded && r.mayStallGateway(q, r.bound(q.Text, nil)) || statement != nil && statement.Root != nil && strings.HasSuffix(facts.ServerFault(statement), "can crash the server")
}

// The aspects of failures that no answer shows.
const (
	planning answer.Aspect = "planning"
	fallback answer.Aspect = "a rewritten text's error"
)

// differenceOf counts it as a failure if the original had to stand in for a rewritten text that was refused.
func differenceOf(q gen.Query, did *trace, want, got answer.Answer) *answer.Difference {
	switch {
	case did.rewritten():
		return q.Check.Compare(want, got)
	case did.fallbackCode != 0 && want.Err == nil:
		return &answer.Difference{Aspect: fallback, Got: fmt.Sprint("error ", did.fallbackCode)}
	}
	return nil
}

const timeoutMySQL, timeoutMariaDB, timeoutVitess = 3024, 1969, 1317

// excuse says why a difference is not the proxy's to avoid, or is empty.
func (r *Round) excuse(f *Failure, want answer.Answer) string {
	timedOut := func(a answer.Answer) bool {
		return a.Err != nil && (a.Err.Code == timeoutMySQL || a.Err.Code == timeoutMariaDB || r.sharded && a.Err.Code == timeoutVitess)
	}
	switch {
	case timedOut(want) || timedOut(f.got):
		return "a time-out"
	case f.Aspect == fallback:
	case f.Aspect == answer.Warnings:
		return "a warning that is raised for each row read"
	case describesColumns(f.Aspect) && !slices.Equal(want.Columns, r.plannedColumns[f.decision]):
		return "the " + string(f.Aspect) + " that the server itself gives otherwise for other literals"
	case r.sharded && describesColumns(f.Aspect) && r.someShardAnswersLikeProxy(f):
		return "the " + string(f.Aspect) + " that vtgate takes from whichever shard answers first"
	case r.sharded && f.Aspect == answer.Order && r.comesUnmerged(f.query.Text):
		return "an order that each shard keeps, while vtgate passes their rows on as they come"
	case f.prepared && r.answersLikeProxy(f):
		return "the server gives the proxy's answer too when the original is prepared again (" + string(f.Aspect) + ")"
	case f.Aspect == answer.Errors && f.got.Err == nil && r.serverWavers(f):
		return "an error that the server raises only with its own optimizations on"
	}
	return ""
}

func describesColumns(aspect answer.Aspect) bool {
	return aspect == answer.Labels || aspect == answer.Widths || aspect == answer.Origins || aspect == answer.Flags
}

var (
	plainerMySQL   = []string{"derived_merge=off", "derived_condition_pushdown=off", "semijoin=off", "materialization=off", "hash_set_operations=off"}
	plainerMariaDB = []string{
		"derived_merge=off", "condition_pushdown_for_derived=off", "condition_pushdown_for_subquery=off", "condition_pushdown_from_having=off",
		"semijoin=off", "materialization=off", "split_materialized=off", "derived_with_keys=off", "exists_to_in=off", "subquery_cache=off",
	}
)

// serverWavers reports whether the original's own answer depends on the server's plan, and one of them is the proxy's.
func (r *Round) serverWavers(f *Failure) bool {
	switches := plainerMySQL
	if r.world.MariaDB {
		switches = plainerMariaDB
	}
	defer r.direct.Exec("SET optimizer_switch = DEFAULT") //nolint:errcheck // The next command meets a lost connection itself.
	return slices.ContainsFunc(switches, func(off string) bool {
		return r.direct.Exec("SET optimizer_switch = '"+off+"'") == nil && r.answersLikeProxy(f)
	})
}

// answersLikeProxy asks the server once more. What an earlier execution left
// in a prepared statement can make a later one wrong, so it is prepared afresh.
func (r *Round) answersLikeProxy(f *Failure) bool {
	direct := asker{client: r.direct, prepared: f.prepared}
	defer direct.close()
	want, err := direct.askFully(f.query)
	difference := f.query.Check.Compare(want, f.got)
	return err == nil && (difference == nil || difference.Aspect != f.Aspect && difference.Aspect != answer.Errors && difference.Aspect != answer.Rows)
}

// noteRejection finds the rules whose text the server did not accept.
func (r *Round) noteRejection(q gen.Query, objection string, tally *Tally) {
	state, err := r.planner.conn.State()
	if err != nil {
		return
	}
	unvetted := r.planner.optimizer.Explain([]byte(q.Text), state, nil)
	if plan := unvetted.Chosen(); plan != nil {
		for _, rule := range plan.Description.Rules {
			tally.Rejected[rule]++
		}
		if len(plan.Description.Rules) == 1 {
			tally.Objections.add(plan.Description.Rules[0]+": "+digits.ReplaceAllString(objection, "a column"), q.Text+"\n"+unvetted.SQL)
		}
	}
}
