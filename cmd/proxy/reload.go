package main

import (
	"slices"

	"github.com/planwright/planwright/internal/settings"
)

// reloadable lists the settings that take effect without a restart.
var reloadable = []string{"mode", "rules.disabled", "log.level"}

// reload applies all that can be applied or, after an error, nothing.
func (s *service) reload(load func() (settings.Settings, error)) {
	next, err := load()
	if err == nil {
		err = s.relay.ReloadCertificates()
	}
	if err != nil {
		s.log.Error("not reloaded: the settings in force stay", "error", err)
		return
	}
	next.Log.SetLevel(s.logLevel)
	s.applySwitches(s.latest, next)

	isReloadable := func(name string) bool { return slices.Contains(reloadable, name) }
	if waiting := slices.DeleteFunc(settings.Changed(s.config, next), isReloadable); len(waiting) > 0 {
		s.log.Warn("some changes take effect only at a restart", "settings", waiting)
	}
	s.latest = next
	s.log.Info("reloaded", "mode", s.dispatcher.Mode())
}

// applySwitches applies only what was edited. A reload for a renewed
// certificate must not undo what an operator has set through the API.
func (s *service) applySwitches(before, after settings.Settings) {
	if after.Dispatch.Mode != before.Dispatch.Mode {
		s.warn("the mode was not changed", s.dispatcher.SetMode(after.Dispatch.Mode))
	}
	for _, rule := range s.dispatcher.Rules() {
		disabled := slices.Contains(after.Rules.Disabled, rule.Name)
		if disabled != slices.Contains(before.Rules.Disabled, rule.Name) {
			s.warn("a rule was not switched", s.dispatcher.SetRule(rule.Name, !disabled))
		}
	}
}
