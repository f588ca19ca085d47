// Package engine says what a server and its version are, what they can do and
// what they get wrong.
package engine

// Flavor is a family of servers.
type Flavor string

// The flavors. An unknown server is relayed, and nothing is rewritten.
const (
	Unknown Flavor = "unknown"
	MySQL   Flavor = "mysql"
	MariaDB Flavor = "mariadb"
)

// Server describes the backend.
type Server struct {
	Flavor Flavor `json:"flavor"`
	// Version is major*10000 + minor*100 + patch.
	Version int `json:"version"`
	// Vitess is the release of Vitess in the same form, or 0 for a server that stands alone.
	Vitess int `json:"vitess,omitempty"`
	// FoldsTableNames is true when lower_case_table_names is not 0.
	FoldsTableNames bool `json:"folds_table_names,omitempty"`
}

// AtLeast reports whether the server is of the flavor, and no older than the version.
func (s Server) AtLeast(flavor Flavor, version int) bool {
	return s.Flavor == flavor && s.Version >= version
}
