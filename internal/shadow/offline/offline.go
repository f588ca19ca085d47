// Package offline compares the rewrites of statements from files, or from the
// server's own samples, with no proxy running. It never runs a write.
package offline

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqlfile"
	"github.com/planwright/planwright/internal/sqltext"
)

// Options say what to compare with, and how thoroughly.
type Options struct {
	Login account.Config
	// Database is for statements whose source names none.
	Database string
	// Set holds assignments, such as time_zone='UTC', with which every connection starts.
	Set       []string
	Optimizer *optimizer.Optimizer
	Server    engine.Server
	// Unread is that of the optimizer's stats.Loader.
	Unread func(table string) error
	// Runs is the least number of comparisons of a shape, and Examples the most
	// sets of literals that it is tried with.
	Runs, Examples int
	Timeout        time.Duration
	StopFactor     float64

	// tamper lets tests spoil each rewritten text, as a wrong rule would.
	tamper func(sql []byte) []byte
}

// Run collects statements, and then compares them.
type Run struct {
	options Options
	worker  *shadow.Worker
	request optimizer.Request
	states  map[stateKey]stateOrError
	groups  map[groupKey]*group
	order   []*group
	report  Report
}

// groupKey names the calls of a shape that get the same treatment.
type groupKey struct{ digest, band, plan, reason string }

type group struct {
	Line
	state       *session.State
	tables      []*schema.Table
	determinism facts.Determinism
	examples    []example
	// refusal is why the server will not prepare the statement.
	refusal string
}

type example struct {
	Place
	original, rewritten shadow.Statement
}

// New returns an empty run, which must be closed.
func New(options Options) *Run {
	return &Run{
		options: options, worker: shadow.NewWorker(options.Login),
		states: map[stateKey]stateOrError{}, groups: map[groupKey]*group{},
		report: Report{Statements: []Line{}, Problems: []Problem{}},
	}
}

// Close ends the run's connection.
func (r *Run) Close() { r.worker.Close() }

// Add plans a statement that was called the given number of times. What is
// wrong with the statement goes into the report; an error is the connection's.
func (r *Run) Add(ctx context.Context, source string, statement sqlfile.Statement, calls uint64) error {
	place := Place{File: source, Line: statement.Line}
	r.report.LoggedSeconds += statement.Took.Seconds()
	if isQuery, problem := inspect(statement); !isQuery && problem == "" {
		r.report.Skipped += calls
		return nil
	}
	state, err := r.Session(ctx, source, statement)
	if state == nil {
		return err
	}
	conn := r.worker.StandIn(ctx, state)
	r.request.Reset(statement.SQL, state.Dialect(), nil)
	decision, _ := r.options.Optimizer.Decide(&r.request, conn)
	if err := r.options.Unread(decision.Detail); err != nil {
		r.report.addProblem(place, err.Error())
		return nil
	}
	g := r.groupOf(place, statement.SQL, decision, conn)
	if conn.Err() != nil {
		return conn.Err()
	}
	if g.refusal != "" {
		r.report.addProblem(place, g.refusal)
		return nil
	}
	g.Calls, g.LoggedSeconds = g.Calls+calls, g.LoggedSeconds+statement.Took.Seconds()
	isSame := func(e example) bool { return bytes.Equal(e.original.SQL, statement.SQL) }
	if g.Verdict == "" && len(g.examples) < r.options.Examples && !slices.ContainsFunc(g.examples, isSame) {
		sql, _ := decision.Chosen().Render(&r.request)
		if r.options.tamper != nil {
			sql = r.options.tamper(sql)
		}
		g.examples = append(g.examples, example{place, shadow.Statement{SQL: statement.SQL}, shadow.Rewritten(sql, nil, false)})
	}
	return nil
}

