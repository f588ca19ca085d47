package main

import (
	"slices"

	"github.com/planwright/planwright/internal/settings"
)

// reloadable lists the settings that take effect without a restart.
var reloadable = []string{"backend", "mode", "rules.disabled", "log.level"}

// reload applies all that can be applied or, after an error, nothing.
func (s *service) reload(load func() (settings.Settings, error)) {
	next, err := load()
	if err == nil {
		err = s.relay.Reload(next.Relay.Backend)
	}
	if err != nil {
		s.log.Error("not reloaded: the settings in force stay", "error", err)
		return
	}
	next.Log.SetLevel(s.logLevel)
	if route := s.login.Route; route.Address() != next.Relay.Backend {
		s.log.Info("new connections go to another backend", "backend", next.Relay.Backend, "former", route.Address())
		route.MoveTo(next.Relay.Backend)
	}
	s.warn("the mode and the rules were reloaded, but not stored", s.dispatcher.Reconfigure(next.Dispatch.Switches(next.Optimization())))

	isReloadable := func(name string) bool { return slices.Contains(reloadable, name) }
	if waiting := slices.DeleteFunc(settings.Changed(s.config, next), isReloadable); len(waiting) > 0 {
		s.log.Warn("some changes take effect only at a restart", "settings", waiting)
	}
	s.log.Info("reloaded", "mode", s.dispatcher.Mode())
}
