package stats

import (
	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/schema"
)

// sizesOfShards is sizes for Vitess. It adds up the shards' rows, even where they are copies.
func (b source) sizesOfShards(keyspace string, names []string) (map[schema.Name]size, error) {
	sizes := map[schema.Name]size{}
	sql := "SELECT TABLE_NAME, TABLE_ROWS, AVG_ROW_LENGTH, UPDATE_TIME FROM information_schema.TABLES WHERE TABLE_SCHEMA = DATABASE() AND " +
		backend.NamedAmong(names)
	err := b.EachOfShards(keyspace, sql, func(r backend.Row) {
		key := schema.Name{Schema: keyspace, Table: r.Text(0)}.Key(b.Server)
		sum := sizes[key]
		sizes[key] = size{sum.rows + r.Number(1), max(sum.rowBytes, r.Number(2)), max(sum.updated, r.Text(3))}
	})
	return sizes, err
}

// acrossShards corrects the server's figures for a table that is not on one
// shard. An index's distinct values are one shard's, and no factor suits all columns.
func (s *TableStats) acrossShards(table *Table) {
	switch placement := table.Placement; {
	case placement == nil:
	case placement.Kind == schema.Reference:
		s.Rows /= float64(max(placement.Shards, 1))
	case placement.Kind == schema.Sharded:
		for _, counts := range s.Cardinality {
			clear(counts)
		}
	}
}
