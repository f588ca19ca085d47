package rewrite_test

import (
	"slices"
	"testing"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/rewrite"
)

// onVersion is a catalog whose server is another release of MySQL.
type onVersion struct {
	bind.Catalog
	version int
}

func (o onVersion) Server() engine.Server {
	return engine.Server{Flavor: engine.MySQL, Version: o.version}
}

// The fixtures' verdicts are those of one release, so these guards have none.
func TestRulesHeedTheRelease(t *testing.T) {
	db := testdb.Shared(t, testdb.MariaDB).NewDB(t)
	loadSchema(t, db)
	rig := newReplayRig(t, db)
	for _, c := range []struct {
		rule, sql string
		refusing  int
	}{
		{"decorrelate_subquery", "SELECT id FROM t WHERE b > (SELECT AVG(c) FROM u WHERE u.a = t.a)", 90600},
		{"decorrelate_subquery", "SELECT id FROM t WHERE b > 1.2 * (SELECT SUM(c) / COUNT(*) FROM u WHERE u.a = t.a)", 90600},
		{"push_aggregate_into_union", "SELECT AVG(a) FROM (SELECT a FROM t UNION ALL SELECT a FROM u) x", 90600},
		{"push_limit", "(SELECT a FROM t UNION SELECT a FROM u) UNION ALL (SELECT a FROM w ORDER BY a LIMIT 1) ORDER BY 1 LIMIT 2", 80030},
	} {
		options := rewrite.Options{Config: rewrite.DefaultConfig(), Force: true}
		options.Disabled = slices.DeleteFunc(rewrite.Names(), func(name string) bool { return name == c.rule })
		for _, version := range []int{80402, c.refusing} {
			result := rewrite.Run(replayRig{onVersion{rig.catalog, version}, rig.state}.bind(c.sql), options)
			if fired := result.Plain.Changed() || len(result.Alternatives) > 0; fired == (version == c.refusing) {
				t.Errorf("%s fired = %v on %d for\n%s", c.rule, fired, version, c.sql)
			}
		}
	}
}
