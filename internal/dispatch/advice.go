package dispatch

import (
	"context"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/session"
	"github.com/planwright/planwright/internal/shadow"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/proxy"
)

const (
	// worthAdvice is the least time of a call that may become an example for advice.
	worthAdvice = 2 * time.Millisecond
	// advicePart is the part of the budget that advice may take, and longestAdvice bounds one round.
	advicePart, longestAdvice = 0.2, 15 * time.Second
	adviceInterval            = 2 * time.Second
	// adviceSaving is the most counting for added indexes that a crash loses.
	adviceSaving = 30 * time.Second
)

// Advice returns the latest advice on indexes and on the application's statements.
func (d *Dispatcher) Advice() *advice.Report { return d.advice.Report() }

// observe offers a slow call for advice. It does not ask for the session's state,
// which would disturb what the statement has left for ROW_COUNT() and its kin.
func (a *adviser) observe(shape *registry.Shape, s *proxy.Statement, outcome *proxy.Outcome) {
	if outcome.Backend < worthAdvice || outcome.ErrorCode != 0 || shape == nil || a.conn.MayHide() || !shadow.CanReplay(s.Params) {
		return
	}
	state, sql := &session.State{Database: shape.Database()}, s.SQL
	if s.Dialect.ANSIQuotes {
		state.SQLMode = "ANSI_QUOTES,"
	}
	if s.Dialect.NoBackslashEscapes {
		state.SQLMode += "NO_BACKSLASH_ESCAPES"
	}
	if len(s.Params) > 0 {
		sql = sqltext.WithLiterals(sql, s.Dialect, s.Params)
	}
	a.advice.Observe(shape.Digest(), state, sql, outcome.Backend)
}

// keepAdvice keeps the advice up to date until ctx ends.
func (d *Dispatcher) keepAdvice(ctx context.Context) {
	ticker := time.NewTicker(adviceInterval)
	defer ticker.Stop()
	if !d.loadAdvice(ctx, ticker.C) {
		return
	}
	defer d.saveAdvice()
	var next, saved time.Time
	for budget := d.comparisons.budget; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		if time.Since(saved) > adviceSaving {
			saved = time.Now()
			d.saveAdvice()
		}
		snapshot := d.provider.Snapshot()
		if snapshot == nil || d.follow().Mode == registry.Passthrough {
			continue
		}
		d.advice.Follow(snapshot, d.registry.Summaries)
		// Proofs come first: they make clients faster by themselves.
		if credit := budget.credit(); !d.advice.Outdated() || time.Now().Before(next) || credit.left <= credit.whole/4 {
			continue
		}
		start, worker := time.Now(), shadow.NewWorker(d.options.Login)
		d.survive(worker, func() { d.updateAdvice(worker) })
		worker.Close()
		took := time.Since(start)
		budget.spend(took)
		d.options.Telemetry.ShadowBusy(took)
		next = start.Add(time.Duration(float64(took) / (budget.share * advicePart)))
	}
}

// loadAdvice waits until the store is ours, since the outgoing proxy of a restart writes the file last.
func (d *Dispatcher) loadAdvice(ctx context.Context, ticks <-chan time.Time) bool {
	if d.options.AdviceFile == "" {
		return true
	}
	for !d.registry.Loaded() {
		select {
		case <-ctx.Done():
			return false
		case <-ticks:
		}
	}
	if err := d.advice.Load(d.options.AdviceFile); err != nil {
		d.options.Logger.Warn("the gains of added indexes are forgotten, since their file cannot be read", "file", d.options.AdviceFile, "error", err)
	}
	return true
}

func (d *Dispatcher) saveAdvice() {
	if d.options.AdviceFile == "" {
		return
	}
	if err := d.advice.Save(d.options.AdviceFile); err != nil {
		d.options.Logger.Warn("the gains of added indexes cannot be saved", "error", err)
	}
}

func (d *Dispatcher) updateAdvice(worker *shadow.Worker) {
	const mostShapes, mostIndexes = 50, 10
	ctx := d.active.Load().ctx
	defaults, err := d.defaultState(ctx)
	if err != nil {
		if ctx.Err() == nil {
			d.warn("advice could not be worked out on the proxy's own connection", err)
		}
		return
	}
	round, cancel := context.WithTimeout(ctx, longestAdvice)
	defer cancel()
	d.advice.Update(round, advice.Advisor{
		Provider: d.provider, Settings: d.optimizer.Settings(), MostShapes: mostShapes, MostIndexes: mostIndexes,
		Connect: func(seen *session.State) session.Conn {
			// The call succeeded, so no stricter mode than its own may refuse it now.
			state := *defaults
			state.Database, state.SQLMode = seen.Database, strings.TrimSuffix(seen.SQLMode, ",")
			return worker.StandIn(ctx, &state)
		},
		InUse: func(digest string) bool {
			shape := d.registry.Find(digest)
			return shape != nil && shape.Summary().Outcome == registry.Rewritten.String()
		},
	}, d.registry.Summaries())
}

func (d *Dispatcher) defaultState(ctx context.Context) (*session.State, error) {
	conn, err := account.Dial(ctx, d.options.Login, "")
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	return conn.State()
}
