package dispatch

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/planwright/planwright/internal/optimizer"
	"github.com/planwright/planwright/internal/registry"
	"github.com/planwright/planwright/internal/registry/filestore"
	"github.com/planwright/planwright/internal/registry/sqlstore"
)

// Config holds the dispatcher's settings.
type Config struct {
	Mode     string          `mapstructure:"mode" help:"What to do with a rewrite: auto (send it once it is proven), shadow (compare it, never send it), rewrite (send it on the estimates' word) or passthrough (do not look)."`
	StateDir string          `mapstructure:"state_dir" help:"The folder that keeps proven recipes and the operator's controls across restarts; with neither this nor store, they last until the process ends."`
	Store    sqlstore.Config `mapstructure:",squash"`
	Shadow   ShadowConfig    `mapstructure:"shadow" help:"Comparisons of rewrites with their originals, and the verdicts drawn from them."`
}

// ShadowConfig holds the settings of comparisons.
type ShadowConfig struct {
	Sample     float64       `mapstructure:"sample" help:"The share of calls that are compared, from 0 to 1; -1 means as many as the proofs need, and in rewrite mode only those that turn slow."`
	Budget     float64       `mapstructure:"budget" help:"The share of any ten minutes that comparisons and background planning may take; the proxies of a store share it for their comparisons, and 1 lifts the limit."`
	Backend    string        `mapstructure:"backend" help:"A replica to run comparisons on, in place of the backend."`
	Workers    int           `mapstructure:"workers" help:"How many comparisons may run at once, besides an urgent one."`
	Queue      int           `mapstructure:"queue" help:"How many comparisons may wait; beyond that the least useful is dropped and counted."`
	Timeout    time.Duration `mapstructure:"timeout" help:"How long one statement of a comparison may run."`
	StopFactor float64       `mapstructure:"stop_factor" help:"0 stops a rewrite as soon as it cannot win; a larger number lets it run that many times as long as its original."`
	Samples    int           `mapstructure:"samples" help:"The fewest equal answers that a promotion takes; a narrow gain takes more."`
	MinSpeedup float64       `mapstructure:"min_speedup" help:"How many times faster a rewrite must be to be promoted."`
	Candidates int           `mapstructure:"candidates" help:"How many of a statement's rewrites are raced against each other."`
	Recheck    time.Duration `mapstructure:"recheck" help:"The longest that a settled shape goes between comparisons."`
	Tune       bool          `mapstructure:"tune" help:"In auto mode, search for faster plans for the shapes that take most time, within a third of the budget."`
	MaxShapes  int           `mapstructure:"max_shapes" help:"How many shapes are stored in state_dir or store; those that matter least make room."`
}

// sampleByMode is the Sample that leaves the choice to the mode.
const sampleByMode = -1

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	return Config{Mode: string(registry.Auto), Store: sqlstore.DefaultConfig(), Shadow: ShadowConfig{
		Sample: sampleByMode, Budget: 0.05, Workers: 1, Queue: 256, Timeout: 30 * time.Second,
		Samples: 1, MinSpeedup: 1.2, Candidates: 3, Recheck: 5 * time.Minute, Tune: true, MaxShapes: 5000,
	}}
}

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	if _, err := registry.ParseMode(c.Mode); err != nil {
		return err
	}
	if err := c.Shadow.validate(); err != nil {
		return fmt.Errorf("shadow.%w", err)
	}
	return nil
}

// The comparisons are written so that NaN fails them.
func (c ShadowConfig) validate() error {
	for _, check := range []struct {
		ok      bool
		message string
	}{
		{c.Sample == sampleByMode || c.Sample >= 0 && c.Sample <= 1, "sample must be from 0 to 1"},
		{c.Budget >= 0.0001 && c.Budget <= 1, "budget must be from 0.0001 to 1; to compare nothing, set shadow.sample to 0"},
		{c.Workers >= 1 && c.Workers <= 64, "workers must be from 1 to 64"},
		{c.Queue >= 1, "queue must be at least 1"},
		{c.Timeout >= time.Millisecond && c.Timeout <= 24*time.Hour, "timeout must be from 1ms to 24h"},
		{c.StopFactor == 0 || c.StopFactor > 1, "stop_factor must be above 1, or 0"},
		{c.Samples >= 1 && c.Samples <= 100, "samples must be from 1 to 100"},
		{c.MinSpeedup >= 1, "min_speedup must be at least 1"},
		{c.Candidates >= 1 && c.Candidates <= 8, "candidates must be from 1 to 8"},
		{c.Recheck > 0, "recheck must be above 0"},
		{c.MaxShapes >= 1, "max_shapes must be at least 1"},
	} {
		if !check.ok {
			return errors.New(check.message)
		}
	}
	return nil
}

// AdviceFile returns the value for Options.AdviceFile.
func (c Config) AdviceFile() string {
	if c.StateDir == "" {
		return ""
	}
	return filepath.Join(c.StateDir, "advice.json")
}

// NewRegistry returns the registry that the settings describe, which must be closed.
func (c Config) NewRegistry(limits registry.Config, optimization optimizer.Settings, log *slog.Logger) *registry.Registry {
	options := registry.Options{
		Config: limits, MaxStored: c.Shadow.MaxShapes, Switches: c.Switches(optimization), Logger: log,
		Policy: registry.Policy{
			Samples: c.Shadow.Samples, MinSpeedup: c.Shadow.MinSpeedup, Recheck: c.Shadow.Recheck, Force: optimization.Force,
		},
	}
	if c.StateDir != "" {
		options.Accounts = filepath.Join(c.StateDir, "accounts.json")
	}
	switch {
	case c.Store.URL != "":
		shared := sqlstore.New(c.Store)
		options.Store, options.Roster = shared, shared
		if _, err := os.Stat(filepath.Join(c.StateDir, filestore.FileName)); err == nil && c.StateDir != "" {
			log.Warn("with a shared store, the blocks and proofs in state_dir are not used; `proxy store import` moves them, and the file can then be removed",
				"file", filepath.Join(c.StateDir, filestore.FileName))
		}
	case c.StateDir != "":
		options.Store = filestore.New(c.StateDir)
	default:
		log.Info("proofs and controls will be lost at a restart; set state_dir or store to keep them")
	}
	return registry.New(options)
}

// Switches returns the mode and the rules' switches as the settings have them.
func (c Config) Switches(optimization optimizer.Settings) registry.Switches {
	return registry.Switches{Mode: registry.Mode(c.Mode), Disabled: optimization.Rules.Disabled}
}
