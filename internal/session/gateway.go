package session

import (
	"sync"

	"github.com/planwright/planwright/internal/engine"
)

// ProbeFor returns the Probe for a server as it greets.
func ProbeFor(server engine.Server) Probe {
	if server.Has(engine.PooledSessions) {
		return gatewayProbe()
	}
	return NewProbe(server.Flavor == engine.MariaDB, server.Version)
}

// gatewayGuards take the place of guards behind vtgate, which lets a session set few of MySQL's limits.
var gatewayGuards = []guard{
	{"max_join_size", both, "@@sql_big_selects=0 AND @@max_join_size<" + unlimited},
	{"max_sort_length", both, "@@max_sort_length<1024"},
	// Rows then reach the client before the definitions can be checked again.
	{"a streaming workload", both, "@@workload<>'OLTP'"},
	// vtgate writes it into the statement, and has 0 for no limit.
	{"sql_select_limit", both, "@@sql_select_limit<>0"},
}

// gatewayProbe asks only for what every MySQL 8 has, since the greeting does not give the shards' version.
var gatewayProbe = sync.OnceValue(func() Probe {
	const firstMySQL8 = 80011
	probe := buildProbe(false, firstMySQL8, gatewayGuards)
	probe.pooled = true
	return probe
})
