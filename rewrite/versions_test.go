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

func TestFaultsHeedTheRelease(t *testing.T) {
	db := testdb.Shared(t, testdb.MariaDB).NewDB(t)
	loadSchema(t, db)
	rig := newReplayRig(t, db)
	for sql, faulty := range map[string]int{
		"SELECT t.id FROM t LEFT JOIN u ON u.id = t.id WHERE (u.a = 1) IS NOT TRUE":    50720,
		"SELECT t.id FROM t LEFT JOIN u ON u.id = t.id WHERE NOT ((u.a = 1) IS FALSE)": 50720,
		"SELECT DISTINCT a, COUNT(*) FROM t GROUP BY id":                               50720,
		"SELECT COUNT(DISTINCT id) FROM t GROUP BY SEC_TO_TIME(a)":                     90600,
		"SELECT id FROM big WHERE ub BETWEEN 4 AND -1":                                 50720,
		"SELECT id FROM t WHERE a BETWEEN 18446744073709551615 AND 1":                  50720,
		"SELECT DISTINCT SEC_TO_TIME(a) FROM t":                                        90600,
		"SELECT RANK() OVER (ORDER BY SEC_TO_TIME(a)) FROM t":                          90600,
	} {
		for _, version := range []int{80402, faulty} {
			// The rig binds no statement that has a fault.
			if found := (replayRig{onVersion{rig.catalog, version}, rig.state}).bind(sql) == nil; found != (version == faulty) {
				t.Errorf("a fault was found = %v on %d in\n%s", found, version, sql)
			}
		}
	}
}
