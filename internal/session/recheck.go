package session

import "strings"

// Recheck is the probe's SQL without the question for plugins, which takes
// longer than all the rest and has an answer that no session can change.
func (p Probe) Recheck() string {
	return strings.Replace(string(p.SQL), "EXISTS("+PluginQuery+")", "0", 1)
}
