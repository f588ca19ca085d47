package dispatch

import (
	"context"
	"log/slog"

	"github.com/planwright/planwright/internal/ledger"
	"github.com/planwright/planwright/internal/shadow/verdict"
)

func (d *Dispatcher) restore(dir string) {
	if dir == "" {
		if d.config.share(d.currentMode()) > 0 {
			d.options.Logger.Info("verdicts will be lost at a restart; set state_dir to keep them")
		}
		return
	}
	if err := d.book.Load(dir); err != nil {
		d.options.Logger.Error("the store of verdicts cannot be used and is left as it is; "+
			"its pins, blocks and quarantines do not apply, and new verdicts last only until a restart", "error", err)
		return
	}
	for shape := range d.book.All() {
		summary := shape.Summary()
		shown := d.show(summary)
		shown.SetEvidence(summary.Evidence)
		shown.SetPlan(summary.Rewrite)
	}
}

func (d *Dispatcher) show(summary verdict.Summary) *ledger.Shape {
	shape := d.options.Ledger.Shape(summary.Digest, summary.Database, summary.Text)
	// The last call tells nothing of a rewrite whose verdicts were dropped since.
	if summary.State == "" && summary.Rewrite != nil && d.config.share(d.currentMode()) > 0 {
		summary.State = ledger.Proving
	}
	shape.SetState(summary.State, summary.Why)
	return shape
}

func (d *Dispatcher) save() {
	if err := d.book.Flush(); err != nil {
		d.warn("verdicts could not be saved", err)
	}
}

// announce saves changes of state, which already hold, and only then shows
// them, so that what an operator has seen survives a crash.
func (d *Dispatcher) announce(shape *verdict.Shape, changes []verdict.Change) {
	if len(changes) == 0 {
		return
	}
	d.announcing.Lock()
	defer d.announcing.Unlock()
	d.save()
	summary := shape.Summary()
	for _, change := range changes {
		d.options.Logger.Log(context.Background(), levelOf(change.To), "state changed", "digest", summary.Digest, "state", string(change.To),
			"evidence", change.Why, "band", change.Band, "plan", change.Plan, "statement", summary.Text)
	}
	d.show(summary)
}

// announceLater is for a client's goroutine, which must not wait for the disk.
func (d *Dispatcher) announceLater(shape *verdict.Shape, changes []verdict.Change) {
	if len(changes) > 0 {
		go d.announce(shape, changes)
	}
}

func levelOf(state ledger.State) slog.Level {
	switch state {
	case ledger.Quarantined:
		return slog.LevelError
	case ledger.Demoted:
		return slog.LevelWarn
	}
	return slog.LevelInfo
}
