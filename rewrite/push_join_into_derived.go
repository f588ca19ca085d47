package rewrite

import (
	"slices"
	"strconv"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// pushJoinIntoDerived restricts a UNION or a grouped table to the keys that a join will ask it for.
//
//	FROM c JOIN (SELECT k, SUM(v) FROM o GROUP BY k) x ON x.k = c.id WHERE c.name LIKE 'B%'
//	FROM c JOIN (SELECT k, SUM(v) FROM o WHERE k IN (SELECT id FROM c WHERE name LIKE 'B%') GROUP BY k) x ON ...
//
// The join stays, so the semijoin need only keep every row that it matches. It
// must compare as the join does, and be a filter that the table can take. The
// servers compute the whole table for the few rows that are wanted; when most
// are, this only adds work.
func pushJoinIntoDerived(s *site) []change {
	if s.block == nil || len(query.Joins(s.block.From)) == 0 || hasLateral(s.block.From) {
		return nil
	}
	var changes []change
	for _, source := range query.Sources(s.block.From) {
		if source.Query == nil || facts.Merges(s.Server, source) && !holdsDerived(source.Query) {
			continue
		}
		for _, equality := range equalitiesOn(s.block, source) {
			pair, ok := equatedColumns(s.Context, equality)
			if ok && pair[0].Source != source {
				pair[0], pair[1] = pair[1], pair[0]
			}
			if ok && pair[0].Source == source {
				changes = append(changes, restrictToKeys(s, pair[0], pair[1])...)
			}
		}
	}
	return changes
}

func holdsDerived(q query.Query) bool {
	return slices.ContainsFunc(query.Sources(query.FirstSelect(q).From), func(source *query.Source) bool { return source.Query != nil })
}

// equalitiesOn returns the conjuncts that a row of source must pass to matter, if they reject NULL.
func equalitiesOn(block *query.Select, source *query.Source) []query.Expr {
	conjuncts := facts.Conditions(block)
	for _, join := range query.Joins(block.From) {
		if join.Outer && facts.Contains(join.Right, source) {
			conjuncts = append(conjuncts, join.On...)
		}
	}
	return conjuncts
}

func restrictToKeys(s *site, column, key *query.Column) []change {
	source := column.Source
	keys := keySupply(s, key, source)
	// With fewer rows in one branch, a plan may never compute the others, and their error would be lost.
	if keys == nil || facts.QueryMayFail(s.Context, source.Query) {
		return nil
	}
	semijoin := &query.Subquery{Kind: query.InSubquery, Left: query.Ref(column), Query: keys}
	targets, _ := pushTargets(s.Context, source, semijoin)
	if len(targets) == 0 {
		return nil
	}
	return []change{{
		policy: costBased, inside: source, once: strconv.Itoa(source.ID) + column.Name,
		name:   columnName(key) + " to " + columnName(column),
		detail: "restricted " + source.Alias + " to the keys of " + key.Source.Alias,
		apply:  func() { pushInto(s.Context, source, targets, semijoin) },
	}}
}

// keySupply returns a query for the values that key can have in the result: its
// table, and those joined to it that filter it. The query shares the block's
// nodes, and is cloned wherever it is put.
func keySupply(s *site, key *query.Column, excluded *query.Source) *query.Select {
	from := s.block.From
	usable := func(source *query.Source) bool {
		return source != excluded && facts.Contains(from, source) && !facts.NullExtended(from, source) && facts.Repeatable(s.Context, source)
	}
	if !usable(key.Source) || !survivesStorage(s.Context, query.Ref(key)) {
		return nil
	}
	conditions := slices.DeleteFunc(facts.Conditions(s.block), func(e query.Expr) bool {
		return len(query.Columns(e)) == 0 || facts.MayFail(s.Context, e) || facts.DependsOnPlace(s.Context, e) ||
			slices.ContainsFunc(query.Columns(e), func(column *query.Column) bool { return !usable(column.Source) })
	})
	sources := filteringSources(key.Source, conditions, nil)
	if sources == nil {
		return nil
	}
	supply := &query.Select{Items: []*query.Item{query.NewItem(query.Ref(key))}, From: sources[0]}
	for _, source := range sources[1:] {
		supply.From = &query.Join{Left: supply.From, Right: source}
	}
	supply.Where = slices.DeleteFunc(conditions, func(e query.Expr) bool { return !readsOnly(e, supply.From) })
	return supply
}

// filteringSources returns source and the tables through which a filter
// reaches it, or nil if none does.
func filteringSources(source *query.Source, conditions []query.Expr, visited *[]*query.Source) []*query.Source {
	if visited == nil {
		visited = &[]*query.Source{}
	}
	*visited = append(*visited, source)
	filtered := source.Query != nil
	found := []*query.Source{source}
	for _, condition := range conditions {
		if !reads(condition, source) {
			continue
		}
		filtered = filtered || readsOnly(condition, source)
		for _, column := range query.Columns(condition) {
			if !slices.Contains(*visited, column.Source) {
				found = append(found, filteringSources(column.Source, conditions, visited)...)
			}
		}
	}
	if !filtered && len(found) == 1 {
		return nil
	}
	return found
}
