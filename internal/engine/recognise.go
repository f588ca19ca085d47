package engine

import (
	"fmt"
	"slices"
	"strings"
)

// ParseVersion reads a version such as 8.4.2 or 10.11.6-MariaDB-log. It takes
// every server but MariaDB for MySQL, which is enough to choose a dialect.
func ParseVersion(text string) Server {
	server := Server{Flavor: MySQL}
	if strings.Contains(strings.ToLower(text), "mariadb") {
		// Before 11.0, MariaDB greets with a prefix that old replicas needed.
		server.Flavor, text = MariaDB, strings.TrimPrefix(text, "5.5.5-")
	}
	if strings.Contains(strings.ToLower(text), "vitess") {
		server.Vitess = unknownVitess
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(text, "%d.%d.%d", &major, &minor, &patch) // A missing part stays 0.
	server.Version = major*10000 + minor*100 + min(patch, 99)
	return server
}

// imitators speak MySQL's protocol, but plan and evaluate in their own way.
var imitators = []string{
	"tidb", "planetscale", "starrocks", "doris", "oceanbase", "singlestore", "memsql",
	"clickhouse", "dolt", "manticore", "sphinx", "databend", "matrixone", "shardingsphere", "tddl", "xpand",
}

// Recognise is ParseVersion for deciding whether to rewrite. The flavor is
// Unknown for a version that is too old, and for an imitator that gives its
// name there or in anything else that it says of itself.
func Recognise(version string, alsoSaid ...string) Server {
	server, said := ParseVersion(version), strings.ToLower(version+" "+strings.Join(alsoSaid, " "))
	if gateway, isVitess := recogniseVitess(server, alsoSaid); isVitess {
		return gateway
	}
	imitates := slices.ContainsFunc(imitators, func(name string) bool { return strings.Contains(said, name) })
	if imitates || !server.AtLeast(MySQL, 50708) && !server.AtLeast(MariaDB, 100200) {
		server.Flavor = Unknown
	}
	return server
}
