package advice

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/go-mysql-org/go-mysql/mysql"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/session"
)

// Verify builds the indexes one after another on a copy of the database, and sets
// each one's MeasuredSpeedup. It drops them again, also if ctx ends. A write is
// timed by the SELECT that finds its rows, so no row changes.
func (r *Report) Verify(ctx context.Context, login account.Config, limit time.Duration, progress func(step string)) (err error) {
	conn, err := account.DialLasting(ctx, login)
	if err != nil {
		return fmt.Errorf("the copy: %w", err)
	}
	conn.SetTimeout(0)
	v := verification{login: login, conn: conn, limit: limit, progress: progress}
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
	before, err := v.time(ctx, x.helped)
	if err != nil {
		return err
	}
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
	after, err := v.time(ctx, x.helped)
	if err == nil {
		x.MeasuredSpeedup = before / after
	}
	return err
}

// time returns the seconds that the examples' calls would take, each with the fastest of its texts.
func (v *verification) time(ctx context.Context, examples []*example) (seconds float64, err error) {
	const runs = 3
	for _, e := range examples {
		if err := v.conn.Adopt(e.state); err != nil {
			return 0, fmt.Errorf("the copy: %w", err)
		}
		if err := v.conn.Exec("SET " + e.catalog.Server().TimeLimit(v.limit)); err != nil {
			return 0, fmt.Errorf("the copy: %w", err)
		}
		least := v.limit
		for _, sql := range slices.Repeat(e.runnable(), runs) {
			start := time.Now()
			err := v.conn.Each(sql, func([][]byte) {})
			refusal, refused := errors.AsType[*session.ServerError](err)
			switch {
			case ctx.Err() != nil:
				return 0, ctx.Err()
			case err == nil:
				least = min(least, time.Since(start))
			case !refused:
				return 0, fmt.Errorf("the copy: %w", err)
			case sql == e.sql && !engine.StoppedOnceOverdue(refusal.Code, time.Since(start) >= v.limit):
				// The server's message may quote a literal.
				return 0, fmt.Errorf("statement %s fails on the copy with error %d", e.shape.digest, refusal.Code)
			}
		}
		seconds += e.calls * least.Seconds()
	}
	// MariaDB's limit would stop CREATE INDEX too.
	return seconds, v.conn.Exec("SET " + examples[0].catalog.Server().TimeLimit(0))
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
