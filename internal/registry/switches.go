package registry

import (
	"fmt"
	"slices"

	"github.com/planwright/planwright/rewrite"
)

// Switches are the controls that hold for all shapes.
type Switches struct {
	Mode Mode `json:"mode,omitempty"`
	// Disabled lists the rules that are switched off.
	Disabled []string `json:"disabled,omitempty"`
}

func (s *Switches) isOff(rule string) bool { return slices.Contains(s.Disabled, rule) }

// Switches returns the switches in force. The pointer changes when they do.
func (r *Registry) Switches() *Switches { return r.switches.current.Load() }

// Mode returns the mode in force.
func (r *Registry) Mode() Mode { return r.Switches().Mode }

// SetMode changes the mode for every statement from now on.
func (r *Registry) SetMode(mode Mode) error {
	return r.order(mode == Passthrough, func() error {
		r.switches.give(modeSwitch, string(mode))
		return nil
	})
}

// SetRule switches a rule on or off for every statement from now on.
func (r *Registry) SetRule(name string, enabled bool) error {
	if !slices.Contains(rewrite.Names(), name) {
		return fmt.Errorf("rule %q: %w", name, ErrNotFound)
	}
	value := ruleOff
	if enabled {
		value = ruleOn
	}
	return r.order(!enabled, func() error {
		r.switches.give(name, value)
		return nil
	})
}

// Reconfigure applies what was edited in the settings, and nothing else: a
// reload for a renewed certificate must not undo what an operator has set. In a
// fleet the settings are one proxy's, so they give no order to the others.
func (r *Registry) Reconfigure(edited Switches) error {
	b := &r.switches
	b.mu.Lock()
	for _, name := range slices.Concat([]string{modeSwitch}, b.configured.Disabled, edited.Disabled) {
		if value := edited.value(name); value != b.configured.value(name) {
			if b.apply(name, value); !r.shared() {
				b.pending[name] = Order{Value: value}
			}
		}
	}
	b.configured = edited
	b.mu.Unlock()
	if r.shared() {
		return nil
	}
	return unstored(r.Flush())
}

// TakeFleetSettings is for a command that stands in for a member. It takes one's
// settings for its own, if any is running, and follows the orders as that one does.
func (r *Registry) TakeFleetSettings() error {
	fleet, err := r.Fleet()
	if err != nil || len(fleet.Members) == 0 {
		return err
	}
	r.storeMu.Lock()
	defer r.storeMu.Unlock()
	b := &r.switches
	b.mu.Lock()
	orders := b.stored
	b.stored = Orders{}
	b.configure(fleet.Members[0].Settings)
	b.mu.Unlock()
	b.absorb(orders, true)
	return nil
}

// Rule is a rewrite rule and its switch.
type Rule struct {
	Name    string `json:"name"`
	Summary string `json:"summary"`
	Enabled bool   `json:"enabled"`
}

// Rules lists the rules.
func (s *Switches) Rules() []Rule {
	var rules []Rule
	for _, name := range rewrite.Names() {
		rules = append(rules, Rule{Name: name, Summary: rewrite.Describe(name), Enabled: !s.isOff(name)})
	}
	return rules
}
