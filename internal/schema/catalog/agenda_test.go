package catalog

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/schema"
)

// tenants returns a follower that has read ten tables in each of 300 schemas, of which some are in use.
func tenants(inUse int) *follower {
	w := &follower{Watcher: NewWatcher(Config{Window: time.Second}, account.Config{}, slog.New(slog.DiscardHandler), nil)}
	for n := range 3000 {
		table := &schema.Table{Schema: fmt.Sprint("tenant", n/10), Name: fmt.Sprint("t", n%10), Columns: []*schema.Column{{Name: "id"}}}
		table.Definition = table.Hash()
		e := w.add(table.QualifiedName())
		if w.accept(e, table, time.Now().Add(-time.Minute)); n/10 < inUse {
			e.demand.Note()
		}
	}
	w.counters.values = map[string]float64{openedDefinitions: 1}
	w.mostUrgent(time.Now())
	return w
}

func TestWhatALargeCatalogReadsAgain(t *testing.T) {
	for name, test := range map[string]struct {
		inUse, batches int
		counter        string
		need           urgency
	}{
		"DDL, few in use":     {3, 3, "Com_alter_table", atOnce},
		"opens, few in use":   {3, 3, openedDefinitions, atOnce},
		"DDL, a crowd in use": {100, 300, "Com_alter_table", whenTimeAllows},
		"opens, and a crowd":  {100, 0, openedDefinitions, never},
	} {
		w := tenants(test.inUse)
		w.doubt(counters{values: map[string]float64{test.counter: 9}})
		if _, need := w.mostUrgent(time.Now()); need != test.need || len(w.agenda.batches) != test.batches {
			t.Errorf("%s: %d batches of urgency %d", name, len(w.agenda.batches), need)
		}
	}
}

func TestTenantsShareEqualColumns(t *testing.T) {
	w := tenants(0)
	columnOf := func(database string) *schema.Column {
		return w.entries[schema.Name{Schema: database, Table: "t0"}].table.Columns[0]
	}
	altered := &schema.Table{Schema: "tenant2", Name: "t0", Columns: []*schema.Column{{Name: "id", Nullable: true}}, Definition: 1}
	w.accept(w.entries[altered.QualifiedName()], altered, time.Now())
	if columnOf("tenant0") != columnOf("tenant1") || columnOf("tenant0").Nullable || !columnOf("tenant2").Nullable {
		t.Error("equal columns are not shared, or unequal ones are")
	}
}
