package session

import "strings"

// serverVariables tell one server from another, whatever address leads to it.
var serverVariables = []string{"@@hostname", "@@port", "@@server_id", "@@version"}

// ServerQuery gives one row, of which ServerName makes State.Server.
var ServerQuery = "SELECT " + strings.Join(serverVariables, ", ") + " LIMIT 1"

// ServerName drops NULs, since digits come in the connection's character set, which may be a wide one.
func ServerName(row []string) string { return strings.ReplaceAll(strings.Join(row, " "), "\x00", "") }

// IsOn reports whether the session is on the named server, or either name is unknown.
func (s *State) IsOn(server string) bool { return s.Server == server || s.Server == "" || server == "" }
