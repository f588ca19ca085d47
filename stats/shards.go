package stats

import (
	"fmt"
	"slices"
	"strings"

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

// fetchFromShards is fetch for vtgate, which refuses most unions of sorted branches,
// and would send each branch by itself. Windows are narrow, so one query takes many of
// them under one LIMIT.
func (s *sampler) fetchFromShards(runs []run, list string, visit func(r backend.Row, first bool)) ([]int, error) {
	counts, step := make([]int, len(runs)), 1
	if !slices.ContainsFunc(runs, func(r run) bool { return r.limit != windowRows*windowOverflow }) {
		step = runsPerStatement
	}
	for start := 0; start < len(runs); start += step {
		var number strings.Builder
		var conditions []string
		limit := 0
		for i, r := range runs[start:min(start+step, len(runs))] {
			fmt.Fprintf(&number, " WHEN %s THEN %d", r.where, start+i)
			conditions, limit = append(conditions, r.where), limit+r.limit
		}
		sql := fmt.Sprintf("SELECT CASE%s END%s%s WHERE %s ORDER BY %s LIMIT %d",
			number.String(), list, s.from(), strings.Join(conditions, " OR "), runs[start].order, limit)
		err := s.each(sql, func(r backend.Row) {
			if i := int(r.Number(0)); counts[i] < runs[i].limit {
				counts[i]++
				visit(r, counts[i] == 1)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return counts, nil
}
