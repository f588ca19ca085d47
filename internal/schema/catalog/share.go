package catalog

import "github.com/planwright/planwright/internal/schema"

// share gives a table that nobody has seen yet the columns and indexes of the
// last one of its name, if they are the same. Tenants' schemas then hold one copy.
func (c *Watcher) share(table *schema.Table) {
	// Names that come and go must not pile up.
	if c.models == nil || len(c.models) > 2*len(c.entries) {
		c.models = map[string]*schema.Table{}
	}
	if model := c.models[table.Name]; model != nil && model.SameLayout(table) {
		table.Columns, table.Indexes = model.Columns, model.Indexes
	} else {
		c.models[table.Name] = table
	}
}
