package engine

import (
	"fmt"
	"regexp"
	"strings"
)

// Vitess is MySQL behind a gateway, vtgate. Its flavor is MySQL, whose dialect
// it reads and whose faults its shards have. These traits are what it adds.
var (
	// Shards says that a VSchema places each table, and that every shard has its own copy of a definition.
	Shards = inVitess
	// PooledSessions says that a connection is no session of MySQL's: each of its
	// statements borrows one from a pool. So it cannot be given a snapshot or locks
	// without taking one of the application's transactions, and may not be able to kill a statement.
	PooledSessions = inVitess
	// GatewayPlans says that a statement is planned before MySQL sees it, and may be
	// refused, renamed or run in parts. Its columns come only with its rows.
	GatewayPlans = inVitess
)

var inVitess = Trait{vitess: allVersions}

// oldestVitess is the oldest release whose faults are listed.
const oldestVitess = 240000

// unknownVitess stands for the release where only the greeting is known.
const unknownVitess = 1

// Name is the engine's name for people: its flavor, or vitess.
func (s Server) Name() string {
	if s.Vitess != 0 && s.Flavor != Unknown {
		return "vitess"
	}
	return string(s.Flavor)
}

// vitessRelease reads vtgate's version_comment. It returns 0 for any other server's.
func vitessRelease(comment string) int {
	var major, minor, patch int
	if _, err := fmt.Sscanf(comment, "Version: %d.%d.%d", &major, &minor, &patch); err != nil || !strings.Contains(comment, "(Git revision") {
		return 0
	}
	return major*10000 + minor*100 + min(patch, 99)
}

// recogniseVitess is Recognise for a server that may be vtgate. An operator can
// take its name out of the version. The relay then cannot tell it from MySQL,
// so nothing is rewritten.
func recogniseVitess(server Server, alsoSaid []string) (_ Server, isVitess bool) {
	release := 0
	for _, said := range alsoSaid {
		// VERSION() is a shard's, and only the greeting is vtgate's own.
		release, server.Vitess = max(release, vitessRelease(said)), max(server.Vitess, ParseVersion(said).Vitess)
	}
	if server.Vitess == 0 && release == 0 {
		return server, false
	}
	if server.Vitess == 0 || server.Version < 80000 || len(alsoSaid) > 0 && release < oldestVitess {
		return Server{Flavor: Unknown, Version: server.Version}, true
	}
	server.Vitess = max(server.Vitess, release)
	return server, true
}

var resultLimit = regexp.MustCompile(`(?i)row count exceeded|message larger than max`)

// ExceedsResultLimit reports whether an error of vtgate's says that a query to a shard returned too
// much. Its code is that of an interruption, but another plan for the statement may stay within the limit.
func ExceedsResultLimit(message string) bool {
	reason, _, _ := strings.Cut(message, ": Sql: ")
	return resultLimit.MatchString(reason)
}

// GatewayDirective starts a comment that steers vtgate.
const GatewayDirective = "/*vt+"
