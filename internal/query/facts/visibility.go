package facts

import (
	"slices"
	"strings"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/schema"
	"github.com/planwright/planwright/internal/session"
)

// A constraint is enforced on the newest rows, and a transaction may read others.
//
//	fact               Latest   Earlier   Uncommitted
//	primary key        holds    holds     no
//	other unique key   holds    no        no
//	foreign key        holds    no        no
//	NOT NULL, type     holds    holds     holds
//
// Versions of a row are chained under its primary key, so a snapshot shows one
// at most. NOT NULL, a type or a collation either changes by rebuilding the
// table, which an older snapshot is then refused, or applies to all versions alike.

// lockingEngines keep no versions: a reader locks the whole table.
var lockingEngines = []string{"myisam", "aria", "memory"}

func keyHolds(c *query.Context, table *schema.Table, index *schema.Index) bool {
	holds := c.Visibility == session.Latest || c.Visibility == session.Earlier && index.Name == "PRIMARY" ||
		slices.Contains(lockingEngines, strings.ToLower(table.Engine))
	c.DistrustedKey = c.DistrustedKey || !holds
	return holds
}

// ForeignKeysHold reports whether the statement sees a parent wherever one was enforced.
func ForeignKeysHold(c *query.Context) bool {
	c.DistrustedKey = c.DistrustedKey || c.Visibility != session.Latest
	return c.Visibility == session.Latest
}

// asServerSees is for predicting the server's plan, which trusts every key in every transaction.
func asServerSees(statement *query.Statement) *query.Statement {
	if statement.Visibility == session.Latest {
		return statement
	}
	trusting, context := *statement, *statement.Context
	trusting.Context, context.Visibility = &context, session.Latest
	return &trusting
}

// SnapshotFault is the part of ServerFault that shows only in an open transaction, and so in no comparison.
func SnapshotFault(statement *query.Statement) string {
	switch {
	case comparesDoubtfulKey(statement):
		return "a unique key that an open transaction's snapshot may hold twice"
	case searchesOldSnapshot(statement):
		return "a full-text search in an open transaction, whose index does not follow the snapshot"
	}
	return ""
}

// comparesDoubtfulKey reports whether the server could take advantage of a key
// that may not hold. It stops at the first match of a look-up, and drops a
// DISTINCT, so which of two equal rows it finds depends on its plan.
func comparesDoubtfulKey(statement *query.Statement) bool {
	if statement.Visibility != session.Earlier {
		return false
	}
	compared := comparedColumns(statement.Root)
	for column := range compared {
		source := column.Source
		isIdle := func(part schema.IndexPart) bool { return part.Column >= 0 && !compared[source.Columns[part.Column]] }
		if source.IsBase() && slices.ContainsFunc(source.Table.Indexes, func(index *schema.Index) bool {
			return index.Unique && !slices.ContainsFunc(index.Parts, isIdle) && !keyHolds(statement.Context, source.Table, index)
		}) {
			return true
		}
	}
	return false
}

// searchesOldSnapshot finds a search of an index that keeps no versions. The plan then decides which of the changed rows are found.
func searchesOldSnapshot(statement *query.Statement) bool {
	found := statement.Visibility == session.Earlier && Searches(statement.Root)
	statement.DistrustedKey = statement.DistrustedKey || found
	return found
}

// comparedColumns returns every column that a query reads, but for those that it only returns.
func comparedColumns(root query.Query) map[*query.Column]bool {
	compared := map[*query.Column]bool{}
	query.EachSelect(root, func(block *query.Select) {
		reading := *block
		if query.Query(block) == root && !block.Distinct {
			reading.Items = slices.DeleteFunc(slices.Clone(block.Items), func(item *query.Item) bool { return query.AsColumn(item.Expr) != nil })
		}
		reading.EachExpr(func(place *query.Expr) {
			for _, column := range query.Columns(*place) {
				compared[column] = true
			}
		})
	})
	return compared
}
