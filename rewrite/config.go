package rewrite

import (
	"fmt"
	"slices"
	"strings"
)

// Config holds the rules' settings.
type Config struct {
	Disabled         []string `mapstructure:"disabled" help:"Names of the rules to switch off."`
	OrToInThreshold  int      `mapstructure:"or_to_in_threshold" help:"The fewest values for which a chain of ORs becomes an IN list."`
	TrustForeignKeys bool     `mapstructure:"trust_foreign_keys" help:"Assume that every foreign key has its parent row. Wrong if rows were ever written with foreign_key_checks off."`
}

// DefaultConfig returns the default settings.
func DefaultConfig() Config { return Config{OrToInThreshold: 3} }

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
	return nil
}
