package facts

import "github.com/planwright/planwright/internal/query"

// Under most collations MySQL holds 'a' and 'a ' equal, and vtgate does not. So the answer
// to a statement that groups or sorts by such text depends on which of the two does the work.

func padsSpaces(c *query.Context, e query.Expr) bool {
	t := TypeOf(c, e)
	return t.Kind == Text && !t.KeepsSpaces()
}

// PaddedGroupKeys returns the text that a block groups or makes distinct, if it can differ in trailing spaces within a group.
func PaddedGroupKeys(c *query.Context, block *query.Select) (padded []query.Expr) {
	add := func(keys []query.Expr) {
		group := Determine(c, block, keys)
		for _, key := range keys {
			if padsSpaces(c, key) && !group.fixes(key) {
				padded = append(padded, key)
			}
		}
	}
	if add(block.GroupBy); block.Distinct {
		add(ItemExprs(block))
	}
	for _, aggregate := range query.Collect[*query.Aggregate](block) {
		if aggregate.Distinct {
			add(aggregate.Args)
		}
	}
	return padded
}

// GroupsPaddedText reports whether any block of a statement has PaddedGroupKeys.
func GroupsPaddedText(st *query.Statement) (found bool) {
	query.EachSelect(st.Root, func(block *query.Select) { found = found || len(PaddedGroupKeys(st.Context, block)) > 0 })
	return found
}

// SortsPaddedText reports whether trailing spaces could decide an order before a later key does.
func SortsPaddedText(st *query.Statement) (found bool) {
	query.EachSelect(st.Root, func(block *query.Select) {
		for i, key := range block.OrderBy {
			found = found || i+1 < len(block.OrderBy) && padsSpaces(st.Context, key.Expr)
		}
	})
	return found
}
