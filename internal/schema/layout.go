package schema

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/sqltext"
)

// SameLayout reports whether two tables have the same columns and indexes.
func (t *Table) SameLayout(other *Table) bool {
	return slices.EqualFunc(t.Columns, other.Columns, func(a, b *Column) bool { return *a == *b }) &&
		slices.EqualFunc(t.Indexes, other.Indexes, func(a, b *Index) bool {
			return a.Name == b.Name && a.Unique == b.Unique && a.Kind == b.Kind && a.Invisible == b.Invisible && slices.Equal(a.Parts, b.Parts)
		})
}

// Structure is Hash without the name of the table's own schema, so that it is the same for each tenant's copy.
func (t *Table) Structure() uint64 {
	moved := *t
	moved.Schema, moved.ForeignKeys = "", slices.Clone(t.ForeignKeys)
	for i, key := range moved.ForeignKeys {
		if key.ParentSchema == t.Schema {
			moved.ForeignKeys[i].ParentSchema = ""
		}
	}
	if t.View != nil {
		moved.View = new(*t.View)
		moved.View.SQL = strings.ReplaceAll(t.View.SQL, sqltext.QuoteName(t.Schema)+".", "")
	}
	return moved.Hash()
}
