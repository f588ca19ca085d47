package shadow

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/session"
)

// ErrNoSession marks a failure to log in or to take on a client's settings.
var ErrNoSession = errors.New("the proxy's own connection is not available")

// Worker runs trials, one at a time, on connections of its own that it opens
// when needed.
type Worker struct {
	config  account.Config
	conn    *account.Conn
	adopted session.State
	used    time.Time
	// primary reaches the clients' server, if the trials run on another.
	primary *Worker
}

// NewWorker returns a worker that logs in as config says.
func NewWorker(config account.Config) *Worker { return &Worker{config: config} }

// NewReplicaWorker returns a worker whose trials run on a replica, and only
// while that keeps up with the primary.
func NewReplicaWorker(primary, replica account.Config) *Worker {
	return &Worker{config: replica, primary: NewWorker(primary)}
}

// Close ends the worker's connections. Its next use opens others.
func (w *Worker) Close() {
	if w.primary != nil {
		w.primary.Close()
	}
	if w.conn != nil {
		w.conn.Quit()
		w.conn = nil
	}
}

// connect returns the worker's connection, in whatever state it was left.
func (w *Worker) connect(ctx context.Context) (*account.Conn, error) {
	const trustedIdle = time.Second
	if w.conn != nil && (w.conn.Closed() || time.Since(w.used) > trustedIdle && run(w.conn, "DO 0") != nil) {
		w.Close()
	}
	if w.conn == nil {
		conn, err := account.DialLasting(ctx, w.config)
		if err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNoSession, err)
		}
		w.conn, w.adopted = conn, session.State{}
	}
	w.used = time.Now()
	return w.conn, nil
}

// session returns the worker's connection, set up like the given session.
func (w *Worker) session(ctx context.Context, state *session.State) (*account.Conn, error) {
	conn, err := w.connect(ctx)
	if err != nil || w.adopted == *state {
		return conn, err
	}
	// After a failover, the worker's connection or the client's may be on the former server.
	if w.config.Route != nil && !isWith(conn, state) {
		w.Close()
		if conn, err = w.connect(ctx); err != nil {
			return nil, err
		}
		if !isWith(conn, state) {
			return nil, fmt.Errorf("%w: it leads to another server than the client's", ErrNoSession)
		}
	}
	if err := conn.Adopt(state); err != nil {
		w.Close()
		return nil, fmt.Errorf("%w: taking on the client's settings: %w", ErrNoSession, err)
	}
	w.adopted = *state
	return conn, nil
}

func isWith(conn *account.Conn, client *session.State) bool {
	own, err := conn.State()
	return err != nil || client.IsOn(own.Server) // Adopt meets the error again.
}

func run(conn *account.Conn, sql string) error { return conn.Each(sql, func([][]byte) {}) }

// Compare runs a trial. After an error nothing was learnt, and the report holds
// only ServerTime. The error may be
//
//   - account.ErrGaveWay, if somebody waited for the trial's locks;
//   - ErrReplicaBehind or ErrNoSession, wrapped;
//   - any other *session.ServerError, which the original met, and whose message
//     may quote a literal;
//   - the cause of ctx's end. The running statement is then stopped on the server too.
func (w *Worker) Compare(ctx context.Context, trial *Trial) (Report, error) {
	if trial.Recorded != nil && !trial.Recorded.Complete() {
		return Report{}, errors.New("the recorded answer is not complete")
	}
	var report Report
	err := w.awaitReplica(ctx, trial, &report)
	if err == nil {
		err = w.compare(ctx, trial, &report)
	}
	if err != nil {
		report = Report{ServerTime: report.ServerTime}
	}
	return report, err
}

func (w *Worker) compare(ctx context.Context, trial *Trial, report *Report) error {
	conn, err := w.session(ctx, trial.State)
	if err != nil {
		return err
	}
	start := time.Now()
	defer func() {
		w.used = time.Now()
		report.ServerTime += w.used.Sub(start)
	}()
	s := &snapshot{conn: conn, trial: trial}
	r := newRace(s, report)
	if trial.mayLoseCache() {
		clients := conn
		if w.primary != nil {
			if clients, err = w.primary.connect(ctx); err != nil {
				return err
			}
		}
		if s.cacheIsOn, err = isCached(clients, &r.judge.traits); err != nil {
			return err
		}
	}
	if err = s.begin(); err == nil {
		err = conn.Guard(ctx, r.run)
	}
	if s.end() != nil {
		conn.Close() // The next use opens another.
	}
	if err != nil || !s.cacheIsOn {
		return err
	}
	return conn.Guard(ctx, func() error { return r.chargeForCache(w.primary == nil) })
}

// Describe words an error for a log. A server's message is left out, since it
// may quote a literal.
func Describe(err error) string {
	if refusal, ok := errors.AsType[*session.ServerError](err); ok && isRefusal(err) {
		return fmt.Sprintf("the server answered with error %d (%s)", refusal.Code, refusal.State)
	}
	return err.Error()
}
