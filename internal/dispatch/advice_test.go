package dispatch

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/advice"
	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/internal/testkit/testproxy"
)

func TestLiveAdviceFollowsAnIndexUntilItIsBuilt(t *testing.T) {
	each(t, func(t *testing.T, db *testdb.DB) {
		db.Exec(t, "CREATE TABLE mail (id INT PRIMARY KEY, token CHAR(32), body TEXT)",
			"INSERT INTO mail SELECT a.id * 40 + b.id, LEFT(SHA2(a.id * 40 + b.id, 256), 32), REPEAT('x', 100) FROM t a, t b WHERE b.id < 40")
		config := eager("auto")
		config.StateDir = t.TempDir()
		r := newRig(t, db, config, unforced)
		await := func(done func(*advice.Report) bool) *advice.Report {
			for deadline := time.Now().Add(time.Minute); ; time.Sleep(100 * time.Millisecond) {
				_, err := r.client.Exec("DELETE FROM mail WHERE token = ?", "secret")
				must(t, err)
				r.send("SELECT body FROM mail WHERE token = 'secret'")
				if report := r.Advice(); done(report) {
					return report
				} else if time.Now().After(deadline) {
					t.Fatalf("got %+v\n%s", report, r.log.String())
				}
			}
		}
		report := await(func(report *advice.Report) bool {
			return len(report.Indexes) == 1 && len(report.Indexes[0].Digests) == 2
		})
		encoded, err := json.Marshal(report)
		if must(t, err); strings.Contains(string(encoded), "secret") || report.Indexes[0].SlowedWriteCalls == 0 {
			t.Errorf("got %s", encoded)
		}
		db.Exec(t, "CREATE INDEX my_own_name ON mail (token)")
		report = await(func(report *advice.Report) bool { return len(report.Added) == 1 && report.Added[0].MeasuredSpeedup > 0 })
		if len(report.Indexes) > 0 || report.Added[0].Name != "my_own_name" {
			t.Errorf("got %+v", report)
		}
		r.stop()
		r = newRig(t, db, config, unforced)
		testproxy.Eventually(t, "the added index", func() bool { return len(r.Advice().Added) == 1 })
		if got := r.Advice().Added[0]; got.Name != "my_own_name" || got.MeasuredSpeedup == 0 || len(got.Digests) != 2 {
			t.Errorf("after a restart: %+v", got)
		}
		if stored, err := os.ReadFile(config.AdviceFile()); err != nil || strings.Contains(string(stored), "secret") {
			t.Errorf("%v: %s", err, stored)
		}
	})
}