func (r *Run) groupOf(place Place, sql []byte, decision *optimizer.Decision, conn *shadow.StandIn) *group {
	state, _ := conn.State()
	text, plan := decision.Text, decision.Chosen()
	if text == "" {
		text = sqltext.Redact(sql, state.Dialect())
	}
	key := groupKey{digest: sqltext.Digest(state.Database, sql, state.Dialect()), reason: decision.Reason}
	if plan != nil {
		key.band, key.plan = decision.Offer.Band, plan.ID
	}
	if g := r.groups[key]; g != nil {
		return g
	}
	g := &group{state: state, tables: decision.Tables, determinism: decision.Determinism, Line: Line{
		Place: place, Digest: key.digest, Database: state.Database, Text: text, Rules: []string{}, Hints: []string{},
	}}
	r.groups[key] = g
	if plan == nil {
		g.Verdict, g.Reason = Unchanged, decision.Detail
		_, err := conn.Describe(sql)
		if refusal, refused := errors.AsType[*session.ServerError](err); refused && refusal.Code != mysql.ER_UNSUPPORTED_PS {
			g.refusal = describeRefusal(refusal)
			return g
		}
	} else {
		g.Rewritten, g.Rules, g.Hints = plan.Description.Rewritten, append(g.Rules, plan.Description.Rules...), append(g.Hints, plan.Costs.Hints...)
	}
	r.order = append(r.order, g)
	return g
}

// otherStatements are the words that start a statement which is no query.
var otherStatements = strings.Fields(`ALTER ANALYZE BACKUP BEGIN BINLOG CACHE CALL CHANGE CHECK CHECKSUM CLONE COMMIT CREATE
	DEALLOCATE DECLARE DELETE DESC DESCRIBE DO DROP END EXECUTE EXPLAIN FLUSH GET GRANT HANDLER HELP IMPORT INSERT INSTALL KILL LOAD
	LOCK OPTIMIZE PREPARE PURGE RELEASE RENAME REPAIR REPLACE RESET RESIGNAL RESTART REVOKE ROLLBACK SAVEPOINT SET SHOW SHUTDOWN
	SIGNAL START STOP TABLE TRUNCATE UNINSTALL UNLOCK UPDATE VALUES XA`)

func inspect(statement sqlfile.Statement) (isQuery bool, problem string) {
	sql := statement.SQL
	scanner := sqltext.NewScanner(sql, sqltext.Dialect{})
	switch first := scanner.NextCode(); {
	case statement.Problem != "":
		return false, statement.Problem
	case first.Kind == sqltext.End || first.Kind == sqltext.Conditional:
		return false, ""
	case slices.ContainsFunc(otherStatements, func(word string) bool { return first.Is(sql, word) }):
		return false, ""
	case !first.Is(sql, "SELECT") && !first.Is(sql, "WITH") && !first.IsSymbol(sql, '('):
		return false, "this does not start like an SQL statement"
	case !utf8.Valid(sql):
		return false, "the statement is not valid UTF-8; save the file as UTF-8"
	}
	for token := scanner.NextCode(); token.Kind != sqltext.End; token = scanner.NextCode() {
		if token.Kind == sqltext.Marker {
			return false, "the statement has a ? and no value for it"
		}
	}
	return true, ""
}

// describeRefusal passes on only those messages that cannot quote a literal.
func describeRefusal(refusal *session.ServerError) string {
	const orderNotInDistinct = 3065
	switch refusal.Code {
	case mysql.ER_PARSE_ERROR:
		return "the server finds a syntax error (1064)"
	case mysql.ER_WRONG_FIELD_WITH_GROUP, mysql.ER_MIX_OF_GROUP_FUNC_AND_FIELDS, mysql.ER_NON_GROUPING_FIELD_USED, orderNotInDistinct:
		return fmt.Sprintf("ONLY_FULL_GROUP_BY forbids it (%d); if the application sets its own sql_mode, put that SET before it or give --sql-mode", refusal.Code)
	case mysql.ER_NO_DB_ERROR:
		return "no database is selected; give --database"
	case mysql.ER_BAD_DB_ERROR, mysql.ER_NO_SUCH_TABLE, mysql.ER_BAD_FIELD_ERROR, mysql.ER_NON_UNIQ_ERROR, mysql.ER_SP_DOES_NOT_EXIST,
		mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return fmt.Sprintf("%s (%d)", refusal.Message, refusal.Code)
	}
	return shadow.Describe(refusal)
}
