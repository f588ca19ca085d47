package catalog

import (
	"maps"
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/account/backend"
	"github.com/planwright/planwright/internal/engine"
)

// counters is the part of the server's status that DDL moves.
//
// A Com_ counter moves when a statement starts, which may be hours before it
// ends. The end shows in the cache of table definitions: the old definition
// leaves it, and the new one is opened. A replica's applier moves both kinds.
type counters struct {
	values map[string]float64
	// ownOpens is this connection's part of openedDefinitions.
	ownOpens float64
}

const (
	openedDefinitions = "Opened_table_definitions"
	openDefinitions   = "Open_table_definitions"
)

var (
	ddlCounters = []string{
		"Com_alter_table", "Com_create_table", "Com_drop_table", "Com_rename_table", "Com_create_index", "Com_drop_index",
		"Com_create_view", "Com_drop_view", "Com_create_db", "Com_drop_db", "Com_import",
	}
	grantCounters = []string{"Com_grant", "Com_grant_role", "Com_grant_roles", "Com_revoke", "Com_revoke_all", "Com_revoke_role", "Com_revoke_roles"}
	countersQuery = "SHOW GLOBAL STATUS WHERE Variable_name IN ('" +
		strings.Join(slices.Concat(ddlCounters, grantCounters, []string{openedDefinitions, openDefinitions}), "','") + "')"
)

// readCounters asks for the connection's own part only if it may have grown.
func (b *Reader) readCounters(last counters, worked bool) (counters, error) {
	// Any shard might answer. The check of each use, and the regular reading, find the changes.
	if b.Server.Has(engine.Shards) {
		return counters{values: map[string]float64{openedDefinitions: 0}}, nil
	}
	next := counters{values: map[string]float64{}, ownOpens: last.ownOpens}
	err := b.Each(countersQuery, func(r backend.Row) { next.values[r.Text(0)] = r.Number(1) })
	if backend.Refused(err) {
		return counters{}, nil
	}
	if err == nil && worked {
		err = b.Each("SHOW SESSION STATUS LIKE '"+openedDefinitions+"'", func(r backend.Row) { next.ownOpens = r.Number(1) })
	}
	return next, err
}

// movedSince reports whether a definition may have changed. Without counters,
// it always may.
func (c counters) movedSince(last counters) bool {
	// Reading more tables than the server caches opens them anew each time,
	// which must not set off the next reading. A few opens do count: one of
	// them may be the only trace of DDL that ended during the reading.
	const few = 16
	if _, known := c.values[openedDefinitions]; !known {
		return true
	}
	if own := c.ownOpens - last.ownOpens; own > few && last.values != nil {
		return c.values[openedDefinitions]-last.values[openedDefinitions] != own ||
			c.values[openDefinitions] < last.values[openDefinitions] || c.differ(last, ddlCounters)
	}
	return !maps.Equal(c.values, last.values)
}

func (c counters) differ(last counters, names []string) bool {
	return c.values != nil && last.values != nil &&
		slices.ContainsFunc(names, func(name string) bool { return c.values[name] != last.values[name] })
}
