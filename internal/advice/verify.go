package advice

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

// Verify builds the indexes one after another on a copy of the database, and sets
// each one's MeasuredSpeedup and MeasuredLosses. It drops them again, also if ctx ends. A write is
// timed by the SELECT that finds its rows, so no row changes.
func (r *Report) Verify(ctx context.Context, login account.Config, limit time.Duration, progress func(step string)) (err error) {
	conn, err := account.DialLasting(ctx, login)
	if err != nil {
		return fmt.Errorf("the copy: %w", err)
	}
	conn.SetTimeout(0)
	v := verification{login: login, conn: conn, limit: limit, progress: progress, times: map[*example]time.Duration{}}
	// The statement is stopped and then awaited, so that no index appears after its DROP.
	finished, watched := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(watched)
		v.stopWhenDone(ctx, finished)
	}()
	for _, x := range r.Indexes {
		if err = v.measure(ctx, x); err != nil {
			break
		}
	}
	close(finished)
	<-watched
	conn.Quit()
	if ctx.Err() != nil {
		err = errors.New("interrupted; the report holds what was measured until then")
	}
	return errors.Join(err, v.dropAll(context.WithoutCancel(ctx)))
}

type verification struct {
	login    account.Config
	conn     *account.Conn
	limit    time.Duration
	progress func(string)
	built    []*Index
	// times has the examples' times under the indexes that are built.
	times map[*example]time.Duration
}

func (v *verification) stopWhenDone(ctx context.Context, finished <-chan struct{}) {
	for stop := ctx.Done(); ; stop = nil {
		var again <-chan time.Time
		if stop == nil {
			again = time.After(time.Second)
		}
		select {
		case <-finished:
			return
		case <-stop:
		case <-again:
		}
		if ctx.Err() != nil {
			// If this fails, the statement ends by itself.
			_ = v.execAfresh(context.WithoutCancel(ctx), "KILL QUERY "+strconv.FormatUint(uint64(v.conn.ID()), 10))
		}
	}
}

func (v *verification) execAfresh(ctx context.Context, sql string) error {
	conn, err := account.Dial(ctx, v.login, "")
	if err != nil {
		return err
	}
	defer conn.Quit()
	conn.SetTimeout(0)
	return conn.Exec(sql)
}

func (v *verification) measure(ctx context.Context, x *Index) error {
	examples := slices.Concat(x.helped, x.exposed)
	err := v.time(ctx, x, slices.DeleteFunc(slices.Clone(examples), func(e *example) bool { return v.times[e] > 0 }))
	if err != nil {
		return err
	}
	before := maps.Clone(v.times)
	v.progress("on the copy: " + x.Create)
	if err = v.conn.Exec("SET NAMES utf8mb4"); err != nil {
		return err
	}
	err = v.conn.Exec(x.Create)
	// An index that the copy had under this name is not ours to drop.
	if refusal, refused := errors.AsType[*session.ServerError](err); !refused || engine.IsInterruption(refusal.Code) {
		v.built = append(v.built, x)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", x.Create, err)
	}
	if err := v.time(ctx, x, examples); err != nil {
		return err
	}
	var was, is float64
	for _, e := range x.helped {
		was, is = was+e.calls*before[e].Seconds(), is+e.calls*v.times[e].Seconds()
	}
	x.MeasuredSpeedup, x.MeasuredLosses = was/is, lossesOf(examples, before, v.times)
	return nil
}

// lossesOf lists each shape once that takes twice as long, and more than noise explains.
func lossesOf(examples []*example, before, after map[*example]time.Duration) (losses []Loss) {
	const factor, noise = 2, 5 * time.Millisecond
	for _, e := range examples {
		listed := slices.ContainsFunc(losses, func(l Loss) bool { return l.Digest == e.shape.digest })
		if !listed && after[e] > factor*before[e]+noise {
			losses = append(losses, Loss{e.shape.digest, before[e].Seconds(), after[e].Seconds()})
		}
	}
	return losses
}

// time notes how long each example takes with the fastest of its texts.
func (v *verification) time(ctx context.Context, x *Index, examples []*example) error {
	for _, e := range examples {
		server := e.catalog.Server()
		if err := v.conn.Adopt(e.state); err != nil {
			return fmt.Errorf("the copy: %w", err)
		}
		if err := v.conn.Exec("SET " + server.TimeLimit(v.limit)); err != nil {
			return fmt.Errorf("the copy: %w", err)
		}
		least, err := v.leastTime(ctx, e, slices.Contains(x.helped, e))
		if err != nil {
			return err
		}
		v.times[e] = least
		// MariaDB's limit would stop CREATE INDEX too.
		if err := v.conn.Exec("SET " + server.TimeLimit(0)); err != nil {
			return fmt.Errorf("the copy: %w", err)
		}
	}
	return nil
}

// leastTime returns the limit for a statement that fails, unless it is needed.
func (v *verification) leastTime(ctx context.Context, e *example, needed bool) (time.Duration, error) {
	const runs = 3
	least := v.limit
	for _, sql := range e.runnable() {
		for range runs {
			start := time.Now()
			err := v.conn.Each(sql, func([][]byte) {})
			refusal, refused := errors.AsType[*session.ServerError](err)
			switch {
			case ctx.Err() != nil:
				return 0, ctx.Err()
			case err == nil:
				least = min(least, time.Since(start))
				continue
			case !refused:
				return 0, fmt.Errorf("the copy: %w", err)
			case needed && sql == e.sql && !engine.StoppedOnceOverdue(refusal.Code, time.Since(start) >= v.limit):
				// The server's message may quote a literal.
				return 0, fmt.Errorf("statement %s fails on the copy with error %d", e.shape.digest, refusal.Code)
			}
			break
		}
	}
	return least, nil
}

// runnable returns the example's SELECT and its rewrites.
func (e *example) runnable() []string {
	texts := []string{e.sql}
	for _, st := range e.texts[1:] {
		if text := textOf(st); text != nil {
			texts = append(texts, string(text))
		}
	}
	return texts
}

func (v *verification) dropAll(ctx context.Context) (failures error) {
	for _, x := range slices.Backward(v.built) {
		v.progress("on the copy: " + x.Drop)
		err := v.execAfresh(ctx, x.Drop)
		if refusal, refused := errors.AsType[*session.ServerError](err); err != nil && (!refused || refusal.Code != mysql.ER_CANT_DROP_FIELD_OR_KEY) {
			failures = errors.Join(failures, fmt.Errorf("run %s on the copy yourself: %w", x.Drop, err))
		}
	}
	return failures
}
