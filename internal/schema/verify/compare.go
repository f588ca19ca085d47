package verify

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/engine"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/sqltext"
)

// stillHolds reports whether all that a plan may have concluded from planned
// is true of live, which comes from parseTable. Defaults, comments, checks,
// partitions and table options cannot change an answer. A further index can: a
// server gets some statements wrong only through one, and those are left alone.
func (r *Reliance) stillHolds(planned, live *schema.Table) bool {
	switch {
	case !strings.EqualFold(planned.Engine, live.Engine), planned.Versioned != live.Versioned:
		return false
	case !slices.EqualFunc(planned.Columns, live.Columns, sameColumn), len(planned.Indexes) != len(live.Indexes):
		return false
	}
	for i, column := range live.Columns {
		if column.Expression != "" && slices.ContainsFunc(live.Columns, func(other *schema.Column) bool {
			return strings.Contains(column.Expression, sqltext.QuoteName(other.Name)) && !planned.Columns[i].MayRead(other.Name)
		}) {
			return false
		}
	}
	for _, index := range planned.Indexes {
		if !slices.ContainsFunc(live.Indexes, func(other *schema.Index) bool { return r.sameIndex(planned, index, other) }) {
			return false
		}
	}
	return !r.ForeignKeys || !slices.ContainsFunc(planned.ForeignKeys, func(key schema.ForeignKey) bool {
		return !slices.ContainsFunc(live.ForeignKeys, func(other schema.ForeignKey) bool { return sameForeignKey(key, other) })
	})
}

func sameColumn(planned, live *schema.Column) bool {
	switch {
	case planned.Name != live.Name, planned.Type != live.Type, planned.Nullable != live.Nullable, planned.Unsigned != live.Unsigned,
		planned.Zerofill != live.Zerofill, planned.Generated != live.Generated, planned.Virtual != live.Virtual, planned.Invisible != live.Invisible:
		return false
	case planned.Collation != "" && oneSpelling(planned.Collation) != oneSpelling(live.Collation):
		return false
	}
	switch planned.Type {
	case "char", "varchar", "binary", "varbinary", "bit":
		return planned.Length == live.Length
	case "decimal":
		return planned.Length == live.Length && planned.Scale == live.Scale
	case "float", "double", "time", "datetime", "timestamp":
		return planned.Scale == live.Scale
	}
	return true
}

// oneSpelling is for the versions that write utf8 in one place and utf8mb3 in another.
func oneSpelling(collation string) string { return strings.Replace(collation, "utf8mb3_", "utf8_", 1) }

// sameIndex leaves out only the length of a prefix, on which no answer rests.
func (r *Reliance) sameIndex(table *schema.Table, planned, live *schema.Index) bool {
	switch {
	case planned.Name != live.Name, planned.Unique != live.Unique, live.Invisible && !planned.Invisible:
		return false
	// The catalog takes an index for invisible after DISABLE KEYS, which is not printed, and which InnoDB lacks.
	case planned.Invisible && !live.Invisible && strings.EqualFold(table.Engine, "InnoDB"):
		return false
	// The end of a row's period joins each key, and is not printed.
	case planned.Unique && table.Versioned:
		return true
	// Other servers print USING HASH where they have built a tree all the same.
	case planned.Unique && live.Kind == "HASH" && planned.Kind != "HASH" && r.Server.AtLeast(engine.MariaDB, 100400):
		return false
	}
	return slices.EqualFunc(planned.Parts, live.Parts, func(a, b schema.IndexPart) bool {
		// A spatial index has a prefix that is not printed, and only a tree has a direction.
		samePrefix, sameDirection := (a.Prefix > 0) == (b.Prefix > 0) || planned.Kind == "SPATIAL", a.Descending == b.Descending || planned.Kind != "BTREE"
		return b.Column == period || a.Column == b.Column && samePrefix && sameDirection
	})
}

func sameForeignKey(a, b schema.ForeignKey) bool {
	return a.ParentSchema == b.ParentSchema && a.ParentTable == b.ParentTable &&
		slices.Equal(a.Columns, b.Columns) && slices.EqualFunc(a.ParentColumns, b.ParentColumns, strings.EqualFold)
}
