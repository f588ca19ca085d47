package rewrite_test

import (
	"strings"
	"testing"

	"github.com/planwright/planwright/internal/query/bind"
	"github.com/planwright/planwright/internal/query/facts"
	"github.com/planwright/planwright/internal/sqltext"
	"github.com/planwright/planwright/internal/testkit/testdb"
)

// Running this form crashes MySQL, so no end-to-end test can have it.
func TestAListOfADecimalAndADoubleIsLeftAlone(t *testing.T) {
	db := testdb.Shared(t, testdb.MySQL).NewDB(t)
	loadSchema(t, db)
	rig := newReplayRig(t, db)
	for second, crashes := range map[sqltext.Class]bool{sqltext.Decimal: false, sqltext.Float: true} {
		var shape sqltext.Lexed
		shape.Read([]byte("SELECT id FROM (SELECT id FROM t UNION ALL SELECT id FROM u) x WHERE id IN (?, ?)"), rig.state.Dialect(),
			sqltext.Values{{Raw: []byte("1.0"), Class: sqltext.Decimal, Bound: true}, {Raw: []byte("2"), Class: second, Bound: true}})
		statement, declined := bind.Bind(&shape, rig.state, rig.catalog)
		if declined != nil {
			t.Fatal(declined)
		}
		if fault := facts.ServerFault(statement); strings.HasSuffix(fault, "can crash the server") != crashes {
			t.Errorf("a decimal beside class %d has the fault %q", second, fault)
		}
	}
}
