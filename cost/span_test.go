package cost

import (
	"strconv"
	"testing"

	"github.com/planwright/planwright/stats"
)

func TestAFilterOnACalendarPicksAmongTheDaysInUse(t *testing.T) {
	calendar := newTable("calendar", 10000, func(id int) []string { return []string{strconv.Itoa(id / 10), strconv.Itoa(id % 7)} }, "id int", "period int", "weekday int")
	calendar.Stats.Coverage = stats.Spread
	sale := newTable("sale", 10000, func(id int) []string {
		return []string{strconv.Itoa(5000 + id%500), strconv.Itoa(1 + id%500*20)}
	}, "id int", "recent int", "scattered int")
	catalog := stats.NewSnapshot(mysql84, calendar, sale)
	for sql, want := range map[string]float64{
		"SELECT 1 FROM calendar c JOIN sale s ON s.recent = c.id WHERE c.period = 510":                                      200,
		"SELECT 1 FROM calendar c JOIN sale s ON s.recent = c.id WHERE c.period BETWEEN 510 AND 519":                        2000,
		"SELECT 1 FROM sale s WHERE s.recent IN (SELECT id FROM calendar WHERE period = 510)":                               200,
		"SELECT 1 FROM sale s WHERE s.id < 0 OR s.recent IN (SELECT id FROM calendar WHERE period = 510)":                   200,
		"SELECT 1 FROM (SELECT recent FROM sale GROUP BY recent) s JOIN calendar c ON s.recent = c.id WHERE c.period = 510": 10,
		"SELECT 1 FROM calendar c JOIN sale s ON s.recent = c.id WHERE c.weekday = 3":                                       1430,
		"SELECT 1 FROM calendar c JOIN sale s ON s.scattered = c.id WHERE c.period = 510":                                   10,
		"SELECT 1 FROM calendar c JOIN sale s ON s.recent = c.id":                                                           10000,
	} {
		const tolerance = 1.4
		if got := New(catalog, DefaultConfig()).Estimate(bindTo(t, catalog, testState, sql)).Rows; got > want*tolerance || got < want/tolerance {
			t.Errorf("%s: %.0f rows, want about %.0f", sql, got, want)
		}
	}
}
