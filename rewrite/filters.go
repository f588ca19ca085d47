package rewrite

import (
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// filter is a conjunct of WHERE or ON that reads one source only. A row of that
// source for which it is not true has no effect on the result.
type filter struct {
	query.Expr
	// exact says that filtering the source's rows does all that the conjunct
	// does. Otherwise it must also stay, to drop null-extended rows.
	exact bool
}

// filtersOn finds a source's filters. The ON of an outer join filters its
// right side and never its left. A conjunct above an outer join filters the
// null-extended side only if it rejects NULL: filtering the source for
// x.a IS NULL would turn its matches into rows that pass.
func filtersOn(block *query.Select, source *query.Source) []filter {
	var filters []filter
	collect := func(conjuncts []query.Expr, below query.Relation) {
		for _, conjunct := range conjuncts {
			if _, isColumn := conjunct.(*query.ColumnRef); isColumn || !readsOnly(conjunct, source) {
				continue
			}
			if exact := !facts.NullExtended(below, source); exact || facts.RejectsNullRow(conjunct, source) {
				filters = append(filters, filter{Expr: conjunct, exact: exact})
			}
		}
	}
	for _, join := range query.Joins(block.From) {
		if facts.Contains(join.Right, source) {
			collect(join.On, join.Right)
		} else if !join.Outer && facts.Contains(join.Left, source) {
			collect(join.On, join.Left)
		}
	}
	collect(block.Where, block.From)
	return filters
}

// pushTargets returns the branches of a derived table in which a filter can be
// applied, and whether those are all.
func pushTargets(c *query.Context, source *query.Source, e query.Expr) (targets []*query.Select, all bool) {
	if facts.DependsOnPlace(c, e) {
		return nil, false
	}
	columns := slices.DeleteFunc(query.Columns(e), func(column *query.Column) bool { return column.Source != source })
	for _, column := range columns {
		// A branch must see the value, type and collation that the filter would have seen.
		if t := facts.ColumnType(c, column); t.Kind == facts.Unknown || t.Coercible {
			return nil, false
		}
	}
	all = true
	var visit func(q query.Query, dedupes bool)
	visit = func(q query.Query, dedupes bool) {
		set, isSet := q.(*query.SetOp)
		switch leaf := query.FirstSelect(q); {
		case q.Ending().Limit != nil:
			all = false
		case isSet:
			for _, branch := range set.Branches {
				visit(branch, dedupes || set.Operator != query.UnionAll)
			}
		case takesFilter(c, leaf, columns) && !facts.QueryMayFail(c, leaf) &&
			(!dedupes && facts.IsPlain(leaf) || facts.RespectsEquality(c, e)):
			targets = append(targets, leaf)
		default:
			all = false
		}
	}
	visit(source.Query, false)
	// EXCEPT would take rows away that its left side no longer has, and the reverse.
	if !all && !facts.OnlyUnions(source.Query) {
		return nil, false
	}
	return targets, all
}

// takesFilter reports whether a filter on these result columns can go to the
// block's WHERE: it must take or leave every group and window partition whole.
func takesFilter(c *query.Context, block *query.Select, columns []*query.Column) bool {
	grouped := block.Grouped()
	if block.From == nil || block.Rollup || grouped && len(block.GroupBy) == 0 {
		return false
	}
	windows := query.Collect[*query.Window](block)
	for _, column := range columns {
		e := block.Items[column.Index()].Expr
		// WHERE would run it a second time.
		if query.Has[*query.Subquery](e) {
			return false
		}
		// These two also keep out an aggregate and a window, neither of which can be a key.
		if grouped && c.IndexOf(block.GroupBy, e) < 0 {
			return false
		}
		if slices.ContainsFunc(windows, func(window *query.Window) bool { return c.IndexOf(window.PartitionBy, e) < 0 }) {
			return false
		}
	}
	return true
}

// pushFilters offers to apply each of a derived table's filters inside it.
func pushFilters(s *site, source *query.Source, policyOf func(filter) policy) []change {
	var changes []change
	for _, f := range filtersOn(s.block, source) {
		targets, all := pushTargets(s.Context, source, f.Expr)
		if len(targets) == 0 {
			continue
		}
		c := change{policy: policyOf(f), inside: source, name: conditionName(s.block, f.Expr), detail: "applied a filter inside " + source.Alias}
		moves := all && f.exact
		if !moves {
			c.once = strconv.Itoa(source.ID) + query.ExprKey(f.Expr)
		}
		c.apply = func() {
			pushInto(s.Context, source, targets, f.Expr)
			if moves {
				removeConjuncts(s.block, f.Expr)
			}
		}
		changes = append(changes, c)
	}
	return changes
}

func pushInto(c *query.Context, source *query.Source, targets []*query.Select, e query.Expr) {
	for _, target := range targets {
		addConjunct(&target.Where, substitute(c, e, source, target))
	}
}
