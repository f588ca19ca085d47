package dispatch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/admin"
	"github.com/planwright/planwright/internal/ledger"
	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/shadow/verdict"
	"github.com/planwright/planwright/rewrite"
	"github.com/planwright/planwright/stats"
)

var _ admin.Controls = (*Dispatcher)(nil)

func (d *Dispatcher) currentMode() mode { return mode(d.mode.Load()) }

// Mode returns the mode's name.
func (d *Dispatcher) Mode() string { return d.currentMode().String() }

// SetMode changes the mode for every statement from now on.
func (d *Dispatcher) SetMode(name string) error {
	m, err := parseMode(name)
	if err != nil {
		return err
	}
	d.configuring.Lock()
	defer d.configuring.Unlock()
	d.mode.Store(int32(m))
	if catalog := d.options.Catalog; catalog != nil {
		catalog.PauseSampling(m == passthroughMode)
	}
	if m == passthroughMode {
		d.running.stop()
		return nil
	}
	if settings, race := d.optimizer.Settings(), m != rewriteMode; settings.Race != race {
		settings.Race = race
		d.optimizer.Configure(settings)
	}
	return nil
}

// Rules lists the rules and their switches.
func (d *Dispatcher) Rules() []admin.Rule {
	disabled := d.optimizer.Settings().Rules.Disabled
	var rules []admin.Rule
	for _, name := range rewrite.Names() {
		rules = append(rules, admin.Rule{Name: name, Summary: rewrite.Describe(name), Enabled: !slices.Contains(disabled, name)})
	}
	return rules
}

// SetRule switches a rule on or off for every statement from now on.
func (d *Dispatcher) SetRule(name string, enabled bool) error {
	if !slices.Contains(rewrite.Names(), name) {
		return fmt.Errorf("rule %q: %w", name, admin.ErrNotFound)
	}
	d.configuring.Lock()
	defer d.configuring.Unlock()
	settings := d.optimizer.Settings()
	if slices.Contains(settings.Rules.Disabled, name) != enabled {
		return nil
	}
	disabled := slices.DeleteFunc(slices.Clone(settings.Rules.Disabled), func(other string) bool { return other == name })
	if !enabled {
		disabled = append(disabled, name)
	}
	settings.Rules.Disabled = disabled
	d.optimizer.Configure(settings)
	return nil
}

// Pin has a shape's rewrite sent whatever the timings say.
func (d *Dispatcher) Pin(digest string) error {
	if shape := d.options.Ledger.Find(digest); shape != nil && d.book.Find(digest) == nil {
		if plan := shape.Detail().Plan; plan == nil || plan.Rewritten == "" {
			return errors.New("the shape has no rewrite to pin")
		}
	}
	return d.control(digest, ledger.Pinned)
}

// Block keeps a shape from being rewritten or compared.
func (d *Dispatcher) Block(digest string) error { return d.control(digest, ledger.Blocked) }

func (d *Dispatcher) control(digest string, state ledger.State) error {
	shape, err := d.verdictsOf(digest)
	if err != nil {
		return err
	}
	change, err := shape.Control(state)
	if err == nil {
		d.announce(shape, []verdict.Change{change})
	}
	return err
}

// Reset forgets a shape's verdicts, pin, block and quarantine.
func (d *Dispatcher) Reset(digest string) error {
	shape, err := d.verdictsOf(digest)
	if err != nil {
		return err
	}
	d.announce(shape, []verdict.Change{shape.Reset()})
	if shown := d.options.Ledger.Find(digest); shown != nil {
		shown.SetEvidence(ledger.Evidence{})
	}
	return nil
}

func (d *Dispatcher) verdictsOf(digest string) (*verdict.Shape, error) {
	if shape := d.book.Find(digest); shape != nil {
		return shape, nil
	}
	seen := d.options.Ledger.Find(digest)
	if seen == nil {
		return nil, fmt.Errorf("shape %q: %w", digest, admin.ErrNotFound)
	}
	if shape := d.book.Open(digest, seen.Database(), seen.Text()); shape != nil {
		if plan := seen.Detail().Plan; plan != nil && plan.Rewritten != "" {
			shape.SetRewrite(plan)
		}
		return shape, nil
	}
	return nil, errors.New("as many shapes as shadow.max_shapes are pinned, blocked or quarantined; reset one or raise it")
}

// Explain plans a statement on the proxy's own account, without running it.
func (d *Dispatcher) Explain(ctx context.Context, database, sql string) (*ledger.Plan, error) {
	conn, err := account.Dial(ctx, d.options.Login, database)
	if err != nil {
		return nil, err
	}
	defer conn.Quit()
	state, err := conn.State()
	if err != nil {
		return nil, err
	}
	for start := time.Now(); ; time.Sleep(reloadWait / 20) {
		// A table may come back, or be withdrawn, while the statement is planned.
		before := d.provider.Snapshot()
		explanation := d.optimizer.Explain([]byte(sql), state, conn)
		if !awaitsTable(before, explanation.Decision) && !awaitsTable(d.provider.Snapshot(), explanation.Decision) {
			return describe(explanation.Decision, explanation.Chosen()), nil
		}
		if time.Since(start) > reloadWait || ctx.Err() != nil {
			return nil, fmt.Errorf("the definition of %s is being read again, after DDL or because the server is slow; try again", explanation.Detail)
		}
	}
}

// reloadWait is how long Explain waits for a table that the catalog has withdrawn.
const reloadWait = time.Second

func awaitsTable(snapshot *stats.Snapshot, decision *optimizer.Decision) bool {
	schema, table, _ := strings.Cut(decision.Detail, ".")
	return decision.Reason == string(bind.UnknownTable) && snapshot != nil && snapshot.Reloading(schema, table)
}
