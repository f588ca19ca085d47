package rewrite

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Config holds the rules' settings.
type Config struct {
	Disabled         []string `mapstructure:"disabled" help:"Names of the rules to switch off."`
	OrToInThreshold  int      `mapstructure:"or_to_in_threshold" help:"The fewest values for which a chain of ORs becomes an IN list."`
	TrustForeignKeys bool     `mapstructure:"trust_foreign_keys" help:"Assume that every foreign key has its parent row. Wrong if rows were ever written with foreign_key_checks off."`

	SummaryTables        []SummaryTable `mapstructure:"summary_tables" help:"Tables that hold the result of a grouped query, and may answer in its place."`
	SummaryCheckInterval time.Duration  `mapstructure:"summary_check_interval" help:"How often the age of each summary table is read."`
}

// SummaryTable declares that a table holds the result of a query.
type SummaryTable struct {
	Table        string        `mapstructure:"table" help:"The summary table, as database.table."`
	Query        string        `mapstructure:"query" help:"The SELECT whose result it holds, with items named like its columns."`
	MaxStaleness time.Duration `mapstructure:"max_staleness" help:"How long after a refresh it may be read."`
	RefreshedAt  string        `mapstructure:"refreshed_at" help:"A SELECT of the time of its last refresh. Empty means the table's last update time."`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config {
	return Config{OrToInThreshold: 3, SummaryCheckInterval: 10 * time.Second}
}

// Validate names the first setting that is wrong.
func (c Config) Validate() error {
	for _, name := range c.Disabled {
		if !slices.Contains(Names(), name) {
			return fmt.Errorf("disabled: there is no rule %q; the rules are %s", name, strings.Join(Names(), ", "))
		}
	}
	if c.OrToInThreshold < 2 {
		return fmt.Errorf("or_to_in_threshold: must be at least 2, not %d", c.OrToInThreshold)
	}
	if c.SummaryCheckInterval <= 0 {
		return errors.New("summary_check_interval: must be positive")
	}
	for i, table := range c.SummaryTables {
		if err := table.validate(); err != nil {
			return fmt.Errorf("summary_tables: entry %d: %w", i+1, err)
		}
	}
	return nil
}

func (t SummaryTable) validate() error {
	switch schema, name, _ := strings.Cut(t.Table, "."); {
	case schema == "" || name == "":
		return fmt.Errorf("table: must be database.table, not %q", t.Table)
	case strings.TrimSpace(t.Query) == "":
		return errors.New("query: must be the SELECT whose result the table holds")
	case strings.ContainsAny(t.Query, `\"`):
		return errors.New("query: must hold no backslash or double quote, whose meaning depends on a client's sql_mode")
	case t.MaxStaleness <= 0:
		return errors.New("max_staleness: must be positive, such as 15m")
	case strings.HasSuffix(strings.TrimSpace(t.RefreshedAt), ";"):
		return errors.New("refreshed_at: must not end in a semicolon")
	}
	return nil
}
