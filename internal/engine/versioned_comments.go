package engine

// RunsComment reports whether the server reads the content of a versioned comment as SQL.
// version is 0 for a comment without one, and forMariaDB is set for /*M! ... */.
func (s Server) RunsComment(version int, forMariaDB bool) bool {
	// MariaDB takes these numbers for releases of MySQL that it does not follow.
	const firstForeign, lastForeign = 50700, 99999
	if s.Flavor == MariaDB {
		return version <= s.Version && (forMariaDB || version < firstForeign || version > lastForeign)
	}
	return version <= s.Version && !forMariaDB
}
