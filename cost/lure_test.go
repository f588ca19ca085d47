package cost

import (
	"strconv"
	"testing"

	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/stats"
)

func TestASupposedIndexLuresTheServerFromAFilterThatItCannotCount(t *testing.T) {
	const sql = "SELECT SUM(amount) FROM item i JOIN sale s ON s.item = i.id JOIN day d ON d.id = s.day WHERE i.kind = 7 AND d.year = 3"
	day := newTable("day", 1000, func(id int) []string { return []string{strconv.Itoa(id / 200)} }, "id int", "year int key")
	sale := newTable("sale", 20000, func(id int) []string {
		return []string{strconv.Itoa(1 + id/20), strconv.Itoa(1 + id*7%1000), "1"}
	}, "id int", "item int key", "day int key", "amount int")
	for kind, lured := range map[string]bool{"kind int": true, "kind int key": false} {
		item := newTable("item", 1000, func(id int) []string { return []string{strconv.Itoa(id % 100)} }, "id int", kind)
		catalog := stats.NewSnapshot(mariaDB, day, sale, item)
		st := bindTo(t, catalog, testState, sql)
		best := New(catalog, DefaultConfig()).Estimate(st).Hinted
		model := New(catalog, DefaultConfig()).Supposing(func(x *schema.Index) bool { return x.Name == "by_day" })
		unhinted, err := model.Price(st, nil)
		if err != nil || unhinted.Cost > 3*best != lured {
			t.Errorf("%s: %.0f without hints, where the best takes %.0f; %v", kind, unhinted.Cost, best, err)
		}
		if hinted := model.Estimate(st).Hinted; hinted > best*1.1 {
			t.Errorf("%s: %.0f with hints, where the best takes %.0f", kind, hinted, best)
		}
	}
}
