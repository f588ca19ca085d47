package shadow

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/ledger"
	"github.com/planwright/planwright/internal/session"
)

// ErrNoSession marks a failure to log in or to take on a client's settings.
var ErrNoSession = errors.New("the proxy's own connection is not available")

// Worker makes comparisons, one at a time, on a connection of its own that it
// opens when needed.
type Worker struct {
	config  account.Config
	conn    *account.Conn
	adopted session.State
	used    time.Time
}

// NewWorker returns a worker that logs in as config says.
func NewWorker(config account.Config) *Worker { return &Worker{config: config} }

// Close ends the worker's connection. Its next use opens another.
func (w *Worker) Close() {
	if w.conn != nil {
		w.conn.Quit()
		w.conn = nil
	}
}

// session returns the worker's connection, set up like the given session.
func (w *Worker) session(ctx context.Context, state *session.State) (*account.Conn, error) {
	const trustedIdle = time.Second
	if w.conn != nil && time.Since(w.used) > trustedIdle && run(w.conn, "DO 0") != nil {
		w.Close()
	}
	if w.conn == nil {
		// The connection must outlive ctx, so that a statement can be stopped in order.
		dialing, cancel := context.WithCancel(context.WithoutCancel(ctx))
		detach := context.AfterFunc(ctx, cancel)
		conn, err := account.Dial(dialing, w.config, "")
		detach()
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoSession, err)
		}
		w.conn, w.adopted = conn, session.State{}
	}
	if w.adopted != *state {
		if err := w.conn.Adopt(state); err != nil {
			w.Close()
			return nil, fmt.Errorf("%w: taking on the client's settings: %w", ErrNoSession, err)
		}
		w.adopted = *state
	}
	w.used = time.Now()
	return w.conn, nil
}

func run(conn *account.Conn, sql string) error { return conn.Each(sql, func([][]byte) {}) }

// Compare returns a result for each candidate. An error means that nothing was
// learnt; if it is the server's, its message may quote a literal. When ctx
// ends, the running statement is stopped on the server too.
func (w *Worker) Compare(ctx context.Context, trial *Trial) ([]Result, error) {
	conn, err := w.session(ctx, trial.State)
	if err != nil {
		return nil, err
	}
	s := &snapshot{conn: conn, config: w.config, trial: trial, cancelled: ctx}
	var results []Result
	if err = s.begin(); err == nil {
		results, err = compare(s)
	}
	if s.end() != nil {
		w.Close()
	}
	w.used = time.Now()
	if errors.Is(err, errStopped) {
		timeout := Result{Comparison: ledger.Comparison{Verdict: ledger.Inconclusive, Reason: ReasonTimeout}, Stopped: true}
		return slices.Repeat([]Result{timeout}, len(trial.Candidates)), nil
	}
	return results, err
}

func compare(s *snapshot) ([]Result, error) {
	trial := s.trial
	count := len(trial.Candidates)
	answers, failures := make([]*answer, count+1), make([]error, count+1)
	usual, first := trial.Usual, count // The original has the last place.
	if usual > 0 {
		first = int((trial.Turn + uint64(count)) % uint64(count+1))
	}
	for turn := range answers {
		switch i := (first + turn) % len(answers); i {
		case count:
			if answers[i], failures[i] = s.measure(trial.Original, trial.Timeout); failures[i] != nil {
				return nil, failures[i]
			}
			usual = answers[i].elapsed
		default:
			answers[i], failures[i] = s.measure(trial.Candidates[i], trial.allowance(usual))
		}
	}
	original := answers[count]
	j := judge{snapshot: s, trial: trial, original: original, traits: readTraits(trial.Original, trial.State.Dialect(), trial.views())}
	results := make([]Result, count)
	for i := range results {
		var err error
		if results[i], err = j.result(answers[i], failures[i]); err != nil {
			return nil, err
		}
	}
	return results, nil
}

func (j *judge) result(rewritten *answer, failure error) (Result, error) {
	result := Result{Comparison: ledger.Comparison{Verdict: ledger.Inconclusive, Original: j.original.elapsed}}
	refusal, refused := errors.AsType[*session.ServerError](failure)
	switch {
	case errors.Is(failure, errStopped) && rewritten.elapsed <= result.Original:
		result.Reason = ReasonStoppedEarly
	case errors.Is(failure, errStopped):
		result.Reason, result.Rewritten, result.Stopped = ReasonStopped, rewritten.elapsed, true
	case refused:
		result.Reason = fmt.Sprintf("the rewrite met error %d", refusal.Code)
		if !isCircumstantial(refusal) {
			result.Verdict = ledger.Mismatch
		}
	case failure != nil:
		return result, failure
	default:
		result.Rewritten = rewritten.elapsed
		result.Verdict, result.Reason, failure = j.judge(rewritten)
		return result, failure
	}
	return result, nil
}

// isCircumstantial reports whether an error says more about the moment, or
// about the proxy's account, than about the statement.
func isCircumstantial(refusal *session.ServerError) bool {
	const (
		mySQLTimeout, mariaDBTimeout      = 3024, 1969
		mariaDBKilled                     = 1927
		tooManyPrepared, needsReprepare   = 1461, 1615
		capacityExceeded, tempFileFailure = 3170, 1878
	)
	switch refusal.Code {
	case mysql.ER_QUERY_INTERRUPTED, mysql.ER_FILSORT_ABORT, mysql.ER_SERVER_SHUTDOWN, mySQLTimeout, mariaDBTimeout, mariaDBKilled,
		mysql.ER_LOCK_WAIT_TIMEOUT, mysql.ER_LOCK_DEADLOCK, mysql.ER_TABLE_DEF_CHANGED, mysql.ER_NO_SUCH_TABLE,
		mysql.ER_BAD_FIELD_ERROR, mysql.ER_KEY_DOES_NOT_EXITS, tooManyPrepared, needsReprepare,
		mysql.ER_OUTOFMEMORY, mysql.ER_OUT_OF_SORTMEMORY, mysql.ER_OUT_OF_RESOURCES, mysql.ER_DISK_FULL,
		mysql.ER_RECORD_FILE_FULL, mysql.ER_GET_ERRNO, mysql.ER_ERROR_ON_WRITE, capacityExceeded, tempFileFailure,
		mysql.ER_USER_LIMIT_REACHED, mysql.ER_TOO_BIG_SELECT,
		mysql.ER_DBACCESS_DENIED_ERROR, mysql.ER_TABLEACCESS_DENIED_ERROR, mysql.ER_COLUMNACCESS_DENIED_ERROR:
		return true
	}
	return refusal.Code < mysql.ER_HASHCHK // The operating system's errors come first.
}

// Describe words an error for a log. A server's message is left out, since it
// may quote a literal.
func Describe(err error) string {
	if refusal, ok := errors.AsType[*session.ServerError](err); ok {
		return fmt.Sprintf("the server answered with error %d (%s)", refusal.Code, refusal.State)
	}
	return err.Error()
}
