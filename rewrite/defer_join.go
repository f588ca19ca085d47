package rewrite

import (
	"slices"

	"github.com/planwright/planwright/internal/query"
	"github.com/planwright/planwright/internal/query/facts"
)

// deferJoin skips an OFFSET over keys, and fetches whole rows only for the page.
//
//	SELECT * FROM t ORDER BY created, id LIMIT 20 OFFSET 100000
//	SELECT t.* FROM (SELECT id FROM t ORDER BY created, id LIMIT 20 OFFSET 100000) page
//	  JOIN t ON t.id = page.id ORDER BY created, id LIMIT 20
//
// Over a join, the page holds a key of each table that is shown. A key must be
// NOT NULL, or the join would lose rows. The servers fetch or
// sort every skipped row whole; for a shallow offset that is less than a join.
func deferJoin(s *site) []change {
	block := s.block
	if block == nil || block.Offset == nil || len(block.OrderBy) == 0 || !s.stopsAtLimit() {
		return nil
	}
	// The offset must count joined rows, in a derived table that needs nothing from outside.
	if !facts.IsPlain(block) || s.isCorrelated() {
		return nil
	}
	// The other tables only filter, or multiply rows, and that is done within the page.
	tables := slices.DeleteFunc(query.Sources(block.From), func(table *query.Source) bool {
		return len(columnsRead(&query.Select{Items: block.Items, Tail: block.Tail}, table)) == 0
	})
	keys, wider := map[*query.Source][]*query.Column{}, false
	for _, table := range tables {
		if keys[table] = joinableKey(s.Context, table); keys[table] == nil {
			return nil
		}
		wider = wider || readsMoreThanItSorts(block, table, keys[table])
	}
	if !wider || s.errorsFollowPlan() {
		return nil
	}
	return []change{{policy: costBased, detail: "skipped the offset over the keys of " + tables[0].Alias, apply: func() {
		page := &query.Select{From: block.From, Where: block.Where, Tail: block.Tail}
		for _, table := range tables {
			for _, column := range keys[table] {
				page.Items = append(page.Items, query.NewItem(query.Ref(column)))
			}
		}
		source := s.NewDerived("page", s.NewCloner().Select(page))
		block.From, block.Where, block.Offset = source, nil, nil
		paged := source.Columns
		for _, table := range tables {
			join := &query.Join{Left: block.From, Right: table, Outer: facts.NullExtended(page.From, table)}
			for _, column := range keys[table] {
				join.On, paged = append(join.On, query.NewOp(query.Eq, query.Ref(column), query.Ref(paged[0]))), paged[1:]
			}
			block.From = join
		}
	}}}
}

// joinableKey returns a key by which = finds each row of a table again, or nil.
func joinableKey(c *query.Context, table *query.Source) []*query.Column {
	for _, key := range facts.Keys(c, table) {
		if !slices.ContainsFunc(key, func(column *query.Column) bool {
			t := facts.ColumnType(c, column)
			return column.Def.Nullable || !facts.CompareAlike(t, t)
		}) {
			return key
		}
	}
	return nil
}

func readsMoreThanItSorts(block *query.Select, table *query.Source, key []*query.Column) bool {
	narrow := columnsRead(&query.Select{From: table, Tail: block.Tail}, table)
	return slices.ContainsFunc(columnsRead(&query.Select{From: table, Items: block.Items}, table), func(column *query.Column) bool {
		return !slices.Contains(narrow, column) && !slices.Contains(key, column)
	})
}
