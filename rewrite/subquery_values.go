package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// readsOtherwiseFromSubquery reports whether a function or a sort can tell a subquery of e's type from a column or an
// aggregate. They take its zero date for NULL, convert its time as a string, and lose the padded type of its bytes.
func readsOtherwiseFromSubquery(c *query.Context, e query.Expr) bool {
	t := facts.TypeOf(c, e)
	return t.IsTemporal() || t.Kind == facts.Binary
}

// isOnlyShown reports whether a node of the site's block goes to the client as it is, and nothing else reads it.
func isOnlyShown(s *site, node query.Expr) bool {
	return s.isRoot() && slices.Contains(facts.ItemExprs(s.block), node) && s.IndexOf(orderExprs(s.block.OrderBy), node) < 0 &&
		!slices.ContainsFunc(query.Collect[*query.ItemRef](s.block), func(ref *query.ItemRef) bool { return ref.Item.Expr == node })
}
