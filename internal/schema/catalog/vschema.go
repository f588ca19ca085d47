package catalog

import (
	"strings"

	"github.com/planwright/planwright/internal/account"
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
)

// listKeyspaces is List for Vitess, whose information_schema shows one shard of one keyspace.
func (b *Reader) listKeyspaces() (names []schema.Name, err error) {
	var keyspaces []string
	if err := b.Each("SHOW KEYSPACES", func(r backend.Row) { keyspaces = append(keyspaces, r.Text(0)) }); err != nil {
		return nil, err
	}
	for _, keyspace := range keyspaces {
		err := b.Each("SHOW TABLES FROM "+account.QuoteName(keyspace), func(r backend.Row) {
			names = append(names, schema.Name{Schema: keyspace, Table: r.Text(0)})
		})
		// One keyspace that is not serving must not hide the rest.
		if err != nil && !backend.Refused(err) {
			return nil, err
		}
	}
	return names, nil
}

// placements adds the VSchema. It leaves out views and what routing rules
// lead elsewhere, and drops foreign keys, which each shard enforces only among its own rows.
func (b *batch) placements() error {
	if !b.Server.Has(engine.Shards) {
		return nil
	}
	shards := 0
	err := b.Each("SHOW VITESS_SHARDS", func(r backend.Row) {
		if strings.HasPrefix(r.Text(0), b.schema+"/") {
			shards++
		}
	})
	for key, table := range b.tables {
		if err != nil || table == nil {
			continue
		}
		if table.ForeignKeys = nil; table.View == nil {
			table.Placement, err = b.placementOf(table)
		}
		if table.Placement == nil {
			b.tables[key] = nil
		} else {
			table.Placement.Shards = shards
		}
	}
	return err
}

func (b *batch) placementOf(table *schema.Table) (*schema.Placement, error) {
	route, vindexes := table.PlacementQueries()
	answers, err := b.Ask([]string{route, vindexes})
	if err != nil {
		return nil, err
	}
	for _, answer := range answers {
		if answer.Refusal != nil && !backend.NotUnderstood(answer.Refusal) {
			return nil, answer.Refusal
		}
	}
	return table.ReadPlacement(answers[0].Rows, answers[1].Rows), nil
}
