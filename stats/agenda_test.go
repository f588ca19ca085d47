package stats

import (
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/schema/catalog"
)

func TestManySchemasAreLookedAfterOnlyWhileStatementsAsk(t *testing.T) {
	const schemas = 300
	c := NewCatalog(DefaultConfig(), account.Config{}, slog.New(slog.DiscardHandler))
	listings := map[schema.Name]*catalog.Listing{}
	for n := range schemas * 10 {
		table := &schema.Table{Schema: fmt.Sprint("tenant", n/10), Name: fmt.Sprint("t", n%10)}
		listings[table.QualifiedName()] = &catalog.Listing{Table: table, Demand: new(catalog.Demand)}
	}
	c.receive(catalog.State{Online: true, Loaded: true}, listings)
	for n := range schemas {
		c.Snapshot().Table(fmt.Sprint("tenant", n), "t0")
	}
	s, now := &scheduler{Catalog: c}, time.Now()
	chores := func(at time.Time) (count int) {
		for next := s.choose(at); len(next.jobs) > 0 && count <= len(listings); next = s.choose(at) {
			count++
		}
		return count
	}
	if got := chores(now); got != schemas {
		t.Errorf("%d chores for the %d tables in use", got, schemas)
	}
	if got := chores(now.Add(time.Minute)); got != 0 {
		t.Errorf("%d chores after a minute without a statement", got)
	}
	if c.Snapshot().Table("tenant7", "t0"); chores(now.Add(2*time.Minute)) != 1 {
		t.Error("a table that is asked for again is not looked after")
	}
}
