package dispatch

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// mode is what the proxy does with a statement that has a rewrite.
type mode int32

const (
	passthroughMode mode = iota
	shadowMode
	rewriteMode
	autoMode
)

var modeNames = []string{"passthrough", "shadow", "rewrite", "auto"}

func (m mode) String() string { return modeNames[m] }

func parseMode(name string) (mode, error) {
	if i := slices.Index(modeNames, name); i >= 0 {
		return mode(i), nil
	}
	return 0, fmt.Errorf("mode must be passthrough, shadow, rewrite or auto, not %q", name)
}

// Config holds the dispatcher's settings.
type Config struct {
	Mode     string       `mapstructure:"mode" help:"What to do with a rewrite: passthrough (do not look), shadow (compare it, never send it), rewrite (send it) or auto (send it once it is proven)."`
	StateDir string       `mapstructure:"state_dir" help:"The folder that keeps verdicts, pins and blocks across restarts; without one they last until the process ends."`
	Shadow   ShadowConfig `mapstructure:"shadow" help:"Comparisons of rewrites with their originals, and the verdicts drawn from them."`
}

// ShadowConfig holds the settings of comparisons.
type ShadowConfig struct {
	Sample     float64       `mapstructure:"sample" help:"The share of calls that are compared, from 0 to 1; -1 means none in rewrite mode, and otherwise every call of an unproven shape that the budget allows."`
	Budget     float64       `mapstructure:"budget" help:"The share of wall time that shadow work may keep the server busy; 1 lifts the limit."`
	Backend    string        `mapstructure:"backend" help:"A replica to run comparisons on, in place of the backend."`
	Workers    int           `mapstructure:"workers" help:"How many comparisons may run at once."`
	Queue      int           `mapstructure:"queue" help:"How many comparisons may wait; beyond that the least useful is dropped and counted."`
	Timeout    time.Duration `mapstructure:"timeout" help:"How long one statement of a comparison may run."`
	StopFactor float64       `mapstructure:"stop_factor" help:"A rewrite is stopped once it has run this many times as long as its original, and for half a second."`
	Samples    int           `mapstructure:"samples" help:"How many equal answers, each timed, a promotion takes."`
	MinSpeedup float64       `mapstructure:"min_speedup" help:"How many times faster a rewrite must be to be promoted."`
	Candidates int           `mapstructure:"candidates" help:"How many of a statement's rewrites are raced against each other."`
	Recheck    time.Duration `mapstructure:"recheck" help:"How long a settled shape goes between comparisons."`
	MaxShapes  int           `mapstructure:"max_shapes" help:"How many shapes' verdicts are kept; those compared longest ago make room."`
}

// sampleByMode is the Sample that leaves the choice to the mode.
const sampleByMode = -1

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	return Config{Mode: rewriteMode.String(), Shadow: ShadowConfig{
		Sample: sampleByMode, Budget: 0.05, Workers: 1, Queue: 256, Timeout: 30 * time.Second, StopFactor: 4,
		Samples: 5, MinSpeedup: 1.2, Candidates: 3, Recheck: 5 * time.Minute, MaxShapes: 5000,
	}}
}

// Validate reports the first setting that is out of range.
func (c Config) Validate() error {
	if _, err := parseMode(c.Mode); err != nil {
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
		{c.StopFactor > 1, "stop_factor must be above 1"},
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

// share returns the share of calls to compare in the given mode.
func (c *ShadowConfig) share(m mode) float64 {
	switch {
	case m == passthroughMode, m == rewriteMode && c.Sample == sampleByMode:
		return 0
	case c.Sample == sampleByMode:
		return 1
	}
	return c.Sample
}
