package fleet

import (
	"testing"
	"time"

	"github.com/planwright/planwright/bench/internal/harness"
	"github.com/planwright/planwright/internal/testkit/dbserver"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func TestNothingThatWasAcknowledgedIsLostToAKill(t *testing.T) {
	var site harness.Site
	defer site.Close()
	if err := site.Open(t.Context(), testdb.Shared(t, testdb.MariaDB).Addr, ""); err != nil {
		t.Fatal(err)
	}
	summary, err := runSoak(t.Context(), &site, harness.Programs{Release: dbserver.MariaDB, Binary: string(testproxy.Build(t))}, 3*time.Second)
	if t.Log(summary); err != nil {
		t.Fatal(err)
	}
}
