package rewrite_test

import (
	"testing"

	"github.com/planwright/planwright/internal/testkit/testdb"
	"github.com/planwright/planwright/stats"
)

// The zone goes into the server's own tables, so the server is a private one.
func TestTheRepeatedHourIsLeftAlone(t *testing.T) {
	testdb.EachFlavor(t, func(t *testing.T, flavor testdb.Flavor) {
		db := testdb.Private(t, flavor).NewDB(t)
		for _, rows := range []string{
			"time_zone VALUES (1, 'N')", "time_zone_name VALUES ('Test/Daylight', 1)",
			"time_zone_transition_type VALUES (1, 0, -18000, 0, 'EST'), (1, 1, -14400, 1, 'EDT')",
			"time_zone_transition VALUES (1, 1710054000, 1), (1, 1730613600, 0), (1, 1741503600, 1), (1, 1762063200, 0)",
		} {
			testdb.Rows(t, db.Root, "INSERT INTO mysql."+rows)
		}
		login := loadSchema(t, db)
		loader, err := stats.NewLoader(t.Context(), stats.DefaultConfig(), login)
		if err != nil {
			t.Fatal(err)
		}
		defer loader.Close()
		_, fixtures := readFixtures(t, "daylight_saving")
		for _, f := range fixtures {
			f.options = append([][2]string{{"session", "SET time_zone = 'Test/Daylight'"}}, f.options...)
			t.Run(f.title, func(t *testing.T) { runFixture(t, db, login, loader, "", f) })
		}
	})
}
